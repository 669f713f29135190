"""Send requests from threads: retry with backoff, and slow down when a server asks."""

import heapq
import itertools
import queue
import random
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from model_runs.chat.client import ChatClient, Exchange
from model_runs.chat.faults import Fault, Remedy

Job = TypeVar("Job")

FIRST_WAIT = 0.5
LONGEST_BACKOFF = 30.0
LONGEST_WAIT = 900.0
TRIES = {Remedy.RETRY: 7, Remedy.SLOW_DOWN: 25}
TRIES_BEFORE_ANY_SUCCESS = 5
FAILURES_IN_A_ROW = 8


@dataclass
class _Ticket(Generic[Job]):
    job: Job
    failures: int = 0
    epoch: int = 0  # how often the window had been cut when this was sent


class Sender(Generic[Job]):
    """All methods are for the thread that owns the database; the others only wait on HTTP."""

    def __init__(self, client: ChatClient, request_for: Callable[[Job], dict[str, Any]]) -> None:
        self.refused: set[str] = set()
        self.fatal = ""
        self.in_flight = 0
        self.closed_until = 0.0  # on the monotonic clock
        self._client = client
        self._request_for = request_for
        self._ready: deque[_Ticket[Job]] = deque()
        self._later: list[tuple[float, int, _Ticket[Job]]] = []
        self._serial = itertools.count()
        self._window = float("inf")
        self._epoch = 0
        self._succeeded = False
        self._failures_in_a_row = 0
        self._threads = 0
        self._outbox: queue.SimpleQueue[tuple[_Ticket[Job], dict[str, Any]] | None]
        self._inbox: queue.SimpleQueue[tuple[_Ticket[Job], Exchange | Fault | Exception]]
        self._outbox, self._inbox = queue.SimpleQueue(), queue.SimpleQueue()

    @property
    def held(self) -> int:
        return self.in_flight + len(self._ready) + len(self._later)

    def add(self, job: Job, *, first: bool = False) -> None:
        (self._ready.appendleft if first else self._ready.append)(_Ticket(job))

    def send(self, slots: int) -> None:
        """Start requests until this many are under way, or fewer if the server pushes back."""
        now = time.monotonic()
        while self._later and self._later[0][0] <= now:
            self._ready.appendleft(heapq.heappop(self._later)[2])
        if self.fatal or now < self.closed_until:
            return
        # A request that is waiting to be retried keeps its slot, so an outage cannot use up trials.
        while self._ready and self.in_flight + 1 <= min(slots - len(self._later), self._window):
            ticket = self._ready.popleft()
            ticket.epoch = self._epoch
            self._outbox.put((ticket, self._request_for(ticket.job)))
            self.in_flight += 1
            if self._threads < self.in_flight:
                self._threads += 1
                threading.Thread(target=self._serve, daemon=True).start()

    def collect(self, timeout: float) -> tuple[list[tuple[Job, Exchange]], list[tuple[Job, str]]]:
        """Wait for a result. Returns the jobs that were answered and those given up, with why."""
        answered, given_up = [], []
        for ticket, result in self._results(timeout):
            if isinstance(result, Exchange):
                self._succeeded, self._failures_in_a_row = True, 0
                self._window += 1 / self._window
                answered.append((ticket.job, result))
            elif isinstance(result, Exception):
                self.fatal = self._client.provider.scrub(f"A request could not be made: {result!r}")
            elif not self._recover(ticket, result):
                given_up.append((ticket.job, result.message))
            self.in_flight -= 1
        return answered, given_up

    def close(self) -> None:
        for _ in range(self._threads):
            self._outbox.put(None)

    def _results(self, timeout: float) -> list[tuple[_Ticket[Job], Exchange | Fault | Exception]]:
        if self._later:
            timeout = min(timeout, max(0.01, self._later[0][0] - time.monotonic()))
        try:
            results = [self._inbox.get(timeout=timeout)]
        except queue.Empty:
            return []
        return results + [self._inbox.get() for _ in range(self._inbox.qsize())]

    def _recover(self, ticket: _Ticket[Job], fault: Fault) -> bool:
        """Act on a fault. False if the job is given up."""
        ticket.failures += 1
        if fault.remedy is Remedy.STOP:
            self.fatal = fault.message
        elif fault.remedy is Remedy.DROP_PARAMETER:
            self.refused.add(fault.parameter)
            self._ready.appendleft(_Ticket(ticket.job))
        elif (fault.wait or 0) > LONGEST_WAIT:
            self.fatal = (
                f"{fault.message} It asks for a wait of over {LONGEST_WAIT / 60:.0f} minutes."
            )
        elif ticket.failures < self._tries(fault.remedy):
            self._back_off(ticket, fault)
        else:
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= FAILURES_IN_A_ROW:
                self.fatal = fault.message
            return False
        return True

    def _tries(self, remedy: Remedy) -> int:
        if remedy is Remedy.RETRY and not self._succeeded:
            return TRIES_BEFORE_ANY_SUCCESS
        return TRIES.get(remedy, 1)

    def _back_off(self, ticket: _Ticket[Job], fault: Fault) -> None:
        now = time.monotonic()
        if fault.wait is None:
            ceiling = min(LONGEST_BACKOFF, FIRST_WAIT * 2 ** (ticket.failures - 1))
            wait = ceiling * random.uniform(0.5, 1)
        else:
            self.closed_until = max(self.closed_until, now + fault.wait)
            wait = fault.wait + FIRST_WAIT * random.uniform(0, 0.5)
        # One burst of 429s halves the window once, not once for each request in it.
        if fault.remedy is Remedy.SLOW_DOWN and ticket.epoch == self._epoch:
            self._window = max(1.0, min(self._window, self.in_flight) / 2)
            self._epoch += 1
        heapq.heappush(self._later, (now + wait, next(self._serial), ticket))

    def _serve(self) -> None:
        while work := self._outbox.get():
            ticket, request = work
            try:
                self._inbox.put((ticket, self._client.send(request)))
            except Exception as error:  # reported by `collect`, which would otherwise wait for ever
                self._inbox.put((ticket, error))
