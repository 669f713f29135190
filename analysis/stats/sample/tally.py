"""A model's run as a count of each kind of trial, such as "right, with a confidence of 0.8".

A run has thousands of trials, of a few kinds. Where each trial is a unit of its own, the counts
give all its terms. That matters most between models, since each pair shares other items.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.stats.arrays import ROUNDING, Flags, Floats, Ints
from analysis.stats.estimators import Statistic
from analysis.stats.sample import Sample
from analysis.stats.sample.stack import MIN_SUPPORT, Stretches, Terms

TRIALS_PER_KIND = 2
"""With fewer, counting saves nothing."""


def tallied(sample: Sample) -> Sample:
    """The same sample, as a `Tally` if it can be one and gains by it."""
    if sample.people or sample.family is not None or not sample.size:
        return sample
    if sample.row[0] != sample.row[-1] or (sample.item[1:] == sample.item[:-1]).any():
        return sample
    (distinct, kind), *others = map(_coded, sample.values.T)
    kinds = distinct[:, None]
    if math.prod(len(own) for own, _ in others) * len(kinds) * TRIALS_PER_KIND > sample.size:
        return sample
    for distinct, code in others:
        kind = kind * len(distinct) + code
        before = kinds.repeat(len(distinct), axis=0)
        kinds = np.column_stack([before, np.tile(distinct, len(kinds))])
    return Tally(
        sample.statistic, sample.row[:1].copy(), sample.item, kind, kinds, sample.merged_runs
    )


def _coded(column: Floats) -> tuple[Floats, Ints]:
    """Its values in order, so that not even rounding depends on the order of the items, and the
    place of each entry among them."""
    if ((ones := column == 1) | (column == 0)).all():
        return np.array([0.0, 1.0]), ones.astype(np.intp)
    code, distinct = pd.factorize(column, sort=True, use_na_sentinel=False)
    return distinct, code


class Tally(Sample):
    """Each trial's `kind` is the line of `kinds` that has its values."""

    effect_of_kind: Floats  # a term of the jackknife

    def __init__(
        self,
        statistic: Statistic,
        rows: Ints,
        item: Ints,
        kind: Ints,
        kinds: Floats,
        merged_runs: bool,
    ) -> None:
        self.statistic, self.people, self.merged_runs = statistic, False, merged_runs
        self.rows, self.item, self.family = rows, item, None
        self.kind, self.kinds = kind, kinds
        self.size, self.lines = len(item), len(kinds)
        self._narrowed = {}

    @classmethod
    def stacked(cls, samples: Sequence["Tally"]) -> "_Tallies":
        return _Tallies(samples)

    @property
    def row(self) -> Ints:  # type: ignore[override]
        return self.rows.repeat(self.size)

    @property
    def values(self) -> Floats:  # type: ignore[override]
        return self.kinds.take(self.kind, axis=0)

    @property
    def width(self) -> int:
        return int(self.kinds.shape[1])

    @property
    def effects(self) -> Floats:  # type: ignore[override]
        _ = self.noise  # which works out the terms if nothing has
        return self.effect_of_kind.take(self.kind)

    @cached_property
    def count(self) -> Ints:
        """Of each kind."""
        if isinstance(self._origin, Tally):
            return self._origin.count
        return np.bincount(self.kind, minlength=self.lines)

    def _twin(self, statistic: Statistic) -> "Tally":
        return Tally(statistic, self.rows, self.item, self.kind, self.kinds, self.merged_runs)

    def where(self, chosen: Flags) -> Sample:
        size = int(np.count_nonzero(chosen))
        if not self.size > size > max(self.size / 2, self.lines):
            return super().where(chosen)
        of = _Chosen(self.item, self.kind, chosen, size)
        count = self.count - np.bincount(of.kind[~chosen], minlength=self.lines)
        return _MostOf(self, self.statistic, of, count)

    def _selected(self, at: Ints | slice) -> Sample:
        item, kind = self.item[at], self.kind[at]
        if len(item) >= self.lines:
            return Tally(self.statistic, self.rows, item, kind, self.kinds, self.merged_runs)
        trials = self.rows.repeat(len(item)), item, self.kinds.take(kind, axis=0)
        return Sample(self.statistic, False, *trials, self.merged_runs)


class _Chosen(NamedTuple):
    """Some trials of a run. Holding the run itself would make a cycle, which keeps memory."""

    item: Ints
    kind: Ints
    chosen: Flags
    size: int


class _MostOf(Tally):
    """Most of a run's trials, such as those that another model has too. They are counted by what
    is missing, and are not kept apart."""

    def __init__(self, run: Tally, statistic: Statistic, of: _Chosen, count: Ints) -> None:
        self.statistic, self.people, self.merged_runs = statistic, False, run.merged_runs
        self.rows, self.family, self.kinds = run.rows, None, run.kinds
        self._of, self.count = of, count
        self.size, self.lines = of.size, run.lines
        self._narrowed = {}

    @property
    def item(self) -> Ints:  # type: ignore[override]
        return self._of.item[self._of.chosen]

    @property
    def kind(self) -> Ints:  # type: ignore[override]
        return self._of.kind[self._of.chosen]

    def _twin(self, statistic: Statistic) -> Tally:
        return _MostOf(self, statistic, self._of, self.count)


class _Tallies:
    """As a `Stack`, with a line for each kind of trial that a run has."""

    def __init__(self, runs: Sequence[Tally]) -> None:
        self.statistic = runs[0].statistic
        self.of_kinds = Stretches(np.array([run.lines for run in runs]))
        count = np.concatenate([run.count for run in runs])
        self.held = count.nonzero()[0]
        self.count = count.take(self.held).astype(np.float64)
        self.values = np.concatenate([run.kinds for run in runs]).take(self.held, axis=0)
        self.run = self.of_kinds.owner.take(self.held)
        self.of_lines = Stretches(np.bincount(self.run))
        self.n_items = np.array([run.size for run in runs])

    @cached_property
    def scores(self) -> Floats:
        return self.statistic.per_row(self.values, self.count, self.run)

    def figures(self) -> Terms:
        scores, items, first = self.scores, self.n_items, self.values[:, 0]
        support = self.statistic.support(self.values, self.count, self.run)
        firm = support > MIN_SUPPORT - ROUNDING
        by_row = {"trials_per_row": items, "items_per_row": items, "scores": scores, "firm": firm}
        by_sample = {
            "n_rows": np.ones_like(items),
            "n_scored": 1 - np.isnan(scores),
            "n_firm": firm.astype(np.intp),
            **dict.fromkeys(("n_items", "n_units", "fewest_items"), items),
            **dict.fromkeys(("mean_items", "median_items"), items.astype(np.float64)),
            "effective_units": np.maximum(items, 2.0),
            "median_support": support,
            "mean": scores,
            "squared_deviations": scores - scores,
            "constant": self.of_lines.least(first) == self.of_lines.most(first),
        }
        return {name: list(values[:, None]) for name, values in by_row.items()} | {
            name: values.tolist() for name, values in by_sample.items()
        }

    def jackknife(self) -> Terms:
        lines, count = self.of_lines, self.count
        change = self.statistic.without_one(self.values, count, self.run) - self.scores[self.run]
        undefined = np.isnan(change)
        change[undefined] = 0
        change -= lines.spread(lines.sum(change * count) / self.n_items)
        of_kinds = np.zeros(len(self.of_kinds.owner))
        of_kinds[self.held] = change
        return {
            "effect_of_kind": self.of_kinds.cut(of_kinds),
            "squared_effects": lines.sum(change**2 * count).tolist(),
            "noise": [0.0] * len(self.n_items),
            "n_stranded": lines.sum(count * undefined).astype(np.intp).tolist(),
        }
