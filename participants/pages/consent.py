"""The form on which a participant, a minor or a guardian agrees, their copies of its text, and
the page behind a guardian's own link."""

from collections.abc import Iterable
from datetime import datetime

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from participants.consent.documents import GUARDIAN, Permissions, text_for
from participants.consent.invitations import guardian_agreed, record_guardian_consent
from participants.consent.questions import read_questions
from participants.models import Consent, ConsentDocument
from participants.pages.visit import GUARDIAN_COOKIE, About, Visit, cohort_page
from participants.privacy.erasure import erase


class ConsentForm:
    def __init__(self, visit: Visit, document: ConsentDocument, role: str) -> None:
        self.visit, self.document, self.role = visit, document, role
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


def own_role(visit: Visit) -> str:
    minor = visit.enrolment.minor if visit.enrolment else visit.rules.minors
    return Consent.Role.ASSENT if minor else Consent.Role.SELF


@cohort_page(About.WARD, personal=True)
def guardian(visit: Visit) -> HttpResponse:
    """It shows nothing of the child's answers."""
    sent, document, invitation = visit.request.POST, visit.document, visit.invitation
    if invitation is None or "sign_out" in sent:
        visit.forget(GUARDIAN_COOKIE)
        return visit.onward("code/")
    if document is None:
        return visit.notice("draft")
    if sent.get("erase"):
        erase(invitation)
        visit.forget(GUARDIAN_COOKIE)
        return visit.notice("ward-erased")

    consents = invitation.guardian_consents.select_related("document").order_by("-pk")
    agreed = guardian_agreed(invitation, document)
    if "copy" in visit.request.GET:
        unsigned = [] if agreed else [(document, GUARDIAN, visit.language, None)]
        given = [(each.document, GUARDIAN, each.language, each.given_at) for each in consents]
        return _copy(visit, [*unsigned, *given])
    form = ConsentForm(visit, document, GUARDIAN)
    if form.agreed:
        record_guardian_consent(invitation, document, form.permissions, language=visit.language)
        return visit.onward_to_own("guardian/")
    if agreed or form.declined:
        return visit.page("guardian", agreed=agreed, agreed_earlier=consents.exists())
    return form.page(again=consents.exists())


@cohort_page()
def current_copy(visit: Visit) -> HttpResponse:
    """The text that people are asked to agree to now."""
    return _current_copy(visit)


@cohort_page(personal=True)
def own_copy(visit: Visit) -> HttpResponse:
    """Every version that this person agreed to."""
    if visit.enrolment is None:
        return _current_copy(visit)
    given = visit.enrolment.consents.select_related("document").order_by("-pk")
    return _copy(
        visit, [(each.document, each.role, each.language, each.given_at) for each in given]
    )


def _current_copy(visit: Visit) -> HttpResponse:
    if not visit.is_open or visit.document is None:
        return visit.onward()
    return _copy(visit, [(visit.document, own_role(visit), visit.language, None)])


def _copy(
    visit: Visit, versions: Iterable[tuple[ConsentDocument, str, str, datetime | None]]
) -> HttpResponse:
    """A text file. Each version comes with a role, a language and the time of agreement."""
    parts = [visit.study.title]
    for document, role, language, given_at in versions:
        parts.append(_("Consent text, version %(version)s") % {"version": document.version})
        if given_at:
            parts.append(_("Agreed to on %(time)s") % {"time": f"{given_at:%Y-%m-%d %H:%M} UTC"})
        parts.append(text_for(document, role, language))
    # The byte-order mark keeps older editors from garbling Japanese and Korean.
    content = ("\n\n".join(parts) + "\n").encode("utf-8-sig")
    return download(content, "text/plain; charset=utf-8", "consent.txt")


def download(content: bytes | str, kind: str, filename: str) -> HttpResponse:
    disposition = content_disposition_header(True, filename) or ""
    return HttpResponse(content, kind, headers={"Content-Disposition": disposition})
