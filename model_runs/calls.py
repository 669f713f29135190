"""Store completed calls, and read from them whatever replies they hold."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from django.db import transaction
from django.db.models import F

from items.spec import MAX_NAME_LENGTH
from model_runs.chat.completion import read_completion
from model_runs.models import Call, Run
from model_runs.turns import ModelTrial, Turn, next_move
from studies.replies import Submission, storable, store_replies

if TYPE_CHECKING:
    from model_runs.chat.client import Exchange

CHARACTERS_PER_TOKEN = 4


@transaction.atomic
def store_calls(run: Run, answered: Sequence[tuple[Turn, "Exchange"]]) -> None:
    calls = [_call(run, turn, exchange) for turn, exchange in answered]
    # A conflict needs a lapsed lease; the other worker's call then stands.
    Call.objects.bulk_create(calls, ignore_conflicts=True)
    input_tokens = sum(call.input_tokens for call in calls)
    output_tokens = sum(call.output_tokens for call in calls)
    Run.objects.filter(pk=run.pk).update(
        call_count=F("call_count") + len(calls),
        input_tokens=F("input_tokens") + input_tokens,
        output_tokens=F("output_tokens") + output_tokens,
    )
    run.call_count += len(calls)
    run.input_tokens += input_tokens
    run.output_tokens += output_tokens
    for (turn, _), call in zip(answered, calls, strict=True):
        turn.trial.calls.append(call)


def advance(trials: Iterable[ModelTrial]) -> list[Turn]:
    """Store every reply that stored calls hold. Returns the requests that the trials need next;
    a trial without one is done."""
    turns: list[Turn] = []
    moving = list(trials)
    while moving:
        moves = [(trial, next_move(trial)) for trial in moving]
        turns += [move for _, move in moves if isinstance(move, Turn)]
        store_replies([move for _, move in moves if isinstance(move, Submission)])
        moving = [trial for trial, move in moves if isinstance(move, Submission)]
    return turns


def _call(run: Run, turn: Turn, exchange: "Exchange") -> Call:
    completion = read_completion(exchange.response)
    assert completion is not None
    # Where a server reports no usage, a cap still has to hold, so tokens are estimated.
    asked = sum(len(message["content"]) for message in exchange.request["messages"])
    said = len(completion.text) + len(completion.reasoning)
    return Call(
        run=run,
        trial=turn.trial.shown.trial,
        step=turn.prompt.step.measure,
        attempt=turn.attempt,
        request=json.dumps(exchange.request),
        response=storable(exchange.response),
        model_returned=storable(completion.model)[:MAX_NAME_LENGTH],
        input_tokens=_or_estimate(completion.input_tokens, asked),
        output_tokens=_or_estimate(completion.output_tokens, said),
        latency_ms=exchange.latency_ms,
    )


def _or_estimate(reported: int | None, characters: int) -> int:
    return characters // CHARACTERS_PER_TOKEN + 1 if reported is None else reported
