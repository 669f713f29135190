"""Grant SONA credit to each person who has finished, whether or not they saw the last page."""

from datetime import timedelta

from django.db.models import F, QuerySet
from django.utils import timezone

from participants.recruitment.completers import completers
from participants.recruitment.fetching import Unreachable
from participants.recruitment.models import Credit, Listing
from participants.recruitment.sona import CreditAddress, Refused, request_credit
from studies.jobs.kinds import periodic
from studies.models import Cohort

LEASE = timedelta(minutes=2)  # well above the time that one request can take
FIRST_WAIT = timedelta(seconds=30)
LONGEST_WAIT = timedelta(hours=1)
TRIES_IF_REFUSED = 3
PER_ROUND = 50


def earned_credits() -> QuerySet[Credit]:
    return Credit.objects.filter(recruit__enrolment__in=completers())


@periodic(seconds=3)
def grant_due_credits() -> None:
    due = Credit.objects.filter(
        state=Credit.State.PENDING,
        due_at__lte=timezone.now(),
        recruit__enrolment__respondent__completed_at__isnull=False,
    )
    if not due.exists():
        return
    rows = (due & earned_credits()).select_related("recruit__enrolment__respondent")
    for credit in rows.order_by("due_at")[:PER_ROUND]:
        # Of two servers that read the same row, only one can move its time on.
        claimed = Credit.objects.filter(
            pk=credit.pk, state=Credit.State.PENDING, due_at=credit.due_at
        ).update(due_at=timezone.now() + LEASE, attempts=F("attempts") + 1)
        if claimed:
            _attempt(credit)


def retry_credits(cohort: Cohort) -> int:
    """Ask again now for every credit whose last request failed."""
    failed = Credit.objects.filter(recruit__enrolment__respondent__cohort=cohort).exclude(fault="")
    return failed.update(state=Credit.State.PENDING, attempts=0, due_at=timezone.now(), fault="")


def _attempt(credit: Credit) -> None:
    listing = Listing.objects.get(cohort=credit.recruit.enrolment.respondent.cohort_id)
    address = CreditAddress(listing.sona_site, listing.experiment_id, listing.credit_token)
    row = Credit.objects.filter(pk=credit.pk).exclude(state=Credit.State.GRANTED)
    row.update(fault="")  # a request under way is not one that `retry_credits` may repeat
    wait = min(FIRST_WAIT * 2 ** min(credit.attempts, 10), LONGEST_WAIT)
    try:
        request_credit(address, credit.recruit.person_id)
    except Unreachable as error:
        row.update(due_at=timezone.now() + wait, fault=f"SONA could not be reached: {error}.")
    except Refused as error:
        again = credit.attempts + 1 < TRIES_IF_REFUSED
        state = Credit.State.PENDING if again else Credit.State.REFUSED
        row.update(state=state, due_at=timezone.now() + wait, fault=f"Refused: {error}")
    else:
        row.update(state=Credit.State.GRANTED)
