"""A job, and the claim of each process that is working on it."""

from datetime import timedelta

from django.conf import settings
from django.db import models
from django.db.models.functions import Now
from django.utils import timezone

from studies.models import Study

PICK_UP_TIME = timedelta(seconds=15)
"""A worker that is running takes up a due job within this time, unless it is full."""


def in_seconds(seconds: float) -> models.Expression:
    """A moment by the database's clock, which all machines share."""
    return models.ExpressionWrapper(Now() + timedelta(seconds=seconds), models.DateTimeField())


class Job(models.Model):
    """One piece of long work, such as a model run or a report. Enqueuing it again reuses it."""

    class State(models.TextChoices):
        ACTIVE = "active"
        PAUSED = "paused"
        STOPPED = "stopped"  # by a fault or a cap, which `problem` names
        CANCELLED = "cancelled"
        DONE = "done"

    kind = models.CharField(max_length=50)
    key = models.CharField(max_length=300, help_text="What it works on, such as a report's id.")
    study = models.ForeignKey(Study, models.CASCADE, null=True, related_name="+")
    arguments = models.JSONField(default=dict)

    state = models.CharField(max_length=16, choices=State, default=State.PAUSED, db_index=True)
    background = models.BooleanField(default=True, help_text="Whether servers take it up.")
    due_at = models.DateTimeField(default=timezone.now)
    times_enqueued = models.PositiveBigIntegerField(default=0)
    lost_claims = models.PositiveIntegerField(default=0, help_text="Since it last made progress.")
    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(default=0)
    waiting = models.TextField(blank=True, help_text="What the work last said it is waiting for.")
    problem = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "key"], name="one_job")]

    def __str__(self) -> str:
        return f"{self.kind} {self.key}".strip()

    @property
    def active(self) -> bool:
        return self.state == Job.State.ACTIVE

    def pause(self) -> bool:
        return self.move(Job.State.PAUSED, Job.State.ACTIVE)

    def cancel(self) -> bool:
        return self.move(Job.State.CANCELLED, Job.State.ACTIVE, Job.State.PAUSED, Job.State.STOPPED)

    def stop(self, problem: str) -> bool:
        return self.move(Job.State.STOPPED, Job.State.ACTIVE, problem=problem)

    def move(self, new: State, *old: State, problem: str = "") -> bool:
        """Change the state, if it is one of the `old` ones in the database at this moment."""
        row = Job.objects.filter(pk=self.pk, state__in=old)
        moved = row.update(state=new, problem=problem, waiting="")
        self.refresh_from_db()
        return bool(moved)

    def why_waiting(self) -> str:
        """A sentence on why the job is not moving; empty if it is, or was paused or finished."""
        if not self.active:
            return self.problem
        overdue = timezone.now() - self.due_at
        if overdue < timedelta(0) or self.claims.filter(expires_at__gte=Now()).exists():
            return self.waiting
        if overdue < PICK_UP_TIME:
            return self.waiting or "Waiting for a worker to take it up."
        if not self.background:
            return "The command that was working on it has ended. Start it again to resume it."
        command = "yoked worker" if settings.CELERY_BROKER_URL else "yoked serve"
        return (
            f"No worker is free to take it up. Check that “{command}” is running, with the same "
            "environment variables as this site."
        )


class Claim(models.Model):
    """A process is at work on a job. It renews this row, which others remove once it stops."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="claims")
    host = models.CharField(max_length=300)
    pid = models.PositiveIntegerField()
    expires_at = models.DateTimeField()
    in_grace = models.BooleanField(default=False, help_text="It expired once, and has a last try.")

    def __str__(self) -> str:
        return f"claim of process {self.pid} on {self.job}"
