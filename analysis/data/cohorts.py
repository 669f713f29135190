"""Which trials count after exclusions, the cohorts that they form, and the pairs compared."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import median

import pandas as pd

from analysis.data.inputs import Plan
from analysis.tables.columns import columns, frame
from analysis.wording import counted
from items.spec import Role
from studies.trial_table.rows import (
    ALL_HUMANS,
    ALL_SIMULATED_HUMANS,
    POOLED_COHORTS,
    Kind,
    Origin,
    Status,
)
from studies.trial_table.table import TrialRow


@dataclass(frozen=True)
class AnalysedCohort:
    name: str
    kind: Kind
    simulated: bool
    members: tuple[str, ...] = ()  # the cohorts that a pool is made of

    @property
    def people(self) -> bool:
        return self.kind == Kind.HUMAN


@dataclass(frozen=True)
class ExclusionCount:
    cohort: str
    simulated: bool
    reason: str
    n_respondents: int
    n_trials: int


@dataclass(frozen=True)
class Ignored:
    """Rows that no figure uses."""

    preview_trials: int
    unscored_trials: int  # practice items and attention checks
    exclusions: tuple[ExclusionCount, ...]


def split_rows(rows: Iterable[TrialRow]) -> tuple[dict[AnalysedCohort, list[TrialRow]], Ignored]:
    """The rows that count, by cohort, with people first and then by name."""
    kept: defaultdict[tuple[str, bool, Kind], list[TrialRow]] = defaultdict(list)
    excluded: defaultdict[tuple[str, bool, str], Counter[str]] = defaultdict(Counter)
    previews = unscored = 0
    for row in rows:
        simulated = row.origin == Origin.SIMULATED
        if row.origin == Origin.PREVIEW:
            previews += 1
        elif row.excluded:
            excluded[row.cohort, simulated, row.excluded][row.respondent] += 1
        elif row.role != Role.SCORED:
            unscored += 1
        else:
            kept[row.cohort, simulated, row.kind].append(row)
    exclusions = tuple(
        ExclusionCount(*key, len(excluded[key]), excluded[key].total()) for key in sorted(excluded)
    )
    cohorts = {cohort: kept[key] for key, cohort in _name_cohorts(sorted(kept)).items()}
    order = sorted(cohorts, key=lambda c: (c.kind, c.simulated, c.name.casefold(), c.name))
    return {cohort: cohorts[cohort] for cohort in order}, Ignored(previews, unscored, exclusions)


def _name_cohorts(
    keys: Sequence[tuple[str, bool, Kind]],
) -> dict[tuple[str, bool, Kind], AnalysedCohort]:
    """Real and simulated respondents, or people and a model, never share a cohort."""
    given = {name for name, _, _ in keys}
    taken = set(POOLED_COHORTS)
    cohorts = {}
    for given_name, simulated, kind in keys:
        name = given_name
        while name in taken or (name != given_name and name in given):
            name += " (simulated)" if simulated else f" ({kind})"
        taken.add(name)
        cohorts[given_name, simulated, kind] = AnalysedCohort(name, Kind(kind), simulated)
    return cohorts


def pools(cohorts: Iterable[AnalysedCohort]) -> list[AnalysedCohort]:
    """`all-humans` is the real people if there are any; simulated people then get their own."""
    groups = [cohort for cohort in cohorts if cohort.people]
    origins = sorted({group.simulated for group in groups})
    return [
        AnalysedCohort(
            name,
            Kind.HUMAN,
            simulated,
            tuple(group.name for group in groups if group.simulated == simulated),
        )
        for name, simulated in zip((ALL_HUMANS, ALL_SIMULATED_HUMANS), origins, strict=False)
    ]


EXCLUDED = columns((str, "cohort respondent reason"), (bool, "simulated"), (int, "n_trials"))


def rules_of(plan: Plan) -> dict[str, str]:
    """Each rule in force, as the reason that it gives."""
    rules = {}
    if plan.max_failed_checks is not None:
        most = counted(plan.max_failed_checks, "attention check")
        failed = f"more than {most}" if plan.max_failed_checks else "an attention check"
        rules["checks"] = f"failed {failed}"
    if plan.min_median_seconds is not None:
        rules["speed"] = f"median time to answer under {plan.min_median_seconds:g} s"
    if plan.min_items is not None:
        rules["items"] = f"answered fewer than {counted(plan.min_items, 'scored item')}"
    return rules


def screened(rows: Iterable[TrialRow], plan: Plan) -> list[TrialRow]:
    """The rows, with the people who break a rule marked as excluded."""
    rows, rules = list(rows), rules_of(plan)
    if not rules:
        return rows
    people = defaultdict(list)
    for row in rows:
        if row.kind == Kind.HUMAN and not row.excluded and row.origin != Origin.PREVIEW:
            people[row.cohort, row.respondent].append(row)
    reasons = {
        person: f"By the plan: {rules[broken]}"
        for person, own in people.items()
        if (broken := _broken_rule(own, plan))
    }
    return [
        row.replace(excluded=reasons[row.cohort, row.respondent])
        if row.kind == Kind.HUMAN and (row.cohort, row.respondent) in reasons
        else row
        for row in rows
    ]


def restored(rows: Iterable[TrialRow]) -> list[TrialRow]:
    return [row.replace(excluded="") if row.excluded else row for row in rows]


def excluded_table(rows: Iterable[TrialRow]) -> pd.DataFrame:
    counts = Counter(
        (row.cohort, row.respondent, row.excluded, row.origin == Origin.SIMULATED)
        for row in rows
        if row.excluded and row.origin != Origin.PREVIEW
    )
    lines = (dict(zip(EXCLUDED, (*who, n), strict=True)) for who, n in sorted(counts.items()))
    return frame(lines, EXCLUDED)


def _broken_rule(rows: Sequence[TrialRow], plan: Plan) -> str:
    scored = [row for row in rows if row.role == Role.SCORED]
    checks = [row for row in rows if row.role == Role.ATTENTION]
    failed = sum(row.correct is False or row.status != Status.GIVEN for row in checks)
    times = [row.rt_ms / 1000 for row in scored if row.rt_ms is not None]
    if plan.max_failed_checks is not None and failed > plan.max_failed_checks:
        return "checks"
    if plan.min_median_seconds is not None and times and median(times) < plan.min_median_seconds:
        return "speed"
    if plan.min_items is not None and len({row.item for row in scored}) < plan.min_items:
        return "items"
    return ""


MODEL_PEOPLE, GROUPS, MODELS = "model-people", "group-group", "model-model"

Pair = tuple[AnalysedCohort, AnalysedCohort]


def pairing(a: AnalysedCohort, b: AnalysedCohort) -> str:
    return GROUPS if a.people else MODEL_PEOPLE if b.people else MODELS


def pairs_of(cohorts: Iterable[AnalysedCohort]) -> list[Pair]:
    """Each pair once. A pool contains its groups, and real groups meet no simulated one."""
    cohorts = list(cohorts)
    models = [cohort for cohort in cohorts if not cohort.people]
    groups = [cohort for cohort in cohorts if cohort.people and not cohort.members]
    return [
        *((model, people) for model in models for people in cohorts if people.people),
        *((a, b) for a, b in combinations(groups, 2) if a.simulated == b.simulated),
        *combinations(models, 2),
    ]
