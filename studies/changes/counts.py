"""Count new rows as changes, and read the counts.

To keep something: call `count_new_rows`, read the counts, and only then read the data. It stands
for as long as the counts are the same. A write in between only makes it look older than it is.
"""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence

from django.db import connection, transaction
from django.db.models import Exists, Model, OuterRef, Q, QuerySet, Sum

from items.models import Bank
from studies.changes.models import ChangeCount, CountedRows
from studies.changes.subjects import (
    ADD_TO_MERGED,
    COUNTS,
    EVERYONE,
    TRIALS_OF_RESPONDENT,
    Subject,
    counting_for,
    subjects_by_table,
)
from studies.changes.triggers import has_triggers, last_ids
from studies.jobs.kinds import periodic
from studies.models import Respondent, Study

PATIENCE_SECONDS = 2
_WRITERS = """
SELECT virtualtransaction, relname FROM pg_locks JOIN pg_class ON pg_class.oid = relation
WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
AND relation = ANY(%s::regclass[]) AND mode = 'RowExclusiveLock' AND granted
AND pid IS DISTINCT FROM pg_backend_pid()
"""
_MERGE = f"""
WITH taken AS (
    DELETE FROM {COUNTS}
    WHERE id IN (SELECT id FROM {COUNTS} WHERE merged IS NULL FOR UPDATE SKIP LOCKED) RETURNING *
)
INSERT INTO {COUNTS} (subject, owner, times, merged)
SELECT subject, owner, sum(times), TRUE FROM taken GROUP BY 1, 2 ORDER BY 1, 2 {ADD_TO_MERGED}
"""


def changes_to_studies(studies: Sequence[int]) -> dict[str, int]:
    """By table, how often the rows of these studies and of their banks have changed. A table is
    left out if that is not known, as when it has a new row of theirs that is not counted yet."""
    if not has_triggers():
        return {}
    subjects = [own[0] for own in subjects_by_table().values()]
    banks = Bank.objects.filter(sets__blocks__study__in=studies).values_list("pk", flat=True)
    owners: dict[object, set[int]] = {
        Study: {*studies, EVERYONE},
        Bank: {*banks, EVERYONE},
        None: {EVERYONE},
    }
    new = _owners_of_new_rows(subjects)  # first, or a row that is counted meanwhile is missed
    theirs = Q()
    for kind, ids in owners.items():
        theirs |= Q(subject__in=[s.name for s in subjects if s.owner is kind], owner__in=ids)
    counts = dict(ChangeCount.objects.filter(theirs).values_list("subject").annotate(Sum("times")))
    return {
        each.table: counts.get(each.name, 0)
        for each in subjects
        if owners[each.owner].isdisjoint(new.get(each, ()))
    }


def changes_to_trials(respondents: QuerySet[Respondent]) -> dict[int, int]:
    """By respondent, how often their trials, replies and grades have changed, if that is known."""
    if not has_triggers():
        return {}
    new = _owners_of_new_rows(_subjects_of(Respondent))
    ids = set(respondents.values_list("pk", flat=True)).difference(*new.values())
    rows = ChangeCount.objects.filter(subject=TRIALS_OF_RESPONDENT).values_list("owner")
    theirs = rows.filter(Q(owner__in=respondents.values("pk")) | Q(owner=EVERYONE))
    counts = dict(theirs.annotate(Sum("times")))
    return {id: counts.get(id, 0) + counts.get(EVERYONE, 0) for id in ids}


def all_changes_to_trials() -> int:
    """Of all respondents together, without the rows that are not counted yet."""
    rows = ChangeCount.objects.filter(subject=TRIALS_OF_RESPONDENT)
    return int(rows.aggregate(all=Sum("times", default=0))["all"])


@periodic(seconds=20)
def count_new_rows() -> None:
    """It also keeps reading the counts cheap, which looks at each row that is not counted yet."""
    new = _new_ids(subjects_by_table())
    for table in _once_committed(new):
        _count(table, *new[table])
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(_MERGE)


@periodic(seconds=600)
def forget_deleted_owners(**signal: object) -> None:
    """Delete the counts of erased people, and those that previews and imports leave behind."""
    gone = Q()
    for owner in (Study, Bank, Respondent):
        stored = Exists(owner._base_manager.filter(pk=OuterRef("owner")))
        gone |= Q(~stored, subject__in={each.name for each in _subjects_of(owner)})
    rows = ChangeCount.objects.filter(gone).exclude(owner=EVERYONE)
    if rows.exists():
        with transaction.atomic():  # one that is being merged is left for the next time
            ChangeCount.objects.filter(pk__in=rows.select_for_update(skip_locked=True)).delete()


def _subjects_of(owner: type[Model]) -> list[Subject]:
    return [each for own in subjects_by_table().values() for each in own if each.owner is owner]


def _new_ids(tables: Iterable[str]) -> dict[str, tuple[int, int]]:
    """For each table that has rows to count, the last id that is counted and the last of all."""
    counted = dict(CountedRows.objects.values_list("table", "last_id"))
    spans = {table: (counted.get(table, 0), last) for table, last in last_ids([*tables]).items()}
    return {table: (first, last) for table, (first, last) in spans.items() if first < last}


def _owners_of_new_rows(subjects: Sequence[Subject]) -> Mapping[Subject, Collection[int]]:
    new = _new_ids(each.table for each in subjects)
    return {each: _owners(each, *new[each.table]) for each in subjects if each.table in new}


def _owners(subject: Subject, after: int, last: int) -> list[int]:
    owners = subject.owners("added", f'"{subject.table}" added', "added.id BETWEEN %s AND %s")
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT DISTINCT {owners}", [after + 1, last])
        return [owner for (owner,) in cursor.fetchall()]


def _once_committed(tables: Collection[str]) -> Collection[str]:
    """Wait for those who are writing to these tables now, and return the tables that they have
    left. On PostgreSQL a row can be committed after one with a higher id, and would be missed."""
    if connection.vendor != "postgresql" or not tables:
        return tables
    deadline = time.monotonic() + PATIENCE_SECONDS
    with connection.cursor() as cursor:
        writers = set(cursor.execute(_WRITERS, [[*tables]]).fetchall())
        while writers and time.monotonic() < deadline:
            time.sleep(0.02)
            writers &= set(cursor.execute(_WRITERS, [[*tables]]).fetchall())
    return set(tables) - {table for _, table in writers}


def _count(table: str, after: int, last: int) -> None:
    """Each row once, also if another process counts at the same time."""
    while after < last:
        owners = {each.name: _owners(each, after, last) for each in subjects_by_table()[table]}
        with transaction.atomic(), connection.cursor() as cursor:
            counted, _ = CountedRows.objects.select_for_update().get_or_create(table=table)
            if counted.last_id == after:
                for subject, ids in owners.items():
                    cursor.executemany(counting_for(subject, "%s"), [(id,) for id in ids])
                counted.last_id = last
                counted.save()
        after = counted.last_id
