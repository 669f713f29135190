"""Show one step of a trial, and accept the reply to it."""

from dataclasses import replace
from typing import Any

from django.http import HttpResponse
from django.utils.functional import cached_property
from django.utils.translation import gettext

from participants.consent.documents import has_agreed
from participants.enrolment.trials import Parts
from participants.models import Enrolment, StepEvent
from participants.pages import timing
from participants.pages.step_form import StepForm, translated
from participants.pages.timing import Clock, Stamp, whole_number
from participants.pages.visit import Visit
from studies.protocol.engine import Prompt
from studies.protocol.fields import (
    ANSWER,
    ATTRIBUTION,
    OPT_OUT_LABELS,
    Choice,
    Input,
    OptOut,
    measure_name,
    option_choices,
    probability_measure,
)
from studies.replies import AnsweredDifferently, ShownTrial, Submission, store_replies
from studies.trial_table.values import Status


class StudyProgress:
    """Where a trial stands among a person's. A part is a run of trials with one protocol, and so
    with one page of instructions. Practice trials are not counted as questions."""

    def __init__(self, parts: Parts, position: int | None) -> None:
        self.position = position or 1
        questions = [size - practice for _, size, practice in parts]
        self.part_count, self.total = len(questions), sum(questions)
        self.part_number = sum(first <= self.position for first, _, _ in parts)
        part = self.part_number - 1
        self.part_start, _, self.part_practice = parts[part]
        self.part_questions = questions[part]
        self._done_in_part = self.position - self.part_start
        self.done = sum(questions[:part]) + max(0, self._done_in_part - self.part_practice)

    @cached_property
    def label(self) -> str:
        if self._done_in_part < self.part_practice:
            place = {"number": self._done_in_part + 1, "total": self.part_practice}
            return gettext("Practice %(number)s of %(total)s") % place
        place = {"number": self.done + 1, "total": self.total}
        return gettext("Question %(number)s of %(total)s") % place


def show_step(visit: Visit, enrolment: Enrolment, shown: ShownTrial) -> HttpResponse:
    timing.start_clock(enrolment, shown, visit.rules.seconds_per_question)
    left_ms = _left_ms(visit, enrolment, shown)
    if left_ms is not None and left_ms < -timing.GRACE_MS:
        timing.time_out(shown)
        return visit.redirect()
    prompt = shown.prompt()
    if prompt is None:  # another tab finished this trial between our two queries
        return visit.redirect()
    return _step_page(visit, enrolment, shown, prompt, StepForm(prompt))


def accept_step(visit: Visit, enrolment: Enrolment) -> HttpResponse | ShownTrial:
    """Store the reply to any step that was shown, even if the study has closed since. A step that
    was not shown has no stamp, so it can be neither answered nor seen from here.
    Gives the trial if the reply is stored and there is nothing to say about it."""
    sent = visit.request.POST
    found = timing.stamped_step(enrolment, sent)
    if found is None:
        return visit.redirect("?unsaved")
    shown, step, stamp = found
    prompt = shown.prompt_of(step)
    if prompt is None:
        return visit.redirect("?unsaved")

    form, elapsed = StepForm(prompt, sent), whole_number(sent.get("elapsed", ""))
    reply = Submission(shown, step, form.responses, form.raw, stamp.server_ms, elapsed)
    clock = None if step in shown.stored else _clock(visit, enrolment, shown)
    given_at = clock.given_at(stamp, sent) if clock else None
    if clock and given_at is None:
        timing.time_out(shown, form.raw)
    elif form.has_errors:
        if step in shown.stored:
            return visit.redirect("?answered")
        return _step_page(visit, enrolment, shown, prompt, form)
    else:
        try:
            store_replies([_maybe_late(reply) if clock and clock.missed else reply], defer=True)
        except AnsweredDifferently:
            return _answered_already(visit, enrolment, reply, stamp)
        if given_at and _clock(visit, enrolment, shown):
            timing.give_back_delay(enrolment, given_at)
    if counts := _event_counts(visit, enrolment):
        events = (StepEvent(trial=shown.trial, step=step, kind=k, count=n) for k, n in counts)
        StepEvent.objects.bulk_create(events, ignore_conflicts=True)  # a step sent twice
    return shown


def _maybe_late(reply: Submission) -> Submission:
    """Without the script's time, ours would make the delay look like the person's own."""
    server_ms = None if reply.client_ms is None else reply.server_ms
    return replace(reply, server_ms=server_ms, maybe_late=True)


def _answered_already(
    visit: Visit, enrolment: Enrolment, reply: Submission, stamp: Stamp
) -> HttpResponse:
    """The first reply stands, but a time-out gives way to one that was given in time."""
    limit_ms = 1000 * (visit.rules.seconds_per_question or 0)
    timed_out = reply.shown.stored[reply.step].status == Status.TIMED_OUT
    if timed_out and timing.spare_ms(stamp, visit.request.POST, limit_ms) is not None:
        timing.replace_time_out(enrolment, _maybe_late(reply))
        return visit.redirect()
    timing.keep_beside_time_out(reply.shown, reply.step, reply.raw)
    return visit.redirect("?answered")


def locked_answer(shown: ShownTrial, prompt: Prompt) -> list[Choice]:
    """The latest answer given. Typed text has no marker, and is never read as Markdown."""
    replies, steps = shown.replies, shown.protocol.steps
    fields = (field for step in steps for field in shown.protocol.recorded_by(step))
    ids = [each.step_id for each in fields if each.name == ANSWER and each.measure in replies]
    latest = ids[-1] if ids else ""
    answer = replies.get(measure_name(latest, ANSWER))
    if attribution := replies.get(measure_name(latest, ATTRIBUTION)):
        return [Choice("", translated(OPT_OUT_LABELS[OptOut(attribution.value)]))]
    if answer is None or answer.status is not Status.GIVEN:
        return []
    options = option_choices(prompt.stimulus)
    if any(step.id == latest and shown.protocol.answers_by_points(step) for step in steps):
        shares = (replies.get(probability_measure(latest, each.value)) for each in options)
        return [
            replace(each, label=f"{each.label} ({100 * float(share.value):.0f}%)")
            for each, share in zip(options, shares, strict=True)
            if share and float(share.value)
        ]
    if not options:
        return [Choice("", answer.value)]
    return [option for option in options if option.value in answer.value.split(",")]


def step_context(shown: ShownTrial, prompt: Prompt, form: StepForm) -> dict[str, Any]:
    """What step.html shows of the trial itself."""
    choosing = any(field.is_answer or field.input is Input.POINTS for field in prompt.fields)
    return {
        "instructions": translated(shown.protocol.instructions),
        "stimulus": prompt.stimulus,
        "options": () if choosing else option_choices(prompt.stimulus),
        "ticking_conditions": any(field.input is Input.CONDITIONS for field in prompt.fields),
        "answering_again": choosing and bool(prompt.step.id),
        "notes": prompt.notes,
        "earlier_notes": prompt.earlier_notes,
        "locked": locked_answer(shown, prompt),
        "form": form,
    }


def _clock(visit: Visit, enrolment: Enrolment, shown: ShownTrial) -> Clock | None:
    return timing.running_clock(enrolment, shown, visit.rules.seconds_per_question)


def _left_ms(visit: Visit, enrolment: Enrolment, shown: ShownTrial) -> int | None:
    clock = _clock(visit, enrolment, shown)
    return clock.left_ms(visit.request.COOKIES.get(timing.SENDING_COOKIE, "")) if clock else None


def _counted_events(visit: Visit, enrolment: Enrolment) -> tuple[str, ...]:
    document = visit.document
    return document.disclosed_events if document and has_agreed(enrolment, document) else ()


def _event_counts(visit: Visit, enrolment: Enrolment) -> list[tuple[str, int]]:
    """What the form says happened during its step, as far as the person agreed to its counting."""
    sent, kinds = visit.request.POST, _counted_events(visit, enrolment)
    return [(kind, n) for kind in kinds if kind in sent and (n := whole_number(sent.get(kind, "")))]


def _step_page(
    visit: Visit, enrolment: Enrolment, shown: ShownTrial, prompt: Prompt, form: StepForm
) -> HttpResponse:
    sent, step = visit.request.POST, prompt.step.measure
    left_ms = _left_ms(visit, enrolment, shown)
    return visit.page(
        "step",
        progress=StudyProgress(enrolment.parts, shown.trial.position),
        **step_context(shown, prompt, form),
        limited=prompt.stimulus.limited_media,
        step=f"{shown.trial.position}:{step}",
        shown=sent.get("shown") or Stamp(timing.now_ms(), left_ms).signed(shown, step),
        elapsed=whole_number(sent.get("elapsed", "")) or "",
        seconds_left=None if left_ms is None else max(0, round(left_ms / 1000)),
        counted=" ".join(_counted_events(visit, enrolment)),
        events=_event_counts(visit, enrolment),
    )
