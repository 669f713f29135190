"""A model's figure on each person's own items, for people who did not all answer the same ones.

Otherwise the choice and the number of a person's items would pass for a difference from the model.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from analysis.stats.arrays import ROUNDING, Floats, Ints, owners, ranks, ratio, total
from analysis.stats.estimators import Mean
from analysis.stats.sample import MIN_PEOPLE, Sample, Sides, scorable_sides
from analysis.stats.sample.layout import Layout
from analysis.stats.sample.stack import MIN_SUPPORT, Stack


def applies(sides: Sides) -> bool:
    """Is it a model and people, of whom some lack an item?"""
    first, people = sides[0], sides[-1]
    against_people = people.people and not first.people
    return against_people and people.fewest_items < people.n_items


class Mirror:
    """The model's trials, once for every person who answered the item. Both have the same items.

    `row` numbers, for each of the people's trials, the set that is scored together.
    """

    def __init__(self, model: Layout, people: Layout, row: Ints) -> None:
        cells = np.flatnonzero(people.starts_cell)
        item, per_item = people.item_index[cells], np.bincount(model.item_index)
        copies = per_item[item]
        start = (per_item.cumsum() - per_item)[item] - (copies.cumsum() - copies)
        in_order = np.repeat(start, copies) + np.arange(copies.sum())
        own = model.item_index.argsort(kind="stable")[in_order]
        self._statistic, self._runs = model.statistic, 1 if model.one_row_each else len(model.rows)
        self._of_people, self._run = np.repeat(cells, copies), model.row_index[own]
        self._values, self._weight = model.values[own], model.weight[own]
        self._people_row = row
        self._owner, self._row = self._by_run(row)

    def _by_run(self, group: Ints) -> tuple[Ints, Ints]:
        """Cut the people's groups by run: the group of each part, and the part of each trial."""
        if self._runs == 1:
            return np.arange(group.max() + 1), group[self._of_people]
        ids, part = ranks(group[self._of_people] * self._runs + self._run)
        return ids // self._runs, part

    @cached_property
    def _of_runs(self) -> Floats:
        return self._statistic.per_row(self._values, self._weight, self._row)

    @cached_property
    def _defined_runs(self) -> Floats:
        return total(1.0 - np.isnan(self._of_runs), self._owner)

    @property
    def scores(self) -> Floats:
        """By row, the mean over the runs for which it is defined."""
        return ratio(total(np.nan_to_num(self._of_runs), self._owner), self._defined_runs)

    @property
    def support(self) -> Floats:
        """By row, in the run that has most."""
        most = np.zeros(self._owner.max() + 1)
        np.maximum.at(
            most, self._owner, self._statistic.support(self._values, self._weight, self._row)
        )
        return most

    def changes(self, group: Ints) -> Floats:
        """How each group of the people's trials changes its row's score by being left out."""
        of_part, part = self._by_run(group)
        without = self._statistic.without(self._values, self._weight, self._row, part)
        change = without - self._of_runs[owners(self._row, part)]
        known = total(1.0 - np.isnan(change), of_part) > 0
        runs = self._defined_runs[owners(self._people_row, group)]
        return ratio(total(np.nan_to_num(change), of_part), runs * known)


class _StackOfGaps(Stack):
    def __init__(self, gaps: Sequence["Gaps"]) -> None:
        super().__init__(gaps)
        self._mirror = Mirror(Stack([each.sides[0] for each in gaps]), self, self.row_index)
        self._people = Stack(gaps)

    @cached_property
    def scores(self) -> Floats:
        return self._mirror.scores - self._people.scores

    @cached_property
    def changes(self) -> Floats:
        return self._mirror.changes(self._people.block) - self._people.changes


class Gaps(Sample):
    """For each person, the model's figure on their items minus their own. It is one side."""

    def __init__(self, model: Sample, people: Sample) -> None:
        trials = people.row, people.item, people.values
        super().__init__(people.statistic, True, *trials, family=people.family)
        self.sides = model, people

    @classmethod
    def stacked(cls, samples: Sequence["Gaps"]) -> Stack:
        return _StackOfGaps(samples)

    def changes(self) -> Floats:
        return _StackOfGaps([self]).changes

    @property
    def class_size(self) -> float:
        return min(side.class_size for side in self.sides)

    @cached_property
    def unrelated(self) -> "Gaps":
        return Gaps(*(side.unrelated for side in self.sides))


def as_gaps(strata: Sequence[Sides]) -> Sequence[Sides]:
    """The strata as they are, unless some need pairing. On full strata it changes no figure."""
    return [(Gaps(*s),) for s in strata] if any(map(applies, strata)) else strata


def scorable_pairs(sides: Sides) -> Sides | None:
    """The guards, which hold for the model on a person's items as they do for that person."""
    kept = scorable_sides(sides)
    if not kept or isinstance(kept[0].statistic, Mean) or not applies(kept):
        return kept
    model, people = kept
    mirror = Mirror(model, people, people.row_index)
    firm = mirror.support > MIN_SUPPORT - ROUNDING
    if firm.sum() < min(MIN_PEOPLE, len(firm)):
        firm = ~np.isnan(mirror.scores)
    if firm.all():
        return kept
    people = people.where(firm[people.row_index])
    return (model.on_items_of(people), people) if len(people) else None
