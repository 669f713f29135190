"""How close a model's answers are to people's, item by item, and how close one person's are.

The intervals are for new items and as many new people. They combine the variance between units
with that between people, less the noise that both contain, as the default interval does.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import xlogy

from analysis.experiments.contrast import Spread, crossed
from analysis.metrics.error_consistency import MIN_SHARED, PairedErrors
from analysis.stats import interval
from analysis.stats.agreement import DECIMALS, MIN_POINTS
from analysis.stats.arrays import ROUNDING, Flags, Floats, Ints, ranks, ratio, total, totals
from analysis.stats.sample import MIN_PEOPLE, Sample

MIN_UNITS = 30
FEW_UNITS = f"No interval: it needs {MIN_UNITS} unrelated items."
NO_VARIATION = f"Undefined: it needs {MIN_POINTS} shared items, on which both sides vary."
MAX_GROUPS = 200
"""Ranks have to be worked out again without each unit, so beyond this, units go in groups."""


class Closeness(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    note: str = ""


@dataclass(frozen=True, eq=False)
class Cells:
    """People's answers: one for each person and item. Ids run from 0 with no gaps."""

    person: Ints
    item: Ints
    values: Floats  # a line for each cell: a number, or the share of each option
    unit_of_item: Ints
    from_counts: bool = False  # its "people" are whole groups

    @cached_property
    def per_item(self) -> Floats:
        return np.bincount(self.item).astype(np.float64)

    @cached_property
    def means(self) -> Floats:
        return totals(self.values.T, self.item).T / self.per_item[:, None]

    @cached_property
    def others(self) -> Floats:
        """For each cell, the mean of the other people on its item. NaN if there are none."""
        n = self.per_item[self.item, None]
        return ratio(n * self.means[self.item] - self.values, n - 1)

    @cached_property
    def pulls(self) -> Floats:
        """Each cell's share of the error of its item's mean. The mean costs its item's people a
        degree of freedom, and the spread between all people allows for a part of that."""
        n, everyone = self.per_item[self.item, None], self.n_people
        scale = np.sqrt((everyone - 1) / everyone / (n * np.maximum(n - 1, 1)))
        return np.asarray((self.values - self.means[self.item]) * scale)

    @cached_property
    def unit(self) -> Ints:
        return self.unit_of_item[self.item]

    @cached_property
    def block(self) -> Ints | None:
        """None where each cell is one."""
        if self.n_units == len(self.unit_of_item):
            return None
        return ranks(self.person * self.n_units + self.unit)[1]

    @cached_property
    def n_people(self) -> int:
        return int(self.person.max()) + 1

    @cached_property
    def n_units(self) -> int:
        return int(self.unit_of_item.max()) + 1


def _spread(errors: Floats) -> Spread:
    n = len(errors)
    return Spread(float(errors.var()) * n * n / (n - 1), n - 1)


def _with_interval(
    value: float,
    cells: Cells,
    of_units: Floats,
    of_cells: Floats,
    of_people: Floats | None = None,
    *,
    is_correlation: bool = True,
) -> Closeness:
    """From the shares of its error. A person's is the sum of their cells', unless it is given."""
    n, k = cells.n_people, cells.n_units
    if k < MIN_UNITS:
        return Closeness(value, note=FEW_UNITS)
    people, noise = Spread(), 0.0
    if not cells.from_counts:
        if n < MIN_PEOPLE:
            return Closeness(value, note=interval.FEW_PEOPLE)
        errors = of_cells - of_cells.mean()
        by_person, by_unit = total(errors, cells.person), total(errors, cells.unit)
        by_block = errors if cells.block is None else total(errors, cells.block)
        squares = by_block @ by_block - by_person @ by_person / k - by_unit @ by_unit / n
        noise = max(float(squares), 0.0) * n / (n - 1) * k / (k - 1)
        people = _spread(by_person if of_people is None else of_people)
    variance, df = crossed(people, _spread(of_units), noise)
    if math.isnan(variance):
        return Closeness(value, note=interval.HANGS_ON_ONE)
    if variance < interval.MIN_VARIANCE or (is_correlation and abs(value) > 1 - ROUNDING):
        return Closeness(value, note=interval.NO_VARIATION)
    half = interval.critical_t(df) * math.sqrt(variance)
    if not is_correlation:
        return Closeness(value, max(value - half, 0.0), min(value + half, FARTHEST))
    centre, half = math.atanh(value), half / (1 - value**2)
    return Closeness(value, math.tanh(centre - half), math.tanh(centre + half))


# Correlations


def _from_sums(n: Floats, x: Floats, y: Floats, xx: Floats, yy: Floats, xy: Floats) -> Floats:
    spreads = [squares - sums**2 / np.maximum(n, 1) for sums, squares in ((x, xx), (y, yy))]
    product = np.where(np.minimum(*spreads) > ROUNDING, spreads[0] * spreads[1], np.nan)
    return np.asarray(np.clip((xy - x * y / np.maximum(n, 1)) / np.sqrt(product), -1, 1))


def _terms(x: Floats, y: Floats) -> Floats:
    return np.array([np.ones_like(x), x, y, x * x, y * y, x * y])


def _standard(values: Floats) -> Floats:
    rounded = values.round(DECIMALS)
    return np.asarray((rounded - rounded.mean()) / (rounded.std() if np.ptp(rounded) else 1))


def _ranks_without(values: Floats, group: Ints) -> Floats:
    """The values' ranks among all of them, and then a line for each group that is left out."""
    distinct, tie = np.unique(values, return_inverse=True)
    shape = group.max() + 2, len(distinct)
    counts = np.bincount((group + 1) * shape[1] + tie, minlength=math.prod(shape)).reshape(shape)
    left = counts.sum(axis=0) - counts
    return np.asarray(((left.cumsum(axis=1) - left / 2) / len(values) - 0.5)[:, tie])


def correlation(model: Floats, cells: Cells, *, ranked: bool) -> Closeness:
    """Of the model's value on each item with people's mean."""
    means, group = cells.means[:, 0], cells.unit_of_item
    x, y = _standard(model), _standard(means)
    if ranked:
        group = group % MAX_GROUPS
        xs, ys = _ranks_without(x, group), _ranks_without(y, group)
        kept = group != np.arange(-1, group.max() + 1)[:, None]
        found = _from_sums(*(_terms(xs, ys) * kept).sum(axis=2))
        x, y = _standard(xs[0]), _standard(ys[0])
    else:
        sums = totals(_terms(x, y), group)
        whole = sums.sum(axis=1, keepdims=True)
        found = _from_sums(*np.hstack([whole, whole - sums]))
    r, without = float(found[0]), found[1:]
    if len(model) < MIN_POINTS or math.isnan(r):
        return Closeness(note=NO_VARIATION)
    on_fisher_scale = np.arctanh(np.clip(without, ROUNDING - 1, 1 - ROUNDING))
    of_units = -on_fisher_scale * (1 - r**2) * (len(without) - 1) / len(without)
    slope = (x - r * y) / (len(x) * means.std())
    return _with_interval(r, cells, of_units, slope[cells.item] * cells.pulls[:, 0])


def correlation_ceiling(cells: Cells, *, ranked: bool) -> Closeness:
    """The mean, over people, of each one's correlation with the others' item means."""
    at = np.flatnonzero(cells.per_item[cells.item] > 1)
    size, person = cells.n_people, cells.person[at]
    count = np.bincount(person, minlength=size).astype(np.float64)

    def standard(values: Floats, *, as_ranks: bool) -> tuple[Floats, Floats]:
        """Within each person, and that person's standard deviation."""
        values = values.round(DECIMALS)
        if as_ranks:
            values = np.asarray(pd.Series(values).groupby(person).rank(), dtype=np.float64)
        centred = values - ratio(total(values, person, size), count)[person]
        sd = np.sqrt(ratio(total(centred**2, person, size), count))[person]
        return ratio(centred, sd), sd

    own = standard(cells.values[at, 0], as_ranks=ranked)[0]
    others, others_sd = standard(cells.others[at, 0], as_ranks=False)
    if ranked:
        others = standard(cells.others[at, 0], as_ranks=True)[0]
    each = np.where(count >= MIN_SHARED, ratio(total(own * others, person, size), count), np.nan)
    n = int((scored := ~np.isnan(each)).sum())
    if n < 2 or cells.from_counts:
        return Closeness()
    value, r, weight = float(each[scored].mean()), each[person], 1 / (n * count[person])
    if n < MIN_PEOPLE:
        return Closeness(value)
    # An answer counts in its own person's correlation, and in the others' through their mean.
    direct, slope = np.zeros((2, len(cells.item)))
    direct[at] = np.nan_to_num(weight * (own * others - r * (own**2 + others**2) / 2))
    direct[at] *= np.sqrt(count / np.maximum(count - 3, 1))[person]  # as for Fisher's z
    slope[at] = np.nan_to_num(weight * ratio(own - r * others, others_sd))
    through = (total(slope, cells.item)[cells.item] - slope) * cells.pulls[:, 0]
    of_people = np.nan_to_num(each - value) / n + total(through, cells.person)
    found = _with_interval(value, cells, total(direct, cells.unit), direct + through, of_people)
    # A correlation on few items reads low, and more people do not mend that.
    bias = value * (1 - value**2) * float(np.mean(1 / count[scored]))
    return found._replace(low=found.low + min(bias, 0), high=min(found.high + max(bias, 0), 1.0))


# The spread of answers

FARTHEST = math.sqrt(math.log(2))
MIN_FOR_DISTANCE = 20
"""People. With 10, on many items, the interval covered over 97%."""


def _distances(p: Floats, q: Floats) -> Floats:
    """Jensen-Shannon's, between the lines of two arrays, with the natural logarithm."""
    middle = (p + q) / 2
    divergence = ((xlogy(p, p) + xlogy(q, q)) / 2 - xlogy(middle, middle)).sum(axis=1)
    return np.asarray(np.sqrt(np.where(divergence < 1e-15, 0.0, divergence)))


def distance(model: Floats, cells: Cells) -> Closeness:
    """The mean over items, between the model's shares of the options and people's."""
    people = cells.means
    each = _distances(model, people)
    value = float(each.mean())
    if cells.n_people < MIN_FOR_DISTANCE:
        return Closeness(value, note=f"No interval: it needs at least {MIN_FOR_DISTANCE} people.")
    logs = np.log(ratio(2 * people, np.where(people > ROUNDING, people + model, 0)))
    slope = np.nan_to_num(ratio(logs, 4 * each[:, None])) / len(each)
    of_cells = np.einsum("ij,ij->i", slope[cells.item], cells.pulls)
    of_units = total(each - value, cells.unit_of_item) / len(each)
    return _with_interval(value, cells, of_units, of_cells, is_correlation=False)


def distance_ceiling(cells: Cells) -> Closeness:
    """The mean, over people, of each one's distance from the others. It has no interval."""
    shared: Flags = cells.per_item[cells.item] > 1
    if not shared.any():
        return Closeness()
    each = _distances(cells.values[shared], np.maximum(cells.others[shared], 0))
    person = ranks(cells.person[shared])[1]
    return Closeness(float((total(each, person) / np.bincount(person)).mean()))


# Shared errors


def kappa_ceiling(people: Sample) -> Closeness:
    """The mean error consistency of two people, from their accuracy."""
    pairs = PairedErrors(people)
    kappa, valid = np.nan_to_num(pairs.kappas), ~np.isnan(pairs.kappas)
    value, n = pairs.mean, len(kappa)
    if math.isnan(value) or valid.any(axis=1).sum() < MIN_PEOPLE:
        return Closeness(value)
    if np.median(pairs.shared[valid]) < MIN_UNITS:  # kappa reads low on fewer
        return Closeness(value)
    # By the slopes of each pair's kappa, in the share that both got right and that one did.
    own, both = ratio(pairs.own, pairs.shared), ratio(pairs.both, pairs.shared)
    scale = ratio(valid / valid.sum(), (own + own.T - 2 * own * own.T) * pairs.shared)
    by_both = np.nan_to_num(2 * scale)
    by_own = np.nan_to_num(-(2 * own.T + kappa * (1 - 2 * own.T)) * scale)
    centre = np.nan_to_num(by_both * both + by_own * own + (by_own * own).T)
    seen, right = pairs.seen, pairs.right
    errors = right * (by_both @ right + by_own @ seen) + seen * (by_own.T @ right - centre @ seen)
    person, item = np.nonzero(seen)
    sample, of_cells = pairs.sample, errors[person, item]
    unit_of_item = ranks(sample.items if sample.family is None else sample.family[sample.items])[1]
    cells = Cells(person, item, right[person, item, None], unit_of_item)
    without = ratio(kappa.sum() - 2 * kappa.sum(axis=1), valid.sum() - 2.0 * valid.sum(axis=1))
    of_units = total(of_cells, cells.unit)
    return _with_interval(value, cells, of_units, 2 * of_cells, -without * (n - 1) / n)
