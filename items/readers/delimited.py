"""CSV and TSV text as rows."""

import contextlib
import csv
import io
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator, Set
from functools import partial
from typing import IO, Any

from items.errors import InputError
from items.readers import limits
from items.readers.cells import Row, shown
from items.readers.header import SEARCHED_ROWS, find_header, known_count, width

_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|"}
_DECLARATION = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_SAMPLE_LENGTH = 200_000


def read_delimited(text: str, filename: str, known: Set[str], given: str) -> tuple[list[Row], str]:
    """The rows that are not empty, and the delimiter."""
    text = text.removesuffix("\x1a")  # the end-of-file mark of older Windows programs
    start, delimiter, spaced = _layout(text[:_SAMPLE_LENGTH], filename, known, given)
    lines = io.StringIO(text[start:], newline="")
    return list(itertools.starmap(Row, _rows(lines, filename, delimiter, spaced))), delimiter


def measure_delimited(text: IO[str], filename: str, known: Set[str], given: str) -> None:
    """Go through the rows without keeping them, to refuse a table that is past a limit."""
    start, delimiter, spaced = _layout(text.read(_SAMPLE_LENGTH), filename, known, given)
    text.seek(0)
    text.read(start)
    lines = iter(partial(text.readline, limits.PIECE), "")
    deque(_rows(lines, filename, delimiter, spaced), maxlen=0)


def _layout(sample: str, filename: str, known: Set[str], given: str) -> tuple[int, str, bool]:
    """Where the rows start, their delimiter, and whether a space follows it."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_LENGTH + 1))
    start, delimiter = 0, _named_delimiter(given)
    if declared := _DECLARATION.match(sample):
        start, delimiter = declared.end(), delimiter or declared[1]
    sample = sample[start:]
    if not delimiter:
        usual = "\t" if filename.lower().endswith((".tsv", ".tab")) else ","
        delimiter = max([usual, *_DELIMITERS.values()], key=lambda d: _fit(sample, d, known))
    return start, delimiter, _is_spaced(sample, delimiter, known)


def _named_delimiter(given: str) -> str:
    delimiter = {**_DELIMITERS, "\\t": "\t"}.get(given.lower(), given)
    if len(delimiter) > 1 or delimiter in ('"', "\r", "\n"):
        raise InputError(
            f"{shown(given)} cannot be a delimiter. "
            f"Give one character, or one of: {', '.join(_DELIMITERS)}."
        )
    return delimiter


def _top_rows(sample: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter)
    rows: list[Row] = []
    # A fault here is reported, with its place, when the whole file is read.
    with contextlib.suppress(csv.Error):
        filled = (Row(0, list(cells)) for cells in reader if "".join(cells).strip())
        rows.extend(itertools.islice(filled, SEARCHED_ROWS))
    return rows


def _fit(sample: str, delimiter: str, known: Set[str]) -> tuple[int, int, int]:
    """Rank a delimiter by the known columns it reveals, then by how even the rows come out."""
    rows = _top_rows(sample, delimiter)
    if not rows:
        return 0, 0, 0
    start = find_header(rows, known)
    header = rows[start]
    if len(header.cells) == 1 and any(other in header.cells[0] for other in _DELIMITERS.values()):
        return 0, 0, 0
    even = sum(len(row.cells) == len(header.cells) for row in rows[start:])
    named = known_count(header, known)
    return named, even if named or len(header.cells) > 1 else 0, width(header)


def _is_spaced(sample: str, delimiter: str, known: Set[str]) -> bool:
    """Whether the file was typed with a space after each delimiter, as its header shows."""
    rows = _top_rows(sample, delimiter)
    names = rows[find_header(rows, known)].cells[1:] if rows else []
    return any(str(name).startswith(" ") for name in names)


def _rows(
    lines: Iterable[str], filename: str, delimiter: str, spaced: bool
) -> Iterator[tuple[int, list[Any], int]]:
    """The number, cells and line of each row that is not empty."""
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    number, line, widest, count = 1, 1, 0, 0
    try:
        for cells in reader:
            if "".join(cells).strip():
                if len(cells) > widest:
                    widest = len(cells)
                limits.check_shape(count, widest, filename)
                count += 1
                yield number, cells, line
            number, line = number + 1, reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            cause = (
                f"a cell is longer than the limit of {limits.MAX_CELL_LENGTH:,} characters, "
                "or it opens a double quote that is never closed."
            )
        else:
            cause = (
                "a cell opens a double quote that is not closed at the cell's end. Close it, and "
                'write a quote inside a quoted cell twice, as in "She said ""no"" to him".'
            )
        raise InputError(f"{filename}, {Row(number, [], line).place}: {cause}") from None
