"""The ledger of erasures, from which people whom a backup brings back are erased again."""

import hashlib
import os
import re
from datetime import date, timedelta
from pathlib import Path

from django.conf import settings
from django.utils import timezone

from items.errors import InputError
from participants.models import Invitation
from studies.models import Respondent

_ENTRY = re.compile(rb"[0-9a-f]{64}")


def backups_cleared_on() -> date:
    """The day on which the last of the site's own backups that holds today's data is deleted."""
    return timezone.localdate() + timedelta(days=settings.BACKUP_DAYS)


def person_entry(person: Respondent) -> str:
    return _entry(person.cohort.uuid, person.name)


def invitation_entry(invitation: Invitation) -> str:
    # With its code's hash, because a restored database gives out later numbers again.
    return _entry(invitation.cohort.uuid, invitation.number, invitation.digest)


def _entry(*parts: object) -> str:
    """A hash, so that the ledger itself names nobody."""
    return hashlib.sha256("/".join(map(str, parts)).encode()).hexdigest()


def ledger_entries(ledger: Path | None = None) -> set[str]:
    """Without a path, those of the site's own ledger, which need not exist yet."""
    path = ledger or settings.ERASURE_LEDGER
    try:
        entries = {entry.decode() for entry in _ENTRY.findall(path.read_bytes())}
    except OSError as error:
        if ledger is None and isinstance(error, FileNotFoundError):
            return set()
        raise InputError(f"Cannot read the ledger {path}: {error.strerror}.") from error
    if not entries and path.stat().st_size:
        raise InputError(f"{path} is not a ledger of erasures. Look for a file named erased.txt.")
    return entries


def note_in_ledger(entries: list[str]) -> None:
    if entries:
        with settings.ERASURE_LEDGER.open("a", encoding="ascii") as file:
            file.write("".join(f"{entry}\n" for entry in entries))
            file.flush()
            os.fsync(file.fileno())
