"""Grade one typed answer at a time, in a queue that shows no respondent and no side."""

from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import urlencode

from items.models import AnswerKey
from model_runs.judging.answers import FreeAnswer
from model_runs.judging.manual import Queue, find_answer, next_card
from model_runs.judging.models import ManualVerdict
from model_runs.judging.notes import place_of
from studies.models import Study
from studies.rights import Right
from tablefiles.errors import InputError
from yoked.web.base import study_page, study_tool, study_url
from yoked.workflows.keys import grade_by_hand

QUEUES = {
    Queue.SAMPLE: ("Random sample", "Grade all of it for an unbiased figure of agreement."),
    Queue.DISAGREEMENTS: ("Disagreements", "The judge and the rule differ."),
    Queue.UNGRADED: ("In doubt", "The rule's check failed, or the judge gave no readable verdict."),
    Queue.ALL: ("All answers", "Every distinct answer."),
}
_VERDICTS = {"correct": True, "incorrect": False, "withdraw": None}


class AnswerForm(forms.Form):
    key = forms.IntegerField(min_value=1, max_value=2**63 - 1)
    digest = forms.RegexField(r"^[0-9a-f]{64}$")


@study_tool("grade", under="Grading", needs=Right.GRADE)
def grade(request: HttpRequest, study: Study) -> HttpResponse:
    """One answer: the next of `queue` that comes `after` a place, or the one that is named."""
    name = request.GET.get("queue", "")
    if name and name not in QUEUES:
        raise Http404
    queue = Queue(name) if name else None
    onward = grade_url(study, queue=queue) if queue else study_url(study, "grading")
    try:
        if request.method == "POST":
            return _record(request, study, queue)
        if queue is None or "digest" in request.GET:
            return _card(request, study, queue, _named(study, request.GET))
    except InputError as error:
        messages.error(request, str(error))
        return redirect(onward)

    memory = request.session.get("grading", {})
    card = next_card(study, queue, request.GET.get("after", ""), memory)
    request.session["grading"] = memory
    if card is None:
        messages.success(request, f"The queue “{QUEUES[queue][0]}” has no answer left to grade.")
        return redirect(study_url(study, "grading"))
    counts = {"left": card.left, "done": card.total - card.left, "total": card.total}
    return _card(request, study, queue, card.answer, **counts)


def _record(request: HttpRequest, study: Study, queue: Queue | None) -> HttpResponse:
    answer, verdict = _named(study, request.POST), request.POST.get("verdict", "")
    if verdict not in _VERDICTS:
        raise Http404
    grader = cast(User, request.user)
    grade_by_hand(grader, study, answer.key_id, answer.digest, _VERDICTS[verdict])
    if queue:
        return redirect(grade_url(study, queue=queue, after=place_of(study, answer)))
    messages.success(
        request, f"The verdict is {'withdrawn' if verdict == 'withdraw' else 'saved'}."
    )
    return redirect(study_url(study, "grading"))


def _named(study: Study, data: Any) -> FreeAnswer:
    form = AnswerForm(data)
    if not form.is_valid():
        raise Http404
    return find_answer(study, form.cleaned_data["key"], form.cleaned_data["digest"])


def _card(
    request: HttpRequest, study: Study, queue: Queue | None, answer: FreeAnswer, **counts: int
) -> HttpResponse:
    key = AnswerKey.objects.select_related("version").get(pk=answer.key_id)
    own = ManualVerdict.objects.filter(study=study, grader=cast(User, request.user), current=True)
    previous = own.filter(key__uses__study=study).order_by("pk").last()
    links = {}
    if queue:
        links["skip"] = grade_url(study, queue=queue, after=place_of(study, answer))
        if previous and answer.manual is None:
            links["back"] = grade_url(
                study, queue=queue, key=previous.key_id, digest=previous.digest
            )
    return study_page(
        request,
        study,
        "grading/answer.html",
        title=QUEUES[queue][0] if queue else "Change a verdict",
        stimulus=key.version.stimulus,
        key=key,
        text=answer.text,
        digest=answer.digest,
        verdict=answer.manual,
        **links,
        **counts,
    )


def grade_url(study: Study, **query: str | int) -> str:
    return f"{study_url(study, 'grade')}?{urlencode(query)}"
