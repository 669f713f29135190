"""Recruit a study's cohorts on a service, and check who should be paid."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.debug import sensitive_post_parameters

from participants.models import cohorts_with_link
from participants.recruitment.credits import earned_credits
from participants.recruitment.listings import checking_service, listing_warnings, recruits_of
from participants.recruitment.models import Credit, Listing, Recruit
from participants.recruitment.prolific import Prolific
from participants.recruitment.prolific.api import draft_link
from participants.recruitment.recruiters import recruiters
from studies.models import Cohort, Study
from studies.rights import Right
from studies.team import may, require
from studies.vault.services import PROLIFIC
from tablefiles.errors import InputError
from yoked.web.base import refusals_on, refusals_shown, study_page, study_tool
from yoked.web.design.groups import chosen_cohort
from yoked.workflows.links import participant_link
from yoked.workflows.services import recruitment as workflows
from yoked.workflows.services.prolific import sync


class ExportForm(forms.Form):
    file = forms.FileField()


@study_tool("recruitment", "Recruitment", needs=Right.CHANGE)
def recruitment(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        cohort = chosen_cohort(request.POST, study)
        if "retry" in request.POST:
            workflows.retry_credits(request.user, cohort)
            messages.success(request, "The service will be asked again.")
        elif "remove" in request.POST:
            with refusals_shown(request):
                workflows.remove_listing(request.user, cohort)
                messages.success(request, f"{cohort} uses no service now.")
        return redirect(request.path)
    cohorts = [_overview(request, cohort) for cohort in cohorts_with_link(study)]
    return study_page(
        request,
        study,
        "people/recruitment.html",
        title="Recruitment",
        cohorts=cohorts,
        services=recruiters().values(),
        makes_drafts=PROLIFIC.has_token,
        public=bool(settings.PUBLIC_URL),
        **ids_context(request, study, "the list of credits owed"),
    )


@study_tool("listing", under="Recruitment", needs=Right.CHANGE)
@sensitive_post_parameters()
def listing(request: HttpRequest, study: Study) -> HttpResponse:
    cohort, service = chosen_cohort(request.GET, study), request.GET.get("service", "")
    if service not in recruiters():
        raise Http404
    row = Listing.objects.filter(cohort=cohort, recruiter=service).first()
    row = row or Listing(cohort=cohort, recruiter=service)
    form = row.service.form(request.POST or None, initial=row.settings)
    if form.is_valid():
        row.settings |= form.settings()  # which keeps what Yoked knows of a draft
        with refusals_on(form):
            workflows.save_listing(request.user, row)
            messages.success(request, f"Saved: {row}.")
            return redirect("admin:study-recruitment", study.pk)
    return study_page(
        request,
        study,
        "people/listing.html",
        title=f"Recruit “{cohort}” on {row.service.label}",
        listing=row,
        url=_study_url(request, row),
        form=form,
    )


@study_tool("reconcile", under="Recruitment", needs=Right.CHANGE)
def check_export(request: HttpRequest, study: Study) -> HttpResponse:
    require(request.user, Right.IDENTITIES, study)
    try:
        service = checking_service(study, request.GET.get("service", ""))
    except InputError as error:
        messages.error(request, str(error))
        return redirect("admin:study-recruitment", study.pk)
    syncing = "sync" in request.POST
    form = ExportForm(None if syncing else request.POST or None, request.FILES or None)
    form.fields["file"].label = f"{service.label}'s export"
    context = {"title": f"Check against {service.label}", "service": service, "form": form}
    context["can_sync"] = service.name == Prolific.name and PROLIFIC.has_token
    if syncing:
        with refusals_shown(request):
            context["result"] = sync(request.user, study)
    elif form.is_valid():
        upload = form.cleaned_data["file"]
        with refusals_on(form):
            context["result"] = workflows.check_export(
                request.user, study, service, upload, upload.name
            )
    return study_page(request, study, "people/check.html", **context)


def ids_context(request: HttpRequest, study: Study, where: str) -> dict[str, bool]:
    """Decide whether a page with people/ids.html shows recruiters' ids: only on request, to
    those who may see identities, and on record."""
    allowed = may(request.user, Right.IDENTITIES, study)
    shown = allowed and "ids" in request.GET
    if shown:
        workflows.show_ids(request.user, study, where)
    offered = allowed and Recruit.objects.filter(study=study).exists()
    return {"may_see_ids": allowed, "offer_ids": offered, "show_ids": shown}


def _study_url(request: HttpRequest, listing: Listing) -> str:
    return (
        participant_link(listing.cohort, request.build_absolute_uri("/"))
        + listing.service.placeholders
    )


def _overview(request: HttpRequest, cohort: Cohort) -> dict[str, Any]:
    listing = Listing.objects.filter(cohort=cohort).first()
    if listing is None:
        return {"cohort": cohort}
    credits = earned_credits().filter(recruit__in=recruits_of(cohort))
    owed = credits.exclude(state=Credit.State.GRANTED)
    return {
        "cohort": cohort,
        "listing": listing,
        "url": _study_url(request, listing),
        "draft": draft_link(listing),
        "status": listing.service.status(listing),
        "warnings": listing_warnings(listing),
        "joined": recruits_of(cohort).count(),
        "granted": credits.filter(state=Credit.State.GRANTED).count(),
        "owed": list(owed.select_related("recruit__enrolment__respondent").order_by("pk")),
    }
