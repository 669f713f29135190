"""Planning questions: a robot is part-way through stacking blocks when someone interferes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from random import Random

from items.battery.generated.drafts import (
    COLOURS,
    NAMES,
    Draft,
    bullets,
    choice_draft,
    number_draft,
    paragraphs,
)

TABLE = -1
State = tuple[int, ...]
"""For each block, the block that it rests on, or `TABLE`."""
Move = tuple[int, int]
"""A block and where it is put."""


def random_state(rng: Random, blocks: int) -> State:
    state, below = [TABLE] * blocks, TABLE
    for block in rng.sample(range(blocks), blocks):
        state[block] = below if rng.random() < 0.7 else TABLE
        below = block
    return tuple(state)


def stacks(state: State) -> list[list[int]]:
    """Each stack from bottom to top."""
    piles = [[block] for block, below in enumerate(state) if below == TABLE]
    for pile in piles:
        while pile[-1] in state:
            pile.append(state.index(pile[-1]))
    return piles


def legal_moves(state: State) -> list[Move]:
    tops = [block for block in range(len(state)) if block not in state]
    return [(top, to) for top in tops for to in (*tops, TABLE) if to not in (top, state[top])]


def moved(state: State, move: Move) -> State:
    block, to = move
    return (*state[:block], to, *state[block + 1 :])


def swapped(state: State, one: int, other: int) -> State:
    """The state in which two blocks have traded places."""
    trade = {one: other, other: one}
    below = (state[trade.get(block, block)] for block in range(len(state)))
    return tuple(trade.get(block, block) for block in below)


def works(state: State, plan: Sequence[Move], goal: State) -> bool:
    """Simulate a plan. A move already made is let through, so no foil fails by that alone."""
    for block, to in plan:
        if state[block] != to and (block in state or (to != TABLE and to in state)):
            return False
        state = moved(state, (block, to))
    return state == goal


def some_plan(state: State, goal: State) -> list[Move]:
    """A sensible plan, though not always the shortest."""
    plan = []
    while state != goal:
        plan.append(next(_useful_moves(state, goal)))
        state = moved(state, plan[-1])
    return plan


def fewest_moves(state: State, goal: State) -> int:
    if state == goal:
        return 0
    return 1 + min(fewest_moves(moved(state, move), goal) for move in _useful_moves(state, goal))


def _useful_moves(state: State, goal: State) -> Iterator[Move]:
    """A move to a final position if there is one, which is always best; else moves to the table."""
    loose = [b for b in range(len(state)) if b not in state and not _settled(state, goal, b)]
    for block in loose:
        to = goal[block]
        if to == TABLE or (to not in state and _settled(state, goal, to)):
            yield block, to
            return
    yield from ((block, TABLE) for block in loose if state[block] != TABLE)


def _settled(state: State, goal: State, block: int) -> bool:
    while block != TABLE:
        if state[block] != goal[block]:
            return False
        block = state[block]
    return True


BLOCKS = {1: 4, 2: 5, 3: 5, 4: 6, 5: 7}
MOVES_MADE = {1: 1, 2: 1, 3: 2, 4: 2, 5: 3}
MOVES_LEFT = {1: (2, 3), 2: (3, 4), 3: (4, 5), 4: (5, 7), 5: (7, 9)}
SOUND_OPENINGS = {1: 1, 2: 2, 3: 2, 4: 3, 5: 3}
"""How many of the four plans, at least, begin with a move that is allowed."""
RULES = (
    "A robot stacks coloured blocks. In one move it takes a block with nothing on it, and puts it "
    "on the table or on another block with nothing on it. The table always has room, and it does "
    "not matter where on the table a stack stands."
)


@dataclass(frozen=True)
class Stacking:
    """A stacking job, up to the moment of the interruption."""

    colours: Sequence[str]
    start: State
    goal: State
    made: Sequence[Move]

    @property
    def now(self) -> State:
        return reduce(moved, self.made, self.start)


def repair(rng: Random, level: int) -> Draft | None:
    """Choose the plan that works after two blocks are swapped.

    One option is the robot's own plan. The others, just as long, are each right for one swap and
    wrong for the rest. Which swap happened is drawn last, so the options do not give it away.
    """
    job = _stacking(rng, level)
    now = job.now
    states, plans, swaps = [now], [some_plan(now, job.goal)], []
    pairs = list(combinations(range(len(now)), 2))
    for pair in rng.sample(pairs, len(pairs)):
        state = swapped(now, *pair)
        plan = some_plan(state, job.goal)
        if len(plan) != len(plans[0]) or any(
            works(state, other_plan, job.goal) or works(other_state, plan, job.goal)
            for other_state, other_plan in zip(states, plans, strict=True)
        ):
            continue
        states.append(state)
        plans.append(plan)
        swaps.append(pair)
        if len(swaps) == 3:
            break
    else:
        return None
    happened = rng.randrange(3)
    allowed = legal_moves(states[happened + 1])
    if sum(plan[0] in allowed for plan in plans) < SOUND_OPENINGS[level]:
        return None
    options = [_moves_text(job, plan).capitalize() for plan in plans]
    answer = options.pop(happened + 1)
    one, other = (job.colours[block] for block in swaps[happened])
    event = f"swaps {one} and {other}, so that each is where the other was"
    question = "Which plan now reaches the goal, with every move allowed?"
    return choice_draft(rng, question, answer, options, context=_story(rng, job, event))


def fewest(rng: Random, level: int) -> Draft | None:
    """Count the moves of the shortest plan after a change that alters that count."""
    job = _stacking(rng, level)
    change = rng.choice(legal_moves(job.now))
    answer = fewest_moves(moved(job.now, change), job.goal)
    if answer in (0, fewest_moves(job.now, job.goal)):
        return None
    question = "From here, what is the smallest number of moves that reaches the goal?"
    event = f"moves {_moves_text(job, [change])}"
    return number_draft(question, answer, context=_story(rng, job, event))


def _stacking(rng: Random, level: int) -> Stacking:
    least, most = MOVES_LEFT[level]
    while True:
        start, goal = (random_state(rng, BLOCKS[level]) for _ in range(2))
        plan = some_plan(start, goal)
        if least <= len(plan) - MOVES_MADE[level] <= most:
            return Stacking(
                rng.sample(COLOURS, BLOCKS[level]), start, goal, plan[: MOVES_MADE[level]]
            )


def _story(rng: Random, job: Stacking, event: str) -> str:
    return paragraphs(
        RULES,
        "The stacks at the start, each from bottom to top:",
        _stacks_text(job, job.start),
        "The goal, each stack from bottom to top:",
        _stacks_text(job, job.goal),
        f"The robot moves {_moves_text(job, job.made)}.",
        f"Then {rng.choice(NAMES)} walks past and {event}.",
    )


def _stacks_text(job: Stacking, state: State) -> str:
    return bullets(", ".join(job.colours[b] for b in pile) for pile in stacks(state))


def _moves_text(job: Stacking, moves: Sequence[Move]) -> str:
    return ", then ".join(
        f"{job.colours[block]} onto {'the table' if to == TABLE else job.colours[to]}"
        for block, to in moves
    )


FAMILIES = (repair, fewest)
