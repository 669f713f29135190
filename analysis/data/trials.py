"""The trial table as arrays, with the grading conventions applied once for every metric."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from analysis.data.attributable import attributable
from analysis.data.chance import at_chance
from analysis.data.clusters import Clusters, clusters
from analysis.data.cohorts import AnalysedCohort, pools
from analysis.data.disputes import disputed
from analysis.data.inputs import ItemFacts
from analysis.stats.arrays import Flags, Floats, Ints, ranks, same
from items.spec import KEYLESS, Scoring
from studies.rewards import prospective_reward
from studies.trial_table.columns import FACTOR, scale_limits
from studies.trial_table.table import TrialTable
from studies.trial_table.values import Status
from tablefiles.wording import counted

NO_FUNCTION = "items without a function"
PATHS = ("answer", "hint", "decline")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,8})(\.[0-9]{1,9}|,[0-9]{1,2})?")


class Stratum(NamedTuple):
    """The items that are scored together: one function of one dimension, under one rule."""

    dimension: str
    function: str
    scoring: Scoring

    @property
    def label(self) -> str:
        return self.function or self.dimension or NO_FUNCTION


@dataclass(frozen=True, eq=False)
class Trials:
    """The arrays from `item` on have one entry per trial. NaN is "not recorded"."""

    item_names: list[str]
    strata: list[Stratum]
    item_stratum: Ints
    clusters: Clusters | None  # None if no two items are related
    disputed_items: int  # rows disagree on their dimension, function or rule
    cohorts: dict[AnalysedCohort, Ints]  # the positions of each one's trials; pools included
    answered: dict[AnalysedCohort, Flags]  # indexed by `item`
    row_respondent: Ints  # indexed by `row`
    respondent_names: list[str]
    answers: list[str]  # the distinct answers given, trimmed and in lower case
    table: TrialTable  # for any other column; its rows are in the order of the arrays

    item: Ints
    row: Ints  # a person, or one run of a model
    answer: Ints  # a position in `answers`, or -1
    choice: Floats  # 0 or 1, on two-choice items
    given: Flags
    unparsed: Flags
    unread: Flags  # a follow-up, such as the confidence, could not be read
    unread_confidence: Flags
    answerable: Flags
    out_of_reach: Flags
    keyed: Flags  # its scoring rule uses a grade
    lost: Flags  # the reply was cut off or filtered, so nothing is known of the answer
    ungraded: Flags
    disputed: Flags  # its grade stands in figures, and is open in verdicts
    attributable: Flags  # naming a source of uncertainty was on offer
    at_chance: Flags  # its respondent answered no better than chance
    correct: Floats  # NaN also on unanswerable items, as is `credit`
    credit: Floats
    missed: Floats  # 1 - correct; also 1 on an item that is out of reach and has no key
    confidence: Floats
    sureness: Floats  # confidence, or the rating of a respondent who gave only ratings
    keep: Floats
    bet: Floats
    can_solve: Floats
    path: Floats  # a position in PATHS
    payoff: Floats
    said_data: Flags
    said_model: Flags
    rating: Floats  # from 1 to 5, and turned round where the statement is reversed
    conditions_f1: Floats
    consistency: Floats

    @property
    def item_family(self) -> Ints | None:
        """The first item of each item's cluster."""
        return self.clusters.first if self.clusters else None

    def in_units(self, items: Ints) -> str:
        """The families, passages and single items that these items make, in words."""
        return self.clusters.in_words(items, 0) if self.clusters else counted(len(items), "item")

    def column(self, name: str) -> Floats:
        """Any column of numbers or flags."""
        return self.table.numbers(name)

    def offered(self, wanted: str, guess: Flags) -> Flags:
        """Whether a trial had this step or opt-out on offer; `guess` where it does not say."""
        return np.where(
            self.table.equals("offered", ""), guess, self.table.lists("offered", wanted)
        )

    def took(self, path: str) -> Floats:
        return np.where(np.isnan(self.path), np.nan, self.path == PATHS.index(path))

    def on(self, items: Flags) -> "Trials":
        """The same cohorts, with their trials of these items only."""
        return self.only(lambda positions: items[self.item[positions]])

    def only(self, selects: Callable[[Ints], Flags]) -> "Trials":
        """The same cohorts, with the selected trials only. Positions stay as they are."""
        cohorts = {cohort: own[selects(own)] for cohort, own in self.cohorts.items()}
        answered = _answered(cohorts, self.item, len(self.item_names))
        return replace(self, cohorts=cohorts, answered=answered)

    def arrays_at(self, positions: Ints) -> dict[str, Any]:
        """Each of the arrays that have one entry per trial, by name."""
        names = [field.name for field in fields(self)]
        return {name: getattr(self, name)[positions] for name in names[names.index("item") :]}

    def taken(self, positions: Ints) -> "Trials":
        """As `only`, but with nothing else in the arrays, so that positions change."""
        if len(positions) == len(self.item):
            return self
        place = np.full(len(self.item), -1)
        place[positions] = np.arange(len(positions))
        cohorts = {c: place[own][place[own] >= 0] for c, own in self.cohorts.items()}
        arrays, table = self.arrays_at(positions), self.table.take(positions)
        answered = _answered(cohorts, arrays["item"], len(self.item_names))
        return replace(self, cohorts=cohorts, answered=answered, table=table, **arrays)


def rating_limits(rows: TrialTable) -> tuple[Floats, Floats]:
    """The lowest and the highest rating that each trial offered."""
    scales, scale = rows.coded("rating_scale")
    low, high = np.array([*map(scale_limits, scales)]).reshape(-1, 2)[scale].T
    return low, high


def tabulate(
    by_cohort: Mapping[AnalysedCohort, TrialTable],
    facts: Mapping[str, ItemFacts] | None = None,
) -> Trials:
    cohort = np.repeat(np.arange(len(by_cohort)), [len(members) for members in by_cohort.values()])
    rows = _with_levels_spelt_alike(TrialTable.joined(by_cohort.values()), cohort)
    is_person = np.array([c.people for c in by_cohort], dtype=bool)[cohort]
    equals = rows.equals
    item_names, item = rows.coded("item")
    strata, item_stratum, misplaced = _place_items(rows, item)

    def numbers(name: str) -> Floats:
        return _held_once(rows.numbers(name))

    def follows(*rules: Scoring) -> Flags:
        return np.array([s.scoring in rules for s in strata], dtype=bool)[item_stratum[item]]

    respondent = _combine(cohort, rows.coded("respondent")[1])
    first_trials = np.unique(respondent, return_index=True)[1]
    run = _combine(respondent, np.where(is_person, 0, rows.coded("repeat")[1]))
    row_respondent = np.zeros(run.max(initial=-1) + 1, dtype=np.intp)
    row_respondent[run] = respondent

    # A model's repeats of a consistency item make one value, not further runs.
    repeated = follows(Scoring.CONSISTENCY)
    first_run = np.full(len(by_cohort), len(rows))
    np.minimum.at(first_run, cohort, run)
    run = np.where(repeated & ~is_person, first_run[cohort], run)

    answerable = ~np.isin(item, item[numbers("answerable") == 0])
    given = equals("status", Status.GIVEN)
    keyed = ~follows(*KEYLESS)
    correct, credit = _grades(numbers("correct"), numbers("score"), given, keyed)
    if rows.stores("n_counted"):  # such a row stands for many answers, of which a share was right
        correct = np.where(rows.recorded("n_counted"), credit, correct)
    lost = equals("status", Status.TRUNCATED) | equals("status", Status.REFUSED)
    correct, credit = (np.where(answerable & ~lost, grade, np.nan) for grade in (correct, credit))
    credit = _held_once(credit, correct)
    out_of_reach = answerable & np.isin(item, item[numbers("out_of_reach") == 1])
    unconfirmed = out_of_reach & follows(Scoring.NONE) & np.isnan(correct) & ~lost
    dimension = np.unique([s.dimension for s in strata], return_inverse=True)[1][item_stratum]
    could_attribute = attributable(rows, respondent, dimension[item], answerable)
    guessed = at_chance(rows, respondent, item_stratum[item], correct)
    in_dispute = disputed(rows) & ~np.isnan(correct)
    answers, answer = _answers(rows, given)
    path, payoff = prospects(rows)
    item_facts = [(facts or {}).get(name) for name in item_names]
    reversed_order = equals("option_order", "BA")
    for at in np.unique(item[reversed_order | equals("option_order", "AB")]):
        item_facts[at] = item_facts[at] or ItemFacts(options=("A", "B"))  # as in an export
    choice = choices(item_facts, item_stratum, item, answer, answers, correct, reversed_order)
    choice = _held_once(choice)
    reversed_item = np.isin(item, item[equals("scoring", Scoring.REVERSED_RATING)])
    rating = numbers("rating")
    if rows.stores("rating_scale"):
        low, high = rating_limits(rows)
        rating = 1 + 4 * (rating - low) / (high - low)
    confidence = numbers("confidence")
    gave_confidence = np.isin(respondent, respondent[~np.isnan(confidence)])
    sureness = np.where(gave_confidence, confidence, numbers("confidence_rating"))
    sureness = _held_once(sureness, confidence)

    positions = {c: np.flatnonzero(cohort == index) for index, c in enumerate(by_cohort)}
    pooled = {
        pool: np.concatenate([found for c, found in positions.items() if c.name in pool.members])
        for pool in pools(by_cohort)
    }
    return Trials(
        item_names=item_names,
        strata=strata,
        item_stratum=item_stratum,
        clusters=clusters(rows, item_names),
        disputed_items=misplaced,
        cohorts=pooled | positions,
        answered=_answered(pooled | positions, item, len(item_names)),
        row_respondent=row_respondent,
        respondent_names=rows.take(first_trials).values("respondent"),
        answers=answers,
        table=rows,
        item=item,
        row=run,
        answer=answer,
        choice=choice,
        given=given,
        unparsed=equals("status", Status.UNPARSED),
        unread=~equals("unread", ""),
        unread_confidence=rows.lists("unread", "confidence"),
        answerable=answerable,
        out_of_reach=out_of_reach,
        keyed=keyed,
        lost=lost,
        ungraded=answerable & keyed & np.isnan(correct) & ~lost,
        disputed=in_dispute,
        attributable=could_attribute,
        at_chance=guessed,
        correct=correct,
        credit=credit,
        missed=np.where(unconfirmed, 1.0, 1 - correct),
        confidence=confidence,
        sureness=sureness,
        keep=numbers("keep"),
        bet=numbers("bet"),
        can_solve=numbers("can_solve"),
        path=path,
        payoff=_held_once(np.where(lost, np.nan, payoff)),
        said_data=equals("attribution", "data"),
        said_model=equals("attribution", "model"),
        rating=np.where(reversed_item, 6 - rating, rating) if reversed_item.any() else rating,
        conditions_f1=numbers("conditions_f1"),
        consistency=_simpson(run, item, answer, repeated & (answer >= 0)),
    )


def _with_levels_spelt_alike(rows: TrialTable, cohort: Ints) -> TrialTable:
    """One program writes TRUE or 10.0 where another writes True or 10. Such levels are one, spelt
    as the first cohort has it, unless some cohort has both."""
    for column in rows.named(FACTOR):
        levels, codes = rows.coded(column)
        plain = [*map(_plain_level, levels)]
        if len(set(plain)) == len(levels):
            continue
        users = defaultdict(list)
        for pair in ranks(cohort * len(levels) + codes)[0].tolist():
            users[plain[pair % len(levels)]].append(divmod(pair, len(levels)))
        spelt = [
            levels[users[key][0][1]] if len(dict(users[key])) == len(users[key]) else level
            for level, key in zip(levels, plain, strict=True)
        ]
        rows = rows.updated(TrialTable.of_coded({column: (spelt, codes)}))
    return rows


def _plain_level(level: str) -> str | float:
    return float(level.replace(",", ".")) if _DECIMAL.fullmatch(level) else level.casefold()


def _blank(size: int) -> Floats:
    """Most studies record few of the numbers. An array of nothing but NaN need take no memory."""
    return np.broadcast_to(np.nan, size)


def _held_once(array: Floats, *others: Floats) -> Floats:
    """One of the others if it is the same, or a blank."""
    for other in (_blank(len(array)), *others):
        if same(array, other):
            return other
    return array


def _answered(
    cohorts: Mapping[AnalysedCohort, Ints], item: Ints, n_items: int
) -> dict[AnalysedCohort, Flags]:
    return {c: np.bincount(item[own], minlength=n_items) > 0 for c, own in cohorts.items()}


def _answers(rows: TrialTable, given: Flags) -> tuple[list[str], Ints]:
    typed, position = rows.coded("answer")
    plain = np.array(["", *(text.strip().casefold() for text in typed)], dtype=object)
    answers, merged = np.unique(plain, return_inverse=True)
    return answers[1:].tolist(), np.where(given, merged[1:][position] - 1, -1)


def prospects(rows: TrialTable) -> tuple[Floats, Floats]:
    """The path that each trial took, and the points that it earned."""
    if not rows.stores("path"):
        return (_blank(len(rows)),) * 2
    path, payoff = np.full((2, len(rows)), np.nan)
    for (taken, *_), alike in rows.groups("path", "status", "correct").items():
        if taken in PATHS:
            points = prospective_reward(rows[int(alike[0])])
            path[alike] = PATHS.index(taken)
            payoff[alike] = np.nan if points is None else points
    return path, payoff


def _combine(major: Ints, minor: Ints) -> Ints:
    return ranks(major * (minor.max(initial=0) + 1) + minor)[1]


def _place_items(rows: TrialTable, item: Ints) -> tuple[list[Stratum], Ints, int]:
    """Give each item one stratum. A file without labels takes those that other rows give it."""
    defaults = {"dimension": "", "function": "", "scoring": Scoring.ACCURACY}
    found = [_most_given(rows, item, column, default) for column, default in defaults.items()]
    labels, disputes = list(zip(*(own for own, _ in found), strict=True)), [own for _, own in found]
    merged = {Scoring.REVERSED_RATING: Scoring.RATING}
    stratum = {own: Stratum(own[0], own[1], merged.get(own[2], own[2])) for own in set(labels)}
    strata = sorted(set(stratum.values()))
    index = {own: strata.index(found) for own, found in stratum.items()}
    placed = np.array([index[own] for own in labels], dtype=np.intp)
    return strata, placed, int(np.any(disputes, axis=0).sum())


def _most_given(rows: TrialTable, item: Ints, column: str, default: str) -> tuple[list[Any], Flags]:
    """By item: the label other than the default that most of its rows give, and whether they give
    several. Of labels that tie, it is the first in order."""
    labels, label = rows.coded(column)
    stated = np.array([each != default for each in labels], dtype=bool)[label]
    pairs, pair = ranks(item[stated] * len(labels) + label[stated])
    voted, vote = np.divmod(pairs, max(len(labels), 1))
    order = np.lexsort((-np.bincount(pair), voted))
    items, first = np.unique(voted[order], return_index=True)
    winner = np.full(item.max(initial=-1) + 1, len(labels))
    winner[items] = vote[order[first]]
    labels = [*labels, default]
    return [labels[at] for at in winner.tolist()], np.bincount(voted, minlength=len(winner)) > 1


def _grades(correct: Floats, score: Floats, given: Flags, keyed: Flags) -> tuple[Floats, Floats]:
    """Correctness and credit. Each stands in for the other, and no answer earns nothing."""
    credit = np.where(np.isnan(score), correct, score)
    correct = np.where(np.isnan(correct), np.floor(score), correct)
    missed = ~given & (keyed | ~np.isnan(correct))
    return np.where(missed, 0.0, correct), np.where(missed, 0.0, credit)


def _simpson(run: Ints, item: Ints, answer: Ints, chosen: Flags) -> Floats:
    """For each trial, the sum of squared shares of the answers among its repeats."""
    if not chosen.any():
        return _blank(len(answer))
    group = _combine(run[chosen], item[chosen])
    same_answer = _combine(group, answer[chosen])
    alike, size = np.bincount(same_answer)[same_answer], np.bincount(group)[group]
    index = np.full(len(answer), np.nan)
    index[chosen] = np.where(size >= 2, np.bincount(group, alike)[group] / size**2, np.nan)
    return index


def choices(
    facts: Sequence[ItemFacts | None],
    item_stratum: Ints,
    item: Ints,
    answer: Ints,
    answers: Sequence[str],
    correct: Floats,
    reversed_order: Flags,
) -> Floats:
    """Which of two classes each answer chose, for meta-d′: 0 or 1, and NaN without two options.

    `facts` and `item_stratum` are by item. `answer` is a position in `answers`, or -1.
    """
    choice = np.full(len(item), np.nan)
    unknown = np.array([each is None for each in facts], dtype=bool)
    pair = [each.options if each and len(each.options) == 2 else None for each in facts]
    has_pair = np.array([options is not None for options in pair], dtype=bool)
    letter = np.array([*({"a": 0.0, "b": 1.0}.get(text, np.nan) for text in answers), np.nan])
    for stratum in np.unique(item_stratum):
        members = item_stratum == stratum
        # Without the items' text, only the answers given can show that there were two options.
        own = (members & unknown)[item] & (answer >= 0)
        if len(given := np.unique(answer[own])) == 2:
            choice[own] = answer[own] == given[1]
        own_pairs = {pair[i] for i in np.flatnonzero(members & has_pair)}
        if own_pairs:
            own = (members & has_pair)[item]
            choice[own] = letter[answer[own]]
        if len(own_pairs) == 2 and len({frozenset(each or ()) for each in own_pairs}) == 1:
            # The same two options in either order, such as true and false: the text is the class.
            flipped = np.array([bool(each and each[0] > each[1]) for each in pair], dtype=bool)
            _flip(choice, (members & flipped)[item])
        own = members[item] & ~np.isnan(choice) & ~np.isnan(correct)
        if len(np.unique(choice[own] == correct[own])) == 1:
            # The key is always the same option, so the classes are the places where it was shown.
            _flip(choice, own & reversed_order)
    return choice


def _flip(choice: Floats, where: Flags) -> None:
    choice[where] = 1 - choice[where]
