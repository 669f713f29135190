"""What belongs to the site as a whole, and to no study."""

import secrets

from django.conf import settings
from django.db import models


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
