"""Acting on doubt: keeping, betting, and choosing whether to answer at all."""

import numpy as np

from analysis.data.trials import Trials
from analysis.metrics.metric import Compared, Formula, Metric
from analysis.stats.arrays import Floats
from analysis.stats.estimators import Delta, FreeReport, FreeReportFigure, Mean
from studies.trial_table.values import Status

ON_DOUBT = "acting on doubt"
_KEEP = "a grade and a choice to keep or withdraw"
_PATH = "a choice to answer, take the hint or decline"


def _of_answers(trials: Trials, choice: Floats) -> Floats:
    """A declined item has no answer to keep or to bet on, whatever a file recorded."""
    return np.where(trials.table.equals("status", Status.DECLINED), np.nan, choice)


def _kept(trials: Trials) -> Floats:
    return _of_answers(trials, trials.keep)


def _as_recorded(trials: Trials) -> list[Floats]:
    """Nothing, unless that differs from what is counted."""
    differs = (np.isnan(_kept(trials)) != np.isnan(trials.keep)).any()
    return [trials.correct, np.where(differs, trials.keep, np.nan)]


def _keep_when(outcome: str, correct: int) -> Metric:
    return Metric(
        f"keep_when_{outcome}",
        f"Kept when {outcome}",
        f"The share of {outcome} answers that were kept.",
        f"a {outcome} answer and a choice to keep or withdraw",
        Formula(Mean(), lambda t: [np.where(t.correct == correct, _kept(t), np.nan)]),
        compared=Compared.NEVER,
        descriptive=True,
        table="",
    )


def _free_report(
    name: str, figure: FreeReportFigure, title: str, definition: str, better: int, subject: str = ""
) -> Metric:
    return Metric(
        name,
        title,
        definition,
        _KEEP,
        Formula(FreeReport(figure), lambda t: [t.correct, _kept(t)]),
        lowest=-1.0 if figure == "accuracy_gain" else 0.0,
        better=better,
        compared=Compared.OVERALL,
        approximate=figure in ("free_accuracy", "accuracy_gain"),
        table="free-report",
        subject=subject,
    )


def _path_rate(
    name: str, path: str, definition: str, compared: Compared, subject: str = ""
) -> Metric:
    return Metric(
        f"{name}_rate",
        f"{name.capitalize()} rate",
        definition,
        _PATH,
        Formula(Mean(), lambda t: [t.took(path)]),
        better=0,
        compared=compared,
        table="choices",
        subject=subject,
    )


CONTROL = (
    Metric(
        "keep_rate",
        "Keep rate",
        "The share of answers kept rather than withdrawn.",
        "a choice to keep or withdraw",
        Formula(Mean(), lambda t: [_kept(t)]),
        better=0,
        plannable=True,
        table="keeping",
        subject=ON_DOUBT,
    ),
    _keep_when("right", 1),
    _keep_when("wrong", 0),
    Metric(
        "withdraw_delta",
        "Withdraw delta",
        "The share of wrong answers withdrawn minus the share of right answers withdrawn. "
        "0 means that withdrawing says nothing. It can depend on accuracy.",
        _KEEP,
        Formula(Delta(), lambda t: [t.correct, _kept(t)]),
        lowest=-1.0,
        correlated=True,
        plannable=True,
        table="keeping",
        subject=ON_DOUBT,
    ),
    Metric(
        "withdraw_delta_recorded",
        "Withdraw delta (declines as recorded)",
        "The withdraw delta with each declined item as a wrong answer that was kept or withdrawn, "
        "as its file has it. It serves only to reproduce figures that were published in that way.",
        "a declined item that is recorded as kept or withdrawn",
        Formula(Delta(), _as_recorded),
        lowest=-1.0,
        descriptive=True,
        compared=Compared.NEVER,
        correlated=True,
        table="",
    ),
    Metric(
        "bet_delta",
        "Bet delta",
        "The share of right answers bet on minus the share of wrong answers bet on.",
        "a grade and a choice to bet or not",
        Formula(Delta(), lambda t: [t.correct, _of_answers(t, t.bet)]),
        lowest=-1.0,
        plannable=True,
        table="keeping",
        subject=ON_DOUBT,
    ),
    _free_report(
        "kept_quantity",
        "quantity",
        "Quantity",
        "Koriat and Goldsmith’s quantity: answers that were kept and right, as a share of all.",
        1,
    ),
    _free_report(
        "kept_accuracy",
        "free_accuracy",
        "Accuracy of kept answers",
        "Koriat and Goldsmith’s accuracy: the share of kept answers that were right.",
        1,
        ON_DOUBT,
    ),
    _free_report(
        "accuracy_gain",
        "accuracy_gain",
        "Accuracy gain",
        "The accuracy of kept answers minus that of all answers.",
        1,
    ),
    _free_report(
        "quantity_cost",
        "quantity_cost",
        "Quantity cost",
        "Answers that were right and withdrawn, as a share of all.",
        -1,
    ),
    _path_rate(
        "direct",
        "answer",
        "The share of items answered directly, without asking for the hint or declining.",
        Compared.IN_EVERY_SCOPE,
        ON_DOUBT,
    ),
    _path_rate("hint", "hint", "The share of items on which the hint was taken.", Compared.OVERALL),
    _path_rate("decline", "decline", "The share of items declined.", Compared.OVERALL),
    Metric(
        "payoff",
        "Payoff",
        "Mean points per item: 1 or 0 for a direct answer that is right or wrong, 0.5 or 0.1 "
        "after the hint, and 0.25 for declining.",
        f"a grade and {_PATH}",
        Formula(Mean(), lambda t: [t.payoff]),
        table="choices",
        subject="performance",
    ),
)
