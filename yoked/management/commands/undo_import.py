from typing import Any

from django.core.management.base import CommandParser

from studies.design import find_study
from yoked.management import base
from yoked.workflows.result_imports import undo_import


class Command(base.YokedCommand):
    help = "Remove all that one import of results added to a study."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study", metavar="STUDY")
        parser.add_argument(
            "number", nargs="?", type=int, help="without it, the study's imports are listed"
        )

    def handle(self, study: str, number: int | None, **options: Any) -> None:
        found = find_study(study)
        if number is not None:
            self.stdout.write(undo_import(None, found, number))
            return
        lines = [
            f"{each.pk}  {each.created_at:%Y-%m-%d %H:%M} UTC  {each.actor}  {each.summary}"
            for each in found.imports.all()
        ]
        self.stdout.write("\n".join(lines) or f"Study {study} has no imports.")
