"""The trial table as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import attrgetter

from studies.trial_table.table import COLUMNS, TrialRow
from tablefiles.writing import escape_cell

_values = attrgetter(*COLUMNS)


def csv_lines(rows: Iterable[TrialRow]) -> Iterator[str]:
    return csv_records(COLUMNS, map(_values, rows))


def csv_records(header: Sequence[str], lines: Iterable[Sequence[object]]) -> Iterator[str]:
    """The header and then one record for each line, each with its line ending."""
    buffer = io.StringIO(newline="")
    writer = csv.writer(buffer)
    for values in chain([header], lines):
        writer.writerow(map(_cell, values))
        yield buffer.getvalue()
        buffer.seek(0)
        buffer.truncate()


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "1" if value else "0"
    if isinstance(value, str):
        return escape_cell(str(value))
    return str(value)
