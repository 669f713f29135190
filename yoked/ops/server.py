"""The built-in web server. Without a broker it also works on runs started from the admin."""

import errno
import gc
import signal
import socket
import time
from contextlib import suppress
from copy import copy
from typing import Any

from django.conf import settings
from django.db import Error, connection
from django.urls import get_resolver
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server
from waitress.utilities import RequestEntityTooLarge
from waitress.wasyncore import dispatcher

from participants.privacy.erasure import replay_erasures
from participants.quality.summaries import summarise_people
from studies.jobs import poller
from tablefiles.errors import InputError, option
from tablefiles.wording import counted
from yoked.cli import GC_THRESHOLD
from yoked.management.terminal import note, say
from yoked.ops.middleware import MAX_FORM_BYTES, limit_for, too_large

THREADS = 8
LINGER_SECONDS = 5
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

        server: Any = create_server(
            application,
            sockets=[self._socket],
            threads=THREADS,
            connection_limit=1000,
            asyncore_use_poll=True,
            max_request_body_size=MAX_FORM_BYTES + 1,
            clear_untrusted_proxy_headers=not settings.PROXIES,  # the join limit reads one
        )
        server.channel_class = _Channel
        catch_up()
        connection.close()
        start_background_work()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        say("Serving. Press Ctrl-C to stop.")
        try:
            server.run()
        finally:
            poller.shutting_down.set()


class _Request(HTTPRequestParser):
    """Waitress spools a whole body before Django sees the request, so the limit is set here, from
    the headers alone."""

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.chunked or self.content_length > MAX_FORM_BYTES:
            cookie, token = (self.headers.get(name, "") for name in ("COOKIE", "AUTHORIZATION"))
            self.adj = copy(self.adj)
            with suppress(Error):
                self.adj.max_request_body_size = limit_for(cookie, token) + 1
            connection.close()

    def received(self, data: bytes) -> int:
        consumed = super().received(data)
        if isinstance(self.error, RequestEntityTooLarge):
            self.error.body = too_large(self.adj.max_request_body_size - 1)
            self.expect_continue = False  # or the client would be asked for the body after all
        return consumed


class _Channel(HTTPChannel):
    parser_class = _Request
    refused = False
    server: Any

    def service(self) -> None:
        self.refused = isinstance(self.requests[0].error, RequestEntityTooLarge)
        super().service()

    def handle_close(self) -> None:
        if self.refused and self.socket:
            with suppress(OSError):
                self.socket.shutdown(socket.SHUT_WR)
                _Lingering(self.socket.dup(), self.server._map)
        super().handle_close()


class _Lingering(dispatcher):
    """Throws away the rest of a refused request for a while. Closing at once would reset the
    connection, and a client that is still sending would never read the refusal."""

    def __init__(self, sock: socket.socket, channels: Any) -> None:
        super().__init__(sock, channels)
        self.until = time.monotonic() + LINGER_SECONDS

    def writable(self) -> bool:
        return time.monotonic() > self.until

    def handle_read(self) -> None:
        self.recv(2**18)

    def handle_write(self) -> None:
        self.close()

    def handle_close(self) -> None:
        self.close()


def catch_up() -> None:
    """Before serving, do what a restore or an upgrade has left to do."""
    if erased := replay_erasures():
        people = counted(erased, "participant")
        note([f"Erased {people} again, whom a backup had brought back."])
    summarise_people()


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
            raise InputError(
                f"Port {port} is in use. Choose another with {option('port')}."
            ) from error
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error
