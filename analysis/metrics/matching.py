"""Measure a metric for one cohort, or for two on their shared items, and choose its interval."""

from collections.abc import Sequence

import numpy as np

from analysis.data.cohorts import AnalysedCohort
from analysis.data.scopes import Scope
from analysis.data.trials import Trials
from analysis.metrics.metric import Measurement, MetricSamples
from analysis.stats import jackknife, meta_d, sparse
from analysis.stats.estimators import Ece, Ints, Mean, MeanWhenRight, Statistic, nested_weights
from analysis.stats.interval import Estimate
from analysis.stats.ranking import Gamma
from analysis.stats.sample import Sides, on_each_persons_items, on_shared_items, scorable_sides
from analysis.wording import counted, listed

JACKKNIFE = "two-way jackknife, items sampled"
POOLED = "pooled trials clustered by person and item, items sampled"
DESCRIPTIVE = "descriptive"
NO_INTERVAL = "Descriptive: no interval."

HEAVY_SHARE = 0.25
"""A model at ceiling or floor shows no item variance. Say so if that is this much of a figure."""


def measure(samples: MetricSamples, scope: Scope, cohorts: Sequence[AnalysedCohort]) -> Measurement:
    """The figure of one cohort, or of A minus B on their shared items. People come last."""
    parts = samples.portions(scope)
    if not parts:
        return _undefined(cohorts, "These items are recorded, not scored.")
    own = {part: tuple(samples.sample(cohort, part) for cohort in cohorts) for part in parts}
    shared = {part: on_shared_items(sides) for part, sides in own.items()}
    shared = {part: sides for part, sides in shared.items() if len(sides[0])}
    if not shared:
        what = "trials" if len(cohorts) == 1 else "shared items"
        return _undefined(cohorts, f"No {what} with {samples.metric.needs}.")

    statistics = [sides[0].statistic for sides in shared.values()]
    only_ece = all(isinstance(statistic, Ece) for statistic in statistics)
    descriptive = only_ece or samples.metric.descriptive
    pooled = not descriptive and any(
        side[0].people and sparse.applies(side) for side in zip(*shared.values(), strict=True)
    )
    two_groups = len(cohorts) > 1 and cohorts[0].people
    poolable = sparse.poolable_groups if two_groups else sparse.poolable_sides
    prepare = _every_person if descriptive else poolable if pooled else scorable_sides
    used = {part: kept for part, sides in shared.items() if (kept := prepare(sides))}
    if not used:
        who = "" if len(cohorts) == 1 else " from each side"
        return _undefined(cohorts, f"Undefined: it needs {statistics[0].needs}{who}.")

    strata = list(used.values())
    weights = nested_weights([samples.trials.strata[part.strata[0]] for part in used])
    if descriptive:
        method, estimate = DESCRIPTIVE, _describe(strata, weights, only_ece)
    elif pooled and two_groups:
        method, estimate = POOLED, sparse.estimate_groups(strata, weights)
    elif pooled:
        method, estimate = POOLED, sparse.estimate(strata, weights)
    else:
        method, estimate = JACKKNIFE, jackknife.estimate(strata, weights)

    labels = {part: samples.trials.strata[part.strata[0]].label for part in parts}
    notes = list(estimate.notes)
    if missing := [labels[part] for part in parts if part not in used]:
        where = "Not in this score" if len(cohorts) == 1 else "Left out on both sides"
        notes.append(f"{where}: {listed(missing)}.")
    if len(cohorts) > 1:
        notes += _item_notes(samples.trials, cohorts, [(own[p], shared[p], used[p]) for p in used])
    if method == JACKKNIFE:
        notes += _guard_notes([(labels[p], shared[p], used[p]) for p in used])
    notes += _run_notes(strata)
    if isinstance(statistics[0], meta_d.MRatio) and not pooled:
        notes += _meta_d_notes(strata[0])
    if not np.isnan(estimate.se):
        reasons = _approximations(strata, weights, pooled)
        if samples.metric.approximate:
            reasons.append("its coverage has not been measured")
        if reasons:
            notes.append(f"Approximate interval: {'; '.join(reasons)}.")
    return Measurement(
        estimate,
        method,
        tuple(notes),
        n_items=sum(len(sides[0].items) for sides in strata),
        n_respondents=len(set(samples.trials.row_respondent[_rows(strata)].tolist())),
        n_trials=sum(len(sides[-1]) for sides in strata),
        strata=strata,
        weights=weights,
    )


def _undefined(cohorts: Sequence[AnalysedCohort], reason: str) -> Measurement:
    return Measurement(Estimate((np.nan,) * len(cohorts)), notes=(reason,))


def _every_person(sides: Sides) -> Sides | None:
    kept = tuple(side if side.people else side.scorable for side in sides)
    return None if any(np.isnan(side.mean) for side in kept) else kept


def _describe(strata: Sequence[Sides], weights: Sequence[float], ece: bool) -> Estimate:
    figures = [
        [
            on_each_persons_items(side, sides[-1])
            if sides[-1].people and not side.people
            else side.mean
            for side in sides
        ]
        for sides in strata
    ]
    note = "No interval or test: ECE is inflated when trials are few." if ece else NO_INTERVAL
    return Estimate(tuple((np.array(weights) @ np.array(figures)).tolist()), notes=(note,))


def _rows(strata: Sequence[Sides], side: int = -1) -> Ints:
    """One side's rows in any stratum."""
    return np.flatnonzero(np.bincount(np.concatenate([sides[side].rows for sides in strata])))


def _people_lacking_strata(strata: Sequence[Sides]) -> int:
    if len(strata) == 1 or not strata[0][-1].people:
        return 0
    held = np.bincount(np.concatenate([sides[-1].rows for sides in strata]))
    return int(((held > 0) & (held < len(strata))).sum())


def _item_notes(
    trials: Trials, cohorts: Sequence[AnalysedCohort], strata: Sequence[tuple[Sides, Sides, Sides]]
) -> list[str]:
    """Count the items that both sides answered and only one could be scored on."""
    by_a, by_b = (trials.answered[cohort] for cohort in cohorts)
    lost = sum(
        int(by_b[a.items].sum() + by_a[b.items].sum()) - len(shared[0].items) - len(used[0].items)
        for (a, b), shared, used in strata
    )
    if not lost:
        return []
    return [f"Left out, with nothing to score on one side: {counted(lost, 'shared item')}."]


def _guard_notes(strata: Sequence[tuple[str, Sides, Sides]]) -> list[str]:
    """Each stratum comes with its label, and its sides before and after the guards."""
    labels, before, after = zip(*strata, strict=True)
    notes = []
    if len(strata) > 1:
        thin = [label for label, _, sides in strata if jackknife.refusal([sides])]
        if 0 < len(thin) < len(labels):
            notes.append(f"Too little data in: {listed(thin)}.")
    groups = [index for index, side in enumerate(after[0]) if side.people]
    if dropped := sum(len(_rows(before, side)) - len(_rows(after, side)) for side in groups):
        who = counted(dropped, "person", "people")
        notes.append(f"Left out, {_lack(after[0][-1].statistic)}: {who}.")
    if short := _people_lacking_strata(after):
        notes.append(
            f"Some functions have too few scored items from {counted(short, 'person', 'people')}; "
            "each function is averaged over the people who have it."
        )
    return notes


def _lack(statistic: Statistic) -> str:
    if isinstance(statistic, meta_d.MRatio):
        return "with no meta-d′"
    if isinstance(statistic, Gamma):
        return "with fewer than 2 trials in one class or at another confidence"
    return f"with fewer than 2 {'trials in one class' if statistic.two_class else 'scored items'}"


def _meta_d_notes(sides: Sides) -> list[str]:
    few = min(float(np.median(side.items_per_row)) for side in sides) < meta_d.SAFE_TRIALS
    return [f"Under {meta_d.SAFE_TRIALS} trials each: meta-d′ is noisy."] if few else []


def _run_notes(strata: Sequence[Sides]) -> list[str]:
    models = [side for sides in strata for side in sides if not side.people]
    notes = []
    if any(model.merged_runs for model in models):
        notes.append("Runs that cover different items are averaged item by item.")
    if (runs := max((len(model.rows) for model in models), default=0)) > 1:
        undefined = any(np.isnan(model.scores).any() for model in models)
        notes.append(
            f"Mean over those of the {runs} runs for which it is defined."
            if undefined
            else f"Mean of {runs} runs."
        )
    return notes


def _approximations(strata: Sequence[Sides], weights: Sequence[float], pooled: bool) -> list[str]:
    """Why the interval lies outside the cases whose coverage has been simulated."""
    statistics = [sides[0].statistic for sides in strata]
    constant = sum(
        weight
        for (first, *_), weight in zip(strata, weights, strict=True)
        if not first.people and isinstance(first.statistic, Mean) and not np.ptp(first.values)
    )
    reasons = {
        "the score contains 1 - ECE": any(isinstance(s, Ece) for s in statistics),
        "a function is scored on right answers only": any(
            isinstance(s, MeanWhenRight) for s in statistics
        ),
        "pooled trials, and not a plain mean": pooled
        and (len(strata) > 1 or not isinstance(statistics[0], Mean)),
        "people differ between functions": not pooled and _people_lacking_strata(strata),
        "the model's results do not vary between items, so it may be too narrow": (
            constant >= HEAVY_SHARE
        ),
    }
    return [reason for reason, holds in reasons.items() if holds]
