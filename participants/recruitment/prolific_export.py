"""Read the submissions out of Prolific's demographic export. The demographics are not kept."""

from dataclasses import dataclass, field

from items.errors import InputError
from items.readers.cells import CellError, Row, loose, read_code, shown
from items.readers.header import spellings
from items.readers.problems import Problems
from items.readers.table import Content, Table, read_table
from participants.recruitment.arrivals import PLAIN_ID

PERSON, SUBMISSION, STATUS, CODE = "Participant id", "Submission id", "Status", "Completion code"


@dataclass(frozen=True)
class Submission:
    person_id: str = field(repr=False)
    id: str = field(repr=False)  # empty if the file has no such column
    status: str  # in capitals, with spaces: TIMED OUT
    code: str | None  # None if the file has no such column


def read_export(data: Content, filename: str) -> list[Submission]:
    table = read_table(data, filename, [PERSON, SUBMISSION, STATUS, CODE])
    places = {name: _place(table, name) for name in (PERSON, SUBMISSION, STATUS, CODE)}
    if missing := [shown(name) for name in (PERSON, STATUS) if places[name] is None]:
        raise InputError(
            f"{filename} has no column {' or '.join(missing)}. "
            "Use the demographic data that Prolific offers on the study's submissions page."
        )
    problems = Problems(filename)
    submissions = []
    for row in table.rows:
        cells = {}
        for name, place in places.items():
            try:
                cells[name] = "" if place is None else _cell(row, place, name)
            except CellError as error:
                problems.add(row, name, str(error))
        if len(cells) == len(places):
            status = " ".join(cells[STATUS].upper().replace("_", " ").replace("-", " ").split())
            code = None if places[CODE] is None else cells[CODE]
            submissions.append(
                Submission(cells[PERSON].lower(), cells[SUBMISSION].lower(), status, code)
            )
    problems.raise_any()
    return list(dict.fromkeys(submissions))  # two exports pasted together repeat their rows


def _place(table: Table, name: str) -> int | None:
    found = (n for n, column in enumerate(table.columns) if loose(name) in spellings(column))
    return next(found, None)


def _cell(row: Row, place: int, name: str) -> str:
    text = read_code(row.cells[place])
    if not text and name in (PERSON, STATUS):
        raise CellError("it is empty. Download the file again, or delete the row.")
    if text and name in (PERSON, SUBMISSION) and not PLAIN_ID.fullmatch(text):
        raise CellError(
            "this is not a Prolific id; a spreadsheet may have turned it into a number. "
            "Use the file as Prolific gave it."
        )
    return text
