"""A table's cells by column, and a quick reader for CSV or TSV that needs no mending.

The quick reader gives the same table as `read_table`, or nothing. Whatever is unusual about a file
is left to that one, so that there is one set of notes and refusals.
"""

import codecs
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import IO, Any, NamedTuple, overload

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute, csv

from tablefiles import limits
from tablefiles.cells import FileRow, storage_fault
from tablefiles.errors import InputError
from tablefiles.formats.delimited import SAMPLE_LENGTH, layout, top_rows
from tablefiles.header import spellings, split_header
from tablefiles.table import Content, FileTable, ReadOptions, is_json, open_content, read_table


class Coded(NamedTuple):
    """A column, as values and the position of each row's among them."""

    values: list[Any]
    codes: NDArray[Any]

    @classmethod
    def of(cls, cells: Iterable[Any]) -> "Coded":
        """A number that a file stored as a number stays apart from the same text."""
        seen: dict[tuple[type, Any], int] = {}
        codes = [seen.setdefault((type(cell), cell), len(seen)) for cell in cells]
        return cls([cell for _, cell in seen], np.array(codes, np.min_scalar_type(len(seen))))

    def merged(self) -> "Coded":
        """With each value once."""
        once = Coded.of(self.values)
        return Coded(once.values, once.codes[self.codes])

    def cells(self) -> list[Any]:
        return [self.values[code] for code in self.codes.tolist()]

    def where(self, flags: Iterable[object]) -> NDArray[np.bool_]:
        """For each row, the flag of its value."""
        return np.array([*map(bool, flags)], dtype=bool).take(self.codes)


def read_by_column(
    content: Content, filename: str, known_columns: Collection[str], options: ReadOptions
) -> FileTable:
    """As `read_table`, for a reader that goes on with `column_of`."""
    known = {name for column in known_columns for name in spellings(column)}
    with open_content(content) as stream:
        try:
            table = _read_plain(stream, filename, known, options)
        except (InputError, UnicodeDecodeError, pa.ArrowInvalid):
            table = None
        stream.seek(0)
        return table or read_table(stream, filename, known_columns, options)


def column_of(table: FileTable, position: int) -> Coded:
    """Of a table whose cells are all text."""
    if isinstance(table.rows, _Rows):
        return table.rows.columns[position]
    return Coded.of(row.cells[position] for row in table.rows)


class _Rows(Sequence[FileRow]):
    """Those below a header in the first line. Each is made when it is asked for."""

    def __init__(self, columns: list[Coded]) -> None:
        self.columns = columns

    @cached_property
    def _lines(self) -> NDArray[Any]:
        heights = np.ones(len(self), dtype=np.intp)
        for values, codes in self.columns:
            heights += np.array([len(_LINE_END.findall(cell)) for cell in values])[codes]
        return 2 + np.cumsum(heights) - heights

    @overload
    def __getitem__(self, at: int) -> FileRow: ...
    @overload
    def __getitem__(self, at: slice) -> list[FileRow]: ...
    def __getitem__(self, at: int | slice) -> FileRow | list[FileRow]:
        if isinstance(at, slice):
            return [self[each] for each in range(len(self))[at]]
        cells = [values[codes[at]] for values, codes in self.columns]
        return FileRow(range(len(self))[at] + 2, cells, int(self._lines[at]))

    def __iter__(self) -> Iterator[FileRow]:
        for start in range(0, len(self), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            columns = (Coded(values, codes[part]).cells() for values, codes in self.columns)
            rows = zip(self._lines[part].tolist(), *columns, strict=True)
            for number, (line, *cells) in enumerate(rows, start + 2):
                yield FileRow(number, cells, line)

    def __len__(self) -> int:
        return len(self.columns[0].codes)


_ROWS_AT_ONCE = 10_000
_LINE_END = re.compile(r"\r\n?|\n")
_LONE_RETURN = re.compile(rb"\r(?!\n)")
_TEXT = pa.dictionary(pa.int32(), pa.string())


def _read_plain(
    stream: IO[bytes], filename: str, known: set[str], options: ReadOptions
) -> FileTable | None:
    """If it is UTF-8 within the limits, its first line is the header, and each further row is
    filled, as long as the header and no repeat of it."""
    limits.check_file_size(stream.seek(0, io.SEEK_END), filename)
    stream.seek(0)
    decoder = codecs.getincrementaldecoder("utf-8-sig")()
    sample = decoder.decode(stream.read(4 * SAMPLE_LENGTH + 3))[:SAMPLE_LENGTH]
    first_line = sample.partition("\n")[0].removesuffix("\r")
    if options.encoding not in ("", "utf-8") or options.no_header or is_json(sample, filename):
        return None
    if not first_line.replace("\t", "").isprintable():  # as in a format that is not text
        return None
    start, delimiter, spaced = layout(sample, filename, known, options.delimiter)
    top, header = top_rows(sample, delimiter), top_rows(first_line, delimiter)
    if start or spaced or delimiter not in ",;\t|" or not top or header != top[:1]:
        return None
    notes: list[str] = []
    names, _ = split_header(top, known, filename, notes, delimiter)
    if notes or len(names) != len(header[0].cells) or any(map(storage_fault, names)):
        return None
    stream.seek(0)
    lines = sum(piece.count(b"\n") for piece in iter(partial(stream.read, limits.PIECE), b""))
    limits.check_shape(lines, len(names), filename)
    stream.seek(0)
    if not _is_strict(stream.readline().removeprefix(codecs.BOM_UTF8), delimiter):
        return None
    if not (columns := _columns(stream, len(names), delimiter)):
        return None
    blank = repeated = np.ones(len(columns[0].codes), dtype=bool)
    for name, column in zip(header[0].cells, columns, strict=True):
        if any(map(storage_fault, column.values)):
            return None
        if blank.any() or repeated.any():
            blank = blank & column.where(not cell.strip() for cell in column.values)
            repeated = repeated & column.where(cell == name for cell in column.values)
    if blank.any() or repeated.any() or columns[-1].values[columns[-1].codes[-1]].endswith("\x1a"):
        return None
    return FileTable(filename, names, _Rows(columns), delimiter=delimiter)


def _is_strict(piece: bytes, delimiter: str) -> bool:
    """Whether its quotes and line ends are as they should be. Arrow's reader lets others pass."""
    if b'"' not in piece:
        return not _LONE_RETURN.search(piece)
    cell = rf'(?:"(?:[^"]|"")*"|[^"{delimiter}\r\n]*)'
    strict = rf"\A{cell}(?:(?:[{delimiter}]|\r?\n){cell})*\z"
    return bool(compute.match_substring_regex(pa.array([piece]), strict)[0].as_py())


def _columns(stream: IO[bytes], count: int, delimiter: str) -> list[Coded] | None:
    names = [str(position) for position in range(count)]
    parts: list[list[tuple[pa.Array, NDArray[Any]]]] = [[] for _ in names]
    while piece := _whole_rows(stream):
        unusual = len(piece) > 2 * limits.PIECE or piece.startswith(codecs.BOM_UTF8)
        if unusual or not _is_strict(piece, delimiter):
            return None
        table = csv.read_csv(
            pa.BufferReader(piece),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(piece) + 1),
            csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, _TEXT)),
        )
        for own, column in zip(parts, table.columns, strict=True):
            for chunk in column.chunks:
                narrow = np.min_scalar_type(len(chunk.dictionary))
                own.append((chunk.dictionary, chunk.indices.to_numpy().astype(narrow)))
    return [*map(_joined, parts)] if parts[0] else None


def _whole_rows(stream: IO[bytes]) -> bytes:
    """The next piece, which ends with a line outside quotes, unless it gets too long for that."""
    lines = [stream.read(limits.PIECE // 2) + stream.readline(2 * limits.PIECE)]
    quotes, size = lines[0].count(b'"'), len(lines[0])
    while quotes % 2 and size <= 2 * limits.PIECE and (line := stream.readline(2 * limits.PIECE)):
        lines.append(line)
        quotes, size = quotes + line.count(b'"'), size + len(line)
    return b"".join(lines).rstrip(b"\r\n") + b"\n" if _at_end(stream) and size else b"".join(lines)


def _at_end(stream: IO[bytes]) -> bool:
    if following := stream.read(1):
        stream.seek(-1, io.SEEK_CUR)
    return not following


def _joined(parts: list[tuple[pa.Array, NDArray[Any]]]) -> Coded:
    encoded = pa.concat_arrays([values for values, _ in parts]).dictionary_encode()
    places = encoded.indices.to_numpy().astype(np.min_scalar_type(len(encoded.dictionary)))
    starts = np.cumsum([0, *(len(values) for values, _ in parts)])
    codes = [places[start:][own] for start, (_, own) in zip(starts, parts, strict=False)]
    return Coded(encoded.dictionary.to_pylist(), np.concatenate(codes))
