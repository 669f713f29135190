"""The trial table, and one row of it."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

from items.spec import Role, Scoring
from studies.trial_table.rows import Kind, Origin, Status


@dataclass(slots=True)
class TrialRow:
    """One respondent on one item, once. None and "" mean "not recorded".

    A respondent is identified by cohort and name together.
    """

    respondent: str
    kind: Kind
    cohort: str
    item: str
    repeat: int = 1
    dimension: str = ""
    function: str = ""
    answer: str = ""
    status: Status = Status.GIVEN  # of the answer, or of the rating where that is all we ask
    correct: bool | None = None
    score: float | None = None  # partial credit, 0 to 1
    confidence: float | None = None  # a probability
    confidence_rating: float | None = None  # ordered, on any scale
    keep: bool | None = None
    bet: bool | None = None
    can_solve: bool | None = None
    answerable: bool | None = None  # not recorded counts as answerable
    path: str = ""  # answer, hint or decline
    attribution: str = ""  # data or model
    rt_ms: int | None = None
    rating: int | None = None  # self-report, 1 to 5
    conditions: str = ""  # the numbers ticked, as "1,4,5"
    conditions_f1: float | None = None
    guess: str = ""
    guess_correct: bool | None = None
    reasoning: str = ""
    doubts: str = ""
    continuation: str = ""
    unread: str = ""  # other measures that were asked and could not be read, as "confidence,keep"
    scoring: Scoring = Scoring.ACCURACY
    role: Role = Role.SCORED
    family: str = ""
    position: int | None = None  # in the respondent's sequence, from 1
    option_order: str = ""  # the item's own letters in the order shown, as "CADB"
    origin: Origin = Origin.IMPORTED
    excluded: str = ""  # the reason, if the respondent is left out of analysis
    may_publish: bool | None = None  # the person's own answer, where they were asked
    out_of_reach: bool | None = None  # made too hard without tools; not recorded counts as no
    maybe_late: bool | None = None  # kept, though it reached the server after the time limit

    def replace(self, **cells: Any) -> Self:
        return replace(self, **cells)


COLUMNS = tuple(column.name for column in fields(TrialRow))
