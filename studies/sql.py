"""Plain SQL for the few places where the ORM's own work would take most of the time.

On a participant's step, building a query's SQL would cost more than all else together, so
`Prepared` builds it once. It follows Django's own ModelIterable, and a test holds it to the same
results.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar
from uuid import UUID
from weakref import WeakKeyDictionary

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper
from django.db.models import Model, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.query import get_related_populators

M = TypeVar("M", bound=Model)


class _Argument(NamedTuple):
    place: int


class Prepared(Generic[M]):
    """`build` gets a stand-in for each argument, to use as the value of a filter. Its query may
    select related rows, and may not annotate or prefetch."""

    def __init__(self, build: Callable[..., QuerySet[M]]) -> None:
        self.build = build
        self._compiled: WeakKeyDictionary[BaseDatabaseWrapper, _Compiled] = WeakKeyDictionary()

    def __call__(self, *arguments: int | str | UUID) -> list[M]:
        connection = connections[DEFAULT_DB_ALIAS]
        if (query := self._compiled.get(connection)) is None:
            stand_ins = (RawSQL("%s", [_Argument(place)]) for place in range(len(arguments)))
            query = self._compiled[connection] = _Compiled(self.build(*stand_ins), connection)
        values = [each.hex if isinstance(each, UUID) else each for each in arguments]
        return query.run(values, connection)

    def first(self, *arguments: int | str | UUID) -> M | None:
        return next(iter(self(*arguments)), None)


class _Compiled:
    def __init__(self, rows: QuerySet[Any], connection: BaseDatabaseWrapper) -> None:
        compiler: Any = rows.query.get_compiler(connection=connection)
        self.sql, self.parameters = compiler.as_sql()
        self.model, own = rows.model, compiler.klass_info["select_fields"]
        self.own = slice(own[0], own[-1] + 1)
        self.names = [column.target.attname for column, *_ in compiler.select[self.own]]
        self.related = get_related_populators(  # type: ignore[call-arg]
            compiler.klass_info, compiler.select, connection.alias
        )
        self.converters = compiler.get_converters([column for column, *_ in compiler.select])

    def run(self, values: list[Any], connection: BaseDatabaseWrapper) -> list[Any]:
        parameters = [values[p.place] if isinstance(p, _Argument) else p for p in self.parameters]
        with reusing_cursor(connection) as cursor:
            cursor.execute(self.sql, parameters)
            rows = [list(row) for row in cursor.fetchall()]
        found = []
        for row in rows:
            for place, (converters, column) in self.converters.items():
                for convert in converters:
                    row[place] = convert(row[place], column, connection)
            found.append(self.model.from_db(connection.alias, self.names, row[self.own]))
            for populator in self.related:
                populator.populate(row, found[-1])
        return found


def reusing_cursor(connection: BaseDatabaseWrapper) -> CursorWrapper:
    """One with which PostgreSQL plans a repeated statement once. Django's own has it planned each
    time, which for a join takes longer than running it."""
    cursor = connection.cursor()
    if connection.vendor == "postgresql":
        from psycopg import Cursor

        cursor.cursor = Cursor(connection.connection)
    return cursor


@contextmanager
def impatient(seconds: float) -> Iterator[None]:
    """Inside, a statement that waits longer than this for a lock fails."""
    connection, milliseconds = connections[DEFAULT_DB_ALIAS], round(seconds * 1000)
    on_sqlite = connection.vendor == "sqlite"
    change = "PRAGMA busy_timeout =" if on_sqlite else "SET lock_timeout TO"
    with connection.cursor() as cursor:
        usual = cursor.execute("PRAGMA busy_timeout").fetchone()[0] if on_sqlite else "DEFAULT"
        cursor.execute(f"{change} {milliseconds}")
        try:
            yield
        finally:
            cursor.execute(f"{change} {usual}")


def insert_rows(
    model: type[Model], fields: tuple[str, ...], rows: Sequence[Sequence[Any]], **same: object
) -> None:
    """Rows hold values as the database takes them. `same` gives the fields that all rows share."""
    if not rows:
        return
    connection = connections[DEFAULT_DB_ALIAS]
    field: Any = model._meta.get_field
    shared = [field(name).get_db_prep_save(value, connection) for name, value in same.items()]
    statement, values = _statement(model, (*fields, *same)), [(*row, *shared) for row in rows]
    with reusing_cursor(connection) as cursor:
        if len(values) == 1:
            cursor.execute(statement, values[0])
        else:
            cursor.executemany(statement, values)


@cache
def _statement(model: Any, fields: tuple[str, ...]) -> str:
    columns = ", ".join(f'"{model._meta.get_field(name).column}"' for name in fields)
    marks = ", ".join(["%s"] * len(fields))
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({marks})'
