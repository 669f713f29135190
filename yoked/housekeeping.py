"""Periodic work that belongs to the site as a whole."""

from django.conf import settings
from django.core.management import call_command

from participants.previews import discard_old_previews
from studies.jobs.kinds import job, periodic
from studies.jobs.work import Work
from yoked.ops.backups.daily import back_up_if_due


@periodic(seconds=600)
def ask_for_housekeeping() -> None:
    keep_house.enqueue()


@job("housekeeping")
def keep_house(work: Work) -> None:
    """Clear out what has expired, and take the daily backup if it is due."""
    call_command("clearsessions")
    discard_old_previews()
    if settings.BACKUP_DIR:
        back_up_if_due(settings.BACKUP_DIR)
