"""A study's people: how far each group has come, the list of everyone, and one person's page."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from participants.enrolment.places import holders
from participants.enrolment.progress import (
    Progress,
    Standing,
    people_with_standing,
    progress_of_people,
)
from participants.models import Agreement, Consent, Enrolment, GuardianConsent, cohort_rules
from participants.privacy.ledger import backups_cleared_on
from participants.privacy.records import people_csv
from studies.models import Respondent, Study, Trial
from studies.rights import Right
from studies.team import Action
from studies.trial_table.values import Kind
from tablefiles.cells import storable
from tablefiles.wording import counted
from yoked.web.base import CSV, is_htmx, refusals_on, study_page, study_tool, study_url
from yoked.web.people.invitations import private_code_page
from yoked.workflows import people
from yoked.workflows.downloads import attachment, export_text
from yoked.workflows.links import participant_link
from yoked.workflows.services.zenodo import deposit_of

PER_PAGE = 50


@study_tool("people", "People")
def people_page(request: HttpRequest, study: Study) -> HttpResponse:
    groups = progress_of_people(study)
    context: dict[str, Any] = {"groups": [_group_card(request, each) for each in groups]}
    if is_htmx(request):
        return study_page(request, study, "people/groups.html", **context)
    group, standing = request.GET.get("group", ""), request.GET.get("standing", "")
    sought = storable(request.GET.get("q", "")).strip()
    cohorts = [g.cohort for g in groups if g.joined and group in ("", str(g.cohort.pk))]
    found = people_with_standing(cohorts).select_related("cohort", "enrolment").order_by("-pk")
    if standing in Standing.values:
        found = found.filter(standing=standing)
    if sought:
        found = found.filter(name__icontains=sought)
    page = Paginator(found, PER_PAGE).get_page(request.GET.get("page"))
    return study_page(
        request,
        study,
        "people/list.html",
        title="People",
        anybody=any(each.joined for each in groups),
        standings=[each for each in Standing if any(g.counts[each] for g in groups)],
        joined_here=any(each.last_activity for each in groups),
        only_counts=any(each.only_counts for each in groups),
        has_arms=study.arms.exists(),
        filtered=bool(group or standing or sought),
        page=page,
        rows=_rows(list(page)),
        **context,
    )


def _group_card(request: HttpRequest, group: Progress) -> dict[str, Any]:
    cohort = group.cohort
    if not cohort.has_link:
        return {"progress": group}
    rules = cohort_rules(cohort)
    by_link = cohort.study.state == Study.State.OPEN and not rules.invitation_only
    recruited = hasattr(cohort, "listing")  # its link is the one on the Recruitment page
    site = request.build_absolute_uri("/")
    return {
        "progress": group,
        "link": participant_link(cohort, site) if by_link and not recruited else "",
        "listing": getattr(cohort, "listing", None),
    }


def _rows(listed: list[Any]) -> list[dict[str, Any]]:
    """Only these people's trials are counted, so that a large study's page stays quick."""
    trials = Trial.objects.filter(respondent__in=listed).values_list("respondent")
    counts = trials.annotate(finished=Count("pk", filter=Q(done=True)), assigned=Count("pk"))
    tally = {person: (done, assigned) for person, done, assigned in counts}
    return [
        {
            "person": person,
            "standing": Standing(person.standing),
            **dict(zip(("done", "assigned"), tally.get(person.pk, (0, 0)), strict=True)),
        }
        for person in listed
    ]


@study_tool("people-table", under="People")
def people_table(request: HttpRequest, study: Study) -> HttpResponse:
    table = export_text(request.user, study, "The people table.", lambda: people_csv(study))
    return HttpResponse(table, CSV, headers=attachment(f"{study.slug}-people.csv"))


class ExclusionForm(forms.Form):
    reason = forms.CharField(
        label="Reason for excluding",
        max_length=people.MAX_REASON_LENGTH,
        help_text="It goes into the export, so do not name anybody.",
    )


@study_tool("person", under="People", route="people/<int:pk>/")
def person_page(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    person = _find(study, pk)
    form = ExclusionForm(request.POST if "reason" in request.POST else None)
    if "undo" in request.POST or form.is_valid():
        with refusals_on(form):
            decide(request, person, "" if "undo" in request.POST else form.cleaned_data["reason"])
            return redirect(request.path)
    enrolment = getattr(person, "enrolment", None)
    about_them = study.audit_entries.filter(respondent=person, action=Action.EXCLUSION)
    return study_page(
        request,
        study,
        "people/person.html",
        title=person.name,
        under="People" if person.cohort.kind == Kind.HUMAN else "Models",
        **_rows([person])[0],
        is_human=person.cohort.kind == Kind.HUMAN,
        enrolment=enrolment,
        consents=_consents(person),
        answers=enrolment.answers.all() if enrolment else [],
        history=about_them,
        form=form,
    )


def decide(request: HttpRequest, person: Respondent, reason: str) -> None:
    """Exclude somebody, or with no reason bring them back, and say what came of it."""
    people.exclude(request.user, person, reason)
    if reason:
        messages.success(request, f"{person} is excluded. Nothing was deleted.")
        return
    messages.success(request, f"{person} counts in the analysis again.")
    cohort = person.cohort
    if cohort.places is not None and (held := holders(cohort).count()) > cohort.places:
        places = counted(cohort.places, "place")
        messages.warning(request, f"The group “{cohort}” now has {held:,} people for {places}.")


@study_tool("person-code", under="People", route="people/<int:pk>/code/", acts=True)
def replace_code(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    return private_code_page(request, get_object_or_404(Enrolment, respondent=_find(study, pk)))


@study_tool("person-erase", route="people/<int:pk>/erase/", needs=Right.CHANGE, acts=True)
def erase(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    person = _find(study, pk)
    if person.cohort.kind != Kind.HUMAN:
        raise Http404("Only a person's data can be erased.")
    people.erase_person(request.user, person)
    messages.success(
        request,
        "The person's data is erased. The site's own backups hold it until "
        f"{backups_cleared_on()}, but restoring one erases it again. Delete it yourself from "
        "any file that you downloaded or imported.",
    )
    if (deposit := deposit_of(study)) and deposit.snapshot:
        advice = "Ask Zenodo what can be done, since it is published."
        if not deposit.published:
            advice = "Yoked now removes it from the draft. Check that under Export and publish."
        messages.warning(request, f"The release on Zenodo may hold their answers. {advice}")
    return redirect(study_url(study, "people"))


def _find(study: Study, pk: int) -> Respondent:
    cohort = get_object_or_404(study.cohorts, respondents=pk)
    person: Respondent = get_object_or_404(people_with_standing([cohort]), pk=pk)
    return person


def _consents(person: Respondent) -> list[tuple[str, Agreement]]:
    own = Consent.objects.filter(enrolment__respondent=person).select_related("document")
    guardians = GuardianConsent.objects.filter(invitation__enrolment__respondent=person)
    given: list[tuple[str, Agreement]] = [(each.get_role_display(), each) for each in own]
    return given + [("a guardian's consent", each) for each in guardians.select_related("document")]
