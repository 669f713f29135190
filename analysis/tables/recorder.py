"""Measurements as rows of the tables of scores and comparisons."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from analysis.data.cohorts import AnalysedCohort, pairing
from analysis.data.trials import Trials
from analysis.metrics import Metric
from analysis.metrics.matching import Measurement
from analysis.metrics.samples import Scope
from analysis.stats.estimators import Floats, total
from analysis.stats.interval import Estimate
from analysis.tables.columns import Record, noted
from analysis.wording import counted


class TrialCounts:
    """One cohort's counts by stratum, on the items that it shares with another."""

    def __init__(self, trials: Trials, cohort: AnalysedCohort, other: AnalysedCohort) -> None:
        own = trials.cohorts[cohort]
        own = own[trials.answered[other][trials.item[own]]]
        stratum = trials.item_stratum[trials.item[own]]
        flags = (np.ones(len(own)), trials.unparsed[own], trials.unread[own], trials.ungraded[own])
        self._counts: Floats = np.array(
            [total(flag.astype(np.float64), stratum, len(trials.strata)) for flag in flags]
        )
        self._sums: dict[Scope, list[float]] = {}

    def n_trials(self, scope: Scope) -> int:
        return int(self._in(scope)[0])

    def unparsed_rate(self, scope: Scope) -> float:
        return self._in(scope)[1] / (self.n_trials(scope) or math.nan)

    def unread_rate(self, scope: Scope) -> float:
        return self._in(scope)[2] / (self.n_trials(scope) or math.nan)

    def ungraded(self, scope: Scope) -> int:
        return int(self._in(scope)[3])

    def _in(self, scope: Scope) -> list[float]:
        if scope not in self._sums:
            self._sums[scope] = self._counts[:, list(scope.strata)].sum(axis=1).tolist()
        return self._sums[scope]


BY_ID_NOTE = "Some items are matched across studies by id alone, with no wording to check."


class Recorder:
    def __init__(self, trials: Trials, by_id_alone: Collection[str] = ()) -> None:
        self.trials = trials
        self._counts: dict[tuple[AnalysedCohort, AnalysedCohort], TrialCounts] = {}
        by_id = np.array([name in by_id_alone for name in trials.item_names], dtype=bool)
        self._by_id_strata = set(trials.item_stratum[by_id].tolist())

    def counts(self, cohort: AnalysedCohort, other: AnalysedCohort | None = None) -> TrialCounts:
        key = cohort, other or cohort
        if key not in self._counts:
            self._counts[key] = TrialCounts(self.trials, *key)
        return self._counts[key]

    def score(
        self, metric: Metric, scope: Scope, cohort: AnalysedCohort, measurement: Measurement
    ) -> Record:
        counts = self.counts(cohort)
        return {
            **self._common(metric, scope, [cohort], measurement, counts.ungraded(scope)),
            **_limits(measurement.estimate, metric.lowest, metric.highest),
            "cohort": cohort.name,
            "kind": cohort.kind.value,
            "estimate": measurement.estimate.value,
            "n_respondents": measurement.n_respondents,
            "n_trials": measurement.n_trials,
            "unparsed_rate": counts.unparsed_rate(scope),
            "unread_rate": counts.unread_rate(scope),
        }

    def comparison(
        self,
        metric: Metric,
        scope: Scope,
        a: AnalysedCohort,
        b: AnalysedCohort,
        measurement: Measurement,
    ) -> Record:
        """A measurement with one side is a figure of the pair, such as their consistency."""
        estimate, widest = measurement.estimate, metric.highest - metric.lowest
        of_a, of_b = self.counts(a, b), self.counts(b, a)
        ungraded = of_a.ungraded(scope) + of_b.ungraded(scope)
        two_sided = len(estimate.sides) == 2
        bounds = (-widest, widest) if two_sided else (metric.lowest, metric.highest)
        return {
            **self._common(metric, scope, [a, b], measurement, ungraded),
            **_limits(estimate, *bounds),
            "a": a.name,
            "b": b.name,
            "pairing": pairing(a, b),
            "difference": estimate.value,
            "p": estimate.p,
            "a_estimate": estimate.sides[0] if two_sided else math.nan,
            "b_estimate": estimate.sides[1] if two_sided else math.nan,
            "se": estimate.se,
            "df": estimate.df,
            "a_unparsed_rate": of_a.unparsed_rate(scope),
            "b_unparsed_rate": of_b.unparsed_rate(scope),
        }

    def _common(
        self,
        metric: Metric,
        scope: Scope,
        cohorts: Sequence[AnalysedCohort],
        measurement: Measurement,
        ungraded: int,
    ) -> Record:
        notes = list(measurement.notes)
        if ungraded and metric.graded:
            notes.append(f"Left out: {counted(ungraded, 'ungraded trial')}.")
        if len(cohorts) > 1 and not self._by_id_strata.isdisjoint(scope.strata):
            notes.append(BY_ID_NOTE)
        return {
            "level": scope.level,
            "scope": scope.name,
            "metric": metric.name,
            "n_items": measurement.n_items,
            "method": measurement.method,
            **noted(any(cohort.simulated for cohort in cohorts), *notes),
        }


def _limits(estimate: Estimate, lowest: float, highest: float) -> Record:
    half_width = estimate.half_width
    if math.isnan(half_width):
        return {"ci_low": math.nan, "ci_high": math.nan}
    return {
        "ci_low": max(estimate.value - half_width, lowest),
        "ci_high": min(estimate.value + half_width, highest),
    }
