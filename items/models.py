"""Stored items: banks, immutable versions, answer keys and the sets that studies use."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import Field, fields, replace
from enum import EnumType, StrEnum
from functools import cache
from typing import Any, TypeVar, get_origin

from django.conf import settings
from django.db import models
from django.db.models.functions import Cast

from items.media import MediaFile
from items.spec import FACTOR, PLACEMENT, Grader, ItemSpec, Key, Stimulus, Variant, columns_of
from tablefiles.limits import MAX_NAME_LENGTH

SLUG_LENGTH = 80
_STIMULUS, _KEY = columns_of(Stimulus), fields(Key)
_LABELS = ("dimension", "function", "family", "level", "subtype")
Stored = TypeVar("Stored", bound=type[models.Model])


def choices_of(values: type[StrEnum]) -> list[tuple[str, str]]:
    return [(value.value, value.value.replace("_", " ")) for value in values]


def _storing(fields: Iterable[Field[Any]]) -> Callable[[Stored], Stored]:
    """Give a model a database column for each of these fields of an item."""

    def add_columns(model: Stored) -> Stored:
        for field in fields:
            _database_column(field).contribute_to_class(model, field.name)
        return model

    return add_columns


def _database_column(field: Field[Any]) -> "models.Field[Any, Any]":
    default: Any = field.default
    if field.metadata["label"]:
        return models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    if field.type is str:
        return models.TextField(blank=True)
    if field.type is bool:
        return models.BooleanField(default=default)
    if field.type is int:
        return models.PositiveIntegerField(default=default)
    if field.type is float:
        return models.FloatField(default=default)
    if isinstance(default, StrEnum):
        choices = choices_of(type(default))
        return models.CharField(max_length=16, choices=choices, default=default.value)
    return models.JSONField(default=list)


def _values(row: models.Model, fields: Iterable[Field[Any]]) -> dict[str, Any]:
    """A row's values of these fields, with lists as tuples and words as their enumerations."""
    values = {}
    for field in fields:
        value = getattr(row, field.name)
        if isinstance(field.type, EnumType):
            value = field.type(value)
        values[field.name] = tuple(value) if isinstance(value, list) else value
    return values


class FieldReader:
    """Reads some fields of many items, several times as fast as their rows can be made. Pass
    `selected` to `values_list`, and those cells of each row to `values`."""

    def __init__(self, fields: Sequence[Field[Any]], through: str = "") -> None:
        self._names = [field.name for field in fields]
        self._readers: dict[str, Callable[[Any], Any]] = {}
        self.selected: list[Any] = []
        for field in fields:
            listed = get_origin(field.type) is tuple
            path = through + field.name
            self.selected.append(Cast(path, models.TextField()) if listed else path)
            if listed or isinstance(field.type, EnumType):
                self._readers[field.name] = cache(_from_json if listed else field.type)  # type: ignore[arg-type]

    def values(self, cells: Sequence[Any]) -> dict[str, Any]:
        values = dict(zip(self._names, cells, strict=True))
        for name, read in self._readers.items():
            values[name] = read(values[name])
        return values


def _from_json(text: str) -> tuple[Any, ...]:
    value = json.loads(text)
    return tuple(sorted(value.items()) if isinstance(value, dict) else value)


def named_values(item: "SetEntry | ItemSpec") -> dict[str, str]:
    """What a step's `{name}` or a block's factor can name: the item's labels and own columns.
    A factor also goes by its bare name."""
    labels = {name: text for name in _LABELS if (text := getattr(item, name))}
    columns = dict(item.columns)
    return labels | {name.removeprefix(FACTOR): text for name, text in columns.items()} | columns


class Bank(models.Model):
    slug = models.SlugField(max_length=SLUG_LENGTH, unique=True)
    source = models.TextField(blank=True, help_text="Where the items come from.")
    licence = models.CharField(max_length=200, blank=True)
    may_republish = models.BooleanField(
        default=False, help_text="Whether the licence lets you publish these items."
    )
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text="May change the bank. Without one, all staff may use it.",
    )
    current_set = models.ForeignKey(
        "ItemSet", models.SET_NULL, null=True, editable=False, related_name="+"
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["slug"]
        verbose_name = "item bank"

    def __str__(self) -> str:
        return self.slug


class Media(models.Model):
    """An image or a sound that a bank's items show. Its name is the digest of its bytes."""

    bank = models.ForeignKey(Bank, models.CASCADE, related_name="media", db_index=False)
    name = models.CharField(max_length=72)
    data = models.BinaryField()

    class Meta:
        verbose_name_plural = "media"
        constraints = [models.UniqueConstraint(fields=["name", "bank"], name="media_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def file(self) -> MediaFile:
        return MediaFile(self.name, bytes(self.data))


class Item(models.Model):
    bank = models.ForeignKey(Bank, models.CASCADE, related_name="items")
    external_id = models.CharField(max_length=MAX_NAME_LENGTH)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bank", "external_id"], name="item_id")]

    def __str__(self) -> str:
        return self.external_id


@_storing(_STIMULUS)
class ItemVersion(models.Model):
    """What respondents see. Never edited: new wording is a new version.

    A stub stands for an item known only from imported results. It has no digest and no text,
    but a fingerprint of the text, if the results had one, by which later imports recognise it.
    """

    item = models.ForeignKey(Item, models.CASCADE, related_name="versions")
    digest = models.CharField(max_length=64, blank=True)
    fingerprint = models.TextField(blank=True, editable=False)
    # For the type checker, those of the stimulus's columns that code reads by name:
    question: str
    format: str
    options: list[str]
    context: str
    conditions: list[str]
    hint: str
    shuffle: bool
    view_seconds: float
    max_plays: int

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "digest"], name="item_version")]

    def __str__(self) -> str:
        return str(self.item)

    @property
    def stimulus(self) -> Stimulus:
        return Stimulus(**_values(self, _STIMULUS))


class AnswerKey(models.Model):
    """Versioned apart from the item, so that fixing a key keeps people and models matched.
    The current revision is the bank's. Each study names the revision that it grades by."""

    version = models.ForeignKey(ItemVersion, models.CASCADE, related_name="keys")
    revision = models.PositiveIntegerField()
    current = models.BooleanField(default=True)
    of_bank = models.BooleanField(
        db_default=True, default=True, help_text="If not, it was made for some studies alone."
    )
    grader = models.CharField(max_length=16, choices=choices_of(Grader))
    accepted = models.JSONField(default=list)
    tolerance = models.FloatField(default=0)
    answerable = models.BooleanField(default=True)
    needed = models.JSONField(default=list)
    reason = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["version", "revision"], name="key_revision"),
            models.UniqueConstraint(
                fields=["version"], condition=models.Q(current=True), name="one_current_key"
            ),
        ]

    def __str__(self) -> str:
        return f"revision {self.revision}"

    @property
    def key(self) -> Key:
        return Key(**_values(self, _KEY))

    @property
    def in_words(self) -> str:
        answer = " | ".join(self.accepted) or "no right answer"
        details = [self.grader]
        if self.tolerance:
            details.append(f"within {self.tolerance:g}")
        if self.needed:
            details.append(f"needs conditions {', '.join(map(str, self.needed))}")
        return f"{answer} ({'; '.join(details)})" if self.answerable else "unanswerable"


class ItemSet(models.Model):
    slug = models.SlugField(max_length=SLUG_LENGTH + 20, unique=True)
    bank = models.ForeignKey(Bank, models.CASCADE, related_name="sets")
    parent = models.ForeignKey(
        "self", models.RESTRICT, null=True, blank=True, related_name="subsets"
    )
    method = models.TextField(blank=True, help_text="How the items were chosen.")
    frozen = models.BooleanField(default=False, help_text="A set is frozen once it is used.")
    stubs = models.BooleanField(
        default=False, help_text="The items are known only from imported results."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["slug"]

    def __str__(self) -> str:
        return self.slug


@_storing(PLACEMENT)
class SetEntry(models.Model):
    """An item's place in a set, and how it counts there."""

    item_set = models.ForeignKey(ItemSet, models.CASCADE, related_name="entries")
    version = models.ForeignKey(ItemVersion, models.RESTRICT, related_name="entries")
    position = models.PositiveIntegerField()
    columns = models.JSONField(
        default=dict, db_default={}, editable=False, help_text="Its file's further columns."
    )
    # For the type checker, those of the placement's columns that code reads by name:
    dimension: str
    function: str
    family: str
    level: str
    subtype: str
    role: str
    scoring: str
    protocol: str
    repeats: int
    models_only: bool
    ideal: float
    follow_ups: bool

    class Meta:
        ordering = ["item_set_id", "position"]
        verbose_name = "item"
        constraints = [models.UniqueConstraint(fields=["item_set", "version"], name="set_entry")]

    def __str__(self) -> str:
        return str(self.version)

    def spec(self, key: Key) -> ItemSpec:
        version = self.version
        placed = _values(self, PLACEMENT)
        placed["columns"] = tuple(sorted(self.columns.items()))
        return ItemSpec(version.item.external_id, version.stimulus, key, **placed)

    @property
    def values(self) -> dict[str, str]:
        return named_values(self)


class Rewrite(models.Model):
    """A variant of an item as one model wrote it and one checked it. Dropped ones stay, so that
    nothing is paid for twice and a reviewer can overrule the check."""

    class Verdict(models.TextChoices):
        UNCHECKED = "unchecked", "Not checked yet"
        PASSED = "passed"
        DOUBTFUL = "doubtful"
        UNUSABLE = "unusable", "No usable text"

    class Review(models.TextChoices):
        NONE = "none", "Not reviewed"
        ACCEPTED = "accepted"
        REJECTED = "rejected"

    bank = models.ForeignKey(Bank, models.CASCADE, related_name="rewrites")
    external_id = models.CharField("id", max_length=MAX_NAME_LENGTH)
    original = models.ForeignKey(ItemVersion, models.PROTECT, related_name="rewrites")
    kind = models.CharField(max_length=24, choices=choices_of(Variant))
    wording = models.JSONField(default=dict)  # the fields of the stimulus that were rewritten
    writer = models.TextField()
    writer_reply = models.TextField(blank=True)
    checker = models.TextField(blank=True)
    checker_reply = models.TextField(blank=True)
    verdict = models.CharField(max_length=16, choices=Verdict, default=Verdict.UNCHECKED)
    reason = models.TextField(blank=True)
    review = models.CharField(max_length=16, choices=Review, default=Review.NONE)
    reviewer = models.CharField(max_length=150, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bank", "external_id"], name="rewrite_id")]

    def __str__(self) -> str:
        return self.external_id

    @property
    def stimulus(self) -> Stimulus:
        """Without the original's hint, which would not fit."""
        return replace(
            self.original.stimulus,
            question=self.wording["question"],
            context=self.wording["context"],
            conditions=tuple(self.wording["conditions"]),
            options=tuple(self.wording["options"]),
            hint="",
        )

    @property
    def in_use(self) -> bool:
        if self.review == Rewrite.Review.NONE:
            return self.verdict == Rewrite.Verdict.PASSED
        return self.review == Rewrite.Review.ACCEPTED
