"""Codes that a person can copy by hand: private codes, invitations and guardians' codes."""

import hashlib
import re
import secrets
import unicodedata
from uuid import UUID

from studies.models import Cohort

_CHARACTERS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"  # none that is mistaken for another
_LENGTH = 16  # 79 bits, which is beyond guessing, so wrong tries need no limit


def random_characters(count: int) -> str:
    return "".join(secrets.choice(_CHARACTERS) for _ in range(count))


def new_code() -> str:
    return tidy_code(random_characters(_LENGTH))


def tidy_code(typed: str) -> str:
    """The code in groups of four, however it was typed or pasted, or "" if it cannot be one."""
    text = unicodedata.normalize("NFKC", typed).rpartition("#")[2].upper()
    text = re.sub("[^0-9A-Z]", "", text)
    return (
        "-".join(re.findall("....", text))
        if re.fullmatch(f"[{_CHARACTERS}]{{{_LENGTH}}}", text)
        else ""
    )


def digest(cohort: Cohort, code: str) -> str:
    return digest_under(cohort.uuid, code)


def digest_under(cohort_id: UUID, code: str) -> str:
    return hashlib.sha256(f"{cohort_id}/{code}".encode()).hexdigest()
