from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from yoked.management.base import YokedCommand
from yoked.ops.backups.archive import take_backup


class Command(YokedCommand):
    help = "Write the whole database to one file. The site can go on serving meanwhile."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--out", required=True, type=Path, metavar="FILE.zip")

    def handle(self, out: Path, **options: Any) -> None:
        replies = take_backup(out).rows("studies_reply")
        self.stdout.write(f"Wrote {out}, with {replies:,} replies.")
