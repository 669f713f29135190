"""Deal each person an arm and their share of the items.

All of it follows from the person's seat: the lowest number, from 0, that nobody in their cohort
holds. So whoever takes a drop-out's seat gets the same arm, versions and sample.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import count, filterfalse, groupby
from math import lcm

from items.spec import Role
from studies.design import Slot
from studies.models import Arm, Block
from studies.protocol.option_order import seeded_rank


def arm_at(arms: Sequence[Arm], seed: str, seat: int) -> Arm:
    """Each round of seats has every arm once, in an order of its own."""
    round, place = divmod(seat, len(arms))
    return sorted(arms, key=lambda arm: seeded_rank(seed, round, arm.name))[place]


def free_seat(held: Iterable[int | None], arms: Sequence[Arm], seed: str) -> int:
    """Someone who comes back after their seat was given away shares it. They then count for the
    next free seat of their arm, or that arm would stay one ahead for good."""
    seats = Counter(seat for seat in held if seat is not None)
    shared = (seats - Counter(seats.keys())).elements() if len(arms) > 1 else ()
    ahead = Counter(arm_at(arms, seed, seat).name for seat in shared)
    for seat in filterfalse(seats.__contains__, count()):
        if not (ahead and ahead[arm := arm_at(arms, seed, seat).name]):
            break
        ahead[arm] -= 1
    return seat


def dealt(slots: Sequence[Slot], seed: int, turn: int = 0) -> list[Slot]:
    """One person's share of each block. `turn` counts the people before them in their arm."""
    given: list[Slot] = []
    for block, group in groupby(sorted(slots, key=lambda s: s.block.pk), lambda slot: slot.block):
        own = list(group)
        if block.deals:
            scored = _share(block, units_of(block, own), seed, turn)
            own = scored + [slot for slot in own if slot.entry.role != Role.SCORED]
        given += own
    return given


def units_of(block: Block, slots: Sequence[Slot]) -> list[list[Slot]]:
    """What a person gets one item of, or none."""
    if block.one_per_family:
        return scored_families(slots)
    return [[slot] for slot in slots if slot.entry.role == Role.SCORED]


def _share(block: Block, units: list[list[Slot]], seed: int, turn: int) -> list[Slot]:
    """People take their units in turn from an endless run of shuffled rounds. Each round brings a
    family's next version, and families start at different ones: a Latin square."""
    if not units:
        return []
    size = min(block.items_per_person or len(units), len(units))
    square = _spread_out(units, f"{seed}/square")
    # A new order only where a round ends with a person's share, or they could get a unit twice.
    order = _spread_out(units, f"{seed}/{turn * size // lcm(size, len(units))}")
    rows = {unit: row for row, unit in enumerate(square)}
    share = []
    for taken in range(turn * size, (turn + 1) * size):
        round, place = divmod(taken, len(units))
        versions = sorted(units[order[place]], key=lambda slot: (_cell(slot), slot.entry.position))
        many = len(units) >= len(versions)
        first = rows[order[place]] if many else rows[order[place]] * len(versions) // len(units)
        share.append(versions[(first + round) % len(versions)])
    return share


def _cell(slot: Slot) -> tuple[object, ...]:
    return sorted(slot.factors.items()), slot.entry.level


def _spread_out(units: list[list[Slot]], seed: str) -> list[int]:
    """Their positions, shuffled so that any stretch has each function and cell in proportion."""
    strata = defaultdict(list)
    for at, (first, *others) in enumerate(units):
        cell = () if others else tuple(sorted(first.factors.items()))
        drawn = seeded_rank(seed, first.entry.version.item.external_id)
        strata[first.entry.dimension, first.entry.function, cell].append((drawn, at))
    places = []
    for stratum, members in strata.items():
        start = seeded_rank(seed, stratum)[0] / 256
        places += [((n + start) / len(members), *each) for n, each in enumerate(sorted(members))]
    return [at for *_, at in sorted(places)]


def scored_families(slots: Sequence[Slot]) -> list[list[Slot]]:
    """The units that rotating forms are dealt in: items on one passage or problem stay together."""
    families: dict[tuple[int, str, int], list[Slot]] = defaultdict(list)
    for slot in slots:
        entry = slot.entry
        if entry.role == Role.SCORED:
            families[slot.block.pk, entry.family, 0 if entry.family else entry.pk].append(slot)
    return list(families.values())


def rotating_form(slots: Sequence[Slot], seed: int, forms: int, form: int) -> list[Slot]:
    """One of `forms` parts of the scored items, numbered from 1, with the attention checks and
    the practice that goes with it. Each function is spread over the forms as evenly as it goes."""

    def stratum(family: list[Slot]) -> tuple[int, str, str]:
        return family[0].block.pk, family[0].entry.dimension, family[0].entry.function

    def rank(family: list[Slot]) -> tuple[object, ...]:
        entry = family[0].entry
        drawn = seeded_rank(seed, entry.version.item.external_id)
        return stratum(family), -len(family), entry.level, drawn

    sizes: Counter[int] = Counter()
    shares: Counter[tuple[object, int]] = Counter()
    scored: list[Slot] = []
    for family in sorted(scored_families(slots), key=rank):
        group = stratum(family)
        *_, dealt = min((shares[group, each], sizes[each], each) for each in range(1, forms + 1))
        shares[group, dealt] += len(family)
        sizes[dealt] += len(family)
        if dealt == form:
            scored += family
    given = scored + [slot for slot in slots if slot.entry.role == Role.ATTENTION]
    parts = {(slot.block, slot.protocol) for slot in given}
    practice = (slot for slot in slots if slot.entry.role == Role.PRACTICE)
    return given + [slot for slot in practice if (slot.block, slot.protocol) in parts]
