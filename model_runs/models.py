"""Jobs that call a model, a run's calls, stored providers, and what each worker holds."""

from functools import cached_property

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from model_runs.chat.params import ParamsField
from studies.jobs.models import Claim, Job
from studies.models import Cohort, Respondent, Study, Trial
from studies.protocol.steps import MAX_MEASURE_LENGTH
from studies.setting_fields import settings_of
from tablefiles.limits import MAX_NAME_LENGTH

ATTEMPTS = 2
"""An unreadable reply is asked for once more."""

MAX_REPEATS = 100
MAX_CONCURRENCY = 256
DEFAULT_CONCURRENCY = 8
DEFAULT_TOKEN_CEILING = 64_000
DIRECT_MARKUP = 2
"""A request outside a batch costs this many times the prices of one inside it."""

CAPS = ("max_cost", "max_total_tokens")
BATCH = "batch-file"
"""In place of a provider, for a run whose requests travel in files. No provider has this name."""


class ModelJob(models.Model):
    """What a run, a judge and a variant writer have in common: limits, and the spend so far."""

    job = models.ForeignKey(Job, models.CASCADE, editable=False, related_name="+")
    concurrency = models.PositiveIntegerField(
        default=DEFAULT_CONCURRENCY,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_CONCURRENCY)],
        help_text="How many requests may be under way at once.",
    )
    input_price = models.FloatField(
        null=True, blank=True, validators=[MinValueValidator(0)], help_text="Per million tokens."
    )
    output_price = models.FloatField(
        null=True, blank=True, validators=[MinValueValidator(0)], help_text="Per million tokens."
    )
    max_cost = models.FloatField(
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text="Stop at this spend, in the currency of the prices.",
    )
    max_total_tokens = models.PositiveBigIntegerField(
        null=True, blank=True, help_text="Stop at this many tokens, input and output together."
    )

    refused_parameters = models.JSONField(default=list, editable=False)
    call_count = models.PositiveBigIntegerField(default=0, editable=False)
    input_tokens = models.PositiveBigIntegerField(default=0, editable=False)
    output_tokens = models.PositiveBigIntegerField(default=0, editable=False)
    longest_input = models.PositiveIntegerField(default=0, editable=False)
    longest_output = models.PositiveIntegerField(default=0, editable=False)

    class Meta:
        abstract = True

    def cost_of(self, input_tokens: float, output_tokens: float) -> float | None:
        if self.input_price is None or self.output_price is None:
            return None
        return (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6

    @property
    def cost(self) -> float | None:
        return self.cost_of(self.input_tokens, self.output_tokens)

    @property
    def markup(self) -> int:
        """How many times its prices the next request costs."""
        return 1

    @property
    def capped(self) -> bool:
        return self.max_cost is not None or self.max_total_tokens is not None

    @property
    def ceiling(self) -> int:
        """The highest limit with which a reply that was cut off is asked for again."""
        return DEFAULT_TOKEN_CEILING

    def under_same_cap(self) -> "list[ModelJob]":
        """The rows whose spend counts against this one's cap."""
        return [self]


LIMITS = settings_of(ModelJob)


class Run(ModelJob):
    study = models.ForeignKey(Study, models.CASCADE, related_name="runs")
    cohort = models.OneToOneField(Cohort, models.CASCADE, editable=False, related_name="run")
    provider = models.CharField(max_length=100, help_text="An administrator sets providers up.")
    model = models.CharField(max_length=MAX_NAME_LENGTH, help_text="Its id at the provider.")
    repeats = models.PositiveIntegerField(
        default=1,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_REPEATS)],
        help_text="How many times the model answers each item.",
    )
    temperature = models.FloatField(
        null=True,
        blank=True,
        validators=[MinValueValidator(0), MaxValueValidator(2)],
        help_text="Leave empty for the provider's default.",
    )
    max_tokens = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text=(
            "The most tokens that a reply may take, reasoning included. Raising it asks the "
            "cut-off trials again. Leave it empty to start at the provider's default, and ask "
            f"again for a cut-off reply with up to {DEFAULT_TOKEN_CEILING:,}."
        ),
    )
    system_prompt = models.TextField(
        blank=True, help_text="Sent before the instructions. The report lists it as a difference."
    )
    structured = models.BooleanField(
        "structured output", default=False, help_text="Ask the server for JSON of a fixed shape."
    )
    logprobs = models.BooleanField(
        "log-probabilities",
        default=False,
        db_default=False,
        help_text="Also record the model's own probability for each option, where it is given.",
    )
    params = ParamsField(
        "parameters",
        default=dict,
        blank=True,
        help_text="Sent with each request, each as NAME=VALUE. A value is one word, or JSON.",
    )
    batch = models.BooleanField(
        "use the Batch API",
        default=False,
        db_default=False,
        help_text="At OpenAI this halves the price, and each step of a trial can take 24 hours.",
    )
    direct_tokens = models.JSONField(
        null=True, editable=False, help_text="Input and output, once it has turned to batches."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        verbose_name = "model run"

    def __str__(self) -> str:
        return f"{self.model} at {self.provider}"

    @property
    def state(self) -> str:
        return self.job.state

    @property
    def ceiling(self) -> int:
        return self.max_tokens or DEFAULT_TOKEN_CEILING

    @property
    def markup(self) -> int:
        """A run in batches begins with a few direct requests."""
        return DIRECT_MARKUP if self.batch and self.direct_tokens is None else 1

    @property
    def cost(self) -> float | None:
        asked, said = self.input_tokens, self.output_tokens
        direct_asked, direct_said = self.direct_tokens or (asked, said)
        extra = DIRECT_MARKUP - 1 if self.batch else 0
        return self.cost_of(asked + extra * direct_asked, said + extra * direct_said)

    @cached_property
    def respondent_id(self) -> int:
        return Respondent.objects.values_list("pk", flat=True).get(cohort=self.cohort_id)

    @property
    def trials(self) -> models.QuerySet[Trial]:
        return Trial.objects.filter(respondent=self.respondent_id)

    def round_out(self) -> "Round | None":
        return self.rounds.filter(is_out=True).first() if self.batch else None


class Round(models.Model):
    """One file of requests for the Batch API, from its upload until its replies are read."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="rounds")
    file_id = models.TextField()
    size = models.PositiveIntegerField(help_text="In requests.")
    asked_at = models.DateTimeField(null=True, help_text="From then on, its batch may exist.")
    batch_id = models.TextField(blank=True)
    seen_at = models.DateTimeField(null=True, help_text="When the provider last told its state.")
    is_out = models.BooleanField(default=True)
    cancel_wanted = models.BooleanField(default=False)
    next_size = models.PositiveIntegerField(null=True, help_text="If this one was too large.")
    note = models.TextField(blank=True, help_text="Why it leaves requests to later rounds.")
    after_call = models.PositiveBigIntegerField(default=0, help_text="Its calls have higher ids.")
    lost = models.PositiveIntegerField(default=0, help_text="Replies that were deleted unread.")

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["run"], condition=models.Q(is_out=True), name="one_round_out"
            )
        ]

    def __str__(self) -> str:
        return f"round {self.pk}"


class Call(models.Model):
    """One completed request. It is stored before it is read, and never made again."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="calls")
    trial = models.ForeignKey(Trial, models.CASCADE, related_name="calls", db_index=False)
    step = models.CharField(max_length=MAX_MEASURE_LENGTH)
    attempt = models.PositiveSmallIntegerField(help_text="2 follows a reply that was unreadable.")
    take = models.PositiveSmallIntegerField(default=1, help_text="2 follows one that is set aside.")
    set_aside = models.BooleanField(default=False, help_text="It is not read, but asked again.")
    token_limit = models.PositiveIntegerField(null=True, help_text="As it was sent.")
    next_limit = models.PositiveIntegerField(null=True, help_text="For the next take.")
    cut_off_at = models.PositiveIntegerField(null=True, help_text="The limit that did not suffice.")
    # JSON as text, because PostgreSQL's JSON type refuses characters that models do emit.
    request = models.TextField()
    response = models.TextField()
    model_returned = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    input_tokens = models.PositiveIntegerField()
    output_tokens = models.PositiveIntegerField()
    latency_ms = models.PositiveIntegerField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = "model call"
        constraints = [
            models.UniqueConstraint(fields=["trial", "step", "attempt", "take"], name="one_call")
        ]

    def __str__(self) -> str:
        return f"call {self.pk}"


class ReplacedReading(models.Model):
    """What a reply was read as, before it was read differently or asked for again."""

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="replaced_readings")
    measure = models.CharField(max_length=MAX_MEASURE_LENGTH)
    status = models.CharField(max_length=16)
    value = models.TextField(blank=True)
    replaced_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"earlier {self.measure} of trial {self.trial_id}"


class StoredProvider(models.Model):
    """A provider that an administrator has added. Its key is in the vault."""

    name = models.CharField(
        max_length=100, primary_key=True, help_text="Staff choose it by this name."
    )
    url = models.CharField(
        "address", max_length=500, help_text="Of its OpenAI-compatible API. It usually ends in /v1."
    )
    concurrency = models.PositiveIntegerField(
        "limit on requests",
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="The most that may be under way at once, in all studies together.",
    )
    timeout = models.PositiveIntegerField(
        "time limit",
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(24 * 60 * 60)],
        help_text="Seconds for one request. If empty, 600, or more for very long replies.",
    )
    context = models.PositiveIntegerField(
        "context length",
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="Tokens that its models hold. Only for a false alarm about a shortened chat.",
    )
    changed_by = models.CharField(max_length=150, editable=False)
    changed_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name


class ProviderTest(models.Model):
    """What came of last asking a provider, of either kind, for its models."""

    provider = models.CharField(max_length=100, primary_key=True)
    url = models.TextField()
    model_ids = models.JSONField(default=list)
    problem = models.TextField(blank=True)
    tested_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"test of {self.provider}"


class ProviderGate(models.Model):
    """Locked by workers while they share out a provider's limit."""

    name = models.CharField(max_length=100, primary_key=True)
    closed_until = models.DateTimeField(null=True, help_text="From the last Retry-After.")

    def __str__(self) -> str:
        return self.name


class Share(models.Model):
    """One worker's part of a provider's limit, and the requests that it has under way. A row
    without a claim records calls that got no reply, as when the worker was killed."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    claim = models.ForeignKey(Claim, models.SET_NULL, null=True, related_name="+")
    provider = models.CharField(max_length=100)
    slots = models.PositiveIntegerField(default=0, help_text="Requests that it may have under way.")
    calls = models.PositiveIntegerField(default=0, help_text="Requests that it has under way.")
    most_tokens = models.PositiveBigIntegerField(default=0)
    most_cost = models.FloatField(default=0)
    counted = models.PositiveBigIntegerField(default=0, help_text="Its calls in the job's spend.")
    delay = models.CharField(max_length=16, blank=True, help_text="What holds it up, if anything.")
    reason = models.TextField(blank=True, help_text="The delay in words, with what to do.")
    delayed_since = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"share of {self.provider}"


class HeldTrial(models.Model):
    """Keeps two workers from paying for one trial. Without a claim, it sets aside a trial whose
    request failed, until the run is resumed."""

    trial = models.OneToOneField(Trial, models.CASCADE, primary_key=True, related_name="held")
    claim = models.ForeignKey(Claim, models.CASCADE, null=True, related_name="+")
    problem = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"held trial {self.trial_id}"


class VariantPass(ModelJob):
    """One model's part in writing or checking a bank of variants."""

    class Role(models.TextChoices):
        WRITER = "writer"
        CHECKER = "checker"

    role = models.CharField(max_length=16, choices=Role)
    provider = models.CharField(max_length=100)
    model = models.CharField(max_length=MAX_NAME_LENGTH)

    def __str__(self) -> str:
        return f"{self.model} at {self.provider}"

    def under_same_cap(self) -> list[ModelJob]:
        return [self, *VariantPass.objects.filter(job=self.job_id).exclude(pk=self.pk)]
