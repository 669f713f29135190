"""What a release may say of each trial. A column is left out until it is declared here."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from items.spec import Scoring
from studies.trial_table.rows import Kind
from studies.trial_table.table import COLUMNS, TrialRow

WITHHELD_REASON = "excluded by the researchers"
_PICKED = re.compile(r"([A-Z]|[0-9]{1,2})(,([A-Z]|[0-9]{1,2}))*")
_PICKED_ELSEWHERE = re.compile(r"[A-Z](,[A-Z])*|[0-9]")


class Holds(Enum):
    FACT = auto()  # a label of the design, a grade, a figure or a choice that is no key
    ANSWER = auto()  # beside its grade it gives the key away, and a person may have typed it
    WORDS = auto()  # a model's may quote the item, and a person's may identify them
    REASON = auto()  # the researchers' own words about a respondent


_FACTS = """
    respondent kind cohort item repeat dimension function status correct score confidence
    confidence_rating keep bet can_solve answerable path attribution rt_ms rating conditions_f1
    guess_correct unread scoring role family position option_order origin may_publish out_of_reach
    maybe_late
"""
DECLARED = {
    **dict.fromkeys(_FACTS.split(), Holds.FACT),
    **dict.fromkeys(("answer", "guess", "conditions"), Holds.ANSWER),
    **dict.fromkeys(("reasoning", "doubts", "continuation"), Holds.WORDS),
    "excluded": Holds.REASON,
}


@dataclass(frozen=True)
class OpenItem:
    """An item whose bank is marked as one that may be republished."""

    has_options: bool | None  # None if it is known only from imported results
    accepted: Sequence[str] = ()


def published_columns() -> list[str]:
    return [column for column in COLUMNS if column in DECLARED]


def published_trials(
    rows: Sequence[TrialRow], open_items: Mapping[str, OpenItem], free_text: bool
) -> list[TrialRow]:
    """The rows with every value blanked that may not be published. Grades always stay."""
    typed_elsewhere = _typed_elsewhere(rows)
    guarded = [(c, DECLARED[c]) for c in published_columns() if DECLARED[c] is not Holds.FACT]
    codes: dict[str, dict[str, str]] = {}
    published = []
    for row in rows:
        item = open_items.get(row.item)
        unrestricted = free_text or row.kind is Kind.MODEL
        changes: dict[str, Any] = {}
        for column, holds in guarded:
            if not (value := getattr(row, column)):
                continue
            if holds is Holds.REASON:
                changes[column] = value if unrestricted else WITHHELD_REASON
            elif item is None:
                changes[column] = ""
            elif not unrestricted:
                picked = holds is Holds.ANSWER and _was_picked(
                    column, value, item, row.item in typed_elsewhere
                )
                changes[column] = value if picked else ""
        if row.scoring is Scoring.CONSISTENCY and changes.get("answer") == "":
            changes["answer"] = _code(row.answer, codes.setdefault(row.item, {}))
        published.append(row.replace(**changes))
    return published


def _was_picked(column: str, value: str, item: OpenItem, typed_elsewhere: bool) -> bool:
    """Whether a person's answer says nothing but what the item itself holds: it names options or
    conditions, or is an accepted answer to the letter."""
    if column == "conditions" or item.has_options:
        return bool(_PICKED.fullmatch(value))
    if item.has_options is None:
        return not typed_elsewhere
    return value in item.accepted


def _typed_elsewhere(rows: Iterable[TrialRow]) -> set[str]:
    """Imported results do not say whether an item had options. It counts as typed unless every
    person's answer is an option's letter or a single digit."""
    return {
        row.item
        for row in rows
        if row.kind is Kind.HUMAN
        for value in (row.answer, row.guess)
        if value and not _PICKED_ELSEWHERE.fullmatch(value)
    }


def _code(answer: str, codes: dict[str, str]) -> str:
    """Consistency is scored by which of an item's answers are alike, so those stay alike."""
    text = answer.strip().casefold()
    return codes.setdefault(text, f"withheld {len(codes) + 1}") if text else ""
