"""Take a run through OpenAI's Batch API: send a round, wait for it, read it, and send the next.

The API has no guard against a second submission. So a round's row is stored before the batch is
asked for, and after any doubt the provider's batches are searched for that round's file.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

from django.db.models import Count, F, Max, QuerySet, Sum
from django.utils import timezone

from items.batches import batches
from model_runs.batch.files import (
    MAX_REQUESTS,
    BatchOutput,
    most_paid_for,
    read_output,
    request_lines,
)
from model_runs.chat.client import ChatClient
from model_runs.chat.completion import Exchange
from model_runs.chat.faults import PARAMETERS, TRYING_AGAIN, Remedy, classify
from model_runs.chat.limits import Spend, count_calls, most_spend
from model_runs.models import Round, Run, Share
from model_runs.providers import Provider, find_provider
from model_runs.status import progress_of
from studies.jobs.work import Later, Work
from studies.models import Trial
from tablefiles.errors import InputError
from tablefiles.wording import agreeing, counted

if TYPE_CHECKING:
    from openai.types import Batch

POLL_SECONDS = 60
DOUBT = timedelta(minutes=10)
"""A request for a batch that got no answer may still take effect for this long, and the output of
a batch that has ended may still appear."""

_CLOCK_SLACK = timedelta(days=1)
_ENDED = ("completed", "failed", "expired", "cancelled")
_TRIED_FIRST = 3  # requests of one kind, in case the first has a fault of its own
_LINES_AT_ONCE = 200
_CANCELLED_THERE = "Its batch was cancelled at the provider. Resume the run to go on."


def work_on_round(work: Work, run: Run) -> None:
    """Returns once a round is read, or there is none to send. While one is out, raises Later."""
    if work.job.claims.filter(pk__lt=work.claim.pk).exists():  # the first worker does it alone
        raise Later(1, work.job.waiting)
    with ChatClient(find_provider(run.provider)) as client, _faults_of(client.provider):
        rounds = _Rounds(work, run, client)
        sent = run.round_out() or rounds.upload()
        if sent is None or work.stopping:
            return
        batch = rounds.batch_of(sent)
        if batch is None:
            rounds.close(sent)
        elif batch.status in _ENDED:
            rounds.read(sent, batch)
        else:
            raise Later(POLL_SECONDS, rounds.note_progress(sent, batch))


class _FileGone(Exception):
    """The provider knows the batch, but no longer has this file of it."""


class _Rounds:
    def __init__(self, work: Work, run: Run, client: ChatClient) -> None:
        self.work, self.run, self.client = work, run, client
        self.provider, self.api = client.provider, client.api

    def upload(self) -> Round | None:
        """A file costs nothing until a batch names it, so one that is lost does no harm."""
        run, last = self.run, self.run.rounds.last()
        if run.direct_tokens is None:
            self.api.batches.list(limit=1)  # before anything is paid for: is there such an API?
            self._try_each_kind()
            run.direct_tokens = [run.input_tokens, run.output_tokens]
            with self.work.saving():
                run.save(update_fields=["direct_tokens"])
        most, count = last.next_size if last and last.next_size else MAX_REQUESTS, 0
        notes: list[str] = []
        with TemporaryFile() as file:
            for line in request_lines(run, notes, most):
                count += bool(file.write(line.encode()))
            if not count:
                return None
            file.seek(0)
            uploaded = self.api.files.create(file=("yoked.jsonl", file), purpose="batch")
        if last and last.lost:
            lost = agreeing(last.lost, "[reply was|replies were]")
            notes.append(
                f"Of the round before, {lost} deleted at the provider before Yoked could collect "
                "them. Those requests are asked again, and both times count against the cap."
            )
        newest = run.calls.aggregate(id=Max("pk", default=0))["id"]
        with self.work.saving():
            return run.rounds.create(
                file_id=uploaded.id, size=count, note=" ".join(notes), after_call=newest
            )

    def batch_of(self, sent: Round) -> "Batch | None":
        """None if the run is being cancelled, and the provider has no batch of this round."""
        if sent.batch_id:
            batch = self.api.batches.retrieve(sent.batch_id)
        elif found := self._find(sent) or (None if sent.cancel_wanted else self._create(sent)):
            batch = found
        else:
            return None
        self._update(sent, batch_id=batch.id, seen_at=timezone.now())
        if sent.cancel_wanted and batch.status in ("validating", "in_progress"):
            return self.api.batches.cancel(batch.id)
        return batch

    def note_progress(self, sent: Round, batch: "Batch") -> str:
        counts = batch.request_counts
        done = f"{counts.completed + counts.failed if counts else 0:,}"
        if sent.cancel_wanted:
            return "The provider is cancelling its batch. What it has answered will be stored."
        return (
            f"Provider {self.provider.name} has done {done} of {counted(sent.size, 'request')} in "
            f"round {self.run.rounds.count()}. A round can take 24 hours, and asks one step of "
            f"each trial. {sent.note}"
        ).strip()

    def read(self, sent: Round, batch: "Batch") -> None:
        """Reading a line twice adds nothing, so this can be cut short and begun again."""
        output, refused = BatchOutput(), list(self.run.refused_parameters)
        counts = batch.request_counts
        try:
            if counts and counts.completed and not batch.output_file_id:
                raise _FileGone
            for file_id in filter(None, [batch.output_file_id, batch.error_file_id]):
                for text in self._download(file_id):
                    if self.work.stopping:
                        return
                    with self.work.saving():
                        name = f"Batch file {file_id}"
                        output += read_output(self.run, text, name, self.provider)
        except _FileGone:
            self._write_off(sent, batch)
            return
        errors = (batch.errors and batch.errors.data) or []
        too_large = sent.size > 1 and any(each.code == "token_limit_exceeded" for each in errors)
        self.close(sent, next_size=sent.size // 2 if too_large else None)
        moved_on = output.stored or output.known or refused != self.run.refused_parameters
        if sent.cancel_wanted:
            return
        if batch.status == "cancelled":
            raise InputError(_CANCELLED_THERE)
        if not (moved_on or too_large or batch.status == "expired"):
            causes = [*(each.message or each.code for each in errors), *output.failures]
            cause = self.provider.scrub(next(filter(None, causes), "It gave no reason."))[:500]
            raise InputError(
                f"A batch of {counted(sent.size, 'request')} brought no reply. {cause}"
            )

    def close(self, sent: Round, next_size: int | None = None) -> None:
        self._update(sent, is_out=False, next_size=next_size)
        sent.refresh_from_db()
        if sent.cancel_wanted:
            self.work.job.cancel()
        self.work.progress(*progress_of(self.run))

    def _write_off(self, sent: Round, batch: "Batch") -> None:
        """Close a round whose files are gone, so that the next asks again for what was not read.
        What the provider answered is paid for all the same."""
        ended = batch.completed_at or batch.expired_at or batch.cancelled_at or 0
        if timezone.now().timestamp() < ended + DOUBT.total_seconds():
            raise Later(POLL_SECONDS, "The batch has ended. Waiting for its replies to appear.")
        run, before = self.run, self.run.rounds.filter(pk__lt=sent.pk).last()
        read = run.calls.filter(pk__gt=sent.after_call).aggregate(
            calls=Count("pk"),
            asked=Sum("input_tokens", default=0),
            said=Sum("output_tokens", default=0),
        )
        answered = batch.request_counts.completed if batch.request_counts else sent.size
        lost = max(0, answered - read["calls"])
        most = most_paid_for(run, lost, sent.size) if lost and not batch.usage else None
        with self.work.saving():
            if most:
                self._count_unanswered(most)
            elif lost and (used := batch.usage):
                Run.objects.filter(pk=run.pk).update(
                    call_count=F("call_count") + lost,
                    input_tokens=F("input_tokens") + max(0, used.input_tokens - read["asked"]),
                    output_tokens=F("output_tokens") + max(0, used.output_tokens - read["said"]),
                )
            self._update(sent, lost=lost)
            self.close(sent)
        if sent.cancel_wanted:
            return
        if batch.status == "cancelled":
            raise InputError(_CANCELLED_THERE)
        # Or a provider that never gives its files would be asked, and paid, for ever.
        if before and not (read["calls"] or run.calls.filter(pk__gt=before.after_call).exists()):
            raise InputError(
                f"Provider {self.provider.name} no longer has the files of the last batch, and the "
                "batch before it brought no reply either. Resume the run to ask and pay once more."
            )

    def _count_unanswered(self, most: Spend) -> None:
        Share.objects.create(
            job=self.run.job, calls=most.calls, most_tokens=most.tokens, most_cost=most.cost
        )

    def _find(self, sent: Round) -> "Batch | None":
        if sent.asked_at is None:
            return None
        for batch in self.api.batches.list(limit=100):  # newest first, page after page
            if batch.input_file_id == sent.file_id:
                return batch
            if batch.created_at < (sent.asked_at - _CLOCK_SLACK).timestamp():
                break
        if timezone.now() < sent.asked_at + DOUBT:
            raise Later(POLL_SECONDS, "Waiting to see whether the provider has taken the batch.")
        return None

    def _create(self, sent: Round) -> "Batch":
        import openai

        self._update(sent, asked_at=timezone.now())
        try:
            return self.api.batches.create(
                input_file_id=sent.file_id,
                endpoint="/v1/chat/completions",
                completion_window="24h",
                timeout=self.provider.timeout or 60,
            )
        except openai.APIStatusError as error:
            if error.status_code == 429:
                self._update(sent, asked_at=None)
            elif error.status_code < 500 and error.status_code not in (408, 409):
                self.close(sent)  # it was plainly not taken, perhaps because its file has expired
            raise

    def _download(self, file_id: str) -> Iterator[str]:
        import openai

        with TemporaryFile() as file:
            try:
                with self.api.files.with_streaming_response.content(file_id) as response:
                    file.writelines(response.iter_bytes())
            except openai.APIStatusError as error:
                if error.status_code in (404, 410):
                    raise _FileGone from None
                raise
            file.seek(0)
            for lines in batches(file, _LINES_AT_ONCE):
                yield b"".join(lines).decode(errors="replace")

    def _update(self, sent: Round, **values: object) -> None:
        with self.work.saving():
            Round.objects.filter(pk=sent.pk).update(**values)

    def _try_each_kind(self) -> None:
        """Send one request of each kind straight away. In a batch, each parameter that the model
        refuses would take a round to find, and so would a mistyped model."""
        trials, fields = self.run.trials, ["block__temperature"]
        if self.run.logprobs:  # only a choice asks for them, and it sorts first
            fields.insert(0, "entry__version__format")
        for values in list(trials.order_by(*fields).values_list(*fields).distinct()):
            kind = trials.filter(**dict(zip(fields, values, strict=True)))
            if not self.run.calls.filter(trial__in=kind).exists():
                self._try(kind)

    def _try(self, trials: QuerySet[Trial]) -> None:
        run, skipped = self.run, 0
        for _ in range(len(PARAMETERS) + _TRIED_FIRST):
            lines = list(request_lines(run, [], skipped + 1, trials))[skipped:]
            if not lines:
                break
            line = json.loads(lines[0])
            outcome = self.client.send(line["body"])
            if isinstance(outcome, Exchange):
                self._store_tried(line["custom_id"], outcome)
                return
            if outcome.paid:
                count_calls(run, [outcome.paid])
                run.refresh_from_db()
            elif outcome.unanswered:
                self._count_unanswered(most_spend(run, line["body"]))
            if outcome.remedy is Remedy.DROP_PARAMETER:
                run.refused_parameters = sorted({*run.refused_parameters, outcome.parameter})
                run.save(update_fields=["refused_parameters"])
            elif outcome.remedy is Remedy.SLOW_DOWN:
                raise Later(POLL_SECONDS, f"{TRYING_AGAIN} {outcome.message}")
            elif outcome.remedy is Remedy.SKIP_TRIAL and skipped + 1 < _TRIED_FIRST:
                skipped += 1
            else:
                raise InputError(outcome.message)
        if skipped:
            raise InputError(f"Provider {self.provider.name} refused the first requests.")

    def _store_tried(self, custom_id: str, exchange: Exchange) -> None:
        response = {"status_code": 200, "body": json.loads(exchange.response)}
        line = json.dumps({"custom_id": custom_id, "response": response})
        with self.work.saving():
            read_output(self.run, line, "The first reply", self.provider)


@contextmanager
def _faults_of(provider: Provider) -> Iterator[None]:
    """What may pass is tried again for as long as it takes, since a batch may be paid for."""
    import httpx2
    import openai

    try:
        yield
    except (openai.APIConnectionError, httpx2.TransportError) as error:
        cause = provider.unreachable(str(error.__cause__ or error))
        raise Later(POLL_SECONDS, f"{TRYING_AGAIN} {cause}") from None
    except openai.APIStatusError as error:
        status, response = error.status_code, error.response
        if status in (404, 405):
            raise InputError(
                f"Provider {provider.name} has no Batch API, or does not know this run's batch. "
                f"Check {provider.setting('url')} and its key, or add the model without batches."
            ) from None
        fault = classify(provider, status, response.headers, response.text, ())
        if fault.remedy in (Remedy.RETRY, Remedy.SLOW_DOWN):
            raise Later(POLL_SECONDS, f"{TRYING_AGAIN} {fault.message}") from None
        raise InputError(fault.message) from None
