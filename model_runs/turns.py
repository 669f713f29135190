"""Decide a model trial's next move from what is stored: store a reply, or send a request."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet

from items.banks import stored_files
from model_runs.chat.attachments import attach
from model_runs.chat.completion import Completion, Retake, chat_request, read_completion
from model_runs.chat.shortening import SMALLEST_CONTEXT, EarlierTurn
from model_runs.models import ATTEMPTS, Call, Run
from model_runs.parsing.logprobs import TOP_LOGPROBS
from model_runs.prompts import conversation, response_format, second_request
from model_runs.reading import read_probabilities, read_reply
from studies.models import Trial
from studies.protocol.engine import Prompt
from studies.protocol.fields import ANSWER, SEEN, SPREAD, Input, Response, measure_name
from studies.replies import ShownTrial, Submission, shown_trials
from studies.trial_table.values import Status


@dataclass
class ModelTrial:
    shown: ShownTrial
    calls: list[Call] = field(default_factory=list)  # those that stand
    set_aside: list[Call] = field(default_factory=list)

    def add(self, call: Call) -> None:
        (self.set_aside if call.set_aside else self.calls).append(call)


@dataclass(frozen=True, eq=False)
class Turn:
    """A request that is still to be made."""

    trial: ModelTrial
    prompt: Prompt
    attempt: int
    unreadable: str = ""  # the reply to the attempt before

    @property
    def earlier_takes(self) -> list[Call]:
        own = (self.prompt.step.measure, self.attempt)
        return [call for call in self.trial.set_aside if (call.step, call.attempt) == own]

    @property
    def take(self) -> int:
        return len(self.earlier_takes) + 1

    @property
    def retake(self) -> Retake | None:
        for call in reversed(self.earlier_takes):
            if call.next_limit:
                return Retake(call.next_limit, call.cut_off_at or 0)
        return None


def model_trials(trials: QuerySet[Trial]) -> list[ModelTrial]:
    shown = shown_trials(trials)
    by_id = {each.trial.pk: ModelTrial(each) for each in shown}
    stored = Call.objects.filter(trial__in=list(by_id)).defer("request")
    for call in stored.order_by("attempt", "take"):
        by_id[call.trial_id].add(call)
    return list(by_id.values())


def next_move(trial: ModelTrial) -> Turn | Submission | None:
    prompt = trial.shown.prompt()
    if prompt is None:
        return None
    if prompt.step.only_shows:
        return unasked(trial.shown)
    calls = [call for call in trial.calls if call.step == prompt.step.measure]
    if not calls:
        return Turn(trial, prompt, 1)
    submission = best_reading(trial.shown, prompt, calls)
    if len(calls) < ATTEMPTS and _unread(submission.responses):
        return Turn(trial, prompt, len(calls) + 1, submission.raw)
    return submission


def unasked(shown: ShownTrial) -> Submission:
    """A text that ends a trial is not sent, since the model's chat ends there."""
    return Submission(shown, SEEN, [Response(SEEN)])


def best_reading(shown: ShownTrial, prompt: Prompt, calls: Sequence[Call]) -> Submission:
    """Of the attempts at a step, the first stands unless a later one can be read further."""
    submissions = []
    for call in calls:
        completion = completion_of(call)
        responses = read_reply(prompt, completion)
        if completion.tokens and call.run.logprobs and _takes_logprobs(shown, prompt):
            responses += read_probabilities(prompt, completion, responses[0])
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
    request = chat_request(
        run.model,
        messages,
        refused,
        temperature=run.temperature if block_temperature is None else block_temperature,
        max_tokens=run.max_tokens,
        response_format=response_format(turn.prompt) if run.structured else None,
    )
    if run.logprobs and _takes_logprobs(shown, turn.prompt):
        request |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
    if shown.stimulus.media:
        files = stored_files(shown.trial.entry.version.item.bank_id, shown.stimulus)
        attach(request, {each.name: each for each in files})
    return {**request, **run.params}


def _takes_logprobs(shown: ShownTrial, prompt: Prompt) -> bool:
    """An answer among options does, unless stated points fill the same columns."""
    chooses = any(each.name == ANSWER and each.input is Input.OPTION for each in prompt.fields)
    return chooses and not shown.protocol.asks(measure_name(prompt.step.id, SPREAD))


def earlier_turn(run: Run, turn: Turn) -> EarlierTurn | None:
    """The call whose chat this turn continues, if that is long enough to have been shortened."""
    trial, step = turn.trial, turn.prompt.step
    if all(2 * (call.input_tokens + call.output_tokens) < SMALLEST_CONTEXT for call in trial.calls):
        return None
    if turn.attempt == 1:
        *before, _ = trial.shown.prompts_so_far()
        if step.fresh_chat or not before:
            return None
        step = before[-1].step
    call = next((call for call in trial.calls if call.step == step.measure), None)
    return EarlierTurn(completion_of(call), run.structured) if call else None


def completion_of(call: Call) -> Completion:
    completion = read_completion(call.response)
    assert completion is not None, "only completions are stored as calls"
    return completion


def _unread(responses: Sequence[Response]) -> int:
    return sum(response.status is Status.UNPARSED for response in responses)


def _shortfall(submission: Submission) -> tuple[bool, int]:
    has_reply = submission.responses[0].status in (Status.GIVEN, Status.ABSTAINED)
    return not has_reply, _unread(submission.responses)
