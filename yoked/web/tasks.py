"""Show long work: a user's tasks on every page of their study, and a page that waits for a job."""

from dataclasses import dataclass

from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme, urlencode

from studies.jobs.models import Job
from studies.models import Study
from studies.rights import Right
from yoked.web.base import for_page, refusals_shown, site_page, study_page, study_tool, study_url
from yoked.web.navigation import rights_in
from yoked.workflows.background.tasks import Task, find_task, is_task, tasks_of

_SEEN = "tasks_seen"

FORM_OF_PAGE: dict[str, type[BaseForm]] = {}
"""A page names its form here, if its tasks' messages speak of that form's fields."""


@dataclass(frozen=True)
class Card:
    """What tasks/card.html shows of a task."""

    task: Task
    study: Study
    here: bool  # it stands on the task's own page

    @property
    def watch_url(self) -> str:
        return study_url(self.study, "task", self.task.job.pk) + ("?here" if self.here else "")

    @property
    def page_url(self) -> str:
        return study_url(self.study, self.task.page)

    @property
    def review_url(self) -> str:
        return f"{self.page_url}?task={self.task.job.pk}"

    @property
    def problem(self) -> str:
        return self._worded(self.task.problem)

    @property
    def summary(self) -> str:
        return self._worded(self.task.outcome.summary) if self.task.outcome else ""

    @property
    def notes(self) -> list[str]:
        return [*map(self._worded, self.task.outcome.notes)] if self.task.outcome else []

    def _worded(self, message: str) -> str:
        return for_page(message, FORM_OF_PAGE.get(self.task.page, BaseForm))


def cards_for(request: HttpRequest, study: Study) -> list[Card]:
    """Without the task whose outcome the page itself shows. An outcome that the user has seen on
    its own page no longer follows them to the others."""
    tasks = tasks_of(request.user, study) if Right.READ in rights_in(request, study) else []
    cards = []
    for task in tasks:
        here = request.path == study_url(study, task.page)
        if task.job.active:
            cards.append(Card(task, study, here))
        elif here and str(task.job.pk) != request.GET.get("task"):
            cards.append(Card(task, study, here))
            _mark_seen(request, task)
        elif not here and task.job.pk not in request.session.get(_SEEN, ()):
            cards.append(Card(task, study, here))
    return cards


def _mark_seen(request: HttpRequest, task: Task) -> None:
    if task.job.pk not in (seen := request.session.get(_SEEN, [])):
        request.session[_SEEN] = [*seen[-50:], task.job.pk]


def follow(request: HttpRequest, study: Study, task: Task) -> HttpResponse:
    """The answer to the request that started a task: its page, where the user can watch it."""
    card = Card(task, study, here=True)
    if task.outcome and task.outcome.to_review:
        return redirect(card.review_url)
    if not task.job.active and not (task.outcome and (task.outcome.file or task.outcome.notes)):
        if task.problem:
            messages.error(request, card.problem)
        else:
            messages.success(request, card.summary)
        task.forget()
    return redirect(card.page_url)


def waiting_page(
    request: HttpRequest, study: Study, job: Job | None, *, title: str, doing: str, then: str
) -> HttpResponse:
    """For a page that cannot be shown before a job has ended, which may be several users' job.
    It shows the job's progress, and goes to the address `then` when the job is no longer active."""
    watch = _job_url(study, job.pk if job else 0, doing, then)
    context = {"title": title, "job": job, "doing": doing, "watch": watch, "then": then}
    response = study_page(request, study, "tasks/waiting.html", **context)
    response.status_code = 202
    return response


def _job_url(study: Study, job_id: int, doing: str, then: str) -> str:
    return f"{study_url(study, 'job', job_id)}?{urlencode({'doing': doing, 'then': then})}"


@study_tool("job", route="jobs/<int:job_id>/")
def job_progress(request: HttpRequest, study: Study, job_id: int) -> HttpResponse:
    job = Job.objects.filter(pk=job_id, study=study, state=Job.State.ACTIVE).first()
    doing, then = request.GET.get("doing", ""), request.GET.get("then", "")
    if not (then.isprintable() and url_has_allowed_host_and_scheme(then, None)):
        then = reverse("admin:index")
    if job is None or is_task(job):
        return HttpResponse(headers={"HX-Redirect": then})
    watch = _job_url(study, job_id, doing, then)
    return site_page(request, "tasks/progress.html", job=job, doing=doing, watch=watch)


@study_tool("task", route="tasks/<int:job_id>/")
def task_card(request: HttpRequest, study: Study, job_id: int) -> HttpResponse:
    if (task := find_task(request.user, study, job_id)) is None:
        return HttpResponse()  # it was put away in another tab
    card = Card(task, study, "here" in request.GET)
    if card.here and task.outcome and not task.outcome.file:  # the page beneath it is out of date
        if task.outcome.to_review:
            return HttpResponse(headers={"HX-Redirect": card.review_url})
        return HttpResponse(headers={"HX-Refresh": "true"})
    if card.here and not task.job.active:
        _mark_seen(request, task)
    return site_page(request, "tasks/card.html", card=card)


@study_tool("task-file", route="tasks/<int:job_id>/file/")
def task_file(request: HttpRequest, study: Study, job_id: int) -> HttpResponseBase:
    if (task := find_task(request.user, study, job_id)) is None:
        messages.error(request, "That file is no longer kept. Make it again.")
        return redirect(study_url(study, "exports"))
    _mark_seen(request, task)
    with refusals_shown(request):
        return task.open_file(request.user).response()
    task.forget()
    return redirect(study_url(study, task.page))


@study_tool("task-dismiss", route="tasks/<int:job_id>/dismiss/", needs=Right.KNOW, acts=True)
def dismiss_task(request: HttpRequest, study: Study, job_id: int) -> HttpResponse:
    if task := find_task(request.user, study, job_id):
        task.forget()
    return HttpResponse()
