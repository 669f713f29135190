"""The backup's format: a zip of a manifest, and of each table as lines of JSON."""

import base64
import json
from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal
from typing import Any, Literal
from uuid import UUID

from django.apps.registry import Apps
from django.db import connection
from django.db.models import Field, Model
from pydantic import BaseModel

MANIFEST = "manifest.json"
_PASSING = ("sessions.", "axes.", "analysis.StoredReport", "analysis.KeptResults")
"""Logins and kept reports, which a site can do without."""

_AS_IN_JSON = ("Auto", "Integer", "Char", "Slug", "Text", "Float", "Boolean")


class Table(BaseModel):
    columns: list[str]
    rows: int


class Manifest(BaseModel):
    format: Literal[1] = 1
    made_at: str
    version: str
    migrations: list[tuple[str, str]]
    tables: dict[str, Table]


def kept_models(apps: Apps) -> Iterator[type[Model]]:
    for model in apps.get_models(include_auto_created=True):
        if not (model._meta.proxy or model._meta.label.startswith(_PASSING)):
            yield model


def member_of(table: str) -> str:
    return f"tables/{table}.jsonl"


def encoded(row: tuple[Any, ...]) -> str:
    return json.dumps(row, default=_as_text, separators=(",", ":")) + "\n"


def _as_text(value: object) -> str:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, date | Decimal | UUID):
        return str(value)
    raise TypeError(f"A backup cannot hold a {type(value).__name__}.")


def decoder(field: "Field[Any, Any]") -> Callable[[Any], Any] | None:
    """From JSON to what the database takes; None where that is the same."""
    while field.is_relation:
        field = field.target_field  # type: ignore[attr-defined]
    if field.get_internal_type().removesuffix("Field").endswith(_AS_IN_JSON):
        return None
    return lambda value: field.get_db_prep_save(field.to_python(value), connection)
