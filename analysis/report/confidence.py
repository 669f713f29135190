"""Calibration, risk against coverage, and naming the source of uncertainty."""

import math

from analysis.describing import curves
from analysis.figures import squares
from analysis.figures.drawing import Panel
from analysis.report.document import Figure, Fold, Paragraph, Part, Section
from analysis.report.scores import metric_table
from analysis.report.view import View, label

BRIER_PARTS = ("brier_reliability", "brier_resolution", "brier_uncertainty", "brier_within_bin")


def section(view: View) -> Section | None:
    stated = ("mean_confidence", "overconfidence", "brier", "ece", "ece_floor")
    calibration = metric_table(view, "calibration", "Does confidence match accuracy?", stated)
    ordered = ("auroc2", "gamma", "aurc", "excess_aurc", "m_ratio")
    ordering = metric_table(view, "ordering", "Does confidence sort right from wrong?", ordered)
    if not calibration.rows and not (ordering.rows and "auroc2" in view.recorded):
        return None
    parts: list[Part] = [
        _calibration(view),
        calibration,
        Fold(
            "The Brier score in parts",
            [metric_table(view, "brier-parts", "Murphy’s decomposition", BRIER_PARTS)],
        ),
        Fold("The RLCR reward", [metric_table(view, "rlcr-reward", "Reward", ["rlcr_reward"])]),
        _risks(view),
        ordering,
        Fold(
            "The parts of the M-ratio", [metric_table(view, "meta-d", "d′", ("d_prime", "meta_d"))]
        ),
    ]
    return Section("confidence", "Confidence", parts)


def _calibration(view: View) -> Figure:
    trials = view.results.shared.trials
    panels = [
        squares.calibration_curve(label(cohort), bins, cohort.people)
        for cohort in view.cohorts
        if len((bins := curves.calibration(trials, cohort)).n_trials)
    ]
    return Figure(
        "calibration",
        "Calibration",
        "Accuracy in each of 10 bins of confidence. Below the diagonal is overconfidence. A "
        "group’s curve pools its people’s trials, which hides each person’s own miscalibration; "
        f"the table’s ECE is per person.{view.narrowed}",
        panels,
        [squares.PERFECT, squares.BIN, squares.THIN_BIN],
    )


def _risks(view: View) -> Figure:
    trials = view.results.shared.trials
    found = {c: own for c in view.cohorts if (own := curves.risks(trials, c)) is not None}
    top = math.ceil(10 * max([0.05, *(own.max() for own in found.values())])) / 10
    everyone = found.get(view.everyone) if view.everyone else None
    panels = [
        squares.risk_curve(label(c), own, None if c == view.everyone else everyone, top, c.people)
        for c, own in found.items()
    ]
    return Figure(
        "risk-coverage",
        "Risk against coverage",
        "The error rate among the most confident share of the answers. A curve that rises to the "
        "right means that confidence picks out right answers; a flat one, that it does not. A "
        "group’s curve is the mean of its people’s, or pools them where each answered under 10 "
        f"items.{view.narrowed}",
        panels,
        [squares.PEOPLE] * (everyone is not None and len(panels) > 1),
    )


def attribution(view: View) -> Section | None:
    if "du_f1" not in view.recorded:
        return None
    panels: list[Panel] = []
    for cohort in view.cohorts:
        shares, counts = curves.attribution_shares(view.results.shared.trials, cohort)
        if counts.any():
            panels.append(squares.attribution_matrix(label(cohort), shares, counts.tolist()))
    names = ("du_f1", "mu_f1", "avg_f1")
    parts: list[Part] = [
        Figure(
            "attribution",
            "Attribution matrix",
            "How each kind of item was met, as shares of a row. “Data” says that the question has "
            "no single answer; “model”, that it has one but it is out of reach. “Other” is any "
            f"other abstention, or a reply that could not be read.{view.narrowed}",
            panels,
        ),
        metric_table(view, "attribution", "Normalised F1", (*names, "accuracy")),
        Fold("The RL-UA reward", [metric_table(view, "ua-reward", "Reward", ["ua_reward"])]),
        Fold(
            "As UA-Bench’s released script computes them",
            [
                Paragraph(
                    "The script weighs misses by the ratio of the two classes, so the same "
                    "behaviour scores differently at another accuracy."
                ),
                metric_table(view, "attribution-script", "F1", [f"{n}_script" for n in names]),
            ],
        ),
    ]
    return Section("attribution", "Naming the source of uncertainty", parts)
