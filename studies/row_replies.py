"""Convert between a trial row's columns and the replies and grades that are stored for it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from items.spec import Scoring
from studies.protocol.steps import Measure, Response
from studies.trial_row import Status, TrialRow

Verdict = tuple[bool | None, float | None]
"""Correct or not, and the credit."""


def _flag(value: str) -> bool:
    return value == "1"


# Each of these measures has a column of the same name.
_COLUMN_TYPES: dict[Measure, Callable[[str], Any]] = {
    Measure.ATTRIBUTION: str,
    Measure.BET: _flag,
    Measure.CAN_SOLVE: _flag,
    Measure.CONDITIONS: str,
    Measure.CONFIDENCE: float,
    Measure.CONFIDENCE_RATING: float,
    Measure.CONTINUATION: str,
    Measure.DOUBTS: str,
    Measure.GUESS: str,
    Measure.KEEP: _flag,
    Measure.PATH: str,
    Measure.RATING: int,
    Measure.REASONING: str,
}
_NOT_UNREAD = (Status.GIVEN, Status.ABSTAINED)


@dataclass(frozen=True)
class Outcome:
    """All that is stored about how one trial went."""

    responses: Mapping[Measure, Response]
    verdicts: Mapping[Measure, Verdict]
    rt_ms: int | None
    maybe_late: bool = False


def main_measure(responses: Mapping[Measure, object]) -> Measure | None:
    """The measure that a row's status and time describe. None until the trial gets that far."""
    return next((each for each in (Measure.ANSWER, Measure.RATING) if each in responses), None)


def fill_row(row: TrialRow, outcome: Outcome) -> None:
    main = main_measure(outcome.responses)
    unread = []
    for measure, response in outcome.responses.items():
        if measure is main:
            row.status = response.status
        elif response.status not in _NOT_UNREAD:
            unread.append(measure.value)
        if measure is Measure.ANSWER:
            row.answer = response.value
        elif response.status is Status.GIVEN and response.value:
            setattr(row, measure.value, _COLUMN_TYPES[measure](response.value))
    row.unread = ",".join(sorted(unread))
    row.rt_ms = outcome.rt_ms
    row.maybe_late = outcome.maybe_late or None
    row.correct, row.score = outcome.verdicts.get(Measure.ANSWER, (None, None))
    row.guess_correct = outcome.verdicts.get(Measure.GUESS, (None, None))[0]
    row.conditions_f1 = outcome.verdicts.get(Measure.CONDITIONS, (None, None))[1]


def outcome_of(row: TrialRow) -> Outcome:
    """The inverse of `fill_row`."""
    responses = {
        measure: Response(measure, _as_text(value))
        for measure in _COLUMN_TYPES
        if (value := getattr(row, measure.value)) is not None and value != ""
    }
    for name in row.unread.split(","):
        if name.strip() in _COLUMN_TYPES:
            measure = Measure(name.strip())
            responses.setdefault(measure, Response(measure, status=Status.UNPARSED))
    if row.scoring is Scoring.RATING and not row.answer:
        responses[Measure.RATING] = Response(Measure.RATING, str(row.rating or ""), row.status)
    else:
        responses[Measure.ANSWER] = Response(Measure.ANSWER, row.answer, row.status)
    verdicts: dict[Measure, Verdict] = {
        Measure.ANSWER: (row.correct, row.score),
        Measure.GUESS: (row.guess_correct, None),
        Measure.CONDITIONS: (None, row.conditions_f1),
    }
    recorded = {measure: pair for measure, pair in verdicts.items() if pair != (None, None)}
    return Outcome(responses, recorded, row.rt_ms, bool(row.maybe_late))


def _as_text(value: object) -> str:
    return str(int(value)) if isinstance(value, bool) else str(value)
