"""The trials as the report counts them, for the tables that are handed out."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from django.db.models import QuerySet

from analysis.data.inputs import rules_of
from analysis.database.plans import plan_of
from items.spec import Role
from studies.models import Study, Trial
from studies.trial_table.items import Items
from studies.trial_table.stored import answered_trials, trial_batches
from studies.trial_table.table import TrialTable
from studies.trial_table.values import Kind
from tablefiles.errors import InputError

if TYPE_CHECKING:
    from analysis.database.sources import Sources

Who = tuple[str, str]
"""A cohort, and a name in it."""

_SCREENED = ("cohort", "respondent", "kind", "item", "role", "status", "correct", "rt_ms")


def excluded_by_plan(
    study: Study, items: Items, among: QuerySet[Trial] | None = None
) -> dict[Who, str]:
    """The reason for each person whom the plan excludes. `among` asks only of those trials'."""
    plan = plan_of(study)
    if not rules_of(plan):
        return {}
    from analysis.data.cohorts import screened  # pandas is slow to import

    trials = answered_trials(study).filter(
        respondent__cohort__kind=Kind.HUMAN, respondent__excluded=""
    )
    if among is not None:
        trials = trials.filter(respondent__in=set(among.values_list("respondent", flat=True)))
    parts = (part.selected(_SCREENED) for part in trial_batches(study, items, trials))
    found = screened(TrialTable.joined(parts), plan).groups("cohort", "respondent", "excluded")
    return {(cohort, name): reason for cohort, name, reason in found if reason}


def with_reasons(table: TrialTable, reasons: Mapping[Who, str]) -> TrialTable:
    if not reasons:
        return table
    lines = table.lines(("cohort", "respondent", "excluded"))
    return table.with_columns(excluded=[reasons.get(line[:2], line[2]) for line in lines])


def counted_rows(table: TrialTable) -> TrialTable:
    return table.only(table.equals("excluded", "") & table.equals("role", Role.SCORED))


def matched_table(sources: "Sources", with_excluded: bool) -> TrialTable:
    """The trials of every item on which the report compares a model with people. Each has the
    grades that the report gives it, so an answer that was not given has a 0."""
    from analysis.data.cohorts import restored, split_rows
    from analysis.data.trials import tabulate

    rows = sources.rows
    reasons = {key[:2]: key[2] for key in rows.groups("cohort", "respondent", "excluded")}
    trials = tabulate(split_rows(restored(rows) if with_excluded else rows)[0])
    table = with_reasons(trials.table, reasons).with_columns(
        correct=[bool(each) if each in (0, 1) else None for each in trials.correct.tolist()],
        score=[None if math.isnan(each) else each for each in trials.credit.tolist()],
    )
    people, models = (set(table.only(table.equals("kind", kind)).values("item")) for kind in Kind)
    if not (shared := people & models):
        problem = "No item has been answered by both a person and a model yet."
        raise InputError(" ".join([problem, *sources.warnings]))
    return table.only(table.where("item", shared.__contains__))
