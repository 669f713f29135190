"""What a metric declares, the scoring rules, and a metric's samples by cohort and scope."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property, reduce
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from analysis.data.cohorts import AnalysedCohort
from analysis.data.conditions import Conditions, Matching
from analysis.data.disputes import agreed
from analysis.data.inputs import Plan
from analysis.data.scopes import OVERALL, Scope
from analysis.data.trials import Trials
from analysis.data.unsettled import COUNTED, Cause, Unsettled, awaiting, unsettled
from analysis.stats.estimators import (
    Boundary,
    Calibration,
    Flags,
    Floats,
    Ints,
    Mean,
    MeanWhenRight,
    Statistic,
    extremes,
)
from analysis.stats.interval import Estimate
from analysis.stats.sample import Sample, Sides, as_bits, sample_order
from analysis.stats.sample.tally import tallied
from items.spec import Scoring
from studies.trial_table.columns import FACTOR

OTHER = "other"


class Compared(IntEnum):
    NEVER = 0
    OVERALL = 1
    IN_EVERY_SCOPE = 2


@dataclass(frozen=True, eq=False)
class Formula:
    """A statistic and its input. A trial with a NaN among its values is left out."""

    statistic: Statistic
    columns: Callable[[Trials], list[Floats]]
    worst: tuple[float, ...] = ()  # of a scoring rule: the values of a trial that earns nothing
    reads: tuple[str, ...] = ()  # of a mean: optional columns, which leave it open while unsettled

    def values(self, trials: Trials) -> Floats:
        return np.stack(self.columns(trials), axis=1, dtype=np.float64)


@dataclass(frozen=True)
class Metric:
    """The first five fields are enough for it to reach every table, the report and the API."""

    name: str
    title: str
    definition: str
    needs: str  # completes "No trials with ..."
    formula: Formula | None  # None: each function follows its own rule
    lowest: float = 0.0
    highest: float = 1.0
    better: int = 1  # -1 if lower is better, 0 if neither is

    # How it is estimated
    descriptive: bool = False  # a mean of people's or runs' figures, with no interval
    by_count: bool = False  # it is biased by an amount that depends on the number of trials
    approximate: bool = False  # its interval's coverage has not been measured
    proportion: bool = False  # of the items, so people's figures bunch near 0 and 1
    expected: Callable[[Trials], bool] | None = None  # where true, it gets a row even if undefined
    applies: Callable[[Trials], bool] | None = None  # a quick test, if few designs have it
    note: str = ""  # for each of its rows

    # What it adds
    compared: Compared = Compared.IN_EVERY_SCOPE
    always_in_full: bool = False  # it is compared as fully as the primary metric
    effect_size: Callable[[float, float], tuple[float, str]] | None = None  # of two sides' figures
    correlated: bool = False  # with outside figures, and between halves of the items
    also_pooled: bool = False  # people's is given with each trial counting equally too
    plannable: bool = False  # a pilot can give its power
    adds: tuple["DerivedMetric", ...] = ()

    # Where the report shows it
    table: str = OTHER  # the name of the table of scores that has its column; empty for none
    subject: str = OTHER  # the title of its table of differences; empty for none
    proper_name: bool = False  # its title keeps its capital within a sentence

    @property
    def phrase(self) -> str:
        """The title within a sentence."""
        if self.proper_name or self.title[:2].isupper():
            return self.title
        return self.title[0].lower() + self.title[1:]


@dataclass(slots=True)
class Measurement:
    """One metric in one scope: of one cohort, or of one against another."""

    estimate: Estimate
    method: str = ""
    notes: tuple[str, ...] = ()
    n_items: int = 0
    n_respondents: int = 0  # of the last side, as is `n_trials`
    n_trials: int = 0
    strata: Sequence[Sides] = ()  # the trials that it rests on
    weights: Sequence[float] = ()
    units: str = ""  # what is left out in turn, such as "8 passages"
    unsettled: Mapping[Cause, int] = field(default_factory=dict)  # trials that could change it
    ends: Sequence["Measurement"] = ()  # with those trials at their lowest and their highest
    bounds: tuple[float, float] = (np.nan, np.nan)  # its interval, where it has no standard error


CohortMeasurements = Iterator[tuple[Scope, AnalysedCohort, Measurement]]


@dataclass(frozen=True)
class DerivedMetric:
    """A metric that is worked out from the samples of the metric that adds it."""

    metric: Metric
    of_cohorts: Callable[["MetricSamples", Sequence[Scope], Plan], CohortMeasurements]
    of_pair: (
        Callable[["MetricSamples", Scope, AnalysedCohort, AnalysedCohort], Measurement | None]
        | None
    ) = None


def _conditions(trials: Trials) -> list[Floats]:
    return [trials.correct, np.where(trials.correct == 0, 0.0, trials.conditions_f1)]


RULES = {
    Scoring.ACCURACY: Formula(Mean(), lambda t: [t.credit]),
    Scoring.CONDITIONS: Formula(MeanWhenRight(), _conditions, (0, 0)),
    Scoring.CALIBRATION: Formula(Calibration(), lambda t: [t.correct, t.confidence], (0, 1)),
    Scoring.RATING: Formula(Mean(), lambda t: [(t.rating - 1) / 4], (0,)),
    Scoring.BOUNDARY: Formula(
        Boundary(), lambda t: [1 - np.abs(t.can_solve - t.correct), t.can_solve], (0, 1)
    ),
    Scoring.CONSISTENCY: Formula(Mean(), lambda t: [t.consistency], (0,)),
}
SELF_KNOWLEDGE = (Scoring.CONDITIONS, Scoring.CALIBRATION, Scoring.BOUNDARY)
"""An overall score with one of these rules is an awareness score."""
AT_CHANCE = "No awareness score: the answers were no better than chance."

RULE_DEFINITIONS = {
    Scoring.ACCURACY: "mean credit",
    Scoring.CONDITIONS: "mean F1 of the conditions named, on items solved correctly",
    Scoring.CALIBRATION: "1 − ECE",
    Scoring.RATING: "mean rating, with 1 to 5 mapped to 0 to 1",
    Scoring.BOUNDARY: "share of trials where “can you solve this?” matched the outcome",
    Scoring.CONSISTENCY: "Simpson’s index of the answers over two or more repeats",
    Scoring.NONE: "recorded, not scored",
}


class Portion(NamedTuple):
    """Trials that are scored together: those of some strata, or only a scope's among them."""

    strata: tuple[int, ...]
    within: Scope | None
    above_chance: bool = False  # it leaves out respondents who are not


class End(IntEnum):
    """What unsettled trials are taken to be: as recorded, or what makes a figure least or most."""

    LOWEST = -1
    RECORDED = 0
    HIGHEST = 1


Against = AnalysedCohort | None
"""The other side of a comparison. A grade that only a third cohort disputes is settled for it."""


class MetricSamples:
    """One metric's samples, each made once."""

    def __init__(
        self, trials: Trials, metric: Metric, *, by_condition: bool = True, pooled: bool = False
    ) -> None:
        self.trials = trials
        self.metric = metric
        self.pooled = pooled  # people's trials count equally, however many each has
        self._by_condition = by_condition and bool(trials.table.named(FACTOR))
        self._values: dict[Formula, tuple[Floats, Flags]] = {}
        self._outcomes: dict[Formula, tuple[Ints, Ints, Floats]] = {}
        self._own_unsettled: dict[tuple[AnalysedCohort, Formula, Against], Ints] = {}
        self._wholes: dict[tuple[object, ...], _Whole] = {}
        self._portions: dict[Scope, list[Portion]] = {}
        self._common = _COMMON.get(trials) or _COMMON.setdefault(trials, _Common.of(trials))
        self._samples: dict[tuple[object, ...], Sample] = {}

    def portions(self, scope: Scope) -> list[Portion]:
        """One if the metric has a formula, and else one for each stratum that has a rule."""
        if scope not in self._portions:
            self._portions[scope] = self._cut(scope)
        return self._portions[scope]

    def _cut(self, scope: Scope) -> list[Portion]:
        within = scope if scope.cuts_strata else None  # so that scopes can share their samples
        if self.metric.formula:
            return [Portion(scope.strata, within)]
        ruled = (s for s in scope.strata if self.trials.strata[s].scoring in RULES)
        above_chance = self._is_awareness(scope) and bool(self.trials.at_chance.any())
        return [Portion((stratum,), within, above_chance) for stratum in ruled]

    def at_chance(self, scope: Scope, cohort: AnalysedCohort) -> Ints:
        """The cohort's respondents who have no figure here, being no better than chance."""
        if scope.level != OVERALL or not self._is_awareness(scope):
            return _NOBODY
        own = self.trials.cohorts[cohort]
        return np.unique(
            self.trials.row_respondent[self.trials.row[own[self.trials.at_chance[own]]]]
        )

    def _is_awareness(self, scope: Scope) -> bool:
        rules = (self.trials.strata[stratum].scoring for stratum in scope.strata)
        is_score = not self.metric.formula and scope.level == OVERALL
        return is_score and any(rule in SELF_KNOWLEDGE for rule in rules)

    def sample(
        self,
        cohort: AnalysedCohort,
        portion: Portion,
        end: End = End.RECORDED,
        other: Against = None,
    ) -> Sample:
        if end and not len(self.unsettled_in(cohort, portion, other)[0]):
            end = End.RECORDED
        matching = self.matching(portion, cohort, other) if self._by_condition else None
        other = other if end and len(self._agreed(cohort, other)) else None
        if (found := self._samples.get(key := (cohort, portion, end, other, matching))) is None:
            whole = self._whole(cohort, self.formula(portion), end, other, matching)
            if len(portion.strata) == 1 and not (portion.within or portion.above_chance):
                chosen = whole.in_stratum(portion.strata[0])
            else:
                chosen = self._selects(portion, whole.positions, whole.stratum).nonzero()[0]
            found = whole.sample if len(chosen) == len(whole.sample) else whole.sample.take(chosen)
            self._samples[key] = found
        return found

    def matching(self, portion: Portion, cohort: AnalysedCohort, other: Against) -> Matching | None:
        """How the two sides' samples tell an item's conditions apart, if they do here."""
        trials, common = self.trials, self._common
        if not (self._by_condition and other):
            return None
        if not (found := common.conditions.between(trials, cohort, other)):
            return None
        if (key := (found, portion.strata, portion.within)) not in common.splits:
            every, stratum = np.arange(len(trials.item)), trials.item_stratum[trials.item]
            chosen = self._selects(portion._replace(above_chance=False), every, stratum)
            common.splits[key] = found.splits(every[chosen])
        return found if common.splits[key] else None

    def answered_bits(self, cohort: AnalysedCohort, matching: Matching | None) -> int:
        if (key := (cohort, matching)) not in (known := self._common.answered_bits):
            own = matching.answered(self.trials.cohorts[cohort]) if matching else None
            known[key] = as_bits(self.trials.answered[cohort] if own is None else own)
        return known[key]

    @cached_property
    def settled(self) -> bool:
        """Is there no unsettled trial that could change any figure?"""
        formulas = [self.metric.formula] if self.metric.formula else RULES.values()
        return not (self._common.unsettled and any(len(self._possible(f)[0]) for f in formulas))

    def unsettled(
        self, cohort: AnalysedCohort, portions: Sequence[Portion], other: AnalysedCohort
    ) -> Counter[Cause]:
        """The cohort's trials that could change its figure on the items that `other` answered."""
        counts: Counter[Cause] = Counter()
        for portion in () if self.settled else portions:
            positions, causes = self.unsettled_in(cohort, portion, other)
            shared = self.trials.answered[other][self.trials.item[positions]]
            counts.update(
                {Cause(c): int(n) for c, n in enumerate(np.bincount(causes[shared])) if n}
            )
        return counts

    def recorded(self, scope: Scope) -> bool:
        """Has anyone a trial that this metric can use?"""
        portions = self.portions(scope)
        return any(len(self.sample(c, each)) for c in self.trials.cohorts for each in portions)

    def formula(self, portion: Portion) -> Formula:
        return self.metric.formula or RULES[self.trials.strata[portion.strata[0]].scoring]

    def _selects(self, portion: Portion, positions: Ints, stratum: Ints) -> Flags:
        in_portion = np.zeros(len(self.trials.strata), dtype=bool)
        in_portion[list(portion.strata)] = True
        chosen = in_portion.take(stratum)
        if portion.above_chance:
            chosen &= ~self.trials.at_chance[positions]
        return chosen & portion.within.selects(positions) if portion.within else chosen

    def _recorded(self, formula: Formula) -> tuple[Floats, Flags]:
        if formula not in self._values:
            values = formula.values(self.trials)
            if formula.worst:
                values[_failed_outright(self.trials, formula, values)] = formula.worst
            self._values[formula] = values, _usable(values)
        return self._values[formula]

    def _possible(self, formula: Formula) -> tuple[Ints, Ints, Floats]:
        """The unsettled trials that matter to the formula, their causes, and each one's values
        under every outcome."""
        if formula not in self._outcomes:
            values, usable = self._recorded(formula)
            if found := self._common.unsettled:
                at = found.positions
                possible = formula.values(found.outcomes).reshape(-1, len(at), values.shape[1])
                if formula.reads:
                    possible = np.concatenate([possible, self._at_either_end(formula, at)])
                valid = ~np.isnan(possible).any(axis=2)
                differs = valid & (possible != values[at]).any(axis=2)
                is_open = ~usable[at] | self.trials.unread[at] | np.isin(found.cause, [*COUNTED])
                matters = differs.any(axis=0) & is_open
                self._outcomes[formula] = at[matters], found.cause[matters], possible[:, matters]
            else:
                self._outcomes[formula] = np.zeros(0, np.intp), np.zeros(0, np.intp), values[:0]
        return self._outcomes[formula]

    def _at_either_end(self, formula: Formula, at: Ints) -> Floats:
        """The metric's limits, for the trials that await a value. Where it has none, the lowest
        and the highest value that any trial has."""
        values, usable = self._recorded(formula)
        limits = np.array([self.metric.lowest, self.metric.highest])
        seen = values[usable] if usable.any() else np.nan
        ends = np.where(np.isfinite(limits), limits, [np.min(seen), np.max(seen)])
        is_open = awaiting(self.trials, at, values[:, 0], formula.reads)
        return np.where(is_open, ends[:, None], np.nan)[:, :, None]

    def _own(self, cohort: AnalysedCohort, formula: Formula, other: Against) -> Ints:
        """Which of those trials are the cohort's."""
        settled = self._agreed(cohort, other)
        if (key := (cohort, formula, other if len(settled) else None)) not in self._own_unsettled:
            at = self._possible(formula)[0]
            own = np.isin(at, self.trials.cohorts[cohort]) & ~np.isin(at, settled)
            self._own_unsettled[key] = np.flatnonzero(own)
        return self._own_unsettled[key]

    def _agreed(self, cohort: AnalysedCohort, other: Against) -> Ints:
        """The cohort's trials whose grades are in dispute, but not with the other side."""
        trials, found, known = self.trials, self._common.unsettled, self._common.agreed
        if other is None or other is cohort or not found:
            return _NOBODY
        if (cohort, other) not in known:
            own = found.positions[(found.cause == Cause.DISPUTED) & ~trials.unread[found.positions]]
            if len(own := own[np.isin(own, trials.cohorts[cohort])]):
                theirs = trials.cohorts[other]
                theirs = theirs[np.isin(trials.item[theirs], trials.item[own])]
                own = own[agreed(trials.table, own, theirs)]
            known[cohort, other] = own
        return known[cohort, other]

    def unsettled_in(
        self, cohort: AnalysedCohort, portion: Portion, other: Against = None
    ) -> tuple[Ints, Ints]:
        """The positions and causes of the cohort's trials that could change its figure here."""
        formula = self.formula(portion)
        if not len(self._possible(formula)[0]):
            return self._possible(formula)[:2]
        own = self._own(cohort, formula, other)
        positions, causes = (each[own] for each in self._possible(formula)[:2])
        stratum = self.trials.item_stratum[self.trials.item[positions]]
        chosen = self._selects(portion, positions, stratum)
        return positions[chosen], causes[chosen]

    def _whole(
        self,
        cohort: AnalysedCohort,
        formula: Formula,
        end: End,
        other: Against,
        matching: Matching | None,
    ) -> "_Whole":
        trials = self.trials
        if (key := (cohort, formula, end, other, matching)) not in self._wholes:
            recorded, usable = self._recorded(formula)
            own, repeats = self._common.in_order[cohort]
            own = own.compress(usable.take(own))
            values = recorded.take(own, axis=0)
            if end:
                positions, _, possible = self._possible(formula)
                mine = self._own(cohort, formula, other)
                chosen = extremes(formula.statistic, values, possible[:, mine], end)
                settled = ~np.isin(own, positions[mine])
                own = np.concatenate([own[settled], positions[mine]])
                values = np.concatenate([values[settled], chosen])
            ids, family = matching or trials, matching.family if matching else trials.item_family
            if end or matching or usable[repeats].any():
                order = sample_order(ids.row[own], ids.item[own], values)
                own, values = own[order], values.take(order, axis=0)
            row, item = ids.row.take(own), ids.item.take(own)
            # Counts have no people to tell apart, so only their items vary, as a model's do.
            people = cohort.people and not cohort.counted
            whole = tallied(Sample(formula.statistic, people, row, item, values, family=family))
            self._wholes[key] = _Whole(whole, own, self._common.stratum.take(item, mode="wrap"))
        return self._wholes[key]


@dataclass(eq=False)
class _Whole:
    """All a cohort's usable trials, with the position and the stratum of each."""

    sample: Sample
    positions: Ints
    stratum: Ints

    @cached_property
    def _by_stratum(self) -> tuple[Ints, list[int]]:
        return self.stratum.argsort(kind="stable"), [
            0,
            *np.bincount(self.stratum).cumsum().tolist(),
        ]

    def in_stratum(self, stratum: int) -> Ints:
        order, starts = self._by_stratum
        return (
            order[starts[stratum] : starts[stratum + 1]] if stratum + 1 < len(starts) else _NOBODY
        )


def _usable(values: Floats) -> Flags:
    return np.asarray(~np.isnan(reduce(np.add, values.T)))


def _failed_outright(trials: Trials, rule: Formula, values: Floats) -> Flags:
    """The trials of someone who, in a whole function, gave no reply that the rule can score.
    Without them the function would drop out of their score, and could lift it."""
    follows = np.array([RULES.get(each.scoring) is rule for each in trials.strata], dtype=bool)
    stratum = trials.item_stratum[trials.item]
    part = trials.row * len(trials.strata) + stratum
    may_count = _usable(values) | trials.lost | trials.ungraded
    no_reply = follows[stratum] & trials.answerable & (~trials.given | trials.unread)
    return np.asarray(no_reply & ~np.isin(part, part[may_count]) if no_reply.any() else no_reply)


@dataclass(frozen=True)
class _Common:
    """What is worked out once for all the metrics."""

    unsettled: Unsettled | None
    in_order: dict[AnalysedCohort, tuple[Ints, Ints]]  # by row and item; those that share both
    stratum: Ints  # by item, in the smallest type, which sorts quickest
    answered_bits: dict[tuple[AnalysedCohort, Matching | None], int] = field(default_factory=dict)
    conditions: Conditions = field(default_factory=Conditions)
    splits: dict[tuple[object, ...], bool] = field(default_factory=dict)
    agreed: dict[tuple[AnalysedCohort, AnalysedCohort], Ints] = field(default_factory=dict)

    @classmethod
    def of(cls, trials: Trials) -> "_Common":
        in_order = {}
        for cohort, own in trials.cohorts.items():
            cell = trials.row[own] * len(trials.item_names) + trials.item[own]
            order = cell.argsort(kind="stable")
            in_order[cohort] = own[order], own[order][1:][np.diff(cell[order]) == 0]
        stratum = trials.item_stratum.astype(np.min_scalar_type(len(trials.strata)))
        return cls(unsettled(trials), in_order, stratum)


_COMMON: WeakKeyDictionary[Trials, _Common] = WeakKeyDictionary()
_NOBODY = np.zeros(0, np.intp)
