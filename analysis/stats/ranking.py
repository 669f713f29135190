"""How well confidence puts right answers before wrong ones: gamma and the risk-coverage curve.

Values, for each statistic here: right (1 or 0), confidence on any ordered scale.
"""

from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import digamma

from analysis.stats.arrays import (
    ROUNDING,
    Floats,
    Ints,
    before,
    counting,
    owners,
    ratio,
    ties_of,
    total,
    totals,
)
from analysis.stats.estimators import Statistic, TwoClass

SLACK = 1e-6
"""Positions are running sums of fractional weights, so whole ones can fall just short."""


class _Ties:
    """Each block's trials, gathered by confidence from the highest down."""

    def __init__(self, values: Floats, weight: Floats, block: Ints) -> None:
        self.block, self.of_trial = ties_of(-values[:, 1], block)
        self.size = total(weight, self.of_trial)
        self.wrong = total((1 - values[:, 0]) * weight, self.of_trial)
        self.start = before(self.size, self.block)
        self.wrong_before = before(self.wrong, self.block)

    def by_block(self) -> Floats:
        """The weight of all its trials, and that of its wrong ones."""
        return totals(np.array([self.size, self.wrong]), self.block)


class Gamma(TwoClass):
    """Goodman and Kruskal's (C - D) / (C + D), over pairs of a right and a wrong trial."""

    needs = "both right and wrong answers, and confidence that varies"

    def per_row(self, values: Floats, weight: Floats, row: Ints) -> Floats:
        return _gamma(totals(_untied_pairs(values, weight, row), row) / 2)

    def with_and_without(
        self, values: Floats, weight: Floats, row: Ints, group: Ints
    ) -> tuple[Floats, Floats]:
        pairs = _untied_pairs(values, weight, row)
        whole = totals(pairs, row) / 2
        left = whole.take(owners(row, group), axis=1) - totals(pairs, group)
        # A pair with both trials in the group has just been taken away twice.
        if left.shape[1] < len(values):
            left += totals(_untied_pairs(values, weight, group), group) / 2
        return _gamma(whole), _gamma(left)

    def support(self, values: Floats, weight: Floats, row: Ints) -> Floats:
        """Trials away from the row's usual confidence can be scarcer than either class."""
        ties = _Ties(values, weight, row)
        usual = np.zeros(row.max() + 1)
        np.maximum.at(usual, ties.block, ties.size)
        return np.minimum(super().support(values, weight, row), total(weight, row) - usual)


def _gamma(pairs: Floats) -> Floats:
    return ratio(pairs[0] - pairs[1], np.where(pairs.sum(axis=0) > SLACK, pairs.sum(axis=0), 0))


def _untied_pairs(values: Floats, weight: Floats, block: Ints) -> Floats:
    """Per trial, the weight of its concordant pairs in its block, and of its discordant ones."""
    ties = _Ties(values, weight, block)
    mass = np.array([ties.size - ties.wrong, ties.wrong])
    above = np.array([ties.start - ties.wrong_before, ties.wrong_before])
    below = totals(mass, ties.block)[:, ties.block] - above - mass
    right_above, wrong_above = above.take(ties.of_trial, axis=1)
    right_below, wrong_below = below.take(ties.of_trial, axis=1)
    right = values[:, 0] * weight
    wrong = weight - right
    return np.array(
        [right * wrong_below + wrong * right_above, right * wrong_above + wrong * right_below]
    )


def risk_coverage(correct: ArrayLike, confidence: ArrayLike) -> tuple[Floats, Floats]:
    """Coverage k/n, and the error rate of the k most confident trials, with ties averaged."""
    values = np.column_stack([correct, confidence]).astype(np.float64)
    k = np.arange(1.0, len(values) + 1)
    ties = _Ties(values, np.ones(len(k)), np.zeros(len(k), dtype=np.intp))
    ends, errors = (np.append(0, mass.cumsum()) for mass in (ties.size, ties.wrong))
    return k / len(k), np.interp(k, ends, errors) / k


class Aurc(Statistic):
    """The mean of the risk-coverage curve at k = 1..n items. Lower is better.

    The weights of a row, and of a group, add up to whole items.
    """

    def per_row(self, values: Floats, weight: Floats, row: Ints) -> Floats:
        return self._area(_Ties(values, weight, row))

    def with_and_without(
        self, values: Floats, weight: Floats, row: Ints, group: Ints
    ) -> tuple[Floats, Floats]:
        ties, cuts = _Ties(values, weight, row), _Ties(values, weight, group)
        return self._area(ties), self._after(ties, cuts, owners(row, group))

    def without_one(self, values: Floats, count: Floats, row: Ints) -> Floats:
        cuts = _Ties(values, np.ones(len(row)), counting(len(row)))
        return self._after(_Ties(values, count, row), cuts, row)

    def _area(self, ties: _Ties) -> Floats:
        risks = _risks_in_tie(ties.start, ties.size, ties.wrong_before, ties.wrong)
        return ratio(total(risks, ties.block), total(ties.size, ties.block))

    def _after(self, ties: _Ties, cuts: _Ties, owner: Ints) -> Floats:
        """A group cuts the curve of its `owner` at the ties that it is in. Between cuts the curve
        only shifts."""
        tie = owners(ties.of_trial, cuts.of_trial)
        in_cut = _risks_in_tie(
            ties.start[tie] - cuts.start,
            ties.size[tie] - cuts.size,
            ties.wrong_before[tie] - cuts.wrong_before,
            ties.wrong[tie] - cuts.wrong,
        )
        bounds = ties.block.searchsorted(np.arange(owner.max() + 2))
        first = np.append(True, cuts.block[1:] != cuts.block[:-1])
        gone, gone_wrong = cuts.by_block()
        # One stretch of ties leads up to each cut, and one follows each group's last.
        previous = np.where(first, bounds[owner[cuts.block]], np.roll(tie, 1) + 1)
        between = _shifted_risks(
            ties,
            start=np.append(previous, tie[np.roll(first, -1)] + 1),
            end=np.append(tie, bounds[owner + 1]),
            gone=np.append(cuts.start, gone),
            gone_wrong=np.append(cuts.wrong_before, gone_wrong),
        )
        of_group = np.append(cuts.block, np.arange(len(owner)))
        left = total(ties.size, ties.block)[owner] - gone
        return ratio(total(in_cut, cuts.block) + total(between, of_group), left)


class ExcessAurc(Aurc):
    """AURC minus its value with every error last, which depends on accuracy alone."""

    def _area(self, ties: _Ties) -> Floats:
        return super()._area(ties) - _best_aurc(*ties.by_block())

    def _after(self, ties: _Ties, cuts: _Ties, owner: Ints) -> Floats:
        left = ties.by_block().take(owner, axis=1) - cuts.by_block()
        return super()._after(ties, cuts, owner) - _best_aurc(*left)


def _best_aurc(n: Floats, wrong: Floats) -> Floats:
    return ratio(_risks_in_tie(n - wrong, wrong, np.zeros_like(n), wrong), n)


def _whole(position: Floats) -> Ints:
    """A position before the start of the curve is its start."""
    return np.maximum(position + SLACK, 0).astype(np.intp)


@cache
def _harmonic_numbers(doublings: int) -> Floats:
    return np.asarray(digamma(np.arange(1.0, 2**doublings + 1)))


def _reciprocals(after: Ints, up_to: Ints) -> Floats:
    """The sum of 1/k."""
    harmonic = _harmonic_numbers(int(up_to.max()).bit_length())
    return np.asarray(harmonic.take(up_to) - harmonic.take(after))


def _risks_in_tie(start: Floats, size: Floats, wrong_before: Floats, wrong: Floats) -> Floats:
    """The sum of the risks at the whole positions that a tie covers."""
    after, up_to = _whole(start), _whole(start + size)
    rate = wrong / np.where(size > ROUNDING, size, np.inf)
    return (wrong_before - start * rate) * _reciprocals(after, up_to) + rate * (up_to - after)


def _shifted_risks(ties: _Ties, start: Ints, end: Ints, gone: Floats, gone_wrong: Floats) -> Floats:
    """The sum of the risks along stretches of ties, once some more confident trials are gone."""
    sums = np.zeros(len(start))
    shift, distances = pd.factorize(gone.round(10))
    for place, distance in enumerate(distances):
        own, moved = np.flatnonzero(shift == place), ties.start - distance
        risks = _risks_in_tie(moved, ties.size, ties.wrong_before, ties.wrong)
        each_error = _reciprocals(_whole(moved), _whole(moved + ties.size))
        for of_ties, times in ((risks, 1.0), (each_error, -gone_wrong[own])):
            running = np.append(0, of_ties.cumsum())
            sums[own] += times * (running[end[own]] - running[start[own]])
    return sums
