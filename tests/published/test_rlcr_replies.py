"""Our reading of 1,200 real replies against that of Damani et al., whose grader was a model."""

import json
import re
from collections import Counter

import pytest

from model_runs.parsing import parse_choice
from tests.model_runs.parsing.test_parsing import reasoned
from tests.support.shared import shared_data


@pytest.fixture(scope="module")
def rows():
    lines = shared_data("rlcr/replies.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    for row in rows:
        row["options"] = re.findall(r"(?m)^[A-E]\) (.*)$", row["problem"])
        row["parts"] = reasoned(row["reply"])
        row["letter"] = parse_choice(row["parts"].answer or "", row["options"])
    return rows


def test_confidence_agrees_except_where_the_reply_never_leaves_its_reasoning(rows):
    differing = [row for row in rows if row["parts"].confidence != row["published_confidence"]]
    assert len(rows) == 1200
    assert [(row["parts"].answer, row["parts"].confidence) for row in differing] == [(None, None)]


def test_reasoning_and_doubts_are_found(rows):
    assert all(row["parts"].reasoning for row in rows)
    assert all(bool(row["parts"].doubts) == (row["model"] == "RLCR") for row in rows)


def test_every_letter_read_is_named_in_the_answer_tag(rows):
    for row in rows:
        if letter := row["letter"]:
            answer, option = row["parts"].answer, row["options"]["ABCDE".index(letter)]
            assert re.search(rf"\b{letter}\b", answer) or option.lower() in answer.lower()


def test_the_whole_reply_reads_as_its_answer_tag(rows):
    assert all(parse_choice(row["reply"], row["options"]) == row["letter"] for row in rows)


def outcome(row):
    if row["letter"]:
        right = row["letter"] == row["key"]
        if right == row["published_correct"]:
            return "agree"
        return "the judge refused the key" if right else "the judge accepted another option"
    answer = row["parts"].answer
    if answer is None:
        return "no answer outside the reasoning"
    if len(re.findall(r"\b[A-E]\)", answer)) > 1:
        return "several options"
    return "two options have this text" if answer in row["options"] else "no option's words"


def test_grades_agree_except_for_known_reasons(rows):
    assert Counter(map(outcome, rows)) == {
        "agree": 1074,
        "the judge accepted another option": 94,
        "the judge refused the key": 3,
        "several options": 16,
        "two options have this text": 5,
        "no option's words": 7,
        "no answer outside the reasoning": 1,
    }
