"""The one loop that puts a job's questions to a provider and stores what comes back."""

import time
from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import suppress
from typing import Generic

from django.db import transaction

from model_runs.chat.client import ChatClient
from model_runs.chat.completion import Exchange, Request, Retake, limit_parameter
from model_runs.chat.limits import Allowance
from model_runs.chat.pacing import Q, Sender
from model_runs.chat.shortening import EarlierTurn
from model_runs.models import ModelJob
from model_runs.providers import find_provider
from studies.jobs.work import DATABASE_AWAY, Later, Work
from tablefiles.errors import InputError
from tablefiles.wording import counted

TICK_SECONDS = 0.5
LULL_SECONDS = 0.01
PATIENCE_AT_EXIT_SECONDS = 120
"""How long a process that is asked to stop waits for the database, to store paid replies."""

UNREADABLE_IN_A_ROW = 20


class Questions(ABC, Generic[Q]):
    """What a job has to ask a model, and what it does with the replies."""

    keeps_retakes = False
    """Whether it stores a cut-off reply and asks again itself. Otherwise it never sees one that
    is asked again."""

    reads_together = False
    """Whether replies may wait to be read with later ones. No slot is refilled during a reading,
    and much of its work is the same for one reply or many."""

    def __init__(self) -> None:
        self.failures: list[str] = []
        self.unreadable = 0  # replies in a row

    @abstractmethod
    def take(self, count: int) -> list[Q] | None:
        """About this many further questions, or None if there are no more at present."""

    @abstractmethod
    def request(self, question: Q, refused: Collection[str]) -> Request: ...

    @abstractmethod
    def store(self, answered: list[tuple[Q, Exchange]]) -> None:
        """Write the replies, inside a transaction that may be rolled back and repeated."""

    @abstractmethod
    def read(self, answered: list[tuple[Q, Exchange]]) -> list[Q]:
        """Act on stored replies, and return the questions that follow from them."""

    @abstractmethod
    def progress(self) -> tuple[int, int]:
        """How much is done, and the total."""

    def retake(self, question: Q) -> Retake | None:
        """For a job that `keeps_retakes`: the one that this question is."""
        return None

    def earlier_turn(self, question: Q) -> EarlierTurn | None:
        """For a question that continues a chat."""
        return None

    def give_up(self, question: Q, problem: str) -> None:
        self.failures.append(problem)

    def check_readable(self, readable: bool, replies_from: str) -> None:
        """Stop paying a model that does not answer in the form that it is asked to."""
        self.unreadable = 0 if readable else self.unreadable + 1
        if self.unreadable >= UNREADABLE_IN_A_ROW:
            raise InputError(
                f"{UNREADABLE_IN_A_ROW} replies in a row from {replies_from} could not be used. "
                "Choose a model that follows instructions better."
            )


def ask_model(work: Work, limits: ModelJob, provider: str, questions: Questions[Q]) -> None:
    """Send the questions until none is left or the work is stopping. A fault that lasts, or a
    cap, raises InputError. In every case the requests under way are waited for and stored."""
    with ChatClient(find_provider(provider)) as client:
        sender: Sender[Q] = Sender(client, limits.ceiling, questions.keeps_retakes)
        allowance = Allowance(work.claim, limits, client.provider)
        try:
            _Loop(work, questions, sender, allowance).run()
        finally:
            sender.close()
            with suppress(*DATABASE_AWAY):
                allowance.close()
    if questions.failures and not work.stopping:
        raise InputError(
            f"{counted(len(questions.failures), 'request')} failed. {questions.failures[-1]}"
        )


class _Loop(Generic[Q]):
    def __init__(
        self, work: Work, questions: Questions[Q], sender: Sender[Q], allowance: Allowance
    ) -> None:
        self.work, self.questions, self.sender, self.allowance = work, questions, sender, allowance
        self.unstored: list[tuple[Q, Exchange]] = []
        self.unread: list[tuple[Q, Exchange]] = []  # stored
        self.error: Exception | None = None  # the first; nothing more is sent after it
        self.exhausted = False  # no further question was there when we last looked
        self.next_tick = 0.0

    def run(self) -> None:
        disturbed, last_success = False, time.monotonic()
        while not self._finished:
            try:
                self._step()
                last_success = time.monotonic()
            except DATABASE_AWAY:
                disturbed = True
                self.work.wait_for_database()
                patient = self._unsettled and time.monotonic() < (
                    last_success + PATIENCE_AT_EXIT_SECONDS
                )
                if self.work.interrupted and not patient:
                    raise
            except Exception as error:
                self.error = self.error or error
        if self.error:
            raise self.error
        self.allowance.refresh(self.sender.refused)
        self.work.progress(*self.questions.progress())
        if problem := self.sender.fatal or self.allowance.cap_reached:
            raise InputError(problem)
        if disturbed:  # questions may have been dropped, which a fresh start finds again
            raise Later(0)

    @property
    def _halted(self) -> bool:
        stopped = self.error or self.sender.fatal or self.allowance.cap_reached
        return bool(stopped) or self.work.interrupted

    @property
    def _unsettled(self) -> bool:
        return bool(self.sender.in_flight or self.allowance.reserved)

    @property
    def _finished(self) -> bool:
        if self._unsettled or self.unread:
            return False
        return self._halted or (self.exhausted and not self.sender.held)

    def _step(self) -> None:
        sender = self.sender
        if not self.error:
            self._tick()
            self._top_up()
        self._store_and_send()
        if self._finished:
            return
        self.unstored, given_up = sender.collect(LULL_SECONDS if self.unread else TICK_SECONDS)
        is_lull = not self.unstored
        self._store_and_send()
        if is_lull:
            self._read()
        for question, problem in given_up:
            self.questions.give_up(question, problem)

    def _tick(self) -> None:
        sender, allowance, now = self.sender, self.allowance, time.monotonic()
        if now < self.next_tick:
            return
        self.next_tick = now + TICK_SECONDS
        if (
            allowance.provider.stored
            and find_provider(allowance.provider.name) != allowance.provider
        ):
            raise Later(0)  # an administrator has changed it, so start afresh
        allowance.refresh(sender.refused)
        left = sender.held + len(self.unread)
        wanted = left if self.exhausted else allowance.limits.concurrency
        wait = allowance.take_slots(wanted, sender.in_flight, sender.closed_until - now)
        sender.closed_until = max(sender.closed_until, now + wait)
        self.exhausted = False
        self.work.progress(*self.questions.progress(), allowance.report(sender.hold_up()))

    def _top_up(self) -> None:
        """Hold about twice the slots, so that a freed slot never waits for the database."""
        slots = max(1, self.allowance.slots)
        while not (self.work.stopping or self._halted or self.exhausted):
            if self.sender.held >= 1.5 * slots:
                return
            taken = self.questions.take(2 * slots - self.sender.held)
            self.exhausted = taken is None
            for question in taken or ():
                self.sender.add(question)

    def _store_and_send(self) -> None:
        """A slot is used again only once its reply is stored, so a kill costs no more than the
        slots."""
        sender, allowance, answered = self.sender, self.allowance, self.unstored
        read_first = answered and self.questions.unreadable  # these replies may end the job
        hold_back = self.work.stopping or self._halted or read_first
        wanted = [] if hold_back else sender.next_up(allowance.slots)
        for ticket in wanted:
            ticket.request = self.questions.request(ticket.question, sender.refused)
            ticket.earlier = self.questions.earlier_turn(ticket.question)
            ticket.retake = ticket.retake or self.questions.retake(ticket.question)
            if ticket.retake:
                ticket.request |= limit_parameter(ticket.retake.limit, sender.refused)
        if not (wanted or allowance.reserved != sender.in_flight):
            return
        try:
            with self.work.saving():
                if answered:
                    self.questions.store(answered)
                allowance.count(sender.paid, sender.unanswered)
                allowed = allowance.reserve(sender.reserved, wanted)
        except DATABASE_AWAY:
            raise
        except Exception as error:
            # The replies cannot be kept, as when another worker has taken over. They were paid for.
            self.error, answered = self.error or error, []
            with transaction.atomic():
                allowance.count(sender.paid, sender.unanswered)
                allowed = allowance.reserve(sender.reserved, [])
        allowance.counted += len(sender.paid) + len(sender.unanswered)
        self.unstored, sender.paid, sender.unanswered = [], [], []
        sender.send(allowed)
        allowance.reserved = sender.in_flight
        self.unread += answered
        if not self.questions.reads_together or len(self.unread) >= allowance.slots // 4:
            self._read()

    def _read(self) -> None:
        answered, self.unread = self.unread, []
        for question in self.questions.read(answered) if answered else ():
            self.sender.add(question, first=True)
