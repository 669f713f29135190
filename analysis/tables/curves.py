"""The points behind the calibration and risk-coverage curves, and the attribution matrix."""

from dataclasses import dataclass

import numpy as np

from analysis.data.cohorts import AnalysedCohort
from analysis.data.trials import Trials
from analysis.metrics.attribution import offered
from analysis.stats.estimators import ECE_BINS, Floats, Ints, ratio, total
from analysis.stats.ranking import risk_coverage
from analysis.stats.sparse import FEW_ITEMS_EACH

COVERAGE = np.linspace(0.05, 1, 39)
REPLIES = ("right", "wrong", "data", "model", "other")


@dataclass(frozen=True)
class CalibrationBins:
    """By bin, of the bins that have trials. A group's trials are pooled."""

    confidence: Floats
    accuracy: Floats
    n_trials: Floats


def calibration(trials: Trials, cohort: AnalysedCohort) -> CalibrationBins:
    own = _graded_with(trials, cohort, trials.confidence)
    confidence = trials.confidence[own]
    bins = np.minimum(ECE_BINS * confidence + 1e-9, ECE_BINS - 1).astype(np.intp)
    place = np.unique(bins, return_inverse=True)[1]
    n = total(np.ones(len(own)), place)
    return CalibrationBins(total(confidence, place) / n, total(trials.correct[own], place) / n, n)


def risks(trials: Trials, cohort: AnalysedCohort) -> Floats | None:
    """At each of COVERAGE, the mean over people or runs. People with few trials each are pooled."""
    own = _graded_with(trials, cohort, trials.sureness)
    if not len(own):
        return None
    own = own[trials.row[own].argsort(kind="stable")]
    rows = np.split(own, np.flatnonzero(np.diff(trials.row[own])) + 1)
    if np.median([len(row) for row in rows]) < FEW_ITEMS_EACH:
        rows = [own]
    curves = (risk_coverage(trials.correct[row], trials.sureness[row]) for row in rows)
    return np.asarray(np.mean([np.interp(COVERAGE, *curve) for curve in curves], axis=0))


def attribution_shares(trials: Trials, cohort: AnalysedCohort) -> tuple[Floats, Floats]:
    """For unanswerable and then answerable items: the share of each of REPLIES, and the trials."""
    own = trials.cohorts[cohort]
    own = own[offered(trials)[own] & ~trials.ungraded[own]]
    own = own[~(trials.answerable[own] & np.isnan(trials.missed[own]))]
    cases = [trials.correct[own] == 1, trials.said_data[own], trials.said_model[own]]
    reply = np.select([*cases, trials.given[own]], [0, 2, 3, 1], default=4)
    cell = trials.answerable[own] * len(REPLIES) + reply
    counts = total(np.ones(len(own)), cell, 2 * len(REPLIES)).reshape(2, -1)
    return ratio(counts, counts.sum(axis=1, keepdims=True)), counts.sum(axis=1)


def _graded_with(trials: Trials, cohort: AnalysedCohort, values: Floats) -> Ints:
    own = trials.cohorts[cohort]
    return own[~np.isnan(trials.correct[own] + values[own])]
