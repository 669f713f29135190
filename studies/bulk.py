"""Read and write many rows by column, so that no Python object is made for each of them."""

import io
import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import (
    Aggregate,
    BigIntegerField,
    Case,
    Count,
    F,
    JSONField,
    Model,
    Q,
    QuerySet,
    TextField,
    Value,
    When,
)
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

UNITS, NO_UNITS = 2**62, -1
_SEPARATOR = "\x1f"
_ROWS_IN_A_STATEMENT = (200, 50, 10, 1)  # of few lengths, so that each is prepared only once
_MOST_VALUES = 999  # that every SQLite binds to one statement
_CACHE_KILOBYTES = 32_000


def among(field: str, ids: Sequence[int]) -> Q:
    """Chooses rows by any number of distinct ids, with one or two parameters."""
    if not ids:
        return Q(**{f"{field}__in": ids})
    first, last = min(ids), max(ids)
    if last - first + 1 == len(ids):
        return Q(**{f"{field}__gte": first, f"{field}__lte": last})
    listed = "SELECT value FROM json_each(%s)"
    if connection.vendor == "postgresql":
        listed = "SELECT value::bigint FROM json_array_elements_text(%s::json)"
    return Q(**{f"{field}__in": RawSQL(listed, [json.dumps(list(ids))])})


class Joined(Aggregate):
    """All values of a column as one text. Flags are 1 or 0, and a null is empty."""

    name = "Joined"
    template = "group_concat(coalesce(%(expressions)s, ''), '%(separator)s')"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        is_flag = self.get_source_fields()[0].get_internal_type() == "BooleanField"  # type: ignore[union-attr]
        value = "(%(expressions)s)::int" if is_flag else "(%(expressions)s)"
        template = f"string_agg(coalesce({value}::text, ''), '%(separator)s')"
        return self.as_sql(compiler, connection, template=template)


def read_columns(rows: QuerySet[Any], **types: type[int] | type[str]) -> "pa.Table":
    """These fields of the rows, in no order. A null text is empty. SQLite rounds floats when it
    writes them as text: see `in_units`."""
    import pyarrow as pa

    for separator in (_SEPARATOR, f"<{secrets.token_hex(8)}>"):  # if someone typed the first
        joined = {f"all_{name}": Joined(name, separator=separator) for name in types}
        count, *found = rows.aggregate(count_of_rows=Count("*"), **joined).values()
        texts = [text or "" for text in found]
        if all(text.count(separator) == max(count - 1, 0) for text in texts):
            break
    columns = zip(texts, types.values(), strict=True)
    return pa.table([_split(text, separator, count, kind) for text, kind in columns], [*types])


def _split(text: str, separator: str, count: int, kind: type) -> "pa.Array":
    import pyarrow as pa
    from pyarrow import compute

    first = text[: text.find(separator) + len(separator)]
    alike = count > 1 and len(first) * count == len(text) + len(separator)
    if alike := alike and text + separator == first * count:
        text = first.removesuffix(separator)
    values = compute.split_pattern(pa.array([text], pa.string()), separator).flatten()[:count]
    if kind is int:
        if (empty := compute.equal(values, "")).true_count:
            values = compute.if_else(empty, None, values)
        values = values.cast("int64")
    return pa.repeat(values[0], count) if alike else values


def ids_in_order(rows: QuerySet[Any], field: str = "pk") -> "NDArray[np.int64]":
    """The rows' ids, all as of one moment."""
    import numpy as np

    try:
        ordered, parameters = rows.values(listed=F(field)).query.sql_with_params()
    except EmptyResultSet:
        return np.zeros(0, dtype=np.int64)
    query = f"SELECT group_concat(listed) FROM ({ordered})"  # SQLite keeps the order for it
    if connection.vendor == "postgresql":
        query = f"SELECT array_to_string(ARRAY({ordered}), ',')"
    with connection.cursor() as cursor:
        cursor.execute(query, parameters)
        return np.fromstring(cursor.fetchone()[0] or "", dtype=np.int64, sep=",")


def positions_in(known: "NDArray[np.int64]", wanted: Any) -> "NDArray[np.intp]":
    """The position of each wanted id among the known ones, or -1."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import compute

    if len(known) and (np.diff(known) == 1).all():
        at = np.asarray(wanted) - known[0]
        return np.where((at >= 0) & (at < len(known)), at, -1)
    return np.asarray(compute.index_in(wanted, pa.array(known)).fill_null(-1), dtype=np.intp)


def in_units(field: str) -> Case:
    """A float from 0 to 1 as an exact whole number of parts in UNITS, for `read_columns`. One that
    is outside that range, or too small to be exact, is NO_UNITS and must be read another way."""
    exact = Q(**{f"{field}__range": (2**52 / UNITS, 1)}) | Q(**{field: 0})
    return Case(
        When(exact, Cast(F(field) * Value(float(UNITS)), BigIntegerField())),
        When(Q(**{f"{field}__isnull": False}), Value(NO_UNITS)),
        output_field=BigIntegerField(),
    )


@contextmanager
def writing_much() -> Iterator[None]:
    """Inside, SQLite keeps more of its indexes in memory than its usual 2 MB."""
    if connection.vendor != "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        usual = cursor.execute("PRAGMA cache_size").fetchone()[0]
        cursor.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
        try:
            yield
        finally:
            connection.connection.execute(f"PRAGMA cache_size = {usual}")


def insert_columns(model: type[Model], columns: "pa.Table", **same: object) -> None:
    """Insert the table's rows in their order. `same` gives the fields that all rows share, and
    any other field gets its default. Call it within a transaction."""
    if not columns.num_rows:
        return
    blank, shared = model(), {}
    for field in model._meta.concrete_fields:
        if not field.primary_key and field.name not in columns.column_names:
            value = same[field.name] if field.name in same else field.pre_save(blank, add=True)
            as_json = isinstance(field, JSONField) and value is not None
            shared[field.name] = (
                json.dumps(value) if as_json else field.get_db_prep_save(value, connection)
            )
    if connection.vendor == "postgresql":
        _copy(model, columns, shared)
    else:
        _insert_values(model, columns, shared)


def _target(model: Any, fields: Sequence[str]) -> str:
    columns = ", ".join(f'"{model._meta.get_field(name).column}"' for name in fields)
    return f'"{model._meta.db_table}" ({columns})'


def _copy(model: type[Model], columns: "pa.Table", shared: dict[str, Any]) -> None:
    import pyarrow as pa
    from pyarrow import csv

    for name, value in shared.items():
        text = pa.scalar(None if value is None else str(value), pa.string())
        columns = columns.append_column(name, pa.repeat(text, columns.num_rows))
    content = io.BytesIO()  # text is always quoted, so an empty one differs from a null
    csv.write_csv(columns, content, csv.WriteOptions(include_header=False))
    statement = f"COPY {_target(model, columns.column_names)} FROM STDIN (FORMAT csv)"
    with (
        connection.cursor() as cursor,
        connection.wrap_database_errors,
        cursor.copy(statement) as to,
    ):
        to.write(content.getvalue())


def _insert_values(model: type[Model], columns: "pa.Table", shared: dict[str, Any]) -> None:
    """Binding values and starting statements take most of SQLite's time. So one statement holds
    many rows, and binds a value that they share only once."""
    import pyarrow as pa

    varying = {}
    for name, column in zip(columns.column_names, columns.columns, strict=True):
        own = column.cast("int8") if pa.types.is_boolean(column.type) else column
        if own[1:].equals(own[:-1]):
            shared[name] = own[0].as_py()
        else:
            varying[name] = own.to_pylist()
    width, target = len(varying), _target(model, [*shared, *varying])
    values = list(chain.from_iterable(zip(*varying.values(), strict=True)))
    common, done = [*shared.values()], 0
    # With OR FAIL it keeps no journal to undo one statement, since the transaction is undone.
    with connection.cursor() as cursor:
        for count in (n for n in _ROWS_IN_A_STATEMENT if len(common) + n * width <= _MOST_VALUES):
            starts = range(done, columns.num_rows - count + 1, count)
            if sets := [common + values[at * width : (at + count) * width] for at in starts]:
                rows = _marks(count, len(common), width)
                cursor.executemany(f"INSERT OR FAIL INTO {target} VALUES {rows}", sets)
                done += count * len(sets)


@lru_cache(maxsize=256)
def _marks(rows: int, shared: int, width: int) -> str:
    """Each row names the shared parameters, and then `width` of its own."""
    own = (range(shared + row * width, shared + (row + 1) * width) for row in range(rows))
    lines = (", ".join(f"?{place + 1}" for place in chain(range(shared), each)) for each in own)
    return ", ".join(f"({line})" for line in lines)
