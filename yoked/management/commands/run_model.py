from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from model_runs.status import estimate
from studies.design import find_study
from yoked.management.base import YokedCommand, given_settings
from yoked.management.model_jobs import add_run_options, run_to_end
from yoked.workflows.runs import RUN, plan_run


class Command(YokedCommand):
    help = "Put a study's items to a model. The same command again resumes the run."

    def add_arguments(self, parser: CommandParser) -> None:
        add_run_options(parser)
        parser.add_argument(
            "--dry-run", action="store_true", help="estimate calls and cost, and send nothing"
        )

    def handle(self, study: str, **options: Any) -> None:
        with transaction.atomic():
            run = plan_run(None, find_study(study), **given_settings(options, RUN))
            if options["dry_run"]:
                self.stdout.write(estimate(run).summary())
                transaction.set_rollback(True)
                return
        self.stdout.write(run_to_end(run))
