"""The rules of `studies.rewards` as TRL reward functions. A reply is read and graded by the code
that reads and grades it in a study. They need a dataset of `Problem.row()`s, and no database."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from items.spec import Grader, Scoring, Variant
from model_runs.chat.completion import Completion
from model_runs.reading import read_reply
from model_runs.training.problems import REASONED, Problem, read_problem
from studies.protocol.fields import ANSWER, ATTRIBUTION
from studies.protocol.kinds import mark_reply
from studies.protocol.option_order import in_own_letters
from studies.rewards import Rule, reward
from studies.trial_table.replies import Outcome, cells_of
from studies.trial_table.table import TrialRow
from studies.trial_table.values import Kind, Status

OUT_OF_FORMAT = -2.0
"""RLCR's released training pays 1 + r/2 for a reply in format, and 0 for any other. On the scale of
r that is -2. With a study's 0, a model that is mostly wrong would learn to be unreadable."""

Reply = str | Sequence[Mapping[str, Any]]
RewardFunction = Callable[..., list[float | None]]


def trial_row(problem: Problem, text: str, *, truncated: bool = False) -> TrialRow:
    """The row that a study would hold for this reply."""
    item, key = problem.item, problem.item.key
    completion = Completion(text, "", truncated, False, "", None, None)
    responses = {
        each.measure: in_own_letters(each, problem.option_order)
        for each in read_reply(problem.prompt, completion)
    }
    attribution = responses[ATTRIBUTION].value if ATTRIBUTION in responses else ""
    mark = mark_reply(key, responses[ANSWER], attribution, item.stimulus.question)
    row = TrialRow("", Kind.MODEL, "", item.id, answerable=key.answerable)
    row.out_of_reach = item.level == Variant.TOO_HARD
    if key.answerable and key.grader is Grader.NONE:
        row.scoring = Scoring.NONE
    verdicts = {ANSWER: (mark.correct, mark.score)} if mark else {}
    return row.replace(**cells_of(Outcome(responses, verdicts)))


def in_format(problem: Problem, row: TrialRow) -> bool:
    if problem.protocol == REASONED:
        return row.status is Status.GIVEN and row.confidence is not None
    return row.status in (Status.GIVEN, Status.ABSTAINED)


def score(rule: Rule, problem: Problem, row: TrialRow) -> float | None:
    """None where the answer could not be checked. TRL then leaves the reply out."""
    if rule is Rule.RLCR and not in_format(problem, row):
        return OUT_OF_FORMAT
    points = reward(rule, row)
    return None if points is None else float(points)


def reward_function(rule: Rule, max_tokens: int | None = None) -> RewardFunction:
    """A reply that reaches `max_tokens` counts as cut off, and is not read."""

    def rewards(
        completions: Sequence[Reply],
        problem: Sequence[str],
        completion_ids: Sequence[Sequence[int]] | None = None,
        log_metric: Callable[[str, float], None] | None = None,
        **unused: Any,
    ) -> list[float | None]:
        lengths = [len(ids) for ids in completion_ids or [()] * len(completions)]
        pairs = [
            (asked, trial_row(asked, _text(reply), truncated=0 < (max_tokens or 0) <= length))
            for asked, reply, length in zip(
                map(read_problem, problem), completions, lengths, strict=True
            )
        ]
        if log_metric:
            log_metric("in_format", sum(in_format(*pair) for pair in pairs) / len(pairs))
        return [score(rule, *pair) for pair in pairs]

    rewards.__name__ = f"{rule}_reward"  # TRL's logs use it
    return rewards


def _text(reply: Reply) -> str:
    return reply if isinstance(reply, str) else str(reply[-1].get("content") or "")


rlcr_reward = reward_function(Rule.RLCR)
ua_reward = reward_function(Rule.UA)
accuracy_reward = reward_function(Rule.ACCURACY)
