"""The points behind the calibration and risk-coverage curves, and the attribution matrix."""

import numpy as np
import pandas as pd

from analysis.data.cohorts import AnalysedCohort
from analysis.data.trials import Trials
from analysis.stats.arrays import Floats, Ints, ratio, total
from analysis.stats.estimators import ECE_BINS
from analysis.stats.ranking import risk_coverage
from analysis.stats.sparse import FEW_ITEMS_EACH
from analysis.tables.columns import Record, columns, frame

COVERAGE = np.linspace(0.05, 1, 39)
REPLIES = ("right", "wrong", "data", "model", "other")

CALIBRATION = columns((str, "cohort"), (float, "confidence accuracy"), (int, "n_trials"))
RISKS = columns((str, "cohort"), (float, "coverage risk"))
ATTRIBUTION = columns(
    (str, "cohort"), (bool, "answerable"), (int, "n_trials"), (float, " ".join(REPLIES))
)


def calibration(trials: Trials) -> pd.DataFrame:
    """A line for each bin of confidence that has trials. A group's trials are pooled."""
    lines: list[Record] = []
    for cohort in trials.cohorts:
        own = _graded_with(trials, cohort, trials.confidence)
        bins = np.minimum(ECE_BINS * trials.confidence[own] + 1e-9, ECE_BINS - 1).astype(np.intp)
        lines += [
            {
                "cohort": cohort.name,
                "confidence": trials.confidence[members].mean(),
                "accuracy": trials.correct[members].mean(),
                "n_trials": len(members),
            }
            for members in (own[bins == each] for each in np.unique(bins))
        ]
    return frame(lines, CALIBRATION)


def risks(trials: Trials) -> pd.DataFrame:
    """At each of COVERAGE, the mean over people or runs. People with few trials each are pooled."""
    lines: list[Record] = []
    for cohort in trials.cohorts:
        own = _graded_with(trials, cohort, trials.sureness)
        if not len(own):
            continue
        own = own[trials.row[own].argsort(kind="stable")]
        rows = np.split(own, np.flatnonzero(np.diff(trials.row[own])) + 1)
        if np.median([len(row) for row in rows]) < FEW_ITEMS_EACH:
            rows = [own]
        curves = (risk_coverage(trials.correct[row], trials.sureness[row]) for row in rows)
        means = np.mean([np.interp(COVERAGE, *curve) for curve in curves], axis=0)
        lines += [
            {"cohort": cohort.name, "coverage": coverage, "risk": risk}
            for coverage, risk in zip(COVERAGE, means, strict=True)
        ]
    return frame(lines, RISKS)


def attribution(trials: Trials) -> pd.DataFrame:
    """For unanswerable and then answerable items, the share of each of REPLIES."""
    unknown = trials.lost | trials.ungraded | (trials.answerable & np.isnan(trials.missed))
    counted = trials.attributable & ~unknown
    cases = [trials.correct == 1, trials.said_data, trials.said_model, trials.given]
    cell = np.select(cases, [0, 2, 3, 1], default=4) + np.where(trials.answerable, len(REPLIES), 0)
    lines: list[Record] = []
    for cohort, own in trials.cohorts.items():
        if not len(own := own[counted[own]]):
            continue
        counts = total(np.ones(len(own)), cell[own], 2 * len(REPLIES)).reshape(2, -1)
        for answerable, line in zip((False, True), counts, strict=True):
            shares = dict(zip(REPLIES, ratio(line, line.sum()), strict=True))
            lines.append(
                {"cohort": cohort.name, "answerable": answerable, "n_trials": line.sum(), **shares}
            )
    return frame(lines, ATTRIBUTION)


def _graded_with(trials: Trials, cohort: AnalysedCohort, values: Floats) -> Ints:
    own = trials.cohorts[cohort]
    return own[~np.isnan(trials.correct[own] + values[own])]
