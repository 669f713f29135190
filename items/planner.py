"""Keep PostgreSQL's statistics, by which it plans each query, in step with large changes."""

from django.apps import apps
from django.db import connection
from django.db.models import Model

MANY_ROWS = 1000


def refresh_statistics(*tables: type[Model], wait: bool = True) -> None:
    """Without `wait`, a table that someone else has locked is passed over."""
    if connection.vendor == "postgresql":
        names = ", ".join(connection.ops.quote_name(table._meta.db_table) for table in tables)
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE {names}" if wait else f"ANALYZE (SKIP_LOCKED) {names}")


def note_growth(rows: int, *tables: type[Model]) -> None:
    """Have PostgreSQL count tables that have just gained many rows. While it still takes them for
    empty, it joins them row by row, and reading 14,000 items takes minutes."""
    if rows >= MANY_ROWS:
        refresh_statistics(*tables, wait=False)


def refresh_large_tables() -> None:
    """After migrating. A column that was added or changed has no statistics, and gets none by
    itself while its table's rows stay as they are."""
    if connection.vendor == "postgresql":
        for table in apps.get_models():
            if table._base_manager.order_by()[MANY_ROWS:].exists():
                refresh_statistics(table)
