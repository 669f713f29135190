"""Choosing a grader for a key, and checking that a key can work."""

import math
import re
from collections.abc import Sequence

from items.graders import marks, maths
from items.graders.numbers import parse_number, plain_characters
from items.spec import LETTERS, Format, Grader, Key, Stimulus
from tablefiles.errors import InputError

_FITTING_GRADERS = {
    Format.CHOICE: (Grader.CHOICE,),
    Format.MULTI: (Grader.MULTI, Grader.SET_F1),
    Format.NUMBER: (Grader.NUMBER, Grader.MATH),
    Format.TEXT: (Grader.TEXT, Grader.NUMBER, Grader.MATH, Grader.SET_F1),
}
_CODE = re.compile(r"0[0-9]")
_MATHS_NAME = re.compile(
    rf"\\(?:text|mathrm|mbox|begin|end)\{{[^{{}}]*\}}|\\[A-Za-z]+|\b(?:{maths.FUNCTIONS})\b"
)
_WORD = re.compile(r"[A-Za-z]{3}|[^\W\dA-Za-z_π]|:")
_MATHS_SIGN = re.compile(
    r"\\(?!text|mathrm|mbox)[A-Za-z{]|[√π∞]"
    r"|[\w)}] ?(?:[+*×^=<>≤≥]|\*\*|[<>]=) ?[-\w({]"
    rf"|\b(?:{maths.FUNCTIONS})\(|[0-9] ?pi\b|\bpi ?/"
    r"|[0-9][nx-z]\b|\b[nx-z] ?[-/] ?[0-9a-z]\b|[0-9)] ?[-/] ?[a-z(]\b|\) ?[(/]"
    r"|^[(\[]-?[0-9].*,.*[)\]]$|^-?[0-9.]+ ?[%°]$"
)


def infer_grader(accepted: Sequence[str]) -> Grader:
    """The grader for a free answer: NUMBER or MATH if every accepted answer is one, else TEXT."""
    kinds = {_kind(answer) for answer in accepted}
    if not kinds or Grader.TEXT in kinds:
        return Grader.TEXT
    return Grader.MATH if Grader.MATH in kinds else Grader.NUMBER


def _kind(answer: str) -> Grader:
    text = plain_characters(answer).strip()
    if len(text) > maths.MAX_LENGTH or _CODE.match(text):
        return Grader.TEXT
    if parse_number(text) is not None:
        return Grader.NUMBER
    if _MATHS_SIGN.search(text) and not _WORD.search(_MATHS_NAME.sub(" ", text)):
        return Grader.MATH
    return Grader.TEXT


def check_key(key: Key, stimulus: Stimulus) -> None:
    """Raise InputError if the key cannot mark answers to this stimulus."""
    if not 0 <= key.tolerance < math.inf:
        raise InputError(f"The tolerance is {key.tolerance}. Give 0 or a positive number.")
    _check_needed(key, len(stimulus.conditions))
    if key.grader == Grader.NONE:
        if key.accepted:
            raise InputError(
                'The grader "none" marks nothing. Choose a grader, or remove the accepted answers.'
            )
        return
    fitting = _FITTING_GRADERS[stimulus.format]
    if key.grader not in fitting:
        names = " or ".join(f'"{grader}"' for grader in fitting)
        raise InputError(
            f'The grader "{key.grader}" cannot mark a {stimulus.format} item. Use {names}.'
        )
    if not key.accepted and key.answerable:
        raise InputError(
            'The key has no accepted answer. Add one, or choose the grader "none" if no answer '
            "is right."
        )
    for answer in key.accepted:
        _check_accepted(answer, key.grader, stimulus)


def _check_needed(key: Key, count: int) -> None:
    for number in key.needed:
        if not 1 <= number <= count:
            fix = f"Use numbers from 1 to {count}." if count else "Leave the needed ones empty."
            raise InputError(
                f"The key needs condition {number}, but the item has {count} conditions. {fix}"
            )


def _check_accepted(answer: str, grader: Grader, stimulus: Stimulus) -> None:
    shown = answer if len(answer) <= 60 else f"{answer[:60]}…"
    if not marks.normalise(answer):
        raise InputError("An accepted answer is blank. Fill it in or remove it.")
    if stimulus.format in (Format.CHOICE, Format.MULTI):
        letters = list(LETTERS[: len(stimulus.options)])
        if answer not in letters:
            raise InputError(
                f'The accepted answer "{shown}" is not the letter of an option. This item has '
                f"{len(letters)} options: give each right one as a letter ({', '.join(letters)})."
            )
    elif grader == Grader.NUMBER and parse_number(answer) is None:
        raise InputError(
            f'The accepted answer "{shown}" is not a number. Write it without words or units, '
            'such as 18 or 3/4, or choose the grader "text" or "math".'
        )
