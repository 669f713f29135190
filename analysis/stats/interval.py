"""An estimate with its t interval, the guards that the methods share, and its verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from scipy.special import stdtr, stdtrit

from analysis.stats.estimators import ROUNDING, Ece
from analysis.stats.sample import MIN_PEOPLE, Sides

MIN_CLASS = 5
SAFE_CLASS = 20
MIN_VARIANCE = 1e-18
"""Anything smaller is rounding error around zero."""

FEW_PEOPLE = f"No interval: it needs at least {MIN_PEOPLE} people."
FEW_ITEMS = "No interval: it needs at least 2 scored items from each person or run."
FEW_IN_CLASS = f"No interval: fewer than {MIN_CLASS} trials in the smaller class."
HANGS_ON_ONE = "No interval: a part rests on one person or one item."
NO_VARIATION = "No interval: the results do not vary."


@dataclass(frozen=True)
class Estimate:
    sides: tuple[float, ...]  # one side's figure, or those of A and B
    se: float = math.nan
    df: float = math.nan
    notes: tuple[str, ...] = ()

    @property
    def value(self) -> float:
        return self.sides[0] - sum(self.sides[1:])

    @property
    def half_width(self) -> float:
        """Of the 95% interval."""
        return float(stdtrit(self.df, 0.975)) * self.se

    @property
    def p(self) -> float:
        return 2 * float(stdtr(self.df, -abs(self.value) / self.se))


def two_way(people: float, items: float, noise: float) -> float:
    """Combine V_P and V_I, which both contain the person-by-item noise V_X."""
    return max(people + items - noise, people, items)


def too_few_in_class(smaller_class: float) -> bool:
    return smaller_class < MIN_CLASS - ROUNDING


def class_warnings(smaller_class: float) -> tuple[str, ...]:
    if smaller_class < SAFE_CLASS - ROUNDING:
        return (f"Under {SAFE_CLASS} trials in the smaller class: the interval may be too narrow.",)
    return ()


def bias_warnings(strata: Sequence[Sides]) -> tuple[str, ...]:
    if any(isinstance(sides[0].statistic, Ece) for sides in strata):
        return (
            "1 - ECE reads low on few trials, so the interval holds for this many trials only.",
        )
    return ()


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
