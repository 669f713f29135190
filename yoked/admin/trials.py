"""Trials, read-only: the replies, every grade that they have had, and a model's transcript."""

import json
from typing import Any, cast

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse

from model_runs.chat.completion import read_completion
from studies.grading import Gradebook
from studies.models import Trial
from studies.protocol.fields import ANSWER, RATING, option_choices
from studies.trial_row import Status
from yoked.admin.base import RecordPages, StudyFilter


class CohortFilter(admin.SimpleListFilter):
    """Only for links from a run's page, so it offers no choices."""

    title = parameter_name = "cohort"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(value, "This one")] if (value := self.value()) else []

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        value = self.value() or ""
        return queryset.filter(respondent__cohort=value) if value.isdecimal() else queryset.none()


class StatusFilter(admin.SimpleListFilter):
    title, parameter_name = "status of any reply", "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(status.value, status.value) for status in Status if status is not Status.GIVEN]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return (
            queryset.filter(replies__status=self.value()).distinct() if self.value() else queryset
        )


@admin.register(Trial)
class TrialPages(RecordPages):
    study_path = "respondent__cohort__study"
    list_display = ["item", "respondent", "cohort", "repeat", "answer", "right", "done"]
    list_filter = [StudyFilter, CohortFilter, StatusFilter]
    list_select_related = ["block__study", "entry__version__item", "respondent__cohort"]
    search_fields = ["entry__version__item__external_id", "respondent__name"]
    ordering = ["pk"]
    show_full_result_count = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Trial]:
        return super().get_queryset(request).prefetch_related("replies")

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        for study in {trial.block.study for trial in listing.result_list}:
            own = [trial for trial in listing.result_list if trial.block.study == study]
            grades = Gradebook(study).of(Q(trial__in=own))
            for trial in own:
                trial.right = grades[trial.pk].get(ANSWER, (None, None))[0]
        return listing

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def item(self, trial: Trial) -> str:
        return str(trial.entry)

    def cohort(self, trial: Trial) -> str:
        return str(trial.respondent.cohort)

    def answer(self, trial: Trial) -> str:
        main = (ANSWER, RATING)
        reply = next((reply for reply in trial.replies.all() if reply.measure in main), None)
        return (reply.value[:80] or reply.status) if reply else ""

    @admin.display(boolean=True)
    def right(self, trial: Any) -> bool | None:
        return cast(bool | None, trial.right)

    def get_urls(self) -> list[Any]:
        urls = super().get_urls()
        page = self.route("change", self.detail)
        return [page, *urls]

    def detail(self, request: HttpRequest, trial: Trial) -> HttpResponse:
        stimulus = trial.entry.version.stimulus
        calls = [
            (call, json.loads(call.request), read_completion(call.response))
            for call in trial.calls.order_by("pk")
        ]
        return self.page(
            request,
            "trial.html",
            title=f"{trial.respondent} on {trial.entry}",
            trial=trial,
            stimulus=stimulus,
            options=option_choices(stimulus),
            replies=trial.replies.order_by("pk"),
            grades=trial.grades.select_related("key").order_by("pk"),
            standing=Gradebook(trial.block.study).of(Q(trial=trial))[trial.pk].items(),
            calls=calls,
        )
