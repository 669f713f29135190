"""Where a model stands on people's scale, and which of its answers would be rare in a person."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from analysis.ability.rasch import Answers, fit_rasch
from analysis.stats.arrays import ROUNDING, Flags, Floats, Ints
from analysis.stats.interval import critical_t
from analysis.stats.roots import falling_root

RARE = 0.1
"""An answer is rare if a person of the same ability gives it at most this often."""
FALSE_ALARMS = 0.1
"""The share of a model's listed items that may be there by chance."""
ITEMS_FOR_INTERVAL = 60
MIN_UNITS = 10
MIN_EACH_WAY = 5


class Placement(NamedTuple):
    ability: float  # infinite if every answer is right, or every answer wrong
    low: float = math.nan
    high: float = math.nan


class PeopleScale:
    """A Rasch fit, with each item's answers in the order of the people's abilities."""

    def __init__(self, answers: Answers) -> None:
        person, item, right = answers
        self.fit = fit = fit_rasch(answers)
        self.n_people = np.bincount(item)  # by item
        # An answer is taken out of its person's ability, or the able would be right by definition.
        surplus = right - expit(fit.ability[person] - fit.difficulty[item])
        on_others = fit.ability[person] - fit.uncertainty[person] * surplus
        self._reach = float(np.abs(on_others).max()) + 1
        places = self._place(item, on_others)
        order = np.argsort(places)
        self._places, self._solved = places[order], np.append(0, np.cumsum(right[order]))
        self._first = np.cumsum(self.n_people) - self.n_people

    def _place(self, item: Ints, ability: Floats | float) -> Floats:
        """A number that sorts by item, and then by ability."""
        return np.asarray(item + np.clip(ability / self._reach, -1, 1) / 3)

    def place(self, item: Ints, right: Floats, unit: Ints) -> Placement:
        """The ability at which a person is expected to get as many of these items right.

        The variance comes from the model's own residuals, leaving out one `unit` of related items
        at a time, so it does not assume that the model finds the same items hard as people do.
        """
        difficulty, share = self.fit.difficulty[item], right.mean()
        if share in (0, 1):
            return Placement(float(logit(share)))
        limits = logit(share) + difficulty.min() - 1, logit(share) + difficulty.max() + 1
        ability = falling_root(lambda a: share - expit(a - difficulty).mean(), *limits)
        chance, unit = expit(ability - difficulty), np.unique(unit, return_inverse=True)[1]
        sizes, information = np.bincount(unit), np.bincount(unit, chance * (1 - chance))
        units = len(item) ** 2 / (sizes @ sizes)  # unequal ones count as fewer
        fewer = min(share, 1 - share) * len(item) + ROUNDING
        if len(item) < ITEMS_FOR_INTERVAL or units < MIN_UNITS or fewer < MIN_EACH_WAY:
            return Placement(ability)
        shifts = np.bincount(unit, right - chance) / (information.sum() - information)
        of_items = shifts @ shifts * (len(sizes) - 1) / len(sizes)
        n = len(self.fit.ability)
        of_people = self.fit.spread**2 / (n - 1)
        variance = of_items + of_people
        if not variance > 0:
            return Placement(ability)
        df = variance**2 / (of_items**2 / (units - 1) + of_people**2 / (n - 1))
        reach = critical_t(df) * float(np.sqrt(variance))
        return Placement(ability, ability - reach, ability + reach)

    def chances(self, item: Ints, ability: float) -> Floats:
        """Two rows: how likely a person of this ability is to be wrong, and to be right.

        Each is the higher of the fit's figure and the rate among the half of the item's people
        who are nearest in ability. That rate holds what the fit lacks: guesses, slips, and items
        on which the abler do worse.
        """
        first, n = self._first[item], self.n_people[item]
        nearest = (n + 1) // 2
        middle = np.searchsorted(self._places, self._place(item, ability))
        start = np.clip(middle - nearest // 2, first, first + n - nearest)
        seen = (self._solved[start + nearest] - self._solved[start] + 1) / (nearest + 2)
        fitted = expit(ability - self.fit.difficulty[item])
        return np.array([1 - np.minimum(seen, fitted), np.maximum(seen, fitted)])


def false_alarm_rates(chance: Floats, happened: Flags) -> Floats:
    """For each rare outcome that happened, the lowest share of false alarms in a list that holds
    it. NaN for the others.

    A list holds the outcomes that happened and are at most so likely. By chance it would hold the
    sum of the chances of all outcomes that rare, whether they happened or not. This is Benjamini
    and Hochberg's procedure for tests that have only two results.
    """
    rare, rates = chance <= RARE, np.full(chance.shape, np.nan)
    levels, level = np.unique(chance[rare], return_inverse=True)
    by_chance = np.cumsum(levels * np.bincount(level))
    shares = by_chance / np.maximum(np.cumsum(np.bincount(level, happened[rare])), 1)
    rates[rare] = np.minimum.accumulate(np.minimum(shares, 1)[::-1])[::-1][level]
    return np.where(happened, rates, np.nan)
