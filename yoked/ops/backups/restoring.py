"""Restore a backup, from either database and any earlier version, into this site's database."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model
from pydantic import ValidationError

from items.batches import batches
from items.errors import InputError
from studies.bulk import insert_rows
from yoked.ops.backups.archive import MANIFEST, Manifest, Table, decoder, kept_models, member_of

_HOLDING_DATA = ("studies_study", "items_bank")


def check_backup(path: Path) -> Manifest:
    """Read all of it, so that a damaged one is refused before anything is touched."""
    with _opened(path) as archive:
        try:
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
        except ValidationError as error:
            raise InputError(f"{path} is not a backup that this version can read.") from error
        if set(manifest.migrations) - set(MigrationLoader(None).graph.nodes):
            raise InputError(f"{path} is from Yoked {manifest.version}. Upgrade before restoring.")
        for name, table in manifest.tables.items():
            with archive.open(member_of(name)) as lines:
                if sum(1 for _ in lines) != table.rows:
                    raise zipfile.BadZipFile
    return manifest


def holds_data() -> bool:
    present = set(connection.introspection.table_names())
    with connection.cursor() as cursor:
        return any(
            cursor.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchone()
            for table in _HOLDING_DATA
            if table in present
        )


def restore_backup(path: Path, manifest: Manifest) -> None:
    """Replace the database: build the tables as they then were, fill them, and migrate on."""
    _drop_tables()
    state = MigrationExecutor(connection).migrate(_latest(manifest.migrations))
    models = list(kept_models(state.apps))
    try:
        with _opened(path) as archive, transaction.atomic(), connection.cursor() as cursor:
            for model in models:
                _fill(model, manifest.tables[model._meta.db_table], archive)
            for statement in connection.ops.sequence_reset_sql(no_style(), models):
                cursor.execute(statement)
    except (DataError, IntegrityError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"The database refused a row of {path}, and is now empty: {cause}"
        ) from error
    call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("ANALYZE")


def _latest(applied: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Each app's last. Naming an earlier one as well would migrate back to it."""
    graph = MigrationLoader(None).graph
    parents = {p.key for key in applied for p in graph.node_map[key].parents if p.key[0] == key[0]}
    return [key for key in applied if key not in parents]


def _fill(model: type[Model], table: Table, archive: zipfile.ZipFile) -> None:
    by_column = {field.attname: field for field in model._meta.concrete_fields}
    fields = [by_column[column] for column in table.columns]
    decoders = [(place, read) for place, field in enumerate(fields) if (read := decoder(field))]
    with archive.open(member_of(model._meta.db_table)) as lines:
        for batch in batches(map(json.loads, lines)):
            for row in batch:
                for place, read in decoders:
                    row[place] = read(row[place])
            insert_rows(model, tuple(field.name for field in fields), batch)


def _drop_tables() -> None:
    """Yoked's own, and none that shares the database with them."""
    apps = tuple(f"{label}_" for label in MigrationLoader(None).migrated_apps)
    ours = [n for n in connection.introspection.table_names() if n.startswith((*apps, "django_"))]
    cascade = " CASCADE" if connection.vendor == "postgresql" else ""
    with (
        connection.constraint_checks_disabled(),
        transaction.atomic(),
        connection.cursor() as cursor,
    ):
        for name in ours:
            cursor.execute(f"DROP TABLE {connection.ops.quote_name(name)}{cascade}")


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError) as error:
        raise InputError(f"{path} is damaged, or is not a backup of Yoked.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
