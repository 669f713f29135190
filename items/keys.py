"""Answer keys and their revisions."""

from collections.abc import Mapping
from dataclasses import asdict

from django.db import transaction
from django.db.models import Max

from items.batches import batches
from items.models import AnswerKey, ItemSet, ItemVersion
from items.spec import Key


def keys_of_set(item_set: ItemSet) -> dict[int, Key]:
    """The bank's keys, by version id. A stub may have none."""
    rows = AnswerKey.objects.filter(current=True, version__entries__item_set=item_set)
    return {row.version_id: row.key for row in rows}


@transaction.atomic
def set_keys(keys: Mapping[int, Key], reason: str = "") -> list[int]:
    """Give each version its key in the bank, keeping earlier revisions. No study is changed.
    Returns the ids of the revisions that replaced another."""
    replacing = []
    for version_ids in batches(keys):
        last = _lock_revisions(version_ids)
        current = AnswerKey.objects.filter(current=True, version__in=version_ids)
        old = {row.version_id: row.key for row in current}
        new = [pk for pk in version_ids if old.get(pk) != keys[pk]]
        current.filter(version__in=new).update(current=False)
        rows = AnswerKey.objects.bulk_create(
            AnswerKey(
                version_id=pk,
                revision=last.get(pk, 0) + 1,
                reason=reason if pk in old else "",
                **asdict(keys[pk]),
            )
            for pk in new
        )
        replacing += [row.pk for row in rows if row.version_id in old]
    return replacing


@transaction.atomic
def add_study_keys(keys: Mapping[int, Key], reason: str = "") -> list[int]:
    """The ids of revisions that hold these keys, for studies to use. The bank keeps its own."""
    ids = []
    for version_ids in batches(keys):
        last = _lock_revisions(version_ids)
        current = AnswerKey.objects.filter(current=True, version__in=version_ids)
        same = {row.version_id: row.pk for row in current if row.key == keys[row.version_id]}
        rows = AnswerKey.objects.bulk_create(
            AnswerKey(
                version_id=pk,
                revision=last.get(pk, 0) + 1,
                current=False,
                of_bank=False,
                reason=reason,
                **asdict(keys[pk]),
            )
            for pk in version_ids
            if pk not in same
        )
        ids += [*same.values(), *(row.pk for row in rows)]
    return ids


def _lock_revisions(version_ids: list[int]) -> dict[int, int]:
    """Each version's last revision number. Two fixes at once would otherwise take the same next."""
    versions = ItemVersion.objects.filter(pk__in=version_ids).order_by("pk")
    list(versions.select_for_update(no_key=True).values("pk"))
    revisions = AnswerKey.objects.filter(version__in=version_ids).values_list("version")
    return dict(revisions.annotate(last=Max("revision")))
