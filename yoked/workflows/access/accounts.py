"""Staff accounts: generated passwords, API tokens, and their places in studies' teams."""

import hashlib
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from axes.utils import reset
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet

from studies import team
from studies.models import Membership, Study
from studies.rights import Right, TeamRole
from studies.setting_fields import Values, checked_values, settings_of
from studies.team import Actor
from tablefiles.errors import InputError
from yoked.models import Token

DEMO_ADMIN = "demo-admin"
MEMBER = settings_of(Membership)


@dataclass(frozen=True)
class Account:
    name: str
    password: str


def first_admin() -> Account | None:
    """Create an administrator if the site has none."""
    if User.objects.filter(is_superuser=True).exclude(username=DEMO_ADMIN).exists():
        return None
    return None if User.objects.filter(username="admin").exists() else _administrator("admin")


def demo_admin() -> Account:
    """A new password at each start, because the last one cannot be shown again."""
    return _administrator(DEMO_ADMIN)


def _administrator(name: str) -> Account:
    password = secrets.token_hex(10)
    user, _ = User.objects.get_or_create(username=name)
    user.is_staff = user.is_superuser = True
    user.set_password(password)
    user.save()
    reset(username=name)
    return Account(name, password)


def working_accounts() -> QuerySet[User]:
    """List those who can log in."""
    return User.objects.filter(is_active=True, is_staff=True)


def is_administrator(user: Actor) -> bool:
    return user is None or working_accounts().filter(pk=user.pk or 0, is_superuser=True).exists()


def require_administrator(user: Actor) -> None:
    if not is_administrator(user):
        raise PermissionDenied("Only an administrator of this site may do that.")


def owners() -> QuerySet[Membership]:
    return Membership.objects.filter(role=TeamRole.OWNER, user__in=working_accounts())


def lock_teams() -> None:
    """Let one change to a team or an account go at a time, until the transaction ends. Two at
    once could each leave the other's owner as the last."""
    list(User.objects.select_for_update(no_key=True).order_by("pk").values_list("pk"))


@transaction.atomic
def change_team(user: Actor, study: Study, changes: Mapping[User, Values | None]) -> None:
    """Give each of these accounts its place in the team, or with None take its place away."""
    lock_teams()
    team.require(user, Right.MANAGE, study)
    had_owner = owners().filter(study=study).exists()
    for member, place in changes.items():
        before = _place_in_words(study, member)
        if place is None:
            study.memberships.filter(user=member).delete()
        elif member.is_staff or before:
            study.memberships.update_or_create(user=member, defaults=checked_values(place, MEMBER))
        else:
            raise InputError(f"{member} cannot log in, so cannot join a team.")
        if (after := _place_in_words(study, member)) == before:
            continue
        if before and after:
            detail = f"Changed {member} from {before} to {after}."
        else:
            detail = f"Added {member} as {after}." if after else f"Removed {member}, {before}."
        team.record(study, user, team.Action.TEAM, detail)
    if had_owner and not owners().filter(study=study).exists():
        raise InputError(
            "A study needs an owner who can log in. Make someone else an owner as well."
        )


def role_in_words(role: str, sees_identities: bool) -> str:
    return f"{role} with identities" if sees_identities else role


def _place_in_words(study: Study, member: User) -> str:
    """Empty for somebody who is not in the team."""
    place = study.memberships.filter(user=member).values_list("role", "sees_identities").first()
    return role_in_words(*place) if place else ""


def new_token(user: Any, name: str) -> str:
    """Return a secret, which is shown once and stored only as a hash."""
    secret = new_secret()
    Token.objects.create(user=user, name=name, digest=digest_of(secret))
    return secret


def holder_of(secret: str) -> User | None:
    tokens = Token.objects.filter(
        digest=digest_of(secret), user__is_active=True, user__is_staff=True
    )
    return next((token.user for token in tokens.select_related("user")), None)


def new_secret() -> str:
    """The site's log knows this shape, and leaves it out."""
    return f"yoked_{secrets.token_urlsafe(32)}"


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
