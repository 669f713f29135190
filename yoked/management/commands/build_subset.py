from typing import Any

from django.core.management.base import CommandParser

from items.builtin import find_set
from studies.design import find_study
from yoked.management.base import YokedCommand
from yoked.workflows.subsets import build_subset, studies_using


class Command(YokedCommand):
    help = "Choose a human-sized subset of a bank, guided by model runs if there are any."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", help="the name of the new item set")
        parser.add_argument("--bank", required=True)
        parser.add_argument("--size", type=int, default=153, help="scored items (default: 153)")
        parser.add_argument(
            "--study",
            action="append",
            default=[],
            help="take model runs from this study (default: every study of the bank)",
        )
        parser.add_argument("--seed", type=int, default=0)

    def handle(self, slug: str, bank: str, size: int, seed: int, **options: Any) -> None:
        parent = find_set(bank)
        studies = [find_study(name) for name in options["study"]] or studies_using(parent)
        subset = build_subset(parent, slug, size, studies, seed)
        self.stdout.write(subset.method)
        self.stdout.write(f"Use it with: yoked create-study NAME --bank {subset.slug}")
