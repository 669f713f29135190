"""A study's instructions and protocols: what is asked about each item, step by step.

Each protocol has a card. A built-in one stays built in while only its wording changes, and any
other change makes it the study's own.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django import forms
from django.contrib import messages
from django.db import models
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from participants.models import study_rules
from participants.pages.timing import whole_number
from studies.design import protocol_for
from studies.models import Study
from studies.protocol.definitions import described
from studies.protocol.fields import Input
from studies.protocol.kinds import KINDS
from studies.protocol.presets import PRESETS
from studies.protocol.steps import Protocol
from studies.rights import Right
from studies.setting_fields import SettingError, Values, values_of
from studies.suitability import design_faults, design_warnings
from tablefiles.errors import InputError
from yoked.web.base import changes_in, for_page, refusals_on, refusals_shown, study_tool, study_url
from yoked.web.design.editor import Editor, Row, Rows, values_in
from yoked.web.design.sides import both_sides
from yoked.web.design.study_forms import (
    REFRESHES,
    column_names,
    protocol_title,
    set_title,
    setting_field,
)
from yoked.workflows.design.checks import Check, subset_warnings, why_fixed
from yoked.workflows.design.outline import Outline, ask_as_in, outline_of, set_outline
from yoked.workflows.design.participation import (
    PARTICIPANTS,
    fixed_for_participants,
)
from yoked.workflows.design.protocols import PROTOCOL, checked_protocol, step_settings
from yoked.workflows.design.studies import STUDY

_UNAIDED = {"unaided": PARTICIPANTS["unaided"]}
_FOLDED = ("when", "id", "opt_outs", "fresh_chat")
_ORDINALS = ("second", "third", "fourth", "fifth", "sixth")
_FIRST_VALUES: dict[str, Any] = {"low": 1, "high": 7, "options": ["Yes", "No"]}
_OF_A_STEP = re.compile(r"Step (\d+): (.*)", re.DOTALL)


@dataclass
class Card:
    row: Row
    steps: Rows
    before: Protocol | None  # None for one that is added on this page
    wording_only: bool = False  # some items name it, and nothing else does
    used_by: Sequence[str] = ()
    rules: Protocol | None = None  # as edited; None while it has a fault
    problem: str = ""

    @property
    def name(self) -> str:
        return self.rules.name if self.rules else str(self.row.values["name"])

    @property
    def title(self) -> str:
        return protocol_title(self.name)

    @property
    def conditions(self) -> Iterator[tuple[str, str]]:
        """The usual ones that a step could have, each with what it means."""
        rules = self.rules or self.before
        for number, step in enumerate(rules.steps if rules else (), 1):
            for field in step.fields:
                if field.correct_column:
                    yield f"{field.correct_column} = 0", f"The answer in step {number} was wrong"
                    yield f"{field.correct_column} = 1", f"The answer in step {number} was right"
                if field.input is Input.CONFIDENCE:
                    yield f"{field.measure} < 0.5", f"Confidence in step {number} was under half"
                for choice in field.choices:
                    chosen = f"“{choice.label or choice.value}” was chosen in step {number}"
                    yield f"{field.measure} = {choice.value}", chosen

    @property
    def built_in(self) -> bool:
        return self.name in PRESETS


@study_tool("steps", "Steps")
def steps(request: HttpRequest, study: Study) -> HttpResponse:
    outline, fixed = outline_of(study), why_fixed(study)
    rules = values_of(study_rules(study), _UNAIDED)
    editor = Editor(request, (outline, rules))
    chosen = {f"steps{at}": _key(block.protocol) for at, block in enumerate(outline.blocks)}
    settings = {"instructions": STUDY["instructions"]} | {
        name: models.CharField(f"Steps for “{set_title(block.item_set)}”")
        for name, block in zip(chosen, outline.blocks, strict=True)
    }
    initial = {"instructions": outline.instructions, **chosen}
    opening = editor.settings(settings, initial, dict.fromkeys(settings if fixed else (), ""))
    opening.fields["instructions"].label = "Opening instructions"
    people = editor.settings(_UNAIDED, rules, fixed_for_participants(study))
    keys = [str(opening[name].value()) for name in chosen]
    rows, cards = _cards(editor, outline, keys)
    names = {_key(name): name for name in PRESETS} | {card.row.key: card.name for card in cards}
    for name in chosen:
        choices = _choices(names)
        opening.fields[name].widget = forms.Select(REFRESHES, choices)
        if opening.is_bound and opening[name].value() not in names:
            opening.add_error(name, "Those steps were removed. Choose others.")

    problem = next((card.problem for card in cards if card.problem), "")
    edited = outline
    if not problem and all(key in names for key in keys):
        instructions = values_in(opening)["instructions"] or ""
        edited = _edited(outline, instructions, cards, [names[key] for key in keys])
    if editor.ready_to_save():
        with editor.refusals():
            set_outline(request.user, study, edited, changes_in(people, _UNAIDED))
            messages.success(request, "The steps are saved.")
            return redirect(request.path)
    context = both_sides(request, study, edited, settings=values_in(people), names=names)
    if problem:
        context = {"problem": problem} if editor.previews else context | {"problem": problem}
    if not editor.previews:
        faults = [*design_faults(study), *design_warnings(study)]
        context["warnings"] = [Check(text, "steps") for text in faults]
        context["warnings"] += subset_warnings(study, request.user)
        names_of = (column_names(block.item_set) for block in outline.blocks)
        context["columns"] = sorted({f"{{{name}}}" for own in names_of for name in own})
        context |= {"choosers": [opening[name] for name in chosen], "kinds": KINDS.values()}
        context |= {"rows": rows, "cards": cards, "opening": opening, "people": people}
    return editor.render(study, "steps.html", title="Steps", fixed=fixed, **context)


@study_tool("same-steps", needs=Right.CHANGE, acts=True)
def same_steps(request: HttpRequest, study: Study) -> HttpResponse:
    readable = Study.objects.for_user(request.user)
    source = readable.filter(pk=whole_number(request.GET.get("source", "")) or 0).first()
    if source is None:
        raise Http404("There is no such study.")
    with refusals_shown(request):
        ask_as_in(request.user, study, source)
        messages.success(request, f"The steps and instructions are now those of “{source}”.")
    return redirect(study_url(study, "steps"))


def _key(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:10]


def _choices(names: Mapping[str, str]) -> list[tuple[str, Any]]:
    groups: dict[str, list[tuple[str, str]]] = {"Your own": [], "Built in": []}
    for key, name in names.items():
        groups["Built in" if name in PRESETS else "Your own"].append((key, protocol_title(name)))
    return [(title, group) for title, group in groups.items() if group]


def _cards(editor: Editor, outline: Outline, chosen: Sequence[str]) -> tuple[Rows, list[Card]]:
    """One for each protocol that is in use, is the study's own, or has edits to keep."""
    known = {_key(name): rules for name, rules in outline.protocols.items()}
    uses: dict[str, list[str]] = {}
    for block, key in zip(outline.blocks, chosen, strict=True):
        uses.setdefault(key, []).append(f"“{set_title(block.item_set)}”")
    for arm in (each for each in outline.arms if each["protocol"]):
        uses.setdefault(_key(arm["protocol"]), []).append(f"the arm {arm['name']}")
    needed = [key for key in _needed_by_items(outline, known, chosen) if key not in uses]
    own = [key for key, rules in known.items() if rules.name not in PRESETS]
    stored = {key: {"name": p.name, "instructions": p.instructions} for key, p in known.items()}
    shown = [*uses, *needed, *own]
    rows = editor.rows("protocols", stored, _protocol_form, shown=shown, new=lambda: _new(editor))
    posted = {row.key for row in rows}
    for key in (each for each in (*uses, *needed) if each in known and each not in posted):
        editor.add_row(rows, _protocol_form, stored[key], key)

    cards: list[Card] = []
    taken = set(outline.protocols)
    for row in list(rows):
        before, name = known.get(row.key), f"{row.form.prefix}-steps"
        given = _step_values(before or PRESETS["answer-only"])
        stored_steps = {str(at): values for at, values in enumerate(given)}
        step_rows = editor.rows(name, stored_steps, StepForm, new=_adder(editor, name))
        card = Card(row, step_rows, before, row.key in needed, uses.get(row.key, ()))
        _read(card, taken)
        if card.built_in and card.rules == before and not (card.used_by or card.wording_only):
            rows.rows.remove(row)
            continue
        if card.rules and any(other.name == card.name for other in cards):
            _refuse(card, SettingError(name="Another protocol of this study has this name."))
        taken.add(card.name)
        cards.append(card)
    cards.sort(key=lambda card: (card.wording_only, not card.used_by))
    return rows, cards


def _needed_by_items(
    outline: Outline, known: Mapping[str, Protocol], chosen: Sequence[str]
) -> Iterator[str]:
    found = set()
    for block, key in zip(outline.blocks, chosen, strict=True):
        rules = known.get(key) or PRESETS["answer-only"]
        entries = block.item_set.entries.order_by("protocol")
        for needs in entries.values("protocol", "scoring").distinct():
            own = protocol_for(entries.model(**needs, follow_ups=False), rules, outline.protocols)
            if own is not rules and own.name not in found:
                found.add(own.name)
                yield _key(own.name)


def _new(editor: Editor) -> Values:
    count = len(editor.request.POST.getlist("protocols"))
    return {"name": f"protocol-{count + 1}", "instructions": PRESETS["answer-only"].instructions}


def _protocol_form(data: Any, prefix: str, initial: Values) -> forms.Form:
    form = forms.Form(data, prefix=prefix, initial=dict(initial))
    form.fields = {name: setting_field(name, setting) for name, setting in PROTOCOL.items()}
    form.fields["name"].disabled = initial.get("name") in PRESETS
    return form


class StepForm(forms.Form):
    """The settings that its kind of step takes."""

    def __init__(self, data: Any, prefix: str, initial: Values) -> None:
        super().__init__(data, prefix=prefix, initial=dict(initial))
        kind = data.get(self.add_prefix("kind")) if data else initial["kind"]
        self.kind_of_step = KINDS.get(kind, KINDS["answer"])
        for name, setting in step_settings(self.kind_of_step.name).items():
            self.fields[name] = setting_field(name, setting)
        self.fields["kind"].widget = forms.HiddenInput()
        self.fields["text"].widget.attrs |= {"rows": 2, "placeholder": self.kind_of_step.wording}
        self.fields["when"].widget.attrs["list"] = f"{prefix.rpartition('-')[0]}-conditions"
        for end in {"low", "high"} & self.fields.keys():
            self.fields[end].help_text = ""

    @property
    def own(self) -> list[forms.BoundField]:
        """Those that only some kinds have."""
        return [field for field in self.visible_fields() if field.name not in ("text", *_FOLDED)]

    @property
    def folded(self) -> list[forms.BoundField]:
        return [self[name] for name in _FOLDED if name in self.fields]


def _step_values(rules: Protocol) -> list[dict[str, Any]]:
    steps = zip(described(rules)["steps"], rules.steps, strict=True)
    return [{**given, "text": step.text} for given, step in steps]


def _adder(editor: Editor, name: str) -> Any:
    """A new step starts with an id if it needs one, to tell it from another of its kind."""

    def first_values() -> Values:
        posted = editor.request.POST
        kind = KINDS.get(posted.get(f"{name}-adding", ""), KINDS["answer"])
        ids = [
            posted.get(f"{name}-{key}-id", "")
            for key in posted.getlist(name)
            if posted.get(f"{name}-{key}-kind") == kind.name and kind.name != "show"
        ]
        first = kind.name if kind.fields[0].needs_id else ""
        free = next((each for each in (first, *_ORDINALS) if each not in ids), "")
        own = {name: _FIRST_VALUES[name] for name in kind.settings if name in _FIRST_VALUES}
        return {"kind": kind.name, "id": free, "text": kind.wording, **own}

    return first_values


def _read(card: Card, taken: set[str]) -> None:
    """Give the card its protocol as edited, or its fault."""
    given, before = card.row.values, card.before
    faulty = [(n, row.form) for n, row in enumerate(card.steps, 1) if row.form.errors]
    if faulty:
        (field, errors), *_ = faulty[0][1].errors.items()
        card.problem = f"Step {faulty[0][0]}, {faulty[0][1][field].label}: {errors[0]}"
        return
    preset = before.name if before and before.name in PRESETS else ""
    numbered = (f"{preset}-own{number or ''}" for number in (0, *range(2, len(taken) + 3)))
    name = next(each for each in numbered if each not in taken) if preset else given["name"]
    try:
        steps = [{n: v for n, v in row.values.items() if v is not None} for row in card.steps]
        rules = checked_protocol({**given, "name": name, "steps": steps})
    except InputError as error:
        _refuse(card, error)
        return
    if before and _plain(replace(rules, name=before.name)) == _plain(before):
        rules = before if preset else replace(before, name=rules.name)
    elif before and preset and (card.wording_only or (card.used_by and _reworded(rules, before))):
        rules = replace(rules, name=preset, fills_names=False)
    card.rules = rules


def _plain(rules: Protocol) -> Protocol:
    """Without what a form does not keep, so that opening and saving it changes no protocol."""

    def text(stored: str) -> str:
        return stored.replace("\r\n", "\n").strip()

    steps = tuple(replace(step, text=text(step.text)) for step in rules.steps)
    return replace(rules, instructions=text(rules.instructions), steps=steps, fills_names=False)


def _reworded(rules: Protocol, before: Protocol) -> bool:
    """Whether only the wording differs, and has no new {name} to fill."""

    def shape(protocol: Protocol) -> list[object]:
        named = re.findall(r"\{\w+\}", protocol.instructions)
        return [named, *((replace(step, text=""), step.names) for step in protocol.steps)]

    return shape(rules) == shape(before)


def _refuse(card: Card, error: InputError) -> None:
    form, card.problem = card.row.form, for_page(error)
    if found := _OF_A_STEP.fullmatch(str(error)):
        form, error = card.steps.rows[int(found[1]) - 1].form, InputError(found[2])
    if form.is_bound:
        with refusals_on(form):
            raise error


def _edited(outline: Outline, instructions: str, cards: list[Card], chosen: list[str]) -> Outline:
    renamed = {card.before.name: card.name for card in cards if card.before}
    protocols = {name: outline.protocols[name] for name in PRESETS}
    protocols |= {card.name: card.rules for card in cards if card.rules}
    blocks = [replace(b, protocol=name) for b, name in zip(outline.blocks, chosen, strict=True)]
    arms = [
        {**arm, **{n: renamed.get(arm[n], arm[n]) for n in ("protocol", "in_place_of")}}
        for arm in outline.arms
    ]
    same = instructions == outline.instructions.replace("\r\n", "\n").strip()
    return Outline(outline.instructions if same else instructions, protocols, blocks, arms)
