"""How well the items were answered: accuracy, the score, and the score with assigned values."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from analysis.data.cohorts import AnalysedCohort
from analysis.data.inputs import Plan
from analysis.data.scopes import DIMENSION, OVERALL, Scope, nested_weights, overall, scopes_by
from analysis.data.trials import Stratum, Trials
from analysis.metrics import error_consistency
from analysis.metrics.matching import NO_INTERVAL, measure
from analysis.metrics.matching.match import DESCRIPTIVE
from analysis.metrics.matching.samples import MetricSamples
from analysis.metrics.measures import MEAN_RATING, own_ratings
from analysis.metrics.metric import (
    CohortMeasurements,
    Compared,
    DerivedMetric,
    Formula,
    Measurement,
    Metric,
)
from analysis.stats.arrays import same
from analysis.stats.estimators import Mean
from analysis.stats.interval import Estimate
from analysis.wording import listed
from items.spec import Scoring


def _cohens_h(first: float, second: float) -> tuple[float, str]:
    a, b = 2 * np.arcsin(np.sqrt(np.clip([first, second], 0, 1)))
    return a - b, "Cohen's h"


def _with_assigned(score: MetricSamples, scopes: Sequence[Scope], plan: Plan) -> CohortMeasurements:
    """Each group's score overall, and in each dimension that has an assigned score."""
    if not plan.assigned:
        return
    known = {scope.name: scope for scope in scopes if scope.level in (OVERALL, DIMENSION)}
    for cohort in (cohort for cohort in score.trials.cohorts if cohort.people):
        measured = _by_stratum(score, cohort)
        answered = {(stratum.dimension, stratum.function) for stratum in measured}
        given = [each for each in plan.assigned if (each.dimension, each.function) not in answered]
        if not measured or not given:
            continue
        for name in dict.fromkeys(["", *(each.dimension for each in given)]):
            own = {s: found for s, found in measured.items() if name in ("", s.dimension)}
            filled = [each for each in given if name in ("", each.dimension)]
            paths = [*own, *((each.dimension, each.function, "") for each in filled)]
            values = [*(m.estimate.value for m in own.values()), *(each.score for each in filled)]
            names = listed(f"{each.function} = {each.score:g}" for each in filled)
            measurement = Measurement(
                Estimate((float(np.dot(nested_weights(paths), values)),)),
                DESCRIPTIVE,
                (f"Assigned, not measured: {names}.", NO_INTERVAL),
                n_items=sum(m.n_items for m in own.values()),
                n_respondents=max((m.n_respondents for m in own.values()), default=0),
                n_trials=sum(m.n_trials for m in own.values()),
            )
            yield known.get(name) or _unanswered_dimension(score.trials, name), cohort, measurement


def _by_stratum(score: MetricSamples, cohort: AnalysedCohort) -> dict[Stratum, Measurement]:
    """The cohort's score in each stratum where it has one."""
    trials = score.trials
    names = [stratum.label for stratum in trials.strata]
    scopes = scopes_by(trials, "stratum", names, trials.item_stratum[trials.item])
    found = (measure(score, scope, [cohort]) for scope in scopes)
    return {
        stratum: measurement
        for stratum, measurement in zip(trials.strata, found, strict=True)
        if not math.isnan(measurement.estimate.value)
    }


def _unanswered_dimension(trials: Trials, name: str) -> Scope:
    return replace(overall(trials), level=DIMENSION, name=name, label=-1, strata=())


WITH_ASSIGNED = Metric(
    "score_with_assigned",
    "Score with assigned values",
    "The score, with the analysis plan’s assigned values on functions that people did not answer. "
    "Those values were not measured, so it has no interval and enters no comparison.",
    "what the scoring rule needs",
    None,
    compared=Compared.NEVER,
    descriptive=True,
    table="scores",
)
ACCURACY = Metric(
    "accuracy",
    "Accuracy",
    "The share of answerable items answered correctly; every item weighs the same. "
    "Abstaining, declining and an unreadable reply count as not correct. "
    "A withdrawn answer is still graded. A cut-off or filtered reply is missing.",
    "a grade on an answerable item",
    Formula(Mean(), lambda t: [t.correct]),
    proportion=True,
    always_in_full=True,
    effect_size=_cohens_h,
    correlated=True,
    plannable=True,
    adds=(error_consistency.FROM_ACCURACY,),
    table="scores",
    subject="performance",
    also_pooled=True,
)
SCORE = Metric(
    "score",
    "Score",
    "Each function is scored by its own rule. Functions are averaged within a dimension, "
    "then dimensions equally.",
    "what the scoring rule needs",
    None,
    proportion=True,
    correlated=True,
    plannable=True,
    adds=(DerivedMetric(WITH_ASSIGNED, _with_assigned),),
    table="scores",
    subject="performance",
)
PERFORMANCE = (ACCURACY, SCORE)


def default_metric(trials: Trials) -> Metric:
    """The score where items have a scoring plan or partial credit, and else accuracy. With ratings
    and nothing to score, the mean rating."""
    planned = any(
        stratum.function or stratum.scoring not in (Scoring.ACCURACY, Scoring.NONE)
        for stratum in trials.strata
    )
    scored = any(stratum.scoring != Scoring.NONE for stratum in trials.strata)
    partial = not same(trials.credit, trials.correct)
    if not scored and np.isnan(trials.correct).all() and own_ratings(trials):
        return MEAN_RATING
    return SCORE if scored and (planned or partial) else ACCURACY
