"""What a run will cost, and when it must stop."""

from dataclasses import dataclass
from math import ceil

from django.db.models import Count

from model_runs.calls import CHARACTERS_PER_TOKEN
from model_runs.models import Run
from model_runs.prompts import conversation
from studies.models import Protocol, Reply
from studies.protocol.steps import StepKind
from studies.trials import shown_trials

ANSWER_TOKENS = 300
FOLLOW_UP_TOKENS = 10
_FOLLOW_UP_QUESTION_TOKENS = 40
_LONG_STEPS = (StepKind.ANSWER, StepKind.GUESS, StepKind.REASONED, StepKind.CONTINUATION)
_SAMPLE = 200


@dataclass(frozen=True)
class Estimate:
    trials: int
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    measured: bool  # from this run's own calls, rather than assumed
    answer_tokens: int = ANSWER_TOKENS  # assumed of each answer, unless measured

    def summary(self) -> str:
        tokens = f"{self.input_tokens:,} input and {self.output_tokens:,} output tokens"
        cost = "" if self.cost is None else f", costing about {money(self.cost)}"
        if self.measured:
            basis = "going by the calls so far"
        elif self.answer_tokens < ANSWER_TOKENS:
            basis = f"assuming that each answer reaches the limit of {self.answer_tokens} tokens"
        else:
            basis = f"assuming {ANSWER_TOKENS} tokens an answer; a reasoning model uses many more"
        calls = f"about {self.calls:,} calls with {tokens}{cost}"
        return f"{self.trials:,} trials to go: {calls} ({basis})."


def money(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 0.1 else f"{amount:.2g}"


def estimate(run: Run) -> Estimate:
    """For the unfinished trials, if every step is asked once."""
    left = run.trials.filter(done=False)
    counts = dict(left.order_by().values_list("protocol").annotate(Count("pk")))
    calls, asked, said = 0, 0.0, 0.0
    longest = min(ANSWER_TOKENS, run.max_tokens or ANSWER_TOKENS)
    for protocol in Protocol.objects.filter(pk__in=counts):
        # Positions are shuffled, so the first trials are a fair sample.
        sample = shown_trials(left.filter(protocol=protocol).order_by("position")[:_SAMPLE])
        preamble = run.system_prompt + run.study.instructions
        first = [conversation(shown, preamble)[:2] for shown in sample]
        characters = sum(len(message["content"]) for chat in first for message in chat)
        context = characters / max(1, len(sample)) / CHARACTERS_PER_TOKEN
        for step in protocol.rules.steps:
            reply = longest if step.kind in _LONG_STEPS else min(FOLLOW_UP_TOKENS, longest)
            calls += counts[protocol.pk]
            asked += counts[protocol.pk] * context
            said += counts[protocol.pk] * reply
            context += reply + _FOLLOW_UP_QUESTION_TOKENS
    calls = max(0, calls - Reply.objects.filter(trial__in=left).exclude(raw="").count())
    if measured := run.call_count >= 20:
        asked = calls * run.input_tokens / run.call_count
        said = calls * run.output_tokens / run.call_count
    cost = run.cost_of(asked, said)
    return Estimate(sum(counts.values()), calls, round(asked), round(said), cost, measured, longest)


def affordable_calls(run: Run) -> int | None:
    """How many more calls of the usual size reach a cap; None if the run has no cap. Only so many
    are let under way, so a cap is passed by about one call, however high the concurrency."""
    limits = [
        (run.max_total_tokens, run.input_tokens + run.output_tokens),
        (run.max_cost, run.cost or 0),
    ]
    allowed = []
    for cap, spent in limits:
        if cap is None:
            continue
        if spent >= cap:
            allowed.append(0)
        elif not run.call_count:
            allowed.append(1)
        elif spent:
            allowed.append(ceil((cap - spent) * run.call_count / spent))
    return min(allowed, default=None)


def cap_message(run: Run) -> str:
    tokens = run.input_tokens + run.output_tokens
    if run.max_total_tokens is not None and tokens >= run.max_total_tokens:
        return f"The cap of {run.max_total_tokens:,} tokens is reached ({tokens:,} used). Raise it."
    spent = money(run.cost or 0)
    return f"The spending cap of {money(run.max_cost or 0)} is reached ({spent} spent). Raise it."
