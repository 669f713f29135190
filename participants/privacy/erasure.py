"""Erase a person, or a study's identifiers on their date, and keep the erased from coming back."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from django.contrib.admin.models import LogEntry
from django.contrib.admin.utils import NestedObjects
from django.contrib.contenttypes.models import ContentType
from django.db import DEFAULT_DB_ALIAS, IntegrityError, OperationalError, connection, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from items.batches import batches
from participants.enrolment.opening import mark_closed
from participants.enrolment.places import lock_cohort
from participants.models import (
    Enrolment,
    Erasure,
    Invitation,
    PrivateCode,
    QuestionAnswer,
    StudyRules,
)
from participants.privacy.ledger import (
    entry,
    imported_entry,
    invitation_entry,
    joined_entry,
    ledger_entries,
    note_in_ledger,
    person_entries,
    read_ledger,
    stored_entries,
)
from participants.privacy.refusals import replay_refusals
from participants.privacy.scrubbing import scrub_soon
from participants.recruitment.gate import forget_identifiers
from studies.design import lock_study
from studies.grading import regrade_soon
from studies.jobs.kinds import periodic
from studies.models import Respondent, Study
from studies.signals import respondent_erased
from studies.trial_table.values import Kind

PATIENCE_SECONDS = 60
_LOCK_NOT_AVAILABLE, _DEADLOCK, _ROW_STILL_REFERRED_TO = "55P03", "40P01", "23503"


def erase(subject: Respondent | Invitation) -> None:
    """Delete a respondent, or whoever an invitation is for, with everything that hangs on them."""
    # The same person in studies that an export was imported into. A name given on joining is
    # random, so nobody else has it.
    names = _person(subject).filter(enrolment__isnull=False).values("name")
    copies = Respondent.objects.filter(cohort__imported=True, name__in=names)
    _erase_each([*copies, subject])


def _erase_each(subjects: Iterable[Respondent | Invitation]) -> None:
    for subject in subjects:
        _in_turn(subject.cohort.study, partial(_erase, subject))
    transaction.on_commit(scrub_soon, robust=True)


def _in_turn(study: Study, change: Callable[[], object]) -> None:
    """Make a change in one transaction, which cannot deadlock with any other writer.

    It waits for the study's lock like all who change grades. Other writers take people's rows in
    any order, so it waits only briefly for those; then it lets go of all and begins again.
    """
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            with transaction.atomic():
                lock_study(study)
                _set_lock_timeout("'100ms'")
                change()
                _set_lock_timeout("DEFAULT")
            return
        except (OperationalError, IntegrityError) as error:
            cause = getattr(error.__cause__, "sqlstate", "")
            passing = cause in (_LOCK_NOT_AVAILABLE, _DEADLOCK, _ROW_STILL_REFERRED_TO)
            if not passing or time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def _set_lock_timeout(value: str) -> None:
    if connection.vendor == "postgresql":  # SQLite has one writer at a time
        with connection.cursor() as cursor:
            cursor.execute(f"SET LOCAL lock_timeout TO {value}")


def _person(subject: Respondent | Invitation) -> QuerySet[Respondent]:
    if isinstance(subject, Respondent):
        return Respondent.objects.filter(pk=subject.pk)
    return Respondent.objects.filter(enrolment__invitation=subject)


def _erase(subject: Respondent | Invitation) -> None:
    cohort = subject.cohort
    lock_cohort(cohort)
    person = _person(subject).select_for_update(of=["self"]).first()
    if person is None:
        if isinstance(subject, Invitation):
            note_in_ledger([invitation_entry(subject)])
            Invitation.objects.filter(pk=subject.pk).delete()
        return
    # An answer that arrives now must wait, or it would refer to a row that is gone.
    list(person.trials.select_for_update().values_list("pk"))
    enrolled = bool(Enrolment.objects.filter(respondent=person).select_for_update())
    if person.preview:
        person.delete()
        return
    # Before the deletion: an entry too many is harmless, and one too few is not.
    invitations = cohort.invitations.filter(enrolment__respondent=person)
    in_files = [] if enrolled else [imported_entry(cohort.study.slug, cohort.name, person.name)]
    note_in_ledger([*person_entries(person), *in_files, *map(invitation_entry, invitations)])
    _delete_log_entries(person, unique_name=enrolled)
    person.delete()
    Erasure.objects.create(cohort=cohort)
    respondent_erased.send(Respondent, study=cohort.study)
    regrade_soon(cohort.study)  # whether the judge grades an item depends on who answered it


def _delete_log_entries(person: Respondent, *, unique_name: bool) -> None:
    """The admin's history repeats the names of the rows that staff changed. An imported name,
    such as "1", may occur in anybody's entries, so only a name given on joining is searched for."""
    collector = NestedObjects(using=DEFAULT_DB_ALIAS)
    collector.collect([person])
    for model, objects in collector.data.items():
        history = LogEntry.objects.filter(content_type=ContentType.objects.get_for_model(model))
        for batch in batches(str(each.pk) for each in objects):
            history.filter(object_id__in=batch).delete()
    if unique_name:
        LogEntry.objects.filter(
            Q(object_repr__contains=person.name) | Q(change_message__contains=person.name)
        ).delete()


def find_erased(
    study: str, people: Iterable[tuple[str, str]], **signal: object
) -> set[tuple[str, str]]:
    """Which of these people, by cohort and name, an import into the study must leave out."""
    entries = ledger_entries()
    studies: list[Study | str] = [study, *Study.objects.filter(slug=study)]
    return {
        (cohort, name)
        for cohort, name in people
        if joined_entry(name) in entries
        or any(imported_entry(each, cohort, name) in entries for each in studies)
    }


def replay_erasures(ledger: Path | None = None) -> int:
    """Erase again whoever a restored backup brought back, and return how many that was. Refusals
    and erased identifiers hold again too. Another `ledger` is first added to the site's own."""
    entries = ledger_entries().union(read_ledger(ledger).entries if ledger else ())
    note_in_ledger(sorted(entries - stored_entries()))
    if not entries:
        return 0
    stored = Respondent.objects.filter(cohort__kind=Kind.HUMAN)
    stored = stored.select_related("cohort__study", "enrolment")
    people = [p for p in stored.iterator() if entries.intersection(person_entries(p, as_copy=True))]
    unused = Invitation.objects.filter(enrolment=None).select_related("cohort")
    _erase_each([*people, *(each for each in unused if invitation_entry(each) in entries)])
    replay_refusals(entries, Respondent.objects.all())
    _replay_retention_dates(entries)
    return len(people)


def _replay_retention_dates(entries: set[str]) -> None:
    """A study that has a private code which was erased is from before its date, or before that
    date was set."""
    codes = PrivateCode.objects.values_list("enrolment__respondent__cohort__study", "digest")
    due = {"keep_until": timezone.localdate(), "identifiers_erased": False}
    for study_id in {study_id for study_id, code in codes if entry("code", code) in entries}:
        StudyRules.objects.update_or_create(study_id=study_id, defaults=due)


@periodic(seconds=3)
def erase_due_identifiers() -> int:
    """Erase the identifiers of each study whose retention date has come, and return how many."""
    studies = [rules.study for rules in _due().select_related("study")]
    for study in studies:
        _in_turn(study, partial(_erase_identifiers, study))
        transaction.on_commit(scrub_soon, robust=True)
    return len(studies)


def _due() -> QuerySet[StudyRules]:
    return StudyRules.objects.filter(keep_until__lte=timezone.localdate(), identifiers_erased=False)


def _erase_identifiers(study: Study) -> None:
    if not _due().filter(study=study).update(identifiers_erased=True, scrubbed=False):
        return  # another server was first
    mark_closed(study)
    forget_identifiers(study)
    theirs = {"enrolment__respondent__cohort__study": study}
    codes = PrivateCode.objects.filter(**theirs)
    note_in_ledger([entry("code", code) for code in codes.values_list("digest", flat=True)])
    codes.delete()
    QuestionAnswer.objects.filter(typed=True, **theirs).delete()
    invitations = Invitation.objects.filter(cohort__study=study)
    invitations.filter(enrolment=None).delete()
    invitations.update(number=0, digest="", guardian_digest="")  # guardians' consents stay
