"""What a metric declares, the scoring rules, and a metric's samples by cohort and scope."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from analysis.data.cohorts import AnalysedCohort
from analysis.data.inputs import Plan
from analysis.data.scopes import Scope
from analysis.data.trials import Trials
from analysis.stats.estimators import (
    Calibration,
    Flags,
    Floats,
    Ints,
    Mean,
    MeanWhenRight,
    Statistic,
)
from analysis.stats.interval import Estimate
from analysis.stats.sample import Sample, Sides, sample_order
from items.spec import Scoring

OTHER = "other"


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
    graded: bool = True  # it leaves ungraded trials out
    descriptive: bool = False  # a mean of people's or runs' figures, with no interval
    approximate: bool = False  # its interval's coverage has not been measured
    proportion: bool = False  # of the items, so people's figures bunch near 0 and 1
    expected: Callable[[Trials], bool] | None = None  # where true, it gets a row even if undefined

    # What it adds
    compared: Compared = Compared.IN_EVERY_SCOPE
    always_in_full: bool = False  # it is compared as fully as the primary metric
    effect_size: Callable[[float, float], tuple[float, str]] | None = None  # of two sides' figures
    correlated: bool = False  # with outside figures, and between halves of the items
    plannable: bool = False  # a pilot can give its power
    adds: tuple["DerivedMetric", ...] = ()

    # Where the report shows it
    table: str = OTHER  # the name of the table of scores that has its column; empty for none
    subject: str = OTHER  # the title of its table of differences; empty for none
    reading: str = ""  # how to read it, if it is to be among the findings
    proper_name: bool = False  # its title keeps its capital within a sentence

    @property
    def phrase(self) -> str:
        """The title within a sentence."""
        if self.proper_name or self.title[:2].isupper():
            return self.title
        return self.title[0].lower() + self.title[1:]


@dataclass(frozen=True)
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


CohortMeasurements = Iterator[tuple[Scope, AnalysedCohort, Measurement]]


@dataclass(frozen=True)
class DerivedMetric:
    """A metric that is worked out from the samples of the metric that adds it."""

    metric: Metric
    of_cohorts: Callable[["MetricSamples", Sequence[Scope], Plan], CohortMeasurements]
    of_pair: (
        Callable[["MetricSamples", Scope, AnalysedCohort, AnalysedCohort], Measurement | None]
        | None
    ) = None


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


class Portion(NamedTuple):
    """Trials that are scored together: those of some strata, or only a scope's among them."""

    strata: tuple[int, ...]
    within: Scope | None


class MetricSamples:
    """One metric's samples, each made once."""

    def __init__(self, trials: Trials, metric: Metric) -> None:
        self.trials = trials
        self.metric = metric
        self._values: dict[Formula, tuple[Floats, Flags]] = {}
        self._wholes: dict[tuple[AnalysedCohort, Formula], tuple[Sample, Ints, Ints]] = {}
        self._samples: dict[tuple[AnalysedCohort, Portion], Sample] = {}

    def portions(self, scope: Scope) -> list[Portion]:
        """One if the metric has a formula, and else one for each stratum that has a rule."""
        within = scope if scope.cuts_strata else None  # so that scopes can share their samples
        if self.metric.formula:
            return [Portion(scope.strata, within)]
        ruled = (s for s in scope.strata if self.trials.strata[s].scoring in RULES)
        return [Portion((stratum,), within) for stratum in ruled]

    def sample(self, cohort: AnalysedCohort, portion: Portion) -> Sample:
        if (cohort, portion) not in self._samples:
            formula = self.metric.formula or RULES[self.trials.strata[portion.strata[0]].scoring]
            whole, positions, stratum = self._whole(cohort, formula)
            in_portion = np.zeros(len(self.trials.strata), dtype=bool)
            in_portion[list(portion.strata)] = True
            chosen = in_portion[stratum]
            if portion.within:
                chosen &= portion.within.selects(positions)
            self._samples[cohort, portion] = whole if chosen.all() else whole.where(chosen)
        return self._samples[cohort, portion]

    def recorded(self, scope: Scope) -> bool:
        """Has anyone a trial that this metric can use?"""
        portions = self.portions(scope)
        return any(len(self.sample(c, each)) for c in self.trials.cohorts for each in portions)

    def _whole(self, cohort: AnalysedCohort, formula: Formula) -> tuple[Sample, Ints, Ints]:
        """All the cohort's usable trials, sorted once, with the position and stratum of each."""
        trials = self.trials
        if formula not in self._values:
            values = formula.values(trials)
            self._values[formula] = values, np.asarray(~np.isnan(values).any(axis=1))
        if (cohort, formula) not in self._wholes:
            values, usable = self._values[formula]
            own = trials.cohorts[cohort]
            own = own[usable[own]]
            own = own[sample_order(trials.row[own], trials.item[own], values[own])]
            whole = Sample(
                formula.statistic,
                cohort.people,
                trials.row[own],
                trials.item[own],
                values[own],
                family=trials.item_family,
            )
            self._wholes[cohort, formula] = whole, own, trials.item_stratum[whole.item]
        return self._wholes[cohort, formula]
