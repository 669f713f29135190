"""The trials that one measurement rests on, and the method that suits them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from analysis.data.cohorts import AnalysedCohort
from analysis.data.scopes import Scope
from analysis.data.unsettled import Cause
from analysis.metrics.matching.samples import End, MetricSamples
from analysis.metrics.matching.wholes import Portion
from analysis.stats import paired, sparse
from analysis.stats.estimators import Ece, Statistic
from analysis.stats.sample import FULL_RUN, Sides

JACKKNIFE = "two-way jackknife, items sampled"
POOLED = "pooled trials clustered by person and item, items sampled"
DESCRIPTIVE = "descriptive"
UNEQUAL_ECE = "ECE is not compared between groups whose people answered unequal numbers of items."


@dataclass(slots=True)
class Part:
    """The sides in one portion."""

    portion: Portion
    own: Sides
    shared: Sides  # on the items that they share
    used: Sides = ()  # what the guards leave of those


class Match:
    """One cohort in a scope, or two on their shared items. It keeps the parts that can be used."""

    used: Sequence[Sides] = ()  # of each part
    compared: Sequence[Sides] = ()  # the same, as the jackknife takes them
    unsettled: Sequence[Counter[Cause]] = ()  # of each side
    method = undefined = ""  # the second says why
    unequal = False  # some ECE was left out
    size = 0

    def __init__(
        self,
        samples: MetricSamples,
        scope: Scope,
        cohorts: Sequence[AnalysedCohort],
        end: End = End.RECORDED,
    ) -> None:
        """Unsettled trials take the figure, or the difference, to `end`."""
        self.scope, self.cohorts, self.portions = scope, cohorts, samples.portions(scope)
        self.two_groups = len(cohorts) > 1 and cohorts[0].people
        self.parts: list[Part] = []
        first, last = cohorts[0], cohorts[-1]
        for portion in self.portions:
            if not (a := samples.sample(first, portion, end, last)).size:
                continue
            if len(cohorts) == 1:
                self.parts.append(Part(portion, (a,), (a,)))
                self.size += a.size
                continue
            b = samples.sample(last, portion, End(-end) if end else end, first)
            if (shared := a.on_items_of(b)).size:
                self.parts.append(part := Part(portion, (a, b), (shared, b.on_items_of(a))))
                self.size += shared.size + part.shared[1].size
        if not self.portions:
            self.undefined = "These items are recorded, not scored."
        elif not self.parts:
            what = "trials" if len(cohorts) == 1 else "shared items"
            self.undefined = f"No {what} with {samples.metric.needs}."

    @property
    def statistic(self) -> Statistic:
        return self.parts[0].shared[0].statistic

    def choose_method(self, descriptive: bool, pooled: bool) -> None:
        if self.two_groups:
            kept = [part for part in self.parts if not _unequal_ece(part.shared)]
            self.unequal, self.parts = len(kept) < len(self.parts), kept
        if not self.parts:
            self.undefined = UNEQUAL_ECE
            return
        self.only_ece = True
        for part in self.parts:
            self.only_ece &= isinstance(part.shared[0].statistic, Ece)
        self.method = DESCRIPTIVE if descriptive or self.only_ece else JACKKNIFE
        for side, sample in enumerate(self.parts[0].shared if self.method == JACKKNIFE else ()):
            if sample.people and (pooled or sparse.applies([p.shared[side] for p in self.parts])):
                self.method = POOLED

    def apply_guards(self) -> None:
        guard = _GUARDS[self.method]
        if self.method == POOLED and self.two_groups:
            guard = sparse.poolable_groups
        kept, used = [], []
        for part in self.parts:
            if sides := guard(part.shared):
                part.used = sides
                kept.append(part)
                used.append(sides)
        if not kept:
            who = "" if len(self.cohorts) == 1 else " from each side"
            self.undefined = f"Undefined: it needs {self.statistic.needs}{who}."
        self.parts, self.used = kept, used


def _unequal_ece(sides: Sides) -> bool:
    """Groups cannot be paired, and the one with fewer trials each would seem less calibrated."""
    if not (sides[0].people and isinstance(sides[0].statistic, Ece)):
        return False
    fewer, more = sorted(side.mean_items for side in sides)
    return bool(fewer < FULL_RUN * more)


def _every_person(sides: Sides) -> Sides | None:
    kept = tuple([side if side.people else side.scorable for side in sides])
    return kept if kept[0].n_scored and kept[-1].n_scored else None


_GUARDS = {
    DESCRIPTIVE: _every_person,
    POOLED: sparse.poolable_sides,
    JACKKNIFE: paired.scorable_pairs,
}
