"""Who holds one of a cohort's places, and how fast one network address may take them."""

import hashlib
import ipaddress
import secrets
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any

from django.conf import settings
from django.core.cache.backends.locmem import LocMemCache
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from participants.models import Enrolment, cohort_rules, study_rules
from studies.assignment.dealing import arm_at, free_seat
from studies.assignment.trials import allocation_of
from studies.models import Cohort, Respondent
from studies.sql import Prepared, PreparedUpdate

_LOCKED = Prepared(lambda pk: Cohort.objects.select_for_update(no_key=True).filter(pk=pk))
_SEEN = PreparedUpdate(
    lambda pk, now: (Enrolment.objects.filter(pk=pk, lapsed=False), {"last_seen": now})
)
_MARK_IDLE = PreparedUpdate(
    lambda cohort, idle_before: (
        Enrolment.objects.filter(
            lapsed=False,
            last_seen__lt=idle_before,
            respondent__in=Respondent.objects.filter(cohort=cohort, completed_at=None),
        ),
        {"lapsed": True},
    )
)
_LONG_AGO = datetime.fromtimestamp(0, UTC)
_SEEN_EVERY = timedelta(seconds=60)
WINDOW_SECONDS = 300
_KEY = secrets.token_bytes(32)
_joins = LocMemCache("joins", {"TIMEOUT": 2 * WINDOW_SECONDS, "OPTIONS": {"MAX_ENTRIES": 50_000}})


class CohortFull(Exception):
    pass


def lock_cohort(cohort: Cohort) -> None:
    """Without the lock, everyone who joins at the same moment sees the last place as free."""
    if not _LOCKED(cohort.pk):
        raise Cohort.DoesNotExist


def _holders(cohort: object, idle_before: object) -> QuerySet[Enrolment]:
    present = Enrolment.objects.filter(
        Q(respondent__cohort=cohort),
        respondent__preview=False,
        respondent__excluded="",
        state__in=[Enrolment.State.JOINING, Enrolment.State.TAKING_PART],
    )
    active = Q(lapsed=False, last_seen__gte=idle_before)
    return present.filter(active | Q(respondent__completed_at__isnull=False))


_OTHER_HOLDERS = Prepared(lambda cohort, idle, own: _holders(cohort, idle).exclude(pk=own))


def holders(cohort: Cohort) -> QuerySet[Enrolment]:
    """Previews hold no place, nor does anyone screened out, excluded, gone or idle too long."""
    return _holders(cohort.pk, _idle_before(cohort))


def is_full(cohort: Cohort, besides: int = 0) -> bool:
    """`besides` is the id of an enrolment that is not to be counted."""
    if cohort.places is None:
        return False
    return _OTHER_HOLDERS.count(cohort.pk, _idle_before(cohort), besides) >= cohort.places


def claim_place(cohort: Cohort, enrolment: Enrolment) -> bool:
    """Whether one is free. Call with the cohort locked. Marking the idle first means that one who
    comes back at this moment either renews their place before it is counted, or claims one too."""
    if cohort_rules(cohort).idle_minutes:
        _MARK_IDLE(cohort.pk, _idle_before(cohort))
    return not is_full(cohort, enrolment.pk)


def keep_place(cohort: Cohort, enrolment: Enrolment) -> bool:
    """Note that the person is here. False if they lost their place and no other is free."""
    now = timezone.now()
    if not enrolment.lapsed and enrolment.last_seen > now - _SEEN_EVERY:
        return True
    if _SEEN(enrolment.pk, now):
        return True
    row = Enrolment.objects.filter(pk=enrolment.pk)
    with transaction.atomic():
        lock_cohort(cohort)
        lost_place = row.filter(lapsed=True, respondent__preview=False).exists()
        if lost_place and not claim_place(cohort, enrolment):
            return False
        row.update(lapsed=False, last_seen=now)
    return True


def allocate(cohort: Cohort, preview: bool = False) -> dict[str, Any]:
    """The rotating form, seat and arm of one who is admitted now. Call with the cohort locked."""
    study = cohort.study
    allocation, forms = allocation_of(study), study_rules(study).forms
    if not (allocation.arms or allocation.deals):
        held = Counter(holders(cohort).values_list("form", flat=True) if forms else ())
        return {"form": min(range(1, forms + 1), key=held.__getitem__) if forms else None}
    # Previews hold no seat, but take them in turn, so that a researcher can try every arm.
    others = Enrolment.objects.filter(respondent__cohort=cohort, respondent__preview=True)
    taken = others if preview else holders(cohort)
    arms, seed = allocation.arms, f"{study.seed}/{cohort.name}"
    seat = free_seat(taken.values_list("seat", flat=True), arms, seed)
    return {
        "seat": seat,
        "arm": arm_at(arms, seed, seat).name if arms else "",
        "form": seat // (len(arms) or 1) % forms + 1 if forms else None,
    }


def _idle_before(cohort: Cohort) -> datetime:
    """Someone last seen before this has been idle too long."""
    minutes = cohort_rules(cohort).idle_minutes
    return timezone.now() - timedelta(minutes=minutes) if minutes else _LONG_AGO


def may_join(request: HttpRequest, cohort: Cohort) -> bool:
    """Count this attempt, and say whether it is within the limit. The address is never stored:
    its keyed hash stays in this process's memory for a few minutes."""
    if not settings.JOIN_LIMIT:
        return True
    source = f"{cohort.uuid}/{_network(request)}/{time.time() // WINDOW_SECONDS}"
    key = hashlib.blake2b(source.encode(), key=_KEY).hexdigest()
    _joins.add(key, 0)
    return bool(_joins.incr(key) <= settings.JOIN_LIMIT)


def _network(request: HttpRequest) -> str:
    """Each of our proxies appends one address. Whatever stands before theirs could be made up."""
    route = f"{request.headers.get('X-Forwarded-For', '')},{request.META.get('REMOTE_ADDR', '')}"
    hops = route.replace(",", " ").split()
    try:
        address = ipaddress.ip_address(hops[-settings.PROXIES - 1 :][0])
    except (IndexError, ValueError):
        return ""
    if isinstance(address, ipaddress.IPv6Address):
        # One household has a whole /64.
        return str(address.ipv4_mapped or int(address) >> 64)
    return str(address)
