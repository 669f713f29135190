"""Review a study's people, and exclude one from analysis or bring them back."""

from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from participants.consent import current_consent
from participants.places import holders
from participants.quality.flag_csv import flag_csv
from participants.quality.flags import Thresholds, review_study
from participants.quality.measures import reviewed_people
from studies import audit
from studies.models import Cohort, Respondent, Study
from yoked.admin.base import CSV, study_page, study_tool
from yoked.admin.recruitment import ids_context
from yoked.downloads import attachment

PER_PAGE = 100


class ThresholdForm(forms.Form):
    failed_checks = forms.IntegerField(label="Failed attention checks", min_value=1)
    fast_seconds = forms.FloatField(label="Too fast: under (seconds)", min_value=0)
    fast_run = forms.IntegerField(label="Too-fast answers in a row", min_value=1)
    pace_percent = forms.IntegerField(
        label="Time per step under (% of the cohort's)", min_value=0, max_value=100
    )
    left_tab = forms.IntegerField(label="Times that they left the tab", min_value=1)
    pasted = forms.IntegerField(label="Times that they pasted", min_value=1)


class DecisionForm(forms.Form):
    respondent: Any = forms.ModelChoiceField(None)
    reason = forms.CharField(max_length=500, required=False)


@study_tool("quality", "Review quality")
def quality(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        _decide(request, study)
        return redirect(request.get_full_path())
    form = ThresholdForm(asdict(Thresholds()) | request.GET.dict())
    reviews = review_study(study, Thresholds(**form.cleaned_data if form.is_valid() else {}))
    if "csv" in request.GET and form.is_valid():
        audit.record(study, request.user, audit.Action.EXPORT, "Quality measures.")
        return HttpResponse(flag_csv(reviews), CSV, headers=attachment(f"{study.slug}-quality.csv"))
    return study_page(
        request,
        study,
        "quality.html",
        title="Review quality",
        form=form,
        page=Paginator(reviews, PER_PAGE).get_page(request.GET.get("page")),
        flagged=sum(bool(review.flags) for review in reviews),
        excluded=sum(bool(review.conduct.respondent.excluded) for review in reviews),
        consent=current_consent(study),
        may_decide=admin.site.get_model_admin(Study).has_change_permission(request, study),
        **ids_context(request, study, "the quality review"),
    )


def _decide(request: HttpRequest, study: Study) -> None:
    form = DecisionForm(request.POST)
    form.fields["respondent"].queryset = reviewed_people(study)  # type: ignore[attr-defined]
    if not form.is_valid():
        problem = "Give a reason of at most 500 characters."
        messages.error(request, problem if "reason" in form.errors else "That person is gone.")
        return
    person, reason = form.cleaned_data["respondent"], form.cleaned_data["reason"]
    if "undo" in request.POST:
        if person.excluded:
            _record(request, person, "", f"Undid the exclusion for: {person.excluded}")
        messages.success(request, f"{person} counts in the analysis again.")
        _warn_if_over(request, person.cohort)
    elif reason:
        _record(request, person, reason, f"Excluded: {reason}")
        messages.success(request, f"{person} is excluded. Nothing was deleted.")
    else:
        messages.error(request, f"Give a reason for excluding {person}. It goes into the export.")


def _warn_if_over(request: HttpRequest, cohort: Cohort) -> None:
    if cohort.places is not None and (held := holders(cohort).count()) > cohort.places:
        places = f"{cohort.places:,} place{pluralize(cohort.places)}"
        messages.warning(request, f"Cohort {cohort} now has {held:,} people for {places}.")


@transaction.atomic
def _record(request: HttpRequest, person: Respondent, reason: str, history: str) -> None:
    audit.set_exclusion(person, reason, request.user)
    admin.site.get_model_admin(Respondent).log_change(request, person, history)
