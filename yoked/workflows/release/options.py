"""What the researchers say about a release."""

from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator

from tablefiles.errors import InputError

LICENCES = {
    "CC-BY-4.0": "https://creativecommons.org/licenses/by/4.0/",
    "CC0-1.0": "https://creativecommons.org/publicdomain/zero/1.0/",
    "CC-BY-SA-4.0": "https://creativecommons.org/licenses/by-sa/4.0/",
    "CC-BY-NC-4.0": "https://creativecommons.org/licenses/by-nc/4.0/",
}
DEFAULT_LICENCE = "CC-BY-4.0"
STATEMENT = "consent of the people who were not asked separately covers publishing their answers"


@dataclass(frozen=True)
class ReleaseOptions:
    licence: str = DEFAULT_LICENCE
    creators: tuple[str, ...] = ()
    url: str = ""
    free_text: bool = False
    consent_covers_publication: bool = False  # the researcher makes STATEMENT

    def __post_init__(self) -> None:
        try:
            if self.url:
                URLValidator(["http", "https"])(self.url)
        except ValidationError as error:
            raise InputError(
                "The release's address must look like https://osf.io/abcde."
            ) from error

    def describe(self) -> str:
        text = f"A release {'with' if self.free_text else 'without'} participants' free text."
        return f"{text} Stated that the {STATEMENT}." if self.consent_covers_publication else text
