"""Ways in besides the plain link: a recruiter's ids, and a code that is typed or follows a #."""

import json
from dataclasses import asdict, replace

from django.conf import settings
from django.http import HttpResponse
from django.utils.translation import gettext as _

from participants.codes import tidy_code
from participants.enrolment import find_enrolment, issue_code
from participants.invitations import find_invitation, find_ward
from participants.models import Enrolment
from participants.pages.visit import (
    ARRIVAL_COOKIE,
    CODE_COOKIE,
    GUARDIAN_COOKIE,
    INVITATION_COOKIE,
    Visit,
    cohort_page,
)
from participants.recruitment import gate
from studies.access import may
from studies.roles import Right


def receive_arrival(visit: Visit) -> HttpResponse | None:
    """Move a recruiter's ids from the address into a signed cookie. None if there are none."""
    request = visit.request
    if visit.preview or not request.GET:
        return None
    url = request.build_absolute_uri(settings.PUBLIC_URL + request.get_full_path())
    try:
        arrival = gate.arrival(visit.cohort, request.GET.dict(), url)
    except gate.BadArrival as error:
        return visit.notice(
            f"arrival-{error.reason}", 503 if error.reason == "unavailable" else 400
        )
    if arrival is None:
        return None
    if known := gate.known_enrolment(visit.cohort, arrival):
        return resume(visit, known)
    if may(request.user, Right.KNOW, visit.study):
        arrival = replace(arrival, preview=True)
    response = visit.as_newcomer(visit.onward())
    return visit.remember(response, ARRIVAL_COOKIE, json.dumps(asdict(arrival)))


def carried_arrival(visit: Visit) -> gate.Arrival | None:
    carried = visit.signed(ARRIVAL_COOKIE)
    return gate.Arrival(**json.loads(carried)) if carried else None


def resume(visit: Visit, enrolment: Enrolment) -> HttpResponse:
    """Go on in this browser, in the cohort that the person joined."""
    if visit.enrolment == enrolment:
        return visit.onward()
    theirs = Visit(visit.request, enrolment.respondent.cohort)
    code = issue_code(enrolment, resumes_only=True)
    response = theirs.remember(theirs.onward(), CODE_COOKIE, code)
    return visit.forget(response, ARRIVAL_COOKIE, INVITATION_COOKIE)


@cohort_page
def enter_code(visit: Visit) -> HttpResponse:
    """Links carry their code after a #, which browsers send to no server and in no referrer."""
    if visit.request.method != "POST":
        return visit.page("code")
    code = tidy_code(visit.request.POST.get("code", ""))
    known = find_enrolment(visit.cohort, code)
    if known and known.respondent.preview == visit.preview:
        response = visit.remember(visit.onward(), CODE_COOKIE, code)
        return visit.forget(response, ARRIVAL_COOKIE, INVITATION_COOKIE)
    if find_ward(visit.cohort, code):
        return visit.remember(visit.onward("guardian/"), GUARDIAN_COOKIE, code)
    invitation = find_invitation(visit.cohort, code)
    if invitation is None:
        error = _("We do not know that code. It has 16 letters and digits; please check each one.")
    elif invitation.enrolment_id is None:
        return visit.remember(visit.as_newcomer(visit.onward()), INVITATION_COOKIE, code)
    elif visit.enrolment and visit.enrolment.pk == invitation.enrolment_id:
        return visit.onward()
    else:
        error = _(
            "That invitation has been used. If it was you, enter the private code that you were "
            "shown then, or ask the researchers for a new one."
        )
    return visit.page("code", error=error)
