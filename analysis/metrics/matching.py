"""Measure a metric for one cohort, or for two on their shared items, and choose its interval."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress
from typing import TypeVar

import numpy as np

from analysis.data.cohorts import AnalysedCohort
from analysis.data.scopes import CELL, FACTOR, Scope
from analysis.data.trials import Trials
from analysis.data.unsettled import Cause
from analysis.metrics.metric import AT_CHANCE, End, Measurement, Metric, MetricSamples, Portion
from analysis.stats import families, jackknife, meta_d, paired, sparse
from analysis.stats.estimators import Ece, Ints, Mean, Statistic, nested_weights
from analysis.stats.interval import ALPHA, NO_VARIATION, Estimate
from analysis.stats.ranking import Gamma
from analysis.stats.sample import FULL_RUN, Sample, Sides, on_shared_items, work_out
from analysis.wording import listed
from tablefiles.wording import counted

JACKKNIFE = "two-way jackknife, items sampled"
POOLED = "pooled trials clustered by person and item, items sampled"
DESCRIPTIVE = "descriptive"
NO_INTERVAL = "Descriptive: no interval."
FROM_COUNTS = "From counts: the sampling of people is counted only as noise within items."
EXACT_BOUND = "The results do not vary, so the interval is an exact bound, which is cautious."
UNEQUAL_ECE = "ECE is not compared between groups whose people answered unequal numbers of items."

HEAVY_SHARE = 0.25
"""A model at ceiling or floor shows no item variance. Say so if that is this much of a figure."""


BATCH_TRIALS = 100_000
"""Measurements are made together until their samples hold about this many trials."""

Wanted = tuple[Scope, Sequence[AnalysedCohort]]
T = TypeVar("T")


def measure(samples: MetricSamples, scope: Scope, cohorts: Sequence[AnalysedCohort]) -> Measurement:
    """The figure of one cohort, or of A minus B on their shared items. People come last.

    Where unsettled trials could change it, it comes with the two ends that it could reach.
    """
    return next(_in_batches(samples, [(scope, cohorts)]))


def measure_all(
    samples: MetricSamples, wanted: Sequence[Wanted], line: Callable[[Wanted, Measurement], T]
) -> list[T]:
    """The `line` of each one's `measure`, in far less time than one at a time. Real cohorts are
    measured first and apart, so that simulated ones change not even their rounding."""
    lines: dict[int, T] = {}
    simulated = [cohorts[0].simulated or cohorts[-1].simulated for _, cohorts in wanted]
    for origin in (False, True):
        places = [place for place, own in enumerate(simulated) if own == origin]
        found = _in_batches(samples, (wanted[place] for place in places))
        for place, measurement in zip(places, found, strict=True):
            lines[place] = line(wanted[place], measurement)
    return [lines[place] for place in range(len(wanted))]


def _in_batches(samples: MetricSamples, wanted: Iterable[Wanted]) -> Iterator[Measurement]:
    batch: list[list[_Match]] = []
    size = 0
    for scope, cohorts in wanted:
        batch.append(_matches(samples, scope, cohorts))
        size += batch[-1][0].size * len(batch[-1])
        if size > BATCH_TRIALS:
            yield from _measured(samples, batch)
            batch, size = [], 0
    yield from _measured(samples, batch)


class _Match:
    """The sides of one measurement, by portion: their own trials, those on the items that they
    share, and those that are left by the guards."""

    def __init__(
        self,
        samples: MetricSamples,
        scope: Scope,
        cohorts: Sequence[AnalysedCohort],
        ends: Sequence[End],
    ) -> None:
        self.scope, self.cohorts, self.parts = scope, cohorts, samples.portions(scope)
        self.own: dict[Portion, Sides] = {}
        self.shared: dict[Portion, Sides] = {}
        self.used: dict[Portion, Sides] = {}
        self.compared: Sequence[Sides] = ()  # as the jackknife takes them
        self.unsettled: Sequence[Counter[Cause]] = ()  # of each side
        self.method = self.undefined = ""  # the second says why
        self.unequal, self.size = False, 0
        for part in self.parts:
            own = tuple(map(samples.sample, cohorts, (part, part), ends, cohorts[::-1]))
            if own[0].size and len((shared := on_shared_items(own))[0].row):
                self.own[part], self.shared[part] = own, shared
                self.size += shared[0].size + shared[-1].size
        if not self.parts:
            self.undefined = "These items are recorded, not scored."
        elif not self.shared:
            what = "trials" if len(cohorts) == 1 else "shared items"
            self.undefined = f"No {what} with {samples.metric.needs}."

    def choose_method(self, descriptive: bool, pooled: bool) -> None:
        if self.two_groups:
            kept = {part: sides for part, sides in self.shared.items() if not _unequal_ece(sides)}
            self.unequal, self.shared = len(kept) < len(self.shared), kept
        if not self.shared:
            self.undefined = UNEQUAL_ECE
        elif descriptive or self.only_ece:
            self.method = DESCRIPTIVE
        else:
            self.method = JACKKNIFE
            for side in zip(*self.shared.values(), strict=True):
                if side[0].people and (pooled or sparse.applies(side)):
                    self.method = POOLED

    def apply_guards(self) -> None:
        poolable = sparse.poolable_groups if self.two_groups else sparse.poolable_sides
        guards = {DESCRIPTIVE: _every_person, POOLED: poolable, JACKKNIFE: paired.scorable_pairs}
        for part, sides in self.shared.items():
            if kept := guards[self.method](sides):
                self.used[part] = kept
        if not self.used:
            who = "" if len(self.cohorts) == 1 else " from each side"
            self.undefined = f"Undefined: it needs {self.statistic.needs}{who}."

    @property
    def two_groups(self) -> bool:
        return len(self.cohorts) > 1 and self.cohorts[0].people

    @property
    def statistic(self) -> Statistic:
        return next(iter(self.shared.values()))[0].statistic

    @property
    def only_ece(self) -> bool:
        return all(isinstance(sides[0].statistic, Ece) for sides in self.shared.values())


def _matches(
    samples: MetricSamples, scope: Scope, cohorts: Sequence[AnalysedCohort]
) -> list[_Match]:
    """As recorded, and then with any unsettled trials at either end."""
    match = _Match(samples, scope, cohorts, (End.RECORDED, End.RECORDED))
    if samples.settled:
        return [match]
    sides = zip(cohorts, cohorts[::-1], strict=True)
    match.unsettled = [samples.unsettled(a, match.parts, b) for a, b in sides]
    if not any(match.unsettled) or match.undefined or samples.metric.descriptive:
        return [match]
    ends = ((end, End(-end)) for end in (End.LOWEST, End.HIGHEST))
    return [match, *(_Match(samples, scope, cohorts, own) for own in ends)]


def _measured(samples: MetricSamples, batch: Sequence[Sequence[_Match]]) -> Iterator[Measurement]:
    """Each step is taken for the whole batch, so that the samples that it makes are worked out
    together."""
    descriptive = samples.metric.descriptive

    def defined() -> list[_Match]:
        return [match for matches in batch for match in matches if not match.undefined]

    def work_out_each(strata: Iterable[Iterable[Sides]]) -> None:
        every = [side for own in strata for sides in own for side in sides]
        work_out(every, jackknife=not descriptive)

    work_out_each(match.shared.values() for match in defined())
    for match in defined():
        match.choose_method(descriptive, samples.pooled)
    jackknifed = [match for match in defined() if match.method == JACKKNIFE]
    guarded = [side.scorable for m in jackknifed for sides in m.shared.values() for side in sides]
    work_out(guarded, jackknife=True)
    for match in defined():
        match.apply_guards()
    jackknifed = [match for match in jackknifed if match.used]
    work_out_each(match.used.values() for match in jackknifed)
    for match in jackknifed:
        match.compared = paired.as_gaps(list(match.used.values()))
    work_out_each(match.compared for match in jackknifed)
    return (_with_ends(samples, *matches) for matches in batch)


def _with_ends(samples: MetricSamples, match: _Match, *ends: _Match) -> Measurement:
    cohorts, found = match.cohorts, _measurement(samples, match)
    if found.strata:
        _explain(found, samples, match)
    if match.scope.level in (FACTOR, CELL) and not any(match.unsettled):
        _bound(found, samples.metric)
    if at_chance := sum([len(samples.at_chance(match.scope, cohort)) for cohort in cohorts]):
        if not found.strata:
            return _undefined(cohorts, AT_CHANCE)
        who = counted(at_chance, "person", "people")
        found.notes += (f"Left out, with no awareness score because no better than chance: {who}.",)
    if not any(match.unsettled):
        return found
    for side, counts in enumerate(match.unsettled if found.strata else ()):
        # Abstentions need no grading, so they would be most of such a figure.
        if counts[Cause.UNGRADED] > sum(len(sides[side]) for sides in found.strata):
            found = _undefined(cohorts, "Undefined: most answers have no grade yet.")
            break
    found.unsettled = sum(match.unsettled[1:], match.unsettled[0])
    found.ends = [_measurement(samples, end) for end in ends if found.strata]
    return found


def _bound(found: Measurement, metric: Metric) -> None:
    """In a level or a cell, a model is often right on every item. That leaves no spread to go by,
    but Clopper and Pearson's limit for the share of such units is one for the mean too."""
    if len(found.strata) != 1 or found.estimate.notes != (NO_VARIATION,):
        return
    (model, *others), value = found.strata[0], found.estimate.value
    if others or model.people or not isinstance(model.statistic, Mean):
        return
    units, span = families.effective_units(model), metric.highest - metric.lowest
    at_limit = math.isfinite(span) and value in (metric.lowest, metric.highest)
    if at_limit and units >= families.MODEL_UNITS and not families.is_one_unit(model):
        reach = span * (1 - (ALPHA / 2) ** (1 / units))
        found.bounds = (value - reach, value + reach)
        found.notes = tuple(EXACT_BOUND if n == NO_VARIATION else n for n in found.notes)


def _measurement(samples: MetricSamples, match: _Match) -> Measurement:
    if match.undefined:
        return _undefined(match.cohorts, match.undefined)
    strata, weights = list(match.used.values()), [1.0]
    if len(strata) > 1:
        weights = nested_weights([samples.trials.strata[part.strata[0]] for part in match.used])
    if match.method == JACKKNIFE:
        estimate = jackknife.estimate(strata, weights, match.compared)
    elif match.method == DESCRIPTIVE:
        estimate = _describe(strata, weights, match.only_ece)
    else:
        pooled = sparse.estimate_groups if match.two_groups else sparse.estimate
        estimate = pooled(strata, weights)
    n_items = count_items(samples.trials, [sides[0] for sides in strata])
    return Measurement(estimate, match.method, n_items=n_items, strata=strata, weights=weights)


def _explain(found: Measurement, samples: MetricSamples, match: _Match) -> None:
    """Fill in the notes and the counts."""
    trials, strata, used = samples.trials, found.strata, match.used
    pooled, notes = match.method == POOLED, list(found.estimate.notes)
    if len(used) < len(match.parts):
        missing = [trials.strata[part.strata[0]].label for part in match.parts if part not in used]
        where = "Not in this score" if len(match.cohorts) == 1 else "Left out on both sides"
        notes.append(f"{where}: {listed(missing)}.")
    if match.unequal:
        notes.append(UNEQUAL_ECE)
    if len(match.cohorts) > 1:
        notes += _item_notes(samples, match)
    if match.method == JACKKNIFE and (len(used) > 1 or used != match.shared):
        labelled = [(trials.strata[p.strata[0]].label, match.shared[p], used[p]) for p in used]
        notes += _guard_notes(labelled)
    of_counts = [cohort.people and cohort.counted for cohort in match.cohorts]
    with_runs = [not each for each in of_counts]
    notes += _run_notes(
        [tuple(compress(s, with_runs)) for s in strata] if any(of_counts) else strata
    )
    if not pooled and isinstance(match.statistic, meta_d.MRatio):
        notes += _meta_d_notes(strata[0])
    if not math.isnan(found.estimate.se):
        reasons = _approximations(strata, found.weights, pooled)
        if samples.metric.approximate:
            reasons.append("its coverage has not been measured")
        if reasons:
            notes.append(f"Approximate interval: {'; '.join(reasons)}.")
    found.notes = tuple(notes)
    rows = _rows(strata)
    one_each = len(rows) == 1 or match.cohorts[-1].people
    found.n_respondents = len(rows if one_each else set(trials.row_respondent[rows].tolist()))
    found.n_trials = sum([sides[-1].size for sides in strata])
    if of_counts[-1]:
        found.n_respondents = 0  # counts do not say
    if match.method != DESCRIPTIVE:
        found.units = units_of(trials, [sides[0] for sides in strata])


def items_of(trials: Trials, strata: Sequence[Sample]) -> Ints:
    """Each once, in however many conditions the samples have it."""
    return np.unique(np.concatenate([s.items for s in strata]) % len(trials.item_names))


def count_items(trials: Trials, strata: Sequence[Sample]) -> int:
    if all(sample.family is trials.item_family for sample in strata):
        return sum([sample.n_items for sample in strata])
    return len(items_of(trials, strata))


def units_of(trials: Trials, strata: Sequence[Sample]) -> str:
    """What an interval leaves out in turn, in words."""
    n_items = count_items(trials, strata)
    related = [s for s in strata if not families.is_one_unit(s)] if trials.clusters else []
    if not (trials.clusters and related):
        return counted(n_items, "item")
    together = items_of(trials, related)
    return trials.clusters.in_words(together, n_items - len(together))


def _unequal_ece(sides: Sides) -> bool:
    """Groups cannot be paired, and the one with fewer trials each would seem less calibrated."""
    if not (len(sides) == 2 and sides[0].people and isinstance(sides[0].statistic, Ece)):
        return False
    fewer, more = sorted(side.mean_items for side in sides)
    return bool(fewer < FULL_RUN * more)


def _undefined(cohorts: Sequence[AnalysedCohort], reason: str) -> Measurement:
    return Measurement(Estimate((math.nan,) * len(cohorts)), notes=(reason,))


def _every_person(sides: Sides) -> Sides | None:
    kept = tuple([side if side.people else side.scorable for side in sides])
    return kept if kept[0].n_scored and kept[-1].n_scored else None


def _describe(strata: Sequence[Sides], weights: Sequence[float], ece: bool) -> Estimate:
    figures = [0.0] * len(strata[0])
    for sides, weight in zip(strata, weights, strict=True):
        for place, side in enumerate(sides):
            mean = side.mean
            if not side.people and paired.applies(sides):
                mean = float(np.nanmean(paired.Mirror(side, sides[-1], sides[-1].row_index).scores))
            figures[place] += weight * mean
    note = "No interval or test: ECE is inflated when trials are few." if ece else NO_INTERVAL
    return Estimate(tuple(figures), notes=(note,))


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


def _item_notes(samples: MetricSamples, match: _Match) -> list[str]:
    """Count the items that both sides answered and only one could be scored on, and people's trials
    in conditions that the model lacks."""
    (first, last), trials, notes = match.cohorts, samples.trials, []
    lost = unmet = 0
    for part, used in match.used.items():
        (a, b), matching = match.own[part], samples.matching(part, first, last)
        by_a, by_b = samples.answered_bits(first, matching), samples.answered_bits(last, matching)
        lost += (a.item_bits & by_b).bit_count() + (b.item_bits & by_a).bit_count()
        lost -= match.shared[part][0].n_items + used[0].n_items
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


def _run_notes(strata: Sequence[Sides]) -> list[str]:
    models = [side for sides in strata for side in sides if not side.people]
    notes = []
    if any(model.merged_runs for model in models):
        notes.append("Runs that cover different items are averaged item by item.")
    if (runs := max([0, *[model.n_rows for model in models]])) > 1:
        undefined = any(model.n_scored < model.n_rows for model in models)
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
