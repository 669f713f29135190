"""Model runs and the judge. What is started is worked on by the server, or by Celery workers."""

from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from django_filters import ChoiceFilter
from django_filters.rest_framework import FilterSet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework.viewsets import ReadOnlyModelViewSet

from model_runs.judging.answers import appointment_of
from model_runs.judging.models import Appointment
from model_runs.models import LIMITS, ModelJob, Run
from model_runs.states import Phase, RunState, state_of
from model_runs.status import progress_of
from studies.jobs.models import Job
from studies.setting_fields import SettingError
from tablefiles.errors import InputError
from yoked.api.base import InStudy, for_api, validated
from yoked.workflows import judge, runs
from yoked.workflows.services.providers import provider_summaries
from yoked.workflows.study_files import schema

_JOB_FIELDS = ["state", "problem", "waiting", "status", "progress"]
_JOB_FIELDS += ["call_count", "input_tokens", "output_tokens", "cost"]


class StatusSerializer(serializers.Serializer[Any]):
    phase = serializers.ChoiceField([each.value for each in Phase], source="name")
    title = serializers.CharField(source="label")
    explanation = serializers.SerializerMethodField(help_text="Why, and what to do.")
    since = serializers.DateTimeField(allow_null=True, help_text="For work that is held up.")

    def get_explanation(self, state: RunState) -> str:
        return for_api(state.explanation)


class ModelJobSerializer(serializers.ModelSerializer[Any]):
    cost = serializers.FloatField(read_only=True, allow_null=True)
    state = serializers.ChoiceField(Job.State.choices, source="job.state", read_only=True)
    problem = serializers.CharField(source="job.problem", read_only=True)
    waiting = serializers.SerializerMethodField()
    status = serializers.SerializerMethodField()
    progress = serializers.SerializerMethodField()

    @extend_schema_field(StatusSerializer)
    def get_status(self, row: Run | Appointment) -> dict[str, Any]:
        return StatusSerializer(state_of(row)).data

    def get_waiting(self, row: ModelJob) -> str:
        """Why active work is not moving, or is moving slowly."""
        return row.job.why_waiting() if row.job.active else ""


class RunSerializer(ModelJobSerializer):
    name = serializers.CharField(source="cohort.name", read_only=True)

    class Meta:
        model = Run
        fields = ["id", *runs.RUN, *_JOB_FIELDS]

    def get_progress(self, run: Run) -> dict[str, int]:
        """Trials `done`, and in `total`."""
        return progress_of(run)._asdict()


class JudgeSerializer(ModelJobSerializer):
    provider = serializers.CharField(source="judge.provider")
    model = serializers.CharField(source="judge.model")

    class Meta:
        model = Appointment
        fields = [*judge.JUDGE, *_JOB_FIELDS]

    def get_progress(self, appointment: Appointment) -> dict[str, int]:
        """Distinct answers `done`, and in `total`, since it was last started."""
        return {"done": appointment.job.done, "total": appointment.job.total}


class RunFilter(FilterSet):  # type: ignore[misc]
    state = ChoiceFilter("job__state", choices=Job.State.choices)

    class Meta:
        model = Run
        fields = ["model"]


def run_settings_in(body: object) -> dict[str, Any]:
    """Only those that are given, since a run that is resumed keeps the others."""
    given = schema.checked(schema.ModelDesign, body, "The run's settings")
    return dict(given.model_dump(exclude_unset=True))


class Runs(InStudy, ReadOnlyModelViewSet[Run]):  # type: ignore[misc]
    serializer_class = RunSerializer
    lookup_value_regex = "[0-9]{1,18}"
    filterset_class = RunFilter

    def get_queryset(self) -> QuerySet[Run]:
        return Run.objects.filter(study=self.study.pk).select_related("cohort", "job")

    @extend_schema(request=schema.ModelDesign, responses={201: RunSerializer})
    def create(self, request: Request, study: str) -> Response:
        """Add a run. Nothing is sent until it is started."""
        given = schema.checked(schema.ModelDesign, request.data, "The body")
        run = runs.add_run(request.user, self.study, given.model_dump())
        return Response(RunSerializer(run).data, status=201)

    @extend_schema(request=schema.ModelDesign)
    @action(["post"], detail=False, filter_backends=[])
    def plan(self, request: Request, study: str) -> Response:
        """The run that `yoked run-model` would resume with these settings, or else a new one."""
        run = runs.plan_run(request.user, self.study, **run_settings_in(request.data))
        return Response(RunSerializer(run).data)

    def destroy(self, request: Request, **route: Any) -> Response:
        """Remove a run that has no reply, such as one with a mistyped model."""
        if not runs.discard_run(request.user, self.get_object()):
            raise InputError("The run has replies or is being worked on. Cancel it instead.")
        return Response(status=204)

    @extend_schema(request=RunSerializer)
    def partial_update(self, request: Request, **route: Any) -> Response:
        """Change settings. After a higher token limit, a start asks the cut-off trials again."""
        run = self.get_object()
        if not isinstance(request.data, dict):
            raise InputError("The body must be a JSON object.")
        present = runs.run_settings(run) | {"name": run.cohort.name}
        given = schema.checked(schema.ModelDesign, present | request.data, "The body")
        if given.name != run.cohort.name:
            raise SettingError(name="A run keeps its name.")
        changed = runs.change_run(request.user, run, given.model_dump(include=set(request.data)))
        return Response(RunSerializer(changed).data)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def start(self, request: Request, **route: Any) -> Response:
        """Start or resume."""
        run = self.get_object()
        runs.start_run(request.user, run)
        return Response(RunSerializer(run).data)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def pause(self, request: Request, **route: Any) -> Response:
        run = self.get_object()
        runs.pause_run(request.user, run)
        return Response(RunSerializer(run).data)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def cancel(self, request: Request, **route: Any) -> Response:
        """Stop for good. Its replies are kept; a run with none is removed."""
        run = self.get_object()
        shown = RunSerializer(run).data  # before it can be removed
        if not runs.cancel_run(request.user, run):
            return Response(RunSerializer(run).data)
        status = StatusSerializer(RunState(Phase.CANCELLED, "", None, 0, 0, live=False)).data
        return Response(
            shown | {"state": run.state, "problem": "", "waiting": "", "status": status}
        )


class ProviderSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    models = serializers.ListField(child=serializers.CharField(), help_text="At its last test.")


class Providers(APIView):
    @extend_schema(responses=ProviderSerializer(many=True))
    def get(self, request: Request) -> Response:
        """The providers that a run or a judge can name. An administrator sets them up."""
        return Response(ProviderSerializer(provider_summaries(), many=True).data)


class StudyJudge(InStudy, APIView):  # type: ignore[misc]
    serializer_class = JudgeSerializer

    def get(self, request: Request, study: str) -> Response:
        """The study's model judge, with its progress and spend."""
        if (appointment := appointment_of(self.study)) is None:
            raise Http404("This study uses no judge.")
        return Response(JudgeSerializer(appointment).data)

    def post(self, request: Request, study: str) -> Response:
        """Choose the judge and have it grade the waiting answers, or resume that."""
        given = validated(JudgeSerializer, request.data)
        # A misspelt cap must not pass for no cap.
        settings = {name for name, field in JudgeSerializer().fields.items() if not field.read_only}
        if unknown := set(request.data) - settings:
            raise InputError(f"There is no setting “{min(unknown)}”. Use: {', '.join(LIMITS)}.")
        planned = judge.plan_appointment(request.user, self.study, **given.pop("judge"), **given)
        judge.appoint(request.user, planned)
        return self.get(request, study)

    def delete(self, request: Request, study: str) -> Response:
        """Stop the judge and grade by rule again. Its verdicts are kept."""
        judge.dismiss(request.user, self.study)
        return Response(status=204)
