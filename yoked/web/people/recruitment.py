"""Recruit a study's cohorts on a service, check who should be paid, and pay their bonuses."""

from decimal import Decimal
from functools import partial
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.debug import sensitive_post_parameters

from participants.recruitment import bonus_files
from participants.recruitment.bonus_terms import (
    BonusForm,
    bonus_terms,
    remove_bonus,
    rounded,
    set_bonus,
    written,
)
from participants.recruitment.credits import earned_credits, retry_credits
from participants.recruitment.listings import (
    checking_service,
    listing_warnings,
    recruits_of,
    remove_listing,
    save_listing,
)
from participants.recruitment.models import BonusFile, BonusScheme, Credit, Listing, Recruit
from participants.recruitment.recruiters import recruiters
from studies import team
from studies.models import Cohort, Right, Study
from studies.team import may
from tablefiles import limits
from tablefiles.errors import InputError
from yoked.web.base import CSV, attempt, study_page, study_tool
from yoked.workflows.downloads import attachment
from yoked.workflows.links import participant_link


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
    team.record(study, request.user, team.Action.IDENTITIES, f"Saw recruiters' ids in {where}.")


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


@study_tool("bonuses", "Bonuses", changes=True)
def bonuses(request: HttpRequest, study: Study) -> HttpResponse:
    scheme = BonusScheme.objects.filter(study=study).first()
    if "file" in request.POST:
        return _act_on_file(request, study)
    if "leave_out" in request.POST or "put_back" in request.POST:
        return _choose_people(request, study)
    if "make" in request.POST and scheme:
        attempt(request, partial(bonus_files.make_bonus_files, scheme), "Ready to download below.")
        return redirect(request.path)
    if "remove" in request.POST:
        attempt(request, partial(remove_bonus, study), "The study pays no bonus now.")
        return redirect(request.path)
    form = BonusForm(request.POST or None, initial=_initial(scheme))
    if form.is_valid():
        try:
            scheme = set_bonus(study, **form.cleaned_data)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            done = f"Set a bonus of up to {written(scheme.maximum, scheme.currency)}."
            admin.site.get_model_admin(Study).log_change(request, study, done)
            messages.success(request, done)
            return redirect(request.path)
    return study_page(
        request,
        study,
        "bonuses.html",
        title="Bonuses",
        form=form,
        terms=bonus_terms(study),
        promised=written(scheme.promised, scheme.currency) if scheme and scheme.promised else "",
        files=[_summary(file) for file in _files(study)],
        **ids_context(request, study, "the list of bonuses"),
        **(_unpaid(scheme) if scheme else {}),
    )


def _initial(scheme: BonusScheme | None) -> dict[str, Any]:
    if scheme is None:
        return {}
    maximum = rounded(scheme.maximum, scheme.currency)
    return {"rule": scheme.rule, "maximum": maximum, "currency": scheme.currency}


def _unpaid(scheme: BonusScheme) -> dict[str, Any]:
    earned = bonus_files.earnings(scheme)
    due = [each for each in earned if each.due]
    total = sum((each.due for each in due), Decimal(0))
    people = [each.enrolment.respondent for each in due]
    return {
        "unpaid": [(each, _amount(each, scheme.currency)) for each in earned],
        "due": len(due),
        "total": written(total, scheme.currency),
        "excluded": [person.pk for person in people if person.excluded],
    }


def _amount(earning: bonus_files.Earning, currency: str) -> str:
    if earning.amount is None:
        return "Waits until all their answers are graded"
    rest = written(earning.amount - earning.filed, currency)
    if earning.filed:
        return f"{rest} more: an earlier file's {written(earning.filed, currency)} fell short"
    return rest


def _choose_people(request: HttpRequest, study: Study) -> HttpResponse:
    if "leave_out" in request.POST:
        change, ids, done = bonus_files.leave_out, request.POST["leave_out"], "Left out of"
    else:
        change, ids, done = bonus_files.put_back, request.POST["put_back"], "Put back into"
    people = {int(id) for id in ids.split(",") if id.isdecimal() and len(id) < 19}
    attempt(request, partial(change, study, people), f"{done} the next bonus file.")
    return redirect(request.get_full_path())


def _files(study: Study) -> QuerySet[BonusFile]:
    return BonusFile.objects.filter(cohort__study=study).select_related("cohort")


def _summary(file: BonusFile) -> dict[str, Any]:
    amounts = list(bonus_files.payments(file).values_list("amount", flat=True))
    return {
        "file": file,
        "people": len(amounts),
        "total": written(sum(amounts, Decimal(0)), file.currency),
    }


def _act_on_file(request: HttpRequest, study: Study) -> HttpResponse:
    file = {str(file.pk): file for file in _files(study)}.get(request.POST["file"])
    if file is None:
        raise Http404
    if "discard" in request.POST:
        attempt(request, partial(bonus_files.discard, file), "Its people are in no file again.")
        return redirect(request.path)
    return _download(request, study, file, again="again" in request.POST)


def _download(request: HttpRequest, study: Study, file: BonusFile, *, again: bool) -> HttpResponse:
    if file.recruiter:
        require_ids(request, study)
    try:
        text = bonus_files.download(file, request.user.get_username(), again=again)
    except InputError as error:
        messages.warning(request, str(error))
        return redirect(request.path)
    if file.recruiter:
        note_ids_seen(request, study, str(file))
    done = f"Downloaded {file} again." if again else f"Downloaded {file}."
    admin.site.get_model_admin(Study).log_change(request, study, done)
    name = f"{study.slug}-bonuses-{file.pk}{'-COPY' if again else ''}.csv"
    return HttpResponse(text, CSV, headers=attachment(name))
