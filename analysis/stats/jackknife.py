"""The default interval: a two-way jackknife over people and items, with Satterthwaite's t.

A figure is a weighted sum over strata. Each stratum is averaged over the rows that have it, so a
person who lacks one function never changes the weight of the others.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from analysis.stats import families, interval, paired
from analysis.stats.arrays import Floats, total
from analysis.stats.interval import Estimate
from analysis.stats.sample import MIN_PEOPLE, Sample, Sides


class Variance(NamedTuple):
    people: float  # V_P
    items: float  # V_I
    noise: float  # V_X
    total: float
    df: float


def estimate(
    strata: Sequence[Sides], weights: Sequence[float], compared: Sequence[Sides] = ()
) -> Estimate:
    """The figure of one side or A minus B, with an interval if the guards allow one.
    `compared` is `paired.as_gaps` of the strata, for a caller who has it."""
    compared = compared or paired.as_gaps(strata)
    means = _means(strata, weights)
    if len(compared[0]) < len(means):
        means = (means[1] + _means(compared, weights)[0], means[1])
    if reason := refusal(strata):
        return Estimate(means, notes=(reason,))
    compared, notes = families.separable(compared)
    for sides in compared:
        if families.hangs_on_one_unit(sides[0]) or families.hangs_on_one_unit(sides[-1]):
            return Estimate(means, notes=(interval.HANGS_ON_ONE,))
    if families.too_few_for_a_model(compared):
        return Estimate(means, notes=(interval.FEW_CLUSTERS,))
    spread = variance(compared, weights)
    notes += interval.class_warnings(_smaller_class(strata))
    return interval.with_interval(means, spread.total, spread.df, notes, strata, weights)


def _means(strata: Sequence[Sides], weights: Sequence[float]) -> tuple[float, ...]:
    first = last = 0.0
    for place, sides in enumerate(strata):
        first += weights[place] * sides[0].mean
        last += weights[place] * sides[-1].mean
    return (first, last)[: len(strata[0])]


def variance(strata: Sequence[Sides], weights: Sequence[float]) -> Variance:
    """The variance components, without the guards. A stratum's sides have the same items."""
    people = items = noise = df_terms = 0.0
    for place, sides in enumerate(strata):
        a, b, weight = sides[0], sides[-1], weights[place]
        if len(sides) == 1:
            squared = a.squared_effects
        else:
            squared = float((effects := a.effects - b.effects).dot(effects))
        of_stratum = weight**2 * (a.n_units - 1) / a.n_units * squared
        smaller_class = min(a.class_size, b.class_size) if a.statistic.two_class else math.inf
        items += of_stratum
        df_terms += families.df_term(a, of_stratum, smaller_class)
        for side in sides:
            if side.people:
                noise += interaction(side, weight)
    if len(strata) > 1 and families.cross(firsts := [sides[0] for sides in strata]):
        scaled = [*map(_scaled_effects, strata, weights)]
        items, df_terms = families.across_strata(firsts, weights, scaled, df_terms)
    for place, side in enumerate(strata[0]):
        if side.people:
            of_group, n = _between_people(strata, place, weights)
            people += of_group
            df_terms += of_group**2 / (n - 1)
    combined = interval.two_way(people, items, noise)
    df = combined**2 / df_terms if df_terms else math.nan
    return Variance(people, items, noise, combined, df)


def _scaled_effects(sides: Sides, weight: float) -> Floats:
    effects = sides[0].effects - sides[1].effects if len(sides) > 1 else sides[0].effects
    return weight * math.sqrt(1 - 1 / sides[0].n_units) * effects


def interaction(sample: Sample, weight: float) -> float:
    """The row-by-item noise in the mean of a stratum's rows: for people, its share of V_X."""
    k = sample.n_units
    return weight**2 * (k - 1) / k * sample.noise / _pairs(sample)


def _pairs(sample: Sample) -> int:
    return sample.n_rows * (sample.n_rows - 1)


def _between_people(
    strata: Sequence[Sides], place: int, weights: Sequence[float]
) -> tuple[float, int]:
    """When everyone has every stratum, this is the variance of their composites divided by n.
    It comes with the fewest people that a stratum has."""
    if len(strata) == 1:
        only = strata[0][place]
        return weights[0] ** 2 * only.squared_deviations / _pairs(only), only.n_rows
    side = [sides[place] for sides in strata]
    sizes = [sample.n_rows for sample in side]
    scales = [weight / math.sqrt(n * (n - 1)) for weight, n in zip(weights, sizes, strict=True)]
    mean, scale = np.array([[sample.mean for sample in side], scales]).repeat(sizes, axis=1)
    deviations = (np.concatenate([sample.scores for sample in side]) - mean) * scale
    per_person = total(deviations, np.concatenate([sample.rows for sample in side]))
    return float(per_person @ per_person), min(sizes)


def _smaller_class(strata: Sequence[Sides]) -> float:
    smaller = math.inf
    for sides in strata:
        if sides[0].statistic.two_class:
            smaller = min(smaller, sides[0].median_support, sides[-1].median_support)
    return smaller


def refusal(strata: Sequence[Sides]) -> str:
    """Why the guards allow no interval; empty if they do."""
    weak = None
    for sides in strata:
        for side in sides:
            if side.people and side.n_rows < MIN_PEOPLE:
                return interval.FEW_PEOPLE
            if side.n_firm < side.n_rows and weak is None:
                weak = side
    if interval.too_few_in_class(_smaller_class(strata)):
        return interval.FEW_IN_CLASS
    if weak is None:
        return ""
    if weak.statistic.two_class:
        return "No interval: a run has fewer than 2 trials in one class."
    return interval.FEW_ITEMS
