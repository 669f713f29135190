"""Ask the judge for the verdicts that a study lacks."""

import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from django.db import OperationalError, close_old_connections

from items.batches import batches
from items.spec import MAX_NAME_LENGTH
from model_runs.chat.client import ChatClient, Exchange
from model_runs.chat.completion import read_completion
from model_runs.chat.pacing import Sender
from model_runs.judging.answers import Answer, free_items, free_keys
from model_runs.judging.appointments import cases_to_judge
from model_runs.judging.erasure import forget_calls
from model_runs.judging.lease import Lease
from model_runs.judging.models import Appointment, JudgeCall
from model_runs.judging.prompt import Case, messages_for, read_verdict
from model_runs.providers import find_provider
from model_runs.runner import DATABASE_PATIENCE_SECONDS, TICK_SECONDS
from model_runs.turns import ATTEMPTS, chat_request
from studies.grading import regrade
from studies.replies import storable

UNREADABLE_IN_A_ROW = 20
_ITEMS_AHEAD = 10  # few, so that a fixed key, an erasure or an exclusion is soon noticed
_READINGS = {
    True: JudgeCall.Reading.CORRECT,
    False: JudgeCall.Reading.INCORRECT,
    None: JudgeCall.Reading.UNREADABLE,
}


@dataclass(frozen=True)
class _Question:
    answer: Answer
    case: Case
    attempt: int


def sit(
    appointment: Appointment,
    stop: threading.Event,
    on_progress: Callable[[int], None] = lambda done: None,
) -> bool:
    """False if another process is asking this judge. What went wrong is left in `problem`.
    Once `stop` is set nothing more is sent, and the calls under way are still stored."""
    provider, lease = find_provider(appointment.judge.provider), Lease(appointment.judge)
    if not lease.take():
        return False
    try:
        regrade(appointment.study)
        with ChatClient(provider) as client:
            _Sitting(appointment, client, lease, stop, on_progress).work()
    finally:
        lease.release()
    regrade(appointment.study)
    return True


class _Sitting:
    def __init__(
        self,
        appointment: Appointment,
        client: ChatClient,
        lease: Lease,
        stop: threading.Event,
        on_progress: Callable[[int], None],
    ) -> None:
        self.appointment, self.study, self.judge = appointment, appointment.study, appointment.judge
        self.lease, self.stop, self.on_progress = lease, stop, on_progress
        self.row = Appointment.objects.filter(pk=appointment.pk, judge=self.judge)
        self.sender: Sender[_Question] = Sender(client, self._request)
        self.slots = min(appointment.concurrency, client.provider.concurrency or 2**31)
        waiting = {item.key_id: len(item.to_judge) for item in free_items(self.study, self.judge)}
        self.total, self.done = sum(waiting.values()), 0
        self.key_batches = batches((pk for pk, count in waiting.items() if count), _ITEMS_AHEAD)
        self.failures: list[str] = []
        self.unreadable_in_a_row = 0
        self.relieved = False  # paused, replaced by another judge, or the lease is lost
        self.next_tick = 0.0

    def work(self) -> None:
        try:
            self._loop()
        except Exception:
            while self.sender.in_flight:  # these are paid for, whatever went wrong
                self._store(self.sender.collect(TICK_SECONDS)[0])
            raise
        finally:
            self.sender.close()
        self.appointment.problem = problem = self._problem()
        self.row.update(done=self.done, problem=problem)
        # A server that is shutting down leaves the rest to the next one.
        if self.appointment.background and (problem or not self._halted):
            self.row.update(background=False)

    def _loop(self) -> None:
        sender = self.sender
        while True:
            self._tick()
            self._top_up()
            if not self._halted:
                sender.send(self.slots)
            if not sender.in_flight and (self._halted or not sender.held):
                return
            answered, given_up = sender.collect(TICK_SECONDS)
            self._store(answered)
            for question, exchange in answered:
                self._read(question, exchange.response)
            # Its author may have been erased while the call was under way.
            forget_calls({question.answer.key_id for question, _ in answered})
            self.failures += [problem for _, problem in given_up]

    @property
    def _halted(self) -> bool:
        return self.stop.is_set() or self.relieved or bool(self.sender.fatal)

    def _problem(self) -> str:
        if self.sender.fatal or not self.failures:
            return self.sender.fatal
        return f"{len(self.failures):,} request(s) failed. {self.failures[-1]}"

    def _tick(self) -> None:
        if time.monotonic() < self.next_tick:
            return
        self.next_tick = time.monotonic() + TICK_SECONDS
        wanted = self.row.filter(background=True) if self.appointment.background else self.row
        appointed = wanted.update(done=self.done, total=max(self.done, self.total))
        self.relieved |= not (self.lease.renew() and appointed)
        self.on_progress(self.done)

    def _top_up(self) -> None:
        while not self._halted and self.sender.held < 2 * self.slots:
            if not (batch := next(self.key_batches, None)):
                return
            key_ids = list(free_keys(self.study).filter(pk__in=batch).values_list("pk", flat=True))
            unread = self.judge.calls.filter(key__in=key_ids, reading="")
            responses = {(call.key_id, call.digest): call.response for call in unread}
            for answer, case in cases_to_judge(free_items(self.study, self.judge, key_ids)):
                question = _Question(answer, case, answer.failures + 1)
                if response := responses.get((answer.key_id, answer.digest)):
                    self._read(question, response)
                else:
                    self.sender.add(question)
            self._tick()

    def _request(self, question: _Question) -> dict[str, Any]:
        messages = messages_for(question.case, question.attempt)
        return chat_request(self.judge.model, messages, self.sender.refused, temperature=0)

    def _store(self, answered: list[tuple[_Question, Exchange]]) -> None:
        calls = [self._call(question, exchange) for question, exchange in answered]
        deadline = time.monotonic() + DATABASE_PATIENCE_SECONDS
        while calls:
            try:
                # A conflict needs a lapsed lease; the other process's call then stands.
                JudgeCall.objects.bulk_create(calls, ignore_conflicts=True)
                return
            except OperationalError:
                if time.monotonic() > deadline:
                    raise
                close_old_connections()
                time.sleep(1)

    def _call(self, question: _Question, exchange: Exchange) -> JudgeCall:
        completion = read_completion(exchange.response)
        assert completion is not None, "only completions are answers"
        return JudgeCall(
            judge=self.judge,
            key_id=question.answer.key_id,
            digest=question.answer.digest,
            attempt=question.attempt,
            request=json.dumps(exchange.request),
            response=storable(exchange.response),
            model_returned=storable(completion.model)[:MAX_NAME_LENGTH],
            input_tokens=completion.input_tokens,
            output_tokens=completion.output_tokens,
        )

    def _read(self, question: _Question, response: str) -> None:
        completion = read_completion(response)
        verdict = read_verdict(question.case, completion) if completion else None
        self.judge.calls.filter(
            key=question.answer.key_id,
            digest=question.answer.digest,
            attempt=question.attempt,
            response=storable(response),
        ).update(reading=_READINGS[verdict])
        self.unreadable_in_a_row = self.unreadable_in_a_row + 1 if verdict is None else 0
        if self.unreadable_in_a_row >= UNREADABLE_IN_A_ROW:
            self.sender.fatal = (
                f"{UNREADABLE_IN_A_ROW} replies in a row from {self.judge} held no readable "
                "verdict. Choose a model that follows instructions better."
            )
        if verdict is None and question.attempt < ATTEMPTS:
            self.sender.add(replace(question, attempt=question.attempt + 1), first=True)
        else:
            self.done += 1
