"""What is kept about a person besides their replies."""

from django.db import models
from django.utils import timezone

from studies.models import Cohort, Respondent, Trial


class Enrolment(models.Model):
    class State(models.TextChoices):
        JOINING = "joining"  # has agreed, and awaits a guardian or has screening questions left
        TAKING_PART = "taking_part"
        SCREENED_OUT = "screened_out"
        LEFT = "left"

    respondent = models.OneToOneField(Respondent, models.CASCADE, related_name="enrolment")
    state = models.CharField(max_length=16, choices=State, default=State.TAKING_PART)
    agreed_version = models.PositiveIntegerField(default=0, help_text="Of their latest consent.")
    minor = models.BooleanField(default=False)
    language = models.CharField(max_length=8, default="en", help_text="Of every page they saw.")
    form = models.PositiveIntegerField(null=True, help_text="Their rotating form, from 1.")
    parts = models.JSONField(
        default=list, help_text="For each run of trials with one protocol: first, size, practice."
    )
    last_seen = models.DateTimeField(default=timezone.now)
    lapsed = models.BooleanField(default=False, help_text="Their place was given up as idle.")
    surveyed = models.BooleanField(default=False, help_text="Past the questions about them.")
    briefed_at = models.PositiveIntegerField(
        default=0, help_text="The position of the last trial whose instructions were read."
    )
    debriefed_at = models.PositiveIntegerField(
        default=0, help_text="The position of the last trial whose outcome was read."
    )
    rested_after = models.PositiveIntegerField(
        default=0, help_text="How many questions were done at the end of the last break."
    )
    clock_position = models.PositiveIntegerField(
        default=0, help_text="The position of the last trial shown under a time limit."
    )
    deadline = models.DateTimeField(null=True, help_text="When that trial's time runs out.")

    def __str__(self) -> str:
        return f"enrolment {self.pk}"


class PrivateCode(models.Model):
    """Opens one enrolment. The code itself is kept only by the person and their browser."""

    enrolment = models.ForeignKey(Enrolment, models.CASCADE, related_name="codes")
    digest = models.CharField(max_length=64, unique=True)
    resumes_only = models.BooleanField(
        default=False,
        help_text="Others may know it, as with an invitation's code, "
        "so it neither downloads nor erases.",
    )

    def __str__(self) -> str:
        return f"private code {self.pk}"


class Invitation(models.Model):
    """A numbered place for one person. Only the researchers' own list ties it to a name."""

    cohort = models.ForeignKey(Cohort, models.CASCADE, related_name="invitations")
    number = models.PositiveIntegerField(help_text="0 once identifiers are erased.")
    digest = models.CharField(max_length=64, blank=True, db_index=True)
    guardian_digest = models.CharField(max_length=64, blank=True, db_index=True)
    enrolment = models.OneToOneField(
        Enrolment, models.CASCADE, null=True, related_name="invitation"
    )

    class Meta:
        ordering = ["number"]

    def __str__(self) -> str:
        return f"invitation {self.pk}"


class QuestionAnswer(models.Model):
    """Holds the question's wording too, because the cohort's questions can be edited later."""

    class Purpose(models.TextChoices):
        SCREENING = "screening"
        DEMOGRAPHICS = "demographics"

    enrolment = models.ForeignKey(Enrolment, models.CASCADE, related_name="answers")
    purpose = models.CharField(max_length=16, choices=Purpose)
    question = models.TextField()
    answer = models.TextField(blank=True)
    typed = models.BooleanField(default=False)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"answer {self.pk}"


class StepEvent(models.Model):
    """How often a person left the tab or pasted during one trial, where the study records it."""

    class Kind(models.TextChoices):
        LEFT_TAB = "left_tab"
        PASTED = "pasted"

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="events", db_index=False)
    kind = models.CharField(max_length=16, choices=Kind)
    count = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trial", "kind"], name="one_event")]

    def __str__(self) -> str:
        return f"{self.kind} in trial {self.trial_id}"


class Erasure(models.Model):
    """All that remains of an erased person: one more in their cohort's count."""

    cohort = models.ForeignKey(Cohort, models.CASCADE, related_name="erasures")
    scrubbed = models.BooleanField(
        default=False, db_index=True, help_text="The database's files were rewritten since."
    )

    def __str__(self) -> str:
        return f"erasure {self.pk}"


class LedgerEntry(models.Model):
    """A hash that stands for an erased person or invitation, and names nobody."""

    digest = models.CharField(max_length=64, primary_key=True)

    def __str__(self) -> str:
        return self.digest
