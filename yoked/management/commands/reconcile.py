import csv
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from items.spreadsheet_text import escape_cell
from participants.recruitment.prolific_export import read_export
from participants.recruitment.reconciliation import reconcile
from studies import audit
from studies.design import find_study
from yoked.management.base import YokedCommand
from yoked.terminal import say


class Command(YokedCommand):
    help = "List, as CSV, where Prolific's export and a study's stored answers disagree."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study")
        parser.add_argument("file", type=Path, help="Prolific's demographic export")

    def handle(self, study: str, file: Path, **options: Any) -> None:
        found = find_study(study)
        result = reconcile(found, read_export(file, file.name))
        detail = "Saw recruiters' ids in a check against Prolific."
        audit.record(found, None, audit.Action.IDENTITIES, detail)
        writer = csv.writer(self.stdout, lineterminator="\n")
        writer.writerow(["problem", "prolific_id", "status", "code", "respondent", "stored"])
        for each in result.mismatches:
            there, here = each.submission, each.stored
            cells = [
                each.problem.heading,
                each.person_id,
                *([there.status, there.code or ""] if there else ["", ""]),
                *([here.respondent.name, here.progress] if here else ["", ""]),
            ]
            writer.writerow(map(escape_cell, cells))
        say(result.summary())
