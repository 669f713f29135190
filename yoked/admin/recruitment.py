"""Recruit a study's cohorts on Prolific, SONA or Connect, and check who should be paid."""

from functools import partial
from itertools import groupby
from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.debug import sensitive_post_parameters

from items.errors import InputError
from items.readers import limits
from participants.recruitment.arrivals import study_url
from participants.recruitment.credits import earned_credits, retry_credits
from participants.recruitment.listings import (
    listing_warnings,
    recruits_of,
    remove_listing,
    save_listing,
)
from participants.recruitment.models import Credit, Listing, Recruiter
from participants.recruitment.prolific_export import read_export
from participants.recruitment.reconciliation import reconcile
from studies.models import Cohort, Study
from yoked.admin.base import attempt, study_page, study_tool
from yoked.admin.recruitment_forms import LISTING_FORMS, ExportForm
from yoked.admin.recruitment_ids import ids_context, note_ids_seen, require_ids
from yoked.links import participant_link


@study_tool("recruitment", "Recruitment", changes=True)
def recruitment(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        cohort = _cohort(study, request.POST.get("cohort"))
        if "retry" in request.POST:
            attempt(request, partial(retry_credits, cohort), "SONA will be asked again shortly.")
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
        services=Recruiter.choices,
        public=bool(settings.PUBLIC_URL),
        **ids_context(request, study, "the list of credits owed"),
    )


@study_tool("listing", changes=True)
@sensitive_post_parameters("address")
def listing(request: HttpRequest, study: Study) -> HttpResponse:
    cohort, service = _cohort(study, request.GET.get("cohort")), request.GET.get("service", "")
    if service not in LISTING_FORMS:
        raise Http404
    row = Listing.objects.filter(cohort=cohort, recruiter=service).first()
    row = row or Listing(cohort=cohort, recruiter=service)
    form = LISTING_FORMS[service](request.POST or None, row)
    if form.is_valid():
        try:
            save_listing(form.filled())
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
    form = ExportForm(request.POST or None, request.FILES or None)
    context: dict[str, Any] = {}
    if form.is_valid():
        upload = form.cleaned_data["file"]
        try:
            limits.check_file_size(upload.size, upload.name)
            result = reconcile(study, read_export(upload, upload.name))
        except InputError as error:
            form.add_error(None, str(error))
        else:
            note_ids_seen(request, study, "a check against Prolific")
            groups = groupby(result.mismatches, key=lambda mismatch: mismatch.problem)
            context = {"result": result, "groups": [(key, list(rows)) for key, rows in groups]}
    title = "Check against Prolific"
    return study_page(request, study, "recruitment_check.html", title=title, form=form, **context)


def _cohort(study: Study, id: str | None) -> Cohort:
    for cohort in study.cohorts.all():
        if str(cohort.pk) == id and cohort.has_link:
            return cohort
    raise Http404


def _study_url(request: HttpRequest, listing: Listing) -> str:
    return study_url(listing, participant_link(listing.cohort, request.build_absolute_uri("/")))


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
        "warnings": listing_warnings(listing),
        "joined": recruits_of(cohort).count(),
        "granted": credits.filter(state=Credit.State.GRANTED).count(),
        "owed": list(owed.select_related("recruit__enrolment__respondent").order_by("pk")),
    }
