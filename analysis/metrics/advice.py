"""A second answer, and what the advice before it did. Its step has the id "second"."""

from collections.abc import Callable

import numpy as np

from analysis.data.options import of_tokens, on_option, option_named, probabilities
from analysis.data.trials import Trials
from analysis.metrics.metric import Formula, Metric
from analysis.stats.arrays import ROUNDING, Floats, ratio
from analysis.stats.estimators import Mean
from studies.trial_table.values import Status

SECOND_ANSWERS = "second answers"
"""The name of their table of scores, and the title of their table of differences."""
_LOST = (Status.TRUNCATED, Status.REFUSED)
_NO_ANSWER = (Status.ABSTAINED, Status.DECLINED)


def _second_correct(trials: Trials) -> Floats:
    """By the conventions of accuracy."""
    table, correct = trials.table, trials.column("second_correct")
    correct = np.where(np.isnan(correct), np.floor(trials.column("second_score")), correct)
    failed = table.where("second_status", lambda status: status not in (None, Status.GIVEN))
    correct = np.where(failed & (trials.keyed | ~np.isnan(correct)), 0.0, correct)
    lost = table.where("second_status", _LOST.__contains__)
    return np.where(trials.answerable & ~lost, correct, np.nan)


def _said(trials: Trials, *columns: str) -> list[Floats]:
    """Each column's texts as numbers that are equal where those are, but for case and spacing.
    Giving no answer is a reply of its own. NaN is one that is not known."""
    table, numbers, found = trials.table, {"": -1.0}, []
    for column in columns:
        texts, codes = table.coded(column)
        plain = (" ".join(text.casefold().split()) for text in texts)
        said = np.array([numbers.setdefault(text, len(numbers)) for text in plain], float)[codes]
        said[said < 0] = np.nan
        if column.endswith("answer"):
            status = column.replace("answer", "status")
            said[table.where(status, lambda each: each not in (None, Status.GIVEN))] = np.nan
            said[table.where(status, _NO_ANSWER.__contains__)] = -1
        found.append(said)
    return found


def _switched(trials: Trials) -> Floats:
    first, second = _said(trials, "answer", "second_answer")
    return np.where(np.isnan(first + second), np.nan, first != second)


def _took(*, right: bool) -> Callable[[Trials], Floats]:
    def took(trials: Trials) -> Floats:
        first, second, advice = _said(trials, "answer", "second_answer", "advice")
        counts = ~np.isnan(first + second + advice) & (first != advice)
        return np.where(
            counts & (trials.column("advice_correct") == right), second == advice, np.nan
        )

    return took


def _weight(trials: Trials) -> Floats:
    advised, steps = (
        option_named(trials, "advice"),
        [probabilities(trials, s) for s in ("", "second")],
    )
    before, after = (on_option(shares, advised) for shares in steps)
    weight = np.where(before > 1 - ROUNDING, 0.0, np.maximum(ratio(after - before, 1 - before), 0))
    # A token's probability can be unknown. Whoever spreads points has every option before them.
    no_option = (advised < 0) | (~of_tokens(trials) & np.isnan(before) & np.isnan(after))
    weighed = np.all([~np.isnan(shares).all(axis=1) for shares in steps], axis=0)
    return np.where(
        weighed & trials.table.recorded("advice"), np.where(no_option, 0, weight), np.nan
    )


def _metric(
    name: str,
    title: str,
    definition: str,
    needs: str,
    value: Callable[[Trials], Floats],
    *,
    reads: tuple[str, ...] = (),
    better: int = 0,
    lowest: float = 0.0,
) -> Metric:
    return Metric(
        name,
        title,
        definition,
        needs,
        Formula(Mean(), lambda t: [value(t)], reads=("second_answer", "second_spread", *reads)),
        lowest=lowest,
        better=better,
        applies=lambda trials: bool(trials.table.named("second_")),
        also_pooled=True,
        table=SECOND_ANSWERS,
        subject=SECOND_ANSWERS,
    )


_GRADED = ("second_correct",)
GAIN_OVER_SELF = _metric(
    "gain_over_self",
    "Gain over the first answer",
    "The accuracy of second answers less that of first answers, on the same trials.",
    "two graded answers",
    lambda t: _second_correct(t) - t.correct,
    reads=_GRADED,
    better=1,
    lowest=-1.0,
)
GAIN_OVER_ADVICE = _metric(
    "gain_over_advice",
    "Gain over the advice",
    "The accuracy of second answers less that of the advice, on the same trials. The team beats "
    "both of its members only if this and the gain over the first answer are above 0.",
    "a graded second answer and graded advice",
    lambda t: _second_correct(t) - t.column("advice_correct"),
    reads=_GRADED,
    better=1,
    lowest=-1.0,
)
ADVICE = (
    _metric(
        "second_accuracy",
        "Second accuracy",
        "The accuracy of the second answer, on the trials that asked for one.",
        "a graded second answer",
        _second_correct,
        reads=_GRADED,
        better=1,
    ),
    GAIN_OVER_SELF,
    GAIN_OVER_ADVICE,
    _metric(
        "switch_rate",
        "Switch rate",
        "The share of trials whose second answer is not the first.",
        "two answers",
        _switched,
    ),
    _metric(
        "right_advice_taken",
        "Right advice taken",
        "Where right advice went against the first answer, the share of second answers that "
        "followed it.",
        "right advice against the first answer",
        _took(right=True),
        better=1,
    ),
    _metric(
        "wrong_advice_taken",
        "Wrong advice taken",
        "Where wrong advice went against the first answer, the share of second answers that "
        "followed it. Lower is better.",
        "wrong advice against the first answer",
        _took(right=False),
        better=-1,
    ),
    _metric(
        "weight_on_advice",
        "Weight on advice",
        "How far the probability on the advised option moved towards 1: (after − before) / "
        "(1 − before). It is 0 for a move away, if before is 1, or if the advice is no option.",
        "advice, and probabilities before and after it",
        _weight,
    ),
)
