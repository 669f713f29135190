"""A metric's samples, by cohort and scope."""

from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property

import numpy as np

from analysis.data.cohorts import AnalysedCohort
from analysis.data.conditions import Matching
from analysis.data.disputes import agreed
from analysis.data.scopes import OVERALL, Scope, nested_weights
from analysis.data.trials import Trials
from analysis.data.unsettled import COUNTED, Cause, awaiting
from analysis.metrics.matching.wholes import Common, Portion, Recorded, Whole
from analysis.metrics.metric import RULES, SELF_KNOWLEDGE, Formula, Metric
from analysis.stats.arrays import Floats, Ints
from analysis.stats.estimators import extremes
from analysis.stats.sample import Sample, as_bits, sample_order
from analysis.stats.sample.tally import tallied
from studies.trial_table.columns import FACTOR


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
        self._values: dict[Formula, Recorded] = {}
        self._weights: dict[tuple[int, ...], list[float]] = {}
        self._outcomes: dict[Formula, tuple[Ints, Ints, Floats]] = {}
        self._own_unsettled: dict[tuple[AnalysedCohort, Formula, Against], Ints] = {}
        self._at_ends: dict[tuple[object, ...], Whole] = {}
        self._portions: dict[Scope, list[Portion]] = {}
        self._common = Common.of(trials)
        self._samples: dict[tuple[object, ...], Sample] = {}

    def portions(self, scope: Scope) -> list[Portion]:
        """One if the metric has a formula, and else one for each stratum that has a rule."""
        if (found := self._portions.get(scope)) is None:
            found = self._portions[scope] = self._cut(scope)
        return found

    def _cut(self, scope: Scope) -> list[Portion]:
        within = scope if scope.cuts_strata else None  # so that scopes can share their samples
        if self.metric.formula:
            return [Portion(scope.strata, within)]
        ruled = (s for s in scope.strata if self.trials.strata[s].scoring in RULES)
        above_chance = self._common.at_chance is not None and self._is_awareness(scope)
        return [Portion((stratum,), within, above_chance) for stratum in ruled]

    def weights(self, strata: tuple[int, ...]) -> Sequence[float]:
        """Of these strata, in a figure that has no others."""
        if strata not in self._weights:
            self._weights[strata] = nested_weights([self.trials.strata[at] for at in strata])
        return self._weights[strata]

    def at_chance(self, scope: Scope, cohort: AnalysedCohort) -> Ints:
        """The cohort's respondents who have no figure here, being no better than chance."""
        if self._common.at_chance is None or not self._is_awareness(scope):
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
        key = cohort.made_of, portion, end, other, matching
        if (found := self._samples.get(key)) is None:
            formula = self.formula(portion)
            whole = self._whole(cohort, formula, end, other, matching)
            found = self._samples[key] = whole.part(portion, self._common).under(formula.statistic)
        return found

    def matching(self, portion: Portion, cohort: AnalysedCohort, other: Against) -> Matching | None:
        """How the two sides' samples tell an item's conditions apart, if they do here."""
        if not (self._by_condition and other):
            return None
        trials, common = self.trials, self._common
        if not (found := common.conditions.between(trials, cohort, other)):
            return None
        if (key := (found, portion.strata, portion.within)) not in common.splits:
            every = np.arange(len(trials.item))
            chosen = common.selects(portion._replace(above_chance=False), every)
            common.splits[key] = found.splits(every[chosen])
        return found if common.splits[key] else None

    def answered_bits(self, cohort: AnalysedCohort, matching: Matching | None) -> int:
        known = self._common.answered_bits
        if (found := known.get(key := (cohort.name, matching))) is None:
            own = matching.answered(self.trials.cohorts[cohort]) if matching else None
            found = known[key] = as_bits(self.trials.answered[cohort] if own is None else own)
        return found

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
        if not any(self._recorded(self.formula(each)).usable.any() for each in portions):
            return False
        return any(len(self.sample(c, each)) for c in self.trials.cohorts for each in portions)

    def formula(self, portion: Portion) -> Formula:
        return self.metric.formula or RULES[self.trials.strata[portion.strata[0]].scoring]

    def _recorded(self, formula: Formula) -> Recorded:
        if formula not in self._values:
            self._values[formula] = self._common.recorded(self.trials, formula)
        return self._values[formula]

    def _possible(self, formula: Formula) -> tuple[Ints, Ints, Floats]:
        """The unsettled trials that matter to the formula, their causes, and each one's values
        under every outcome."""
        if formula not in self._outcomes:
            if found := self._common.unsettled:
                at, usable = found.positions, self._recorded(formula).usable
                values = self._recorded(formula).at(at)
                possible = formula.values(found.outcomes).reshape(-1, *values.shape)
                if formula.reads:
                    possible = np.concatenate([possible, self._at_either_end(formula, at)])
                valid = ~np.isnan(possible).any(axis=2)
                differs = valid & (possible != values).any(axis=2)
                is_open = ~usable[at] | self.trials.unread[at] | np.isin(found.cause, [*COUNTED])
                matters = differs.any(axis=0) & is_open
                self._outcomes[formula] = at[matters], found.cause[matters], possible[:, matters]
            else:
                self._outcomes[formula] = _NOBODY, _NOBODY, np.zeros(0)
        return self._outcomes[formula]

    def _at_either_end(self, formula: Formula, at: Ints) -> Floats:
        """The metric's limits, for the trials that await a value. Where it has none, the lowest
        and the highest value that any trial has."""
        (values,), usable = self._recorded(formula).columns, self._recorded(formula).usable
        limits = np.array([self.metric.lowest, self.metric.highest])
        seen = values[usable] if usable.any() else np.nan
        ends = np.where(np.isfinite(limits), limits, [np.min(seen), np.max(seen)])
        is_open = awaiting(self.trials, at, values, formula.reads)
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
        chosen = self._common.selects(portion, positions)
        return positions[chosen], causes[chosen]

    def _whole(
        self,
        cohort: AnalysedCohort,
        formula: Formula,
        end: End,
        other: Against,
        matching: Matching | None,
    ) -> Whole:
        """Those that hold what was recorded serve other metrics too."""
        trials, recorded = self.trials, self._recorded(formula)
        known = self._at_ends if end else recorded.wholes
        rule = None if self.metric.formula or end else formula
        key = (cohort, formula, end, other, matching) if end else (cohort.made_of, rule, matching)
        if key not in known:
            own, repeats = self._common.in_order[cohort]
            own = own[recorded.usable.take(own)]
            if rule:
                own = own[self._common.follow(rule).take(self._common.stratum.take(own))]
            values = recorded.at(own)
            if end:
                positions, _, possible = self._possible(formula)
                mine = self._own(cohort, formula, other)
                chosen = extremes(formula.statistic, values, possible[:, mine], end)
                settled = ~np.isin(own, positions[mine])
                own = np.concatenate([own[settled], positions[mine]])
                values = np.concatenate([values[settled], chosen])
            ids, family = matching or trials, matching.family if matching else trials.item_family
            if end or matching or recorded.usable[repeats].any():
                order = sample_order(ids.row[own], ids.item[own], values)
                own, values = own[order], values.take(order, axis=0)
            row, item = ids.row.take(own), ids.item.take(own)
            # Counts have no people to tell apart, so only their items vary, as a model's do.
            people = cohort.people and not cohort.counted
            sample = tallied(Sample(formula.statistic, people, row, item, values, family=family))
            known[key] = Whole(sample, own)
        return known[key]


_NOBODY = np.zeros(0, np.intp)
