"""Make a group's draft on Prolific."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from participants.models import study_rules
from studies.assignment.dealing import dealt
from studies.design import deliverable_slots
from studies.models import Study
from studies.rights import Right
from studies.trial_table.values import Kind
from studies.vault.services import PROLIFIC
from yoked.web.base import refusals_on, study_page, study_tool, study_url
from yoked.web.design.groups import chosen_cohort
from yoked.workflows.design.readiness import expected_minutes
from yoked.workflows.services.prolific import OfferForm, make_draft


@study_tool("prolific-draft", under="Recruitment", needs=Right.CHANGE)
def draft_page(request: HttpRequest, study: Study) -> HttpResponse:
    cohort = chosen_cohort(request.GET, study)
    form = OfferForm(
        request.POST or None, initial={"places": cohort.places, "minutes": _minutes(study)}
    )
    if form.is_valid():
        with refusals_on(form):
            draft = make_draft(request.user, cohort, form, request.build_absolute_uri("/"))
            messages.success(request, draft.summary)
            for warning in draft.own_warnings:
                messages.warning(request, warning)
            return redirect(study_url(study, "recruitment"))
    return study_page(
        request,
        study,
        "people/prolific.html",
        title=f"Recruit “{cohort}” on Prolific",
        cohort=cohort,
        form=form,
        has_token=PROLIFIC.has_token,
    )


def _minutes(study: Study) -> int | None:
    """A guess from the items' length."""
    slots = dealt(deliverable_slots(study, Kind.HUMAN), study.seed)
    return expected_minutes(slots, study_rules(study).forms or 1) if slots else None
