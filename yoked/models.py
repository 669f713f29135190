"""What belongs to the site as a whole: the ways into it, and its dealings with other sites."""

import secrets

from django.conf import settings
from django.db import models
from django.utils.crypto import salted_hmac
from django_otp.plugins.otp_totp.models import TOTPDevice

from studies.models import Study


class Token(models.Model):
    """With one, a script acts as a member of staff. It is shown once and never stored."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name


class AccountLink(models.Model):
    """An invitation, or with `account` the way to a new password. Using the link deletes it, and
    no backup holds it, so that a restore cannot make it work again."""

    digest = models.CharField(max_length=64, unique=True)
    invitee = models.CharField(max_length=150, help_text="A name or an e-mail address.")
    made_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+"
    )
    expires_at = models.DateTimeField()
    account = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+"
    )
    administrator = models.BooleanField(default=False)
    study = models.ForeignKey(Study, models.CASCADE, null=True, related_name="+")
    role = models.CharField(max_length=16, blank=True)
    sees_identities = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"link for {self.invitee}"


class AuthenticatorApp(TOTPDevice):  # type: ignore[misc]
    """Its `key` makes codes only together with the site's secret, which no backup holds."""

    class Meta:
        proxy = True

    @classmethod
    def new_key(cls) -> str:
        return cls._mark_of_secret() + secrets.token_hex(20)

    @property
    def bin_key(self) -> bytes:
        return salted_hmac("two-factor", self.key, algorithm="sha256").digest()[:20]

    @property
    def is_of_this_secret(self) -> bool:
        return bool(self.key.startswith(self._mark_of_secret()))

    @staticmethod
    def _mark_of_secret() -> str:
        return salted_hmac("two-factor", "", algorithm="sha256").hexdigest()[:8]


class Deposit(models.Model):
    """A study's draft on Zenodo, so that asking again updates it and makes no second one."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="+")
    service_url = models.CharField(max_length=300, help_text="Zenodo's, or its sandbox's.")
    number = models.PositiveBigIntegerField()
    doi = models.TextField()
    filename = models.TextField(blank=True)
    uploaded_at = models.DateTimeField(null=True, help_text="Empty while it is incomplete.")
    snapshot = models.JSONField(
        default=dict, help_text="Who had been erased or had refused by then."
    )
    removed_at = models.DateTimeField(null=True, help_text="Of a file that was no longer allowed.")
    published = models.BooleanField(default=False, help_text="As far as Yoked has seen.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "service_url"], name="one_deposit")]

    def __str__(self) -> str:
        return self.doi

    @property
    def link(self) -> str:
        return f"{self.service_url}deposit/{self.number}"


def new_mark() -> str:
    return secrets.token_hex(16)


class Installation(models.Model):
    """One row, which is in no backup: a restored site is a new installation."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    mark = models.CharField(
        max_length=32, default=new_mark, help_text="Ties its backups to its ledger of erasures."
    )
    secret_digest = models.CharField(
        max_length=64, blank=True, help_text="Shows whether a machine has the site's secret."
    )
    checked_at = models.DateTimeField(null=True, help_text="When a write was last tried.")

    def __str__(self) -> str:
        return self.mark

    @classmethod
    def here(cls) -> "Installation":
        return cls.objects.get_or_create(pk=1)[0]
