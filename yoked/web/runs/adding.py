"""Add models to a study: tick them in the providers' lists, or type their ids."""

import re
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from model_runs.chat.limits import money
from model_runs.chat.prices import prices_at
from studies.models import Study
from studies.rights import Right
from tablefiles.wording import counted
from yoked.web.base import refusals_on, study_page, study_tool, study_url
from yoked.web.runs.forms import model_form
from yoked.web.runs.providers import SERVICES
from yoked.workflows import runs
from yoked.workflows.services.providers import ProviderSummary, provider_summaries

_SHARED = ("repeats", *runs.REPLY_SETTINGS, "max_tokens", "batch")
_NOT_FOR_CHAT = re.compile(r"embed|whisper|dall-e|gpt-image|\btts\b|transcribe|moderation|realtime")


@study_tool("add-models", under="Models", needs=Right.CHANGE, route="models/add/")
def add_models(request: HttpRequest, study: Study) -> HttpResponse:
    form = model_form(request, {name: runs.RUN[name] for name in ("provider", *_SHARED)}, {})
    form.fields["provider"].required = False
    form.fields["typed"] = forms.CharField(
        label="Model ids",
        required=False,
        help_text="One on each line, exactly as the provider spells them.",
        widget=forms.Textarea({"rows": 2, "spellcheck": "false", "autocapitalize": "none"}),
    )
    ticked = request.POST.getlist("model")  # each is a provider, a space and a model
    if form.is_valid():
        given = form.cleaned_data
        named = [(name, model) for name, _, model in (each.partition(" ") for each in ticked)]
        named += [(given["provider"], line) for line in given["typed"].splitlines() if line.strip()]
        with refusals_on(form):
            added = runs.add_models(request.user, study, named, {n: given[n] for n in _SHARED})
            _tell(request, len(added), len(named) - len(added))
            return redirect(study_url(study, "models"))
    present = set(study.runs.values_list("provider", "model"))
    lists = [(each, _offers(each, ticked, present)) for each in provider_summaries()]
    lists.sort(key=lambda pair: not pair[1])
    return study_page(
        request,
        study,
        "models/add.html",
        title="Add models",
        form=form,
        shared=[form[name] for name in _SHARED],
        settings_open=form.is_bound and not set(_SHARED).isdisjoint(form.changed_data),
        lists=lists,
        priced={each.name for each, offers in lists if any(offer["prices"] for offer in offers)},
        offered=sum(len(offers) for _, offers in lists),
        has_items=runs.has_items_for_models(study),
        services=SERVICES,
    )


def _offers(
    provider: ProviderSummary, ticked: list[str], present: set[tuple[str, str]]
) -> list[dict[str, Any]]:
    return [
        {
            "model": model,
            "ticked": f"{provider.name} {model}" in ticked,
            "present": (provider.name, model) in present,
            "prices": [f"${money(price)}" for price in prices_at(provider.url, model) or ()],
        }
        for model in (() if provider.problem else provider.models)
        if not _NOT_FOR_CHAT.search(model)
    ]


def _tell(request: HttpRequest, added: int, skipped: int) -> None:
    if added:
        sentence = "Nothing is sent to a model before it is started."
        messages.success(request, f"Added {counted(added, 'model')}. {sentence}")
    if skipped:
        models = counted(skipped, "model")
        messages.info(request, f"Left out {models} that the study has with the same settings.")
