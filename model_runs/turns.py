"""Decide a model trial's next move from what is stored: store a reply, or send a request."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from model_runs.chat.completion import Completion, chat_request, read_completion
from model_runs.models import Call, Run
from model_runs.prompts import conversation, response_format, second_request
from model_runs.reading import read_reply
from studies.models import Trial
from studies.protocol.engine import Prompt
from studies.protocol.fields import Response
from studies.replies import ShownTrial, Submission, shown_trials
from studies.trial_table.values import Status

ATTEMPTS = 2
"""An unreadable reply is asked for once more."""


@dataclass
class ModelTrial:
    shown: ShownTrial
    calls: list[Call]


@dataclass(frozen=True)
class Turn:
    """A request that is still to be made."""

    trial: ModelTrial
    prompt: Prompt
    attempt: int
    unreadable: str = ""  # the reply to the attempt before


def model_trials(trials: QuerySet[Trial]) -> list[ModelTrial]:
    shown = shown_trials(trials.select_related("block"))
    calls = defaultdict(list)
    stored = Call.objects.filter(trial__in=[each.trial.pk for each in shown]).defer("request")
    for call in stored.order_by("attempt"):
        calls[call.trial_id].append(call)
    return [ModelTrial(each, calls[each.trial.pk]) for each in shown]


def next_move(trial: ModelTrial) -> Turn | Submission | None:
    prompt = trial.shown.prompt()
    if prompt is None:
        return None
    calls = [call for call in trial.calls if call.step == prompt.step.measure]
    if not calls:
        return Turn(trial, prompt, 1)
    submission = best_reading(trial.shown, prompt, calls)
    if len(calls) < ATTEMPTS and _unread(submission.responses):
        return Turn(trial, prompt, len(calls) + 1, submission.raw)
    return submission


def best_reading(shown: ShownTrial, prompt: Prompt, calls: Sequence[Call]) -> Submission:
    """Of the attempts at a step, the first stands unless a later one can be read further."""
    submissions = []
    for call in calls:
        completion = completion_of(call)
        responses = read_reply(prompt, completion)
        submissions.append(
            Submission(shown, prompt.step.measure, responses, completion.text, call.latency_ms)
        )
    return min(submissions, key=_shortfall)


def request_for(run: Run, turn: Turn, refused: Collection[str] = ()) -> dict[str, Any]:
    """The request's body, without the parameters that the server has refused."""
    shown = turn.trial.shown
    preamble = "\n\n".join(filter(None, [run.system_prompt, run.study.instructions]))
    messages = conversation(shown, preamble)
    if turn.attempt > 1:
        messages += second_request(turn.prompt, turn.unreadable)
    block_temperature = shown.trial.block.temperature
    return chat_request(
        run.model,
        messages,
        refused,
        temperature=run.temperature if block_temperature is None else block_temperature,
        max_tokens=run.max_tokens,
        response_format=response_format(turn.prompt) if run.structured else None,
    )


def completion_of(call: Call) -> Completion:
    completion = read_completion(call.response)
    assert completion is not None, "only completions are stored as calls"
    return completion


def _unread(responses: Sequence[Response]) -> int:
    return sum(response.status is Status.UNPARSED for response in responses)


def _shortfall(submission: Submission) -> tuple[bool, int]:
    has_reply = submission.responses[0].status in (Status.GIVEN, Status.ABSTAINED)
    return not has_reply, _unread(submission.responses)
