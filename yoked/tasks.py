"""What Celery beat asks for. Running it twice does no harm."""

from celery import shared_task
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from participants.previews import discard_old_previews
from yoked.ops.backups.daily import back_up_if_due


@shared_task(name="yoked.keep_house", ignore_result=True)  # type: ignore[untyped-decorator]
def keep_house() -> None:
    try:
        if settings.BACKUP_DIR:
            back_up_if_due(settings.BACKUP_DIR)
        call_command("clearsessions")
        discard_old_previews()
    finally:
        connection.close()
