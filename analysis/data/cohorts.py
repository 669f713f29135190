"""Which trials count after exclusions, the cohorts that they form, and the pairs compared."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from statistics import median

import numpy as np
import pandas as pd

from analysis.data.inputs import Plan, rules_of
from analysis.stats.arrays import Ints
from analysis.tables.columns import columns, frame
from items.spec import Role
from studies.trial_table.copies import Copy, copies_among
from studies.trial_table.table import TrialRow, TrialTable
from studies.trial_table.values import (
    ALL_HUMANS,
    ALL_SIMULATED_HUMANS,
    POOLED_COHORTS,
    Kind,
    Origin,
    Status,
)


@dataclass(frozen=True)
class AnalysedCohort:
    name: str
    kind: Kind
    simulated: bool
    members: tuple[str, ...] = ()  # the cohorts that a pool is made of
    imported: bool = field(default=False, compare=False)  # for a pool, in part at least
    counted: bool = field(default=False, compare=False)  # it is known only by counts for each item
    copies: tuple[Copy, ...] = field(default=(), compare=False)  # data that others hold too

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def duplicate(self) -> bool:
        """All its data are another cohort's too, so it is left out of whatever pools cohorts."""
        return any(not copy.dimension and copy.cohorts[0] != self.name for copy in self.copies)

    @cached_property
    def made_of(self) -> tuple[str, ...]:
        """The cohorts whose trials it has. A pool of one group has that group's figures."""
        return self.members or (self.name,)

    @cached_property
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


def split_rows(rows: Iterable[TrialRow]) -> tuple[dict[AnalysedCohort, TrialTable], Ignored]:
    """The rows that count, by cohort, with people first and then by name."""
    table = TrialTable.of(rows)
    preview = table.equals("origin", Origin.PREVIEW)
    included = ~preview & table.equals("excluded", "")
    scored = table.equals("role", Role.SCORED)
    kept: defaultdict[tuple[str, bool, Kind], list[Ints]] = defaultdict(list)
    for (name, origin, kind), own in table.groups("cohort", "origin", "kind").items():
        if len(own := own[included[own] & scored[own]]):
            kept[name, origin is Origin.SIMULATED, kind].append(own)
    cohorts = {
        cohort: _rows_at(table, np.sort(np.concatenate(kept[key])))
        for key, cohort in _name_cohorts(sorted(kept)).items()
    }
    excluded: defaultdict[tuple[str, bool, str], list[int]] = defaultdict(list)
    for (name, _, reason, simulated), n_trials in _excluded_trials(table).items():
        excluded[name, simulated, reason].append(n_trials)
    exclusions = tuple(ExclusionCount(*key, len(n), sum(n)) for key, n in sorted(excluded.items()))
    ignored = Ignored(int(preview.sum()), int((included & ~scored).sum()), exclusions)
    order = sorted(cohorts, key=lambda c: (c.kind, c.simulated, c.name.casefold(), c.name))
    copies = copies_among({cohort.name: cohorts[cohort] for cohort in order})
    return {
        replace(
            cohort,
            imported=bool(cohorts[cohort].equals("origin", Origin.IMPORTED).any()),
            counted=cohorts[cohort].stores("n_counted"),
            copies=tuple(copy for copy in copies if cohort.name in copy.cohorts),
        ): cohorts[cohort]
        for cohort in order
    }, ignored


def _rows_at(table: TrialTable, positions: Ints) -> TrialTable:
    """A stretch of the table takes no further memory."""
    first, last = int(positions[0]), int(positions[-1])
    return table[first : last + 1] if last - first < len(positions) else table.take(positions)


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
    """`all-humans` is the real people if there are any; simulated people then get their own.
    Counts cannot be pooled with people's own trials, and stay out where there are such."""
    groups = [cohort for cohort in cohorts if cohort.people and not cohort.duplicate]
    by_trial = {group.simulated for group in groups if not group.counted}
    groups = [group for group in groups if not (group.counted and group.simulated in by_trial)]
    origins = sorted({group.simulated for group in groups})
    return [
        AnalysedCohort(
            name,
            Kind.HUMAN,
            simulated,
            tuple(group.name for group in groups if group.simulated == simulated),
            any(group.imported for group in groups if group.simulated == simulated),
            counted=simulated not in by_trial,
        )
        for name, simulated in zip((ALL_HUMANS, ALL_SIMULATED_HUMANS), origins, strict=False)
    ]


BY_PLAN = "By the plan: "
EXCLUDED = columns((str, "cohort respondent reason"), (bool, "simulated"), (int, "n_trials"))


def screened(rows: Iterable[TrialRow], plan: Plan) -> TrialTable:
    """The table, with the people who break a rule marked as excluded."""
    table, rules = TrialTable.of(rows), rules_of(plan)
    if not rules:
        return table
    reasons = np.array(table.values("excluded"), dtype=object)
    judged = (reasons == "") & ~table.equals("origin", Origin.PREVIEW)
    for (kind, *_), own in table.groups("kind", "cohort", "respondent").items():
        if kind is Kind.MODEL or not judged[own].any():
            continue
        if broken := _broken_rule(table.take(own[judged[own]]), plan):
            reasons[own] = BY_PLAN + rules[broken]
    return table.with_columns(excluded=reasons.tolist())


def restored(table: TrialTable) -> TrialTable:
    return table.with_columns(excluded=[""] * len(table))


def excluded_table(table: TrialTable) -> pd.DataFrame:
    counts = sorted(_excluded_trials(table).items())
    return frame((dict(zip(EXCLUDED, (*who, n), strict=True)) for who, n in counts), EXCLUDED)


def _excluded_trials(table: TrialTable) -> Counter[tuple[str, str, str, bool]]:
    """Counted by cohort, respondent, reason and whether they are simulated."""
    excluded = table.only(table.where("excluded", bool) & ~table.equals("origin", Origin.PREVIEW))
    lines = excluded.lines(("cohort", "respondent", "excluded", "origin"))
    return Counter(
        (cohort, name, why, origin is Origin.SIMULATED) for cohort, name, why, origin in lines
    )


def _broken_rule(own: TrialTable, plan: Plan) -> str:
    scored = own.only(own.equals("role", Role.SCORED))
    missed = (own.numbers("correct") == 0) | ~own.equals("status", Status.GIVEN)
    failed = (missed & own.equals("role", Role.ATTENTION)).sum()
    times = [ms / 1000 for ms in scored.values("rt_ms") if ms is not None]
    if plan.max_failed_checks is not None and failed > plan.max_failed_checks:
        return "checks"
    if plan.min_median_seconds is not None and times and median(times) < plan.min_median_seconds:
        return "speed"
    if plan.min_items is not None and len(set(scored.values("item"))) < plan.min_items:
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
