"""Statistics of weighted trials, each with a closed form for leaving a group of trials out.

`values` has one line per trial. `row` numbers whoever is scored, from 0 with no gaps, and `group`
numbers in the same way sets of trials that each lie within one row. Undefined is NaN.
A weight under 1 is a repeat's share of its item, and one over 1 stands for so many trials alike.
"""

from abc import ABC, abstractmethod
from typing import Literal

import numpy as np

from analysis.stats.arrays import (
    ROUNDING,
    Floats,
    Ints,
    before,
    counting,
    owners,
    ranks,
    ratio,
    ties_of,
    total,
    totals,
)

ECE_BINS = 10
MIN_TO_FAIL = 5
"""With fewer items, having solved none may be bad luck in their draw, and not a failure."""


class Statistic(ABC):
    two_class = False
    """Whether it contrasts two classes of trials, so that the smaller one limits its precision."""

    needs = "at least one trial"

    @abstractmethod
    def per_row(self, values: Floats, weight: Floats, row: Ints) -> Floats: ...

    @abstractmethod
    def with_and_without(
        self, values: Floats, weight: Floats, row: Ints, group: Ints
    ) -> tuple[Floats, Floats]:
        """`per_row` and `without`, which have much of their work in common."""

    def without(self, values: Floats, weight: Floats, row: Ints, group: Ints) -> Floats:
        """For each group, its row's statistic with that group left out."""
        return self.with_and_without(values, weight, row, group)[1]

    def without_one(self, values: Floats, count: Floats, row: Ints) -> Floats:
        """Each line of `values` stands for `count` trials. For each line, its row's statistic with
        one of those left out."""
        lines, several = np.arange(len(row)), np.flatnonzero(count > 1)
        split = np.append(lines, several)
        weight = np.append(np.ones(len(row)), count[several] - 1)
        group = np.append(lines, len(row) + ranks(row[several])[1])
        return self.without(values[split], weight, row[split], group)[: len(row)]

    def support(self, values: Floats, weight: Floats, row: Ints) -> Floats:
        """How many items each row's statistic rests on; with two classes, in the smaller one."""
        return total(weight, row)


class FromSums(Statistic):
    """A function of sums over trials: leaving a group out is a subtraction."""

    @abstractmethod
    def terms(self, values: Floats) -> Floats:
        """One line per sum, one column per trial."""

    @abstractmethod
    def formula(self, sums: Floats) -> Floats: ...

    def per_row(self, values: Floats, weight: Floats, row: Ints) -> Floats:
        return self.formula(totals(self.terms(values) * weight, row))

    def with_and_without(
        self, values: Floats, weight: Floats, row: Ints, group: Ints
    ) -> tuple[Floats, Floats]:
        terms = self.terms(values) * weight
        sums = totals(terms, row)
        left = sums.take(owners(row, group), axis=1)
        left -= totals(terms, group)
        return self.formula(sums), self.formula(left)

    def without_one(self, values: Floats, count: Floats, row: Ints) -> Floats:
        terms = self.terms(values)
        return self.formula(totals(terms * count, row).take(row, axis=1) - terms)


class Mean(FromSums):
    """Values: the number to average."""

    def terms(self, values: Floats) -> Floats:
        return np.array([values[:, 0], np.ones(len(values))])

    def formula(self, sums: Floats) -> Floats:
        return ratio(sums[0], sums[1])


class MeanWhenRight(FromSums):
    """Values: right (1 or 0), and the number to average over right trials. It is 0 with none."""

    def terms(self, values: Floats) -> Floats:
        right, number = values.T
        return np.array([right * number, right, np.ones(len(values))])

    def formula(self, sums: Floats) -> Floats:
        return np.where(sums[2] > ROUNDING, np.nan_to_num(ratio(sums[0], sums[1])), np.nan)


def _unless_failed(score: Floats, claimed: Floats, trials: Floats) -> Floats:
    """Knowing that one will fail earns nothing without a single success that one had claimed."""
    return np.where((claimed < ROUNDING) & (trials > MIN_TO_FAIL - ROUNDING), 0.0, score)


class Boundary(FromSums):
    """Values, each 1 or 0: "can you solve this?" matched the outcome, and it was a "yes"."""

    def terms(self, values: Floats) -> Floats:
        matched, said_yes = values.T
        return np.array([matched, matched * said_yes, np.ones(len(values))])

    def formula(self, sums: Floats) -> Floats:
        return _unless_failed(ratio(sums[0], sums[2]), sums[1], sums[2])


def bins_of(confidence: Floats, count: int) -> Ints:
    return (count * confidence + 1e-9).astype(np.intp).clip(0, count - 1)


class Ece(FromSums):
    """Expected calibration error. Values: right (1 or 0), confidence."""

    def terms(self, values: Floats) -> Floats:
        right, confidence = values.T
        terms = np.zeros((ECE_BINS + 1, len(values)))
        terms[bins_of(confidence, ECE_BINS), counting(len(values))] = confidence - right
        terms[ECE_BINS] = 1
        return terms

    def per_row(self, values: Floats, weight: Floats, row: Ints) -> Floats:
        """A trial adds to one bin only, so its terms need not be written out."""
        right, confidence = values.T
        size, place = total(weight, row), row * ECE_BINS + bins_of(confidence, ECE_BINS)
        gaps = total(weight * (confidence - right), place, len(size) * ECE_BINS)
        return ratio(np.abs(gaps).reshape(-1, ECE_BINS).sum(axis=1), size)

    def formula(self, sums: Floats) -> Floats:
        return ratio(np.abs(sums[:ECE_BINS]).sum(axis=0), sums[ECE_BINS])


class Calibration(Ece):
    """1 - ECE."""

    per_row = FromSums.per_row

    def terms(self, values: Floats) -> Floats:
        right, confidence = values.T
        return np.vstack([super().terms(values), right * (confidence > 0)])

    def formula(self, sums: Floats) -> Floats:
        return _unless_failed(1 - super().formula(sums), sums[-1], sums[ECE_BINS])


class TwoClass(Statistic):
    """The first value of a trial is 1 in one class and 0 in the other."""

    two_class = True
    needs = "both right and wrong answers"

    def support(self, values: Floats, weight: Floats, row: Ints) -> Floats:
        first = values[:, 0] * weight
        return np.asarray(totals(np.array([first, weight - first]), row).min(axis=0))


class Delta(TwoClass, FromSums):
    """P(yes | right) - P(yes | wrong). Values: right, and yes (kept, or bet), each 1 or 0."""

    def terms(self, values: Floats) -> Floats:
        right, yes = values.T
        return np.array([right * yes, right, (1 - right) * yes, 1 - right])

    def formula(self, sums: Floats) -> Floats:
        return ratio(sums[0], sums[1]) - ratio(sums[2], sums[3])


class AttributionF1(FromSums):
    """Normalised F1 for naming the source of uncertainty, averaged over the sources asked for.

    Values, each 1 or 0: unanswerable, answerable but missed, said "data", said "model".
    """

    two_class = True
    needs = "both unanswerable items and answerable items that were missed"

    def __init__(self, *, data: bool, model: bool) -> None:
        self.sources = [data, model]

    def terms(self, values: Floats) -> Floats:
        flawed, missed, data, model = values.T
        return np.array(
            [flawed, missed, flawed * data, missed * model, missed * data, flawed * model]
        )

    def formula(self, sums: Floats) -> Floats:
        sizes = sums[:2]
        hits, false_alarms = ratio(sums[2:4], sizes), ratio(sums[4:6], sizes[::-1])
        f1 = 2 * hits / (2 * hits + false_alarms + (1 - hits))
        return np.asarray(f1[self.sources].mean(axis=0))

    def support(self, values: Floats, weight: Floats, row: Ints) -> Floats:
        return np.minimum(total(values[:, 0] * weight, row), total(values[:, 1] * weight, row))


class Auroc(TwoClass):
    """Type-2 AUROC, with ties counting half. Values: right (1 or 0), confidence on any scale."""

    def per_row(self, values: Floats, weight: Floats, row: Ints) -> Floats:
        right = values[:, 0] * weight
        pairs = total(right, row) * total(weight - right, row)
        return ratio(total(_ordered_pairs(values, weight, row), row) / 2, pairs)

    def with_and_without(
        self, values: Floats, weight: Floats, row: Ints, group: Ints
    ) -> tuple[Floats, Floats]:
        right = values[:, 0] * weight
        terms = np.array([right, weight - right, _ordered_pairs(values, weight, row)])
        sums = totals(terms, row)
        whole, part = sums.take(owners(row, group), axis=1), totals(terms, group)
        left = whole[2] / 2 - part[2]
        if part.shape[1] < len(values):
            # A pair with both trials in the group has just been taken away twice.
            left += total(_ordered_pairs(values, weight, group), group) / 2
        without = ratio(ratio(left, whole[0] - part[0]), whole[1] - part[1])
        return ratio(sums[2] / 2, sums[0] * sums[1]), without


def _ordered_pairs(values: Floats, weight: Floats, block: Ints) -> Floats:
    """Per trial, the weight of its right-wrong pairs in its block that confidence puts in order."""
    right = values[:, 0] * weight
    wrong = weight - right
    tie_block, tie = ties_of(values[:, 1], block)
    rights, wrongs = total(right, tie), total(wrong, tie)

    def below(in_tie: Floats) -> Floats:
        return np.asarray(before(in_tie, tie_block) + in_tie / 2)

    rights_above = total(rights, tie_block)[tie_block] - below(rights)
    return right * below(wrongs).take(tie) + wrong * rights_above.take(tie)


SCRIPT_LABEL = "UA-Bench released script"


class ScriptF1(AttributionF1):
    """Takes the values and options of `AttributionF1`.

    Like the script, it gives a number when one class is empty, where the normalised F1 has none.
    """

    needs = "an unanswerable item or an answerable item that was missed"

    def formula(self, sums: Floats) -> Floats:
        sizes, others = sums[:2], sums[1::-1]
        hits = np.nan_to_num(ratio(sums[2:4], sizes))
        errors = np.nan_to_num(ratio(sums[4:6] + sizes - sums[2:4], others))
        f1 = np.nan_to_num(ratio(2 * hits, 2 * hits + errors))
        return np.where(sizes.sum(axis=0) > ROUNDING, f1[self.sources].mean(axis=0), np.nan)


FreeReportFigure = Literal[
    "forced_accuracy", "report_rate", "quantity", "free_accuracy", "accuracy_gain", "quantity_cost"
]
NEED_A_KEPT_ANSWER = ("free_accuracy", "accuracy_gain")


class FreeReport(FromSums):
    """One of the figures. Values: right, and kept, each 1 or 0."""

    def __init__(self, figure: FreeReportFigure) -> None:
        self.figure = figure
        if figure in NEED_A_KEPT_ANSWER:
            self.needs = "at least one kept answer"

    def terms(self, values: Floats) -> Floats:
        right, kept = values.T
        return np.array([np.ones(len(values)), right, kept, right * kept])

    def formula(self, sums: Floats) -> Floats:
        n, right, kept, kept_right = sums
        forced, quantity, free = ratio(right, n), ratio(kept_right, n), ratio(kept_right, kept)
        return {
            "forced_accuracy": forced,
            "report_rate": ratio(kept, n),
            "quantity": quantity,
            "free_accuracy": free,
            "accuracy_gain": free - forced,
            "quantity_cost": forced - quantity,
        }[self.figure]

    def support(self, values: Floats, weight: Floats, row: Ints) -> Floats:
        return total(weight * values[:, 1] if self.figure in NEED_A_KEPT_ANSWER else weight, row)


def extremes(statistic: Statistic, known: Floats, possible: Floats, direction: int) -> Floats:
    """For each unsettled trial, the values that raise the statistic most, or with -1 lower it.

    `possible` is outcomes by trials by values. Each is judged by how it moves the statistic of the
    `known` trials, which for a mean gives the exact bound.
    """
    flat = possible.reshape(-1, possible.shape[2])
    valid = ~np.isnan(flat).any(axis=1)
    distinct, which = np.unique(flat[valid], axis=0, return_inverse=True)
    values = np.concatenate([distinct, known])
    group = np.minimum(np.arange(len(values)), len(distinct))
    without = statistic.without(values, np.ones(len(values)), np.zeros_like(group), group)
    merit = np.full(len(flat), -np.inf)
    merit[valid] = np.nan_to_num(-direction * without[which.ravel()]).round(12)
    best = merit.reshape(possible.shape[:2]).argmax(axis=0)
    return np.asarray(possible[best, np.arange(len(best))])
