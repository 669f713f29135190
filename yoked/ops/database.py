"""Create and migrate the database on first use."""

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from items.errors import InputError
from yoked.ops.data_dir import exclusively


def ensure_migrated() -> None:
    with exclusively(settings.DATA_DIR):
        executor = MigrationExecutor(connection)
        if set(executor.loader.applied_migrations) - set(executor.loader.graph.nodes):
            raise InputError("A later version of Yoked has used this database. Upgrade to it.")
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
