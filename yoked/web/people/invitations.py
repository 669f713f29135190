"""Give out the codes that let people in: invitations, guardians' codes and private codes."""

from collections.abc import Sequence
from urllib.parse import quote

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from participants.consent.documents import current_consent
from participants.consent.invitations import Slip
from participants.enrolment.progress import Standing, people_with_standing
from participants.models import (
    ConsentDocument,
    Enrolment,
    Invitation,
    cohort_rules,
)
from participants.pages.timing import whole_number
from participants.privacy.records import as_csv
from studies.models import Cohort, Study
from studies.rights import Right
from studies.team import require
from tablefiles.wording import counted
from yoked.web.base import (
    refusals_shown,
    study_page,
    study_tool,
)
from yoked.web.design.groups import chosen_cohort
from yoked.workflows import people
from yoked.workflows.links import participant_link


class InviteForm(forms.Form):
    count = forms.IntegerField(
        label="How many", min_value=1, max_value=people.MOST_INVITATIONS_AT_ONCE
    )
    after = forms.IntegerField(widget=forms.HiddenInput)


@study_tool("invitations", under="People", needs=Right.CHANGE)
def invitations(request: HttpRequest, study: Study) -> HttpResponse:
    cohort, document = chosen_cohort(request.GET, study), current_consent(study)
    if request.method == "POST":
        with refusals_shown(request):
            if slips := _act(request, cohort):
                return _slips_page(request, cohort, slips)
        return redirect(request.get_full_path())
    rules = cohort_rules(cohort)
    rows = cohort.invitations.exclude(number=0).select_related("enrolment__respondent")
    standings = dict(people_with_standing([cohort]).values_list("enrolment", "standing"))
    return study_page(
        request,
        study,
        "people/invitations.html",
        title=f"Invitations to {cohort}",
        cohort=cohort,
        rules=rules,
        document=document,
        form=InviteForm(initial={"after": rules.last_invitation}),
        rows=[
            (each, _use(standings.get(each.enrolment_id)), _guardian(each, document))
            for each in rows.prefetch_related("guardian_consents__document")
        ],
    )


@study_tool("recruit-code", under="Recruitment", needs=Right.CHANGE)
def code_for_recruit(request: HttpRequest, study: Study) -> HttpResponse:
    """A new private code for someone who is known only by their recruiter's id."""
    require(request.user, Right.IDENTITIES, study)
    if request.method == "POST":
        cohort, person_id = chosen_cohort(request.GET, study), request.POST.get("person_id", "")
        with refusals_shown(request):
            return private_code_page(request, people.find_recruit(request.user, cohort, person_id))
    return redirect("admin:study-recruitment", study.pk)


def _act(request: HttpRequest, cohort: Cohort) -> list[Slip]:
    """Do what the button says. Returns the codes that it made, if any."""
    user, posted = request.user, request.POST
    if "count" in posted:
        count, after = (whole_number(posted.get(name, "")) or 0 for name in ("count", "after"))
        return people.invite(user, cohort, count, after)
    numbers = [*filter(None, map(whole_number, posted.getlist("number")))]
    match posted.get("action"):
        case "renew":
            return people.renew_codes(user, cohort, numbers)
        case "renew-guardian":
            return people.renew_guardian_codes(user, cohort, numbers)
        case "paper":
            version = posted.get("version", "")
            new, had = people.record_paper_forms(user, cohort, numbers, version, posted)
            kept = f" {had:,} had one already, which stands." if had else ""
            messages.success(request, f"Recorded a guardian's consent for {new:,}.{kept}")
        case "remove-paper":
            removed = people.remove_paper_forms(user, cohort, numbers)
            messages.success(request, f"Removed {counted(removed, 'record')} of a paper form.")
        case "erase":
            erased = people.erase_invitations(user, cohort, numbers)
            messages.success(request, f"Erased {counted(erased, 'invitation')}, with all data.")
    return []


def _slips_page(request: HttpRequest, cohort: Cohort, slips: Sequence[Slip]) -> HttpResponse:
    """Only hashes are stored, so the file to download has to travel inside this page."""
    address = participant_link(cohort, request.build_absolute_uri("/")) + "code/"
    rows: list[Sequence[object]] = [["number", "link", "code", "guardian_link", "guardian_code"]]
    for slip in slips:
        pairs = ((code and f"{address}#{code}", code) for code in (slip.code, slip.guardian_code))
        rows.append([slip.number, *(cell for pair in pairs for cell in pair)])
    return study_page(
        request,
        cohort.study,
        "people/slips.html",
        title=f"Codes for {cohort}",
        address=address,
        own=[_slip(address, each.number, each.code) for each in slips if each.code],
        guardians=[_slip(address, s.number, s.guardian_code) for s in slips if s.guardian_code],
        file="data:text/csv;charset=utf-8," + quote(as_csv(rows)),
    )


def _slip(address: str, who: object, code: str) -> tuple[object, str, str]:
    """With a QR code, so that nobody has to type the address."""
    import segno

    picture = segno.make(f"{address}#{code}", mask=2)  # quicker than trying every mask
    return who, code, picture.svg_data_uri(light="white", omitsize=True)


def _use(standing: str | None) -> Standing | None:
    return Standing(standing) if standing else None


def _guardian(invitation: Invitation, document: ConsentDocument | None) -> str:
    given = max(invitation.guardian_consents.all(), key=lambda each: each.pk, default=None)
    if given is None or document is None:
        return "Not yet"
    if given.document.version < document.binding_from:
        return f"Needed again: agreed only to version {given.document.version}"
    way = f"on paper, seen by {given.recorded_by}" if given.recorded_by else "by their link"
    return f"Given {given.given_at:%Y-%m-%d}, {way}"


def private_code_page(request: HttpRequest, enrolment: Enrolment) -> HttpResponse:
    """Replace a person's private code, and show the new one."""
    person = enrolment.respondent
    address = participant_link(person.cohort, request.build_absolute_uri("/")) + "code/"
    return study_page(
        request,
        person.cohort.study,
        "people/private_code.html",
        person=person,
        title="New private code",
        address=address,
        slips=[_slip(address, person.name, people.replace_private_code(request.user, enrolment))],
    )
