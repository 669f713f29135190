"""Form fields for any settings, and for choosing items and protocols."""

import re
from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import HttpRequest

from items.builtin import FORMS, MENU, title_of
from items.models import ItemSet
from items.spec import FACTOR
from studies.setting_fields import SettingField, Settings, Values
from studies.team import banks_for

REFRESHES = {"hx-post": "", "hx-trigger": "change", "hx-vals": '{"do": "refresh"}'}
"""The attributes of a menu whose choice changes the rest of an editor's form."""

_PRESET_TITLES = {
    "answer-only": "Only the answer",
    "confidence": "Answer, then confidence",
    "confidence-keep": "Answer, confidence, then keep or withdraw",
    "keep-bet": "Answer, keep or withdraw, then bet",
    "prospective": "Choose first: answer, hint or decline",
    "knowledge-boundary": "Say first whether one can solve it",
    "conditions-used": "Answer, then the conditions used",
    "self-report": "Agree or disagree",
    "abstain": "Answer, or “I don't know”",
    "attribution": "Answer, or say why one cannot",
    "reasoned-confidence": "Reasoning, answer, doubts and confidence",
    "self-recognition": "Write a text, then recognise it",
}


def protocol_title(name: str) -> str:
    """A changed copy of a preset is named after it, and any other protocol by the researcher."""
    if (copy := re.fullmatch(r"(.+)-own(\d*)", name)) and copy[1] in _PRESET_TITLES:
        return f"Changed from “{_PRESET_TITLES[copy[1]]}” {copy[2]}".strip()
    return _PRESET_TITLES.get(name, name)


def set_title(item_set: ItemSet) -> str:
    if item_set.parent_id:
        return title_of(item_set.slug)
    current = item_set.bank.current_set_id == item_set.pk
    return title_of(item_set.bank.slug) + ("" if current else " (an earlier version)")


def column_names(item_set: ItemSet) -> list[str]:
    """Those that a step's {name} or a block's factor can name, as the first items have them."""
    names = {name for entry in item_set.entries.all()[:500] for name in entry.values}
    return sorted(name for name in names if not name.startswith(FACTOR))


class _TextBox(forms.Textarea):
    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        """A browser adds carriage returns, which would make the wording differ from a file's."""
        typed = super().value_from_datadict(data, files, name)
        return typed and typed.replace("\r\n", "\n")


def _text_box(rows: int, example: str = "") -> forms.Textarea:
    placeholder = {"placeholder": f"For example:\n{example}"} if example else {}
    return _TextBox({"rows": rows, "dir": "auto", **placeholder})


_BOX_ROWS = {"text": 14, "statement": 4, "assigned_scores": 2}
_EXAMPLES = {
    "screening": "Are you at least 18?\n+ Yes\n- No",
    "demographics": "How old are you?\n- 18 to 29\n- 30 or older",
    "quiz": "Can you stop part of the way through?\n+ Yes, at any time\n- No",
}


def setting_field(name: str, setting: SettingField) -> forms.Field:
    field = setting.formfield()
    assert field is not None
    field.show_hidden_initial = False
    if isinstance(field.widget, forms.Textarea):
        field.widget = _text_box(_BOX_ROWS.get(name, 5), _EXAMPLES.get(name, ""))
    if isinstance(field, forms.IntegerField):  # a preview uses it before any workflow checks it
        field.validators = list(setting.validators)
    if isinstance(field, forms.DateField):
        field.widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")
    return field


class SettingsForm(forms.Form):
    """A field for each setting. It only reads what was typed, and a workflow checks the rest."""

    def __init__(
        self,
        request: HttpRequest,
        settings: Settings,
        initial: Values,
        fixed: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(request.POST if request.method == "POST" else None, initial=dict(initial))
        for name, setting in settings.items():
            field = setting_field(name, setting)
            # A value from a tab that was opened before it became fixed is refused, not dropped.
            if fixed and name in fixed and name not in self.data:
                field.disabled, field.help_text = True, fixed[name]
            self.fields[name] = field


def item_choices(user: Any, own: Mapping[str, ItemSet] | None = None) -> list[tuple[str, Any]]:
    """The banks and sets that the user may read, after a study's `own`, which go by their keys."""
    own = own or {}
    readable, taken = banks_for(user), [each.pk for each in own.values()]
    others = readable.exclude(current_set__in=taken)
    banks = others.filter(current_set__stubs=False).exclude(slug__in=FORMS)
    subsets = ItemSet.objects.filter(stubs=False, bank__in=readable).exclude(parent=None)
    in_use = {each.bank.slug for each in own.values() if each.bank.current_set_id == each.pk}
    groups = {
        "In this study": [(key, set_title(each)) for key, each in own.items()],
        "Your banks": [(each.slug, title_of(each.slug)) for each in banks],
        "Subsets and copies": [(s.slug, title_of(s.slug)) for s in subsets.exclude(pk__in=taken)],
        "Built in": [
            (name, f"{title_of(name)}: {form.description}")
            for name, form in MENU.items()
            if name not in in_use
        ],
    }
    return [("", "Choose items…"), *((title, group) for title, group in groups.items() if group)]
