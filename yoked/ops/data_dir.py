"""The folder that holds the SQLite file, the generated secret and uploads."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.files import locks

from tablefiles.errors import InputError


def open_data_dir() -> Path:
    folder = Path(os.environ.get("YOKED_DATA_DIR") or "~/.yoked").expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "lock").touch()
    except OSError as error:
        raise InputError(
            f"Cannot use {folder} as the data folder: {error.strerror}. "
            "Set YOKED_DATA_DIR to a folder that you can write to."
        ) from error
    return folder


@contextmanager
def exclusively(folder: Path) -> Iterator[None]:
    """Keep two commands that start together from both setting the folder up."""
    with (folder / "lock").open("a") as file:
        locks.lock(file, locks.LOCK_EX)
        try:
            yield
        finally:
            locks.unlock(file)


def stored_secret(folder: Path) -> str:
    path = folder / "secret"
    with exclusively(folder):
        if not path.exists() or not path.stat().st_size:
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(48), encoding="ascii")
        return path.read_text(encoding="ascii").strip()
