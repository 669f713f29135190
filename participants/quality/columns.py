"""Read many trials afresh, with their replies and stored grades, as arrays.

A row in Python, or a join in the database, costs several times more than all the arithmetic. So
each table is scanned once, and the database sends each column as one value.
"""

import hashlib
import json
from collections.abc import Collection
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import (
    Aggregate,
    BigIntegerField,
    Case,
    F,
    Field,
    Model,
    Q,
    QuerySet,
    Value,
    When,
)
from django.db.models.functions import Coalesce, Least, Left
from numpy.typing import NDArray

from studies.bulk import among
from studies.models import Grade, Reply, Trial
from studies.protocol.fields import ANSWER
from studies.sql import reusing_cursor
from studies.trial_table.values import Status

Numbers = NDArray[np.int64]
Mask = NDArray[np.bool_]
M = TypeVar("M", bound=Model)

MS_BITS = 40  # 35 years
UNGRADED, WRONG, RIGHT, PENDING = range(4)
_STATUSES = (Status.GIVEN, Status.DECLINED, Status.TIMED_OUT)
_COMPARED_CHARACTERS = 200


class _Numbers(Aggregate):
    """A column of whole numbers, none of them null. A query's columns are in the same order."""

    name = "Numbers"
    output_field: "Field[Any, Any]" = Field()

    def as_postgresql(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "string_agg(int8send((%(expressions)s)::int8), ''::bytea)"
        return self.as_sql(compiler, connection, template=template)

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, function="group_concat")


class _Texts(Aggregate):
    """A column of texts, as JSON."""

    name = "Texts"
    function = "json_group_array"
    output_field: "Field[Any, Any]" = Field()

    def as_postgresql(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, template="json_agg(%(expressions)s)::text")


def _array(column: bytes | str | None) -> Numbers:
    if isinstance(column, str):
        return np.fromstring(column, np.int64, sep=",")
    return np.frombuffer(column or b"", ">i8").astype(np.int64)


def binary_rows(rows: QuerySet[Any, Any]) -> list[tuple[Any, ...]]:
    """As the database gives them. From PostgreSQL, each byte would else travel as two digits."""
    try:
        query = rows.query.sql_with_params()
    except EmptyResultSet:
        return []
    with reusing_cursor(connection) as cursor:
        if connection.vendor == "postgresql":
            cursor.cursor.format = 1
        cursor.execute(*query)
        return list(cursor.fetchall())


def _grouped(rows: QuerySet[Any], by: Any, *columns: Any) -> dict[Any, list[Numbers]]:
    named = {f"column{number}": _Numbers(each) for number, each in enumerate(columns)}
    groups = rows.annotate(group=by).values_list("group").annotate(**named).order_by()
    return {group: [*map(_array, found)] for group, *found in binary_rows(groups)}


def _read(rows: QuerySet[Any], *columns: Any) -> list[Numbers]:
    return _grouped(rows, Value(0), *columns).get(0, [_array(None)] * len(columns))


def _number_of(*conditions: Q) -> Case:
    """Which condition is the first to hold, from 1; or 0."""
    cases = (When(each, then=number) for number, each in enumerate(conditions, 1))
    return Case(*cases, default=0, output_field=BigIntegerField())


def _code_of(answer: str) -> int:
    digest = hashlib.sha256(answer.strip().casefold().encode()).digest()
    return int.from_bytes(digest[:8]) >> 1


class Replies(NamedTuple):
    """Those of one measure, so at most one to a trial."""

    trial: Numbers  # its place in the TrialColumns
    id: Numbers
    ms: Numbers  # the browser's, or else the server's, or else -1
    given: Mask
    declined: Mask
    timed_out: Mask


class TrialColumns:
    """The chosen trials but for those of the `practice` entries, in the order of their ids."""

    def __init__(self, chosen: QuerySet[Trial], practice: Collection[int]) -> None:
        position = Coalesce(
            "position", Value(2**31 - 1, BigIntegerField()), output_field=BigIntegerField()
        )
        packed = position * 2 + _number_of(Q(done=True))
        ids, respondent, entry, progress = _read(chosen, "pk", "respondent", "entry", packed)
        order = np.argsort(ids, kind="stable")
        order = order[~np.isin(entry[order], [*practice])]
        self.id, self.respondent, self.entry = ids[order], respondent[order], entry[order]
        self.position, self.done = progress[order] >> 1, progress[order] & 1 == 1

    def __len__(self) -> int:
        return len(self.id)

    @cached_property
    def replies(self) -> dict[str, Replies]:
        """By measure."""
        ms = Least(
            Coalesce("client_ms", "server_ms", Value(-1)), Value(2**MS_BITS - 1, BigIntegerField())
        )
        ms.output_field = BigIntegerField()
        outcome = ms * 4 + _number_of(*(Q(status=status) for status in _STATUSES))
        groups = _grouped(self._around(Reply.objects.all()), F("measure"), "trial", "pk", outcome)
        found = {}
        for measure, (trials, ids, outcomes) in groups.items():
            places, ours = self._find(trials)
            if ours.any():
                outcomes = outcomes[ours]
                status, times = outcomes & 3, outcomes >> 2
                found[measure] = Replies(
                    places[ours], ids[ours], times, status == 1, status == 2, status == 3
                )
        return found

    @property
    def given(self) -> Mask:
        """Whether each trial has an answer that was given."""
        given = np.zeros(len(self), bool)
        if answers := self.replies.get(ANSWER):
            given[answers.trial] = answers.given
        return given

    @property
    def mark(self) -> Numbers:
        """The stored grade of each trial's answer: 4 times the id of its key, if it has one, plus
        UNGRADED, WRONG, RIGHT or PENDING."""
        stored = self._around(Grade.objects.filter(current=True, measure=ANSWER))
        mark = _number_of(
            Q(correct=False, pending=False), Q(correct=True, pending=False), Q(pending=True)
        )
        key = Coalesce(F("key"), Value(0), output_field=BigIntegerField())
        trials, marks = _read(stored, "trial", key * 4 + mark)
        return self._placed(trials, marks, UNGRADED)

    @property
    def answer(self) -> Numbers:
        """A hash of each trial's answer, or -1 if it has none. It ignores case and outer spaces."""
        given = Reply.objects.filter(measure=ANSWER, status=Status.GIVEN).exclude(value="")
        read = self._around(given).aggregate(
            trials=_Numbers("trial"), texts=_Texts(Left("value", _COMPARED_CHARACTERS))
        )
        texts = json.loads(read["texts"] or "[]")
        codes = {text: _code_of(text) for text in set(texts)}
        return self._placed(
            _array(read["trials"]), np.array([*map(codes.get, texts)], np.int64), -1
        )

    def _placed(self, trial_ids: Numbers, values: Numbers, otherwise: int) -> Numbers:
        places, ours = self._find(trial_ids)
        column = np.full(len(self), otherwise)
        column[places[ours]] = values[ours]
        return column

    def _find(self, ids: Numbers) -> tuple[Numbers, Mask]:
        """The place of each of these trials, and whether it is here at all."""
        places = np.minimum(np.searchsorted(self.id, ids), len(self) - 1)
        return places, self.id[places] == ids

    def _around(self, rows: QuerySet[M]) -> QuerySet[M]:
        """The rows of these trials, and those of others where that is quicker than a join."""
        if not len(self):
            return rows.none()
        if self._lie_together:
            return rows.filter(trial__gte=int(self.id[0]), trial__lte=int(self.id[-1]))
        return rows.filter(among("trial", self.id.tolist()))

    @cached_property
    def _lie_together(self) -> bool:
        between = Trial.objects.filter(pk__range=(int(self.id[0]), int(self.id[-1])))
        return not between[3 * len(self) :].exists()
