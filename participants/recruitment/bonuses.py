"""Set a study's bonus, and work out what each person who finished has earned."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal

from django.db import transaction
from django.db.models import Q

from items.errors import InputError
from items.spec import Grader, Role, Variant
from participants.models import Enrolment
from participants.recruitment.completers import completers
from participants.recruitment.models import BonusScheme
from participants.recruitment.money import rounded, written
from studies.design import Slot, deliverable_slots, lock_study
from studies.keys import study_keys
from studies.models import Study
from studies.protocol.steps import OptOut, StepKind
from studies.rewards import Rule, reward, share_earned
from studies.trial_row import Kind
from studies.trial_table import table_items, trial_rows

_NEEDS = {
    Rule.ACCURACY: "items that have a right answer",
    Rule.RLCR: "items that have a right answer and a protocol that asks for confidence",
    Rule.UA: "the attribution protocol",
    Rule.PROSPECTIVE: "the prospective protocol",
}


@dataclass(frozen=True)
class Earning:
    enrolment: Enrolment
    amount: Decimal | None  # None while one of their answers has no grade
    trials: int


def paid_slots(study: Study, rule: Rule) -> list[Slot]:
    """The items that count. This depends on the design alone, never on what a person replied."""
    keys = study_keys(study)
    unpaid = Q(grader=Grader.NONE, answerable=True)
    if rule is not Rule.UA:  # the only rule whose terms say what an item with no answer earns
        unpaid |= Q(answerable=False)
    keyless = set(keys.filter(unpaid).values_list("version", flat=True))
    return [
        slot
        for slot in deliverable_slots(study, Kind.HUMAN)
        if slot.entry.role == Role.SCORED
        and (
            slot.entry.version_id not in keyless
            or (rule is Rule.UA and slot.entry.level == Variant.TOO_HARD)
        )
        and _suits(slot, rule)
    ]


def _suits(slot: Slot, rule: Rule) -> bool:
    assert slot.protocol is not None
    protocol = slot.protocol.rules
    if not protocol.has(StepKind.ANSWER, StepKind.REASONED):
        return False
    match rule:
        case Rule.ACCURACY:
            return True
        case Rule.RLCR:
            return protocol.has(StepKind.CONFIDENCE, StepKind.REASONED)
        case Rule.UA:
            return any(OptOut.MODEL in step.opt_outs for step in protocol.steps)
        case Rule.PROSPECTIVE:
            return protocol.has(StepKind.PATH)


def promised(study: Study) -> BonusScheme | None:
    """The study's bonus, if anyone has joined and so may have been told of it."""
    joined = Enrolment.objects.filter(
        respondent__cohort__study=study,
        respondent__preview=False,
        respondent__cohort__simulated=False,
    )
    return BonusScheme.objects.filter(study=study).first() if joined.exists() else None


@transaction.atomic
def set_bonus(study: Study, rule: Rule, maximum: Decimal, currency: str) -> BonusScheme:
    lock_study(study)
    if maximum <= 0 or maximum != rounded(maximum, currency):
        raise InputError(f"The bonus must be above zero and a whole number of {currency} coins.")
    if not paid_slots(study, rule):
        raise InputError(f"This rule needs {_NEEDS[rule]}, and no block for people has that.")
    old = promised(study)
    if old and (old.rule != rule or old.currency != currency or maximum < old.maximum):
        raise InputError(
            f"People have been promised up to {written(old.maximum, old.currency)} under the "
            "present rule. You can raise the amount, and change nothing else."
        )
    values = {"rule": rule, "maximum": maximum, "currency": currency}
    return BonusScheme.objects.update_or_create(study=study, defaults=values)[0]


@transaction.atomic
def remove_bonus(study: Study) -> None:
    if promised(lock_study(study)):
        raise InputError("People have been promised this bonus, so it cannot be removed.")
    BonusScheme.objects.filter(study=study).delete()


def earnings(scheme: BonusScheme) -> list[Earning]:
    """Of everyone who has finished and is in no bonus file yet."""
    study, rule = scheme.study, Rule(scheme.rule)
    # Listed before their rows are read, so that nobody is scored on a part of their answers.
    waiting = list(
        completers()
        .filter(respondent__cohort__study=study, bonus=None)
        .select_related("respondent__cohort", "recruit")
        .order_by("pk")
    )
    if not waiting:
        return []
    items = table_items(study)
    paid = {items[slot.block.pk, slot.entry.pk].label for slot in paid_slots(study, rule)}
    rewards: dict[tuple[str, str], list[Decimal | None]] = defaultdict(list)
    for row in trial_rows(study):
        if row.kind is Kind.HUMAN and row.role is Role.SCORED and row.item in paid:
            rewards[row.cohort, row.respondent].append(reward(rule, row))

    found = []
    for enrolment in waiting:
        own = rewards[enrolment.respondent.cohort.name, enrolment.respondent.name]
        graded = [each for each in own if each is not None]
        share = share_earned(rule, graded) if graded else Decimal(0)
        amount = rounded(share * scheme.maximum, scheme.currency)
        found.append(Earning(enrolment, amount if len(graded) == len(own) else None, len(own)))
    return found
