"""Write a study's analysis plan, and freeze it."""

import math
import re
from collections.abc import Sequence
from typing import Any

from django.db import models, transaction
from django.utils import timezone
from django.utils.text import capfirst

from analysis.database.feasibility import metrics_of_design, too_many, uncollected
from analysis.database.plans import answered, saved_plan
from analysis.models import AnalysisPlan
from items.battery.functions import FUNCTIONS
from items.models import SetEntry
from items.spec import Role
from participants.models import cohort_rules, cohorts_with_link, study_rules
from studies.assignment.dealing import dealt, rotating_form
from studies.design import Slot, deliverable_slots
from studies.models import Study
from studies.setting_fields import (
    SettingError,
    Values,
    assign,
    checked_values,
    fault_of,
    settings_of,
    values_of,
)
from studies.team import Action, Actor, record
from studies.trial_table.values import Kind
from tablefiles.errors import InputError
from tablefiles.wording import counted
from yoked.workflows.design.studies import begin_change, record_changes

_ASSIGNMENT = re.compile(r"(.+?)\s*=\s*(\d*\.?\d+)")

DRAFT = (
    "The analysis plan is a draft, as it is in any copy of a study. Freeze it before people "
    "answer, or every result will be exploratory."
)
PLAN = settings_of(AnalysisPlan, "statement")
# Typed as text, and stored as `assigned`.
PLAN["assigned_scores"] = models.TextField(
    "assigned scores",
    blank=True,
    help_text="Rarely needed: a score from 0 to 1 given to people on a function that they do "
    "not answer, one a line, as self-recognition = 1. It is shown apart and never tested.",
)
PLAN |= settings_of(AnalysisPlan)


def primary_metrics(study: Study, named: str = "") -> dict[str, str]:
    """By name, the titles of the metrics that its plan may test. One that is `named` may be of a
    design that is still to be made."""
    from analysis.metrics import METRICS, every_metric, is_testable  # scipy is slow to import

    asked = every_metric([named]).get(named)
    usual = (metric for metric in METRICS.values() if not metric.applies)
    found = (*metrics_of_design(study), *usual, *filter(None, [asked]))
    longest = AnalysisPlan._meta.get_field("primary_metric").max_length or 0
    return {m.name: m.title for m in found if is_testable(m) and len(m.name) <= longest}


def plan_settings(plan: AnalysisPlan) -> dict[str, Any]:
    lines = (f"{function} = {score:g}" for _, function, score in plan.assigned)
    return values_of(plan, PLAN) | {"assigned_scores": "\n".join(lines)}


def plan_summary(plan: AnalysisPlan) -> list[tuple[str, str]]:
    """Each setting's label, and its value in words."""
    values = plan_settings(plan)
    values["primary_metric"] = plan.primary_metric or "score or accuracy, by the items"
    shown = {name: "none" if value in (None, "") else str(value) for name, value in values.items()}
    return [(capfirst(str(field.verbose_name)), shown[name]) for name, field in PLAN.items()]


@transaction.atomic
def set_plan(user: Actor, study: Study, given: Values, *, freeze: bool = False) -> None:
    # Under the lock, a draft sent from a second tab cannot overwrite a plan just frozen.
    begin_change(user, study)
    plan = saved_plan(study)
    if plan.frozen_at:
        raise InputError(f"The plan was frozen on {plan.frozen_at:%Y-%m-%d} and cannot be changed.")
    values = checked_values(given, PLAN)
    if "assigned_scores" in values:
        with fault_of("assigned_scores"):
            values["assigned"] = _read_scores(study, values["assigned_scores"])
    changed = assign(plan, values)
    name = plan.primary_metric
    if name and name not in (offered := primary_metrics(study, name)):
        raise SettingError(primary_metric=f"Choose one of: {', '.join(offered)}.")
    if plan.margin is not None:
        _check_margin(plan.margin, name)
    record_changes(user, study, "the analysis plan", changed)
    if freeze:
        if faults := _unmet(study, plan):
            raise SettingError(**faults)
        plan.frozen_at = timezone.now()
        plan.people_before, plan.models_before = answered([study])
        terms = "; ".join(f"{label}: {value}" for label, value in plan_summary(plan))
        record(study, user, Action.DESIGN, f"Froze the analysis plan. {terms}.")
    plan.save()


def _check_margin(margin: float, metric: str) -> None:
    from analysis.metrics import every_metric
    from analysis.metrics.measures import MEASURES

    own = every_metric([metric]).get(metric)
    if own and own.table == MEASURES and own.highest > 1:
        if not 0 < margin < math.inf:
            raise SettingError(margin=f"Give a number above 0, in the units of the {own.phrase}.")
    elif not 0 < margin < 1:
        raise SettingError(margin="Give a proportion above 0 and under 1: 0.05 for 5 points.")


def plan_state(study: Study) -> str:
    """In a few words, to follow “Analysis plan:”."""
    plan = saved_plan(study)
    if plan.frozen_at:
        return f"Frozen on {plan.frozen_at.day} {plan.frozen_at:%B %Y}"
    return "Draft, not frozen" if plan.pk else "Not written"


def plan_warnings(study: Study) -> list[str]:
    """What to know of the plan before people answer."""
    plan = saved_plan(study)
    draft = [DRAFT] if plan.pk and not plan.frozen_at else []
    return draft + [f"In the analysis plan: {why}" for why in _unmet(study, plan).values()]


def _unmet(study: Study, plan: AnalysisPlan) -> dict[str, str]:
    """By setting, why the design cannot meet it."""
    faults = {}
    if plan.primary_metric:
        faults["primary_metric"] = uncollected([study], plan.primary_metric)
    if plan.min_items:
        fewest = plan.min_items
        faults["min_items"] = too_many(study, fewest) or _beyond_a_form(study, fewest)
    for cohort in cohorts_with_link(study) if plan.min_median_seconds else ():
        limit = cohort_rules(cohort).seconds_per_question
        if limit and limit <= (plan.min_median_seconds or 0):
            faults["min_median_seconds"] = (
                f"It would exclude everyone in {cohort}, who have {limit:,} s per question."
            )
    return {setting: why for setting, why in faults.items() if why}


def _beyond_a_form(study: Study, min_items: int) -> str:
    forms, slots = study_rules(study).forms or 0, deliverable_slots(study, Kind.HUMAN)
    if 0 < (size := _scored_among(dealt(slots, study.seed))) < min(min_items, _scored_among(slots)):
        return f"It would exclude everyone, since each person gets {counted(size, 'scored item')}."
    for form in range(1, forms + 1):
        given = rotating_form(slots, study.seed, forms, form)
        if 0 < (size := _scored_among(given)) < min_items:
            has = counted(size, "scored item")
            return f"It would exclude everyone on form {form}, which has {has}."
    return ""


def _scored_among(slots: Sequence[Slot]) -> int:
    return sum(slot.entry.role == Role.SCORED for slot in slots)


def _read_scores(study: Study, text: str) -> list[list[Any]]:
    """Lines of FUNCTION = SCORE, each as its dimension, function and score."""
    entries = SetEntry.objects.filter(item_set__blocks__study=study)
    own = entries.exclude(function="").order_by().values_list("function", "dimension")
    dimensions = {name: each.dimension for name, each in FUNCTIONS.items()} | dict(own.distinct())
    assigned = {}
    for line in filter(None, map(str.strip, text.splitlines())):
        found = _ASSIGNMENT.fullmatch(line)
        if not found or float(found[2]) > 1:
            raise InputError(f"“{line}” is not FUNCTION = a score from 0 to 1.")
        if found[1] not in dimensions:
            raise InputError(f"There is no function called “{found[1]}”.")
        assigned[found[1]] = [dimensions[found[1]], found[1], float(found[2])]
    return list(assigned.values())
