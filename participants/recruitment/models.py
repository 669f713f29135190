"""Where cohorts are advertised, who came from there, and what each person is owed."""

from django.db import models
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from items.models import choices_of
from participants.models import Enrolment
from participants.recruitment.recruiters import ID_LENGTH, Recruiter, recruiters
from studies.models import Cohort, Study, Trial
from studies.rewards import Rule


def completers() -> QuerySet[Enrolment]:
    """List the real people with every assigned trial stored: they have earned a completion code,
    credit or a bonus. Exclusion from analysis does not alter that."""
    trials = Trial.objects.filter(respondent=OuterRef("respondent"))
    return Enrolment.objects.filter(
        Exists(trials),
        ~Exists(trials.filter(done=False)),
        respondent__completed_at__isnull=False,
        respondent__preview=False,
        respondent__cohort__simulated=False,
    )


class Listing(models.Model):
    """A cohort's advertisement on one service."""

    cohort = models.OneToOneField(Cohort, models.CASCADE, related_name="listing")
    recruiter = models.CharField(max_length=16)
    settings = models.JSONField(default=dict, help_text="From the service's form.")

    def __str__(self) -> str:
        return f"{self.cohort} on {self.service.label}"

    @property
    def service(self) -> Recruiter:
        return recruiters()[self.recruiter]

    def setting(self, name: str) -> str:
        return str(self.settings.get(name, ""))


class Recruit(models.Model):
    """A person's ids on the service that sent them. No other table holds these."""

    enrolment = models.OneToOneField(Enrolment, models.CASCADE, related_name="recruit")
    study = models.ForeignKey(Study, models.CASCADE, related_name="+")
    recruiter = models.CharField(max_length=16)
    site = models.CharField(
        max_length=200,
        blank=True,
        help_text="The listing's setting “site”, where each site numbers its people for itself.",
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
    """Course credit. The row is made on joining, and falls due when the person has finished."""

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
    recruiter = models.CharField(max_length=16, blank=True)
    listed_as = models.CharField(max_length=ID_LENGTH, blank=True)
    currency = models.CharField(max_length=3, choices=Currency)
    created_at = models.DateTimeField(auto_now_add=True)
    downloaded_at = models.DateTimeField(null=True)
    downloaded_by = models.CharField(max_length=150, blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"bonus file {self.pk}"

    @property
    def service(self) -> Recruiter | None:
        return recruiters().get(self.recruiter)

    @property
    def service_can_pay(self) -> bool:
        return self.service is not None and self.currency in self.service.currencies


class Bonus(models.Model):
    """A line of a file. Nothing is in two files, so paying each file once pays people once."""

    enrolment = models.ForeignKey(Enrolment, models.CASCADE, related_name="bonuses")
    file = models.ForeignKey(BonusFile, models.CASCADE, related_name="bonuses")
    amount = models.DecimalField(max_digits=9, decimal_places=2)
    maximum = models.DecimalField(
        max_digits=9, decimal_places=2, default=0, help_text="The largest bonus when it was filed."
    )
    final = models.BooleanField(
        default=True, help_text="If not, it may be short of the terms; a later file pays the rest."
    )

    class Meta:
        verbose_name_plural = "bonuses"
        constraints = [
            models.UniqueConstraint(fields=["enrolment", "final"], name="one_bonus_each")
        ]

    def __str__(self) -> str:
        return f"bonus {self.pk}"
