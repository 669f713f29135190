"""Store a study's design: its blocks, their protocols and its cohorts."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from django.db import transaction

from items.banks import entries_of, freeze
from items.models import ItemSet, SetEntry
from items.spec import Role, Scoring
from studies.keys import study_keys, take_keys
from studies.models import Block, Cohort, Protocol, Study
from studies.protocol import steps
from studies.protocol.fields import CONFIDENCE
from studies.protocol.presets import preset
from studies.trial_table.values import POOLED_COHORTS, Kind
from tablefiles.errors import InputError
from tablefiles.limits import MAX_NAME_LENGTH

Match = tuple[str, str, int | None]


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
    check_deliverable(block.item_set)
    freeze(block.item_set)
    block.protocol = stored_protocol(rules)
    block.save()
    take_keys(block.study, keys_like)
    needs = block.item_set.entries.order_by().values_list("protocol", "scoring").distinct()
    names = {_needed_preset(named, scoring, rules) for named, scoring in needs} - {""}
    block.item_protocols.set(
        stored_protocol((wordings or {}).get(n) or preset(n)) for n in sorted(names)
    )
    return block


def check_not_frozen(study: Study) -> None:
    if study.frozen:
        raise InputError(f"Study {study.slug} has begun, so its blocks cannot change.")


def wordings_of(study: Study) -> dict[str, steps.Protocol]:
    """By name, the protocols as this study words them, which its later blocks follow."""
    used = (
        protocol
        for block in study.blocks.select_related("protocol")
        for protocol in (block.protocol, *block.item_protocols.all())
    )
    return {protocol.name: protocol.rules for protocol in used if protocol}


def check_deliverable(item_set: ItemSet) -> None:
    if item_set.stubs:
        raise InputError(f"{item_set} comes from imported results and has no text to show.")
    for name in item_set.entries.order_by().values_list("protocol", flat=True).distinct():
        if name:
            preset(name)


def lock_study(study: Study) -> Study:
    """The study's present row, held until the transaction ends. Whoever changes its design, its
    keys or its stored grades takes this lock before any other. Nobody who answers waits for it."""
    return Study.objects.select_for_update(no_key=True).get(pk=study.pk)


def slots_of(study: Study) -> list[Slot]:
    blocks = study.blocks.select_related("item_set", "protocol")
    return [slot for block in blocks for slot in slots_of_block(block)]


def slots_of_block(block: Block) -> list[Slot]:
    special = {protocol.name: protocol for protocol in block.item_protocols.all()}
    slots = []
    for entry in entries_of(block.item_set):
        protocol = block.protocol
        if protocol and (name := _needed_preset(entry.protocol, entry.scoring, protocol.rules)):
            protocol = special[name]
        slots.append(Slot(block, entry, protocol))
    return slots


def deliverable_slots(study: Study, kind: Kind) -> list[Slot]:
    """What one respondent gets. An item that two blocks ask in the same way is asked once."""
    slots: dict[Match, Slot] = {}
    for slot in slots_of(study):
        if slot.protocol and (kind is Kind.MODEL or slot.for_people):
            slots.setdefault(slot.match, slot)
    return list(slots.values())


def design_warnings(study: Study) -> list[str]:
    """Where a protocol does not suit its items."""
    unanswerable = set(study_keys(study).filter(answerable=False).values_list("version", flat=True))
    found: Counter[str] = Counter()
    for slot in deliverable_slots(study, Kind.MODEL):
        assert slot.protocol is not None
        rules, version = slot.protocol.rules, slot.entry.version
        if slot.entry.role != Role.SCORED:
            continue
        for need in (step.definition.need for step in rules.steps):
            if need and not need.met(version.stimulus):
                found[need.warning.replace("{protocol}", rules.name)] += 1
        if version.pk in unanswerable and not any(step.opt_outs for step in rules.steps):
            found[f"are unanswerable, but {rules.name} offers no way to say so"] += 1
    return [f"{count:,} item(s) {problem}." for problem, count in found.items()]


def check_cohort_name(name: str) -> None:
    if not name.strip() or len(name) > MAX_NAME_LENGTH:
        raise InputError(f"A cohort's name needs from 1 to {MAX_NAME_LENGTH} characters.")
    if name.strip().lower() in POOLED_COHORTS:
        raise InputError(f"“{name}” is the name that results give to pooled cohorts.")


def check_free_cohort_name(study: Study, name: str) -> None:
    check_cohort_name(name)
    if study.cohorts.filter(name=name.strip()).exists():
        raise InputError(f"Study {study.slug} has a cohort called “{name}” already.")


def create_cohort(study: Study, name: str, kind: Kind, *, simulated: bool = False) -> Cohort:
    check_free_cohort_name(study, name)
    return study.cohorts.create(name=name.strip(), kind=kind, simulated=simulated)


def _needed_preset(named: str, scoring: str, rules: steps.Protocol) -> str:
    """The preset that an item needs in place of its block's protocol, or ""."""
    if not named and scoring == Scoring.CALIBRATION:
        return "" if rules.asks(CONFIDENCE) else "confidence"
    return "" if named == rules.name else named
