"""Error consistency: do two sides go wrong on the same items?"""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from analysis.data.cohorts import AnalysedCohort
from analysis.data.inputs import Plan
from analysis.data.scopes import DIMENSION, OVERALL, Scope
from analysis.metrics.matching import NO_INTERVAL
from analysis.metrics.matching.batches import in_batches
from analysis.metrics.matching.match import DESCRIPTIVE, JACKKNIFE, POOLED
from analysis.metrics.matching.notes import count_items, units_of
from analysis.metrics.matching.samples import MetricSamples
from analysis.metrics.metric import (
    CohortMeasurements,
    Compared,
    DerivedMetric,
    Measurement,
    Metric,
    PairMeasurements,
    Wanted,
)
from analysis.stats import jackknife, sparse
from analysis.stats.agreement import ErrorConsistency, with_runs
from analysis.stats.arrays import total
from analysis.stats.interval import Estimate
from analysis.stats.sample import Sample, scorable_sides, work_out

ERROR_CONSISTENCY = Metric(
    "error_consistency",
    "Error consistency",
    "Cohen’s kappa on which items were right: 0 means no more shared errors than the two "
    "accuracies imply. Against a group it is the mean over its people. Within a group it is the "
    "mean over pairs of people, and within a model over pairs of runs.",
    "a grade on an answerable item",
    None,
    lowest=-1.0,
    better=0,
    compared=Compared.NEVER,
    table="standing",
)
NOT_A_DIFFERENCE = "Kappa between the two sides, not a difference."
_HIGHEST = ErrorConsistency(maximum=True)
MIN_SHARED = 10
MAX_ROWS = 500
"""Pairs grow with the square of the number of people, and this many settle their mean."""


_Paired = tuple[Wanted, Sample | None]


def _between(accuracy: MetricSamples, overlapping: Sequence[Wanted]) -> PairMeasurements:
    """Of a model with people overall and by dimension, and of two models overall."""
    wanted = [
        (scope, (model, other))
        for scope, (model, other) in overlapping
        if not model.people
        and (scope.level == OVERALL or (other.people and scope.level == DIMENSION))
    ]
    steps = partial(_paired, accuracy), partial(_kappas, accuracy)
    return in_batches(wanted, *steps, lambda asked, found: (asked, found))


def _paired(
    accuracy: MetricSamples, scope: Scope, pair: Sequence[AnalysedCohort]
) -> tuple[_Paired, int]:
    (model, other), (portion,) = pair, accuracy.portions(scope)
    runs, side = (accuracy.sample(a, portion, other=b) for a, b in ((model, other), (other, model)))
    if not side.item_bits & runs.item_bits:
        return ((scope, pair), None), 0
    paired = with_runs(side if side.people else side.scorable, runs.scorable)
    return ((scope, pair), paired), paired.size


def _kappas(accuracy: MetricSamples, batch: Sequence[_Paired]) -> Iterator[Measurement]:
    bounds = {paired: paired.under(_HIGHEST) for _, paired in batch if paired}
    work_out(bounds, jackknife=True)
    work_out(bounds.values(), jackknife=False)
    for wanted, paired in batch:
        if paired:
            yield _kappa(accuracy, wanted, paired, bounds[paired])
        else:
            yield _undefined(f"No shared items with {ERROR_CONSISTENCY.needs}.")


def _kappa(accuracy: MetricSamples, wanted: Wanted, paired: Sample, bound: Sample) -> Measurement:
    """`bound` is the same trials, for the highest kappa that their accuracies allow."""
    scope, (model, other) = wanted
    pooled = paired.people and sparse.applies([paired])
    used = (sparse.poolable_sides if pooled else scorable_sides)((paired,))
    if not used:
        return _undefined(f"Undefined: it needs {paired.statistic.needs}.")
    estimate = (sparse if pooled else jackknife).estimate([used], [1.0])
    bound = bound if used[0] is paired else used[0].under(_HIGHEST)
    most = sparse.pooled_figure(bound) if pooled else bound.mean
    notes = (NOT_A_DIFFERENCE, f"These accuracies allow at most {most:.3f}.", *estimate.notes)
    portions = accuracy.portions(scope)
    missing = accuracy.unsettled(model, portions, other) + accuracy.unsettled(
        other, portions, model
    )
    method, n_items = POOLED if pooled else JACKKNIFE, count_items(accuracy.trials, [used])
    units = units_of(accuracy.trials, [used], n_items)
    return Measurement(estimate, method, notes, n_items, units=units, unsettled=missing)


def _within_each(accuracy: MetricSamples, scopes: Sequence[Scope], _: Plan) -> CohortMeasurements:
    for scope in (scope for scope in scopes if scope.level in (OVERALL, DIMENSION)):
        for cohort in accuracy.trials.cohorts:
            yield scope, cohort, _within(accuracy, scope, cohort)


def _within(accuracy: MetricSamples, scope: Scope, cohort: AnalysedCohort) -> Measurement:
    """The yardstick for a model: how alike the errors of two people, or of two runs, are."""
    sample = accuracy.sample(cohort, accuracy.portions(scope)[0])
    kappa = PairedErrors(sample).mean if sample.size and len(sample.rows) > 1 else math.nan
    if math.isnan(kappa):
        who = "people" if cohort.people else "runs"
        return _undefined(f"Undefined: it needs 2 {who} with {MIN_SHARED} items in common.")
    n_respondents = len(set(accuracy.trials.row_respondent[sample.rows].tolist()))
    sizes = (len(sample.items), n_respondents, len(sample))
    return Measurement(Estimate((kappa,)), DESCRIPTIVE, (NO_INTERVAL,), *sizes)


class PairedErrors:
    """The kappa of each pair of a sample's rows. NaN where it is undefined."""

    def __init__(self, sample: Sample) -> None:
        sample = sample.where(sample.row_index % math.ceil(len(sample.rows) / MAX_ROWS) == 0)
        self.sample, shape = sample, (len(sample.rows), len(sample.items))
        cell, size = sample.row_index * shape[1] + sample.item_index, math.prod(shape)
        # By row and item
        seen = self.seen = total(sample.weight, cell, size).reshape(shape).round()
        right = self.right = total(sample.weight * sample.values[:, 0], cell, size).reshape(shape)
        # By pair: the items that both answered, of which the first, or both, got so many right
        self.shared, self.own, self.both = seen @ seen.T, right @ seen.T, right @ right.T
        pairs = np.triu(self.shared >= MIN_SHARED, 1)
        sums = np.array([each[pairs] for each in (self.shared, self.own, self.own.T, self.both)])
        kappas = ErrorConsistency().formula(sums)
        self.kappas = np.full(pairs.shape, np.nan)
        self.kappas[pairs] = self.kappas.T[pairs] = kappas
        defined = kappas[np.isfinite(kappas)]
        self.mean = float(defined.mean()) if len(defined) else math.nan


def _undefined(reason: str) -> Measurement:
    return Measurement(Estimate((math.nan,)), notes=(reason,))


FROM_ACCURACY = DerivedMetric(ERROR_CONSISTENCY, _within_each, _between)
