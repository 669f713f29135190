"""Decide about a study's people: review, exclude and erase them, and give out their codes."""

from collections.abc import Collection, Mapping

from django.db import transaction

from participants.consent import invitations
from participants.consent.documents import Permissions, current_consent
from participants.consent.invitations import Slip
from participants.enrolment.people import replace_codes
from participants.enrolment.places import lock_cohort
from participants.models import CohortRules, Enrolment, Invitation
from participants.privacy.erasure import erase
from participants.quality.flags import Review, Thresholds, review_study
from participants.recruitment import gate
from studies.models import Cohort, Respondent, Study
from studies.rights import Right
from studies.team import Action, Actor, actor_name, record, require, set_exclusion
from studies.trial_table.values import Kind
from tablefiles.errors import InputError
from tablefiles.wording import counted
from yoked.workflows.downloads import export_text

MAX_REASON_LENGTH = 500
MOST_INVITATIONS_AT_ONCE = 500


def export_quality(user: Actor, study: Study, thresholds: Thresholds) -> list[Review]:
    return export_text(user, study, "Quality measures.", lambda: review_study(study, thresholds))


def exclude(user: Actor, respondent: Respondent, reason: str) -> None:
    """Leave a respondent out of analysis. An empty reason brings them back."""
    require(user, Right.CHANGE, respondent.cohort.study)
    reason = reason.strip()
    if len(reason) > MAX_REASON_LENGTH or "\0" in reason:
        raise InputError(f"Give a reason of at most {MAX_REASON_LENGTH} characters.")
    set_exclusion(respondent, reason, user)


def erase_person(user: Actor, person: Respondent) -> None:
    study = person.cohort.study
    require(user, Right.CHANGE, study)
    if person.cohort.kind != Kind.HUMAN:
        raise InputError("Only a person's data can be erased.")
    erase(person)
    record(study, user, Action.ERASURE, "Erased a person's data.")


@transaction.atomic
def replace_private_code(user: Actor, enrolment: Enrolment) -> str:
    person = enrolment.respondent
    require(user, Right.CHANGE, person.cohort.study)
    record(person.cohort.study, user, Action.IDENTITIES, "Replaced their private code.", person)
    return replace_codes(enrolment)


def find_recruit(user: Actor, cohort: Cohort, person_id: str) -> Enrolment:
    """Someone who is known only by their recruiter's id."""
    require(user, Right.IDENTITIES, cohort.study)
    if enrolment := gate.enrolment_with_id(cohort, person_id):
        return enrolment
    raise InputError("Nobody has joined with that id, so no code was made. Check it.")


@transaction.atomic
def invite(user: Actor, cohort: Cohort, count: int, after: int) -> list[Slip]:
    """`after` is the last number that the user saw, so that a reload makes no second set."""
    require(user, Right.CHANGE, cohort.study)
    if not 1 <= count <= MOST_INVITATIONS_AT_ONCE:
        raise InputError(f"Make from 1 to {MOST_INVITATIONS_AT_ONCE} invitations at a time.")
    lock_cohort(cohort)
    if CohortRules.objects.filter(cohort=cohort, last_invitation__gt=after).exists():
        raise InputError("The list below is newer than your page was, so none was added. Check it.")
    _record(user, cohort, "Made", count)
    return invitations.invite(cohort, count)


@transaction.atomic
def renew_codes(user: Actor, cohort: Cohort, numbers: Collection[int]) -> list[Slip]:
    """Once an invitation is used, it is the person's private code that lets them in."""
    chosen = _chosen(user, cohort, numbers)
    _record(user, cohort, "Replaced the codes of", len(chosen))
    return [
        Slip(each.number, replace_private_code(user, each.enrolment))
        if each.enrolment
        else invitations.renew_code(each)
        for each in chosen
    ]


@transaction.atomic
def renew_guardian_codes(user: Actor, cohort: Cohort, numbers: Collection[int]) -> list[Slip]:
    chosen = _chosen(user, cohort, numbers)
    _record(user, cohort, "Replaced the guardians' codes of", len(chosen))
    return [invitations.renew_guardian_code(each) for each in chosen]


@transaction.atomic
def record_paper_forms(
    user: Actor,
    cohort: Cohort,
    numbers: Collection[int],
    version: str,
    ticked: Mapping[str, object],
) -> tuple[int, int]:
    """Record guardians' consent to this version of the text, with the boxes that they ticked.
    Returns how many were recorded, and how many had a consent already, which stands."""
    chosen, document = _chosen(user, cohort, numbers), current_consent(cohort.study)
    if document is None or version != str(document.version):
        raise InputError("The consent text has changed. Check which version the forms carry.")
    permissions = Permissions.ticked(document, ticked)
    new = [each for each in chosen if not invitations.guardian_agreed(each, document)]
    staff = actor_name(user)
    for each in new:
        invitations.record_guardian_consent(each, document, permissions, recorded_by=staff)
    _record(user, cohort, "Recorded guardians' paper forms for", len(new))
    return len(new), len(chosen) - len(new)


@transaction.atomic
def remove_paper_forms(user: Actor, cohort: Cohort, numbers: Collection[int]) -> int:
    removed = sum(map(invitations.remove_paper_consent, _chosen(user, cohort, numbers)))
    _record(user, cohort, "Removed guardians' paper forms from", removed)
    return removed


def erase_invitations(user: Actor, cohort: Cohort, numbers: Collection[int]) -> int:
    """With the data of whoever used them."""
    with transaction.atomic():  # not around erasing, which takes the study's lock first
        chosen = _chosen(user, cohort, numbers)
    for each in chosen:
        erase(each)
    detail = f"Erased {counted(len(chosen), 'invitation')} to {cohort}, with all data."
    record(cohort.study, user, Action.ERASURE, detail)
    return len(chosen)


def _chosen(user: Actor, cohort: Cohort, numbers: Collection[int]) -> list[Invitation]:
    """Check the right to change invitations, lock their cohort, and find them."""
    require(user, Right.CHANGE, cohort.study)
    lock_cohort(cohort)
    if chosen := list(cohort.invitations.filter(number__in=numbers)):
        return chosen
    raise InputError("First tick the invitations that this is for.")


def _record(user: Actor, cohort: Cohort, did: str, count: int) -> None:
    """Without their numbers, by which a school's list would name the people."""
    if count:
        detail = f"{did} {counted(count, 'invitation')} to {cohort}."
        record(cohort.study, user, Action.INVITATIONS, detail)
