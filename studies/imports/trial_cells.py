"""How each column of the trial table is read. A reader gives None for "not recorded"."""

import re
from collections.abc import Callable
from enum import StrEnum
from functools import partial

from items.spec import LETTERS, Role, Scoring
from studies.trial_table.rows import POOLED_COHORTS, Kind, Origin, Status
from tablefiles.cells import (
    CellError,
    loose,
    read_boolean,
    read_code,
    read_member,
    read_name,
    read_text,
    shown,
    trim,
)
from tablefiles.limits import MAX_INTEGER
from tablefiles.numbers import NumberReader

NAMES = ("respondent", "cohort", "item", "dimension", "function", "family")
FREE_TEXTS = ("answer", "guess", "reasoning", "doubts", "continuation")
PROPORTIONS = ("score", "confidence", "conditions_f1")
NUMBERS = (*PROPORTIONS, "confidence_rating", "rt_ms", "repeat", "rating", "position")


class _Path(StrEnum):
    ANSWER = "answer"
    HINT = "hint"
    DECLINE = "decline"


class _Attribution(StrEnum):
    DATA = "data"
    MODEL = "model"


def cell_readers(numbers: NumberReader) -> dict[str, Callable[[str], object]]:
    return {
        **dict.fromkeys(NAMES, lambda cell: read_name(cell) or None),
        **dict.fromkeys(FREE_TEXTS, lambda cell: read_text(cell) or None),
        **dict.fromkeys(PROPORTIONS, partial(_proportion, numbers)),
        **dict.fromkeys(("can_solve", "answerable", "guess_correct"), read_boolean),
        **dict.fromkeys(("may_publish", "out_of_reach", "maybe_late"), read_boolean),
        "cohort": _cohort,
        "kind": partial(read_member, members=Kind),
        "status": partial(read_member, members=Status),
        "scoring": partial(read_member, members=Scoring),
        "role": partial(read_member, members=Role),
        "origin": partial(read_member, members=Origin),
        "path": partial(_word, _Path),
        "attribution": partial(_word, _Attribution),
        "correct": partial(_decision, {"correct": True, "incorrect": False, "wrong": False}),
        "keep": partial(_decision, {"keep": True, "withdraw": False}),
        "bet": partial(_decision, {"bet": True, "nobet": False}),
        "confidence_rating": partial(numbers.real, percent=True),
        "rt_ms": partial(_milliseconds, numbers),
        "repeat": partial(numbers.whole, low=0),
        "rating": partial(numbers.whole, low=1, high=5),
        "position": partial(numbers.whole, low=1),
        "conditions": _conditions,
        "unread": _unread,
        "option_order": _option_order,
        "excluded": read_exclusion,
    }


def _cohort(cell: str) -> str | None:
    name = read_name(cell)
    if name.casefold() in POOLED_COHORTS:
        raise CellError(f"{shown(name)} is the name that analysis gives to a pool. Use another.")
    return name or None


def _word(words: type[StrEnum], cell: str) -> str | None:
    member = read_member(cell, words)
    return None if member is None else member.value


def _decision(words: dict[str, bool], cell: str) -> bool | None:
    word = loose(read_text(cell))
    return words[word] if word in words else read_boolean(cell)


def _proportion(numbers: NumberReader, cell: str) -> float | None:
    value = numbers.real(cell, percent=True)
    if value is None or 0 <= value <= 1:
        return value
    advice = f" For a percentage, write {value / 100:g} or {value:g}%." if 1 < value <= 100 else ""
    raise CellError(f"{shown(cell)} is not between 0 and 1.{advice}")


def _milliseconds(numbers: NumberReader, cell: str) -> int | None:
    value = numbers.real(cell, 0, MAX_INTEGER)
    return None if value is None else round(value)


def _conditions(cell: str) -> str | None:
    parts = [part for part in re.split(r"[,;\s]+", read_code(cell)) if part]
    if not all(re.fullmatch(r"[0-9]{1,6}", part) for part in parts):
        raise CellError(f'{shown(cell)} is not a list of condition numbers, such as "1,4,5".')
    return ",".join(parts) or None


def _unread(cell: str) -> str | None:
    return ",".join(re.findall(r"[^,;\s]+", read_code(cell).lower())) or None


def _option_order(cell: str) -> str | None:
    order = re.sub(r"[,;\s]", "", read_code(cell)).upper()
    if "".join(sorted(order)) != LETTERS[: len(order)]:
        raise CellError(f'{shown(cell)} does not name each option once, as "CADB" does.')
    return order or None


def read_exclusion(cell: str) -> str | None:
    """A reason. In a column of yes and no, "no" must not become a reason to exclude."""
    reason = trim(read_text(cell))
    try:
        return reason if read_boolean(cell) else None
    except CellError:
        return reason
