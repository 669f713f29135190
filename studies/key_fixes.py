"""Fix keys. A fix reaches the bank if the user may change it, and the studies that they may change.
Other studies keep their keys until their own team adopts the bank's.

`user` is None on the command line, which may change everything.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from items.banks import BankChange, keys_alone, store_items
from items.batches import batches
from items.builtin import is_built_in
from items.keys import add_study_keys, set_keys
from items.models import AnswerKey, Bank, ItemVersion
from items.spec import ItemSpec, Key
from studies import team
from studies.design import lock_study
from studies.grading import Regrading, grades_behind, regrade, regrade_soon
from studies.keys import differing_keys, study_keys, use_keys
from studies.models import Right, Study, StudyKey
from studies.protocol.fields import ANSWER
from studies.team import banks_for
from tablefiles.errors import InputError

MOST_REGRADED_AT_ONCE = 5000
"""In a request. The background regrades a study that has more answers to a changed key."""


@dataclass
class KeyFix:
    """What a fix came to."""

    regrading: Regrading = field(default_factory=Regrading)
    others: int = 0  # studies that the user may not change, and that keep another key

    def summary(self) -> str:
        if not self.others:
            return self.regrading.summary()
        return (
            f"{self.regrading.summary()} Studies that you may not change ({self.others:,}) keep "
            "their own key. Their teams are shown that the bank's differs, and can adopt it."
        )


def changeable_studies(user: Any) -> QuerySet[Study]:
    return Study.objects.for_user(user, Right.CHANGE) if user else Study.objects.all()


def may_change_bank(user: Any, bank_id: int) -> bool:
    return user is None or banks_for(user, Right.CHANGE).filter(pk=bank_id).exists()


@transaction.atomic
def store_items_as(user: Any, slug: str, specs: Sequence[ItemSpec], **options: Any) -> BankChange:
    """A new bank becomes the user's. Into another's bank, a file can only fix the keys of the
    user's own studies. Once this is committed, pass the change's `new_keys` to `apply_keys`."""
    bank = Bank.objects.filter(slug=slug).first()
    if bank is None and user and is_built_in(slug):
        raise InputError(f"“{slug}” is a name of the built-in battery. Choose another name.")
    if bank and not may_change_bank(user, bank.pk):
        return _fix_from_file(user, bank, specs, **options)
    change = store_items(slug, specs, **options)
    if bank is None:
        Bank.objects.filter(slug=slug).update(owner=user)
    return change


def _fix_from_file(
    user: Any, bank: Bank, specs: Sequence[ItemSpec], source: str = "", drop_others: bool = False
) -> BankChange:
    studies = changeable_studies(user).filter(blocks__item_set__bank=bank)
    refusal = f"The name “{bank}” belongs to a bank that you may not change."
    if bank.current_set is None or not studies.exists():
        raise InputError(f"{refusal} Choose another name.")
    keys = keys_alone(bank.current_set, specs, whole=drop_others)
    if keys is None:
        raise InputError(
            f"{refusal} A file can fix the keys that your own studies grade by, but this one "
            "changes the items too. Choose another name, or ask the bank's owner to import it."
        )
    wanted = {
        row.version_id: keys[row.version_id]
        for study in studies.distinct()
        for row in study_keys(study)
        if keys.get(row.version_id, row.key) != row.key
    }
    new_keys = add_study_keys(wanted, f"Imported from {source}" if source else "")
    total, unchanged = bank.current_set.entries.count(), len(keys) - len(new_keys)
    return BankChange(bank.current_set, total, unchanged=unchanged, new_keys=new_keys, own=False)


def key_to_fix(user: Any, version: ItemVersion) -> Key:
    """The bank's key, or for another's bank that of the user's newest study with the item."""
    row = None
    if not may_change_bank(user, version.item.bank_id):
        own = version.keys.filter(uses__study__in=changeable_studies(user))
        row = own.order_by("uses__study_id").last()
    row = row or version.keys.filter(current=True).first()
    return row.key if row else Key()


def check_may_fix(user: Any, version: ItemVersion) -> None:
    studies = changeable_studies(user).filter(keys__version=version)
    if not (may_change_bank(user, version.item.bank_id) or studies.exists()):
        raise InputError("You may change neither this item's bank nor any study that uses it.")


def fix_key(user: Any, version: ItemVersion, key: Key, reason: str = "") -> KeyFix:
    check_may_fix(user, version)
    if not may_change_bank(user, version.item.bank_id):
        return apply_keys(user, add_study_keys({version.pk: key}, reason))
    return apply_keys(user, set_keys({version.pk: key}, reason))


def apply_keys(user: Any, key_ids: Collection[int]) -> KeyFix:
    """Give new revisions to every study that has their items and that the user may change."""
    using: set[int] = set()
    left_behind: set[int] = set()
    for batch in batches(key_ids):
        uses = StudyKey.objects.filter(version__keys__in=batch).exclude(key__in=batch)
        for study_id, of_bank in uses.values_list("study", "version__keys__current").distinct():
            using.add(study_id)
            if of_bank:
                left_behind.add(study_id)
    fix = KeyFix()
    for study in changeable_studies(user).filter(pk__in=using).order_by("pk"):
        fix.regrading += _change_keys(study, key_ids, user)
        left_behind.discard(study.pk)
    return replace(fix, others=len(left_behind))


def adopt_keys(study: Study, user: Any, key_ids: Collection[int] | None = None) -> Regrading:
    """Grade by the bank's keys: all that differ, or those of them that the user was shown."""
    if not changeable_studies(user).filter(pk=study.pk).exists():
        raise InputError(f"You may not change study {study.slug}.")
    offered = {bank.pk for _, bank in differing_keys(study)}
    if key_ids is not None and not offered.issuperset(key_ids):
        raise InputError("A key has changed since you saw it, so nothing was adopted. Look again.")
    return _change_keys(study, offered if key_ids is None else key_ids, user)


def _change_keys(study: Study, key_ids: Collection[int], user: Any) -> Regrading:
    with transaction.atomic():
        lock_study(study)
        if not (changed := use_keys(study, _not_superseded(key_ids))):
            return Regrading()
        detail = f"The key of {changed:,} item(s) changed."
        entry = team.record(study, user, team.Action.REGRADE, detail)
    result = regrade(study) if user is None else _regrade_in_request(study)
    entry.detail = f"{detail} {result.summary()}"
    entry.save(update_fields=["detail"])
    return result


def _not_superseded(key_ids: Collection[int]) -> list[int]:
    """Of two fixes to a bank's key at once, the later must be the one that studies keep."""
    live = AnswerKey.objects.exclude(of_bank=True, current=False)
    return [
        pk
        for batch in batches(key_ids)
        for pk in live.filter(pk__in=batch).values_list("pk", flat=True)
    ]


def _regrade_in_request(study: Study) -> Regrading:
    waiting = grades_behind(study).filter(measure=ANSWER).count()
    large = waiting > MOST_REGRADED_AT_ONCE
    result = Regrading(left=waiting) if large else regrade(study, defer=True)
    regrade_soon(study)  # also for an answer that was being stored by the old key
    return result
