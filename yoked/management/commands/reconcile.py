from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from participants.recruitment.listings import checking_service
from studies.design import find_study
from tablefiles.writing import csv_lines
from yoked.management.base import YokedCommand
from yoked.management.terminal import say
from yoked.workflows.services.recruitment import check_export


class Command(YokedCommand):
    help = "List, as CSV, where a recruiter's export and a study's stored answers disagree."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study")
        parser.add_argument("file", type=Path, help="such as Prolific's demographic export")
        parser.add_argument("--service", default="", help="whose export it is, if several can be")

    def handle(self, study: str, file: Path, **options: Any) -> None:
        found = find_study(study)
        service = checking_service(found, options["service"])
        result = check_export(None, found, service, file, file.name)
        for line in csv_lines(result.rows):
            self.stdout.write(line.removesuffix("\r\n"))
        say(result.summary)
