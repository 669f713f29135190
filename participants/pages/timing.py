"""How long a step took, its time limit, and counts of leaving the tab and pasting.

The server stores the deadline, and an answer that reaches it by then is in time. One that arrives
later may still have been given in time: the person was offline, or we were slow or down. Such an
answer is kept and marked `maybe_late`. It is timed out only if it is known to be late.

A page carries the trial's counts so far and sends them back raised, so that a step which is sent
twice counts once.
"""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import Enum, auto

from django.core import signing
from django.core.signals import got_request_exception, request_finished, request_started
from django.db import transaction
from django.db.models import F
from django.dispatch import receiver
from django.http import QueryDict

from participants.models import Enrolment, StepEvent
from studies.models import Reply, Trial
from studies.protocol.fields import Response
from studies.replies import AnsweredDifferently, ShownTrial, Submission, store_replies
from studies.trial_table.replies import main_measure
from studies.trial_table.rows import Status
from tablefiles.cells import storable

GRACE_MS = 5000  # for the page to load and the answer to travel
SLOW_MS = 1000  # a request that takes longer may have kept others waiting
SENDING_COOKIE = "yoked_sending"
"""Set by the script from sending a form until the next page is there, as POSITION:MS_LEFT."""

_LONGEST_MS = 1000 * 60 * 60 * 24 * 365


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def whole_number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else None


def client_ms(text: str) -> int | None:
    return _plausible(whole_number(text))


def _plausible(milliseconds: int | None) -> int | None:
    return milliseconds if milliseconds is not None and 0 <= milliseconds <= _LONGEST_MS else None


@dataclass(frozen=True)
class Stamp:
    """Sent with a page and returned with its form. It proves that the step was shown, and when."""

    shown_at: int
    extra_ms: int = 0  # how much more time the page gave than the stored deadline left

    def signed(self, step: str) -> str:
        return signing.Signer(salt=f"shown/{step}").sign(f"{self.shown_at}+{self.extra_ms}")

    @classmethod
    def read(cls, step: str, signed: str) -> "Stamp | None":
        try:
            return cls(*map(int, signing.Signer(salt=f"shown/{step}").unsign(signed).split("+")))
        except signing.BadSignature:
            return None

    @property
    def server_ms(self) -> int | None:
        return _plausible(_delays.request_began - self.shown_at)


class _Delays:
    """When this process was in no state to take an answer. A request that waited in the web
    server's queue cannot see for how long, but it can see what it waited behind."""

    def __init__(self) -> None:
        self.request = threading.local()
        self.failed_at = now_ms()  # starting counts: whatever ran before has stopped
        self.slow = (0, 0)  # the start and end of the last run of slow requests

    @property
    def request_began(self) -> int:
        return getattr(self.request, "began", None) or now_ms()

    def held_up_since(self, shown_at: int) -> int | None:
        """The earliest moment at which the present request may have been sent, if we delayed it."""
        start, end = self.slow
        if self.failed_at > shown_at:
            return shown_at
        if end > max(shown_at, self.request_began - GRACE_MS):
            return max(shown_at, start)
        return None


_delays = _Delays()


@receiver(request_started)
def _note_start(**signal: object) -> None:
    _delays.request.began = now_ms()


@receiver(request_finished)
def _note_end(**signal: object) -> None:
    began, now = _delays.request_began, now_ms()
    _delays.request.began = None
    if now - began > SLOW_MS:
        start, end = _delays.slow
        _delays.slow = (min(start, began) if began <= end + SLOW_MS else began, now)


@receiver(got_request_exception)
def _note_failure(**signal: object) -> None:
    _delays.failed_at = now_ms()


class Punctuality(Enum):
    IN_TIME = auto()
    MAYBE_LATE = auto()
    LATE = auto()


@dataclass(frozen=True)
class Arrival:
    punctuality: Punctuality
    given_at: int  # as far as we can tell, and in the person's favour


@dataclass(frozen=True)
class Clock:
    """A time limit that is running. It covers every step up to the answer."""

    position: int
    deadline: int
    limit_ms: int

    @property
    def left_ms(self) -> int:
        return self.deadline - now_ms()

    def extra_ms(self, sending: str) -> int:
        """The time that the browser spent waiting for this page, going by its SENDING_COOKIE. An
        answer that uses it arrives after the deadline, so claiming it falsely earns a mark."""
        position, _, left = sending.partition(":")
        if whole_number(position) is None:
            return 0
        seen = int(position) == self.position
        due = min(self.limit_ms, whole_number(left) or 0) if seen else self.limit_ms
        return max(0, due - self.left_ms)

    def judge(self, stamp: Stamp, elapsed_ms: int | None, *, expired: bool) -> Arrival:
        """`elapsed_ms` and `expired` are the script's word on how long the page was in view."""
        arrived = _delays.request_began
        if expired and arrived > self.deadline - 1000:
            return Arrival(Punctuality.LATE, arrived)
        if arrived <= self.deadline + GRACE_MS:
            return Arrival(Punctuality.IN_TIME, arrived)
        if elapsed_ms is None:
            given_at = _delays.held_up_since(stamp.shown_at) or arrived
        else:
            given_at = stamp.shown_at + elapsed_ms - stamp.extra_ms
        possible = given_at <= self.deadline + GRACE_MS
        return Arrival(Punctuality.MAYBE_LATE if possible else Punctuality.LATE, given_at)


def start_clock(enrolment: Enrolment, shown: ShownTrial, seconds: int | None) -> None:
    position = shown.trial.position or 0
    if not seconds or enrolment.clock_position >= position or main_measure(shown.stored):
        return
    row = Enrolment.objects.filter(pk=enrolment.pk)
    with transaction.atomic():
        # The time is read only once the row is ours: waiting for it is not the person's time.
        if row.filter(clock_position__lt=position).update(clock_position=position):
            enrolment.clock_position = position
            enrolment.deadline = datetime.fromtimestamp(now_ms() / 1000 + seconds, UTC)
            row.update(deadline=enrolment.deadline)
        else:  # another tab started it
            enrolment.refresh_from_db(fields=["clock_position", "deadline"])


def running_clock(enrolment: Enrolment, shown: ShownTrial, seconds: int | None) -> Clock | None:
    timed = enrolment.clock_position == shown.trial.position and not main_measure(shown.stored)
    if not (timed and enrolment.deadline):
        return None
    deadline = round(1000 * enrolment.deadline.timestamp())
    return Clock(enrolment.clock_position, deadline, 1000 * (seconds or 0))


def give_back_delay(enrolment: Enrolment, arrival: Arrival) -> None:
    """After a step before the answer: the clock stood still while we took that step."""
    delay = now_ms() - arrival.given_at
    if delay > SLOW_MS and enrolment.deadline:
        row = Enrolment.objects.filter(pk=enrolment.pk, deadline=enrolment.deadline)
        row.update(deadline=F("deadline") + timedelta(milliseconds=delay))
        enrolment.refresh_from_db(fields=["clock_position", "deadline"])


def time_out(shown: ShownTrial, raw: str = "") -> None:
    """Close every step up to the answer. What was entered too late is kept as raw text."""
    with suppress(AnsweredDifferently):  # an answer from another tab came in time
        while main_measure(shown.stored) is None and (prompt := shown.prompt()):
            step = prompt.step.measure
            store_replies([Submission(shown, step, [Response(step, status=Status.TIMED_OUT)], raw)])
            raw = ""


def keep_beside_time_out(shown: ShownTrial, step: str, raw: str) -> None:
    """For an answer that turns up after another device has moved the person past its question."""
    blank = Reply.objects.filter(trial=shown.trial, measure=step, status=Status.TIMED_OUT, raw="")
    blank.update(raw=storable(raw))


def counts_so_far(trial: Trial, form: QueryDict) -> dict[str, int]:
    stored = dict(trial.events.values_list("kind", "count"))
    return {kind: max(stored.get(kind, 0), _sent(form, kind)) for kind in StepEvent.Kind.values}


def record_events(trial: Trial, form: QueryDict) -> None:
    for kind in StepEvent.Kind.values:
        if count := _sent(form, kind):
            trial.events.get_or_create(kind=kind, defaults={"count": count})
            trial.events.filter(kind=kind, count__lt=count).update(count=count)


def _sent(form: QueryDict, kind: str) -> int:
    return whole_number(form.get(kind, "")) or 0
