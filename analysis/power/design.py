"""A planned comparison of a model with people, and the variances that it rests on."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum

from tablefiles.errors import InputError

MAX_PEOPLE = MAX_ITEMS = 1_000_000
MAX_RUNS = MAX_COMPARISONS = MAX_ARMS = 10_000
MIN_PEOPLE = 5
MIN_ITEMS = 2


class Goal(StrEnum):
    DIFFERENCE = "difference"
    MARGIN = "margin"
    HALF_WIDTH = "half-width"


@dataclass(frozen=True)
class Variances:
    """Of a proportion: V = person / n + (item + run / R) / K + noise / (n K share)."""

    person: float
    item: float  # how the gap between the model and people varies over items
    run: float
    noise: float  # person by item

    def weighted(self, efficiency: float) -> "Variances":
        """For a score whose unequal weights make each item count as this much of one."""
        per_item = {name: getattr(self, name) / efficiency for name in ("item", "run", "noise")}
        return replace(self, **per_item)


ASSUMED = Variances(person=0.0071, item=0.084, run=0.113, noise=0.167)
"""From simulated right-or-wrong answers at an accuracy of two thirds."""


@dataclass(frozen=True)
class PowerDesign:
    people: int = 12
    items: int = 153
    runs: int = 1
    share: float = 1.0  # of the items, for each person
    comparisons: int = 1  # in the family that is adjusted together
    power: float = 0.8
    arms: int = 1  # among which the people are split evenly

    def __post_init__(self) -> None:
        for noun, number, lowest, highest in (
            ("people", self.people, MIN_PEOPLE, MAX_PEOPLE),
            ("items", self.items, MIN_ITEMS, MAX_ITEMS),
            ("runs", self.runs, 1, MAX_RUNS),
            ("comparisons", self.comparisons, 1, MAX_COMPARISONS),
            ("arms", self.arms, 1, MAX_ARMS),
        ):
            if not lowest <= number <= highest:
                raise InputError(f"The number of {noun} must be from {lowest} to {highest:,}.")
        if not 0.5 <= self.power <= 0.999:
            raise InputError("Power is a percentage from 50 to 99.9, such as 80.")
        if not 0 < self.share <= 1:
            raise InputError("The share of items per person is a percentage above 0, up to 100.")
        if round(self.items_each, 1) < 1:
            raise InputError(
                f"{100 * self.share:g}% of {self.items:,} items is less than one item per person. "
                "Give the share as a percentage, such as 50 for half."
            )

    @property
    def items_each(self) -> float:
        return self.items * self.share

    @property
    def effects(self) -> int:
        """How many tests the report adjusts together: each pair of arms, on each group and model.
        Those are counted as one group and a model for each comparison."""
        return math.comb(self.arms, 2) * (1 + self.comparisons)

    def in_one_arm(self) -> "PowerDesign | None":
        """The comparison in its smallest arm, which is exploratory and so not adjusted. None if
        that has too few people for an interval."""
        people = self.people // self.arms
        return replace(self, people=people, arms=1, comparisons=1) if people >= MIN_PEOPLE else None
