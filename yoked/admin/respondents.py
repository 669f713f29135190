"""Respondents: how far each got, and whether they count."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern

from participants.enrolment import replace_codes
from participants.models import Consent, Enrolment, GuardianConsent
from participants.models.consent import Agreement
from participants.privacy.erasure import erase
from participants.privacy.ledger import backups_cleared_on
from participants.privacy.records import standing
from studies import audit
from studies.models import Respondent, Trial
from studies.trial_row import Kind
from yoked.admin.base import RecordPages, StudyFilter, lines, link, list_url
from yoked.links import participant_link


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
        audit.set_exclusion(obj, obj.excluded, request.user)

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
    audit.record(person.cohort.study, request.user, audit.Action.IDENTITIES, detail, person)
    return replace_codes(enrolment)


def _enrolled(respondent: Respondent) -> Enrolment:
    return get_object_or_404(Enrolment, respondent=respondent)


def _enrolment(respondent: Respondent) -> Enrolment | None:
    return getattr(respondent, "enrolment", None)
