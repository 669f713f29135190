"""Make a withdrawn permission hold: through a restore, and for the person's imported copies.

A person can refuse, agree again and refuse again. The ledger numbers these changes, so a refusal
stands while their count is odd. Only the person's own new answer ever gives a permission back.
"""

from collections.abc import Collection, Iterable

from django.db import transaction
from django.db.models import QuerySet

from items.batches import batches
from participants.privacy.ledger import entry, note_in_ledger, person_entries, stored_entries
from studies.models import Respondent, Study
from studies.trial_table.values import Kind

PERMISSIONS = ("may_publish", "may_judge")


def note_change(people: Iterable[Respondent], permission: str, *, refused: bool) -> None:
    """Record that these people have withdrawn a permission, or given it again."""
    entries, new = stored_entries(), []
    for person in people:
        for name in person_entries(person):
            changes = _count_changes(name, permission, entries)
            if changes % 2 != refused:
                new.append(entry(name, permission, changes + 1))
    note_in_ledger(new)
    if refused:
        _refuse_for_copies()


def replay_refusals(entries: set[str], people: QuerySet[Respondent]) -> None:
    """Take away each permission that the ledger knows to be withdrawn."""
    refusing: dict[str, list[int]] = {permission: [] for permission in PERMISSIONS}
    humans = people.filter(cohort__kind=Kind.HUMAN).select_related("cohort__study", "enrolment")
    for person in humans.iterator() if entries else ():
        names = person_entries(person, as_copy=True)
        for permission, found in refusing.items():
            if any(_count_changes(name, permission, entries) % 2 for name in names):
                found.append(person.pk)
    for permission, found in refusing.items():
        for batch in batches(found):
            Respondent.objects.filter(pk__in=batch).update(**{permission: False})
    _refuse_for_copies()


def after_import(study: Study, refused: Collection[int], **signal: object) -> None:
    """A file can bring refusals, and an old one can bring people who have refused since."""
    people = Respondent.objects.filter(cohort__study=study)
    for batch in batches(refused):
        theirs = people.filter(pk__in=batch).select_related("cohort__study", "enrolment")
        note_change(theirs, "may_publish", refused=True)
    replay_refusals(stored_entries(), people.filter(cohort__imported=True))


def _count_changes(name: str, permission: str, entries: set[str]) -> int:
    count = 0
    while entry(name, permission, count + 1) in entries:
        count += 1
    return count


def _refuse_for_copies() -> None:
    """A name given on joining is random, so whoever was imported under it is the same person."""

    def refuse() -> None:
        refusers = Respondent.objects.filter(enrolment__isnull=False, may_publish=False)
        copies = Respondent.objects.filter(cohort__imported=True, name__in=refusers.values("name"))
        copies.exclude(may_publish=False).update(may_publish=False)

    refuse()
    # An import and a refusal that are committed at the same moment did not see each other.
    transaction.on_commit(refuse, robust=True)
