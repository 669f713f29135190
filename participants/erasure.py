"""Erase a person, and keep a ledger from which a restored backup can be erased again."""

from pathlib import Path

from django.contrib.admin.models import LogEntry
from django.contrib.admin.utils import NestedObjects
from django.contrib.contenttypes.models import ContentType
from django.db import DEFAULT_DB_ALIAS, transaction
from django.db.models import Q

from items.batches import batches
from participants.models import Erasure, Invitation
from participants.places import lock_cohort
from participants.privacy.ledger import (
    invitation_entry,
    ledger_entries,
    note_in_ledger,
    person_entry,
)
from participants.scrubbing import scrub
from studies.models import Respondent
from studies.signals import respondent_erased


def erase(subject: Respondent | Invitation, *, recorded: bool = False) -> None:
    """Delete a respondent, or whoever an invitation is for, with everything that hangs on them."""
    cohort = subject.cohort
    with transaction.atomic():
        lock_cohort(cohort)
        person = Respondent.objects.filter(
            Q(pk=subject.pk)
            if isinstance(subject, Respondent)
            else Q(enrolment__invitation=subject)
        ).first()
        if person is None:
            if isinstance(subject, Invitation):
                note_in_ledger([] if recorded else [invitation_entry(subject)])
                Invitation.objects.filter(pk=subject.pk).delete()
            return
        if person.preview:
            person.delete()
            return
        # Before the deletion: an entry too many is harmless, and one too few is not.
        entries = [person_entry(person)]
        entries += map(invitation_entry, cohort.invitations.filter(enrolment__respondent=person))
        note_in_ledger([] if recorded else entries)
        # An answer that arrives now must wait, or it would refer to a trial that is gone.
        list(person.trials.select_for_update().values_list("pk"))
        _delete_log_entries(person)
        person.delete()
        Erasure.objects.create(cohort=cohort)
        respondent_erased.send(Respondent, study=cohort.study)
        if not recorded:
            transaction.on_commit(scrub, robust=True)


def replay_erasures(ledger: Path | None = None) -> int:
    """Erase again whoever a restored backup brought back, and return how many that was."""
    entries = ledger_entries(ledger)
    if ledger:  # so that a later restore here needs only this site's own
        note_in_ledger(sorted(entries - ledger_entries()))
    if not entries:
        return 0
    enrolled = Respondent.objects.filter(enrolment__isnull=False).select_related("cohort")
    people = [each for each in enrolled if person_entry(each) in entries]
    for person in people:
        erase(person, recorded=True)
    for invitation in Invitation.objects.filter(enrolment=None).select_related("cohort"):
        if invitation_entry(invitation) in entries:
            erase(invitation, recorded=True)
    transaction.on_commit(scrub)
    return len(people)


def _delete_log_entries(person: Respondent) -> None:
    """The admin's history repeats the names of the rows that staff changed."""
    collector = NestedObjects(using=DEFAULT_DB_ALIAS)
    collector.collect([person])
    for model, objects in collector.data.items():
        history = LogEntry.objects.filter(content_type=ContentType.objects.get_for_model(model))
        for batch in batches(str(each.pk) for each in objects):
            history.filter(object_id__in=batch).delete()
    LogEntry.objects.filter(
        Q(object_repr__contains=person.name) | Q(change_message__contains=person.name)
    ).delete()
