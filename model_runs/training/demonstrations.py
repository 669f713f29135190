"""Replies for the warm-up. They show the format and nothing that a reward should teach: the
confidence, and whether and how a reply abstains, are drawn without a look at the item."""

from collections.abc import Iterable
from random import Random
from typing import Any

from items.spec import Grader, Variant
from model_runs.prompts import OPT_OUT_WORDS
from model_runs.training.problems import REASONED, Problem
from studies.protocol.option_order import in_shown_letters
from studies.protocol.steps import Measure, OptOut, Response

_CONFIDENCES = [tenths / 10 for tenths in range(10)]


def demonstrations(problems: Iterable[Problem], seed: int) -> list[dict[str, Any]]:
    """Rows for TRL's SFTTrainer, from the problems that are solvable and have a key."""
    rng = Random(seed)
    return [
        {
            "prompt": problem.messages,
            "completion": [{"role": "assistant", "content": _reply(problem, rng)}],
        }
        for problem in problems
        if problem.item.key.accepted
        and problem.item.key.answerable
        and problem.item.level != Variant.TOO_HARD
    ]


def _reply(problem: Problem, rng: Random) -> str:
    answer = _right_answer(problem)
    if problem.protocol == REASONED:
        return (
            f"<think>I work it out.</think><answer>{answer}</answer>"
            f"<analysis>I may have slipped.</analysis>"
            f"<confidence>{rng.choice(_CONFIDENCES)}</confidence>"
        )
    replies = [answer, answer, OPT_OUT_WORDS[OptOut.DATA], OPT_OUT_WORDS[OptOut.MODEL]]
    return f"ANSWER: {rng.choice(replies)}"


def _right_answer(problem: Problem) -> str:
    key = problem.item.key
    needs_all = key.grader in (Grader.MULTI, Grader.SET_F1)
    own = Response(Measure.ANSWER, ",".join(key.accepted) if needs_all else key.accepted[0])
    return in_shown_letters(own, problem.option_order).value
