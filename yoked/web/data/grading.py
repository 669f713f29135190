"""Grade free answers: the blind queue, which shows no respondent or side, and the model judge."""

from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.forms.models import model_to_dict
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode

from items.models import AnswerKey
from model_runs.chat.limits import usage_of
from model_runs.judging import appointments
from model_runs.judging.answers import Answer, appointment_of, free_items, judge_of
from model_runs.judging.manual import Queue, find_answer, members, next_card
from model_runs.judging.models import Appointment, ManualVerdict
from model_runs.judging.notes import left_out, notes_on, place_of, shuffled
from model_runs.models import LIMITS
from model_runs.providers import provider_names
from studies.models import Right, Study
from tablefiles.errors import InputError
from tablefiles.limits import MAX_NAME_LENGTH
from yoked.web.base import study_page, study_tool
from yoked.web.design.study_forms import as_form_error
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


def _named(study: Study, data: Any) -> Answer:
    form = AnswerForm(data)
    if not form.is_valid():
        raise Http404
    return find_answer(study, form.cleaned_data["key"], form.cleaned_data["digest"])


def _card(
    request: HttpRequest, study: Study, queue: Queue | None, answer: Answer, **counts: int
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


def _recorded(study: Study, answers: list[Answer], page_number: str | None) -> dict[str, Any]:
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


class JudgeForm(forms.Form):
    provider = forms.ChoiceField(
        help_text="Whoever runs this site adds a provider, with a YOKED_PROVIDER_NAME_URL variable."
    )
    model = forms.CharField(max_length=MAX_NAME_LENGTH, help_text="Its id at the provider.")

    def __init__(self, study: Study, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.study = study
        self.fields.update(forms.fields_for_model(Appointment, LIMITS))
        field = self.fields["provider"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [(name, name) for name in provider_names()] or [("", "None is set up")]

    def clean(self) -> None:
        if not self.errors:
            with as_form_error():
                self.appointment = appointments.plan_appointment(self.study, **self.cleaned_data)


@study_tool("judge", "Model judge", changes=True)
def judge(request: HttpRequest, study: Study) -> HttpResponse:
    action = request.POST.get("action")
    if action == "pause":
        if appointment := appointment_of(study):
            appointment.job.pause()
        messages.success(request, "The judge is paused. The calls under way will still be stored.")
        return redirect(request.path)
    if action == "off":
        appointments.dismiss(study)
        messages.success(request, "The study uses no judge now. Stored verdicts are kept.")
        return redirect(request.path)
    if request.method == "POST":
        return _choose(request, study, action)

    appointment = appointment_of(study)
    context: dict[str, Any] = {"form": JudgeForm(study), "appointment": appointment}
    if appointment:
        items = list(free_items(study, appointment.judge))
        chosen = {"provider": appointment.judge.provider, "model": appointment.judge.model}
        context["form"] = JudgeForm(study, initial=chosen | model_to_dict(appointment, LIMITS))
        context["usage"] = usage_of(appointment)
        context["notes"] = notes_on(study, appointment.judge, items)
        context["estimate"] = appointments.estimate(appointment, items)
    return study_page(request, study, "judge.html", title="Model judge", **context)


@study_tool("judge-panel", changes=True)
def judge_panel(request: HttpRequest, study: Study) -> HttpResponse:
    """The page's script fetches this while the judge is at work."""
    appointment = appointment_of(study)
    usage = usage_of(appointment) if appointment else ""
    context = {"study": study, "appointment": appointment, "usage": usage}
    return render(request, "admin/yoked/judge_progress.html", context)


def _choose(request: HttpRequest, study: Study, action: str | None) -> HttpResponse:
    form = JudgeForm(study, request.POST)
    if not form.is_valid():
        return study_page(request, study, "judge.html", title="Model judge", form=form)
    appointment = form.appointment
    # Another judge than the present one shows its estimate first.
    if action == "start" or (action == "resume" and appointment.pk):
        appointments.appoint(appointment, background=True)
        return redirect(reverse("admin:study-judge", args=[study.pk]))
    items = list(free_items(study, appointment.judge if appointment.judge.pk else None))
    estimate = appointments.estimate(appointment, items)
    context = {"form": form, "estimate": estimate, "left": left_out(items)}
    return study_page(request, study, "judge_estimate.html", title="Model judge", **context)
