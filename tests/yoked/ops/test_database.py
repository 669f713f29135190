"""A new site skips the migrations' steps, and must end up as one that took them."""

import json

import pytest
from django.contrib.auth.models import Permission
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.operations import RunSQL

from items import planner
from studies.models import Study
from tests.support.sites import Site, query

DESCRIBE = """
import json
from tests.yoked.ops.test_database import described
print(json.dumps(described()))
"""


def described():
    """Each table's columns and constraints. Django finds a constraint that it
    named itself by its columns, so such names do not count."""
    look, tables = connection.introspection, {}
    with connection.cursor() as cursor:
        for table in look.table_names(include_views=True):
            columns = look.get_table_description(cursor, table)
            constraints = look.get_constraints(cursor, table).values()
            facts = ("columns", "primary_key", "unique", "foreign_key", "check", "index")
            tables[table] = [
                sorted(repr((c.name, c.type_code, c.display_size, c.null_ok)) for c in columns),
                sorted(repr([each[fact] for fact in facts]) for each in constraints),
            ]
    return tables


def test_a_new_site_is_as_the_tests_database_which_took_every_migration(db, request, tmp_path):
    on_sqlite = connection.vendor == "sqlite"
    url = "" if on_sqlite else request.getfixturevalue("postgres").new_database()
    site = Site(tmp_path, url)
    site.yoked("prepare")
    new = json.loads(site.yoked("shell", "--no-imports", "-c", DESCRIBE))
    assert new == described() and new["studies_reply"]
    assert query(site, "SELECT count(*) FROM auth_permission") == [(Permission.objects.count(),)]


def test_no_migration_defines_anything_in_sql_of_its_own():
    """A trigger or a table's setting that the models do not declare would miss new sites."""
    statements = [
        str(operation.sql).upper()
        for migration in MigrationLoader(None).disk_migrations.values()
        for operation in migration.operations
        if isinstance(operation, RunSQL)
    ]
    assert statements and not [sql for sql in statements if "CREATE " in sql or "ALTER " in sql]


@pytest.mark.postgresql_only
def test_after_migrating_only_large_tables_get_statistics(db, monkeypatch):
    monkeypatch.setattr(planner, "MANY_ROWS", Permission.objects.count() - 1)
    analysed = []
    monkeypatch.setattr(planner, "refresh_statistics", analysed.append)
    planner.refresh_large_tables()
    assert Permission in analysed and Study not in analysed
