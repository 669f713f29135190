"""Sums and ranks within groups, for arrays that have an entry for each trial.

A `group` numbers sets of entries, from 0 with no gaps. Undefined is NaN.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]

ROUNDING = 1e-9
"""Counts are sums of fractional weights, so they are compared with this much slack."""


def ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > ROUNDING, bottom, np.nan)


def same(a: Floats, b: Floats) -> bool:
    """Are they equal, and undefined in the same places?"""
    return a is b or bool(((a == b) | (np.isnan(a) & np.isnan(b))).all())


_LONG = 2000
"""From this length on, it pays to see whether an array is in order and allows a shortcut."""


_COUNTING = np.arange(200_000)
_COUNTING.flags.writeable = False


def counting(length: int) -> Ints:
    """0, 1, 2 and so on, in a form that `one_each` knows without reading it."""
    return _COUNTING[:length] if length <= len(_COUNTING) else np.arange(length)


def one_each(group: Ints) -> bool:
    """Is every entry known to be a group of its own, in order?"""
    return group.base is _COUNTING and len(group) > 0 and group[-1] == len(group) - 1


def _run_starts(group: Ints) -> Ints | None:
    """Where each group starts, if they are long, in order and numbered with no gaps."""
    if len(group) <= _LONG or len(group) <= 20 * group.item(-1):
        return None
    changes = group[1:] != group[:-1]
    if np.count_nonzero(changes) != group.item(-1):
        return None
    starts = np.append(0, changes.nonzero()[0] + 1)
    return starts if np.array_equal(group[starts], np.arange(len(starts))) else None


def total(weights: Floats, group: Ints, size: int = 0) -> Floats:
    if len(group) > _LONG and not size:
        return np.asarray(totals(np.asarray(weights, dtype=np.float64)[None], group)[0])
    return np.bincount(group, weights, size).astype(np.float64, copy=False)


def totals(columns: Floats, group: Ints) -> Floats:
    """Sum each of `columns`, which are as long as `group`, within groups."""
    if one_each(group):
        return np.asarray(columns, dtype=np.float64)
    if (starts := _run_starts(group)) is not None:
        return np.add.reduceat(columns, starts, axis=1, dtype=np.float64)
    return np.array([np.bincount(group, column) for column in columns], dtype=np.float64)


def owners(row: Ints, group: Ints) -> Ints:
    """The row that each group lies in."""
    if one_each(group):
        return row
    if row is group:
        return counting(int(group.max()) + 1)
    owner = np.empty(group.max() + 1, dtype=np.intp)
    owner[group] = row
    return owner


def ranks(ids: Ints) -> tuple[Ints, Ints]:
    """The distinct ids in order, and each entry's position among them. None is negative."""
    if len(ids) > _LONG and (ids[1:] > ids[:-1]).all():
        return ids, counting(len(ids))
    span = ids.max(initial=0) + 1
    if span > 20 * len(ids) + 10 * _LONG:
        return np.unique(ids, return_inverse=True)
    present = np.zeros(span, dtype=bool)
    present[ids] = True
    distinct, position = present.nonzero()[0], np.empty(span, dtype=np.intp)
    position[distinct] = np.arange(len(distinct))
    return distinct, position.take(ids)


def ties_of(numbers: Floats, block: Ints) -> tuple[Ints, Ints]:
    """Number the sets of equal numbers, by block and from the lowest up. Gives the block of each
    set, and the set of each number."""
    if one_each(block):
        return block, block
    found, distinct = pd.factorize(numbers)  # by hashing, which is quicker than sorting them all
    level = distinct.argsort().argsort().take(found)
    keys, tie = ranks(block * len(distinct) + level)
    return keys // len(distinct), tie


def before(mass: Floats, block: Ints) -> Floats:
    """The sum of the earlier entries of each entry's block. Blocks are in order."""
    running = mass.cumsum() - mass
    sizes = np.bincount(block)
    return np.asarray(running - running.take(sizes.cumsum() - sizes, mode="clip").repeat(sizes))
