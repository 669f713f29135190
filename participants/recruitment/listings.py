"""Set up, change and end a cohort's listing on a service."""

from urllib.parse import parse_qs, urlsplit

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from items.errors import InputError
from participants.models import cohort_rules
from participants.recruitment.arrivals import PLAIN_ID
from participants.recruitment.bonus_terms import check_currency
from participants.recruitment.credits import retry_credits
from participants.recruitment.gate import CONNECT, OUTCOMES
from participants.recruitment.models import BonusScheme, Listing, Recruit, Recruiter
from studies.models import Cohort, Study


def recruits_of(cohort: Cohort) -> QuerySet[Recruit]:
    return Recruit.objects.filter(enrolment__respondent__cohort=cohort)


def read_code(text: str) -> str:
    """A completion code, typed alone or inside Prolific's address for it."""
    code = parse_qs(text.partition("?")[2]).get("cc", [text])[0].strip()
    if code and not PLAIN_ID.fullmatch(code):
        raise InputError("A code has only letters, digits and hyphens. Copy it from the service.")
    return code


def read_connect_url(text: str) -> str:
    try:
        parts = urlsplit(text)
    except ValueError:
        parts = urlsplit("")
    if text and f"{parts.scheme}://{parts.netloc}/" != CONNECT:
        raise InputError(f"The address must begin with {CONNECT}. Copy it from your project.")
    return text


def listing_warnings(listing: Listing) -> list[str]:
    """Settings of the cohort that would strand people who come from the service."""
    cohort, service = listing.cohort, listing.get_recruiter_display()
    rules, warnings = cohort_rules(cohort), []
    if cohort.places is not None and not rules.idle_minutes:
        warnings.append(
            f"Someone who drops out keeps their place here, so the person that {service} sends "
            "instead may find the cohort full. Empty its places, or free the places of the idle."
        )
    exit_is_set = listing.screened_out_code or listing.screened_out_url
    if rules.screening and listing.recruiter != Recruiter.SONA and not exit_is_set:
        warnings.append(
            f"This cohort has screening questions, but {service} cannot tell who was screened "
            "out. Fill in “Screened out” in the settings."
        )
    if rules.invitation_only:
        warnings.append(f"This cohort needs an invitation, which people from {service} lack.")
    return warnings


@transaction.atomic
def save_listing(listing: Listing) -> Listing:
    # Held so that the bonus cannot change meanwhile, and weakly, so that people can still join.
    study = Study.objects.select_for_update(no_key=True).get(pk=listing.cohort.study_id)
    cohort = _locked(listing.cohort)
    if not listing.pk and (bonus := BonusScheme.objects.filter(study=study).first()):
        check_currency(listing, bonus.currency)
    if not cohort.has_link:
        raise InputError(f"Cohort {cohort} has no link, so nobody can be recruited to it.")
    if recruits_of(cohort).exclude(recruiter=listing.recruiter).exists():
        raise InputError("People have joined this cohort from another service. Add a new cohort.")
    others = [getattr(listing, f"{outcome}_code").upper() for outcome in OUTCOMES[1:]]
    if (listing.completed_code and listing.completed_code.upper() in others) or (
        listing.completed_url and listing.completed_url == listing.screened_out_url
    ):
        raise InputError(
            "People who do not finish would be paid as if they had. "
            "Use the code or address for finishing only once."
        )
    Listing.objects.filter(cohort=cohort).exclude(pk=listing.pk).delete()
    listing.save()
    try:
        recruits_of(cohort).exclude(site=listing.sona_site).update(site=listing.sona_site)
    except IntegrityError:
        raise InputError("This cohort's people came from another SONA site.") from None
    retry_credits(cohort)
    return listing


@transaction.atomic
def remove_listing(cohort: Cohort) -> None:
    if recruits_of(_locked(cohort)).exists():
        raise InputError(
            "People have joined from this service and need their codes or credit, so it stays. "
            "Add a new cohort to recruit in another way."
        )
    Listing.objects.filter(cohort=cohort).delete()


def _locked(cohort: Cohort) -> Cohort:
    """Joining takes the same lock."""
    return Cohort.objects.select_for_update(no_key=True).get(pk=cohort.pk)
