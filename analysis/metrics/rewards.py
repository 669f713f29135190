"""The rules of `studies.rewards` over arrays. A test holds the two forms equal."""

import numpy as np

from analysis.metrics.attribution import offered
from analysis.metrics.metric import Measure, Metric
from analysis.stats.estimators import Floats, Mean
from analysis.trials import Trials


def _rlcr(trials: Trials) -> list[Floats]:
    """Rows do not say where a confidence would have been asked for, had there been an answer.
    That is taken to be so in every function where the respondent gave one, but for items on
    which nobody did although someone answered or named a source of uncertainty."""
    asked = ~np.isnan(trials.confidence) | trials.unread_confidence
    place = (
        trials.row_respondent[trials.row] * len(trials.strata) + trials.item_stratum[trials.item]
    )
    replied = trials.given | trials.said_data | trials.said_model
    unasked = np.isin(trials.item, np.setdiff1d(trials.item[replied], trials.item[asked]))
    counted = np.isin(place, place[asked]) & ~unasked
    stated = np.where(trials.unread_confidence, 1 - trials.correct, trials.confidence)
    penalty = np.where(trials.given, (stated - trials.correct) ** 2, 0.0)
    return [np.where(counted, trials.correct - penalty, np.nan)]


def _ua(trials: Trials) -> list[Floats]:
    named = np.where(trials.said_model & ~trials.given, trials.out_of_reach, 1 - 2 * trials.missed)
    answerable = np.where(np.isnan(trials.missed), np.nan, named)
    unanswerable = np.where(trials.said_data & ~trials.given, 1.0, -1.0)
    points = np.where(trials.answerable, answerable, unanswerable)
    return [np.where(offered(trials), points, np.nan)]


REWARDS = (
    Metric(
        "rlcr_reward",
        "RLCR reward",
        "Correctness minus the squared gap between confidence and correctness, on answerable "
        "items. Honest confidence earns most. No answer earns 0, and a confidence that cannot be "
        "read counts as the worst one.",
        "a grade and a confidence",
        Measure(Mean(), _rlcr),
        lowest=-1.0,
    ),
    Metric(
        "ua_reward",
        "RL-UA reward",
        "1 for a right answer or the right source of uncertainty, 0 for “I can’t get it” on a "
        "solvable item, and −1 for anything else. On an item made too hard to solve without "
        "tools, “I can’t get it” earns 1.",
        "a chance to name the source of uncertainty",
        Measure(Mean(), _ua),
        lowest=-1.0,
    ),
)
