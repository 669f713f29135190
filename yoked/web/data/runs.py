"""A model run's page: its settings, its progress, and the buttons that start and stop it."""

from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import URLPattern

from model_runs import runs
from model_runs.chat.limits import usage_of
from model_runs.models import Run
from model_runs.providers import find_provider
from model_runs.status import estimate, outcomes_of, progress_of
from studies.jobs.models import Job
from studies.models import Trial
from yoked.web.base import RecordPages, StudyFilter, attempt, change_url, lines, link, list_url
from yoked.web.design.study_forms import RunForm


def run_panel(run: Run, *, in_form: bool = False) -> str:
    """Progress and buttons. While the run is active, the page's script fetches this again.
    `in_form` is for the run's own page, where Start also saves what has been typed."""
    waiting = run.state in (Job.State.PAUSED, Job.State.STOPPED)
    context = {
        "run": run,
        "url": change_url(run),
        "progress": progress_of(run),
        "usage": usage_of(run),
        "estimate": estimate(run).summary() if waiting else "",
        "by_file": run.provider == runs.BATCH,
        "job": run.job,
        "in_form": in_form,
    }
    return render_to_string("admin/yoked/run_panel.html", context)


@admin.register(Run)
class RunPages(RecordPages):
    study_path = "study"
    form = RunForm
    change_form_template = "admin/yoked/run.html"
    list_display = ["cohort", "study", "provider", "state", "usage"]
    list_filter = [StudyFilter]
    list_select_related = ["cohort", "study", "job"]
    fieldsets = [
        (None, {"fields": ["study", "provider", "model", "outcomes", "repeats", "concurrency"]}),
        ("Settings, fixed from the first reply", {"fields": list(runs.FIXED_SETTINGS)}),
        ("Cost", {"fields": ["input_price", "output_price", "max_cost", "max_total_tokens"]}),
    ]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        begun = obj and (obj.call_count or obj.state == Job.State.ACTIVE)
        return ["study", "provider", "model", "outcomes", *(runs.FIXED_SETTINGS if begun else ())]

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form = super().get_form(request, *args, **kwargs)
        form.base_fields.pop("provider", None)
        return form

    def usage(self, run: Run) -> str:
        return usage_of(run)

    def outcomes(self, run: Run) -> str:
        trials = link(list_url(Trial, cohort=run.cohort_id), "Trials, with prompts and raw replies")
        return lines([*outcomes_of(run), trials])

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        stored = Run.objects.get(pk=context["original"].pk)  # not what a refused form has typed
        context["panel"] = run_panel(stored, in_form=True)
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Run, form: Any, change: bool) -> None:
        runs.save_run(obj)

    def response_change(self, request: HttpRequest, obj: Run) -> HttpResponse:
        if "_start" in request.POST:
            return self.start(request, obj)
        return super().response_change(request, obj)

    def response_post_save_change(self, request: HttpRequest, obj: Run) -> Any:
        return redirect(change_url(obj))

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("panel", self.panel),
            self.route("start", self.start, acts=True),
            self.route("pause", self.pause, acts=True),
            self.route("cancel", self.cancel, acts=True),
            *super().get_urls(),
        ]

    def panel(self, request: HttpRequest, run: Run) -> HttpResponse:
        return HttpResponse(run_panel(run, in_form="in_form" in request.GET))

    def start(self, request: HttpRequest, run: Run) -> HttpResponse:
        def start() -> None:
            find_provider(run.provider)
            runs.start_run(run, background=True)

        attempt(request, start, f"{run.cohort} has started.")
        return redirect(change_url(run.study))

    def pause(self, request: HttpRequest, run: Run) -> HttpResponse:
        done = f"{run.cohort} is paused. The calls under way will still be stored."
        attempt(request, run.job.pause, done)
        return redirect(change_url(run.study))

    def cancel(self, request: HttpRequest, run: Run) -> HttpResponse:
        study, name = run.study, str(run.cohort)
        run.job.cancel()
        if runs.discard_run(run):
            messages.success(request, f"{name} had no replies, and is removed.")
        else:
            messages.success(request, f"{name} is cancelled. Its replies are kept.")
        return redirect(change_url(study))
