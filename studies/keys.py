"""The keys that a study grades by. It takes them from the bank when its items are added, and from
then on they are its own: a change in the bank does not move them."""

from collections.abc import Iterable
from dataclasses import fields
from functools import cache

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from items.batches import batches
from items.models import AnswerKey, FieldReader, SetEntry
from items.planner import note_growth
from items.spec import Key
from studies.models import Study, StudyKey
from studies.sql import insert_rows


def study_keys(study: Study) -> QuerySet[AnswerKey]:
    """One for each version of an item in the study. A stub may have none."""
    return AnswerKey.objects.filter(uses__study=study)


def keys_of_study(study: Study) -> dict[int, Key]:
    """By version id."""
    reader = FieldReader(fields(Key))
    key_of = cache(lambda cells: Key(**reader.values(cells)))
    rows = study_keys(study).values_list("version", *reader.selected)
    return {row[0]: key_of(row[1:]) for row in rows}


@transaction.atomic
def take_keys(study: Study, like: Study | None = None) -> None:
    """Call this when a study's items have changed. Each new item gets the key that it has in the
    study `like`, or else the bank's."""
    entries = SetEntry.objects.filter(item_set__blocks__study=study)
    study.keys.exclude(version__in=entries.values("version")).delete()
    owned = StudyKey.objects.filter(study=study, version=OuterRef("version"))
    offers = [study_keys(like)] if like else []
    for offered in (*offers, AnswerKey.objects.filter(current=True)):
        new = offered.filter(~Exists(owned), version__in=entries.values("version"))
        rows = list(new.values_list("version", "pk"))
        insert_rows(StudyKey, ("version", "key"), rows, study=study.pk)
        note_growth(len(rows), StudyKey)


def use_keys(study: Study, key_ids: Iterable[int]) -> int:
    """Grade by these revisions from now on, and return how many items that changes. The caller
    holds the study's lock, and regrades afterwards."""
    changed = 0
    for batch in batches(key_ids):
        wanted = AnswerKey.objects.filter(pk__in=batch)
        own = study_keys(study).filter(version__in=wanted.values("version"))
        before = {row.version_id: row.key for row in own}
        # A new revision of the same key would only make its verdicts lapse.
        rows = [
            (row.version_id, row.pk)
            for row in wanted
            if before.get(row.version_id, row.key) != row.key
        ]
        study.keys.filter(version__in=[version for version, _ in rows]).delete()
        insert_rows(StudyKey, ("version", "key"), rows, study=study.pk)
        changed += len(rows)
    return changed


def differing_keys(study: Study) -> list[tuple[AnswerKey, AnswerKey]]:
    """The study's key and the bank's, for each item on which they differ."""
    own = study_keys(study).filter(current=False)
    banks = AnswerKey.objects.filter(current=True, version__in=own.values("version"))
    by_version = {row.version_id: row for row in banks}
    ordered = own.select_related("version__item__bank").order_by("version")
    return [
        (row, bank)
        for row in ordered
        if (bank := by_version.get(row.version_id)) and bank.key != row.key
    ]
