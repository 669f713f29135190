"""Grade free answers: the blind queue, which shows no respondent or side, and the model judge."""

from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlencode

from items.models import AnswerKey
from model_runs.judging.answers import FreeAnswer, free_items, judge_of
from model_runs.judging.manual import Queue, find_answer, members, next_card
from model_runs.judging.models import ManualVerdict
from model_runs.judging.notes import notes_on, place_of, shuffled
from studies.models import Right, Study
from tablefiles.errors import InputError
from yoked.web.base import study_page, study_tool
from yoked.workflows.keys import grade_by_hand

_QUEUES = {
    Queue.SAMPLE: ("Random sample", "Grade all of it for an unbiased figure of agreement."),
    Queue.DISAGREEMENTS: ("Disagreements", "The judge and the rule differ."),
    Queue.UNGRADED: ("Ungraded", "The rule's check failed, or the judge gave no readable verdict."),
    Queue.ALL: ("All", "Every distinct answer."),
}
_VERDICTS = {"correct": True, "incorrect": False, "withdraw": None}
_VERDICTS_PER_PAGE = 25


class AnswerForm(forms.Form):
    key = forms.IntegerField(min_value=1, max_value=2**63 - 1)
    digest = forms.RegexField(r"^[0-9a-f]{64}$")


@study_tool("grading", "Grade by hand", needs=Right.GRADE)
def grading(request: HttpRequest, study: Study) -> HttpResponse:
    judge = judge_of(study)
    items = list(free_items(study, judge))
    shuffle = shuffled(study, items)
    queues = []
    for queue, (label, about) in _QUEUES.items():
        answers = members(queue, shuffle)
        left = sum(answer.manual is None for answer in answers)
        url = _grade_url(study, queue=queue)
        queues.append({"label": label, "about": about, "url": url, "left": left, "all": answers})
    return study_page(
        request,
        study,
        "grading.html",
        title="Grade by hand",
        queues=queues if shuffle else [],
        notes=notes_on(study, judge, items),
        **_recorded(study, [each for item in items for each in item.answers], request.GET.get("p")),
    )


@study_tool("grade", needs=Right.GRADE)
def grade(request: HttpRequest, study: Study) -> HttpResponse:
    """One answer: the next of `queue` that comes `after` a place, or the one that is named."""
    name = request.GET.get("queue", "")
    if name and name not in _QUEUES:
        raise Http404
    queue = Queue(name) if name else None
    onward = _grade_url(study, queue=queue) if queue else _overview_url(study)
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
        messages.success(request, f"The queue “{_QUEUES[queue][0]}” has no answer left to grade.")
        return redirect(_overview_url(study))
    return _card(request, study, queue, card.answer, left=card.left, total=card.total)


def _record(request: HttpRequest, study: Study, queue: Queue | None) -> HttpResponse:
    answer, verdict = _named(study, request.POST), request.POST.get("verdict", "")
    if verdict not in _VERDICTS:
        raise Http404
    grader = cast(User, request.user)
    grade_by_hand(grader, study, answer.key_id, answer.digest, _VERDICTS[verdict])
    if queue:
        return redirect(_grade_url(study, queue=queue, after=place_of(study, answer)))
    messages.success(
        request, f"The verdict is {'withdrawn' if verdict == 'withdraw' else 'saved'}."
    )
    return redirect(_overview_url(study))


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
        links["skip"] = _grade_url(study, queue=queue, after=place_of(study, answer))
        if previous and answer.manual is None:
            links["back"] = _grade_url(
                study, queue=queue, key=previous.key_id, digest=previous.digest
            )
    return study_page(
        request,
        study,
        "grade.html",
        title=f"Grade by hand: {_QUEUES[queue][0].lower()}" if queue else "Change a verdict",
        stimulus=key.version.stimulus,
        key=key,
        text=answer.text,
        digest=answer.digest,
        verdict=answer.manual,
        simulated=study.cohorts.filter(simulated=True).exists(),
        **links,
        **counts,
    )


def _recorded(study: Study, answers: list[FreeAnswer], page_number: str | None) -> dict[str, Any]:
    """A page of the verdicts that stand, newest first."""
    texts = {(each.key_id, each.digest): each.text for each in answers if each.manual is not None}
    verdicts = ManualVerdict.objects.filter(study=study, current=True, key__uses__study=study)
    standing = verdicts.exclude(correct=None).select_related("key__version__item").order_by("-pk")
    page = Paginator(standing, _VERDICTS_PER_PAGE).get_page(page_number)
    rows = [
        (row, texts[place], _grade_url(study, key=row.key_id, digest=row.digest))
        for row in page
        if (place := (row.key_id, row.digest)) in texts
    ]
    return {"page": page, "verdicts": rows}


def _grade_url(study: Study, **query: str | int) -> str:
    return f"{reverse('admin:study-grade', args=[study.pk])}?{urlencode(query)}"


def _overview_url(study: Study) -> str:
    return reverse("admin:study-grading", args=[study.pk])
