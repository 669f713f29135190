"""Two-factor login: an authenticator app's codes, and recovery codes for when it is lost."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django_otp.plugins.otp_static.models import StaticDevice, StaticToken

from studies.models import Study
from studies.team import Action, Actor, record
from tablefiles.errors import InputError
from yoked.models import AuthenticatorApp
from yoked.workflows.access.accounts import require_administrator

RECOVERY_CODES = 10
_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that is easily misread
WRONG_CODE = "That code is wrong, or has been used. Wait for the app's next code, and try again."
OTHER_SECRET = (
    "Your app's codes no longer work, because this site's secret has changed. Enter a recovery "
    "code, and then turn two-factor login off and on again. Or ask an administrator to reset it."
)


def app_of(user: Any) -> AuthenticatorApp | None:
    """The authenticator app that this account must use, if it has turned two-factor login on."""
    apps = AuthenticatorApp.objects.filter(user=user.pk, confirmed=True)
    found: AuthenticatorApp | None = apps.first()
    return found


def with_two_factor(users: Iterable[User]) -> set[int]:
    apps = AuthenticatorApp.objects.filter(user__in=list(users), confirmed=True)
    return set(apps.values_list("user", flat=True))


def new_app(user: Any, key: str = "") -> AuthenticatorApp:
    """Not stored until `turn_on` has seen one of its codes."""
    key = key or AuthenticatorApp.new_key()
    return AuthenticatorApp(user_id=user.pk, name="Authenticator app", key=key)


@transaction.atomic
def turn_on(user: Any, key: str, code: str) -> list[str]:
    """Returns the recovery codes."""
    _lock(user)
    if app_of(user):
        raise InputError("Two-factor login is on already.")
    app = new_app(user, key)
    app.save()
    if not app.verify_token(_tidy(code)):
        raise InputError("That is not the code that the app should show now. Try its next one.")
    return new_recovery_codes(user)


@transaction.atomic
def new_recovery_codes(user: Any) -> list[str]:
    """They replace the earlier ones. Only their hashes are stored."""
    _lock(user)
    StaticDevice.objects.filter(user=user.pk).delete()
    device = StaticDevice.objects.create(user_id=user.pk, name="Recovery codes")
    codes = ["".join(secrets.choice(_LETTERS) for _ in range(12)) for _ in range(RECOVERY_CODES)]
    StaticToken.objects.bulk_create(StaticToken(device=device, token=_hashed(c)) for c in codes)
    return [f"{code[:4]}-{code[4:8]}-{code[8:]}" for code in codes]


def recovery_codes_left(user: Any) -> int:
    return int(StaticToken.objects.filter(device__user=user.pk).count())


def check_code(user: Any, typed: str) -> bool:
    """Refuse unless it is the app's code or a recovery code, each of which works once. Returns
    whether it was a recovery code. Each wrong one doubles the wait before the next is looked at."""
    code = _tidy(typed)
    from_app = bool(re.fullmatch("[0-9]{6}", code))
    devices = (AuthenticatorApp if from_app else StaticDevice).objects.filter(user=user.pk)
    with transaction.atomic():  # the refusal comes after it, so that the failure is counted
        device = devices.select_for_update().first()
        if device and from_app and not device.is_of_this_secret:
            raise InputError(OTHER_SECRET)
        too_soon = device and not device.verify_is_allowed()[0]
        if device and device.verify_token(code if from_app else _hashed(code)):
            return not from_app
    if too_soon:
        raise InputError("That came too soon after a wrong code. Wait a little, and try again.")
    raise InputError(WRONG_CODE if from_app else "That recovery code is wrong, or has been used.")


@transaction.atomic
def turn_off(user: Actor, account: User) -> None:
    """For oneself. An administrator, or the command line, may do it for whoever is locked out."""
    if user is not None and user.pk != account.pk:
        require_administrator(user)
    StaticDevice.objects.filter(user=account).delete()
    if not AuthenticatorApp.objects.filter(user=account).delete()[0]:
        raise InputError(f"{account} does not have two-factor login.")
    for study in Study.objects.filter(memberships__user=account):
        record(study, user, Action.TEAM, f"Turned off the two-factor login of {account}.")


def _lock(user: Any) -> None:
    list(User.objects.filter(pk=user.pk).select_for_update(no_key=True))


def _tidy(code: str) -> str:
    return re.sub(r"[\s-]", "", code).lower()


def _hashed(code: str) -> str:
    return hashlib.sha256(code.encode()).hexdigest()[:16]  # as much as django-otp stores
