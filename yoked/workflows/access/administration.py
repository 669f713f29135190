"""What an administrator does to the site's accounts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib.auth.models import Permission, User
from django.db import transaction

from items.models import Bank
from studies import team
from studies.models import Study
from studies.rights import TeamRole
from tablefiles.errors import InputError
from yoked.workflows.access.accounts import (
    lock_teams,
    owners,
    require_administrator,
    working_accounts,
)
from yoked.workflows.access.invitations import MAY_INVITE


def change_account(
    user: Any,
    account: User,
    *,
    name: str,
    email: str,
    can_log_in: bool,
    administrator: bool,
    may_invite: bool,
) -> list[Study]:
    """Returns the studies that the user took over, because this left them without an owner."""
    app, _, codename = MAY_INVITE.partition(".")
    permission = Permission.objects.get(content_type__app_label=app, codename=codename)
    with _changing_accounts(user) as passed:
        User.objects.filter(pk=account.pk).update(
            first_name=name,
            last_name="",
            email=email,
            is_active=can_log_in,
            is_staff=True,
            is_superuser=administrator,
        )
        account.groups.clear()  # they grant nothing here, apart from this one permission
        account.user_permissions.set([permission] if may_invite else [])
    return passed


def delete_account(user: Any, account: User) -> list[Study]:
    """The logs keep its name. The user takes over its item banks, which all staff could read if
    they had no owner. Returns the studies that the user took over."""
    with _changing_accounts(user) as passed:
        banks = Bank.objects.filter(owner=account)
        if account.pk == user.pk and (bank := banks.first()):
            raise InputError(
                f"Nothing was changed, because you own the item bank {bank.slug}. Ask another "
                "administrator to delete your account, and they will take over your banks."
            )
        banks.update(owner=user)
        User.objects.filter(pk=account.pk).delete()
    return passed


@contextmanager
def _changing_accounts(heir: Any) -> Iterator[list[Study]]:
    """Make `heir` the owner of each study that the enclosed change leaves without one, and list
    those. The site keeps an administrator."""
    passed: list[Study] = []
    with transaction.atomic():
        lock_teams()
        require_administrator(heir)
        owned = set(owners().values_list("study", flat=True))
        yield passed
        passed += Study.objects.filter(pk__in=owned - set(owners().values_list("study", flat=True)))
        if passed and not working_accounts().filter(pk=heir.pk).exists():
            raise InputError(
                f"Nothing was changed, because {', '.join(study.slug for study in passed)} would "
                "have no owner. First give each study another owner, on its Team page."
            )
        if not working_accounts().filter(is_superuser=True).exists():
            raise InputError(
                "Nothing was changed, because the site would have no administrator. First make "
                "somebody else one."
            )
        for study in passed:
            study.memberships.update_or_create(user=heir, defaults={"role": TeamRole.OWNER})
            detail = f"{heir} became the owner, because the last owner's account was closed."
            team.record(study, heir, team.Action.TEAM, detail)
