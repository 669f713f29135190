from typing import Any

from tablefiles.errors import InputError
from tablefiles.wording import agreeing
from yoked.management.base import YokedCommand
from yoked.management.terminal import for_terminal
from yoked.ops.doctor import Level, diagnose


class Command(YokedCommand):
    help = "Check the settings, the database, Redis, the public address and the backups."

    def handle(self, **options: Any) -> None:
        problems = 0
        for finding in diagnose():
            self.stdout.write(f"{finding.level:8} {finding.subject}: {for_terminal(finding.text)}")
            problems += finding.level is Level.PROBLEM
        if problems:
            raise InputError(agreeing(problems, "[problem needs|problems need] mending."))
