from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from studies.design import find_study
from tablefiles.writing import write_text
from yoked.management.base import YokedCommand
from yoked.management.terminal import say
from yoked.workflows.study_files.dumping import design_of


class Command(YokedCommand):
    help = "Write a study's design, with its items and keys, as the file that load-study reads."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--out", required=True, type=Path, metavar="FILE.toml")

    def handle(self, study: str, out: Path, **options: Any) -> None:
        write_text(out, [design_of(find_study(study)).toml()])
        say(f"Wrote {out}.")
