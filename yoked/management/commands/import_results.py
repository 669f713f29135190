from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from studies.imports.formats import FORMATS
from studies.imports.results import MATCHES, ImportOptions
from studies.imports.store import import_results, read_for_site
from yoked.management import base
from yoked.management.terminal import meter, note, say


class Command(base.YokedCommand):
    help = "Import results from a file or a folder into a study, which is created if need be."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path)
        parser.add_argument("--study", required=True, metavar="SLUG")
        parser.add_argument(
            "--format", default="", choices=list(FORMATS), help="detected unless you name it"
        )
        parser.add_argument(
            "--match", default="", choices=MATCHES, help="find the study's items by this alone"
        )
        parser.add_argument(
            "--confidence-scale",
            type=float,
            metavar="N",
            help="people's confidence is a probability out of N, such as 100",
        )
        base.add_numeric_answers(parser)
        base.add_reading_options(parser)

    def handle(self, path: Path, study: str, dry_run: bool, **options: Any) -> None:
        stated = ImportOptions(
            format=options["format"],
            mapping=base.column_mapping(options),
            reading=base.reading_options(options),
            match=options["match"],
            confidence_scale=options["confidence_scale"],
        )
        results = read_for_site(Path(path), stated)
        with meter("Storing trials", len(results)) as bar:
            plan = import_results(study, results, stated, dry_run=dry_run, progress=bar.show)
        note(plan.notes)
        prefix = "Dry run: nothing was stored. Otherwise: " if dry_run else ""
        self.stdout.write(prefix + plan.summary())
        if plan.number:
            say(f"To undo this: yoked undo-import {study} {plan.number}")
