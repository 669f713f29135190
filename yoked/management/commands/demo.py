from typing import Any

from django.core.management.base import CommandParser

from model_runs.providers import find_provider
from tablefiles.errors import InputError
from yoked.management.base import YokedCommand
from yoked.management.model_jobs import run_to_end
from yoked.management.terminal import meter
from yoked.ops.server import Server
from yoked.workflows.access.accounts import demo_admin
from yoked.workflows.demo import RESPONDENTS, VISITORS, demo_study
from yoked.workflows.links import DEFAULT_HOST, DEFAULT_PORT, participant_link, report_link
from yoked.workflows.reports import report_options, results_now
from yoked.workflows.runs import plan_run


class Command(YokedCommand):
    help = "Create a study filled by simulated people and models, and serve it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=DEFAULT_PORT, help="default: 8000")
        parser.add_argument("--no-serve", action="store_true", help="create the study and stop")
        parser.add_argument("--provider", metavar="NAME", help="also run a real model there")
        parser.add_argument("--model", metavar="ID")

    def handle(self, port: int, provider: str | None, model: str | None, **options: Any) -> None:
        if bool(provider) != bool(model):
            raise InputError("To run a real model, give both --provider and --model.")
        provider = provider and find_provider(provider).name
        server = None if options["no_serve"] else Server(DEFAULT_HOST, port)
        site = server.site if server else f"http://{DEFAULT_HOST}:{port}"

        with meter("Creating the demo study", RESPONDENTS) as bar:
            study = demo_study(bar.advance)
        if provider and model:
            self.stdout.write(run_to_end(plan_run(None, study, provider, model)))
        results_now(report_options(None, study))  # Home and the Overview show their headline
        account = demo_admin()
        lines = [
            "The demo study is ready. Its three groups of people and four models are simulated.",
            f"Participant link: {participant_link(study.cohorts.get(name=VISITORS), site)}",
            f"Report link: {report_link(study, site)}",
            f"Admin username: {account.name}",
            f"Admin password: {account.password}",
        ]
        self.stdout.write("\n".join(lines))
        self.stdout.flush()
        if server:
            server.run()
