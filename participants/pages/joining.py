"""The way in: a recruiter's ids or a typed code, consent, and what is asked before the first item.
Nothing is stored until the person agrees."""

from dataclasses import replace

from django.conf import settings
from django.http import HttpResponse
from django.utils.translation import gettext as _

from participants.consent.documents import (
    GUARDIAN,
    Permissions,
    has_agreed,
    record_consent,
    text_for,
)
from participants.consent.invitations import (
    InvitationUsed,
    find_guardians_invitation,
    find_invitation,
    guardian_agreed,
)
from participants.consent.questions import MAX_TYPED, read_questions
from participants.enrolment.codes import tidy_code
from participants.enrolment.people import (
    enrol,
    find_enrolment,
    issue_code,
    screen,
    store_demographics,
)
from participants.enrolment.places import WINDOW_SECONDS, CohortFull, is_full, may_join
from participants.models import ConsentDocument, Enrolment
from participants.pages.visit import (
    GUARDIAN_COOKIE,
    INVITATION_COOKIE,
    JOINING_COOKIES,
    Subject,
    Visit,
    cohort_page,
)
from participants.recruitment import gate
from participants.recruitment.recruiters import Arrival, BadArrival
from studies.assignment.advice import awaited_advice, fix_advice
from studies.assignment.trials import allocation_of
from studies.rights import Right
from studies.team import may


class ConsentForm:
    """The form on which a participant, a minor or a guardian agrees."""

    def __init__(self, visit: Visit, document: ConsentDocument) -> None:
        self.visit, self.document = visit, document
        self.role = role = visit.role
        sent = visit.request.POST
        self.text = text_for(document, role, visit.language)
        self.quiz = [] if role == GUARDIAN else read_questions(document.quiz, sent.dict())
        self.permissions = Permissions.ticked(document, sent)
        self.declined = "decline" in sent
        self.submitted = "version" in sent and not self.declined
        self.ticked = bool(sent.get("agree")) and sent.get("version") == str(document.version)

    @property
    def error(self) -> str:
        if not self.submitted:
            return ""
        if self.visit.request.POST["version"] != str(self.document.version):
            return _("The text changed while you were reading. Please read this version.")
        if not self.ticked:
            return _("To agree, please tick the box.")
        if not all(question.passed for question in self.quiz):
            return _("An answer below is not right. Please read the text again and correct it.")
        return ""

    @property
    def agreed(self) -> bool:
        return self.submitted and not self.error

    def page(self, *, again: bool = False) -> HttpResponse:
        return self.visit.page("consent", form=self, again=again)


def receive_arrival(visit: Visit) -> HttpResponse | None:
    """Move a recruiter's ids from the address into a signed cookie. None if there are none."""
    request = visit.request
    if visit.preview or not request.GET:
        return None
    url = request.build_absolute_uri(settings.PUBLIC_URL + request.get_full_path())
    try:
        arrival = gate.arrival(visit.cohort, request.GET.dict(), url)
    except BadArrival as error:
        status = 503 if error.reason == "unavailable" else 400
        return visit.notice(f"arrival-{error.reason}", status)
    if arrival is None:
        return None
    if known := gate.known_enrolment(visit.cohort, arrival):
        return _resume(visit, known, arrival)
    if may(request.user, Right.KNOW, visit.study):
        arrival = replace(arrival, preview=True)
    visit.become_newcomer()
    visit.remember_arrival(arrival)
    return visit.redirect()


def _resume(visit: Visit, known: Enrolment, arrival: Arrival) -> HttpResponse:
    """Go on in the cohort that the person joined. An id alone, which others may know, is not
    enough for that."""
    if visit.enrolment == known and visit.owns_data:
        return visit.redirect()
    cohort = known.respondent.cohort
    theirs = visit if cohort == visit.cohort else Visit(visit.request, cohort)
    if gate.proves_identity(arrival, known):
        theirs.sign_in(issue_code(known))
        return theirs.with_cookies(theirs.redirect("?welcome"))
    theirs.remember_arrival(arrival)
    return theirs.with_cookies(theirs.redirect("returning/"))


@cohort_page(Subject.NOBODY)
def returning(visit: Visit) -> HttpResponse:
    """Ask for the private code of someone whose id holds a place already."""
    arrival = visit.arrival
    known = gate.known_enrolment(visit.cohort, arrival) if arrival else None
    if arrival is None or known is None:
        return visit.redirect("code/")
    if known == visit.enrolment:
        return visit.redirect()
    visit.become_newcomer()  # or Back would lead them into the place of whoever was here before
    return visit.page("code", reason="returning", person_id=arrival.person_id)


@cohort_page(Subject.NOBODY)
def enter_code(visit: Visit) -> HttpResponse:
    """Links carry their code after a #, which browsers send to no server and in no referrer."""
    if visit.request.method != "POST":
        return visit.page("code")
    code = tidy_code(visit.request.POST.get("code", ""))
    known = find_enrolment(visit.cohort, code)
    if known and known.respondent.preview == visit.preview:
        # An invitation's code must not displace the same person's private code, which does more.
        visit.sign_in(visit.code if known == visit.enrolment and visit.owns_data else code)
        return visit.redirect()
    invitation = find_invitation(visit.cohort, code)
    if visit.preview:  # what an invitation or a guardian's code opens would count
        error = _("A preview takes only its own private code. Use the address on the slip.")
    elif find_guardians_invitation(visit.cohort, code):
        visit.remember(GUARDIAN_COOKIE, code)
        visit.about = Subject.CHILD
        return visit.redirect_personal("guardian/")
    elif invitation is None:
        error = _("We do not know that code. It has 16 letters and digits; please check each one.")
    elif invitation.enrolment_id is None:
        visit.become_newcomer()
        visit.remember(INVITATION_COOKIE, code)
        visit.forget(GUARDIAN_COOKIE)
        return visit.redirect("invited/")
    else:
        error = _(
            "That invitation has been used. If it was you, enter the private code that you were "
            "shown then, or ask the researchers for a new one."
        )
    return visit.page("code", error=error)


@cohort_page(Subject.INVITEE)
def invited(visit: Visit) -> HttpResponse:
    if visit.enrolment:
        return visit.redirect()
    return join(visit) if visit.invitation else visit.redirect("code/")


def join(visit: Visit) -> HttpResponse:
    """The pages of someone who is not enrolled."""
    if not visit.is_open or visit.document is None:
        return visit.notice("closed" if visit.study.state == "closed" else "draft", outcome="full")
    form = ConsentForm(visit, visit.document)
    if not visit.preview and allocation_of(visit.study).takes_advice:
        awaited = fix_advice if form.agreed else awaited_advice
        if awaited(visit.study):
            return visit.notice("draft", outcome="full")
    if form.declined:
        named = visit.invitation or visit.arrival
        visit.forget(*JOINING_COOKIES)
        return visit.notice("declined-by-link" if named else "declined", outcome="no_consent")
    if not visit.preview:
        if visit.arrival is None and gate.needs_arrival(visit.cohort):
            return visit.notice("arrival-missing")
        if visit.invitation is None and visit.rules.invitation_only:
            return visit.page("code", reason="invited")
    if form.agreed:
        return _enrol(visit, form)
    if not visit.preview and is_full(visit.cohort):
        return visit.notice("full", outcome="full")
    visit.become_newcomer()
    return form.page()


def _enrol(visit: Visit, form: ConsentForm) -> HttpResponse:
    if not (visit.preview or visit.invitation or may_join(visit.request, visit.cohort)):
        response = visit.notice("busy", 429)
        response["Retry-After"] = WINDOW_SECONDS
        return response
    arrival = visit.arrival
    try:
        enrolment = enrol(
            visit.cohort,
            visit.code,
            form.document,
            form.permissions,
            language=visit.language,
            invitation=visit.invitation,
            arrival=arrival,
            preview=visit.preview,
        )
    except CohortFull:
        return visit.notice("full", outcome="full")
    except InvitationUsed:
        visit.forget(INVITATION_COOKIE)
        return visit.notice("used")
    except gate.AlreadyEnrolled:
        if arrival and (known := gate.known_enrolment(visit.cohort, arrival)):
            # They joined elsewhere while this page stood open, perhaps on a shared computer.
            return _resume(visit, known, replace(arrival, session_id="", signed=False))
        return visit.redirect()
    visit.become_participant(enrolment)
    return visit.redirect(visit.first_query)


def admission_page(visit: Visit, enrolment: Enrolment) -> HttpResponse | None:
    """What stands between an enrolled person and their next item, or None if nothing does."""
    document = visit.document
    assert document is not None, "an enrolment always has a consent"
    return (
        _consent_again(visit, enrolment, document)
        or _await_guardian(visit, enrolment, document)
        or _screening(visit, enrolment)
        or _demographics(visit, enrolment)
    )


def _consent_again(
    visit: Visit, enrolment: Enrolment, document: ConsentDocument
) -> HttpResponse | None:
    if has_agreed(enrolment, document):
        return None
    form = ConsentForm(visit, document)
    if form.declined:
        return visit.redirect_personal("leave/")
    if not form.agreed:
        return form.page(again=True)
    record_consent(enrolment, document, form.permissions)
    return visit.redirect()


def _await_guardian(
    visit: Visit, enrolment: Enrolment, document: ConsentDocument
) -> HttpResponse | None:
    if visit.preview or not enrolment.minor:
        return None
    return None if guardian_agreed(enrolment.invitation, document) else visit.page("waiting")


def _screening(visit: Visit, enrolment: Enrolment) -> HttpResponse | None:
    if enrolment.state != Enrolment.State.JOINING:
        return None
    sent = visit.request.POST
    questions = read_questions(visit.rules.screening, sent.dict())
    if not all(question.answer for question in questions):
        return visit.page("questions", form="screening", questions=questions, sent=bool(sent))
    screen(visit.cohort, enrolment, questions)
    admitted_unasked = not questions and enrolment.state == Enrolment.State.TAKING_PART
    return None if admitted_unasked else visit.redirect()


def _demographics(visit: Visit, enrolment: Enrolment) -> HttpResponse | None:
    if enrolment.surveyed or not visit.rules.demographics:
        return None
    questions = read_questions(visit.rules.demographics, visit.request.POST.dict())
    if visit.request.POST.get("form") != "demographics":
        return visit.page("questions", form="demographics", questions=questions, longest=MAX_TYPED)
    store_demographics(enrolment, questions)
    return visit.redirect()
