"""Make many measurements together, so that the samples that they need are worked out together."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from analysis.data.cohorts import AnalysedCohort
from analysis.data.scopes import Scope
from analysis.metrics.metric import Measurement, Wanted

BATCH_TRIALS = 600_000
"""A batch ends once its samples hold this many trials, which bounds the memory that it takes."""

Begun = TypeVar("Begun")
T = TypeVar("T")


def in_batches(
    wanted: Sequence[Wanted],
    begin: Callable[[Scope, Sequence[AnalysedCohort]], tuple[Begun, int]],
    finish: Callable[[list[Begun]], Iterable[Measurement]],
    line: Callable[[Wanted, Measurement], T],
) -> list[T]:
    """The `line` of each one's measurement, in order. `begin` also says how many trials one holds.

    A pool of one group is measured once, for both. Real cohorts go first and apart, so that
    simulated ones change not even their rounding.
    """
    real: defaultdict[object, list[int]] = defaultdict(list)
    simulated: defaultdict[object, list[int]] = defaultdict(list)
    for place, (scope, cohorts) in enumerate(wanted):
        a, b = cohorts[0], cohorts[-1]
        places = simulated if a.simulated or b.simulated else real
        places[scope, a.made_of, b.made_of].append(place)
    found: dict[int, T] = {}
    for every in ([*real.values()], [*simulated.values()]):
        batch: list[Begun] = []
        held = 0
        for end, (first, *_) in enumerate(every, 1):
            begun, trials = begin(*wanted[first])
            batch.append(begun)
            held += trials
            if held > BATCH_TRIALS or end == len(every):
                for alike, made in zip(every[end - len(batch) : end], finish(batch), strict=True):
                    for place in alike:
                        found[place] = line(wanted[place], made)
                batch, held = [], 0
    return [found[place] for place in range(len(wanted))]
