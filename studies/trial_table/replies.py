"""Convert between a trial row's columns and the replies and grades that are stored for it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from items.spec import Scoring
from studies.protocol.fields import ANSWER, ATTRIBUTION, CONFIDENCE, RATING, Response
from studies.trial_table.rows import Status
from studies.trial_table.table import TrialRow

Verdict = tuple[bool | None, float | None]
"""Correct or not, and the credit."""


def _flag(value: str) -> bool:
    return value == "1"


# Each of these measures has a column of the same name.
_COLUMN_TYPES: dict[str, Callable[[str], Any]] = {
    ATTRIBUTION: str,
    "bet": _flag,
    "can_solve": _flag,
    "conditions": str,
    CONFIDENCE: float,
    "confidence_rating": float,
    "continuation": str,
    "doubts": str,
    "guess": str,
    "keep": _flag,
    "path": str,
    RATING: int,
    "reasoning": str,
}
_NOT_UNREAD = (Status.GIVEN, Status.ABSTAINED)


@dataclass(frozen=True)
class Outcome:
    """All that is stored about how one trial went."""

    responses: Mapping[str, Response]
    verdicts: Mapping[str, Verdict]
    rt_ms: int | None
    maybe_late: bool = False


def main_measure(responses: Mapping[str, object]) -> str | None:
    """The measure that a row's status and time describe. None until the trial gets that far."""
    return next((each for each in (ANSWER, RATING) if each in responses), None)


def fill_row(row: TrialRow, outcome: Outcome) -> None:
    main = main_measure(outcome.responses)
    unread = []
    for measure, response in outcome.responses.items():
        if measure == main:
            row.status = response.status
        elif response.status not in _NOT_UNREAD:
            unread.append(measure)
        if measure == ANSWER:
            row.answer = response.value
        elif response.status is Status.GIVEN and response.value:
            setattr(row, measure, _COLUMN_TYPES[measure](response.value))
    row.unread = ",".join(sorted(unread))
    row.rt_ms = outcome.rt_ms
    row.maybe_late = outcome.maybe_late or None
    row.correct, row.score = outcome.verdicts.get(ANSWER, (None, None))
    row.guess_correct = outcome.verdicts.get("guess", (None, None))[0]
    row.conditions_f1 = outcome.verdicts.get("conditions", (None, None))[1]


def outcome_of(row: TrialRow) -> Outcome:
    """The inverse of `fill_row`."""
    responses = {
        measure: Response(measure, _as_text(value))
        for measure in _COLUMN_TYPES
        if (value := getattr(row, measure)) is not None and value != ""
    }
    for name in row.unread.split(","):
        if name.strip() in _COLUMN_TYPES:
            measure = name.strip()
            responses.setdefault(measure, Response(measure, status=Status.UNPARSED))
    if row.scoring is Scoring.RATING and not row.answer:
        responses[RATING] = Response(RATING, str(row.rating or ""), row.status)
    else:
        responses[ANSWER] = Response(ANSWER, row.answer, row.status)
    verdicts: dict[str, Verdict] = {
        ANSWER: (row.correct, row.score),
        "guess": (row.guess_correct, None),
        "conditions": (None, row.conditions_f1),
    }
    recorded = {measure: pair for measure, pair in verdicts.items() if pair != (None, None)}
    return Outcome(responses, recorded, row.rt_ms, bool(row.maybe_late))


def _as_text(value: object) -> str:
    return str(int(value)) if isinstance(value, bool) else str(value)
