"""Ask a service to credit each person who has finished, whether or not they saw the last page."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from participants.recruitment.models import Credit, Listing, completers
from participants.recruitment.recruiters import Refused, Unreachable
from studies.jobs.kinds import job, periodic
from studies.jobs.work import Work
from studies.models import Cohort, Study

FIRST_WAIT = timedelta(seconds=30)
LONGEST_WAIT = timedelta(hours=1)
TRIES_IF_REFUSED = 3


def earned_credits() -> QuerySet[Credit]:
    return Credit.objects.filter(recruit__enrolment__in=completers())


def retry_credits(cohort: Cohort) -> int:
    """Ask again now for every credit whose last request failed."""
    failed = Credit.objects.filter(recruit__enrolment__respondent__cohort=cohort).exclude(fault="")
    return failed.update(state=Credit.State.PENDING, attempts=0, due_at=timezone.now(), fault="")


@periodic(seconds=3)
def enqueue_due_credits() -> None:
    for study in Study.objects.filter(pk__in=_due().values("recruit__study")):
        begun = grant_credits.find(study.pk)
        if not (begun and begun.active):
            grant_credits.enqueue(study.pk, study=study)


@job("credits", at_once=4)
def grant_credits(work: Work) -> None:
    """Ask for each of a study's credits that is due. One that fails falls due again later."""
    due, done = _due().filter(recruit__study=int(work.key)).order_by("due_at"), 0
    while credit := due.select_related("recruit__enrolment__respondent").first():
        if work.stopping:
            return
        work.progress(done, done + due.count())
        _request(credit, work)
        done += 1


def _due() -> QuerySet[Credit]:
    return earned_credits().filter(state=Credit.State.PENDING, due_at__lte=timezone.now())


def _request(credit: Credit, work: Work) -> None:
    listing = Listing.objects.get(cohort=credit.recruit.enrolment.respondent.cohort_id)
    row, attempts = Credit.objects.filter(pk=credit.pk), credit.attempts + 1
    state, fault = Credit.State.PENDING, ""
    try:
        listing.service.request_credit(listing, credit.recruit.person_id)
        state = Credit.State.GRANTED
    except Unreachable as error:
        fault = f"{listing.service.label} could not be reached: {error}."
    except Refused as error:
        fault = f"Refused: {error}"
        if attempts >= TRIES_IF_REFUSED:
            state = Credit.State.REFUSED
    if fault:  # if `retry_credits` came meanwhile, the settings may be mended: leave it due
        row = row.filter(attempts=credit.attempts)
    wait = min(FIRST_WAIT * 2 ** min(credit.attempts, 10), LONGEST_WAIT)
    with work.saving():
        row.update(state=state, fault=fault, attempts=attempts, due_at=timezone.now() + wait)
