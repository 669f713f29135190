"""Keep all workers together within a job's caps and a provider's limit, through the database.

A request is reserved before it is sent, at the most that it could cost. Under a cap, a reply that
has no limit is given one. Requests run side by side while all their reservations fit. After that
they go one at a time, each limited to what the cap leaves.
"""

import json
import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Greatest, Now

from model_runs.chat import attachments
from model_runs.chat.completion import Exchange, Request, Retake, reply_limit
from model_runs.chat.cut_off import USUAL_REPLY_LIMIT
from model_runs.chat.faults import Delay, HoldUp
from model_runs.models import LIMITS, ModelJob, ProviderGate, Share
from model_runs.providers import Provider
from studies.jobs.models import Claim, in_seconds
from studies.setting_fields import SettingError, checked_values, values_of
from studies.sql import PreparedUpdate
from tablefiles.errors import InputError
from tablefiles.limits import MAX_NAME_LENGTH
from tablefiles.wording import counted

_COUNTS = ("call_count", "input_tokens", "output_tokens", "longest_input", "longest_output")
_NEAR_CAP = "Fewer requests are under way than allowed, so that together they cannot pass the cap."
# A slot stands empty while these run.
_COUNT = PreparedUpdate(
    lambda pk, before, now: (Share.objects.filter(pk=pk, counted=before), {"counted": now})
)
_RESERVE = PreparedUpdate(lambda pk, *most: (Share.objects.filter(pk=pk), _columns(Spend(*most))))


@dataclass(frozen=True)
class Spend:
    calls: int = 0
    tokens: int = 0
    cost: float = 0.0

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(self.calls + other.calls, self.tokens + other.tokens, self.cost + other.cost)


@dataclass(eq=False, kw_only=True)
class Reservation:
    """A request, and the most that it could cost."""

    request: Request = field(default_factory=dict)
    most: Spend = Spend()
    cap_limit: int | None = None  # on the reply, if the cap asks for one, or for a lower one
    rejected_limit: float = math.inf  # more than the server allows, so that no reply reaches it
    retake: Retake | None = None


def money(amount: float) -> str:
    """To the cent, or a smaller amount to two figures."""
    places = 2 if amount >= 0.1 or amount <= 0 else 1 - math.floor(math.log10(amount))
    whole, _, fraction = f"{amount:,.{places}f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


def check_limits(limits: ModelJob, model: str) -> None:
    """Refuse a faulty model id, a limit that is out of range, or a cap that could not be kept."""
    if not 0 < len(model) <= MAX_NAME_LENGTH or not model.isprintable():
        fault = f"A model's id has from 1 to {MAX_NAME_LENGTH} printable characters."
        raise SettingError(model=fault)
    checked_values(values_of(limits, LIMITS), LIMITS)
    if limits.max_cost is not None and limits.cost is None:
        raise InputError("A spending cap needs both the input price and the output price.")


def usage_of(limits: ModelJob) -> str:
    """What the job has spent, in words."""
    rows, lost = limits.under_same_cap(), _lost(limits)
    priced = all(row.cost is not None for row in rows)

    def amount(spend: Spend) -> str:
        cost = f", cost {money(spend.cost)}" if priced else ""
        return f"{spend.tokens:,} tokens{cost}"

    answered = _answered(rows)
    usage = f"{counted(answered.calls, 'call')}, {amount(answered)}"
    if lost.calls:
        usage += f", and {counted(lost.calls, 'call')} that got no reply but may be charged for"
        if limits.capped:
            usage += f" (at most {amount(lost)})"
    return usage


def spent_by(limits: ModelJob) -> Spend:
    """All that counts against the cap, but for the requests under way."""
    return _answered(limits.under_same_cap()) + _lost(limits)


def fits(limits: ModelJob, spend: Spend) -> bool:
    too_long = limits.max_total_tokens is not None and spend.tokens > limits.max_total_tokens
    too_dear = limits.max_cost is not None and round(spend.cost, 9) > limits.max_cost
    return not (too_long or too_dear)


def most_spend(limits: ModelJob, request: Request, reply_tokens: int | None = None) -> Spend:
    """With a reply of this length, or else of the request's limit. No token is under a byte."""
    size = len(json.dumps(request, ensure_ascii=False).encode(errors="replace"))
    size += attachments.MOST_TOKENS * attachments.attached(request)
    asked = max(size, limits.longest_input)  # a server may add a prompt of its own
    said = (reply_limit(request) or 0) if reply_tokens is None else reply_tokens
    return Spend(1, asked + said, limits.markup * (limits.cost_of(asked, said) or 0))


def cap_message(limits: ModelJob, spent: Spend, next_call: Spend) -> str:
    cap = limits.max_total_tokens
    advice = "That counts calls with no reply. Raise it." if _lost(limits).calls else "Raise it."
    if cap is not None and (spent + next_call).tokens > cap:
        return (
            f"The cap of {cap:,} tokens is reached: {spent.tokens:,} are used, and the next call "
            f"could use {next_call.tokens:,}. {advice}"
        )
    return (
        f"The spending cap of {money(limits.max_cost or 0)} is reached: {money(spent.cost)} is "
        f"spent, and the next call could cost {money(next_call.cost)}. {advice}"
    )


def is_about_cap(problem: str) -> bool:
    """Whether `cap_message` wrote this."""
    return problem.startswith(("The cap of ", "The spending cap of "))


def count_calls(limits: ModelJob, exchanges: Sequence[Exchange]) -> None:
    """Add these calls to the stored spend. Several workers may do so at once."""
    asked = [exchange.input_tokens for exchange in exchanges]
    said = [exchange.output_tokens for exchange in exchanges]
    longest = max(asked, default=0), max(said, default=0)
    _counting(type(limits))(limits.pk, len(exchanges), sum(asked), sum(said), *longest)


@cache
def _counting(model: Any) -> PreparedUpdate:
    return PreparedUpdate(
        lambda pk, calls, asked, said, longest_asked, longest_said: (
            model._default_manager.filter(pk=pk),
            {
                "call_count": F("call_count") + calls,
                "input_tokens": F("input_tokens") + asked,
                "output_tokens": F("output_tokens") + said,
                "longest_input": Greatest("longest_input", longest_asked),
                "longest_output": Greatest("longest_output", longest_said),
            },
        )
    )


class Allowance:
    """What one worker may send. It stands for that worker's Share row."""

    def __init__(self, claim: Claim, limits: ModelJob, provider: Provider) -> None:
        self.limits, self.provider = limits, provider
        self.slots = 0
        self.reserved = 0  # how many requests the row says are under way
        self.counted = 0  # how many of this worker's calls are known to be in the spend
        self.waiting = ""
        self.cap_reached = ""
        self._queued: HoldUp | None = None
        self._reported: HoldUp | None = None
        ProviderGate.objects.get_or_create(name=provider.name)
        Share.objects.filter(job=claim.job_id, claim=None, calls=0).delete()
        share = Share.objects.create(job_id=claim.job_id, claim=claim, provider=provider.name)
        self._share_id, self._row = share.pk, Share.objects.filter(pk=share.pk)
        self._others = Share.objects.exclude(pk=share.pk).exclude(claim=None)

    def refresh(self, refused: set[str]) -> None:
        """Read the limits, which a researcher may change at any time, and pool what the server
        has refused."""
        limits = self.limits
        limits.refresh_from_db(fields=[*LIMITS, *_COUNTS, "refused_parameters"])
        known = set(limits.refused_parameters)
        refused.update(known)
        if refused != known:
            _stored(limits).update(refused_parameters=sorted(refused))

    @transaction.atomic
    def take_slots(self, wanted: int, in_flight: int, wait: float) -> float:
        """Take a fair part of the job's and the provider's concurrency. Slots move only once their
        holder has given them up, so the limits hold at every moment. `wait` is how long the
        provider has told this worker to wait; the result is how long it has told any."""
        gates = ProviderGate.objects.filter(name=self.provider.name)
        gate = gates.select_for_update().annotate(now=Now()).get()
        taken = list(self._others.filter(provider=self.provider.name).values_list("job", "slots"))
        same_job = [slots for job_id, slots in taken if job_id == self.limits.job_id]
        self.slots = min(wanted, _part(self.limits.concurrency, same_job))
        if self.provider.concurrency:
            part = _part(self.provider.concurrency, [slots for _, slots in taken])
            self.slots = min(self.slots, part)
            self._queued = None if part or any(same_job) else self._queued or self._turn_to_come()
        self._row.update(slots=max(self.slots, in_flight))
        shared_wait = (gate.closed_until - gate.now).total_seconds() if gate.closed_until else 0.0
        if wait > max(0.0, shared_wait):
            gates.update(closed_until=in_seconds(wait))
        return max(0.0, shared_wait)

    def report(self, at_provider: HoldUp | None) -> str:
        """Store what holds this worker up, for `state_of`, and return it in words."""
        hold_up = at_provider or self._queued
        if hold_up != self._reported:
            since = in_seconds(hold_up.since - time.monotonic()) if hold_up else None
            delay, reason = (hold_up.delay, hold_up.reason) if hold_up else ("", "")
            self._row.update(delay=delay, reason=reason, delayed_since=since)
            self._reported = hold_up
        return hold_up.reason if hold_up else self.waiting

    def _turn_to_come(self) -> HoldUp:
        reason = (
            f"Other work is using all the requests that provider {self.provider.name} may have "
            "at once. This goes on when some are free. To allow more, raise "
            f"{self.provider.setting('concurrency')}."
        )
        return HoldUp(Delay.QUEUED, reason, time.monotonic())

    def count(self, answered: Sequence[Exchange], unanswered: Sequence[Spend]) -> None:
        """Add these calls to the spend. It belongs in a transaction, and may be repeated if it is
        unknown whether that committed."""
        counted = self.counted + len(answered) + len(unanswered)
        if (answered or unanswered) and _COUNT(self._share_id, self.counted, counted):
            count_calls(self.limits, answered)
            if unanswered:
                Share.objects.create(job_id=self.limits.job_id, **_columns(_total(unanswered)))

    def reserve(self, in_flight: list[Spend], wanted: Sequence[Reservation]) -> int:
        """Return how many of the wanted requests may be sent. It belongs in a transaction."""
        allowed = self._within_cap(in_flight, wanted) if wanted else []
        most = _total([*in_flight, *(each.most for each in allowed)])
        _RESERVE(self._share_id, most.calls, most.tokens, most.cost)
        self.waiting = _NEAR_CAP if len(allowed) < len(wanted) else ""
        return len(allowed)

    def close(self) -> None:
        self._row.filter(calls=0).delete()

    def _within_cap(
        self, in_flight: list[Spend], wanted: Sequence[Reservation]
    ) -> Sequence[Reservation]:
        limits = self.limits
        under_way = taken = Spend()
        if limits.capped:
            # The lock makes workers reserve in turn, each seeing what the one before has reserved.
            locked = _stored(limits).select_for_update(no_key=True)
            limits.refresh_from_db(fields=[*LIMITS, *_COUNTS], from_queryset=locked)
            # Read before the lost calls: a claim removed in between counts twice, not never.
            under_way = _reserved_by(self._others.filter(job=limits.job_id)) + _total(in_flight)
            taken = spent_by(limits) + under_way
        usual = max(USUAL_REPLY_LIMIT, min(limits.ceiling, 2 * limits.longest_output))
        for number, each in enumerate(wanted):
            own, room = reply_limit(each.request), reply_room(limits, taken, each.request)
            alone = not (number or under_way.calls)
            # A reply that is likely to be cut off is not worth buying.
            least = own or (max(1, limits.longest_output) if alone else usual)
            if alone and own and each.retake:
                least = min(own, 2 * each.retake.reached + 1)
            if room < least:
                if alone:
                    next_call = most_spend(limits, each.request, least)
                    self.cap_reached = cap_message(limits, taken, next_call)
                return wanted[:number]
            limit = int(min(room, own or usual))
            needs_limit = limit != own and room < math.inf and limit < each.rejected_limit
            each.cap_limit = limit if needs_limit else None
            each.most = most_spend(limits, each.request, limit)
            taken += each.most
        return wanted


def reply_room(limits: ModelJob, taken: Spend, request: Request) -> float:
    """How many tokens of reply to this request the caps leave room for."""
    total = taken + most_spend(limits, request, 0)
    rooms = [math.inf if fits(limits, total) else 0]
    if limits.max_total_tokens is not None:
        rooms.append(limits.max_total_tokens - total.tokens)
    if limits.max_cost is not None and limits.output_price:
        price = limits.markup * limits.output_price
        rooms.append(round((limits.max_cost - total.cost) * 1e6 / price, 6))
    return min(rooms)


def _stored(limits: ModelJob) -> QuerySet[ModelJob]:
    return type(limits)._default_manager.filter(pk=limits.pk)


def _total(spends: Iterable[Spend]) -> Spend:
    calls, tokens, cost = 0, 0, 0.0
    for each in spends:
        calls, tokens, cost = calls + each.calls, tokens + each.tokens, cost + each.cost
    return Spend(calls, tokens, cost)


def _answered(rows: list[ModelJob]) -> Spend:
    return _total(
        Spend(row.call_count, row.input_tokens + row.output_tokens, row.cost or 0) for row in rows
    )


def _lost(limits: ModelJob) -> Spend:
    if limits.pk is None:
        return Spend()
    return _reserved_by(Share.objects.filter(job=limits.job_id, claim=None))


def _reserved_by(shares: QuerySet[Share]) -> Spend:
    return _total(Spend(*row) for row in shares.values_list("calls", "most_tokens", "most_cost"))


def _columns(spend: Spend) -> dict[str, float]:
    return {"calls": spend.calls, "most_tokens": spend.tokens, "most_cost": spend.cost}


def _part(limit: int, others: list[int]) -> int:
    return max(0, min(math.ceil(limit / (len(others) + 1)), limit - sum(others)))
