"""Which of a person's questions ask for confidence, and what the labels of its scale mean."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from studies.imports.results import ImportOptions
from studies.imports.wording import plain, text_of_html
from tablefiles.cells import CellError, loose, read_code, shown, some
from tablefiles.errors import InputError, option
from tablefiles.numbers import readings

_ASKS = re.compile(
    r"\bhow (confident|sure|certain) (are|were|do|did) you\b|\bhow (confident|sure|certain)\W*$"
    r"|\bhow (confident|sure|certain) you\b|\bare you (sure|confident|certain)\W*$"
    r"|\byour (level of |degree of )?(confidence|certainty)\b(?! interval)"
    r"|\bhow much confidence do you\b|^\W*(confidence|certainty)( rating| level)?\s*($|[-:?(])"
    r"|\b(likely|chances?|probability)\b.{0,30}\b(you|your \w+) (are|were|is|was) (correct|right)"
    r"|\bwie sicher (sind|bist|waren|warst)\b|\bhoe zeker (ben|bent)\b"
    r"|\b(point|mesure) êtes-vous (sûr|certain|confiant)|\b(degré|niveau) de (confiance|certitude)"
    r"|\b(qué tan|cuán|cómo de) segur|\b(nivel|grado) de (confianza|seguridad)"
    r"|\bquanto (sei|è) sicur|\bquão (confiante|cert[oa])|\bjak (bardzo )?(jesteś )?pewn"
    r"|(どの|どれ)(く|ぐ)らい.{0,6}(自信|確信)|どの程度.{0,6}(自信|確信)|確信度|自信度"
    r"|얼마나 ?(확신|자신)|확신도|有多大?(把握|信心|确定|確定)",
    re.IGNORECASE,
)
_MENTIONS = re.compile(
    r"\b(confiden|certain|sure\b|sicher|zeker|confian|certitud|segur|sicur|pewn)"
    r"|自信|確信|확신|信心|把握",
    re.IGNORECASE,
)
_NOT_ABOUT_ONE_ANSWER = re.compile(
    r"\b(overall|in general|answers|responses|you will|you'll|next (question|item|trial))\b",
    re.IGNORECASE,
)
_NAME = re.compile(
    r"(?P<stem>.*?)(?<!self)(^|[\W_]|(?<=\d)|(?=(?-i:C)))(conf|confidence|certainty)"
    r"([\W_]?(rating|slider|judge?ment|response|report|scale|question))?[\W_\d]*",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"(?:^[-+])?\d+(?:[.,]\d+)?(?: ?%)?")
_UNSURE = re.compile(r"guess|\bnot?\b|\bun(sure|certain|confident)|\blow|\bleast|doubt", re.I)
_SURE = re.compile(r"sure|certain|confident|\bhigh|definite|\bvery|extreme|complete", re.I)
LABELS_ADVICE = (
    "List the scale's labels in their order, as in "
    f"{option('confidence_labels', '50%,75%,100%')} or "
    f"{option('confidence_labels', 'Guess,Unsure,Sure')}, "
    f"or leave confidence out with {option('map', 'confidence=')}."
)

Level = tuple[str, str]
"""A point of a scale: the field that takes it, and its number."""


class Settled(str):
    """The number that a label or a button has been found to mean."""

    __slots__ = ()


def asks_confidence(options: ImportOptions, text: str, name: str = "", plugin: str = "") -> bool:
    """Whether the researcher, the question's name or its wording says so."""
    if stated := plain(options.confidence_question).casefold():
        return stated in (name.casefold(), plugin) or stated in plain(text).casefold()
    if not (_ASKS.search(plain(text)) or named_for(name) is not None):
        return False
    return not options.is_study_item(text or name)


def named_for(name: str) -> str | None:
    """For a name such as `capital_confidence`, the part before that word. Otherwise None."""
    found = _NAME.fullmatch(name)
    return found["stem"] if found else None


def mentions_confidence(text: str) -> bool:
    return bool(_MENTIONS.search(text))


def is_about_one_answer(text: str) -> bool:
    """Confidence in the whole test, or in an answer still to come, is not an answer's."""
    return not _NOT_ABOUT_ONE_ANSWER.search(text)


def pick_confidence(
    repeated: Sequence[tuple[str, str]], options: ImportOptions, filename: str
) -> int | None:
    """Which of the scales that follow each answer asks for confidence, in a file where no other
    question does. Each has its wording, if any, and its name."""
    if not repeated or options.mapping.get("confidence") is not None:
        return None
    if (
        len(named := [at for at, (text, _) in enumerate(repeated) if mentions_confidence(text)])
        == 1
    ):
        return named[0]
    if len(repeated) == 1 and (options.confidence_scale or options.confidence_labels):
        return 0
    words = [plain(text)[:40] or name for text, name in repeated]
    raise InputError(
        f"{filename}: {some([shown(each) for each in words])} is asked after each answer, and "
        "nothing says whether it asks for confidence. If it does, say so with "
        f"{option('confidence_question', words[0])}. If not, leave it out with "
        f"{option('map', 'confidence=')}."
    )


class Scale:
    """Reads confidence by the labels that the file or the researcher gives."""

    def __init__(self, stated: str) -> None:
        parts = [part.strip() for part in stated.split("|" if "|" in stated else ",") if stated]
        pairs = [part.rpartition("=") for part in parts]
        if all(label and readings(number.strip()) for label, _, number in pairs):
            parts = [label for label, _, _ in pairs]
            self._levels = [("confidence", number.strip()) for _, _, number in pairs]
        else:
            self._levels = _numbered(parts) or _ranked(len(parts))
        self._by_label = dict(zip(map(_key, parts), self._levels, strict=True))

    def at(self, position: str, labels: Sequence[str]) -> Level:
        """What a button means, of which the file has the position from 0 and maybe the labels."""
        levels = self._levels or _numbered(labels) or _ordered(labels)
        if labels and set(map(_key, labels)) <= self._by_label.keys():
            levels = [self._by_label[_key(label)] for label in labels]
        if not levels:
            lacks = (
                f"its labels ({some([shown(label) for label in labels], 7)}) give no order"
                if labels
                else "the file does not have the labels"
            )
            raise CellError(
                f"{position} is only the position of a button, and {lacks}. {LABELS_ADVICE}"
            )
        if position not in map(str, range(len(levels))) or len(labels) not in (0, len(levels)):
            raise CellError(
                f"button {position}, counted from 0, does not fit the {len(levels)} labels of "
                f"the scale. {LABELS_ADVICE}"
            )
        field, number = levels[int(position)]
        return field, Settled(number)

    def of_cells(self, cells: Collection[str], filename: str) -> dict[str, Level]:
        """What each of a file's distinct cells means: a label, a number, or a code from 1."""
        given = sorted(cell for cell in cells if read_code(cell))
        codes = {str(code): level for code, level in enumerate(self._levels, 1)}
        if not self._levels:
            numbers = {cell: cell if readings(cell) else _number_in(cell) for cell in given}
            found = {cell: ("confidence", number) for cell, number in numbers.items() if number}
        elif set(given) <= codes.keys() and not set(given) <= self._by_label.keys():
            found = codes
        else:
            found = {c: self._by_label[_key(c)] for c in given if _key(c) in self._by_label}
        if unread := [shown(cell) for cell in given if cell not in found]:
            fault = "is not among the labels given" if self._levels else "names no single number"
            raise InputError(
                f"{filename}: the confidence {some(unread, 7)} {fault}. {LABELS_ADVICE}"
            )
        return found


def _key(label: str) -> str:
    number = unicodedata.normalize("NFKC", label).strip()
    return number.replace(" ", "") if readings(number) else loose(label)


def _number_in(label: str) -> str:
    """The 5 of "5 - Very sure". Empty if there is no number, or a range."""
    found = _NUMBER.findall(unicodedata.normalize("NFKC", text_of_html(label)))
    return found[0] if len(found) == 1 else ""


def _numbered(labels: Sequence[str]) -> list[Level]:
    numbers = list(map(_number_in, labels))
    distinct = all(numbers) and len(set(numbers)) == len(numbers)
    return [("confidence", number) for number in numbers] if distinct else []


def _ranked(count: int) -> list[Level]:
    return [("confidence_rating", str(rank)) for rank in range(1, count + 1)]


def _ordered(labels: Sequence[str]) -> list[Level]:
    """Words are ratings from 1, if one end of the scale says unsure and the other sure."""
    for step in (1, -1) if labels else ():
        low, high = labels[::step][0], labels[::step][-1]
        if _UNSURE.search(low) and _SURE.search(high) and not _UNSURE.search(high):
            return _ranked(len(labels))[::step]
    return []
