from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from items.banks import store_items
from items.files.reading import ItemFile, read_item_table, read_items
from items.spec import LETTERS
from studies.key_fixes import apply_keys
from yoked.management import base
from yoked.management.terminal import meter, note

PREVIEW_ITEMS = 3


class Command(base.YokedCommand):
    help = "Import items from CSV, TSV, xlsx, JSON or JSON Lines into a bank."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--bank", required=True, metavar="SLUG", help="created if need be")
        parser.add_argument(
            "--replace", action="store_true", help="drop the bank's items that the file lacks"
        )
        base.add_numeric_answers(parser)
        base.add_reading_options(parser)

    def handle(self, file: Path, bank: str, dry_run: bool, **options: Any) -> None:
        reading, mapping = base.reading_options(options), base.column_mapping(options)
        table = read_item_table(Path(file), Path(file).name, reading, mapping)
        read = read_items(table, mapping, reading)
        note(read.notes)
        with transaction.atomic(), meter("Storing items", len(read.items)) as bar:
            change = store_items(
                bank,
                read.items,
                source=table.filename,
                drop_others=options["replace"],
                advance=bar.advance,
            )
            transaction.set_rollback(dry_run)
        if dry_run:
            self._preview(read)
            self.stdout.write(f"Dry run: nothing was stored. Otherwise: {change.summary()}")
            return
        self.stdout.write(change.summary())
        if change.new_keys:
            self.stdout.write(apply_keys(None, change.new_keys).summary())

    def _preview(self, read: ItemFile) -> None:
        columns = (
            f"{field} <- {' '.join(column.split())}" for field, column in read.mapping.items()
        )
        self.stdout.write(f"Columns: {'; '.join(columns)}")
        for item in read.items[:PREVIEW_ITEMS]:
            stimulus, key = item.stimulus, item.key
            lines = [f"[{item.id}] {stimulus.context}".strip(), stimulus.question]
            lines += [f"{a}. {text}" for a, text in zip(LETTERS, stimulus.options, strict=False)]
            accepted = " | ".join(key.accepted) if key.answerable else "unanswerable"
            lines.append(f"Key ({key.grader}): {accepted}")
            self.stdout.write("\n" + "\n".join(lines))
        self.stdout.write("")
