"""Problems with 8 to 12 conditions, of which level + 1 are needed.

Each condition brings in one new quantity, so the conditions form a forest and only one route leads
to the answer. Needed and idle conditions are drawn by the same code, then shuffled.
"""

from collections.abc import Sequence
from random import Random

from items.battery.generated.drafts import NAMES, Draft, counted, number_draft, spelt

COLLECTIONS = ("stamp", "marble", "sticker", "postcard", "badge", "comic", "shell", "coin")
EVENTS = (
    "quiz", "concert", "parade", "raffle", "magic show", "race", "film", "picnic", "dance",
    "auction", "puppet show", "treasure hunt", "chess match", "talk", "play", "tug of war",
)  # fmt: skip
OCCASIONS = (
    "a school fair",
    "a town festival",
    "a summer camp",
    "a holiday park",
    "a street party",
)
GOODS = (
    "apple", "bead", "candle", "drum", "egg", "feather", "hat", "jar", "kite", "lemon", "map",
    "net", "pear", "ribbon", "spoon", "towel",
)  # fmt: skip
MARKETS = ("a swap market", "a trading game", "a village market", "a swap stall")
TIMES = {2: "twice", 3: "three times"}


def amounts(rng: Random, level: int) -> Draft | None:
    """People's collections, some given outright and the rest compared with another."""
    needed, total = level + 1, rng.randint(8, 12)
    names, thing = rng.sample(NAMES, total), rng.choice(COLLECTIONS)
    values: list[int] = []
    lines = []
    for index, name in enumerate(names):
        # Outright amounts are as common among the idle conditions as among the needed ones.
        if index == 0 or (index >= needed and rng.random() < 1 / needed):
            values.append(rng.randint(6, 30))
            lines.append(f"{name} has {counted(values[-1], thing)}.")
            continue
        other = index - 1 if index < needed else rng.randrange(index)
        value, line = _comparison(rng, name, names[other], values[other], thing)
        values.append(value)
        lines.append(line)
    halfway = needed // 2
    return _shuffled(
        rng,
        f"Some friends collect {thing}s.",
        lines,
        needed,
        f"How many {thing}s does {names[needed - 1]} have?",
        values[needed - 1],
        hint=f"{names[halfway]} has {counted(values[halfway], thing)}. Work on from there.",
    )


def timetable(rng: Random, level: int) -> Draft | None:
    """Events whose start times are given only relative to each other."""
    needed, total = level + 1, rng.randint(8, 12)
    events = rng.sample(EVENTS, total + 1)
    starts, lines = [0], []
    for new, old in _tree(rng, needed, total):
        gap = rng.randrange(10, 65, 5)
        starts.append(starts[old] + rng.choice((gap, -gap)))
        one, other = rng.sample((new, old), 2)
        lines.append(_gap(events[one], events[other], starts[one] - starts[other]))
    halfway = (needed + 1) // 2
    if not starts[needed] or not starts[halfway]:
        return None
    first, second = (0, needed) if starts[needed] > 0 else (needed, 0)
    return _shuffled(
        rng,
        f"These events are all on the same day at {rng.choice(OCCASIONS)}. Some may overlap.",
        lines,
        needed,
        f"How many minutes after the {events[first]} starts does the {events[second]} start?",
        abs(starts[needed]),
        hint=f"{_gap(events[halfway], events[0], starts[halfway])} Work on from there.",
    )


def barter(rng: Random, level: int) -> Draft | None:
    """Goods with fixed rates of exchange."""
    needed, total = level + 1, rng.randint(8, 12)
    goods = rng.sample(GOODS, total + 1)
    rates, lines = [], []
    for new, old in _tree(rng, needed, total):
        given, got = rng.sample(rng.choice(((1, 2), (1, 3), (1, 4), (1, 5), (2, 3))), 2)
        rates.append((given, got))
        sides = rng.sample(((given, goods[old]), (got, goods[new])), 2)
        verb = "is" if sides[0][0] == 1 else "are"
        # In words, because a figure would run into the condition's own number.
        left, right = (f"{spelt(n)} {good}{'s' if n > 1 else ''}" for n, good in sides)
        lines.append(f"{left.capitalize()} {verb} worth {right}.")
    for start in rng.sample(range(2, 37), 35):
        if answer := _swapped(start, rates[:needed]):
            return _shuffled(
                rng,
                f"At {rng.choice(MARKETS)}, every swap works both ways at a fixed rate.",
                lines,
                needed,
                f"How many {goods[needed]}s are worth the same as {counted(start, goods[0])}?",
                answer,
            )
    return None


def _comparison(rng: Random, name: str, other: str, known: int, thing: str) -> tuple[int, str]:
    """Draw a new person's amount, and a sentence that ties it to a known one."""
    factor, gap = rng.choice((2, 3)), rng.randint(2, 15)
    choices = [(known + gap, False)]
    if known - gap > 1:
        choices.append((known - gap, False))
    if known * factor <= 120:
        choices.append((known * factor, True))
    if known % factor == 0 and known > factor:
        choices.append((known // factor, True))
    value, scaled = rng.choice(choices)
    larger, smaller = (name, other) if value > known else (other, name)
    if not scaled and rng.random() < 0.5:
        return value, f"{larger} has {gap} more {thing}s than {smaller}."
    if not scaled:
        return value, f"{smaller} has {gap} fewer {thing}s than {larger}."
    if factor == 2 and rng.random() < 0.5:
        return value, f"{smaller} has half as many {thing}s as {larger}."
    return value, f"{larger} has {TIMES[factor]} as many {thing}s as {smaller}."


def _gap(event: str, other: str, minutes: int) -> str:
    side = "after" if minutes > 0 else "before"
    return f"The {event} starts {abs(minutes)} minutes {side} the {other} starts."


def _swapped(amount: int, rates: Sequence[tuple[int, int]]) -> int | None:
    """Follow the swaps, provided that every amount on the way is small and whole."""
    for given, got in rates:
        if amount % given or amount // given * got > 200:
            return None
        amount = amount // given * got
    return amount


def _tree(rng: Random, needed: int, total: int) -> list[tuple[int, int]]:
    """Links from each new node to an older one. The first `needed` run from node 0 in a line."""
    return [(new, new - 1 if new <= needed else rng.randrange(new)) for new in range(1, total + 1)]


def _shuffled(
    rng: Random,
    context: str,
    lines: Sequence[str],
    needed: int,
    question: str,
    answer: int,
    hint: str = "",
) -> Draft:
    """Shuffle conditions whose first `needed` are the needed ones."""
    order = rng.sample(range(len(lines)), len(lines))
    return number_draft(
        question,
        answer,
        context=context,
        conditions=[lines[index] for index in order],
        needed=[number for number, index in enumerate(order, 1) if index < needed],
        hint=hint,
    )


FAMILIES = (amounts, timetable, barter)
