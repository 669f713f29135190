"""An uploaded file between its preview and its import, and the options for reading it.

It is kept for a day at most, and only until the next erasure: nothing says who is in a file that
has not been imported, so it may hold whoever is erased.
"""

import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from django import forms
from django.conf import settings
from django.core import signing
from django.db import transaction

from participants.models import Erasure
from studies.jobs.kinds import periodic
from tablefiles.errors import InputError
from tablefiles.table import ReadOptions

KEEP_SECONDS = 24 * 60 * 60


def keep_upload(chunks: Iterable[bytes], filename: str, user_id: object) -> str:
    """Returns a ticket that only this user can redeem."""
    name = secrets.token_hex(16) + _erasures_so_far()
    with (_folder() / name).open("wb") as file:
        file.writelines(chunks)
    return signing.dumps([name, filename], salt=f"upload/{user_id}")


def find_upload(ticket: str, user_id: object) -> tuple[Path, str]:
    """Where the file is, and the name that it was uploaded under."""
    try:
        name, filename = signing.loads(ticket, salt=f"upload/{user_id}")
    except signing.BadSignature:
        name = filename = "missing"
    delete_old_uploads()
    if not (_folder() / name).exists():
        raise InputError(
            "That upload is imported already, or has expired. Choose the file again. Uploads are "
            "kept for a day, or until anybody's data is erased."
        )
    return _folder() / name, filename


@periodic(seconds=3)
def delete_old_uploads() -> None:
    """An abandoned file of results may hold names and addresses."""
    uploads = list(_folder().iterdir())
    ending = _erasures_so_far() if uploads else ""
    for upload in uploads:
        with suppress(FileNotFoundError):
            if upload.suffix != ending or time.time() - upload.stat().st_mtime > KEEP_SECONDS:
                upload.unlink()


def forget_erased(**signal: object) -> None:
    transaction.on_commit(delete_old_uploads, robust=True)


def _erasures_so_far() -> str:
    """As the ending of a file's name, so that any process can tell that the file is outdated."""
    return f".{Erasure.objects.count()}"


def _folder() -> Path:
    folder = Path(settings.DATA_DIR) / "uploads"
    folder.mkdir(exist_ok=True)
    return folder


class ReadingForm(forms.Form):
    numeric_answers = forms.ChoiceField(
        label="A number as the answer means",
        required=False,
        choices=[
            ("", "Ask me if it is unclear"),
            ("from-0", "the option's position, from 0"),
            ("from-1", "the option's position, from 1"),
            ("text", "the option's text"),
        ],
    )
    decimal = forms.ChoiceField(
        label="Decimal mark",
        required=False,
        choices=[("", "Detect"), (".", "Point: 1.5"), (",", "Comma: 1,5")],
    )
    delimiter = forms.ChoiceField(
        label="Column separator",
        required=False,
        choices=[("", "Detect"), (",", "Comma"), (";", "Semicolon"), ("tab", "Tab"), ("|", "Bar")],
    )
    encoding = forms.CharField(required=False, help_text="Such as cp1252 or shift_jis.")
    sheet = forms.CharField(required=False)

    def reading(self) -> ReadOptions:
        names = ReadingForm.base_fields
        return ReadOptions(**{name: self.cleaned_data.get(name, "") for name in names})
