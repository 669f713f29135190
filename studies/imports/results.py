"""What a format of result files defines, and what its reader takes and gives."""

import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import IO, NamedTuple

from items.files.choices import UNSTATED, AnswerOptions
from studies.trial_table.table import TrialRow
from tablefiles.archives import Archive
from tablefiles.errors import InputError, option
from tablefiles.table import read_file

MATCHES = ("id", "text")
_HEAD_BYTES = 200_000
_SHEET_TEXTS = ("xl/sharedStrings.xml", "xl/worksheets/sheet1.xml")


@dataclass(frozen=True)
class File:
    name: str  # with the folders below the one that was named, joined by "/"
    open: Callable[[], IO[bytes]]
    folder: str = ""  # the name of the folder that holds it

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)

    def read(self) -> bytes:
        return read_file(self.open())

    @cached_property
    def members(self) -> set[str] | None:
        """The names in it, if it is a zip archive."""
        with self.open() as stream:
            is_zip = stream.read(4) == b"PK\x03\x04"
            return set(Archive(stream, self.name).members) if is_zip else None

    @cached_property
    def head(self) -> str:
        """The ASCII characters near its start, or near the start of a workbook's texts."""
        with self.open() as stream:
            start = stream.read(_HEAD_BYTES)
            if self.members is not None:
                archive, start = Archive(stream, self.name), b""
                for name in filter(self.members.__contains__, _SHEET_TEXTS):
                    with archive.open(name) as member:
                        start += member.read(_HEAD_BYTES)
        # Without its zeros and its mark, UTF-16 reads like any other encoding.
        return start.replace(b"\0", b"").decode("ascii", "ignore")

    def shows(self, *patterns: str) -> bool:
        """Whether each of these patterns is found near its start."""
        return all(re.search(pattern, self.head, re.IGNORECASE) for pattern in patterns)


@dataclass(frozen=True)
class ImportOptions:
    """What the researcher states about the files. Whatever is empty is detected."""

    format: str = ""
    mapping: Mapping[str, str] = field(default_factory=dict)
    reading: AnswerOptions = UNSTATED
    match: str = ""  # one of MATCHES, to go by that alone
    confidence_scale: float | None = None  # the confidence that means "certain"
    confidence_question: str = ""  # words of the question that asks for it
    confidence_labels: str = ""  # of its scale, in order
    factors: Sequence[str] = ()  # columns of the file, as are the outcomes
    outcomes: Sequence[str] = ()
    rating_scale: str = ""  # as in "0-4"
    # Whether the study has an item with this wording, which is then no confidence question.
    is_study_item: Callable[[str], bool] = lambda text: False
    # The key of pseudonyms. A site gives its own, so that they are the same at each import.
    secret: str = field(default_factory=secrets.token_hex, repr=False)

    def __post_init__(self) -> None:
        if self.confidence_scale is not None and not 0 < self.confidence_scale < float("inf"):
            raise InputError(
                f"{option('confidence_scale')} is the number that means certain, such as 100."
            )


@dataclass(frozen=True)
class SourceItem:
    """An item as another program's file describes it."""

    source: str  # the file or run, within which its id means one thing
    id: str = ""
    text: str = ""
    options: tuple[str, ...] = ()
    positional: bool = False  # the id is a running number, which another source may use otherwise
    task: str = ""
    other_texts: tuple[str, ...] = ()  # parts of the text that may be the whole of an item
    detail: str = ""  # whatever else tells it from an item with the same text


@dataclass(slots=True)
class Answer:
    """A trial whose item has yet to be found in the study."""

    row: TrialRow  # with the answer as the file has it
    item: SourceItem
    place: str  # for messages
    chosen: tuple[int, ...] = ()  # positions among the source's options, where the file says
    order_known: bool = True  # the options were shown in the source's order
    from_zero: bool = False  # a number is a position on a scale, counted from 0
    tentative: bool = False  # a screen with no response: a trial only if the study has the item


class Question(NamedTuple):
    """How a trial table words one of its items for one cohort."""

    cohort: str
    item: str
    text: str
    context: str = ""

    @property
    def wording(self) -> str:
        return f"{self.context}\n{self.text}".strip()


class Unanswered(NamedTuple):
    """How many trials of one run in a log have no result, as when their requests failed."""

    cohort: str
    run: str
    trials: int


@dataclass
class FileResults:
    rows: Sequence[TrialRow] = ()  # a `TrialTable` or a list, with the study's ids of items
    answers: list[Answer] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Rows that are no trials, but say whether their respondent is excluded or may be published.
    people: list[TrialRow] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)  # of `rows`, where the file has them
    unanswered: list[Unanswered] = field(default_factory=list)  # for each run, even with none

    def __len__(self) -> int:
        return len(self.rows) + len(self.answers)


@dataclass(frozen=True)
class FileFormat:
    """One program's files. A module of `studies.imports.formats` defines one as FORMAT."""

    name: str  # by which a user chooses it
    title: str
    detect: Callable[[File], bool]
    read: Callable[[Sequence[File], ImportOptions], FileResults]
    priority: int = 0  # where several formats claim a file, the highest has it
    has_wording: bool = True  # its items can be matched by their text
    has_confidence_scale: bool = False  # people's confidence may be out of any number
    has_design: bool = False  # its columns can be named as factors and outcomes
    # How the name ends of any file that lies beside a given one and is read with it.
    companion: Callable[[str], str] | None = None
