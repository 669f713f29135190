"""The Design page, and the preview that its editors share: the page that a person would get,
beside the messages that a model would get. The code that serves them makes both."""

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import translation

from items.media import REFERENCE, is_sound
from items.spec import Role
from model_runs.prompts import Message, conversation
from participants.enrolment.trials import parts_of
from participants.models import (
    CohortRules,
    Enrolment,
    cohort_rules,
    cohorts_with_link,
    study_rules,
)
from participants.pages.interludes import instructions_context
from participants.pages.step_form import StepForm
from participants.pages.steps import StudyProgress, step_context
from participants.pages.timing import whole_number
from participants.pages.visit import LANGUAGES, Visit
from participants.recruitment.bonus_terms import bonus_terms
from studies.assignment.advice import advice_on
from studies.assignment.dealing import dealt, rotating_form
from studies.design import Slot, in_arm, slots_of
from studies.models import Arm, Block, Cohort, Respondent, Study
from studies.protocol.placeholders import ADVICE
from studies.protocol.steps import Protocol
from studies.rights import Right
from tablefiles.errors import InputError
from tablefiles.wording import counted
from yoked.web.base import for_page, refusals_shown, study_page, study_tool, study_url
from yoked.web.design.editor import PREVIEW
from yoked.web.design.study_forms import set_title
from yoked.workflows.design.checks import why_fixed
from yoked.workflows.design.outline import Outline, outline_of
from yoked.workflows.design.plans import plan_state
from yoked.workflows.design.previews import PreviewStep, preview_steps
from yoked.workflows.design.studies import return_to_draft

INSTRUCTIONS = "instructions"
_ROLES = {
    Role.SCORED: "scored item",
    Role.PRACTICE: "practice item",
    Role.ATTENTION: "attention check",
}


@study_tool("design", "Design")
def design(request: HttpRequest, study: Study) -> HttpResponse:
    outline = outline_of(study)
    slots = _slots(study, outline)
    context = both_sides(request, study, outline, slots=slots)
    if request.GET.get("do") == PREVIEW:
        return study_page(request, study, "design/sides.html", **context)
    blocks: dict[Block, Counter[str]] = {}
    protocols = Counter[Protocol]()
    for slot in slots:
        blocks.setdefault(slot.block, Counter())[slot.entry.role] += 1
        protocols[_rules(slot)] += slot.entry.role == Role.SCORED
    context |= {
        "blocks": [(each, set_title(each.item_set), contents(own)) for each, own in blocks.items()],
        "protocols": protocols.most_common(3),
        "more_protocols": max(0, len(protocols) - 3),
        "outline": outline,
        "plan_state": plan_state(study),
        "fixed": why_fixed(study),
        "group": next(iter(cohorts_with_link(study)), None),
    }
    return study_page(request, study, "design/design.html", title="Design", **context)


@study_tool("draft", needs=Right.CHANGE, acts=True)
def draft(request: HttpRequest, study: Study) -> HttpResponse:
    with refusals_shown(request):
        return_to_draft(request.user, study)
        messages.success(request, "The study is a draft again. Its links do not work for now.")
    pages = [study_url(study, name) for name in ("design", "items", "steps", "arms")]
    came_from = urlsplit(request.headers.get("Referer", "")).path
    return redirect(came_from if came_from in pages else study_url(study))


def contents(roles: Mapping[str, int]) -> str:
    """Such as “150 scored items, 3 attention checks”."""
    return ", ".join(counted(roles[role], noun) for role, noun in _ROLES.items() if roles.get(role))


def _step_label(rules: Protocol, at: int) -> str:
    return f"{at + 1}. {rules.steps[at].definition.title or rules.steps[at].kind}"


def made_up_visit(study: Study, rules: CohortRules, *, enrolled: bool = False) -> Visit:
    """Of somebody who is not stored, and whose request holds nothing."""
    visit = Visit(HttpRequest(), Cohort(study=study))
    language = rules.language if rules.language in LANGUAGES else "en"
    visit.rules, visit.invitation, visit.owns_data, visit.language = rules, None, False, language
    if enrolled:
        visit.enrolment = Enrolment(respondent=Respondent(cohort=visit.cohort), language=language)
    return visit


def phone_page(visit: Visit, name: str, **context: Any) -> str:
    """A participant's page without its scripts, for a frame from which nothing is sent."""
    return visit.page(name, inert=True, **context).content.decode()


@dataclass
class _Place:
    """Where the preview stands. Items and arms count from 1."""

    item: int
    screen: str
    arm: int
    trying: str  # the name of a protocol to show in place of the item's own


def both_sides(
    request: HttpRequest,
    study: Study,
    outline: Outline,
    *,
    settings: Mapping[str, Any] | None = None,
    names: Mapping[str, str] | None = None,
    slots: Sequence[Slot] | None = None,
    screen: str = "",
) -> dict[str, Any]:
    """What sides.html shows of an outline, saved or not. `settings` are those for participants
    that are being edited, and `names` gives the protocol that each card of the page stands for.
    It opens on the first step, or on `screen`."""
    try:
        slots = _slots(study, outline) if slots is None else slots
    except InputError as error:
        return {"problem": for_page(error)}
    if not slots:
        return {"no_items": True}
    arms = outline.unsaved_arms()
    place = _place(request, outline, slots, names or {})
    arm = arms[place.arm - 1] if arms else None
    slot = slots[place.item - 1]
    rules = outline.protocols.get(place.trying) or _rules(in_arm([slot], arm)[0])
    if (place.screen or screen) == "values":  # the first step whose words an arm can fill
        place.screen = next((str(at) for at, s in enumerate(rules.steps) if s.names), INSTRUCTIONS)
    rules = arm.worded(rules) if arm else rules
    scenes = _scenes(study, slot, rules, outline.instructions)
    screens = {INSTRUCTIONS: "Instructions"} | {at: _step_label(rules, int(at)) for at in scenes}
    screen = place.screen if place.screen in screens else next(iter(scenes), INSTRUCTIONS)

    study, participants = copy(study), copy(study_rules(study))
    study.instructions = outline.instructions
    vars(participants).update(settings or {})
    study.participant_rules = participants
    scene, phone = scenes.get(screen), ""
    if slot.for_people:
        phone = _phone(study, _progress(study, slots, slot, arm, begun=bool(scene)), rules, scene)
    return {
        "item": {
            "number": place.item,
            "count": len(slots),
            "previous": (place.item - 2) % len(slots) + 1,
            "next": place.item % len(slots) + 1,
            "about": f"{_ROLES[Role(slot.entry.role)].capitalize()} · {slot.entry}",
        },
        "trying": place.trying,
        "arms": [each.name or "Unnamed" for each in arms],
        "arm": place.arm,
        "screens": screens.items(),
        "screen": screen,
        "phone": phone,
        "chat": _chat(scene, list(scenes.values()), outline.instructions),
    }


def _slots(study: Study, outline: Outline) -> list[Slot]:
    """In the order of the study's parts. Within one, each respondent has an order of their own."""
    slots = slots_of(study) if outline == outline_of(study) else outline.slots()
    asked: dict[object, Slot] = {}
    for slot in (each for each in slots if each.protocol):
        if slot.match not in asked or (slot.for_people and not asked[slot.match].for_people):
            asked[slot.match] = slot
    return _in_parts(list(asked.values()))


def _in_parts(slots: Sequence[Slot]) -> list[Slot]:
    def rank(slot: Slot) -> tuple[object, ...]:
        own, entry = slot.match[2] == slot.block.protocol_id, slot.entry
        return (
            slot.block.pk,
            not own,
            _rules(slot).name,
            entry.role != Role.PRACTICE,
            entry.position,
        )

    return sorted(slots, key=rank)


def _rules(slot: Slot) -> Protocol:
    assert slot.protocol is not None
    return slot.protocol.rules


def _place(
    request: HttpRequest, outline: Outline, slots: Sequence[Slot], names: Mapping[str, str]
) -> _Place:
    """As the stepper has it, or else turned to the `focus`: the part of the form being edited."""
    asked = request.POST or request.GET

    def number(text: str, most: int) -> int:
        return max(1, min(whole_number(text) or 1, most))

    item = number(asked.get("go") or asked.get("item", ""), len(slots))
    arm = number(asked.get("arm", ""), len(outline.arms))
    place = _Place(item, asked.get("screen", ""), arm, asked.get("trying", ""))

    def turn_to(wanted: Sequence[int]) -> None:
        place.item = place.item if place.item in wanted or not wanted else wanted[0]

    subject, *which = asked.get("focus", "").split() or [""]
    if subject == "opening":
        first = next((n for n, slot in enumerate(slots, 1) if slot.for_people), 1)
        return replace(place, item=first, screen=INSTRUCTIONS, trying="")
    if subject == "arm" and which:
        place.arm = number(which[0], len(outline.arms))
        place.screen = which[1] if which[1:] else place.screen
    elif subject == "block" and which:
        blocks = list(dict.fromkeys(slot.block for slot in slots))
        block = blocks[number(which[0], len(blocks)) - 1]
        place.trying = ""
        turn_to([n for n, slot in enumerate(slots, 1) if slot.block == block])
    elif subject == "steps" and len(which) == 2 and (name := names.get(which[0])):
        used = [_rules(slot).name.partition(" + ")[0] for slot in slots]
        turn_to([n for n, each in enumerate(used, 1) if each == name])
        place.screen, place.trying = which[1], ""
        replaced = outline.arms and outline.unsaved_arms()[place.arm - 1].replaces(name)
        if name not in used or replaced:
            place.trying = name
    return place


def _scenes(study: Study, slot: Slot, rules: Protocol, preamble: str) -> dict[str, PreviewStep]:
    """By the position of each step that this item can come to, the turn that shows it."""
    block = copy(slot.block)
    block.study = study
    values = slot.entry.values
    if ADVICE in rules.names:
        values = {**values, ADVICE: advice_on(block, slot.entry)}
    scenes = {}
    for at, step in enumerate(rules.steps):
        later = rules.steps[at:]
        for scene in preview_steps(rules, slot.entry.version.stimulus, preamble, values, at):
            shows = step.only_shows and scene.prompt.notes and scene.prompt.step in later
            if scene.prompt.step is step or shows:
                scenes[str(at)] = scene
                break
    return scenes


def _progress(
    study: Study, slots: Sequence[Slot], slot: Slot, arm: Arm | None, *, begun: bool
) -> StudyProgress:
    """That of the first person to join. If they lack this item, it stands first in its part."""
    own = [each for each in slots if each.for_people]
    if forms := study_rules(study).forms:
        own = rotating_form(own, study.seed, forms, 1)
    own = _in_parts(dealt(own, study.seed)) or [slot]
    same = [n for n, each in enumerate(own, 1) if each is slot and begun]
    same += [
        n for n, s in enumerate(own, 1) if (s.block, s.protocol) == (slot.block, slot.protocol)
    ]
    return StudyProgress(parts_of(in_arm(own, arm)), same[0] if same else 1)


def _phone(
    study: Study, progress: StudyProgress, rules: Protocol, scene: PreviewStep | None
) -> str:
    """As the first group would get it, or the first that reads English."""
    groups = [cohort_rules(each) for each in cohorts_with_link(study)]
    group = min(groups, key=lambda each: each.language not in ("en", "any"), default=CohortRules())
    visit = made_up_visit(study, group, enrolled=True)
    with translation.override(visit.language):
        if scene is None:
            context = instructions_context(study, rules, progress, bonus_terms(study))
            return phone_page(visit, "instructions", **context)
        timed = rules.main_step.measure not in scene.shown.stored
        context = step_context(scene.shown, scene.prompt, StepForm(scene.prompt))
        seconds = group.seconds_per_question if timed else None
        return phone_page(visit, "step", progress=progress, seconds_left=seconds, **context)


def _chat(
    scene: PreviewStep | None, scenes: Sequence[PreviewStep], preamble: str
) -> dict[str, Any]:
    if scene is None:
        note = "A model gets this before every item, since each item has a chat of its own."
        return {"new": [_in_pieces(each.messages[0]) for each in scenes[:1]], "note": note}
    if not scene.messages:
        return {"note": "Nothing is asked after this text, so a model is not sent it."}
    *earlier, last = map(_in_pieces, conversation(scene.shown, preamble))
    fresh = scene.prompt.step.fresh_chat and bool(scene.shown.stored)
    note = "This step starts a new chat, without the earlier turns." if fresh else ""
    return {"earlier": earlier, "new": [last], "note": note}


def _in_pieces(message: Message) -> dict[str, Any]:
    """Texts and files in turn, since a file is sent in place of the text that names it."""
    texts = REFERENCE.split(message["content"])
    files = [{"name": name, "is_sound": is_sound(name)} for name in texts[1::2]]
    return {**message, "pieces": list(zip_longest(texts[::2], files))}
