from typing import Any

from django.core.management.base import CommandParser

from items.builtin import find_set
from studies.design import find_study
from yoked.management.base import YokedCommand, add_options
from yoked.workflows.banks import build_subset, studies_using
from yoked.workflows.options import SubsetForm


class Command(YokedCommand):
    help = "Choose a human-sized subset of a bank, guided by model runs if there are any."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--bank", required=True)
        add_options(parser, SubsetForm, positional="slug")
        parser.add_argument(
            "--study",
            action="append",
            default=[],
            help="take model runs from this study (default: every study of the bank)",
        )

    def handle(self, bank: str, **options: Any) -> None:
        parent = find_set(bank)
        studies = [find_study(name) for name in options["study"]] or studies_using(parent)
        subset = build_subset(None, parent, list(studies), SubsetForm(options))
        self.stdout.write(subset.method)
        self.stdout.write(f"Use it with: yoked create-study NAME --bank {subset.slug}")
