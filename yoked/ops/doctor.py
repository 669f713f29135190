"""Look for what is misconfigured. No finding quotes a password or a key."""

import os
import shutil
import ssl
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.models import User
from django.core.checks import run_checks
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from model_runs.providers import find_provider, names_in_environment, provider_names
from participants.privacy.ledger import ledger_files
from studies.vault.secrets import unreadable_secrets
from tablefiles.errors import InputError
from tablefiles.wording import agreeing, counted
from yoked.ops.database import (
    machine_problem,
    refuse_taken_names,
    refuse_unless_ours,
    stored_installation,
)
from yoked.ops.housekeeping import daily_backups, day_of, expired_backups
from yoked.ops.locks import starting
from yoked.workflows.access.accounts import DEMO_ADMIN

LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")
LOW_DISK = 2**30
PATIENCE_SECONDS = 5
VARIABLES = (
    "BACKUP_DIR BIND DATA_DIR DEBUG ERASURE_LEDGER JOIN_LIMIT PROLIFIC_KEYS_URL PROXIES PUBLIC_URL "
    "SECRET_KEY SONA_URL EMAIL_FROM EMAIL_URL PROLIFIC_TOKEN PROLIFIC_URL ZENODO_TOKEN ZENODO_URL"
)
_PROVIDER_PARTS = ("KEY", "CONCURRENCY", "TIMEOUT", "CONTEXT")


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
        if of_provider and part in _PROVIDER_PARTS and not os.environ.get(f"{stem}_URL"):
            yield Level.PROBLEM, f"{name} is set, and {stem}_URL is not."
        elif name not in known and not (of_provider and part in ("URL", *_PROVIDER_PARTS)):
            yield Level.WARNING, f"{name} is not one of Yoked's variables. Check its spelling."
    if settings.DEBUG:
        yield Level.PROBLEM, "YOKED_DEBUG is on, which shows settings and data to any visitor."
    elif settings.SESSION_COOKIE_SECURE:
        found = [m for m in run_checks(include_deployment_checks=True) if not m.is_silenced()]
        yield from ((Level.PROBLEM, message.msg) for message in found)
        if not found:
            yield Level.OK, "Django's deployment checks pass."


def _data_folder() -> Remarks:
    free, (ledger, *copies) = shutil.disk_usage(settings.DATA_DIR).free, ledger_files()
    if not _writable(ledger):
        yield Level.PROBLEM, f"The ledger {ledger} cannot be written, so nobody can be erased."
    for copy in copies:
        if not _writable(copy):
            yield Level.PROBLEM, f"{copy} cannot be written, so it misses new erasures."
    if settings.DATA_DIR.stat().st_mode & 0o007 and os.name == "posix":
        yield Level.WARNING, f"Other users can look into {settings.DATA_DIR}. Use chmod 700."
    level = Level.PROBLEM if free < LOW_DISK else Level.OK
    yield level, f"{settings.DATA_DIR} has {free / 2**30:,.1f} GB free."


def _writable(path: Path) -> bool:
    if path.exists():
        return path.is_file() and os.access(path, os.W_OK)
    folder = next(each for each in path.absolute().parents if each.exists())
    return folder.is_dir() and os.access(folder, os.W_OK)


def _database() -> Remarks:
    try:
        executor = MigrationExecutor(connection)
        refuse_unless_ours(executor.loader)
        if waiting := executor.migration_plan(executor.loader.graph.leaf_nodes()):
            refuse_taken_names(executor.loader)
            yield Level.WARNING, f"{counted(len(waiting), 'migration')} will run at the next start."
        elif settings.PUBLIC_URL and User.objects.filter(username=DEMO_ADMIN, is_active=True):
            yield Level.WARNING, f"The account {DEMO_ADMIN} is an administrator. Delete it."
        yield from _postgres() if connection.vendor == "postgresql" else _sqlite()
    except InputError as error:
        yield Level.PROBLEM, str(error)
    except DatabaseError as error:
        cause = str(error).strip().splitlines()[0]
        advice = "Restore a backup" if type(error) is DatabaseError else "Check DATABASE_URL"
        yield Level.PROBLEM, f"It cannot be used. {advice}. {cause}"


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
    with starting():
        problem = machine_problem(stored_installation()[1])
    if problem:
        yield Level.PROBLEM, problem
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
        yield Level.OK, agreeing(len(workers), "[worker answers|workers answer].")
    else:
        yield Level.PROBLEM, "No worker answers, so no run will start. Run `yoked worker`."


def _providers() -> Remarks:
    try:
        names, unreadable = provider_names(), unreadable_secrets()
    except DatabaseError:  # it is away or not migrated yet, which its own check has said
        names, unreadable = names_in_environment(), []
    yield from ((Level.PROBLEM, message) for message in unreadable)
    for name in names:
        try:
            provider = find_provider(name)
        except InputError as error:
            if str(error) not in unreadable:
                yield Level.PROBLEM, str(error)
            continue
        if provider.exposes_key:
            yield Level.WARNING, f"The key of {name} travels unencrypted. Use https."
        else:
            yield Level.OK, f"{name} is set up. Nothing was sent to it."
    if not names:
        yield Level.WARNING, "None is set up, so no model can be run. Add one under Providers."


def _public_address() -> Remarks:
    import httpx2

    url = settings.PUBLIC_URL
    if not url:
        yield Level.WARNING, "YOKED_PUBLIC_URL is not set, so links work on this machine only."
        return
    if url.startswith("http:"):
        level = Level.WARNING if urlsplit(url).hostname in LOCAL_HOSTS else Level.PROBLEM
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
    advice = "Is `yoked worker` running?" if settings.CELERY_BROKER_URL else "Is the site running?"
    if not folder:
        yield Level.WARNING, "YOKED_BACKUP_DIR is not set. Run `yoked backup` regularly yourself."
    elif not (found := daily_backups()):
        yield Level.WARNING, f"There is none in {folder} yet. An empty site takes none. {advice}"
    elif (timezone.localdate() - (day := day_of(found[-1]))).days > 1:
        yield Level.PROBLEM, f"The latest is of {day}. {advice}"
    else:
        yield Level.OK, f"The latest is of {day}."
    for backup in expired_backups():
        if (timezone.localdate() - day_of(backup)).days > settings.BACKUP_DAYS:
            yield Level.PROBLEM, f"{backup} is past its time, and may hold erased people."
