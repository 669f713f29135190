"""A run's estimate, progress and outcomes, for the terminal, the admin and the report."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count, Max, Q, Sum

from items.spec import LETTERS
from model_runs.chat.attachments import MOST_TOKENS
from model_runs.chat.completion import CHARACTERS_PER_TOKEN
from model_runs.chat.limits import money
from model_runs.chat.params import param_lines
from model_runs.chat.prices import price_note, suggested_cap
from model_runs.models import DIRECT_MARKUP, Run
from model_runs.prompts import conversation
from studies.models import Protocol, Reply
from studies.protocol.fields import ANSWER, SPREAD, Input, probability_measure, probability_of
from studies.replies import shown_trials
from studies.trial_table.columns import find_column
from studies.trial_table.values import Status
from tablefiles.wording import counted

ANSWER_TOKENS = 300
FOLLOW_UP_TOKENS = 10
_FOLLOW_UP_QUESTION_TOKENS = 40
_SAMPLE = 200


@dataclass(frozen=True)
class RunEstimate:
    trials: int
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    measured: bool  # from this run's own calls, rather than assumed
    answer_tokens: int = ANSWER_TOKENS  # assumed of each answer, unless measured
    price_note: str = ""

    def summary(self) -> str:
        return " ".join(filter(None, [self.size(), self.price_note]))

    def size(self) -> str:
        tokens = f"{self.input_tokens:,} input and {self.output_tokens:,} output tokens"
        cost = "" if self.cost is None else f", costing about {money(self.cost)}"
        if self.measured:
            basis = "going by the calls so far"
        elif self.answer_tokens < ANSWER_TOKENS:
            basis = f"assuming that each answer reaches the limit of {self.answer_tokens} tokens"
        else:
            basis = f"assuming {ANSWER_TOKENS} tokens an answer; a reasoning model uses many more"
        calls = f"about {self.calls:,} calls with {tokens}{cost}"
        return f"{counted(self.trials, 'trial')} to go: {calls} ({basis})."


def estimate(run: Run) -> RunEstimate:
    """For the unfinished trials, if every step is asked once."""
    left = run.trials.filter(done=False)
    counts = dict(left.order_by().values_list("protocol").annotate(Count("pk")))
    calls, asked, said = 0, 0.0, 0.0
    longest = min(ANSWER_TOKENS, run.ceiling)
    for protocol in Protocol.objects.filter(pk__in=counts):
        # Positions are shuffled, so the first trials are a fair sample.
        sample = shown_trials(left.filter(protocol=protocol).order_by("position")[:_SAMPLE])
        preamble = run.system_prompt + run.study.instructions
        first = [conversation(shown, preamble)[:2] for shown in sample]
        characters = sum(len(message["content"]) for chat in first for message in chat)
        context = characters / max(1, len(sample)) / CHARACTERS_PER_TOKEN
        for step in (each for each in protocol.rules.steps if not each.only_shows):
            long = any(field.is_answer or field.input is Input.ESSAY for field in step.fields)
            reply = longest if long else min(FOLLOW_UP_TOKENS, longest)
            calls += counts[protocol.pk]
            asked += counts[protocol.pk] * context
            said += counts[protocol.pk] * reply
            context += reply + _FOLLOW_UP_QUESTION_TOKENS
    calls = max(0, calls - Reply.objects.filter(trial__in=left).exclude(raw="").count())
    if measured := run.call_count >= 20:
        asked = calls * run.input_tokens / run.call_count
        said = calls * run.output_tokens / run.call_count
    cost, note = run.cost_of(asked, said), price_note(run, run.provider, run.model)
    trials, tokens = sum(counts.values()), (round(asked), round(said))
    return RunEstimate(trials, calls, *tokens, cost, measured, longest, note)


def cap_for(run: Run, expected: RunEstimate, at_least: float = 0) -> float | None:
    """A spending cap that lets the run finish, if it spends no more than expected."""
    to_spend = max(expected.cost or 0, at_least)
    if not run.batch:
        return suggested_cap(run, to_spend)
    # A whole round is reserved at once, at a token for each byte of its requests.
    each = 2 * CHARACTERS_PER_TOKEN * expected.input_tokens / max(1, expected.calls)
    sample = shown_trials(run.trials.order_by("position")[:_SAMPLE])
    each += MOST_TOKENS * sum(len(shown.stimulus.media) for shown in sample) / max(1, len(sample))
    requests = max(expected.trials, DIRECT_MARKUP)
    whole_round = run.cost_of(requests * each, requests * run.ceiling)
    return suggested_cap(run, to_spend, whole_round)


class Progress(NamedTuple):
    done: int
    total: int


def progress_of(run: Run) -> Progress:
    return Progress(
        **run.trials.aggregate(total=Count("pk"), done=Count("pk", filter=Q(done=True)))
    )


def unusable_replies(run: Run) -> int:
    unusable = (Status.UNPARSED, Status.REFUSED, Status.TRUNCATED)
    return Reply.objects.filter(trial__respondent=run.respondent_id, status__in=unusable).count()


def outcomes_of(run: Run) -> list[str]:
    """One line for each measure, then what else a reader of the results should know."""
    replies = Reply.objects.filter(trial__respondent__cohort=run.cohort_id)
    counts = {
        (measure, status): count
        for measure, status, count in replies.values_list("measure", "status").annotate(Count("pk"))
    }
    lines = []
    asked = {measure for measure, _ in counts if find_column(measure)}
    for measure in sorted(each for each in asked if not probability_of(each)):
        tally = [f"{n:,} {status}" for status in Status if (n := counts.get((measure, status)))]
        if tally:
            lines.append(f"{measure.replace('_', ' ')}: {', '.join(tally)}")
    if again := run.calls.filter(attempt__gt=1, set_aside=False).count():
        lines.append(f"asked once more after an unreadable reply: {again:,}")
    if run.batch and (lost := run.rounds.aggregate(lost=Sum("lost"))["lost"]):
        lines.append(f"replies paid for, but deleted at the provider before collection: {lost:,}")
    statuses = {status for _, status in counts}
    if Status.TRUNCATED in statuses:
        lines.append(
            "to ask the truncated trials again, raise the token limit above "
            f"{run.longest_output:,} (and the server's own limit, if that is lower), and resume"
        )
    if statuses == {Status.REFUSED}:
        lines.append("every request was refused, so this run says nothing about the model")
    return lines + conditions_of(run)


def conditions_of(run: Run) -> list[str]:
    returned = run.calls.exclude(model_returned="").values_list("model_returned", flat=True)
    cut_off = run.calls.aggregate(
        trials=Count("trial", distinct=True, filter=Q(next_limit__isnull=False)),
        limit=Max("token_limit", filter=Q(output_tokens__gt=0)),
    )
    limit = cut_off["limit"] or run.ceiling
    again = f"{counted(cut_off['trials'], 'trial')}, with up to {limit:,} tokens"
    facts = {
        "model returned": ", ".join(sorted(returned.order_by().distinct())),
        "temperature requested": "" if run.temperature is None else f"{run.temperature:g}",
        "parameters requested": ", ".join(param_lines(run.params)),
        "reply limit requested": f"{run.max_tokens:,} tokens" if run.max_tokens else "",
        "cut off and asked again": again if cut_off["trials"] else "",
        "structured output": "requested" if run.structured else "",
        "log-probabilities": _logprobs_of(run) if run.logprobs else "",
        "sent": "through the Batch API" if run.batch else "",
        "system prompt sent": run.system_prompt,
        "refused by the server and not sent": ", ".join(run.refused_parameters),
    }
    return [f"{name}: {value}" for name, value in facts.items() if value]


def _logprobs_of(run: Run) -> str:
    answered = run.trials.filter(replies__measure=ANSWER)
    first = [probability_measure("", letter) for letter in LETTERS]
    known = answered.filter(replies__measure__in=first).exclude(replies__measure=SPREAD)
    if not (count := known.distinct().count()):
        return "requested, but not available"
    return f"available for {count:,} of {counted(answered.count(), 'answer')}"
