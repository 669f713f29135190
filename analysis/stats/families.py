"""Items built on one passage or problem are sampled together, so they are left out together.

A unit is such a family, or an item that has none.
"""

from collections.abc import Sequence

import numpy as np

from analysis.stats.estimators import Floats, Ints, owners, total
from analysis.stats.sample import Sample, Sides

UNSEPARATED = (
    "Approximate interval: items that share a passage count as independent where too few passages "
    "were answered, so it may be too narrow."
)
SAFE_UNITS = 5
FEW_UNITS = f"A part rests on under {SAFE_UNITS} passages: the interval may be too narrow."
STRANDED_SHARE = 0.25
"""Up to this share of a side's rows may rest on one unit. They add nothing to the item variance."""


def separable(
    strata: Sequence[Sides], *, pooled: bool = False
) -> tuple[list[Sides], tuple[str, ...]]:
    """Drop the families of any stratum that cannot do without one of them, and say so."""
    stuck = [_stuck(sides, pooled) for sides in strata]
    usable = [
        tuple(side.unrelated for side in sides) if drop else sides
        for sides, drop in zip(strata, stuck, strict=True)
    ]
    few = any(len(side.units) < min(SAFE_UNITS, len(side.items)) for side, *_ in usable)
    notes = {UNSEPARATED: any(stuck), FEW_UNITS: few}
    return usable, tuple(note for note, applies in notes.items() if applies)


def _stuck(sides: Sides, pooled: bool) -> bool:
    if len(sides[0].units) == len(sides[0].items):
        return False
    by_row = [side for side in sides if not (pooled and side.people)]
    return len(sides[0].units) < 2 or any(hangs_on_one_unit(side) for side in by_row)


def hangs_on_one_unit(sample: Sample) -> bool:
    """Do too many rows have a figure that is undefined without some one unit?"""
    return bool(np.isnan(sample.changes).sum() > STRANDED_SHARE * len(sample.rows))


def between_units(
    samples: Sequence[Sample],
    weights: Sequence[float],
    effects: Sequence[Floats],
    smaller_classes: Sequence[float],
) -> tuple[float, float]:
    """V_I and its term in Satterthwaite's sum, from each stratum's scaled effect of each unit."""
    shares = [_shares(sample) for sample in samples]
    of_strata = np.array([effect @ effect for effect in effects])
    df = np.minimum([_effective_number(share) for share in shares], smaller_classes) - 1
    df_term = float((of_strata**2 / df).sum())
    if len(samples) > 1 and any(sample.family is not None for sample in samples):
        units = [sample.units for sample in samples]
        by_unit = gathered(effects, units)
        # A family with items in several strata is still one draw.
        if len(by_unit) < sum(map(len, units)):
            items = float(by_unit @ by_unit)
            share = gathered([w * s for w, s in zip(weights, shares, strict=True)], units)
            return items, max(df_term, items**2 / (_effective_number(share) - 1))
    return float(of_strata.sum()), df_term


def _shares(sample: Sample) -> Floats:
    """Each unit's share of the items."""
    if sample.family is None:
        return np.full(len(sample.items), 1 / len(sample.items))
    return np.bincount(owners(sample.unit_index, sample.item_index)) / len(sample.items)


def _effective_number(shares: Floats) -> float:
    """How many equal units would be as informative. It is at least 2."""
    return max(round(1 / float(shares @ shares), 6), 2)


def gathered(errors: Sequence[Floats], ids: Sequence[Ints]) -> Floats:
    """Add up, across strata, the errors of each person or unit."""
    return total(np.concatenate(errors), np.unique(np.concatenate(ids), return_inverse=True)[1])
