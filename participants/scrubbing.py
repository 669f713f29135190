"""Take erased rows out of SQLite's files, where deleting alone leaves copies."""

from django.db import connection

from participants.models import Erasure, StudyRules
from studies.jobs.kinds import periodic

_PATIENCE_MS = 1000


@periodic(seconds=3)
def scrub() -> None:
    """Rewrite the files if anything was erased since the last time. A long export can keep the
    old pages in use; the next call then tries again."""
    pending = [
        rows.model.objects.filter(pk__in=ids)
        for rows in (Erasure.objects.all(), StudyRules.objects.all())
        if (ids := list(rows.filter(scrubbed=False).values_list("pk", flat=True)[:900]))
    ]
    if pending and (connection.vendor != "sqlite" or _rewrite_files()):
        for rows in pending:
            rows.update(scrubbed=True)


def _rewrite_files() -> bool:
    # secure_delete misses the stale copies that SQLite leaves when it moves rows between pages.
    if not _empty_log():
        return False
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
    return _empty_log()


def _empty_log() -> bool:
    """People's answers queue behind a checkpoint, so it waits only briefly for readers."""
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout={_PATIENCE_MS}")
        try:
            busy, _, _ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout={int(usual)}")
    return not busy
