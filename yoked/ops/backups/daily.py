"""One backup a day, of which the latest are kept."""

from pathlib import Path

from django.utils import timezone

from yoked.ops.backups.taking import take_backup

KEPT = 14


def daily_backups(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(folder.glob("daily-????-??-??.zip"))


def back_up_if_due(folder: Path) -> None:
    today = folder / f"daily-{timezone.localdate()}.zip"
    if not today.exists():
        take_backup(today)
        for old in daily_backups(folder)[:-KEPT]:
            old.unlink(missing_ok=True)
