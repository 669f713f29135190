"""Trials whose outcome is not known, and the outcomes that each could have had.

A reply was cut off or filtered, an answer awaits its grade or its key or has a disputed grade, or a
follow-up could not be read. No verdict may depend on how these turn out.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from analysis.data import disputes
from analysis.data.trials import PATHS, Trials, prospects
from analysis.stats.arrays import Flags, Floats, Ints
from studies.trial_table.values import Status
from tablefiles.wording import counted


class Cause(IntEnum):
    CUT_OFF = 0
    FILTERED = 1
    UNGRADED = 2
    DISPUTED = 3
    UNREAD = 4
    UNKEYED = 5  # an answer to an item that was made too hard, and has no key


COUNTED = {Cause.DISPUTED: "Counted as recorded", Cause.UNKEYED: "Counted as wrong"}
"""How the estimate treats these. It leaves out the others."""

_WORDS = {
    Cause.CUT_OFF: (
        "cut-off trial",
        "Raise the run’s token limit and resume it, so that the cut-off trials are asked again.",
    ),
    Cause.FILTERED: (
        "filtered trial",
        "Run the model through a provider or setting whose content filter lets these items pass.",
    ),
    Cause.UNGRADED: ("ungraded trial", "Run the judge, or grade the ungraded answers by hand."),
    Cause.DISPUTED: ("disputed grade", disputes.REMEDY),
    Cause.UNREAD: (
        "unread follow-up",
        "Run the model again, with a higher token limit or structured output, so that its "
        "follow-ups can be read.",
    ),
    Cause.UNKEYED: (
        "unchecked answer",
        "Work out the answers to the items that were made too hard, and enter them as their keys.",
    ),
}


def in_words(counts: Mapping[Cause, int]) -> str:
    *others, last = (counted(number, _WORDS[cause][0]) for cause, number in sorted(counts.items()))
    return f"{', '.join(others)} and {last}" if others else last


def remedies(counts: Mapping[Cause, int]) -> str:
    return " ".join(_WORDS[cause][1] for cause in sorted(counts))


_OUTCOMES = (
    # right, sure, path, the source of uncertainty that was named
    (1.0, 1.0, "answer", ""),
    (1.0, 0.0, "hint", ""),
    (0.0, 1.0, "answer", ""),
    (0.0, 0.0, "decline", ""),
    (0.0, 0.0, "answer", "data"),
    (0.0, 0.0, "answer", "model"),
)
_FOLLOW_UPS = {
    # the array, and the measures that fill it
    "confidence": ("confidence",),
    "sureness": ("confidence", "confidence_rating"),
    "keep": ("keep",),
    "bet": ("bet",),
    "can_solve": ("can_solve",),
    "rating": ("rating",),
    "conditions_f1": ("conditions",),
    "consistency": (),
    "choice": (),
    "path": ("path",),
}


@dataclass(frozen=True)
class Unsettled:
    positions: Ints  # among the trials
    cause: Ints
    outcomes: Trials  # all of them with one outcome, then all with the next


def unsettled(trials: Trials) -> Unsettled | None:
    truncated = trials.table.equals("status", Status.TRUNCATED)
    contested = disputes.disputed_conditions(trials.table)
    unkeyed = trials.out_of_reach & ~trials.keyed & trials.given & np.isnan(trials.correct)
    doubted = trials.disputed | contested
    flags = [truncated, trials.lost, trials.ungraded, doubted, trials.unread, unkeyed]
    flags += [_second_ungraded(trials), _rating_unread(trials)]
    positions = np.flatnonzero(np.any(flags, axis=0))
    if not len(positions):
        return None
    causes = np.array([*Cause, Cause.UNGRADED, Cause.UNREAD])
    cause = causes[np.argmax([each[positions] for each in flags], axis=0)]
    return Unsettled(positions, cause, _outcomes(trials, positions, contested))


def _second_ungraded(trials: Trials) -> Flags:
    table = trials.table
    if not table.stores("second_answer"):
        return np.zeros_like(trials.lost)
    graded = table.recorded("second_correct") | table.recorded("second_score")
    given = table.where("second_status", (None, Status.GIVEN).__contains__)
    return table.recorded("second_answer") & given & ~graded & trials.keyed & trials.answerable


def _rating_unread(trials: Trials) -> Flags:
    """Where the rating is all that was asked, the trial's status is the rating's."""
    if not trials.table.stores("rating_scale"):
        return np.zeros_like(trials.lost)
    return trials.unparsed & ~trials.keyed & trials.table.recorded("rating_scale")


def awaiting(trials: Trials, at: Ints, values: Floats, reads: Collection[str]) -> Flags:
    """Which of these unsettled trials lack a value only because one of the columns that it `reads`
    was cut off, filtered, not understood or not yet graded."""
    lacking = np.zeros_like(trials.lost)
    for name in reads:
        lacking |= trials.table.lists("unread", name)
    if "second_correct" in reads:
        lacking |= _second_ungraded(trials)
    if "rating" in reads:
        lacking |= _rating_unread(trials)
    lost = trials.lost[at] & _asked(trials, values, at)
    return np.asarray((lacking[at] | lost) & np.isnan(values[at]))


def _outcomes(trials: Trials, positions: Ints, contested: Flags) -> Trials:
    """What is known of a trial stays. The rest is filled in with each extreme in turn.
    `contested` marks the trials whose conditions have a disputed F1."""
    at = np.tile(positions, len(_OUTCOMES))
    right, sure, path, source = (
        np.repeat(column, len(positions)) for column in zip(*_OUTCOMES, strict=True)
    )
    own = trials.arrays_at(at)
    table, lost = trials.table.take(at), own["lost"]
    named = lost & own["attributable"] & (source != "")

    graded = own["ungraded"] | own["disputed"] | (lost & own["answerable"] & own["keyed"])
    own |= {name: np.where(graded, right, own[name]) for name in ("correct", "credit")}
    unchecked = own["out_of_reach"] & (lost | own["given"]) & np.isnan(own["correct"])
    own["missed"] = np.where(graded | unchecked, 1 - right, own["missed"])
    own["conditions_f1"] = np.where(contested[at], sure, own["conditions_f1"])
    own["given"] = own["given"] | (lost & ~named)
    for name in ("data", "model"):
        own[f"said_{name}"] = own[f"said_{name}"] | (named & (source == name))

    ratings = trials.sureness[np.isnan(trials.confidence) & ~np.isnan(trials.sureness)]
    extremes = {
        "rating": 1 + 4 * sure,
        "path": np.argmax(path[:, None] == np.array(PATHS), axis=1),
    }
    for name, measures in _FOLLOW_UPS.items():
        wanted = lost & _asked(trials, getattr(trials, name), at)
        for measure in measures:
            wanted |= table.lists("unread", measure)
        extreme = extremes.get(name, sure)
        if name == "sureness" and len(ratings):
            rating = np.where(sure, ratings.max(), ratings.min())
            extreme = np.where(np.isnan(own["confidence"]), rating, sure)
        own[name] = np.where(wanted & np.isnan(own[name]), extreme, own[name])

    table = table.with_columns(
        path=["" if np.isnan(taken) else PATHS[int(taken)] for taken in own["path"]],
        status=np.where(lost, Status.GIVEN, table.values("status")).tolist(),
        correct=[None if np.isnan(grade) else bool(grade) for grade in own["correct"]],
        score=[None] * len(at),
    )
    own |= {"payoff": prospects(table)[1], "lost": np.zeros_like(lost)}
    return replace(trials, table=table, **own)


def _asked(trials: Trials, values: Floats, at: Ints) -> Flags:
    """Would these trials have had a value? Others have one on the item, or, if nobody answered
    it, in its function."""
    recorded = trials.item[~np.isnan(values)]
    item, stratum = trials.item[at], trials.item_stratum
    unanswered = ~np.isin(item, trials.item[trials.given])
    return np.isin(item, recorded) | (unanswered & np.isin(stratum[item], stratum[recorded]))
