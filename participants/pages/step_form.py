"""A step's form: its fields in the page's language, and what a person entered in them."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from functools import lru_cache

from django.http import QueryDict
from django.utils.safestring import mark_safe
from django.utils.translation import get_language, gettext
from django.utils.translation import gettext as _

from items.graders import parse_number
from participants.pages.templates import draw
from studies.protocol.engine import Prompt
from studies.protocol.fields import (
    OPT_OUT_LABELS,
    Choice,
    Field,
    Input,
    OptOut,
    Response,
    confidence_response,
    opted_out,
    spread_responses,
)

MAX_LENGTHS = {Input.ESSAY: 20_000, Input.LINES: 20_000}
MAX_LENGTH = 2_000
NONE_NEEDED = "none"
_CONTROLS = {
    Input.OPTION: "radio",
    Input.DECISION: "radio",
    Input.SCALE: "radio",
    Input.RANGE: "radio",
    Input.PICK: "radio",
    Input.OPTIONS: "checkbox",
    Input.CONDITIONS: "checkbox",
}
_CONFIDENCE = re.compile(r"([0-9]{1,3}(?:[.,][0-9]{1,8})?|[.,][0-9]{1,8}) ?(%?)")


def translated(text: str) -> str:
    """A study stores its protocols in English, as models read them. Wording that has no translation
    is shown as stored."""
    return _translation(text, get_language())


@lru_cache(maxsize=2048)
def _translation(text: str, language: str) -> str:
    return "\n\n".join(paragraph and gettext(paragraph) for paragraph in text.split("\n\n"))


@lru_cache(maxsize=4096)
def _translated_field(spec: Field, language: str) -> Field:
    """An item's own options are never translated, even one that reads "Yes"."""
    choices = spec.choices
    if spec.input in (Input.DECISION, Input.SCALE):
        choices = tuple(replace(choice, label=translated(choice.label)) for choice in choices)
    text = translated(spec.text)
    is_same = (text, choices) == (spec.text, spec.choices)
    return spec if is_same else replace(spec, text=text, choices=choices)


class InvalidEntry(Exception):
    """The message tells the person what to change."""


@dataclass
class FormField:
    """A field with what was entered, so that an error loses nothing."""

    spec: Field
    entered: list[str] = field(default_factory=list)
    error: str = ""
    queried: str = ""  # an entry that the person has been asked about, and may now keep

    @property
    def name(self) -> str:
        return self.spec.measure

    @property
    def text(self) -> str:
        return self.entered[-1] if self.entered else ""

    @property
    def opt_outs(self) -> list[tuple[str, str]]:
        return [(each.value, translated(OPT_OUT_LABELS[each])) for each in self.spec.opt_outs]

    @property
    def max_length(self) -> int:
        return MAX_LENGTHS.get(self.spec.input, MAX_LENGTH)

    @property
    def control(self) -> str:
        """The type of the HTML inputs for its choices, if it has any."""
        return "" if self.spec.slider else _CONTROLS.get(self.spec.input, "")

    @property
    def anchors(self) -> list[Choice]:
        """The points that are named under a scale of one's own: its ends, and its very middle."""
        (low, high), named = self.spec.ends, {each.value: each.label for each in self.spec.choices}
        middle = f"{(low + high) / 2:g}"
        points = (str(low), *([middle] if named.get(middle) else []), str(high))
        return [Choice(point, named.get(point, ""), point) for point in points]

    @property
    def other_labels(self) -> list[Choice]:
        """Those that could not stand at their own points, on a phone's screen."""
        return [each for each in self.spec.choices if each.label and each not in self.anchors]

    @property
    def html(self) -> str:
        """Most fields are empty and like thousands before them, so those are drawn once."""
        return _drawn(self) if self.entered or self.error else _blank(self.spec, get_language())

    @property
    def shortcuts(self) -> list[str]:
        """Values of a confidence scale that one tap fills in."""
        return [f"{tenth * self.spec.scale / 10:g}" for tenth in range(11)]


def _drawn(field: FormField) -> str:
    return mark_safe(draw("field", {"field": field}))


@lru_cache(maxsize=4096)
def _blank(spec: Field, language: str) -> str:
    return _drawn(FormField(spec))


class StepForm:
    def __init__(self, prompt: Prompt, data: QueryDict | None = None) -> None:
        language = get_language()
        self.fields = [FormField(_translated_field(spec, language)) for spec in prompt.fields]
        self.responses: list[Response] = []
        self.opt_out = data.get("opt_out", "") if data else ""
        self.raw = ""
        if data is None:
            return
        for each in self.fields:
            each.entered = data.getlist(each.name)
            each.queried = data.get(f"{each.name}_queried", "")
            try:
                self.responses += _read(each, self.opt_out)
            except InvalidEntry as error:
                each.error = str(error)
            if each.spec.measure == prompt.step.measure:
                self.raw = ",".join(value for value in [*each.entered, self.opt_out] if value)
        if not self.responses:  # a text that is only shown, or an optional one that is left out
            self.responses = [Response(prompt.step.measure)]

    @property
    def has_errors(self) -> bool:
        return any(each.error for each in self.fields)


def _read(each: FormField, opt_out: str) -> list[Response]:
    spec = each.spec
    values = [value.replace("\r\n", "\n").strip() for value in each.entered if value.strip()]
    # Among options, an opt-out is one more radio button. Beside a text box it has its own name.
    if each.control == "radio" and len(values) == 1 and values[0] in spec.opt_outs:
        return opted_out(spec, OptOut(values[0]))
    if spec.input is Input.POINTS:
        return spread_responses(spec, _points(each))
    if opt_out in spec.opt_outs:
        if values:
            message = _("You gave an answer and also chose “%(label)s”. Please keep only one.")
            raise InvalidEntry(message % {"label": translated(OPT_OUT_LABELS[OptOut(opt_out)])})
        return opted_out(spec, OptOut(opt_out))
    if each.control:
        return [Response(spec.measure, _chosen(spec, values))]
    text = values[-1] if values else ""
    if spec.input is Input.CONFIDENCE:
        return [confidence_response(spec, _probability(each, text))]
    if spec.slider:
        return [Response(spec.measure, str(_whole_number(text, *spec.ends)))]
    if not text and spec.optional:
        return []
    return [Response(spec.measure, _typed(spec, text, each.max_length))]


def _chosen(spec: Field, values: list[str]) -> str:
    if spec.input is Input.CONDITIONS and NONE_NEEDED in values:
        if len(values) > 1:
            raise InvalidEntry(
                _("You ticked some conditions and also “None of them”. Please choose.")
            )
        return ""
    chosen = [choice.value for choice in spec.choices if choice.value in values]
    if _CONTROLS[spec.input] == "radio" and (len(chosen) != 1 or len(values) != 1):
        raise InvalidEntry(_("Please choose one."))
    if not chosen or len(chosen) != len(set(values)):
        raise InvalidEntry(_("Please tick at least one."))
    return ",".join(chosen)


def _whole_number(text: str, low: int, high: int) -> int:
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip()
    if not (re.fullmatch(r"[-+]?[0-9]{1,4}", text) and low <= int(text) <= high):
        message = _("Please give a whole number from %(low)s to %(high)s.")
        raise InvalidEntry(message % {"low": low, "high": high})
    return int(text)


def _points(each: FormField) -> dict[str, float]:
    """The boxes come in the options' order. An empty one is no points."""
    boxes = zip(each.spec.choices, each.entered, strict=False)
    points = {choice.value: _whole_number(text.strip() or "0", 0, 100) for choice, text in boxes}
    if (total := sum(points.values())) != 100:
        message = _("Your points add up to %(total)s. Please make them add up to 100.")
        raise InvalidEntry(message % {"total": total})
    return dict(points)


def _probability(each: FormField, text: str) -> float:
    scale, match = each.spec.scale, _CONFIDENCE.fullmatch(unicodedata.normalize("NFKC", text))
    off_the_scale = InvalidEntry(_("Please give a number from 0 to %(scale)s.") % {"scale": scale})
    if match is None:
        raise off_the_scale
    digits, percent = match[1].replace(",", "."), match[2]
    number = float(digits)
    probability = number / (100 if percent else scale)
    if probability > 1:
        raise off_the_scale
    like_a_probability = scale > 1 and not percent and "." in digits and 0 < number <= 1
    if like_a_probability and each.queried != text:
        each.queried = text
        question = _(
            "Did you mean %(meant)s? On this scale, %(typed)s out of %(scale)s is almost no "
            "confidence. Change it, or go on to keep it."
        )
        raise InvalidEntry(
            question % {"meant": f"{number * scale:g}", "typed": text, "scale": scale}
        )
    return probability


def _typed(spec: Field, text: str, max_length: int) -> str:
    if not text and spec.opt_outs:
        raise InvalidEntry(_("Please type an answer."))
    if not text:
        raise InvalidEntry(_("Please type an answer. A guess is fine."))
    if len(text) > max_length:
        message = _("That is %(length)s characters. Please shorten it to %(limit)s.")
        raise InvalidEntry(message % {"length": f"{len(text):,}", "limit": f"{max_length:,}"})
    if spec.input is Input.NUMBER and parse_number(text) is None:
        raise InvalidEntry(_("Please give just a number, such as 42, -7 or 3.5."))
    return text
