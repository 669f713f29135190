from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from tablefiles.wording import agreeing
from tablefiles.writing import write_text
from yoked.management import base
from yoked.management.analyzing import COLUMNS
from yoked.management.terminal import meter, note, say
from yoked.workflows.options import ResultImportForm
from yoked.workflows.result_imports import import_results


class Command(base.YokedCommand):
    help = "Import results from a file or a folder into a study, which is created if need be."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path)
        parser.add_argument("--study", required=True, metavar="SLUG")
        scale = {"metavar": "LOW-HIGH"}
        base.add_options(
            parser, ResultImportForm, factor=COLUMNS, outcome=COLUMNS, rating_scale=scale
        )
        parser.add_argument(
            "--unmatched", type=Path, metavar="FILE.csv", help="list the rows that match no item"
        )
        base.add_dry_run(parser)

    def handle(self, path: Path, study: str, dry_run: bool, **options: Any) -> None:
        with meter("Importing trials", 0) as bar:
            plan = import_results(
                None,
                study,
                path,
                ResultImportForm(options),
                dry_run=dry_run,
                progress=lambda done, total: bar.show(done, total=total),
            )
        note(plan.notes)
        prefix = "Dry run: nothing was stored. Otherwise: " if dry_run else ""
        self.stdout.write(prefix + plan.summary())
        if plan.number:
            say(f"To undo this: yoked undo-import {study} {plan.number}")
        if options["unmatched"]:
            write_text(options["unmatched"], plan.unmatched_csv())
        elif plan.unmatched:
            again = "" if dry_run else " after undoing this import"
            rows = agreeing(len(plan.unmatched), "[row matches|rows match]")
            say(
                f"{rows} no item of the study. To list them all, "
                f"run this again{again} with --unmatched FILE.csv."
            )
