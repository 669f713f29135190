"""Hand over files that were built from a study's data, for the admin, the API and the commands.

Nothing is handed over with a person who was erased, or who withdrew their permission to publish,
while it was being built.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from analysis.exports.formats import FORMATS
from analysis.exports.selection import Selection, sheet_of
from participants.models import Erasure, StudyRules
from studies import team
from studies.models import Respondent, Study
from tablefiles.errors import InputError
from yoked.workflows.release.options import ReleaseOptions

ATTEMPTS = 3
CHUNK_BYTES = 2**20
OVERTAKEN = (
    "Someone's data was erased, or they withdrew their permission to publish it, while this was "
    "being made. It was not delivered; ask for it again."
)
Built = TypeVar("Built")


class Permissions:
    """Who had not been erased, and who had not refused publication, at one moment."""

    def __init__(self, studies: Sequence[Study]) -> None:
        self._studies = studies
        self._erasures = self._count_erasures()
        self._willing = set(self._people().exclude(may_publish=False).values_list("pk", flat=True))

    def still_hold(self) -> bool:
        refusing = self._people().filter(may_publish=False).values_list("pk", flat=True)
        return self._willing.isdisjoint(refusing) and self._erasures == self._count_erasures()

    def _people(self) -> QuerySet[Respondent]:
        return Respondent.objects.filter(cohort__study__in=self._studies, preview=False)

    def _count_erasures(self) -> tuple[int, int]:
        """Of people, and of a study's identifiers on its retention date."""
        return (
            Erasure.objects.filter(cohort__study__in=self._studies).count(),
            StudyRules.objects.filter(study__in=self._studies, identifiers_erased=True).count(),
        )


def without_erased(studies: Sequence[Study], build: Callable[[], Built]) -> Built:
    """Build something from these studies, and again if anybody in it has to be left out by then."""
    return _build(studies, build)[0]


def _build(studies: Sequence[Study], build: Callable[[], Built]) -> tuple[Built, Permissions]:
    for _ in range(ATTEMPTS):
        permissions = Permissions(studies)
        try:
            built = build()
        except Exception:
            if permissions.still_hold():  # or else rows that vanished halfway may be the cause
                raise
        else:
            if permissions.still_hold():
                return built, permissions
    raise InputError(OVERTAKEN)


@dataclass(frozen=True)
class WholeFile:
    """A finished file without a name, so that it cannot outlast its process."""

    file: IO[bytes]
    size: int
    permissions: Permissions

    def __iter__(self) -> Iterator[bytes]:
        """A slow download is broken off by an erasure, and the receiver sees that it is short."""
        with self.file:
            self.file.seek(0)
            while chunk := self.file.read(CHUNK_BYTES):
                if not self.permissions.still_hold():
                    raise InputError(OVERTAKEN)
                yield chunk

    def close(self) -> None:
        self.file.close()

    def response(self, filename: str, media_type: str) -> StreamingHttpResponse:
        headers = {**attachment(filename), "Content-Length": str(self.size)}
        return StreamingHttpResponse(self, media_type, headers=headers)


def whole_file(study: Study, chunks: Callable[[], Iterable[bytes]]) -> WholeFile:
    """Build all of a file before any of it is handed over."""
    file = TemporaryFile()  # noqa: SIM115 (reading it to the end closes it)

    def write() -> int:
        file.seek(0)
        file.writelines(chunks())
        return file.truncate()

    try:
        return WholeFile(file, *_build([study], write))
    except BaseException:
        file.close()
        raise


def attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": content_disposition_header(True, filename) or ""}


def export_file(study: Study, format: str, selection: Selection) -> WholeFile:
    return whole_file(study, lambda: FORMATS[format].write(sheet_of(study, selection)))


def export_response(
    study: Study, user: Any, format: str, selection: Selection
) -> StreamingHttpResponse:
    form, file = FORMATS[format], export_file(study, format, selection)
    team.record(study, user, team.Action.EXPORT, f"{form.title}: {selection.describe()}.")
    matched = "-matched" if selection.matched else ""
    name = f"{study.slug}{matched}-{selection.wide or 'trials'}{form.suffix}"
    return file.response(name, form.media_type)


def release_response(study: Study, user: Any, options: ReleaseOptions) -> StreamingHttpResponse:
    from yoked.workflows.release.building import (
        build_release,  # pandas is slow to import
        zipped,  # pandas is slow to import
    )

    folder = f"{study.slug}-release"
    file = whole_file(study, lambda: [zipped(build_release(study, options), folder)])
    team.record(study, user, team.Action.EXPORT, options.describe())
    return file.response(f"{folder}.zip", "application/zip")
