"""Tests on people's scores: Welch's ANOVA, Games-Howell, and Crawford and Howell's percentile.

All treat the items as fixed. Scores that are NaN are left out.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import fdtrc, nctdtr, ndtr, stdtr

from analysis.stats.arrays import Floats
from analysis.stats.interval import MIN_VARIANCE
from analysis.stats.roots import falling_root
from analysis.stats.sample import MIN_PEOPLE


@dataclass(frozen=True)
class Anova:
    f: float = math.nan
    df1: float = math.nan
    df2: float = math.nan
    p: float = math.nan
    note: str = ""  # why the figures are NaN


@dataclass(frozen=True)
class PairTest:
    a: str
    b: str
    difference: float = math.nan  # a minus b
    se: float = math.nan
    t: float = math.nan
    df: float = math.nan
    p: float = math.nan  # adjusted for all the pairs that have a test
    note: str = ""  # why the figures are NaN


def welch_anova(groups: Mapping[str, ArrayLike]) -> Anova:
    scores = _defined(groups)
    k = len(scores)
    if k < 2:
        return Anova(note="No test: it needs at least 2 groups.")
    if reason := _refusal(scores):
        return Anova(note=reason)
    if flat := [name for name, own in scores.items() if own.var() < MIN_VARIANCE]:
        return Anova(note=f"No test: everyone in {flat[0]} has the same score.")
    n, mean, variance = np.array([(len(s), s.mean(), s.var(ddof=1)) for s in scores.values()]).T
    weight = n / variance
    share = weight / weight.sum()
    imbalance = float(((1 - share) ** 2 / (n - 1)).sum()) / (k**2 - 1)
    f = float(weight @ (mean - share @ mean) ** 2) / (k - 1) / (1 + 2 * (k - 2) * imbalance)
    df2 = 1 / (3 * imbalance)
    return Anova(f, k - 1, df2, float(fdtrc(k - 1, df2, f)))


def games_howell(groups: Mapping[str, ArrayLike]) -> list[PairTest]:
    """Every pair of groups, in the order given."""
    scores = _defined(groups)
    k = sum(len(own) > 1 for own in scores.values())
    return [_pair({a: scores[a], b: scores[b]}, k) for a, b in combinations(scores, 2)]


def _pair(scores: Mapping[str, Floats], k: int) -> PairTest:
    (a, first), (b, second) = scores.items()
    if reason := _refusal(scores):
        return PairTest(a, b, note=reason)
    difference = float(first.mean() - second.mean())
    n = np.array([len(first), len(second)])
    errors = np.array([first.var(ddof=1), second.var(ddof=1)]) / n
    if errors.sum() < MIN_VARIANCE:
        return PairTest(a, b, difference, note="No test: scores do not vary within either group.")
    se = math.sqrt(errors.sum())
    df = float(se**4 / (errors**2 / (n - 1)).sum())
    p = range_p(abs(difference) / se * math.sqrt(2), k, df)
    return PairTest(a, b, difference, se, difference / se, df, p)


def range_p(q: float, k: int, df: float) -> float:
    """The chance that the studentized range of k means is over q. SciPy's takes half a second to
    import. Both integrands are smooth and die away, so even grids give it to 1e-12."""
    reach = 9 / math.sqrt(2 * df)
    log_sd, highest = np.linspace(-40 / df - reach, reach, 600), np.linspace(-9, 9, 181)
    sd_density = np.exp(df * (log_sd - np.expm1(2 * log_sd) / 2))
    density = np.exp(-(highest**2) / 2)
    below = ndtr(highest)
    within = below - ndtr(highest - q * np.exp(log_sd)[:, None])
    beyond = k * (below ** (k - 1) - within ** (k - 1)) @ density / density.sum()
    return min(float(beyond @ sd_density / sd_density.sum()), 1.0)


def _defined(groups: Mapping[str, ArrayLike]) -> dict[str, Floats]:
    arrays = {name: np.asarray(own, dtype=np.float64) for name, own in groups.items()}
    return {name: own[~np.isnan(own)] for name, own in arrays.items()}


def _refusal(scores: Mapping[str, Floats]) -> str:
    small = [name for name, own in scores.items() if len(own) < 2]
    return f"No test: {small[0]} has fewer than 2 people with a score." if small else ""


PLAIN_RANGE = (0.15, 0.85)
"""Outside it, proportions are too skewed for a normal model."""

FAR = 9.0
"""This many standard deviations from the mean, a percentile rounds to 0 or 100."""


@dataclass(frozen=True)
class Percentile:
    """Percentiles run from 0 to 100. `note` says why they are NaN."""

    percentile: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    z: float = math.nan
    t: float = math.nan
    df: float = math.nan
    p: float = math.nan
    transformed: bool = False
    note: str = ""


def crawford_howell(case: float, people: ArrayLike, n_items: int | None = None) -> Percentile:
    """The share of people expected to score below `case`, with its 95% interval.

    Give `n_items` when scores are proportions of that many items: near ceiling or floor they are
    then compared as empirical logits. People whose score is NaN are left out.
    """
    scores = np.asarray(people, dtype=np.float64)
    scores = np.append(scores[~np.isnan(scores)], case)
    n = len(scores) - 1
    if math.isnan(case):
        return Percentile(note="No percentile: the score is undefined.")
    if n < MIN_PEOPLE:
        return Percentile(note=f"No percentile: it needs at least {MIN_PEOPLE} people.")
    if scores[:n].var() < MIN_VARIANCE:
        return Percentile(note="No percentile: everyone has the same score.")
    transformed = False
    if n_items and not PLAIN_RANGE[0] <= scores[:n].mean() <= PLAIN_RANGE[1]:
        scores = np.log((n_items * scores + 0.5) / (n_items * (1 - scores) + 0.5))
        transformed = True
    z = float((scores[n] - scores[:n].mean()) / scores[:n].std(ddof=1))
    t = z / math.sqrt(1 + 1 / n)
    return Percentile(
        percentile=100 * float(stdtr(n - 1, t)),
        ci_low=_limit(z, n, 0.975),
        ci_high=_limit(z, n, 0.025),
        z=z,
        t=t,
        df=n - 1,
        p=2 * float(stdtr(n - 1, -abs(t))),
        transformed=transformed,
    )


def _limit(z: float, n: int, probability: float) -> float:
    """The percentile at which a z as low as this one has that probability."""

    def excess(true_z: float) -> float:
        below = float(nctdtr(n - 1, true_z * math.sqrt(n), z * math.sqrt(n)))
        # SciPy gives NaN far out in the tails.
        return (float(true_z < z) if math.isnan(below) else below) - probability

    root = falling_root(excess, -FAR, FAR)
    return 0.0 if root == -FAR else 100 * float(ndtr(root))
