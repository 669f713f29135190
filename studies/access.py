"""Who may use a study, and the banks behind it. The admin, the API and exports all ask here."""

from typing import Any

from django.db.models import Q, QuerySet

from items.models import Bank
from studies.models import Study
from studies.roles import Right, TeamRole


def may(user: Any, right: Right, study: Study) -> bool:
    return Study.objects.for_user(user, right).filter(pk=study.pk).exists()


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
