"""The fields of the item table, and which of a file's columns they are likely to be."""

import re
from collections.abc import Collection
from enum import StrEnum

from items.spec import LETTERS, ItemSpec, Key, Stimulus, columns_of
from tablefiles.cells import CellError, loose, read_member
from tablefiles.header import is_filled, spellings
from tablefiles.mapping import columns_named
from tablefiles.table import FileTable

DECLARED = {each.name: each for each in columns_of(ItemSpec, Stimulus, Key)}
FIELDS: dict[str, str] = {
    **dict.fromkeys(("id", "question", "options"), ""),  # these come first
    "answer": "The right option's letter or text, or the accepted answer or answers.",
    **{name: each.metadata["meaning"] for name, each in DECLARED.items()},
    "should_abstain": "The reverse of answerable: 1 if the right reply is to abstain.",
    "verbatim": "1 to take the row exactly as written, with nothing tidied or inferred.",
}
"""What each field means: those that `items.spec` declares, and three that only files have."""

_SYNONYMS = {name: each.metadata["also"] for name, each in DECLARED.items()} | {
    "answer": "answers correct_answer answer_key reference_answers reference_answer final_answer "
    "correct_option target label gold ground_truth key correct answer_index",
    "should_abstain": "unanswerable is_impossible",
}
NAMES = {field: [field, *_SYNONYMS.get(field, "").split()] for field in FIELDS}
"""Each field's usual column names, the likeliest first."""

_OPTION_PREFIXES = ("option", "choice", "opt", "", "answer", "ans", "alternative", "ending")
OPTION_COLUMN = re.compile(f"({'|'.join(_OPTION_PREFIXES)})([a-z]|[0-9]{{1,2}})")
KNOWN_COLUMNS = [
    *(name for names in NAMES.values() for name in names),
    *(prefix + label for prefix in _OPTION_PREFIXES if prefix for label in "ab12"),
]

# EmoBench has no question column: its authors build one from these.
_SITUATION_COLUMNS = ("scenario", "subject", "question type")
_SITUATION_QUESTION = "Which option would work best here? (Person: {{{}}}. Kind of option: {{{}}}.)"


def guess_mapping(
    table: FileTable, fields: Collection[str] = FIELDS, taken: Collection[str] = ()
) -> dict[str, str]:
    """Field to column, for those of these fields that can be told from the names of the columns
    that are not taken. Never raises."""
    free = [column for column in table.columns if column not in taken]
    mapping = {}
    for field in fields:
        found = columns_named(free, NAMES[field])
        if len(found) == 1 and not _is_foreign(table, field, found[0]):
            mapping[field] = found[0]
    if "options" in fields and "options" not in mapping and (series := _option_columns(free)):
        mapping["options"] = ",".join(series)
    situation = [columns_named(table.columns, [name]) for name in _SITUATION_COLUMNS]
    if "question" in fields and "question" not in mapping and all(situation):
        mapping["question"] = _SITUATION_QUESTION.format(situation[1][0], situation[2][0])
    return {field: mapping[field] for field in FIELDS if field in mapping}


def _is_foreign(table: FileTable, field: str, column: str) -> bool:
    """Whether a column has the field's name but none of its values. A mere typo is an error."""
    default = DECLARED[field].default if field in DECLARED else None
    if not isinstance(default, StrEnum):
        return False
    position = table.columns.index(column)
    cells = [row.cells[position] for row in table.rows if is_filled(row.cells[position])]
    for cell in cells:
        try:
            if read_member(cell, type(default)):
                return False
        except CellError:
            continue
    return bool(cells)


def _option_columns(columns: list[str]) -> list[str]:
    """A series such as A, B, C or choice1, choice2, in its own order."""
    series: dict[str, dict[str, str]] = {}
    for column in columns:
        for match in filter(None, map(OPTION_COLUMN.fullmatch, sorted(spellings(column)))):
            series.setdefault(match[1], {}).setdefault(match[2], column)
    for prefix in _OPTION_PREFIXES:
        labelled = series.get(prefix, {})
        numbers = sorted(filter(str.isdigit, labelled), key=int)
        letters = sorted(filter(str.isalpha, labelled))
        if letters[:2] == ["a", "b"]:
            # A bare letter far from the series, such as X, is some other column.
            run = [a for a, b in zip(letters, loose(LETTERS), strict=False) if prefix or a == b]
            return [labelled[label] for label in run]
        # answer1 and answer2 with no answer column beside them may be aliases, not options.
        if (
            len(numbers) > 1
            and int(numbers[0]) < 2
            and (not prefix.startswith("ans") or columns_named(columns, NAMES["answer"]))
        ):
            return [labelled[label] for label in numbers]
    return []
