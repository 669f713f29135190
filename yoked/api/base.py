"""What the API's views share: tokens, errors, paging, and the study that a route is about."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeVar

from django import forms
from django.http import HttpRequest, JsonResponse, QueryDict
from django.shortcuts import get_object_or_404
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import exceptions, serializers
from rest_framework.authentication import BaseAuthentication
from rest_framework.pagination import PageNumberPagination
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from studies.models import Study
from studies.rights import Right
from studies.team import require
from tablefiles.errors import InputError, word_options
from yoked.workflows.access.accounts import holder_of
from yoked.workflows.options import Flag, Lines, Options, description

Form = TypeVar("Form", bound=Options)


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, None] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() not in ("bearer", "token"):
            return None
        if user := holder_of(secret.strip()):
            return user, None
        raise exceptions.AuthenticationFailed("That token is unknown, or has been revoked.")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerToken
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class ProblemSerializer(serializers.Serializer[Any]):
    detail = serializers.CharField()


def problem_response(error: Exception, context: dict[str, Any]) -> Response | None:
    """Every refusal is one `detail` that names its cause."""
    from rest_framework.views import exception_handler  # it reads the settings that name this file

    if isinstance(error, exceptions.ValidationError):
        error = InputError(_flattened(error.detail))
    if isinstance(error, RecursionError):
        error = InputError("The request is nested too deeply.")
    if isinstance(error, InputError):
        return Response({"detail": for_api(error).encode(errors="replace").decode()}, status=400)
    return exception_handler(error, context)


def for_api(message: object) -> str:
    """A message with its options as parameters."""
    return word_options(message, _parameter)


def _parameter(name: str, value: str) -> str:
    if name == "regrade_imported":
        return f"post `imported=true` to `studies/{value}/regrade/`"
    return f"`{name}={value}`" if value else f"`{name}`"


def _flattened(detail: object) -> str:
    if isinstance(detail, dict):
        return " ".join(f"{name}: {_flattened(part)}" for name, part in detail.items())
    return " ".join(map(_flattened, detail)) if isinstance(detail, list) else str(detail)


def no_such_route(request: HttpRequest) -> JsonResponse:
    detail = "There is no such route. Each ends in a slash, and /api/docs/ lists them."
    return JsonResponse({"detail": detail}, status=404)


class PageSizeSerializer(serializers.Serializer[Any]):
    page_size = serializers.IntegerField(min_value=1, max_value=10_000, required=False)


class Sized:
    """Refuses a page size that it cannot give, where the framework would take another."""

    page_size: Any
    page_size_query_param: Any = "page_size"

    def get_page_size(self, request: Request) -> int:
        given = validated(PageSizeSerializer, request.query_params.dict())
        return int(given.get("page_size", self.page_size))


class Pagination(Sized, PageNumberPagination):
    page_size = 100


class Strict:
    """The framework ignores a filter that is empty or misspelt, and a script would then take every
    row for those that it asked for."""

    query: type[serializers.Serializer[Any]] = serializers.Serializer

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)  # type: ignore[misc]
        filterset = getattr(self, "filterset_class", None)
        filters = filterset.base_filters if filterset else getattr(self, "filterset_fields", ())
        known = [*filters, *self.query().fields, "page", "page_size", "cursor"]
        for name, value in request.query_params.items() if request.method == "GET" else ():
            if name not in known:
                raise InputError(f"There is no parameter “{name}” here. Use: {', '.join(known)}.")
            if not value:
                raise InputError(f"The parameter {name} is empty. Give a value, or leave it out.")


class InStudy(Strict):
    """For routes under a study. Reading needs Right.READ, and all else Right.CHANGE."""

    request: Request
    kwargs: dict[str, Any]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        right = Right.READ if request.method in SAFE_METHODS else Right.CHANGE
        if "study" in self.kwargs:
            require(request.user, right, self.study)

    @cached_property
    def study(self) -> Study:
        if getattr(self, "swagger_fake_view", False):
            return Study(pk=0)
        known = Study.objects.for_user(self.request.user, Right.KNOW)
        return get_object_or_404(known, slug=self.kwargs["study"])


def validated(serializer: type[serializers.Serializer[Any]], data: Any) -> dict[str, Any]:
    given = serializer(data=data)
    given.is_valid(raise_exception=True)
    return dict(given.validated_data)


def table_serializer(name: str, layout: Mapping[str, type]) -> type[serializers.Serializer[Any]]:
    """Describes a table's rows for the schema."""
    kinds = {str: serializers.CharField, float: serializers.FloatField}
    fields = {
        column: kinds.get(kind, serializers.IntegerField)(allow_null=True)
        for column, kind in layout.items()
    }
    return type(f"{name}Serializer", (serializers.Serializer,), fields)


def options_of(form: type[Form], given: QueryDict) -> Form:
    """A workflow's form, filled in from a query or an upload's fields."""
    return form(
        {
            name: given.getlist(name) if isinstance(field, Lines) else given.get(name)
            for name, field in form.base_fields.items()
        }
    )


def options_serializer(
    form: type[Options], **more: serializers.Field[Any, Any, Any, Any]
) -> type[serializers.Serializer[Any]]:
    """Describes a form's fields for the schema. The form itself checks the values."""
    fields = dict(more)
    for name, field in form().fields.items():
        told: dict[str, Any] = {"required": field.required, "help_text": description(field)}
        if isinstance(field, forms.ChoiceField):
            choices = [value for value, _ in field.widget.choices if value]
            fields[name] = serializers.ChoiceField(choices, **told)
        elif isinstance(field, Lines):
            fields[name] = serializers.ListField(child=serializers.CharField(), **told)
        else:
            kinds = {Flag: serializers.BooleanField, forms.FloatField: serializers.FloatField}
            fields[name] = kinds.get(type(field), serializers.CharField)(**told)
    return type(form.__name__.replace("Form", "Serializer"), (serializers.Serializer,), fields)
