"""A study's results, from the same stored report that the admin shows."""

import csv
import io
from typing import Any, ClassVar
from zipfile import ZipFile

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.database import kept_results
from analysis.tables.columns import COMPARISONS, SCORES, Columns
from items.spreadsheet_text import unescape_cell
from studies import audit
from yoked.api.base import InStudy, ProblemSerializer, table_serializer, validated
from yoked.api.trials import FILE, Download
from yoked.downloads import attachment
from yoked.site_reports import PAGE, Choices, current_files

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


def _files(view: InStudy, given: dict[str, Any]) -> ZipFile | None:
    choices = Choices(view.study, (), given.pop("include_excluded"))
    return current_files(choices, stale=given.pop("stale"))


def _later() -> Response:
    detail = "The results are being computed. Ask again in a few seconds."
    return Response({"detail": detail}, status=202, headers={"Retry-After": "5"})


class _Table(InStudy, GenericAPIView[Any]):  # type: ignore[misc]
    filter_backends = []
    file: ClassVar[str]
    layout: ClassVar[Columns]

    def table(self) -> Response:
        wanted = validated(self.query, self.request.query_params)
        if (files := _files(self, wanted)) is None:
            return _later()
        lines = csv.DictReader(io.StringIO(files.read(self.file).decode(), newline=""))
        typed = ({name: _value(self.layout[name], each[name]) for name in each} for each in lines)
        rows: Any = [row for row in typed if wanted.items() <= row.items()]
        return self.get_paginated_response(self.paginate_queryset(rows))


def _value(kind: type, cell: str) -> object:
    if not cell:
        return None
    return unescape_cell(cell) if kind is str else float(cell) if kind is float else int(cell)


class Scores(_Table):
    file, layout = "scores.csv", SCORES
    query = ScoreQuerySerializer
    serializer_class = table_serializer("Score", SCORES)

    @extend_schema(
        parameters=[ScoreQuerySerializer], responses={200: serializer_class(many=True), **LATER}
    )
    def get(self, request: Request, study: str) -> Response:
        """Each cohort's figures. Null means undefined, and `note` says why."""
        return self.table()


class Comparisons(_Table):
    file, layout = "comparisons.csv", COMPARISONS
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
        if (files := _files(self, validated(ReportSerializer, request.query_params))) is None:
            return _later()
        audit.record(self.study, request.user, audit.Action.EXPORT, "The report's results.zip")
        content = kept_results.zipped(
            {name: files.read(name) for name in files.namelist() if name != PAGE}
        )
        return HttpResponse(content, "application/zip", headers=attachment(f"{study}-results.zip"))
