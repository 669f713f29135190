"""The built-in web server. Without a broker it also works on runs started from the admin."""

import errno
import gc
import signal
import socket

from django.conf import settings
from django.db import connection
from django.urls import get_resolver
from waitress.server import create_server

from items.errors import InputError
from participants.privacy.erasure import replay_erasures
from studies.jobs import poller
from yoked.cli import GC_THRESHOLD
from yoked.ops.middleware import MAX_UPLOAD_BYTES
from yoked.terminal import note, say

THREADS = 8
_EVERY_ADDRESS = ("0.0.0.0", "::")


class Server:
    """Takes its port on creation, so that a busy one is reported before any other work."""

    def __init__(self, host: str, port: int) -> None:
        self._socket = _listen(host, port)
        name = f"[{host}]" if ":" in host else host
        if host in _EVERY_ADDRESS:
            name = "127.0.0.1"
            if not settings.PUBLIC_URL:
                settings.ALLOWED_HOSTS.append("*")
                note(["Anyone on your network can reach this server, and it does not use HTTPS."])
        settings.ALLOWED_HOSTS.append(name)
        self.site = f"http://{name}:{self._socket.getsockname()[1]}"

    def run(self) -> None:
        from yoked.wsgi import application

        server = create_server(
            application,
            sockets=[self._socket],
            threads=THREADS,
            connection_limit=1000,
            asyncore_use_poll=True,
            max_request_body_size=MAX_UPLOAD_BYTES,
            clear_untrusted_proxy_headers=not settings.PROXIES,  # the join limit reads one
        )
        replay_after_restore()
        connection.close()
        start_background_work()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        say("Serving. Press Ctrl-C to stop.")
        try:
            server.run()
        finally:
            poller.shutting_down.set()


def replay_after_restore() -> None:
    if erased := replay_erasures():
        note([f"Erased {erased:,} participant(s) again, whom a backup had brought back."])


def start_background_work() -> None:
    """With a broker, Celery's workers do the jobs, so that none holds up a participant."""
    if not settings.CELERY_BROKER_URL:
        poller.start_polling()
    poller.start_periodic_work()


def start_web_worker() -> None:
    """For each process of another web server."""
    get_resolver().check()  # loads every view before the first request
    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)
    start_background_work()


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"A port is a number from 0 to 65535, not {port}.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use. Choose another with --port.") from error
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error
