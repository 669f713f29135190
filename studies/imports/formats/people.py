"""What the readers of people's files share: identities, respondents' names, and measures."""

import hmac
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from hashlib import sha256
from itertools import chain

from studies.imports.design_columns import (
    check_confidence_scale,
    confidence_out_of,
    full_mapping,
    split_mapping,
)
from studies.imports.formats.confidence import LABELS_ADVICE, Scale, Settled
from studies.imports.results import Answer, ImportOptions
from studies.trial_table.columns import FACTOR, OUTCOME, column_named
from studies.trial_table.values import Status
from tablefiles.cells import SHOWN, CellError, checked_name, loose, shown, some
from tablefiles.errors import InputError, option
from tablefiles.mapping import stated_mapping
from tablefiles.numbers import NumberReader
from tablefiles.table import FileTable
from tablefiles.wording import counted

_RECRUITER = r"prolific\w*|\w*workerid|mturk\w*|sona(id)?|pid|surveycode"
_COLUMN = re.compile(
    rf"{_RECRUITER}|assignmentid|hitid|sessionid|studyid|ip|ipaddr\w*|\w*email\w*|recipient\w+"
    r"|(your|first|last|full|sur|given|family|user|participant|subject)?name|initials"
    r"|(location)?(latitude|longitude)|lat|lon|lng|external(data)?reference|useragent"
    r"|(tele)?phone(number)?|(street|home)?address|(post|postal|zip)code|dateofbirth|birthdate|dob"
)
_QUESTION = re.compile(
    r"\byour (\w+ ){0,2}(name|initials|address|(tele)?phone|post ?code|zip|id)\b|\be-?mail\b"
    r"|\b(prolific|mturk|worker|sona|student) ?(id|number)\b|\b(first|last|full) name\b"
    r"|\bdate of birth\b|^\W*name\W*$"
    r"|\b(ihr(en)?|dein(en)?) (vor|nach)?namen?\b|\b(votre|ton) (pré)?nom\b|\b(su|tu) nombre\b"
    r"|お名前|氏名|あなたの名前|メールアドレス|学籍番号|電話番号|성함|성명|이메일|학번|전화번호|姓名|学号",
    re.IGNORECASE,
)
# An e-mail address, an IP address, and the ids of Prolific and Mechanical Turk.
_VALUE = re.compile(
    r"[\w.+-]@[\w-]+\.\w|(?<![\d.])(\d{1,3}\.){3}\d{1,3}(?![\d.])"
    r"|(?<![0-9a-z])[0-9a-f]{24}(?![0-9a-z])|(?<![0-9A-Z])A(?=[A-Z]*\d)[0-9A-Z]{11,20}(?![0-9A-Z])"
)


def is_recruiter_column(name: str) -> bool:
    return bool(re.fullmatch(_RECRUITER, loose(name))) and not re.search(
        "study|session", name, re.I
    )


def is_identifying_column(name: str) -> bool:
    return bool(_COLUMN.fullmatch(loose(name)))


def asks_for_identity(question: str) -> bool:
    return bool(_QUESTION.search(question))


def looks_identifying(value: str) -> bool:
    return bool(_VALUE.search(value))


def _pseudonym(identity: str, secret: str) -> str:
    """The same for the same secret; without that, it tells nothing."""
    key = sha256(f"imported respondent{secret}".encode()).digest()
    return "p-" + hmac.new(key, identity.encode(), sha256).hexdigest()[:12]


MEASURES = ("correct", "score", "confidence", "confidence_rating", "keep", "bet", "rt_ms")
LABELS = ("cohort", "dimension", "function", "origin")
FACTS = ("excluded", "may_publish")  # of a person, on whichever of their rows they stand
OUTCOME_ADVICE = "An outcome is a number. Name a column of labels as a factor."
Cells = dict[str, str]
"""A trial's measures and labels as the file has them, by field."""


def stated_fields(options: ImportOptions, fields: Collection[str]) -> dict[str, str]:
    """The researcher's mapping of these fields, with the factors and outcomes that they named."""
    own, others = split_mapping(full_mapping(options))
    design = {name: own.pop(name) for name in of_design(own)}
    for name, column in design.items():
        if is_identifying_column(column):
            raise InputError(
                f"The column {shown(column)} may identify people, and a release would publish it "
                f"as {name}. If it does not, give it another name in the file."
            )
    return stated_mapping(others | own, fields) | design


def of_design(fields: Iterable[str]) -> list[str]:
    """The factors and outcomes among these."""
    return [name for name in fields if name.startswith((FACTOR, OUTCOME))]


def respondent_name(value: str, column: str, secret: str, notes: list[str]) -> str:
    if is_identifying_column(column) or looks_identifying(value):
        origin = f"the column {shown(column)}" if column else "the files' names"
        notes.append(f"Respondents have pseudonyms, because {origin} may identify them.")
        return _pseudonym(value, secret)
    return checked_name(value)


def column_notes(table: FileTable, used: Collection[str], routine: Collection[str]) -> list[str]:
    """Name the columns that are not imported, except the program's own bookkeeping."""
    personal = [name for name in table.columns if is_identifying_column(name)]
    unused = [name for name in table.columns if name not in {*used, *routine, *personal}]
    return [
        f"{what}: {some([shown(name) for name in names], 30)}."
        for what, names in (("Identifying columns dropped", personal), ("Columns not used", unused))
        if names
    ]


def put_measures(
    trials: Sequence[tuple[Answer, Cells]], delimiter: str, options: ImportOptions
) -> list[str]:
    """Read each trial's cells into its row. Returns notes."""
    filename = next((answer.item.source for answer, _ in trials), "")
    _read_labels(trials, Scale(options.confidence_labels), filename)
    fields = {name: name for name in (*MEASURES, *LABELS, *FACTS, *of_design(options.mapping))}
    numeric = chain.from_iterable(_column(trials, n) for n in fields if column_named(n).is_number)
    numbers = NumberReader(numeric, delimiter, options.reading.decimal)
    notes, scale = [], options.confidence_scale
    readers = {name: column_named(name).reader(numbers) for name in fields}
    if scale:
        given = _column(trials, "confidence")
        check_confidence_scale(scale, numbers, given, filename, LABELS_ADVICE)
        readers["confidence"] = partial(confidence_out_of, scale, numbers)
    elif not _are_probabilities(_column(trials, "confidence"), numbers):
        fields["confidence"] = "confidence_rating"
        notes.append(
            "Confidence was read as a rating, which gives no Brier score or calibration. "
            f"If it is a percentage, use {option('confidence_scale', '100')}."
        )
    problems = []
    faulty: dict[str, None] = {}
    for answer, cells in trials:
        for name, cell in cells.items():
            try:
                if cell and (value := readers[fields[name]](cell)) is not None:
                    setattr(answer.row, fields[name], value)
            except CellError as error:
                problems.append(f"- {answer.place}, {name}: {error}")
                leave_out = option("map", f"{name}=")
                advice = f"If that is not the {name}, leave it out with {leave_out}."
                faulty[OUTCOME_ADVICE if name.startswith(OUTCOME) else advice] = None
        if answer.row.correct and answer.row.status is Status.TIMED_OUT:
            answer.row.status = Status.GIVEN  # holding back was the right response
    if problems:
        lines = [f"{counted(len(problems), 'value')} cannot be read:", *problems[:SHOWN], *faulty]
        raise InputError("\n".join(lines))
    return notes


def _column(trials: Sequence[tuple[Answer, Mapping[str, str]]], name: str) -> list[str]:
    return [cells[name] for _, cells in trials if cells.get(name)]


def _read_labels(trials: Sequence[tuple[Answer, Cells]], scale: Scale, filename: str) -> None:
    """Replace each confidence by the number that it stands for."""
    open_cells = [
        cells
        for _, cells in trials
        if cells.get("confidence") and not isinstance(cells["confidence"], Settled)
    ]
    levels = scale.of_cells({cells["confidence"] for cells in open_cells}, filename)
    for cells in open_cells:
        if level := levels.get(cells.pop("confidence")):
            cells[level[0]] = level[1]


def _values(cells: Iterable[str], numbers: NumberReader) -> Iterator[tuple[float, str]]:
    for cell in set(cells):
        with suppress(CellError):  # reported when the cell is read
            if (value := numbers.real(cell, percent=True)) is not None:
                yield value, cell


def _are_probabilities(cells: Iterable[str], numbers: NumberReader) -> bool:
    """Whole numbers alone are points on a scale, even if none happens to be above 1."""
    known = list(_values(cells, numbers))
    within = all(0 <= value <= 1 for value, _ in known)
    return not known or (within and not all(cell.isdigit() for _, cell in known))
