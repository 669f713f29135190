"""What the spread between people says: effect sizes, percentiles and tests of groups."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np
import pandas as pd

from analysis.data.cohorts import AnalysedCohort
from analysis.data.scopes import nested_weights, overall
from analysis.data.trials import Trials
from analysis.data.unsettled import Cause, in_words, remedies
from analysis.metrics.matching.match import JACKKNIFE, POOLED
from analysis.metrics.matching.samples import End, MetricSamples
from analysis.metrics.metric import Measurement, Metric
from analysis.stats import paired
from analysis.stats.arrays import Floats, total
from analysis.stats.interval import ALPHA, MIN_VARIANCE, critical_t
from analysis.stats.person_scores import crawford_howell, games_howell, welch_anova
from analysis.stats.sample import FULL_RUN, MIN_PEOPLE, Sample
from analysis.tables.columns import Record, columns, frame, noted
from analysis.wording import listed
from tablefiles.wording import counted

WIDENED = "The intervals allow for"


def full_scores(side: Sequence[Sample], weights: Sequence[float], n_items: int) -> Floats:
    """The figure of each person or run that has every stratum and nearly all of the items."""
    row = np.concatenate([sample.rows for sample in side])
    scores = np.concatenate([w * sample.scores for w, sample in zip(weights, side, strict=True)])
    items = total(np.concatenate([sample.items_per_row for sample in side]).astype(float), row)
    figure = total(scores, row)
    full = (np.bincount(row) == len(side)) & (items >= FULL_RUN * n_items)
    return np.asarray(figure[full & ~np.isnan(figure)])


def standing(measurement: Measurement, metric: Metric) -> Record:
    """The columns that apply to this pair, and a note on those that do not. The intervals hold
    however the unsettled trials turn out."""
    record, *ends = (_standing(each, metric) for each in (measurement, *measurement.ends))
    if not ends or "fixed_ci_low" not in record:
        return record
    if any("fixed_ci_low" not in end for end in ends):
        reason = f"it depends on {in_words(measurement.unsettled)}"
        return {"standing_note": f"No percentile or fixed-item interval: {reason}."}
    for name in ("percentile", "fixed_ci"):
        for column, widest in ((f"{name}_low", min), (f"{name}_high", max)):
            if column in record:
                record[column] = widest(each[column] for each in (record, *ends))
    note = f"{WIDENED} {in_words(measurement.unsettled)}."
    return record | {"standing_note": f"{record['standing_note']} {note}".strip()}


def _standing(measurement: Measurement, metric: Metric) -> Record:
    if not measurement.strata:
        return {}
    sides = list(zip(*measurement.strata, strict=True))
    fallback: Record = {}
    if metric.effect_size:
        size, name = metric.effect_size(*measurement.estimate.sides)
        fallback = {"effect_size": size, "effect_measure": name}
    if not sides[-1][0].people:
        return {**fallback, "standing_note": "No percentile: neither side is a group of people."}
    first, people = (full_scores(side, measurement.weights, measurement.n_items) for side in sides)
    if measurement.method != JACKKNIFE:
        pooled = measurement.method == POOLED
        reason = "each person answered too few items" if pooled else "the figure is descriptive"
        return {**fallback, "standing_note": f"No percentile or fixed-item interval: {reason}."}
    if not sides[0][0].people and len(first) < 2:
        first = np.array([np.dot(measurement.weights, [model.mean for model in sides[0]])])
    if any(map(paired.applies, measurement.strata)):
        # Each person stands as far from the model as they do on their own items.
        gaps = [paired.Gaps(*each) for each in measurement.strata]
        people = first.mean() - full_scores(gaps, measurement.weights, measurement.n_items)
    groups = [first, people] if sides[0][0].people else [people]
    if min(map(len, groups)) < MIN_PEOPLE:
        reason = f"it needs {MIN_PEOPLE} people who each answered nearly all of the shared items"
        return {**fallback, "standing_note": f"No percentile or fixed-item interval: {reason}."}
    if min(group.var() for group in groups) < MIN_VARIANCE:
        reason = "everyone in a group has the same score, given their items"
        return {**fallback, "standing_note": f"No percentile: {reason}."}

    notes = []
    if len(people) < measurement.n_respondents:
        who = counted(len(people), "person", "people")
        notes.append(f"Among the {who} who answered nearly all of the shared items.")
    if sides[0][0].people:
        record = _hedges_g(first, people)
    else:
        n_items = measurement.n_items if metric.proportion else None
        record = _among_people(float(first.mean()), people, n_items)
        if len(first) > 1:
            notes.append("The percentile is that of the mean of the runs.")
    return {**record, **_fixed_limits(first, people), "standing_note": " ".join(notes)}


def _among_people(score: float, people: Floats, n_items: int | None) -> Record:
    place = crawford_howell(score, people, n_items)
    return {
        "effect_size": (score - people.mean()) / people.std(ddof=1),
        "effect_measure": "Glass's delta",
        "percentile": place.percentile,
        "percentile_low": place.ci_low,
        "percentile_high": place.ci_high,
    }


def _hedges_g(a: Floats, b: Floats) -> Record:
    df = len(a) + len(b) - 2
    spread = math.sqrt((len(a) * a.var() + len(b) * b.var()) / df)
    size = (a.mean() - b.mean()) / spread * (1 - 3 / (4 * df - 1))
    return {"effect_size": size, "effect_measure": "Hedges' g"}


def _fixed_limits(a: Floats, b: Floats) -> Record:
    """Welch's interval. A single run has no spread, which leaves the one-sample interval."""
    spreads = [(side.var(ddof=1) / len(side), len(side) - 1) for side in (a, b) if len(side) > 1]
    variance = sum(part for part, _ in spreads)
    df = variance**2 / sum(part**2 / df for part, df in spreads)
    centre, half_width = a.mean() - b.mean(), critical_t(df) * math.sqrt(variance)
    return {"fixed_ci_low": centre - half_width, "fixed_ci_high": centre + half_width}


GROUP_TESTS = columns(
    (str, "test a b metric"),
    (float, "difference statistic df1 df2 p n_people n_items"),
    (str, "note"),
    (bool, "simulated"),
)
ANOVA, PAIRS = "Welch's ANOVA", "Games-Howell"
FIXED_ITEMS = "Exploratory, and for these items only."


def group_tests(trials: Trials, metric: Metric) -> pd.DataFrame:
    found = []
    for pool in (cohort for cohort in trials.cohorts if len(cohort.members) > 1):
        groups = [cohort for cohort in trials.cohorts if cohort.name in pool.members]
        found += _settled_tests(MetricSamples(trials, metric), groups, pool.simulated)
    return frame(found, GROUP_TESTS)


def _settled_tests(
    samples: MetricSamples, groups: Sequence[AnalysedCohort], simulated: bool
) -> list[Record]:
    """No p is given that unsettled trials could carry across 5%. Each group is tried at either
    end, with the others at the opposite one."""
    found = _tests(samples, groups, simulated, {})
    parts = samples.portions(overall(samples.trials))
    counts: Counter[Cause] = Counter()
    for group in groups:
        counts += samples.unsettled(group, parts, _pool_of(samples.trials, group))
    if not counts or len(found) < 2:
        return found
    outcomes: dict[tuple[str, str], set[float]] = {}
    choices = (
        {other: End(end if other == group else -end) for other in groups}
        for group in groups
        for end in (End.LOWEST, End.HIGHEST)
    )
    for tests in (found, *(_tests(samples, groups, simulated, ends) for ends in choices)):
        for test in tests:
            shown = np.sign(test.get("difference", 1)) if test.get("p", 1) < ALPHA else 0
            outcomes.setdefault((test.get("a", ""), test.get("b", "")), set()).add(shown)
    anova, *pairs = found
    open_tests = [test for test in pairs if len(outcomes[test["a"], test["b"]]) > 1]
    if len(outcomes["", ""]) > 1 or len(open_tests) == len(pairs):
        open_tests.append(anova)
    reason = f"No test: it depends on {in_words(counts)}. {remedies(counts)}"
    for test in open_tests:
        test |= {"p": math.nan, **noted(simulated, reason)}
    return found


def _pool_of(trials: Trials, group: AnalysedCohort) -> AnalysedCohort:
    return next(cohort for cohort in trials.cohorts if group.name in cohort.members)


def _tests(
    samples: MetricSamples,
    groups: Sequence[AnalysedCohort],
    simulated: bool,
    ends: Mapping[AnalysedCohort, End],
) -> list[Record]:
    trials = samples.trials
    large = [g for g in groups if len(np.unique(trials.row[trials.cohorts[g]])) >= MIN_PEOPLE]
    scores, n_items = _person_scores(samples, large, ends)
    common = {"metric": samples.metric.name, "n_items": n_items}
    need = f"{MIN_PEOPLE} people who each answered nearly all of the items that the groups share"
    if len(scores) < 2:
        note = noted(simulated, f"No test: it needs 2 groups of {need}.")
        return [{**common, "test": ANOVA, **note}]
    short = [group.name for group in groups if group.name not in scores]
    left_out = f"Left out, without {need}: {listed(short)}." if short else ""
    anova = welch_anova(scores)
    records = [
        {
            **common,
            **{"test": ANOVA, "statistic": anova.f, "df1": anova.df1, "df2": anova.df2},
            **{"p": anova.p, "n_people": sum(map(len, scores.values()))},
            **noted(simulated, anova.note or FIXED_ITEMS, left_out),
        }
    ]
    return records + [
        {
            **common,
            **{"test": PAIRS, "a": pair.a, "b": pair.b, "difference": pair.difference},
            **{"statistic": pair.t, "df2": pair.df, "p": pair.p},
            "n_people": len(scores[pair.a]) + len(scores[pair.b]),
            **noted(simulated, pair.note or FIXED_ITEMS),
        }
        for pair in games_howell(scores)
    ]


def _person_scores(
    samples: MetricSamples, groups: Sequence[AnalysedCohort], ends: Mapping[AnalysedCohort, End]
) -> tuple[dict[str, Floats], int]:
    strata, labels = [], []
    for part in samples.portions(overall(samples.trials)) if groups else ():
        pool = _pool_of(samples.trials, groups[0])
        sides = [samples.sample(g, part, ends.get(g, End.RECORDED), pool) for g in groups]
        shared = reduce(np.intersect1d, (side.items for side in sides))
        if len(shared):
            strata.append([side.on(shared) for side in sides])
            labels.append(samples.trials.strata[part.strata[0]])
    weights, n_items = nested_weights(labels), sum(len(sides[0].items) for sides in strata)
    scores = {
        group.name: full_scores(side, weights, n_items)
        for group, side in zip(groups, zip(*strata, strict=True), strict=False)
    }
    enough = {name: own for name, own in scores.items() if len(own) >= MIN_PEOPLE}
    return enough, n_items
