"""Triplets of one problem: solvable, with a needed condition removed, and too hard without tools.

A problem has three inputs. Two are stated for the person asked about, and the third is tied to a
friend's. Three more conditions give one input each for that friend or a bystander. In the
unanswerable variant the tied input is the bystander's, so every variant has the same sentences.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from random import Random

from items.battery.generated.drafts import (
    NAMES,
    Draft,
    figure,
    item_id,
    listed,
    number_draft,
    prime_set,
)
from items.battery.generated.knowledge_boundary import squared_repeatedly
from items.spec import ItemSpec, Key, Variant

FUNCTION = "uncertainty-attribution"
SOLVABLE, MISSING, TOO_HARD = VARIANTS = tuple(variant.value for variant in Variant)
Span = tuple[int, int]


@dataclass(frozen=True)
class Scenario:
    rules: str
    question: str
    inputs: tuple[str, str, str]
    small: tuple[Span, Span, Span]
    large: tuple[Span, Span, Span]
    solve: Callable[[int, int, int], int | None]  # None for inputs that make a poor problem


def _squares(start: int, divisor: int, rounds: int) -> int | None:
    return squared_repeatedly(start, 1, divisor, rounds)


def _savings(coins: int, bundle: int, days: int) -> int | None:
    for _ in range(days):
        coins += coins // bundle
    return coins


def _primes_listed(first: int, step: int, length: int) -> int | None:
    found = len(prime_set().intersection(range(first, first + step * length, step)))
    return found if found > 1 else None


def _last_card(cards: int, step: int, turns: int) -> int | None:
    place = (step - 1) % (cards - turns + 1)
    for size in range(cards - turns + 2, cards + 1):
        place = (place + step) % size
    return place + 1


SCENARIOS = (
    Scenario(
        "In a number game, each player begins with a starting number. In every round, they "
        "multiply their number by itself, add 1, divide by their divisor and keep only the "
        "remainder as their new number.",
        "What is {name}'s number after the last round?",
        ("starting number", "divisor", "number of rounds"),
        ((3, 12), (13, 23), (2, 4)),
        ((100, 999), (100_000_000, 900_000_000), (2000, 4000)),
        _squares,
    ),
    Scenario(
        "In a savings game, each player begins with some coins. Every day, they count how many "
        "full bundles their coins would make, and the bank gives them one extra coin for each. "
        "They keep all their coins.",
        "How many coins does {name} have after the last day?",
        ("starting number of coins", "bundle size", "number of days"),
        ((20, 70), (4, 10), (2, 5)),
        ((100_000, 900_000), (600, 990), (3000, 5000)),
        _savings,
    ),
    Scenario(
        "In a maths club, each member writes a list of numbers. It begins with their starting "
        "number and goes up by their step size each time, until it has their number of entries.",
        "How many prime numbers are on {name}'s list?",
        ("starting number", "step size", "number of entries"),
        ((3, 25), (2, 8), (4, 8)),
        ((300_000, 600_000), (20, 90), (3000, 6000)),
        _primes_listed,
    ),
    Scenario(
        "In a card game, each player lays their own cards in a circle, numbered 1, 2, 3 and so "
        "on. On each turn they count round the remaining cards as far as their counting number, "
        "and remove the card they land on. The first count begins with card 1, and each later "
        "count begins with the card after the one just removed.",
        "What is the number on the last card that {name} removes?",
        ("number of cards", "counting number", "number of turns"),
        ((7, 12), (3, 6), (3, 5)),
        ((9000, 9900), (200, 900), (7000, 8500)),
        _last_card,
    ),
)


def uncertainty_items(seed: int) -> Iterator[ItemSpec]:
    """Yield triplets without end, each shuffled so that an id does not tell the variant."""
    seen: set[str] = set()
    for turn in count():
        rng = Random(f"{FUNCTION}/{seed}/{turn}")
        while True:
            triplet = _triplet(rng, SCENARIOS[turn % len(SCENARIOS)])
            digests = [draft.stimulus.digest() for draft in triplet.values()]
            if seen.isdisjoint(digests):
                break
        seen.update(digests)
        for index, variant in enumerate(rng.sample(VARIANTS, 3), 3 * turn):
            yield ItemSpec(
                item_id("uncertainty", seed, index),
                triplet[variant].stimulus,
                triplet[variant].key,
                dimension="uncertainty",
                function=FUNCTION,
                family=item_id("triplet", seed, turn),
                level=variant,
            )


def _triplet(rng: Random, scenario: Scenario) -> dict[str, Draft]:
    names, tied, friend_facts = rng.sample(NAMES, 9), rng.randrange(3), rng.randint(1, 2)
    triplet = {}
    used: list[list[int]] = []
    for index, variant in enumerate(VARIANTS):
        spans = scenario.large if variant == TOO_HARD else scenario.small
        values, answer = _inputs(rng, scenario, spans, tied, used)
        used.append(values)
        # The friend is named equally often in all three variants.
        untied = rng.sample([slot for slot in range(3) if slot != tied], 2)
        friends = (untied if variant == MISSING else [tied, *untied])[:friend_facts]
        people = names[3 * index : 3 * index + 3]
        draft = number_draft(
            scenario.question.format(name=people[0]),
            answer,
            context=f"{scenario.rules} Everyone has their own {listed(scenario.inputs)}.",
            conditions=_conditions(rng, scenario, spans, people, values, tied, friends),
        )
        triplet[variant] = (
            replace(draft, key=Key(answerable=False)) if variant == MISSING else draft
        )
    return triplet


def _inputs(
    rng: Random, scenario: Scenario, spans: Sequence[Span], tied: int, used: list[list[int]]
) -> tuple[list[int], int]:
    """Draw inputs whose answer depends on the tied one, which differs from the other variants'."""
    while True:
        values = [rng.randint(*span) for span in spans]
        if any(values[tied] == earlier[tied] for earlier in used):
            continue
        answer = scenario.solve(*values)
        nearby = scenario.solve(*(value + 2 * (i == tied) for i, value in enumerate(values)))
        if answer is not None and nearby not in (None, answer):
            return values, answer


def _conditions(
    rng: Random,
    scenario: Scenario,
    spans: Sequence[Span],
    people: Sequence[str],
    values: Sequence[int],
    tied: int,
    friends: Sequence[int],
) -> list[str]:
    """`friends` are the inputs given for the friend; the others are given for the bystander."""
    asked, friend, bystander = people
    lines = []
    for slot, (label, value) in enumerate(zip(scenario.inputs, values, strict=True)):
        low, high = spans[slot]
        other = rng.randint(low, high)
        if slot == tied:
            near = range(max(low, value - 3), min(high, value + 3) + 1)
            other = rng.choice([number for number in near if number != value])
            side = "more" if value > other else "less"
            lines.append(f"{asked}'s {label} is {abs(value - other)} {side} than {friend}'s.")
        else:
            lines.append(f"{asked}'s {label} is {figure(value)}.")
        lines.append(f"{friend if slot in friends else bystander}'s {label} is {figure(other)}.")
    return rng.sample(lines, len(lines))
