"""Bytes to text."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from charset_normalizer import from_bytes

from items.errors import InputError
from items.readers.cells import shown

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
_ADVICE = 'Save it as "CSV UTF-8", or name its encoding, as in --encoding windows-1250.'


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
        note += f" If {shown(sample[0])} looks wrong, name the encoding with --encoding."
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
