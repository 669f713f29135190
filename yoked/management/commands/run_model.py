from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from model_runs.providers import find_provider
from model_runs.runs import plan_run
from model_runs.status import estimate
from studies.design import find_study
from yoked.management.base import YokedCommand
from yoked.management.model_jobs import add_run_options, run_settings, run_to_end


class Command(YokedCommand):
    help = "Put a study's items to a model. The same command again resumes the run."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("--provider", required=True, metavar="NAME", help="from YOKED_PROVIDER_<NAME>_URL")
        add_run_options(parser)
        add("--concurrency", type=int, metavar="N", help="requests at once (default: 8)")
        add("--dry-run", action="store_true", help="estimate calls and cost, and send nothing")

    def handle(self, study: str, provider: str, model: str, name: str, **options: Any) -> None:
        found = find_study(study)
        with transaction.atomic():
            run = plan_run(
                found, find_provider(provider).name, model, name, **run_settings(options)
            )
            if options["dry_run"]:
                self.stdout.write(estimate(run).summary())
                transaction.set_rollback(True)
                return
        self.stdout.write(run_to_end(run))
