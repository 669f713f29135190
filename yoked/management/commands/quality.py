from typing import Any

from django.core.management.base import CommandParser

from participants.quality.flags import Thresholds, flag_csv
from studies.design import find_study
from yoked.management.base import YokedCommand
from yoked.management.terminal import say
from yoked.workflows.people import export_quality


class Command(YokedCommand):
    help = "Print each person's quality measures and flags as CSV. Nobody is excluded."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study")

    def handle(self, study: str, **options: Any) -> None:
        reviews = export_quality(None, find_study(study), Thresholds())
        self.stdout.write(flag_csv(reviews), ending="")
        say(f"People: {len(reviews):,}. Flagged: {sum(bool(each.flags) for each in reviews):,}.")
