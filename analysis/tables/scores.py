"""The tables of cohorts' and respondents' scores, made one metric at a time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.data.cohorts import AnalysedCohort
from analysis.data.inputs import Plan
from analysis.data.scopes import CELL, FACTOR, Scope, nested_weights, overall
from analysis.data.trials import Trials
from analysis.metrics.matching import measure, measure_all
from analysis.metrics.matching.samples import MetricSamples
from analysis.metrics.matching.wholes import Portion
from analysis.metrics.metric import AT_CHANCE, Compared, Measurement, Metric, Wanted
from analysis.stats.arrays import Flags, Floats, Ints, ratio, total
from analysis.stats.sample import Sample, work_out
from analysis.tables.columns import SCORES, Record, columns, frame, noted, texts
from analysis.tables.recorder import Recorder

RESPONDENTS = columns(
    (str, "respondent cohort kind level scope metric"),
    (float, "estimate"),
    (int, "n_trials"),
    (float, "unparsed_rate"),
    (str, "note"),
    (bool, "simulated"),
    (int, "n_items n_unsettled"),
)
PARTIAL_NOTE = "Some of the cohort's functions are missing from this score."


class _Figures(NamedTuple):
    """By respondent, in one scope. No guard applies: a figure on two items is given as it is."""

    estimate: Floats
    n_trials: Ints
    n_items: Ints  # of their fullest run
    parts: Floats  # a column for each portion
    held: Flags  # the portions in which their cohort has trials


def respondent_figures(
    samples: MetricSamples, scope: Scope, *cohorts: AnalysedCohort
) -> tuple[Ints, Floats, Ints, Floats]:
    """Those who have trials here, their figures, their numbers of trials, and their portions'
    figures."""
    found = _figures(samples, scope, cohorts)
    who = np.flatnonzero(found.n_trials)
    parts = found.parts[who][:, found.held[who].any(axis=0)]
    return who, found.estimate[who], found.n_trials[who], parts


def _figures(samples: MetricSamples, scope: Scope, cohorts: Sequence[AnalysedCohort]) -> _Figures:
    """Of cohorts that share no respondent."""
    trials, portions = samples.trials, samples.portions(scope)
    respondent, size = trials.row_respondent, len(trials.respondent_names)
    own = [[samples.sample(cohort, part) for part in portions] for cohort in cohorts]
    every = [sample for of_cohort in own for sample in of_cohort if sample.size]
    work_out(every, jackknife=False)
    rows = _joined(sample.rows for sample in every)
    n_trials = total(_joined(s.trials_per_row for s in every), respondent[rows], size)
    of_rows = total(_joined(s.items_per_row for s in every), rows, len(respondent))
    n_items = _most(of_rows, trials)

    scored: list[list[Sample]] = [[] for _ in portions]
    of_row, held = respondent.tolist(), np.zeros((size, len(portions)), dtype=bool)
    for cohort, of_cohort in zip(cohorts, own, strict=True):
        who = {of_row[row] for sample in of_cohort if sample.size for row in sample.rows.tolist()}
        alone = not cohort.people and len(who) == 1
        for place, sample in enumerate(of_cohort):
            if sample.size:
                scored[place].append(sample.scorable if alone else sample)
        if len(portions) > 1:
            held[list(who)] = [sample.size > 0 for sample in of_cohort]
    if len(portions) == 1:
        held[:, 0] = n_trials > 0
    parts = np.zeros(held.shape)
    for place, in_portion in enumerate(scored):
        parts[:, place] = _means(trials, in_portion)
    return _Figures(
        _combined(trials, portions, parts), n_trials.astype(np.intp), n_items, parts, held
    )


def _joined(arrays: Iterable[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate([*arrays] or [np.zeros(0, np.intp)])


def _most(of_rows: Floats | Ints, trials: Trials) -> Ints:
    """By respondent, in the run that has most."""
    most = np.zeros(len(trials.respondent_names), dtype=np.intp)
    np.maximum.at(most, trials.row_respondent, of_rows.astype(np.intp))
    return most


def _means(trials: Trials, samples: Sequence[Sample]) -> Floats:
    """By respondent, the mean over their runs."""
    scores, size = _joined(sample.scores for sample in samples), len(trials.respondent_names)
    defined = ~np.isnan(scores)
    who = trials.row_respondent[_joined(sample.rows for sample in samples)][defined]
    return ratio(total(scores[defined], who, size), total(np.ones(len(who)), who, size))


def _combined(trials: Trials, portions: Sequence[Portion], parts: Floats) -> Floats:
    if len(portions) == 1:
        return parts[:, 0]
    combined = np.full(len(parts), np.nan)
    alike: defaultdict[tuple[bool, ...], list[int]] = defaultdict(list)
    for who, defined in enumerate((~np.isnan(parts)).tolist()):
        alike[tuple(defined)].append(who)
    for pattern, members in alike.items():
        if labels := [trials.strata[part.strata[0]] for part in compress(portions, pattern)]:
            combined[members] = parts[members][:, list(pattern)] @ nested_weights(labels)
    return combined


Block = dict[str, NDArray[Any]]
"""Some lines of a table, by column."""


class RespondentTable:
    """A respondent has no line where they have no trial."""

    def __init__(self, trials: Trials, scopes: Sequence[Scope]) -> None:
        self._trials = trials
        self._scopes = scopes
        self._cohorts = [cohort for cohort in trials.cohorts if not cohort.members]
        self._cohort = np.zeros(len(trials.respondent_names), dtype=np.intp)  # by respondent
        for place, cohort in enumerate(self._cohorts):
            self._cohort[trials.row_respondent[trials.row[trials.cohorts[cohort]]]] = place
        self._simulated = np.array([c.simulated for c in self._cohorts], dtype=bool)[self._cohort]
        self._unparsed = self._unparsed_rates()

    def table(self, samples: MetricSamples) -> pd.DataFrame:
        scopes = [
            s for s in self._scopes if is_scored_in(samples.metric, s) and samples.portions(s)
        ]
        if not scopes:
            return frame([], RESPONDENTS)
        blocks = [self._block(samples, scope) for scope in scopes]
        found = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        who = found.pop("who")
        cohort = self._cohort[who]
        scope = np.arange(len(scopes)).repeat([len(block["who"]) for block in blocks])
        words = {
            "respondent": texts(self._trials.respondent_names).take(who),
            "cohort": texts([each.name for each in self._cohorts]).take(cohort),
            "kind": texts([each.kind.value for each in self._cohorts]).take(cohort),
            "level": texts([each.level for each in scopes]).take(scope),
            "scope": texts([each.name for each in scopes]).take(scope),
            "metric": texts([samples.metric.name] * len(who)),
            "note": texts(found.pop("note")),
        }
        every = {**found, **words, "simulated": self._simulated[who]}
        return pd.DataFrame({name: every[name] for name in RESPONDENTS}, copy=False)

    def _block(self, samples: MetricSamples, scope: Scope) -> Block:
        found = _figures(samples, scope, self._cohorts)
        scored = np.flatnonzero(found.n_trials)
        who = _joined([scored, *(samples.at_chance(scope, cohort) for cohort in self._cohorts)])
        at_chance = np.arange(len(who)) >= len(scored)
        order = np.lexsort((who, at_chance, self._cohort[who]))
        who, at_chance = who[order], at_chance[order]

        needs = samples.formula(samples.portions(scope)[0]).statistic.needs
        reasons = ("", PARTIAL_NOTE, f"Undefined: it needs {needs}.", AT_CHANCE)
        notes = [noted(simulated, each)["note"] for each in reasons for simulated in (False, True)]
        partial = (np.isnan(found.parts) & found.held).any(axis=1)
        reason = np.where(at_chance, 3, np.where(np.isnan(found.estimate), 2, partial)[who])
        return {
            "who": who,
            "estimate": found.estimate[who],
            "n_trials": found.n_trials[who],
            "unparsed_rate": self._unparsed[scope][who],
            "note": np.array(notes, object)[2 * reason + self._simulated[who]],
            "n_items": found.n_items[who],
            "n_unsettled": self._unsettled(samples, scope)[who],
        }

    def _unsettled(self, samples: MetricSamples, scope: Scope) -> Ints:
        """By respondent, the trials that could change their figure."""
        trials, portions = self._trials, () if samples.settled else samples.portions(scope)
        at = _joined(samples.unsettled_in(c, part)[0] for c in self._cohorts for part in portions)
        return _most(np.bincount(trials.row[at], minlength=len(trials.row_respondent)), trials)

    def _unparsed_rates(self) -> dict[Scope, Floats]:
        trials, size = self._trials, len(self._trials.respondent_names)
        every = _joined(trials.cohorts[cohort] for cohort in self._cohorts)
        rates = {}
        for scope in self._scopes:
            own = every[scope.selects(every)]
            who = trials.row_respondent[trials.row[own]]
            unparsed = np.bincount(who[trials.unparsed[own]], minlength=size).astype(np.float64)
            rates[scope] = ratio(unparsed, np.bincount(who, minlength=size).astype(np.float64))
        return rates


def is_scored_in(metric: Metric, scope: Scope) -> bool:
    """A factor's levels and cells get the main metrics only."""
    return scope.level not in (FACTOR, CELL) or metric.compared is Compared.IN_EVERY_SCOPE


def samples_of(trials: Trials, metric: Metric) -> MetricSamples | None:
    """None if the metric gets no rows."""
    samples, whole = MetricSamples(trials, metric), overall(trials)
    expected = metric.expected and metric.expected(trials)
    return samples if expected or samples.recorded(whole) else None


def pooled_scores(recorder: Recorder, metrics: Iterable[Metric]) -> pd.DataFrame:
    """People's overall means with each trial counting equally, as many papers give them. There is
    a line only where people have unequal numbers of trials, so that it can differ from their score.
    """
    trials, lines = recorder.trials, []
    whole, groups = overall(trials), [c for c in trials.cohorts if c.people and not c.counted]
    for metric in metrics:
        samples = MetricSamples(trials, metric, pooled=True)
        for cohort in groups:
            own = samples.sample(cohort, samples.portions(whole)[0])
            if len(own) and np.ptp(np.bincount(own.row_index[own.starts_cell])):
                lines.append(
                    recorder.score(metric, whole, cohort, measure(samples, whole, [cohort]))
                )
    return frame(lines, SCORES)


class ScoreTables:
    def __init__(self, recorder: Recorder, scopes: Sequence[Scope], plan: Plan) -> None:
        self._recorder = recorder
        self._scopes = scopes
        self._plan = plan
        self._respondents = RespondentTable(recorder.trials, [s for s in scopes if s.level != CELL])

    def scores(self, samples: MetricSamples | None) -> pd.DataFrame:
        if not samples:
            return frame([], SCORES)
        record, cohorts = self._recorder.score, samples.trials.cohorts

        def line(wanted: Wanted, found: Measurement) -> Record:
            scope, (cohort,) = wanted
            return record(samples.metric, scope, cohort, found)

        scopes = (scope for scope in self._scopes if is_scored_in(samples.metric, scope))
        every = [(scope, [cohort]) for scope in scopes for cohort in cohorts]
        scores = measure_all(samples, every, line)
        scores += [
            record(derived.metric, *found)
            for derived in samples.metric.adds
            for found in derived.of_cohorts(samples, self._scopes, self._plan)
        ]
        return frame(scores, SCORES)

    def respondents(self, samples: MetricSamples | None) -> pd.DataFrame:
        return self._respondents.table(samples) if samples else frame([], RESPONDENTS)
