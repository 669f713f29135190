"""What a design can show, the fewest people or items that reach a target, and the variances
assumed where there is no pilot. Figures are proportions."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from scipy.special import stdtrit

from analysis.data.scopes import nested_weights
from analysis.power.design import (
    ASSUMED,
    MAX_ITEMS,
    MAX_PEOPLE,
    MIN_PEOPLE,
    Goal,
    PowerDesign,
    Variances,
)
from analysis.stats.interval import ALPHA
from analysis.stats.sparse import is_handful

ASSUMPTIONS = (
    "These figures rest on assumptions, not on data: simulated right-or-wrong answers at about 67% "
    "accuracy, with people whose true accuracy has a standard deviation of "
    f"{100 * ASSUMED.person**0.5:.0f} points. They apply to accuracy or a score only. "
    "A pilot study gives figures for your own items and people."
)


@dataclass(frozen=True)
class Basis:
    variances: Variances
    notes: tuple[str, ...]  # the first says where the variances come from
    items: int | None = None  # how many the study has, if there is one
    share: float = 1.0  # of the items that each person answered
    knows_runs: bool = True  # whether run noise is told apart from the variance between items


CLUSTER_CORRELATION = 0.2
"""Between items of one family or passage, as in the coverage benchmark."""


def assumed(paths: Sequence[tuple[str, ...]] = (), clusters: Sequence[int] = ()) -> Basis:
    """`paths` has each scored item's dimension and function, which decide its weight. `clusters`
    numbers each one's family or passage, if any are shared."""
    sizes = Counter(paths)
    if len(paths) < 2:
        return Basis(ASSUMED, (ASSUMPTIONS, "Every item is taken to weigh the same."))
    weights = dict(zip(sizes, nested_weights(list(sizes)), strict=True))
    effective = 1 / sum(weights[path] ** 2 / size for path, size in sizes.items())
    notes = [ASSUMPTIONS]
    if round(effective) < len(paths):
        notes.append(
            f"The score weighs this study’s items unequally, so its {len(paths):,} items count as "
            f"{effective:,.0f}. Other numbers of items are taken to keep the same mix of functions."
        )
    if clusters:
        shares: defaultdict[int, float] = defaultdict(float)
        for cluster, path in zip(clusters, paths, strict=True):
            shares[cluster] += weights[path] / sizes[path]
        alike = CLUSTER_CORRELATION * sum(share**2 for share in shares.values())
        effective = 1 / (alike + (1 - CLUSTER_CORRELATION) / effective)
        notes.append(
            f"Items of one family or passage are taken to correlate at {CLUSTER_CORRELATION}, "
            f"which leaves the worth of {effective:,.0f} independent items."
        )
    return Basis(ASSUMED.weighted(effective / len(paths)), tuple(notes), len(paths))


@dataclass(frozen=True)
class Precision:
    half_width: float  # of the 95% interval, which is never adjusted for the family
    difference: float  # the smallest that is detected with the design's power
    margin: float  # the smallest within which equivalence is shown, if there is no difference
    item_share: float  # of the variance: the part that more people cannot reduce

    def of(self, goal: Goal) -> float:
        return float(getattr(self, goal.name.lower()))


def precision(design: PowerDesign, variances: Variances) -> Precision:
    people, trials = design.people, design.people * design.items_each
    items = min(design.items, trials)  # an item that nobody answers is not compared
    of_people = variances.person / people
    of_items = (variances.item + variances.run / design.runs) / items
    noise = variances.noise / trials
    variance = of_people + of_items + noise
    if is_handful(design.items_each, items):
        df = min(people, items) - 1
    else:
        terms = (of_people + noise) ** 2 / (people - 1) + (of_items + noise) ** 2 / (items - 1)
        df = variance**2 / terms
    alpha = ALPHA / design.comparisons

    def errors(*probabilities: float) -> float:
        return math.sqrt(variance) * sum(float(stdtrit(df, p)) for p in probabilities)

    return Precision(
        half_width=errors(1 - ALPHA / 2),
        difference=errors(1 - alpha / 2, design.power),
        margin=errors(1 - alpha, (1 + design.power) / 2),
        item_share=of_items / variance,
    )


def effect_between(design: PowerDesign, variances: Variances) -> float:
    """The smallest effect on people that two of its arms detect, if it is the same on every item.
    Both arms have the same items, so how items differ cancels out."""
    people, alpha = design.people // design.arms, ALPHA / design.effects
    of_one_arm = (variances.person + variances.noise / design.items_each) / people
    errors = (float(stdtrit(2 * people - 2, p)) for p in (1 - alpha / 2, design.power))
    return math.sqrt(2 * of_one_arm) * sum(errors)


def people_needed(
    design: PowerDesign, variances: Variances, goal: Goal, target: float
) -> int | None:
    """With the rest of the design as it is. None if no number of people suffices."""
    return _fewest(
        range(MIN_PEOPLE, MAX_PEOPLE + 1),
        lambda n: precision(replace(design, people=n), variances).of(goal) <= target,
    )


def items_needed(
    design: PowerDesign, variances: Variances, goal: Goal, target: float
) -> int | None:
    """At least the design's own, with the rest as it is. None if no number of items suffices."""
    return _fewest(
        range(design.items, MAX_ITEMS + 1),
        lambda k: precision(replace(design, items=k), variances).of(goal) <= target,
    )


def _fewest(counts: range, suffices: Callable[[int], bool]) -> int | None:
    place = bisect_left(counts, True, key=suffices)
    return counts[place] if place < len(counts) else None
