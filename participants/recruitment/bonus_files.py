"""Work out what people have earned, and put each person into one file to pay from."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from decimal import Decimal

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from participants.models import Enrolment
from participants.recruitment.bonus_terms import RULES, paid_slots, rounded, suited_slots
from participants.recruitment.models import Bonus, BonusFile, BonusScheme, LeftOut, completers
from participants.recruitment.recruiters import recruiters
from studies.design import arms_of, lock_study
from studies.models import Study
from studies.rewards import Rule, reward, share_earned
from studies.trial_table.items import table_items
from studies.trial_table.stored import trial_rows
from studies.trial_table.table import TrialRow
from studies.trial_table.values import Kind
from tablefiles.errors import InputError


@dataclass(frozen=True)
class Earning:
    enrolment: Enrolment
    amount: Decimal | None  # None while one of their answers has no grade
    trials: int
    filed: Decimal  # what a file that fell short of the terms has for them
    maximum: Decimal  # the largest bonus: today's, or that of the earlier file

    @property
    def left_out(self) -> LeftOut | None:
        return getattr(self.enrolment, "left_out", None)

    @property
    def due(self) -> Decimal:
        """What the next file would pay them."""
        return Decimal(0) if self.left_out or self.amount is None else self.amount - self.filed


def earnings(scheme: BonusScheme) -> list[Earning]:
    """List everyone who has finished and whose bonus is not yet in a file, or not all of it."""
    study, rule = scheme.study, Rule(scheme.rule)
    # Listed before their rows are read, so that nobody is scored on a part of their answers.
    waiting = list(
        _unfiled(study).select_related("respondent__cohort", "recruit", "left_out").order_by("pk")
    )
    if not waiting:
        return []
    items = table_items(study)
    arms = {arm.name if arm else "": arm for arm in arms_of(study)}
    suited, paid = (
        {
            name: {items[slot.block.pk, slot.entry.pk].label for slot in slots(study, rule, arm)}
            for name, arm in arms.items()
        }
        for slots in (suited_slots, paid_slots)
    )
    anywhere = {label for labels in suited.values() for label in labels}
    rewards: dict[tuple[str, str], dict[str, Decimal | None]] = defaultdict(dict)
    for row in trial_rows(study):
        if row.kind is Kind.HUMAN and row.item in anywhere:
            rewards[row.cohort, row.respondent][row.item] = _reward(rule, row)

    short = Bonus.objects.filter(file__cohort__study=study, final=False)
    filed = {bonus.enrolment_id: (bonus.amount, bonus.maximum) for bonus in short}
    found = []
    for enrolment in waiting:
        own = rewards[enrolment.respondent.cohort.name, enrolment.respondent.name]
        own = {item: earned for item, earned in own.items() if item in suited[enrolment.arm]}
        counted = [earned for item, earned in own.items() if item in paid[enrolment.arm]]
        share = _share(rule, counted)
        if RULES[rule].exception and enrolment.pk <= scheme.last_without_exception:
            share = max(share, _share(rule, own.values()))
        earlier, maximum = filed.get(enrolment.pk, (Decimal(0), scheme.maximum))
        amount = None if None in counted else rounded(share * maximum, scheme.currency)
        if not earlier or amount is None or amount > earlier:
            found.append(Earning(enrolment, amount, len(counted), earlier, maximum))
    return found


def _reward(rule: Rule, row: TrialRow) -> Decimal | None:
    """An answer that arrived after its time-out may have had no confidence asked for. That was not
    withheld, so it earns what the time-out would have."""
    return Decimal(0) if rule is Rule.RLCR and row.confidence is None else reward(rule, row)


def _share(rule: Rule, rewards: Iterable[Decimal | None]) -> Decimal:
    graded = [earned for earned in rewards if earned is not None]
    return share_earned(rule, graded) if graded else Decimal(0)


def _unfiled(study: Study) -> QuerySet[Enrolment]:
    return completers().filter(respondent__cohort__study=study).exclude(bonuses__final=True)


@transaction.atomic
def leave_out(study: Study, respondent_ids: Collection[int]) -> None:
    """Keep these people out of every later file, until they are put back."""
    people = Enrolment.objects.filter(
        respondent__cohort__study=lock_study(study), respondent__in=respondent_ids
    )
    if people.filter(bonuses__final=True).exists():
        raise InputError("A file has been made with that person since you opened this page.")
    LeftOut.objects.bulk_create([LeftOut(enrolment=each) for each in people.filter(left_out=None)])


def put_back(study: Study, respondent_ids: Collection[int]) -> None:
    LeftOut.objects.filter(
        enrolment__respondent__cohort__study=study, enrolment__respondent__in=respondent_ids
    ).delete()


def make_bonus_files(scheme: BonusScheme) -> list[BonusFile]:
    """Make one file for each study on a service, and one for each other cohort."""
    due = [earning for earning in earnings(scheme) if earning.due]
    with transaction.atomic():
        # A colleague, or a double click, may have made a file or left someone out meanwhile.
        unfiled = _unfiled(lock_study(scheme.study)).filter(left_out=None)
        still_due = set(unfiled.values_list("pk", flat=True))
        groups: dict[tuple[int, str, str], list[Earning]] = defaultdict(list)
        for earning in due:
            if earning.enrolment.pk in still_due:
                groups[_payer(earning)].append(earning)
        if not groups:
            raise InputError("Nobody is owed a bonus that is not in a file already.")
        files = []
        for (cohort_id, recruiter, listed_as), group in groups.items():
            payer = {"cohort_id": cohort_id, "recruiter": recruiter, "listed_as": listed_as}
            file = BonusFile.objects.create(**payer, currency=scheme.currency)
            Bonus.objects.bulk_create(
                Bonus(file=file, enrolment=each.enrolment, amount=each.due, maximum=each.maximum)
                for each in group
            )
            files.append(file)
    return files


def _payer(earning: Earning) -> tuple[int, str, str]:
    recruit = getattr(earning.enrolment, "recruit", None)
    cohort_id = earning.enrolment.respondent.cohort_id
    if recruit and recruiters()[recruit.recruiter].currencies:
        return cohort_id, recruit.recruiter, recruit.listed_as
    return cohort_id, "", ""


@transaction.atomic
def discard(file: BonusFile) -> None:
    """Undo a file that nobody has downloaded, so that its amounts are worked out again."""
    lock_study(file.cohort.study)
    unseen = BonusFile.objects.select_for_update().filter(pk=file.pk, downloaded_at=None).first()
    if unseen is None:
        raise InputError("This file has been downloaded and may have been paid, so it stays.")
    # What later files added to its amounts becomes all that those people have been given.
    short = list(unseen.bonuses.filter(final=False).values_list("enrolment", flat=True))
    unseen.delete()
    Bonus.objects.filter(enrolment__in=short).update(final=False)


def payments(file: BonusFile) -> QuerySet[Bonus]:
    """List a file's lines. One of them can have been found to be a preview since it was made."""
    return file.bonuses.exclude(enrolment__left_out__preview=True).order_by("pk")


def download(file: BonusFile, username: str, *, again: bool = False) -> str:
    """Return the file's text: after the first time, only to someone who asks for it `again`."""
    text = _text(file)
    row = BonusFile.objects.filter(pk=file.pk)
    if row.filter(downloaded_at=None).update(downloaded_at=timezone.now(), downloaded_by=username):
        return text
    earlier = row.first()
    if earlier is None:
        raise InputError("A colleague has just discarded this file.")
    if not again:
        raise InputError(
            f"{earlier.downloaded_by} downloaded this file on "
            f"{earlier.downloaded_at:%Y-%m-%d at %H:%M} UTC. Paying it a second time would pay "
            "everyone in it twice. If it has not been paid, use Download again."
        )
    return text


def _text(file: BonusFile) -> str:
    # By person, never by submission: two people can arrive with one submission's id.
    payee = "enrolment__recruit__person_id" if file.recruiter else "enrolment__respondent__name"
    rows = list(payments(file).values_list(payee, "amount"))
    if not rows or not all(id for id, _ in rows):
        raise InputError("The ids of this file's people have been erased.")
    header, unit = f"participant,amount_{file.currency}\n", ""
    if file.service and not file.service_can_pay:
        unit = f"{file.currency} "  # the service would pay a bare number in its own currency
    elif file.service and not file.service.bonus_file_header:
        header = ""
    return header + "".join(f"{id},{unit}{rounded(due, file.currency)}\n" for id, due in rows)
