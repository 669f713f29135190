"""Restore a backup, of either database and any earlier version, without those erased since."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.contrib.contenttypes.models import ContentType
from django.core.exceptions import ValidationError
from django.db import Error, connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model
from django.utils import timezone

from participants.models import LedgerEntry
from participants.privacy.erasure import erase_due_identifiers, replay_erasures
from participants.privacy.ledger import (
    LEDGER_NAME,
    copy_ledger,
    ledger_files,
    note_in_ledger,
    read_ledger,
    stored_entries,
)
from studies.jobs.models import Job
from studies.vault.secrets import unreadable_secrets
from tablefiles.errors import InputError, option
from tablefiles.wording import counted
from yoked.models import Installation
from yoked.ops.backups.archive import Manifest, check_backup, load_backup, take_backup
from yoked.ops.backups.switching import (
    beside_postgresql,
    beside_sqlite,
    copy_sqlite_file,
    sqlite_is_damaged,
)
from yoked.ops.database import (
    has_rows,
    our_tables,
    refuse_taken_names,
    refuse_unless_ours,
    secret_digest,
    stored_installation,
)
from yoked.ops.locks import alone

_HOLDING_DATA = ("studies_study", "items_bank")
_JOBS_THAT_BUY = ("model-run", "judge", "variants")
_STOPPED_BY_RESTORE = (
    "The site was restored from a backup. Calls made since then are not in its spend, and "
    "resuming buys them again."
)
_HOLDING_PEOPLE = ("studies_respondent", "participants_invitation")


@dataclass(frozen=True)
class Restored:
    manifest: Manifest
    erased: int
    replaced: Path | None  # the copy of what was there
    unreadable: list[str]  # a message for each key that was stored under another secret


def restore(
    path: Path, *, replace: bool = False, ledger: Path | None = None, no_ledger: bool = False
) -> Restored:
    """Make the site what it was in the backup, or refuse and leave its database as it is."""
    manifest = check_backup(path)
    with alone():
        try:
            on_sqlite = connection.vendor == "sqlite"
            damaged = on_sqlite and sqlite_is_damaged()
            ours = {} if damaged else _tables_to_replace()
            if not replace and (damaged or has_rows(*_HOLDING_DATA)):
                state = "is damaged" if damaged else "has data"
                raise InputError(
                    f"This database {state}. Add {option('replace')}, which saves a copy first."
                )
            entries, known = _erasures(path, manifest, ledger, damaged)
            if not (known or no_ledger) and any(map(manifest.rows, _HOLDING_PEOPLE)):
                raise InputError(
                    "There is no ledger of the site that this backup is from, so people erased "
                    f"since would come back. Name its latest {LEDGER_NAME} with {option('ledger')}:"
                    " it is in that site's data folder, and with its daily backups. If none "
                    f"exists, say so with {option('no_ledger')}."
                )
            replaced = _save_copy(damaged)
            with beside_sqlite(ours, damaged=damaged) if on_sqlite else beside_postgresql(ours):
                erased, site = _build(path, manifest, entries)
        except (Error, sqlite3.Error, OSError, ValidationError) as error:
            raise InputError(f"Nothing was restored or changed. {_cause(error)}") from error
        copy_ledger(site.mark)
    return Restored(manifest, erased, replaced, unreadable_secrets())


def _tables_to_replace() -> dict[str, type[Model]]:
    loader = MigrationLoader(connection)
    refuse_unless_ours(loader)
    refuse_taken_names(loader)
    ours, introspection = our_tables(loader), connection.introspection
    with connection.cursor() as cursor:
        added = [
            f"{name}.{column.name}"
            for name in introspection.table_names()
            if name in ours
            for column in introspection.get_table_description(cursor, name)
            if column.name not in {field.column for field in ours[name]._meta.concrete_fields}
        ]
    if added:
        raise InputError(
            f"A restore would lose the values of {counted(len(added), 'column')} that Yoked did "
            f"not add: {', '.join(added)}. Move them to a table of their own, or restore into a "
            "new database."
        )
    return ours


def _erasures(
    path: Path, manifest: Manifest, named: Path | None, damaged: bool
) -> tuple[set[str], bool]:
    """The entries of every ledger within reach, and whether the backup's own site kept one of them.
    Any site makes a ledger when it starts, so that there is one proves nothing."""
    files = [file for file in (*ledger_files(), path.with_name(LEDGER_NAME)) if file.exists()]
    ledgers = [read_ledger(file) for file in ([*files, named] if named else files)]
    entries = {entry for each in ledgers for entry in each.entries}
    marks = {mark for each in ledgers for mark in each.marks}
    if not damaged:
        marks.add(stored_installation()[0])
        if has_rows(LedgerEntry._meta.db_table):
            entries |= stored_entries()
    if manifest.site:
        return entries, manifest.site in marks
    return entries, bool(named or entries)


def _save_copy(damaged: bool) -> Path | None:
    copy = Path(settings.DATA_DIR) / f"replaced-{timezone.now():%Y%m%d-%H%M%S}"
    if damaged:
        copy_sqlite_file(copy := copy.with_suffix(".sqlite3"))
    elif has_rows(*_HOLDING_DATA, "auth_user"):
        take_backup(copy := copy.with_suffix(".zip"), salvage=True)
    else:
        return None
    return copy


def _build(path: Path, manifest: Manifest, entries: set[str]) -> tuple[int, Installation]:
    """People are erased again before the switch, so that the site never holds them."""
    ContentType.objects.clear_cache()
    load_backup(path, manifest)
    note_in_ledger(sorted(entries))
    erased = replay_erasures()
    erase_due_identifiers()
    # What they spent after the backup is forgotten, so going on could pass their caps.
    buying = Job.objects.filter(kind__in=_JOBS_THAT_BUY, state=Job.State.ACTIVE)
    buying.update(state=Job.State.STOPPED, problem=_STOPPED_BY_RESTORE)
    return erased, Installation.objects.create(secret_digest=secret_digest())


def _cause(error: Exception) -> str:
    """PostgreSQL's details quote the values of a refused row, and are shown only where they name
    tables and views instead."""
    lines = str(error).strip().splitlines()
    state = getattr(error.__cause__, "sqlstate", None)
    if state in ("0A000", "2BP01"):  # a foreign key or a view is in the way
        names = " ".join(line for line in lines[1:] if not line.startswith("HINT"))
        return (
            f"Something else depends on Yoked's tables. {names.removeprefix('DETAIL:  ')} "
            "Remove that link, or restore into a new database."
        )
    return f"The cause: {lines[0]}"
