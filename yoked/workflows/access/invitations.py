"""Single-use links with which a colleague makes an account and joins a team, or with which
somebody chooses a new password.

An account can make studies and spend on the site's providers. So only administrators, and those
whom they allow, may invite somebody who has none. An owner can add any existing account.
"""

import logging
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from axes.utils import reset
from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.mail import send_mail
from django.core.validators import validate_email
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from studies import team
from studies.models import Study
from studies.rights import Right, TeamRole
from studies.team import Action, Actor, actor_name, record
from tablefiles.errors import InputError
from yoked.models import AccountLink
from yoked.workflows.access.accounts import (
    digest_of,
    is_administrator,
    lock_teams,
    new_secret,
    require_administrator,
    role_in_words,
    working_accounts,
)
from yoked.workflows.links import absolute

INVITATION_DAYS = 7
PASSWORD_LINK_DAYS = 1
MAX_INVITEE_LENGTH = 150
MAY_INVITE = "auth.add_user"
NOT_ALLOWED = "Only an administrator, or somebody whom one has allowed to, may invite a newcomer."
NO_LONGER_WORKS = (
    "This link has been used, has expired or was withdrawn. Ask whoever sent it for a new one."
)
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SentLink:
    """A link, at the one moment when it can be read."""

    invitee: str
    url: str
    days: int
    mailed: bool = False
    mail_problem: str = ""


def may_invite(user: Any) -> bool:
    return user is None or bool(user.is_staff and user.has_perm(MAY_INVITE))


def invite(
    user: Actor,
    invitee: str,
    study: Study | None = None,
    *,
    role: str = TeamRole.ANALYST,
    sees_identities: bool = False,
    administrator: bool = False,
    site: str = "",
) -> SentLink:
    """To a study's team, or only to the site. It replaces an earlier link for the same invitee,
    and is mailed if that is an e-mail address and the site can send mail."""
    if study:
        team.require(user, Right.MANAGE, study)
    if administrator or not study:
        require_administrator(user)
    if not may_invite(user):
        raise PermissionDenied(NOT_ALLOWED)
    invitee = " ".join(invitee.split())
    if not (0 < len(invitee) <= MAX_INVITEE_LENGTH and invitee.isprintable()):
        raise InputError(f"Give a name or an address of at most {MAX_INVITEE_LENGTH} characters.")
    if "@" in invitee and not is_address(invitee):
        raise InputError(f"“{invitee}” is not an e-mail address. Give one address, or a name.")
    if role not in list(TeamRole):
        raise InputError(f"A role is one of: {', '.join(TeamRole)}.")
    secret = new_secret()
    with transaction.atomic():
        lock_teams()
        AccountLink.objects.filter(study=study, account=None, invitee__iexact=invitee).delete()
        link = AccountLink.objects.create(
            digest=digest_of(secret),
            invitee=invitee,
            made_by_id=user.pk if user else None,
            expires_at=timezone.now() + timedelta(days=INVITATION_DAYS),
            study=study,
            role=role if study else "",
            sees_identities=bool(study) and sees_identities and role != TeamRole.GRADER,
            administrator=administrator,
        )
        if study:
            record(study, user, Action.TEAM, f"Invited {invitee} as {_place(link)}.")
    into = f"the study “{' '.join(study.title.split())}”" if study else "Yoked"
    asks = f"{actor_name(user) if user else 'A colleague'} invites you to {into}"
    return _send(invitee, invitee, secret, site, INVITATION_DAYS, asks)


def password_link(user: Actor, account: User, site: str = "") -> SentLink:
    """It sets a password and logs nobody in, so two-factor login still holds."""
    require_administrator(user)
    if not working_accounts().filter(pk=account.pk).exists():
        raise InputError(f"{account} cannot log in. Allow that first.")
    secret = new_secret()
    with transaction.atomic():
        lock_teams()
        AccountLink.objects.filter(account=account).delete()
        AccountLink.objects.create(
            digest=digest_of(secret),
            invitee=account.get_username(),
            made_by_id=user.pk if user else None,
            expires_at=timezone.now() + timedelta(days=PASSWORD_LINK_DAYS),
            account=account,
        )
    asks = f"Choose a new password for {account} on Yoked"
    return _send(account.get_username(), account.email, secret, site, PASSWORD_LINK_DAYS, asks)


def open_invitations(study: Study | None = None) -> list[AccountLink]:
    """Those to one study, or all of the site's."""
    links = _unexpired().filter(account=None).order_by("pk")
    return [link for link in (links.filter(study=study) if study else links) if _is_backed(link)]


def withdraw(user: Actor, link: AccountLink) -> None:
    if link.study:
        team.require(user, Right.MANAGE, link.study)
    else:
        require_administrator(user)
    if AccountLink.objects.filter(pk=link.pk).delete()[0] and link.study:
        record(link.study, user, Action.TEAM, f"Withdrew the invitation of {link.invitee}.")


def find_link(secret: str) -> AccountLink:
    link = _unexpired().filter(digest=digest_of(secret)).first()
    if link is None or not _is_backed(link):
        raise InputError(NO_LONGER_WORKS)
    return link


@transaction.atomic
def accept(secret: str, account: User) -> None:
    """As an account that is logged in, or as a new one, which is stored now."""
    link = _use_up(secret)
    if link.account_id:
        raise InputError(NO_LONGER_WORKS)
    if account.pk is None:
        account.is_staff, account.email = True, link.invitee if is_address(link.invitee) else ""
        try:
            with transaction.atomic():
                account.save()
        except IntegrityError as error:
            raise InputError("Somebody has just taken that username. Choose another.") from error
    if link.administrator:
        User.objects.filter(pk=account.pk).update(is_superuser=True)
    if link.study:
        if link.study.memberships.filter(user=account).exists():
            raise InputError(f"You are in this team already. The link is for {link.invitee}.")
        place = {"role": link.role, "sees_identities": link.sees_identities}
        link.study.memberships.create(user=account, **place)
        detail = f"Joined as {_place(link)}, by the invitation of {link.invitee}."
        record(link.study, account, Action.TEAM, detail)


@transaction.atomic
def set_password(secret: str, password: str) -> None:
    """This also ends the account's sessions, and lifts a lock after wrong passwords."""
    if (account := _use_up(secret).account) is None:
        raise InputError(NO_LONGER_WORKS)
    account.set_password(password)
    account.save(update_fields=["password"])
    reset(username=account.get_username())


def delete_expired_links() -> None:
    AccountLink.objects.filter(expires_at__lte=timezone.now()).delete()


def is_address(text: str) -> bool:
    try:
        validate_email(text)
    except ValidationError:
        return False
    return True


def _unexpired() -> QuerySet[AccountLink]:
    links = AccountLink.objects.filter(expires_at__gt=timezone.now())
    return links.select_related("made_by", "study", "account")


def _is_backed(link: AccountLink) -> bool:
    """Whether whoever made it could still make it."""
    maker = link.made_by
    if link.account or link.administrator or not link.study:
        return is_administrator(maker)
    return may_invite(maker) and team.may(maker, Right.MANAGE, link.study)


def _use_up(secret: str) -> AccountLink:
    lock_teams()  # of two who send the same link at once, the second finds it gone
    link = find_link(secret)
    AccountLink.objects.filter(pk=link.pk).delete()
    return link


def _place(link: AccountLink) -> str:
    return role_in_words(link.role, link.sees_identities)


def _send(invitee: str, address: str, secret: str, site: str, days: int, asks: str) -> SentLink:
    url = absolute(reverse("account-link", args=[secret]), site)
    if not (settings.SENDS_MAIL and is_address(address)):
        return SentLink(invitee, url, days)
    lasts = "24 hours" if days == 1 else f"{days} days"
    try:
        send_mail(asks, f"{asks}:\n\n{url}\n\nThe link works once, for {lasts}.\n", None, [address])
    except OSError as error:  # which includes every refusal by the mail server
        logger.warning("Mail could not be sent: %s", type(error).__name__)
        problem = "The site's mail server did not take the message"
        return SentLink(invitee, url, days, mail_problem=problem)
    return SentLink(invitee, url, days, mailed=True)
