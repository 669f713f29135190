"""Locks that say who is using the site, on this machine and on any other.

Every connection marks the database as in use, and a restore needs it unmarked. PostgreSQL holds
these marks itself. For SQLite they are locks on a file beside the database. Both kinds end with
the process that holds them, however it ends.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.files import locks
from django.db import DEFAULT_DB_ALIAS, Error, OperationalError, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper

from tablefiles.errors import InputError
from yoked.ops.data_dir import exclusively

# Keys of PostgreSQL's advisory locks. Each is paired with the schema, which may hold another site.
_IN_USE, _STARTING, _RUNNING = 0x596F6B01, 0x596F6B02, 0x596F6B03
_SCHEMA = "hashtext(coalesce(current_schema(), ''))"
# So that PostgreSQL frees the locks of a machine that has vanished in a minute, not in two hours.
_KEEPALIVE = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; "
_KEEPALIVE += "SET tcp_keepalives_count = 3"
_PATIENCE_SECONDS = 1.5  # for the locks of a process that has just ended
_RUNNING_FILE = "running.lock"

_restoring = threading.Event()


def mark_in_use(connection: BaseDatabaseWrapper, **details: Any) -> None:
    """Called for each new connection, which is refused during a restore."""
    if connection.vendor == "sqlite":
        shared = locks.LOCK_SH | locks.LOCK_NB
        free = _restoring.is_set() or locks.lock(_file_beside(connection), shared)
    elif _restoring.is_set():  # this one would have neither the lock nor the tables being built
        connection.close()
        raise OperationalError("The connection was lost.")
    else:
        connection.connection.execute(_KEEPALIVE)
        free = _advisory(connection, "pg_try_advisory_lock_shared", _IN_USE)
    if not free:
        connection.close()
        raise OperationalError("A restore is under way. Try again when it has ended.")


@contextmanager
def alone() -> Iterator[None]:
    """Have the database to this process, or refuse because something else of Yoked's has it."""
    if connection.vendor == "sqlite":
        file = _file_beside(connection)
        locks.unlock(file)
        taken, where = _soon(lambda: locks.lock(file, locks.LOCK_EX | locks.LOCK_NB)), ""
    else:
        taken = _soon(lambda: _advisory(connection, "pg_try_advisory_lock", _IN_USE))
        where = "" if taken else f" (connected from {', '.join(_holders(_IN_USE))})"
    if not taken:
        raise InputError(
            f"The site is in use{where}, and a restore would lose answers. "
            "Stop every web server, worker, beat and command, on every machine."
        )
    _restoring.set()
    try:
        yield
    finally:
        if connection.vendor == "sqlite":
            locks.unlock(file)
        else:  # closing would free it only after the next command may have started
            with suppress(Error), connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_unlock_all()")
        connection.close()
        _restoring.clear()


@contextmanager
def starting() -> Iterator[None]:
    """Let the processes that start together set the site up one after another."""
    if connection.vendor == "sqlite":
        with exclusively(settings.DATA_DIR):
            yield
        return
    _advisory(connection, "pg_advisory_lock", _STARTING)
    try:
        yield
    finally:
        connection.close()  # which frees the lock, even after an error


def running_elsewhere() -> list[str]:
    """The addresses from which the site is running with a data folder other than this one.

    Each running process holds a lock in PostgreSQL and one in its data folder. If the first kind
    is held and the second is not, the folder is not shared, even if it is an exact copy.
    """
    found: list[str] = []

    def folder_is_shared() -> bool:
        found[:] = _holders(_RUNNING)
        with (settings.DATA_DIR / _RUNNING_FILE).open("a") as file:
            return not found or not locks.lock(file, locks.LOCK_EX | locks.LOCK_NB)

    return [] if _soon(folder_is_shared) else found


def mark_running() -> None:
    """Until this process ends. It has a connection of its own for that, so that it counts as
    running while it is idle, and again after PostgreSQL has restarted."""
    locks.lock(_opened(settings.DATA_DIR / _RUNNING_FILE), locks.LOCK_SH)
    own = connections.create_connection(DEFAULT_DB_ALIAS)
    own.inc_thread_sharing()
    _advisory(own, "pg_advisory_lock_shared", _RUNNING)
    threading.Thread(target=_stay_connected, args=[own], daemon=True).start()


def _stay_connected(own: BaseDatabaseWrapper) -> None:
    while True:
        time.sleep(1)
        if own.connection is None or not own.is_usable():
            with suppress(Error):
                own.close()
                _advisory(own, "pg_advisory_lock_shared", _RUNNING)


def _advisory(database: BaseDatabaseWrapper, function: str, key: int) -> bool:
    """Past Django's cursor, so that marking a connection is not one of a request's queries."""
    database.ensure_connection()
    with database.wrap_database_errors:
        (taken,) = database.connection.execute(f"SELECT {function}({key}, {_SCHEMA})").fetchone()
    return bool(taken)


def _holders(key: int) -> list[str]:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT DISTINCT coalesce(host(client_addr), 'an address that is not shown') "
            "FROM pg_locks JOIN pg_stat_activity USING (pid) "
            f"WHERE locktype = 'advisory' AND classid = {key} AND objid = {_SCHEMA}::oid "
            "AND datname = current_database() AND pid <> pg_backend_pid() ORDER BY 1"
        )
        return [address for (address,) in cursor.fetchall()]


def _soon(attempt: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (succeeded := attempt()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return succeeded


def _file_beside(database: BaseDatabaseWrapper) -> IO[str]:
    return _opened(Path(f"{Path(database.settings_dict['NAME']).resolve()}.lock"))


@cache
def _opened(path: Path) -> IO[str]:
    """Stays open, and so keeps its lock, for as long as the process lives."""
    return path.open("a")
