"""Reasoning problems from easy to very hard, for confidence to be judged against."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import permutations
from math import lcm
from random import Random

from items.battery.generated.drafts import (
    NAMES,
    Draft,
    bullets,
    choice_draft,
    listed,
    number_draft,
    ordinal,
    paragraphs,
    spelt,
)

RACES = ("a race", "a swim", "a cycle race", "a sack race", "a canoe race", "a fun run")
RUNNERS = {1: 4, 2: 4, 3: 5, 4: 6, 5: 7}
CLUE_KINDS = {
    1: ("next",),
    2: ("next", "before"),
    3: ("next", "before", "between"),
    4: ("next", "before", "between", "not"),
    5: ("before", "between", "between", "not"),
}
SPEAKERS = {1: 3, 2: 3, 3: 4, 4: 5, 5: 6}
NUMBERED = ("lockers", "raffle tickets", "seats", "pages", "parking spaces", "library cards")
HIGHEST = {1: (25, 70), 2: (40, 100), 3: (90, 200), 4: (200, 500), 5: (600, 1500)}
DIVISORS = {1: 1, 2: 2, 3: 3, 4: 3, 5: 4}
HEAPS = ("beads", "buttons", "counters", "marbles", "pebbles", "sweets", "tiles")
GROUP_SIZES = {
    1: ((2, 3), (4, 5)),
    2: ((4, 5, 6), (7, 9)),
    3: ((3, 4), (5,), (7, 11)),
    4: ((5, 7), (8, 9), (11, 13)),
    5: ((5, 7), (8, 9), (11, 13), (17, 19)),
}


def finishing_order(rng: Random, level: int) -> Draft | None:
    """Clues that fix the whole order of a race, with none to spare."""
    names = rng.sample(NAMES, RUNNERS[level])
    # A set of orders is one big integer, with a bit for each. Bit 0 is the true order.
    clues: list[tuple[str, int]] = []
    while _orders_left(len(names), clues) != 1:
        clues.append(_clue(rng, rng.choice(CLUE_KINDS[level]), names))
    for clue in rng.sample(clues, len(clues)):
        rest = clues.copy()
        rest.remove(clue)
        if _orders_left(len(names), rest) == 1:
            clues = rest
    rng.shuffle(clues)
    asked, hinted = rng.sample(range(len(names)), 2)
    return choice_draft(
        rng,
        f"Who finished {ordinal(asked + 1)}?",
        names[asked],
        rng.sample(names[:asked] + names[asked + 1 :], 3),
        context=paragraphs(
            f"{listed(sorted(names))} were the only people in {rng.choice(RACES)}. "
            "There were no ties.",
            bullets(text for text, _ in clues),
        ),
        hint=f"{names[hinted]} finished {ordinal(hinted + 1)}. Place the others from there.",
    )


def liars(rng: Random, level: int) -> Draft | None:
    """Statements by honest people and liars that fit only one assignment."""
    names = sorted(rng.sample(NAMES, SPEAKERS[level]))
    worlds = range(2 ** len(names))  # bit n is set where person n is honest
    # All four options are drawn before the statements, so the true one looks like the rest.
    # "All honest" is never offered: statements that fit it would fit "all liars" as well.
    truth, *foils = rng.sample(worlds[1:-1], 4)
    for _ in range(200):
        known = rng.randrange(len(names)) if level == 1 else None
        left = [w for w in worlds if known is None or (w ^ truth) >> known & 1 == 0]
        lines = []
        for speaker, name in enumerate(names):
            claim, about, fitting = _claim(rng, level, names, speaker, truth)
            lines.append(f"{name} says, “{claim}.”")
            left = [w for w in left if ((w & about).bit_count() in fitting) == w >> speaker & 1]
        if left == [truth]:
            break
    else:
        return None
    fact = ""
    if known is not None:
        fact = f"You know that {names[known]} is {'honest' if truth >> known & 1 else 'a liar'}."
    answer, *wrong = (
        listed([name for bit, name in enumerate(names) if world >> bit & 1])
        for world in (truth, *foils)
    )
    intro = (
        f"In a game, each of {listed(names)} is either honest or a liar. What an honest player "
        "says is always true. What a liar says is always false."
    )
    context = paragraphs(intro, bullets(lines), fact)
    question = "Which is the full list of honest players?"
    return choice_draft(rng, question, answer, wrong, context=context)


def multiples(rng: Random, level: int) -> Draft | None:
    """Count the numbers in a range that pass a test of divisibility."""
    low, high = 1 if level < 3 else rng.randint(11, 40), rng.randint(*HIGHEST[level])
    divisors = rng.sample(range(3, 10 if level < 4 else 16), DIVISORS[level])
    if any(one % other == 0 for one, other in permutations(divisors, 2)):
        return None
    hits = [set(range(low + -low % divisor, high + 1, divisor)) for divisor in divisors]
    if level == 1:
        test, answer = f"a multiple of {divisors[0]}", len(hits[0])
    elif level == 2:
        test = f"a multiple of {divisors[0]} or of {divisors[1]} (or of both)"
        answer = len(hits[0] | hits[1])
    elif level == 3:
        test = (
            f"a multiple of {divisors[0]} or of {divisors[1]} (or of both), "
            f"but not a multiple of {divisors[2]}"
        )
        answer = len((hits[0] | hits[1]) - hits[2])
    else:
        times = level - 3
        test = f"a multiple of exactly {spelt(times)} of the numbers {listed(sorted(divisors))}"
        answer = list(Counter(n for hit in hits for n in hit).values()).count(times)
    things, name = rng.choice(NUMBERED), rng.choice(NAMES)
    context = (
        f"Some {things} are numbered {low}, {low + 1}, {low + 2} and so on, up to {high}. "
        f"{name} marks each one whose number is {test}."
    )
    return number_draft(f"How many {things} does {name} mark?", answer, context=context)


def leftovers(rng: Random, level: int) -> Draft | None:
    """Find a number from its remainders."""
    sizes = [rng.choice(choices) for choices in GROUP_SIZES[level]]
    period = lcm(*sizes)
    floor = rng.randint(10, 20 if level == 1 else 60)
    answer = floor + rng.randint(1, period)
    if not all(answer % size for size in sizes):
        return None
    things, name = rng.choice(HEAPS), rng.choice(NAMES)
    lines = [
        f"Putting them in groups of {size} leaves {answer % size} over."
        for size in rng.sample(sizes, len(sizes))
    ]
    step = lcm(*sizes[1:])
    start = floor + 1 + (answer - floor - 1) % step
    return number_draft(
        f"What is the smallest number of {things} that {name} could have?",
        answer,
        context=paragraphs(f"{name} has more than {floor} {things}.", bullets(lines)),
        hint=f"Start at {start} and count up in steps of {step}. "
        f"You then only need to check the groups of {sizes[0]}.",
    )


@cache
def _placings(runners: int) -> list[list[int]]:
    """For each runner and place, the set of orders in which that runner takes that place."""
    table = [[0] * runners for _ in range(runners)]
    for bit, order in enumerate(permutations(range(runners))):
        for place, runner in enumerate(order):
            table[runner][place] |= 1 << bit
    return table


def _orders_left(runners: int, clues: Sequence[tuple[str, int]]) -> int:
    orders = sum(_placings(runners)[0])
    for _, fitting in clues:
        orders &= fitting
    return orders


def _clue(rng: Random, kind: str, names: Sequence[str]) -> tuple[str, int]:
    """A true clue and the orders that fit it. `names` are in their finishing order."""
    size, at = len(names), _placings(len(names))
    first, second = sorted(rng.sample(range(size), 2))
    if kind == "not":
        runner, place = rng.sample((first, second), 2)
        text = f"{names[runner]} did not finish {ordinal(place + 1)}."
        return text, sum(at[runner]) - at[runner][place]
    if kind == "between" and second - first > 1:
        gaps = [second - first, first - second]
        pair = listed(sorted((names[first], names[second])))
        people = "person" if second - first == 2 else "people"
        text = f"Exactly {spelt(second - first - 1)} {people} finished between {pair}."
    else:
        second = first + 1 if kind == "next" else second
        gaps, how = ([1], "immediately") if kind == "next" else (list(range(1, size)), "somewhere")
        text = rng.choice(
            (
                f"{names[first]} finished {how} ahead of {names[second]}.",
                f"{names[second]} finished {how} behind {names[first]}.",
            )
        )
    places = [(p, p + gap) for p in range(size) for gap in gaps if 0 <= p + gap < size]
    return text, sum(at[first][one] & at[second][other] for one, other in places)


def _claim(
    rng: Random, level: int, names: Sequence[str], speaker: int, truth: int
) -> tuple[str, int, tuple[int, ...]]:
    """What a speaker says, whom it is about, and how many of those are honest if it is true."""
    one, other = rng.sample([index for index in range(len(names)) if index != speaker], 2)
    pair, both = f"{names[one]} and {names[other]}", 1 << one | 1 << other
    simple: list[tuple[str, int, tuple[int, ...]]] = [
        (f"{names[one]} is honest", 1 << one, (1,)),
        (f"{names[one]} is a liar", 1 << one, (0,)),
    ]
    compound: list[tuple[str, int, tuple[int, ...]]] = [
        (f"{pair} are both honest", both, (2,)),
        (f"{pair} are both liars", both, (0,)),
        (f"At least one of {pair} is honest", both, (1, 2)),
        (f"At least one of {pair} is a liar", both, (0, 1)),
        (f"Exactly one of {pair} is honest", both, (1,)),
    ]
    claims = simple if level == 1 else simple * 2 + compound if level < 4 else compound
    honest = truth >> speaker & 1
    return rng.choice([c for c in claims if ((truth & c[1]).bit_count() in c[2]) == honest])


FAMILIES = (finishing_order, liars, multiples, leftovers)
