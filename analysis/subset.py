"""Choose a human-sized subset of a bank that ranks models as the whole bank does."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.data.cohorts import split_rows
from analysis.data.scopes import nested_weights
from analysis.data.trials import NO_FUNCTION, tabulate
from analysis.metrics.metric import RULES
from analysis.stats.agreement import MIN_POINTS, pearson, spearman
from analysis.stats.arrays import Floats, Ints, ratio
from analysis.wording import listed
from items.spec import Scoring
from studies.trial_table.table import TrialRow
from tablefiles.errors import InputError
from tablefiles.wording import counted

MIN_PER_FUNCTION = 10
BIN_COUNTS = range(10, 2, -1)
DRAWS = 500
MAX_FOLDS = 10
MIN_COVERAGE = 0.5
"""A model with scores on a smaller share of the scored items informs difficulty only."""

EVEN = "A random draw, spread evenly over functions"
BY_DIFFICULTY = "A random draw within each function's difficulty bins"
BEST_DRAW = (
    f"The best of {DRAWS} draws within each function's difficulty bins, "
    "by correlation of the models' scores with the full set's"
)


@dataclass(frozen=True)
class Candidate:
    id: str
    dimension: str = ""
    function: str = ""


@dataclass(frozen=True)
class Subset:
    item_ids: tuple[str, ...]  # in the candidates' order
    method: str
    pearson: float | None = None
    spearman: float | None = None
    held_out_pearson: float | None = None
    held_out_spearman: float | None = None
    n_models: int = 0  # behind the correlations
    notes: tuple[str, ...] = ()  # also the reason for each None

    def summary(self) -> str:
        lines = [f"{counted(len(self.item_ids), 'item')}. {self.method}."]
        for models, r, rho in (
            (f"the {self.n_models} models that chose it (optimistic)", self.pearson, self.spearman),
            ("models left out of the choice", self.held_out_pearson, self.held_out_spearman),
        ):
            if r is not None and rho is not None:
                lines.append(
                    f"Correlation with the full set, on {models}: r = {r:.3f}, rho = {rho:.3f}."
                )
        return "\n".join([*lines, *self.notes])


@dataclass(frozen=True)
class _Function:
    label: str
    items: Ints
    quota: int
    weight: float


def item_scores(rows: Iterable[TrialRow]) -> dict[str, dict[str, float]]:
    """Each model's mean score on each item, under the item's scoring rule.

    One item has no ECE, so correctness stands in for the calibration rule.
    """
    trials = tabulate({c: found for c, found in split_rows(rows)[0].items() if not c.people})
    value = np.full(len(trials.item), np.nan)
    for rule, formula in RULES.items():
        follows = np.array([stratum.scoring == rule for stratum in trials.strata], dtype=bool)
        scores = formula.values(trials)[:, 0]
        if rule == Scoring.CONDITIONS:
            scores = np.where(trials.correct == 1, trials.conditions_f1, np.nan)
        value = np.where(follows[trials.item_stratum[trials.item]], scores, value)
    by_model = {}
    for model, own in trials.cohorts.items():
        scored = own[~np.isnan(value[own])]
        counts = np.bincount(trials.item[scored])
        sums = np.bincount(trials.item[scored], value[scored])
        if len(scored):
            by_model[model.name] = {
                trials.item_names[i]: float(sums[i] / counts[i]) for i in np.flatnonzero(counts)
            }
    return by_model


def choose_subset(
    candidates: Sequence[Candidate],
    scores: Mapping[str, Mapping[str, float]],
    size: int,
    seed: int = 0,
) -> Subset:
    """`scores[model][item id]` is from 0 to 1. The same input and seed give the same subset."""
    _check(candidates, size, seed)
    ordered = sorted(candidates, key=lambda candidate: candidate.id)
    names, table = _score_table(ordered, scores)
    members: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for position, candidate in enumerate(ordered):
        members[candidate.dimension, candidate.function].append(position)
    rng = np.random.default_rng(seed)
    supply = [len(items) for items in members.values()]
    quotas = _apportion(size, supply, MIN_PER_FUNCTION if names else size, rng)
    weights = nested_weights(list(members))
    functions = [
        _Function(function or dimension or NO_FUNCTION, np.array(items), quota, weight)
        for ((dimension, function), items), quota, weight in zip(
            members.items(), quotas, weights, strict=True
        )
    ]

    known = ~np.isnan(table)
    judges = np.flatnonzero(known.sum(axis=1) >= MIN_COVERAGE * known.any(axis=0).sum())
    draw = _choose(functions, table, judges, rng)
    full, part = _model_scores(functions, table[judges], draw)
    fit = _correlations(full[:, 0], part[:, 0])
    held_out = _held_out(functions, table, judges, rng) if fit[0] is not None else (None, None)

    notes = _notes(functions, names, table, judges)
    if names and len(judges) < MIN_POINTS:
        notes.append(f"No correlation: it needs at least {MIN_POINTS} models.")
    elif names and fit[0] is None:
        notes.append("No correlation: the models' scores do not differ, or the draw has none.")
    elif names and held_out[0] is None:
        notes.append(
            f"No correlation on models left out: it needs at least {MIN_POINTS + 1} models "
            "whose scores differ."
        )
    chosen = {ordered[position].id for items in draw for position in items[0]}
    return Subset(
        tuple(candidate.id for candidate in candidates if candidate.id in chosen),
        EVEN if not names else BY_DIFFICULTY if fit[0] is None else BEST_DRAW,
        *fit,
        *held_out,
        n_models=len(judges),
        notes=tuple(notes),
    )


def _check(candidates: Sequence[Candidate], size: int, seed: int) -> None:
    if size < 1:
        raise InputError(f"A subset needs at least 1 item, not {size}. Choose a larger size.")
    if size > len(candidates):
        raise InputError(
            f"A subset of {size:,} cannot be drawn from {counted(len(candidates), 'item')}. "
            "Choose a smaller size or add items."
        )
    if seed < 0:
        raise InputError(f"The seed is {seed}. Choose a whole number from 0 up.")
    if twice := [name for name, n in Counter(c.id for c in candidates).items() if n > 1]:
        raise InputError(f"These item ids occur more than once: {listed(twice)}. Make them unique.")


def _score_table(
    candidates: Sequence[Candidate], scores: Mapping[str, Mapping[str, float]]
) -> tuple[list[str], Floats]:
    """Models by items, without the models that have no score on any candidate."""
    lines = {}
    for model in sorted(scores):
        line = np.array([scores[model].get(c.id) for c in candidates], dtype=np.float64)
        if ((line < 0) | (line > 1)).any():
            raise InputError(f"{model} has a score outside 0 to 1. Give scores as proportions.")
        if not np.isnan(line).all():
            lines[model] = line
    return list(lines), np.array(list(lines.values())).reshape(len(lines), len(candidates))


def _apportion(size: int, supply: Sequence[int], floor: int, rng: np.random.Generator) -> list[int]:
    """Fill every share evenly up to `floor`, then in proportion to supply (Sainte-Laguë)."""
    shares = [0] * len(supply)
    tie_break = rng.permutation(len(supply)).tolist()

    def claim(index: int) -> tuple[bool, float, int, int]:
        held = shares[index]
        need = held if held < floor else (held + 0.5) / supply[index]
        return held >= floor, need, tie_break[index], index

    queue = sorted(claim(index) for index, available in enumerate(supply) if available)
    for _ in range(size):
        index = heapq.heappop(queue)[-1]
        shares[index] += 1
        if shares[index] < supply[index]:
            heapq.heappush(queue, claim(index))
    return shares


def _mean(table: Floats, axis: int) -> Floats:
    return ratio(np.nansum(table, axis=axis), (~np.isnan(table)).sum(axis=axis))


def _draws(function: _Function, difficulty: Floats, n: int, rng: np.random.Generator) -> Ints:
    """`n` draws of the function's quota. Items without a score are a bin of their own."""
    items = rng.permutation(function.items)  # so that ties in difficulty fall into bins by chance
    unknown = np.isnan(difficulty[items])
    ranked = items[~unknown][np.argsort(difficulty[items[~unknown]], kind="stable")]
    # A number of bins that divides the quota favours no level of difficulty.
    n_bins = min(BIN_COUNTS, key=lambda count: function.quota % count)
    bins = [*np.array_split(ranked, n_bins), items[unknown]]
    shares = _apportion(function.quota, [len(members) for members in bins], 0, rng)
    picks = [
        members[rng.random((n, len(members))).argpartition(share - 1, axis=1)[:, :share]]
        for members, share in zip(bins, shares, strict=True)
        if share
    ]
    return np.hstack([np.empty((n, 0), dtype=np.intp), *picks])


def _model_scores(
    functions: Sequence[_Function], table: Floats, draws: Sequence[Ints]
) -> tuple[Floats, Floats]:
    """Models by draws: composites on the full set and on the draw, over the same functions."""
    full, part, weight = np.zeros((3, len(table), len(draws[0])))
    for function, items in zip(functions, draws, strict=True):
        on_draw = np.array([_mean(scores[items], axis=1) for scores in table]).reshape(part.shape)
        counts = function.weight * ~np.isnan(on_draw)
        full += counts * np.nan_to_num(_mean(table[:, function.items], axis=1))[:, np.newaxis]
        part += counts * np.nan_to_num(on_draw)
        weight += counts
    return ratio(full, weight), ratio(part, weight)


def _choose(
    functions: Sequence[_Function], table: Floats, judges: Ints, rng: np.random.Generator
) -> list[Ints]:
    """The preferred draw: for each function, one line of item positions."""
    n = DRAWS if len(judges) >= MIN_POINTS else 1
    difficulty = 1 - _mean(table, axis=0)
    draws = [_draws(function, difficulty, n, rng) for function in functions]
    full, part = _model_scores(functions, table[judges], draws)
    fits = [pearson(x, y) for x, y in zip(full.T, part.T, strict=True)]
    best = int(np.argmax(np.nan_to_num(fits, nan=-2.0)))
    return [items[best : best + 1] for items in draws]


def _held_out(
    functions: Sequence[_Function], table: Floats, judges: Ints, rng: np.random.Generator
) -> tuple[float | None, float | None]:
    """Score each model on a subset whose bins and choice never saw that model."""
    if len(judges) <= MIN_POINTS:
        return None, None
    points = []
    for fold in np.array_split(rng.permutation(judges), min(len(judges), MAX_FOLDS)):
        blind = table.copy()
        blind[fold] = np.nan
        draw = _choose(functions, blind, np.setdiff1d(judges, fold), rng)
        points.append(np.hstack(_model_scores(functions, table[fold], draw)))
    return _correlations(*np.vstack(points).T)


def _correlations(full: Floats, part: Floats) -> tuple[float | None, float | None]:
    r = pearson(full, part)
    return (None, None) if math.isnan(r) else (r, spearman(full, part))


def _notes(
    functions: Sequence[_Function], names: Sequence[str], table: Floats, judges: Ints
) -> list[str]:
    notes = []
    if small := [f.label for f in functions if f.quota < MIN_PER_FUNCTION]:
        notes.append(f"Fewer than {MIN_PER_FUNCTION} items: {listed(small)}.")
    if not names:
        return [*notes, "No model has scores on these items, so there is no correlation."]
    if blank := [f.label for f in functions if np.isnan(table[:, f.items]).all()]:
        notes.append(f"Drawn at random, for lack of model scores: {listed(blank)}.")
    if partial := [name for index, name in enumerate(names) if index not in judges]:
        notes.append(
            f"Used for difficulty only, with scores on under half of the items: {listed(partial)}."
        )
    return notes
