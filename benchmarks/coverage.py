"""How often Yoked's 95% intervals hold the true figure, in seeded simulated studies.

    python -m benchmarks.coverage [--replicates N] [--design TEXT] [--figure TEXT] [--seed N]

It skips the tabulating of trial rows, which would take most of the time, and calls the code that
follows it. A test checks that this gives the intervals of `analyse`.
"""

import argparse
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter

import numpy as np

from analysis.data.scopes import nested_weights
from analysis.stats import jackknife, paired, sparse
from analysis.stats.arrays import Floats, Ints
from analysis.stats.estimators import (
    Auroc,
    Boundary,
    Calibration,
    Delta,
    Mean,
    MeanWhenRight,
    Statistic,
)
from analysis.stats.interval import Estimate
from analysis.stats.ranking import Aurc, Gamma
from analysis.stats.sample import Sample, Sides, on_shared_items
from benchmarks.coverage_studies import BATTERY, FUNCTION_OF_ITEM, N_ITEMS, Replies, draw, passages
from items.spec import Scoring

TARGET = (93, 97)
COLUMNS = (
    "Design",
    "Figure",
    "Difference",
    "Half-width",
    "Bias",
    "People alone",
    "Model alone",
    "No interval",
)


@dataclass(frozen=True)
class Part:
    """A stratum of a figure: one function, or all the items."""

    statistic: Statistic
    columns: Callable[[Replies], Sequence[Floats]]
    function: int | None = None

    @property
    def path(self) -> tuple[str, ...]:
        if self.function is None:
            return ()
        return BATTERY[self.function].dimension, BATTERY[self.function].name

    def values(self, replies: Replies) -> Floats:
        return np.column_stack(self.columns(replies))


WITH_CONFIDENCE = attrgetter("correct", "confidence")
RULES = {
    Scoring.ACCURACY: Part(Mean(), lambda r: [r.correct]),
    Scoring.CONDITIONS: Part(MeanWhenRight(), lambda r: [r.correct, r.correct * r.conditions_f1]),
    Scoring.CALIBRATION: Part(Calibration(), WITH_CONFIDENCE),
    Scoring.RATING: Part(Mean(), lambda r: [(r.rating - 1) / 4]),
    Scoring.BOUNDARY: Part(
        Boundary(), lambda r: [1 - np.abs(r.can_solve - r.correct), r.can_solve]
    ),
}
BY_RULE = [replace(RULES[f.scoring], function=n) for n, f in enumerate(BATTERY)]
FIGURES = {
    "accuracy": [RULES[Scoring.ACCURACY]],
    "score": [replace(RULES[Scoring.ACCURACY], function=n) for n in range(len(BATTERY))],
    "brier": [Part(Mean(), lambda r: [(r.confidence - r.correct) ** 2])],
    "withdraw_delta": [Part(Delta(), attrgetter("correct", "keep"))],
    "auroc2": [Part(Auroc(), WITH_CONFIDENCE)],
    "gamma": [Part(Gamma(), WITH_CONFIDENCE)],
    "aurc": [Part(Aurc(), WITH_CONFIDENCE)],
    "score, 1/12 of it 1 - ECE": BY_RULE,
    "score, 1/3 of it 1 - ECE": [part for part in BY_RULE if part.path[0] == "metacognition"],
}
MAIN = ("accuracy", "score", "brier", "withdraw_delta", "auroc2")
UNSTRATIFIED = tuple(name for name in MAIN if name != "score")
WITH_ECE = tuple(name for name in FIGURES if "ECE" in name)


@dataclass(frozen=True)
class Design:
    name: str
    people: int
    figures: Sequence[str] = MAIN
    each: int | None = None  # items per person, if not all
    passage: Ints = field(default_factory=lambda: np.arange(N_ITEMS))
    forms: int = 1  # each person answers one of this many
    marked_by: str = "family"  # the column that says which items share a passage

    @property
    def pooled(self) -> bool:
        return bool(self.each) or self.forms == len(np.unique(self.passage))


DESIGNS = [
    Design("12 people", 12, list(FIGURES)),
    Design("100 people", 100, MAIN + WITH_ECE),
    Design("171 people, 6 items each", 171, list(FIGURES), each=6),
    Design("45 people, 6 items each", 45, each=6),
    Design("12 people, passages of 5", 12, passage=passages((5,))),
    Design("12 people, passages of 5, no family", 12, passage=passages((5,)), marked_by="passage"),
    Design(
        "12 people, passages of 1 to 12 across functions",
        12,
        passage=passages((1, 2, 3, 6, 12), across_functions=True),
    ),
    Design("171 people, 6 each, passages of 5", 171, each=6, passage=passages((5,))),
    Design("12 people, 8 passages", 12, UNSTRATIFIED, passage=passages((20,)), marked_by="passage"),
    Design("24 people, 4 rotating forms", 24, MAIN + WITH_ECE, forms=4),
    Design("62 people, one passage of 5 each", 62, UNSTRATIFIED, passage=passages((5,)), forms=31),
]


def estimates(design: Design, figure: str, replies: Sequence[Replies]) -> list[Estimate]:
    """Model minus people, people alone and the model alone."""
    parts = FIGURES[figure]
    models, people = (
        [_sample(design, part, side, is_people) for part in parts]
        for side, is_people in zip(replies, (False, True), strict=True)
    )
    return [
        _estimate(parts, list(zip(*sides, strict=True)))
        for sides in ([models, people], [people], [models])
    ]


def _sample(design: Design, part: Part, replies: Replies, people: bool) -> Sample:
    own = slice(None) if part.function is None else FUNCTION_OF_ITEM[replies.item] == part.function
    related = len(np.unique(design.passage)) < N_ITEMS
    # Trials are drawn in the order that Sample.of would put them in.
    trials = replies.row[own], replies.item[own], part.values(replies)[own]
    return Sample(part.statistic, people, *trials, family=design.passage if related else None)


def _estimate(parts: Sequence[Part], strata: Sequence[Sides]) -> Estimate:
    shared = {p: on_shared_items(s) for p, s in zip(parts, strata, strict=True) if len(s[-1])}
    pooled = strata[0][-1].people and sparse.applies([sides[-1] for sides in shared.values()])
    prepare = sparse.poolable_sides if pooled else paired.scorable_pairs
    used = {part: kept for part, sides in shared.items() if (kept := prepare(sides))}
    weights = nested_weights([part.path for part in used])
    return (sparse if pooled else jackknife).estimate(list(used.values()), weights)


def true_figures(seed: int, draws: int = 200) -> dict[tuple[str, bool], Floats]:
    """By figure and by whether people are pooled, from 2,000 people on 2,000 items each."""
    rng = np.random.default_rng([seed, 8])
    rules = {replace(part, function=None) for parts in FIGURES.values() for part in parts}
    sums = {rule: np.zeros(3) for rule in rules}
    everyone = []
    for _ in range(draws):
        model, people = draw(rng, 10, np.arange(2000))
        everyone.append(replace(people, **{k: v[::10] for k, v in vars(people).items()}))
        for rule in rules:
            sums[rule][:2] += [_mean(rule, model, model.row), _mean(rule, people, people.row)]
    pool = Replies(*(np.concatenate([vars(r)[k] for r in everyone]) for k in vars(everyone[0])))
    for rule in rules:
        sums[rule][2] = draws * _mean(rule, pool, np.zeros_like(pool.row))
    truth = {}
    for figure, parts in FIGURES.items():
        weights = np.array(nested_weights([part.path for part in parts]))
        of_model, *of_people = weights @ [sums[replace(p, function=None)] / draws for p in parts]
        for pooled in (False, True):
            truth[figure, pooled] = np.array(
                [of_model - of_people[pooled], of_people[pooled], of_model]
            )
    return truth


def _mean(part: Part, replies: Replies, row: Ints) -> float:
    return float(part.statistic.per_row(part.values(replies), np.ones(len(row)), row).mean())


def simulate(design: Design, replicates: int, seed: int) -> dict[str, Floats]:
    """By figure: replicates, by the three estimates, by value and half-width."""
    rng = np.random.default_rng([seed, [d.name for d in DESIGNS].index(design.name)])
    found: dict[str, list[list[tuple[float, float]]]] = {name: [] for name in design.figures}
    for _ in range(replicates):
        replies = draw(rng, design.people, design.passage, design.each, design.forms)
        for figure, results in found.items():
            results.append([(e.value, e.half_width) for e in estimates(design, figure, replies)])
    return {figure: np.array(results) for figure, results in found.items()}


def table(designs: Sequence[Design], replicates: int, seed: int) -> Iterator[str]:
    truth = true_figures(seed)
    yield _line(COLUMNS)
    yield "|---" * len(COLUMNS) + "|"
    for design in designs:
        for figure, results in simulate(design, replicates, seed).items():
            values, half = results[..., 0], results[..., 1]
            yield _line([design.name, figure, *_cells(values - truth[figure, design.pooled], half)])


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cells(error: Floats, half: Floats) -> list[str]:
    given, covered = np.isfinite(half).sum(axis=0), (np.abs(error) <= half).sum(axis=0)
    difference, *alone = (_coverage(*counts) for counts in zip(covered, given, strict=True))
    width = f"{100 * np.nanmean(half[:, 0]):.1f}" if given[0] else "none"
    bias = f"{round(100 * error[:, 0].mean(), 1) + 0.0:+.1f}"
    lacking = "/".join(f"{100 - 100 * count / len(half):.0f}" for count in given)
    return [difference, width, bias, *alone, lacking]


def _coverage(covered: int, given: int) -> str:
    if not given:
        return "none"
    share = round(100 * covered / given, 1)
    return f"{share}" if TARGET[0] <= share <= TARGET[1] else f"**{share}**"


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the coverage of the 95% intervals.")
    parser.add_argument("--replicates", type=int, default=2000)
    parser.add_argument("--design", default="", help="only designs whose name has this text")
    parser.add_argument("--figure", default="", help="only figures whose name has this text")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    designs = [
        replace(design, figures=figures)
        for design in DESIGNS
        if options.design in design.name
        and (figures := [name for name in design.figures if options.figure in name])
    ]
    if not designs or options.replicates < 1:
        parser.error(f"it needs a replicate and one of: {'; '.join(d.name for d in DESIGNS)}")
    for line in table(designs, options.replicates, options.seed):
        print(line, flush=True)
    error = 100 * math.sqrt(0.95 * 0.05 / options.replicates)
    print(
        f"\nCoverage in per cent of the studies that had an interval; bold is outside {TARGET[0]} "
        f"to {TARGET[1]}. Half-width and bias are the difference's, in points.\n"
        f"{options.replicates:,} replicates: the Monte Carlo standard error is {error:.2f} at a "
        f"coverage of 95. {time.process_time():.0f} s of CPU."
    )


if __name__ == "__main__":
    main()
