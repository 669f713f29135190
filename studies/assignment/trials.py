"""Assign trials to a respondent: which items, in what order, with what option order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from django.db import transaction

from items.batches import batches
from items.spec import Role
from studies.assignment.advice import advises
from studies.design import Slot, arms_of, deliverable_slots, in_arm, stored_protocol
from studies.models import Arm, Block, Respondent, Study, Trial
from studies.protocol.option_order import draw_order, seeded_rank
from studies.sql import Prepared, copy_rows
from studies.trial_table.values import Kind

_BLOCKS = Prepared(lambda study: Block.objects.filter(study=study))


@transaction.atomic
def assign_trials(
    respondent: Respondent, repeats: int = 1, slots: Sequence[Slot] | None = None
) -> int:
    """Add the trials that the respondent lacks, and return how many. The study's seed, the
    cohort's name and the respondent's name decide every order.

    A model goes through the items in each arm in turn, and each such pass has the next repeat
    number. Its options are in the same order in every arm."""
    cohort = respondent.cohort
    if slots is None:
        slots = deliverable_slots(cohort.study, Kind(cohort.kind))
    sequence = in_own_order(respondent, slots)
    arms = arms_of(cohort.study) if cohort.kind == Kind.MODEL else [None]

    def times(slot: Slot) -> int:
        if cohort.kind == Kind.HUMAN or slot.entry.role != Role.SCORED:
            return 1
        return max(repeats, slot.entry.repeats)

    def missing(round: int, repeat: int) -> list[Slot]:
        due = [slot for slot in sequence if round <= times(slot)]
        if not before:
            return due
        assigned = set(respondent.trials.filter(repeat=repeat).values_list("block", "entry"))
        return [slot for slot in due if (slot.block.pk, slot.entry.pk) not in assigned]

    before, added = respondent.trials.count(), 0
    passes = product(range(1, max(map(times, sequence), default=0) + 1), arms)
    for repeat, (round, arm) in enumerate(passes, 1):
        for batch in batches(in_arm(missing(round, repeat), arm)):
            _store(respondent, batch, arm, before + added + 1, round, repeat)
            added += len(batch)
    if added and respondent.completed_at:
        respondent.completed_at = None
        respondent.save(update_fields=["completed_at"])
    return added


def in_own_order(respondent: Respondent, slots: Sequence[Slot]) -> list[Slot]:
    return _sequence(slots, _seed(respondent))


def store_first_trials(person: Respondent, in_order: Sequence[Slot], arm: Arm | None) -> None:
    """As `assign_trials`, for a person who has none."""
    _store(person, in_order, arm, first=1)


def slots_for_people(study: Study) -> Sequence[Slot]:
    """While a study is open its design is fixed, so each process reads that once an opening."""
    if study.state == Study.State.DRAFT:
        return deliverable_slots(study, Kind.HUMAN)
    blocks = [(each.pk, each.item_set_id, each.protocol_id) for each in _BLOCKS(study.pk)]
    return _fixed_slots(study, study.created_at, study.opened_at, *blocks)


@lru_cache(maxsize=8)
def _fixed_slots(study: Study, *identity: object) -> Sequence[Slot]:
    return tuple(deliverable_slots(study, Kind.HUMAN))


@dataclass(frozen=True)
class Allocation:
    """What a study does for each person who joins."""

    arms: tuple[Arm, ...]
    deals: bool
    takes_advice: bool


def allocation_of(study: Study) -> Allocation:
    """Read once an opening, as the slots are."""
    read = _allocation.__wrapped__ if study.state == Study.State.DRAFT else _allocation
    return read(study, study.created_at, study.opened_at)


@lru_cache(maxsize=64)
def _allocation(study: Study, *identity: object) -> Allocation:
    arms, blocks = tuple(study.arms.select_related("protocol")), _BLOCKS(study.pk)
    return Allocation(arms, any(b.deals for b in blocks), any(b.advice_from for b in blocks))


def _sequence(slots: Sequence[Slot], seed: str) -> list[Slot]:
    """Blocks in the study's order. Within one, items that share a protocol stay together, so that
    a person reads each set of instructions once: the block's own protocol first, practice first."""

    def rank(slot: Slot) -> tuple[int, bytes, bool, bytes]:
        own = slot.protocol is None or slot.protocol.pk == slot.block.protocol_id
        part = b"" if own else seeded_rank(seed, slot.protocol)
        item = seeded_rank(seed, slot.entry.version.item.external_id)
        return slot.block.pk, part, slot.entry.role != Role.PRACTICE, item

    return sorted(slots, key=rank)


def _seed(respondent: Respondent) -> str:
    cohort = respondent.cohort
    return f"{cohort.study.seed}/{cohort.name}/{respondent.name}"


def _store(
    respondent: Respondent,
    slots: Sequence[Slot],
    arm: Arm | None,
    first: int,
    round: int = 1,
    repeat: int = 1,
) -> None:
    seed = f"{_seed(respondent)}/{round}"
    parts = {(slot.block.pk, slot.protocol): slot for slot in slots}
    worded = {part: _protocol_id(respondent, slot, arm) for part, slot in parts.items()}
    rows = [
        (s.block.pk, s.entry.pk, worded[s.block.pk, s.protocol], position, _option_order(s, seed))
        for position, s in enumerate(slots, first)
    ]
    fields = ("block", "entry", "protocol", "position", "option_order")
    same = {"respondent": respondent.pk, "repeat": repeat, "arm": arm.name if arm else ""}
    copy_rows(Trial, fields, rows, **same, done=False)


def _protocol_id(respondent: Respondent, slot: Slot, arm: Arm | None) -> int | None:
    """A trial names the very wording that its respondent gets."""
    if slot.protocol is None:
        return None
    rules = arm.worded(slot.protocol.rules) if arm else slot.protocol.rules
    if advises(respondent.cohort, slot.block):
        rules = rules.before_advice()
    return slot.protocol.pk if rules == slot.protocol.rules else stored_protocol(rules).pk


def _option_order(slot: Slot, seed: str) -> str:
    version = slot.entry.version
    return draw_order(len(version.options), version.shuffle, f"{seed}/{version.item.external_id}")
