"""The tables of cohorts' and respondents' scores, made one metric at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.data.cohorts import AnalysedCohort
from analysis.data.inputs import Assigned, Plan
from analysis.data.trials import Trials
from analysis.metrics import METRICS, Metric, error_consistency
from analysis.metrics.matching import measure
from analysis.metrics.performance import WITH_ASSIGNED, with_assigned
from analysis.metrics.samples import FUNCTION, MetricSamples, Scope, scopes_of
from analysis.stats.estimators import Floats, Ints, nested_weights, ratio, total
from analysis.stats.sample import Sample
from analysis.tables.columns import SCORES, SIMULATED_NOTE, Record, columns, frame
from analysis.tables.recorder import Recorder
from items.spec import Scoring

RESPONDENTS = columns(
    (str, "respondent cohort kind level scope metric"),
    (float, "estimate"),
    (int, "n_trials"),
    (float, "unparsed_rate"),
    (str, "note"),
    (bool, "simulated"),
)
Line = tuple[object, ...]
PARTIAL_NOTE = "Some of the cohort's functions are missing from this score."


def figures(
    samples: MetricSamples, scope: Scope, cohort: AnalysedCohort
) -> tuple[Ints, Floats, Ints, Floats]:
    """Those who have trials here, their figures, their numbers of trials, and their parts."""
    trials = samples.trials
    own = {part: s for part in samples.parts(scope) if len(s := samples.sample(cohort, part))}
    if not own:
        return np.zeros(0, np.intp), np.zeros(0), np.zeros(0, np.intp), np.zeros((0, 0))
    size = len(trials.respondent_names)
    counts = sum(np.bincount(trials.row_respondent[s.row], minlength=size) for s in own.values())
    who = np.flatnonzero(counts)
    parts = np.column_stack([_means(trials, s, len(who) == 1)[who] for s in own.values()])
    if len(own) == 1:
        return who, parts[:, 0], np.asarray(counts)[who], parts
    labels = [trials.strata[part[0]] for part in own]
    combined = np.full(len(who), np.nan)
    patterns, pattern = np.unique(~np.isnan(parts), axis=0, return_inverse=True)
    for index, held in enumerate(patterns):
        if held.any():
            weights = nested_weights([labels[position] for position in np.flatnonzero(held)])
            combined[pattern == index] = parts[pattern == index][:, held] @ weights
    return who, combined, np.asarray(counts)[who], parts


def _means(trials: Trials, sample: Sample, alone: bool) -> Floats:
    """By respondent, the mean over their runs."""
    if alone and not sample.people:
        sample = sample.scorable
    defined, size = ~np.isnan(sample.scores), len(trials.respondent_names)
    who = trials.row_respondent[sample.rows][defined]
    return ratio(total(sample.scores[defined], who, size), total(np.ones(len(who)), who, size))


class RespondentTable:
    """A respondent has no line where they have no trial."""

    def __init__(self, trials: Trials, scopes: Sequence[Scope]) -> None:
        self._trials = trials
        self._scopes = scopes
        self._cohorts = [cohort for cohort in trials.cohorts if not cohort.members]
        self._unparsed = {scope: self._unparsed_rates(scope) for scope in scopes}

    def lines(self, samples: MetricSamples) -> list[Line]:
        return [
            line
            for scope in self._scopes
            for cohort in self._cohorts
            for line in self._lines(samples, scope, cohort)
        ]

    def _lines(self, samples: MetricSamples, scope: Scope, cohort: AnalysedCohort) -> list[Line]:
        who, estimates, counts, parts = figures(samples, scope, cohort)
        if not len(who):
            return []
        needs = samples.sample(cohort, samples.parts(scope)[0]).statistic.needs
        notes = [
            f"{SIMULATED_NOTE * cohort.simulated} {note}".strip()
            for note in ("", PARTIAL_NOTE, f"Undefined: it needs {needs}.")
        ]
        state = np.where(np.isnan(estimates), 2, np.isnan(parts).any(axis=1))
        constant = (cohort.name, cohort.kind.value, scope.level, scope.name, samples.metric.name)
        values = (
            [self._trials.respondent_names[index] for index in who],
            *([value] * len(who) for value in constant),
            estimates.tolist(),
            counts.tolist(),
            self._unparsed[scope][who].tolist(),
            [notes[index] for index in state],
            [cohort.simulated] * len(who),
        )
        return list(zip(*values, strict=True))

    def _unparsed_rates(self, scope: Scope) -> Floats:
        trials = self._trials
        own = np.concatenate([np.zeros(0, np.intp), *(trials.cohorts[c] for c in self._cohorts)])
        own = own[np.isin(trials.item_stratum, scope.strata)[trials.item[own]]]
        who, size = trials.row_respondent[trials.row[own]], len(trials.respondent_names)
        unparsed = total(trials.unparsed[own].astype(np.float64), who, size)
        return ratio(unparsed, total(np.ones(len(own)), who, size))


EVERY_METRIC = {
    metric.name: metric
    for metric in (*METRICS.values(), WITH_ASSIGNED, error_consistency.ERROR_CONSISTENCY)
}


@dataclass(frozen=True, eq=False)
class Scored:
    trials: Trials
    scores: pd.DataFrame
    respondents: pd.DataFrame


def primary_metric(trials: Trials, plan: Plan) -> Metric:
    """The plan's; else the score where items have a scoring plan or partial credit, or accuracy."""
    planned = any(
        stratum.function or stratum.scoring not in (Scoring.ACCURACY, Scoring.NONE)
        for stratum in trials.strata
    )
    scored = any(stratum.scoring != Scoring.NONE for stratum in trials.strata)
    partial = not np.array_equal(trials.credit, trials.correct, equal_nan=True)
    default = "score" if scored and (planned or partial) else "accuracy"
    return METRICS[plan.primary_metric or default]


def recorded(trials: Trials, name: str) -> MetricSamples | None:
    """None if the metric gets no rows."""
    metric = METRICS[name]
    samples, overall = MetricSamples(trials, metric), scopes_of(trials)[0]
    expected = metric.expected and metric.expected(trials)
    return samples if expected or samples.recorded(overall) else None


ScoreLines = tuple[list[Record], list[Line]]
"""One metric's lines for cohorts, and for respondents."""


class ScoreTables:
    def __init__(
        self, recorder: Recorder, scopes: Sequence[Scope], assigned: Sequence[Assigned] = ()
    ) -> None:
        self._recorder = recorder
        self._scopes = scopes
        self._assigned = assigned
        self._respondents = RespondentTable(recorder.trials, scopes)

    def lines(self, samples: MetricSamples) -> ScoreLines:
        record, cohorts = self._recorder.score, samples.trials.cohorts
        scores = [
            record(samples.metric, scope, cohort, measure(samples, scope, [cohort]))
            for scope in self._scopes
            for cohort in cohorts
        ]
        if samples.metric.name == "accuracy":
            scores += [
                record(
                    error_consistency.ERROR_CONSISTENCY,
                    scope,
                    c,
                    error_consistency.within(samples, scope, c),
                )
                for scope in self._scopes
                for c in cohorts
                if scope.level != FUNCTION
            ]
        if samples.metric.name == "score" and self._assigned:
            scores += [
                record(WITH_ASSIGNED, scope, cohort, measurement)
                for cohort in cohorts
                if cohort.people
                for scope, measurement in with_assigned(samples, self._assigned, cohort)
            ]
        return scores, self._respondents.lines(samples)

    def joined(self, parts: Sequence[ScoreLines]) -> Scored:
        scores = frame((record for records, _ in parts for record in records), SCORES)
        lines = [line for _, own in parts for line in own]
        respondents = pd.DataFrame(lines, columns=list(RESPONDENTS)).astype(dict(RESPONDENTS))
        return Scored(self._recorder.trials, scores, respondents)
