"""Look for what is misconfigured. No finding quotes a password or a key."""

import os
import shutil
import ssl
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from urllib.parse import urlsplit

from django.conf import settings
from django.core.checks import run_checks
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from items.errors import InputError
from model_runs.providers import find_provider, provider_names
from yoked.accounts import DEMO_ADMIN
from yoked.ops.backups.daily import daily_backups

LOW_DISK = 2**30
PATIENCE_SECONDS = 5
VARIABLES = "BACKUP_DIR BIND DATA_DIR DEBUG ERASURE_LEDGER JOIN_LIMIT PROXIES PUBLIC_URL SECRET_KEY"


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


@dataclass(frozen=True)
class Finding:
    level: Level
    subject: str
    text: str


Remarks = Iterator[tuple[Level, str]]


def diagnose() -> Iterator[Finding]:
    checks: dict[str, Callable[[], Remarks]] = {
        "Settings": _settings,
        "Data folder": _data_folder,
        "Database": _database,
        "Redis": _broker,
        "Providers": _providers,
        "Public address": _public_address,
        "Backups": _backups,
    }
    for subject, check in checks.items():
        yield from (Finding(level, subject, text) for level, text in check())


def _settings() -> Remarks:
    known = {f"YOKED_{name}" for name in VARIABLES.split()}
    for name in sorted(name for name in os.environ if name.startswith("YOKED_")):
        of_provider = name.startswith("YOKED_PROVIDER_")
        stem, _, part = name.rpartition("_")
        if of_provider and part in ("KEY", "CONCURRENCY") and not os.environ.get(f"{stem}_URL"):
            yield Level.PROBLEM, f"{name} is set, and {stem}_URL is not."
        elif name not in known and not (of_provider and part in ("URL", "KEY", "CONCURRENCY")):
            yield Level.WARNING, f"{name} is not one of Yoked's variables. Check its spelling."
    if settings.DEBUG:
        yield Level.PROBLEM, "YOKED_DEBUG is on, which shows settings and data to any visitor."
    elif settings.SESSION_COOKIE_SECURE:
        found = [m for m in run_checks(include_deployment_checks=True) if not m.is_silenced()]
        yield from ((Level.PROBLEM, message.msg) for message in found)
        if not found:
            yield Level.OK, "Django's deployment checks pass."


def _data_folder() -> Remarks:
    free, ledger = shutil.disk_usage(settings.DATA_DIR).free, settings.ERASURE_LEDGER
    if not os.access(ledger if ledger.exists() else ledger.parent, os.W_OK):
        yield Level.PROBLEM, f"The ledger {ledger} cannot be written, so nobody can be erased."
    if settings.DATA_DIR.stat().st_mode & 0o007 and os.name == "posix":
        yield Level.WARNING, f"Other users can look into {settings.DATA_DIR}. Use chmod 700."
    level = Level.PROBLEM if free < LOW_DISK else Level.OK
    yield level, f"{settings.DATA_DIR} has {free / 2**30:,.1f} GB free."


def _database() -> Remarks:
    try:
        executor = MigrationExecutor(connection)
        waiting = executor.migration_plan(executor.loader.graph.leaf_nodes())
        if set(executor.loader.applied_migrations) - set(executor.loader.graph.nodes):
            yield Level.PROBLEM, "A later version of Yoked has used it. Upgrade."
        elif waiting:
            yield Level.WARNING, f"{len(waiting)} migration(s) will run at the next start."
        elif settings.PUBLIC_URL and _has_demo_admin():
            yield Level.WARNING, f"The account {DEMO_ADMIN} is an administrator. Delete it."
        yield from _postgres() if connection.vendor == "postgresql" else _sqlite()
    except DatabaseError as error:
        cause = str(error).strip().splitlines()[0]
        yield Level.PROBLEM, f"It cannot be used. Check DATABASE_URL. {cause}"


def _has_demo_admin() -> bool:
    from django.contrib.auth.models import User

    return User.objects.filter(username=DEMO_ADMIN, is_active=True).exists()


def _sqlite() -> Remarks:
    with connection.cursor() as cursor:
        (state,) = cursor.execute("PRAGMA quick_check(1)").fetchone()
    if state != "ok":
        yield Level.PROBLEM, f"The SQLite file is damaged: {state}. Restore a backup."
    else:
        yield Level.OK, "SQLite answers. For several machines, set DATABASE_URL."


def _postgres() -> Remarks:
    wanted = {
        "server_encoding": ("UTF8", "it cannot store every answer"),
        "fsync": ("on", "a power cut can lose answers that were acknowledged"),
        "transaction_read_only": ("off", "no answer can be stored"),
    }
    with connection.cursor() as cursor:
        names = (*wanted, "synchronous_commit")
        found = {name: cursor.execute(f"SHOW {name}").fetchone()[0] for name in names}
    for name, (value, otherwise) in wanted.items():
        if found[name] != value:
            yield Level.PROBLEM, f"PostgreSQL's {name} is {found[name]}, so {otherwise}."
    if found["synchronous_commit"] == "off":
        yield Level.PROBLEM, "PostgreSQL's synchronous_commit is off, so a crash can lose answers."
    yield Level.OK, "PostgreSQL answers."


def _broker() -> Remarks:
    if not settings.CELERY_BROKER_URL:
        yield Level.OK, "None is set, so the web server works on model runs itself."
        return
    from yoked.celery import app

    try:
        with app.connection(connect_timeout=PATIENCE_SECONDS) as broker:
            broker.ensure_connection(max_retries=0)
            workers = app.control.ping(timeout=2, connection=broker)
    except Exception as error:  # each transport has errors of its own
        cause = type(error).__name__
        yield (
            Level.PROBLEM,
            f"CELERY_BROKER_URL does not answer ({cause}). People can still take part.",
        )
        return
    if workers:
        yield Level.OK, f"{len(workers)} worker(s) answer."
    else:
        yield Level.PROBLEM, "No worker answers, so no run will start. Run `yoked worker`."


def _providers() -> Remarks:
    for name in provider_names():
        try:
            provider = find_provider(name)
        except InputError as error:
            yield Level.PROBLEM, str(error)
            continue
        address = urlsplit(provider.url)
        if provider.key and address.scheme == "http" and not _is_local(address.hostname):
            yield Level.WARNING, f"The key of {name} travels unencrypted. Use https."
        else:
            yield Level.OK, f"{name} is set up. Nothing was sent to it."
    if not provider_names():
        yield Level.WARNING, "None is set up, so no model can be run."


def _is_local(host: str | None) -> bool:
    return host in ("127.0.0.1", "localhost", "::1")


def _public_address() -> Remarks:
    import httpx2

    url = settings.PUBLIC_URL
    if not url:
        yield Level.WARNING, "YOKED_PUBLIC_URL is not set, so links work on this machine only."
        return
    if url.startswith("http:"):
        level = Level.WARNING if _is_local(urlsplit(url).hostname) else Level.PROBLEM
        yield level, "YOKED_PUBLIC_URL is not https, so passwords and answers travel unencrypted."
    try:
        trusted = ssl.create_default_context()  # the machine's own, with any private authority
        response = httpx2.get(
            f"{url}/admin/login/", timeout=PATIENCE_SECONDS, trust_env=False, verify=trusted
        )
    except httpx2.HTTPError as error:
        yield Level.PROBLEM, f"{url} does not answer from this machine: {error}"
        return
    if response.is_redirect:
        yield Level.PROBLEM, f"{url} only redirects. Its proxy must send X-Forwarded-Proto."
    elif response.status_code == 400:
        yield Level.PROBLEM, f"{url} is refused. Its proxy must pass the Host header on."
    elif "Yoked" not in response.text or response.is_error:
        yield Level.PROBLEM, f"{url} gives status {response.status_code}, and not Yoked's login."
    else:
        yield Level.OK, f"{url} leads to Yoked."


def _backups() -> Remarks:
    folder = settings.BACKUP_DIR
    if not folder:
        yield Level.WARNING, "YOKED_BACKUP_DIR is not set. Run `yoked backup` regularly yourself."
    elif not (found := daily_backups(folder)):
        yield Level.WARNING, f"There is none in {folder} yet. Is `yoked beat` running?"
    else:
        day = date.fromisoformat(found[-1].stem.removeprefix("daily-"))
        late = (timezone.localdate() - day).days > 1
        text = f"The latest is of {day}.{' Is `yoked beat` running?' * late}"
        yield Level.PROBLEM if late else Level.OK, text
