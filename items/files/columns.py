"""The fields of the item table, and which of a file's columns they are likely to be."""

import re
from collections.abc import Callable, Collection
from functools import partial

from items.spec import LETTERS, Format, Grader, Role, Scoring
from tablefiles.cells import Cell, CellError, loose, read_member
from tablefiles.header import is_filled, spellings
from tablefiles.mapping import columns_named
from tablefiles.table import Table

FIELDS = {
    "id": "The item's own name. Without it, one is made from the item's text.",
    "question": "What the respondent is asked. Required.",
    "options": "The choices: one column with a list, or several columns separated by commas.",
    "answer": "The right option's letter or text, or the accepted answer or answers.",
    "answerable": "1 if the question has an answer, 0 if the right reply is to abstain.",
    "should_abstain": "The reverse of answerable: 1 if the right reply is to abstain.",
    "context": "A passage or story shown before the question.",
    "hint": "Shown only when the respondent asks for it.",
    "dimension": "The broad group that the item is scored in.",
    "function": "The narrower group within that dimension.",
    "format": "How the answer is given: choice, multi, number or text.",
    "grader": "How it is checked: choice, multi, number, text, math, set_f1 or none.",
    "tolerance": "How far a number may be from the key and still be right.",
    "conditions": "A list of statements, shown numbered from 1.",
    "needed": "The numbers of the conditions that a solution needs.",
    "language": "The language of the text, such as en or ja.",
    "shuffle": "0 to show the options in the order written.",
    "family": "A name shared by items built on one passage or problem.",
    "level": "The intended difficulty or variant. Respondents never see it.",
    "role": "scored, practice or attention.",
    "scoring": "How its function is scored: " + ", ".join(Scoring) + ".",
    "protocol": "The protocol preset that the item needs, if it needs one.",
    "repeats": "The least number of times that a model answers it.",
    "models_only": "1 if people never get the item.",
    "verbatim": "1 to take the row exactly as written, with nothing tidied or inferred.",
}

_SYNONYMS = {
    "id": "item_id question_id qid uid",
    "question": "prompt problem question_text stem query input",
    "options": "choices answer_options answer_choices endings",
    "answer": "answers correct_answer answer_key reference_answers reference_answer final_answer "
    "correct_option target label gold ground_truth key correct answer_index",
    "answerable": "is_answerable",
    "should_abstain": "unanswerable is_impossible",
    "context": "passage story scenario paragraph article",
    "dimension": "category",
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

_ENUMERATED: dict[str, Callable[[Cell], object]] = {
    "format": partial(read_member, members=Format),
    "grader": partial(read_member, members=Grader),
    "role": partial(read_member, members=Role),
    "scoring": partial(read_member, members=Scoring),
}


def guess_mapping(table: Table) -> dict[str, str]:
    """Field to column, for the fields that can be told from the column names. Never raises."""
    return guess_fields(table, FIELDS, taken=())


def guess_fields(table: Table, fields: Collection[str], taken: Collection[str]) -> dict[str, str]:
    """Guess only these fields, from the columns that are not taken."""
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


def _is_foreign(table: Table, field: str, column: str) -> bool:
    """Whether a column has the field's name but none of its values. A mere typo is an error."""
    if field not in _ENUMERATED:
        return False
    position = table.columns.index(column)
    cells = [row.cells[position] for row in table.rows if is_filled(row.cells[position])]
    for cell in cells:
        try:
            if _ENUMERATED[field](cell):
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
