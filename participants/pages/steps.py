"""Show one step of a trial, and accept the reply to it."""

from typing import Any

from django.http import HttpResponse

from participants.consent.documents import has_agreed
from participants.enrolment.progress import Progress, progress_at
from participants.models import Enrolment
from participants.pages import timing
from participants.pages.step_form import StepForm
from participants.pages.timing import Clock, Punctuality, Stamp
from participants.pages.visit import Visit
from participants.pages.wording import translated
from studies.protocol.engine import Prompt
from studies.protocol.fields import (
    ANSWER,
    ATTRIBUTION,
    OPT_OUT_LABELS,
    Choice,
    Input,
    OptOut,
    option_choices,
)
from studies.replies import AnsweredDifferently, ShownTrial, Submission, store_replies, trial_at
from studies.trial_table.rows import Status


def show_step(
    visit: Visit, enrolment: Enrolment, shown: ShownTrial, progress: Progress
) -> HttpResponse:
    timing.start_clock(enrolment, shown, visit.rules.seconds_per_question)
    clock = _clock(visit, enrolment, shown)
    if clock and clock.left_ms + _extra_ms(visit, clock) < -timing.GRACE_MS:
        timing.time_out(shown)
        return visit.onward()
    prompt = shown.prompt()
    if prompt is None:  # another tab finished this trial between our two queries
        return visit.onward()
    return _step_page(visit, enrolment, shown, progress, prompt, StepForm(prompt))


def accept_step(visit: Visit, enrolment: Enrolment) -> HttpResponse | ShownTrial:
    """A reply to any step that was shown is stored, even if the study has closed since. A step
    that was not shown has no stamp, so it can be neither answered nor seen from here.
    Gives the trial if the reply is stored and there is nothing to say about it."""
    sent = visit.request.POST
    position, _, step = sent["step"].partition(":")
    shown = trial_at(enrolment.respondent_id, timing.whole_number(position) or 0)
    prompts = shown.prompts_so_far() if shown else []
    prompt = next((each for each in prompts if each.step.measure == step), None)
    stamp = Stamp.read(_stamped(shown, step), sent.get("shown", "")) if shown else None
    if shown is None or prompt is None or stamp is None:
        return visit.onward("?unsaved")

    form = StepForm(prompt, sent)
    measure, elapsed = prompt.step.measure, timing.client_ms(sent.get("elapsed", ""))
    clock = None if measure in shown.stored else _clock(visit, enrolment, shown)
    arrival = clock.judge(stamp, elapsed, expired="expired" in sent) if clock else None
    if arrival and arrival.punctuality is Punctuality.LATE:
        timing.time_out(shown, form.raw)
    elif not form.has_errors:
        maybe_late = bool(arrival and arrival.punctuality is Punctuality.MAYBE_LATE)
        # Without the script's time, ours would make the delay look like the person's own.
        times = None if maybe_late and elapsed is None else stamp.server_ms, elapsed, maybe_late
        try:
            store_replies(
                [Submission(shown, measure, form.responses, form.raw, *times)], defer=True
            )
        except AnsweredDifferently:
            timing.keep_beside_time_out(shown, measure, form.raw)
            return visit.onward("?answered")
        if arrival and _clock(visit, enrolment, shown):
            timing.give_back_delay(enrolment, arrival)
    elif measure in shown.stored:
        return visit.onward("?answered")
    else:
        progress = progress_at(enrolment, shown.trial.position or 1)
        return _step_page(visit, enrolment, shown, progress, prompt, form)
    if _records_events(visit, enrolment):
        timing.record_events(shown.trial, sent)
    return shown


def locked_answer(shown: ShownTrial, prompt: Prompt) -> list[Choice]:
    """The answer already given. Typed text has no marker, and is never read as Markdown."""
    replies = shown.replies
    answer = replies.get(ANSWER)
    if attribution := replies.get(ATTRIBUTION):
        return [Choice("", translated(OPT_OUT_LABELS[OptOut(attribution.value)]))]
    if answer is None or answer.status is not Status.GIVEN:
        return []
    options = option_choices(prompt.stimulus)
    if not options:
        return [Choice("", answer.value)]
    return [option for option in options if option.value in answer.value.split(",")]


def step_context(shown: ShownTrial, prompt: Prompt, form: StepForm) -> dict[str, Any]:
    """What step.html shows of the trial itself."""
    choosing = any(field.is_answer for field in prompt.fields)
    return {
        "instructions": translated(shown.protocol.instructions),
        "stimulus": prompt.stimulus,
        "options": () if choosing else option_choices(prompt.stimulus),
        "ticking_conditions": prompt.fields[0].input is Input.CONDITIONS,
        "locked": locked_answer(shown, prompt),
        "form": form,
    }


def _stamped(shown: ShownTrial, step: str) -> str:
    return f"{shown.trial.pk}:{step}"


def _clock(visit: Visit, enrolment: Enrolment, shown: ShownTrial) -> Clock | None:
    return timing.running_clock(enrolment, shown, visit.rules.seconds_per_question)


def _extra_ms(visit: Visit, clock: Clock) -> int:
    return clock.extra_ms(visit.request.COOKIES.get(timing.SENDING_COOKIE, ""))


def _records_events(visit: Visit, enrolment: Enrolment) -> bool:
    document = visit.document
    return bool(document and document.records_events and has_agreed(enrolment, document))


def _step_page(
    visit: Visit,
    enrolment: Enrolment,
    shown: ShownTrial,
    progress: Progress,
    prompt: Prompt,
    form: StepForm,
) -> HttpResponse:
    sent, step = visit.request.POST, prompt.step.measure
    clock = _clock(visit, enrolment, shown)
    extra_ms = _extra_ms(visit, clock) if clock else 0
    recording = _records_events(visit, enrolment)
    return visit.page(
        "step",
        progress=progress,
        **step_context(shown, prompt, form),
        step=f"{shown.trial.position}:{step}",
        shown=sent.get("shown") or Stamp(timing.now_ms(), extra_ms).signed(_stamped(shown, step)),
        elapsed=timing.client_ms(sent.get("elapsed", "")) or "",
        seconds_left=max(0, round((clock.left_ms + extra_ms) / 1000)) if clock else None,
        events=timing.counts_so_far(shown.trial, sent) if recording else {},
    )
