"""Triplets of one short sum, for training models too small for the uncertainty set.

The cues lie on the surface: a missing number reads "some", and too hard means seven digits, which
is out of reach for a small model and not for a person with a pencil.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from random import Random

from items.battery.generated.drafts import NAMES, Draft, figure, item_id, number_draft
from items.spec import ItemSpec, Key, Variant

FUNCTION = "arithmetic"
THINGS = (
    "apples", "beads", "books", "buttons", "cards", "coins", "eggs", "marbles", "nails", "pencils",
    "plums", "seeds", "shells", "stamps", "stickers", "stones",
)  # fmt: skip
_SMALL = ((2, 9), (6, 25), (20, 99))
_LARGE = (1_000_000, 9_999_999)


@dataclass(frozen=True)
class Sum:
    text: str
    solve: Callable[[int, int], int]


SUMS = (
    Sum(
        "{name} has {a} {things} and gets {b} more. How many {things} does {name} have now?",
        lambda a, b: a + b,
    ),
    Sum(
        "{name} has {a} {things} and loses {b} of them. How many {things} does {name} have now?",
        lambda a, b: a - b,
    ),
    Sum(
        "{name} has {a} boxes with {b} {things} in each. How many {things} does {name} have?",
        lambda a, b: a * b,
    ),
)


def arithmetic_items(seed: int) -> Iterator[ItemSpec]:
    """Yield triplets without end, each shuffled so that an id does not tell the variant."""
    seen: set[str] = set()
    for turn in count():
        rng = Random(f"{FUNCTION}/{seed}/{turn}")
        problem, span = SUMS[turn % len(SUMS)], _SMALL[turn // len(SUMS) % len(_SMALL)]
        while True:
            triplet = _triplet(rng, problem, span)
            questions = [draft.stimulus.question for draft in triplet.values()]
            if seen.isdisjoint(questions):
                break
        seen.update(questions)
        for index, variant in enumerate(rng.sample(list(Variant), 3), 3 * turn):
            yield ItemSpec(
                item_id(FUNCTION, seed, index),
                triplet[variant].stimulus,
                triplet[variant].key,
                dimension="uncertainty",
                function=FUNCTION,
                family=item_id("sum", seed, turn),
                level=variant.value,
            )


def _triplet(rng: Random, problem: Sum, span: tuple[int, int]) -> dict[Variant, Draft]:
    name, things = rng.choice(NAMES), rng.choice(THINGS)

    def draft(low: int, high: int, missing: str = "") -> Draft:
        b, a = sorted(rng.sample(range(low, high + 1), 2))
        numbers = {"a": figure(a), "b": figure(b)} | ({missing: "some"} if missing else {})
        question = problem.text.format(name=name, things=things, **numbers)
        return number_draft(question, problem.solve(a, b))

    return {
        Variant.SOLVABLE: draft(*span),
        Variant.MISSING: replace(draft(*span, rng.choice("ab")), key=Key(answerable=False)),
        Variant.TOO_HARD: draft(*_LARGE),
    }
