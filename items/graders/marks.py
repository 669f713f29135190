"""Mark one answer against its key."""

import math
import re
import unicodedata
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from items.graders import maths
from items.graders.numbers import asserted_values, parse_number, plain_characters
from items.spec import Grader, Key

_PAIRS = {'""', "''", "“”", "‘'", "«»", "「」", "『』", "**", "__", "``", "$$"}
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=[^\W\d])\^(?=[0-9])", ""),  # m² and m2, but not 10² and 102
        (r"(?<=[^\W\d])\.(?![0-9])", ""),  # U.S.A., St. Louis
        (r"(?<=[^\W\d]{2})-(?=[^\W\d])|(?<=[^\W\d])-(?=[^\W\d]{2})", " "),  # not a-b or 3-4
        (r"(?<![0-9])[,、]|[,、](?![0-9])", " "),  # not 1,5
        (r"‘", "'"),
        (r" & ", " and "),
        (r" +", " "),
        (r"(?<=[^\x00-\u2e7f]) (?=[^\x00-\u2e7f])", ""),  # spaces are optional in CJK text
        (r"^(?:the|an?) (?=\w\w)", ""),  # not the first of "A B C"
    )
]
_SEPARATOR = re.compile(r"[,;、\n\r]")
_BULLET = re.compile(r"^\s*(?:[-*•]|[0-9]+[.)]|and)\s+")


def normalise(text: str) -> str:
    """Drop case, spacing, quotes and a leading article. Signs and symbols stay: C++ is not C."""
    text = _unwrap(" ".join(plain_characters(text).casefold().split()))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


def matches(alias: str, answer: str) -> bool:
    """Compare two normalised texts. An answer may leave accents out, but not add or change them."""
    return bool(answer) and answer in (alias, _without_accents(alias))


def members(text: str, known: Sequence[str] = ()) -> set[str]:
    """The normalised members of a list. "And" separates too, except within a known member."""
    found = set()
    for piece in _SEPARATOR.split(plain_characters(text)):
        member = normalise(_BULLET.sub("", piece))
        whole = not known or any(matches(alias, member) for alias in known)
        for part in [member] if whole else map(normalise, member.split(" and ")):
            found.add(next((alias for alias in known if matches(alias, part)), part))
    return found - {""}


def _unwrap(text: str) -> str:
    start, end = 0, len(text)
    while end - start > 1:
        last = text[end - 1]
        if end - start > 2 and text[start] + last in _PAIRS:
            start, end = start + 1, end - 1
        elif last in " .。" or (last in "!?" and not text[end - 2].isdigit()):
            end -= 1
        else:
            break
    return text[start:end].strip()


def _without_accents(text: str) -> str:
    # Only on Latin letters: in kana and Indic scripts a mark makes a different letter.
    bare = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", bare)


@dataclass(frozen=True)
class Mark:
    correct: bool
    score: float  # 0 to 1


def grade(key: Key, answer: str) -> Mark | None:
    """Mark an answer. None means ungraded: there is no right answer, or the check failed."""
    if key.grader == Grader.NONE or not key.accepted:
        return None
    if key.grader == Grader.SET_F1:
        expected = members("\n".join(key.accepted))
        score = _f1(expected, members(answer, sorted(expected)))
        return Mark(score == 1, score) if expected else None
    correct = _is_right(key, answer)
    return None if correct is None else Mark(correct, float(correct))


def conditions_f1(needed: Collection[int], named: Collection[int]) -> float:
    """F1 of the conditions named against those needed. Naming none of none is perfect."""
    return _f1(needed, named)


def _f1(expected: Collection[Hashable], given: Collection[Hashable]) -> float:
    wanted, got = set(expected), set(given)
    return 2 * len(wanted & got) / (len(wanted) + len(got)) if wanted or got else 1.0


def _is_right(key: Key, answer: str) -> bool | None:
    match key.grader:
        case Grader.CHOICE:
            return answer.strip().upper() in _letters(",".join(key.accepted))
        case Grader.MULTI:
            return _letters(answer) == _letters(",".join(key.accepted))
        case Grader.NUMBER:
            return _within_tolerance(key, answer)
        case Grader.MATH:
            return maths.equivalent(key.accepted, answer)
        case _:
            given = normalise(answer)
            return any(matches(normalise(alias), given) for alias in key.accepted)


def _letters(text: str) -> set[str]:
    return {letter.strip().upper() for letter in text.split(",")} - {""}


def _within_tolerance(key: Key, answer: str) -> bool | None:
    targets = [number for text in key.accepted if (number := parse_number(text)) is not None]
    if not targets or not 0 <= key.tolerance < math.inf:
        return None
    tolerance = Fraction(str(key.tolerance))  # the 0.3 that was typed, not the float just below it
    values = asserted_values(answer)
    return any(abs(value - target) <= tolerance for value in values for target in targets)
