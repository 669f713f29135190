"""A draft's checklist: one line for each part of its design, with what is left to do there."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Count, Q
from django.http import HttpRequest

from analysis.database.plans import saved_plan
from analysis.wording import joined, listed
from items.builtin import title_of
from items.spec import Role
from participants.consent.documents import current_consent
from participants.models import cohorts_with_link
from studies.models import Study
from studies.rights import Right
from tablefiles.wording import counted
from yoked.web.base import for_page, study_url
from yoked.web.navigation import STUDY_PAGES, rights_in
from yoked.workflows.design.checks import Check
from yoked.workflows.design.plans import plan_state
from yoked.workflows.design.readiness import Readiness

_LINE_OF = {"cohort": "groups", "invitations": "groups", "keys": "items"}


@dataclass(frozen=True)
class Note:
    """A check as this user is shown it, with only the links that their role may follow."""

    text: str
    url: str
    mend_url: str = ""
    mend_label: str = ""


@dataclass
class Line:
    title: str
    summary: str  # of what is there; empty if there is nothing
    otherwise: str = ""
    url: str = ""
    obstacles: list[Note] = field(default_factory=list)
    warnings: list[Note] = field(default_factory=list)

    @property
    def status(self) -> str:
        if self.obstacles:
            return "needed"
        if self.warnings:
            return "check"
        return "done" if self.summary else "optional"


def url_for(request: HttpRequest, study: Study, page: str, query: str = "") -> str:
    """The address of a study's page, or nothing if the user may not open it."""
    found = STUDY_PAGES.get(f"study-{page}")
    if found is None or found.needs not in rights_in(request, study):
        return ""
    return study_url(study, page) + (f"?{query}" if query else "")


def notes_for(request: HttpRequest, study: Study, checks: Iterable[Check]) -> list[Note]:
    may_mend = Right.CHANGE in rights_in(request, study)
    return [
        Note(
            for_page(check.text),
            url_for(request, study, check.page, check.query),
            url_for(request, study, check.mend, check.query) if may_mend else "",
            check.mend_label,
        )
        for check in checks
    ]


def checklist(request: HttpRequest, study: Study, found: Readiness) -> list[Line]:
    lines = _lines(study)
    for page, line in lines.items():
        line.url = url_for(request, study, page)

    def line_of(check: Check) -> Line:
        return lines.get(_LINE_OF.get(check.page, check.page), lines["steps"])

    if any(subject == "Steps" for subject, _ in found.expectations):
        lines["steps"].summary += ". Some items have steps of their own."
    for check in found.obstacles:
        line_of(check).obstacles += notes_for(request, study, [check])
    for check in found.warnings:
        line_of(check).warnings += notes_for(request, study, [check])
    return list(lines.values())


def _lines(study: Study) -> dict[str, Line]:
    asked = study.blocks.exclude(protocol=None).select_related("item_set__bank", "protocol")
    is_scored = Q(item_set__entries__role=Role.SCORED)
    sizes = {
        "size": Count("item_set__entries"),
        "scored": Count("item_set__entries", filter=is_scored),
    }
    blocks: list[Any] = list(asked.annotate(**sizes).order_by("pk"))
    sets = (block.item_set for block in blocks)
    names = listed(title_of(each.slug if each.parent_id else each.bank.slug) for each in sets)
    size = counted(sum(block.scored for block in blocks), "item")
    if unscored := sum(block.size - block.scored for block in blocks):
        size += f", and {unscored:,} more for practice or to check attention"
    steps = [step for block in blocks if block.protocol for step in block.protocol.rules.steps]
    kinds = listed(step.definition.title.lower() for step in steps)
    consent = current_consent(study)
    groups = listed(
        f"{cohort} ({counted(cohort.places, 'place')})" if cohort.places else str(cohort)
        for cohort in cohorts_with_link(study)
    )
    models = joined([str(run.cohort) for run in study.runs.select_related("cohort")], most=4)
    return {
        "items": Line("Items", f"{names}: {size}" if blocks else ""),
        "steps": Line("Steps", kinds and f"For each item: {kinds}", "These follow from the items."),
        "consent": Line("Consent", f"Version {consent.version}" if consent else ""),
        "groups": Line("Groups of people", groups),
        "models": Line("Models", models, "None yet. You can add models now or after opening."),
        "analysis-plan": Line(
            "Analysis plan",
            plan_state(study) if saved_plan(study).pk else "",
            "Optional. Fix your hypotheses and exclusions before anyone answers.",
        ),
    }
