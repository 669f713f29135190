"""The coverage of the intervals of levels, of functions against the total, and of test-retest.

python -m benchmarks.coverage_breakdowns [--replicates N] [--seed N]
"""

import argparse
from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr

from analysis.breakdowns import coefficients, levels, totals
from analysis.stats import jackknife
from analysis.stats.agreement import fisher_interval, pearson
from analysis.stats.arrays import Floats
from analysis.stats.estimators import Auroc, Delta, Mean
from analysis.stats.sample import Sample
from benchmarks.coverage_studies import FUNCTION_OF_ITEM, N_ITEMS, draw

DIFFICULTIES = {"hard": (0.0, 0.0), "middling": (0.55, 1.05), "easy": (1.4, 2.0)}
"""The latent means of people and of the model."""
MEANS = {"accuracy": "correct", "mean_confidence": "confidence", "keep_rate": "keep"}
Line = tuple[str, str, float, list[tuple[float, float]]]
"""A design, a figure, its true value, and each study's limits."""


def of_levels(rng: np.random.Generator, replicates: int) -> Iterator[Line]:
    """At the fewest items that get an interval."""
    sides = [("a model", 0, levels.MIN_FOR_A_MODEL), ("12 people", 1, levels.MIN_FOR_PEOPLE)]
    for difficulty, means in DIFFICULTIES.items():
        many = [draw(rng, 20, np.arange(1000), means=means) for _ in range(200)]
        for who, side, size in sides:
            studies = [draw(rng, 12, np.arange(size), means=means)[side] for _ in range(replicates)]
            for metric, column in MEANS.items():
                truth = np.mean([getattr(both[side], column).mean() for both in many])
                limits = []
                for own in studies:
                    values = getattr(own, column)[:, None]
                    sample = Sample(Mean(), bool(side), own.row, own.item, values)
                    found = jackknife.estimate([(sample,)], [1.0])
                    if not levels.refusal(metric, size, bool(side)):
                        limits.append(levels.logit_limits(found.value, found.half_width))
                yield f"{who}, {size} {difficulty} items", metric, truth, limits


class People:
    """New people on one form. A sitting adds noise to what is lasting in a person."""

    def __init__(self, rng: np.random.Generator, spread: float) -> None:
        self.rng, self.spread, self.ease = rng, spread, rng.normal(0.55, 0.7, N_ITEMS)

    def sittings(self, n: int) -> Floats:
        """Whether each answer is right, by sitting, person and item. The second is a bit easier."""
        knack = self.rng.normal(0, 0.15, (n, FUNCTION_OF_ITEM.max() + 1))[:, FUNCTION_OF_ITEM]
        lasting = self.ease + self.rng.normal(0, self.spread, (n, 1)) + knack
        practice = np.array([0, 0.05])[:, None, None]
        return (lasting + practice + self.rng.standard_normal((2, n, N_ITEMS)) > 0) * 1.0


def of_respondents(rng: np.random.Generator, replicates: int) -> Iterator[Line]:
    def with_rest(right: Floats) -> float:
        first, *rest = (right[0][:, f == FUNCTION_OF_ITEM].mean(axis=1) for f in range(11))
        return pearson(first, np.mean(rest, axis=0))

    def retest(right: Floats) -> coefficients.Coefficient:
        return coefficients.icc(right.mean(axis=2).T)

    for spread, name in ((0.15, "alike"), (0.5, "unlike")):
        people = People(rng, spread)
        everyone = people.sittings(20_000)
        for n in (max(totals.MIN_FOR_INTERVAL, coefficients.MIN_FOR_INTERVAL), 40):
            rests, retests = [], []
            for _ in range(replicates):
                right = people.sittings(n)
                rests.append(fisher_interval(with_rest(right), n))
                retests.append(((found := retest(right)).low, found.high))
            design = f"{n} respondents, {name}"
            yield design, "function against the rest", with_rest(everyone), rests
            yield design, "test-retest ICC", retest(everyone).value, retests


def of_one_model(rng: np.random.Generator, replicates: int) -> Iterator[Line]:
    def kappa(n: int, noise: float) -> coefficients.Coefficient:
        latent = rng.normal(1.05, 1.5, (n, 1)) + rng.normal(0, noise, (n, 2))
        return coefficients.kappa((latent > 0) * 1.0, np.arange(n))

    for noise, name in ((1.5, "erratic"), (0.5, "steady")):
        for n in (coefficients.MIN_UNITS, 500):
            found = [kappa(n, noise) for _ in range(replicates)]
            limits = [(each.low, each.high) for each in found]
            truth = kappa(500_000, noise).value
            yield f"one {name} model, {n} items", "test-retest kappa", truth, limits


def of_monitoring(rng: np.random.Generator, replicates: int) -> Iterator[Line]:
    """Test-retest of the figures that rest on confidence, on one form."""
    ease = rng.normal(0.55, 0.7, N_ITEMS)

    def figures(n: int) -> dict[str, coefficients.Coefficient]:
        latent = ease + rng.normal(0, 0.3, (n, 1)) + rng.standard_normal((2, n, N_ITEMS))
        noise, bias = rng.lognormal(0.3, 0.3, (n, 1)), rng.normal(0.3, 0.4, (n, 1))
        felt = (latent + noise * rng.standard_normal(latent.shape)) / (1 + noise)
        right, sure = (latent > 0).ravel() * 1.0, np.round(20 * ndtr(felt + bias)).ravel() / 20
        row, weight = np.repeat(np.arange(2 * n), N_ITEMS), np.ones(len(right))
        scores = {
            "brier": Mean().per_row(((sure - right) ** 2)[:, None], weight, row),
            "auroc2": Auroc().per_row(np.column_stack([right, sure]), weight, row),
            "withdraw_delta": Delta().per_row(np.column_stack([right, sure > 0.6]), weight, row),
        }
        return {name: coefficients.icc(own.reshape(2, n).T) for name, own in scores.items()}

    truth = figures(5000)
    for n in (coefficients.MIN_FOR_INTERVAL, 40):
        found = [figures(n) for _ in range(replicates)]
        for name, true in truth.items():
            limits = [(each[name].low, each[name].high) for each in found]
            yield f"{n} respondents", f"test-retest ICC of {name}", true.value, limits


def table(replicates: int, seed: int) -> Iterator[str]:
    yield "| Design | Figure | True value | Coverage | No interval |\n|---|---|---|---|---|"
    for number, lines in enumerate((of_levels, of_respondents, of_one_model, of_monitoring)):
        for design, figure, truth, found in lines(
            np.random.default_rng([seed, number]), replicates
        ):
            limits = [(low, high) for low, high in found if not np.isnan(low)]
            held = sum(low <= truth <= high for low, high in limits)
            share = f"{100 * held / len(limits):.1f}" if limits else "none"
            lacking = 100 - 100 * len(limits) / replicates
            yield f"| {design} | {figure} | {truth:.2f} | {share} | {lacking:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the coverage of the breakdowns.")
    parser.add_argument("--replicates", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for line in table(options.replicates, options.seed):
        print(line, flush=True)


if __name__ == "__main__":
    main()
