import secrets
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from model_runs.providers import provider_names
from model_runs.runner import run_model
from studies.jobs import poller
from studies.jobs.kinds import job_kinds
from tablefiles.errors import InputError
from yoked.management.base import YokedCommand
from yoked.management.terminal import say


class Command(YokedCommand):
    help = "Work on runs, reports and other jobs as a Celery worker. Start as many as you like."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--runs", type=int, default=8, help="runs at once (default: 8)")

    def handle(self, runs: int, **options: Any) -> None:
        if not settings.CELERY_BROKER_URL:
            raise InputError(
                "Set CELERY_BROKER_URL, such as redis://127.0.0.1:6379/0. "
                "Without a broker, `yoked serve` and `yoked run-model` do the work themselves."
            )
        if runs < 1:
            raise InputError("--runs must be at least 1.")
        from celery.signals import worker_shutting_down

        from yoked.celery import app, hand_out

        run_model.at_once = runs
        worker_shutting_down.connect(_finish_calls)
        say(f"Working for providers: {', '.join(provider_names()) or 'none is set up'}.")
        poller.start_polling(hand_out)
        poller.start_periodic_work()
        # Threads, because the work is waiting for HTTP and its state is in the database. There is
        # one for each job that the worker may hold, so that long runs never keep a report waiting.
        app.Worker(
            hostname=f"yoked-{secrets.token_hex(3)}@%h",
            pool_cls="threads",
            concurrency=sum(kind.at_once for kind in job_kinds().values()),
            quiet=True,
            without_gossip=True,
            without_mingle=True,
        ).start()


def _finish_calls(**details: object) -> None:
    poller.shutting_down.set()
