"""Run a model through OpenAI Batch files: one round of requests for each step of the protocol."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from heapq import nlargest
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from items.batches import batches
from model_runs.chat.attachments import as_sent
from model_runs.chat.completion import Exchange, Request, limit_parameter, reply_limit
from model_runs.chat.cut_off import with_retake
from model_runs.chat.faults import PARAMETERS, Fault, Remedy, outcome_of_response
from model_runs.chat.limits import (
    Spend,
    cap_message,
    count_calls,
    fits,
    most_spend,
    reply_room,
    spent_by,
)
from model_runs.chat.shortening import unless_shortened
from model_runs.models import Run
from model_runs.providers import Provider
from model_runs.runner import advance, new_call, read_calls, store_calls
from model_runs.turns import Turn, earlier_turn, model_trials, request_for
from studies.models import Trial
from studies.suitability import check_may_ask
from tablefiles.errors import InputError, option
from tablefiles.wording import counted

MAX_REQUESTS = 50_000
MAX_BYTES = 190_000_000  # the service's limit is 200 MB

# After the dot: which parameters were left out, the take and the limit. Yoked 0.1.0 wrote none.
_CUSTOM_ID = re.compile(
    r"(?P<turn>[^.]+)(\.(?P<flags>[01]+))?(\.(?P<take>\d{1,5})\.(?P<limit>\d{1,10}))?"
)


@dataclass
class BatchOutput:
    stored: int = 0
    cut_off: int = 0
    known: int = 0
    failures: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "BatchOutput") -> "BatchOutput":
        counts = (
            self.stored + other.stored,
            self.cut_off + other.cut_off,
            self.known + other.known,
        )
        return BatchOutput(*counts, self.failures + other.failures)

    def summary(self) -> str:
        lines = [f"Stored {counted(self.stored, 'reply', 'replies')}."]
        if self.cut_off:
            lines.append(f"{self.cut_off:,} were cut off, and will be asked with another limit.")
        if self.known:
            lines.append(f"{self.known:,} lines were for steps that have their reply already.")
        lines += [
            f"{counted(count, 'request')} failed and will be asked again: {message}"
            for message, count in self.failures.most_common(5)
        ]
        return "\n".join(lines)


def check_cap_on_batches(run: Run) -> None:
    if run.capped and not run.max_tokens:
        raise InputError(
            f"A cap on batches needs {option('max_tokens')}, since a whole round is bought."
        )


def request_lines(
    run: Run, notes: list[str], most: int = MAX_REQUESTS, among: QuerySet[Trial] | None = None
) -> Iterator[str]:
    """The next request of every unfinished trial, as far as one file and the caps allow. If a cap
    holds some back, that is added to `notes`."""
    check_cap_on_batches(run)
    check_may_ask(run.cohort)
    ready = _unfinished(run.trials if among is None else among, most)
    count, size, spent = 0, 0, spent_by(run)
    flags = "".join(str(int(name in run.refused_parameters)) for name in PARAMETERS)
    for batch in batches(ready):
        for turn in advance(model_trials(run.trials.filter(pk__in=batch).order_by("position"))):
            body = request_for(run, turn, run.refused_parameters)
            if retake := turn.retake:
                body |= limit_parameter(retake.limit, run.refused_parameters)
                room = max(reply_room(run, spent, body), 2 * retake.reached + 1)
                body |= limit_parameter(int(min(retake.limit, room)), run.refused_parameters)
            call = most_spend(run, body)
            if not fits(run, spent + call):
                if not count:
                    raise InputError(cap_message(run, spent, call))
                notes.append(
                    f"The cap has room for only {count:,} of the {len(ready):,} requests that are "
                    "ready, since each is reserved at the most that it could cost. The rest take "
                    "further rounds. For fewer rounds, raise the cap."
                )
                return
            count, spent = count + 1, spent + call
            request = {"method": "POST", "url": "/v1/chat/completions", "body": as_sent(body)}
            custom_id = f"{_custom_id(run, turn)}.{flags}.{turn.take}.{reply_limit(body) or 0}"
            line = json.dumps({"custom_id": custom_id, **request}) + "\n"
            size += len(line)
            if size > MAX_BYTES:
                return
            yield line


def most_paid_for(run: Run, count: int, round_size: int) -> Spend:
    """The most that this many unread requests of the last round have cost. Their trials still
    wait at the same step, so the dearest of those that wait are a bound."""
    spends = []
    for batch in batches(_unfinished(run.trials, round_size)):
        for turn in advance(model_trials(run.trials.filter(pk__in=batch))):
            body = request_for(run, turn, run.refused_parameters)
            spends.append(most_spend(run, body, turn.retake.limit if turn.retake else None))
    tokens = sum(nlargest(count, (each.tokens for each in spends)))
    return Spend(count, tokens, sum(nlargest(count, (each.cost for each in spends))))


def _unfinished(trials: QuerySet[Trial], most: int) -> list[int]:
    return list(trials.filter(done=False).order_by("position").values_list("pk", flat=True)[:most])


@transaction.atomic
def read_output(run: Run, text: str, filename: str, source: Provider | None = None) -> BatchOutput:
    """Store an output file or an error file. Reading one twice adds nothing."""
    result, refused = BatchOutput(), set(run.refused_parameters)
    source = source or Provider(run.provider, url="", key="")
    for lines in batches(_lines(run, text, filename)):
        trial_ids = {int(line["custom_id"].split("-")[1]) for line in lines}
        turns = advance(model_trials(run.trials.filter(pk__in=trial_ids)))
        waiting = {_custom_id(run, turn): turn for turn in turns}
        calls, paid = [], []
        for line in lines:
            written = _CUSTOM_ID.fullmatch(line["custom_id"])
            turn = waiting.get(written["turn"]) if written else None
            if not (written and turn and turn.take == int(written["take"] or 1)):
                result.known += 1
                continue
            request = _as_written(run, turn, written)
            outcome = _outcome(source, request, line)
            if isinstance(outcome, Exchange):
                outcome = unless_shortened(source, outcome, earlier_turn(run, turn))
            outcome = with_retake(outcome, request, turn.retake, run.ceiling)
            if isinstance(outcome, Exchange):
                result.stored += 1
                result.cut_off += outcome.retake is not None
            else:
                result.failures[outcome.message] += 1
                if outcome.remedy is Remedy.DROP_PARAMETER:
                    refused.add(outcome.parameter)
            if exchange := outcome if isinstance(outcome, Exchange) else outcome.paid:
                call = new_call(run, waiting.pop(written["turn"]), exchange)
                call.set_aside |= isinstance(outcome, Fault)  # kept, so that it is counted once
                calls.append((turn.trial, call))
                paid.append(exchange)
        store_calls([call for _, call in calls])
        count_calls(run, paid)
        read_calls(calls)
    run.refused_parameters = sorted(refused)
    run.save(update_fields=["refused_parameters"])
    run.refresh_from_db()
    return result


def _as_written(run: Run, turn: Turn, written: re.Match[str]) -> Request:
    """The request as its id describes it. Since then, the limit may have been raised, and more
    parameters refused."""
    left_out = run.refused_parameters
    if flags := written["flags"]:
        left_out = [name for name, flag in zip(PARAMETERS, flags, strict=False) if flag == "1"]
    request = request_for(run, turn, left_out)
    if written["limit"]:
        for name in limit_parameter(run.max_tokens, left_out):
            del request[name]
        request |= limit_parameter(int(written["limit"]), left_out)
    return request


def _custom_id(run: Run, turn: Turn) -> str:
    step = turn.prompt.step.measure
    return f"{_tag(run)}-{turn.trial.shown.trial.pk}-{step}-{turn.attempt}"


def _tag(run: Run) -> str:
    """Trial numbers recur in other databases; this does not."""
    return run.cohort.uuid.hex[:12]


def _lines(run: Run, text: str, filename: str) -> Iterator[dict[str, Any]]:
    for number, raw in enumerate(text.split("\n"), 1):
        if not raw.strip():
            continue
        place = f"{filename}, line {number}"
        try:
            line = json.loads(raw)
            tag, trial, _, _ = line["custom_id"].split("-")
            is_output = ("response" in line or "error" in line) and 0 < int(trial) < 2**63
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise InputError(f"{place} is not a line of a Batch output file of Yoked's.") from None
        if not is_output:
            raise InputError(f"{place} is a request. Give the file that the service returned.")
        if tag != _tag(run):
            raise InputError(f"{place} belongs to another run, not to {run.cohort}.")
        yield line


def _outcome(source: Provider, request: dict[str, Any], line: dict[str, Any]) -> Exchange | Fault:
    response = line.get("response")
    if line.get("error") or not isinstance(response, dict):
        error = line.get("error")
        outcome = outcome_of_response(source, request, 400, {}, json.dumps({"error": error}))
        if isinstance(outcome, Exchange):  # refused, or cut off
            return outcome
        code = error.get("code") or error.get("message") if isinstance(error, dict) else error
        return Fault(Remedy.RETRY, " ".join(str(code or "no response").split())[:200])
    status = response.get("status_code")
    body = json.dumps(response.get("body"))
    return outcome_of_response(
        source, request, status if isinstance(status, int) else 500, {}, body
    )
