"""Take the daily backup, and clear out what has expired."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import Error
from django.utils import timezone

from items.models import Bank
from participants.enrolment.opening import discard_old_previews
from participants.privacy.ledger import copy_ledger
from studies.jobs.kinds import job, periodic
from studies.jobs.work import Work
from studies.models import Study
from tablefiles.errors import InputError
from yoked.models import Installation
from yoked.ops.data_dir import delete_temporary_files
from yoked.workflows.access.invitations import delete_expired_links

ABANDONED_SECONDS = 60 * 60  # a file that is being written changes far more often
_DAY = "[0-9]" * 4 + "-[01][0-9]-[0-3][0-9]"
logger = logging.getLogger(__name__)


@periodic(seconds=600)
def ask_for_housekeeping() -> None:
    """Expired backups go at once, because a job may wait for a worker that is not there."""
    delete_expired_backups()
    copy_ledger(Installation.here().mark)
    keep_house.enqueue()


@periodic(seconds=10)
def clear_up_after_ended_processes() -> None:
    delete_temporary_files(settings.DATA_DIR)


@job("housekeeping")
def keep_house(work: Work) -> None:
    call_command("clearsessions")
    discard_old_previews()
    delete_expired_links()
    back_up_if_due()


def daily_backups() -> list[Path]:
    """Oldest first."""
    return sorted(settings.BACKUP_DIR.glob(f"daily-{_DAY}.zip")) if settings.BACKUP_DIR else []


def back_up_if_due() -> None:
    from yoked.ops.backups.archive import take_backup  # every command loads this module

    if settings.BACKUP_DIR and not _awaiting_restore():
        today = settings.BACKUP_DIR / f"daily-{timezone.localdate()}.zip"
        if not today.exists():
            take_backup(today)


def day_of(backup: Path) -> date:
    """From a name such as daily-2030-01-31.zip or replaced-20300131-120000.zip."""
    return date.fromisoformat(backup.name.partition("-")[2].replace("-", "")[:8])


def expired_backups() -> list[Path]:
    """Those that the site made by itself, and that erased people were told would be gone by now."""
    replaced = settings.DATA_DIR.glob(f"replaced-20[0-9][0-9][01][0-9][0-3][0-9]-{'[0-9]' * 6}.*")
    last_day = timezone.localdate() - timedelta(days=settings.BACKUP_DAYS)
    return [each for each in (*daily_backups(), *replaced) if day_of(each) <= last_day]


def delete_expired_backups() -> None:
    """The last daily backup stays until there is a new one, since a site whose database is lost
    has nothing else."""
    expired, daily = expired_backups(), daily_backups()
    if daily and daily[-1] in expired:
        try:
            back_up_if_due()
        except (InputError, Error) as error:
            logger.warning("No backup could be taken, so the last one stays: %s", error)
    last = daily_backups()[-1:]
    for backup in (*expired, *_abandoned_backups()):
        try:
            if backup not in last:
                backup.unlink(missing_ok=True)
        except OSError as error:
            logger.warning("Cannot delete %s, which may hold erased people: %s", backup, error)


def _awaiting_restore() -> bool:
    """Whether this site is empty and has never had a backup, as after the loss of a database. A
    backup of it would take the place of the one that it needs."""
    from yoked.ops.backups.archive import read_manifest

    if Study.objects.exists() or Bank.objects.exists():
        return False
    with suppress(InputError, IndexError):
        return read_manifest(daily_backups()[-1]).site != Installation.here().mark
    return True


def _abandoned_backups() -> Iterator[Path]:
    """Half-written ones that no note names, as after a power cut or from the first version."""
    for folder in filter(None, (settings.DATA_DIR, settings.BACKUP_DIR)):
        for partial in folder.glob(".*.zip.[0-9]*.partial"):
            with suppress(FileNotFoundError):
                if time.time() - partial.stat().st_mtime > ABANDONED_SECONDS:
                    yield partial
