"""From trial rows to the result tables."""

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, Literal
from zipfile import ZipFile

import numpy as np
import pandas as pd

from analysis.ability.tables import ability_tables
from analysis.breakdowns.ideal import ideal_observer
from analysis.breakdowns.levels import levels
from analysis.breakdowns.retest import pairs_of, retaken, retest
from analysis.breakdowns.scaling import scaling
from analysis.breakdowns.tasks import task_profiles
from analysis.breakdowns.totals import function_totals
from analysis.data.cohorts import (
    AnalysedCohort,
    Ignored,
    excluded_table,
    restored,
    screened,
    split_rows,
)
from analysis.data.inputs import AnalysisInputs, Plan
from analysis.data.participation import (
    Focus,
    Overlap,
    Participation,
    focus_of,
    overlaps,
    participation,
    populations,
)
from analysis.data.scopes import FUNCTION, scopes_of
from analysis.data.trials import Stratum, Trials, tabulate
from analysis.experiments.agreement import agreement
from analysis.experiments.factors import Factor, factors_of
from analysis.metrics import metric_named, metrics_of
from analysis.metrics.metric import Metric
from analysis.metrics.performance import default_metric
from analysis.tables import curves
from analysis.tables.by_metric import Share, among_forks, metric_tables
from analysis.tables.correlations import correlations, reliability
from analysis.tables.items import baselines, item_table
from analysis.tables.monitoring import monitoring
from analysis.tables.recorder import Recorder
from analysis.tables.scores import ScoreTables, pooled_scores, samples_of
from analysis.tables.sensitivity import count_flagged, sensitivity
from analysis.tables.standing import group_tests
from studies.trial_table.table import TrialRow
from tablefiles.writing import zipped

if TYPE_CHECKING:
    from pydantic import TypeAdapter

OTHER_TABLES = (
    "effects",
    "interactions",
    "agreement",
    "pooled",
    "respondents",
    "items",
    "abilities",
    "unexpected-items",
    "baselines",
    "monitoring",
    "reliability",
    "correlations",
    "task-profiles",
    "levels",
    "ideal-observer",
    "scaling",
    "function-totals",
    "retest",
    "group-tests",
    "sensitivity",
    "excluded",
)
"""Those that are written as files, beside scores and comparisons, if they have a line."""

_OVERVIEW_FILE = "overview.json"

Maker = Callable[[], pd.DataFrame]


@dataclass(frozen=True)
class Overview:
    """What was analysed, and how."""

    inputs: AnalysisInputs
    primary_metric: str
    cohorts: Sequence[AnalysedCohort]  # pools, then groups of people, then models
    strata: Sequence[Stratum]
    n_items: int
    disputed_items: int  # rows disagree on their dimension, function or scoring rule
    participation: Sequence[Participation]
    overlaps: Sequence[Overlap]
    ignored: Ignored
    focus: Focus
    narrowed: bool  # whether the shared tables leave out items that only one side answered
    n_flagged: int  # people with a sign of a chatbot, who are not excluded
    factors: Sequence[Factor] = ()


class _Table:
    """An attribute that is the result table of its name, made or read when first asked for."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, results: "Results | None", owner: type) -> pd.DataFrame:
        if results is None:
            raise AttributeError(f"Only an instance of {owner.__name__} has the table {self.name}.")
        return results.makers[self.name]()


@dataclass(frozen=True, eq=False)
class Results:
    """Typed tables, in which NaN is undefined. Every page and file is rendered from these alone."""

    overview: Overview
    makers: Mapping[str, Maker] = field(repr=False)

    scores = _Table()  # each cohort on the items that it answered
    comparisons = _Table()
    effects = _Table()
    interactions = _Table()
    agreement = _Table()
    pooled = _Table()
    respondents = _Table()
    items = _Table()
    abilities = _Table()
    unexpected_items = _Table()
    baselines = _Table()
    monitoring = _Table()
    reliability = _Table()
    correlations = _Table()
    task_profiles = _Table()
    levels = _Table()
    ideal_observer = _Table()
    scaling = _Table()
    function_totals = _Table()
    retest = _Table()
    group_tests = _Table()
    sensitivity = _Table()
    excluded = _Table()

    # On the items that people and models both answered, to be shown side by side
    calibration = _Table()
    risks = _Table()
    attribution = _Table()

    def shared(self, table: Literal["scores", "respondents"], *metrics: str) -> pd.DataFrame:
        """These metrics' lines on the shared items. Each is made when it is first asked for."""
        whole: pd.DataFrame = getattr(self, table)
        if not self.overview.narrowed:
            return whole[whole["metric"].isin(metrics)]
        wanted = {_shared_name(table, metric) for metric in metrics}
        parts = [make() for name, make in self.makers.items() if name in wanted]
        return pd.concat([whole.iloc[:0], *parts], ignore_index=True)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Scores and comparisons, then each other table that has a line."""
        others = {name: getattr(self, name.replace("-", "_")) for name in OTHER_TABLES}
        filled = {name: table for name, table in others.items() if not table.empty}
        return {"scores": self.scores, "comparisons": self.comparisons, **filled}

    def packed(self) -> bytes:
        """The overview as JSON and every table as Parquet, in one zip."""
        tables = {name: make().to_parquet(index=False) for name, make in self.makers.items()}
        overview = _overview_json().dump_json(self.overview)
        return zipped({_OVERVIEW_FILE: overview, **tables}, quickly=True)

    @classmethod
    def unpacked(cls, content: bytes) -> "Results":
        archive = ZipFile(io.BytesIO(content))

        def read(name: str) -> pd.DataFrame:
            return pd.read_parquet(io.BytesIO(archive.read(name)))

        names = (name for name in archive.namelist() if name != _OVERVIEW_FILE)
        overview = _overview_json().validate_json(archive.read(_OVERVIEW_FILE))
        return cls(overview, {name: cache(partial(read, name)) for name in names})


@cache
def _overview_json() -> "TypeAdapter[Overview]":
    from pydantic import TypeAdapter  # slow to import, and only kept results need it

    return TypeAdapter(Overview)


def analyse(
    rows: Iterable[TrialRow] | pd.DataFrame,
    inputs: AnalysisInputs | None = None,
    processes: int = 1,
    share: Share | None = None,
) -> Results:
    """Score every cohort and compare every pair, on each metric that the trials allow.

    The metrics are shared among `processes` copies of this one, unless `share` does it otherwise.
    """
    if isinstance(rows, pd.DataFrame):
        from studies.imports.frames import read_frame  # which loads the reader of every format
        from studies.imports.results import ImportOptions

        rows = read_frame(rows, ImportOptions()).rows
    inputs = inputs or AnalysisInputs()
    plan = inputs.plan
    table = screened(rows, plan)
    by_cohort, ignored = split_rows(restored(table) if inputs.include_excluded else table)
    trials = tabulate(by_cohort, inputs.items)
    metrics, factors = metrics_of(trials), factors_of(trials)
    name = plan.primary_metric or default_metric(trials).name
    primary = metrics.setdefault(name, metric_named(trials, name))
    scopes, recorder = scopes_of(trials), Recorder(trials, inputs.by_id_alone)
    share = share or among_forks(processes)
    by_metric = metric_tables(recorder, metrics, scopes, factors, primary, plan, share)
    scores, respondents, comparisons, effects, interactions = by_metric
    cohorts = list(trials.cohorts)
    focus, peers = focus_of(cohorts, scores, primary.name), populations(cohorts)
    shared = _on_shared_items(trials, focus)
    placed = cache(lambda: ability_tables(trials, focus))
    profiles = cache(lambda: monitoring(respondents))
    twice = pairs_of(trials, peers, inputs)

    overview = Overview(
        inputs=inputs,
        primary_metric=primary.name,
        cohorts=cohorts,
        strata=trials.strata,
        n_items=len(trials.item_names),
        disputed_items=trials.disputed_items,
        participation=participation(by_cohort, trials),
        overlaps=overlaps(trials),
        ignored=ignored,
        focus=focus,
        narrowed=shared is not trials,
        n_flagged=count_flagged(table, inputs),
        factors=factors.found,
    )
    makers: dict[str, Maker] = {
        "scores": lambda: scores,
        "comparisons": lambda: comparisons,
        "effects": lambda: effects,
        "interactions": lambda: interactions,
        "agreement": lambda: agreement(trials, [*scopes, *factors.scopes], comparisons),
        "pooled": lambda: pooled_scores(recorder, (m for m in metrics.values() if m.also_pooled)),
        "respondents": lambda: respondents,
        "items": lambda: item_table(trials, focus.populations),
        "abilities": lambda: placed()[0],
        "unexpected_items": lambda: placed()[1],
        "baselines": lambda: baselines(trials, scopes, inputs.items),
        "monitoring": profiles,
        "reliability": lambda: reliability(trials, respondents, peers, primary.name),
        "correlations": lambda: correlations(
            peers, profiles(), scores, primary.name, inputs.outside_figures
        ),
        "task_profiles": lambda: task_profiles(respondents),
        "levels": lambda: levels(trials),
        "ideal_observer": lambda: ideal_observer(trials, inputs.items),
        "scaling": lambda: scaling(trials, scores, primary.name, inputs),
        "function_totals": lambda: function_totals(
            trials.strata, respondents, peers, retaken(trials, twice)
        ),
        "retest": lambda: retest(trials, twice, primary.name),
        "group_tests": lambda: group_tests(trials, primary),
        "sensitivity": lambda: sensitivity(table, primary, inputs),
        "excluded": lambda: excluded_table(table),
        "calibration": lambda: curves.calibration(shared),
        "risks": lambda: curves.risks(shared),
        "attribution": lambda: curves.attribution(shared),
    }
    if overview.narrowed:
        recorded = set(scores["metric"].unique())
        makers |= _shared_makers(shared, [m for m in metrics.values() if m.name in recorded])
    return Results(overview, {name: cache(make) for name, make in makers.items()})


def _on_shared_items(trials: Trials, focus: Focus) -> Trials:
    """`trials` itself where sharing would leave nothing out, or too little in."""
    if not (focus.pool and focus.settled and focus.models):
        return trials
    by_people = trials.answered[focus.pool]
    by_models = np.any([trials.answered[model] for model in focus.models], axis=0)
    if np.array_equal(by_people, by_models) or not (by_people & by_models).any():
        return trials
    return trials.on(by_people & by_models)


def _shared_name(table: str, metric: str) -> str:
    return f"shared/{table}/{metric}"


def _shared_makers(shared: Trials, metrics: Sequence[Metric]) -> dict[str, Maker]:
    @cache
    def scoring() -> ScoreTables:
        scopes = [scope for scope in scopes_of(shared) if scope.level != FUNCTION]
        return ScoreTables(Recorder(shared), scopes, Plan())

    samples = lru_cache(maxsize=1)(partial(samples_of, shared))

    def make(table: str, metric: Metric) -> pd.DataFrame:
        tables = scoring()
        return (tables.scores if table == "scores" else tables.respondents)(samples(metric))

    return {
        _shared_name(table, metric.name): partial(make, table, metric)
        for metric in metrics
        for table in ("scores", "respondents")
    }
