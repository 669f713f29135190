from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import CommandParser
from django.utils import timezone

from items.errors import InputError
from participants.privacy.ledger import ledger_entries
from yoked.management.base import YokedCommand
from yoked.ops.backups.restoring import check_backup, holds_data, restore_backup
from yoked.ops.backups.taking import take_backup
from yoked.ops.data_dir import exclusively
from yoked.terminal import note


class Command(YokedCommand):
    help = "Restore a backup from either database, and erase again whoever was erased since."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--replace", action="store_true", help="over a database that has data")
        parser.add_argument(
            "--ledger", type=Path, metavar="FILE", help="default: erased.txt in the data folder"
        )

    def handle(self, file: Path, replace: bool, ledger: Path | None, **options: Any) -> None:
        manifest = check_backup(Path(file))
        ledger_entries(Path(ledger) if ledger else None)  # a faulty one stops us while all is well
        with exclusively(settings.DATA_DIR):
            if holds_data():
                if not replace:
                    raise InputError("This database has data. Stop the site, then add --replace.")
                aside = settings.DATA_DIR / f"replaced-{timezone.now():%Y%m%d-%H%M%S}.zip"
                take_backup(aside)
                note([f"What was here is in {aside}. Delete that once you are sure."])
            restore_backup(Path(file), manifest)
        replies = manifest.tables["studies_reply"].rows
        self.stdout.write(f"Restored {replies:,} replies, as of {manifest.made_at}.")
        call_command("replay_erasures", ledger=ledger, stdout=self.stdout)
