"""The options of `import-results` as keyword arguments. Its form needs a site, and these do not."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, get_type_hints

from items.files.choices import AnswerOptions
from studies.imports.formats import known_formats
from studies.imports.results import MATCHES, ImportOptions
from tablefiles.errors import InputError, option


class ReadingOptions(TypedDict, total=False):
    """Whatever is left out is detected."""

    format: str
    map: Mapping[str, str]
    cohort: str
    factors: Sequence[str]
    outcomes: Sequence[str]
    rating_scale: str
    match: str
    numeric_answers: str
    confidence_scale: float
    confidence_question: str
    confidence_labels: str
    decimal: str
    delimiter: str
    encoding: str
    sheet: str


OPTION_TYPES = get_type_hints(ReadingOptions)
LISTS = {"factors": "factor", "outcomes": "outcome"}
"""The options that name several columns, and the flag that names one."""


def import_options(options: Mapping[str, Any]) -> ImportOptions:
    given = {name: value for name, value in options.items() if value is not None and value != ""}
    for name, value in given.items():
        if fault := _fault(name, value):
            raise InputError(f"{option(name)} {fault}")
    given |= {name: [given[name]] for name in LISTS if isinstance(given.get(name), str)}
    mapping = dict(given.pop("map", {}))
    if cohort := given.pop("cohort", "").strip():
        mapping["cohort"] = f"={cohort}"
    of_file = ("numeric_answers", "decimal", "delimiter", "encoding", "sheet")
    reading = AnswerOptions(**{name: given.pop(name) for name in of_file if name in given})
    return ImportOptions(mapping=mapping, reading=reading, **given)


def _fault(name: str, value: object) -> str:
    choices = {"format": known_formats(), "match": MATCHES}
    if name not in OPTION_TYPES:
        return f"is not an option. Use: {', '.join(OPTION_TYPES)}."
    if name == "map":
        texts = [*value, *value.values()] if isinstance(value, Mapping) else [value, None]
        if not all(isinstance(each, str) for each in texts):
            return f"takes the column of each field, as in {option('map', 'item=question_id')}."
    elif name in LISTS:
        if not (isinstance(value, Sequence) and all(isinstance(each, str) for each in value)):
            return f"takes a list of columns' names, not {value!r}."
    elif OPTION_TYPES[name] is float:
        if not isinstance(value, int | float):
            return f"takes a number, not {value!r}."
    elif not isinstance(value, str):
        return f"takes text, not {value!r}."
    elif name in choices and value not in choices[name]:
        return f"is one of {', '.join(choices[name])}, not “{value}”."
    return ""
