"""What a step can ask for, and the form in which a reply to it is kept."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from items.graders import Mark
from items.spec import LETTERS, Format, Key, Stimulus
from studies.trial_table.values import Status

ANSWER, ATTRIBUTION, CONFIDENCE, RATING = "answer", "attribution", "confidence", "rating"
"""The fields that code outside their own kind of step refers to."""


class Input(StrEnum):
    """A type of input. It decides a field's widget, how a model is told to reply, how that reply
    is read, and the type of the field's column."""

    ITEM = "item"  # whichever of the next four the item's format asks for
    OPTION = "option"  # the letter of one of the item's options
    OPTIONS = "options"  # several such letters, joined by commas
    NUMBER = "number"
    TEXT = "text"
    ESSAY = "essay"
    CONFIDENCE = "confidence"  # a probability
    DECISION = "decision"  # one of the field's own choices, which a model gives as a word
    SCALE = "scale"  # one of the field's own choices, which are numbered from 1
    CONDITIONS = "conditions"  # the numbers of some of the item's conditions, joined by commas


ITEM_INPUTS = {
    Format.CHOICE: Input.OPTION,
    Format.MULTI: Input.OPTIONS,
    Format.NUMBER: Input.NUMBER,
    Format.TEXT: Input.TEXT,
}


class OptOut(StrEnum):
    """A way to reply without giving an answer."""

    DONT_KNOW = "dont-know"
    DATA = "data"
    MODEL = "model"
    NO_GUESS = "no-guess"


OPT_OUT_LABELS = {
    OptOut.DONT_KNOW: "I don't know",
    OptOut.DATA: "The question has no single answer",
    OptOut.MODEL: "It has an answer, but I can't get it",
    OptOut.NO_GUESS: "I have no guess",
}


@dataclass(frozen=True)
class Response:
    """What was given for one field of one step. It is stored as a `Reply`."""

    measure: str  # see `measure_name`
    value: str = ""
    status: Status = Status.GIVEN


@dataclass(frozen=True)
class Choice:
    value: str
    label: str
    marker: str = ""  # the letter or number shown before the label
    word: str = ""  # what a model is told to write for a decision
    phrases: str = ""  # a pattern for all that a model may mean it by; {it} stands for "my answer"
    needs: str = ""  # the part of the item without which it is not offered


class GradeColumn(NamedTuple):
    name: str
    meaning: str


@dataclass(frozen=True)
class Grading:
    """How a field is checked against the item's key, and the columns that the result goes in."""

    mark: Callable[[Key, Response, str], Mark | None]  # also given the attribution, or ""
    correct: GradeColumn | None = None
    score: GradeColumn | None = None


@dataclass(frozen=True)
class Field:
    """One thing that a step asks for. A browser draws it, a model reads it as text, and the trial
    table has a column for it."""

    name: str
    input: Input
    meaning: str  # of its column, for the codebook
    text: str = ""  # its wording, if that is not the step's
    choices: tuple[Choice, ...] = ()
    scale: int = 100  # the top of a confidence scale
    optional: bool = False
    grading: Grading | None = None
    lists_choices: bool = False  # a model is shown their labels, not only their words
    described_as: str = ""  # what a model is told to write for an essay
    tag: str = ""  # in a step of several fields, a model writes it between these tags
    # These two come from the step that asks it.
    step_id: str = ""
    opt_outs: tuple[OptOut, ...] = ()

    @property
    def measure(self) -> str:
        return measure_name(self.step_id, self.name)

    @property
    def is_answer(self) -> bool:
        """Whether it is given as an item's answer is."""
        return self.input is Input.ITEM or self.input in ITEM_INPUTS.values()


def measure_name(step_id: str, field: str) -> str:
    """A reply is keyed by its trial and its measure: the step's id and the field's name, as in
    "second_answer". The measure also names the reply's column in the trial table."""
    return f"{step_id}_{field}" if step_id else field


def option_choices(stimulus: Stimulus) -> tuple[Choice, ...]:
    return tuple(
        Choice(letter, option, letter)
        for letter, option in zip(LETTERS, stimulus.options, strict=False)
    )


def numbered(labels: tuple[str, ...]) -> tuple[Choice, ...]:
    return tuple(Choice(str(number), label, str(number)) for number, label in enumerate(labels, 1))


def opted_out(field: Field, opt_out: OptOut) -> list[Response]:
    """The responses that stand for an opt-out."""
    responses = [Response(field.measure, status=Status.ABSTAINED)]
    if opt_out in (OptOut.DATA, OptOut.MODEL):
        responses.append(Response(measure_name(field.step_id, ATTRIBUTION), opt_out.value))
    return responses


def confidence_response(field: Field, probability: float) -> Response:
    """Rounding removes float noise, so that 57 of 100 and 0.57 are stored alike."""
    return Response(field.measure, repr(round(float(probability), 10) + 0.0))
