"""The fields of a run and of the judge, in a researcher's words."""

from collections.abc import Mapping

from django import forms
from django.http import HttpRequest

from model_runs.providers import provider_names
from studies.setting_fields import Settings, Values
from yoked.web.design.study_forms import SettingsForm
from yoked.web.runs.providers import provider_title

_LABELS = {
    "concurrency": "Requests at once",
    "max_cost": "Spending cap",
    "max_total_tokens": "Token cap",
    "max_tokens": "Longest reply, in tokens",
    "model": "Model id",
}


def model_form(
    request: HttpRequest,
    settings: Settings,
    initial: Values,
    fixed: Mapping[str, str] | None = None,
) -> SettingsForm:
    form = SettingsForm(request, settings, initial, fixed)
    for name, field in form.fields.items():
        field.label = _LABELS.get(name, field.label)
        if field.disabled:
            field.help_text = ""  # the page gives the reason once
        if name in ("system_prompt", "params"):
            field.widget.attrs["rows"] = 2
        if name == "params":
            field.widget.attrs["placeholder"] = "For example: reasoning_effort=high"
    if "provider" in settings:
        form.fields["provider"] = forms.ChoiceField(
            choices={n: provider_title(n) for n in provider_names()}
        )
    return form
