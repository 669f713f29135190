"""A backup file: a zip of a manifest, and of each table as lines of JSON."""

import base64
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal
from uuid import UUID

from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import Field, Model
from django.utils import timezone
from pydantic import BaseModel, ValidationError

from items.batches import batches
from items.planner import refresh_statistics
from studies.sql import insert_rows
from tablefiles.errors import InputError
from tablefiles.writing import partial_beside
from yoked.ops.database import (
    migrate_to,
    our_tables,
    refuse_unless_ours,
    stored_installation,
    tables_of,
)

MANIFEST = "manifest.json"
_PASSING = (
    "sessions.",
    "axes.",
    "changes.",
    "analysis.StoredReport",
    "analysis.KeptResults",
    "yoked.AccountLink",
    "yoked.Installation",
)
"""What a restored site does without, or makes anew."""

_AS_IN_JSON = ("Auto", "Integer", "Char", "Slug", "Text", "Float", "Boolean")


class TableSummary(BaseModel):
    columns: list[str]
    rows: int


class Manifest(BaseModel):
    format: Literal[1] = 1
    made_at: str
    version: str
    site: str = ""  # the mark by which its ledger is known; the first version had none
    migrations: list[tuple[str, str]]
    tables: dict[str, TableSummary]

    def rows(self, table: str) -> int:
        return self.tables[table].rows if table in self.tables else 0


def take_backup(path: Path, *, salvage: bool = False) -> Manifest:
    """Write one moment of the database, while people go on answering. The file appears whole or
    not at all, and only its owner can read it. With `salvage`, a missing table counts as empty."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'yoked.zip'}.")
    if path.is_file() and path.stat().st_size and not zipfile.is_zipfile(path):
        raise InputError(f"{path} exists and is not a backup, so it is not replaced.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial_beside(path) as partial:
            partial.touch(0o600)
            with partial.open("wb") as file:
                with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
                    manifest = _write(archive, salvage)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return manifest


def _write(archive: zipfile.ZipFile, salvage: bool) -> Manifest:
    with _one_moment():
        # The tables as they are, so that a backup can be taken before an upgrade migrates them.
        loader = MigrationLoader(connection)
        if not loader.applied_migrations:
            raise InputError("This database is empty. Check DATABASE_URL and YOKED_DATA_DIR.")
        refuse_unless_ours(loader)
        manifest = Manifest(
            made_at=timezone.now().isoformat(timespec="seconds"),
            version=version("yoked"),
            site=stored_installation()[0],
            migrations=sorted(loader.applied_migrations),
            tables={},
        )
        present = connection.introspection.table_names()
        for name, model in _kept(our_tables(loader)).items():
            columns, count = [field.attname for field in model._meta.concrete_fields], 0
            rows = model._base_manager.order_by("pk").values_list(*columns)
            if salvage and name not in present:
                rows = rows.none()
            with archive.open(_member(name), "w", force_zip64=True) as member:
                for batch in batches(rows.iterator(500), 500):
                    member.write("".join(map(_encoded, batch)).encode())
                    count += len(batch)
            manifest.tables[name] = TableSummary(columns=columns, rows=count)
    archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


@contextmanager
def _one_moment() -> Iterator[None]:
    """Not `atomic`, which on SQLite takes the lock that every answer needs."""
    on_sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED" if on_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def read_manifest(path: Path) -> Manifest:
    with _opened(path) as archive:
        try:
            return Manifest.model_validate_json(archive.read(MANIFEST))
        except ValidationError as error:
            raise InputError(f"{path} is not a backup that this version can read.") from error


def check_backup(path: Path) -> Manifest:
    """Read all of it, so that a damaged one is refused before any other work."""
    manifest = read_manifest(path)
    if set(manifest.migrations) - set(MigrationLoader(None).graph.nodes):
        raise InputError(f"{path} is from Yoked {manifest.version}. Upgrade before restoring.")
    with _opened(path) as archive:
        for name, table in manifest.tables.items():
            with archive.open(_member(name)) as lines:
                if sum(1 for _ in lines) != table.rows:
                    raise zipfile.BadZipFile
    return manifest


def load_backup(path: Path, manifest: Manifest) -> None:
    """Into an empty database: build the tables as they then were, fill them, and migrate on."""
    tables = tables_of(migrate_to(_latest(manifest.migrations)))
    filled = _kept(tables) | {name: tables[name] for name in manifest.tables if name in tables}
    with _opened(path) as archive, transaction.atomic(), connection.cursor() as cursor:
        for name, model in filled.items():
            cursor.execute(f'DELETE FROM "{name}"')  # whatever a migration put there
            _fill(model, manifest.tables[name], archive)
        for statement in connection.ops.sequence_reset_sql(no_style(), list(filled.values())):
            cursor.execute(statement)
    refresh_statistics(*tables.values())  # or a migration's queries are planned blind
    call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


def _latest(applied: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Each app's last. Naming an earlier one as well would migrate back to it."""
    graph = MigrationLoader(None).graph
    parents = {p.key for key in applied for p in graph.node_map[key].parents if p.key[0] == key[0]}
    return [key for key in applied if key not in parents]


def _fill(model: type[Model], table: TableSummary, archive: zipfile.ZipFile) -> None:
    by_column = {field.attname: field for field in model._meta.concrete_fields}
    fields = [by_column[column] for column in table.columns]
    decoders = [(place, read) for place, field in enumerate(fields) if (read := _decoder(field))]
    with archive.open(_member(model._meta.db_table)) as lines:
        for batch in batches(map(json.loads, lines)):
            for row in batch:
                for place, read in decoders:
                    row[place] = read(row[place])
            insert_rows(model, tuple(field.name for field in fields), batch)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, json.JSONDecodeError, LookupError, EOFError) as error:
        raise InputError(f"{path} is damaged, or is not a backup of Yoked.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _kept(tables: dict[str, type[Model]]) -> dict[str, type[Model]]:
    return {name: m for name, m in tables.items() if not m._meta.label.startswith(_PASSING)}


def _member(table: str) -> str:
    return f"tables/{table}.jsonl"


def _encoded(row: tuple[Any, ...]) -> str:
    return json.dumps(row, default=_as_text, separators=(",", ":")) + "\n"


def _as_text(value: object) -> str:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, date | Decimal | UUID):
        return str(value)
    raise TypeError(f"A backup cannot hold a {type(value).__name__}.")


def _decoder(field: "Field[Any, Any]") -> Callable[[Any], Any] | None:
    """From JSON to what the database takes; None where that is the same."""
    while field.is_relation:
        field = field.target_field  # type: ignore[attr-defined]
    if field.get_internal_type().removesuffix("Field").endswith(_AS_IN_JSON):
        return None
    return lambda value: field.get_db_prep_save(field.to_python(value), connection)
