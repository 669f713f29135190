"""The effect of each factor on each cohort, and each model's effect against people's."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.data.cohorts import MODEL_PEOPLE, AnalysedCohort, pairing, pairs_of
from analysis.data.scopes import Scope
from analysis.data.trials import Trials
from analysis.experiments import contrast
from analysis.experiments.columns import EFFECTS, INTERACTIONS
from analysis.experiments.factors import GROUP, Factor, Factors, cell_name
from analysis.metrics.matching import EXACT_BOUND, measure_all
from analysis.metrics.matching.match import POOLED
from analysis.metrics.matching.notes import items_of
from analysis.metrics.matching.samples import MetricSamples
from analysis.metrics.metric import Compared, Measurement, Metric, Wanted
from analysis.stats.arrays import Ints
from analysis.stats.interval import ALPHA, holm
from analysis.tables.columns import Record, frame
from analysis.tables.comparisons import withheld_note
from analysis.tables.recorder import Recorder
from analysis.wording import joined

FIXED = "spread between people and between runs, these items only"
CONFOUNDED = "Confounded with"
MAX_INTERACTING = 4  # levels, since interactions grow with the fourth power of their number
_OF_A_LEVEL = ("No interval", EXACT_BOUND)
_OF_A_FAMILY = ("simulated", "factor", "within", "less_within")
Cohorts = tuple[AnalysedCohort, ...]


class _Contrast(NamedTuple):
    names: Record  # what its line says of it
    terms: Sequence[tuple[int, str]]  # the sign and the name of each scope


class _Measured(NamedTuple):
    """What a contrast needs of the measurement of one scope."""

    scope: Scope
    figures: Sequence[contrast.Figure]  # as recorded, then with unsettled trials at either end
    measurement: Measurement  # without its trials
    items: Ints


class EffectTables:
    def __init__(self, recorder: Recorder, factors: Factors, primary: Metric) -> None:
        self._primary, self._ties = primary, factors.ties
        self._recorder, self._nothing = recorder, (frame([], EFFECTS), frame([], INTERACTIONS))
        self._contrasts = [
            each
            for factor in factors.found
            if factor.contrasted
            for each in _contrasts(factor, factors.crossed)
        ]
        named = {name for each in self._contrasts for _, name in each.terms}
        self._scopes = [scope for scope in factors.scopes if scope.name in named]
        cohorts = recorder.trials.cohorts
        self._sides: list[Cohorts] = [(cohort,) for cohort in cohorts]
        self._sides += [pair for pair in pairs_of(cohorts) if pairing(*pair) == MODEL_PEOPLE]

    def tables(self, samples: MetricSamples) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Effects, and interactions. A line needs a figure in each of its levels."""
        lines: list[Record] = []
        for cohorts in self._sides if self._contrasts and self._has_effects(samples.metric) else ():
            wanted = [
                (scope, cohorts)
                for scope in self._scopes
                if self._recorder.counts(scope, cohorts[0], cohorts[-1]).trials
            ]
            found = measure_all(samples, wanted, partial(_measured, samples.trials))
            by_name = {each.scope.name: each for each in found if each}
            lines += [
                self._line(samples.metric, cohorts, each, by_name)
                for each in self._contrasts
                if all(name in by_name for _, name in each.terms)
            ]
        if not lines:
            return self._nothing
        _adjust(lines, self._recorder.trials)
        return (
            frame((line for line in lines if "less_within" not in line), EFFECTS),
            frame((line for line in lines if "less_within" in line), INTERACTIONS),
        )

    def _has_effects(self, metric: Metric) -> bool:
        """Where the score is not primary, it is only accuracy over again."""
        main = metric.compared is Compared.IN_EVERY_SCOPE and not metric.descriptive
        return main and (metric.formula is not None or metric is self._primary)

    def _line(
        self, metric: Metric, cohorts: Cohorts, wanted: _Contrast, found: Mapping[str, _Measured]
    ) -> Record:
        terms = [(sign, found[name]) for sign, name in wanted.terms]
        measurement = _combined(self._recorder.trials, terms)
        several = any(len(cohort.members) > 1 for cohort in cohorts)
        tied = self._ties.get((wanted.names["factor"], wanted.names["a"], wanted.names["b"]), ())
        if ties := [name for name in tied if several or name != GROUP]:
            measurement.notes += (f"{CONFOUNDED} {joined(ties)}, whose effect it may be.",)
        line = self._recorder.effect(metric, terms[0][1].scope, cohorts, measurement, len(terms))
        if len(cohorts) > 1:
            for side, name in enumerate(("own_effect", "versus_effect")):
                line[name] = sum(s * each.measurement.estimate.sides[side] for s, each in terms)
        return line | wanted.names


def _contrasts(factor: Factor, crossed: Sequence[Factor]) -> Iterator[_Contrast]:
    others = [other for other in crossed if other != factor and factor in crossed]
    for a, b in combinations(factor.levels, 2):
        names = {"factor": factor.name, "a": a, "b": b}
        yield _Contrast(names | {"within": ""}, [(1, factor.scope(a)), (-1, factor.scope(b))])
        for other in others:
            inside = {
                other.scope(level): [
                    (sign, cell_name((factor, own), (other, level)))
                    for sign, own in ((1, a), (-1, b))
                ]
                for level in other.levels
            }
            for within, terms in inside.items():
                yield _Contrast(names | {"within": within}, terms)
            # The other way round is the same figure.
            small = max(factor.n_levels, other.n_levels) <= MAX_INTERACTING
            for first, second in (
                combinations(inside, 2) if small and factor.name < other.name else ()
            ):
                terms = [*inside[first], *((-sign, name) for sign, name in inside[second])]
                yield _Contrast(names | {"within": first, "less_within": second}, terms)


def _measured(trials: Trials, wanted: Wanted, found: Measurement) -> _Measured | None:
    if math.isnan(found.estimate.value):
        return None
    of_one = partial(contrast.figure_of, counts=wanted[1][-1].people and wanted[1][-1].counted)
    figures = [
        of_one(each.estimate, each.strata, each.weights, pooled=each.method == POOLED)
        for each in (found, *found.ends)
    ]
    items = items_of(trials, [sides[0] for sides in found.strata])
    found.strata, found.ends = (), ()
    return _Measured(wanted[0], figures, found, items)


def _combined(trials: Trials, terms: Sequence[tuple[int, _Measured]]) -> Measurement:
    figures = [(sign, each.figures[0]) for sign, each in terms]
    parts = [each.measurement for _, each in terms]
    estimate = contrast.contrast(figures)
    items = np.unique(np.concatenate([each.items for _, each in terms]))
    # What a level's own note says of its interval does not hold for this one.
    own = (note for part in parts for note in part.notes if not note.startswith(_OF_A_LEVEL))
    if math.isnan(estimate.se) or contrast.is_fixed(figures):
        own = (note for note in own if "interval" not in note)
    found = Measurement(estimate, notes=(*estimate.notes, *dict.fromkeys(own)), n_items=len(items))
    found.method, found.units, paired = FIXED, trials.in_units(items), {"people": "person"}
    if not contrast.is_fixed(figures):
        found.method = " and ".join(dict.fromkeys(part.method for part in parts))
        family = trials.item_family
        related = family is not None and len(set(family[items])) < len(items)
        paired["units"] = "family" if related else "item"
    if within := [word for kind, word in paired.items() if contrast.shares_any(figures, kind)]:
        found.method += f", paired within {' and '.join(within)}"
    found.unsettled = sum((Counter(part.unsettled) for part in parts), Counter())
    if found.unsettled:
        found.ends = [Measurement(contrast.contrast(_at_end(terms, end))) for end in (-1, 1)]
    return found


def _at_end(terms: Sequence[tuple[int, _Measured]], end: int) -> contrast.Signed:
    """The figures that make their sum least, or most."""
    return [
        (sign, each.figures[0 if len(each.figures) == 1 else 1 if sign * end < 0 else 2])
        for sign, each in terms
    ]


def _adjust(lines: Sequence[Record], trials: Trials) -> None:
    """A family of Holm's is one factor's effects on one metric, overall or within one level: those
    of every cohort, or those of every model against people's. A pool of one cohort repeats that
    cohort's test, so the two count once."""
    members = {cohort.name: cohort.made_of for cohort in trials.cohorts}
    families: defaultdict[object, defaultdict[object, list[Record]]]
    families = defaultdict(lambda: defaultdict(list))
    for line in (line for line in lines if not math.isnan(line["p"])):
        family = (bool(line["versus"]), *map(line.get, _OF_A_FAMILY))
        test = (members[line["cohort"]], members.get(line["versus"]), line["a"], line["b"])
        families[family][test].append(line)
    for tests in families.values():
        highest, lowest = (holm([own[0][p] for own in tests.values()]) for p in ("p", "lowest_p"))
        for alike, p, at_best in zip(tests.values(), highest, lowest, strict=True):
            for line in alike:
                line["p_adjusted"] = p
                if line["unsettled"] and at_best < ALPHA <= p:
                    line["note"] = f"{line['note']} {withheld_note(line['unsettled'])}".strip()
