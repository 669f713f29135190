"""Items in a set: look at them, mark them models-only and fix their keys."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.forms.utils import pretty_name
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from items.models import Rewrite, SetEntry, choices_of
from items.spec import PLACEMENT, Grader, Key
from studies.protocol.fields import option_choices
from studies.rights import Right
from studies.team import NOT_THE_OWNER, banks_for, banks_of_studies, may
from yoked.web.banks.banks import BANKS
from yoked.web.base import (
    refusals_on,
    site_page,
    site_tool,
)
from yoked.web.navigation import marked_studies
from yoked.workflows import banks
from yoked.workflows.keys import (
    check_key_fix,
    fix_key,
    key_to_fix,
)

_PLACE = ("dimension", "function", "role", "models_only")
_FROM_THE_FILE = tuple(field.name for field in PLACEMENT if field.name not in _PLACE)
_KEY = ("accepted", "grader", "tolerance", "answerable", "needed", "reason")


class EntryForm(forms.ModelForm):  # type: ignore[type-arg]
    grader = forms.ChoiceField(label="Compared as", choices=choices_of(Grader))
    accepted = forms.CharField(
        label="Accepted answers",
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="One on each line. For a choice item, the letters of the right options.",
    )
    tolerance = forms.FloatField(min_value=0, help_text="For numbers.")
    answerable = forms.BooleanField(label="The question can be answered", required=False)
    needed = forms.RegexField(
        r"^[0-9]{1,4}([ ,]+[0-9]{1,4})*$",
        strip=True,
        label="Needed conditions",
        required=False,
        help_text="Their numbers, such as 1, 4, 5.",
    )
    reason = forms.CharField(
        label="Reason for the change",
        required=False,
        help_text="Kept with the new revision of the key.",
    )

    class Meta:
        model = SetEntry
        fields = _PLACE
        labels = {"models_only": "Only models are given this item"}

    def __init__(self, request: HttpRequest, entry: SetEntry, placeable: bool) -> None:
        super().__init__(request.POST if request.method == "POST" else None, instance=entry)
        self.user = request.user
        for name in () if placeable else _PLACE:
            del self.fields[name]
        self.shown_key = self.key = key_to_fix(self.user, self.instance.version)
        self.initial.update(
            grader=self.key.grader,
            accepted="\n".join(self.key.accepted),
            tolerance=self.key.tolerance,
            answerable=self.key.answerable,
            needed=", ".join(map(str, self.key.needed)),
        )

    def key_fields(self) -> list[forms.BoundField]:
        """Those that this item has a use for."""
        stimulus = self.instance.version.stimulus
        unused = {"needed": not stimulus.conditions, "tolerance": bool(stimulus.options)}
        for name in (name for name in unused if unused[name] and name not in self.errors):
            self.fields[name].widget = forms.HiddenInput()
        return [self[name] for name in _KEY]

    def place_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in _PLACE if name in self.fields]

    def clean(self) -> None:
        given = self.cleaned_data
        if self.errors:
            return
        accepted = [line.strip() for line in given["accepted"].splitlines() if line.strip()]
        # An accepted answer may itself hold a line break, which only an edit should split.
        untouched = given["accepted"].splitlines() == self.initial["accepted"].strip().splitlines()
        stimulus = self.instance.version.stimulus
        if stimulus.options:
            accepted = " ".join(accepted).replace(",", " ").upper().split()
        self.key = Key(
            Grader(given["grader"]),
            self.key.accepted if untouched else tuple(accepted),
            given["tolerance"],
            given["answerable"],
            tuple(sorted({int(number) for number in given["needed"].replace(",", " ").split()})),
        )
        if self.key != self.shown_key:
            with refusals_on(self):
                check_key_fix(self.user, self.instance.version, self.key)


@site_tool("item", under=BANKS, route="items/setentry/<int:pk>/change/")
def item_page(request: HttpRequest, pk: int) -> HttpResponse:
    """In another's bank, a study's editors fix their own studies' keys and edit copies of sets."""
    user = request.user
    entries = SetEntry.objects.filter(item_set__bank__in=banks_for(user), item_set__stubs=False)
    entry = get_object_or_404(entries.select_related("version__item", "item_set__bank"), pk=pk)
    version, item_set = entry.version, entry.item_set
    owns_bank = may(user, Right.CHANGE, item_set.bank)
    may_change = owns_bank or banks_of_studies(user, Right.CHANGE).filter(pk=item_set.bank_id)
    if request.method == "POST" and not may_change:
        raise PermissionDenied(NOT_THE_OWNER)
    placeable = not item_set.frozen and banks.may_edit_set(user, item_set)
    form = EntryForm(request, entry, placeable) if may_change else None
    if form and form.is_valid():
        with refusals_on(form):
            _save(request, form)
            return redirect(request.path)
    readable = marked_studies(user, Right.READ)
    revisions: Any = list(version.keys.order_by("-revision"))
    for key in revisions:
        key.studies = readable.filter(keys__key=key)
    fixed = _FROM_THE_FILE if form and placeable else (*_PLACE, *_FROM_THE_FILE)
    rewrites = Rewrite.objects.filter(bank=item_set.bank_id, external_id=version.item.external_id)
    return site_page(
        request,
        "banks/entry.html",
        title=f"Item {entry}",
        entry=entry,
        stimulus=version.stimulus,
        options=option_choices(version.stimulus),
        rewrite=rewrites.first(),
        revisions=[key for key in revisions if key.of_bank or key.studies],
        owns_bank=owns_bank,
        reached=marked_studies(user, Right.CHANGE).filter(keys__version=version),
        form=form,
        facts=[(pretty_name(name), getattr(entry, name)) for name in fixed],
    )


def _save(request: HttpRequest, form: EntryForm) -> None:
    entry = form.instance
    banks.place_item(
        request.user,
        entry,
        {name: form.cleaned_data[name] for name in form.changed_data if name in _PLACE},
    )
    if form.key == form.shown_key:
        messages.success(request, "The item is saved.")
        return
    fix = fix_key(request.user, entry.version, form.key, form.cleaned_data["reason"])
    messages.success(request, f"The key is changed. {fix.summary()}")
