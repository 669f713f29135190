"""The options that come with an uploaded file, as on the command line, and imports of results."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from studies.imports.formats import FORMATS
from studies.imports.results import MATCHES, ImportOptions
from studies.imports.revising import undo_import
from studies.imports.store import import_results, read_for_site
from studies.models import ResultImport
from tablefiles.mapping import parse_mapping
from tablefiles.table import NUMERIC_ANSWERS, ReadOptions
from yoked.api.base import InStudy, for_api, validated


class UploadSerializer(serializers.Serializer[Any]):
    file = serializers.FileField()
    map = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="Each as FIELD=COLUMN."
    )
    dry_run = serializers.BooleanField(default=False)
    encoding = serializers.CharField(default="")
    delimiter = serializers.CharField(default="", trim_whitespace=False)
    decimal = serializers.CharField(default="")
    sheet = serializers.CharField(default="")
    numeric_answers = serializers.CharField(default="", help_text=", ".join(NUMERIC_ANSWERS))


class ImportedSerializer(serializers.Serializer[Any]):
    summary = serializers.CharField()
    notes = serializers.ListField(child=serializers.CharField())
    stored = serializers.BooleanField(help_text="False after a dry run.")


def reading_of(given: dict[str, Any]) -> tuple[dict[str, str], ReadOptions]:
    names = ("encoding", "delimiter", "decimal", "sheet", "numeric_answers")
    return parse_mapping(given["map"]), ReadOptions(*(given[name] for name in names))


class ResultUploadSerializer(UploadSerializer):
    format = serializers.ChoiceField(list(FORMATS), required=False)
    match = serializers.ChoiceField(MATCHES, required=False)
    confidence_scale = serializers.FloatField(required=False)


class ImportedResultsSerializer(ImportedSerializer):
    id = serializers.IntegerField(allow_null=True, help_text="Null if nothing was changed.")


class ResultImportSerializer(serializers.ModelSerializer[ResultImport]):
    class Meta:
        model = ResultImport
        fields = ["id", "created_at", "actor", "summary"]


class UndoneSerializer(serializers.Serializer[Any]):
    summary = serializers.CharField()


class Imports(InStudy, APIView):  # type: ignore[misc]
    parser_classes = [MultiPartParser]

    @extend_schema(responses=ResultImportSerializer(many=True))
    def get(self, request: Request, study: str) -> Response:
        """The imports that can be undone."""
        return Response(ResultImportSerializer(self.study.imports.all(), many=True).data)

    @extend_schema(request=ResultUploadSerializer, responses=ImportedResultsSerializer)
    def post(self, request: Request, study: str) -> Response:
        """Import results collected elsewhere. The same file again adds nothing."""
        given = validated(ResultUploadSerializer, request.data)
        format, match = given.get("format", ""), given.get("match", "")
        options = ImportOptions(format, *reading_of(given), match, given.get("confidence_scale"))
        with TemporaryDirectory() as folder:
            path = Path(folder, "upload")
            with path.open("wb") as file:
                file.writelines(given["file"].chunks())
            results = read_for_site(path, options, given["file"].name)
        plan = import_results(study, results, options, request.user, dry_run=given["dry_run"])
        outcome = {
            "summary": plan.summary(),
            "notes": [*map(for_api, plan.notes)],
            "id": plan.number,
        }
        return Response({**outcome, "stored": not given["dry_run"]})


class OneImport(InStudy, APIView):  # type: ignore[misc]
    @extend_schema(responses={200: UndoneSerializer})
    def delete(self, request: Request, study: str, id: int) -> Response:
        """Undo an import as a whole."""
        get_object_or_404(self.study.imports, pk=id)
        return Response({"summary": undo_import(self.study, id, request.user)})
