"""Health checks, the content security policy, staff's sessions, and a limit on requests' size."""

import logging
import sqlite3
import sys
import time
from collections.abc import Callable
from typing import Any

from csp.constants import HEADER
from csp.middleware import CSPMiddleware
from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.auth.middleware import AuthenticationMiddleware
from django.contrib.messages.middleware import MessageMiddleware
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.middleware import SessionMiddleware
from django.core.signals import got_request_exception
from django.db import Error, connection, transaction
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.http.cookie import parse_cookie
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from studies.sql import impatient
from tablefiles.limits import MAX_FILE_BYTES, MEGABYTE
from yoked.models import Installation
from yoked.workflows.access.accounts import holder_of

View = Callable[[HttpRequest], HttpResponse]

MAX_FORM_BYTES = MEGABYTE
MAX_UPLOAD_BYTES = MAX_FILE_BYTES + MEGABYTE
WRITE_PATIENCE_MS = 3000
UNREADY_SECONDS = 30
logger = logging.getLogger(__name__)

_disk_failed_at = float("-inf")


def health_checks(view: View) -> View:
    """First in line, since a monitor asks over plain HTTP and under any host name."""

    def answer(request: HttpRequest) -> HttpResponse:
        if request.path == "/alive":
            return _text("alive")
        return _readiness() if request.path == "/ready" else view(request)

    return answer


def _readiness() -> HttpResponse:
    """Whether an answer could be stored now. Redis plays no part: people can answer without it."""
    if time.monotonic() - _disk_failed_at < UNREADY_SECONDS:
        return _text("The database's disk is full or failing.", 503)
    try:
        with (
            impatient(WRITE_PATIENCE_MS / 1000),
            transaction.atomic(),
            connection.cursor() as cursor,
        ):
            Installation.objects.update_or_create(pk=1, defaults={"checked_at": timezone.now()})
            # These change nothing, and need the same rights and locks as an answer.
            cursor.execute("INSERT INTO studies_reply (id) SELECT 0 WHERE 1 = 0")
            cursor.execute("UPDATE studies_trial SET position = position WHERE id < 0")
    except Error as error:
        logger.warning("The database cannot be written: %s", type(error).__name__)
        return _text("The database cannot be written.", 503)
    return _text("ready")


@receiver(got_request_exception)
def note_disk_failure(**details: Any) -> None:
    """A full disk can still take the check's one row, which needs no new space."""
    global _disk_failed_at
    cause = getattr(sys.exception(), "__cause__", None)
    on_sqlite = getattr(cause, "sqlite_errorcode", 0) & 0xFF
    on_postgresql = getattr(cause, "sqlstate", None)
    if on_sqlite == sqlite3.SQLITE_FULL or on_postgresql in ("53100", "58030"):
        _disk_failed_at = time.monotonic()


class ContentSecurityPolicy(CSPMiddleware):
    """Builds no policy for a response that brings its own, as participants' pages do."""

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        return response if HEADER in response else super().process_response(request, response)


class _ForStaff(MiddlewareMixin):
    """Passes over participants' pages, which have cookies of their own. Only a recruiter's link,
    which has a query, asks whether it was a member of staff who followed it."""

    def __call__(self, request: HttpRequest) -> Any:
        if request.path_info.startswith("/join/") and not request.META.get("QUERY_STRING"):
            return self.get_response(request)
        return super().__call__(request)


class Sessions(_ForStaff, SessionMiddleware):
    pass


class Authentication(_ForStaff, AuthenticationMiddleware):
    pass


class Messages(_ForStaff, MessageMiddleware):
    pass


def size_limit(view: View) -> View:
    """Django spools a form's files to disk before it checks who sent them."""

    def answer(request: HttpRequest) -> HttpResponse:
        stated = request.META.get("CONTENT_LENGTH") or ""
        size = int(stated) if stated.isascii() and stated.isdigit() and len(stated) < 19 else 0
        if size > MAX_FORM_BYTES:
            headers = request.headers
            limit = limit_for(headers.get("Cookie", ""), headers.get("Authorization", ""))
            if size > limit:
                return _text(too_large(limit), 413)
        return view(request)

    return answer


def limit_for(cookie: str, authorization: str) -> int:
    """The most that a request with these headers may send. Only staff upload files."""
    request = HttpRequest()
    request.session = SessionStore(parse_cookie(cookie).get(settings.SESSION_COOKIE_NAME))
    token = authorization.partition(" ")[2].strip()
    is_staff = (token and holder_of(token)) or get_user(request).is_staff
    return MAX_UPLOAD_BYTES if is_staff else MAX_FORM_BYTES


def too_large(limit: int) -> str:
    text = f"That is larger than the limit of {limit // MEGABYTE:,} MB."
    if limit == MAX_FORM_BYTES:
        text += " To upload a file, log in as staff or send a valid token."
    return text


def _text(text: str, status: int = 200) -> HttpResponse:
    headers = {"Cache-Control": "no-store"}
    return HttpResponse(f"{text}\n", "text/plain; charset=utf-8", status, headers=headers)
