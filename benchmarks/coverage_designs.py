"""The coverage of the intervals of effects, of agreement, and of the means that designs add.

    python -m benchmarks.coverage_designs [--replicates N] [--design TEXT] [--seed N]

Like `coverage`, it calls the code that follows the tabulating of trial rows. A test checks that
this gives the intervals of `analyse`.
"""

import argparse
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from analysis.experiments import closeness, contrast
from analysis.experiments.closeness import Cells, Closeness
from analysis.stats import jackknife, paired, sparse
from analysis.stats.arrays import Floats, Ints, ranks
from analysis.stats.estimators import Auroc, Mean, Statistic
from analysis.stats.sample import Sample, on_shared_items, work_out
from benchmarks.coverage import TARGET

Rng = np.random.Generator
Line = tuple[str, str, Sequence[float], Sequence[Sequence[tuple[float, float]]]]
"""A design, a figure, the true value of each column, and each study's limits for each."""


# Effects


def _confidence(latent: Floats, rng: Rng) -> list[Floats]:
    felt = ndtr(latent / 2 + rng.normal(0.3, 0.6, len(latent)))
    return [latent > 0, np.round(20 * felt) / 20]


def _tokens(latent: Floats, rng: Rng) -> list[Floats]:
    """A model's probability for its own answer is mostly close to 1."""
    return [latent > 0, 0.25 + 0.75 * ndtr(latent / 2 + rng.normal(1.0, 0.9, len(latent)))]


def _gain(latent: Floats, rng: Rng) -> list[Floats]:
    second = latent + rng.normal(0.4, 0.9, len(latent))
    return [1.0 * (second > 0) - (latent > 0)]


MEASURES: dict[str, tuple[Statistic, Callable[[Floats, Rng], list[Floats]]]] = {
    "accuracy": (Mean(), lambda latent, _: [latent > 0]),
    "rating": (Mean(), lambda latent, _: [np.clip(np.round(2 + latent), 0, 4)]),
    "skewed outcome": (Mean(), lambda latent, _: [np.exp(latent / 4)]),
    "weight on advice": (Mean(), lambda latent, _: [np.clip(latent / 1.5, 0, 1)]),
    "auroc2": (Auroc(), _confidence),
    "share of a type": (Mean(), lambda latent, _: [latent < -0.4]),
    "gain": (Mean(), _gain),
    "advice taken": (Mean(), lambda latent, _: [latent > 0.5]),
    "token_brier": (Mean(), lambda latent, rng: [np.subtract(*_tokens(latent, rng)) ** 2]),
    "token_auroc2": (Auroc(), _tokens),
}
MEANS = np.array([[0.7, 0.1, 0.3, 0.2], [0.6, 0.2, 0.4, -0.1]])
"""The model's and then people's latent mean in each cell. An effect is of the first two."""
SIGNS = {"mean": (1,), "effect": (1, -1), "interaction": (1, -1, -1, 1)}
SHARES_OF_ARMS = (2 / 3, 1 / 3)


@dataclass(frozen=True)
class Design:
    name: str
    people: int
    families: int
    versions: int = 1  # the items of one family in one cell
    figures: Sequence[str] = ("effect on accuracy",)
    seen: str = "all"  # or "latin", "one" (trial each), or "arms" (one cell each, of all items)
    nested: bool = False  # each cell has families of its own
    slopes: float = 0.3  # how much people, and families, differ between cells
    runs: int = 1
    counted: bool = False  # only each item's share is known of the people
    thinned: bool = False  # each person has 20 to 60% of the items, and the model 60%
    pooled: bool = False  # people's trials count equally
    matched: bool = False  # its mean is over two arms, with the people in SHARES_OF_ARMS
    shown: Sequence[int] = (0, 1, 2)  # the columns that Yoked gives for such a figure

    @property
    def fixed(self) -> bool:
        return self.families < contrast.MIN_UNITS


def _all(kind: str, *measures: str) -> list[str]:
    return [f"{kind} {'of' if kind == 'mean' else 'on'} {measure}" for measure in measures]


EFFECT_DESIGNS = [
    Design(
        "12 people, 12 families, within both",
        12,
        12,
        2,
        [*_all("effect", "accuracy", "rating"), "interaction on accuracy"],
    ),
    Design("The same, with one effect for all", 12, 12, 2, slopes=0.0),
    Design("24 people, 24 families, Latin square", 24, 24, seen="latin"),
    Design("600 people, one trial each, 12 families", 600, 12, 8, seen="one"),
    Design("Two arms of 10 people, 30 items", 20, 30, seen="arms"),
    Design("12 people, 10 other items in each level", 12, 10, nested=True),
    Design(
        "Two arms of 20 people and 10 runs, one item",
        40,
        1,
        1,
        ["effect on rating"],
        "arms",
        runs=10,
    ),
    Design(
        "12 people, 80 families",
        12,
        80,
        1,
        ["effect on auroc2", *_all("mean", "rating", "skewed outcome", "weight on advice")],
    ),
    Design("Counts of 8 answers, 60 items", 8, 60, 1, ["mean of accuracy"], counted=True),
    Design(
        "Further means: 12 people, 80 items", 12, 80, 1, _all("mean", "share of a type", "gain")
    ),
    Design(
        "Further means: 20 people with 16 to 48 of 80 items",
        *(20, 80, 1, ["mean of advice taken"]),
        thinned=True,
    ),
    Design(
        "Further means: the same, pooled",
        *(20, 80, 1, _all("mean", "accuracy", "weight on advice")),
        thinned=True,
        pooled=True,
        shown=(1,),
    ),
    Design(
        "Further means: arms of 20 and 10 people, 30 items",
        *(40, 30, 1, ["mean of accuracy"], "arms"),
        matched=True,
        shown=(0,),
    ),
    Design(
        "Further means: a model, 160 items",
        *(2, 160, 1, _all("mean", "token_brier", "token_auroc2")),
        shown=(2,),
    ),
]


class Latent(NamedTuple):
    """One side's trials."""

    row: Ints
    item: Ints
    cell: Ints
    value: Floats


def layout(design: Design, n_cells: int) -> tuple[Ints, Ints, Ints]:
    """Each cell's versions of each family: their item, their family's first item, their cell."""
    family, cell, _ = np.indices((design.families, n_cells, design.versions)).reshape(3, -1)
    if design.seen == "arms":
        return family, family, cell
    item = np.arange(len(cell))
    return item, item if design.nested else family * n_cells * design.versions, cell


def draw(rng: Rng, design: Design, n_cells: int) -> list[Latent]:
    """The model's trials and people's, with new people and new items."""
    item, family, cell = layout(design, n_cells)
    size, lone = item.max() + 1, design.fixed  # a lone item is the same in every study
    ease = rng.normal(0, 0.6 * (not lone), size)[family]
    sides = []
    for means, n, is_people in zip(MEANS, (design.runs, design.people), (False, True), strict=True):
        spread = (0.3 if is_people else 0.7) * (not lone)
        of_items = ease + rng.normal(0, spread, size)[item]
        of_items += rng.normal(0, design.slopes * (not lone), (size, n_cells))[family, cell]
        rows = n * n_cells if design.seen == "arms" and not is_people else n
        seen, who = np.ones((rows, len(item)), dtype=bool), np.arange(rows)[:, None]
        if design.seen == "arms":
            seen = cell == who % n_cells
        elif is_people and design.seen == "latin":
            seen = cell == (who + ranks(family)[1]) % n_cells
        elif is_people and design.seen == "one":
            seen = np.arange(len(item)) == rng.integers(len(item), size=(rows, 1))
        if design.thinned:
            seen = rng.random(seen.shape) < (rng.uniform(0.2, 0.6, (n, 1)) if is_people else 0.6)
        elif design.matched and is_people:
            seen &= who % 4 < 3
        row, at = np.nonzero(seen)
        value = means[cell[at]] + of_items[at] + rng.normal(0, 0.9, len(row))
        value += rng.normal(0, 0.4, (rows, size))[row, family[at]]
        if is_people and design.counted:  # each item has people of its own
            value += rng.normal(0, math.hypot(0.4, design.slopes), len(row))
        elif is_people:
            value += (rng.normal(0, 0.4, (n, 1)) + rng.normal(0, design.slopes, (n, n_cells)))[
                row, cell[at]
            ]
        sides.append(Latent(row + 10_000 * is_people, item[at], cell[at], value))
    return sides


def true_figures(rng: Rng, design: Design, measure: str, signs: Sequence[float]) -> list[float]:
    """The model's less people's, people's and the model's, from 4,000 rows of 250 new items."""
    statistic, columns = MEASURES[measure]
    row, found = np.repeat(np.arange(4000), 250), []
    for means, is_people in zip(MEANS, (False, True), strict=True):
        of_items = 0.6**2 + (0.3 if is_people else 0.7) ** 2 + design.slopes**2
        noise = rng.normal(0, math.sqrt(0.97 + of_items * (not design.fixed)), len(row))
        noise += rng.normal(0, math.hypot(0.4, design.slopes) * is_people, 4000)[row]
        noise -= noise.mean()
        values = (np.column_stack(columns(noise + mean, rng)) * 1.0 for mean in means[: len(signs)])
        each = [np.nanmean(statistic.per_row(own, np.ones(len(row)), row)) for own in values]
        found.append(float(np.dot(signs, each)))
    return [found[0] - found[1], found[1], found[0]]


def samples_of(
    rng: Rng, design: Design, measure: str, sides: Sequence[Latent]
) -> list[tuple[Sample, Sample]]:
    """The model's and people's, in each cell."""
    statistic, columns = MEASURES[measure]
    n_cells = sides[0].cell.max() + 1
    item, family, _ = layout(design, n_cells)
    related = family if len(set(family)) < len(set(item)) else None
    found, family_of_id = [], np.tile(np.arange(design.families), n_cells)
    for side, is_people in zip(sides, (False, True), strict=True):
        values = np.column_stack(columns(side.value, rng)) * 1.0
        whole = Sample(statistic, is_people, side.row, side.item, values, family=related)
        if is_people and design.counted:
            shares = values.reshape(design.people, -1).mean(axis=0)[:, None]
            found.append([Sample(statistic, False, np.zeros_like(item), item, shares)])
        elif design.matched:  # as `analysis.data.conditions` numbers items and runs
            trials = side.row // (1 if is_people else 2), side.item + side.cell * design.families
            found.append([Sample.of(statistic, is_people, *trials, values, family=family_of_id)])
        else:
            found.append([whole.where(side.cell == cell) for cell in range(n_cells)])
    return list(zip(*found, strict=True))


def limits_of(
    studies: Sequence[Sequence[tuple[Sample, Sample]]], signs: Sequence[int], design: Design
) -> list[list[tuple[float, float]]]:
    """For each study, those of the model's less people's, of people's and of the model's."""
    work_out((s for cells in studies for sides in cells for s in sides), jackknife=True)
    found = []
    for cells in studies:
        limits = [(math.nan, math.nan)] * 3
        for column in design.shown:
            chosen = (slice(0, 2), slice(1, 2), slice(0, 1))[column]
            figures = [_figure(on_shared_items(sides[chosen]), design.pooled) for sides in cells]
            signed = list(zip(signs, figures, strict=True))
            own = contrast.contrast(signed) if len(signs) > 1 else figures[0].estimate
            limits[column] = own.value - own.half_width, own.value + own.half_width
        found.append(limits)
    return found


def _figure(sides: tuple[Sample, ...], always_pooled: bool) -> contrast.Figure:
    pooled = sides[-1].people and (always_pooled or sparse.applies([sides[-1]]))
    kept = (sparse.poolable_sides if pooled else paired.scorable_pairs)(sides)
    assert kept
    estimate = (sparse if pooled else jackknife).estimate([kept], [1.0])
    return contrast.figure_of(estimate, [kept], [1.0], pooled=pooled)


def effect_lines(rng: Rng, design: Design, replicates: int) -> Iterator[Line]:
    for figure in design.figures:
        kind, _, measure = figure.split(" ", 2)
        signs, limits = SIGNS[kind], []
        weights = SHARES_OF_ARMS if design.matched else signs
        for start in range(0, replicates, 100):
            drawn = (draw(rng, design, len(weights)) for _ in range(min(100, replicates - start)))
            studies = [samples_of(rng, design, measure, own) for own in drawn]
            limits += limits_of(studies, signs, design)
        yield design.name, figure, true_figures(rng, design, measure, weights), limits


# Agreement


@dataclass(frozen=True)
class Panel:
    name: str
    people: int
    families: int
    size: int = 1  # items in each family
    share: float = 1.0  # of the items that a person answers


PANELS = [
    Panel(f"12 people, {closeness.MIN_UNITS} items", 12, closeness.MIN_UNITS),
    Panel("10 people, 160 items", 10, 160),
    Panel("60 people, a fifth of 60 families of 4", 60, 60, 4, 0.2),
]
N_OPTIONS = 4


class Judged(NamedTuple):
    """What the model gives each item, and people's answers."""

    rating: Floats
    on_key: Floats
    shares: Floats
    ratings: Cells
    grades: Cells
    choices: Cells


def judge(rng: Rng, panel: Panel) -> Judged:
    """People differ in level, in noise, and in a taste for something that the model weighs too."""
    n, k = panel.people, panel.families * panel.size
    family = np.arange(k) // panel.size
    ease, trait, quirk = (
        rng.standard_normal((3, panel.families))[:, family] + rng.standard_normal((3, k))
    ) / math.sqrt(2)
    person, item = np.nonzero(rng.random((n, k)) < panel.share)
    level, taste, noise = rng.normal(0, 0.3, n), rng.normal(0, 0.3, n), rng.lognormal(-0.2, 0.2, n)
    latent = level[person] + ease[item] + taste[person] * trait[item]
    latent += noise[person] * rng.standard_normal(len(item))
    of_model = 0.7 * ease + 0.4 * trait + 0.6 * quirk
    on_key = ndtr(0.3 + of_model)
    shares = np.column_stack([on_key, (1 - on_key)[:, None] * rng.dirichlet([2, 1, 1], k)])
    chosen = np.where(latent > -0.4, 0, rng.choice([1, 1, 2, 3], len(item)))
    answered, item = ranks(item)
    cells = partial(Cells, person, item, unit_of_item=ranks(family[answered])[1])
    return Judged(
        np.clip(np.round(2 + of_model), 0, 4)[answered],
        on_key[answered],
        shares[answered],
        cells(np.clip(np.round(2 + latent), 0, 4)[:, None]),
        cells((chosen == 0)[:, None] * 1.0),
        cells(np.eye(N_OPTIONS)[chosen]),
    )


def closeness_of(study: Judged) -> dict[str, tuple[Closeness, Closeness]]:
    """The model's agreement, and the ceiling."""
    grades = study.grades
    first = np.unique(grades.unit_of_item, return_index=True)[1][grades.unit_of_item]
    accuracy = Sample(Mean(), True, grades.person, grades.item, grades.values, family=first)
    correlated = {
        "rating_spearman": (study.rating, study.ratings, True),
        "rating_pearson": (study.rating, study.ratings, False),
        "difficulty_pearson": (study.on_key, grades, False),
    }
    return {
        name: (
            closeness.correlation(model, cells, ranked=ranked),
            closeness.correlation_ceiling(cells, ranked=ranked),
        )
        for name, (model, cells, ranked) in correlated.items()
    } | {
        "answer_distance": (closeness.distance(study.shares, study.choices), Closeness()),
        "error_consistency": (Closeness(), closeness.kappa_ceiling(accuracy)),
    }


def agreement_lines(rng: Rng, panel: Panel, replicates: int) -> Iterator[Line]:
    """The true figure is the mean over 150 studies with as many people, on 1,200 items each."""
    large = replace(panel, families=1200 // panel.size)
    true = [closeness_of(judge(rng, large)) for _ in range(150)]
    found = [closeness_of(judge(rng, panel)) for _ in range(replicates)]
    for name in found[0]:
        truth = np.mean([[each.value for each in study[name]] for study in true], axis=0)
        limits = [[(each.low, each.high) for each in study[name]] for study in found]
        yield panel.name, name, truth.tolist(), limits


def _cells(truth: Sequence[float], limits: Sequence[Sequence[tuple[float, float]]]) -> list[str]:
    low, high = np.array(limits).transpose(2, 0, 1)
    given, held = np.isfinite(low).sum(axis=0), ((low <= truth) & (truth <= high)).sum(axis=0)
    shares = [round(100 * h / g, 1) if g else None for h, g in zip(held, given, strict=True)]
    inside = [share is None or TARGET[0] <= share <= TARGET[1] for share in shares]
    cells = [f"{s or 'none'}" if ok else f"**{s}**" for s, ok in zip(shares, inside, strict=True)]
    return [*cells, "/".join(f"{100 - 100 * count / len(low):.0f}" for count in given)]


def tables(design: str, replicates: int, seed: int) -> Iterator[str]:
    kinds = (
        (effect_lines, EFFECT_DESIGNS, ("Model less people", "People", "Model")),
        (agreement_lines, PANELS, ("Model with people", "Ceiling")),
    )
    for lines, designs, headings in kinds:
        columns = ("Design", "Figure", *headings, "No interval")
        yield f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|"
        for number, each in enumerate(designs):
            rng = np.random.default_rng([seed, len(headings), number])
            for name, figure, *found in lines(rng, each, replicates) if design in each.name else ():
                yield f"| {' | '.join([name, figure, *_cells(*found)])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the coverage of effects and agreement.")
    parser.add_argument("--replicates", type=int, default=2000)
    parser.add_argument("--design", default="", help="only designs whose name has this text")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for line in tables(options.design, options.replicates, options.seed):
        print(line, flush=True)
    error = 100 * math.sqrt(0.95 * 0.05 / options.replicates)
    print(
        f"\n{options.replicates:,} replicates: the Monte Carlo standard error is {error:.2f} at a "
        f"coverage of 95. {time.process_time():.0f} s of CPU."
    )


if __name__ == "__main__":
    main()
