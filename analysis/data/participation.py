"""Who took part, which items they share, and who the report is about."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.data.cohorts import AnalysedCohort
from analysis.data.scopes import OVERALL
from analysis.data.trials import Trials
from analysis.stats.arrays import ranks
from studies.trial_table.table import TrialTable
from studies.trial_table.values import Status


@dataclass(frozen=True)
class Participation:
    cohort: AnalysedCohort
    n_respondents: int  # 0 for people who are known only by counts
    n_runs: int  # 0 for people
    n_items: int
    n_trials: int
    statuses: Mapping[Status, int]
    unread: Mapping[str, int]  # follow-up questions whose reply could not be read, by measure
    ungraded: int
    items_each: float  # the median over its respondents
    median_seconds: float | None
    kept_declines: int  # trials with no answer to keep, recorded as kept
    maybe_late: int  # answers that arrived after the time limit, and were kept


@dataclass(frozen=True)
class Overlap:
    model: AnalysedCohort
    group: AnalysedCohort
    shared_items: int
    model_only_items: int
    people_only_items: int
    dropped: tuple[str, ...]  # functions that one side answered and that have no shared item


def participation(
    by_cohort: Mapping[AnalysedCohort, TrialTable], trials: Trials
) -> list[Participation]:
    participations = []
    for cohort, rows in by_cohort.items():
        own = trials.cohorts[cohort]
        statuses = _counts(rows, "status")
        unread: Counter[str] = Counter()
        for names, count in _counts(rows, "unread").items():
            for name in names.split(",") if names else ():
                unread[name] += count
        times = rows.numbers("rt_ms")
        times = times[~np.isnan(times)]
        kept_declines = rows.equals("status", Status.DECLINED) & rows.equals("keep", True)
        who = trials.row_respondent[trials.row[own]]
        cells = ranks(who * len(trials.item_names) + trials.item[own])[0]
        items_each = np.unique(cells // len(trials.item_names), return_counts=True)[1]
        participations.append(
            Participation(
                cohort,
                n_respondents=0 if cohort.people and cohort.counted else len(np.unique(who)),
                n_runs=0 if cohort.people else len(np.unique(trials.row[own])),
                n_items=int(trials.answered[cohort].sum()),
                n_trials=len(rows),
                statuses={status: statuses[status] for status in Status if statuses[status]},
                unread=dict(sorted(unread.items())),
                ungraded=int(trials.ungraded[own].sum()),
                items_each=float(np.median(items_each)),
                median_seconds=float(np.median(times)) / 1000 if len(times) else None,
                kept_declines=int(kept_declines.sum()),
                maybe_late=int(rows.equals("maybe_late", True).sum()),
            )
        )
    return participations


def _counts(rows: TrialTable, column: str) -> Counter[Any]:
    values, codes = rows.coded(column)
    return Counter(dict(zip(values, np.bincount(codes).tolist(), strict=True)))


def overlaps(trials: Trials) -> list[Overlap]:
    answered = trials.answered
    found = []
    for model in (cohort for cohort in answered if not cohort.people):
        for group in (cohort for cohort in answered if cohort.people):
            a, b = answered[model], answered[group]
            size = len(trials.strata)
            either, both = (np.bincount(trials.item_stratum[x], None, size) for x in (a | b, a & b))
            dropped = np.flatnonzero((either > 0) & (both == 0))
            labels = tuple(dict.fromkeys(trials.strata[s].label for s in dropped))
            counts = (int(np.count_nonzero(x)) for x in (a & b, a & ~b, b & ~a))
            shared, model_only, people_only = counts
            found.append(Overlap(model, group, shared, model_only, people_only, labels))
    return found


@dataclass(frozen=True)
class Population:
    """All people or all models, of one origin. Figures are never pooled across two of these."""

    people: bool
    simulated: bool
    cohorts: tuple[AnalysedCohort, ...]

    @property
    def name(self) -> str:
        name = "people" if self.people else "models"
        return f"simulated {name}" if self.simulated else name

    @property
    def names(self) -> list[str]:
        return [cohort.name for cohort in self.cohorts]


@dataclass(frozen=True)
class Focus:
    pool: AnalysedCohort | None  # everyone in `groups`
    groups: Sequence[AnalysedCohort]
    models: Sequence[AnalysedCohort]
    settled: bool  # the pool has enough answers for an interval

    @property
    def simulated(self) -> bool:
        return any(cohort.simulated for cohort in (*self.groups, *self.models))

    @property
    def populations(self) -> list[Population]:
        return populations([*self.groups, *self.models])


def populations(cohorts: Iterable[AnalysedCohort]) -> list[Population]:
    """People before models, and real before simulated."""
    unpooled = [cohort for cohort in cohorts if not cohort.members and not cohort.duplicate]
    found = (
        Population(*key, tuple(c for c in unpooled if (c.people, c.simulated) == key))
        for key in ((True, False), (True, True), (False, False), (False, True))
    )
    return [population for population in found if population.cohorts]


def focus_of(cohorts: Sequence[AnalysedCohort], scores: pd.DataFrame, metric: str) -> Focus:
    """Simulated people stay while the real ones are too few for an interval. Simulated models stay
    beside simulated people, or where there is no real model."""
    # A score with 1 - ECE can lack an interval however many people answered.
    own = scores[scores["metric"].isin([metric, "accuracy"]) & (scores["level"] == OVERALL)]
    settled = set(own.loc[own["ci_low"].notna(), "cohort"])
    pools = sorted((c for c in cohorts if c.members), key=lambda pool: pool.simulated)
    pool = next((pool for pool in pools if pool.name in settled), pools[0] if pools else None)
    models = [cohort for cohort in cohorts if not cohort.people and not cohort.duplicate]
    if not (pool and pool.simulated):
        models = [model for model in models if not model.simulated] or models
    groups = [cohort for cohort in cohorts if pool and cohort.name in pool.members]
    return Focus(pool, groups, models, pool is not None and pool.name in settled)
