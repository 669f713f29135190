"""How sorted trials fall into rows, items, units, cells and blocks."""

from functools import cached_property

import numpy as np

from analysis.stats.arrays import Flags, Floats, Ints, counting, ranks
from analysis.stats.estimators import Statistic


class Layout:
    """Trials sorted by row (a person or a run), then item. Row and item ids may have gaps.

    Trials with the same row and item form a cell and share one unit of weight. A unit is what is
    sampled, and so left out, as one: a family, or an item that has none. Each `_index` numbers
    its kind from 0 with no gaps, for every trial.
    """

    statistic: Statistic
    people: bool
    row: Ints
    item: Ints
    values: Floats
    family: Ints | None  # by item id: the lowest id among the items of its family
    size: int  # its trials

    def __len__(self) -> int:
        return self.size

    def _distinct(self, ids: Ints) -> tuple[Ints, Ints]:
        return ranks(ids)

    @cached_property
    def starts_row(self) -> Flags:
        starts = np.ones(len(self), dtype=bool)
        starts[1:] = self.row[1:] != self.row[:-1]
        return starts

    @cached_property
    def row_starts(self) -> Ints:
        return self.starts_row.nonzero()[0]

    @cached_property
    def rows(self) -> Ints:
        return self.row.take(self.row_starts)

    @cached_property
    def trials_per_row(self) -> Ints:
        return np.asarray(np.append(self.row_starts[1:], len(self)) - self.row_starts)

    @cached_property
    def row_index(self) -> Ints:
        return np.arange(len(self.rows)).repeat(self.trials_per_row)

    @property
    def one_row_each(self) -> bool:
        return len(self.rows) == 1

    @cached_property
    def _items(self) -> tuple[Ints, Ints]:
        if self.one_row_each and not self.has_repeats:
            return self.item, counting(len(self))
        return self._distinct(self.item)

    @cached_property
    def items(self) -> Ints:
        return self._items[0]

    @property
    def item_index(self) -> Ints:
        return self._items[1]

    @cached_property
    def _units(self) -> tuple[Ints, Ints]:
        return self._items if self.family is None else self._distinct(self.family[self.item])

    @property
    def units(self) -> Ints:
        return self._units[0]

    @property
    def unit_index(self) -> Ints:
        return self._units[1]

    @cached_property
    def starts_cell(self) -> Flags:
        starts = self.starts_row.copy()
        starts[1:] |= self.item[1:] != self.item[:-1]
        return starts

    @cached_property
    def has_repeats(self) -> bool:
        return not self.starts_cell.all()

    @cached_property
    def cell(self) -> Ints:
        return self.starts_cell.cumsum() - 1 if self.has_repeats else counting(len(self))

    @cached_property
    def weight(self) -> Floats:
        return 1.0 / np.bincount(self.cell)[self.cell] if self.has_repeats else np.ones(len(self))

    @cached_property
    def block(self) -> Ints:
        """Numbers the sets of trials with the same row and unit."""
        if self.family is None or len(self.units) == len(self.items):
            return self.cell
        if self.one_row_each:
            return self.unit_index
        return ranks(self.row_index * len(self.units) + self.unit_index)[1]
