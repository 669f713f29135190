"""Each model's ability, and its unexpected items, as result tables."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.ability.columns import ABILITIES, UNEXPECTED_ITEMS
from analysis.ability.placing import (
    FALSE_ALARMS,
    ITEMS_FOR_INTERVAL,
    MIN_EACH_WAY,
    MIN_UNITS,
    RARE,
    PeopleScale,
    false_alarm_rates,
)
from analysis.ability.rasch import Answers
from analysis.data.cohorts import AnalysedCohort
from analysis.data.participation import Focus
from analysis.data.trials import Trials
from analysis.stats.arrays import Flags, Floats, Ints, ratio, total
from analysis.tables.columns import Record, frame, noted
from tablefiles.wording import counted

PEOPLE_FOR_SCALE = 20
"""On each item that enters the fit."""
PEOPLE_FOR_LIST = 100
"""On each item that can be listed."""
MIN_ITEMS = 30
MIN_ITEMS_EACH = 5
"""For the median person. With fewer, the spread of abilities cannot be told from luck."""

FEW_ITEMS = f"Undefined: it has a grade on under {MIN_ITEMS} of the scale’s items."
OFF_SCALE = "Undefined: off the scale, since its graded answers are all right or all wrong."
NO_INTERVAL = (
    f"No interval: that needs {ITEMS_FOR_INTERVAL} items, with {MIN_EACH_WAY} right and "
    f"{MIN_EACH_WAY} wrong, and {MIN_UNITS} families or passages if the items share them."
)


class _Cells(NamedTuple):
    """One entry for each respondent and item. Repeats and runs are averaged."""

    respondent: Ints
    item: Ints
    right: Floats  # NaN if no trial has a grade
    worst: Floats  # with every unsettled trial wrong
    best: Floats
    n_unsettled: int


def _cells(trials: Trials, own: Ints) -> _Cells:
    """Of trials that have a grade or could get one."""
    right, size = trials.correct[own], len(trials.item_names)
    key = trials.row_respondent[trials.row[own]] * size + trials.item[own]
    keys, cell = np.unique(key, return_inverse=True)
    graded, n = ~np.isnan(right), np.bincount(cell)
    unsettled = ~graded | trials.disputed[own]
    return _Cells(
        keys // size,
        keys % size,
        ratio(total(np.nan_to_num(right), cell), total(graded.astype(np.float64), cell)),
        total(np.where(unsettled, 0, right), cell) / n,
        total(np.where(unsettled, 1, right), cell) / n,
        int(unsettled.sum()),
    )


def _gradable(trials: Trials, cohort: AnalysedCohort, items: Flags) -> Ints:
    own = trials.cohorts[cohort]
    own = own[items[trials.item[own]]]
    return own[~np.isnan(trials.correct[own]) | (trials.answerable[own] & trials.keyed[own])]


@dataclass(frozen=True)
class _Reference:
    """The people whose scale it is."""

    pool: AnalysedCohort
    items: Flags  # by item of the trials: those on the scale
    position: Ints  # by item of the trials: its number on the scale
    share_right: Floats  # by item of the scale
    settled: PeopleScale
    worst: PeopleScale  # with every unsettled trial wrong
    best: PeopleScale
    n_unsettled: int


def _reference(trials: Trials, pool: AnalysedCohort) -> _Reference | None:
    """None if too few people answered the same items."""
    size = len(trials.item_names)
    items = np.bincount(trials.item[trials.cohorts[pool]], minlength=size) >= PEOPLE_FOR_SCALE
    if items.sum() < MIN_ITEMS:
        return None
    cells = _cells(trials, _gradable(trials, pool, items))
    items = np.bincount(cells.item[~np.isnan(cells.right)], minlength=size) >= PEOPLE_FOR_SCALE
    if items.sum() < MIN_ITEMS:
        return None
    position = np.cumsum(items) - 1

    def answers(right: Floats) -> Answers:
        kept = items[cells.item] & ~np.isnan(right)
        person = np.unique(cells.respondent[kept], return_inverse=True)[1]
        return Answers(person, position[cells.item[kept]], right[kept])

    graded = answers(cells.right)
    if np.median(np.bincount(graded.person)) < MIN_ITEMS_EACH:
        return None
    settled = PeopleScale(graded)
    own = _gradable(trials, pool, items)
    n_unsettled = int((np.isnan(trials.correct[own]) | trials.disputed[own]).sum())
    worst, best = (
        PeopleScale(answers(end)) if n_unsettled else settled for end in (cells.worst, cells.best)
    )
    share_right = total(graded.right, graded.item) / settled.n_people
    return _Reference(pool, items, position, share_right, settled, worst, best, n_unsettled)


def ability_tables(trials: Trials, focus: Focus) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Abilities and unexpected items. Both are empty where there are too few people."""
    abilities: list[Record] = []
    unexpected: list[Record] = []
    people = _reference(trials, focus.pool) if focus.pool and focus.models else None
    if people:
        for model in focus.models:
            ability, items = _model_lines(trials, people, model)
            abilities.append(ability)
            unexpected += items
    return frame(abilities, ABILITIES), frame(unexpected, UNEXPECTED_ITEMS)


def _model_lines(
    trials: Trials, people: _Reference, model: AnalysedCohort
) -> tuple[Record, list[Record]]:
    cells = _cells(trials, _gradable(trials, model, people.items))
    graded, item = ~np.isnan(cells.right), people.position[cells.item]
    unit = cells.item if trials.item_family is None else trials.item_family[cells.item]
    simulated, fit = model.simulated or people.pool.simulated, people.settled.fit
    names = {"cohort": model.name, "people": people.pool.name}
    line = names | {
        "n_items": graded.sum(),
        "n_people": len(fit.ability),
        "people_sd": fit.spread,
    }
    if graded.sum() < MIN_ITEMS:
        return line | noted(simulated, FEW_ITEMS), []
    placed = people.settled.place(item[graded], cells.right[graded], unit[graded])
    if math.isinf(placed.ability):
        return line | noted(simulated, OFF_SCALE), []

    # What is said of a model has to hold however the unsettled trials turn out.
    cases, notes = [(people.settled, placed)], []
    if n_unsettled := cells.n_unsettled + people.n_unsettled:
        cases.append((people.best, people.best.place(item, cells.worst, unit)))
        cases.append((people.worst, people.worst.place(item, cells.best, unit)))
        notes.append(
            f"The interval and the list allow for every outcome of {counted(n_unsettled, 'trial')} "
            "that had no settled grade."
        )
    ends = np.array([(each.low, each.high) for _, each in cases])
    if np.isnan(ends).any():
        notes.append(NO_INTERVAL)
    line |= {"ability": placed.ability, "ci_low": ends.min(), "ci_high": ends.max()}

    enough = people.settled.n_people[item] >= PEOPLE_FOR_LIST
    if not enough.any():
        return line | noted(simulated, *notes), []
    chance = np.max([scale.chances(item, each.ability) for scale, each in cases], axis=0)
    chance[:, ~enough] = 1
    happened = np.array([cells.best < 0.5, cells.worst > 0.5])
    rates, rare = false_alarm_rates(chance, happened), chance <= RARE
    found = np.argwhere(rates <= FALSE_ALARMS)
    line |= {
        "n_testable": rare.any(axis=0).sum(),
        "n_rare": (rare & happened).sum(),
        "expected_rare": chance[rare].sum(),
        "n_listed": len(found),
    }
    listed = [
        names
        | _item_facts(trials, people, cells.item[at])
        | {"unexpectedly": ("hard", "easy")[way], "model_right": cells.right[at]}
        | {"chance": chance[way, at], "false_alarm_rate": rates[way, at]}
        | noted(simulated)
        for way, at in found
    ]
    return line | noted(simulated, *notes), _rarest_first(listed)


def _item_facts(trials: Trials, people: _Reference, item: int) -> Record:
    stratum, position = trials.strata[trials.item_stratum[item]], people.position[item]
    return {
        "item": trials.item_names[item],
        "dimension": stratum.dimension,
        "function": stratum.function,
        "people_right": people.share_right[position],
        "people_n": people.settled.n_people[position],
        "difficulty": people.settled.fit.difficulty[position],
    }


def _rarest_first(lines: Sequence[Record]) -> list[Record]:
    return sorted(lines, key=lambda line: (round(line["chance"], 9), line["item"]))
