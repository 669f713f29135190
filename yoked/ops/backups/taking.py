"""Take a backup of one moment, while people go on answering."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from items.batches import batches
from items.errors import InputError
from yoked.ops.backups.archive import MANIFEST, Manifest, Table, encoded, kept_models, member_of


def take_backup(path: Path) -> Manifest:
    """The file appears whole or not at all, and only its owner can read it."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'yoked.zip'}.")
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(0o600)
        try:
            with partial.open("wb") as file:
                with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
                    manifest = _write(archive)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return manifest


def _write(archive: zipfile.ZipFile) -> Manifest:
    with _one_moment():
        # The tables as they are, so that a backup can be taken before an upgrade migrates them.
        loader = MigrationLoader(connection)
        applied = sorted(loader.applied_migrations)
        if not applied:
            raise InputError("This database is empty. Check DATABASE_URL and YOKED_DATA_DIR.")
        if set(applied) - set(loader.graph.nodes):
            raise InputError("A later version of Yoked has used this database. Use that version.")
        tables = {}
        for model in kept_models(loader.project_state(applied).apps):
            columns, count = [field.attname for field in model._meta.concrete_fields], 0
            rows = model._base_manager.order_by("pk").values_list(*columns).iterator(500)
            with archive.open(member_of(model._meta.db_table), "w", force_zip64=True) as member:
                for batch in batches(rows, 500):
                    member.write("".join(map(encoded, batch)).encode())
                    count += len(batch)
            tables[model._meta.db_table] = Table(columns=columns, rows=count)
    made_at = timezone.now().isoformat(timespec="seconds")
    manifest = Manifest(
        made_at=made_at, version=version("yoked"), migrations=applied, tables=tables
    )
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
