"""Murphy's decomposition, the ECE that chance gives, and statistics worked out row by row."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from analysis.stats import meta_d
from analysis.stats.estimators import ECE_BINS, Floats, Ints, Statistic, owners, total


@dataclass(frozen=True)
class Decomposition:
    """brier = reliability - resolution + uncertainty + within_bin, over ECE's bins."""

    brier: float
    reliability: float
    resolution: float
    uncertainty: float
    within_bin: float
    ece: float


def decompose(
    correct: ArrayLike, confidence: ArrayLike, weight: ArrayLike | None = None
) -> Decomposition | None:
    """None without trials. `weight` lets repeats of an item share one item's weight."""
    y, c = np.asarray(correct, dtype=np.float64), np.asarray(confidence, dtype=np.float64)
    if not len(y):
        return None
    share = np.ones(len(y)) if weight is None else np.asarray(weight, dtype=np.float64)
    share = share / share.sum()
    place = np.unique(_bins(c, ECE_BINS), return_inverse=True)[1]
    bin_c, bin_y = ((total(share * x, place) / total(share, place))[place] for x in (c, y))
    accuracy = float(share @ y)
    return Decomposition(
        brier=float(share @ (c - y) ** 2),
        reliability=float(share @ (bin_c - bin_y) ** 2),
        resolution=float(share @ (bin_y - accuracy) ** 2),
        uncertainty=accuracy * (1 - accuracy),
        within_bin=float(share @ ((c - bin_c) ** 2 - 2 * (c - bin_c) * (y - bin_y))),
        ece=float(share @ np.abs(bin_c - bin_y)),
    )


def ece_noise_floor(confidence: ArrayLike) -> float:
    """The expected ECE of a perfectly calibrated respondent with these confidences. NaN with none.

    Trials within one percentage point are taken at their mean confidence. A bin's number of right
    answers is then a sum of binomials, whose distribution is their convolution.
    """
    c = np.sort(np.asarray(confidence, dtype=np.float64))
    if not len(c):
        return math.nan
    _, point, size = np.unique(_bins(c, 10 * ECE_BINS), return_inverse=True, return_counts=True)
    chance = np.clip(total(c, point) / size, 0, 1)
    place, gaps = _bins(chance, ECE_BINS), 0.0
    for own in (place == each for each in np.unique(place)):
        p, n = chance[own, None], size[own, None]
        right = np.arange(n.sum() + 1)
        wave = np.exp(-2j * np.pi * right[: len(right) // 2 + 1] / len(right))
        shares = np.fft.irfft(np.prod((1 - p + p * wave) ** n, axis=0), len(right))
        gaps += float(shares @ np.abs(right - (p * n).sum()))
    return max(round(gaps / len(c), 12), 0.0)


def _bins(confidence: Floats, count: int) -> Ints:
    return np.clip(np.floor(count * confidence + 1e-9), 0, count - 1).astype(np.intp)


class PerRow(Statistic):
    """Any function of one row's values and weights. Leaving out recomputes it, which is slow."""

    def __init__(self, figure: Callable[[Floats, Floats], float], needs: str = "") -> None:
        self.figure = figure
        self.needs = needs or self.needs

    def per_row(self, values: Floats, weight: Floats, row: Ints) -> Floats:
        members = np.split(row.argsort(kind="stable"), np.bincount(row).cumsum())[:-1]
        return np.array([self.figure(values[own], weight[own]) for own in members])

    def without(self, values: Floats, weight: Floats, row: Ints, group: Ints) -> Floats:
        kept = ((row == owner) & (group != gone) for gone, owner in enumerate(owners(row, group)))
        return np.array([self.figure(values[k], weight[k]) if k.any() else math.nan for k in kept])


def brier_part(name: str) -> PerRow:
    """One term of Murphy's decomposition. Values: right (1 or 0), confidence."""
    return PerRow(
        lambda values, weight: getattr(decompose(values[:, 0], values[:, 1], weight), name)
    )


def ece_floor() -> PerRow:
    """Values: right (1 or 0), confidence."""
    return PerRow(lambda values, _: _floor(np.sort(values[:, 1]).tobytes()))


@lru_cache(maxsize=1024)
def _floor(confidence: bytes) -> float:
    """A person is met again in their pool, and often with the same trials in a wider scope."""
    return ece_noise_floor(np.frombuffer(confidence))


def meta_d_part(name: str) -> PerRow:
    """Values: true class, class said (each 0 or 1), confidence."""
    return PerRow(
        lambda values, weight: getattr(meta_d.fit(meta_d.count_trials(values, weight)), name),
        meta_d.MRatio.needs,
    )
