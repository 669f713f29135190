"""Import an item file in the admin: upload, check the preview and the columns, then store."""

from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from django import forms
from django.db import transaction
from django.http import QueryDict
from django.utils.text import slugify

from items.banks import BankChange
from items.files.reading import FIELDS, guess_mapping, read_item_table, read_items
from items.models import SLUG_LENGTH
from items.spec import ItemSpec
from studies.key_fixes import store_items_as
from tablefiles.errors import InputError
from tablefiles.table import Content
from yoked.web.base import for_page
from yoked.web.uploads import ReadingForm
from yoked.workflows.study_files.block_items import store_in_new_bank

MAIN_FIELDS = (
    "question",
    "options",
    "answer",
    "id",
    "context",
    "hint",
    "answerable",
    "dimension",
    "function",
)


class UploadForm(forms.Form):
    file = forms.FileField(help_text="CSV, TSV, xlsx, JSON or JSON Lines, with one item per row.")


class ImportForm(ReadingForm):
    ticket = forms.CharField(widget=forms.HiddenInput)
    bank = forms.SlugField(
        label="Bank name",
        max_length=SLUG_LENGTH,
        help_text="If the bank exists, items with the same id are updated and the rest added.",
    )
    replace = forms.BooleanField(required=False, label="Drop the bank's items that the file lacks")

    def __init__(self, data: QueryDict, *, new_bank: bool) -> None:
        super().__init__(data)
        self.new_bank = new_bank
        if new_bank:
            del self.fields["replace"]
            self.fields["bank"].help_text = "A new bank. A name that is taken gets a number."

    @staticmethod
    def option_words(name: str, value: str) -> str:
        if name != "map":
            return ""
        field, _, column = value.partition("=")
        if not field:
            return "“Columns”"
        return f"{'the choice' if column else '“Not used”'} for {field}, under Columns"

    def bank_fields(self) -> list[forms.BoundField]:
        return [each for each in self if each.name in ("bank", "replace")]

    def reading_fields(self) -> list[forms.BoundField]:
        return [each for each in self if each.name in ReadingForm.base_fields]

    def store(self, items: list[ItemSpec], filename: str, user: Any) -> BankChange:
        name = self.cleaned_data["bank"]
        if self.new_bank:
            return store_in_new_bank(name, items, user, filename)
        replace = self.cleaned_data["replace"]
        return store_items_as(user, name, items, source=filename, drop_others=replace)


def bank_name_for(filename: str) -> str:
    return slugify(PurePath(filename).stem)[:SLUG_LENGTH] or "items"


@dataclass
class Preview:
    columns: list[str] = field(default_factory=list)
    guessed: dict[str, str] = field(default_factory=dict)
    chosen: dict[str, str] = field(default_factory=dict)
    items: list[ItemSpec] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    change: BankChange | None = None
    error: str = ""

    def mapping_rows(self, main: bool) -> list[dict[str, Any]]:
        """A choice is sent as the column's place, since a name may hold what a form would alter."""
        rows = []
        for name, description in FIELDS.items():
            if (name in MAIN_FIELDS) != main:
                continue
            guess, chosen = self.guessed.get(name, ""), self.chosen.get(name)
            choices = [
                (str(place), " ".join(column.split()), chosen == column)
                for place, column in enumerate(self.columns)
            ]
            several = chosen if chosen and chosen not in self.columns else ""
            rows.append(
                {
                    "name": name,
                    "description": description,
                    "guess": " ".join(guess.split()),
                    "unused": chosen == "",
                    "choices": choices,
                    "several": several,
                }
            )
        return rows

    @property
    def main_rows(self) -> list[dict[str, Any]]:
        return sorted(self.mapping_rows(True), key=lambda row: MAIN_FIELDS.index(row["name"]))

    @property
    def other_rows(self) -> list[dict[str, Any]]:
        return self.mapping_rows(False)


def try_import(
    data: Content, filename: str, form: ImportForm, posted: QueryDict, user: Any, *, store: bool
) -> Preview:
    """Read the file as the form says. Without `store`, whatever it would change is rolled back."""
    preview, given = Preview(), form.cleaned_data
    try:
        options = form.reading()
        table = read_item_table(data, filename, options)
        preview.columns, preview.guessed = table.columns, guess_mapping(table)
        preview.chosen = _chosen_columns(posted, table.columns)
        read = read_items(table, preview.chosen, options)
        preview.items, preview.notes = (
            read.items,
            [for_page(note, ImportForm) for note in read.notes],
        )
        preview.guessed |= {k: v for k, v in read.mapping.items() if k not in preview.chosen}
        if "bank" in given:
            with transaction.atomic():
                preview.change = form.store(read.items, filename, user)
                transaction.set_rollback(not store)
    except InputError as error:
        preview.error = for_page(error, ImportForm)
    return preview


def _chosen_columns(posted: QueryDict, columns: list[str]) -> dict[str, str]:
    places = {str(place): column for place, column in enumerate(columns)} | {"unused": ""}
    chosen = {name: places[key] for name in FIELDS if (key := posted.get(f"map-{name}")) in places}
    if several := posted.get("several-options", "").strip():
        chosen["options"] = several
    return chosen
