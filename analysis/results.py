"""From trial rows to the result tables."""

import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from multiprocessing import get_context
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from analysis.data.cohorts import (
    AnalysedCohort,
    Ignored,
    excluded_table,
    restored,
    screened,
    split_rows,
)
from analysis.data.inputs import AnalysisInputs
from analysis.data.participation import (
    Focus,
    Overlap,
    Participation,
    focus_of,
    overlaps,
    participation,
    populations,
)
from analysis.data.trials import Stratum, tabulate
from analysis.metrics import METRICS
from analysis.metrics.samples import FUNCTION, scopes_of
from analysis.tables.columns import Record
from analysis.tables.comparisons import ComparisonTable
from analysis.tables.correlations import correlations, reliability
from analysis.tables.items import baselines, item_table
from analysis.tables.monitoring import monitoring
from analysis.tables.recorder import Recorder
from analysis.tables.scores import Scored, ScoreLines, ScoreTables, primary_metric, recorded
from analysis.tables.sensitivity import sensitivity
from analysis.tables.standing import group_tests
from studies.trial_row import TrialRow

OTHER_TABLES = (
    "respondents",
    "items",
    "baselines",
    "monitoring",
    "reliability",
    "correlations",
    "group-tests",
    "sensitivity",
    "excluded",
)


@dataclass(frozen=True, eq=False)
class Results:
    """The tables, where NaN is undefined, and the facts that the report sets around them."""

    own: Scored  # each cohort on the items that it answered
    comparisons: pd.DataFrame
    sensitivity: pd.DataFrame
    excluded: pd.DataFrame
    primary_metric: str
    inputs: AnalysisInputs
    participation: Sequence[Participation]
    overlaps: Sequence[Overlap]
    ignored: Ignored

    @property
    def scores(self) -> pd.DataFrame:
        return self.own.scores

    @property
    def respondents(self) -> pd.DataFrame:
        return self.own.respondents

    @property
    def cohorts(self) -> list[AnalysedCohort]:
        """Pools, then groups of people, then models."""
        return list(self.own.trials.cohorts)

    @property
    def strata(self) -> Sequence[Stratum]:
        return self.own.trials.strata

    @property
    def n_items(self) -> int:
        return len(self.own.trials.item_names)

    @property
    def disputed_items(self) -> int:
        """Rows disagree on their dimension, function or scoring rule."""
        return self.own.trials.disputed_items

    @cached_property
    def focus(self) -> Focus:
        return focus_of(self.cohorts, self.scores, self.primary_metric)

    @cached_property
    def shared(self) -> Scored:
        """Scores on the items that people and models both answered, to be shown side by side.
        Where that leaves nothing out, or too little in, it is `own`."""
        trials, focus = self.own.trials, self.focus
        if not (focus.pool and focus.settled and focus.models):
            return self.own
        by_people = trials.answered[focus.pool]
        by_models = np.any([trials.answered[model] for model in focus.models], axis=0)
        if np.array_equal(by_people, by_models) or not (by_people & by_models).any():
            return self.own
        trials = trials.on(by_people & by_models)
        tables = ScoreTables(
            Recorder(trials), [s for s in scopes_of(trials) if s.level != FUNCTION]
        )
        found = (recorded(trials, name) for name in METRICS)
        return tables.joined([tables.lines(samples) for samples in found if samples])

    @cached_property
    def group_tests(self) -> pd.DataFrame:
        return group_tests(self.own.trials, METRICS[self.primary_metric])

    @cached_property
    def items(self) -> pd.DataFrame:
        return item_table(self.own.trials, self.focus.populations)

    @cached_property
    def baselines(self) -> pd.DataFrame:
        return baselines(self.own.trials, self.inputs.items)

    @cached_property
    def monitoring(self) -> pd.DataFrame:
        return monitoring(self.respondents)

    @cached_property
    def reliability(self) -> pd.DataFrame:
        return reliability(self.own, populations(self.cohorts), self.primary_metric)

    @cached_property
    def correlations(self) -> pd.DataFrame:
        peers, outside = populations(self.cohorts), self.inputs.outside
        return correlations(peers, self.monitoring, self.scores, self.primary_metric, outside)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Scores and comparisons, then each other table that has a line."""
        others = {name: getattr(self, name.replace("-", "_")) for name in OTHER_TABLES}
        filled = {name: table for name, table in others.items() if not table.empty}
        return {"scores": self.scores, "comparisons": self.comparisons, **filled}


def analyse(
    rows: Iterable[TrialRow], inputs: AnalysisInputs | None = None, processes: int = 1
) -> Results:
    inputs = inputs or AnalysisInputs()
    rows = screened(rows, inputs.plan)
    by_cohort, ignored = split_rows(restored(rows) if inputs.include_excluded else rows)
    trials = tabulate(by_cohort, inputs.items)
    primary, scopes = primary_metric(trials, inputs.plan), scopes_of(trials)
    recorder = Recorder(trials, inputs.by_id_alone)
    scores = ScoreTables(recorder, scopes, inputs.plan.assigned)
    comparisons = ComparisonTable(recorder, scopes, primary)

    def lines(metric: str) -> tuple[ScoreLines, list[Record]]:
        samples = recorded(trials, metric)
        return (scores.lines(samples), comparisons.lines(samples)) if samples else (([], []), [])

    own, compared = zip(*forked_map(lines, list(METRICS), processes), strict=True)
    return Results(
        own=scores.joined(own),
        comparisons=comparisons.joined(compared, inputs.plan),
        sensitivity=sensitivity(rows, primary, inputs),
        excluded=excluded_table(rows),
        primary_metric=primary.name,
        inputs=inputs,
        participation=participation(by_cohort, trials),
        overlaps=overlaps(trials),
        ignored=ignored,
    )


T = TypeVar("T")
_inherited: list[Callable[[str], Any]] = []


def forked_map(work: Callable[[str], T], names: Sequence[str], processes: int) -> list[T]:
    """Stays in this process where forking is unsafe: beside other threads, and off Linux."""
    if processes < 2 or sys.platform != "linux" or threading.active_count() > 1:
        return [*map(work, names)]
    with ProcessPoolExecutor(processes, get_context("fork"), _inherited.append, (work,)) as pool:
        return [*pool.map(_call_inherited, names)]


def _call_inherited(name: str) -> Any:
    return _inherited[0](name)
