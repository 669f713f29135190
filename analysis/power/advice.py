"""Advice on a study's size in sentences and tables, the same on the command line and the page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from analysis.power.design import (
    MAX_ITEMS,
    MAX_PEOPLE,
    MAX_RUNS,
    MIN_PEOPLE,
    Goal,
    PowerDesign,
    Variances,
)
from analysis.power.precision import Basis, effect_between, items_needed, people_needed, precision
from tablefiles.errors import InputError
from tablefiles.wording import counted

COLUMNS = (
    "Design",
    "People",
    "Items",
    "Runs",
    "Half-width",
    "Detectable difference",
    "Equivalence margin",
)
AIMS = {
    Goal.DIFFERENCE: "detect a difference of {} points",
    Goal.MARGIN: "show equivalence within {} points",
    Goal.HALF_WIDTH: "narrow the interval to ±{} points",
}
MORE_RUNS = 5


@dataclass(frozen=True)
class Advice:
    findings: list[str]
    target: list[str]  # empty without one
    table: list[tuple[str, ...]]  # under COLUMNS, in points
    notes: list[str]


def advise(design: PowerDesign, basis: Basis, goal: Goal, target: float | None = None) -> Advice:
    """`target` is a proportion."""
    variances = basis.variances
    designs = _variations(design, variances)
    sentences: list[str] = []
    if target is not None:
        if not 0 < target <= 1:
            raise InputError(
                "The target is in percentage points, above 0 and up to 100, such as 10."
            )
        sentences, ways = _reach(design, basis, goal, target)
        designs += [("Reaches the target", way) for way in ways]
        sentences += _reach_in_each_arm(design, variances, goal, target)
    notes = [
        *basis.notes,
        "A point is one hundredth of the scale: 70% against 65% correct is 5 points. The figures "
        "allow for new people, new runs and new items, with tests at 5%.",
    ]
    if design.share < 1:
        notes.append(
            f"In every design each person answers {100 * design.share:.3g}% of the items, and "
            "people are spread evenly over the items."
        )
    if design.comparisons > 1:
        notes.append(
            f"Each of the {design.comparisons:,} comparisons is planned at the strictest step of "
            "Holm’s adjustment. The interval is not adjusted."
        )
    notes.append(
        f"Variances used: person {variances.person:.3g}, item {variances.item:.3g}, "
        f"run {variances.run:.3g}, person by item {variances.noise:.3g}."
    )
    table = [_line(label, each, variances) for label, each in designs]
    findings = _findings(design, variances) + _of_arms(design, variances)
    return Advice(findings, sentences, table, notes)


def _points(proportion: float) -> str:
    if proportion > 1:
        return "over 100"
    return f"{100 * proportion:.{1 if proportion >= 0.01 else 2}f}"


def _findings(design: PowerDesign, variances: Variances) -> list[str]:
    found, chance = precision(design, variances), f"{100 * design.power:g}%"
    each = f" (about {design.items_each:,.0f} per person)" if design.share < 1 else ""
    every_item_answered = design.people * design.share >= 1
    floor = " More people cannot reduce that part." if every_item_answered else ""
    return [
        f"With {design.people:,} people, {design.items:,} items{each} and "
        f"{counted(design.runs, 'run')} of the model, the 95% interval on the gap between the "
        f"model and people will be about ±{_points(found.half_width)} points.",
        f"A true gap of {_points(found.difference)} points will be detected {chance} of the time. "
        "A smaller one will be missed more often.",
        f"If there is no true gap, equivalence within {_points(found.margin)} points will be shown "
        f"{chance} of the time. Declare the margin before you collect data.",
        f"{found.item_share:.0%} of the variance comes from which items were picked and from the "
        f"model’s runs.{floor}",
    ]


def _of_arms(design: PowerDesign, variances: Variances) -> list[str]:
    if design.arms == 1:
        return []
    together = f"Those figures are for all {design.arms:,} arms together."
    if (arm := design.in_one_arm()) is None:
        return [
            f"{together} One arm has too few people for an interval, which takes "
            f"{MIN_PEOPLE * design.arms:,} people in the group."
        ]
    unadjusted = " That test is exploratory, and so not adjusted." if design.comparisons > 1 else ""
    return [
        f"{together} One arm has only {arm.people:,} people, and detects a gap of "
        f"{_points(precision(arm, variances).difference)} points from the model.{unadjusted}",
        f"Between two arms, an effect on people of {_points(effect_between(design, variances))} "
        f"points is detected {100 * design.power:g}% of the time, if it is the same on every item. "
        f"That allows for Holm’s adjustment among {design.effects:,} effects. "
        "An effect that varies over items, or its difference from the model’s, has to be larger.",
    ]


def _reach_in_each_arm(
    design: PowerDesign, variances: Variances, goal: Goal, target: float
) -> list[str]:
    if design.arms == 1:
        return []
    people = people_needed(replace(design, arms=1, comparisons=1), variances, goal, target)
    if people is None:
        return ["With these items and runs, no number of people reaches it within one arm."]
    return [
        f"To reach it within each arm, you need {people:,} people in each, or "
        f"{people * design.arms:,} in the group."
    ]


def _variations(design: PowerDesign, variances: Variances) -> list[tuple[str, PowerDesign]]:
    designs = [("As planned", design)]
    if design.arms > 1 and (arm := design.in_one_arm()):
        designs.append(("Within one arm", arm))
    if 2 * design.people <= MAX_PEOPLE:
        designs.append(("Twice the people", replace(design, people=2 * design.people)))
    if 2 * design.items <= MAX_ITEMS:
        designs.append(("Twice the items", replace(design, items=2 * design.items)))
    if variances.run and design.runs < MORE_RUNS:
        designs.append(("More runs", replace(design, runs=MORE_RUNS)))
    return [*designs, ("Any number of people", replace(design, people=MAX_PEOPLE))]


def _line(label: str, design: PowerDesign, variances: Variances) -> tuple[str, ...]:
    found = precision(design, variances)
    people = "no limit" if design.people == MAX_PEOPLE else f"{design.people:,}"
    figures = map(_points, (found.half_width, found.difference, found.margin))
    return (label, people, f"{design.items:,}", f"{design.runs:,}", *figures)


def _reach(
    design: PowerDesign, basis: Basis, goal: Goal, target: float
) -> tuple[list[str], Sequence[PowerDesign]]:
    """What it takes to reach the target, and some designs that do."""
    variances, aim = basis.variances, AIMS[goal].format(f"{100 * target:g}")
    sentences = []
    if target < 0.01:
        sentences.append(
            f"The target is under one point. If you meant {target * 1e4:g} points, enter that."
        )
    people = people_needed(design, variances, goal, target)
    if people and people <= design.people:
        sentences.append(f"The plan is enough to {aim}: that takes {people:,} people.")
        return sentences, [replace(design, people=people)]
    ways = _ways(design, variances, goal, target)
    if people:
        sentences.append(f"To {aim} with these items and runs, you need {people:,} people.")
        ways.insert(0, replace(design, people=people))
    else:
        crowd = replace(design, people=MAX_PEOPLE)
        if people_needed(replace(design, runs=MAX_RUNS), variances, goal, target):
            remedy = "You need more items or more runs."
        elif basis.knows_runs:
            remedy = "No number of runs is enough either. Only more items will help."
        else:
            remedy = "You need more items. This pilot cannot show whether more runs would do."
        sentences.append(
            f"No number of people is enough to {aim} with {design.items:,} items and "
            f"{counted(design.runs, 'run')}: the limit is "
            f"{_points(precision(crowd, variances).of(goal))} points. {remedy}"
        )
    if ways:
        sentences.append("The table ends with designs that reach the target.")
    else:
        sentences.append("No study of a practical size reaches it. Choose a larger target.")
    return sentences, ways


def _ways(
    design: PowerDesign, variances: Variances, goal: Goal, target: float
) -> list[PowerDesign]:
    """More items, and more runs, each with the fewest people that then suffice."""
    least = items_needed(replace(design, people=MAX_PEOPLE), variances, goal, target)
    if least is None:
        return []
    # At the least number of items the people needed are without limit, so start well above it.
    sizes = {_rounded_up(factor * least) for factor in (1.5, 3)}
    changes = [replace(design, items=k) for k in sorted(sizes) if k <= MAX_ITEMS]
    if variances.run and design.runs < MORE_RUNS:
        changes += [replace(way, runs=MORE_RUNS) for way in (design, *changes[:1])]
    return [
        replace(way, people=people)
        for way in changes
        if (people := people_needed(way, variances, goal, target))
    ]


def _rounded_up(number: float) -> int:
    """To two significant figures."""
    step = 10 ** max(len(str(int(number))) - 2, 0)
    return int(math.ceil(number / step) * step)
