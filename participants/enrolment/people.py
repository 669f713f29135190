"""Enrol a person who has consented, and find them again by their private code."""

from collections.abc import Sequence
from contextlib import suppress

from django.db import transaction

from participants.consent.documents import NOT_ASKED, Permissions, record_first_consent
from participants.consent.invitations import use_invitation
from participants.consent.questions import Question
from participants.enrolment.codes import digest, new_code, random_characters
from participants.enrolment.places import CohortFull, allocate, claim_place, is_full, lock_cohort
from participants.models import (
    ConsentDocument,
    Enrolment,
    Invitation,
    PrivateCode,
    QuestionAnswer,
    cohort_rules,
)
from participants.recruitment import gate
from participants.recruitment.recruiters import Arrival
from studies.models import Cohort, Respondent
from studies.setting_fields import assign
from studies.sql import Prepared, save_unless_taken

_ALLOCATED = ("form", "seat", "arm")
_BY_DIGEST = Prepared(lambda digest: Enrolment.objects.filter(codes__digest=digest))


class _NotEnrolled(Exception):
    """Undoes a join, because the last place or the code was taken meanwhile."""


def find_enrolment(cohort: Cohort, code: str) -> Enrolment | None:
    return _BY_DIGEST.first(digest(cohort, code))


def issue_code(enrolment: Enrolment) -> str:
    """One more private code, since those issued before cannot be read back."""
    code, cohort = new_code(), enrolment.respondent.cohort
    enrolment.codes.create(digest=digest(cohort, code))
    return code


@transaction.atomic
def replace_codes(enrolment: Enrolment) -> str:
    """For someone who lost their code. Whoever found it, or their invitation, is signed out."""
    enrolment.codes.all().delete()
    return issue_code(enrolment)


def enrol(
    cohort: Cohort,
    code: str,
    document: ConsentDocument,
    permissions: Permissions = NOT_ASKED,
    *,
    language: str = "en",
    invitation: Invitation | None = None,
    arrival: Arrival | None = None,
    preview: bool = False,
) -> Enrolment:
    """Record consent and take a place. The same code twice gives the same enrolment.
    Raises CohortFull, InvitationUsed or AlreadyEnrolled, and then stores nothing."""
    rules = cohort_rules(cohort)
    admitted = not (rules.minors or rules.screening)
    enrolment = Enrolment(
        state=Enrolment.State.TAKING_PART if admitted else Enrolment.State.JOINING,
        agreed_version=document.version,
        minor=rules.minors,
        language=language,
        surveyed=not rules.demographics,
    )
    # Looking first spares most rollbacks, after which psycopg has every statement planned anew.
    if preview or not is_full(cohort):
        with suppress(_NotEnrolled), transaction.atomic():
            _store_person(enrolment, Respondent(cohort=cohort, preview=preview), code)
            if arrival:
                gate.attach(enrolment, arrival)
            if invitation or (rules.minors and not preview):
                lock_cohort(cohort)
                use_invitation(cohort, invitation, enrolment)
            record_first_consent(enrolment, document, permissions)
            _take_place(cohort, enrolment)
            return enrolment
    if earlier := find_enrolment(cohort, code):
        return earlier
    if arrival and gate.known_enrolment(cohort, arrival):
        raise gate.AlreadyEnrolled
    raise CohortFull


def _store_person(enrolment: Enrolment, respondent: Respondent, code: str) -> None:
    while respondent.pk is None:
        respondent.name = f"P-{random_characters(8)}"  # with a hyphen, it is never read as a number
        save_unless_taken(respondent)
    enrolment.respondent = respondent
    save_unless_taken(enrolment)
    # The second half of a double click waits here for the outcome of the first.
    own_code = PrivateCode(enrolment=enrolment, digest=digest(respondent.cohort, code))
    if not save_unless_taken(own_code):
        raise _NotEnrolled


def _take_place(cohort: Cohort, enrolment: Enrolment) -> None:
    """Last in the transaction, since a crowd goes through this one at a time."""
    preview = enrolment.respondent.preview
    lock_cohort(cohort)
    if not (preview or claim_place(cohort, enrolment)):
        raise _NotEnrolled
    if enrolment.state == Enrolment.State.TAKING_PART:
        allocated = allocate(cohort, preview)
        if any(value is not None for value in allocated.values()):
            assign(enrolment, allocated)
            enrolment.save(update_fields=_ALLOCATED)


def screen(cohort: Cohort, enrolment: Enrolment, questions: Sequence[Question]) -> None:
    """Admit the person or screen them out. Only their first answers count."""
    with transaction.atomic():
        lock_cohort(cohort)
        enrolment.refresh_from_db(fields=["state", *_ALLOCATED, "parts"])
        if enrolment.state != Enrolment.State.JOINING:
            return
        _store_answers(enrolment, QuestionAnswer.Purpose.SCREENING, questions)
        if all(question.passed for question in questions):
            enrolment.state = Enrolment.State.TAKING_PART
            assign(enrolment, allocate(cohort, enrolment.respondent.preview))
        else:
            enrolment.state = Enrolment.State.SCREENED_OUT
        enrolment.save(update_fields=["state", *_ALLOCATED])


@transaction.atomic
def store_demographics(enrolment: Enrolment, questions: Sequence[Question]) -> None:
    if Enrolment.objects.filter(pk=enrolment.pk, surveyed=False).update(surveyed=True):
        _store_answers(enrolment, QuestionAnswer.Purpose.DEMOGRAPHICS, questions)


def leave_study(enrolment: Enrolment) -> None:
    """Stop for good. The answers given so far are kept, and the place opens again."""
    Enrolment.objects.filter(pk=enrolment.pk, respondent__completed_at=None).exclude(
        state=Enrolment.State.SCREENED_OUT
    ).update(state=Enrolment.State.LEFT)


def _store_answers(enrolment: Enrolment, purpose: str, questions: Sequence[Question]) -> None:
    QuestionAnswer.objects.bulk_create(
        QuestionAnswer(
            enrolment=enrolment,
            purpose=purpose,
            question=question.text,
            answer=question.answer,
            typed=not question.options,
        )
        for question in questions
    )
