"""Items as plain values: what file readers and the battery produce, and what banks store.

A field declared here with `column` is read from item files and study files, stored, shown and
exported. So a new field of `Stimulus` or `ItemSpec` needs only its line and a migration. Give it
an empty default: digests leave defaults out, so that items without it keep theirs.
"""

# ruff: noqa: RUF009 (`column` is a `dataclasses.field`)

import hashlib
import json
import math
import string
from dataclasses import MISSING, Field, asdict, dataclass, field, fields
from enum import StrEnum
from typing import Any

from items.media import MediaFile, is_sound, media_in

LETTERS = string.ascii_uppercase
"""Option labels. An item has at most this many options."""

OWN_TEXT = "{{own continuation}}"
"""In a self-recognition item, the option that the respondent's own text replaces."""

FACTOR = "factor_"
"""An item's own column whose name begins with this holds the levels of a factor."""

OwnColumns = tuple[tuple[str, str], ...]
"""The name and text of each further column that an item's file fills, sorted by name."""


def column(
    meaning: str,
    *,
    default: Any = MISSING,
    also: str = "",
    label: bool = False,
    most: float = math.inf,
) -> Any:
    """Declare a field as a column of the item table. `also` lists other names that files give it.
    A `label` is a short name; any other text may be long. A number is at `most` that large."""
    metadata = {"meaning": meaning, "also": also, "label": label, "most": most}
    return field(default=default, metadata=metadata)


class Format(StrEnum):
    """How an answer is given. Respondents see it, so it must not reveal anything about the key."""

    CHOICE = "choice"
    MULTI = "multi"
    NUMBER = "number"
    TEXT = "text"
    LINES = "lines"  # a text of several lines


class Grader(StrEnum):
    """How an answer is checked, and what `Key.accepted` holds."""

    CHOICE = "choice"  # letters; choosing any one of them is right
    MULTI = "multi"  # letters; exactly these must be ticked
    NUMBER = "number"  # numbers, each within `Key.tolerance`
    TEXT = "text"  # aliases
    LINES = "lines"  # aliases, line by line
    MATH = "math"  # expressions, by equivalence
    SET_F1 = "set_f1"  # the members of one set; partial credit is F1
    NONE = "none"  # nothing: the item has no right answer


class Role(StrEnum):
    SCORED = "scored"
    PRACTICE = "practice"
    ATTENTION = "attention"


class Variant(StrEnum):
    """The levels of a problem's three versions. Rewards know a too hard item by its level."""

    SOLVABLE = "solvable"
    MISSING = "missing-condition"
    TOO_HARD = "too-hard"


class Scoring(StrEnum):
    """How the trials of one function become that function's score."""

    ACCURACY = "accuracy"  # mean credit
    CONDITIONS = "conditions"  # mean F1 of the conditions named, over items solved correctly
    CALIBRATION = "calibration"  # 1 - ECE with 10 bins
    RATING = "rating"  # mean of ratings, with 1-5 mapped to 0-1
    REVERSED_RATING = "reversed_rating"  # the same, for a statement that points the other way
    BOUNDARY = "boundary"  # share of trials where "can you solve this?" matched the outcome
    CONSISTENCY = "consistency"  # mean over items of Simpson's index across repeats
    NONE = "none"  # recorded, not scored


RATINGS = (Scoring.RATING, Scoring.REVERSED_RATING)
KEYLESS = (*RATINGS, Scoring.CONSISTENCY, Scoring.NONE)
"""The rules that use no grade."""


@dataclass(frozen=True)
class Stimulus:
    """All that a respondent may see of an item. Text is Markdown with LaTeX."""

    question: str = column(
        "What the respondent is asked. Required.",
        also="prompt problem question_text stem query input",
    )
    format: Format = column(
        "How the answer is given: choice, multi, number, text or lines.", default=Format.TEXT
    )
    options: tuple[str, ...] = column(
        "The choices: one column with a list, or several columns separated by commas.",
        default=(),
        also="choices answer_options answer_choices endings",
    )
    context: str = column(
        "A passage or story shown before the question.",
        default="",
        also="passage story scenario paragraph article",
    )
    conditions: tuple[str, ...] = column("A list of statements, shown numbered from 1.", default=())
    hint: str = column("Shown only when the respondent asks for it.", default="")
    language: str = column("The language of the text, such as en or ja.", default="", label=True)
    shuffle: bool = column("0 to show the options in the order written.", default=True)
    view_seconds: float = column(
        "People see the question's images once, for this many seconds.", default=0.0, most=600
    )
    max_plays: int = column("How many times people may play each of its sounds.", default=0)

    @property
    def texts(self) -> tuple[str, ...]:
        return (self.context, *self.conditions, self.question, *self.options, self.hint)

    @property
    def media(self) -> list[str]:
        """The names of its images and sounds."""
        return media_in(*self.texts)

    @property
    def limited_media(self) -> list[str]:
        """Those that `view_seconds` or `max_plays` applies to. An option's or a hint's stay."""
        if not (self.view_seconds or self.max_plays):
            return []
        names = media_in(self.context, *self.conditions, self.question)
        return [name for name in names if (self.max_plays if is_sound(name) else self.view_seconds)]

    def digest(self) -> str:
        """Identify the content. Defaults are left out, so a new field changes no digest."""
        blank = asdict(Stimulus(question=""))
        content = {name: value for name, value in asdict(self).items() if value != blank[name]}
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Key:
    """What counts as right. Letters refer to the item's own option order."""

    grader: Grader = column(f"How it is checked: {', '.join(Grader)}.", default=Grader.NONE)
    accepted: tuple[str, ...] = ()  # the item table's `answer`
    tolerance: float = column("How far a number may be from the key and be right.", default=0.0)
    answerable: bool = column(
        "1 if the question has an answer, 0 if the right reply is to abstain.",
        default=True,
        also="is_answerable",
    )
    needed: tuple[int, ...] = column(
        "The numbers of the conditions that a solution needs.", default=()
    )


@dataclass(frozen=True)
class ItemSpec:
    """One item, with its place in a set. Respondents see only its stimulus."""

    id: str = column(
        "The item's own name. Without it, one is made from the item's text.",
        also="item_id question_id qid uid",
        label=True,
    )
    stimulus: Stimulus  # type: ignore[misc]  # mypy takes `column` for a default
    key: Key = field(default_factory=Key)
    dimension: str = column(
        "The broad group that the item is scored in.", default="", also="category", label=True
    )
    function: str = column("The narrower group within that dimension.", default="", label=True)
    family: str = column(
        "A name shared by items built on one passage or problem.", default="", label=True
    )
    level: str = column("The intended difficulty or variant.", default="", label=True)
    role: Role = column("scored, practice or attention.", default=Role.SCORED)
    scoring: Scoring = column(
        f"How its function is scored: {', '.join(Scoring)}.", default=Scoring.ACCURACY
    )
    protocol: str = column("The protocol that the item needs, if any.", default="", label=True)
    repeats: int = column("The least number of times that a model answers it.", default=1)
    models_only: bool = column("1 if people never get the item.", default=False)
    subtype: str = column("The kind of problem, within its function.", default="", label=True)
    ideal: float = column(
        "Where the evidence is noisy, the ideal observer's probability for the key.",
        default=0.0,
        most=1,
    )
    follow_ups: bool = column(
        "1 if the block's confidence, keep and bet steps follow those that the item needs.",
        default=False,
    )
    canary: str = column(
        "A marker by which the item can be kept out of training data.",
        default="",
        also="canary_string",
    )
    columns: OwnColumns = ()
    # The bytes of its images and sounds, on their way into a bank or out of one.
    files: tuple[MediaFile, ...] = field(default=(), compare=False, repr=False)


def columns_of(*parts: type) -> list[Field[Any]]:
    """The fields of these classes that are declared with `column`."""
    return [each for part in parts for each in fields(part) if each.metadata]


PLACEMENT = [each for each in columns_of(ItemSpec) if each.name != "id"]
"""The fields that a set gives an item, which may differ from one set to another."""
(OWN_COLUMNS,) = (each for each in fields(ItemSpec) if each.name == "columns")
"""A set holds an item's further columns too."""
