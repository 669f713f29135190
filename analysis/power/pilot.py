"""Variances for planning, estimated from a study that has answers from people and a model."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple
from operator import attrgetter

import numpy as np

from analysis.data.cohorts import AnalysedCohort, split_rows
from analysis.data.scopes import overall
from analysis.data.trials import tabulate
from analysis.metrics import METRICS
from analysis.metrics.matching import measure
from analysis.metrics.matching.match import POOLED
from analysis.metrics.matching.samples import MetricSamples
from analysis.metrics.metric import Measurement
from analysis.power.design import Variances
from analysis.power.precision import Basis
from analysis.stats import families, jackknife, sparse
from analysis.stats.arrays import Ints
from analysis.stats.sample import Sides
from analysis.wording import listed
from studies.trial_table.table import TrialRow
from tablefiles.errors import InputError
from tablefiles.wording import counted

ROUGH_BELOW = 30
MOST_NAMED = 3


def from_pilot(rows: Iterable[TrialRow], metric: str, model: str = "", group: str = "") -> Basis:
    """Without names, it uses all the people, and the mean over the models that have an interval."""
    trials = tabulate(split_rows(rows)[0])
    people = _named([c for c in trials.cohorts if c.people], group, "group of people")[0]
    models = _named([c for c in trials.cohorts if not c.people], model, "model")
    # The design that is planned has items and people, and no arms.
    samples = MetricSamples(trials, METRICS[metric], by_condition=False)
    whole, title = overall(trials), METRICS[metric].title
    measurements = {
        cohort: measure(samples, whole, (cohort, people))
        for cohort in [c for c in models if not c.simulated] or models
    }
    found = {cohort: own for cohort, own in measurements.items() if not np.isnan(own.estimate.se)}
    if not found:
        reason = next(iter(measurements.values())).notes[0]
        raise InputError(
            f"The pilot cannot compare {_names(measurements)} with {people.name} on “{title}”. "
            f"{reason} Choose another measure, or plan from the assumptions."
        )
    variances = Variances(
        *np.mean([astuple(_variances(f)) for f in found.values()], axis=0).tolist()
    )
    per_person, per_item = _trials(max(found.values(), key=attrgetter("n_trials")).strata)
    n, k = len(per_person), len(per_item)
    source = (
        f"These figures are for “{title}” and rest on the pilot: {_names(found)} "
        f"against {people.name} ({counted(n, 'person', 'people')}) on "
        f"{counted(k, 'shared item')}. New items and people are taken to be like these."
    )
    knows_runs = all(len(own.strata[0][0].rows) > 1 for own in found.values())
    cautions = {
        "The pilot is simulated data, so it says nothing about real respondents.": (
            people.simulated or any(c.simulated for c in found)
        ),
        "The variances are the mean over these models.": len(found) > 1,
        f"With under {ROUGH_BELOW} people, how much people differ is only roughly known.": (
            n < ROUGH_BELOW
        ),
        "The pilot shows no difference between people beyond chance, which is unlikely to last: "
        "plan for more people than it says.": not variances.person,
        "The pilot shows no difference between items beyond chance, which is unlikely to last: "
        "plan for more items than it says.": not variances.item + variances.run,
        "One run of a model cannot show what more runs would gain, so no gain is counted for it.": (
            not knows_runs
        ),
    }
    notes = (source, *(caution for caution, holds in cautions.items() if holds))
    return Basis(variances, notes, k, float(per_person.mean()) / k, knows_runs)


def _named(cohorts: list[AnalysedCohort], name: str, noun: str) -> list[AnalysedCohort]:
    if not cohorts:
        raise InputError(f"A pilot needs answers from a {noun}, and this study has none yet.")
    chosen = [cohort for cohort in cohorts if cohort.name == name or not name]
    if not chosen:
        names = listed(cohort.name for cohort in cohorts)
        raise InputError(
            f"The pilot has no answers from a {noun} called “{name}”. It has: {names}."
        )
    return chosen


def _names(models: Collection[AnalysedCohort]) -> str:
    return listed(c.name for c in models) if len(models) <= MOST_NAMED else f"{len(models)} models"


def _trials(strata: Sequence[Sides]) -> tuple[Ints, Ints]:
    """How many items each person answered, and how many people answered each item."""
    rows = np.concatenate([people.row[people.starts_cell] for _, people in strata])
    items = np.concatenate([people.item[people.starts_cell] for _, people in strata])
    return np.unique(rows, return_counts=True)[1], np.unique(items, return_counts=True)[1]


def _variances(measurement: Measurement) -> Variances:
    """Solve the interval's terms for the variances, with none below zero."""
    pooled, weights = measurement.method == POOLED, measurement.weights
    strata = families.separable(measurement.strata)[0]
    spread = (sparse if pooled else jackknife).variance(strata, weights)
    per_person, per_item = _trials(strata)
    n_trials = int(per_person.sum())
    person, item = (max(own - spread.noise, 0.0) for own in (spread.people, spread.items))
    noise = n_trials * spread.noise
    if pooled:
        # Only two trials of one person, or on one item, show that source apart from the noise,
        # and a trial's own error holds all three.
        person *= n_trials**2 / max(int(per_person @ (per_person - 1)), 1)
        item *= n_trials**2 / max(int(per_item @ (per_item - 1)), 1)
        noise = max(noise - person - item, 0.0)
    else:
        person, item = person * len(per_person), item * len(per_item)
    runs = max(len(model.rows) for model, _ in strata)
    between_runs = sum(
        jackknife.interaction(model, weight)
        for (model, _), weight in zip(strata, weights, strict=True)
        if len(model.rows) > 1
    )
    of_runs = min(len(per_item) * between_runs, item)
    return Variances(person, item - of_runs, runs * of_runs, noise)
