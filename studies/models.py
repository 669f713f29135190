"""Studies and their data. People and models share these tables, and none holds an identity."""

import secrets
import uuid
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from items.models import SLUG_LENGTH, AnswerKey, ItemSet, ItemVersion, SetEntry, choices_of
from studies.protocol import steps
from studies.protocol.fields import Response
from studies.rights import Right, TeamRole, roles_with
from studies.setting_fields import ListField, PairsField
from studies.trial_table.values import Kind, Origin, Status
from tablefiles.limits import MAX_NAME_LENGTH

MAX_PLACES = 10_000_000


def new_seed() -> int:
    return secrets.randbelow(2**31)


class StudyManager(models.Manager["Study"]):
    def get_queryset(self) -> models.QuerySet["Study"]:
        return super().get_queryset().filter(staged_at=None)

    def for_user(self, user: Any, right: Right = Right.READ) -> models.QuerySet["Study"]:
        """The one rule for who may do what in a study."""
        if not (user.is_active and user.is_staff):
            return self.none()
        if user.is_superuser:
            return self.all()
        held = Membership.objects.filter(user=user)
        if right is Right.IDENTITIES:
            held = held.filter(sees_identities=True, role__in=roles_with(Right.READ))
        else:
            held = held.filter(role__in=roles_with(right))
        return self.filter(pk__in=held.values("study"))


class Study(models.Model):
    class State(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        CLOSED = "closed"

    title = models.CharField(max_length=200, help_text="Participants see this.")
    slug = models.SlugField(
        max_length=SLUG_LENGTH, unique=True, help_text="A short name for commands and files."
    )
    instructions = models.TextField(
        blank=True,
        help_text="Optional, in Markdown. People and models both read it, "
        "before the protocol's own instructions.",
    )
    state = models.CharField(max_length=16, choices=State, default=State.DRAFT, editable=False)
    seed = models.PositiveIntegerField(default=new_seed, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    opened_at = models.DateTimeField(null=True, editable=False)  # when it last left its draft
    guided_sets = models.ManyToManyField(
        ItemSet,
        editable=False,
        related_name="guides",
        help_text="The subsets that were chosen by its models' answers.",
    )
    protocols: "models.ManyToManyField[Protocol, Any]" = models.ManyToManyField(
        "Protocol", editable=False, related_name="+", help_text="Those that it defines itself."
    )
    # Set only in the hidden study that holds an import's rows meanwhile: see `imports.staging`.
    staged_at = models.DateTimeField(null=True, editable=False)

    objects = StudyManager()
    with_staging = models.Manager["Study"]()

    class Meta:
        ordering = ["-created_at"]
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.title

    @property
    def frozen(self) -> bool:
        """Whether the design is fixed."""
        return self.state != Study.State.DRAFT or self.begun

    @property
    def begun(self) -> bool:
        """Whether a person has joined or it holds a reply. Naming a model does not begin it."""
        real = Respondent.objects.filter(cohort__study=self, preview=False)
        return (
            real.exclude(cohort__kind=Kind.MODEL, cohort__imported=False).exists()
            or Reply.objects.filter(trial__respondent__in=real).exists()
        )


class Membership(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    role = models.CharField(
        max_length=16, choices=choices_of(TeamRole), default=TeamRole.ANALYST.value
    )
    sees_identities = models.BooleanField(
        default=False, help_text="Such as recruiters' ids and guardians' names."
    )

    class Meta:
        verbose_name = "team member"
        constraints = [models.UniqueConstraint(fields=["study", "user"], name="membership")]

    def __str__(self) -> str:
        return str(self.user)


_RULES_BY_DIGEST: dict[str, steps.Protocol] = {}


class Protocol(models.Model):
    """A protocol with its exact wording. Never edited."""

    name = models.CharField(max_length=MAX_NAME_LENGTH)
    digest = models.CharField(max_length=64, unique=True)
    definition = models.JSONField()

    def __str__(self) -> str:
        return self.name

    @cached_property
    def rules(self) -> steps.Protocol:
        if self.digest not in _RULES_BY_DIGEST:
            _RULES_BY_DIGEST[self.digest] = steps.read_protocol(self.definition)
        return _RULES_BY_DIGEST[self.digest]


class Block(models.Model):
    """An item set with a protocol. A block of imported stubs has none and is never delivered."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="blocks")
    item_set = models.ForeignKey(ItemSet, models.PROTECT, related_name="blocks")
    protocol = models.ForeignKey(Protocol, models.PROTECT, null=True, related_name="+")
    item_protocols = models.ManyToManyField(
        Protocol,
        editable=False,
        related_name="+",
        help_text="The protocols that some items need in place of the block's own.",
    )
    models_only = models.BooleanField(default=False, help_text="People skip this block.")
    temperature = models.FloatField(
        null=True,
        blank=True,
        validators=[MinValueValidator(0), MaxValueValidator(2)],
        help_text="For models, in place of their run's own.",
    )
    one_per_family = models.BooleanField(
        "one version of each family",
        default=False,
        db_default=False,
        help_text="Each person gets one item of each family, by a Latin square. Models get all.",
    )
    items_per_person = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="Each person gets this many scored items, so that the group covers all of them "
        "evenly. Models get all.",
    )
    advice_from = models.CharField(
        max_length=MAX_NAME_LENGTH,
        blank=True,
        db_default="",
        default="",
        help_text="The name of a model in this study, whose answers are shown as {advice}.",
    )
    factors = ListField(
        db_default=[], help_text="Columns of the items whose levels the results are to compare."
    )

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return str(self.item_set)

    @property
    def deals(self) -> bool:
        """Whether people get only a share of its items."""
        return self.one_per_family or self.items_per_person is not None


class Arm(models.Model):
    """A condition that each person gets one of, and a model all of."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="arms")
    name = models.CharField(
        max_length=80, help_text="Its level of the factor “arm” in the results."
    )
    values = PairsField(help_text="What each {name} in the steps stands for: adviser = An expert.")
    instructions = models.TextField(blank=True, help_text="Added after the protocol's own.")
    protocol = models.ForeignKey(Protocol, models.PROTECT, null=True, related_name="+")
    in_place_of = models.CharField(
        max_length=80,
        blank=True,
        help_text="If the arm's protocol is for some blocks only, the protocol that those have.",
    )

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="arm_name")]

    def __str__(self) -> str:
        return self.name

    def replaces(self, name: str) -> bool:
        """Whether its protocol takes the place of a block's protocol of this name."""
        return self.protocol is not None and self.in_place_of in ("", name)

    def worded(self, rules: steps.Protocol) -> steps.Protocol:
        return rules.varied(self.values, self.instructions)

    def applied(self, rules: steps.Protocol) -> steps.Protocol:
        """What becomes of a block's protocol in this arm."""
        own = self.protocol if self.replaces(rules.name) else None
        return self.worded(own.rules if own else rules)


class Advice(models.Model):
    """The answer of a block's adviser to one item, as it stood when others began. It may be ""."""

    block = models.ForeignKey(Block, models.CASCADE, related_name="advice", db_index=False)
    entry = models.ForeignKey(SetEntry, models.CASCADE, related_name="+")
    answer = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["block", "entry"], name="one_advice")]

    def __str__(self) -> str:
        return f"advice on {self.entry}"


class StudyKey(models.Model):
    """The revision of an item's key that a study grades by."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="keys", db_index=False)
    version = models.ForeignKey(ItemVersion, models.CASCADE, related_name="+")
    key = models.ForeignKey(AnswerKey, models.CASCADE, related_name="uses")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "version"], name="study_key")]

    def __str__(self) -> str:
        return f"key of {self.version}"


class Cohort(models.Model):
    """A group of people, or one model."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="cohorts")
    uuid = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    kind = models.CharField(max_length=8, choices=choices_of(Kind), default=Kind.HUMAN.value)
    simulated = models.BooleanField(default=False, editable=False)
    imported = models.BooleanField(default=False, editable=False)
    places = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MaxValueValidator(MAX_PLACES)],
        help_text="How many people may join. Leave empty for no limit.",
    )

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="cohort_name")]

    def __str__(self) -> str:
        marked = self.simulated and "simulated" not in self.name.lower()
        return f"{self.name} (simulated)" if marked else self.name

    @property
    def origin(self) -> Origin:
        if self.simulated:
            return Origin.SIMULATED
        return Origin.IMPORTED if self.imported else Origin.LIVE

    @property
    def has_link(self) -> bool:
        return self.kind == Kind.HUMAN and self.origin is Origin.LIVE


class Respondent(models.Model):
    cohort = models.ForeignKey(Cohort, models.RESTRICT, related_name="respondents")
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    excluded = models.TextField(
        "reason for exclusion",
        blank=True,
        help_text="With a reason here, the respondent is left out of analysis. Nothing is deleted.",
    )
    preview = models.BooleanField(
        default=False, editable=False, help_text="A researcher's trial run, which counts nowhere."
    )
    may_publish = models.BooleanField(
        null=True, editable=False, help_text="Whether their data may be published, if asked."
    )
    may_judge = models.BooleanField(
        null=True, editable=False, help_text="Whether a model may judge their text, if asked."
    )
    started_at = models.DateTimeField(auto_now_add=True)
    completed_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cohort", "name"], name="respondent_name")]

    def __str__(self) -> str:
        return self.name


class ResultImport(models.Model):
    """An import that can be undone. It holds no file's name, which may be a person's."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="imports")
    actor = models.CharField(max_length=150)
    summary = models.TextField()
    changes = models.JSONField(
        default=dict, help_text="For each stored fact that it changed, the ids of the rows."
    )
    step_columns = models.JSONField(default=list, help_text="Those of its steps that have an id.")
    unanswered = models.JSONField(
        default=list, help_text="For each run of its logs: cohort, run, and trials with no result."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"import {self.pk}"


class Trial(models.Model):
    """One item assigned to one respondent, once."""

    respondent = models.ForeignKey(
        Respondent, models.CASCADE, related_name="trials", db_index=False
    )
    block = models.ForeignKey(Block, models.RESTRICT, related_name="trials")
    entry = models.ForeignKey(SetEntry, models.PROTECT, related_name="trials")
    protocol = models.ForeignKey(Protocol, models.PROTECT, null=True, related_name="+")
    repeat = models.PositiveIntegerField(default=1)
    position = models.PositiveIntegerField(null=True)
    option_order = models.CharField(max_length=26, blank=True)
    arm = models.CharField(max_length=80, blank=True, default="", db_default="")
    done = models.BooleanField(default=False)
    added_by = models.ForeignKey(
        ResultImport, models.RESTRICT, null=True, related_name="trials", db_index=False
    )
    as_asked = models.JSONField(
        null=True, help_text="What an imported file says of how it was asked and graded."
    )

    class Meta:
        indexes = [
            models.Index(
                fields=["respondent", "position"], condition=models.Q(done=False), name="next_trial"
            ),
            models.Index(fields=["respondent", "position"], name="trial_position"),
            models.Index(
                fields=["added_by", "id"],
                condition=models.Q(added_by__isnull=False),
                name="imported_trial",
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["respondent", "block", "entry", "repeat"], name="trial_assignment"
            )
        ]

    def __str__(self) -> str:
        return f"trial {self.pk}"


def replies_to(fields: Iterable[str]) -> models.Q:
    """Chooses the replies or grades of these fields, whatever the id of their step."""
    chosen = models.Q(pk__in=[])
    for name in fields:
        chosen |= models.Q(measure=name) | models.Q(measure__endswith=f"_{name}")
    return chosen & ~models.Q(measure__startswith="outcome_")  # which may have any name


class Reply(models.Model):
    """One field of one step of a trial. Only re-reading a model's calls ever replaces one."""

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="replies", db_index=False)
    measure = models.CharField(max_length=steps.MAX_MEASURE_LENGTH)
    status = models.CharField(max_length=16, choices=choices_of(Status))
    value = models.TextField(blank=True)
    raw = models.TextField(blank=True, help_text="As typed, or as the model wrote it.")
    server_ms = models.PositiveBigIntegerField(null=True)
    client_ms = models.PositiveBigIntegerField(null=True)
    maybe_late = models.BooleanField(
        db_default=False,
        default=False,
        help_text="It arrived after the time limit, but may have been given within it.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name_plural = "replies"
        constraints = [models.UniqueConstraint(fields=["trial", "measure"], name="one_reply")]

    def __str__(self) -> str:
        return f"{self.measure} of trial {self.trial_id}"

    @property
    def response(self) -> Response:
        return Response(self.measure, self.value, Status(self.status))


class Grade(models.Model):
    """A reply checked against one key revision. Regrading appends; null means ungraded."""

    class Source(models.TextChoices):
        RULE = "rule"
        JUDGE = "judge"
        MANUAL = "manual"
        IMPORTED = "imported"

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="grades")
    measure = models.CharField(max_length=steps.MAX_MEASURE_LENGTH)
    key = models.ForeignKey(AnswerKey, models.PROTECT, null=True, related_name="grades")
    source = models.CharField(max_length=16, choices=Source)
    correct = models.BooleanField(null=True)
    score = models.FloatField(null=True)
    pending = models.BooleanField(
        db_default=False, default=False, help_text="Its check could be slow, and is still to come."
    )
    current = models.BooleanField(default=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [
            models.Index(fields=["trial"], condition=models.Q(pending=True), name="pending_grade"),
            # Every reader of grades asks whether a judge gave any.
            models.Index(fields=["key"], condition=models.Q(source="judge"), name="judged_grade"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["trial", "measure"],
                condition=models.Q(current=True),
                name="one_current_grade",
            )
        ]

    def __str__(self) -> str:
        return f"grade of trial {self.trial_id}"


class AuditEntry(models.Model):
    """Once complete, never edited. It holds no identity of a participant."""

    class Action(models.TextChoices):
        EXPORT = "export"
        IMPORT = "import"
        EXCLUSION = "exclusion"
        REGRADE = "regrade"
        IDENTITIES = "identities"
        TEAM = "team"
        DESIGN = "design"
        MODEL = "model"  # a run or the judge was added, started or stopped
        INVITATIONS = "invitations"
        PAYMENT = "payment"
        ERASURE = "erasure"

    study = models.ForeignKey(Study, models.CASCADE, related_name="audit_entries")
    actor = models.CharField(max_length=150, help_text="A name, which outlasts the account.")
    action = models.CharField(max_length=16, choices=Action)
    detail = models.TextField()
    respondent = models.ForeignKey(Respondent, models.CASCADE, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
        verbose_name_plural = "audit log"

    def __str__(self) -> str:
        return f"{self.action} by {self.actor}"
