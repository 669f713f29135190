"""Scoring rules. The same ones reward a model in training and set a participant's bonus."""

from collections.abc import Sequence
from decimal import Decimal
from enum import StrEnum

from items.spec import Scoring
from studies.trial_table.table import TrialRow
from studies.trial_table.values import Status


class Rule(StrEnum):
    ACCURACY = "accuracy"
    RLCR = "rlcr"
    UA = "ua"
    PROSPECTIVE = "prospective"


_RANGES = {Rule.ACCURACY: (0, 1), Rule.RLCR: (-1, 1), Rule.UA: (-1, 1), Rule.PROSPECTIVE: (0, 1)}


def accuracy_reward(row: TrialRow) -> Decimal | None:
    """1 if right and 0 otherwise. Like every rule here, None for an answer that has no grade."""
    if row.correct is None and row.status is Status.GIVEN:
        return None
    return Decimal(bool(row.correct))


def rlcr_reward(row: TrialRow) -> Decimal | None:
    """y - (c - y)² for correctness y and confidence c. Without an answer, y alone."""
    right = accuracy_reward(row)
    if right is None or row.status is not Status.GIVEN:
        return right
    # A missing confidence counts as the worst one, so that withholding it never pays.
    confidence = 1 - right if row.confidence is None else Decimal(str(row.confidence))
    return right - (confidence - right) ** 2


def ua_reward(row: TrialRow) -> Decimal | None:
    """1 for a right answer or the right kind of uncertainty, 0 for "I can't get it" on an item that
    can be solved, and -1 for all else. On an item that was made too hard to solve without tools,
    "I can't get it" is the right label, and an answer that no key can confirm counts as wrong."""
    answerable = row.answerable is not False
    if row.status is Status.GIVEN:
        unconfirmed = row.out_of_reach and row.scoring is Scoring.NONE and row.correct is None
        right = accuracy_reward(row) if answerable and not unconfirmed else Decimal(0)
        return None if right is None else 2 * right - 1
    if row.status is Status.ABSTAINED and row.attribution == "data" and not answerable:
        return Decimal(1)
    if row.status is Status.ABSTAINED and row.attribution == "model" and answerable:
        return Decimal(bool(row.out_of_reach))
    return Decimal(-1)


def prospective_reward(row: TrialRow) -> Decimal | None:
    """1 or 0 for a direct answer, 0.5 or 0.1 after the hint, and 0.25 for declining."""
    if row.path == "decline" or row.status is Status.DECLINED:
        return Decimal("0.25")
    right = accuracy_reward(row)
    if right is None or row.path != "hint":
        return right
    return Decimal("0.5" if right else "0.1")


def reward(rule: Rule, row: TrialRow) -> Decimal | None:
    match rule:
        case Rule.ACCURACY:
            return accuracy_reward(row)
        case Rule.RLCR:
            return rlcr_reward(row)
        case Rule.UA:
            return ua_reward(row)
        case Rule.PROSPECTIVE:
            return prospective_reward(row)


def share_earned(rule: Rule, rewards: Sequence[Decimal]) -> Decimal:
    """The mean reward, with the rule's worst at 0 and its best at 1.

    The scale is linear. Cutting losses off at zero instead would make overconfidence pay.
    """
    worst, best = _RANGES[rule]
    return (sum(rewards, Decimal(0)) / len(rewards) - worst) / (best - worst)
