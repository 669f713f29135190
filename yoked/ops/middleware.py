"""Health checks, and a limit on the size of requests."""

import logging
from collections.abc import Callable

from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse

from items.readers.limits import MAX_FILE_BYTES, MEGABYTE

View = Callable[[HttpRequest], HttpResponse]

MAX_FORM_BYTES = MEGABYTE
MAX_UPLOAD_BYTES = MAX_FILE_BYTES + MEGABYTE
logger = logging.getLogger(__name__)


def health_checks(view: View) -> View:
    """First in line, since a monitor asks over plain HTTP and under any host name."""

    def answer(request: HttpRequest) -> HttpResponse:
        if request.path == "/alive":
            return _text("alive")
        return _readiness() if request.path == "/ready" else view(request)

    return answer


def _readiness() -> HttpResponse:
    """Redis plays no part: people can answer without it."""
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM studies_study LIMIT 1")
    except DatabaseError as error:
        logger.warning("The database does not answer: %s", type(error).__name__)
        return _text("The database does not answer.", 503)
    return _text("ready")


def size_limit(view: View) -> View:
    """Django spools a form's files to disk before it checks who sent them. The API looks at the
    token first."""

    def answer(request: HttpRequest) -> HttpResponse:
        stated = request.META.get("CONTENT_LENGTH") or ""
        size = int(stated) if stated.isascii() and stated.isdigit() and len(stated) < 19 else 0
        if size > MAX_FORM_BYTES:
            uploads = request.path.startswith("/api/") or request.user.is_staff
            limit = MAX_UPLOAD_BYTES if uploads else MAX_FORM_BYTES
            if size > limit:
                return _text(f"That is larger than the limit of {limit // MEGABYTE:,} MB.", 413)
        return view(request)

    return answer


def _text(text: str, status: int = 200) -> HttpResponse:
    headers = {"Cache-Control": "no-store"}
    return HttpResponse(f"{text}\n", "text/plain; charset=utf-8", status, headers=headers)
