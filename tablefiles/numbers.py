"""Numbers with a decimal point or a decimal comma, and with or without grouped thousands."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

from tablefiles.cells import Cell, CellError, Number, read_code, shown
from tablefiles.errors import option
from tablefiles.limits import MAX_INTEGER


def _number_pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<group>[{other} '’])\d{{3}}(?:(?P=group)\d{{3}})*"
    return re.compile(
        rf"[+-]?(?:(?:{grouped}|\d+)(?:[{mark}]\d+)?|[{mark}]\d+)(?:[eE][+-]?\d{{1,3}})?(?: ?%)?",
        re.ASCII,
    )


_MAX_LENGTH = 400
_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_PLAIN_FRACTION = re.compile(r"0\.[0-9]+")  # the commonest number, and quick to tell
DECIMAL_ADVICE = (
    "Say which mark the file uses for decimals: "
    f"{option('decimal', '.')} or {option('decimal', ',')}."
)


def readings(text: str) -> dict[str, str]:
    """For each decimal mark under which the text is a number, that number written plainly."""
    if len(text) > _MAX_LENGTH:
        return {}
    if _PLAIN_FRACTION.fullmatch(text):
        return {".": text}
    text = text.replace("\u2212", "-").replace("\u00a0", " ").replace("\u202f", " ")
    found = {}
    for mark, pattern in _PATTERNS.items():
        if match := pattern.fullmatch(text):
            ungrouped = text.replace(match["group"], "") if match["group"] else text
            found[mark] = ungrouped.replace(mark, ".").replace(" ", "")
    return found


def without_zero_decimal(text: str) -> str:
    """pandas writes 1 as 1.0 in a column that has an empty cell."""
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", text)


def marks_used(cells: Iterable[Cell]) -> set[str]:
    """The decimal marks that these cells prove: "0,5" proves the comma, "1,234" nothing."""
    texts = {cell for cell in cells if type(cell) is str}
    found = (readings(text.strip()) for text in texts if "," in text or "." in text)
    return {mark for marks in found if len(marks) == 1 for mark in marks}


class NumberReader:
    """Reads the numbers of one file, using all of them to settle what 1,234 and 1.234 mean."""

    def __init__(self, cells: Iterable[Cell], delimiter: str, stated: str) -> None:
        self.stated = stated
        self.used = {stated} if stated else marks_used(cells)
        self.delimiter = delimiter

    def plain(self, text: str) -> str | None:
        """The text with a decimal point and no grouping, or None if it is not a number."""
        if text.isascii() and text.isdigit():
            return text
        found = readings(text)
        if self.stated:
            return found.get(self.stated)
        if len(set(found.values())) < 2:
            return next(iter(found.values()), None)
        if len(self.used) == 1:
            return found[next(iter(self.used))]
        # Spreadsheets separate cells with semicolons where the comma marks decimals.
        doubtful = self.delimiter == ";" or (self.delimiter in ("\t", "|") and "," in text)
        if not self.used and not doubtful:
            return found["."]
        raise CellError(f"{shown(text)} could be {found['.']} or {found[',']}. {DECIMAL_ADVICE}")

    def real(
        self, cell: Cell, low: float = -math.inf, high: float = math.inf, *, percent: bool = False
    ) -> float | None:
        text = read_code(cell)
        if not text:
            return None
        plain = readings(text).get(".") if isinstance(cell, Number) else self.plain(text)
        if plain is None or (plain.endswith("%") and not percent):
            stated = f" with the decimal mark {shown(self.stated)}" if self.stated else ""
            raise CellError(
                f"{shown(text)} is not a plain number{stated}. "
                "Write a number, or leave the cell empty if there is none."
            )
        value = float(Decimal(plain[:-1]).scaleb(-2) if plain.endswith("%") else plain)
        if not math.isfinite(value):
            raise CellError(f"{shown(text)} is too large a number.")
        if not low <= value <= high:
            bound = f"less than {low:,}" if value < low else f"more than {high:,}"
            raise CellError(f"{shown(text)} is {bound}, which this column does not allow.")
        return value

    def whole(self, cell: Cell, low: int, high: int = MAX_INTEGER) -> int | None:
        value = self.real(cell, low, high)
        if value is not None and not value.is_integer():
            raise CellError(f"{shown(str(cell))} is not a whole number.")
        return None if value is None else int(value)
