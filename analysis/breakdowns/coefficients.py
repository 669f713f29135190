"""How well two measurements of the same things agree. Each takes one line of two values a thing."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtri

from analysis.stats.arrays import ROUNDING, Floats, Ints, ratio, totals
from analysis.stats.interval import critical_t

MIN_RESPONDENTS = 5
MIN_FOR_INTERVAL = 10
MIN_UNITS = 100
MIN_IN_CLASS = 15
SAME = "No interval: the two studies agree exactly."


@dataclass(frozen=True)
class Coefficient:
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    reason: str = ""  # why a figure is undefined


def icc(both: Floats) -> Coefficient:
    """McGraw and Wong's ICC(A,1): absolute agreement of single scores, with its F interval."""
    n, sums, gaps = len(both), both.sum(axis=1), both[:, 0] - both[:, 1]
    if n < MIN_RESPONDENTS:
        return Coefficient(reason=f"Undefined: it needs {MIN_RESPONDENTS} respondents in both.")
    if np.ptp(sums) < ROUNDING:
        return Coefficient(reason="Undefined: the respondents do not differ.")
    between, error, shift = sums.var(ddof=1) / 2, gaps.var(ddof=1) / 2, n * gaps.mean() ** 2 / 2

    def with_between(square: float) -> float:
        return max(float((square - error) / (square + error + 2 * (shift - error) / n)), -1.0)

    value = with_between(between)
    if np.abs(gaps).max() < ROUNDING:
        return Coefficient(value, reason=SAME)
    if n < MIN_FOR_INTERVAL:
        return Coefficient(value, reason=f"No interval: it needs {MIN_FOR_INTERVAL} respondents.")
    odds = 2 * max(value, 0) / (n * (1 - max(value, 0)))
    of_shift, of_error = odds * shift, (1 + odds * (n - 1)) * error
    df = (of_shift + of_error) ** 2 / (of_shift**2 + of_error**2 / (n - 1))
    low, high = between / fdtri(n - 1, df, 0.975), between * fdtri(df, n - 1, 0.975)
    return Coefficient(value, with_between(low), with_between(high))


def kappa(right: Floats, units: Ints) -> Coefficient:
    """Cohen's kappa on which items were right, with a jackknife over `units` on Fisher's scale.
    With several runs, `right` holds shares, and agreement is that of one run from each side."""
    terms = np.array([np.ones(len(right)), *right.T, right.prod(axis=1)])
    by_unit = totals(terms, np.unique(units, return_inverse=True)[1])
    whole, k = by_unit.sum(axis=1, keepdims=True), by_unit.shape[1]
    value = float(_kappa(whole)[0])
    if math.isnan(value):
        return Coefficient(reason="Undefined: it is always right, or always wrong.")
    if value > 1 - ROUNDING:
        return Coefficient(value, reason=SAME)
    smaller = min(*right.sum(axis=0), *(1 - right).sum(axis=0))
    without = _kappa(whole - by_unit)
    if k < MIN_UNITS or smaller < MIN_IN_CLASS:
        needs = f"{MIN_UNITS} unrelated items, with {MIN_IN_CLASS} right and {MIN_IN_CLASS} wrong"
        return Coefficient(value, reason=f"No interval: it needs {needs} in each study.")
    se = math.sqrt((k - 1) * without.var())
    if not (se > ROUNDING and value > ROUNDING - 1):
        return Coefficient(value, reason="No interval: the results do not vary.")
    centre, half = math.atanh(value), critical_t(k - 1) * se / (1 - value**2)
    return Coefficient(value, math.tanh(centre - half), math.tanh(centre + half))


def _kappa(sums: Floats) -> Floats:
    first, second, both = (ratio(count, sums[0]) for count in sums[1:])
    return ratio(2 * (both - first * second), first + second - 2 * first * second)
