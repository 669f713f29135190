"""Write tables and other result files: whole or not at all, and with users' text kept as text."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from tablefiles.errors import InputError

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


def write_text(path: Path, chunks: Iterable[str]) -> None:
    write_bytes(path, (chunk.encode() for chunk in chunks))


def write_bytes(path: Path, chunks: Iterable[bytes]) -> None:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file to write.")
        if path.exists() and not path.is_file():  # such as /dev/stdout, which cannot be replaced
            _write(path, chunks)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
        try:
            _write(partial, chunks)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except (FileExistsError, NotADirectoryError) as error:
        raise InputError(f"Cannot write {path}: part of that path is a file.") from error
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(chunks)
