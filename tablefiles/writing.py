"""Write tables and other result files: whole or not at all, and with users' text kept as text."""

import csv
import io
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, Any
from zipfile import ZIP_DEFLATED, ZipFile

from tablefiles.cells import Number
from tablefiles.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

Written = Callable[[Any], str]

NOTE_SUFFIX = ".unfinished"
_RISKY = re.compile(r"'*[=+\-@\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def escape_cell(text: str) -> str:
    """Put an apostrophe before a would-be formula. `unescape_cell` restores any text exactly."""
    if _RISKY.match(text) and not _PLAIN_NUMBER.fullmatch(text):
        return "'" + text
    return text


def unescape_cell(text: str) -> str:
    if text.startswith("'") and escape_cell(text[1:]) == text:
        return text[1:]
    return text


def csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """Each row as a line of CSV that ends in CR LF. None and NaN are empty; True is 1."""
    buffer = io.StringIO(newline="")
    writer = csv.writer(buffer)
    for row in rows:
        writer.writerow(map(_csv_cell, row))
        yield buffer.getvalue()
        buffer.seek(0)
        buffer.truncate()


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    return "".join(csv_lines(rows))


def _value_text(value: object) -> str:
    return "" if (cell := _csv_cell(value)) is None else str(cell)


def csv_of_columns(columns: "Iterable[pa.Array]", written: Written = _value_text) -> bytes:
    """What `csv_lines` gives for the rows of these columns, of which there are at least two.
    `written` spells the values that are not text."""
    import pyarrow as pa
    from pyarrow import compute

    # A column that is the same in every row becomes part of the text between its neighbours.
    pieces: list[Any] = []
    between, count = "", 0
    for position, column in enumerate(columns):
        cells, count = _csv_cells(column, written), len(column)
        between += "," if position else ""
        if isinstance(cells, str):
            between += cells
        else:
            pieces, between = [*pieces, between, cells], ""
    if not pieces:
        return f"{between}\r\n".encode() * count
    lines = compute.binary_join_element_wise(*pieces, f"{between}\r\n", "")
    whole = compute.binary_join(pa.ListArray.from_arrays([0, count], lines), "")
    return bytes(whole[0].as_buffer())


def _csv_cells(column: "pa.Array", written: Written) -> "pa.Array | str":
    """Each row's cell, or the one that all share. Each distinct value is written once."""
    import pyarrow as pa
    from pyarrow import compute

    if column.null_count == len(column):
        return ""
    is_coded = pa.types.is_dictionary(column.type)
    encoded = (column.indices if is_coded else column).dictionary_encode("encode")
    values = column.dictionary.take(encoded.dictionary) if is_coded else encoded.dictionary
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        texts = values.cast("string").fill_null("")
        special = compute.match_substring_regex(texts, r"""^['=+\-@\t]|[",\r\n]""")
        if special.true_count:
            lines = csv_lines([text] for text in texts.filter(special).to_pylist())
            quoted = pa.array([line.removesuffix("\r\n") for line in lines], pa.string())
            texts = compute.replace_with_mask(texts, special, quoted)
    else:
        cells = ["" if value is None else written(value) for value in values.to_pylist()]
        texts = pa.array(cells, pa.string())
    return str(texts[0].as_py()) if len(texts) == 1 else texts.take(encoded.indices)


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        return value if isinstance(value, Number) else escape_cell(str(value))
    if isinstance(value, bool):
        return int(value)
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return None if value != value else value


def zipped(files: Mapping[str, bytes], *, quickly: bool = False) -> bytes:
    file = io.BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1 if quickly else None) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def write_text(path: Path, chunks: Iterable[str]) -> None:
    write_bytes(path, (chunk.encode() for chunk in chunks))


def write_bytes(path: Path, chunks: Iterable[bytes]) -> None:
    """Write a file, which appears whole or not at all."""
    with _unfinished(path) as partial:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file to write.")
        if path.exists() and not path.is_file():  # such as /dev/stdout, which cannot be replaced
            _write(path, chunks)
        else:
            _write(partial, chunks)
            partial.replace(path.resolve())


def write_folder(path: Path, files: dict[str, bytes]) -> None:
    """Fill an empty or new folder, but only once every file could be written."""
    with _unfinished(path) as partial:
        for name, content in files.items():
            _write(partial / name, [content])
        path.mkdir(exist_ok=True)
        for part in partial.iterdir():
            shutil.move(part, path)


@contextmanager
def partial_beside(path: Path) -> Iterator[Path]:
    """A hidden name beside `path` to write to first. Whatever is left under it is deleted. A note
    in the temporary folder names it, for whoever clears up if this process is killed."""
    target = path.resolve()
    partial = target.parent / f".{target.name}.{secrets.randbelow(10**12)}.partial"
    with NamedTemporaryFile(suffix=NOTE_SUFFIX, buffering=0) as note:
        note.write(bytes(partial))
        try:
            yield partial
        finally:
            delete_partial(partial)


def delete_partial(partial: Path) -> None:
    """A folder or a file, with the logs that SQLite keeps beside a database."""
    shutil.rmtree(partial, ignore_errors=True)
    for suffix in ("-wal", "-shm", "-journal", ""):
        with suppress(OSError):
            Path(f"{partial}{suffix}").unlink()


@contextmanager
def _unfinished(path: Path) -> Iterator[Path]:
    try:
        with partial_beside(path) as partial:
            yield partial
    except BrokenPipeError:
        raise
    except (FileExistsError, NotADirectoryError) as error:
        raise InputError(f"Cannot write {path}: part of that path is a file.") from error
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(chunks)
