"""Run a model through OpenAI Batch files: one round of requests for each step of the protocol."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from items.batches import batches
from model_runs.chat.client import PARAMETERS, Fault, Remedy, outcome_of_response
from model_runs.chat.completion import Exchange
from model_runs.chat.limits import cap_message, count_calls, fits, most_spend, spent_by
from model_runs.models import Run
from model_runs.providers import Provider
from model_runs.runner import advance, read_calls, store_calls
from model_runs.turns import Turn, model_trials, request_for
from tablefiles.errors import InputError, option

MAX_REQUESTS = 50_000
MAX_BYTES = 190_000_000  # the service's limit is 200 MB


@dataclass
class BatchOutput:
    stored: int = 0
    known: int = 0
    failures: Counter[str] = field(default_factory=Counter)

    def summary(self) -> str:
        lines = [f"Stored {self.stored:,} replies."]
        if self.known:
            lines.append(f"{self.known:,} lines were for steps that have their reply already.")
        lines += [
            f"{count:,} request(s) failed and will be asked again: {message}"
            for message, count in self.failures.most_common(5)
        ]
        return "\n".join(lines)


def request_lines(run: Run) -> Iterator[str]:
    """The next request of every unfinished trial, as far as one file and the caps allow."""
    if run.capped and not run.max_tokens:
        raise InputError(
            f"A cap on Batch files needs {option('max_tokens')}, since a whole file is bought."
        )
    unfinished = list(run.trials.filter(done=False).order_by("position").values_list("pk"))
    size, spent = 0, spent_by(run)
    flags = "".join(str(int(name in run.refused_parameters)) for name in PARAMETERS)
    for batch in batches(pk for (pk,) in unfinished[:MAX_REQUESTS]):
        for turn in advance(model_trials(run.trials.filter(pk__in=batch).order_by("position"))):
            body = request_for(run, turn, run.refused_parameters)
            call = most_spend(run, body)
            if not fits(run, spent + call):
                if size:
                    return
                raise InputError(cap_message(run, spent, call))
            spent += call
            request = {"method": "POST", "url": "/v1/chat/completions", "body": body}
            line = json.dumps({"custom_id": f"{_custom_id(run, turn)}.{flags}", **request}) + "\n"
            size += len(line)
            if size > MAX_BYTES:
                return
            yield line


@transaction.atomic
def read_output(run: Run, text: str, filename: str) -> BatchOutput:
    """Store an output file or an error file. Reading one twice adds nothing."""
    result, refused = BatchOutput(), set(run.refused_parameters)
    source = Provider(run.provider, url="", key="")
    for lines in batches(_lines(run, text, filename)):
        trial_ids = {int(line["custom_id"].split("-")[1]) for line in lines}
        turns = advance(model_trials(run.trials.filter(pk__in=trial_ids)))
        waiting = {_custom_id(run, turn): turn for turn in turns}
        answered = []
        for line in lines:
            custom_id, _, flags = line["custom_id"].partition(".")
            turn = waiting.get(custom_id)
            if turn is None:
                result.known += 1
                continue
            outcome = _outcome(source, request_for(run, turn, _left_out(run, flags)), line)
            if isinstance(outcome, Exchange):
                answered.append((waiting.pop(custom_id), outcome))
                continue
            result.failures[outcome.message] += 1
            if outcome.remedy is Remedy.DROP_PARAMETER:
                refused.add(outcome.parameter)
        store_calls(run, answered)
        count_calls(run, [exchange for _, exchange in answered])
        read_calls(run, answered)
        result.stored += len(answered)
    run.refused_parameters = sorted(refused)
    run.save(update_fields=["refused_parameters"])
    run.refresh_from_db()
    return result


def _left_out(run: Run, flags: str) -> list[str]:
    """The parameters that a request was written without, which its id ends in. More may have
    been refused since. An id that Yoked 0.1.0 wrote does not say."""
    if not flags:
        return list(run.refused_parameters)
    return [name for name, flag in zip(PARAMETERS, flags, strict=False) if flag == "1"]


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
        code = error.get("code") or error.get("message") if isinstance(error, dict) else error
        return Fault(Remedy.RETRY, " ".join(str(code or "no response").split())[:200])
    status = response.get("status_code")
    body = json.dumps(response.get("body"))
    return outcome_of_response(
        source, request, status if isinstance(status, int) else 500, {}, body
    )
