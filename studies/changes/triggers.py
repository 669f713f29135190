"""The triggers that count updates and deletions.

They are made from the models and not by a migration. They would hinder a change to a table that
they name, so they are dropped before migrating and installed again afterwards.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db import connection, transaction

from studies.changes.models import CountedRows
from studies.changes.subjects import Subject, counting, counting_for, subjects_by_table

_PREFIX = "yoked_counts_"
_ROWS = {"update": ("old", "new"), "delete": ("old",), "truncate": ()}
_INSTALLED = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type = 'trigger'",
    "postgresql": "SELECT tgname FROM pg_trigger "
    "WHERE NOT tgisinternal AND tgenabled <> 'D' AND pg_table_is_visible(tgrelid)",
}
# The schema may have been renamed, and a writer's path may be any. The function's SET ends this.
_IN_OWN_SCHEMA = "PERFORM set_config('search_path', quote_ident(TG_TABLE_SCHEMA), true)"
_FUNCTIONS = "SELECT proname FROM pg_proc WHERE starts_with(proname, %s) AND pronamespace = "


def has_triggers() -> bool:
    """Without all of them, the counts prove nothing."""
    wanted = {_name(table, event) for table in subjects_by_table() for event in _events()}
    return wanted <= set(_column(_INSTALLED[connection.vendor]))


def install_triggers(**signal: object) -> None:
    """If any is missing. Anything may have changed meanwhile, and is counted as changed."""
    if has_triggers() or not _can_have_triggers():
        return
    define = _for_postgresql if connection.vendor == "postgresql" else _for_sqlite
    tables = subjects_by_table()
    with transaction.atomic(), connection.cursor() as cursor:
        drop_triggers()
        CountedRows.objects.all().delete()
        for table, subjects in tables.items():
            for statement in (*define(table, subjects), *(counting_for(s.name) for s in subjects)):
                cursor.execute(statement)
        # Each table is locked by now, so no row with a lower id is still to be committed.
        last = last_ids([*tables])
        CountedRows.objects.bulk_create(CountedRows(table=t, last_id=last[t]) for t in tables)


def drop_before_migrating(plan: Sequence[object], **signal: object) -> None:
    if plan:
        drop_triggers()


def drop_triggers() -> None:
    if connection.vendor == "postgresql":
        here = "(SELECT oid FROM pg_namespace WHERE nspname = current_schema())"
        drops = [f"FUNCTION {name} CASCADE" for name in _column(_FUNCTIONS + here, [_PREFIX])]
    else:
        ours = (name for name in _column(_INSTALLED["sqlite"]) if name.startswith(_PREFIX))
        drops = [f"TRIGGER {name}" for name in ours]
    with transaction.atomic(), connection.cursor() as cursor:
        for drop in drops:
            cursor.execute(f"DROP {drop}")


def last_ids(tables: Sequence[str]) -> dict[str, int]:
    highest = ", ".join(f'(SELECT coalesce(max(id), 0) FROM "{table}")' for table in tables)
    with connection.cursor() as cursor:
        return dict(zip(tables, cursor.execute(f"SELECT {highest}").fetchone(), strict=True))


def _can_have_triggers() -> bool:
    """Not while a table is still to be made, nor in the temporary ones that a restore fills."""
    if connection.vendor == "postgresql" and _schema().startswith("pg_temp"):
        return False
    needed = {*subjects_by_table(), CountedRows._meta.db_table}
    return needed <= set(connection.introspection.table_names())


def _for_sqlite(table: str, subjects: list[Subject]) -> Iterator[str]:
    for event in _events():
        counts = (counting(s.name, s.owners(row)) for s in subjects for row in _ROWS[event])
        yield (
            f'CREATE TRIGGER {_name(table, event)} AFTER {event} ON "{table}" '
            f"BEGIN {'; '.join(counts)}; END"
        )


def _for_postgresql(table: str, subjects: list[Subject]) -> Iterator[str]:
    """Once for each statement, however many rows it changes."""

    def count(subject: Subject, rows: Sequence[str]) -> str:
        if not rows:
            return counting_for(subject.name)
        both = " UNION ALL ".join(f'SELECT "{subject.column}" FROM {row}_rows' for row in rows)
        return counting(subject.name, subject.owners("changed", f"({both}) changed"))

    for event, rows in _ROWS.items():
        name = _name(table, event)
        counts = "; ".join([_IN_OWN_SCHEMA, *(count(each, rows) for each in subjects)])
        if rows:  # a participant's step has statements that mostly change no row
            counts = f"IF EXISTS (SELECT FROM old_rows) THEN {counts}; END IF"
        given = " ".join(f"{row} TABLE AS {row}_rows" for row in rows)
        yield (
            f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql "
            f"SET search_path = pg_catalog AS $$ BEGIN {counts}; RETURN NULL; END $$; "
            f'CREATE TRIGGER {name} AFTER {event} ON "{table}" '
            f"{given and 'REFERENCING'} {given} EXECUTE FUNCTION {name}()"
        )


def _events() -> list[str]:
    return [event for event, rows in _ROWS.items() if rows or connection.vendor == "postgresql"]


def _name(table: str, event: str) -> str:
    return f"{_PREFIX}{event}_{table}"


def _schema() -> str:
    return str(_column("SELECT current_schema()")[0])


def _column(query: str, parameters: Sequence[str] | None = None) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(query, parameters)
        return [value for (value,) in cursor.fetchall()]
