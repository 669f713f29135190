"""Open the site's database: check that it is ours, migrate it, and see that machines agree."""

from functools import cache
from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState
from django.db.models import Model
from django.utils.crypto import salted_hmac

from items.planner import refresh_large_tables
from participants.privacy.ledger import copy_ledger
from studies.changes.triggers import drop_triggers, install_triggers
from tablefiles.errors import InputError, option
from yoked.models import Installation
from yoked.ops.locks import mark_running, running_elsewhere, starting

_FIRST_MIGRATION = ("yoked", "0001_initial")
_OWN_DATABASE = "Give Yoked a database or a schema of its own."


def ensure_migrated() -> None:
    """Enough for a command that needs neither the secret nor the data folder."""
    with starting():
        _migrate()


@cache
def open_site(*, new_secret: bool = False) -> None:
    """Migrate, and count this process as running from now on. On PostgreSQL, which several
    machines can share, refuse unless it has the site's secret and data folder."""
    with starting():
        _migrate()
        site = Installation.here()
        if connection.vendor == "postgresql":
            if problem := machine_problem("" if new_secret else site.secret_digest):
                raise InputError(problem)
            if site.secret_digest != secret_digest():
                Installation.objects.update(secret_digest=secret_digest())
            mark_running()
        copy_ledger(site.mark)


def secret_digest() -> str:
    return salted_hmac("installation", "", algorithm="sha256").hexdigest()


def machine_problem(sites_digest: str) -> str:
    """Why this machine may not serve the site that is in PostgreSQL, if it may not."""
    if addresses := running_elsewhere():
        return (
            f"This site is already running with another data folder (from {', '.join(addresses)}), "
            "so uploads and erasures would go astray. Set YOKED_DATA_DIR to that same folder, on "
            "a shared disk with working locks. A copy of it will not do."
        )
    if sites_digest not in ("", secret_digest()):
        return (
            "This site has another secret, so logins and answers would be refused. Use its data "
            "folder or its YOKED_SECRET_KEY. If the secret is lost or must change, stop the site "
            f"and run `yoked prepare {option('new_secret')}`."
        )
    return ""


def _migrate() -> None:
    if not _is_up_to_date():
        executor = MigrationExecutor(connection)
        refuse_unless_ours(executor.loader)
        latest = executor.loader.graph.leaf_nodes()
        if executor.migration_plan(latest):
            refuse_taken_names(executor.loader)
            migrate_to(latest)
            # Django's own command adds the permissions.
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
            refresh_large_tables()
    install_triggers()  # also if an earlier start was cut short


def _is_up_to_date() -> bool:
    """By the migrations' names alone, since importing them slows the start of every command."""
    written = {
        (app.label, file.stem)
        for app in apps.get_app_configs()
        for file in Path(app.path).glob("migrations/[0-9]*.py")
    }
    return written == set(MigrationRecorder(connection).applied_migrations())


def migrate_to(last: list[tuple[str, str]]) -> ProjectState:
    """Apply each app's migrations up to its `last`. An empty database gets its tables as those
    would leave them, which takes a tenth of the time of going through every change."""
    executor = MigrationExecutor(connection)
    if executor.loader.applied_migrations:
        drop_triggers()
        return executor.migrate(last)
    state = executor.loader.project_state(last)
    executor.recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in tables_of(state).values():
            if not model._meta.auto_created:  # it comes with the model that it belongs to
                editor.create_model(model)
        for migration, _ in executor.migration_plan(last):
            executor.recorder.record_applied(migration.app_label, migration.name)
    return state


def refuse_unless_ours(loader: MigrationLoader) -> None:
    """Every Django site has tables named `auth_user` and `django_migrations`. They are ours only if
    they record our migrations and no others."""
    applied = set(loader.applied_migrations)
    unknown = {app for app, _ in applied - set(loader.graph.nodes)}
    if _FIRST_MIGRATION not in applied:
        # A first start that was cut short has left these two empty.
        if unknown or has_rows("auth_user", "django_content_type"):
            raise InputError(f"Another Django site keeps its tables here. {_OWN_DATABASE}")
    elif unknown & set(loader.migrated_apps):
        raise InputError("A later version of Yoked has used this database. Upgrade to it.")
    elif unknown:
        raise InputError(
            f"This database also holds {', '.join(sorted(unknown))}, from a later version of Yoked "
            f"or from another Django site. Upgrade, if there is a later version. {_OWN_DATABASE}"
        )


def refuse_taken_names(loader: MigrationLoader) -> None:
    present = set(connection.introspection.table_names(include_views=True))
    wanted = set(tables_of(loader.project_state()))
    if taken := sorted(present & wanted - set(our_tables(loader))):
        names = "those names" if taken[1:] else "that name"
        raise InputError(
            f"Yoked did not make {', '.join(taken)}, and needs {names}. {_OWN_DATABASE}"
        )


def our_tables(loader: MigrationLoader) -> dict[str, type[Model]]:
    """Those that the migrations recorded in this database have made. A name proves nothing."""
    applied = sorted(loader.applied_migrations)
    return tables_of(loader.project_state(applied)) if applied else {}


def tables_of(state: ProjectState) -> dict[str, type[Model]]:
    models = state.apps.get_models(include_auto_created=True)
    return {m._meta.db_table: m for m in models if m._meta.managed and not m._meta.proxy}


def has_rows(*tables: str) -> bool:
    present = set(connection.introspection.table_names())
    with connection.cursor() as cursor:
        return any(
            cursor.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchone()
            for table in tables
            if table in present
        )


def stored_installation() -> tuple[str, str]:
    """The site's mark and its secret's digest, read without migrating. Empty if it has none yet."""
    if not has_rows(Installation._meta.db_table):
        return "", ""
    return Installation.objects.values_list("mark", "secret_digest").get()
