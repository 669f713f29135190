"""The table of agreement: each model with people, beside how well one person agrees with the rest.

Repeats are averaged first, and each figure is on the items that both sides answered.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.data.cohorts import MODEL_PEOPLE, AnalysedCohort, pairing, pairs_of
from analysis.data.conditions import Conditions
from analysis.data.options import answer_shares, probability_on_key
from analysis.data.scopes import DIMENSION, FACTOR, OVERALL, Scope
from analysis.data.trials import Trials
from analysis.experiments import closeness
from analysis.experiments.closeness import Cells, Closeness
from analysis.experiments.columns import AGREEMENT
from analysis.metrics.error_consistency import ERROR_CONSISTENCY, NOT_A_DIFFERENCE
from analysis.metrics.matching.notes import FROM_COUNTS
from analysis.metrics.matching.samples import MetricSamples
from analysis.metrics.measures import own_ratings
from analysis.metrics.performance import ACCURACY
from analysis.stats.arrays import Flags, Floats, Ints, ranks, totals
from analysis.tables.columns import Record, frame, noted, records
from tablefiles.wording import counted

METHOD = "variance between items and between people, items sampled"
NO_CEILING = "No ceiling: too few people answered the same items."
NO_CEILING_OF_COUNTS = "No ceiling: counts do not say how any one person answered."


@dataclass(frozen=True)
class AgreementMetric:
    name: str
    title: str
    definition: str
    better: int = 1


RATING_SPEARMAN = AgreementMetric(
    "rating_spearman",
    "Ratings, by rank",
    "Spearman’s correlation between the model’s rating of each item and people’s mean rating.",
)
RATING_PEARSON = AgreementMetric(
    "rating_pearson",
    "Ratings, by value",
    "Pearson’s correlation between the model’s rating of each item and people’s mean rating.",
)
DIFFICULTY = AgreementMetric(
    "difficulty_pearson",
    "Which items are hard",
    "Pearson’s correlation between people’s accuracy on each item and the model’s probability on "
    "the key, or else its accuracy.",
)
DISTANCE = AgreementMetric(
    "answer_distance",
    "Distance between answers",
    "The mean Jensen-Shannon distance, with the natural logarithm, between the model’s and "
    "people’s shares of an item’s options. It runs from 0, the same, to 0.833.",
    better=-1,
)
ERRORS = AgreementMetric(ERROR_CONSISTENCY.name, "Shared errors", ERROR_CONSISTENCY.definition)
AGREEMENT_METRICS = {
    m.name: m for m in (RATING_SPEARMAN, RATING_PEARSON, DIFFICULTY, DISTANCE, ERRORS)
}


class _Measure(NamedTuple):
    metric: AgreementMetric
    values: Floats  # a line for each trial; NaN if it has none
    between: Callable[[Floats, Cells], Closeness]
    ceiling: Callable[[Cells], Closeness]
    levels: Sequence[str] = (OVERALL, FACTOR)
    marks: Sequence[tuple[Flags, str]] = ()  # trials to be counted in a note, which has a {}


def agreement(trials: Trials, scopes: Sequence[Scope], comparisons: pd.DataFrame) -> pd.DataFrame:
    pairs = [pair for pair in pairs_of(trials.cohorts) if pairing(*pair) == MODEL_PEOPLE]
    if not pairs:
        return frame([], AGREEMENT)
    of_people, of_models = (np.any([trials.answered[p[n]] for p in pairs], axis=0) for n in (1, 0))
    shared = trials.taken(at := np.flatnonzero((of_people & of_models)[trials.item]))
    conditions = Conditions()
    lines = [
        line
        for measure in (_measures(shared) if len(at) else ())
        for scope in scopes
        if scope.level in measure.levels
        for line in _lines(shared, measure, scope, scope.selects(at), pairs, conditions)
    ]
    return frame([*lines, *_shared_errors(trials, scopes, comparisons)], AGREEMENT)


def _measures(trials: Trials) -> Iterator[_Measure]:
    def correlation(metric: AgreementMetric, values: Floats, *, ranked: bool) -> _Measure:
        def between(model: Floats, cells: Cells) -> Closeness:
            return closeness.correlation(model[:, 0], cells, ranked=ranked)

        ceiling = partial(closeness.correlation_ceiling, ranked=ranked)
        return _Measure(metric, values[:, None], between, ceiling)

    if (ratings := own_ratings(trials)) is not None:
        for metric, ranked in ((RATING_SPEARMAN, True), (RATING_PEARSON, False)):
            yield correlation(metric, ratings.values, ranked=ranked)._replace(
                levels=(OVERALL, DIMENSION, FACTOR)
            )
    on_key, keyless = probability_on_key(trials)
    graded = ~np.isnan(trials.correct) & trials.table.equals("kind", "model")
    known, keyless = graded & ~np.isnan(on_key), graded & keyless
    marks = [
        (known, "The model’s probability on the key is used for {}, and else its grade."),
        (keyless, "Left out, as nobody chose the key, which is therefore not known: {}."),
        (trials.lost | trials.ungraded, "Left out, as cut off, filtered or ungraded: {}."),
    ]
    # A 0 for just those items that all people failed would flatter the agreement.
    ease = np.select([known, keyless], [on_key, np.nan], trials.correct)
    yield correlation(DIFFICULTY, ease, ranked=False)._replace(marks=marks)
    if shares := answer_shares(trials):
        marks = [
            (shares.from_probabilities, "Probabilities stand for the answer in {}."),
            (shares.incomplete, "An option with no known probability counts as 0 in {}."),
        ]
        of_one = closeness.distance_ceiling
        yield _Measure(DISTANCE, shares.values, closeness.distance, of_one, marks=marks)


def _lines(
    trials: Trials,
    measure: _Measure,
    scope: Scope,
    in_scope: Flags,
    pairs: Sequence[tuple[AnalysedCohort, AnalysedCohort]],
    conditions: Conditions,
) -> Iterator[Record]:
    usable, n_items = in_scope & ~np.isnan(measure.values[:, 0]), len(trials.item_names)
    own = {cohort: at[usable[at]] for cohort, at in trials.cohorts.items()}
    units = np.arange(n_items) if trials.item_family is None else trials.item_family
    # By group, for the latest model's items only, since each model may lack others
    people: dict[object, tuple[object, Cells, Closeness]] = {}
    found: dict[object, Record] = {}  # a pool of one group has that group's figures
    for model, group in pairs:
        matching = conditions.between(trials, model, group)
        item, unit = (matching.item, matching.family) if matching else (trials.item, units)
        of_model, of_group = (
            np.bincount(item[own[c]], minlength=len(unit)) for c in (model, group)
        )
        if not (items := of_model * of_group > 0).any():
            continue
        members, key = group.made_of, (matching, items.tobytes())
        if members not in people or people[members][0] != key:
            at = own[group][items[item[own[group]]]]
            cells = _cells(measure.values[at], trials.row[at], item[at], unit, group)
            people[members] = key, cells, measure.ceiling(cells)
        if (model, members) not in found:
            (_, cells, ceiling), at = people[members], own[model][items[item[own[model]]]]
            between = measure.between(_means(measure.values[at], item[at])[1], cells)
            both = np.concatenate([trials.cohorts[model], trials.cohorts[group]])
            both = both[in_scope[both]]
            counts = ((int(flags[both].sum()), note) for flags, note in measure.marks)
            notes = [note.format(counted(n, "trial")) for n, note in counts if n]
            shared = np.unique(np.flatnonzero(items) % n_items)
            if matching and len(shared) < items.sum():
                notes.append(matching.note)
            found[model, members] = {
                **{"estimate": between.value, "ci_low": between.low, "ci_high": between.high},
                **{"n_items": len(shared), "method": f"{METHOD} ({trials.in_units(shared)})"},
                **_beside(ceiling, model, group, between.note, *notes),
            }
        names = {"a": model.name, "b": group.name, "level": scope.level, "scope": scope.name}
        yield found[model, members] | names | {"metric": measure.metric.name}


def _means(values: Floats, ids: Ints) -> tuple[Ints, Floats]:
    """The distinct ids, and the mean of each one's lines."""
    distinct, index = ranks(ids)
    return distinct, totals(values.T, index).T / np.bincount(index)[:, None]


def _cells(values: Floats, person: Ints, item: Ints, unit: Ints, group: AnalysedCohort) -> Cells:
    """`unit` is by item, and the others are by trial."""
    ids, means = _means(values, person * len(unit) + item)
    items, item = ranks(ids % len(unit))
    return Cells(ranks(ids // len(unit))[1], item, means, ranks(unit[items])[1], group.counted)


def _beside(
    ceiling: Closeness, model: AnalysedCohort, group: AnalysedCohort, *notes: str
) -> Record:
    if group.counted:
        ceiling, notes = Closeness(), (*notes, FROM_COUNTS, NO_CEILING_OF_COUNTS)
    elif np.isnan(ceiling.value):
        notes = (*notes, NO_CEILING)
    return {
        **{"ceiling": ceiling.value, "ceiling_low": ceiling.low, "ceiling_high": ceiling.high},
        **noted(model.simulated or group.simulated, *notes),
    }


def _shared_errors(
    trials: Trials, scopes: Sequence[Scope], comparisons: pd.DataFrame
) -> Iterator[Record]:
    """The overall error consistency of the table of comparisons, with its ceiling."""
    chosen = (comparisons["metric"] == ERRORS.name) & (comparisons["level"] == OVERALL)
    chosen &= (comparisons["pairing"] == MODEL_PEOPLE) & (comparisons["n_items"] > 0)
    by_name = {cohort.name: cohort for cohort in trials.cohorts}
    samples, ceilings = MetricSamples(trials, ACCURACY), {}
    (portion,) = samples.portions(next(scope for scope in scopes if scope.level == OVERALL))
    for line in records(comparisons[chosen]):
        model, group = by_name[line["a"]], by_name[line["b"]]
        people = samples.sample(group, portion, other=model)
        people = people.on_items_of(samples.sample(model, portion, other=group))
        key = group.made_of, people.item_bits, id(people.family)
        if key not in ceilings:
            ceilings[key] = closeness.kappa_ceiling(people)
        note = line["note"].removeprefix(noted(line["simulated"])["note"])
        for said in (NOT_A_DIFFERENCE, FROM_COUNTS):
            note = note.replace(said, "")
        beside = _beside(ceilings[key], model, group, " ".join(note.split()))
        yield line | {"estimate": line["difference"]} | beside
