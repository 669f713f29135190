"""The hidden study that holds an import's rows while they are being written or deleted.

Its respondents are previews, which count nowhere. So any number of rows can be written there in
short transactions, and one more transaction hands them all to the real study, or takes them back.
Each study has at most one hidden study, which makes its imports and undoings take turns.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from hashlib import sha256
from typing import Any

from django.db import DatabaseError, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from items.models import Bank, Item, ItemSet, SetEntry
from studies.jobs.kinds import job, periodic
from studies.jobs.work import Work
from studies.models import Block, Respondent, Study, Trial
from tablefiles.errors import InputError

ROWS_AT_ONCE = 500
ABANDONED_AFTER = timedelta(seconds=30)
RESUMED_AFTER = timedelta(seconds=8)


class TakenOver(InputError):
    """The process stood still for so long that another took its rows for abandoned."""


class Staging:
    def __init__(self, study: Study) -> None:
        self.study = study
        self._resume_at = 0.0

    @contextmanager
    def step(self) -> Iterator[None]:
        """One short transaction. It renews `staged_at`, and fails if another process has."""
        if connection.vendor == "sqlite":  # its waiting writers poll, so they need a gap to get in
            time.sleep(max(0, self._resume_at - time.monotonic()))
        with transaction.atomic():
            began, now = time.monotonic(), timezone.now()
            own = Study.with_staging.filter(pk=self.study.pk, staged_at=self.study.staged_at)
            if not own.update(staged_at=now):
                raise TakenOver("This stood still for too long, and changed nothing. Try again.")
            yield
        held = time.monotonic() - began
        self.study.staged_at, self._resume_at = now, time.monotonic() + held / 2

    def add_stub_block(self) -> Block:
        """A block with an empty bank of its own."""
        bank = Bank.objects.create(slug=self.study.slug)
        stubs = ItemSet.objects.create(bank=bank, slug=bank.slug, frozen=True, stubs=True)
        return Block.objects.create(study=self.study, item_set=stubs)

    def discard(self) -> None:
        """Delete the hidden study and all that is in it."""
        banks = list(self.study.blocks.values_list("item_set__bank", flat=True))
        self._delete(Trial.objects.filter(respondent__cohort__study=self.study))
        self._delete(Respondent.objects.filter(cohort__study=self.study))
        self._delete(SetEntry.objects.filter(item_set__bank__in=banks))
        self._delete(Item.objects.filter(bank__in=banks))
        with self.step():
            Study.with_staging.filter(pk=self.study.pk).delete()
            Bank.objects.filter(pk__in=banks).delete()

    def _delete(self, rows: QuerySet[Any]) -> None:
        while ids := list(rows.order_by().values_list("pk", flat=True)[:ROWS_AT_ONCE]):
            with self.step():
                rows.model.objects.filter(pk__in=ids).delete()


@contextmanager
def staging_for(slug: str) -> Iterator[Staging]:
    """Wait for this study's turn. Whatever is still staged at the end is deleted."""
    name = _hidden_name(slug)
    while True:
        discard_abandoned()
        fresh = {"title": "An import under way", "staged_at": timezone.now()}
        study, created = Study.with_staging.get_or_create(slug=name, defaults=fresh)
        if created:
            break
        time.sleep(0.2)
    staging = Staging(study)
    try:
        yield staging
    finally:
        with suppress(DatabaseError, TakenOver):  # it stays hidden, and is deleted as abandoned
            staging.discard()


def is_taken(slug: str, *, resuming: bool = False) -> bool:
    """Whether `staging_for` would have to wait. Whoever is `resuming` after a kill most likely
    left the rows there, and so takes them for abandoned sooner."""
    hidden = Study.with_staging.filter(slug=_hidden_name(slug))
    if resuming and (left := hidden.filter(staged_at__lt=timezone.now() - RESUMED_AFTER).first()):
        with suppress(TakenOver):
            Staging(left).discard()
    return hidden.filter(staged_at__gte=timezone.now() - ABANDONED_AFTER).exists()


def _hidden_name(slug: str) -> str:
    return f"~{sha256(slug.encode()).hexdigest()[:40]}"  # no user can choose a name like this


def _abandoned() -> QuerySet[Study]:
    return Study.with_staging.filter(staged_at__lt=timezone.now() - ABANDONED_AFTER)


def discard_abandoned() -> None:
    """Delete what a killed import or undoing left behind."""
    for study in _abandoned():
        with suppress(TakenOver):
            Staging(study).discard()


@job("abandoned imports")
def discard_in_background(work: Work) -> None:
    discard_abandoned()


@periodic(seconds=30)
def look_for_abandoned() -> None:
    if _abandoned().exists():
        discard_in_background.enqueue()
