"""Items as plain values: what file readers and the battery produce, and what banks store."""

import hashlib
import json
import string
from dataclasses import asdict, dataclass, field
from enum import StrEnum

LETTERS = string.ascii_uppercase
"""Option labels. An item has at most this many options."""

OWN_TEXT = "{{own continuation}}"
"""In a self-recognition item, the option that the respondent's own text replaces."""

"""The longest id, dimension, function, family, cohort or respondent name."""


class Format(StrEnum):
    """How an answer is given. Respondents see it, so it must not reveal anything about the key."""

    CHOICE = "choice"
    MULTI = "multi"
    NUMBER = "number"
    TEXT = "text"


class Grader(StrEnum):
    """How an answer is checked, and what `Key.accepted` holds."""

    CHOICE = "choice"  # letters; choosing any one of them is right
    MULTI = "multi"  # letters; exactly these must be ticked
    NUMBER = "number"  # numbers, each within `Key.tolerance`
    TEXT = "text"  # aliases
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
    BOUNDARY = "boundary"  # share of trials where "can you solve this?" matched the outcome
    CONSISTENCY = "consistency"  # mean over items of Simpson's index across repeats
    NONE = "none"  # recorded, not scored


@dataclass(frozen=True)
class Stimulus:
    """All that a respondent may see of an item. Text is Markdown with LaTeX."""

    question: str
    format: Format = Format.TEXT
    options: tuple[str, ...] = ()
    context: str = ""
    conditions: tuple[str, ...] = ()  # shown after the context, numbered from 1
    hint: str = ""
    language: str = ""
    shuffle: bool = True  # off where options refer to each other or form a scale

    def digest(self) -> str:
        """Identify the content. Defaults are left out, so a new field changes no digest."""
        blank = asdict(Stimulus(question=""))
        content = {name: value for name, value in asdict(self).items() if value != blank[name]}
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Key:
    """What counts as right. Letters refer to the item's own option order."""

    grader: Grader = Grader.NONE
    accepted: tuple[str, ...] = ()
    tolerance: float = 0.0  # absolute
    answerable: bool = True
    needed: tuple[int, ...] = ()  # the numbers of the conditions that a solution needs


@dataclass(frozen=True)
class ItemSpec:
    """One item, with its place in a set."""

    id: str
    stimulus: Stimulus
    key: Key = field(default_factory=Key)
    dimension: str = ""
    function: str = ""
    family: str = ""  # shared by items built on one passage or problem
    level: str = ""  # intended difficulty or variant; never shown to respondents
    role: Role = Role.SCORED
    scoring: Scoring = Scoring.ACCURACY
    protocol: str = ""  # the preset that this item needs; empty if any will do
    repeats: int = 1  # the least number of times that a model answers it
    models_only: bool = False
