"""Measure a metric for one cohort, or for two on their shared items."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from analysis.data.cohorts import AnalysedCohort
from analysis.data.scopes import CELL, FACTOR, OVERALL, Scope
from analysis.data.unsettled import Cause
from analysis.metrics.matching.batches import in_batches
from analysis.metrics.matching.match import DESCRIPTIVE, JACKKNIFE, Match
from analysis.metrics.matching.notes import count_items, explain
from analysis.metrics.matching.samples import End, MetricSamples
from analysis.metrics.metric import AT_CHANCE, Measurement, Metric, Wanted
from analysis.stats import families, jackknife, paired, sparse
from analysis.stats.estimators import Mean
from analysis.stats.interval import ALPHA, NO_VARIATION, Estimate
from analysis.stats.sample import Sides, work_out
from tablefiles.wording import counted

NO_INTERVAL = "Descriptive: no interval."
EXACT_BOUND = "The results do not vary, so the interval is an exact bound, which is cautious."

T = TypeVar("T")


def measure(samples: MetricSamples, scope: Scope, cohorts: Sequence[AnalysedCohort]) -> Measurement:
    """The figure of one cohort, or of A minus B on their shared items. People come last.

    Where unsettled trials could change it, it comes with the two ends that it could reach.
    """
    return _measured(samples, [_matches(samples, scope, cohorts)[0]])[0]


def measure_all(
    samples: MetricSamples, wanted: Sequence[Wanted], line: Callable[[Wanted, Measurement], T]
) -> list[T]:
    """The `line` of each one's `measure`, in far less time than one at a time."""
    return in_batches(wanted, partial(_matches, samples), partial(_measured, samples), line)


def _matches(
    samples: MetricSamples, scope: Scope, cohorts: Sequence[AnalysedCohort]
) -> tuple[list[Match], int]:
    """As recorded, and then with any unsettled trials at either end. Also their trials in all."""
    match = Match(samples, scope, cohorts)
    if samples.settled:
        return [match], match.size
    sides = zip(cohorts, cohorts[::-1], strict=True)
    match.unsettled = [samples.unsettled(a, match.portions, b) for a, b in sides]
    if not any(match.unsettled) or match.undefined or samples.metric.descriptive:
        return [match], match.size
    ends = (Match(samples, scope, cohorts, end) for end in (End.LOWEST, End.HIGHEST))
    return [match, *ends], 3 * match.size


def _measured(samples: MetricSamples, batch: Sequence[Sequence[Match]]) -> list[Measurement]:
    """Each step is taken for the whole batch, so that the samples that it makes are worked out
    together."""
    descriptive = samples.metric.descriptive
    every = [match for matches in batch for match in matches if match.parts]
    shared = [side for match in every for part in match.parts for side in part.shared]
    work_out(shared, jackknife=not descriptive)
    for match in every:
        match.choose_method(descriptive, samples.pooled)
    jackknifed = [match for match in every if match.method == JACKKNIFE]
    guarded = [side.scorable for m in jackknifed for part in m.parts for side in part.shared]
    work_out(guarded, jackknife=True)
    for match in every:
        if match.method:
            match.apply_guards()
    work_out([side for m in jackknifed for sides in m.used for side in sides], jackknife=True)
    for match in jackknifed:
        match.compared = paired.as_gaps(match.used)
    work_out([sides[0] for m in jackknifed for sides in m.compared], jackknife=True)
    figures = [_measurement(samples, matches[0]) for matches in batch]
    return [*map(partial(_completed, samples), figures, batch)]


def _completed(samples: MetricSamples, found: Measurement, matches: Sequence[Match]) -> Measurement:
    """With its notes, and the ends that it could reach."""
    match = matches[0]
    cohorts, level, settled = match.cohorts, match.scope.level, not any(match.unsettled)
    if found.strata:
        explain(found, samples, match)
    if level in (FACTOR, CELL) and settled:
        _bound(found, samples.metric)
    if level == OVERALL and (n := sum([len(samples.at_chance(match.scope, c)) for c in cohorts])):
        if not found.strata:
            return _undefined(cohorts, AT_CHANCE)
        who = counted(n, "person", "people")
        found.notes += (f"Left out, with no awareness score because no better than chance: {who}.",)
    if settled:
        return found
    for side, counts in enumerate(match.unsettled if found.strata else ()):
        # Abstentions need no grading, so they would be most of such a figure.
        if counts[Cause.UNGRADED] > sum(len(sides[side]) for sides in found.strata):
            found = _undefined(cohorts, "Undefined: most answers have no grade yet.")
            break
    found.unsettled = sum(match.unsettled[1:], match.unsettled[0])
    found.ends = [_measurement(samples, end) for end in matches[1:] if found.strata]
    return found


def _bound(found: Measurement, metric: Metric) -> None:
    """In a level or a cell, a model is often right on every item. That leaves no spread to go by,
    but Clopper and Pearson's limit for the share of such units is one for the mean too."""
    if len(found.strata) != 1 or found.estimate.notes != (NO_VARIATION,):
        return
    (model, *others), value = found.strata[0], found.estimate.value
    if others or model.people or not isinstance(model.statistic, Mean):
        return
    units, span = model.effective_units, metric.highest - metric.lowest
    at_limit = math.isfinite(span) and value in (metric.lowest, metric.highest)
    if at_limit and units >= families.MODEL_UNITS and not families.is_one_unit(model):
        reach = span * (1 - (ALPHA / 2) ** (1 / units))
        found.bounds = (value - reach, value + reach)
        found.notes = tuple(EXACT_BOUND if n == NO_VARIATION else n for n in found.notes)


def _measurement(samples: MetricSamples, match: Match) -> Measurement:
    if match.undefined:
        return _undefined(match.cohorts, match.undefined)
    strata, weights = match.used, _ALONE
    if len(strata) > 1:
        weights = samples.weights(tuple([part.portion.strata[0] for part in match.parts]))
    if match.method == JACKKNIFE:
        estimate = jackknife.estimate(strata, weights, match.compared)
    elif match.method == DESCRIPTIVE:
        estimate = _describe(strata, weights, match.only_ece)
    else:
        pooled = sparse.estimate_groups if match.two_groups else sparse.estimate
        estimate = pooled(strata, weights)
    n_items = count_items(samples.trials, strata)
    return Measurement(estimate, match.method, (), n_items, strata=strata, weights=weights)


_ALONE: Sequence[float] = (1.0,)


def _undefined(cohorts: Sequence[AnalysedCohort], reason: str) -> Measurement:
    return Measurement(Estimate((math.nan,) * len(cohorts)), "", (reason,))


def _describe(strata: Sequence[Sides], weights: Sequence[float], ece: bool) -> Estimate:
    figures = [0.0] * len(strata[0])
    for at, sides in enumerate(strata):
        for place, side in enumerate(sides):
            mean = side.mean
            if not side.people and paired.applies(sides):
                mean = float(np.nanmean(paired.Mirror(side, sides[-1], sides[-1].row_index).scores))
            figures[place] += weights[at] * mean
    note = "No interval or test: ECE is inflated when trials are few." if ece else NO_INTERVAL
    return Estimate(tuple(figures), notes=(note,))
