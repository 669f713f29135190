"""Who answered no better than chance. Such a respondent gets no awareness score, because it is
easy to know that one does not know."""

from statistics import NormalDist

import numpy as np

from analysis.stats.arrays import Flags, Floats, Ints, total
from items.spec import Grader
from studies.trial_table.table import TrialTable

MIN_TRIALS = 20
"""With fewer graded trials, an honest respondent could too often not be told from a guesser."""
Z_ABOVE_CHANCE = NormalDist().inv_cdf(0.95)


def at_chance(rows: TrialTable, respondent: Ints, stratum: Ints, correct: Floats) -> Flags:
    """For each trial, whether its respondent fails a one-sided test against guessing at 5%."""
    graded, size = ~np.isnan(correct), respondent.max(initial=-1) + 1
    who, chance = respondent[graded], _guessing(rows, stratum)[graded]
    surplus = total(correct[graded] - chance, who, size)
    spread = np.sqrt(total(chance * (1 - chance), who, size))
    enough = np.bincount(who, minlength=size) >= MIN_TRIALS
    return np.asarray(enough & (surplus <= Z_ABOVE_CHANCE * spread))[respondent]


def _guessing(rows: TrialTable, stratum: Ints) -> Floats:
    """How often a blind guess is right on each trial. It is read from the trial table alone, so
    that an export gives the same result. A typed answer cannot be guessed."""
    orders, order = rows.coded("option_order")
    options = np.array([len(each) for each in orders], dtype=float)[order]
    # Imported results have no order. Where a function's answers are all letters, count those.
    answers, answer = rows.coded("answer")
    letter = np.array([len(each) == 1 and each.isalpha() for each in answers], dtype=bool)
    typed = np.array([bool(each) for each in answers], dtype=bool) & ~letter
    for each in np.unique(stratum[options == 0]):
        own = stratum == each
        given = np.flatnonzero(np.bincount(answer[own]))
        if not typed[given].any():
            options[own & (options == 0)] = len({answers[at].upper() for at in given if letter[at]})
    ways = np.where(rows.equals("grader", Grader.MULTI), 2**options - 1, options)
    return np.where(ways > 1, 1 / np.maximum(ways, 1), 0.0)
