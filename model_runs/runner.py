"""Work on a run until it is done, stopped or paused. Any number of workers may do so at once."""

import threading
import time
from collections.abc import Callable

from django.db import OperationalError, close_old_connections

from model_runs import leases
from model_runs.budget import affordable_calls, cap_message
from model_runs.calls import advance, store_calls
from model_runs.chat.client import ChatClient, Exchange
from model_runs.chat.pacing import Sender
from model_runs.models import Run, Worker
from model_runs.providers import find_provider
from model_runs.runs import settle, stop_run
from model_runs.turns import Turn, model_trials, request_for
from studies.models import Trial
from studies.replies import AnsweredDifferently

TICK_SECONDS = 0.5
DATABASE_PATIENCE_SECONDS = 120
_CHANGING = [
    "state",
    "concurrency",
    "max_cost",
    "max_total_tokens",
    "input_price",
    "output_price",
    "call_count",
    "input_tokens",
    "output_tokens",
    "refused_parameters",
]


def work(
    run_id: int,
    stop: threading.Event | None = None,
    on_tick: Callable[[Run], None] = lambda run: None,
) -> None:
    """Returns when nothing is left that this worker could take. Once `stop` is set it sends
    nothing more, and stores the calls under way before it returns."""
    run = Run.objects.select_related("study").get(pk=run_id)
    if run.state != Run.State.ACTIVE:
        return
    with ChatClient(find_provider(run.provider)) as client:
        leases.remove_dead_workers()
        worker = leases.register(run)
        shift = _Shift(worker, client, stop or threading.Event(), on_tick)
        try:
            shift.work()
        finally:
            shift.sender.close()
            Worker.objects.filter(pk=worker.pk).delete()
    settle(run)


class _Shift:
    def __init__(
        self,
        worker: Worker,
        client: ChatClient,
        stop: threading.Event,
        on_tick: Callable[[Run], None],
    ) -> None:
        self.worker, self.run, self.provider = worker, worker.run, client.provider
        self.stop, self.on_tick = stop, on_tick
        self.sender: Sender[Turn] = Sender(client, self._request)
        self.slots = 0
        self.next_tick = 0.0
        self.exhausted = False  # no unclaimed trial was left when we last looked
        self.displaced = False  # another worker may hold our trials

    def work(self) -> None:
        try:
            self._loop()
        except BaseException as error:
            # Whatever went wrong, the calls under way are paid for. Only Ctrl-C abandons them.
            while self.sender.in_flight and not isinstance(error, KeyboardInterrupt):
                self._store(self.sender.collect(TICK_SECONDS)[0])
            raise
        self._tick()

    def _loop(self) -> None:
        sender = self.sender
        while True:
            if time.monotonic() >= self.next_tick or sender.fatal:
                self._tick()
            self._top_up()
            self._send()
            if not sender.in_flight and (self._halted or (self.exhausted and not sender.held)):
                return
            answered, given_up = sender.collect(TICK_SECONDS)
            self._store(answered)
            self._send()  # before reading, but only now: a kill must cost no more than the slots
            self._read(answered)
            for turn, problem in given_up:
                leases.set_aside(self.worker, [turn.trial.shown.trial.pk], problem)

    @property
    def _halted(self) -> bool:
        return self.stop.is_set() or self.displaced or self.run.state != Run.State.ACTIVE

    def _request(self, turn: Turn) -> dict[str, object]:
        return request_for(self.run, turn, self.sender.refused)

    def _send(self) -> None:
        if self._halted:
            return
        affordable = affordable_calls(self.run)
        if affordable == 0 and self.sender.held and not self.sender.in_flight:
            stop_run(self.run, cap_message(self.run))
        self.sender.send(self.slots if affordable is None else min(self.slots, affordable))

    def _top_up(self) -> None:
        """Hold about twice the slots, so that a freed slot never waits for the database."""
        while not (self._halted or self.exhausted) and self.sender.held < 1.5 * max(1, self.slots):
            trial_ids = leases.claim(self.worker, 2 * max(1, self.slots) - self.sender.held)
            self.exhausted = not trial_ids
            trials = model_trials(Trial.objects.filter(pk__in=trial_ids).order_by("position"))
            for turn in advance(trials):
                self.sender.add(turn)

    def _store(self, answered: list[tuple[Turn, Exchange]]) -> None:
        """These are paid for, so a database that is restarting or full is waited for."""
        deadline = time.monotonic() + DATABASE_PATIENCE_SECONDS
        while answered:
            try:
                return store_calls(self.run, answered)
            except OperationalError:
                if time.monotonic() > deadline:
                    raise
                close_old_connections()
                time.sleep(1)

    def _read(self, answered: list[tuple[Turn, Exchange]]) -> None:
        if self.displaced:
            return
        try:
            for turn in advance(turn.trial for turn, _ in answered):
                self.sender.add(turn, first=True)
        except AnsweredDifferently:
            self.displaced = True

    def _tick(self) -> None:
        sender, run, now = self.sender, self.run, time.monotonic()
        self.next_tick = now + TICK_SECONDS
        if sender.fatal:
            stop_run(run, sender.fatal)
        run.refresh_from_db(fields=_CHANGING)
        if sender.refused - set(run.refused_parameters):
            run.refused_parameters = sorted(sender.refused | set(run.refused_parameters))
            run.save(update_fields=["refused_parameters"])
        sender.refused |= set(run.refused_parameters)

        leases.release_done(self.worker)
        wanted = sender.held if self.exhausted else run.concurrency
        wait = sender.closed_until - now
        try:
            share = leases.renew(self.worker, self.provider, sender.in_flight, wanted, wait)
        except leases.LeaseLost:
            self.displaced = True
            return
        leases.remove_dead_workers()
        self.slots, self.exhausted = share.slots, False
        sender.closed_until = max(sender.closed_until, now + share.wait)
        self.on_tick(run)
