"""The options of imports, exports and subsets, each declared once.

The admin shows these forms. The API's parameters and the commands' flags are made from their
fields, and a workflow checks whichever it is given in the same way. A field's `initial` is its
default.
"""

import re
from dataclasses import dataclass, fields
from typing import Any

from django import forms
from django.core.validators import URLValidator

from analysis import exports
from analysis.exports import WIDE_VALUES, Selection
from items.files.choices import AnswerOptions
from items.models import SLUG_LENGTH
from studies.imports.formats import known_formats
from studies.imports.results import ImportOptions
from tablefiles.errors import InputError, option
from tablefiles.limits import MAX_NAME_LENGTH
from tablefiles.mapping import parse_mapping

LICENCES = {
    "CC-BY-4.0": "https://creativecommons.org/licenses/by/4.0/",
    "CC0-1.0": "https://creativecommons.org/publicdomain/zero/1.0/",
    "CC-BY-SA-4.0": "https://creativecommons.org/licenses/by-sa/4.0/",
    "CC-BY-NC-4.0": "https://creativecommons.org/licenses/by-nc/4.0/",
}
DEFAULT_LICENCE = "CC-BY-4.0"
_BAD_ADDRESS = "The release's address must look like https://osf.io/abcde."
STATEMENT = "consent of the people who were not asked separately covers publishing their answers"


class Options(forms.Form):
    def checked(self) -> dict[str, Any]:
        """The values, with defaults for those that were left out. Refuses faulty ones."""
        if not self.is_valid():
            faults = (f"{option(name)}: {errors[0]}" for name, errors in self.errors.items())
            raise InputError(" ".join(faults))
        defaults = {
            name: field.initial
            for name, field in self.fields.items()
            if field.initial is not None and self.cleaned_data[name] in field.empty_values
        }
        return self.cleaned_data | defaults


def description(field: forms.Field) -> str:
    """For a flag or a parameter, whose own name is shown in place of the field's label."""
    label = f"{field.label}." if isinstance(field, Flag) else ""
    default = "" if field.initial is None else f"Default: {field.initial}."
    return " ".join(filter(None, (label, str(field.help_text), default)))


class CheckboxInput(forms.CheckboxInput):
    """Named as Django's is, since a page chooses a field's layout by that name."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        """Django's own would take “0”, “no” and any other word for yes."""
        text = str(data.get(name) or "false").lower()
        yes, no = ("true", "1", "yes", "on"), ("false", "0", "no", "off")
        return text in yes if text in yes + no else text


class Flag(forms.BooleanField):
    widget = CheckboxInput

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, **kwargs)

    def to_python(self, value: Any) -> bool:
        if not isinstance(value, bool):
            raise forms.ValidationError("Give true or false.")
        return value


class Lines(forms.Field):
    """Several texts: a repeated flag or parameter, or the lines of a text box."""

    def __init__(self, **kwargs: Any) -> None:
        box = forms.Textarea({"rows": 3, "cols": 30, "placeholder": "One on each line"})
        super().__init__(required=False, widget=box, **kwargs)

    def to_python(self, value: Any) -> list[str]:
        if isinstance(value, str):
            value = filter(None, map(str.strip, value.splitlines()))
        return [forms.CharField(strip=False).clean(text) for text in value or ()]


class ReadingForm(Options):
    map = Lines(
        label="Columns",
        help_text="answer=response takes the answer from the column “response”, answer= leaves "
        "it out, and in results kind==human gives every row that value.",
    )
    numeric_answers = forms.ChoiceField(
        label="A number as the answer means",
        required=False,
        help_text="For choice items: a position among the options, or an option's text.",
        choices={
            "": "Ask me if it is unclear",
            "from-0": "the option's position, from 0",
            "from-1": "the option's position, from 1",
            "text": "the option's text",
        },
    )
    decimal = forms.ChoiceField(
        label="Decimal mark",
        required=False,
        choices={"": "Detect", ".": "Point: 1.5", ",": "Comma: 1,5"},
    )
    delimiter = forms.CharField(
        label="Column separator",
        required=False,
        strip=False,
        help_text="Such as ; or tab.",
        widget=forms.Select(
            choices=[
                ("", "Detect"),
                (",", "Comma"),
                (";", "Semicolon"),
                ("tab", "Tab"),
                ("|", "Bar"),
            ]
        ),
    )
    encoding = forms.CharField(required=False, help_text="Such as cp1252 or shift_jis.")
    sheet = forms.CharField(
        required=False, help_text="Which sheet of a workbook, or split of a saved dataset, to read."
    )

    def __init__(self, data: Any = None, **kwargs: Any) -> None:
        if data and (pressed := data.get("read_as")):  # a button among a preview's readings
            data = data.copy()
            data["encoding"] = pressed
        super().__init__(data, **kwargs)

    def clean_map(self) -> list[str]:
        pairs: list[str] = self.cleaned_data["map"]
        if isinstance(self.data.get("map"), str):  # typed into a box, where spaces come naturally
            return [re.sub(r"\s*=\s*", "=", pair, count=1) for pair in pairs]
        return pairs

    def mapping(self) -> dict[str, str]:
        return parse_mapping(self.checked()["map"])

    def reading(self) -> AnswerOptions:
        given = self.checked()
        names = (each.name for each in fields(AnswerOptions))
        return AnswerOptions(**{name: given[name] for name in names if name in given})


class ItemReadingForm(ReadingForm):
    no_header = Flag(
        label="The first row is an item, not a header",
        help_text="The columns are then called 1, 2 and so on.",
    )
    factor = Lines(
        label="Factors",
        help_text="Columns that say which condition an item is in. Each gets its effects.",
    )


class ItemImportForm(ItemReadingForm):
    bank = forms.SlugField(
        label="Bank name",
        max_length=SLUG_LENGTH,
        help_text="If the bank exists, items with the same id are updated and the rest added.",
    )
    replace = Flag(label="Drop the bank's items that the file lacks")

    field_order = ["bank", "replace"]


class ResultImportForm(ReadingForm):
    cohort = forms.CharField(
        label="Name of the cohort or model",
        required=False,
        max_length=MAX_NAME_LENGTH,
        help_text="A name to use in place of the file's own.",
    )
    factor = Lines(
        label="Factors",
        help_text="Columns that say which condition a trial was in. Each gets its effects.",
    )
    outcome = Lines(
        label="Outcomes", help_text="Columns with a further number for each trial, to be averaged."
    )
    rating_scale = forms.CharField(
        label="Ratings run from",
        required=False,
        help_text="The lowest and the highest rating, such as 0-4, unless they are 1 and 5.",
    )
    confidence_scale = forms.FloatField(
        label="Confidence is out of",
        required=False,
        help_text="100 if it is a percentage, and empty if it is a probability from 0 to 1.",
    )
    confidence_question = forms.CharField(
        label="Confidence was asked with",
        required=False,
        help_text="If it is not found: some words of that question, its name or its plugin.",
    )
    confidence_labels = forms.CharField(
        label="The confidence scale's labels",
        required=False,
        help_text="In order, such as 50%, 75%, 100% or Guess, Unsure, Sure or Sure=2, Guess=1.",
    )
    format = forms.ChoiceField(
        required=False,
        choices=lambda: {"": "Detect"} | {name: f.title for name, f in known_formats().items()},
    )
    match = forms.ChoiceField(
        label="Match items by",
        required=False,
        help_text="How the file's items are found among the study's.",
        choices={"": "text and id", "text": "text alone", "id": "id alone"},
    )

    field_order = ["cohort", "confidence_scale", "confidence_question", "confidence_labels"]
    field_order += ["factor", "outcome", "rating_scale"]
    field_order += ["numeric_answers", "map", "format", "match"]

    def import_options(self) -> ImportOptions:
        given, mapping = self.checked(), self.mapping()
        if given["cohort"]:
            mapping["cohort"] = f"={given['cohort']}"
        return ImportOptions(
            given["format"],
            mapping,
            self.reading(),
            given["match"],
            given["confidence_scale"],
            given["confidence_question"],
            given["confidence_labels"],
            given["factor"],
            given["outcome"],
            given["rating_scale"],
        )


class TableForm(Options):
    format = forms.ChoiceField(
        required=False,
        initial="csv",
        choices={name: each.title for name, each in exports.FORMATS.items()},
    )
    wide = forms.ChoiceField(
        label="Shape",
        required=False,
        choices={"": "One row for each trial, with every measure"}
        | {name: f"Items by respondents: {name}" for name in WIDE_VALUES}
        | {"rt_ms": "Items by respondents: time in milliseconds"},
    )
    matched = Flag(label="Only items that people and models both answered")
    all = Flag(label="Include practice, attention checks and excluded respondents")

    def selection(self) -> Selection:
        given = self.checked()
        return Selection(given["all"], given["matched"], given["wide"])


@dataclass(frozen=True)
class ReleaseOptions:
    """What the researchers say about a release."""

    licence: str = DEFAULT_LICENCE
    creators: tuple[str, ...] = ()
    url: str = ""
    free_text: bool = False
    consent_covers_publication: bool = False  # the researcher makes STATEMENT

    def describe(self) -> str:
        text = f"A release {'with' if self.free_text else 'without'} participants' free text."
        return f"{text} Stated that the {STATEMENT}." if self.consent_covers_publication else text


class ReleaseForm(Options):
    creator = Lines(
        label="Creators", help_text="The creators' names for the citation, as “Family, Given”."
    )
    licence = forms.ChoiceField(
        required=False, initial=DEFAULT_LICENCE, choices={name: name for name in LICENCES}
    )
    url = forms.CharField(
        label="Address",
        required=False,
        help_text="Where it will be, such as a reserved DOI link.",
        validators=[URLValidator(["http", "https"], message=_BAD_ADDRESS)],
    )
    free_text = Flag(
        label="Include what people typed, and your reasons for exclusions",
        help_text="People sometimes type things that identify them. Read it before you publish.",
    )
    consent_covers_publication = Flag(
        label=f"I state that the {STATEMENT}",
        help_text="The release records this, and the study's log does so under your name.",
    )

    def release_options(self) -> ReleaseOptions:
        given = self.checked()
        return ReleaseOptions(creators=tuple(given.pop("creator")), **given)


class SubsetForm(Options):
    slug = forms.SlugField(label="Name", max_length=SLUG_LENGTH, help_text="Of the new item set.")
    size = forms.IntegerField(required=False, min_value=1, initial=153, help_text="Scored items.")
    seed = forms.IntegerField(required=False, min_value=0, initial=0)
