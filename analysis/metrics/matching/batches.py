"""Make many measurements together, so that the samples that they need are worked out together."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from analysis.data.cohorts import AnalysedCohort
from analysis.data.scopes import Scope
from analysis.metrics.metric import Wanted

BATCH_TRIALS = 600_000
"""A batch ends once its samples hold this many trials, which bounds the memory that it takes."""

Begun = TypeVar("Begun")
T = TypeVar("T")


def in_batches(
    wanted: Sequence[Wanted],
    begin: Callable[[Scope, Sequence[AnalysedCohort]], tuple[Begun, int]],
    finish: Callable[[list[Begun]], Iterable[T]],
) -> list[T]:
    """What `finish` makes of each, in order. `begin` also says how many trials one holds.
    Real cohorts go first and apart, so that simulated ones change not even their rounding."""
    found: dict[int, T] = {}
    simulated = [cohorts[0].simulated or cohorts[-1].simulated for _, cohorts in wanted]
    for origin in (False, True):
        places = [place for place, own in enumerate(simulated) if own == origin]
        batch: dict[int, Begun] = {}
        held = 0
        for place in places:
            batch[place], trials = begin(*wanted[place])
            held += trials
            if held > BATCH_TRIALS or place == places[-1]:
                found.update(zip(batch, finish([*batch.values()]), strict=True))
                batch, held = {}, 0
    return [found[place] for place in range(len(wanted))]
