"""A person's trials, which are stored when they leave the first instructions. Storing them would
be most of the work of joining, and a crowd joins at one moment but reads at its own pace."""

from collections.abc import Sequence
from itertools import groupby

from django.db import transaction

from items.spec import Role
from participants.models import Enrolment, study_rules
from studies.assignment.dealing import dealt, rotating_form
from studies.assignment.trials import (
    allocation_of,
    in_own_order,
    slots_for_people,
    store_first_trials,
)
from studies.design import Slot, in_arm
from studies.models import Arm, Respondent

Parts = Sequence[tuple[int, int, int]]
"""For each run of trials with one protocol: its first position, size and practice trials."""


def planned_trials(enrolment: Enrolment) -> list[Slot]:
    """What an admitted person is to be asked, in their order."""
    study = enrolment.respondent.cohort.study
    slots, forms = slots_for_people(study), study_rules(study).forms
    if enrolment.form and forms:
        slots = rotating_form(slots, study.seed, forms, enrolment.form)
    if enrolment.seat is not None:
        turn = enrolment.seat // (len(allocation_of(study).arms) or 1) // (forms or 1)
        slots = dealt(slots, study.seed, turn)
    return in_arm(in_own_order(enrolment.respondent, slots), arm_of(enrolment))


def arm_of(enrolment: Enrolment) -> Arm | None:
    if not enrolment.arm:
        return None
    arms = allocation_of(enrolment.respondent.cohort.study).arms
    return next(arm for arm in arms if arm.name == enrolment.arm)


def parts_of(planned: Sequence[Slot]) -> Parts:
    parts, first = [], 1
    for _, group in groupby(planned, key=lambda slot: (slot.block.pk, slot.protocol)):
        roles = [slot.entry.role for slot in group]
        parts.append((first, len(roles), roles.count(Role.PRACTICE)))
        first += len(roles)
    return parts


def begin_trials(enrolment: Enrolment) -> None:
    """Store all the person's trials, once, and note that they have read the first instructions.
    Their trials never change afterwards."""
    planned = planned_trials(enrolment)
    row = Enrolment.objects.filter(pk=enrolment.pk, briefed_at=0)
    with transaction.atomic():
        # An erasure takes this row first too, and must find all the trials or none.
        Respondent.objects.select_for_update(no_key=True).values("pk").get(
            pk=enrolment.respondent_id
        )
        if row.update(parts=parts_of(planned), briefed_at=1):
            store_first_trials(enrolment.respondent, planned, arm_of(enrolment))
