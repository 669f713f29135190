"""How well confidence matches, and sorts, right and wrong answers."""

import math

import numpy as np

from analysis.data.trials import Trials
from analysis.metrics.metric import Compared, Formula, Metric
from analysis.stats.arrays import Floats
from analysis.stats.calibration import brier_part, ece_floor, meta_d_part
from analysis.stats.estimators import Auroc, Ece, Mean
from analysis.stats.meta_d import MRatio
from analysis.stats.ranking import Aurc, ExcessAurc, Gamma

_PROBABILITY = "a grade and a confidence"
_ORDER = "a grade and a confidence or confidence rating"
_TWO_CHOICE = "a two-choice answer and a confidence; meta-d′ does not apply to other tasks"


def _stated(trials: Trials) -> list[Floats]:
    return [trials.correct, trials.confidence]


def _ordered(trials: Trials) -> list[Floats]:
    return [trials.correct, trials.sureness]


def _detections(trials: Trials) -> list[Floats]:
    """Keeping and withdrawing serve as two levels for those who gave no confidence."""
    rated = np.isin(trials.row, trials.row[~np.isnan(trials.sureness)])
    truth = np.where(trials.correct == 1, trials.choice, 1 - trials.choice)
    graded_truth = np.where(np.isnan(trials.correct), np.nan, truth)
    return [graded_truth, trials.choice, np.where(rated, trials.sureness, trials.keep)]


def _has_levels(trials: Trials) -> bool:
    levels = ~(np.isnan(trials.sureness) & np.isnan(trials.keep))
    return bool((levels & ~np.isnan(trials.correct)).any())


def _part_of_brier(name: str, title: str, definition: str, lowest: float = 0.0) -> Metric:
    return Metric(
        f"brier_{name}",
        title,
        definition,
        _PROBABILITY,
        Formula(brier_part(name), _stated),
        lowest=lowest,
        compared=Compared.OVERALL,
        descriptive=True,
        by_count=True,
        table="brier-parts",
        subject="",
    )


def _part_of_m_ratio(name: str, title: str, definition: str) -> Metric:
    return Metric(
        name,
        title,
        definition,
        _TWO_CHOICE,
        Formula(meta_d_part(name), _detections),
        lowest=-math.inf,
        highest=math.inf,
        compared=Compared.NEVER,
        descriptive=True,
        table="meta-d",
    )


CONFIDENCE = (
    Metric(
        "mean_confidence",
        "Mean confidence",
        "The mean stated probability of being right, on answerable items.",
        "a confidence on an answerable item",
        Formula(Mean(), lambda t: [np.where(t.answerable, t.confidence, np.nan)]),
        better=0,
        table="calibration",
        subject="confidence",
    ),
    Metric(
        "overconfidence",
        "Overconfidence",
        "Mean confidence minus accuracy on the same trials. Below 0 is underconfidence.",
        _PROBABILITY,
        Formula(Mean(), lambda t: [t.confidence - t.correct]),
        lowest=-1.0,
        better=0,
        plannable=True,
        table="calibration",
        subject="confidence",
    ),
    Metric(
        "brier",
        "Brier score",
        "The mean squared gap between confidence and correctness. Lower is better.",
        _PROBABILITY,
        Formula(Mean(), lambda t: [(t.confidence - t.correct) ** 2]),
        better=-1,
        correlated=True,
        plannable=True,
        table="calibration",
        subject="confidence",
        proper_name=True,
    ),
    _part_of_brier(
        "reliability",
        "Miscalibration",
        "The Brier score is miscalibration (Murphy’s “reliability”) minus resolution plus "
        "uncertainty plus a within-bin term. This part is the mean squared gap between a bin’s "
        "confidence and its accuracy. Lower is better.",
    ),
    _part_of_brier(
        "resolution", "Resolution", "How far accuracy differs between bins. Higher is better."
    ),
    _part_of_brier("uncertainty", "Uncertainty", "Accuracy times one minus accuracy."),
    _part_of_brier(
        "within_bin", "Within-bin term", "What cutting confidence into 10 bins leaves over.", -1.0
    ),
    Metric(
        "ece",
        "ECE",
        "Expected calibration error over 10 bins, per person or run. Lower is better. It is "
        "inflated when trials are few, so it has no interval or test, and a comparison "
        "recomputes the model’s ECE on each person’s own items.",
        _PROBABILITY,
        Formula(Ece(), _stated),
        better=-1,
        descriptive=True,
        by_count=True,
        table="calibration",
        subject="confidence",
    ),
    Metric(
        "ece_floor",
        "ECE noise floor",
        "The ECE that a perfectly calibrated respondent would get, on average, with the same "
        "confidences and as few trials. An ECE near it is no evidence of miscalibration.",
        _PROBABILITY,
        Formula(ece_floor(), _stated),
        compared=Compared.OVERALL,
        descriptive=True,
        by_count=True,
        table="calibration",
        subject="",
    ),
    Metric(
        "auroc2",
        "Type-2 AUROC",
        "The chance that a right answer came with more confidence than a wrong one, ties "
        "counting half. 0.5 means that confidence says nothing. It can depend on accuracy.",
        _ORDER,
        Formula(Auroc(), _ordered),
        correlated=True,
        plannable=True,
        table="ordering",
        subject="confidence",
    ),
    Metric(
        "gamma",
        "Gamma",
        "Among pairs of a right and a wrong answer that differ in confidence, the share in the "
        "right order minus the share in the wrong one.",
        _ORDER,
        Formula(Gamma(), _ordered),
        lowest=-1.0,
        compared=Compared.OVERALL,
        table="ordering",
        subject="",
    ),
    Metric(
        "aurc",
        "AURC",
        "The area under the risk-coverage curve: the error rate of the most confident answers, "
        "averaged over how many are taken. Lower is better. It depends strongly on accuracy.",
        _ORDER,
        Formula(Aurc(), _ordered),
        better=-1,
        compared=Compared.OVERALL,
        table="ordering",
        subject="",
    ),
    Metric(
        "excess_aurc",
        "Excess AURC",
        "AURC minus its value if every error came last. Lower is better.",
        _ORDER,
        Formula(ExcessAurc(), _ordered),
        better=-1,
        compared=Compared.OVERALL,
        approximate=True,
        table="ordering",
        subject="",
    ),
    Metric(
        "m_ratio",
        "M-ratio",
        "Meta-d′ divided by d′: 1 means that confidence uses all the evidence behind the answer. "
        "For two-choice items only, and from 100 trials and 10 errors per person or run.",
        _TWO_CHOICE,
        Formula(MRatio(), _detections),
        lowest=-math.inf,
        highest=math.inf,
        compared=Compared.OVERALL,
        approximate=True,
        expected=_has_levels,
        table="ordering",
        subject="confidence",
        proper_name=True,
    ),
    _part_of_m_ratio("d_prime", "Sensitivity, d′", "How well the two classes were told apart."),
    _part_of_m_ratio(
        "meta_d", "Meta-d′", "The d′ that the confidence ratings imply, by maximum likelihood."
    ),
)
