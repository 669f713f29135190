"""Verdicts on free answers. Each belongs to a study, a key revision and a text, never to a
respondent. Studies share none, so that nobody has a say in the grades of another's study."""

from django.conf import settings
from django.db import models

from items.models import AnswerKey
from model_runs.models import ModelJob
from studies.models import Study
from tablefiles.limits import MAX_NAME_LENGTH


class Judge(models.Model):
    """A model that grades."""

    provider = models.CharField(max_length=100)
    model = models.CharField(max_length=MAX_NAME_LENGTH)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["provider", "model"], name="one_judge")]

    def __str__(self) -> str:
        return f"{self.model} at {self.provider}"


class Appointment(ModelJob):
    """The judge that a study uses, and what the study has spent on it."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="+")
    judge = models.ForeignKey(Judge, models.PROTECT, related_name="appointments")
    settled = models.CharField(
        max_length=64, blank=True, help_text="The study's state when no grade had to change."
    )

    def __str__(self) -> str:
        return str(self.judge)


class JudgeCall(models.Model):
    """One completed request. It is stored before it is read, and never made again."""

    class Reading(models.TextChoices):
        CORRECT = "correct"
        INCORRECT = "incorrect"
        UNREADABLE = "unreadable"

    study = models.ForeignKey(Study, models.CASCADE, related_name="+")
    judge = models.ForeignKey(Judge, models.CASCADE, related_name="calls", db_index=False)
    key = models.ForeignKey(AnswerKey, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, help_text="Of the answer's text.")
    attempt = models.PositiveSmallIntegerField()
    request = models.TextField()
    response = models.TextField()
    reading = models.CharField(max_length=16, choices=Reading, blank=True)
    model_returned = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    input_tokens = models.PositiveIntegerField(null=True)
    output_tokens = models.PositiveIntegerField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["judge", "study", "key", "digest", "attempt"], name="one_judge_call"
            )
        ]

    def __str__(self) -> str:
        return f"judge call {self.pk}"


class ManualVerdict(models.Model):
    """A person's verdict. A correction is a new row, and one without `correct` withdraws it."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="+")
    key = models.ForeignKey(AnswerKey, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, help_text="Of the answer's text.")
    correct = models.BooleanField(null=True)
    current = models.BooleanField(default=True)
    grader = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    grader_name = models.CharField(max_length=150, help_text="Outlasts the account.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["study", "key", "digest"],
                condition=models.Q(current=True),
                name="one_manual_verdict",
            )
        ]

    def __str__(self) -> str:
        return f"manual verdict {self.pk}"
