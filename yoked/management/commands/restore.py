from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from tablefiles.wording import counted
from yoked.management.base import YokedCommand
from yoked.management.terminal import note
from yoked.ops.backups.restoring import restore


class Command(YokedCommand):
    help = "Restore a backup from either database, and erase again whoever was erased since."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--replace", action="store_true", help="over a database that has data")
        ledger = parser.add_mutually_exclusive_group()
        ledger.add_argument(
            "--ledger",
            type=Path,
            metavar="FILE",
            help="the site's latest erased.txt, if it is not in the data folder or by the backup",
        )
        ledger.add_argument(
            "--no-ledger",
            action="store_true",
            help="none exists; whoever was erased since the backup comes back",
        )

    def handle(self, file: Path, ledger: Path | None, **options: Any) -> None:
        done = restore(
            file, replace=options["replace"], ledger=ledger, no_ledger=options["no_ledger"]
        )
        replies = done.manifest.rows("studies_reply")
        self.stdout.write(
            f"Restored {counted(replies, 'reply', 'replies')}, as of {done.manifest.made_at}."
        )
        self.stdout.write(f"Erased {counted(done.erased, 'participant')} again.")
        note(done.unreadable)
        if done.replaced:
            note([f"What was here is kept for {settings.BACKUP_DAYS} days, in {done.replaced}."])
