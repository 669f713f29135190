"""Items built on one passage or problem are sampled together, so they are left out together.

A unit is such a family, or an item that has none.
"""

import math
from collections.abc import Sequence

import numpy as np

from analysis.stats.arrays import Floats, Ints, owners, ranks, total
from analysis.stats.sample import Sample, Sides
from analysis.stats.sample.stack import Stretches, effective_number

ONE_UNIT = (
    "The items of a part all share a passage or family, so the interval holds for that one only."
)
SAFE_UNITS = 5
FEW_UNITS = f"A part rests on under {SAFE_UNITS} passages or families: the interval is rough."
MODEL_UNITS = 10
STRANDED_SHARE = 0.25
"""Up to this share of a side's rows may rest on one unit. They add nothing to the item variance."""


def separable(strata: Sequence[Sides]) -> tuple[Sequence[Sides], tuple[str, ...]]:
    """A stratum that is all one unit is held fixed, as a function is, and its items are sampled."""
    if strata[0][0].family is None:
        return strata, ()
    single = [is_one_unit(sides[0]) for sides in strata]
    usable = [
        tuple(side.unrelated for side in sides) if drop else sides
        for sides, drop in zip(strata, single, strict=True)
    ]
    few = any(side.n_units < min(SAFE_UNITS, side.n_items) for side, *_ in usable)
    notes = {ONE_UNIT: any(single), FEW_UNITS: few}
    return usable, tuple(note for note, applies in notes.items() if applies)


def is_one_unit(sample: Sample) -> bool:
    return sample.n_units == 1 < sample.n_items


def one_unit_each(people: Sample) -> bool:
    """Did many people answer several items, all of one unit, where there are other units?"""
    if not 1 < people.n_units < people.n_items:
        return False
    units = np.bincount(owners(people.row_index, people.block))
    return bool(((units == 1) & (people.items_per_row > 1)).mean() > STRANDED_SHARE)


def too_few_for_a_model(strata: Sequence[Sides]) -> bool:
    """A model's errors gather in a few passages, so on few of them its own interval covers too
    rarely, above all for a contrast of right and wrong answers. Against people it holds."""
    if len(strata[0]) > 1 or strata[0][0].people:
        return False
    models = [model for (model,) in strata]
    if all(model.n_units == model.n_items for model in models):
        return False
    units = sum(model.effective_units for model in models)
    return units < (4 * MODEL_UNITS if models[0].statistic.two_class else MODEL_UNITS)


def hangs_on_one_unit(sample: Sample) -> bool:
    """Do too many rows have a figure that is undefined without some one unit?"""
    return sample.n_stranded > STRANDED_SHARE * sample.n_rows


def df_term(sample: Sample, variance: float, smaller_class: float = math.inf) -> float:
    """What a stratum's V_I adds to Satterthwaite's sum."""
    return variance**2 / (min(sample.effective_units, smaller_class) - 1)


def cross(samples: Sequence[Sample]) -> bool:
    """Has some family items in several of these strata?"""
    if all(sample.family is None for sample in samples):
        return False
    units = np.concatenate([sample.units for sample in samples])
    return len(ranks(units)[0]) < len(units)


def across_strata(
    samples: Sequence[Sample], weights: Sequence[float], effects: Sequence[Floats], df_terms: float
) -> tuple[float, float]:
    """V_I and its term in Satterthwaite's sum where families `cross`, since each is still one draw.
    It takes each stratum's scaled effect of each unit, and the sum of their own terms."""
    units = [sample.units for sample in samples]
    by_unit = gathered(effects, units)
    items = float(by_unit @ by_unit)
    share = gathered([w * s.unit_shares for w, s in zip(weights, samples, strict=True)], units)
    (effective,) = effective_number(share, Stretches(np.array([len(share)]))).tolist()
    return items, max(df_terms, items**2 / (effective - 1))


def gathered(errors: Sequence[Floats], ids: Sequence[Ints]) -> Floats:
    """Add up, across strata, the errors of each person or unit."""
    return total(np.concatenate(errors), ranks(np.concatenate(ids))[1])
