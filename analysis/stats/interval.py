"""An estimate with its t interval, the guards that the methods share, and its verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache

from scipy.special import stdtr, stdtrit

from analysis.stats.arrays import ROUNDING
from analysis.stats.estimators import Ece
from analysis.stats.sample import MIN_PEOPLE, Sides

MIN_CLASS = 5
SAFE_CLASS = 20
MIN_VARIANCE = 1e-18
"""Anything smaller is rounding error around zero."""

FEW_PEOPLE = f"No interval: it needs at least {MIN_PEOPLE} people."
FEW_ITEMS = "No interval: it needs at least 2 scored items from each person or run."
FEW_IN_CLASS = f"No interval: fewer than {MIN_CLASS} trials in the smaller class."
HANGS_ON_ONE = "No interval: a part rests on one person, item or passage."
NO_VARIATION = "No interval: the results do not vary."
FEW_CLUSTERS = "No interval: a model’s own figure needs more passages or families than these."
SAME_GAP = "No interval: the differences between the two sides do not vary."
BIASED = "No interval: 1 - ECE reads low on so few trials, by too much for this figure."
ECE_BIAS = 0.4
"""A well calibrated respondent's ECE is about this, over the square root of the trials."""
MAX_ECE_WEIGHT = 0.15
TOLERATED_BIAS = 1 / 3
"""Of the standard error. It lowers the coverage from 95% to 93.7%."""


@dataclass(slots=True)
class Estimate:
    sides: tuple[float, ...]  # one side's figure, or those of A and B
    se: float = math.nan
    df: float = math.nan
    notes: tuple[str, ...] = ()

    @property
    def value(self) -> float:
        sides = self.sides
        return sides[0] - sides[1] if len(sides) > 1 else sides[0]

    @property
    def half_width(self) -> float:
        """Of the 95% interval."""
        return math.nan if math.isnan(self.se) else critical_t(self.df) * self.se

    @property
    def p(self) -> float:
        return 2 * float(stdtr(self.df, -abs(self.value) / self.se))


@lru_cache(maxsize=1024)
def critical_t(df: float) -> float:
    """How many standard errors a 95% interval reaches either way."""
    return float(stdtrit(df, 0.975))


def two_way(people: float, items: float, noise: float) -> float:
    """Combine V_P and V_I, which both contain the person-by-item noise V_X."""
    return max(people + items - noise, people, items)


def too_few_in_class(smaller_class: float) -> bool:
    return smaller_class < MIN_CLASS - ROUNDING


def class_warnings(smaller_class: float) -> tuple[str, ...]:
    if smaller_class < SAFE_CLASS - ROUNDING:
        return (f"Under {SAFE_CLASS} trials in the smaller class: the interval may be too narrow.",)
    return ()


def with_interval(
    means: tuple[float, ...],
    variance: float,
    df: float,
    notes: tuple[str, ...],
    strata: Sequence[Sides],
    weights: Sequence[float],
    *,
    pooled: bool = False,
) -> Estimate:
    """The estimate with its interval, unless that has no width or would be off centre."""
    if variance < MIN_VARIANCE:
        return Estimate(means, notes=(NO_VARIATION if len(means) == 1 else SAME_GAP,))
    if _biased(strata, weights, math.sqrt(variance), pooled):
        return Estimate(means, notes=(BIASED,))
    return Estimate(means, math.sqrt(variance), df, notes)


def _biased(strata: Sequence[Sides], weights: Sequence[float], se: float, pooled: bool) -> bool:
    """More people narrow their own interval and leave the bias of 1 - ECE as it is. Between two
    sides with equal trial counts, about half of it cancels."""
    bias = share = 0.0
    for place, sides in enumerate(strata):
        if isinstance(sides[0].statistic, Ece):
            n = len(sides[0].items) if pooled else min(sides[0].mean_items, sides[-1].mean_items)
            bias += weights[place] * ECE_BIAS / math.sqrt(n) / len(sides)
            share += weights[place]
    if not share:
        return False
    first, *others = strata[0]
    return (first.people and not others) or share > MAX_ECE_WEIGHT or bias > TOLERATED_BIAS * se


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted p-values, in the order given."""
    adjusted = [0.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(1.0, highest)
    return adjusted


ALPHA = 0.05


class Verdict(StrEnum):
    HIGHER = "higher"
    LOWER = "lower"
    EQUIVALENT = "equivalent"
    WITHIN_MARGIN = "different, but within the margin"
    INCONCLUSIVE = "inconclusive"


def tost(difference: float, se: float, df: float, margin: float | None) -> float:
    """The p-value for equivalence: under 0.05 when the 90% interval lies within the margin.

    NaN without a margin or an interval.
    """
    if margin is None or not se > 0:
        return math.nan
    if not margin > 0:
        raise ValueError("An equivalence margin must be above 0.")
    return float(stdtr(df, (abs(difference) - margin) / se))


def p_ranges(
    possible: Sequence[Estimate], margin: float | None
) -> tuple[tuple[float, float], tuple[float, float]]:
    """The lowest and the highest p, of the difference and then of equivalence, over a difference
    and the ends that it could reach. The highest is NaN if the first has no interval."""
    if len(possible) == 1 and margin is None and (only := possible[0]).se > 0:
        return (p := only.p, p), (math.nan, math.nan)
    tested = [each for each in possible if each.se > 0]
    if not tested:
        return (math.nan, math.nan), (math.nan, math.nan)
    first = possible[0]
    # An end with no spread of its own, such as a perfect score, takes that of another.
    ends = [
        each if each.se > 0 else replace(tested[0], sides=each.sides)
        for each in possible
        if not math.isnan(each.value)
    ]
    if min(each.value for each in ends) < 0 < max(each.value for each in ends):
        ends.append(replace(tested[0], sides=(0.0,)))

    def span(p_values: Sequence[float]) -> tuple[float, float]:
        return min(p_values), max(p_values) if first.se > 0 else math.nan

    return span([e.p for e in ends]), span([tost(e.value, e.se, e.df, margin) for e in ends])


def verdict(
    difference: float, p: float, p_equivalence: float = math.nan, alpha: float = ALPHA
) -> Verdict | None:
    """None for an undefined difference. A p-value that is NaN shows nothing."""
    if math.isnan(difference):
        return None
    if p_equivalence < alpha:
        return Verdict.WITHIN_MARGIN if p < alpha else Verdict.EQUIVALENT
    if p < alpha:
        return Verdict.HIGHER if difference > 0 else Verdict.LOWER
    return Verdict.INCONCLUSIVE
