"""Hand over files that were built from a study's data, for the admin, the API and the commands.

Nothing is handed over with a person who was erased, or who withdrew their permission to publish,
while it was being built.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, TypeVar

from django.db.models import Max, QuerySet
from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from analysis.exports import FORMATS, sheet_of
from participants.models import Erasure, StudyRules
from studies.models import Respondent, Study
from studies.rights import Right
from studies.team import Action, Actor, actor_name, record, require
from tablefiles.errors import InputError, option
from yoked.workflows.options import ReleaseForm, TableForm

if TYPE_CHECKING:
    from yoked.workflows.release.building import Release

ATTEMPTS = 3
ONE_READING = timedelta(minutes=10)
CHUNK_BYTES = 2**20
OVERTAKEN = (
    "Someone's data was erased, or they withdrew their permission to publish it, while this was "
    "being made. It was not delivered; ask for it again."
)
Built = TypeVar("Built")


@dataclass(frozen=True)
class PrivacySnapshot:
    """Who had been erased, and who had refused publication, at one moment."""

    studies: list[int]
    erasures: list[int]
    newest_person: int
    refusing: list[int]

    @classmethod
    def of(cls, studies: Iterable[int]) -> "PrivacySnapshot":
        ids = list(studies)
        erasures, newest = _count_erasures(ids), _people(ids).aggregate(id=Max("pk"))["id"]
        return cls(ids, erasures, newest or 0, _refusing(_people(ids)))

    def still_holds(self) -> bool:
        refusing = set(_refusing(_people(self.studies).filter(pk__lte=self.newest_person)))
        return refusing.issubset(self.refusing) and self.erasures == _count_erasures(self.studies)


def _people(studies: list[int]) -> QuerySet[Respondent]:
    return Respondent.objects.filter(cohort__study__in=studies, preview=False)


def _refusing(people: QuerySet[Respondent]) -> list[int]:
    return list(people.filter(may_publish=False).values_list("pk", flat=True))


def _count_erasures(studies: list[int]) -> list[int]:
    """Of people, and of a study's identifiers on its retention date."""
    return [
        Erasure.objects.filter(cohort__study__in=studies).count(),
        StudyRules.objects.filter(study__in=studies, identifiers_erased=True).count(),
    ]


def without_erased(studies: Sequence[Study], build: Callable[[], Built]) -> Built:
    """Build something from these studies, and again if anybody in it has to be left out by then."""
    return _build(studies, build)[0]


def _build(studies: Sequence[Study], build: Callable[[], Built]) -> tuple[Built, PrivacySnapshot]:
    for _ in range(ATTEMPTS):
        snapshot = PrivacySnapshot.of(study.pk for study in studies)
        try:
            built = build()
        except Exception:
            if snapshot.still_holds():  # or else rows that vanished halfway may be the cause
                raise
        else:
            if snapshot.still_holds():
                return built, snapshot
    raise InputError(OVERTAKEN)


@dataclass(frozen=True)
class WholeFile:
    """A finished, open file. Unless a task keeps it, it has no path and ends with its process."""

    name: str  # to download it under
    media_type: str
    file: IO[bytes]
    size: int
    snapshot: PrivacySnapshot
    notes: list[str] = field(default_factory=list)  # to read before passing it on

    def __iter__(self) -> Iterator[bytes]:
        """A slow download is broken off by an erasure, and the receiver sees that it is short."""
        with self.file:
            self.file.seek(0)
            while chunk := self.file.read(CHUNK_BYTES):
                if not self.snapshot.still_holds():
                    raise InputError(OVERTAKEN)
                yield chunk

    def close(self) -> None:
        self.file.close()

    def response(self) -> StreamingHttpResponse:
        headers = {**attachment(self.name), "Content-Length": str(self.size)}
        return StreamingHttpResponse(self, self.media_type, headers=headers)


def _whole_file(
    studies: Sequence[Study], name: str, media_type: str, chunks: Callable[[], Iterable[bytes]]
) -> WholeFile:
    """Build all of a file before any of it is handed over."""
    file = TemporaryFile()  # noqa: SIM115 (reading it to the end closes it)

    def write() -> int:
        file.seek(0)
        file.writelines(chunks())
        return file.truncate()

    try:
        return WholeFile(name, media_type, file, *_build(studies, write))
    except BaseException:
        file.close()
        raise


def attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": content_disposition_header(True, filename) or ""}


def require_readable(user: Actor, studies: Sequence[Study], trust_ids: bool) -> None:
    """Of the studies that go into one report or table."""
    for study in studies:
        require(user, Right.READ, study)
    if trust_ids and len(studies) < 2:
        raise InputError(
            f"{option('trust_ids')} needs a further study. Name one with {option('with')}."
        )


def export_table(
    user: Actor,
    study: Study,
    options: TableForm,
    others: Sequence[Study] = (),
    trust_ids: bool = False,
) -> WholeFile:
    require_readable(user, studies := [study, *others], trust_ids)
    selection = replace(options.selection(), others=others, trust_ids=trust_ids)
    format = FORMATS[options.checked()["format"]]
    matched = "-matched" if selection.matched else ""
    name = f"{study.slug}{matched}-{selection.wide or 'trials'}{format.suffix}"
    file = _whole_file(
        studies, name, format.media_type, lambda: format.write(sheet_of(study, selection))
    )
    for source in studies:
        record(source, user, Action.EXPORT, f"{format.title}: {selection.describe()}.")
    return file


def export_text(user: Actor, study: Study, what: str, build: Callable[[], Built]) -> Built:
    """A small export about a study's people, which the audit log calls `what`."""
    require(user, Right.READ, study)
    built = without_erased([study], build)
    record(study, user, Action.EXPORT, what)
    return built


def record_reading(user: Actor, study: Study) -> None:
    """A script reads the trials by the page, and all of its pages are one export."""
    detail, since = "Trials, through the API.", timezone.now() - ONE_READING
    lately = study.audit_entries.filter(detail=detail, created_at__gt=since)
    if not lately.filter(actor=actor_name(user)).exists():
        record(study, user, Action.EXPORT, detail)


def make_release(user: Actor, study: Study, options: ReleaseForm) -> "Release":
    """A release to write to the disk."""
    from yoked.workflows.release.building import build_release  # pandas is slow to import

    require(user, Right.READ, study)
    stated = options.release_options()
    return export_text(user, study, stated.describe(), lambda: build_release(study, stated))


def zip_release(
    user: Actor,
    study: Study,
    options: ReleaseForm,
    progress: Callable[[int, int, str], None] = lambda done, total, step: None,
) -> WholeFile:
    """A release to download."""
    from yoked.workflows.release.building import STEPS, build_release, zipped

    require(user, Right.READ, study)
    stated, folder = options.release_options(), f"{study.slug}-release"
    notes: list[str] = []

    def step(doing: str) -> None:
        progress(STEPS.index(doing) + 1, len(STEPS) + 1, doing)

    def build() -> list[bytes]:
        release = build_release(study, stated, step)
        notes[:] = release.notes
        return [zipped(release, folder)]

    file = _whole_file([study], f"{folder}.zip", "application/zip", build)
    record(study, user, Action.EXPORT, stated.describe())
    return replace(file, notes=notes)
