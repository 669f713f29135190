"""The ledger of erasures and refusals, from which they are made again after a restore.

It is kept in the database, so that every machine and every backup has it, and in files, which
outlast the database: one in the data folder, and one with the daily backups. A file has a line for
each entry, and a line with the mark of each site that has kept it up to date.
"""

import hashlib
import logging
import os
import re
from collections.abc import Collection
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.utils import timezone

from participants.models import Invitation, LedgerEntry
from studies.models import Respondent, Study
from tablefiles.errors import InputError

LEDGER_NAME = "erased.txt"
_ENTRY = re.compile(r"[0-9a-f]{64}")
_MARK = re.compile(r"site ([0-9a-f]{32})")
logger = logging.getLogger(__name__)


class LedgerFile(NamedTuple):
    entries: set[str]
    marks: set[str]


def backups_cleared_on() -> date:
    """The day on which the last of the site's own backups that holds today's data is deleted."""
    return timezone.localdate() + timedelta(days=settings.BACKUP_DAYS)


def entry(*parts: object) -> str:
    """A hash, so that the ledger itself names nobody."""
    return hashlib.sha256("/".join(map(str, parts)).encode()).hexdigest()


def joined_entry(name: str) -> str:
    """A name given on joining is random, so it stands for that person in any study and file."""
    return entry("joined", name)


def imported_entry(study: Study | str, cohort: str, name: str) -> str:
    """An imported name, such as "1", stands for a person only in its study and cohort. A study's
    slug can pass to another study, so it serves only where there may be no study yet."""
    which = study if isinstance(study, str) else study.created_at.timestamp()
    return entry("imported", which, cohort, name)


def person_entries(person: Respondent, *, as_copy: bool = False) -> list[str]:
    """What stands for a stored person. With `as_copy`, an imported person is also known as the
    participant of that name: what the participant decides reaches a copy, but not the reverse."""
    cohort, joined = person.cohort, joined_entry(person.name)
    own = entry(cohort.uuid, person.name)
    if hasattr(person, "enrolment"):
        return [own, joined]
    imported = imported_entry(cohort.study, cohort.name, person.name)
    return [own, imported, joined] if as_copy and cohort.imported else [own, imported]


def invitation_entry(invitation: Invitation) -> str:
    # With its code's hash, because a restored database gives out later numbers again.
    return entry(invitation.cohort.uuid, invitation.number, invitation.digest)


def ledger_files() -> list[Path]:
    """The site's own, and the copy that is kept with the daily backups."""
    copies = [settings.BACKUP_DIR / LEDGER_NAME] if settings.BACKUP_DIR else []
    return [settings.ERASURE_LEDGER, *copies]


def read_ledger(path: Path) -> LedgerFile:
    try:
        text = path.read_text(encoding="ascii", errors="replace")
    except OSError as error:
        raise InputError(f"Cannot read the ledger {path}: {error.strerror}.") from error
    ledger = _parsed(text)
    if text and not (ledger.entries or ledger.marks):
        raise InputError(f"{path} is not a ledger of erasures. Look for a file named erased.txt.")
    return ledger


def stored_entries() -> set[str]:
    return set(LedgerEntry.objects.values_list("digest", flat=True))


def ledger_entries() -> set[str]:
    """Those in any copy of the site's own ledger."""
    files = [file for file in ledger_files() if os.access(file, os.R_OK)]
    return stored_entries().union(*(read_ledger(file).entries for file in files))


def note_in_ledger(entries: list[str]) -> None:
    """An erasure does not wait for the backups' disk: `copy_ledger` catches up with that."""
    if entries:
        _append(settings.ERASURE_LEDGER, entries)
        _keep_everywhere(entries)


def copy_ledger(mark: str) -> None:
    """Bring every copy up to date, and mark the files as this site's."""
    _keep_everywhere(ledger_entries(), mark)


def _keep_everywhere(entries: Collection[str], mark: str = "") -> None:
    rows = [LedgerEntry(digest=each) for each in sorted(set(entries) - stored_entries())]
    LedgerEntry.objects.bulk_create(rows, ignore_conflicts=True)
    for file in ledger_files():
        try:
            _append(file, entries, mark)
        except OSError as error:
            logger.warning("Cannot write the ledger %s: %s", file, error.strerror)


def _parsed(text: str) -> LedgerFile:
    return LedgerFile(set(_ENTRY.findall(text)), set(_MARK.findall(text)))


def _append(path: Path, entries: Collection[str], mark: str = "") -> None:
    """Add what the file lacks. The mark comes last, because it vouches for the rest."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+", encoding="ascii", errors="replace") as file:
        file.seek(0)
        text = file.read()
        held = _parsed(text)
        lines = sorted(set(entries) - held.entries)
        if mark and mark not in held.marks:
            lines.append(f"site {mark}")
        if lines:
            if text and not text.endswith("\n"):  # a write was cut short, as by a full disk
                lines.insert(0, "")
            file.write("".join(f"{line}\n" for line in lines))
            file.flush()
            os.fsync(file.fileno())
