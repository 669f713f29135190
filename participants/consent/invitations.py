"""Single-use invitations, and the guardians' consents that go with them."""

from dataclasses import asdict, dataclass

from django.db import transaction

from participants.consent.documents import Permissions, settle_permissions
from participants.enrolment.codes import digest, new_code
from participants.enrolment.places import lock_cohort
from participants.models import (
    CohortRules,
    ConsentDocument,
    Enrolment,
    GuardianConsent,
    Invitation,
    cohort_rules,
)
from studies.models import Cohort


class InvitationUsed(Exception):
    pass


@dataclass(frozen=True)
class Slip:
    """An invitation's codes, at the one moment when they can be read."""

    number: int
    code: str = ""
    guardian_code: str = ""


@transaction.atomic
def invite(cohort: Cohort, count: int) -> list[Slip]:
    minors = cohort_rules(cohort).minors
    slips = [
        Slip(number, new_code(), new_code() if minors else "")
        for number in _next_numbers(cohort, count)
    ]
    Invitation.objects.bulk_create(
        Invitation(
            cohort=cohort,
            number=slip.number,
            digest=digest(cohort, slip.code),
            guardian_digest=digest(cohort, slip.guardian_code) if minors else "",
        )
        for slip in slips
    )
    return slips


def renew_code(invitation: Invitation) -> Slip:
    code = new_code()
    invitation.digest = digest(invitation.cohort, code)
    invitation.save(update_fields=["digest"])
    return Slip(invitation.number, code)


def renew_guardian_code(invitation: Invitation) -> Slip:
    code = new_code()
    invitation.guardian_digest = digest(invitation.cohort, code)
    invitation.save(update_fields=["guardian_digest"])
    return Slip(invitation.number, guardian_code=code)


def find_invitation(cohort: Cohort, code: str) -> Invitation | None:
    return cohort.invitations.filter(digest=digest(cohort, code)).first()


def find_guardians_invitation(cohort: Cohort, code: str) -> Invitation | None:
    return cohort.invitations.filter(guardian_digest=digest(cohort, code)).first()


def use_invitation(cohort: Cohort, invitation: Invitation | None, enrolment: Enrolment) -> None:
    """From now on its code leads back to this place. The researchers' list holds that code too,
    so it neither downloads nor erases. A minor who came by the open link gets a number now, for
    their guardian's consent."""
    if invitation is None:
        cohort.invitations.create(number=_next_numbers(cohort, 1)[0], enrolment=enrolment)
        return
    unused = cohort.invitations.filter(pk=invitation.pk, digest=invitation.digest, enrolment=None)
    if not unused.update(enrolment=enrolment):
        raise InvitationUsed
    enrolment.codes.create(digest=invitation.digest, resumes_only=True)


def guardian_agreed(invitation: Invitation, document: ConsentDocument) -> bool:
    consents = invitation.guardian_consents
    return consents.filter(document__version__gte=document.binding_from).exists()


@transaction.atomic
def record_guardian_consent(
    invitation: Invitation,
    document: ConsentDocument,
    permissions: Permissions,
    *,
    language: str = "",
    recorded_by: str = "",
) -> None:
    lock_cohort(invitation.cohort)  # or a child who joins now would miss these permissions
    details = {"language": language, "recorded_by": recorded_by, **asdict(permissions)}
    _, new = GuardianConsent.objects.get_or_create(
        invitation=invitation, document=document, defaults=details
    )
    if new:
        _settle(invitation, document)


@transaction.atomic
def remove_paper_consent(invitation: Invitation) -> int:
    """Undo a record made by mistake. What a guardian did through their own link stays."""
    lock_cohort(invitation.cohort)
    removed, _ = invitation.guardian_consents.exclude(recorded_by="").delete()
    _settle(invitation, None)
    return removed


def _settle(invitation: Invitation, just_agreed: ConsentDocument | None) -> None:
    if enrolment := Enrolment.objects.filter(invitation=invitation).first():
        settle_permissions(enrolment, just_agreed)


def _next_numbers(cohort: Cohort, count: int) -> range:
    """A number is never given out twice, even after its invitation is erased."""
    lock_cohort(cohort)
    rules, _ = CohortRules.objects.get_or_create(cohort_id=cohort.pk)
    first = rules.last_invitation + 1
    rules.last_invitation += count
    rules.save(update_fields=["last_invitation"])
    return range(first, first + count)
