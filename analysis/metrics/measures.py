"""Measures that are no performance: ratings, outcomes and kinds of answer. Also how well a model's
own token probabilities tell its right answers from its wrong ones."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from analysis.data.options import of_tokens, on_option, option_named, probabilities
from analysis.data.trials import Trials, rating_limits
from analysis.metrics.metric import Compared, Formula, Metric
from analysis.stats.arrays import Floats
from analysis.stats.estimators import Auroc, Mean
from items.spec import RATINGS
from studies.trial_table.columns import OUTCOME, label_name

MEASURES = "measures"
"""The name of their table of scores, and the title of their table of differences."""
MAX_TYPES = 20
MEAN, SHARE = "mean_", "share_"
UNLIKE_SCALES = "The ratings are on several scales, so each scale is mapped to 0 to 1."


class Ratings(NamedTuple):
    values: Floats  # by trial
    low: float
    high: float
    rescaled: bool


def own_ratings(trials: Trials, *, rescaled: bool = False) -> Ratings | None:
    """None if there are none but self-reports, which their function's rule turns into a score."""
    rated = ~np.isnan(trials.rating)
    if rated.any():
        scored = np.array([stratum.scoring in RATINGS for stratum in trials.strata], dtype=bool)
        rated &= ~scored[trials.item_stratum[trials.item]]
    if not rated.any():
        return None
    values, (low, high) = (
        np.where(rated, trials.column("rating"), np.nan),
        rating_limits(trials.table),
    )
    if rescaled or np.ptp(low[rated]) or np.ptp(high[rated]):
        return Ratings((values - low) / (high - low), 0.0, 1.0, rescaled=True)
    return Ratings(values, float(low[rated][0]), float(high[rated][0]), rescaled=False)


def _of_ratings(*, rescaled: bool) -> Formula:
    def ratings(trials: Trials) -> list[Floats]:
        found = own_ratings(trials, rescaled=rescaled)
        return [found.values if found else np.full(len(trials.item), np.nan)]

    return Formula(Mean(), ratings, reads=("rating",))


MEAN_RATING = Metric(
    "mean_rating",
    "Mean rating",
    "The mean rating, on the scale that was offered. Neither higher nor lower is better.",
    "a rating",
    _of_ratings(rescaled=False),
    lowest=-math.inf,
    highest=math.inf,
    better=0,
    applies=lambda trials: own_ratings(trials) is not None,
    also_pooled=True,
    table=MEASURES,
    subject=MEASURES,
)


def on_its_scale(trials: Trials) -> Metric:
    """The mean rating, with the limits of these trials' scale."""
    found = own_ratings(trials)
    if not found:
        return MEAN_RATING
    metric = replace(MEAN_RATING, lowest=found.low, highest=found.high)
    if found.rescaled:
        return replace(metric, formula=_of_ratings(rescaled=True), note=UNLIKE_SCALES)
    return metric


def outcome_metric(name: str, label: str) -> Metric:
    words = label.replace("_", " ")
    return Metric(
        name,
        f"Mean {words}",
        f"The mean of the outcome “{label}”. Neither higher nor lower is taken to be better.",
        f"the outcome “{label}”",
        Formula(Mean(), lambda t: [t.column(OUTCOME + label)], reads=(OUTCOME + label,)),
        lowest=-math.inf,
        highest=math.inf,
        better=0,
        also_pooled=True,
        table=MEASURES,
        subject=MEASURES,
    )


def share_metric(label: str) -> Metric:
    def chosen(trials: Trials) -> list[Floats]:
        types, codes = trials.table.coded("answer_type")
        is_it = [label_name(each) == label if label_name(each) else math.nan for each in types]
        return [np.array(is_it, dtype=np.float64)[codes]]

    return Metric(
        SHARE + label,
        f"Share of “{label.replace('_', ' ')}” answers",
        f"Among the answers that have a type, the share of the type “{label}”.",
        "an answer that has a type",
        Formula(Mean(), chosen, reads=("answer",)),
        better=0,
        also_pooled=True,
        table=MEASURES,
        subject=MEASURES,
    )


def design_metrics(trials: Trials, taken: set[str]) -> Iterator[Metric]:
    """One for each outcome, and for each type of answer. Where an outcome's name would give one of
    the names that are `taken`, as "confidence" would, its metric is `mean_outcome_NAME`."""
    for column in filter(trials.table.stores, trials.table.named(OUTCOME)):
        label = column.removeprefix(OUTCOME)
        is_free = MEAN + label not in taken and not label.startswith(OUTCOME)
        metric = outcome_metric(MEAN + (label if is_free else column), label)
        values = trials.column(column)
        is_share = np.isin(values[~np.isnan(values)], (0, 1)).all()
        yield replace(metric, lowest=0.0, highest=1.0) if is_share else metric
    if trials.table.stores("answer_type"):
        types = sorted(set(map(label_name, trials.table.coded("answer_type")[0])) - {""})
        yield from map(share_metric, types if len(types) <= MAX_TYPES else ())


def _on_own_answer(trials: Trials) -> Floats:
    option = np.where(of_tokens(trials) & trials.given, option_named(trials, "answer"), -1)
    return on_option(probabilities(trials), option)


def _has_tokens(trials: Trials) -> bool:
    return bool(trials.table.named("p_")) and not np.isnan(_on_own_answer(trials)).all()


_TOKENS = "a grade and a model’s token probabilities"
TOKENS = (
    Metric(
        "token_brier",
        "Brier score of token probabilities",
        "The Brier score, with the model’s token probability for its own answer in place of a "
        "stated confidence. Lower is better.",
        _TOKENS,
        Formula(Mean(), lambda t: [(_on_own_answer(t) - t.correct) ** 2]),
        better=-1,
        applies=_has_tokens,
        compared=Compared.OVERALL,
        table="calibration",
        subject="",
        proper_name=True,
    ),
    Metric(
        "token_auroc2",
        "AUROC of token probabilities",
        "Type-2 AUROC, with the model’s token probability for its own answer in place of a stated "
        "confidence. Beside that of its stated confidence, it shows whether it says what it knows.",
        _TOKENS,
        Formula(Auroc(), lambda t: [t.correct, _on_own_answer(t)]),
        applies=_has_tokens,
        compared=Compared.OVERALL,
        table="ordering",
        subject="",
    ),
)
