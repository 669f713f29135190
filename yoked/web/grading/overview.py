"""The Grading page: the one thing to do next, the blind queues, and the verdicts so far."""

from dataclasses import dataclass
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from model_runs.judging.answers import FreeAnswer, FreeItem, appointment_of, free_items, free_keys
from model_runs.judging.manual import Queue, members
from model_runs.judging.models import Appointment, ManualVerdict
from model_runs.judging.notes import notes_on, shuffled
from model_runs.states import state_of
from studies.keys import differing_keys
from studies.models import Study
from studies.rights import Right
from tablefiles.wording import counted
from yoked.web.base import for_page, study_page, study_tool, study_url
from yoked.web.grading.by_hand import QUEUES, grade_url
from yoked.web.navigation import rights_in
from yoked.workflows.design.checks import judge_warning

_VERDICTS_PER_PAGE = 25


@dataclass(frozen=True)
class NextStep:
    heading: str
    text: str
    button: str = ""
    url: str = ""


@study_tool("grading", "Grading", needs=Right.GRADE)
def grading(request: HttpRequest, study: Study) -> HttpResponse:
    may_change = Right.CHANGE in rights_in(request, study)
    appointment = appointment_of(study)
    judge = appointment.judge if appointment else None
    items = list(free_items(study, judge))
    shuffle = shuffled(study, items)
    queues, left = [], {}
    for queue, (label, about) in QUEUES.items():
        answers = members(queue, shuffle)
        left[queue] = sum(answer.manual is None for answer in answers)
        if answers:
            counts = {"done": len(answers) - left[queue], "total": len(answers)}
            url = grade_url(study, queue=queue)
            queues.append({"label": label, "about": about, "url": url, **counts})
    step = _step_for_editors(study, appointment, items) if may_change else None
    return study_page(
        request,
        study,
        "grading/overview.html",
        title="Grading",
        step=step or _step_by_hand(study, left, has_answers=bool(shuffle)),
        offer_judge=may_change and not appointment and any(item.to_judge for item in items),
        unasked=judge_warning(study) if may_change and not shuffle else None,
        queues=queues,
        notes=notes_on(study, judge, items),
        **_recorded(study, [each for item in items for each in item.answers], request),
    )


def _step_for_editors(
    study: Study, appointment: Appointment | None, items: list[FreeItem]
) -> NextStep | None:
    """A new key makes verdicts lapse, and the judge fills a queue, so both come before grading."""
    if differing := len(differing_keys(study)):
        return NextStep(
            f"The bank's key differs on {counted(differing, 'item')}",
            "This study still grades by its own. Verdicts on an item lapse when its key changes.",
            "Compare the keys",
            study_url(study, "keys"),
        )
    if appointment is None:
        return None
    state, url = state_of(appointment), study_url(study, "judge")
    if state.live:
        text = for_page(state.explanation) or "Its verdicts count as each item is completed."
        return NextStep(f"The judge: {state.label.lower()}", text, "See its progress", url)
    if waiting := sum(len(item.to_judge) for item in items):
        heading = f"The judge has not seen {counted(waiting, 'answer')}"
        text = "Until it has, the rule grades those items for everyone."
        return NextStep(heading, f"{text} {for_page(state.explanation)}", "Go to the judge", url)
    return None


def _step_by_hand(study: Study, left: dict[Queue, int], *, has_answers: bool) -> NextStep:
    if not has_answers:
        if free_keys(study).exists():
            text = "Typed answers are graded by their keys as they arrive. You can check them here."
            return NextStep("No typed answers have been collected yet", text)
        text = (
            "Answers are graded by their keys as they arrive. No scored item has a typed answer "
            "with a text, number or maths key, which is what a person or a judge can check."
        )
        return NextStep("There is nothing to grade by hand", text)
    steps = {
        Queue.UNGRADED: (
            "Grade {} that the rule or the judge could not",
            "Their check failed, or the judge's verdict could not be read.",
        ),
        Queue.SAMPLE: (
            "Check {} of the random sample",
            "The report can then say how far automatic grading agrees with a person.",
        ),
        Queue.DISAGREEMENTS: (
            "Settle {} on which the judge and the rule differ",
            "Your verdict overrides both.",
        ),
    }
    for queue, (heading, text) in steps.items():
        if left[queue]:
            heading = heading.format(counted(left[queue], "answer"))
            return NextStep(heading, text, "Start grading", grade_url(study, queue=queue))
    return NextStep("Grading is up to date", "The sample is checked, and no answer is in doubt.")


def _recorded(study: Study, answers: list[FreeAnswer], request: HttpRequest) -> dict[str, Any]:
    """A page of the verdicts that stand, newest first."""
    texts = {(each.key_id, each.digest): each.text for each in answers if each.manual is not None}
    verdicts = ManualVerdict.objects.filter(study=study, current=True, key__uses__study=study)
    standing = verdicts.exclude(correct=None).select_related("key__version__item").order_by("-pk")
    page = Paginator(standing, _VERDICTS_PER_PAGE).get_page(request.GET.get("page"))
    rows = [
        (row, texts[place], grade_url(study, key=row.key_id, digest=row.digest))
        for row in page
        if (place := (row.key_id, row.digest)) in texts
    ]
    return {"page": page, "verdicts": rows}
