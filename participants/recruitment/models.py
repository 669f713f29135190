"""Where cohorts are advertised, who came from there, and what each person is owed."""

from django.db import models
from django.utils import timezone

from items.enum_choices import choices_of
from participants.models import Enrolment
from studies.models import Cohort, Study
from studies.rewards import Rule

ID_LENGTH = 64


class Recruiter(models.TextChoices):
    PROLIFIC = "prolific", "Prolific"
    SONA = "sona", "SONA"
    CONNECT = "connect", "CloudResearch Connect"


class Listing(models.Model):
    """A cohort's advertisement on one service. Each service uses only its own fields."""

    cohort = models.OneToOneField(Cohort, models.CASCADE, related_name="listing")
    recruiter = models.CharField(max_length=16, choices=Recruiter)

    completed_code = models.CharField(max_length=ID_LENGTH, blank=True)
    screened_out_code = models.CharField(max_length=ID_LENGTH, blank=True)
    no_consent_code = models.CharField(max_length=ID_LENGTH, blank=True)
    full_code = models.CharField(max_length=ID_LENGTH, blank=True)
    left_code = models.CharField(max_length=ID_LENGTH, blank=True)
    workspace_id = models.CharField(
        max_length=ID_LENGTH, blank=True, help_text="If set, Prolific must have signed the link."
    )

    completed_url = models.CharField(max_length=500, blank=True)
    screened_out_url = models.CharField(max_length=500, blank=True)

    sona_site = models.CharField(max_length=200, blank=True)
    experiment_id = models.CharField(max_length=ID_LENGTH, blank=True)
    credit_token = models.CharField(max_length=ID_LENGTH, blank=True)

    def __str__(self) -> str:
        return f"{self.cohort} on {self.get_recruiter_display()}"


class Recruit(models.Model):
    """A person's ids on the service that sent them. No other table holds these."""

    enrolment = models.OneToOneField(Enrolment, models.CASCADE, related_name="recruit")
    study = models.ForeignKey(Study, models.CASCADE, related_name="+")
    recruiter = models.CharField(max_length=16, choices=Recruiter)
    site = models.CharField(
        max_length=200, blank=True, help_text="Each SONA site numbers its people for itself."
    )
    person_id = models.CharField(max_length=ID_LENGTH)
    session_id = models.CharField(max_length=ID_LENGTH, blank=True)
    listed_as = models.CharField(
        max_length=ID_LENGTH, blank=True, help_text="The service's own id for the study."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["study", "recruiter", "site", "person_id"], name="one_place_per_recruit"
            )
        ]

    def __str__(self) -> str:
        return f"recruit {self.pk}"


class Credit(models.Model):
    """SONA credit. The row is made on joining, and falls due when the person has finished."""

    class State(models.TextChoices):
        PENDING = "pending"
        GRANTED = "granted"
        REFUSED = "refused"

    recruit = models.OneToOneField(Recruit, models.CASCADE, related_name="credit")
    state = models.CharField(max_length=16, choices=State, default=State.PENDING, db_index=True)
    attempts = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)
    fault = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"credit {self.pk}"


class Currency(models.TextChoices):
    GBP = "GBP", "Pounds sterling (£)"
    USD = "USD", "US dollars ($)"
    EUR = "EUR", "Euros (€)"
    JPY = "JPY", "Japanese yen (¥)"
    KRW = "KRW", "Korean won (₩)"


class BonusScheme(models.Model):
    study = models.OneToOneField(Study, models.CASCADE, related_name="bonus_scheme")
    rule = models.CharField(max_length=16, choices=choices_of(Rule))
    maximum = models.DecimalField(max_digits=9, decimal_places=2)
    currency = models.CharField(max_length=3, choices=Currency, default=Currency.GBP)
    promised = models.DecimalField(
        max_digits=9, decimal_places=2, default=0, help_text="The most that anyone has been shown."
    )
    last_without_exception = models.PositiveBigIntegerField(
        default=0,
        help_text="The terms that enrolments up to this one read did not say that questions "
        "without a right answer do not count, so they count where that pays more.",
    )

    class Meta:
        constraints = [
            models.CheckConstraint(condition=models.Q(maximum__gt=0), name="bonus_above_zero")
        ]

    def __str__(self) -> str:
        return f"bonus of {self.study}"


class LeftOut(models.Model):
    """Someone who goes into no bonus file, until a researcher puts them back."""

    enrolment = models.OneToOneField(Enrolment, models.CASCADE, related_name="left_out")
    preview = models.BooleanField(default=False, help_text="The team was trying its own link.")

    def __str__(self) -> str:
        return f"left out {self.pk}"


class BonusFile(models.Model):
    """Bonuses to pay in one go. A service takes them for one of its studies at a time."""

    cohort = models.ForeignKey(Cohort, models.CASCADE, related_name="bonus_files")
    recruiter = models.CharField(max_length=16, choices=Recruiter, blank=True)
    listed_as = models.CharField(max_length=ID_LENGTH, blank=True)
    currency = models.CharField(max_length=3, choices=Currency)
    created_at = models.DateTimeField(auto_now_add=True)
    downloaded_at = models.DateTimeField(null=True)
    downloaded_by = models.CharField(max_length=150, blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"bonus file {self.pk}"


class Bonus(models.Model):
    """A person is in one file at most, so paying each file once pays each person once."""

    enrolment = models.OneToOneField(Enrolment, models.CASCADE, related_name="bonus")
    file = models.ForeignKey(BonusFile, models.CASCADE, related_name="bonuses")
    amount = models.DecimalField(max_digits=9, decimal_places=2)

    class Meta:
        verbose_name_plural = "bonuses"

    def __str__(self) -> str:
        return f"bonus {self.pk}"
