"""Each person's median time for a step, and their longest run of fast answers."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from participants.quality.columns import MS_BITS, Numbers, TrialColumns
from studies.protocol.fields import ANSWER, RATING

NO_TIME, NO_ANSWER = -1, -2


class StepTimes(NamedTuple):
    """One person's, for one step."""

    first_reply: int  # its id
    timed: int  # how many of their replies have a time
    median_seconds: float


def step_times(trials: TrialColumns) -> dict[int, dict[str, StepTimes]]:
    """By respondent and step."""
    ids, person = np.unique(trials.respondent, return_inverse=True)
    found: dict[int, dict[str, StepTimes]] = defaultdict(dict)
    for step, replies in trials.replies.items():
        who, first = person[replies.trial], np.full(len(ids), np.iinfo(np.int64).max)
        np.minimum.at(first, who, replies.id)
        timed = (replies.ms >= 0) & ~replies.timed_out
        ordered = np.sort(who[timed] << MS_BITS | replies.ms[timed]) & (2**MS_BITS - 1)
        counts, middle = np.bincount(who[timed], minlength=len(ids)), np.zeros(len(ids))
        some = counts > 0
        starts, sizes = (np.cumsum(counts) - counts)[some], counts[some]
        middle[some] = (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2
        replied = np.flatnonzero(np.bincount(who))
        columns = (column[replied].tolist() for column in (ids, first, counts, middle / 1000))
        for id, *own in zip(*columns, strict=True):
            found[id][step] = StepTimes(*own)
    return found


def answer_times(trials: TrialColumns) -> Numbers:
    """The milliseconds of each trial's answer, or else of its rating; or NO_TIME or NO_ANSWER.
    The question is read during the steps before the answer too, so their times are added."""
    replies, ms = trials.replies, np.full(len(trials), NO_ANSWER)
    for answers in (replies[measure] for measure in (RATING, ANSWER) if measure in replies):
        last, spent = np.zeros((2, len(trials)), np.int64)
        last[answers.trial], has_time = answers.id, np.zeros(len(trials), bool)
        for step in replies.values():
            adds = (step.id <= last[step.trial]) & (step.ms >= 0) & ~step.timed_out
            spent[step.trial[adds]] += step.ms[adds]
            has_time[step.trial[adds]] = True
        timed = (
            has_time[answers.trial] & ((answers.ms >= 0) | answers.declined) & ~answers.timed_out
        )
        ms[answers.trial] = np.where(timed, spent[answers.trial], NO_TIME)
    return ms


def longest_fast_runs(person: Numbers, ms: Numbers, seconds: float, people: int) -> Numbers:
    """For each person, from their answers' times, person by person in the order answered. An answer
    without a time ends a run."""
    fast = (ms >= 0) & (ms < seconds * 1000)
    goes_on = np.zeros(len(ms), bool)
    goes_on[1:] = fast[:-1] & (person[1:] == person[:-1])
    begins = fast & ~goes_on
    longest = np.zeros(people, np.int64)
    np.maximum.at(longest, person[begins], np.bincount(np.cumsum(begins)[fast] - 1))
    return longest
