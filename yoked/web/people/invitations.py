"""A cohort's invitations and codes: make them, replace lost ones, and record guardians' paper
forms."""

from collections.abc import Sequence
from urllib.parse import quote

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from participants.consent import invitations as invites
from participants.consent.documents import Permissions, current_consent
from participants.consent.invitations import Slip
from participants.enrolment.places import lock_cohort
from participants.models import CohortRules, ConsentDocument, Invitation, cohort_rules
from participants.pages.timing import whole_number
from participants.privacy.erasure import erase
from participants.privacy.records import as_csv, standing
from participants.recruitment import gate
from studies.models import Cohort, Study
from tablefiles.errors import InputError
from yoked.web.base import study_page, study_tool
from yoked.web.design.participation import chosen_cohort
from yoked.web.people.recruitment import require_ids
from yoked.web.people.respondents import new_private_code
from yoked.workflows.links import participant_link

MOST_AT_ONCE = 500


class InviteForm(forms.Form):
    count = forms.IntegerField(label="How many", min_value=1, max_value=MOST_AT_ONCE)
    after = forms.IntegerField(widget=forms.HiddenInput)


@study_tool("invitations", changes=True)
def invitations(request: HttpRequest, study: Study) -> HttpResponse:
    cohort, document = chosen_cohort(request, study), current_consent(study)
    if request.method == "POST":
        try:
            slips = _invite(request, cohort) if "count" in request.POST else _act(request, cohort)
        except InputError as error:
            messages.error(request, str(error))
            slips = []
        return _slips_page(request, cohort, slips) if slips else redirect(request.get_full_path())
    rules = cohort_rules(cohort)
    rows = cohort.invitations.exclude(number=0).select_related("enrolment__respondent")
    return study_page(
        request,
        study,
        "invitations.html",
        title=f"Invitations to {cohort}",
        cohort=cohort,
        rules=rules,
        document=document,
        form=InviteForm(initial={"after": rules.last_invitation}),
        rows=[
            (each, _use(each), _guardian(each, document))
            for each in rows.prefetch_related("guardian_consents__document")
        ],
    )


@study_tool("recruit-code", changes=True)
def code_for_recruit(request: HttpRequest, study: Study) -> HttpResponse:
    """A new private code for someone who is known only by their recruiter's id."""
    require_ids(request, study)
    if request.method != "POST":
        return redirect("admin:study-recruitment", study.pk)
    cohort = chosen_cohort(request, study)
    enrolment = gate.enrolment_with_id(cohort, request.POST.get("person_id", ""))
    if enrolment is None:
        messages.error(request, "Nobody has joined with that id, so no code was made. Check it.")
        return redirect("admin:study-recruitment", study.pk)
    person = enrolment.respondent
    return study_page(
        request,
        study,
        "private_code.html",
        title="New private code",
        address=participant_link(person.cohort, request.build_absolute_uri("/")) + "code/",
        slips=[(person.name, new_private_code(request, enrolment))],
    )


@transaction.atomic
def _invite(request: HttpRequest, cohort: Cohort) -> list[Slip]:
    form = InviteForm(request.POST)
    if not form.is_valid():
        raise InputError(f"Make from 1 to {MOST_AT_ONCE} invitations at a time.")
    lock_cohort(cohort)
    # A reload would otherwise make a second set, under new numbers.
    since = CohortRules.objects.filter(last_invitation__gt=form.cleaned_data["after"])
    if since.filter(cohort=cohort).exists():
        raise InputError("The list below is newer than your page was, so none was added. Check it.")
    return invites.invite(cohort, form.cleaned_data["count"])


@transaction.atomic
def _act(request: HttpRequest, cohort: Cohort) -> list[Slip]:
    lock_cohort(cohort)
    numbers = [whole_number(text) for text in request.POST.getlist("number")]
    chosen = list(cohort.invitations.filter(number__in=[*filter(None, numbers)]))
    if not chosen:
        raise InputError("First tick the invitations that this is for.")
    match request.POST.get("action"):
        case "renew":
            return [_renew(request, each) for each in chosen]
        case "renew-guardian":
            return [invites.renew_guardian_code(each) for each in chosen]
        case "paper":
            _record_paper(request, cohort.study, chosen)
        case "remove-paper":
            removed = sum(map(invites.remove_paper_consent, chosen))
            messages.success(request, f"Removed {removed:,} record(s) of a paper form.")
        case "erase":
            for each in chosen:
                erase(each)
            messages.success(request, f"Erased {len(chosen):,} invitation(s) and their data.")
    return []


def _renew(request: HttpRequest, invitation: Invitation) -> Slip:
    """Once an invitation is used, it is the person's private code that lets them in."""
    if invitation.enrolment:
        return Slip(invitation.number, new_private_code(request, invitation.enrolment))
    return invites.renew_code(invitation)


def _record_paper(request: HttpRequest, study: Study, chosen: list[Invitation]) -> None:
    document = current_consent(study)
    if document is None or request.POST.get("version") != str(document.version):
        raise InputError("The consent text has changed. Check which version the forms carry.")
    permissions = Permissions.ticked(document, request.POST)
    new = [each for each in chosen if not invites.guardian_agreed(each, document)]
    for each in new:
        staff = request.user.get_username()
        invites.record_guardian_consent(each, document, permissions, recorded_by=staff)
    kept = f" {len(chosen) - len(new):,} had one already, which stands." if new != chosen else ""
    messages.success(request, f"Recorded a guardian's consent for {len(new):,}.{kept}")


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
        "slips.html",
        title=f"Codes for {cohort}",
        address=address,
        own=[(slip.number, slip.code) for slip in slips if slip.code],
        guardians=[(slip.number, slip.guardian_code) for slip in slips if slip.guardian_code],
        file="data:text/csv;charset=utf-8," + quote(as_csv(rows)),
    )


def _use(invitation: Invitation) -> str:
    used = standing(invitation.enrolment) if invitation.enrolment else "not used"
    return used.replace("_", " ").capitalize()


def _guardian(invitation: Invitation, document: ConsentDocument | None) -> str:
    given = max(invitation.guardian_consents.all(), key=lambda each: each.pk, default=None)
    if given is None or document is None:
        return "Not yet"
    if given.document.version < document.binding_from:
        return f"Needed again: agreed only to version {given.document.version}"
    way = f"on paper, seen by {given.recorded_by}" if given.recorded_by else "by their link"
    return f"Given {given.given_at:%Y-%m-%d}, {way}"
