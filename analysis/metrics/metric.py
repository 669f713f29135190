"""What every metric declares."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from analysis.data.trials import Trials
from analysis.stats.estimators import Calibration, Floats, Mean, MeanWhenRight, Statistic
from items.spec import Scoring


class Compared(IntEnum):
    NEVER = 0
    OVERALL = 1
    IN_EVERY_SCOPE = 2


@dataclass(frozen=True)
class Formula:
    """A statistic and its input. A trial with a NaN among its values is left out."""

    statistic: Statistic
    columns: Callable[[Trials], list[Floats]]

    def values(self, trials: Trials) -> Floats:
        return np.column_stack(self.columns(trials)).astype(np.float64)


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    definition: str
    needs: str  # completes "No trials with ..."
    formula: Formula | None  # None: each function follows its own rule
    lowest: float = 0.0
    highest: float = 1.0
    graded: bool = True
    better: int = 1  # -1 if lower is better, 0 if neither is
    compared: Compared = Compared.IN_EVERY_SCOPE
    descriptive: bool = False  # a mean of people's or runs' figures, with no interval
    approximate: bool = False  # its interval's coverage has not been measured
    expected: Callable[[Trials], bool] | None = None  # if so, it has rows that say why it is empty

    @property
    def phrase(self) -> str:
        """The title within a sentence."""
        named = self.title.startswith(("Brier", "M-ratio")) or self.title[:2].isupper()
        return self.title if named else self.title[0].lower() + self.title[1:]


def _conditions(trials: Trials) -> list[Floats]:
    return [trials.correct, np.where(trials.correct == 0, 0.0, trials.conditions_f1)]


RULES = {
    Scoring.ACCURACY: Formula(Mean(), lambda t: [t.credit]),
    Scoring.CONDITIONS: Formula(MeanWhenRight(), _conditions),
    Scoring.CALIBRATION: Formula(Calibration(), lambda t: [t.correct, t.confidence]),
    Scoring.RATING: Formula(Mean(), lambda t: [(t.rating - 1) / 4]),
    Scoring.BOUNDARY: Formula(Mean(), lambda t: [1 - np.abs(t.can_solve - t.correct)]),
    Scoring.CONSISTENCY: Formula(Mean(), lambda t: [t.consistency]),
}

RULE_DEFINITIONS = {
    Scoring.ACCURACY: "mean credit",
    Scoring.CONDITIONS: "mean F1 of the conditions named, on items solved correctly",
    Scoring.CALIBRATION: "1 − ECE",
    Scoring.RATING: "mean rating, with 1 to 5 mapped to 0 to 1",
    Scoring.BOUNDARY: "share of trials where “can you solve this?” matched the outcome",
    Scoring.CONSISTENCY: "Simpson’s index of the answers over two or more repeats",
    Scoring.NONE: "recorded, not scored",
}
