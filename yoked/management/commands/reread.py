from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from model_runs.rereading import reread
from studies.design import find_study
from tablefiles.errors import InputError
from yoked.management.base import YokedCommand


class Command(YokedCommand):
    help = "Read a study's stored model replies again with this version's parser. Sends nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--dry-run", action="store_true", help="count, and change nothing")

    @transaction.atomic
    def handle(self, study: str, dry_run: bool, **options: Any) -> None:
        runs = find_study(study).runs.select_related("cohort")
        if not runs:
            raise InputError(f"Study {study} has no model run.")
        lines = [f"{run.cohort}: {reread(run).summary()}" for run in runs]
        transaction.set_rollback(dry_run)
        self.stdout.write("\n".join([*lines, *(["Dry run: nothing changed."] if dry_run else [])]))
