"""Correlations, and error consistency (Geirhos et al. 2020).

A correlation is NaN with under 3 points, or with values that do not vary.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from analysis.stats.arrays import Floats, ratio, total
from analysis.stats.estimators import FromSums
from analysis.stats.sample import Sample
from analysis.stats.sample.tally import tallied

MIN_POINTS = 3
DECIMALS = 12
"""Means that differ only by rounding error are ties."""


def pearson(x: ArrayLike, y: ArrayLike) -> float:
    points = np.round(np.array([x, y], dtype=np.float64), DECIMALS)
    if points.shape[1] < MIN_POINTS or not (np.ptp(points, axis=1) > 0).all():
        return math.nan
    return float(np.asarray(np.corrcoef(points))[0, 1])


def spearman(x: ArrayLike, y: ArrayLike) -> float:
    points = np.round(np.array([x, y], dtype=np.float64), DECIMALS)
    return pearson(*pd.DataFrame(points).rank(axis=1).to_numpy())


def fisher_interval(r: float, n: int) -> tuple[float, float]:
    """The 95% interval of Pearson's r, which needs 4 points and an r short of 1."""
    if n <= MIN_POINTS or not abs(r) < 1 - 10**-DECIMALS:
        return math.nan, math.nan
    half_width = float(ndtri(0.975)) / math.sqrt(n - 3)
    return math.tanh(math.atanh(r) - half_width), math.tanh(math.atanh(r) + half_width)


def spearman_brown(r: float) -> float:
    """The reliability of a whole test whose halves correlate at r. Undefined unless r > 0."""
    return 2 * r / (1 + r) if r > 0 else math.nan


@dataclass(frozen=True)
class Consistency:
    observed: float = math.nan
    chance: float = math.nan
    kappa: float = math.nan
    kappa_max: float = math.nan  # the most that these two accuracies allow
    note: str = ""  # why kappa is NaN


def error_consistency(a: ArrayLike, b: ArrayLike) -> Consistency:
    """Of two respondents' correctness (1 or 0) on the same items."""
    values = np.column_stack([a, b]).astype(np.float64)
    if not len(values):
        return Consistency(note="Undefined: there are no shared items.")
    sums = ErrorConsistency().terms(values).sum(axis=1)
    observed, highest, chance = _agreement(sums)
    kappas = ratio(np.array([observed, highest]) - chance, 1 - chance)[:, 0].tolist()
    note = (
        "Undefined: both are always right, or both always wrong." if math.isnan(kappas[0]) else ""
    )
    return Consistency(observed.item(), chance.item(), kappas[0], kappas[1], note)


class ErrorConsistency(FromSums):
    """A row's kappa with each run of the other side, averaged over those for which it is defined.

    Values: right (1 or 0), then the same for each other run, with NaN where it lacks the item.
    `with_runs` builds them. The figure is analysed as one side.
    """

    needs = "shared items on which the two are not both always right or both always wrong"

    def __init__(self, *, maximum: bool = False) -> None:
        self.maximum = maximum

    def terms(self, values: Floats) -> Floats:
        own, others = values[:, 0], values[:, 1:].T
        shared = ~np.isnan(others)
        other = np.where(shared, others, 0.0)
        return np.concatenate([shared, shared * own, other, other * own])

    def formula(self, sums: Floats) -> Floats:
        observed, highest, chance = _agreement(sums)
        kappas = ratio((highest if self.maximum else observed) - chance, 1 - chance)
        return (
            kappas[0]
            if len(kappas) == 1
            else ratio(np.nansum(kappas, axis=0), np.isfinite(kappas).sum(axis=0))
        )


def _agreement(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """For each other run: the agreement observed, the highest possible and that of chance."""
    counts = sums.reshape(4, len(sums) // 4, *sums.shape[1:])
    own, other, both = ratio(counts[1:], counts[0])
    return 1 - own - other + 2 * both, 1 - np.abs(own - other), 1 - own - other + 2 * own * other


_KAPPA = ErrorConsistency()


def with_runs(side: Sample, model: Sample) -> Sample:
    """`side` as a sample of its consistency with `model`, on the items that they share.

    The first value of both is correctness.
    """
    side, model = side.on_items_of(model), model.on_items_of(side)
    runs, first = np.full((len(model.rows), len(model.items)), np.nan), model.starts_cell
    right = total(model.values[:, 0] * model.weight, model.cell)
    runs[model.row_index[first], model.item_index[first]] = right
    values = np.column_stack([side.values[:, 0], *runs.take(side.item_index, axis=1)])
    trials = side.row, side.item, values, side.merged_runs, side.family
    return tallied(Sample(_KAPPA, side.people, *trials))
