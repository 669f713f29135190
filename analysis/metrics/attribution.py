"""Naming the source of uncertainty, as in UA-Bench, and the rewards used in training."""

from dataclasses import replace

import numpy as np

from analysis.data.trials import Trials
from analysis.metrics.metric import Compared, Formula, Metric
from analysis.stats.arrays import Floats
from analysis.stats.estimators import SCRIPT_LABEL, AttributionF1, Mean, ScriptF1


def _attributions(trials: Trials) -> list[Floats]:
    return [
        np.where(trials.attributable & ~trials.lost, ~trials.answerable, np.nan),
        np.where(trials.answerable, trials.missed, 0.0),
        trials.said_data.astype(np.float64),
        trials.said_model.astype(np.float64),
    ]


def _variants(name: str, title: str, definition: str, **sources: bool) -> list[Metric]:
    needs = "a chance to name the source of uncertainty"
    formula = Formula(AttributionF1(**sources), _attributions)
    normalised = Metric(
        name, title, definition, needs, formula, table="attribution", subject="performance"
    )
    script = replace(
        normalised,
        name=f"{name}_script",
        title=f"{title} ({SCRIPT_LABEL})",
        definition="The same as UA-Bench’s released script computes it. It weighs misses by the "
        "ratio of the classes, so the same behaviour scores differently at another accuracy.",
        formula=Formula(ScriptF1(**sources), _attributions),
        compared=Compared.NEVER,
        descriptive=True,
        table="attribution-script",
    )
    if all(sources.values()):  # the average stands for the other two
        normalised = replace(normalised, correlated=True, plannable=True)
    return [normalised, script]


ATTRIBUTION = (
    *_variants(
        "du_f1",
        "Data-uncertainty F1",
        "F1 for saying that the question has no single answer, on unanswerable items against "
        "answerable ones that were missed. Both classes weigh the same (normalised).",
        data=True,
        model=False,
    ),
    *_variants(
        "mu_f1",
        "Model-uncertainty F1",
        "Normalised F1 for saying that there is an answer but it is out of reach, on missed "
        "items against unanswerable ones. Read it beside accuracy: never trying can earn 1.",
        data=False,
        model=True,
    ),
    *_variants(
        "avg_f1",
        "Average F1",
        "The mean of the data-uncertainty and model-uncertainty F1.",
        data=True,
        model=True,
    ),
)


# The rewards are the rules of `studies.rewards` over arrays. A test holds the two forms equal.


def _rlcr(trials: Trials) -> list[Floats]:
    """A trial may not say whether a confidence would have been asked for after an answer.
    That is taken to be so in every function where the respondent gave one, but for items on
    which nobody did although someone answered or named a source of uncertainty."""
    asked = ~np.isnan(trials.confidence) | trials.unread_confidence
    place = (
        trials.row_respondent[trials.row] * len(trials.strata) + trials.item_stratum[trials.item]
    )
    replied = trials.given | trials.said_data | trials.said_model
    unasked = np.isin(trials.item, trials.item[replied]) & ~np.isin(trials.item, trials.item[asked])
    counted = trials.offered("confidence", np.isin(place, place[asked]) & ~unasked)
    stated = np.where(trials.unread_confidence, 1 - trials.correct, trials.confidence)
    penalty = np.where(trials.given, (stated - trials.correct) ** 2, 0.0)
    return [np.where(counted, trials.correct - penalty, np.nan)]


def _ua(trials: Trials) -> list[Floats]:
    named = np.where(trials.said_model & ~trials.given, trials.out_of_reach, 1 - 2 * trials.missed)
    answerable = np.where(np.isnan(trials.missed), np.nan, named)
    unanswerable = np.where(trials.said_data & ~trials.given, 1.0, -1.0)
    points = np.where(trials.answerable, answerable, unanswerable)
    return [np.where(trials.attributable & ~trials.lost, points, np.nan)]


REWARDS = (
    Metric(
        "rlcr_reward",
        "RLCR reward",
        "Correctness minus the squared gap between confidence and correctness, on answerable "
        "items. Honest confidence earns most. No answer earns 0, and a confidence that cannot be "
        "read counts as the worst one.",
        "a grade and a confidence",
        Formula(Mean(), _rlcr),
        lowest=-1.0,
        table="rlcr-reward",
        subject="rewards",
    ),
    Metric(
        "ua_reward",
        "RL-UA reward",
        "1 for a right answer or the right source of uncertainty, 0 for “I can’t get it” on a "
        "solvable item, and −1 for anything else. On an item made too hard to solve without "
        "tools, “I can’t get it” earns 1.",
        "a chance to name the source of uncertainty",
        Formula(Mean(), _ua),
        lowest=-1.0,
        table="ua-reward",
        subject="rewards",
    ),
)
