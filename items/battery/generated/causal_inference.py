"""Intervention, counterfactual, confounding and collider questions on small causal graphs."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from random import Random

from items.battery.generated.drafts import (
    COLOURS,
    NAMES,
    Draft,
    bullets,
    choice_draft,
    counted,
    listed,
    number_draft,
    paragraphs,
)

Arrow = tuple[int, int]
"""From a cause to its effect. A graph is a list of arrows, with no cycle."""


def downstream(arrows: Sequence[Arrow], starts: Iterable[int]) -> set[int]:
    """The given nodes and all that they affect."""
    found, size = set(starts), 0
    while size != len(found):
        size = len(found)
        found.update([effect for cause, effect in arrows if cause in found])
    return found


def related(arrows: Sequence[Arrow], one: int, other: int, held: int | None = None) -> bool:
    """Whether two nodes are d-connected given `held`, by the moral graph of their ancestors."""
    reverse = [(effect, cause) for cause, effect in arrows]
    kept = downstream(reverse, [one, other] if held is None else [one, other, held])
    families = {node: {node} for node in kept}
    for cause, effect in arrows:
        if effect in kept:
            families[effect].add(cause)
    found, size = {one}, 0
    while size != len(found):
        size = len(found)
        for family in families.values():
            if not found.isdisjoint(family):
                found |= family
                found.discard(held)
    return other in found


STEPS_AWAY = {1: 1, 2: 2, 3: 2, 4: 3, 5: 4}
NODES_AND_EXTRA_ARROWS = {1: (6, 4), 2: (7, 5), 3: (8, 4), 4: (8, 6), 5: (9, 8)}
# Invented settings, so that only the stated arrows can tell what affects what.
HABITATS = ("pond", "lake", "cave", "forest", "swamp", "valley")
CREATURES = (
    "blick", "dap", "fendle", "glim", "jorp", "krell", "lorb", "mip", "nurl", "plim", "quib",
    "snib", "tove", "vorn", "wug", "zib",
)  # fmt: skip
ASSUMPTIONS = (
    "On a made-up planet, scientists count the creatures in each of a great many {habitat}s. "
    "The list shows every way in which the numbers of one kind directly affect another. Anything "
    "else that changes a kind's numbers is pure chance and acts on that kind alone. Effects pass "
    "along chains and never cancel out exactly."
)


def intervention(rng: Random, level: int) -> Draft | None:
    """Lamps that follow rules; one is forced, and exactly one of four others changes."""
    # The last four lamps are the options. None controls another lamp, so each is named once.
    target = level + 1
    size = target + 4
    colours = rng.sample(COLOURS, size)
    forced = rng.randint(1, target - STEPS_AWAY[level])
    arrows = _chain(rng, forced, target, STEPS_AWAY[level])
    for lamp in range(1, size):
        causes = [cause for cause, effect in arrows if effect == lamp]
        wanted = 1 if level == 1 else rng.randint(1, min(2, lamp))
        spare = [cause for cause in range(min(lamp, target)) if cause not in causes]
        arrows += [(cause, lamp) for cause in rng.sample(spare, wanted - len(causes))]

    before = [rng.random() < 0.5]
    after = before.copy()
    rules = []
    for lamp in range(1, size):
        causes = sorted(cause for cause, effect in arrows if effect == lamp)
        states = [(cause, rng.random() < 0.7) for cause in causes]
        join, holds = rng.choice((("and", all), ("or", any)))
        before.append(holds(before[cause] == state for cause, state in states))
        after.append(holds(after[cause] == state for cause, state in states))
        if lamp == forced:
            after[lamp] = not before[lamp]
        test = f" {join} ".join(f"{colours[cause]} is {_on(state)}" for cause, state in states)
        both = " (or both)" if join == "or" and len(states) == 2 else ""
        rules.append(f"{colours[lamp].capitalize()} is on if {test}{both}.")
    if [lamp for lamp in range(target, size) if before[lamp] != after[lamp]] != [target]:
        return None
    rng.shuffle(rules)
    return choice_draft(
        rng,
        f"{rng.choice(NAMES)} rewires the {colours[forced]} lamp so that it ignores its rule and "
        f"stays {_on(after[forced])}. Nothing else is touched. Which of these lamps ends up "
        "different from before?",
        f"The {colours[target]} lamp",
        [f"The {colours[lamp]} lamp" for lamp in range(target + 1, size)],
        context=paragraphs(
            f"A panel has coloured lamps. The {colours[0]} lamp has its own switch and is "
            f"{_on(before[0])}. Each other lamp is controlled only by its rule below, and is off "
            "whenever its rule does not turn it on.",
            bullets(rules),
        ),
    )


def counterfactual(rng: Random, level: int) -> Draft | None:
    """Dials with linear effects: what one would have read had another been set by hand."""
    size = level + 2
    colours = rng.sample(COLOURS, size)
    forced = rng.randint(0, 1)
    target = rng.randint(forced + STEPS_AWAY[level], size - 1)
    arrows = _chain(rng, forced, target, STEPS_AWAY[level])
    spare = [(a, b) for b in range(size) for a in range(b) if (a, b) not in arrows]
    arrows += rng.sample(spare, 2 * level - len(arrows) - (level > 3))
    if len({dial for arrow in arrows for dial in arrow}) < size:
        return None
    weights = {arrow: rng.choice((-2, -1, 1, 2, 2, 3)) for arrow in arrows}
    readings = [rng.randint(10, 60) for _ in range(size)]
    shifts = [0] * size
    shifts[forced] = rng.choice((-3, -2, -1, 1, 2, 3, 4))
    for cause, effect in sorted(arrows):
        shifts[effect] += shifts[cause] * weights[cause, effect]
    if min(map(sum, zip(readings, shifts, strict=True))) < 0 or not shifts[target]:
        return None
    rules = [
        f"Each point on {colours[cause]} "
        + (f"adds {weight} to" if weight > 0 else f"takes {-weight} off")
        + f" {colours[effect]}."
        for (cause, effect), weight in rng.sample(list(weights.items()), len(weights))
    ]
    shown = [f"{colours[dial]} read {readings[dial]}" for dial in rng.sample(range(size), size)]
    return number_draft(
        f"Suppose that {colours[forced]} had instead been held at "
        f"{counted(readings[forced] + shifts[forced], 'point')} by hand, with every hidden amount "
        f"the same. What would {colours[target]} have read?",
        readings[target] + shifts[target],
        context=paragraphs(
            "A machine has coloured dials. Each dial shows a hidden amount of its own (which may "
            "be negative), changed by the effects below. Effects pass on from dial to dial, and "
            "there are no others.",
            bullets(rules),
            f"This morning, {listed(shown)}.",
        ),
    )


def confounding(rng: Random, level: int) -> Draft | None:
    """Which one quantity, held equal, leaves the total effect of node 0 on node 1."""
    core = [(0, 1), (2, 0), (2, 1)] if level < 3 else [(0, 1), (2, 3), (2, 4), (3, 0), (4, 1)]
    size, arrows = _grown(rng, level, core)
    back_doors = [arrow for arrow in arrows if arrow[0] != 0]
    affected = downstream(arrows, [0])
    fair = [
        node
        for node in range(2, size)
        if node not in affected and not related(back_doors, 0, 1, node)
    ]
    question = (
        "The scientists want to measure the whole effect that {one} numbers have on {other} "
        "numbers, direct or indirect, without an experiment. They will compare {habitat}s that "
        "have equal numbers of one other kind. Which kind makes this a fair comparison?"
    )
    return _creature_draft(rng, size, arrows, fair, question)


def collider(rng: Random, level: int) -> Draft | None:
    """Which one quantity, held equal, makes the unrelated nodes 0 and 1 related."""
    core = [(0, 2), (1, 2)] if level < 3 else [(0, 3), (3, 2), (1, 2), (2, 4)]
    size, arrows = _grown(rng, level, core)
    if related(arrows, 0, 1):
        return None
    linking = [node for node in range(2, size) if related(arrows, 0, 1, node)]
    question = (
        "Across all the {habitat}s, {one} numbers tell you nothing about {other} numbers. The "
        "scientists now look only at {habitat}s that have equal numbers of one other kind, and "
        "find that the two are related there. Which kind could it be?"
    )
    return _creature_draft(rng, size, arrows, linking, question)


def _on(state: bool) -> str:
    return "on" if state else "off"


def _chain(rng: Random, start: int, end: int, steps: int) -> list[Arrow]:
    nodes = [start, *sorted(rng.sample(range(start + 1, end), steps - 1)), end]
    return list(pairwise(nodes))


def _grown(rng: Random, level: int, core: Sequence[Arrow]) -> tuple[int, list[Arrow]]:
    """Add arrows to a core, making no cycle, each at the possible option that has fewest."""
    size, extra = NODES_AND_EXTRA_ARROWS[level]
    arrows = list(core)
    while len(arrows) < len(core) + extra:
        ends = [node for arrow in arrows for node in arrow]
        node, other = min(range(2, size), key=ends.count), rng.randrange(size)
        cause, effect = rng.choice(((node, other), (other, node)))
        if (cause, effect) not in arrows and cause not in downstream(arrows, [effect]):
            arrows.append((cause, effect))
    return size, arrows


def _creature_draft(
    rng: Random, size: int, arrows: Sequence[Arrow], right: Sequence[int], question: str
) -> Draft | None:
    wrong = [node for node in range(2, size) if node not in right]
    if not right:
        return None
    answer = rng.choice(right)
    # Foils are named exactly as often as the answer, which would otherwise be named most.
    ends = [node for arrow in arrows for node in arrow]
    alike = [node for node in wrong if ends.count(node) == ends.count(answer)]
    if len(alike) < 3 or len(set(ends)) < size:
        return None
    kinds, habitat = rng.sample(CREATURES, size), rng.choice(HABITATS)
    lines = [
        f"{kinds[cause].capitalize()}s affect {kinds[effect]}s."
        for cause, effect in rng.sample(arrows, len(arrows))
    ]
    return choice_draft(
        rng,
        question.format(one=kinds[0], other=kinds[1], habitat=habitat),
        f"{kinds[answer].capitalize()}s",
        [f"{kinds[node].capitalize()}s" for node in rng.sample(alike, 3)],
        context=paragraphs(ASSUMPTIONS.format(habitat=habitat), bullets(lines)),
    )


FAMILIES = (intervention, counterfactual, confounding, collider)
