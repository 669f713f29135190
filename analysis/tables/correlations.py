"""Correlations across respondents: between figures, with outside columns, and of split halves."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.data.participation import Population
from analysis.data.scopes import DIMENSION, OVERALL, Scope, overall
from analysis.data.trials import Trials
from analysis.metrics import METRICS, metric_named
from analysis.metrics.matching.samples import MetricSamples
from analysis.stats.agreement import MIN_POINTS, fisher_interval, pearson, spearman, spearman_brown
from analysis.stats.arrays import Flags, Floats, ratio
from analysis.tables.columns import Record, columns, frame, noted, records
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
    halves = [_halves(trials, population) for population in populations]
    figures = respondents[["cohort", "respondent", "level", "scope", "estimate"]]
    lines: list[list[Record]] = [[] for _ in populations]
    for metric in dict.fromkeys([primary, *split]):
        of_metric = records(figures[respondents["metric"] == metric])
        samples = MetricSamples(trials, metric_named(trials, metric))
        for population, both, found in zip(populations, halves, lines, strict=True):
            names = set(population.names)
            rows = [row for row in of_metric if row["cohort"] in names]
            if len({(row["cohort"], row["respondent"]) for row in rows}) < MIN_POINTS:
                continue
            odd, even = (_figures(samples, half, population) for half in both)
            splits = [(ALTERNATE, odd, even)]
            splits += _by_dimension([row for row in rows if row["level"] == DIMENSION])
            found += [_record(population, metric, *each) for each in splits]
    return frame((line for found in lines for line in found), RELIABILITY)


def _halves(trials: Trials, population: Population) -> list[Scope]:
    answered = np.any([trials.answered[cohort] for cohort in population.cohorts], axis=0)
    first = _alternate(trials, answered).view(np.int8)[trials.item]
    return [replace(overall(trials), labels=first, label=at, cuts_strata=True) for at in (1, 0)]


def _alternate(trials: Trials, answered: Flags) -> Flags:
    """Every other item of each function, by name. Items that share a passage stay together."""
    unit = np.arange(len(answered)) if trials.item_family is None else trials.item_family
    units = np.unique(unit[answered])
    units = units[trials.item_stratum[units].argsort(kind="stable")]
    return np.isin(unit, units[::2])


def _figures(samples: MetricSamples, half: Scope, population: Population) -> Floats:
    values = np.full(len(samples.trials.respondent_names), np.nan)
    who, estimates, *_ = respondent_figures(samples, half, *population.cohorts)
    values[who] = estimates
    return values


def _by_dimension(rows: Sequence[Record]) -> Iterator[tuple[str, Floats, Floats]]:
    """Every way to cut the dimensions into two halves, since the choice can matter."""
    names = sorted({row["scope"] for row in rows})
    if not 2 * MIN_IN_HALF <= len(names) <= MAX_DIMENSIONS:
        return
    figures = {(row["cohort"], row["respondent"], row["scope"]): row["estimate"] for row in rows}
    everyone = sorted({key[:2] for key in figures})
    table = {name: [figures.get((*who, name), math.nan) for who in everyone] for name in names}

    def means(half: Sequence[str]) -> Floats:
        own = np.array([table[name] for name in half])
        defined = (~np.isnan(own)).sum(axis=0)
        return ratio(np.nansum(own, axis=0), defined * (defined >= MIN_IN_HALF))

    for first in combinations(names, len(names) // 2):
        second = [name for name in names if name not in first]
        if len(names) % 2 or names[0] in first:
            yield f"{', '.join(first)} against {', '.join(second)}", means(first), means(second)


def _record(population: Population, metric: str, split: str, x: Floats, y: Floats) -> Record:
    found = correlation(x, y)
    reason = "The halves do not agree at all." if found["pearson"] <= 0 else found["reason"]
    return {
        **found,
        **{"among": population.name, "metric": metric, "split": split},
        "spearman_brown": spearman_brown(found["pearson"]),
        **noted(population.simulated, reason),
    }
