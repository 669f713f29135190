"""Store a study's design: its blocks, their protocols and its cohorts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from django.db import transaction

from items.banks import entries_of, freeze
from items.models import ItemSet, SetEntry, named_values
from items.spec import FACTOR, ItemSpec, Scoring
from studies.keys import take_keys
from studies.models import Arm, Block, Cohort, Protocol, Study
from studies.protocol import steps
from studies.protocol.fields import CONFIDENCE
from studies.protocol.presets import PRESETS, preset, with_follow_ups
from studies.trial_table.values import POOLED_COHORTS, Kind
from tablefiles.errors import InputError
from tablefiles.limits import MAX_NAME_LENGTH

Match = tuple[str, str, int | None]
NOISY_EVIDENCE = (
    "Some questions show evidence that came about by chance, and it can mislead. "
    "Choose the likelier answer. Even the best choice will sometimes turn out wrong."
)
"""Added to the instructions of a study that has such items, for people and models alike."""
_NEEDS = ("protocol", "scoring", "follow_ups")


@dataclass(frozen=True)
class Slot:
    """One item as a study gives it."""

    block: Block
    entry: SetEntry
    protocol: Protocol | None  # None for a stub

    @property
    def match(self) -> Match:
        """Answers are comparable when the item's id, its wording and the protocol are the same."""
        version = self.entry.version
        return version.item.external_id, version.digest, self.protocol.pk if self.protocol else None

    @property
    def for_people(self) -> bool:
        return not (self.block.models_only or self.entry.models_only)

    @property
    def factors(self) -> dict[str, str]:
        return factor_levels(self.block, self.entry)


def factor_levels(block: Block, item: SetEntry | ItemSpec) -> dict[str, str]:
    """The item's level of each of its own factors, and of those that its block names."""
    columns = dict(item.columns).items()
    own = {name.removeprefix(FACTOR): text for name, text in columns if name.startswith(FACTOR)}
    values = named_values(item) if block.factors else {}
    named = (name for name in block.factors if name in values)
    return own | {name.removeprefix(FACTOR): values[name] for name in named}


def find_study(slug: str) -> Study:
    study = Study.objects.filter(slug=slug).first()
    if study is None:
        known = ", ".join(Study.objects.values_list("slug", flat=True)[:20])
        raise InputError(f"There is no study “{slug}”. Studies: {known or 'none yet'}.")
    return study


def stored_protocol(rules: steps.Protocol) -> Protocol:
    defaults = {"name": rules.name, "definition": rules.definition()}
    return Protocol.objects.get_or_create(digest=rules.digest(), defaults=defaults)[0]


@transaction.atomic
def save_block(
    block: Block,
    rules: steps.Protocol,
    wordings: Mapping[str, steps.Protocol] | None = None,
    keys_like: Study | None = None,
) -> Block:
    """Store a block with every protocol that its items need: from `wordings`, or the presets.
    The study takes their keys from the study `keys_like`, or from the bank."""
    check_not_frozen(lock_study(block.study))
    known = {**PRESETS, **(wordings or {})}
    check_deliverable(block.item_set, known)
    freeze(block.item_set)
    block.protocol = stored_protocol(rules)
    block.save()
    take_keys(block.study, keys_like)
    needed = []
    entries = block.item_set.entries.order_by()
    for asked, scoring, follow_ups in entries.values_list(*_NEEDS).distinct():
        if name := _needed_preset(asked, scoring, rules):
            own = known[name]
            needed += [own, with_follow_ups(own, rules)] if follow_ups else [own]
    block.item_protocols.set(map(stored_protocol, sorted(needed, key=lambda each: each.name)))
    if entries.filter(ideal__gt=0).exists():
        _add_instruction(block.study, NOISY_EVIDENCE)
    return block


def _add_instruction(study: Study, paragraph: str) -> None:
    study.refresh_from_db(fields=["instructions"])
    if paragraph not in study.instructions:
        study.instructions = "\n\n".join(filter(None, [study.instructions, paragraph]))
        study.save(update_fields=["instructions"])


def check_not_frozen(study: Study) -> None:
    if study.frozen:
        raise InputError(f"Study {study.slug} has begun, so its blocks cannot change.")


def wordings_of(study: Study) -> dict[str, steps.Protocol]:
    """By name, the presets as this study words them, which its later blocks follow."""
    used = (
        protocol
        for block in study.blocks.select_related("protocol")
        for protocol in (block.protocol, *block.item_protocols.all())
    )
    of_arms = (arm.protocol for arm in study.arms.select_related("protocol"))
    return {each.name: each.rules for each in (*of_arms, *used) if each and each.name in PRESETS}


def own_protocols(study: Study) -> dict[str, steps.Protocol]:
    return {protocol.name: protocol.rules for protocol in study.protocols.order_by("name")}


def protocols_of(
    study: Study, wordings: Mapping[str, steps.Protocol] | None = None
) -> dict[str, steps.Protocol]:
    """All that its blocks and arms can choose from. A preset is worded as in `wordings`, or else
    as the study words it already."""
    return {**PRESETS, **wordings_of(study), **(wordings or {}), **own_protocols(study)}


def check_deliverable(item_set: ItemSet, known: Mapping[str, steps.Protocol] = PRESETS) -> None:
    if item_set.stubs:
        raise InputError(f"{item_set} comes from imported results and has no text to show.")
    for name in item_set.entries.order_by().values_list("protocol", flat=True).distinct():
        if name:
            preset(name, known)


def lock_study(study: Study) -> Study:
    """The study's present row, held until the transaction ends. Whoever changes its design, its
    keys or its stored grades takes this lock before any other. Nobody who answers waits for it."""
    return Study.objects.select_for_update(no_key=True).get(pk=study.pk)


def slots_of(study: Study) -> list[Slot]:
    blocks = study.blocks.select_related("item_set", "protocol")
    return [slot for block in blocks for slot in slots_of_block(block)]


def slots_of_block(block: Block) -> list[Slot]:
    protocol_of = protocols_in(block)
    return [
        Slot(block, entry, protocol_of(entry.protocol, entry.scoring, entry.follow_ups))
        for entry in entries_of(block.item_set)
    ]


def protocols_in(block: Block) -> Callable[[str, str, bool], Protocol | None]:
    """What gives an item's protocol in this block, from its protocol, scoring and follow_ups."""
    own, special = block.protocol, {each.name: each for each in block.item_protocols.all()}

    def protocol_of(asked: str, scoring: str, follow_ups: bool) -> Protocol | None:
        if not (own and (name := _needed_preset(asked, scoring, own.rules))):
            return own
        followed = special.get(f"{name} + {own.name}") if follow_ups else None
        return followed or special[name]

    return protocol_of


def protocol_for(
    entry: SetEntry, rules: steps.Protocol, known: Mapping[str, steps.Protocol] = PRESETS
) -> steps.Protocol:
    """What an item would get in a block with this protocol. Nothing need be stored."""
    if not (name := _needed_preset(entry.protocol, entry.scoring, rules)):
        return rules
    return with_follow_ups(preset(name, known), rules) if entry.follow_ups else preset(name, known)


def deliverable_slots(study: Study, kind: Kind) -> list[Slot]:
    """What one respondent gets. An item that two blocks ask in the same way is asked once."""
    slots: dict[Match, Slot] = {}
    for slot in slots_of(study):
        if slot.protocol and (kind is Kind.MODEL or slot.for_people):
            slots.setdefault(slot.match, slot)
    return list(slots.values())


def arms_of(study: Study) -> Sequence[Arm | None]:
    """A study without arms has one way of asking, for which None stands."""
    arms: list[Arm | None] = [*study.arms.select_related("protocol")]
    return arms or [None]


def in_arm(slots: Sequence[Slot], arm: Arm | None) -> list[Slot]:
    if not (arm and arm.protocol):
        return list(slots)
    return [replace(s, protocol=protocol_in_arm(s.block, s.protocol, arm)) for s in slots]


def protocol_in_arm(block: Block, protocol: Protocol | None, arm: Arm | None) -> Protocol | None:
    """The arm's protocol in place of a block's own. An item that needs another keeps that."""
    if arm and protocol and protocol.pk == block.protocol_id and arm.replaces(protocol.name):
        return arm.protocol
    return protocol


def check_cohort_name(name: str) -> None:
    if not name.strip() or len(name) > MAX_NAME_LENGTH:
        raise InputError(f"A cohort's name needs from 1 to {MAX_NAME_LENGTH} characters.")
    if name.strip().lower() in POOLED_COHORTS:
        raise InputError(f"“{name}” is the name that results give to pooled cohorts.")


def check_free_cohort_name(study: Study, name: str) -> None:
    check_cohort_name(name)
    if study.cohorts.filter(name=name.strip()).exists():
        raise InputError(f"The study has a group or a model called “{name}” already.")


def create_cohort(study: Study, name: str, kind: Kind, *, simulated: bool = False) -> Cohort:
    check_free_cohort_name(study, name)
    return study.cohorts.create(name=name.strip(), kind=kind, simulated=simulated)


def _needed_preset(asked: str, scoring: str, rules: steps.Protocol) -> str:
    """The preset that an item needs in place of its block's protocol, or ""."""
    if not asked and scoring == Scoring.CALIBRATION:
        return "" if rules.asks(CONFIDENCE) else "confidence"
    return "" if asked == rules.name else asked
