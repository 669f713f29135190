"""Keep a report until its data changes, and drop it when someone in it is erased.

A report's row exists before its data is read, and its files are only ever written into that row.
So a report that is under way during an erasure has nowhere to go.
"""

import io
import zipfile
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from analysis.models import StoredReport
from studies.models import Study

KEPT_PER_STUDY = 6
LEASE = timedelta(minutes=5)
"""After this, another server takes over. If the first was only slow, the work is done twice."""


def _rows() -> QuerySet[StoredReport]:
    return StoredReport.objects.defer("archive")


def entry_for(study: Study, others: Sequence[Study], choices: str) -> StoredReport:
    if entry := _rows().filter(study=study, choices=choices).first():
        return entry
    with transaction.atomic():
        entry, created = _rows().get_or_create(study=study, choices=choices)
        if created:
            entry.sources.set([study, *others])
            older = _rows().filter(study=study).exclude(choices="").order_by("-pk")
            _rows().filter(pk__in=[row.pk for row in older[KEPT_PER_STUDY:]]).delete()
    return entry


def update(entry: StoredReport, **fields: object) -> bool:
    """False if the entry has been dropped."""
    return bool(StoredReport.objects.filter(pk=entry.pk).update(**fields))


def store(entry: StoredReport, state: str, files: Mapping[str, bytes]) -> bool:
    done = {"wanted": False, "claimed_at": None, "failed": False, "made_at": timezone.now()}
    return update(entry, archive=zipped(files), state=state, **done)


def opened(entry: StoredReport) -> zipfile.ZipFile | None:
    """The files as they were when the entry was read; None if they are gone."""
    rows = StoredReport.objects.filter(pk=entry.pk, state=entry.state)
    archive = rows.values_list("archive", flat=True).first()
    return zipfile.ZipFile(io.BytesIO(archive)) if archive else None


def zipped(files: Mapping[str, bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def claim_next() -> StoredReport | None:
    now = timezone.now()
    due = _rows().filter(Q(claimed_at=None) | Q(claimed_at__lt=now - LEASE), wanted=True)
    entry = due.order_by("pk").first()
    # Of two servers that chose the same entry, one updates nothing.
    return entry if entry and due.filter(pk=entry.pk).update(claimed_at=now) else None


def forget_erased(study: Study, **signal: object) -> None:
    """Now, as part of the erasure; and after it, for a report begun while it was uncommitted."""
    _forget(study.pk)
    transaction.on_commit(partial(_forget, study.pk))


def _forget(study_id: int) -> None:
    _rows().filter(sources=study_id).delete()
