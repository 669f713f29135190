"""Murphy's decomposition, the ECE that chance gives, and statistics worked out row by row."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from analysis.stats import meta_d
from analysis.stats.arrays import Floats, Ints, owners, ranks, total
from analysis.stats.estimators import ECE_BINS, Statistic, bins_of

_POINTS = 10 * ECE_BINS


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
    values = np.column_stack([correct, confidence]).astype(np.float64)
    if not len(values):
        return None
    share = np.ones(len(values)) if weight is None else np.asarray(weight, dtype=np.float64)
    row, names = np.zeros(len(values), dtype=np.intp), (f.name for f in fields(Decomposition))
    return Decomposition(*(float(_brier_part(name, values, share, row)[0]) for name in names))


def _brier_part(name: str, values: Floats, weight: Floats, row: Ints) -> Floats:
    y, c = values.T
    keys, place = ranks(row * ECE_BINS + bins_of(c, ECE_BINS))
    size, owner = total(weight, place), keys // ECE_BINS
    bin_c, bin_y = (total(weight * x, place) / size for x in (c, y))

    def overbins_of(of_bins: Floats) -> Floats:
        return total(size * of_bins, owner) / total(size, owner)

    def over_trials(of_trials: Floats) -> Floats:
        return total(weight * of_trials, row) / total(size, owner)

    accuracy = overbins_of(bin_y)
    parts: dict[str, Callable[[], Floats]] = {
        "brier": lambda: over_trials((c - y) ** 2),
        "reliability": lambda: overbins_of((bin_c - bin_y) ** 2),
        "resolution": lambda: overbins_of((bin_y - accuracy[owner]) ** 2),
        "uncertainty": lambda: accuracy * (1 - accuracy),
        "within_bin": lambda: over_trials(
            (off := c - bin_c[place]) * (off - 2 * (y - bin_y[place]))
        ),
        "ece": lambda: overbins_of(np.abs(bin_c - bin_y)),
    }
    return parts[name]()


def ece_noise_floor(confidence: ArrayLike) -> float:
    """The ECE to expect of perfect calibration with these confidences. NaN with none."""
    c = np.sort(np.asarray(confidence, dtype=np.float64))
    if not len(c):
        return math.nan
    return float(_noise_floors(c, np.ones(len(c)), np.zeros(len(c), dtype=np.intp))[0])


def _noise_floors(confidence: Floats, count: Floats, row: Ints) -> Floats:
    """Trials within one percentage point are taken at their mean confidence. A bin's number of
    right answers is then a sum of binomials, whose distribution is their convolution."""
    points, point = ranks(row * _POINTS + bins_of(confidence, _POINTS))
    size = total(count, point)
    chance = np.clip(total(confidence * count, point) / size, 0, 1)
    keys, place = ranks(points // _POINTS * ECE_BINS + bins_of(chance, ECE_BINS))
    expected, variance = total(chance * size, place), total(chance * (1 - chance) * size, place)
    # By Bernstein's inequality, all but exp(-32) of a distribution lies within this width.
    width = np.minimum(16 * np.sqrt(variance) + 48, total(size, place)) + 2
    # Bins of about the same width are transformed together.
    length, gaps = np.ceil(2 * np.log2(width)), np.zeros(len(keys))
    for alike in (length == each for each in np.unique(length)):
        own, n = np.flatnonzero(alike[place]), int(width[alike].max())
        angle = 2 * np.pi * np.arange(n // 2 + 1) / n
        angle = angle[variance[alike].min() * (1 - np.cos(angle)) < 32]  # the rest have died away
        p, starts = chance[own, None], np.flatnonzero(np.diff(place[own], prepend=-1))
        waves = np.multiply.reduceat((1 - p + p * np.exp(-1j * angle)) ** size[own, None], starts)
        # The transform gives the number of right answers modulo n.
        highest = np.maximum(total(size, place)[alike] - n + 1, 0)
        lowest = np.clip(expected[alike] - n / 2, 0, highest).round()[:, None]
        right = lowest + (np.arange(n) - lowest) % n
        gaps[alike] = (np.fft.irfft(waves, n) * np.abs(right - expected[alike, None])).sum(axis=1)
    return np.maximum((total(gaps, keys // ECE_BINS) / total(count, row)).round(12), 0.0)


class PerRow(Statistic):
    """Any function that gives each row's figure. Leaving out recomputes it, which is slow."""

    def __init__(self, figures: Callable[[Floats, Floats, Ints], Floats], needs: str = "") -> None:
        self.figures = figures
        self.needs = needs or self.needs

    def per_row(self, values: Floats, weight: Floats, row: Ints) -> Floats:
        return self.figures(values, weight, row)

    def with_and_without(
        self, values: Floats, weight: Floats, row: Ints, group: Ints
    ) -> tuple[Floats, Floats]:
        kept = ((row == owner) & (group != gone) for gone, owner in enumerate(owners(row, group)))
        without = (
            self.figures(values[k], weight[k], 0 * row[k])[0] if k.any() else np.nan for k in kept
        )
        return self.figures(values, weight, row), np.array([*without])


def brier_part(name: str) -> PerRow:
    """One term of Murphy's decomposition. Values: right (1 or 0), confidence."""
    return PerRow(partial(_brier_part, name))


def ece_floor() -> PerRow:
    """Values: right (1 or 0), confidence. Each repeat of an item counts as a whole trial."""
    return PerRow(lambda values, weight, row: _noise_floors(values[:, 1], np.ceil(weight), row))


def meta_d_part(name: str) -> PerRow:
    """Values: true class, class said (each 0 or 1), confidence."""
    return PerRow(
        lambda *trials: np.array([getattr(fit, name) for fit in meta_d.fit_rows(*trials)]),
        meta_d.MRatio.needs,
    )
