from typing import Any

from studies.jobs.poller import repeat_periodic_work
from yoked.management.base import YokedCommand
from yoked.management.terminal import stop_on_signal


class Command(YokedCommand):
    help = "Do only the periodic work, such as asking for the daily backup. Servers also do it."

    def handle(self, **options: Any) -> None:
        with stop_on_signal() as stop:
            repeat_periodic_work(stop)
