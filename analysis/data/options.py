"""The probabilities that respondents put on an item's options, and their answers as such shares."""

from typing import NamedTuple

import numpy as np

from analysis.data.trials import Trials
from analysis.stats.arrays import Flags, Floats, Ints, ranks, ratio
from items.spec import LETTERS
from studies.protocol.fields import SPREAD, measure_name, probability_of


def probabilities(trials: Trials, step_id: str = "") -> Floats:
    """A line for each trial, and a column for each letter up to the last that has any. A final
    column, for whatever is no option, is NaN, as is whatever is unknown."""
    named = map(probability_of, trials.table.arrow.column_names)
    last = max((LETTERS.index(n[1]) + 1 for n in named if n and n[0] == step_id), default=0)
    columns = [trials.column(measure_name(step_id, f"p_{letter}")) for letter in LETTERS[:last]]
    return np.column_stack([*columns, np.full(len(trials.item), np.nan)])


def of_tokens(trials: Trials) -> Flags:
    """Which trials' probabilities, if they have any, a model did not write down itself."""
    table = trials.table
    return table.equals("kind", "model") & ~table.lists("offered", SPREAD) & ~table.recorded(SPREAD)


def option_named(trials: Trials, column: str) -> Ints:
    """For each trial, the position of the one option whose letter the column has, or -1."""
    texts, codes = trials.table.coded(column)
    position = {letter: at for at, letter in enumerate(LETTERS)}
    return np.array([position.get(text.strip().upper(), -1) for text in texts], np.intp)[codes]


def on_option(shares: Floats, option: Ints) -> Floats:
    """Each trial's probability for one option. NaN for -1."""
    return np.asarray(shares[np.arange(len(option)), np.minimum(option, shares.shape[1] - 1)])


def probability_on_key(trials: Trials) -> tuple[Floats, Flags]:
    """NaN where it is unknown, and which trials have probabilities for an item with no known key.

    The table holds no key, so it is whichever option has been graded right. Failing that, it is
    the only one that has not been graded wrong."""
    shares = probabilities(trials)[:, :-1]
    if not shares.shape[1]:
        return np.full(len(trials.item), np.nan), np.zeros_like(trials.given)
    option = np.where(trials.given, option_named(trials, "answer"), -1)
    right, wrong, offered = np.zeros((3, len(trials.item_names), shares.shape[1]), dtype=bool)
    for marked, grade in ((right, 1), (wrong, 0)):
        at = (trials.correct == grade) & (option >= 0) & (option < shares.shape[1])
        marked[trials.item[at], option[at]] = True
    trial, letter = np.nonzero(~np.isnan(shares))
    offered[trials.item[trial], letter] = True
    # If each trial has every option's probability, those are all the options that there are.
    lacking = (offered[trials.item] & np.isnan(shares)).any(axis=1) & ~np.isnan(shares).all(axis=1)
    left = offered & ~wrong
    by_elimination = ~right.any(axis=1) & (left.sum(axis=1) == 1) & (offered.sum(axis=1) > 1)
    by_elimination[trials.item[lacking]] = False
    key = np.where(by_elimination[:, None], left, right)[trials.item]
    on_key = np.where(key.any(axis=1), np.where(key, shares, 0).sum(axis=1), np.nan)
    return on_key, np.asarray(~key.any(axis=1) & ~np.isnan(shares).all(axis=1))


class AnswerShares(NamedTuple):
    values: Floats  # a line for each trial, which adds up to 1 or is NaN
    from_probabilities: Flags
    incomplete: Flags  # it has no probability for an option that others chose or weighed


def answer_shares(trials: Trials) -> AnswerShares | None:
    """Options are known by their letters. With no letters, they are the answers themselves, if all
    come from a list as short as the alphabet. None if answers are free."""
    stated = probabilities(trials)[:, :-1]
    weighed = np.nansum(stated, axis=1) > 0
    option = np.where(trials.given, option_named(trials, "answer"), -1)
    typed = (trials.answer >= 0) & (option < 0) & ~weighed
    usable = (weighed | (option >= 0)) & ~np.isin(trials.item, trials.item[typed])
    if not usable.any():
        usable = trials.answer >= 0
        answers, position = ranks(trials.answer[usable])
        if not 1 < len(answers) <= len(LETTERS):
            return None
        option[usable], weighed = position, np.zeros_like(weighed)
    weighed &= usable
    values = np.zeros((len(option), max(option[usable].max() + 1, stated.shape[1])))
    chosen = np.flatnonzero(usable & ~weighed)
    values[chosen, option[chosen]] = 1
    values[weighed, : stated.shape[1]] = stated[weighed]
    unknown = np.isnan(values)
    unknown[weighed, stated.shape[1] :] = True
    values = np.nan_to_num(values)
    used = np.zeros((len(trials.item_names), values.shape[1]), dtype=bool)
    trial, letter = np.nonzero(values)
    used[trials.item[trial], letter] = True
    incomplete = np.asarray((unknown & used[trials.item]).any(axis=1))
    return AnswerShares(ratio(values, values.sum(axis=1, keepdims=True)), weighed, incomplete)
