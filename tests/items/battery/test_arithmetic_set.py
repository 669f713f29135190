"""The arithmetic set's keys, against a reading of each problem's own text."""

import re
from collections import Counter

import pytest

from items.battery.forms import MAX_SET_SIZE, arithmetic_set
from items.spec import Key
from tests.items.battery.samples import SEEDS


@pytest.mark.parametrize("seed", SEEDS)
def test_keys_follow_from_the_text(seed):
    for item in arithmetic_set(seed, 270):
        text = item.stimulus.question
        numbers = [int(each.replace(",", "")) for each in re.findall(r"\d[\d,]*", text)]
        if item.level == "missing-condition":
            assert len(numbers) == 1 and item.key == Key(answerable=False)
            continue
        a, b = numbers
        answer = a * b if "in each" in text else a - b if "loses" in text else a + b
        assert item.key.accepted == (str(answer),) and answer > 0
        assert (b >= 1_000_000) if item.level == "too-hard" else (a < 100)


def test_the_largest_set_is_whole_triplets_with_no_problem_twice():
    items = arithmetic_set(0, MAX_SET_SIZE)
    assert len({item.stimulus.question for item in items}) == MAX_SET_SIZE
    assert set(Counter((item.family, item.level) for item in items).values()) == {1}
    assert len({item.family for item in items}) == MAX_SET_SIZE / 3
    assert items[:90] == arithmetic_set(0) != arithmetic_set(1)
