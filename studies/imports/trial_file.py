"""Read and check a trial table."""

import dataclasses
import gc
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, repeat
from types import NoneType
from typing import Any, cast

from studies.imports.results import File, Format, ImportOptions, Results
from studies.imports.trial_cells import NUMBERS, cell_readers
from studies.trial_table.rows import Kind, Status
from studies.trial_table.table import COLUMNS, TrialRow
from tablefiles.cells import (
    Cell,
    CellError,
    Problems,
    Row,
    case_notes,
    read_text,
    shown,
    some,
    some_rows,
)
from tablefiles.errors import InputError, option
from tablefiles.mapping import (
    Source,
    check_no_clash,
    columns_named,
    list_columns,
    mentioned_names,
    stated_mapping,
    unused_note,
)
from tablefiles.numbers import NumberReader
from tablefiles.table import DETECT, Content, ReadOptions, Table, read_table
from tablefiles.writing import unescape_cell

REQUIRED = ("respondent", "kind", "cohort", "item")
_NAMES = {column: (column,) for column in COLUMNS} | {
    "respondent": ("respondent", "respondent_id", "participant", "participant_id"),
    "item": ("item", "item_id"),
}
_DEFAULTS = {field.name: field.default for field in dataclasses.fields(TrialRow)}


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Searching millions of new cells for cycles, of which they have none, doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def read_trial_file(
    data: Content,
    filename: str,
    mapping: Mapping[str, str] | None = None,
    options: ReadOptions = DETECT,
) -> Results:
    """Every row of the file, or an InputError that lists what is wrong with it."""
    stated = stated_mapping(mapping, COLUMNS)
    known = [*(name for names in _NAMES.values() for name in names), *mentioned_names(stated)]
    table = read_table(data, filename, known, options)
    sources = _sources(table, stated)
    notes = [*table.notes, *unused_note(table, sources.values())]
    problems = Problems(filename)
    values = _read_columns(table, sources, options, problems)
    problems.raise_any()

    _share_values(values, table.rows, problems)
    trials = _trial_rows(values, len(table.rows))
    notes += _check_outcomes(trials, table.rows, problems)
    trials = _drop_duplicates(trials, table.rows, problems, notes)
    problems.raise_any()
    return Results(trials, notes=notes)


def _sources(table: Table, stated: dict[str, str]) -> dict[str, Source]:
    sources = {field: Source(table, field, value) for field, value in stated.items() if value}
    # With confidence_rating=confidence, that column is no longer read as a probability too.
    taken = {source.name for field, source in sources.items() if field not in REQUIRED}
    for field, names in _NAMES.items():
        if field not in stated and (found := columns_named(table.columns, names)):
            check_no_clash(table, field, names)
            if field in REQUIRED or found[0] not in taken:
                sources[field] = Source(table, field, found[0])
    if missing := [field for field in REQUIRED if field not in sources]:
        raise InputError(
            f"{table.filename} has no column for: {', '.join(missing)}. {list_columns(table)} "
            f"Name one with {option('map', f'{missing[0]}=COLUMN')}, "
            f"or give every row the same value with {option('map', f'{missing[0]}==VALUE')}."
        )
    return sources


def _read_columns(
    table: Table, sources: dict[str, Source], options: ReadOptions, problems: Problems
) -> dict[str, list[Any]]:
    """Each field's values, None where not recorded."""
    by_position = list(zip(*(row.cells for row in table.rows), strict=True))
    texts = {}
    for field, source in sources.items():
        cells = None if source.position is None or table.is_json else by_position[source.position]
        texts[field] = cast(Sequence[str], cells or _texts(table, source, problems))
    problems.raise_any()
    numeric = chain.from_iterable(texts.get(field, ()) for field in NUMBERS)
    readers = cell_readers(NumberReader(numeric, table.delimiter, options.decimal))
    values = {}
    for field, column in texts.items():
        if field not in REQUIRED and not any(column):
            continue
        read = _remembering(readers[field], escaped=bool(table.delimiter))
        values[field] = list(map(read, column))
        _report(field, sources[field].name, values[field], table.rows, problems)
    return values


def _report(
    field: str, column: str, values: list[object], rows: list[Row], problems: Problems
) -> None:
    types = set(map(type, values))
    if CellError in types or (field in REQUIRED and NoneType in types):
        for row, value in zip(rows, values, strict=True):
            if isinstance(value, CellError):
                problems.add(row, column, str(value))
            elif value is None and field in REQUIRED:
                problems.add(row, column, f"it is empty; every row needs its {field}.")
        if field not in REQUIRED:
            problems.advise(_way_out(field, column))


def _way_out(field: str, column: str) -> str:
    if field == "confidence":
        return (
            "Confidence is a probability. If the column holds ratings on another scale, "
            f"read it with {option('map', f'confidence_rating={column}')}."
        )
    leave_out = option("map", f"{field}=")
    return f"If that column is not the trial table's {field}, leave it out with {leave_out}."


def _texts(table: Table, source: Source, problems: Problems) -> list[str]:
    texts = []
    for row in table.rows:
        try:
            cell = source.cell(row)
            texts.append(cell if isinstance(cell, str) else _joined(cell))
        except CellError as error:
            problems.add(row, source.name, str(error))
    return texts


def _joined(cell: Cell) -> str:
    """JSON may list what the table separates with commas, such as the conditions ticked."""
    return ",".join(map(read_text, cell)) if isinstance(cell, list) else read_text(cell)


def _remembering(read: Callable[[str], object], *, escaped: bool) -> Callable[[str], object]:
    """Read each distinct cell once: most columns hold a few values, many times over."""

    @lru_cache(maxsize=100_000, typed=True)
    def value_or_error(cell: str) -> object:
        try:
            return read(unescape_cell(cell) if escaped else cell)
        except CellError as error:
            return error.with_traceback(None)

    return value_or_error


def _trial_rows(values: dict[str, list[Any]], count: int) -> list[TrialRow]:
    if "path" in values:
        statuses: Sequence[Status | None] = values.get("status", [None] * count)
        values["status"] = [
            status or (Status.DECLINED if path == "decline" else None)
            for status, path in zip(statuses, values["path"], strict=True)
        ]
    columns: list[Iterable[Any]] = []
    for field, default in _DEFAULTS.items():
        column = values.get(field, repeat(default))
        if field in values and default is not None:
            column = [default if value is None else value for value in column]
        columns.append(column)
    return list(map(TrialRow, *columns))


_OWNERS = {
    "kind": "cohort",
    "origin": "cohort",
    "dimension": "item",
    "function": "item",
    "scoring": "item",
    "role": "item",
    "answerable": "item",
    "out_of_reach": "item",
}


def _share_values(values: dict[str, list[Any]], rows: list[Row], problems: Problems) -> None:
    """Give all rows of a cohort or an item its one value, and report those that state another."""
    for field, owner in _OWNERS.items():
        if field not in values:
            continue
        first: dict[str, tuple[object, Row]] = {}
        for row, name, value in zip(rows, values[owner], values[field], strict=True):
            if value is None:
                continue
            stated, stated_row = first.setdefault(name, (value, row))
            if value != stated:
                problems.add(
                    row,
                    field,
                    f"{owner} {shown(name)} has {_written(value)} here but {_written(stated)} in "
                    f"{stated_row.place}. Give all of its rows the same value.",
                )
        values[field] = [first[name][0] if name in first else None for name in values[owner]]


def _check_outcomes(trials: list[TrialRow], rows: list[Row], problems: Problems) -> list[str]:
    """Report contradictions, and return notes on what is only doubtful."""
    unread_but_correct = []
    respondents: dict[tuple[str, str], tuple[TrialRow, Row]] = {}
    for trial, row in zip(trials, rows, strict=True):
        if trial.correct and trial.answerable is not False:
            if trial.status in (Status.ABSTAINED, Status.DECLINED):
                problems.add(
                    row,
                    "correct",
                    f"the status is {trial.status}, which cannot be correct on an answerable item. "
                    "Write 0, or set answerable to 0 if the item has no answer.",
                )
            elif trial.status is not Status.GIVEN:
                unread_but_correct.append(row)
        if trial.correct is not None and trial.score == (0 if trial.correct else 1):
            cause = f"it is {trial.score:g}, but correct is {trial.correct:d}. Mend one of them."
            problems.add(row, "score", cause)
        first, first_row = respondents.setdefault((trial.cohort, trial.respondent), (trial, row))
        if trial.excluded != first.excluded:
            problems.add(
                row,
                "excluded",
                f"it differs from {first_row.place}. A respondent is excluded as a whole: give "
                f"all rows of {shown(trial.respondent)} the same reason, or delete single trials.",
            )
    notes = _cohort_notes([trial for trial, _ in respondents.values()])
    notes += case_notes("dimensions", (trial.dimension for trial in trials))
    if unread_but_correct:
        notes.append(
            f"Marked correct although the status is not 'given': {some_rows(unread_but_correct)}."
        )
    if not any(_has_outcome(trial) for trial in trials):
        notes.append("No row has a value for correct, score or rating, so nothing can be scored.")
    return notes


def _drop_duplicates(
    trials: list[TrialRow], rows: list[Row], problems: Problems, notes: list[str]
) -> list[TrialRow]:
    """Keep one of the rows that are identical, and report those that disagree."""
    kept: dict[tuple[str, str, str, int], tuple[TrialRow, Row]] = {}
    copies = []
    for trial, row in zip(trials, rows, strict=True):
        identity = (trial.cohort, trial.respondent, trial.item, trial.repeat)
        first, first_row = kept.setdefault(identity, (trial, row))
        if first is trial:
            continue
        if first == trial:
            copies.append(row)
            continue
        problems.add(
            row,
            next(name for name in COLUMNS if getattr(trial, name) != getattr(first, name)),
            f"it differs from {first_row.place}, which is also respondent "
            f"{shown(trial.respondent)} on item {shown(trial.item)}, repeat {trial.repeat}.",
        )
        problems.advise(
            "If an item was answered more than once, number the answers in a column named repeat. "
            "Otherwise delete the row that is wrong."
        )
    if copies:
        notes.append(
            f"Left out as exact duplicates of earlier rows: {some_rows(copies)}. "
            "If they are further answers, number them in a column named repeat."
        )
    return [trial for trial, _ in kept.values()]


def _has_outcome(trial: TrialRow) -> bool:
    return any(value is not None for value in (trial.correct, trial.score, trial.rating))


def _cohort_notes(respondents: list[TrialRow]) -> list[str]:
    models = Counter(trial.cohort for trial in respondents if trial.kind is Kind.MODEL)
    notes = case_notes("cohorts", (trial.cohort for trial in respondents))
    if shared := [shown(cohort) for cohort, count in models.items() if count > 1]:
        notes.append(
            f"A model cohort has several respondents, which count as one model: {some(shared)}. "
            "Give different models a cohort each."
        )
    return notes


def _written(value: object) -> str:
    return str(int(value)) if isinstance(value, bool) else shown(str(value))


def _read_trials(files: Sequence[File], options: ImportOptions) -> Results:
    results = Results()
    for file in files:
        read = read_trial_file(file.open(), file.name, options.mapping, options.reading)
        results.rows += read.rows
        results.notes += [f"{file.name}: {note}" if files[1:] else note for note in read.notes]
    return results


def _is_trial_table(file: File) -> bool:
    header = r"\A(?=.*\bkind\b)(?=.*\bcohort\b)|\"cohort\"\s*:|>cohort<"
    return file.head.startswith("PAR1") or file.shows(header, r"\bkind\b", r"\bitem")


FORMAT = Format(
    "trials", "a trial table", _is_trial_table, _read_trials, priority=1, has_wording=False
)
