"""Each item's difficulty and discrimination, doubts about its key, and what chance would score."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr

from analysis.data.cohorts import AnalysedCohort
from analysis.data.inputs import ItemFacts
from analysis.data.participation import Population
from analysis.data.scopes import Scope, nested_weights
from analysis.data.trials import Trials
from analysis.metrics.metric import RULES
from analysis.metrics.performance import ACCURACY, SCORE
from analysis.stats.arrays import ROUNDING, Flags, Floats, Ints, ranks, ratio, total
from analysis.tables.columns import columns, frame, noted
from items.spec import Scoring

CONFIDENT = 0.8
BY_CONFIDENCE, BY_BET = "confidence", "bet"
MIN_RESPONDENTS = 5
MIN_IN_CONSENSUS = 3
CONSENSUS = 2 / 3
BACKWARDS_P = 0.005

SIDES = ("people", "models")
FIGURES = ("n", "difficulty", "discrimination", "confident_errors")
FEW_NOTE = f"Discrimination needs {MIN_RESPONDENTS} respondents, some right and some wrong."


@dataclass(frozen=True)
class _Side:
    """By item. Each respondent weighs the same, however often they answered it."""

    n: Floats
    difficulty: Floats
    discrimination: Floats  # the correlation with accuracy on the respondent's other items
    confident_errors: Floats  # the share of respondents
    confident_by: list[str]
    wrong_answer: Ints  # the most frequent, or -1
    wrong_share: Floats


def item_table(trials: Trials, populations: Sequence[Population]) -> pd.DataFrame:
    """Graded items, for the first population of people and the first of models."""
    chosen = [next((p for p in populations if p.people == is_it), None) for is_it in (True, False)]
    sides = [_side(trials, population) for population in chosen]
    strata = [trials.strata[position] for position in trials.item_stratum]
    table = pd.DataFrame(
        {
            "item": trials.item_names,
            "dimension": [stratum.dimension for stratum in strata],
            "function": [stratum.function for stratum in strata],
            **{
                f"{name}_{figure}": getattr(side, figure)
                for name, side in zip(SIDES, sides, strict=True)
                for figure in FIGURES
            },
            "gap": sides[0].difficulty - sides[1].difficulty,
            "suspect_key": _suspicions(trials, chosen, sides),
        }
    )
    few = np.any([(side.n > 0) & np.isnan(side.discrimination) for side in sides], axis=0)
    simulated = any(population and population.simulated for population in chosen)
    notes = [noted(simulated, note)["note"] for note in ("", FEW_NOTE)]
    table["note"] = [notes[index] for index in few.astype(int)]
    table["simulated"] = simulated
    for name, side in zip(SIDES, sides, strict=True):
        table[f"{name}_confident_by"] = side.confident_by
    return table[sides[0].n + sides[1].n > 0].reset_index(drop=True)


def _side(trials: Trials, population: Population | None) -> _Side:
    size = len(trials.item_names)
    cohorts = population.cohorts if population else ()
    own = np.concatenate([np.zeros(0, np.intp), *(trials.cohorts[c] for c in cohorts)])
    own = own[~np.isnan(trials.correct[own])]
    weight, discrimination = _by_respondent(trials, own)
    item, right = trials.item[own], trials.correct[own]
    if trials.table.stores("n_counted"):
        weight *= np.nan_to_num(trials.column("n_counted")[own], nan=1)
    n = total(weight, item, size).round()
    by_confidence, by_bet = (
        np.bincount(item[~np.isnan(column)[own]], minlength=size) > 0
        for column in (trials.confidence, trials.bet)
    )
    # A declined item has no answer to stand by, whatever a file recorded.
    staked = (trials.bet == 1) & (trials.keep != 0) & trials.given
    stated = trials.confidence >= CONFIDENT - ROUNDING
    confident = np.where(by_confidence[item], stated[own], staked[own])
    sure = total(weight * (1 - right) * confident, item, size)
    wrong = (right == 0) & (trials.answer[own] >= 0)
    answer, count = _most_frequent(item[wrong], trials.answer[own][wrong], weight[wrong], size)
    return _Side(
        n=n,
        difficulty=ratio(total(weight * (1 - right), item, size), n),
        discrimination=discrimination,
        confident_errors=ratio(sure, np.where(by_confidence | by_bet, n, 0)),
        confident_by=np.select([by_confidence, by_bet], [BY_CONFIDENCE, BY_BET], "").tolist(),
        wrong_answer=answer,
        wrong_share=ratio(count, n),
    )


def _by_respondent(trials: Trials, own: Ints) -> tuple[Floats, Floats]:
    """Each of these trials' share of its respondent's answer, and each item's discrimination."""
    size = len(trials.item_names)
    cells, cell = ranks(trials.row_respondent[trials.row[own]] * size + trials.item[own])
    weight = 1.0 / np.bincount(cell)[cell]
    right = total(weight * trials.correct[own], cell)
    return weight, _discrimination(*np.divmod(cells, size), right, size)


def _most_frequent(item: Ints, answer: Ints, weight: Floats, size: int) -> tuple[Ints, Floats]:
    width = answer.max(initial=0) + 1
    pairs, pair = np.unique(item * width + answer, return_inverse=True)
    counts = total(weight, pair)
    order = np.lexsort((-counts, pairs // width))
    items, first = np.unique(pairs[order] // width, return_index=True)
    best, count = np.full(size, -1, dtype=np.intp), np.zeros(size)
    best[items], count[items] = pairs[order[first]] % width, counts[order[first]]
    return best, count


def _discrimination(respondent: Ints, item: Ints, right: Floats, size: int) -> Floats:
    others = np.bincount(respondent).astype(np.float64) - 1
    rest = ratio(total(right, respondent)[respondent] - right, others[respondent])
    if not (has_others := ~np.isnan(rest)).all():
        item, right, rest = item[has_others], right[has_others], rest[has_others]
    n = np.bincount(item, minlength=size).astype(np.float64)
    x, y = (values - ratio(total(values, item, size), n)[item] for values in (right, rest))
    spread = np.sqrt(total(x * x, item, size) * total(y * y, item, size))
    r = np.clip(ratio(total(x * y, item, size), spread), -1, 1)
    return np.where(n >= MIN_RESPONDENTS, r, np.nan)


def _suspicions(
    trials: Trials, populations: Sequence[Population | None], sides: Sequence[_Side]
) -> list[str]:
    """Simulated answers are no evidence beside real ones."""
    named = [(p, side) for p, side in zip(populations, sides, strict=True) if p]
    named = [(p, side) for p, side in named if not p.simulated] or named
    reasons = [""] * len(trials.item_names)
    for population, side in named:
        for item in np.flatnonzero(_backwards(side)):
            reasons[item] = f"The more accurate {population.name} got it wrong more often."
    if not named:
        return reasons
    heard = np.array([side.n >= MIN_IN_CONSENSUS for _, side in named])
    answer = np.where(heard, [side.wrong_answer for _, side in named], -1).max(axis=0)
    agree = [(s.wrong_answer == answer) & (s.wrong_share > CONSENSUS - ROUNDING) for _, s in named]
    enough = np.where(heard, [side.n for _, side in named], 0).sum(axis=0) >= MIN_RESPONDENTS
    for item in np.flatnonzero(enough & (agree | ~heard).all(axis=0)):
        who = " and ".join(
            f"{side.wrong_share[item]:.0%} of {side.n[item]:,.0f} {population.name}"
            for (population, side), spoke in zip(named, heard, strict=True)
            if spoke[item]
        )
        text = trials.answers[answer[item]]
        shown = text.upper() if len(text) == 1 else text if len(text) <= 40 else f"{text[:39]}…"
        reasons[item] = f"{who} answered “{shown}”, which is graded wrong."
    for item in np.unique(trials.item[trials.column("ideal") < 0.5]):
        reasons[item] = ""  # its evidence misleads by design, so good respondents do get it wrong
    return reasons


def _backwards(side: _Side) -> Flags:
    r = np.maximum(side.discrimination, ROUNDING - 1)
    df = np.maximum(side.n - 2, 1)
    t = r * np.sqrt(df / np.maximum(1 - r**2, ROUNDING))
    return np.asarray((stdtr(df, t) < BACKWARDS_P) & (side.difficulty >= 0.5))


BASELINES = columns(
    (str, "cohort level scope metric"), (float, "chance"), (str, "note"), (bool, "simulated")
)
UNKNOWN_CHANCE = "Undefined: imported results do not say how many options an item has."


def baselines(
    trials: Trials, scopes: Sequence[Scope], facts: Mapping[str, ItemFacts]
) -> pd.DataFrame:
    """Empty where no item's options are known."""
    known = [facts.get(name) for name in trials.item_names]
    by_item = np.array(
        [(f.chance, f.chance_conditions_f1, len(f.options)) if f else [np.nan] * 3 for f in known]
    )
    found = []
    for cohort in trials.cohorts if any(known) else ():
        whole = _by_stratum(trials, cohort, by_item)
        for scope in scopes:
            graded, accuracy, scores = (
                _by_stratum(trials.only(scope.selects), cohort, by_item)
                if scope.cuts_strata
                else whole
            )
            chances = {}
            if parts := [s for s in scope.strata if graded[s]]:
                chances[ACCURACY.name] = np.average(accuracy[parts], weights=graded[parts])
            if parts := [s for s in scope.strata if s in scores]:
                weights = nested_weights([trials.strata[s] for s in parts])
                chances[SCORE.name] = np.dot(weights, [scores[s] for s in parts])
            place = {"cohort": cohort.name, "level": scope.level, "scope": scope.name}
            for metric, chance in chances.items():
                note = noted(cohort.simulated, UNKNOWN_CHANCE if math.isnan(chance) else "")
                found.append({**place, "metric": metric, "chance": chance, **note})
    return frame(found, BASELINES)


def _by_stratum(
    trials: Trials, cohort: AnalysedCohort, by_item: Floats
) -> tuple[Floats, Floats, dict[int, float]]:
    """The number of graded items, their chance of being right, and each stratum's chance score."""
    own, size = trials.cohorts[cohort], len(trials.strata)
    chance, conditions_f1, n_options = by_item.T
    graded = np.unique(trials.item[own[~np.isnan(trials.correct[own])]])
    counts = total(np.ones(len(graded)), trials.item_stratum[graded], size)
    accuracy = ratio(total(chance[graded], trials.item_stratum[graded], size), counts)
    repeats = np.bincount(trials.item[own], minlength=len(chance))
    n_respondents = len(np.unique(trials.row_respondent[trials.row[own]]))
    scores = {}
    for position, stratum in enumerate(trials.strata):
        items = trials.answered[cohort] & (trials.item_stratum == position)
        if stratum.scoring not in RULES or not items.any():
            continue
        p = accuracy[position]
        if stratum.scoring in (Scoring.RATING, Scoring.BOUNDARY):
            scores[position] = 0.5
        elif stratum.scoring is Scoring.CONSISTENCY:
            same = np.where(n_options[items] == 0, 0, 1 / np.maximum(n_options[items], 1))
            scores[position] = np.mean(same + (1 - same) * n_respondents / repeats[items])
        elif counts[position]:
            scores[position] = {
                Scoring.ACCURACY: p,
                Scoring.CONDITIONS: conditions_f1[items].mean(),
                # A confidence drawn evenly from 0 to 1 is this far from an accuracy of p.
                Scoring.CALIBRATION: 1 - (p**2 + (1 - p) ** 2) / 2,
            }[stratum.scoring]
    return counts, accuracy, scores
