"""Recruit a study's cohorts on a service, and check who should be paid."""

from functools import partial
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.debug import sensitive_post_parameters

from items.errors import InputError
from items.readers import limits
from participants.recruitment.credits import earned_credits, retry_credits
from participants.recruitment.listings import (
    checking_service,
    listing_warnings,
    recruits_of,
    remove_listing,
    save_listing,
)
from participants.recruitment.models import Credit, Listing, Recruit
from participants.recruitment.recruiters import recruiters
from studies import audit
from studies.access import may
from studies.models import Cohort, Study
from studies.roles import Right
from yoked.admin.base import attempt, study_page, study_tool
from yoked.links import participant_link


class ExportForm(forms.Form):
    file = forms.FileField()


@study_tool("recruitment", "Recruitment", changes=True)
def recruitment(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        cohort = _cohort(study, request.POST.get("cohort"))
        if "retry" in request.POST:
            attempt(request, partial(retry_credits, cohort), "The service will be asked again.")
        elif "remove" in request.POST:
            attempt(request, partial(remove_listing, cohort), f"{cohort} uses no service now.")
        return redirect(request.path)
    cohorts = [_overview(request, cohort) for cohort in study.cohorts.all() if cohort.has_link]
    return study_page(
        request,
        study,
        "recruitment.html",
        title="Recruitment",
        cohorts=cohorts,
        services=recruiters().values(),
        public=bool(settings.PUBLIC_URL),
        **ids_context(request, study, "the list of credits owed"),
    )


@study_tool("listing", changes=True)
@sensitive_post_parameters()
def listing(request: HttpRequest, study: Study) -> HttpResponse:
    cohort, service = _cohort(study, request.GET.get("cohort")), request.GET.get("service", "")
    if service not in recruiters():
        raise Http404
    row = Listing.objects.filter(cohort=cohort, recruiter=service).first()
    row = row or Listing(cohort=cohort, recruiter=service)
    form = row.service.form(request.POST or None, initial=row.settings)
    if form.is_valid():
        row.settings = form.settings()
        try:
            save_listing(row)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            admin.site.get_model_admin(Study).log_change(request, study, f"Set up {row}.")
            messages.success(request, f"Saved: {row}.")
            return redirect("admin:study-recruitment", study.pk)
    return study_page(
        request,
        study,
        "recruitment_listing.html",
        title=str(row),
        listing=row,
        url=_study_url(request, row),
        form=form,
    )


@study_tool("reconcile", changes=True)
def check_export(request: HttpRequest, study: Study) -> HttpResponse:
    require_ids(request, study)
    try:
        service = checking_service(study, request.GET.get("service", ""))
    except InputError as error:
        messages.error(request, str(error))
        return redirect("admin:study-recruitment", study.pk)
    form = ExportForm(request.POST or None, request.FILES or None)
    form.fields["file"].label = f"{service.label}'s export"
    context = {"title": f"Check against {service.label}", "service": service, "form": form}
    if form.is_valid():
        upload = form.cleaned_data["file"]
        try:
            limits.check_file_size(upload.size, upload.name)
            context["result"] = service.check_export(study, upload, upload.name)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            note_ids_seen(request, study, f"a check against {service.label}")
    return study_page(request, study, "recruitment_check.html", **context)


def require_ids(request: HttpRequest, study: Study) -> None:
    if not may(request.user, Right.IDENTITIES, study):
        raise PermissionDenied


def note_ids_seen(request: HttpRequest, study: Study, where: str) -> None:
    audit.record(study, request.user, audit.Action.IDENTITIES, f"Saw recruiters' ids in {where}.")


def ids_context(request: HttpRequest, study: Study, where: str) -> dict[str, bool]:
    """Decide whether a page with recruitment_ids.html shows recruiters' ids: only on request, to
    those who may see identities, and on record."""
    allowed = may(request.user, Right.IDENTITIES, study)
    shown = allowed and "ids" in request.GET
    if shown:
        note_ids_seen(request, study, where)
    offered = allowed and Recruit.objects.filter(study=study).exists()
    return {"may_see_ids": allowed, "offer_ids": offered, "show_ids": shown}


def _cohort(study: Study, id: str | None) -> Cohort:
    for cohort in study.cohorts.all():
        if str(cohort.pk) == id and cohort.has_link:
            return cohort
    raise Http404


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
        "status": listing.service.status(listing),
        "warnings": listing_warnings(listing),
        "joined": recruits_of(cohort).count(),
        "granted": credits.filter(state=Credit.State.GRANTED).count(),
        "owed": list(owed.select_related("recruit__enrolment__respondent").order_by("pk")),
    }
