"""Absolute links to hand to people."""

from django.conf import settings
from django.urls import reverse

from studies.models import Cohort, Study

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000
_DEFAULT_SITE = f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"


def absolute(path: str, site: str = "") -> str:
    """`site` is where we seem to be served; the operator's public address overrides it."""
    return (settings.PUBLIC_URL or site.rstrip("/") or _DEFAULT_SITE) + path


def participant_link(cohort: Cohort, site: str = "") -> str:
    return absolute(reverse("take-part", args=[cohort.uuid]), site)


def report_link(study: Study, site: str = "") -> str:
    return absolute(reverse("admin:study-report", args=[study.pk]), site)
