"""Staff accounts: generated passwords, API tokens, and their places in studies' teams."""

import hashlib
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from axes.utils import reset
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from studies import team
from studies.models import Membership, Right, Study, TeamRole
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
    before, had_owner = _team_in_words(study), owners().filter(study=study).exists()
    for member, place in changes.items():
        if place is None:
            study.memberships.filter(user=member).delete()
        elif member.is_staff:
            study.memberships.update_or_create(user=member, defaults=checked_values(place, MEMBER))
        else:
            raise InputError(f"{member} does not have staff status, so cannot be in a team.")
    if had_owner and not owners().filter(study=study).exists():
        raise InputError(
            "A study needs an owner who can log in. Make someone else an owner as well."
        )
    if (after := _team_in_words(study)) != before:
        team.record(study, user, team.Action.TEAM, f"Now {after}.")


def _team_in_words(study: Study) -> str:
    places = []
    for member in study.memberships.select_related("user").order_by("pk"):
        identities = " with identities" if member.sees_identities else ""
        places.append(f"{member.user}: {member.role}{identities}")
    return "; ".join(places) or "nobody"


@contextmanager
def passing_studies_to(heir: Any) -> Iterator[list[Study]]:
    """Make `heir` the owner of each study that the enclosed change to accounts leaves without
    one. The list holds those studies afterwards."""
    passed: list[Study] = []
    with transaction.atomic():
        lock_teams()
        owned = set(owners().values_list("study", flat=True))
        yield passed
        passed += Study.objects.filter(pk__in=owned - set(owners().values_list("study", flat=True)))
        if passed and not working_accounts().filter(pk=heir.pk).exists():
            raise InputError(
                f"Nothing was changed, because {', '.join(study.slug for study in passed)} would "
                "have no owner. First give each study another owner, under Team on its page."
            )
        for study in passed:
            study.memberships.update_or_create(user=heir, defaults={"role": TeamRole.OWNER})
            detail = f"{heir} became the owner, because the last owner's account was closed."
            team.record(study, heir, team.Action.TEAM, detail)


def new_token(user: Any, name: str) -> str:
    """Return a secret, which is shown once and stored only as a hash."""
    secret = f"yoked_{secrets.token_urlsafe(32)}"
    Token.objects.create(user=user, name=name, digest=_digest(secret))
    return secret


def holder_of(secret: str) -> User | None:
    tokens = Token.objects.filter(digest=_digest(secret), user__is_active=True, user__is_staff=True)
    return next((token.user for token in tokens.select_related("user")), None)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
