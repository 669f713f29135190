"""A study's trials: read them by the page, or download them as a file."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.http.response import HttpResponseBase
from django_filters import rest_framework as filters
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.generics import GenericAPIView
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from analysis.database.counted import excluded_by_plan
from analysis.exports import Selection, chosen_parts, chosen_trials
from studies.models import Study, Trial
from studies.rights import Right
from studies.trial_table.columns import table_columns
from studies.trial_table.items import Items, table_items
from studies.trial_table.stored import of_items, study_columns, trial_batches
from studies.trial_table.values import Kind
from tablefiles.errors import InputError
from yoked.api.base import (
    InStudy,
    Sized,
    options_of,
    options_serializer,
    table_serializer,
    validated,
)
from yoked.workflows.downloads import export_table, record_reading, zip_release
from yoked.workflows.options import ReleaseForm, TableForm

FILE = {(200, "*/*"): OpenApiTypes.BINARY}


class TrialPagination(Sized, CursorPagination):
    """A cursor, so that trials which arrive meanwhile shift no page."""

    ordering = "pk"
    page_size = 1000

    def decode_cursor(self, request: Request) -> Any:
        cursor: Any = super().decode_cursor(request)
        if (
            cursor
            and cursor.position is not None
            and not re.fullmatch("[0-9]{1,18}", cursor.position)
        ):
            raise InputError("That is not a cursor. Follow the address in `next`.")
        return cursor


class TrialFilters(filters.FilterSet):  # type: ignore[misc]
    cohort = filters.CharFilter("respondent__cohort__name")
    respondent = filters.CharFilter("respondent__name")
    kind = filters.ChoiceFilter("respondent__cohort__kind", choices=[(k.value,) * 2 for k in Kind])
    dimension = filters.CharFilter("entry__dimension")
    function = filters.CharFilter("entry__function")


class TrialQuerySerializer(serializers.Serializer[Any]):
    all = serializers.BooleanField(
        default=False, help_text="With practice, attention checks and excluded respondents."
    )
    item = serializers.CharField(required=False, trim_whitespace=False)


class TrialList(InStudy, GenericAPIView[Trial]):  # type: ignore[misc]
    serializer_class = table_serializer("Trial", {c.name: c.plain_type for c in table_columns()})
    query = TrialQuerySerializer
    pagination_class = TrialPagination
    filterset_class = TrialFilters

    def get_queryset(self) -> QuerySet[Trial]:
        if getattr(self, "swagger_fake_view", False):
            return Trial.objects.none()
        trials = chosen_trials(self.study, Selection(self.given["all"])).only("pk")
        item = self.given.get("item")
        return trials if item is None else of_items(trials, self.items, [item])

    @cached_property
    def given(self) -> dict[str, Any]:
        return validated(self.query, self.request.query_params)

    @cached_property
    def items(self) -> Items:
        return table_items(self.study)

    @extend_schema(parameters=[TrialQuerySerializer], responses=serializer_class(many=True))
    def get(self, request: Request, study: str) -> Response:
        """The trial table. Null means not recorded, and flags are 1 or 0."""
        trials = self.filter_queryset(self.get_queryset())
        ids = [trial.pk for trial in self.paginate_queryset(trials) or ()]
        page = Trial.objects.filter(pk__in=ids).order_by("pk")
        names = [column.name for column in study_columns(self.study)]
        parts = chosen_parts(
            trial_batches(self.study, self.items, page),
            Selection(self.given["all"]),
            excluded_by_plan(self.study, self.items, page),
        )
        rows = [_as_json(names, line) for part in parts for line in part.lines(names)]
        record_reading(request.user, self.study)
        return self.get_paginated_response(rows)


def _as_json(names: list[str], line: tuple[object, ...]) -> dict[str, object]:
    values = zip(names, line, strict=True)
    return {name: None if v == "" else int(v) if isinstance(v, bool) else v for name, v in values}


class Download(InStudy, APIView):  # type: ignore[misc]
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """A client may ask for the file's own type; only refusals are JSON."""
        return super().perform_content_negotiation(request, force=True)


class AcrossSerializer(serializers.Serializer[Any]):
    trust_ids = serializers.BooleanField(
        default=False,
        help_text="State that equal ids are the same item, where imported results have no wording.",
    )

    def get_fields(self) -> dict[str, Any]:
        told = "A further study, whose people and models are added. It may be repeated."
        slugs = serializers.ListField(child=serializers.SlugField(), required=False, help_text=told)
        return {**super().get_fields(), "with": slugs}


def further_studies(view: InStudy, slugs: Iterable[str]) -> list[Study]:
    """A study that the user cannot see is answered as one that does not exist."""
    wanted = set(slugs) - {view.study.slug}
    found = list(Study.objects.for_user(view.request.user, Right.KNOW).filter(slug__in=wanted))
    if lacking := sorted(wanted - {each.slug for each in found}):
        raise NotFound(f"There is no study “{lacking[0]}” to add with `with`.")
    return found


class Export(Download):
    query = options_serializer(TableForm, **AcrossSerializer().get_fields())

    @extend_schema(parameters=[query], responses=FILE)
    def get(self, request: Request, study: str) -> HttpResponseBase:
        """The trial table as one file."""
        options = options_of(TableForm, request.query_params)
        given = validated(AcrossSerializer, request.query_params)
        others = further_studies(self, given.get("with", ()))
        file = export_table(request.user, self.study, options, others, given["trust_ids"])
        return file.response()


class ReleaseDownload(Download):
    query = options_serializer(ReleaseForm)

    @extend_schema(parameters=[query], responses=FILE)
    def get(self, request: Request, study: str) -> HttpResponseBase:
        """A zip that is ready to publish."""
        options = options_of(ReleaseForm, request.query_params)
        return zip_release(request.user, self.study, options).response()
