"""The interval of a sum of figures with signs, such as one level's less another's.

Each figure's error is split among its people, its units, and the blocks in which a person meets a
unit, by the terms of the figure's own interval. The shares of one person, unit or block are added
up across the figures before they are squared, which pairs whatever the design pairs.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from analysis.stats import families, interval, jackknife, paired, sparse
from analysis.stats.arrays import ROUNDING, Floats, Ints, owners
from analysis.stats.estimators import Mean
from analysis.stats.interval import Estimate
from analysis.stats.sample import MIN_PEOPLE, Sample, Sides

MIN_UNITS = 10
"""With fewer in a level, nothing is claimed about new items."""
THESE_ITEMS = (
    f"A level has under {MIN_UNITS} unrelated items, so the interval holds for these items only."
)
FEW_RUNS = (
    f"No interval: it needs {MIN_UNITS} unrelated items in each level, or else {MIN_PEOPLE} runs "
    "of the model."
)
FEW_COUNTS = f"No interval: from counts, it needs {MIN_UNITS} unrelated items in each level."
NOT_A_MEAN = "No interval: only that of an effect on a mean is known to cover 95%."
FLAT_LEVEL = "Approximate interval: the results of one level do not vary, so it may be too narrow."
_UNITS_PER_ROW = 2**32


class Share(NamedTuple):
    """The part of a figure's error that each of some people, units or blocks makes."""

    ids: Ints
    errors: Floats
    df: float = math.inf


@dataclass
class Figure:
    """One side's figure, or a model's less people's, with the shares of its error."""

    estimate: Estimate
    n_units: int = 0
    people: list[Share] = field(default_factory=list)
    units: list[Share] = field(default_factory=list)
    blocks: list[Share] = field(default_factory=list)
    runs: list[Share] = field(default_factory=list)
    refusal: str = ""  # why it can enter no interval
    refusal_if_sampled: str = ""  # why it can enter none that is for new items
    refusal_if_fixed: str = ""


Signed = Sequence[tuple[int, Figure]]


def figure_of(
    estimate: Estimate,
    strata: Sequence[Sides],
    weights: Sequence[float],
    *,
    pooled: bool,
    counts: bool = False,
) -> Figure:
    """`estimate` is what the jackknife, or the method for pooled trials, made of these strata.
    With `counts`, people are known only by those, which hide how they differ."""
    if not strata:
        return Figure(estimate, refusal=interval.FEW_ITEMS)
    separate = families.separable(strata)[0]
    figure = Figure(estimate, len(np.unique(np.concatenate([s[0].units for s in strata]))))
    if not all(isinstance(sides[0].statistic, Mean) for sides in strata):
        return Figure(estimate, figure.n_units, refusal=NOT_A_MEAN)
    if math.isnan(estimate.se) and not _is_flat(estimate):
        figure.refusal_if_sampled = next(iter(estimate.notes), interval.HANGS_ON_ONE)
        if interval.FEW_PEOPLE in estimate.notes:
            return Figure(estimate, figure.n_units, refusal=interval.FEW_PEOPLE)
    compared = separate if pooled else paired.as_gaps(separate)
    for own, sides, weight in zip(separate, compared, weights, strict=True):
        if own[-1].people and own[-1].n_rows < (2 if pooled else MIN_PEOPLE):
            return Figure(estimate, figure.n_units, refusal=interval.FEW_PEOPLE)
        if counts:
            figure.refusal_if_fixed = FEW_COUNTS
        elif not (model := own[0]).people:
            if model.n_scored < max(MIN_PEOPLE, model.n_rows):
                figure.refusal_if_fixed = FEW_RUNS
            else:
                figure.runs.append(_between_rows(model, weight))
        if own[-1].n_units < 2:
            figure.refusal_if_sampled = interval.HANGS_ON_ONE
        (_add_pooled if pooled else _add_jackknifed)(figure, sides, weight)
    return figure


def _is_flat(estimate: Estimate) -> bool:
    return not {interval.NO_VARIATION, interval.SAME_GAP}.isdisjoint(estimate.notes)


def _between_rows(sample: Sample, weight: float) -> Share:
    n = sample.n_rows
    errors = weight * (sample.scores - sample.mean) / math.sqrt(n * (n - 1))
    return Share(sample.rows, errors, n - 1)


def _block_ids(sample: Sample) -> Ints:
    row, unit = (owners(index, sample.block) for index in (sample.row_index, sample.unit_index))
    return sample.rows[row] * _UNITS_PER_ROW + sample.units[unit]


def _add_jackknifed(figure: Figure, sides: Sides, weight: float) -> None:
    first, last, k = sides[0], sides[-1], sides[0].n_units
    of_people = weight if len(sides) == 1 else -weight
    if last.people:
        figure.people.append(_between_rows(last, of_people))
    if figure.refusal_if_sampled:
        return
    # A unit's error is the opposite of the change from leaving it out.
    change = first.effects - last.effects if len(sides) > 1 else first.effects
    errors = -weight * math.sqrt((k - 1) / k) * change
    figure.units.append(Share(first.units, errors, first.effective_units - 1))
    if last.people:
        changes = np.nan_to_num(last.changes())
        row, unit = (owners(index, last.block) for index in (last.row_index, last.unit_index))
        residual = changes - np.bincount(row, changes)[row] / k - last.effects[unit]
        # The units that a person never saw hold some of the noise too.
        scale = jackknife.interaction(last, 1.0) / max(float(residual @ residual), 1e-300)
        figure.blocks.append(Share(_block_ids(last), -of_people * math.sqrt(scale) * residual))


def _add_pooled(figure: Figure, sides: Sides, weight: float) -> None:
    people, found = sides[-1], sparse.errors_of(sides)

    def share(ids: Ints, errors: Floats, most: float = math.inf) -> Share:
        n = max(len(ids), 2)
        return Share(ids, weight * math.sqrt(n / (n - 1)) * errors, min(n, most) - 1)

    figure.people.append(share(people.rows, found.person))
    figure.units.append(share(people.units, found.unit, people.effective_units))
    figure.blocks.append(share(_block_ids(people), found.block))


def is_fixed(figures: Signed) -> bool:
    """Whether the interval is for these items only."""
    return min(figure.n_units for _, figure in figures) < MIN_UNITS


def contrast(figures: Signed) -> Estimate:
    value = (sum(sign * figure.estimate.value for sign, figure in figures),)
    fixed = is_fixed(figures)
    for _, figure in figures:
        reason = figure.refusal_if_fixed if fixed else figure.refusal_if_sampled
        if reason := figure.refusal or reason:
            return Estimate(value, notes=(reason,))
    people, units, noise, runs = (
        _added((sign, share) for sign, figure in figures for share in getattr(figure, kind))
        for kind in ("people", "units", "blocks", "runs")
    )
    if fixed:
        variance = people.variance + runs.variance
        df = variance**2 / (people.df_term + runs.df_term or math.inf)
    else:
        variance, df = crossed(people, units, noise.variance)
    if math.isnan(variance):
        return Estimate(value, notes=(interval.HANGS_ON_ONE,))
    if variance < interval.MIN_VARIANCE:
        return Estimate(value, notes=(interval.NO_VARIATION,))
    flat = not fixed and any(_is_flat(figure.estimate) for _, figure in figures)
    notes = (THESE_ITEMS,) if fixed else (FLAT_LEVEL,) if flat else ()
    return Estimate(value, math.sqrt(variance), df, notes)


class Spread(NamedTuple):
    variance: float = 0.0
    df: float = math.inf

    @property
    def df_term(self) -> float:
        return self.variance**2 / self.df


def crossed(people: Spread, units: Spread, noise: float) -> tuple[float, float]:
    """The variance and its degrees of freedom. A source that shows no more than the noise costs
    none: a paired design often has two such, and its interval would be too wide."""
    if math.isnan(people.variance + units.variance + noise):
        return math.nan, math.nan
    variance = interval.two_way(people.variance, units.variance, noise)
    terms = sum(each.df_term for each in (people, units) if each.variance > noise * (1 - ROUNDING))
    return variance, variance**2 / terms if terms else max(people.df, units.df)


def _added(signed: Iterable[tuple[int, Share]]) -> Spread:
    """Figures with different ids have Welch's degrees of freedom, and with the same, one's own."""
    if not (pairs := list(signed)):
        return Spread()
    shares = [share for _, share in pairs]
    errors = families.gathered([s * share.errors for s, share in pairs], [s.ids for s in shares])
    own = [Spread(float(s.errors @ s.errors), s.df) for s in shares]
    terms = sum(each.df_term for each in own)
    welch = sum(each.variance for each in own) ** 2 / terms if terms else math.inf
    most = max(share.df * len(errors) / len(share.ids) for share in shares)
    return Spread(float(errors @ errors), min(welch, most))


def shares_any(figures: Signed, kind: str) -> bool:
    """Whether some of the "people", or of the "units", are in figures of either sign."""
    plus, minus = (
        [share.ids for own, figure in figures if own == sign for share in getattr(figure, kind)]
        for sign in (1, -1)
    )
    return bool(plus and minus and np.isin(np.concatenate(plus), np.concatenate(minus)).any())
