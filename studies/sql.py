"""Plain SQL for the few places where the ORM's own work would take most of the time.

On a participant's step, building a query's SQL would cost more than all else together, so
`Prepared` builds it once. It follows Django's own ModelIterable, and a test holds it to the same
results. Each round trip to the database also hands the interpreter to another thread, so a step
reads related rows in one query, and `write_together` sends its changes as one statement.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, Generic, NamedTuple, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, InterfaceError, OperationalError, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.sqlite3.base import FORMAT_QMARK_REGEX, SQLiteCursorWrapper
from django.db.backends.utils import CursorWrapper
from django.db.models import Model, QuerySet
from django.db.models.base import ModelState
from django.db.models.expressions import RawSQL
from django.db.models.sql import UpdateQuery

from items.batches import batches

M = TypeVar("M", bound=Model)
ONE_STATEMENT = 8  # the most rows that are written together as one statement
_LISTED_ROWS = 200  # more than this is bulk work, which no request waits for
_KEPT_CURSORS = 64  # for each connection


class _Argument(NamedTuple):
    place: int


class Prepared(Generic[M]):
    """`build` gets a stand-in for each argument, to use as the value of a filter. Its query may
    select related rows and defer fields, and may not prefetch or select an annotation. The rows
    of a selected FilteredRelation are gathered in a list, under its name."""

    def __init__(self, build: Callable[..., QuerySet[M]]) -> None:
        self.build = build
        self._compiled: dict[str, _Compiled] = {}

    def __call__(self, *arguments: int | str | UUID) -> list[M]:
        connection = connections[DEFAULT_DB_ALIAS]
        query = self._query(arguments, connection)
        if query.locks and connection.vendor == "postgresql" and not connection.in_atomic_block:
            raise transaction.TransactionManagementError("A lock needs a transaction.")
        return query.run(arguments, connection)

    def first(self, *arguments: int | str | UUID) -> M | None:
        return next(iter(self(*arguments)), None)

    def count(self, *arguments: int | str | UUID | datetime) -> int:
        connection = connections[DEFAULT_DB_ALIAS]
        query = self._query(arguments, connection)
        parameters = _filled(query.parameters, arguments, connection)
        return int(_read(connection, f"SELECT count(*) FROM ({query.sql}) found", parameters)[0][0])

    def _query(self, arguments: Sequence[object], connection: Any) -> "_Compiled":
        if connection.vendor not in self._compiled:
            rows = self.build(*_stand_ins(arguments))
            self._compiled[connection.vendor] = _Compiled(rows, connection)
        return self._compiled[connection.vendor]


class PreparedUpdate:
    """As `Prepared`. `build` returns rows that it chooses without a join, and their new values."""

    def __init__(self, build: Callable[..., tuple[QuerySet[Any], Mapping[str, object]]]) -> None:
        self.build = build
        self._compiled: dict[str, tuple[str, Sequence[object]]] = {}

    def __call__(self, *arguments: object) -> int:
        """Returns how many rows it changed."""
        connection = connections[DEFAULT_DB_ALIAS]
        if connection.vendor not in self._compiled:
            rows, values = self.build(*_stand_ins(arguments))
            query: Any = rows.query.chain(UpdateQuery)
            query.add_update_values(values)
            self._compiled[connection.vendor] = query.get_compiler(connection=connection).as_sql()
        sql, parameters = self._compiled[connection.vendor]
        return Write(sql, [_filled(parameters, arguments, connection)]).run()


def _stand_ins(arguments: Sequence[object]) -> list[RawSQL]:
    return [RawSQL("%s", [_Argument(place)]) for place in range(len(arguments))]


def _filled(
    parameters: Sequence[object], arguments: Sequence[object], connection: Any
) -> list[Any]:
    def stored(value: object) -> object:
        if isinstance(value, datetime):
            return connection.ops.adapt_datetimefield_value(value)
        return value.hex if isinstance(value, UUID) else value

    return [stored(arguments[p.place]) if isinstance(p, _Argument) else p for p in parameters]


class _Compiled:
    def __init__(self, rows: QuerySet[Any], connection: Any) -> None:
        compiler: Any = rows.query.get_compiler(connection=connection)
        self.sql, self.parameters = compiler.as_sql()
        self.locks = rows.query.select_for_update
        self.root = _Table(compiler.klass_info, compiler)

    def run(self, arguments: Sequence[object], connection: Any) -> list[Any]:
        parameters = _filled(self.parameters, arguments, connection)
        found: dict[object, Any] = {}
        for row in _read(connection, self.sql, parameters):
            if (pk := row[self.root.pk]) not in found:
                found[pk] = self.root.instance(row, connection)
            for name, table in self.root.gathered:
                rows = vars(found[pk]).setdefault(name, [])
                if row[table.pk] is not None:
                    rows.append(table.instance(row, connection))
        return list(found.values())


class _Table:
    """Makes one model's instances from its columns of a query. Like unpickling, it sets their
    attributes directly, and so sends no `pre_init` or `post_init`."""

    def __init__(self, info: dict[str, Any], compiler: Any) -> None:
        self.model, places = info["model"], info["select_fields"]
        self.columns = slice(places[0], places[-1] + 1)
        columns = [column for column, *_ in compiler.select[self.columns]]
        self.names = [column.target.attname for column in columns]
        self.pk = places[self.names.index(self.model._meta.pk.attname)]
        self.converters = [
            (self.names[place], convert, column)
            for place, (converters, column) in compiler.get_converters(columns).items()
            for convert in converters
        ]
        self.joined: list[tuple[_Table, Any, Any]] = []
        self.gathered: list[tuple[str, _Table]] = []
        for related in info.get("related_klass_infos", []):
            table, set_remote = _Table(related, compiler), related["remote_setter"]
            given = getattr(set_remote, "args", ())
            if given and isinstance(given[0], str):  # only a FilteredRelation is set by its name
                self.gathered.append((given[0], table))
            else:
                self.joined.append((table, related["local_setter"], set_remote))

    def instance(self, row: Sequence[Any], connection: Any) -> Any:
        made = self.model.__new__(self.model)
        values = vars(made)
        values.update(zip(self.names, row[self.columns], strict=True))
        for name, convert, column in self.converters:
            values[name] = convert(values[name], column, connection)
        state = made._state = ModelState()
        state.adding, state.db = False, connection.alias
        for table, set_local, set_remote in self.joined:
            other = None if row[table.pk] is None else table.instance(row, connection)
            set_local(made, other)
            if other is not None:
                set_remote(other, made)
        return made


def _read(connection: Any, sql: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Django tries a kept connection with a query of its own before each request's first. A read
    can be repeated, so it serves as that check."""
    if connection.health_check_enabled and not connection.health_check_done:
        connection.health_check_done = True
        try:
            return _read(connection, sql, parameters)
        except (InterfaceError, OperationalError):
            if connection.in_atomic_block or connection.connection is None:
                raise
            connection.close()
    cursor = _cursor(connection, sql)
    cursor.execute(sql, parameters)
    rows: list[tuple[Any, ...]] = cursor.fetchall()
    return rows


def reusing_cursor(connection: BaseDatabaseWrapper) -> CursorWrapper:
    """One that sends PostgreSQL the values apart from the statement, as Django's own does not."""
    cursor = connection.cursor()
    if connection.vendor == "postgresql":
        from psycopg import Cursor

        cursor.cursor = Cursor(connection.connection)
    return cursor


class _SQLiteCursor(SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: object = None) -> str:
        return _with_question_marks(query)


@lru_cache(maxsize=256)
def _with_question_marks(sql: str) -> str:
    return FORMAT_QMARK_REGEX.sub("?", sql).replace("%%", "%")


def _cursor(connection: Any, sql: str) -> Any:
    """One that does the work on a statement's text once, where Django's own does it each time. On
    PostgreSQL it is kept, so that the server keeps its plan, and psycopg its types."""
    unchecked = connection.health_check_enabled and not connection.health_check_done
    if unchecked or not connection.connection:
        connection.cursor().close()  # connects, or checks the connection
    if connection.vendor == "sqlite":
        cursor = connection.connection.cursor(factory=_SQLiteCursor)
    else:
        kept = vars(connection.connection).setdefault("kept_cursors", {})
        if sql not in kept:
            if len(kept) >= _KEPT_CURSORS:
                kept.clear()
            kept[sql] = reusing_cursor(connection).cursor
        cursor = kept[sql]
    wrap = connection.make_debug_cursor if connection.queries_logged else connection.make_cursor
    return wrap(cursor)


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


class Write(NamedTuple):
    """A statement, to be run once with each row of values. If it can take a list of rows instead,
    `listed` is the part of it that stands for one."""

    sql: str
    rows: Sequence[Sequence[Any]]
    listed: str = ""

    def run(self) -> int:
        """Returns how many rows it changed."""
        if not self.rows:
            return 0
        connection = connections[DEFAULT_DB_ALIAS]
        cursor = _cursor(connection, self.sql)
        if len(self.rows) == 1:
            cursor.execute(self.sql, self.rows[0])
        elif self.listed and connection.vendor == "sqlite" and len(self.rows) <= _LISTED_ROWS:
            # Row by row, SQLite would hand the interpreter to another thread for each.
            changed, fitting = 0, connection.features.max_query_params or 0
            for rows in batches(self.rows, fitting // len(self.rows[0])):
                sql = self.sql.replace(self.listed, ", ".join([self.listed] * len(rows)))
                changed += cursor.execute(sql, [value for row in rows for value in row]).rowcount
            return changed
        else:
            cursor.executemany(self.sql, self.rows)
        return int(cursor.rowcount)


def write_together(writes: Sequence[Write]) -> None:
    """All or nothing. They may run as one statement, so none may depend on what another changes.
    Inside a caller's transaction, a refused row does not spoil the rest of it."""
    connection = connections[DEFAULT_DB_ALIAS]
    count = sum(len(write.rows) for write in writes)
    fit_one_statement = 0 < count <= (ONE_STATEMENT if connection.vendor == "postgresql" else 1)
    if fit_one_statement and not connection.in_atomic_block:
        each = [(write.sql, row) for write in writes for row in write.rows]
        statement = _one_statement(tuple(sql for sql, _ in each))
        Write(statement, [[value for _, row in each for value in row]]).run()
        return
    with transaction.atomic():
        for write in writes:
            write.run()


@cache
def _one_statement(statements: tuple[str, ...]) -> str:
    *others, last = statements
    named = ", ".join(f"write_{number} AS ({sql})" for number, sql in enumerate(others))
    return f"WITH {named} {last}" if others else last


def insertion(
    model: type[Model], fields: tuple[str, ...], rows: Sequence[Sequence[Any]], **same: object
) -> Write:
    """Rows hold values as the database takes them. `same` gives the fields that all rows share."""
    connection = connections[DEFAULT_DB_ALIAS]
    field: Any = model._meta.get_field
    shared = [field(name).get_db_prep_save(value, connection) for name, value in same.items()]
    sql, listed = _statement(model, (*fields, *same))
    return Write(sql, [(*row, *shared) for row in rows], listed)


def unless_stored(insert: Write) -> Write:
    """The same insertion, which leaves out a row that would break a unique constraint."""
    return insert._replace(sql=f"{insert.sql} ON CONFLICT DO NOTHING")


def save_unless_taken(row: Model) -> bool:
    """Store a new row and give it its id, unless a unique constraint refuses it. Unlike `save`, it
    sends no signal, and a refusal leaves the transaction usable."""
    connection = connections[DEFAULT_DB_ALIAS]
    fields = [each for each in row._meta.fields if not each.primary_key]
    values = [each.get_db_prep_save(each.pre_save(row, True), connection) for each in fields]
    insert = unless_stored(insertion(type(row), tuple(each.name for each in fields), [values]))
    on_sqlite = connection.vendor == "sqlite"  # which has RETURNING only from version 3.35
    sql = insert.sql if on_sqlite else f"{insert.sql} RETURNING id"
    cursor = _cursor(connection, sql)
    cursor.execute(sql, values)
    if cursor.rowcount:
        row.pk = cursor.lastrowid if on_sqlite else cursor.fetchone()[0]
        row._state.adding, row._state.db = False, connection.alias
    return row.pk is not None


def insert_rows(
    model: type[Model], fields: tuple[str, ...], rows: Sequence[Sequence[Any]], **same: object
) -> None:
    insertion(model, fields, rows, **same).run()


def copy_rows(
    model: type[Model], fields: tuple[str, ...], rows: Sequence[Sequence[Any]], **same: object
) -> None:
    """As `insert_rows`, but faster on PostgreSQL. Each value must have its column's own type."""
    connection, write = connections[DEFAULT_DB_ALIAS], insertion(model, fields, rows, **same)
    if connection.vendor != "postgresql":
        write.run()
        return
    statement = f"COPY {_columns(model, (*fields, *same))} FROM STDIN"
    with (
        connection.wrap_database_errors,
        connection.cursor() as cursor,
        cursor.copy(statement) as copy,
    ):
        for row in write.rows:
            copy.write_row(row)


@cache
def _statement(model: Any, fields: tuple[str, ...]) -> tuple[str, str]:
    row = f"({', '.join(['%s'] * len(fields))})"
    return f"INSERT INTO {_columns(model, fields)} VALUES {row}", row


def _columns(model: Any, fields: tuple[str, ...]) -> str:
    columns = ", ".join(f'"{model._meta.get_field(name).column}"' for name in fields)
    return f'"{model._meta.db_table}" ({columns})'


@contextmanager
def short_transaction() -> Iterator[None]:
    """One of many in a row. SQLite's waiting writers poll, so they need a gap to get in."""
    connection = connections[DEFAULT_DB_ALIAS]
    with transaction.atomic():
        began = time.monotonic()
        yield
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        time.sleep((time.monotonic() - began) / 2)
