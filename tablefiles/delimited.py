"""CSV and TSV files as rows of text."""

import codecs
import contextlib
import csv
import io
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator, Set
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

from charset_normalizer import from_bytes

from tablefiles import limits
from tablefiles.cells import Row, shown
from tablefiles.errors import InputError, option
from tablefiles.header import SEARCHED_ROWS, find_header, known_count, width

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_NAMES = {
    "cp1252": "Windows-1252",
    "cp932": "Shift-JIS",
    "gb18030": "GB18030",
    "cp1251": "Windows-1251",
    "utf_16_le": "UTF-16",
    "utf_16_be": "UTF-16",
}
# Western text has a special character here and there, and hardly ever one of these bytes.
_OTHER_SCRIPT = re.compile(rb"[\x81-\x83\x88\x89\x8d\x8f\x90\x98\x9d]|[\x80-\xff]{4}")
_SPECIAL_STRETCH = re.compile(rb"[\x80-\xff][^\r\n\t,;\"]*")
_ADVICE = (
    f'Save it as "CSV UTF-8", or name its encoding, as in {option("encoding", "windows-1250")}.'
)


def decode(data: bytes, filename: str, encoding: str, notes: list[str]) -> str:
    """The file's text. An encoding that had to be guessed is named in `notes`."""
    encoding = encoding or next(
        (name for mark, name in _MARKS.items() if data.startswith(mark)), ""
    )
    if encoding:
        return _decode_as(data, filename, encoding)
    # Latin text in UTF-16 is valid UTF-8 too, with a zero in every other byte.
    is_wide = data.count(0) * 4 >= len(data)
    if not is_wide and _is_utf8(data):
        return _decode_as(data, filename, "utf-8")
    encoding = _guess(data, ["utf_16_le", "utf_16_be"]) if is_wide else _guess_code_page(data)
    if encoding not in _NAMES:
        raise InputError(f"{filename} is not text in an encoding that can be recognised. {_ADVICE}")
    text = _decode_as(data, filename, encoding)
    note = f"The file is not UTF-8 and was read as {_NAMES[encoding]}."
    if sample := re.search(r"\w{0,12}[^\x00-\x7f]\w{0,12}", text):
        note += f" If {shown(sample[0])} looks wrong, name the encoding with {option('encoding')}."
    notes.append(note)
    return text


@contextmanager
def rough_text(stream: IO[bytes]) -> Iterator[IO[str]]:
    """The stream as text to count rows in: separators are right, and letters may be garbled."""
    start = stream.read(4)
    stream.seek(0)
    unmarked = {0: "utf-16-be", 1: "utf-16-le"}.get(start.find(0), "utf-8")
    encoding = next((name for mark, name in _MARKS.items() if start.startswith(mark)), unmarked)
    text = io.TextIOWrapper(stream, encoding.replace("utf-8", "utf-8-sig"), "replace", newline="")
    try:
        yield text
    finally:
        text.detach().seek(0)


def _is_utf8(data: bytes) -> bool:
    """Whether it is UTF-8, even if damaged here and there: no other reading would be right."""
    text = data.decode("utf-8", "replace")
    damaged = text.count("\ufffd") - data.count("\ufffd".encode())
    return not damaged or damaged * 5 < len(text) - len(text.encode("ascii", "ignore"))


def _guess_code_page(data: bytes) -> str:
    # Given a whole table, the detector samples mostly ASCII and reads "don’t" as Shift-JIS.
    if not _OTHER_SCRIPT.search(data):
        return "cp1252"
    stretches = dict.fromkeys(_SPECIAL_STRETCH.findall(data))
    return _guess(b" ".join(stretches), ["cp932", "gb18030", "cp1251", "cp1252"])


def _guess(data: bytes, candidates: list[str]) -> str:
    best = from_bytes(data, cp_isolation=candidates, preemptive_behaviour=False).best()
    return best.encoding if best else ""


def _decode_as(data: bytes, filename: str, encoding: str) -> str:
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(f"{filename}, line {line}: this is not {encoding}. {_ADVICE}") from None
    except (LookupError, ValueError):
        raise InputError(
            f"{shown(encoding)} is not a known encoding. "
            "Usual ones are utf-8, utf-16, windows-1252 and shift-jis."
        ) from None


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
