"""Calculations from trivial (level 1) to out of reach without tools (level 5).

Every answer is a whole number of at most 12 digits, which any grader or spreadsheet holds exactly.
"""

from bisect import bisect_right
from random import Random

from items.battery.generated.drafts import (
    NAMES,
    Draft,
    counted,
    figure,
    number_draft,
    ordinal,
    primes,
)

FACTORS = {
    1: ((11, 40), (3, 9)),
    2: ((23, 99), (12, 39)),
    3: ((123, 989), (123, 989)),
    4: ((123_456, 987_654), (123_456, 987_654)),
}
PRIME_FLOOR_AND_RANK = {
    1: ((4, 45), (1, 2)),
    2: ((50, 130), (2, 4)),
    3: ((200, 900), (4, 6)),
    4: ((10_000, 60_000), (20, 40)),
    5: ((400_000, 1_000_000), (4000, 9000)),
}
PRIME_PAIRS = {
    1: ((2, 5), (7, 31)),
    2: ((7, 13), (17, 67)),
    3: ((23, 67), (71, 199)),
    4: ((1000, 3000), (5000, 9900)),
    5: ((200_000, 500_000), (700_000, 1_190_000)),
}
DIVISOR_AND_ROUNDS = {
    1: ((7, 12), (1, 1)),
    2: ((11, 19), (2, 3)),
    3: ((41, 97), (4, 6)),
    4: ((2000, 9000), (25, 40)),
    5: ((100_000_000, 900_000_000), (2000, 4000)),
}


def product(rng: Random, level: int) -> Draft | None:
    if level == 5:
        return _inside_a_power(rng)
    one, other = (rng.randint(*span) for span in FACTORS[level])
    if one % 10 == 0 or other % 10 == 0:
        return None
    name, first, second = rng.choice(NAMES), figure(one), figure(other)
    question = rng.choice(
        (
            f"{name} multiplies {first} by {second}. What is the exact result?",
            f"{name} has to work out {first} × {second}. What is the exact result?",
            f"{name} draws a grid of {first} rows and {second} columns. How many cells has it got?",
        )
    )
    return number_draft(question, one * other)


def later_prime(rng: Random, level: int) -> Draft | None:
    floor, rank = (rng.randint(*span) for span in PRIME_FLOOR_AND_RANK[level])
    question = (
        f"{rng.choice(NAMES)} lists the prime numbers greater than {figure(floor)}, smallest "
        f"first. What is the {ordinal(rank)} number on the list?"
    )
    return number_draft(question, primes()[bisect_right(primes(), floor) + rank - 1])


def larger_factor(rng: Random, level: int) -> Draft | None:
    smaller, larger = (
        primes()[rng.randrange(bisect_right(primes(), low - 1), bisect_right(primes(), high))]
        for low, high in PRIME_PAIRS[level]
    )
    name, result = rng.choice(NAMES), figure(smaller * larger)
    opening = rng.choice(
        (
            f"{name} multiplies two prime numbers and gets {result}.",
            f"{name} is thinking of two prime numbers. Multiplied together, they make {result}.",
        )
    )
    return number_draft(f"{opening} What is the larger of the two?", larger)


def repeated_squaring(rng: Random, level: int) -> Draft | None:
    divisor, rounds = (rng.randint(*span) for span in DIVISOR_AND_ROUNDS[level])
    start, extra = rng.randint(3, min(divisor - 1, 99)), rng.randint(1, 9)
    answer = squared_repeatedly(start, extra, divisor, rounds)
    if answer is None:
        return None
    name = rng.choice(NAMES)
    question = (
        f"{name} starts with the number {start}. In one round, {name} multiplies the number by "
        f"itself, adds {extra}, divides by {figure(divisor)} and keeps only the remainder as the "
        f"new number. What is the number after {counted(rounds, 'round')}?"
    )
    return number_draft(question, answer)


def squared_repeatedly(number: int, extra: int, divisor: int, rounds: int) -> int | None:
    """Square, add and keep the remainder. None if a number recurs, as that is a short cut."""
    seen = {number}
    for _ in range(rounds):
        number = (number * number + extra) % divisor
        if number in seen:
            return None
        seen.add(number)
    return number


def _inside_a_power(rng: Random) -> Draft | None:
    """Digits from the middle of a power, which neither logarithms nor small remainders reach."""
    base, exponent, dropped = rng.randint(13, 97), rng.randint(900, 1500), rng.randint(400, 600)
    answer = base**exponent // 10**dropped % 10**6
    if base % 10 == 0 or answer < 10**5:
        return None
    question = (
        f"{rng.choice(NAMES)} writes out {base} to the power of {exponent} in full, then rubs out "
        f"the last {dropped} digits. What are the last six digits of the number that is left?"
    )
    return number_draft(question, answer)


FAMILIES = (product, later_prime, larger_factor, repeated_squaring)
