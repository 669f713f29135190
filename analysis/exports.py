"""A study's trials as a file, written a part at a time. Text stays text."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from django.db.models import QuerySet

from analysis.database.counted import counted_rows, excluded_by_plan, matched_table, with_reasons
from items.batches import batches
from items.spec import Role
from studies.models import Study, Trial
from studies.trial_table.columns import Column, file_types
from studies.trial_table.items import table_items
from studies.trial_table.stored import (
    answered_trials,
    assigned_trials,
    study_columns,
    trial_batches,
)
from studies.trial_table.table import TrialRow, TrialTable
from studies.trial_table.values import Origin
from tablefiles.errors import InputError
from tablefiles.writing import csv_of_columns, csv_text

if TYPE_CHECKING:
    import pyarrow as pa

# Which trials an export holds, and its two shapes

WIDE_VALUES = ("correct", "score", "answer", "confidence", "keep", "bet", "rating", "rt_ms")
_ITEM_COLUMNS = ("item", "dimension", "function")
_ID = "entry__version__item__external_id"
_Run = tuple[str, str, bool, str, int]  # cohort, respondent, simulated, excluded and repeat


@dataclass(frozen=True)
class Selection:
    everything: bool = False  # with practice, attention checks and excluded respondents
    matched: bool = False  # only items that people and models both answered
    wide: str = ""  # one line per item, with this value for each respondent
    others: Sequence[Study] = ()  # further studies, whose items are matched as in a report
    trust_ids: bool = False

    def describe(self) -> str:
        shape = f"{self.wide} by item and respondent" if self.wide else "the trial table"
        more = {
            "matched items only": self.matched,
            "with exclusions": self.everything,
            "across studies": bool(self.others),
            "items matched by id on the researcher's word": self.trust_ids,
        }
        return ", ".join([shape, *(words for words, applies in more.items() if applies)])


@dataclass(frozen=True)
class Sheet:
    columns: Sequence[tuple[str, type]]
    lines: Iterator[Sequence[object]]

    def by_column(self) -> "Iterator[list[pa.Array]]":
        """In place of `lines`: the columns of some lines at a time."""
        import pyarrow as pa

        types = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
        for batch in batches(self.lines, max(1, CELLS_AT_ONCE // len(self.columns))):
            columns = zip(self.columns, zip(*batch, strict=True), strict=True)
            yield [pa.array(values, types[kind]) for (_, kind), values in columns]


@dataclass(frozen=True)
class _TrialSheet(Sheet):
    """It is held by column already."""

    parts: Iterator[TrialTable]  # which `lines` draws on too

    def by_column(self) -> "Iterator[list[pa.Array]]":
        return ([part.written(name) for name, _ in self.columns] for part in self.parts)


def chosen_trials(study: Study, selection: Selection) -> QuerySet[Trial]:
    """Before the plan's exclusion rules, which `chosen_parts` applies."""
    return _chosen(answered_trials(study), selection)


def _chosen(trials: QuerySet[Trial], selection: Selection) -> QuerySet[Trial]:
    if selection.everything:
        return trials
    return trials.filter(respondent__excluded="", entry__role=Role.SCORED)


def chosen_parts(
    parts: Iterable[TrialTable], selection: Selection, by_plan: Mapping[tuple[str, str], str]
) -> Iterator[TrialTable]:
    """With the people whom the plan excludes marked, or left out."""
    marked = (with_reasons(part, by_plan) for part in parts)
    return marked if selection.everything else map(counted_rows, marked)


def sheet_of(study: Study, selection: Selection) -> Sheet:
    if selection.matched or selection.others:
        return _sheet_of_report(study, selection)
    items, trials = table_items(study), chosen_trials(study, selection)
    by_plan = excluded_by_plan(study, items)
    ordered = (
        trials.order_by(_ID, "pk") if selection.wide else _chosen(assigned_trials(study), selection)
    )
    parts = chosen_parts(trial_batches(study, items, ordered), selection, by_plan)
    if not selection.wide:
        return _long(study_columns(study), parts)
    fields = ("cohort__name", "name", "cohort__simulated", "excluded")
    found = trials.order_by("respondent__cohort", "respondent", "repeat").values_list(
        *(f"respondent__{field}" for field in fields), "repeat"
    )
    runs = [
        (cohort, name, simulated, by_plan.get((cohort, name), excluded), repeat)
        for cohort, name, simulated, excluded, repeat in found.distinct()
        if selection.everything or (cohort, name) not in by_plan
    ]
    ids = {item.label: item.spec.id for item in items.values()}
    # An id that is asked in two ways has two labels, whose rows come mixed.
    alike = groupby(chain.from_iterable(parts), lambda row: ids[row.item])
    rows = chain.from_iterable(sorted(own, key=attrgetter("item")) for _, own in alike)
    return _wide(runs, rows, selection.wide, study_columns(study))


def _sheet_of_report(study: Study, selection: Selection) -> Sheet:
    """Read as the report reads it, which takes the whole table at once."""
    from analysis.database.sources import read_sources  # pandas is slow to import

    sources = read_sources(study, selection.others, trust_ids=selection.trust_ids)
    if selection.matched:
        table = matched_table(sources, selection.everything)
    else:
        table = sources.rows if selection.everything else counted_rows(sources.rows)
    if not selection.wide:
        return _long(table.columns, [table])
    found = table.groups("kind", "cohort", "respondent", "origin", "excluded", "repeat")
    runs = [
        (cohort, name, origin is Origin.SIMULATED, excluded, repeat)
        for _, cohort, name, origin, excluded, repeat in found
    ]
    rows = chain.from_iterable(map(table.take, table.groups("item").values()))
    return _wide(runs, rows, selection.wide, table.columns)


def _long(columns: Sequence[Column], parts: Iterable[TrialTable]) -> Sheet:
    types = file_types(columns)
    pieces = chain.from_iterable(part.parts() for part in parts)
    lines = chain.from_iterable(piece.lines([*types]) for piece in pieces)
    return _TrialSheet([*types.items()], lines, pieces)


def _wide(
    runs: Iterable[_Run], rows: Iterable[TrialRow], value: str, held: Sequence[Column]
) -> Sheet:
    """The rows of an item come together."""
    headings = _headings(runs)

    def lines() -> Iterator[Sequence[object]]:
        for _, group in groupby(rows, attrgetter("item")):
            own = list(group)
            cells = {(row.cohort, row.respondent, row.repeat): getattr(row, value) for row in own}
            yield [*attrgetter(*_ITEM_COLUMNS)(own[0]), *map(cells.get, headings)]

    kind = file_types(held)[value]
    columns = [(name, kind) for name in headings.values()]
    return Sheet([*((name, str) for name in _ITEM_COLUMNS), *columns], lines())


def _headings(runs: Iterable[_Run]) -> dict[tuple[str, str, int], str]:
    headings: dict[tuple[str, str, int], str] = {}
    taken = set(_ITEM_COLUMNS)
    for cohort, name, simulated, excluded, repeat in runs:
        heading = cohort if name == cohort else f"{cohort}/{name}"
        if repeat > 1:
            heading += f"#{repeat}"
        if excluded:
            heading += " (excluded)"
        if simulated and "simulated" not in heading.lower():
            heading += " (simulated)"
        while heading in taken:
            heading += "_"
        taken.add(heading)
        headings[cohort, name, repeat] = heading
    return headings


# CSV, xlsx and Parquet, a piece at a time

BYTE_ORDER_MARK = "\N{ZERO WIDTH NO-BREAK SPACE}".encode()
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CELL = 1_048_576, 16_384, 32_767
CELLS_AT_ONCE = 500_000
_ELSEWHERE = "Export it as CSV or Parquet."


def csv_chunks(sheet: Sheet, mark: bytes = b"") -> Iterator[bytes]:
    pieces = map(csv_of_columns, sheet.by_column())
    yield mark + csv_text([[name for name, _ in sheet.columns]]).encode() + next(pieces, b"")
    yield from pieces


def xlsx_chunks(sheet: Sheet) -> Iterator[bytes]:
    """A workbook can only be sent once it is whole, so it is built on disk."""
    from xlsxwriter import Workbook

    if len(sheet.columns) > EXCEL_COLUMNS:
        raise InputError(f"The table has more than Excel's {EXCEL_COLUMNS:,} columns. {_ELSEWHERE}")
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.xlsx")
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        with Workbook(path, options) as book:
            page = book.add_worksheet("trials")
            page.freeze_panes(1, 0)
            for column, (name, _) in enumerate(sheet.columns):
                page.write_string(0, column, name)
            for number, line in enumerate(sheet.lines, 1):
                if number >= EXCEL_ROWS:
                    raise InputError(f"Excel holds only {EXCEL_ROWS:,} rows. {_ELSEWHERE}")
                for column, value in enumerate(line):
                    if isinstance(value, int | float):
                        page.write_number(number, column, value + 0)
                    elif value:
                        page.write_string(number, column, _fitting(str(value), number))
        with path.open("rb") as file:
            yield from iter(partial(file.read, 2**20), b"")


def _fitting(text: str, number: int) -> str:
    if len(text.encode("utf-16-le")) > 2 * EXCEL_CELL:
        raise InputError(
            f"Row {number:,} has a text longer than Excel's {EXCEL_CELL:,} characters. {_ELSEWHERE}"
        )
    return text


class _Outbox(io.RawIOBase):
    """A file whose contents can be taken away while it is being written."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._parts.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


def parquet_chunks(sheet: Sheet) -> Iterator[bytes]:
    import pyarrow as pa
    from pyarrow import compute
    from pyarrow.parquet import ParquetWriter

    # Flags are 1 or 0, as in the other formats, so that one script reads all three.
    types = {bool: pa.int8(), int: pa.int64(), float: pa.float64(), str: pa.string()}
    schema = pa.schema((name, types[kind]) for name, kind in sheet.columns)
    outbox = _Outbox()
    with ParquetWriter(outbox, schema, compression="zstd") as writer:
        for columns in sheet.by_column():
            arrays = [each.cast(kind) for each, kind in zip(columns, schema.types, strict=True)]
            arrays = [
                compute.if_else(compute.equal(each, ""), None, each) if kind is str else each
                for each, (_, kind) in zip(arrays, sheet.columns, strict=True)
            ]
            writer.write_batch(pa.record_batch(arrays, schema=schema))
            yield outbox.take()
    yield outbox.take()


@dataclass(frozen=True)
class ExportFormat:
    title: str
    suffix: str
    media_type: str
    write: Callable[[Sheet], Iterator[bytes]]


_CSV = "text/csv; charset=utf-8"
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_PARQUET = "application/vnd.apache.parquet"
FORMATS = {
    "csv": ExportFormat("CSV", ".csv", _CSV, csv_chunks),
    "xlsx": ExportFormat("Excel workbook", ".xlsx", _XLSX, xlsx_chunks),
    # Without the mark, Excel garbles everything but ASCII.
    "csv-excel": ExportFormat(
        "CSV for Excel", ".csv", _CSV, partial(csv_chunks, mark=BYTE_ORDER_MARK)
    ),
    "parquet": ExportFormat("Parquet", ".parquet", _PARQUET, parquet_chunks),
}
