"""A study's Overview: a checklist for a draft, and then the progress of people and models."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from model_runs.judging.answers import appointment_of
from model_runs.states import RunState, state_of
from participants.enrolment.progress import Standing, progress_of_people
from participants.models import cohort_rules
from participants.quality.flags import Thresholds, review_study
from studies.keys import differing_keys
from studies.models import Cohort, Reply, Study, Trial
from studies.rights import Right
from studies.trial_table.values import Kind
from tablefiles.wording import counted
from yoked.web.base import is_htmx, refusals_shown, study_page, study_tool, study_url
from yoked.web.navigation import marked_studies
from yoked.web.studies.checklist import checklist, notes_for
from yoked.workflows.design.checks import Check, study_warnings
from yoked.workflows.design.copying import has_design
from yoked.workflows.design.plans import plan_state
from yoked.workflows.design.readiness import readiness
from yoked.workflows.design.studies import close_study, open_study
from yoked.workflows.links import participant_link
from yoked.workflows.reports import headlines
from yoked.workflows.services.zenodo import deposit_of, is_outdated

MODELS_SHOWN = 8
FLAG_SECONDS = 60
MOST_FOR_FLAGS = 50_000
"""Trials. Beyond this, working flags out every minute would hold participants up."""


@study_tool("overview", "Overview")
def overview(request: HttpRequest, study: Study) -> HttpResponse:
    context = _progress(request, study)
    if is_htmx(request):
        return study_page(request, study, "studies/progress.html", **context)
    checks = [*_deposit_checks(study), *_key_checks(study)]
    if context["setting_up"]:
        found = readiness(study, request.user)
        context |= {"lines": checklist(request, study, found), "readiness": found}
    elif study.state == Study.State.OPEN:
        checks += study_warnings(study, request.user)
    return study_page(
        request,
        study,
        "studies/overview.html",
        title="Overview",
        checks=notes_for(request, study, checks),
        headline=headlines(request.user, [study]).get(study.pk),
        **context,
    )


def _being_set_up(request: HttpRequest, study: Study) -> bool:
    """A draft that holds only imported results is not on its way to opening."""
    marked = marked_studies(request.user).filter(pk=study.pk, only_results=False)
    return study.state == Study.State.DRAFT and marked.exists()


def _deposit_checks(study: Study) -> Iterator[Check]:
    deposit = deposit_of(study)
    if deposit and not deposit.published and (deposit.removed_at or is_outdated(deposit)):
        text = "Somebody was erased or withdrew after the release went to Zenodo."
        yield Check(text, "exports")


def _key_checks(study: Study) -> Iterator[Check]:
    if differing := len(differing_keys(study)):
        items = counted(differing, "item")
        yield Check(f"The bank's key differs from this study's on {items}.", "keys")


def _progress(request: HttpRequest, study: Study) -> dict[str, Any]:
    """The part of the page that refreshes itself."""
    site, is_open = request.build_absolute_uri("/"), study.state == Study.State.OPEN
    people = progress_of_people(study)
    groups = [(each, _link(each.cohort, site) if is_open else "") for each in people]
    runs = {run.cohort_id: state_of(run) for run in study.runs.select_related("job", "cohort")}
    models = [(each, runs.get(each.pk)) for each in study.cohorts.filter(kind=Kind.MODEL)]
    checks, states = list(_troubles(models)), list(runs.values())
    if appointment := appointment_of(study):
        states.append(judging := state_of(appointment))
        if judging.needs_attention:
            checks.append(Check(f"The judge: {judging}", "judge"))
    models.sort(key=lambda model: not (model[1] and model[1].live))
    if waiting := sum(each.counts[Standing.AWAITING_GUARDIAN] for each in people):
        text = f"Waiting for a guardian's consent: {counted(waiting, 'person', 'people')}."
        checks.append(Check(text, "people"))
    flagged = _flagged(study, work_out=is_htmx(request)) if any(e.joined for e in people) else 0
    if flagged:
        text = f"The quality checks have flagged {counted(flagged, 'person', 'people')}."
        checks.append(Check(text, "quality"))
    replies = Reply.objects.filter(trial__block__study=study, trial__respondent__preview=False)
    return {
        "setting_up": _being_set_up(request, study),
        "groups": groups,
        "local_links": not settings.PUBLIC_URL and any(link for _, link in groups),
        "models": models[:MODELS_SHOWN],
        "more_models": len(models[MODELS_SHOWN:]),
        "attention": notes_for(request, study, checks),
        "has_design": has_design(study),
        "plan": plan_state(study),
        "has_answers": replies.exists() or study.cohorts.filter(imported=True).exists(),
        "live": is_open or flagged is None or any(state.live for state in states),
    }


def _link(cohort: Cohort, site: str) -> str:
    takes_anyone = cohort.has_link and not cohort_rules(cohort).invitation_only
    return participant_link(cohort, site) if takes_anyone else ""


def _troubles(models: list[tuple[Cohort, RunState | None]]) -> Iterator[Check]:
    """One line for all the runs that are held up by the same thing."""
    alike = defaultdict(list)
    for cohort, state in models:
        if state and state.needs_attention:
            alike[state.name, state.explanation].append((cohort, state))
    for (cohort, state), *others in alike.values():
        if others:
            whose = f"{cohort} and {counted(len(others), 'other model')}"
            yield Check(f"{whose}: {state.label}. {state.explanation}", "models")
        else:
            yield Check(f"{cohort}: {state}", "models")


def _flagged(study: Study, *, work_out: bool) -> int | None:
    """How many people who still count have a flag. That takes every reply to work out, so the
    page itself does not wait for it, and a large study leaves it to the Quality page."""
    key = f"flags/{study.pk}/{study.created_at.timestamp()}"
    flagged: int | None = cache.get(key)
    if flagged is None and work_out:
        answered = Trial.objects.filter(block__study=study, respondent__cohort__kind=Kind.HUMAN)
        large = answered.filter(done=True)[MOST_FOR_FLAGS:].exists()
        reviews = [] if large else review_study(study, Thresholds())
        flagged = sum(1 for each in reviews if each.flags and not each.conduct.respondent.excluded)
        cache.set(key, flagged, FLAG_SECONDS)
    return flagged


@study_tool("open", needs=Right.CHANGE, acts=True)
def open_to_people(request: HttpRequest, study: Study) -> HttpResponse:
    with refusals_shown(request):
        open_study(request.user, study)
        messages.success(request, "The study is open. Its links work now.")
    return redirect(study_url(study))


@study_tool("close", needs=Right.CHANGE, acts=True)
def close_to_people(request: HttpRequest, study: Study) -> HttpResponse:
    with refusals_shown(request):
        close_study(request.user, study)
        messages.success(request, "The study is closed to participants. Every answer is kept.")
    return redirect(study_url(study))
