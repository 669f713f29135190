"""Norms that are published as counts: for each item, how many answered and how many were right.

Each becomes one row of the trial table, whose `score` is the share of `n_counted` that were right.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from studies.imports.results import File, FileFormat, FileResults, ImportOptions
from studies.imports.trial_file import read_trial_files
from tablefiles.cells import CellError, Problems
from tablefiles.errors import InputError, option
from tablefiles.mapping import Source, columns_named, list_columns
from tablefiles.numbers import NumberReader
from tablefiles.table import FileTable

if TYPE_CHECKING:
    from tablefiles.by_column import Coded

_COUNTS = {"n": 1, "n_correct": 0}  # the least that each may be
EVERYONE = "counts"


def _shares(
    options: ImportOptions, table: FileTable, problems: Problems
) -> "tuple[dict[str, Coded], list[Source]]":
    from tablefiles.by_column import Coded

    sources = {}
    for field in _COUNTS:
        if not (options.mapping.get(field) or columns_named(table.columns, [field])):
            raise InputError(
                f"{table.filename} has no column for: {field}. {list_columns(table)} "
                f"Name one with {option('map', f'{field}=COLUMN')}."
            )
        sources[field] = Source(table, field, options.mapping.get(field) or field)
    cells = (source.cell(row) for source in sources.values() for row in table.rows)
    numbers = NumberReader(cells, table.delimiter, options.reading.decimal)
    answered, shares = [], []
    for row in table.rows:
        counts = []
        for field, source in sources.items():
            try:
                if (count := numbers.whole(source.cell(row), low=_COUNTS[field])) is None:
                    raise CellError("it is empty. Leave out an item that nobody answered.")
                counts.append(count)
            except CellError as error:
                problems.add(row, source.name, str(error))
        if len(counts) < len(sources):
            continue
        n, right = counts
        if right > n:
            problems.add(row, sources["n_correct"].name, f"{right:,} is more than its n, {n:,}.")
        answered.append(n)
        shares.append(right / n)
    problems.raise_any()
    return {"n_counted": Coded.of(answered), "score": Coded.of(shares)}, [*sources.values()]


def _read(files: Sequence[File], options: ImportOptions) -> FileResults:
    # A grade of the file's own would be a share, or contradict the counts.
    fixed = {"respondent": f"={EVERYONE}", "correct": "", "score": ""}
    mapping = {name: source for name, source in options.mapping.items() if name not in _COUNTS}
    stated = replace(options, mapping=mapping | fixed)
    return read_trial_files(files, stated, partial(_shares, options))


def _has_counts(file: File) -> bool:
    """A trial table may have such columns too, but it names who answered."""
    who = "(respondent|participant)"
    header = rf"\A(.*\n){{0,9}}(?=.*\bn\b)(?=.*\bn[ _]correct\b)(?=.*\bitem)(?!.*\b{who})"
    keyed = file.shows(r'[">]n["<]', r'[">]n[ _]correct["<]', r'[">]item')
    return file.shows(header) or (keyed and not file.shows(f'[">]{who}'))


FORMAT = FileFormat(
    "counts",
    "counts for each item",
    _has_counts,
    _read,
    priority=2,
    has_confidence_scale=True,
    has_design=True,
)
