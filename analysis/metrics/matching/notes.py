"""What a reader has to know of a measurement: its counts, and what was left out of it."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress

import numpy as np

from analysis.data.trials import Trials
from analysis.metrics.matching.match import DESCRIPTIVE, JACKKNIFE, POOLED, UNEQUAL_ECE, Match
from analysis.metrics.matching.samples import MetricSamples
from analysis.metrics.metric import Measurement
from analysis.stats import families, jackknife, meta_d, paired
from analysis.stats.arrays import Ints, ranks
from analysis.stats.estimators import Mean, Statistic
from analysis.stats.ranking import Gamma
from analysis.stats.sample import Sample, Sides
from analysis.wording import listed
from tablefiles.wording import counted

FROM_COUNTS = "From counts: the sampling of people is counted only as noise within items."

HEAVY_SHARE = 0.25
"""A model at ceiling or floor shows no item variance. Say so if that is this much of a figure."""


def explain(found: Measurement, samples: MetricSamples, match: Match) -> None:
    """Fill in the notes and the counts."""
    trials, strata, cohorts = samples.trials, match.used, match.cohorts
    pooled, notes = match.method == POOLED, [*found.estimate.notes]
    if len(strata) < len(match.portions):
        used = [part.portion for part in match.parts]
        missing = [trials.strata[p.strata[0]].label for p in match.portions if p not in used]
        where = "Not in this score" if len(cohorts) == 1 else "Left out on both sides"
        notes.append(f"{where}: {listed(missing)}.")
    if match.unequal:
        notes.append(UNEQUAL_ECE)
    if len(cohorts) > 1:
        notes += _item_notes(samples, match)
    if match.method == JACKKNIFE and (len(strata) > 1 or strata[0] != match.parts[0].shared):
        notes += _guard_notes(trials, match)
    notes += _run_notes(match)
    if not pooled and type(strata[0][0].statistic) is meta_d.MRatio:
        notes += _meta_d_notes(strata[0])
    if not math.isnan(found.estimate.se):
        reasons = _approximations(strata, found.weights, pooled)
        if samples.metric.approximate:
            reasons.append("its coverage has not been measured")
        if reasons:
            notes.append(f"Approximate interval: {'; '.join(reasons)}.")
    found.notes = tuple(notes)
    for sides in strata:
        found.n_trials += sides[-1].size
    if not (cohorts[-1].people and cohorts[-1].counted):  # counts do not say
        found.n_respondents = len(rows := _rows(strata))
        if len(rows) > 1 and not cohorts[-1].people:
            found.n_respondents = len(set(trials.row_respondent[rows].tolist()))
    if match.method != DESCRIPTIVE:
        found.units = units_of(trials, strata, found.n_items)


def items_of(trials: Trials, strata: Sequence[Sample]) -> Ints:
    """Each once, in however many conditions the samples have it."""
    items = np.concatenate([sample.items for sample in strata])
    if all(sample.family is trials.item_family for sample in strata):
        return items
    return ranks(items % len(trials.item_names))[0]


def count_items(trials: Trials, strata: Sequence[Sides]) -> int:
    family, count = trials.item_family, 0
    for sides in strata:
        if sides[0].family is not family:
            return len(items_of(trials, [sides[0] for sides in strata]))
        count += sides[0].n_items
    return count


def units_of(trials: Trials, strata: Sequence[Sides], n_items: int) -> str:
    """What an interval leaves out in turn, in words."""
    if trials.clusters and (related := [s[0] for s in strata if not families.is_one_unit(s[0])]):
        together = items_of(trials, related)
        return trials.clusters.in_words(together, n_items - len(together))
    return _items_in_words(n_items)


@lru_cache(maxsize=1024)
def _items_in_words(count: int) -> str:
    return counted(count, "item")


def _rows(strata: Sequence[Sides], side: int = -1) -> Ints:
    """One side's rows in any stratum."""
    if len(strata) == 1:
        return strata[0][side].rows
    return np.flatnonzero(np.bincount(np.concatenate([sides[side].rows for sides in strata])))


def _people_lacking_strata(strata: Sequence[Sides]) -> int:
    if len(strata) == 1 or not strata[0][-1].people:
        return 0
    held = np.bincount(np.concatenate([sides[-1].rows for sides in strata]))
    return int(((held > 0) & (held < len(strata))).sum())


def _item_notes(samples: MetricSamples, match: Match) -> list[str]:
    """Count the items that both sides answered and only one could be scored on, and people's trials
    in conditions that the model lacks."""
    (first, last), trials, notes = match.cohorts, samples.trials, []
    lost = unmet = 0
    for part in match.parts:
        (a, b), matching = part.own, samples.matching(part.portion, first, last)
        by_a, by_b = samples.answered_bits(first, matching), samples.answered_bits(last, matching)
        lost += ((a.item_bits & by_b) | (b.item_bits & by_a)).bit_count() - part.used[0].n_items
        if matching:
            notes = [matching.note]
            met = matching.answered(trials.cohorts[first])[b.item]
            unmet += int((trials.answered[first].take(b.item, mode="wrap") & ~met).sum())
    if unmet:
        notes.append(f"Left out, in a level that the model lacks: {counted(unmet, 'trial')}.")
    if lost:
        notes.append(
            f"Left out, with nothing to score on one side: {counted(lost, 'shared item')}."
        )
    return notes


def _guard_notes(trials: Trials, match: Match) -> list[str]:
    """What the guards left out, and where they allow no interval."""
    before, after, notes = [part.shared for part in match.parts], match.used, []
    thin = [part.portion.strata[0] for part in match.parts if jackknife.refusal([part.used])]
    if 0 < len(thin) < len(after):
        notes.append(f"Too little data in: {listed(trials.strata[at].label for at in thin)}.")
    groups = [index for index, side in enumerate(after[0]) if side.people and before != after]
    if dropped := sum(len(_rows(before, side)) - len(_rows(after, side)) for side in groups):
        who = counted(dropped, "person", "people")
        own = " (theirs, or the model’s on their items)" if any(map(paired.applies, before)) else ""
        lacks = dict.fromkeys(
            _lack(b[0].statistic)
            for b, a in zip(before, after, strict=True)
            if any(b[side].n_rows > a[side].n_rows for side in groups)
        )
        two_class = after[0][0].statistic.two_class
        notes.append(f"Left out, {' or '.join(lacks)}{own if two_class else ''}: {who}.")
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
    few = min(side.median_items for side in sides) < meta_d.SAFE_TRIALS
    return [f"Under {meta_d.SAFE_TRIALS} trials each: meta-d′ is noisy."] if few else []


def _run_notes(match: Match) -> list[str]:
    runs, merged, undefined = 0, False, False
    for side, cohort in enumerate(match.cohorts):
        for sides in () if cohort.people else match.used:
            model = sides[side]
            runs = max(runs, model.n_rows)
            merged |= model.merged_runs
            undefined |= model.n_scored < model.n_rows
    notes = ["Runs that cover different items are averaged item by item."] if merged else []
    if runs > 1:
        notes.append(
            f"Mean over those of the {runs} runs for which it is defined."
            if undefined
            else f"Mean of {runs} runs."
        )
    return notes


def _approximations(strata: Sequence[Sides], weights: Sequence[float], pooled: bool) -> list[str]:
    """Why the interval lies outside the cases whose coverage has been simulated."""
    reasons = []
    if not pooled and _people_lacking_strata(strata):
        reasons.append("people differ between functions")
    constant = [*map(_models_are_constant, strata)]
    if any(constant) and sum(compress(weights, constant)) >= HEAVY_SHARE:
        where = "between items" if all(constant) else "between the items of some functions"
        who = "models’" if len(strata[0]) == 2 and not strata[0][1].people else "model's"
        reasons.append(f"the {who} results do not vary {where}, so it may be too narrow")
    return reasons


def _models_are_constant(sides: Sides) -> bool:
    first, last = sides[0], sides[-1]
    if first.people or not first.constant:
        return False
    return isinstance(first.statistic, Mean) and (last.people or last.constant)
