"""Model runs. One that is started is worked on by the server, or by Celery workers."""

from typing import Any

from django.db.models import QuerySet
from django_filters import ChoiceFilter
from django_filters.rest_framework import FilterSet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ReadOnlyModelViewSet

from model_runs import runs
from model_runs.models import Run
from model_runs.providers import find_provider
from model_runs.status import progress_of
from studies.jobs.models import Job
from yoked.api.base import InStudy
from yoked.designs import schema
from yoked.designs.loading import load_run


class RunSerializer(serializers.ModelSerializer[Run]):
    name = serializers.CharField(source="cohort.name", read_only=True)
    cost = serializers.FloatField(read_only=True, allow_null=True)
    state = serializers.ChoiceField(Job.State.choices, read_only=True)
    problem = serializers.CharField(source="job.problem", read_only=True)
    waiting = serializers.SerializerMethodField()
    progress = serializers.SerializerMethodField()

    class Meta:
        model = Run
        fields = ["id", *schema.ModelDesign.model_fields, "state", "problem", "waiting"]
        fields += ["progress", "call_count", "input_tokens", "output_tokens", "cost"]

    def get_waiting(self, run: Run) -> str:
        """Why an active run is not moving, or is moving slowly."""
        return run.job.why_waiting() if run.job.active else ""

    def get_progress(self, run: Run) -> dict[str, int]:
        """Trials `done`, and in `total`."""
        return progress_of(run)._asdict()


class RunFilter(FilterSet):  # type: ignore[misc]
    state = ChoiceFilter("job__state", choices=Job.State.choices)

    class Meta:
        model = Run
        fields = ["model"]


class Runs(InStudy, ReadOnlyModelViewSet[Run]):  # type: ignore[misc]
    serializer_class = RunSerializer
    lookup_value_regex = "[0-9]{1,18}"
    filterset_class = RunFilter

    def get_queryset(self) -> QuerySet[Run]:
        return Run.objects.filter(study=self.study.pk).select_related("cohort", "job")

    @extend_schema(request=schema.ModelDesign, responses={201: RunSerializer})
    def create(self, request: Request, study: str) -> Response:
        """Add a run, which fixes the study's blocks. Nothing is sent until it is started."""
        given = schema.checked(schema.ModelDesign, request.data, "The body")
        given.provider = find_provider(given.provider).name
        return Response(RunSerializer(load_run(self.study, given)).data, status=201)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def start(self, request: Request, **route: Any) -> Response:
        """Start or resume."""
        run = self.get_object()
        find_provider(run.provider)
        runs.start_run(run, background=True)
        return Response(RunSerializer(run).data)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def pause(self, request: Request, **route: Any) -> Response:
        run = self.get_object()
        run.job.pause()
        return Response(RunSerializer(run).data)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def cancel(self, request: Request, **route: Any) -> Response:
        """Stop for good. Its replies are kept; a run with none is removed."""
        run = self.get_object()
        run.job.cancel()
        shown = RunSerializer(run).data
        runs.discard_run(run)
        return Response(shown)
