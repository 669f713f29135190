"""Intervals for designs where each person answers a handful of many items.

People's trials are pooled, and the variance is clustered by person and by item. `estimate` takes
people alone, or a model and then people; `estimate_groups` takes two groups of people.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from analysis.stats import families, interval
from analysis.stats.arrays import Floats, Ints, total
from analysis.stats.estimators import Mean
from analysis.stats.interval import Estimate
from analysis.stats.jackknife import Variance
from analysis.stats.paired import Mirror
from analysis.stats.sample import MIN_PEOPLE, Sample, Sides

FEW_ITEMS_EACH = 10


@dataclass(frozen=True)
class Errors:
    """A stratum's figures, and the share of its error that each person, unit and block makes."""

    sides: tuple[float, ...]
    person: Floats
    unit: Floats
    block: Floats


def applies(people: Sequence[Sample]) -> bool:
    """Did the median person answer fewer than 10 of these strata's items, and under a third?
    It is as few if people answered one passage each."""
    if len(people) == 1:
        (only,) = people
        return is_handful(only.median_items, only.n_items) or families.one_unit_each(only)
    if any(map(families.one_unit_each, people)):
        return True
    items = sum(sample.n_items for sample in people)
    rows = np.concatenate([sample.rows for sample in people])
    answered = np.bincount(rows, np.concatenate([sample.items_per_row for sample in people]))
    return is_handful(median(answered[answered > 0].tolist()), items)


def is_handful(answered: float, items: float) -> bool:
    return answered < FEW_ITEMS_EACH and 3 * answered < items


def poolable_sides(sides: Sides) -> Sides | None:
    """The sides as they will be scored. None if one is undefined."""
    *models, people = sides
    runs = tuple(model.scorable for model in models)
    if not isinstance(people.statistic, Mean) and (
        math.isnan(pooled_figure(people)) or any(math.isnan(model.mean) for model in runs)
    ):
        return None
    return (*runs, people)


def estimate(strata: Sequence[Sides], weights: Sequence[float]) -> Estimate:
    strata, notes = families.separable(strata)
    errors = [errors_of(sides) for sides in strata]
    weighted = list(zip(weights, errors, strict=True))
    means = tuple(sum(w * e.sides[side] for w, e in weighted) for side in range(len(strata[0])))
    smaller_class = min(_smaller_class(sides) for sides in strata)
    if len(np.unique(np.concatenate([sides[-1].rows for sides in strata]))) < MIN_PEOPLE:
        return Estimate(means, notes=(interval.FEW_PEOPLE,))
    if interval.too_few_in_class(smaller_class):
        return Estimate(means, notes=(interval.FEW_IN_CLASS,))
    if any(len(e.unit) < 2 or math.isnan(e.person.sum() + e.unit.sum()) for e in errors):
        return Estimate(means, notes=(interval.HANGS_ON_ONE,))
    spread = _combine([sides[-1] for sides in strata], weights, errors)
    notes += interval.class_warnings(smaller_class)
    df = min(spread.df, smaller_class - 1)
    return interval.with_interval(means, spread.total, df, notes, strata, weights, pooled=True)


def variance(strata: Sequence[Sides], weights: Sequence[float]) -> Variance:
    """The variance components, without the guards."""
    return _combine(
        [sides[-1] for sides in strata], weights, [errors_of(sides) for sides in strata]
    )


def errors_of(sides: Sides) -> Errors:
    return _of_mean(sides) if isinstance(sides[-1].statistic, Mean) else _by_deletion(sides)


def _combine(
    people: Sequence[Sample], weights: Sequence[float], errors: Sequence[Errors]
) -> Variance:
    weighted = list(zip(weights, errors, strict=True))
    by_person = families.gathered([w * e.person for w, e in weighted], [p.rows for p in people])
    # Each stratum is centred on its own figure, so each loses a degree of freedom.
    effects = [w * _unbiased(e.unit) for w, e in weighted]
    within = [float(effect @ effect) for effect in effects]
    items, df_term = sum(within), sum(map(families.df_term, people, within))
    if families.cross(people):
        items, df_term = families.across_strata(people, weights, effects, df_term)
    persons, noise = _clustered(by_person), sum(w**2 * _clustered(e.block) for w, e in weighted)
    df = min(len(by_person) - 1, round(items**2 / df_term, 6) if df_term else math.inf)
    return Variance(persons, items, noise, interval.two_way(persons, items, noise), df)


def _unbiased(errors: Floats) -> Floats:
    return errors * math.sqrt(len(errors) / (len(errors) - 1))


def _clustered(errors: Floats) -> float:
    return float(np.square(_unbiased(errors)).sum())


def _of_mean(sides: Sides) -> Errors:
    """Pair each of the people's trials with the model's value on the same item."""
    *models, people = sides
    item = people.item_index[people.starts_cell]
    own = total(people.values[:, 0] * people.weight, people.cell)
    paired = [_item_means(model)[item] for model in models]
    gap = paired[0] - own if paired else own
    error = (gap - gap.mean()) / len(gap)
    means = tuple(float(values.mean()) for values in (*paired, own))
    clusters = (people.row_index, people.unit_index, people.block)
    return Errors(means, *(total(error, cluster[people.starts_cell]) for cluster in clusters))


def _item_means(model: Sample) -> Floats:
    return model.statistic.per_row(model.values, model.weight, model.item_index)


def _by_deletion(sides: Sides) -> Errors:
    """Delete one person, one unit or one block at a time. The model's trials are pooled as the
    people's are, once for each person who answered the item, and are deleted with theirs."""
    *models, people = sides
    mirrors = [Mirror(model, people, np.zeros_like(people.row)) for model in models]

    def errors(group: Ints) -> Floats:
        of_model = (mirror.changes(group) for mirror in mirrors)
        error = _deletion_errors(people, group) - sum(own - own.mean() for own in of_model)
        return np.asarray(error * (len(error) - 1) / len(error))

    means = (*(float(mirror.scores[0]) for mirror in mirrors), pooled_figure(people))
    return Errors(means, *map(errors, (people.row_index, people.unit_index, people.block)))


def pooled_figure(people: Sample) -> float:
    everyone = np.zeros_like(people.row)
    return float(people.statistic.per_row(people.values, people.weight, everyone)[0])


def _smaller_class(sides: Sides) -> float:
    *models, people = sides
    if not people.statistic.two_class:
        return math.inf
    pooled = people.statistic.support(people.values, people.weight, np.zeros_like(people.row))
    return min([float(pooled[0]), *(model.median_support for model in models)])


def poolable_groups(sides: Sides) -> Sides | None:
    return None if any(math.isnan(pooled_figure(side)) for side in sides) else sides


def estimate_groups(strata: Sequence[Sides], weights: Sequence[float]) -> Estimate:
    """People and their trials are deleted within their own group, and an item from both at once."""
    strata, notes = families.separable(strata)
    groups = [list(zip(weights, side, strict=True)) for side in zip(*strata, strict=True)]
    means = tuple(sum(w * pooled_figure(sample) for w, sample in group) for group in groups)
    by_person = [
        families.gathered(
            [w * _deletion_errors(s, s.row_index) for w, s in group], [s.rows for _, s in group]
        )
        for group in groups
    ]
    first, second = (
        families.gathered(
            [w * _deletion_errors(s, s.unit_index) for w, s in group], [s.units for _, s in group]
        )
        for group in groups
    )
    by_block = [
        w * _deletion_errors(sample, sample.block) for group in groups for w, sample in group
    ]
    smaller_class = min(_pooled_smaller_class(side) for sides in strata for side in sides)
    if min(map(len, by_person)) < MIN_PEOPLE:
        return Estimate(means, notes=(interval.FEW_PEOPLE,))
    if interval.too_few_in_class(smaller_class):
        return Estimate(means, notes=(interval.FEW_IN_CLASS,))
    parts = [
        sum(map(_jackknife_variance, errors)) for errors in (by_person, [first - second], by_block)
    ]
    if any(map(math.isnan, parts)):
        return Estimate(means, notes=(interval.HANGS_ON_ONE,))
    df = min(*map(len, by_person), len(first), smaller_class) - 1
    notes += interval.class_warnings(smaller_class)
    variance = interval.two_way(*parts)
    return interval.with_interval(means, variance, df, notes, strata, weights, pooled=True)


def _deletion_errors(sample: Sample, group: Ints) -> Floats:
    without = sample.statistic.without(
        sample.values, sample.weight, np.zeros_like(sample.row), group
    )
    return np.asarray(without - without.mean())


def _jackknife_variance(errors: Floats) -> float:
    return (len(errors) - 1) / len(errors) * float(errors @ errors)


def _pooled_smaller_class(sample: Sample) -> float:
    if not sample.statistic.two_class:
        return math.inf
    return float(
        sample.statistic.support(sample.values, sample.weight, np.zeros_like(sample.row))[0]
    )
