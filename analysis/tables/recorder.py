"""Measurements as rows of the tables of scores and comparisons."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from analysis.data.cohorts import AnalysedCohort, pairing
from analysis.data.provenance import copies_in
from analysis.data.scopes import Scope
from analysis.data.trials import Trials
from analysis.data.unsettled import COUNTED, in_words
from analysis.metrics.matching.notes import FROM_COUNTS
from analysis.metrics.metric import Measurement, Metric
from analysis.stats.interval import p_ranges
from analysis.tables.columns import Record, noted

BY_ID_NOTE = "Some items are matched across studies by id alone, with no wording to check."


class TrialCounts(NamedTuple):
    """One cohort's trials in a scope, on the items that it shares with another cohort."""

    trials: int = 0
    unparsed_rate: float = math.nan
    unread_rate: float = math.nan
    matched_by_id: int = 0


_NONE = TrialCounts()


class Recorder:
    def __init__(self, trials: Trials, by_id_alone: Collection[str] = ()) -> None:
        self.trials = trials
        by_id = np.array([name in by_id_alone for name in trials.item_names], dtype=bool)
        self._flags = (trials.unparsed, trials.unread, by_id[trials.item])
        self._any_by_id = bool(by_id.any())
        first: dict[bytes, str] = {}
        # By name, the first cohort that answered the same items
        self._alike = {
            c.name: first.setdefault(own.tobytes(), c.name) for c, own in trials.answered.items()
        }
        self._counts: dict[tuple[int, str, str], dict[int, TrialCounts]] = {}
        self._labels: dict[int, object] = {}  # kept, so that no other array takes one's id

    def counts(self, scope: Scope, cohort: AnalysedCohort, other: AnalysedCohort) -> TrialCounts:
        if not scope.strata:
            return _NONE
        key = id(scope.labels), cohort.name, self._alike[other.name]
        if (by_label := self._counts.get(key)) is None:  # for all scopes of these labels at once
            self._labels[key[0]] = scope.labels
            own = self.trials.cohorts[cohort]
            own = own[self.trials.answered[other].take(self.trials.item.take(own))]
            labels = scope.labels[own]
            every = np.bincount(labels)
            sums = [np.bincount(labels[f.take(own)], minlength=len(every)) for f in self._flags]
            lines = enumerate(np.column_stack([every, *sums]).tolist())
            by_label = self._counts[key] = {
                label: TrialCounts(n, unparsed / n, unread / n, by_id)
                for label, (n, unparsed, unread, by_id) in lines
                if n
            }
        return by_label.get(scope.label, _NONE)

    def score(
        self, metric: Metric, scope: Scope, cohort: AnalysedCohort, measurement: Measurement
    ) -> Record:
        counts = self.counts(scope, cohort, cohort)
        return {
            **self._common(metric, scope, [cohort], measurement),
            **_limits(measurement, metric.lowest, metric.highest),
            "cohort": cohort.name,
            "kind": cohort.kind.value,
            "estimate": measurement.estimate.value,
            "n_respondents": measurement.n_respondents,
            "n_trials": measurement.n_trials,
            "unparsed_rate": counts.unparsed_rate,
            "unread_rate": counts.unread_rate,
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
        of_a, of_b = self.counts(scope, a, b), self.counts(scope, b, a)
        two_sided = len(estimate.sides) == 2
        bounds = (-widest, widest) if two_sided else (metric.lowest, metric.highest)
        return {
            **self._common(metric, scope, [a, b], measurement),
            **_limits(measurement, *bounds),
            "a": a.name,
            "b": b.name,
            "pairing": pairing(a, b),
            "difference": estimate.value,
            "p": math.nan if two_sided else estimate.p,  # a difference gets its p with its verdict
            "possible": [estimate, *[end.estimate for end in measurement.ends]],
            "unsettled": measurement.unsettled,
            "a_estimate": estimate.sides[0] if two_sided else math.nan,
            "b_estimate": estimate.sides[1] if two_sided else math.nan,
            "se": estimate.se,
            "df": estimate.df,
            "a_unparsed_rate": of_a.unparsed_rate,
            "b_unparsed_rate": of_b.unparsed_rate,
        }

    def effect(
        self,
        metric: Metric,
        scope: Scope,
        cohorts: Sequence[AnalysedCohort],
        measurement: Measurement,
        n_scopes: int,
    ) -> Record:
        """A contrast of `n_scopes` scopes, of which this is one, for one cohort or for a pair."""
        widest = (metric.highest - metric.lowest) * n_scopes * len(cohorts) / 2
        possible = [each.estimate for each in (measurement, *measurement.ends)]
        lowest_p, p = p_ranges(possible, None)[0]
        return {
            **self._common(metric, scope, cohorts, measurement),
            **_limits(measurement, -widest, widest),
            "cohort": cohorts[0].name,
            "versus": cohorts[1].name if len(cohorts) > 1 else "",
            "difference": measurement.estimate.value,
            "p": p,
            "lowest_p": lowest_p,
            "unsettled": measurement.unsettled,
        }

    def _common(
        self,
        metric: Metric,
        scope: Scope,
        cohorts: Sequence[AnalysedCohort],
        measurement: Measurement,
    ) -> Record:
        notes, a, b = list(measurement.notes), cohorts[0], cohorts[-1]
        if metric.note:
            notes.append(metric.note)
        if measurement.n_items and ((a.counted and a.people) or (b.counted and b.people)):
            notes.append(FROM_COUNTS)
        if measurement.unsettled:
            notes += _unsettled_notes(measurement)
        if a.copies or b.copies:
            copies = (copy for each in cohorts for copy in copies_in(each, scope.level, scope.name))
            notes += map(str, dict.fromkeys(copies))
        compared_by_id = self._any_by_id and len(cohorts) > 1
        if compared_by_id and any(self.counts(scope, c, c).matched_by_id for c in cohorts):
            notes.append(BY_ID_NOTE)
        method, units = measurement.method, measurement.units
        return {
            "level": scope.level,
            "scope": scope.name,
            "metric": metric.name,
            "n_items": measurement.n_items,
            "method": f"{method} ({units})" if units else method,
            **noted(a.simulated or b.simulated, *notes),
        }


def _unsettled_notes(measurement: Measurement) -> list[str]:
    counts, notes = measurement.unsettled, []
    if missing := {cause: n for cause, n in counts.items() if cause not in COUNTED}:
        notes.append(f"Left out: {in_words(missing)}.")
    notes += [f"{how}: {in_words({c: counts[c]})}." for c, how in COUNTED.items() if c in counts]
    # Rounded, so that the order of a sum cannot tip a printed digit.
    values = [round(each.estimate.value, 12) for each in (measurement, *measurement.ends)]
    if measurement.ends and not np.isnan(values).any() and np.ptp(values) > 0:
        notes.append(f"Once settled, it could be from {min(values):z.3f} to {max(values):z.3f}.")
    return notes


def _limits(measurement: Measurement, lowest: float, highest: float) -> Record:
    """The interval holds however the unsettled trials turn out."""
    value, own = measurement.estimate.value, measurement.estimate.half_width
    low, high = measurement.bounds if math.isnan(own) else (value - own, value + own)
    if math.isnan(low):
        return {"ci_low": math.nan, "ci_high": math.nan}
    for end in measurement.ends:
        if not math.isnan(value := end.estimate.value):
            half_width = own if math.isnan(half_width := end.estimate.half_width) else half_width
            low, high = min(low, value - half_width), max(high, value + half_width)
    return {"ci_low": max(low, lowest), "ci_high": min(high, highest)}
