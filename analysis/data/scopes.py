"""A scope selects trials: all of them, or those of one dimension, function, level or cell."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.data.trials import Trials
from analysis.stats.arrays import Flags, Ints

OVERALL, DIMENSION, FUNCTION = "overall", "dimension", "function"
FACTOR, CELL = "factor", "cell"  # a factor's level, and a level each of two factors


@dataclass(frozen=True, eq=False)
class Scope:
    """The trials that have one label. Scopes that divide the trials share their `labels`."""

    level: str
    name: str
    labels: NDArray[np.integer]  # one for each trial
    label: int
    strata: tuple[int, ...]  # those in which it has trials, as positions in `Trials.strata`
    cuts_strata: bool  # whether it leaves out some trials of those strata

    def selects(self, positions: Ints) -> Flags:
        return np.asarray(self.labels[positions] == self.label)


def scopes_by(trials: Trials, level: str, names: Sequence[str], labels: Ints) -> list[Scope]:
    """One scope for each name. `labels` gives each trial's position in `names`."""
    size = len(trials.strata)
    pairs = np.flatnonzero(np.bincount(labels * size + trials.item_stratum[trials.item]))
    label_of, stratum_of = np.divmod(pairs, max(size, 1))
    cut = np.bincount(stratum_of, minlength=size) > 1
    labels = labels.astype(np.min_scalar_type(len(names)))
    strata = (stratum_of[label_of == label] for label in range(len(names)))
    return [
        Scope(level, name, labels, label, tuple(own.tolist()), bool(cut[own].any()))
        for label, (name, own) in enumerate(zip(names, strata, strict=True))
    ]


def overall(trials: Trials) -> Scope:
    every_stratum = tuple(range(len(trials.strata)))
    labels = np.broadcast_to(np.int8(0), len(trials.item))
    return Scope(OVERALL, "", labels, 0, every_stratum, cuts_strata=False)


def scopes_of(trials: Trials) -> list[Scope]:
    """Every scope that figures are given for, but for those of factors."""
    scopes = [overall(trials)]
    for level in (DIMENSION, FUNCTION):
        of_strata = [getattr(stratum, level) for stratum in trials.strata]
        label = {name: place for place, name in enumerate(dict.fromkeys(of_strata))}
        labels = np.array([label[name] for name in of_strata], dtype=np.intp)
        found = scopes_by(trials, level, list(label), labels[trials.item_stratum[trials.item]])
        scopes += [scope for scope in found if scope.name]
    return scopes


def nested_weights(paths: Sequence[tuple[str, ...]]) -> list[float]:
    """Split a weight of 1 equally at each level: among dimensions, then a dimension's functions."""
    branches: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for path in paths:
        for depth, name in enumerate(path):
            branches[path[:depth]].add(name)
    weights = []
    for path in paths:
        weight = 1.0
        for depth in range(len(path)):
            weight /= len(branches[path[:depth]])
        weights.append(weight)
    return weights
