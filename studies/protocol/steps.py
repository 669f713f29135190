"""A protocol as data: a list of steps, each with a condition on earlier replies."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import cache, cached_property
from typing import Any

from items.spec import LETTERS
from studies.protocol.conditions import When, checked_measure
from studies.protocol.fields import (
    ANSWER,
    ATTRIBUTION,
    RATING,
    SEEN,
    SPREAD,
    Choice,
    Field,
    Input,
    OptOut,
    measure_name,
    probability_measure,
)
from studies.protocol.kinds import FIELDS, KINDS, RESERVED_IDS, StepKind, kind_named
from studies.protocol.placeholders import ADVICE, filled, names_in
from tablefiles.errors import InputError

MAX_MEASURE_LENGTH = 64
MAX_BUTTONS = 11  # a longer scale is a slider
STEP_ID = re.compile("[a-z][a-z0-9]{0,19}")
_IN_EVERY_DIGEST = ("kind", "text", "when", "opt_outs", "fresh_chat")


@dataclass(frozen=True)
class Step:
    kind: str
    text: str  # the wording, the same for people and models
    when: When | None = None
    opt_outs: tuple[OptOut, ...] = ()
    fresh_chat: bool = False  # a model gets this step without the earlier turns
    id: str = ""  # tells it from another step that has the same fields, and prefixes its columns
    # Only the kinds that name these among their settings have them.
    low: int | None = None
    high: int | None = None
    labels: tuple[tuple[int, str], ...] = ()
    slider: bool = False
    options: tuple[str, ...] = ()
    optional: bool = False

    def __post_init__(self) -> None:
        kind_named(self.kind)
        if self.id and not STEP_ID.fullmatch(self.id):
            raise InputError(
                f"“{self.id}” cannot be a step's id. Use a lower-case letter, and then up to 19 "
                "more letters or digits."
            )
        if self.id and not self.only_shows and any(map(self._takes_a_column, self.fields)):
            raise InputError(f"The id “{self.id}” would give a step another kind's column.")

    def _takes_a_column(self, field: Field) -> bool:
        if field.input is Input.RANGE:
            return self.id in FIELDS and FIELDS[self.id].grading is not None
        graded = field.grading is not None or field.input is Input.POINTS
        taken = (*RESERVED_IDS, ADVICE, "guess") if graded else RESERVED_IDS
        return self.id in taken or field.measure in FIELDS

    @property
    def definition(self) -> StepKind:
        return KINDS[self.kind]

    @cached_property
    def only_shows(self) -> bool:
        return self.definition.fields[0].input is Input.NOTHING

    @cached_property
    def measure(self) -> str:
        """The reply whose presence means that this step is done."""
        if self.only_shows:
            return SEEN
        done_by = self.definition.done_by
        return measure_name(self.id, done_by) if done_by else self.fields[0].measure

    @cached_property
    def names(self) -> frozenset[str]:
        """Each {name} in its text."""
        return names_in(self.text)

    @property
    def attributes(self) -> bool:
        """Whether one of its opt-outs says why no answer was given."""
        return OptOut.DATA in self.opt_outs or OptOut.MODEL in self.opt_outs

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        """Its kind's fields, with this step's id, wording and settings. A show step has none."""
        return () if self.only_shows else tuple(map(self._own, self.definition.fields))

    def _own(self, field: Field) -> Field:
        field = replace(
            field,
            step_id=self.id,
            text=field.text or self.text,
            opt_outs=self.opt_outs if field.is_answer else (),
            optional=field.optional or self.optional,
        )
        if self.options:
            numbered = enumerate(self.options, 1)
            return replace(field, choices=tuple(Choice(o, o, str(n)) for n, o in numbered))
        if self.low is None or self.high is None:
            return field
        labels, points = dict(self.labels), range(self.low, self.high + 1)
        slider = self.slider or len(points) > MAX_BUTTONS
        choices = (
            Choice(str(n), labels.get(n, ""), str(n)) for n in (labels if slider else points)
        )
        return replace(field, ends=(self.low, self.high), slider=slider, choices=tuple(choices))


@dataclass(frozen=True)
class Protocol:
    name: str
    instructions: str  # Markdown; people read it before the items, models as the system message
    steps: tuple[Step, ...]
    fills_names: bool = False  # a {name} in it needs a value; in a reworded preset it may be text

    def __post_init__(self) -> None:
        if twice := [measure for measure, times in Counter(self.measures).items() if times > 1]:
            raise InputError(
                f"Protocol {self.name} asks for “{twice[0]}” twice. Give one of those steps an id."
            )
        if not (self.asks(ANSWER) or self.asks(RATING)):  # or its trials would have no row
            raise InputError(f"Protocol {self.name} needs an answer or a rating without an id.")

    @cached_property
    def measures(self) -> tuple[str, ...]:
        return tuple(field.measure for step in self.steps for field in self.recorded_by(step))

    def asks(self, measure: str) -> bool:
        return measure in self.measures

    def answers_by_points(self, step: Step) -> bool:
        """Whether this is a spread step whose likeliest option is the answer."""
        answer = measure_name(step.id, ANSWER)
        return step.kind == SPREAD and all(each.measure != answer for each in self.steps)

    def recorded_by(self, step: Step) -> tuple[Field, ...]:
        if self.answers_by_points(step):
            return (*step.fields, replace(FIELDS[ANSWER], step_id=step.id))
        return step.fields

    def measures_from(self, step: Step) -> set[str]:
        """Every measure that a reply to this step can be stored under."""
        recorded = self.recorded_by(step)
        found = {step.measure, *(field.measure for field in recorded)}
        found |= {checked_measure(field.correct_column) for field in recorded if field.grading}
        if step.attributes:
            found.add(measure_name(step.id, ATTRIBUTION))
        spread = measure_name(step.id, SPREAD)
        if step.measure == (spread if self.asks(spread) else measure_name(step.id, ANSWER)):
            found |= {probability_measure(step.id, letter) for letter in LETTERS}
        return found

    @cached_property
    def main_step(self) -> Step:
        """The one that gives the trial's answer, or its rating if no answer is asked for."""
        main = ANSWER if self.asks(ANSWER) else RATING
        return next(s for s in self.steps if any(f.measure == main for f in self.recorded_by(s)))

    @cached_property
    def rating_range(self) -> tuple[int, int] | None:
        """The ends of its rating's scale, if that scale is its own."""
        own = (field for step in self.steps for field in step.fields if field.input is Input.RANGE)
        return next((field.ends for field in own if field.measure == RATING), None)

    @cached_property
    def checked(self) -> dict[str, str]:
        """For each measure whose grade a condition turns on, the column of that grade."""
        named = {step.when.measure for step in self.steps if step.when}
        recorded = (field for step in self.steps for field in self.recorded_by(step))
        return {f.measure: f.correct_column for f in recorded if f.correct_column in named}

    @cached_property
    def names(self) -> frozenset[str]:
        """Each {name} in its steps."""
        steps = self.steps if self.fills_names else ()
        return frozenset(name for step in steps for name in step.names)

    def needs_values(self, step: Step) -> bool:
        """Whether the step is skipped for an item that lacks a value that it names."""
        return self.fills_names and step is not self.main_step

    def varied(self, values: Mapping[str, str], more_instructions: str = "") -> "Protocol":
        """With these names filled in, and a further paragraph of instructions."""
        instructions = "\n\n".join(filter(None, [self.instructions, more_instructions]))
        steps = tuple(replace(step, text=filled(step.text, values)) for step in self.steps)
        return replace(self, instructions=filled(instructions, values), steps=steps)

    def before_advice(self) -> "Protocol":
        """For the model whose answers are the advice: the steps up to the first that shows it."""
        after = self.steps.index(self.main_step) + 1
        shows = (at for at, step in enumerate(self.steps) if at >= after and ADVICE in step.names)
        return replace(self, steps=self.steps[: next(shows, None)])

    def definition(self) -> dict[str, Any]:
        """Settings added since the first release are left out while they have their defaults, so
        that stored protocols keep their digests."""
        definition = asdict(self)
        if not self.fills_names:
            del definition["fills_names"]
        for step in definition["steps"]:
            for setting in fields(Step):
                if setting.name not in _IN_EVERY_DIGEST and step[setting.name] == setting.default:
                    del step[setting.name]
            if step["when"] and step["when"]["test"] == "=":
                del step["when"]["test"]
        return definition

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.definition(), sort_keys=True).encode()).hexdigest()


def read_protocol(definition: dict[str, Any]) -> Protocol:
    return _protocol_reader()(definition)


@cache
def _protocol_reader() -> Callable[[dict[str, Any]], Protocol]:
    from pydantic import TypeAdapter  # slow to import, and most commands read no protocol

    return TypeAdapter(Protocol).validate_python
