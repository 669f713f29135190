"""A study's respondents: how far each got, how careful they were, and whether they count."""

from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.urls import URLPattern

from participants.consent.documents import current_consent
from participants.enrolment.people import replace_codes
from participants.enrolment.places import holders
from participants.models import Agreement, Consent, Enrolment, GuardianConsent
from participants.privacy.erasure import erase
from participants.privacy.ledger import backups_cleared_on
from participants.privacy.records import standing
from participants.quality.flags import Thresholds, flag_csv, review_study
from participants.quality.measures import reviewed_people
from studies import team
from studies.models import Cohort, Respondent, Study, Trial
from studies.trial_table.rows import Kind
from yoked.web.base import (
    CSV,
    RecordPages,
    StudyFilter,
    lines,
    link,
    list_url,
    study_page,
    study_tool,
)
from yoked.web.people.recruitment import ids_context
from yoked.workflows.downloads import attachment
from yoked.workflows.links import participant_link


@admin.register(Respondent)
class RespondentPages(RecordPages):
    study_path = "cohort__study"
    change_form_template = "admin/yoked/respondent.html"
    list_display = ["name", "cohort", "study", "standing", "trials_done", "excluded"]
    list_filter = [StudyFilter]
    list_select_related = ["cohort__study", "enrolment"]
    search_fields = ["name"]
    search_help_text = "Find a person by their completion code."
    ordering = ["-pk"]
    readonly_fields = ["name", "cohort", "standing", "trials_done", "consent"]
    readonly_fields += ["may_publish", "may_judge", "started_at", "completed_at"]
    fields = [*readonly_fields, "excluded"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Respondent]:
        done = Count("trials", filter=Q(trials__done=True))
        respondents: QuerySet[Respondent] = super().get_queryset(request)
        return respondents.filter(preview=False).annotate(done=done, assigned=Count("trials"))

    def save_model(self, request: HttpRequest, obj: Respondent, form: Any, change: bool) -> None:
        team.set_exclusion(obj, obj.excluded, request.user)

    def study(self, respondent: Respondent) -> str:
        return respondent.cohort.study.slug

    def trials_done(self, respondent: Any) -> str:
        label = f"{respondent.done:,} of {respondent.assigned:,}"
        return link(list_url(Trial, respondent=respondent.pk), label)

    def standing(self, respondent: Respondent) -> str:
        enrolment = _enrolment(respondent)
        return standing(enrolment).replace("_", " ") if enrolment else ""

    def consent(self, respondent: Respondent) -> str:
        own = Consent.objects.filter(enrolment__respondent=respondent)
        guardians = GuardianConsent.objects.filter(invitation__enrolment__respondent=respondent)
        given: list[tuple[str, Agreement]] = [(each.get_role_display(), each) for each in own]
        given += [("a guardian's consent", each) for each in guardians]
        described = (
            f"Version {each.document.version}, on {each.given_at:%Y-%m-%d at %H:%M} UTC: {role}"
            for role, each in given
        )
        return lines(described) or "None: not collected here."

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        person = context["original"]
        if self.has_change_permission(request, person):
            context["has_code"] = _enrolment(person) is not None
            context["may_erase"] = person.cohort.kind == Kind.HUMAN
        return super().render_change_form(request, context, *args, **kwargs)

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("code", self.replace_code, acts=True),
            self.route("erase", self.erase, acts=True),
            *super().get_urls(),
        ]

    def replace_code(self, request: HttpRequest, person: Respondent) -> HttpResponse:
        code = new_private_code(request, _enrolled(person))
        return self.page(
            request,
            "private_code.html",
            title="New private code",
            study=person.cohort.study,
            address=participant_link(person.cohort, request.build_absolute_uri("/")) + "code/",
            slips=[(person.name, code)],
        )

    def erase(self, request: HttpRequest, person: Respondent) -> HttpResponse:
        if person.cohort.kind != Kind.HUMAN:
            raise Http404("Only a person's data can be erased.")
        erase(person)
        text = (
            "The person's data is erased. The site's own backups hold it until "
            f"{backups_cleared_on()}, but restoring one erases it again. Delete it yourself from "
            "any file that you downloaded or imported."
        )
        messages.success(request, text)
        if person.cohort.has_link:
            return redirect("admin:study-participants", person.cohort.study_id)
        return redirect(list_url(Respondent, study=person.cohort.study_id))


def new_private_code(request: HttpRequest, enrolment: Enrolment) -> str:
    person, detail = enrolment.respondent, "Replaced their private code."
    team.record(person.cohort.study, request.user, team.Action.IDENTITIES, detail, person)
    return replace_codes(enrolment)


def _enrolled(respondent: Respondent) -> Enrolment:
    return get_object_or_404(Enrolment, respondent=respondent)


def _enrolment(respondent: Respondent) -> Enrolment | None:
    return getattr(respondent, "enrolment", None)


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
        team.record(study, request.user, team.Action.EXPORT, "Quality measures.")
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
    team.set_exclusion(person, reason, request.user)
    admin.site.get_model_admin(Respondent).log_change(request, person, history)
