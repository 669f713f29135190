"""The one table reader: CSV, TSV, xlsx, Parquet, JSON or JSON Lines in, columns and rows out."""

import io
import re
import stat
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from tempfile import SpooledTemporaryFile
from typing import IO

from tablefiles import limits
from tablefiles.cells import FileRow, Problems, shown, storage_fault
from tablefiles.delimited import decode, measure_delimited, read_delimited, rough_text
from tablefiles.errors import InputError, option
from tablefiles.header import spellings, split_header
from tablefiles.json_rows import measure_json, read_json
from tablefiles.parquet import read_parquet

Content = bytes | Path | IO[bytes]
"""A file's contents. Only a path or a stream lets too large a table be refused unloaded."""

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old Excel workbook (xls) or one with a password",
    b"%PDF-": "a PDF document",
    b"\x1f\x8b": "compressed with gzip",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"$FL2": "an SPSS file",
}
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]])')


@dataclass(frozen=True)
class ReadOptions:
    """What a user may state about a file. An empty value means "detect it"."""

    encoding: str = ""
    delimiter: str = ""
    decimal: str = ""  # "." or ","
    sheet: str = ""

    def __post_init__(self) -> None:
        try:
            b"text".decode(self.encoding or "utf-8", "replace")
        except (LookupError, ValueError):
            raise InputError(
                f"{shown(self.encoding)} is not a known encoding. "
                "Usual ones are utf-8, utf-16, windows-1252 and shift-jis."
            ) from None
        if self.decimal not in ("", ".", ","):
            raise InputError(f'{option("decimal")} is "." or ",", not {shown(self.decimal)}.')


DETECT = ReadOptions()


@dataclass
class FileTable:
    """A file's columns and rows, with notes on what was skipped or guessed."""

    filename: str
    columns: list[str]
    rows: list[FileRow]
    notes: list[str] = field(default_factory=list)
    delimiter: str = ""  # of CSV and TSV only
    is_json: bool = False  # or Parquet with lists: a cell may be a list or an object


def open_content(content: Content) -> IO[bytes]:
    """A stream that can be read more than once. The caller closes it."""
    if isinstance(content, bytes):
        return io.BytesIO(content)
    if not isinstance(content, Path):
        return content
    try:
        status = content.stat()
        if stat.S_ISDIR(status.st_mode):
            raise InputError(f"{content} is a folder. Name a file in it.")
        limits.check_file_size(status.st_size, str(content))
        if stat.S_ISREG(status.st_mode):
            return content.open("rb")
        with content.open("rb") as pipe:
            return copied(pipe, str(content))
    except FileNotFoundError:
        raise InputError(f"{content} does not exist. Check the name and the folder.") from None
    except PermissionError:
        raise InputError(
            f"There is no permission to read {content}. If another program has it open, close it."
        ) from None
    except OSError as error:
        raise InputError(f"{content} cannot be read: {error.strerror}.") from None


def copied(stream: IO[bytes], filename: str) -> IO[bytes]:
    """A temporary copy of a stream whose size is not known for certain."""
    copy = SpooledTemporaryFile(20 * limits.MEGABYTE)  # noqa: SIM115
    while piece := stream.read(limits.MEGABYTE):
        copy.write(piece)
        limits.check_file_size(copy.tell(), filename)
    copy.seek(0)
    return copy


def read_file(content: Content) -> bytes:
    with open_content(content) as stream:
        return stream.read()


def read_table(
    content: Content, filename: str, known_columns: Collection[str], options: ReadOptions = DETECT
) -> FileTable:
    """Read a table with at least one row. `known_columns` help to find its header and sheet."""
    known = {name for column in known_columns for name in spellings(column)}
    table = FileTable(filename, [], [])
    with open_content(content) as stream:
        start, size = stream.read(8), stream.seek(0, io.SEEK_END)
        stream.seek(0)
        limits.check_file_size(size, filename)
        if not size:
            raise InputError(f"{filename} is empty.")
        for signature, kind in _OTHER_FORMATS.items():
            if start.startswith(signature):
                raise InputError(f"{filename} is {kind}. Save the table as CSV or plain xlsx.")
        if start.startswith(b"PAR1"):
            table.columns, table.rows, table.is_json = read_parquet(stream, size, filename)
        elif start.startswith(b"PK\x03\x04"):
            from tablefiles.workbook import read_workbook  # openpyxl is slow to import

            rows = read_workbook(stream, size, filename, known, options.sheet, table.notes)
            table.columns, table.rows = split_header(rows, known, filename, table.notes)
        else:
            if size > limits.SMALL_BYTES:
                _measure(stream, filename, known, options)
            text = decode(stream.read(), filename, options.encoding, table.notes)
            _read_text(text, table, known, options)
    if not table.rows:
        raise InputError(f"{filename} has no rows of data. It needs a header and rows below it.")
    _check_cells(table)
    return table


def _is_json(text: str, filename: str) -> bool:
    suffix = PurePath(filename).suffix.lower()
    return suffix in (".json", ".jsonl", ".ndjson") or bool(_JSON_START.match(text))


def _measure(stream: IO[bytes], filename: str, known: set[str], options: ReadOptions) -> None:
    """Refuse a table that is past a limit, holding only a piece of it at a time."""
    with rough_text(stream, options.encoding) as text:
        is_json = _is_json(text.read(10_000), filename)
        text.seek(0)
        if is_json:
            measure_json(text, filename)
        else:
            measure_delimited(text, filename, known, options.delimiter)


def _read_text(text: str, table: FileTable, known: set[str], options: ReadOptions) -> None:
    name = table.filename
    table.is_json = _is_json(text, name)
    if table.is_json:
        table.columns, table.rows = read_json(text, name, known, table.notes)
    else:
        rows, table.delimiter = read_delimited(text, name, known, options.delimiter)
        table.columns, table.rows = split_header(rows, known, name, table.notes, table.delimiter)


def _check_cells(table: FileTable) -> None:
    problems = Problems(table.filename)
    for column in table.columns:
        if fault := storage_fault(column):
            raise InputError(f"{table.filename}, column name {shown(column)}: {fault}")
    for row in table.rows:
        try:
            suspect = bool(storage_fault("".join(row.cells)))  # type: ignore[arg-type]
        except TypeError:  # the row holds a list or an object
            suspect = True
        if suspect:
            for column, cell in zip(table.columns, row.cells, strict=True):
                if fault := storage_fault(cell):
                    problems.add(row, column, fault)
    problems.raise_any()
