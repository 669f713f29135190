"""What metrics have in common: the order of the trials, and often their values too.

A dozen metrics read only whether an answer was right and how sure it was. Their trials are
gathered, and cut into portions, once.
"""

from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from analysis.data.cohorts import AnalysedCohort
from analysis.data.conditions import Conditions, Matching
from analysis.data.scopes import Scope
from analysis.data.trials import Trials
from analysis.data.unsettled import unsettled
from analysis.metrics.metric import RULES, Formula
from analysis.stats.arrays import Flags, Floats, Ints, same
from analysis.stats.sample import Sample


class Portion(NamedTuple):
    """Trials that are scored together: those of some strata, or only a scope's among them."""

    strata: tuple[int, ...]
    within: Scope | None
    above_chance: bool = False  # it leaves out respondents who are not


class Whole:
    """All a cohort's usable trials, with the position of each."""

    def __init__(self, sample: Sample, positions: Ints) -> None:
        self._sample, self._positions = sample, positions
        self._parts: dict[Portion, Sample] = {}
        self._by_stratum: list[Ints] = []

    def part(self, portion: Portion, common: "Common") -> Sample:
        if (found := self._parts.get(portion)) is None:
            found = self._parts[portion] = self._cut(portion, common)
        return found

    def _cut(self, portion: Portion, common: "Common") -> Sample:
        if portion.within or portion.above_chance:
            return self._sample.where(common.selects(portion, self._positions))
        if len(portion.strata) == common.n_strata:
            return self._sample
        if not self._by_stratum:
            stratum = common.stratum.take(self._positions)
            order = stratum.argsort(kind="stable")
            starts = stratum.take(order).searchsorted(np.arange(common.n_strata + 1)).tolist()
            self._by_stratum = [order[start:end] for start, end in pairwise(starts)]
        parts = [self._by_stratum[stratum] for stratum in portion.strata]
        if len(parts) == 1:
            return self._sample.take(parts[0])
        in_any = np.concatenate(parts or [self._positions[:0]])
        return self._sample.take(np.sort(in_any, kind="stable"))


@dataclass(eq=False)
class Recorded:
    """A formula's values as they were recorded."""

    columns: list[Floats]
    usable: Flags  # the trials that have a value in each column
    wholes: dict[tuple[object, ...], Whole] = field(default_factory=dict)

    def at(self, positions: Ints) -> Floats:
        return np.stack([column[positions] for column in self.columns], axis=1, dtype=np.float64)

    def equals(self, columns: list[Floats]) -> bool:
        return len(columns) == len(self.columns) and all(map(same, self.columns, columns))


class Common:
    """What is worked out once for all the metrics. It does not keep the trials alive."""

    def __init__(self, trials: Trials) -> None:
        self.unsettled = unsettled(trials)
        self.at_chance = trials.at_chance if trials.at_chance.any() else None
        self.n_strata = len(trials.strata)
        self._rules = [RULES.get(stratum.scoring) for stratum in trials.strata]
        # By trial, in the smallest type, which sorts quickest
        self.stratum = trials.item_stratum.astype(np.min_scalar_type(self.n_strata))[trials.item]
        # Each cohort's trials by row and item, and those that share both with the one before
        self.in_order: dict[AnalysedCohort, tuple[Ints, Ints]] = {}
        for cohort, own in trials.cohorts.items():
            cell = trials.row[own] * len(trials.item_names) + trials.item[own]
            order = cell.argsort(kind="stable")
            self.in_order[cohort] = own[order], own[order][1:][np.diff(cell[order]) == 0]
        self.answered_bits: dict[tuple[str, Matching | None], int] = {}
        self.conditions = Conditions()
        self.splits: dict[tuple[object, ...], bool] = {}
        self.agreed: dict[tuple[AnalysedCohort, AnalysedCohort], Ints] = {}
        self._latest: Recorded | None = None
        self._just_read: dict[object, Recorded] = {}  # by the function that gave its columns

    @classmethod
    def of(cls, trials: Trials) -> "Common":
        return _COMMON.get(trials) or _COMMON.setdefault(trials, cls(trials))

    def selects(self, portion: Portion, positions: Ints) -> Flags:
        in_portion = np.zeros(self.n_strata, dtype=bool)
        in_portion[list(portion.strata)] = True
        chosen = in_portion.take(self.stratum.take(positions))
        if portion.above_chance and self.at_chance is not None:
            chosen &= ~self.at_chance[positions]
        return chosen & portion.within.selects(positions) if portion.within else chosen

    def follow(self, rule: Formula) -> Flags:
        """Which strata are scored by this rule."""
        return np.array([each is rule for each in self._rules], dtype=bool)

    def recorded(self, trials: Trials, formula: Formula) -> Recorded:
        """Only the latest values are kept, since metrics that share them follow one another."""
        if (found := self._just_read.get(key := (formula.columns, formula.worst))) is None:
            self._just_read = {key: (found := self._read(trials, formula))}
        return found

    def _read(self, trials: Trials, formula: Formula) -> Recorded:
        """Another function may give the same values as the last one that had any."""
        columns = formula.columns(trials)
        usable = ~reduce(np.logical_or, map(np.isnan, columns))
        if formula.worst and (failed := self._failed_outright(trials, formula, usable)).any():
            pairs = zip(formula.worst, columns, strict=True)
            columns, usable = [np.where(failed, *pair) for pair in pairs], usable | failed
        if not usable.any():
            return Recorded(columns, usable)
        if not (self._latest and self._latest.equals(columns)):
            self._latest = Recorded(columns, usable)
        return self._latest

    def _failed_outright(self, trials: Trials, rule: Formula, usable: Flags) -> Flags:
        """The trials of someone who, in a whole function, gave no reply that the rule can score.
        Without them the function would drop out of their score, and could lift it."""
        own = np.flatnonzero(self.follow(rule).take(self.stratum))
        part = trials.row[own] * self.n_strata + self.stratum[own]
        may_count = (usable | trials.lost | trials.ungraded)[own]
        no_reply = (trials.answerable & (~trials.given | trials.unread))[own]
        failed = np.zeros_like(usable)
        failed[own] = no_reply & ~np.isin(part, part[may_count])
        return failed


_COMMON: WeakKeyDictionary[Trials, Common] = WeakKeyDictionary()
