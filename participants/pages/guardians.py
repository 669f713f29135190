"""The page behind a guardian's own link. It shows nothing of the child's answers."""

from django.http import HttpResponse

from participants.consent import GUARDIAN
from participants.invitations import find_ward, guardian_agreed, record_guardian_consent
from participants.pages.consent_form import ConsentForm, consent_copy
from participants.pages.visit import GUARDIAN_COOKIE, Visit, cohort_page
from participants.privacy.erasure import erase


@cohort_page
def guardian(visit: Visit) -> HttpResponse:
    request, document = visit.request, visit.document
    invitation = find_ward(visit.cohort, visit.code_in(GUARDIAN_COOKIE))
    if invitation is None:
        return visit.onward("code/")
    if document is None:
        return visit.notice("draft")
    visit.enrolment = None  # the child may use this browser too, and their pages are their own
    if request.POST.get("erase"):
        erase(invitation)
        return visit.forget(visit.notice("ward-erased"), GUARDIAN_COOKIE)

    consents = invitation.guardian_consents.select_related("document").order_by("-pk")
    agreed = guardian_agreed(invitation, document)
    if "copy" in request.GET:
        given = [(each.document, GUARDIAN, each.language, each.given_at) for each in consents]
        return consent_copy(
            visit, given if agreed else [(document, GUARDIAN, visit.language, None)]
        )
    form = ConsentForm(visit, document, GUARDIAN)
    if form.agreed:
        record_guardian_consent(invitation, document, form.permissions, language=visit.language)
        return visit.onward("guardian/")
    if agreed or form.declined:
        return visit.page("guardian", agreed=agreed, number=invitation.number)
    return form.page(again=consents.exists())
