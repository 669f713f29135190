"""Recruit a study's cohorts on a service, check who should be paid, and pay their bonuses."""

from decimal import Decimal
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.debug import sensitive_post_parameters

from participants.models import cohorts_with_link
from participants.pages.timing import whole_number
from participants.recruitment import bonus_files
from participants.recruitment.bonus_terms import BonusForm, bonus_terms, rounded, written
from participants.recruitment.credits import earned_credits
from participants.recruitment.listings import checking_service, listing_warnings, recruits_of
from participants.recruitment.models import BonusFile, BonusScheme, Credit, Listing, Recruit
from participants.recruitment.recruiters import recruiters
from studies.models import Cohort, Right, Study
from studies.team import may, require
from tablefiles.errors import InputError
from yoked.web.base import CSV, refusals_on, refusals_shown, study_page, study_tool
from yoked.web.design.participation import chosen_cohort
from yoked.workflows import recruitment as workflows
from yoked.workflows.downloads import attachment
from yoked.workflows.links import participant_link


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
        "recruitment.html",
        title="Recruitment",
        cohorts=cohorts,
        services=recruiters().values(),
        public=bool(settings.PUBLIC_URL),
        **ids_context(request, study, "the list of credits owed"),
    )


@study_tool("listing", needs=Right.CHANGE)
@sensitive_post_parameters()
def listing(request: HttpRequest, study: Study) -> HttpResponse:
    cohort, service = chosen_cohort(request.GET, study), request.GET.get("service", "")
    if service not in recruiters():
        raise Http404
    row = Listing.objects.filter(cohort=cohort, recruiter=service).first()
    row = row or Listing(cohort=cohort, recruiter=service)
    form = row.service.form(request.POST or None, initial=row.settings)
    if form.is_valid():
        row.settings = form.settings()
        with refusals_on(form):
            workflows.save_listing(request.user, row)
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


@study_tool("reconcile", needs=Right.CHANGE)
def check_export(request: HttpRequest, study: Study) -> HttpResponse:
    require(request.user, Right.IDENTITIES, study)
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
        with refusals_on(form):
            context["result"] = workflows.check_export(
                request.user, study, service, upload, upload.name
            )
    return study_page(request, study, "recruitment_check.html", **context)


def ids_context(request: HttpRequest, study: Study, where: str) -> dict[str, bool]:
    """Decide whether a page with recruitment_ids.html shows recruiters' ids: only on request, to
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
        "status": listing.service.status(listing),
        "warnings": listing_warnings(listing),
        "joined": recruits_of(cohort).count(),
        "granted": credits.filter(state=Credit.State.GRANTED).count(),
        "owed": list(owed.select_related("recruit__enrolment__respondent").order_by("pk")),
    }


@study_tool("bonuses", "Bonuses", needs=Right.CHANGE)
def bonuses(request: HttpRequest, study: Study) -> HttpResponse:
    scheme = BonusScheme.objects.filter(study=study).first()
    form = BonusForm(request.POST or None, initial=_initial(scheme))
    if request.POST.keys() & {"file", "leave_out", "put_back", "make", "remove"}:
        with refusals_shown(request):
            if download := _press(request, study, scheme):
                return download
        return redirect(request.get_full_path())
    if form.is_valid():
        with refusals_on(form):
            messages.success(request, workflows.set_bonus(request.user, study, **form.cleaned_data))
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


def _files(study: Study) -> QuerySet[BonusFile]:
    return BonusFile.objects.filter(cohort__study=study).select_related("cohort")


def _summary(file: BonusFile) -> dict[str, Any]:
    amounts = list(bonus_files.payments(file).values_list("amount", flat=True))
    return {
        "file": file,
        "people": len(amounts),
        "total": written(sum(amounts, Decimal(0)), file.currency),
    }


def _press(request: HttpRequest, study: Study, scheme: BonusScheme | None) -> HttpResponse | None:
    """Do what a button says. Returns a file, if it asked for one."""
    user, posted = request.user, request.POST
    if "file" in posted:
        file = get_object_or_404(_files(study), pk=whole_number(posted["file"]) or 0)
        if "discard" not in posted:
            text = workflows.download_bonus_file(user, file, again="again" in posted)
            name = f"{study.slug}-bonuses-{file.pk}{'-COPY' if 'again' in posted else ''}.csv"
            return HttpResponse(text, CSV, headers=attachment(name))
        workflows.discard_bonus_file(user, file)
        messages.success(request, "Its people are in no file again.")
    elif ids := posted.get("leave_out") or posted.get("put_back"):
        paid = "leave_out" not in posted
        workflows.choose_payees(
            user, study, {*filter(None, map(whole_number, ids.split(",")))}, paid
        )
        done = "Put back into" if paid else "Left out of"
        messages.success(request, f"{done} the next bonus file.")
    elif "make" in posted and scheme:
        workflows.make_bonus_files(user, scheme)
        messages.success(request, "Ready to download below.")
    elif "remove" in posted:
        workflows.remove_bonus(user, study)
        messages.success(request, "The study pays no bonus now.")
    return None
