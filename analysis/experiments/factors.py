"""A study's factors: what each belongs to, and the scopes of their levels and cells."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations, product

import numpy as np

from analysis.data.conditions import varies_within
from analysis.data.scopes import CELL, FACTOR, Scope, scopes_by
from analysis.data.trials import Trials
from analysis.stats.arrays import Ints, ranks
from studies.trial_table import columns

MAX_CONTRASTED = 8
"""Pairs of levels grow with the square of their number, and so do cells with the factors'."""
MAX_CELLS = 200
GROUP = "the group of people"
_MISLEADING = re.compile(r'; \w+=|^"')


class Owner(StrEnum):
    ITEM = "item"  # each item has one level
    PERSON = "person"  # each person has one
    TRIAL = "trial"


@dataclass(frozen=True)
class Factor:
    name: str
    levels: tuple[str, ...]  # in alphabetical order; empty if there are too many
    n_levels: int
    owner: Owner
    within_person: bool  # some person had several of its levels
    within_family: bool  # some family, or item that has none, occurs in several
    n_without: int = 0  # trials with no level, in cohorts that have the factor

    @property
    def contrasted(self) -> bool:
        return 2 <= self.n_levels <= MAX_CONTRASTED

    def scope(self, level: str) -> str:
        """A level that could be read as two, or as a quoted one, is quoted as in CSV."""
        plain = not _MISLEADING.search(level)
        return f"{self.name}=" + (level if plain else '"' + level.replace('"', '""') + '"')


def cell_name(*parts: tuple[Factor, str]) -> str:
    """Such as "belief=false; cue=explicit"."""
    ordered = sorted(parts, key=lambda part: part[0].name)
    return "; ".join(factor.scope(level) for factor, level in ordered)


Ties = Mapping[tuple[str, str, str], Sequence[str]]
"""By factor and pair of levels, what their effect cannot be told from: other factors, or GROUP."""


@dataclass(frozen=True)
class Factors:
    found: Sequence[Factor]
    crossed: Sequence[Factor]  # those whose pairs have cells
    scopes: Sequence[Scope]  # of the levels, and then of the cells that have a trial
    ties: Ties


def factors_of(trials: Trials) -> Factors:
    read = [_read(trials, column) for column in trials.table.named(columns.FACTOR)]
    labelled = [(factor, labels) for factor, labels in read if factor.n_levels]
    scopes = []
    for factor, labels in labelled:
        if len(factor.levels) > 1:
            scopes += _scopes(trials, FACTOR, [*map(factor.scope, factor.levels)], labels)
    crossed = [each for each in labelled if each[0].contrasted]
    ties = _ties(trials, crossed) if crossed else {}
    while sum(a.n_levels * b.n_levels for (a, _), (b, _) in combinations(crossed, 2)) > MAX_CELLS:
        crossed.pop(max(range(len(crossed)), key=lambda at: (crossed[at][0].n_levels, at)))
    for (a, of_a), (b, of_b) in combinations(crossed, 2):
        names = [cell_name((a, x), (b, y)) for x, y in product(a.levels, b.levels)]
        labels = np.where((of_a < 0) | (of_b < 0), -1, of_a * b.n_levels + of_b)
        scopes += _scopes(trials, CELL, names, labels)
    return Factors([f for f, _ in labelled], [f for f, _ in crossed], scopes, ties)


def _ties(trials: Trials, factors: Sequence[tuple[Factor, Ints]]) -> Ties:
    """Two levels are tied to another factor if they never meet in one of its levels."""
    group = np.full(len(trials.item), -1)
    for at, (cohort, own) in enumerate(trials.cohorts.items()):
        if cohort.people and not cohort.members:
            group[own] = at
    others = {factor.name: labels for factor, labels in factors} | {GROUP: group}
    ties = defaultdict(list)
    for (factor, labels), (name, other) in product(factors, others.items()):
        both = (labels >= 0) & (other >= 0) & (name != factor.name)
        meets = np.zeros((factor.n_levels, other.max() + 1), dtype=bool)
        meets[labels[both], other[both]] = True
        for (a, of_a), (b, of_b) in combinations(zip(factor.levels, meets, strict=True), 2):
            if of_a.any() and of_b.any() and not (of_a & of_b).any():
                ties[factor.name, a, b].append(name)
    return ties


def _scopes(trials: Trials, level: str, names: Sequence[str], labels: Ints) -> list[Scope]:
    """A trial with the label -1 is in none."""
    found = scopes_by(trials, level, [*names, ""], np.where(labels < 0, len(names), labels))
    return [scope for scope in found if scope.name and scope.strata]


def _read(trials: Trials, column: str) -> tuple[Factor, Ints]:
    """The factor, and each trial's position among its levels, or -1."""
    values, codes = trials.table.coded(column)
    levels = sorted(filter(None, values), key=lambda level: (level.casefold(), level))
    place = {level: at for at, level in enumerate(levels)}
    labels = np.array([place.get(value, -1) for value in values], dtype=np.intp)[codes]
    known = np.flatnonzero(labels >= 0)

    def varies(ids: Ints, at: Ints) -> bool:
        return varies_within(ids[at], labels[at])

    by_trial = trials.table.equals("kind", "human") & ~trials.table.recorded("n_counted")
    of_people = known[by_trial[known]]
    within_person = varies(trials.row, of_people)
    unit = trials.item if trials.item_family is None else trials.item_family[trials.item]
    within_family = varies(unit, known)
    if not varies(trials.item, known):
        owner, labels = Owner.ITEM, _for_every_cohort(trials, labels, known)
    else:
        owner = Owner.PERSON if len(of_people) and not within_person else Owner.TRIAL
    kept = tuple(levels) if len(levels) <= columns.MAX_LEVELS else ()
    name = column.removeprefix(columns.FACTOR)
    each = (labels[own] for cohort, own in trials.cohorts.items() if not cohort.members)
    without = sum(int((own < 0).sum()) for own in each if (own >= 0).any())
    return Factor(name, kept, len(levels), owner, within_person, within_family, without), labels


def _for_every_cohort(trials: Trials, labels: Ints, known: Ints) -> Ints:
    """A cohort whose file lacks an item's factor takes it from the others. Where most items have a
    level from one respondent only, nothing shows that the factor is the item's."""
    size = len(trials.item_names)
    pairs = ranks(trials.row_respondent[trials.row[known]] * size + trials.item[known])[0]
    respondents = np.bincount(pairs % size, minlength=size)
    if 2 * (respondents > 1).sum() <= (respondents > 0).sum():
        return labels
    of_item, filled = np.full(size, -1, dtype=np.intp), labels.copy()
    of_item[trials.item[known]] = labels[known]
    for own in trials.cohorts.values():
        if (labels[own] < 0).all():
            filled[own] = of_item[trials.item[own]]
    return filled
