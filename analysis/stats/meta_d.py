"""Meta-d' by maximum likelihood (Maniscalco and Lau 2012), with equal variances.

It is valid only for two-choice tasks with two stable stimulus classes. Right and wrong are never
recoded as classes. Counts are a table with one line per true class, whose 2K cells run from "said
S1, most confident" to "said S2, most confident".
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtri

from analysis.stats.arrays import ROUNDING, Floats, Ints, total
from analysis.stats.estimators import Statistic

MIN_TRIALS = 100
SAFE_TRIALS = 400
MIN_ERRORS = 10
MIN_D_PRIME = 0.5
LIMIT = 10.0
RATING_LEVELS = 6
"""Confidence with more distinct values than this is continuous, and is cut into quartiles."""


@dataclass(frozen=True)
class MetaD:
    """`note` says why the figures are NaN, or warns that they are noisy."""

    d_prime: float = math.nan
    criterion: float = math.nan
    meta_d: float = math.nan
    neg_log_lik: float = math.nan
    note: str = ""

    @property
    def m_ratio(self) -> float:
        return self.meta_d / self.d_prime


def confidence_levels(confidence: Floats, weight: Floats) -> Ints:
    """Levels from 0 with none empty: the ratings given, or quartiles that keep ties together."""
    distinct, level = np.unique(confidence, return_inverse=True)
    if len(distinct) <= RATING_LEVELS:
        return level
    mass = total(weight, level)
    quartile = np.floor(4 * (mass.cumsum() - mass / 2) / mass.sum() + ROUNDING)
    return np.unique(quartile, return_inverse=True)[1][level]


def count_trials(values: Floats, weight: Floats) -> Floats:
    """The table of counts. Values: true class, class said (each 0 or 1), confidence."""
    cell, width = _cells(values, weight)
    return total(weight, cell, 2 * width).reshape(2, width)


def _cells(values: Floats, weight: Floats) -> tuple[Ints, int]:
    """Each trial's place in the flattened table, and the table's width."""
    level = confidence_levels(values[:, 2], weight)
    k = int(level.max(initial=0)) + 1
    column = np.where(values[:, 1] == 1, k + level, k - 1 - level)
    return values[:, 0].astype(np.intp) * 2 * k + column, 2 * k


def fit(counts: ArrayLike) -> MetaD:
    """Fit raw counts, [nR_S1, nR_S2], if the guards allow it."""
    table = np.asarray(counts, dtype=np.float64)
    if table.ndim != 2 or len(table) != 2 or table.shape[1] % 2 or not (table >= 0).all():
        raise ValueError("Counts must be two lines of 2K numbers, none of them negative.")
    if reason := _refusal(table):
        return MetaD(note=f"Undefined: meta-d′ needs {reason}.")
    return _fit(tuple(table.ravel().tolist()))


def fit_rows(values: Floats, weight: Floats, row: Ints) -> list[MetaD]:
    return [fit(count_trials(values[own], weight[own])) for own in _members(row)]


def _refusal(table: Floats) -> str:
    k = table.shape[1] // 2
    per_level = table.sum(axis=0)
    if table.sum() < MIN_TRIALS - ROUNDING:
        return f"at least {MIN_TRIALS} trials"
    if not table.sum(axis=1).all():
        return "trials of both classes"
    if np.count_nonzero(per_level[:k][::-1] + per_level[k:]) < 2:
        return "confidence that varies"
    if table[0, k:].sum() + table[1, :k].sum() < MIN_ERRORS - ROUNDING:
        return f"at least {MIN_ERRORS} errors"
    if _first_order(table + 1 / (2 * k))[0] < MIN_D_PRIME:
        return f"a d′ of at least {MIN_D_PRIME}"
    return ""


def _first_order(padded: Floats) -> tuple[float, float]:
    """d' and the criterion."""
    said_s2 = padded[:, padded.shape[1] // 2 :].sum(axis=1) / padded.sum(axis=1)
    false_alarms, hits = ndtri(said_s2).tolist()
    return hits - false_alarms, -(hits + false_alarms) / 2


@lru_cache(maxsize=4096)
def _fit(counts: tuple[float, ...]) -> MetaD:
    from scipy.optimize import minimize  # slow to import, and only two-choice tasks need it

    k = len(counts) // 4
    padded = np.reshape(counts, (2, 2 * k)) + 1 / (2 * k)
    d_prime, criterion = _first_order(padded)
    # Indexed by response, then true class, then level from the least confident.
    shares = np.array([padded[:, k - 1 :: -1], padded[:, k:]]) / padded.sum()
    slopes = np.outer([-1, 1], criterion / d_prime + np.array([0.5, -0.5]))
    found = minimize(
        _loss,
        np.array([min(d_prime, LIMIT), *[math.log(0.5)] * (2 * k - 2)]),
        args=(shares, slopes),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-LIMIT, LIMIT), *[(-20, 4)] * (2 * k - 2)],
        options={"ftol": 1e-14, "gtol": 1e-8},
    )
    meta_d = float(found.x[0])
    # The search can report failure at the optimum, where rounding hides any further descent.
    if not np.abs(found.jac).max() < 1e-5 or abs(meta_d) > LIMIT - 1e-6:
        return MetaD(d_prime, criterion, note="Undefined: the meta-d′ fit did not settle.")
    few = sum(counts) < SAFE_TRIALS - ROUNDING
    note = f"Under {SAFE_TRIALS} trials: meta-d′ is noisy." if few else ""
    return MetaD(d_prime, criterion, meta_d, float(found.fun * padded.sum()), note)


def _loss(parameters: Floats, shares: Floats, slopes: Floats) -> tuple[float, Floats]:
    """Minus the mean log-likelihood, and its gradient in meta-d' and the log gaps."""
    gaps = np.exp(parameters[1:]).reshape(2, 1, -1)
    # Where each level begins, measured from the class's mean towards the response.
    edge = np.repeat(parameters[0] * slopes[..., None], shares.shape[2], axis=2)
    edge[..., 1:] += gaps.cumsum(axis=2)
    log_tail = log_ndtr(-edge)
    log_mass = log_tail.copy()
    log_mass[..., :-1] += np.log(-np.expm1(log_tail[..., 1:] - log_tail[..., :-1]))
    on_side = shares.sum(axis=2)
    loss = (on_side * log_tail[..., 0]).sum() - (shares * log_mass).sum()

    log_density = -(edge**2 + math.log(2 * math.pi)) / 2
    by_edge = shares * np.exp(log_density - log_mass)
    by_edge[..., 1:] -= shares[..., :-1] * np.exp(log_density[..., 1:] - log_mass[..., :-1])
    by_edge[..., 0] -= on_side * np.exp(log_density[..., 0] - log_tail[..., 0])
    onwards = by_edge[..., ::-1].cumsum(axis=2)[..., ::-1]
    by_gap = onwards[..., 1:].sum(axis=1) * gaps[:, 0]
    return float(loss), np.concatenate([[(onwards[..., 0] * slopes).sum()], by_gap.ravel()])


class MRatio(Statistic):
    """Meta-d' over d'. Values: true class, class said (each 0 or 1), confidence.

    A row's levels and guards are settled on all its trials. Leaving one trial out then has at most
    4K outcomes, so that many fits serve any number of items.
    """

    two_class = True
    needs = (
        f"{MIN_TRIALS} two-choice trials with {MIN_ERRORS} errors, a d′ of at least "
        f"{MIN_D_PRIME} and confidence that varies"
    )

    def per_row(self, values: Floats, weight: Floats, row: Ints) -> Floats:
        return np.array([each.m_ratio for each in fit_rows(values, weight, row)])

    def with_and_without(
        self, values: Floats, weight: Floats, row: Ints, group: Ints
    ) -> tuple[Floats, Floats]:
        ratios, fits = np.full(group.max() + 1, np.nan), fit_rows(values, weight, row)
        for own, whole in zip(_members(row), fits, strict=True):
            if math.isnan(whole.meta_d):
                continue
            cell, width = _cells(values[own], weight[own])
            groups, local = np.unique(group[own], return_inverse=True)
            gone = total(weight[own], local * 2 * width + cell, len(groups) * 2 * width)
            gone = gone.reshape(len(groups), -1)
            tables, table = np.unique(gone.sum(axis=0) - gone, axis=0, return_inverse=True)
            ratios[groups] = np.array([_refit(counts) for counts in tables])[table]
        return np.array([each.m_ratio for each in fits]), ratios

    def support(self, values: Floats, weight: Floats, row: Ints) -> Floats:
        errors = total((values[:, 0] != values[:, 1]) * weight, row)
        return np.where(np.isnan(self.per_row(values, weight, row)), 0.0, errors)


def _refit(counts: Floats) -> float:
    if _first_order(counts.reshape(2, -1) + 2 / len(counts))[0] < ROUNDING:
        return math.nan
    return _fit(tuple(counts.tolist())).m_ratio


def _members(row: Ints) -> list[Ints]:
    """The positions of each row's trials."""
    return np.split(row.argsort(kind="stable"), np.bincount(row).cumsum())[:-1]
