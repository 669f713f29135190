"""What a metric declares, what is measured of it, and the scoring rules."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np

from analysis.data.cohorts import AnalysedCohort
from analysis.data.inputs import Plan
from analysis.data.scopes import Scope
from analysis.data.trials import Trials
from analysis.data.unsettled import Cause
from analysis.stats.arrays import Floats
from analysis.stats.estimators import Boundary, Calibration, Mean, MeanWhenRight, Statistic
from analysis.stats.interval import Estimate
from analysis.stats.sample import Sides
from items.spec import Scoring

if TYPE_CHECKING:
    from analysis.metrics.matching.samples import MetricSamples

OTHER = "other"


class Compared(IntEnum):
    NEVER = 0
    OVERALL = 1
    IN_EVERY_SCOPE = 2


@dataclass(frozen=True, eq=False)
class Formula:
    """A statistic and its input. A trial with a NaN among its values is left out."""

    statistic: Statistic
    columns: Callable[[Trials], list[Floats]]
    worst: tuple[float, ...] = ()  # of a scoring rule: the values of a trial that earns nothing
    reads: tuple[str, ...] = ()  # of a mean: optional columns, which leave it open while unsettled

    def values(self, trials: Trials) -> Floats:
        return np.stack(self.columns(trials), axis=1, dtype=np.float64)


@dataclass(frozen=True)
class Metric:
    """The first five fields are enough for it to reach every table, the report and the API."""

    name: str
    title: str
    definition: str
    needs: str  # completes "No trials with ..."
    formula: Formula | None  # None: each function follows its own rule
    lowest: float = 0.0
    highest: float = 1.0
    better: int = 1  # -1 if lower is better, 0 if neither is

    # How it is estimated
    descriptive: bool = False  # a mean of people's or runs' figures, with no interval
    by_count: bool = False  # it is biased by an amount that depends on the number of trials
    approximate: bool = False  # its interval's coverage has not been measured
    proportion: bool = False  # of the items, so people's figures bunch near 0 and 1
    expected: Callable[[Trials], bool] | None = None  # where true, it gets a row even if undefined
    applies: Callable[[Trials], bool] | None = None  # a quick test, if few designs have it
    note: str = ""  # for each of its rows

    # What it adds
    compared: Compared = Compared.IN_EVERY_SCOPE
    always_in_full: bool = False  # it is compared as fully as the primary metric
    effect_size: Callable[[float, float], tuple[float, str]] | None = None  # of two sides' figures
    correlated: bool = False  # with outside figures, and between halves of the items
    also_pooled: bool = False  # people's is given with each trial counting equally too
    plannable: bool = False  # a pilot can give its power
    adds: tuple["DerivedMetric", ...] = ()

    # Where the report shows it
    table: str = OTHER  # the name of the table of scores that has its column; empty for none
    subject: str = OTHER  # the title of its table of differences; empty for none
    proper_name: bool = False  # its title keeps its capital within a sentence

    @property
    def phrase(self) -> str:
        """The title within a sentence."""
        if self.proper_name or self.title[:2].isupper():
            return self.title
        return self.title[0].lower() + self.title[1:]


@dataclass(slots=True)
class Measurement:
    """One metric in one scope: of one cohort, or of one against another."""

    estimate: Estimate
    method: str = ""
    notes: tuple[str, ...] = ()
    n_items: int = 0
    n_respondents: int = 0  # of the last side, as is `n_trials`
    n_trials: int = 0
    strata: Sequence[Sides] = ()  # the trials that it rests on
    weights: Sequence[float] = ()
    units: str = ""  # what is left out in turn, such as "8 passages"
    unsettled: Mapping[Cause, int] = field(default_factory=dict)  # trials that could change it
    ends: Sequence["Measurement"] = ()  # with those trials at their lowest and their highest
    bounds: tuple[float, float] = (np.nan, np.nan)  # its interval, where it has no standard error


Wanted = tuple[Scope, Sequence[AnalysedCohort]]
"""A measurement to make: of one cohort, or of a pair."""

CohortMeasurements = Iterator[tuple[Scope, AnalysedCohort, Measurement]]
PairMeasurements = Iterable[tuple[Wanted, Measurement]]


@dataclass(frozen=True)
class DerivedMetric:
    """A metric that is worked out from the samples of the metric that adds it."""

    metric: Metric
    of_cohorts: Callable[["MetricSamples", Sequence[Scope], Plan], CohortMeasurements]
    of_pairs: Callable[["MetricSamples", Sequence[Wanted]], PairMeasurements] | None = None


def _conditions(trials: Trials) -> list[Floats]:
    return [trials.correct, np.where(trials.correct == 0, 0.0, trials.conditions_f1)]


RULES = {
    Scoring.ACCURACY: Formula(Mean(), lambda t: [t.credit]),
    Scoring.CONDITIONS: Formula(MeanWhenRight(), _conditions, (0, 0)),
    Scoring.CALIBRATION: Formula(Calibration(), lambda t: [t.correct, t.confidence], (0, 1)),
    Scoring.RATING: Formula(Mean(), lambda t: [(t.rating - 1) / 4], (0,)),
    Scoring.BOUNDARY: Formula(
        Boundary(), lambda t: [1 - np.abs(t.can_solve - t.correct), t.can_solve], (0, 1)
    ),
    Scoring.CONSISTENCY: Formula(Mean(), lambda t: [t.consistency], (0,)),
}
SELF_KNOWLEDGE = (Scoring.CONDITIONS, Scoring.CALIBRATION, Scoring.BOUNDARY)
"""An overall score with one of these rules is an awareness score."""
AT_CHANCE = "No awareness score: the answers were no better than chance."

RULE_DEFINITIONS = {
    Scoring.ACCURACY: "mean credit",
    Scoring.CONDITIONS: "mean F1 of the conditions named, on items solved correctly",
    Scoring.CALIBRATION: "1 − ECE",
    Scoring.RATING: "mean rating, with 1 to 5 mapped to 0 to 1",
    Scoring.BOUNDARY: "share of trials where “can you solve this?” matched the outcome",
    Scoring.CONSISTENCY: "Simpson’s index of the answers over two or more repeats",
    Scoring.NONE: "recorded, not scored",
}
