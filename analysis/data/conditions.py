"""Where an item was asked under several conditions, such as arms, a person meets the model in their
own condition. Otherwise the share of people in each arm would pass for a difference from the model.
"""

from dataclasses import dataclass, field

import numpy as np

from analysis.data.cohorts import AnalysedCohort
from analysis.data.trials import Trials
from analysis.stats.arrays import Flags, Ints, ranks
from analysis.wording import joined
from studies.trial_table.columns import ARM, FACTOR


@dataclass(frozen=True, eq=False)
class Matching:
    """Each item counts once for each condition. Such an id, modulo `n_items`, is the item's own."""

    factors: tuple[str, ...]
    n_items: int
    item: Ints  # by trial
    row: Ints  # by trial; a model's first runs in each condition make one run, and so on
    family: Ints  # by id: the unit of its item

    @property
    def note(self) -> str:
        return f"Matched by item and by {joined(self.factors)}."

    def answered(self, positions: Ints) -> Flags:
        return np.bincount(self.item[positions], minlength=len(self.family)) > 0

    def splits(self, positions: Ints) -> bool:
        """Whether these trials have any item in more than one condition."""
        return bool((self.answered(positions).reshape(-1, self.n_items).sum(axis=0) > 1).any())


@dataclass
class Conditions:
    """The matching of each pair of one study's cohorts, each worked out once."""

    _of_pair: dict[frozenset[AnalysedCohort], Matching | None] = field(default_factory=dict)
    _by_columns: dict[tuple[str, ...], Matching] = field(default_factory=dict)
    _levels: dict[str, Ints] = field(default_factory=dict)

    def between(self, trials: Trials, a: AnalysedCohort, b: AnalysedCohort) -> Matching | None:
        """None where items alone are matched."""
        if a.people == b.people:
            return None
        if (pair := frozenset((a, b))) not in self._of_pair:
            model, people = (trials.cohorts[c] for c in ((b, a) if a.people else (a, b)))
            columns = tuple(
                column
                for column in trials.table.named(FACTOR)
                if _is_condition(trials, column, self._of(trials, column), model, people)
            )
            if columns and columns not in self._by_columns:
                self._by_columns[columns] = _matching(trials, {c: self._levels[c] for c in columns})
            self._of_pair[pair] = self._by_columns.get(columns)
        return self._of_pair[pair]

    def _of(self, trials: Trials, column: str) -> Ints:
        """Each trial's level as a number, which is 0 for none."""
        if column not in self._levels:
            levels, codes = trials.table.coded(column)
            self._levels[column] = codes + ("" not in levels)
        return self._levels[column]


def varies_within(ids: Ints, levels: Ints) -> bool:
    """Whether some id has several levels."""
    return len(ranks(ids * (levels.max(initial=0) + 1) + levels)[0]) > len(ranks(ids)[0])


def _is_condition(trials: Trials, column: str, levels: Ints, model: Ints, people: Ints) -> bool:
    """An arm, or a factor in whose levels the model was given its items by design: run by run, or
    equally often. To match on what came out, such as being right, would hide any difference."""
    model = model[levels[model] > 0]
    own, item = levels[model], trials.item[model]
    if not np.isin(levels[people], own).any():
        return False
    if column == ARM:
        return True
    if not varies_within(item, own):
        return False
    (items, _), (distinct, level) = ranks(item), ranks(own)
    counts = np.bincount(ranks(item * len(distinct) + level)[1])
    is_even = len(counts) == len(items) * len(distinct) and not np.ptp(counts)
    return is_even or not varies_within(trials.row[model], own)


def _matching(trials: Trials, levels: dict[str, Ints]) -> Matching:
    n_items, condition = len(trials.item_names), np.zeros_like(trials.item)
    for own in levels.values():
        condition = ranks(condition * (own.max() + 1) + own)[1]
    # All the conditions that no model had are one, since none of them is compared.
    of_models = np.flatnonzero(trials.table.equals("kind", "model"))
    had = np.unique(condition[of_models])
    condition = np.where(np.isin(condition, had), np.searchsorted(had, condition), len(had))
    item, size = trials.item + n_items * condition, n_items * (len(had) + 1)

    row = trials.row.copy()
    respondent = trials.row_respondent[row[of_models]]
    asked = ranks(respondent * size + item[of_models])[1]
    runs, run = ranks(asked * len(trials.row_respondent) + row[of_models])
    first_of_asked = np.searchsorted(runs, asked * len(trials.row_respondent))
    row[of_models] = np.searchsorted(trials.row_respondent, respondent) + run - first_of_asked

    unit = np.arange(n_items) if trials.item_family is None else trials.item_family
    names = tuple(column.removeprefix(FACTOR) for column in levels)
    return Matching(names, n_items, item, row, np.tile(unit, len(had) + 1))
