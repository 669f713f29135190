"""A protocol as data: a list of steps, each with a condition on earlier replies."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter

from studies.protocol.fields import ANSWER, RATING, Field, OptOut, measure_name
from studies.protocol.kinds import FIELDS, KINDS, StepKind
from tablefiles.errors import InputError

MAX_MEASURE_LENGTH = 64
STEP_ID = re.compile("[a-z][a-z0-9]{0,19}")


@dataclass(frozen=True)
class When:
    """Holds if the measure was given, with this value if one is named."""

    measure: str
    value: str | None = None


@dataclass(frozen=True)
class Step:
    kind: str
    text: str  # the wording, the same for people and models
    when: When | None = None
    opt_outs: tuple[OptOut, ...] = ()
    fresh_chat: bool = False  # a model gets this step without the earlier turns
    id: str = ""  # tells it from another step that has the same fields, and prefixes its columns

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(
                f"There is no kind of step “{self.kind}”. Choose one of: {', '.join(KINDS)}."
            )
        if self.id and not STEP_ID.fullmatch(self.id):
            raise InputError(
                f"“{self.id}” cannot be a step's id. Use a lower-case letter, and then up to 19 "
                "more letters or digits."
            )
        if self.id and any(field.measure in FIELDS for field in self.fields):
            raise InputError(f"The id “{self.id}” would give a step another kind's column.")

    @property
    def definition(self) -> StepKind:
        return KINDS[self.kind]

    @cached_property
    def measure(self) -> str:
        """The reply whose presence means that this step is done."""
        return measure_name(self.id, self.definition.done_by or self.definition.fields[0].name)

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        """Its kind's fields, with this step's id, wording and opt-outs."""
        return tuple(
            replace(
                field,
                step_id=self.id,
                text=field.text or self.text,
                opt_outs=self.opt_outs if field.is_answer else (),
            )
            for field in self.definition.fields
        )


@dataclass(frozen=True)
class Protocol:
    name: str
    instructions: str  # Markdown; people read it before the items, models as the system message
    steps: tuple[Step, ...]

    def __post_init__(self) -> None:
        if twice := [measure for measure, times in Counter(self.measures).items() if times > 1]:
            raise InputError(
                f"Protocol {self.name} asks for “{twice[0]}” twice. Give one of those steps an id."
            )
        if not (self.asks(ANSWER) or self.asks(RATING)):  # or its trials would have no row
            raise InputError(f"Protocol {self.name} needs an answer or a rating without an id.")

    @cached_property
    def measures(self) -> tuple[str, ...]:
        return tuple(field.measure for step in self.steps for field in step.fields)

    def asks(self, measure: str) -> bool:
        return measure in self.measures

    def definition(self) -> dict[str, Any]:
        """A step without an id has no such key, so that stored protocols keep their digests."""
        definition = asdict(self)
        for step in definition["steps"]:
            if not step["id"]:
                del step["id"]
        return definition

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.definition(), sort_keys=True).encode()).hexdigest()


_PROTOCOL = TypeAdapter(Protocol)


def read_protocol(definition: dict[str, Any]) -> Protocol:
    return _PROTOCOL.validate_python(definition)
