"""Pages on which a participant or a guardian sees, copies or erases what is stored about them."""

import json
from collections.abc import Callable, Iterable
from functools import wraps

from django.core.serializers.json import DjangoJSONEncoder
from django.http import HttpResponse
from django.utils.translation import gettext as _

from participants.consent.documents import text_for
from participants.consent.invitations import guardian_agreed, record_guardian_consent
from participants.enrolment.people import leave_study
from participants.models import Agreement, ConsentDocument, Enrolment, study_rules
from participants.pages.joining import ConsentForm
from participants.pages.visit import GUARDIAN_COOKIE, Subject, Visit, cohort_page
from participants.privacy.erasure import erase
from participants.privacy.records import own_data


def _own_page(view: Callable[[Visit, Enrolment], HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def serve(visit: Visit) -> HttpResponse:
        return view(visit, visit.enrolment) if visit.enrolment else visit.redirect("code/")

    return cohort_page(personal=True)(serve)


@_own_page
def overview(visit: Visit, enrolment: Enrolment) -> HttpResponse:
    if "sign_out" in visit.request.POST:
        visit.sign_out()
        return visit.redirect()
    keep_until = study_rules(visit.study).keep_until
    return visit.page("you", under_way=_under_way(enrolment), keep_until=keep_until)


@_own_page
def download_data(visit: Visit, enrolment: Enrolment) -> HttpResponse:
    if not visit.owns_data:
        return visit.redirect_personal("you/")
    text = json.dumps(own_data(enrolment), cls=DjangoJSONEncoder, ensure_ascii=False, indent=2)
    return _attachment(text, "application/json", "my-data.json")


@_own_page
def leave(visit: Visit, enrolment: Enrolment) -> HttpResponse:
    if visit.request.method == "POST":
        leave_study(enrolment)
    elif _under_way(enrolment):
        return visit.page("leave")
    return visit.redirect()


@_own_page
def erase_own(visit: Visit, enrolment: Enrolment) -> HttpResponse:
    if not visit.owns_data:
        return visit.redirect_personal("you/")
    if not visit.request.POST.get("sure"):
        return visit.page("erase")
    way_out = visit.way_out("left" if _under_way(enrolment) else "")
    name = enrolment.respondent.name
    erase(enrolment.respondent)
    visit.sign_out()
    return visit.page("notice", kind="erased", way_out=way_out, erased=name)


def _under_way(enrolment: Enrolment) -> bool:
    ended = (Enrolment.State.LEFT, Enrolment.State.SCREENED_OUT)
    return enrolment.state not in ended and not enrolment.respondent.completed_at


@cohort_page(Subject.CHILD, personal=True)
def guardian(visit: Visit) -> HttpResponse:
    """Let a guardian agree or erase. The page shows nothing of the child's answers."""
    sent, document, invitation = visit.request.POST, visit.document, visit.invitation
    if invitation is None or "sign_out" in sent:
        visit.forget(GUARDIAN_COOKIE)
        return visit.redirect("code/")
    if document is None:
        return visit.notice("draft")
    if sent.get("erase"):
        erase(invitation)
        visit.forget(GUARDIAN_COOKIE)
        return visit.notice("ward-erased")

    consents = invitation.guardian_consents.order_by("-pk")
    agreed = guardian_agreed(invitation, document)
    if "copy" in visit.request.GET:
        return _consent_copy(visit, None if agreed else document, consents)
    form = ConsentForm(visit, document)
    if form.agreed:
        record_guardian_consent(invitation, document, form.permissions, language=visit.language)
        return visit.redirect_personal("guardian/")
    if agreed or form.declined:
        return visit.page("guardian", agreed=agreed, agreed_earlier=consents.exists())
    return form.page(again=consents.exists())


@cohort_page()
def current_consent_copy(visit: Visit) -> HttpResponse:
    """Download the text that people are asked to agree to now."""
    if not visit.is_open or visit.document is None:
        return visit.redirect()
    return _consent_copy(visit, visit.document)


@cohort_page(personal=True)
def own_consent_copy(visit: Visit) -> HttpResponse:
    """Download every version that this person agreed to."""
    if visit.enrolment is None:
        return visit.redirect("current-consent.txt")
    return _consent_copy(visit, None, visit.enrolment.consents.order_by("-pk"))


def _consent_copy(
    visit: Visit, unsigned: ConsentDocument | None, given: Iterable[Agreement] = ()
) -> HttpResponse:
    heading, parts = _("Consent text, version %(version)s"), [visit.study.title]
    if unsigned:
        parts.append(heading % {"version": unsigned.version})
        parts.append(text_for(unsigned, visit.role, visit.language))
    for each in given:
        parts.append(heading % {"version": each.document.version})
        parts.append(_("Agreed to on %(time)s") % {"time": f"{each.given_at:%Y-%m-%d %H:%M} UTC"})
        parts.append(text_for(each.document, visit.role, each.language))
    # The byte-order mark keeps older editors from garbling Japanese and Korean.
    content = ("\n\n".join(parts) + "\n").encode("utf-8-sig")
    return _attachment(content, "text/plain; charset=utf-8", "consent.txt")


def _attachment(content: bytes | str, kind: str, filename: str) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return HttpResponse(content, kind, headers=headers)
