"""Test-retest: do those who are in two studies get the same figures in both?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from analysis.breakdowns import coefficients
from analysis.data.cohorts import AnalysedCohort
from analysis.data.inputs import AnalysisInputs
from analysis.data.participation import Population
from analysis.data.scopes import overall
from analysis.data.trials import Trials
from analysis.metrics import METRICS, metric_named
from analysis.metrics.matching.samples import MetricSamples
from analysis.stats.arrays import Floats, Ints, ratio, total
from analysis.tables.columns import Record, columns, frame, noted
from analysis.tables.scores import respondent_figures
from tablefiles.wording import counted

RETEST = columns(
    (str, "among a b metric coefficient"),
    (int, "n n_items"),
    (float, "a_estimate b_estimate estimate ci_low ci_high"),
    (str, "note"),
    (bool, "simulated"),
)
ICC, KAPPA = "ICC(A,1)", "kappa"
WITH_INTERVAL = ("accuracy", "score", "auroc2", "withdraw_delta")
"""People's Brier scores are skewed, which takes the interval's coverage below 93%."""
UNCOVERED = "No interval: it is not known to hold for this metric."
PARALLEL = "The studies share no item, so this compares two forms of the same functions."
UNRELATED = "Undefined: the studies share no item, and are not forms of the same functions."


@dataclass(frozen=True)
class Sitting:
    """One respondent in one study."""

    study: str
    cohort: AnalysedCohort
    respondent: int
    positions: Ints


Pairs = dict[tuple[Population, str, str], list[tuple[Sitting, Sitting]]]
"""By population and the slugs of two studies, each respondent who is in both."""


def pairs_of(trials: Trials, populations: Sequence[Population], inputs: AnalysisInputs) -> Pairs:
    pairs: Pairs = defaultdict(list)
    for population in populations if inputs.returners else ():
        sittings = defaultdict(list)
        for cohort in population.cohorts:
            own, known = trials.cohorts[cohort], inputs.returners.get(cohort.name, {})
            who = trials.row_respondent[trials.row[own]]
            for respondent in np.unique(who).tolist():
                if returner := known.get(trials.respondent_names[respondent]):
                    sitting = Sitting(returner.study, cohort, respondent, own[who == respondent])
                    sittings[returner.number].append(sitting)
        for alike in sittings.values():
            for a, b in combinations(sorted(alike, key=lambda each: each.study), 2):
                pairs[population, a.study, b.study].append((a, b))
    return pairs


def retaken(trials: Trials, pairs: Pairs) -> set[tuple[str, str]]:
    """Each sitting but a respondent's first, by cohort and name."""
    later = (b for own in pairs.values() for _, b in own)
    return {(b.cohort.name, trials.respondent_names[b.respondent]) for b in later}


def retest(trials: Trials, pairs: Pairs, primary: str) -> pd.DataFrame:
    found = []
    for (population, a, b), own in pairs.items():
        lines = list(_across_respondents(trials, own, primary))
        if not population.people:
            lines += filter(None, (_across_items(trials, *pair) for pair in own))
        for line in lines:
            note = noted(population.simulated, *line["notes"])
            found.append({"among": population.name, "a": a, "b": b, **line, **note})
    return frame(found, RETEST)


def _across_respondents(
    trials: Trials, pairs: Sequence[tuple[Sitting, Sitting]], primary: str
) -> Iterator[Record]:
    """Each is scored on the items that they met in both studies, if anyone met any twice."""
    counts = np.zeros(len(trials.item), dtype=bool)
    for a, b in pairs:
        for own, other in ((a.positions, b.positions), (b.positions, a.positions)):
            counts[own] = np.isin(trials.item[own], trials.item[other])
    notes = []
    if not counts.any():
        sides = [np.concatenate([pair[side].positions for pair in pairs]) for side in (0, 1)]
        first, second = (
            {trials.strata[s] for s in trials.item_stratum[trials.item[own]]} for own in sides
        )
        if first != second or not all(each.function or each.dimension for each in first):
            yield {
                "metric": primary,
                "coefficient": ICC,
                "n": 0,
                "n_items": 0,
                "notes": [UNRELATED],
            }
            return
        counts[np.concatenate(sides)], notes = True, [PARALLEL]
    if unsettled := int((counts & (trials.lost | trials.ungraded | trials.unread)).sum()):
        notes.append(f"It could change with {counted(unsettled, 'unsettled trial')}.")
    narrowed = trials.only(lambda positions: counts[positions])
    who = np.array([[sitting.respondent for sitting in pair] for pair in pairs])
    cohorts = dict.fromkeys(sitting.cohort for pair in pairs for sitting in pair)
    stable = (name for name, metric in METRICS.items() if metric.correlated and not metric.by_count)
    for name in dict.fromkeys([primary, *stable]):
        samples = MetricSamples(narrowed, metric_named(trials, name))
        figures = np.full(len(trials.respondent_names), np.nan)
        for cohort in cohorts:
            scored, estimates, *_ = respondent_figures(samples, overall(trials), cohort)
            figures[scored] = estimates
        both = figures[who][~np.isnan(figures[who]).any(axis=1)]
        if len(both):
            found = coefficients.icc(both)
            if name not in WITH_INTERVAL and not found.reason:
                found = coefficients.Coefficient(found.value, reason=UNCOVERED)
            yield {
                **_line(ICC, both, found, notes),
                "metric": name,
                "n_items": len(np.unique(trials.item[counts])),
            }


def _across_items(trials: Trials, a: Sitting, b: Sitting) -> Record | None:
    """Whether one model gets the same items right in both studies."""

    def accuracy(own: Ints) -> Floats:
        own, size = own[~np.isnan(trials.correct[own])], len(trials.item_names)
        item = trials.item[own]
        return ratio(total(trials.correct[own], item, size), total(np.ones(len(own)), item, size))

    right = np.column_stack([accuracy(a.positions), accuracy(b.positions)])
    items = np.flatnonzero(~np.isnan(right).any(axis=1))
    if not len(items):
        return None
    units = items if trials.item_family is None else trials.item_family[items]
    line = _line(KAPPA, right[items], coefficients.kappa(right[items], units), [])
    name = a.cohort.name.removesuffix(f" [{a.study}]")
    return line | {"among": name, "metric": "accuracy", "n": 1, "n_items": len(items)}


def _line(name: str, both: Floats, found: coefficients.Coefficient, notes: list[str]) -> Record:
    first, second = both.mean(axis=0)
    return {
        **{"coefficient": name, "n": len(both), "a_estimate": first, "b_estimate": second},
        **{"estimate": found.value, "ci_low": found.low, "ci_high": found.high},
        "notes": [found.reason, *notes],
    }
