"""Many samples laid end to end, so that one pass over arrays works out the terms of them all.

A study has tens of thousands of small samples. Alone, each would cost far more in calls than in
arithmetic.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.stats.arrays import (
    ROUNDING,
    Flags,
    Floats,
    Ints,
    one_each,
    owners,
    ranks,
    ratio,
    total,
)
from analysis.stats.sample.layout import Layout

MIN_SUPPORT = 2

Terms = dict[str, Sequence[Any]]
"""By the name of an attribute of `Sample`, its value for each sample."""


class Stretches:
    """Cuts an array into one stretch for each sample. None is empty."""

    def __init__(self, sizes: Ints) -> None:
        self.sizes = sizes
        self.starts = sizes.cumsum() - sizes

    def sum(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.add.reduceat(values, self.starts, dtype=np.result_type(values, np.intp))

    def least(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.minimum.reduceat(values, self.starts)

    def most(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.maximum.reduceat(values, self.starts)

    def median(self, values: NDArray[Any]) -> Floats:
        if len(values) == len(self.sizes):
            return values.astype(np.float64)
        ordered = values[np.lexsort((values, self.owner))]
        low, high = (ordered[self.starts + at // 2] for at in (self.sizes - 1, self.sizes))
        return np.asarray((low + high) / 2)

    def spread(self, of_samples: NDArray[Any]) -> NDArray[Any]:
        """Each sample's value, all along its stretch."""
        return of_samples.repeat(self.sizes)

    def cut(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        return [values[start:end] for start, end in pairwise([*self.starts.tolist(), len(values)])]

    @cached_property
    def owner(self) -> Ints:
        return self.spread(np.arange(len(self.sizes)))


def effective_number(sizes: NDArray[Any], samples: Stretches) -> Floats:
    """For each sample, how many equal units would show the variance as well. It is at least 2.

    A unit's variance grows with its size if its items are unrelated, and with the square of its
    size if they are alike. This takes the middle.
    """
    variances = sizes * np.sqrt(sizes)
    number: Floats = samples.sum(variances) ** 2 / samples.sum(variances**2)
    return np.maximum(number.round(6), 2.0)


class Stack(Layout):
    """Its samples are alike in statistic, in families and in being of people or not. No two share
    a row, an item or a unit here, whatever their ids."""

    def __init__(self, samples: Sequence[Layout]) -> None:
        first = samples[0]
        self.statistic, self.people, self.family = first.statistic, first.people, first.family
        self.row = np.concatenate([sample.row for sample in samples])
        self.item = np.concatenate([sample.item for sample in samples])
        self.values = np.concatenate([sample.values for sample in samples])
        self.of_trials = Stretches(np.array([sample.size for sample in samples]))
        self.size = len(self.item)

    def _distinct(self, ids: Ints) -> tuple[Ints, Ints]:
        count, span = len(self.of_trials.sizes), ids.max() + 1
        if self.people and count * span > len(ids):  # they answer few of the models' many items
            ids = ranks(ids)[1]
            span = ids.max() + 1
        return ranks(self.of_trials.spread(np.arange(count) * span) + ids)

    @cached_property
    def starts_row(self) -> Flags:
        starts = super().starts_row
        starts[self.of_trials.starts] = True
        return starts

    @property
    def one_row_each(self) -> bool:
        return len(self.rows) == len(self.of_trials.sizes)

    def _stretches(self, index: Ints) -> Stretches:
        if one_each(index):
            return self.of_trials
        ends = self.of_trials.most(index) + 1
        return Stretches(np.diff(ends, prepend=0))

    @cached_property
    def of_rows(self) -> Stretches:
        firsts = self.row_starts.searchsorted(self.of_trials.starts)
        return Stretches(np.append(firsts[1:], len(self.rows)) - firsts)

    @cached_property
    def of_units(self) -> Stretches:
        return self._stretches(self.unit_index)

    @cached_property
    def scores(self) -> Floats:
        return self.statistic.per_row(self.values, self.weight, self.row_index)

    @cached_property
    def changes(self) -> Floats:
        """How each block's row scores without it. NaN where nothing is left to score."""
        trials = self.values, self.weight, self.row_index
        self.scores, without = self.statistic.with_and_without(*trials, self.block)
        return without - self.scores.take(owners(self.row_index, self.block))

    def figures(self) -> Terms:
        rows, trials, scores = self.of_rows, self.of_trials, self.scores
        items = self.trials_per_row
        if self.has_repeats:
            items = np.bincount(self.row_index[self.starts_cell])
        defined = ~np.isnan(scores)
        n_scored = rows.sum(defined)
        mean = ratio(rows.sum(np.where(defined, scores, 0.0)), n_scored)
        support = self.statistic.support(self.values, self.weight, self.row_index)
        firm, first = support > MIN_SUPPORT - ROUNDING, self.values[:, 0]
        of_items = self.of_units if self.family is None else self._stretches(self.item_index)
        by_row = {
            "rows": self.rows,
            "trials_per_row": self.trials_per_row,
            "items_per_row": items,
            "scores": scores,
            "firm": firm,
        }
        by_sample = {
            "n_rows": rows.sizes,
            "n_scored": n_scored,
            "n_firm": rows.sum(firm),
            "n_items": of_items.sizes,
            "n_units": self.of_units.sizes,
            "effective_units": self._effective_units(of_items.sizes),
            "fewest_items": rows.least(items),
            "mean_items": rows.sum(items) / rows.sizes,
            "median_items": rows.median(items),
            "median_support": rows.median(support),
            "mean": mean,
            "squared_deviations": rows.sum((scores - rows.spread(mean)) ** 2),
            "constant": trials.least(first) == trials.most(first),
        }
        return {name: rows.cut(values) for name, values in by_row.items()} | {
            name: values.tolist() for name, values in by_sample.items()
        }

    def _effective_units(self, n_items: Ints) -> Floats:
        if self.family is None:
            return np.maximum(n_items, 2.0)
        sizes = np.bincount(owners(self.unit_index, self.item_index))
        return effective_number(sizes, self.of_units)

    def jackknife(self) -> Terms:
        rows, units, blocks = self.of_rows, self.of_units, self._stretches(self.block)
        undefined = np.isnan(self.changes)
        # The change is 0 for a unit that the row never saw, so only blocks need be visited.
        change = np.where(undefined, 0.0, self.changes)
        row, unit = owners(self.row_index, self.block), owners(self.unit_index, self.block)
        partial = blocks.sizes < rows.sizes * units.sizes
        if self.people and partial.any():
            change *= np.where(rows.spread(partial), self._form_factors(row, unit), 1.0)[row]
        of_rows = blocks.sum(change) if self.one_row_each else total(change, row)
        row_mean = of_rows / rows.spread(units.sizes)
        effects = total(change, unit) - units.spread(rows.sum(row_mean))
        effects /= units.spread(rows.sizes)
        squared, noise = units.sum(effects**2), np.zeros(len(rows.sizes))
        if not self.one_row_each:
            noise = blocks.sum(change**2) - units.sizes * rows.sum(row_mean**2)
            noise = np.maximum(noise - rows.sizes * squared, 0.0)
        stranded = rows.owner[row[undefined]]
        return {
            "effects": units.cut(effects),
            "squared_effects": squared.tolist(),
            "noise": noise.tolist(),
            "n_stranded": np.bincount(stranded, minlength=len(rows.sizes)).tolist(),
        }

    def _form_factors(self, row: Ints, unit: Ints) -> Floats:
        """By row. A form of k units is a jackknife of its own, whose factor is (k - 1) / k and not
        that of all the units. A row takes it as far as those who share its units have the same
        form."""
        sample, size = self.of_rows.owner, np.bincount(row)
        n_units, own_unit = self.of_units.sizes[sample], unit - self.of_units.starts[sample[row]]
        signature = total(np.sqrt(own_unit.astype(np.float64) + np.pi), row).round(9)
        form = ranks(sample * len(size) + np.unique(signature, return_inverse=True)[1])[1]
        others = np.bincount(row, np.bincount(unit)[unit] - 1) / size
        alike = (np.bincount(form)[form] - 1) / np.maximum(others, 1)
        own = (size - 1) / size * n_units / np.maximum(n_units - 1, 1)
        return np.asarray(np.sqrt(1 - alike * (1 - own)))
