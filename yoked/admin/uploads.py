"""Keep an uploaded file between its preview and its import."""

import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.core import signing

from items.errors import InputError
from studies.jobs.kinds import periodic

KEEP_SECONDS = 24 * 60 * 60


def keep_upload(chunks: Iterable[bytes], filename: str, user_id: object) -> str:
    """Returns a ticket that only this user can redeem."""
    name = secrets.token_hex(16)
    with (_folder() / name).open("wb") as file:
        file.writelines(chunks)
    return signing.dumps([name, filename], salt=f"upload/{user_id}")


def find_upload(ticket: str, user_id: object) -> tuple[Path, str]:
    """Where the file is, and the name that it was uploaded under."""
    try:
        name, filename = signing.loads(ticket, salt=f"upload/{user_id}")
    except signing.BadSignature:
        name = filename = "missing"
    if not (_folder() / name).exists():
        raise InputError("That upload is imported already, or has expired. Choose the file again.")
    return _folder() / name, filename


@periodic(seconds=3)
def delete_old_uploads() -> None:
    """An abandoned file of results may hold names and addresses."""
    for upload in _folder().iterdir():
        with suppress(FileNotFoundError):
            if time.time() - upload.stat().st_mtime > KEEP_SECONDS:
                upload.unlink()


def _folder() -> Path:
    folder = Path(settings.DATA_DIR) / "uploads"
    folder.mkdir(exist_ok=True)
    return folder
