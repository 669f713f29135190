"""Each metric's lines of the large tables. No metric needs another's, so they can be made by
different processes."""

import io
import sys
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple
from zipfile import ZipFile

import pandas as pd

from analysis.data.inputs import Plan
from analysis.data.scopes import Scope
from analysis.experiments.columns import EFFECTS, INTERACTIONS
from analysis.experiments.effects import EffectTables
from analysis.experiments.factors import Factors
from analysis.metrics.matching.wholes import Common
from analysis.metrics.metric import Metric
from analysis.tables.columns import COMPARISONS, SCORES, frame
from analysis.tables.comparisons import ComparisonTable
from analysis.tables.recorder import Recorder
from analysis.tables.scores import RESPONDENTS, ScoreTables, samples_of
from tablefiles.writing import zipped

_LAYOUTS = (SCORES, RESPONDENTS, COMPARISONS, EFFECTS, INTERACTIONS)


class MetricTables(NamedTuple):
    scores: pd.DataFrame
    respondents: pd.DataFrame
    comparisons: pd.DataFrame
    effects: pd.DataFrame
    interactions: pd.DataFrame

    def packed(self) -> bytes:
        tables = self._asdict().items()
        files = {
            name: table.to_parquet(index=False) if len(table) else b"" for name, table in tables
        }
        return zipped(files, quickly=True)

    @classmethod
    def unpacked(cls, content: bytes) -> "MetricTables":
        files = zip(map(ZipFile(io.BytesIO(content)).read, cls._fields), _LAYOUTS, strict=True)
        return cls(*(pd.read_parquet(io.BytesIO(f)) if f else frame([], own) for f, own in files))


Make = Callable[[str], MetricTables | None]
"""Makes the tables of the metric with this name. None if it has no line."""

Share = Callable[[Make, Sequence[str]], Iterable[MetricTables | None]]
"""Has the tables of these metrics made, here or elsewhere, and gives them in order."""


def metric_tables(
    recorder: Recorder,
    metrics: Mapping[str, Metric],
    scopes: Sequence[Scope],
    factors: Factors,
    primary: Metric,
    plan: Plan,
    share: Share,
) -> MetricTables:
    """Those of all the metrics."""
    scopes, contrasting = [*scopes, *factors.scopes], EffectTables(recorder, factors, primary)
    scoring = ScoreTables(recorder, scopes, plan)
    comparing = ComparisonTable(recorder, scopes, primary, plan)

    def make(metric: str) -> MetricTables | None:
        if not (samples := samples_of(recorder.trials, metrics[metric])):
            return None
        scores = scoring.scores(samples), scoring.respondents(samples)
        return MetricTables(*scores, comparing.table(samples), *contrasting.tables(samples))

    Common.of(recorder.trials)  # before any process is copied, so that none has to work it out
    made = [tables for tables in share(make, list(metrics)) if tables]
    scores, respondents, comparisons, *effects = (
        pd.concat(
            [frame([], layout), *(t[place] for t in made if len(t[place]))], ignore_index=True
        )
        for place, layout in enumerate(_LAYOUTS)
    )
    derived_last = (~comparisons["metric"].isin(metrics)).to_numpy().argsort(kind="stable")
    comparisons = comparisons.take(derived_last).reset_index(drop=True)
    return MetricTables(scores, respondents, comparisons, *effects)


_inherited: list[Make] = []


def among_forks(processes: int) -> Share:
    """Share work with copies of this process, which inherit its data instead of being sent it.
    It stays in this process where forking is unsafe: beside other threads, and off Linux."""

    def share(make: Make, names: Sequence[str]) -> Iterable[MetricTables | None]:
        if processes < 2 or sys.platform != "linux" or threading.active_count() > 1:
            return map(make, names)
        copies = ProcessPoolExecutor(processes - 1, get_context("fork"), _inherited.append, (make,))
        with copies:
            sent = {name: copies.submit(_call_inherited, name) for name in names}
            # This process works from the other end, since neighbours often read the same values.
            here = {name: make(name) for name in reversed(names) if sent[name].cancel()}
            return [here[name] if name in here else sent[name].result() for name in names]

    return share


def _call_inherited(name: str) -> MetricTables | None:
    return _inherited[0](name)
