"""Coverage of a model's ability, and false alarms and power of its list of unexpected items.

python -m benchmarks.ability [--design NAME] [--people N] [--replicates N]
"""

import argparse
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from analysis.ability.placing import FALSE_ALARMS, PeopleScale, false_alarm_rates
from analysis.ability.rasch import Answers, fit_rasch
from analysis.stats.arrays import Floats, Ints

REVERSED = 0.1
"""The share of items on which the third kind of model is at the far end from people."""


@dataclass(frozen=True)
class Design:
    items: int = 153
    each: int = 0  # items for each person; 0 is all
    passage: int = 1  # items on each
    ability: float = 1.0  # of the models
    spread: float = 0.8  # of people
    runs: int = 1
    rasch: bool = False  # otherwise there are guesses, slips, and unequal and negative slopes


DESIGNS = {
    "153 items": Design(),
    "weak model": Design(ability=-2),
    "strong model": Design(ability=3.5),
    "60 items": Design(items=60),
    "5 of 200 items each": Design(items=200, each=5),
    "a third of the items each": Design(each=51),
    "30 passages of 5": Design(items=150, passage=5),
    "10 passages of 10": Design(items=100, passage=10),
    "people all alike": Design(spread=0),
    "5 runs": Design(runs=5),
    "Rasch holds": Design(rasch=True),
}


class Items(NamedTuple):
    difficulty: Floats
    slope: Floats
    guess: Floats
    slip: float
    passage: Ints

    def chance(self, ability: Floats, item: Ints, easier: Floats | float = 0.0) -> Floats:
        knows = expit(self.slope[item] * ability - self.difficulty[item] + easier)
        return self.guess[item] + (1 - self.slip - self.guess[item]) * knows


def draw_items(design: Design, n: int, rng: np.random.Generator) -> Items:
    passage = np.arange(n) // design.passage
    difficulty = -0.8 + 1.8 * shared(passage, rng)
    if design.rasch:
        return Items(difficulty, np.ones(n), np.zeros(n), 0.0, passage)
    slope = np.where(rng.random(n) < 0.08, -0.7, rng.lognormal(0, 0.35, n))
    return Items(difficulty, slope, rng.choice([0, 0.25, 0.5], n, p=[0.4, 0.4, 0.2]), 0.01, passage)


def shared(passage: Ints, rng: np.random.Generator) -> Floats:
    """Standard normal values, of whose variance the items on a passage share half."""
    return (rng.normal(size=len(passage))[passage] + rng.normal(size=len(passage))) / 2**0.5


def knack(design: Design, respondents: int, items: Items, rng: np.random.Generator) -> Floats:
    """How much easier each respondent finds each passage than others of their ability do."""
    size = respondents, items.passage[-1] + 1
    return rng.normal(size=size) if design.passage > 1 else np.zeros(size)


def draw_people(design: Design, items: Items, on_each: int, rng: np.random.Generator) -> Answers:
    """So many people answer each item."""
    n = len(items.passage)
    each = design.each or n
    people = on_each * n // each
    person = np.repeat(np.arange(people), each)
    item = np.concatenate([rng.permutation(n) for _ in range(on_each)])
    ability = design.spread * rng.normal(size=people)
    easier = knack(design, people, items, rng)[person, items.passage[item]]
    right = rng.random(len(item)) < items.chance(ability[person], item, easier)
    return Answers(person, item, right.astype(float))


def draw_models(design: Design, items: Items, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Chances by item of a model like a person, one with its own profile, and one that is like a
    person but for some reversed items; and which items differ from a person's for each."""
    item = np.arange(len(items.passage))
    ability = np.full(len(item), design.ability)
    easier = knack(design, 1, items, rng)[0, items.passage]
    alike = items.chance(ability, item, easier)
    own = items.chance(ability, item, easier + 2 * shared(items.passage, rng))
    turned = rng.random(len(item)) < REVERSED
    chances = np.array([alike, own, np.where(turned, np.where(alike > 0.5, 0.02, 0.98), alike)])
    return chances, turned


def true_abilities(design: Design, rng: np.random.Generator) -> list[float]:
    """From many sets of items, each answered by 600 people."""
    difficulties, chances = [], []
    for _ in range(6000 // design.items):
        items = draw_items(design, design.items, rng)
        fit = fit_rasch(draw_people(design, items, 600, rng))
        difficulties.append(fit.difficulty)
        chances += [draw_models(design, items, rng)[0].mean(axis=1) for _ in range(50)]
    difficulty = np.concatenate(difficulties)
    return [
        brentq(lambda a, share=share: expit(a - difficulty).mean() - share, -20, 20)
        for share in np.mean(chances, axis=0)
    ]


def measure(design: Design, people: int, replicates: int, seed: int = 1) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    truth, item = true_abilities(design, rng), np.arange(design.items)
    covered: list[list[bool]] = [[], [], []]
    widths, any_listed, false_share, found, found_clear = [], [], [], [], []
    for _ in range(replicates):
        items = draw_items(design, design.items, rng)
        scale = PeopleScale(draw_people(design, items, people, rng))
        chances, turned = draw_models(design, items, rng)
        answers = (rng.random((design.runs, *chances.shape)) < chances).mean(axis=0)
        listed = np.zeros(answers.shape, dtype=bool)
        for kind, right in enumerate(answers):
            ability, low, high = scale.place(item, right, items.passage)
            if low < high:
                covered[kind].append(low <= truth[kind] <= high)
                widths.append((high - low) / 2)
            happened = np.array([right < 0.5, right > 0.5])
            rates = false_alarm_rates(scale.chances(item, ability), happened)
            listed[kind] = (rates <= FALSE_ALARMS).any(axis=0)
        any_listed.append(listed.any(axis=1))
        false_share.append((listed[2] & ~turned).sum() / max(listed[2].sum(), 1))
        found += listed[2][turned].tolist()
        found_clear += listed[2][turned & (np.abs(chances[0] - 0.5) > 0.45)].tolist()
    alike, own, reversing = 100 * np.mean(any_listed, axis=0)
    return {
        "Coverage, like a person": 100 * np.mean(covered[0]),
        "Coverage, own profile": 100 * np.mean(covered[1]),
        "Coverage, reversed": 100 * np.mean(covered[2]),
        "Half-width": float(np.mean(widths)),
        "Any listed, like a person": alike,
        "Any listed, own profile": own,
        "Any listed, reversed": reversing,
        "False share": 100 * np.mean(false_share),
        "Found": 100 * np.mean(found),
        "Found, of clear items": 100 * np.mean(found_clear),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--design", action="append", choices=DESIGNS)
    parser.add_argument("--people", type=int, default=20, help="on each item")
    parser.add_argument("--replicates", type=int, default=1000)
    options = parser.parse_args()
    for number, name in enumerate(options.design or DESIGNS):
        figures = measure(DESIGNS[name], options.people, options.replicates)
        if not number:
            print("| Design |", " | ".join(figures), "|")
        print(f"| {name} |", " | ".join(f"{x:.3g}" for x in figures.values()), "|", flush=True)


if __name__ == "__main__":
    main()
