"""Counts of changes, and what is kept against them. None of it is data, so no backup holds it."""

from django.db import models

from studies.models import Respondent


class ChangeCount(models.Model):
    """How often something has changed is the sum over its rows here, which never falls while its
    owner exists.

    On PostgreSQL each writer adds a row of its own and so waits for nobody. Those are merged later.
    """

    subject = models.CharField(max_length=64)
    owner = models.BigIntegerField(help_text="The id of a study, bank or respondent. 0 is all.")
    times = models.BigIntegerField()
    merged = models.BooleanField(null=True, help_text="True or null, as nulls are never equal.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["subject", "owner", "merged"], name="one_merged_count")
        ]

    def __str__(self) -> str:
        return f"changes to {self.subject}"


class CountedRows(models.Model):
    """Up to which id a table's new rows have been counted as changes."""

    table = models.CharField(max_length=64, primary_key=True)
    last_id = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"counted rows of {self.table}"


class Summary(models.Model):
    """A person's trials in brief, which stands in for them for as long as they do not change."""

    respondent = models.OneToOneField(
        Respondent, models.CASCADE, primary_key=True, related_name="summary"
    )
    changes = models.BigIntegerField(help_text="Their count of changes before it was made.")
    basis = models.CharField(max_length=64, help_text="A digest of all else that it rests on.")
    content = models.BinaryField()

    def __str__(self) -> str:
        return f"summary of respondent {self.pk}"
