"""One side's trials in one stratum, with everything that an interval needs from that side."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from analysis.stats.arrays import Flags, Floats, Ints, owners
from analysis.stats.estimators import Statistic
from analysis.stats.sample.layout import Layout
from analysis.stats.sample.stack import Stack, Terms

MIN_PEOPLE = 5
MAX_KEPT = 4000
"""Large runs share slightly different items with each other run, so keeping those fills memory."""

STACK_TRIALS = 30_000
"""A stack of about this many trials stays in the processor's cache."""

FULL_RUN = 0.9
"""A run with less than this share of the model's items is too partial to weigh as much as one."""

T = TypeVar("T")


def sample_order(row: Ints, item: Ints, values: Floats) -> Ints:
    """An order of the trials' own, so that not even rounding depends on the input's."""
    cell = row * (item.max(initial=0) + 1) + item
    order = cell.argsort(kind="stable")
    return order if np.diff(cell[order]).all() else np.lexsort((*values.T, cell))


def as_bits(items: Flags) -> int:
    """A set of items as one number, in which form sets are quickest to compare and to count."""
    return int.from_bytes(np.packbits(items, bitorder="little").tobytes(), "little")


class Stacked(Protocol):
    def figures(self) -> Terms: ...
    def jackknife(self) -> Terms: ...


class _Term(Generic[T]):
    """An attribute that `work_out` fills in, and that is worked out when read if it has not."""

    def __init__(self, *, jackknife: bool = False) -> None:
        self.jackknife = jackknife

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, sample: "Sample", owner: type) -> T:
        if not len(sample):
            raise ValueError(f"A sample without trials has no {self.name}.")
        work_out([sample], jackknife=self.jackknife)
        found: T = vars(sample)[self.name]
        return found


class Sample(Layout):
    """Never changed. Its terms are kept, because one side is compared with many others."""

    def __init__(
        self,
        statistic: Statistic,
        people: bool,
        row: Ints,
        item: Ints,
        values: Floats,
        merged_runs: bool = False,
        family: Ints | None = None,
    ) -> None:
        self.statistic, self.people, self.merged_runs = statistic, people, merged_runs
        self.row, self.item, self.values, self.family = row, item, values, family
        self.size = self.lines = len(item)  # its trials, and what it adds to a stack
        self._narrowed: dict[int, Sample] = {}

    _origin: "Sample | None" = None  # the sample that this one was made from by `under`

    # By row
    items_per_row = _Term[Ints]()
    scores = _Term[Floats]()
    firm = _Term[Flags]()  # its statistic stays defined whichever item is left out

    n_rows = _Term[int]()
    n_scored = _Term[int]()  # rows whose statistic is defined
    n_firm = _Term[int]()
    n_items = _Term[int]()
    n_units = _Term[int]()
    effective_units = _Term[float]()  # see `effective_number`
    constant = _Term[bool]()  # every trial has the same first value

    # Over the rows
    fewest_items = _Term[int]()
    mean_items = _Term[float]()
    median_items = _Term[float]()
    median_support = _Term[float]()
    mean = _Term[float]()  # of the scores that are defined
    squared_deviations = _Term[float]()  # of the scores

    effects = _Term[Floats](jackknife=True)  # U_i for each unit
    squared_effects = _Term[float](jackknife=True)  # their sum
    noise = _Term[float](jackknife=True)  # the sum over rows and units of (u_ri - U_i) squared
    n_stranded = _Term[int](jackknife=True)  # blocks without which their row has no score

    @classmethod
    def of(
        cls,
        statistic: Statistic,
        people: bool,
        row: Ints,
        item: Ints,
        values: Floats,
        merged_runs: bool = False,
        family: Ints | None = None,
    ) -> "Sample":
        order = sample_order(row, item, values)
        return cls(statistic, people, row[order], item[order], values[order], merged_runs, family)

    @classmethod
    def stacked(cls, samples: Sequence[Any]) -> "Stacked":
        return Stack(samples)

    def changes(self) -> Floats:
        """How each block's row scores without it."""
        return Stack([self]).changes

    def take(self, at: Ints) -> "Sample":
        """The trials at these rising positions. A stretch of them takes no further memory."""
        if len(at) and (last := at.item(-1)) - (first := at.item(0)) < len(at):
            return self._selected(slice(first, last + 1))
        return self._selected(at)

    def _selected(self, at: Ints | slice) -> "Sample":
        values = self.values[at] if type(at) is slice else self.values.take(at, axis=0)
        trials = self.row[at], self.item[at], values
        return Sample(self.statistic, self.people, *trials, self.merged_runs, self.family)

    def under(self, statistic: Statistic) -> "Sample":
        """The same trials, for another statistic. What does not depend on that is shared."""
        twin = self._twin(statistic)
        twin._origin = self if self._origin is None else self._origin
        return twin

    def _twin(self, statistic: Statistic) -> "Sample":
        trials = self.row, self.item, self.values
        return Sample(statistic, self.people, *trials, self.merged_runs, self.family)

    def where(self, chosen: Flags) -> "Sample":
        at = chosen.nonzero()[0]
        return self if len(at) == self.size else self.take(at)

    def on(self, items: Ints) -> "Sample":
        """Keep these items."""
        return self.where(np.isin(self.item, items))

    def on_items_of(self, other: "Sample") -> "Sample":
        shared = self.item_bits & other.item_bits
        if shared == self.item_bits:
            return self
        if (narrowed := self._narrowed.get(shared)) is None:
            if self._origin is None:
                packed = shared.to_bytes(self.item_bits.bit_length() // 8 + 1, "little")
                flags = np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little")
                narrowed = self.where(flags.view(bool).take(self.item))
            else:
                narrowed = self._origin.on_items_of(other).under(self.statistic)
            narrowed.item_bits = shared
            if narrowed.size <= MAX_KEPT:
                self._narrowed[shared] = narrowed
        return narrowed

    @property
    def width(self) -> int:
        """How many values a trial has."""
        return int(self.values.shape[1])

    @cached_property
    def item_bits(self) -> int:
        if self._origin is not None:
            return self._origin.item_bits
        has = np.zeros(self.item.max(initial=0) + 1, dtype=bool)
        has[self.item] = True
        return as_bits(has)

    @property
    def class_size(self) -> float:
        """The smaller class among all the items, of which each row may have only some."""
        return self.median_support / (self.mean_items / self.n_items if self.people else 1.0)

    @property
    def scorable(self) -> "Sample":
        """The trials to score, with rows that can each be given the same weight."""
        if not self.size:
            return self
        if self.people:
            if self.n_firm == self.n_scored == self.n_rows:
                return self
        elif self.n_rows < 2 or self.fewest_items >= FULL_RUN * self.n_items:
            return self
        return self if self._guarded is None else self._guarded

    @cached_property
    def _guarded(self) -> "Sample | None":
        """None for itself: a cycle would keep every metric's arrays in memory."""
        if not self.people:
            first_run = np.full_like(self.row, self.rows[0])
            return Sample.of(
                self.statistic, False, first_run, self.item, self.values, True, self.family
            )
        # Leaving a person out of a mean is only worth it where that makes an interval possible.
        enough = 1 if self.statistic.two_class else MIN_PEOPLE
        kept = self.firm if self.n_firm >= enough else ~np.isnan(self.scores)
        return None if kept.all() else self.where(kept.repeat(self.trials_per_row))

    @cached_property
    def unrelated(self) -> "Sample":
        return Sample(
            self.statistic, self.people, self.row, self.item, self.values, self.merged_runs
        )

    @cached_property
    def unit_shares(self) -> Floats:
        """Each unit's share of the items."""
        return np.bincount(owners(self.unit_index, self.item_index)) / len(self.items)


def work_out(samples: Iterable[Sample], *, jackknife: bool) -> None:
    """Fill in the terms that these samples lack: their figures, and those of the jackknife."""
    wanted = "noise" if jackknife else "scores"
    alike: defaultdict[tuple[object, ...], list[Sample]] = defaultdict(list)
    for s in dict.fromkeys(samples):
        if wanted not in s.__dict__ and s.size:
            alike[type(s), s.statistic, s.people, id(s.family), s.width].append(s)
    for members in (batch for own in alike.values() for batch in _batches(own)):
        stack = members[0].stacked(members)
        terms: Terms = (stack.jackknife() if jackknife else {}) | stack.figures()
        for sample, own in zip(members, zip(*terms.values(), strict=True), strict=True):
            sample.__dict__.update(zip(terms, own, strict=True))


def _batches(samples: Sequence[Sample]) -> Iterator[Sequence[Sample]]:
    start = size = 0
    for end, sample in enumerate(samples, 1):
        size += sample.lines
        if size >= STACK_TRIALS or end == len(samples):
            yield samples[start:end]
            start, size = end, 0


Sides = tuple[Sample, ...]
"""One side alone, or side A and side B."""


def on_shared_items(sides: Sides) -> Sides:
    if len(sides) == 1:
        return sides
    a, b = sides
    return a.on_items_of(b), b.on_items_of(a)


def scorable_sides(sides: Sides) -> Sides | None:
    """Apply the guards to sides on shared items, keeping them so. None if a side is undefined."""
    while sides[0].size:
        kept = (sides[0].scorable, sides[-1].scorable)[: len(sides)]
        if kept == sides or all(s.size and s.n_items == sides[0].n_items for s in kept):
            return kept if kept[0].n_scored and kept[-1].n_scored else None
        sides = on_shared_items(kept)
    return None
