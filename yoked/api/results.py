"""A study's results, from the same kept tables that the admin's report is rendered from."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.tables.columns import COMPARISONS, SCORES, number_text, records
from studies import team
from yoked.api.base import InStudy, ProblemSerializer, table_serializer, validated
from yoked.api.trials import FILE, Download
from yoked.workflows.downloads import attachment
from yoked.workflows.reports import ReportOptions, current_results, last_results, rendered, zipped

if TYPE_CHECKING:
    from analysis.report.page import Report

T = TypeVar("T")
LATER = {202: ProblemSerializer}


class ReportSerializer(serializers.Serializer[Any]):
    include_excluded = serializers.BooleanField(default=False)
    stale = serializers.BooleanField(
        default=False, help_text="While a large study is being analysed, give its last results."
    )


class ScopeSerializer(ReportSerializer):
    metric = serializers.CharField(required=False)
    level = serializers.ChoiceField(["overall", "dimension", "function"], required=False)
    scope = serializers.CharField(required=False)


class ScoreQuerySerializer(ScopeSerializer):
    cohort = serializers.CharField(required=False)


class ComparisonQuerySerializer(ScopeSerializer):
    a = serializers.CharField(required=False)
    b = serializers.CharField(required=False)


def _rendered(view: InStudy, given: dict[str, Any], render: Callable[["Report"], T]) -> T | None:
    options, stale = (
        ReportOptions(view.study, (), given.pop("include_excluded")),
        given.pop("stale"),
    )
    kept = current_results(options) or (last_results(options) if stale else None)
    return rendered(kept, render) if kept else None


def _later() -> Response:
    detail = "The results are being computed. Ask again in a few seconds."
    return Response({"detail": detail}, status=202, headers={"Retry-After": "5"})


class _Table(InStudy, GenericAPIView[Any]):  # type: ignore[misc]
    filter_backends = []
    table_name: ClassVar[str]

    def table(self) -> Response:
        wanted = validated(self.query, self.request.query_params)
        table = _rendered(self, wanted, lambda report: getattr(report.results, self.table_name))
        if table is None:
            return _later()
        for column, value in wanted.items():
            table = table[table[column] == value]
        places: Any = range(len(table))
        lines = records(table.iloc[list(self.paginate_queryset(places) or ())])
        return self.get_paginated_response(
            [{column: _as_in_csv(value) for column, value in line.items()} for line in lines]
        )


def _as_in_csv(value: str | float) -> str | float | None:
    """Null for an empty cell, 1 or 0 for a flag, and a figure without its rounding noise."""
    if isinstance(value, str):
        return value or None
    if isinstance(value, float):
        return None if math.isnan(value) else float(number_text(value))
    return int(value)


class Scores(_Table):
    table_name = "scores"
    query = ScoreQuerySerializer
    serializer_class = table_serializer("Score", SCORES)

    @extend_schema(
        parameters=[ScoreQuerySerializer], responses={200: serializer_class(many=True), **LATER}
    )
    def get(self, request: Request, study: str) -> Response:
        """Each cohort's figures. Null means undefined, and `note` says why."""
        return self.table()


class Comparisons(_Table):
    table_name = "comparisons"
    query = ComparisonQuerySerializer
    serializer_class = table_serializer("Comparison", COMPARISONS)

    @extend_schema(
        parameters=[ComparisonQuerySerializer],
        responses={200: serializer_class(many=True), **LATER},
    )
    def get(self, request: Request, study: str) -> Response:
        """`a` minus `b`, on their shared items."""
        return self.table()


class Everything(Download):
    query = ReportSerializer

    @extend_schema(parameters=[ReportSerializer], responses={**FILE, **LATER})
    def get(self, request: Request, study: str) -> HttpResponse:
        """The report, with every table and figure, as a zip."""
        given = validated(ReportSerializer, request.query_params)
        if (content := _rendered(self, given, lambda report: zipped(report.files))) is None:
            return _later()
        team.record(self.study, request.user, team.Action.EXPORT, "The report's results.zip")
        return HttpResponse(content, "application/zip", headers=attachment(f"{study}-results.zip"))
