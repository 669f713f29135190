from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from items.builtin import find_set, intended_protocol
from participants.consent.documents import publish_consent, template_text
from participants.enrolment.opening import open_study
from studies import design
from studies.models import Block
from studies.protocol.presets import DEFAULT_PRESET, PRESETS, preset
from studies.trial_table.rows import Kind
from tablefiles.cells import storable
from tablefiles.delimited import decode
from tablefiles.table import read_file
from yoked.management.base import YokedCommand
from yoked.management.terminal import note
from yoked.workflows.links import participant_link


class Command(YokedCommand):
    help = "Create and open a study that gives every item of a bank."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("--bank", required=True, help="a bank, an item set or a built-in form")
        parser.add_argument(
            "--protocol", metavar="PRESET", help=f"{', '.join(PRESETS)} (default: {DEFAULT_PRESET})"
        )
        parser.add_argument("--title", default="", help="what participants see")
        parser.add_argument(
            "--cohort",
            action="append",
            default=[],
            metavar="NAME",
            help="a group of people with a link of its own; may be repeated",
        )
        parser.add_argument("--consent", type=Path, metavar="FILE", help="its text, in Markdown")

    @transaction.atomic
    def handle(self, slug: str, bank: str, protocol: str | None, **options: Any) -> None:
        consent = _consent_text(options["consent"])
        study = design.create_study(slug, options["title"])
        item_set = find_set(bank)
        rules = preset(protocol or intended_protocol(item_set.bank) or DEFAULT_PRESET)
        design.save_block(Block(study=study, item_set=item_set), rules)
        publish_consent(study, consent)
        lines = [f"Created study {slug}: {item_set.entries.count():,} items, {rules.name}."]
        notes = design.design_warnings(study)
        if design.deliverable_slots(study, Kind.HUMAN):
            names = options["cohort"] or ["participants"]
            cohorts = [design.add_cohort(study, name, Kind.HUMAN) for name in names]
            open_study(study)
            for cohort in cohorts:
                whose = f" ({cohort})" if len(cohorts) > 1 else ""
                lines.append(f"Participant link: {participant_link(cohort)}{whose}")
            if not options["consent"]:
                notes.append("The consent text is a template. Put your approved one in the admin.")
        note(notes)
        self.stdout.write("\n".join(lines))


def _consent_text(path: Path | None) -> str:
    if path is None:
        return template_text()
    notes: list[str] = []
    text = decode(read_file(Path(path)), Path(path).name, "", notes)
    note(notes)
    return storable(text)
