"""People who come from a recruitment service: who they are, and how they go back."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from django.utils.crypto import constant_time_compare

from participants.models import Enrolment
from participants.recruitment.models import Credit, LeftOut, Listing, Recruit, completers
from participants.recruitment.recruiters import PLAIN_ID, Arrival, BadArrival, recruiters
from studies.models import Cohort, Respondent, Study
from studies.sql import Prepared, save_unless_taken

PREVIEW = "A preview through the recruiter's link"
SHORTEST_SECRET = 16  # characters; a shorter session id could be guessed
_LISTING = Prepared(lambda cohort: Listing.objects.filter(cohort=cohort))


class AlreadyEnrolled(Exception):
    """This person has a place in the study already."""


@dataclass(frozen=True)
class WayOut:
    """How to go back to the service. `code` is empty where there is none to enter."""

    code: str
    url: str
    recruiter_name: str


def needs_arrival(cohort: Cohort) -> bool:
    return bool(_LISTING(cohort.pk))


def arrival(cohort: Cohort, query: Mapping[str, str], url: str) -> Arrival | None:
    """Who the cohort's service says that this is. A signed link expires within minutes, so check
    it when it is opened and keep the result. Raises BadArrival."""
    listing = _LISTING.first(cohort.pk) if query else None
    if listing is None or not any(name in query for name in listing.service.parameters):
        return None
    service = listing.service
    ids = [query.get(name, "").strip() for name in service.parameters]
    if not all(ids[: service.required_ids]) or any(re.search(r"[%{}\[\]]", id) for id in ids):
        raise BadArrival("missing")  # the service did not fill in its placeholder
    if not all(PLAIN_ID.fullmatch(id) for id in ids if id):
        raise BadArrival("invalid")
    person_id, session_id, study_id, *_ = *ids, "", ""
    found = Arrival(service.name, service.tidy_id(person_id), session_id, study_id)
    return service.check_arrival(listing, found, query, url)


def known_enrolment(cohort: Cohort, arrival: Arrival) -> Enrolment | None:
    """This person's enrolment, in any cohort of the study."""
    recruits = Recruit.objects.filter(**_identity(cohort, arrival))
    return Enrolment.objects.filter(recruit__in=recruits).first()


def enrolment_with_id(cohort: Cohort, typed: str) -> Enrolment | None:
    """For staff, who type or paste a person's id on the cohort's service."""
    listing, person_id = Listing.objects.filter(cohort=cohort).first(), typed.strip()
    if listing is None or not PLAIN_ID.fullmatch(person_id):
        return None
    return known_enrolment(cohort, Arrival(listing.recruiter, listing.service.tidy_id(person_id)))


def proves_identity(arrival: Arrival, enrolment: Enrolment) -> bool:
    """Whether this link can be only that person's own: the service signed it, or it has the id of
    their session, which unlike their own id is made for this study and told to nobody else."""
    session = enrolment.recruit.session_id
    secret = len(session) >= SHORTEST_SECRET and session != enrolment.recruit.listed_as
    secret = secret and session.lower() != arrival.person_id.lower()
    return arrival.signed or (secret and constant_time_compare(session, arrival.session_id))


def attach(enrolment: Enrolment, arrival: Arrival) -> None:
    """Call inside the enrolling transaction, and let AlreadyEnrolled undo it."""
    identity = _identity(enrolment.respondent.cohort, arrival)
    ids = {"session_id": arrival.session_id, "listed_as": arrival.study_id}
    recruit = Recruit(enrolment=enrolment, **identity, **ids)
    if not save_unless_taken(recruit):
        raise AlreadyEnrolled
    if arrival.preview:
        LeftOut.objects.create(enrolment=enrolment, preview=True)
        Respondent.objects.filter(enrolment=enrolment).update(excluded=PREVIEW)
    if recruiters()[arrival.recruiter].gives_credit:
        Credit.objects.create(recruit=recruit)


def way_out(cohort: Cohort, outcome: str, enrolment: Enrolment | None) -> WayOut | None:
    """None without a service, for a preview, and for "completed" until every trial is stored."""
    # The cohort that they joined: a second cohort's code would pay them a second time.
    joined = enrolment.respondent.cohort_id if enrolment else cohort.pk
    listing = _LISTING.first(joined)
    if listing is None or (enrolment and enrolment.respondent.preview):
        return None
    if outcome == "completed" and not (enrolment and completers().filter(pk=enrolment.pk).exists()):
        return None
    service, code = listing.service, listing.setting(f"{outcome}_code")
    return WayOut(code, service.return_url(listing, outcome), service.label)


def forget_identifiers(study: Study) -> int:
    """Delete the services' ids of everyone in the study, and say of how many people."""
    return Recruit.objects.filter(study=study).delete()[1].get(Recruit._meta.label, 0)


def _identity(cohort: Cohort, arrival: Arrival) -> dict[str, object]:
    """The fields of a Recruit that make two arrivals one person."""
    listing = _LISTING.first(cohort.pk)
    return {
        "study_id": cohort.study_id,
        "recruiter": arrival.recruiter,
        "site": listing.setting("site") if listing else "",
        "person_id": arrival.person_id,
    }
