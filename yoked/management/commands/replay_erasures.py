from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from participants.privacy.erasure import erase_due_identifiers, replay_erasures
from participants.privacy.ledger import ledger_entries
from tablefiles.wording import agreeing, counted
from yoked.management.base import YokedCommand
from yoked.management.terminal import note


class Command(YokedCommand):
    help = "After restoring a backup, erase again the people who were erased since."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--ledger", type=Path, metavar="FILE", help="default: erased.txt in the data folder"
        )

    def handle(self, ledger: Path | None, **options: Any) -> None:
        if ledger is None and not ledger_entries():
            note(["This site's ledger is empty. Name another with --ledger."])
        people = replay_erasures(ledger)
        self.stdout.write(f"Erased {counted(people, 'participant')} again.")
        if studies := erase_due_identifiers():
            past = agreeing(studies, "[study past its|studies past their] date")
            self.stdout.write(f"Erased the identifiers of {past}.")
