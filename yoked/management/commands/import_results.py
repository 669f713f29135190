from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from studies import audit
from studies.imports.formats import FORMATS, read_results
from studies.imports.importing import import_results
from studies.imports.results import MATCHES, ImportOptions
from yoked.management import base
from yoked.terminal import meter, note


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
            secret=settings.SECRET_KEY,
        )
        results = read_results(Path(path), stated)
        with meter("Storing trials", len(results)) as bar:
            imported = import_results(study, results, stated, dry_run=dry_run, advance=bar.advance)
        note(imported.notes)
        if not dry_run:
            audit.record(imported.study, None, audit.Action.IMPORT, imported.summary())
        prefix = "Dry run: nothing was stored. Otherwise: " if dry_run else ""
        self.stdout.write(prefix + imported.summary())
