"""All that respondents are asked, as one value: it can be edited and previewed without storing
anything, and then stored at once. So rows can change places, and swap their names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction

from items.banks import entries_of
from items.models import ItemSet, SetEntry
from studies import design
from studies.design import Slot
from studies.keys import take_keys
from studies.models import Arm, Block, Protocol, Study
from studies.protocol import steps
from studies.protocol.presets import PRESETS, preset
from studies.rights import Right
from studies.setting_fields import Values, checked_values, values_of
from studies.suitability import check_block
from studies.team import Actor, require
from tablefiles.errors import InputError
from yoked.workflows.design.arms import arm_settings, set_arm
from yoked.workflows.design.participation import set_participant_rules
from yoked.workflows.design.studies import (
    BLOCK,
    STUDY,
    change_study,
    fault_in_row,
    record_changes,
    redesign,
)


@dataclass(frozen=True)
class PlannedBlock:
    item_set: ItemSet
    protocol: str
    settings: Values


@dataclass(frozen=True)
class Outline:
    instructions: str
    protocols: Mapping[str, steps.Protocol]  # the study's own, and each preset as it words it
    blocks: Sequence[PlannedBlock]
    arms: Sequence[Values]

    def slots(self) -> list[Slot]:
        """Its rows are unsaved, and have ids below zero, in their order."""
        rows: dict[str, Protocol] = {}
        slots = []
        for number, planned in enumerate(self.blocks, -len(self.blocks)):
            rules = preset(planned.protocol, self.protocols)
            block = Block(pk=number, item_set=planned.item_set, **planned.settings)
            block.protocol = rows.setdefault(rules.name, _unsaved(rules, -len(rows) - 1))
            by_need: dict[object, Protocol] = {}
            for entry in entries_of(planned.item_set):
                need = (entry.protocol, entry.scoring, entry.follow_ups)
                if need not in by_need:
                    own = design.protocol_for(entry, rules, self.protocols)
                    by_need[need] = rows.setdefault(own.name, _unsaved(own, -len(rows) - 1))
                slots.append(Slot(block, entry, by_need[need]))
        return slots

    def unsaved_arms(self) -> list[Arm]:
        arms = []
        for given in self.arms:
            rules = self.protocols.get(given["protocol"])
            arms.append(Arm(**{**given, "protocol": rules and _unsaved(rules, 0)}))
        return arms


def _unsaved(rules: steps.Protocol, pk: int) -> Protocol:
    row = Protocol(pk=pk, name=rules.name)
    row.rules = rules
    return row


def outline_of(study: Study) -> Outline:
    """Blocks of imported results are no part of it."""
    blocks = [
        PlannedBlock(block.item_set, block.protocol.name, values_of(block, BLOCK))
        for block in study.blocks.select_related("item_set__bank", "protocol")
        if block.protocol
    ]
    arms = [arm_settings(arm) for arm in study.arms.select_related("protocol")]
    return Outline(study.instructions, design.protocols_of(study), blocks, arms)


def set_outline(user: Actor, study: Study, new: Outline, for_people: Values | None = None) -> None:
    """Together with any changed rules `for_people`. A refusal of one block or arm is a RowError."""
    same_trials = replace(outline_of(study), instructions=new.instructions) == new
    with transaction.atomic() if same_trials else redesign(user, study):
        if same_trials:
            change_study(user, study, {"instructions": new.instructions})
        else:
            _store_outline(user, design.lock_study(study), new)
        if for_people:
            set_participant_rules(user, study, for_people)


def _store_outline(user: Actor, study: Study, new: Outline) -> None:
    old = outline_of(study)
    changed = [name for name in vars(new) if getattr(new, name) != getattr(old, name)]
    if "instructions" in changed:
        checked_values({"instructions": new.instructions}, STUDY)
    _store_instructions(study, new.instructions)
    study.arms.all().delete()
    if {"blocks", "protocols"} & set(changed):
        own = [rules for name, rules in new.protocols.items() if name not in PRESETS]
        study.protocols.set(map(design.stored_protocol, own))
        _replace_blocks(user, study, new)
    # Storing a block may add a paragraph about its items, which is wanted only if they are new.
    if {b.item_set for b in new.blocks} <= {b.item_set for b in old.blocks}:
        _store_instructions(study, new.instructions)
    for row, given in enumerate(new.arms):
        with fault_in_row("arms", row):
            set_arm(user, Arm(study=study), given, new.protocols, logged=False)
    record_changes(user, study, "the design", changed)


def _store_instructions(study: Study, instructions: str) -> None:
    study.instructions = instructions
    study.save(update_fields=["instructions"])


def _replace_blocks(user: Actor, study: Study, new: Outline) -> None:
    """The old blocks go last, so that items which stay keep the study's own keys."""
    old = list(study.blocks.exclude(protocol=None).values_list("pk", flat=True))
    for row, planned in enumerate(new.blocks):
        require(user, Right.READ, planned.item_set.bank)
        with fault_in_row("blocks", row):
            settings: dict[str, Any] = checked_values(planned.settings, BLOCK)
            block = Block(study=study, item_set=planned.item_set, **settings)
            rules = preset(planned.protocol, new.protocols)
            check_block(design.save_block(block, rules, new.protocols))
    study.blocks.filter(pk__in=old).delete()
    take_keys(study)


def ask_as_in(user: Actor, study: Study, source: Study) -> None:
    """Give each block the steps that its items have in another study, and take that study's
    wording and instructions, so that the answers of the two can be compared."""
    require(user, Right.READ, source)
    own, theirs = outline_of(study), outline_of(source)
    if not theirs.blocks:
        raise InputError(f"“{source}” has only imported results, and so no steps to take.")

    def shared(one: PlannedBlock, other: PlannedBlock) -> int:
        versions = other.item_set.entries.values("version")
        return SetEntry.objects.filter(item_set=one.item_set, version__in=versions).count()

    blocks = []
    for block in own.blocks:
        most, _, like = max((shared(block, b), -n, b) for n, b in enumerate(theirs.blocks))
        blocks.append(replace(block, protocol=like.protocol) if most else block)
    protocols = {**own.protocols, **design.wordings_of(source), **design.own_protocols(source)}
    set_outline(user, study, Outline(theirs.instructions, protocols, blocks, own.arms))
