"""What each member of a study's team may do, and the record of what they did."""

from typing import Any

from django.contrib.auth.models import AbstractBaseUser, AnonymousUser
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q, QuerySet

from items.models import Bank
from studies.grading import regrade_soon
from studies.models import AuditEntry, Respondent, Study
from studies.rights import Right, TeamRole
from studies.trial_table.columns import read_exclusion

Actor = AbstractBaseUser | AnonymousUser | None
"""Whoever asks for a workflow. None is the command line, which may do anything."""

NOT_IN_ROLE = "Your role in this study does not allow that."
NOT_THE_OWNER = "Only this bank's owner or an administrator may do that."


def may(user: Actor, right: Right, subject: Study | Bank) -> bool:
    if user is None:
        return True
    if isinstance(subject, Bank):
        return banks_for(user, right).filter(pk=subject.pk).exists()
    return Study.objects.for_user(user, right).filter(pk=subject.pk).exists()


def require(user: Actor, right: Right, subject: Study | Bank) -> None:
    """The first line of a workflow. The admin and the API both show its refusal as a 403."""
    if not may(user, right, subject):
        raise PermissionDenied(NOT_THE_OWNER if isinstance(subject, Bank) else NOT_IN_ROLE)


def make_owner(study: Study, user: Any) -> None:
    """For whoever creates a study."""
    study.memberships.create(user=user, role=TeamRole.OWNER, sees_identities=True)


def banks_for(user: Any, right: Right = Right.READ) -> QuerySet[Bank]:
    """Staff read their own banks, those of their studies and those that nobody owns. They change
    only their own: using a bank in a study gives no right over it."""
    if not (user.is_active and user.is_staff):
        return Bank.objects.none()
    if user.is_superuser:
        return Bank.objects.exclude(slug__startswith="~")  # that of an import under way
    if right is not Right.READ:
        return Bank.objects.filter(owner=user)
    # A bank of stubs is part of some study's results, not of the site's library.
    library = Q(owner=None, current_set__stubs=False)
    return Bank.objects.filter(Q(owner=user) | library | Q(pk__in=banks_of_studies(user, right)))


def banks_of_studies(user: Any, right: Right) -> QuerySet[Any, Any]:
    """The ids of the banks that are used by a study in which the user has this right."""
    studies = Study.objects.for_user(user, right)
    return Bank.objects.filter(sets__blocks__study__in=studies).values("pk")


Action = AuditEntry.Action


def actor_name(user: Actor) -> str:
    return user.get_username() if user else "command line"


def record(
    study: Study, user: Any, action: Action, detail: str, respondent: Respondent | None = None
) -> AuditEntry:
    """`user` is None on the command line. An entry about a respondent is erased with them, so
    name nobody in the `detail` of any other, and never put an identity there."""
    return AuditEntry.objects.create(
        study=study, actor=actor_name(user), action=action, detail=detail, respondent=respondent
    )


@transaction.atomic
def set_exclusion(respondent: Respondent, reason: str, user: Any) -> None:
    """Leave a respondent out of analysis; an empty reason brings them back."""
    if reason and not read_exclusion(reason):
        reason = f"“{reason}”"  # or an export would say “excluded: no”, and be imported so
    row = Respondent.objects.filter(pk=respondent.pk)
    before = row.select_for_update().values_list("excluded", flat=True).first()
    if before is None or before == reason:
        return
    row.update(excluded=reason)  # only this column: the person may be finishing at this moment
    detail = f"Excluded: {reason}" if reason else f"Undid the exclusion for: {before}"
    record(respondent.cohort.study, user, Action.EXCLUSION, detail, respondent)
    regrade_soon(respondent.cohort.study)  # a judge grades an item by those who count
