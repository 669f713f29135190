"""The scopes that figures are given for, and one metric's trials cut up by cohort and scope."""

from dataclasses import dataclass

import numpy as np

from analysis.data.cohorts import AnalysedCohort
from analysis.data.trials import Trials
from analysis.metrics.metric import RULES, Formula, Metric
from analysis.stats.estimators import Flags, Floats, Ints
from analysis.stats.sample import Sample

OVERALL, DIMENSION, FUNCTION = "overall", "dimension", "function"


@dataclass(frozen=True)
class Scope:
    level: str
    name: str
    strata: tuple[int, ...]  # positions in `Trials.strata`


def scopes_of(trials: Trials) -> list[Scope]:
    scopes = [Scope(OVERALL, "", tuple(range(len(trials.strata))))]
    for level in (DIMENSION, FUNCTION):
        members: dict[str, list[int]] = {}
        for position, stratum in enumerate(trials.strata):
            members.setdefault(getattr(stratum, level), []).append(position)
        scopes += [Scope(level, name, tuple(found)) for name, found in members.items() if name]
    return scopes


class MetricSamples:
    """One metric's samples, each made once."""

    def __init__(self, trials: Trials, metric: Metric) -> None:
        self.trials = trials
        self.metric = metric
        self._values: dict[Formula, tuple[Floats, Flags]] = {}
        self._wholes: dict[tuple[AnalysedCohort, Formula], tuple[Sample, Ints]] = {}
        self._samples: dict[tuple[AnalysedCohort, tuple[int, ...]], Sample] = {}

    def parts(self, scope: Scope) -> list[tuple[int, ...]]:
        """The sets of strata that are scored apart: each alone for `score`, else all as one."""
        if self.metric.formula:
            return [scope.strata]
        return [(s,) for s in scope.strata if self.trials.strata[s].scoring in RULES]

    def sample(self, cohort: AnalysedCohort, part: tuple[int, ...]) -> Sample:
        if (cohort, part) not in self._samples:
            formula = self.metric.formula or RULES[self.trials.strata[part[0]].scoring]
            whole, stratum = self._whole(cohort, formula)
            in_part = np.zeros(len(self.trials.strata), dtype=bool)
            in_part[list(part)] = True
            chosen = in_part[stratum]
            self._samples[cohort, part] = whole if chosen.all() else whole.where(chosen)
        return self._samples[cohort, part]

    def recorded(self, scope: Scope) -> bool:
        """Has anyone a trial that this metric can use?"""
        parts = self.parts(scope)
        return any(len(self.sample(c, part)) for c in self.trials.cohorts for part in parts)

    def _whole(self, cohort: AnalysedCohort, formula: Formula) -> tuple[Sample, Ints]:
        """All the cohort's usable trials, sorted once, and the stratum of each."""
        trials = self.trials
        if formula not in self._values:
            values = formula.values(trials)
            self._values[formula] = values, np.asarray(~np.isnan(values).any(axis=1))
        if (cohort, formula) not in self._wholes:
            values, usable = self._values[formula]
            own = trials.cohorts[cohort]
            own = own[usable[own]]
            whole = Sample.of(
                formula.statistic,
                cohort.people,
                trials.row[own],
                trials.item[own],
                values[own],
                family=trials.item_family,
            )
            self._wholes[cohort, formula] = whole, trials.item_stratum[whole.item]
        return self._wholes[cohort, formula]
