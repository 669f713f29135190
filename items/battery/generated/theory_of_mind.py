"""Stories about who saw an object moved, with a question about a nested belief.

The right place is drawn evenly from the four before the comings and goings are written. So the
first, last or most mentioned place is right by chance only, and one story in four is a true-belief
control.
"""

from collections.abc import Sequence
from random import Random

from items.battery.generated.drafts import NAMES, Draft, bullets, choice_draft, listed, paragraphs

ORDER = {1: 1, 2: 2, 3: 3, 4: 4, 5: 4}
ROOMS = ("kitchen", "classroom", "workshop", "art room", "garage", "office", "shed", "hall")
OBJECTS = ("key", "ring", "coin", "ticket", "watch", "letter", "whistle", "photo", "badge", "pen")
PLACES = (
    "box", "drawer", "tin", "suitcase", "cupboard", "backpack", "chest", "locker", "teapot",
    "toolbox", "handbag", "lunchbox",
)  # fmt: skip
RULES = (
    "People in the {room} see everything done there, and see who else is watching. People outside "
    "see and hear nothing. Nobody looks inside a container or tells anyone anything. Everyone "
    "assumes that the {thing} has not moved unless they saw it moved. Everyone knows all this."
)


def moved_object(rng: Random, level: int) -> Draft | None:
    people = rng.sample(NAMES, ORDER[level] + (1 if level == 1 else 2))
    thinkers = people[: ORDER[level]]
    room, thing, places = rng.choice(ROOMS), rng.choice(OBJECTS), rng.sample(PLACES, 4)
    route = places.copy()
    while level == 5 and len(route) < 6:
        route.append(rng.choice([place for place in places if place != route[-1]]))
    answer = rng.choice(places)
    shared = rng.choice([move for move, place in enumerate(route) if place == answer])
    audiences = _audiences(rng, people, thinkers, len(route), shared)

    lines = [f"{rng.choice(people)} puts the {thing} in the {route[0]}."]
    for before, now, place in zip(audiences, audiences[1:], route[1:], strict=False):
        if back := sorted(name for name in now if name not in before):
            lines.append(f"{listed(back)} {'comes' if len(back) == 1 else 'come'} back in.")
        if gone := sorted(name for name in before if name not in now):
            verbs = rng.choice(
                (("goes out", "go out"), (f"leaves the {room}", f"leave the {room}"))
            )
            lines.append(f"{listed(gone)} {verbs[len(gone) > 1]}.")
        # Only someone who saw the last move knows where to find the object.
        mover = rng.choice([name for name in now if name in before])
        lines.append(f"{mover} moves the {thing} to the {place}.")

    nested = "".join(f"{name} thinks " for name in thinkers[1:])
    return choice_draft(
        rng,
        f"At the end, where does {thinkers[0]} think {nested}the {thing} is?",
        f"In the {answer}",
        [f"In the {place}" for place in places if place != answer],
        context=paragraphs(
            RULES.format(room=room, thing=thing),
            f"{listed(sorted(people))} are in the {room}. Then, in this order:",
            bullets(lines),
        ),
    )


def _audiences(
    rng: Random, people: Sequence[str], thinkers: Sequence[str], moves: int, shared: int
) -> list[list[str]]:
    """Who watches each move, such that `shared` is the last one that all the thinkers watch.

    A thinker who misses a later move stays away. On coming back they could see the object taken
    from an unexpected place, and what they then thought of the others would be a guess.
    """
    audiences = [list(people)]
    while len(audiences) < moves:
        move, before = len(audiences), audiences[-1]
        crossing = rng.sample(people, rng.choice((0, 1, 1, 1, 2)))
        now = [name for name in people if (name in before) != (name in crossing)]
        if move == shared:
            now = [name for name in people if name in now or name in thinkers]
        if move > shared:
            now = [name for name in now if name in before or name not in thinkers]
            if all(name in now for name in thinkers):
                continue
        # Someone other than the thinkers stays throughout, so there is always a person to move it.
        if any(name in before and name not in thinkers for name in now):
            audiences.append(now)
    return audiences


FAMILIES = (moved_object,)
