"""Correlations across respondents: between figures, with outside columns, and of split halves."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.data.participation import Population
from analysis.data.scopes import DIMENSION, OVERALL, overall
from analysis.data.trials import Trials
from analysis.metrics import METRICS, metric_named
from analysis.metrics.matching.samples import MetricSamples
from analysis.stats.agreement import MIN_POINTS, fisher_interval, pearson, spearman, spearman_brown
from analysis.stats.estimators import Flags, Floats
from analysis.tables.columns import Record, columns, frame, noted
from analysis.tables.scores import respondent_figures
from analysis.wording import listed

CORRELATIONS = columns(
    (str, "among x y scope"),
    (int, "n"),
    (float, "pearson ci_low ci_high spearman"),
    (bool, "outside"),
    (str, "note"),
    (bool, "simulated"),
)


def correlation(x: ArrayLike, y: ArrayLike) -> Record:
    """Of the points that have both values. `reason` says why it is undefined."""
    points = np.array([x, y], dtype=np.float64)
    points = points[:, ~np.isnan(points).any(axis=0)]
    r, n = pearson(*points), points.shape[1]
    low, high = fisher_interval(r, n)
    reason = (
        f"Undefined: it needs {MIN_POINTS} points, and values that vary." if math.isnan(r) else ""
    )
    rho = math.nan if reason else spearman(*points)
    return {"n": n, "pearson": r, "ci_low": low, "ci_high": high, "spearman": rho, "reason": reason}


def correlations(
    populations: Sequence[Population],
    monitoring: pd.DataFrame,
    scores: pd.DataFrame,
    primary_metric: str,
    outside: Mapping[str, Mapping[str, float]],
) -> pd.DataFrame:
    found = []
    for population in populations:
        lines = list(_of_monitoring(monitoring[monitoring["cohort"].isin(population.names)]))
        if not population.people:
            lines += _with_outside(population.names, scores, primary_metric, outside)
        for line in lines:
            note = noted(population.simulated, line["reason"], line.get("missing", ""))
            found.append({**line, "among": population.name, **note})
    return frame(found, CORRELATIONS)


def _of_monitoring(own: pd.DataFrame) -> Iterator[Record]:
    for x in ("mean_accuracy", "direct_rate"):
        if own[x].notna().any():
            found = correlation(own[x], own["mean_withdraw_delta"])
            yield {"x": x, "y": "mean_withdraw_delta", "outside": False, **found}


def _with_outside(
    models: Sequence[str],
    scores: pd.DataFrame,
    primary_metric: str,
    outside: Mapping[str, Mapping[str, float]],
) -> Iterator[Record]:
    primary = (scores["metric"] == primary_metric) & scores["level"].isin([OVERALL, DIMENSION])
    correlated = [name for name, metric in METRICS.items() if metric.correlated]
    others = scores["metric"].isin(correlated) & (scores["level"] == OVERALL)
    rows = scores[(primary | others) & scores["cohort"].isin(models)]
    for column, values in outside.items():
        absent = [model for model in models if model not in values]
        if len(absent) == len(models):
            continue
        missing = f"No {column} for: {listed(absent)}." if absent else ""
        for (metric, scope), own in rows.groupby(["metric", "scope"], sort=False):
            x = [values.get(model, math.nan) for model in own["cohort"]]
            names = {"x": column, "y": metric, "scope": scope, "missing": missing}
            yield {**names, "outside": True, **correlation(x, own["estimate"])}


RELIABILITY = columns(
    (str, "among metric split"),
    (int, "n"),
    (float, "pearson ci_low ci_high spearman_brown"),
    (str, "note"),
    (bool, "simulated"),
)
ALTERNATE = "alternate items"
MIN_IN_HALF = 2
"""With fewer dimensions defined in a half, a respondent is left out of that split."""
MAX_DIMENSIONS = 8


def reliability(
    trials: Trials, respondents: pd.DataFrame, populations: Sequence[Population], primary: str
) -> pd.DataFrame:
    """Split-half reliability: would other items put the respondents in the same order?"""
    split = [name for name, metric in METRICS.items() if metric.correlated and metric.formula]
    found = []
    for population in populations:
        own = respondents[respondents["cohort"].isin(population.names)]
        answered = np.any([trials.answered[cohort] for cohort in population.cohorts], axis=0)
        first = _alternate(trials, answered)
        halves = trials.on(first), trials.on(~first)
        for metric in dict.fromkeys([primary, *split]):
            rows = own[own["metric"] == metric]
            if len(rows[["cohort", "respondent"]].drop_duplicates()) < MIN_POINTS:
                continue
            odd, even = (_figures(half, population, metric) for half in halves)
            splits = [(ALTERNATE, odd, even)]
            splits += _by_dimension(rows[rows["level"] == DIMENSION])
            found += [_record(population, metric, *each) for each in splits]
    return frame(found, RELIABILITY)


def _alternate(trials: Trials, answered: Flags) -> Flags:
    """Every other item of each function, by name. Items that share a passage stay together."""
    unit = np.arange(len(answered)) if trials.item_family is None else trials.item_family
    units = np.unique(unit[answered])
    units = units[trials.item_stratum[units].argsort(kind="stable")]
    return np.isin(unit, units[::2])


def _figures(trials: Trials, population: Population, metric: str) -> Floats:
    samples, whole = MetricSamples(trials, metric_named(trials, metric)), overall(trials)
    values = np.full(len(trials.respondent_names), np.nan)
    who, estimates, *_ = respondent_figures(samples, whole, *population.cohorts)
    values[who] = estimates
    return values


def _by_dimension(rows: pd.DataFrame) -> Iterator[tuple[str, Floats, Floats]]:
    """Every way to cut the dimensions into two halves, since the choice can matter."""
    table = rows.pivot(index=["cohort", "respondent"], columns="scope", values="estimate")
    names = list(table.columns)
    if not 2 * MIN_IN_HALF <= len(names) <= MAX_DIMENSIONS:
        return
    for first in combinations(names, len(names) // 2):
        second = [name for name in names if name not in first]
        if len(names) % 2 or names[0] in first:
            halves = (table[list(half)].dropna(thresh=MIN_IN_HALF) for half in (first, second))
            x, y = (half.mean(axis=1).reindex(table.index).to_numpy() for half in halves)
            yield f"{', '.join(first)} against {', '.join(second)}", x, y


def _record(population: Population, metric: str, split: str, x: Floats, y: Floats) -> Record:
    found = correlation(x, y)
    reason = "The halves do not agree at all." if found["pearson"] <= 0 else found["reason"]
    return {
        **found,
        **{"among": population.name, "metric": metric, "split": split},
        "spearman_brown": spearman_brown(found["pearson"]),
        **noted(population.simulated, reason),
    }
