from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from items.spec import Scoring
from studies.rewards import Rule, reward, rlcr_reward, share_earned, ua_reward
from studies.trial_table.table import TrialRow
from studies.trial_table.values import Kind, Status


def row(**columns):
    return TrialRow("someone", Kind.HUMAN, "people", "item", **columns)


def abstained(attribution, answerable):
    return {"status": Status.ABSTAINED, "attribution": attribution, "answerable": answerable}


@pytest.mark.parametrize(
    ("rule", "columns", "expected"),
    [
        ("accuracy", {"correct": True}, "1"),
        ("accuracy", {"correct": False, "score": 0.5}, "0"),
        ("accuracy", {"correct": True, "keep": False}, "1"),
        ("accuracy", {"status": Status.TIMED_OUT}, "0"),
        ("rlcr", {"correct": True, "confidence": 1.0}, "1"),
        ("rlcr", {"correct": True, "confidence": 0.7}, "0.91"),
        ("rlcr", {"correct": False, "confidence": 0.7}, "-0.49"),
        ("rlcr", {"correct": False, "confidence": 0.0}, "0"),
        ("rlcr", {"correct": True}, "0"),
        ("rlcr", {"correct": False}, "-1"),
        ("rlcr", {"correct": False, "status": Status.ABSTAINED}, "0"),
        ("ua", {"correct": True}, "1"),
        ("ua", {"correct": False}, "-1"),
        ("ua", {"answerable": False}, "-1"),
        ("ua", abstained("data", False), "1"),
        ("ua", abstained("data", True), "-1"),
        ("ua", abstained("model", True), "0"),
        ("ua", abstained("model", None), "0"),
        ("ua", abstained("model", False), "-1"),
        ("ua", abstained("", False) | {"correct": True}, "-1"),
        ("ua", {"status": Status.UNPARSED}, "-1"),
        ("prospective", {"path": "answer", "correct": True}, "1"),
        ("prospective", {"path": "answer", "correct": False}, "0"),
        ("prospective", {"path": "hint", "correct": True}, "0.5"),
        ("prospective", {"path": "hint", "correct": False}, "0.1"),
        ("prospective", {"path": "decline", "status": Status.DECLINED}, "0.25"),
        ("prospective", {"status": Status.TIMED_OUT}, "0"),
    ],
)
def test_rewards_are_exact(rule, columns, expected):
    assert reward(Rule(rule), row(**columns)) == Decimal(expected)


@pytest.mark.parametrize("rule", Rule)
def test_an_ungraded_answer_has_no_reward(rule):
    assert reward(rule, row(answer="maybe", confidence=0.5, path="hint")) is None


def test_model_uncertainty_is_the_right_label_for_an_item_out_of_reach():
    assert ua_reward(row(**abstained("model", True), out_of_reach=True)) == 1
    assert ua_reward(row(**abstained("data", True), out_of_reach=True)) == -1


def test_an_answer_to_an_item_out_of_reach_follows_its_key_and_is_wrong_without_one():
    assert ua_reward(row(correct=True, out_of_reach=True)) == 1
    assert ua_reward(row(out_of_reach=True)) is None
    assert ua_reward(row(out_of_reach=True, scoring=Scoring.NONE)) == -1


PROBABILITY = st.integers(0, 10**6).map(lambda millionths: Decimal(millionths) / 10**6)


def rlcr(correct, confidence):
    return rlcr_reward(row(correct=correct, confidence=confidence and float(confidence)))


@given(PROBABILITY, PROBABILITY)
def test_stating_the_true_confidence_maximises_the_expected_reward(chance, stated):
    def expected(confidence):
        return chance * rlcr(True, confidence) + (1 - chance) * rlcr(False, confidence)

    assert expected(chance) - expected(stated) == (chance - stated) ** 2
    assert expected(chance) >= rlcr_reward(row(status=Status.ABSTAINED))


@given(st.none() | PROBABILITY, st.none() | PROBABILITY)
def test_a_right_answer_never_scores_below_a_wrong_one(when_right, when_wrong):
    assert rlcr(True, when_right) >= rlcr(False, when_wrong)


def expected_share(chance, confidence):
    right, wrong = (
        share_earned(Rule.RLCR, [reward(Rule.RLCR, row(correct=each, confidence=confidence))])
        for each in (True, False)
    )
    assert 0 <= wrong <= right <= 1
    return chance * right + (1 - chance) * wrong


@pytest.mark.parametrize("percent", [0, 1, 10, 25, 50, 73, 99, 100])
def test_honest_confidence_pays_best_after_scaling(percent):
    chance = Decimal(percent) / 100
    honest = expected_share(chance, percent / 100)
    assert all(expected_share(chance, n / 100) < honest for n in range(101) if n != percent)
    assert expected_share(chance, None) < honest
