"""What a study file may hold. The admin's own forms check the values."""

import tomllib
from collections.abc import Iterator, Mapping
from datetime import date
from difflib import get_close_matches
from importlib.resources import files
from typing import Any, Literal, TypeVar

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from studies.protocol.presets import DEFAULT_PRESET
from tablefiles.cells import storage_fault
from tablefiles.delimited import decode
from tablefiles.errors import InputError

EXAMPLES = ("awarenessbench", "monitoring-battery", "ua-bench", "rlcr")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


S = TypeVar("S", bound=Section)


class ConsentDesign(Section):
    text: str = ""  # empty: the template
    text_ja: str = ""
    text_ko: str = ""
    guardian_text: str = ""
    assent_text: str = ""
    quiz: str = ""
    asks_publish: bool = False
    asks_judge: bool = False
    records_events: bool = False


class ParticipantsDesign(Section):
    forms: int | None = None
    practice_feedback: bool = False
    keep_until: date | None = Field(default=None, strict=False)


class BlockDesign(Section):
    items: str
    protocol: str = DEFAULT_PRESET
    models_only: bool = False
    temperature: float | None = Field(default=None, ge=0, le=2)
    digest: str = ""
    source: str = ""
    licence: str = Field(default="", max_length=200)
    may_republish: bool = False
    file: str = ""
    item: list[dict[str, Any]] = []


class WordingDesign(Section):
    instructions: str
    questions: list[str]


class CohortDesign(Section):
    name: str
    places: int | None = None
    language: str = "en"
    invitation_only: bool = False
    minors: bool = False
    idle_minutes: int | None = None
    screening: str = ""
    demographics: str = ""
    break_every: int | None = None
    sitting_size: int | None = None
    hours_between: int | None = None
    seconds_per_question: int | None = None


class ModelDesign(Section):
    provider: str
    model: str
    name: str = ""
    repeats: int = 1
    concurrency: int = 8
    temperature: float | None = None
    max_tokens: int | None = None
    system_prompt: str = ""
    structured: bool = False
    input_price: float | None = None
    output_price: float | None = None
    max_cost: float | None = None
    max_total_tokens: int | None = None


class PlanDesign(Section):
    primary_metric: str = ""
    margin: float | None = None
    max_failed_checks: int | None = None
    min_median_seconds: float | None = None
    min_items: int | None = None
    assigned_scores: str = ""
    statement: str = ""


class BonusDesign(Section):
    rule: str
    maximum: float
    currency: str


class Design(Section):
    format: Literal[1] = 1
    slug: str
    title: str = ""
    instructions: str = ""
    seed: int | None = Field(default=None, ge=0, lt=2**31)
    consent: ConsentDesign = ConsentDesign()
    participants: ParticipantsDesign = ParticipantsDesign()
    plan: PlanDesign | None = None
    bonus: BonusDesign | None = None
    cohorts: list[CohortDesign] = []
    models: list[ModelDesign] = []
    wording: dict[str, WordingDesign] = {}
    blocks: list[BlockDesign] = Field(min_length=1)

    def values(self) -> dict[str, Any]:
        values = self.model_dump(exclude_defaults=True)
        for block, own in zip(self.blocks, values["blocks"], strict=True):
            own["protocol"] = block.protocol
        return {"format": self.format, **values}

    def toml(self) -> str:
        values = self.values()
        # A string of several lines would lose its carriage returns.
        return tomli_w.dumps(values, multiline_strings="\\r" not in repr(values))


def read_design(data: bytes, filename: str) -> Design:
    try:
        values = tomllib.loads(decode(data, filename, "", []))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{filename} is not valid TOML: {error}.") from error
    return design_from(values, filename)


def design_from(values: object, source: str) -> Design:
    return checked(Design, values, source)


def checked(section: type[S], values: object, source: str) -> S:
    try:
        design = section.model_validate(values)
        fault = next(filter(None, map(storage_fault, _texts(values))), "")
    except ValidationError as error:
        faults = [_explained(fault) for fault in error.errors()[:5]]
        raise InputError(f"{source}: {' '.join(faults)}") from error
    except RecursionError:
        fault = "it is nested too deeply."
    if fault:
        raise InputError(f"{source}: {fault}")
    return design


def example(name: str) -> Design:
    file = files("yoked.workflows.study_files").joinpath("examples", f"{name}.toml")
    return read_design(file.read_bytes(), file.name)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(part)


def _explained(fault: Mapping[str, Any]) -> str:
    place = "".join(f" {p + 1}" if isinstance(p, int) else f", {p}" for p in fault["loc"])[2:]
    if fault["loc"] == ("format",):
        return "This file has a format that only a later version of Yoked reads."
    if fault["type"] != "extra_forbidden":
        return f"{place or 'The design'}: {fault['msg'].replace('Input should', 'this should')}."
    known = {name for section in Section.__subclasses__() for name in section.model_fields}
    close = get_close_matches(fault["loc"][-1], known, n=1)
    advice = f" Did you mean {close[0]}?" if close and close[0] != fault["loc"][-1] else ""
    return f"{place}: there is no such setting here.{advice}"
