"""How well the items were answered."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from analysis.data.cohorts import AnalysedCohort
from analysis.data.inputs import Assigned
from analysis.metrics.matching import DESCRIPTIVE, NO_INTERVAL, Measurement, measure
from analysis.metrics.metric import Compared, Formula, Metric
from analysis.metrics.samples import DIMENSION, FUNCTION, OVERALL, MetricSamples, Scope
from analysis.stats.estimators import Mean, nested_weights
from analysis.stats.interval import Estimate
from analysis.wording import listed

PERFORMANCE = (
    Metric(
        "accuracy",
        "Accuracy",
        "The share of answerable items answered correctly; every item weighs the same. "
        "Abstaining, declining and an unreadable reply count as not correct. "
        "A withdrawn answer is still graded.",
        "a grade on an answerable item",
        Formula(Mean(), lambda t: [t.correct]),
    ),
    Metric(
        "score",
        "Score",
        "Each function is scored by its own rule. Functions are averaged within a dimension, "
        "then dimensions equally.",
        "what the scoring rule needs",
        None,
    ),
)


WITH_ASSIGNED = Metric(
    "score_with_assigned",
    "Score with assigned values",
    "The score, with the analysis plan’s assigned values on functions that people did not answer. "
    "Those values were not measured, so it has no interval and enters no comparison.",
    "what the scoring rule needs",
    None,
    compared=Compared.NEVER,
    descriptive=True,
)


def with_assigned(
    samples: MetricSamples, assigned: Sequence[Assigned], cohort: AnalysedCohort
) -> Iterator[tuple[Scope, Measurement]]:
    """Overall, and for each dimension that has an assigned score. `samples` are the score's."""
    strata = samples.trials.strata
    measured = {
        stratum: measurement
        for position, stratum in enumerate(strata)
        for measurement in [
            measure(samples, Scope(FUNCTION, stratum.function, (position,)), [cohort])
        ]
        if not math.isnan(measurement.estimate.value)
    }
    answered = {(stratum.dimension, stratum.function) for stratum in measured}
    given = [each for each in assigned if (each.dimension, each.function) not in answered]
    if not measured or not given:
        return
    for name in dict.fromkeys(["", *(each.dimension for each in given)]):
        own = {s: measurement for s, measurement in measured.items() if name in ("", s.dimension)}
        filled = [each for each in given if name in ("", each.dimension)]
        weights = nested_weights([*own, *((each.dimension, each.function, "") for each in filled)])
        values = [*(f.estimate.value for f in own.values()), *(each.score for each in filled)]
        names = listed(f"{each.function} = {each.score:g}" for each in filled)
        members = tuple(p for p, s in enumerate(strata) if name in ("", s.dimension))
        yield (
            Scope(DIMENSION if name else OVERALL, name, members),
            Measurement(
                Estimate((float(np.dot(weights, values)),)),
                DESCRIPTIVE,
                (f"Assigned, not measured: {names}.", NO_INTERVAL),
                n_items=sum(measurement.n_items for measurement in own.values()),
                n_respondents=max((f.n_respondents for f in own.values()), default=0),
                n_trials=sum(measurement.n_trials for measurement in own.values()),
            ),
        )
