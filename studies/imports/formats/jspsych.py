"""Data of jsPsych experiments, as CSV or JSON: one row for each screen that was shown."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import file_digest

from items.spec import LETTERS
from studies.imports.formats.people import (
    FACTS,
    LABELS,
    MEASURES,
    Cells,
    column_notes,
    is_recruiter_column,
    put_measures,
    respondent_name,
)
from studies.imports.results import Answer, File, FileFormat, FileResults, ImportOptions, SourceItem
from studies.imports.wording import text_of_html
from studies.trial_table.table import TrialRow
from studies.trial_table.values import Kind, Status
from tablefiles.cells import Cell, CellError, FileRow, checked_name, loose, some, trim
from tablefiles.errors import InputError, option
from tablefiles.json_rows import parse_literal
from tablefiles.mapping import Source, columns_named, list_columns, stated_mapping
from tablefiles.table import FileTable, read_table

# Beyond its plugins' own, jsPsych leaves the names of columns to the experiment's author.
_NAMES = {
    "respondent": "respondent participant participant_id subject subject_id subj sub_id run_id",
    "item": "item item_id question_id stimulus_id stim_id",
    "question": "question stimulus",
    "options": "options choices",
    "answer": "response responses button_pressed key_press",
    "phase": "task phase trial_part test_part",
    "correct": "correct is_correct",
    "rt_ms": "rt",
    **{name: name for name in ("confidence", "confidence_rating", "keep", "bet")},
    **{name: name for name in ("cohort", "dimension", "function", "may_publish")},
}
_FIELDS = tuple(dict.fromkeys((*_NAMES, *MEASURES, *LABELS, *FACTS)))
_ROUTINE = ("trial_type", "trial_index", "time_elapsed", "internal_node_id", "plugin_version")
_NO_ITEMS = re.compile("instructions|preload|fullscreen|call-function|browser-check|external-html")
_MEDIA = re.compile(r"\S.{0,190}\.(png|jpe?g|gif|svg|webp|bmp|mp3|wav|ogg|mp4|webm)", re.I)
_ASKS_CONFIDENCE = re.compile(r"\bhow (confident|sure|certain)\b|\byour confidence\b", re.I)


def read_jspsych(files: Sequence[File], options: ImportOptions) -> FileResults:
    stated = stated_mapping(options.mapping, _FIELDS)
    folders = Counter(stem for stem, _ in {(file.path.stem, file.path.parent) for file in files})
    results, trials, delimiter = FileResults(), [], ""
    people: list[tuple[Answer, Cells]] = []
    for file in _without_copies(files, results.notes):
        table = read_table(file.open(), file.name, (*_ROUTINE, "rt", "stimulus"), options.reading)
        name = file.path.stem if folders[file.path.stem] == 1 else str(file.path.with_suffix(""))
        _empty_missing_cells(table)
        session = _Session(table, stated, name, options.secret)
        trials += session.trials()
        people += session.people()
        results.notes += dict.fromkeys([*table.notes, *session.notes])
        delimiter = table.delimiter or delimiter
    results.notes += put_measures(trials + people, delimiter, options)
    results.people = [person.row for person, _ in people]
    results.answers = [answer for answer, _ in trials]
    if all(answer.tentative for answer in results.answers):
        raise InputError(
            f"{some([file.name for file in files])}: no row has both an item and a response. "
            f"Name their columns with {option('map', 'item=COLUMN')} or "
            f"{option('map', 'question=COLUMN')}, and with "
            f"{option('map', 'answer=COLUMN')}. {list_columns(table)} "
            f"{' '.join(dict.fromkeys(results.notes))}"
        )
    return results


def _without_copies(files: Sequence[File], notes: list[str]) -> list[File]:
    """Of files with the same contents, the original has the shortest name."""
    originals: dict[bytes, File] = {}
    for file in sorted(files, key=lambda file: len(file.name)):
        with file.open() as stream:
            digest = file_digest(stream, "sha256").digest()  # type: ignore[call-overload]
        if (first := originals.setdefault(digest, file)) is not file:
            notes.append(f"{file.name} is a copy of {first.name} and was left out.")
    return sorted(originals.values(), key=lambda file: file.name)


def _empty_missing_cells(table: FileTable) -> None:
    """R and JavaScript have words for an empty cell. Only a time shows that none is an answer."""
    times = [table.columns.index(name) for name in columns_named(table.columns, ["rt"])]
    words = [
        word
        for word in ("NA", "NaN")
        if any(row.cells[at] == word for at in times for row in table.rows)
    ]
    for row in table.rows if words else ():
        row.cells[:] = ["" if cell in words else cell for cell in row.cells]


def _text(cell: Cell) -> str:
    if not isinstance(cell, str):
        return json.dumps(cell, ensure_ascii=False) if cell else ""
    return "" if cell in ("null", "undefined", "[]", "{}", '"') else trim(cell)


def _structure(cell: Cell) -> Cell:
    """CSV holds a list or an object as JSON."""
    try:
        return (parse_literal(cell) or cell) if isinstance(cell, str) else cell
    except CellError:
        return cell


def _may_be_another_item(screen: SourceItem, answered: SourceItem) -> bool:
    """Confidence that is asked after an item timed out is not about the item before that."""
    name = screen.id or screen.text
    is_pause = not re.search(r"\w", name) or re.search("fixation|blank", screen.id, re.I)
    return not is_pause and name != (answered.id or answered.text)


class _Session:
    """One file. It may hold one participant or many."""

    def __init__(self, table: FileTable, stated: dict[str, str], name: str, secret: str) -> None:
        self._table, self._name, self._secret = table, name, secret
        self.notes: list[str] = []
        self._sources = {
            field: [Source(table, field, value)] if value else [] for field, value in stated.items()
        }
        taken = {each.name for sources in self._sources.values() for each in sources}
        names = {field: each.split() for field, each in _NAMES.items()}
        names["respondent"] += filter(is_recruiter_column, table.columns)
        for field, known in (names | {"trial_type": ["trial_type"]}).items():
            found = [column for each in known for column in columns_named(table.columns, [each])]
            sources = [Source(table, field, column) for column in found if column not in taken]
            self._sources.setdefault(field, sources[:1] if field == "respondent" else sources)
        used = [c for sources in self._sources.values() for each in sources for c in each.columns]
        self.notes += column_notes(table, used, _ROUTINE)

    def _cell(self, row: FileRow, field: str) -> Cell:
        cells = (source.cell(row) for source in self._sources.get(field, ()))
        return next((cell for cell in cells if _text(cell)), "")

    def _value(self, row: FileRow, field: str) -> str:
        return _text(self._cell(row, field))

    def trials(self) -> list[tuple[Answer, Cells]]:
        rows = self._table.rows
        asking = {self._value(row, "trial_type") for row in rows if self._value(row, "answer")}
        trials: list[tuple[Answer, Cells]] = []
        last: tuple[Answer, Cells] | None = None
        for row, respondent in self._respondents():
            plugin = self._value(row, "trial_type")
            if _NO_ITEMS.search(plugin):
                continue
            if "practice" in self._value(row, "phase").lower():
                self.notes.append("Practice trials were left out.")
                last = None
            elif measure := self._follow_up(row):
                if last and last[0].row.respondent == respondent and not last[1].get(measure):
                    last[1][measure] = self._only_response(row)
                    self.notes.append(f"A screen that asks for {measure} follows its answer.")
                else:
                    self.notes.append(f"A {measure} that follows no answer was left out.")
            else:
                for answer, cells in self._answers(row, respondent):
                    answer.row.position = len(trials) + 1
                    if not answer.tentative:
                        last = (answer, cells)
                    elif last and _may_be_another_item(answer.item, last[0].item):
                        last = None
                    if not answer.tentative or plugin in asking:
                        trials.append((answer, cells))
        return trials

    def people(self) -> Iterator[tuple[Answer, Cells]]:
        """What any screen, such as that of consent, says about a participant."""
        cohorts: dict[str, set[str]] = defaultdict(set)
        stated = []
        for row, respondent in self._respondents():
            cohorts[respondent].add(self._value(row, "cohort"))
            if any((facts := {field: self._value(row, field) for field in FACTS}).values()):
                stated.append((row, respondent, facts))
        for row, respondent, facts in stated:
            for cohort in cohorts[respondent]:
                yield self._answer(row, respondent, SourceItem(""), ""), {"cohort": cohort, **facts}

    def _respondents(self) -> Iterator[tuple[FileRow, str]]:
        """An id that is recorded on only some of a participant's rows holds for all of them."""
        column = next((each.name for each in self._sources["respondent"]), "")
        runs = self._runs()
        for rows in runs:
            ids = [self._value(row, "respondent") for row in rows]
            named = list(dict.fromkeys(filter(None, ids)))
            if (not named and runs[1:]) or (named[1:] and "" in ids):
                raise InputError(
                    f"{self._table.filename} holds several participants, and from {rows[0].place} "
                    "it is not clear who is who. Name the column that tells them apart with "
                    f"{option('map', 'respondent=COLUMN')}. {list_columns(self._table)}"
                )
            names = {id: respondent_name(id, column, self._secret, self.notes) for id in named}
            if not named:
                names[""] = respondent_name(self._name, "", self._secret, self.notes)
                self.notes.append(
                    "No column names the participant, so each file's name stands in. "
                    f"To change that, use {option('map', 'respondent=COLUMN')} or "
                    f"{option('map', 'respondent==NAME')}."
                )
            usual = next(iter(names.values()))
            yield from ((row, names.get(id, usual)) for row, id in zip(rows, ids, strict=True))

    def _runs(self) -> list[list[FileRow]]:
        """jsPsych numbers each participant's screens from 0."""
        table = self._table
        at = [table.columns.index(name) for name in columns_named(table.columns, ["trial_index"])]
        runs: list[list[FileRow]] = [[]]
        seen: set[str] = set()
        for row in table.rows:
            index = _text(row.cells[at[0]]) if at else ""
            if index and index in seen:
                runs.append([])
                seen.clear()
            seen.add(index)
            runs[-1].append(row)
        return runs

    def _follow_up(self, row: FileRow) -> str:
        """The measure that this screen asks for about the answer before it, if it does."""
        phase = loose(self._value(row, "phase"))
        for measure in ("confidence", "keep", "bet"):
            if phase in (measure, f"{measure}rating"):
                return measure
        asks = _ASKS_CONFIDENCE.search(self._value(row, "question"))
        number = re.fullmatch(r"[\d.]+", self._only_response(row))
        return "confidence" if asks and number and not self._value(row, "correct") else ""

    def _only_response(self, row: FileRow) -> str:
        response = _structure(self._cell(row, "answer"))
        if isinstance(response, dict) and len(response) == 1:
            return _text(*response.values())
        return _text(response)

    def _answers(self, row: FileRow, respondent: str) -> Iterator[tuple[Answer, Cells]]:
        cells = {field: self._value(row, field) for field in (*MEASURES, *LABELS)}
        item, response = self._item(row), _structure(self._cell(row, "answer"))
        if isinstance(response, dict) and not (len(response) == 1 and (item.id or item.text)):
            # One time and one grade for a page of questions belong to none of them.
            shared = cells if len(response) == 1 else {field: cells[field] for field in LABELS}
            for name, value in response.items():
                if re.fullmatch(r"(P\d+_)?Q\d+", name):
                    self.notes.append(
                        "Survey questions without a name (Q0, Q1...) were left out, because "
                        "nothing says what they asked. Give each a name in the experiment."
                    )
                elif _text(value):
                    named = SourceItem(item.source, checked_name(name))
                    yield self._answer(row, respondent, named, _text(value)), dict(shared)
        elif item.id or item.text:
            answer = self._answer(row, respondent, item, self._only_response(row))
            if not answer.row.answer and not cells["rt_ms"]:
                answer.row.status = Status.TIMED_OUT
            answer.tentative = not (answer.row.answer or cells["correct"] or cells["score"])
            yield answer, cells
        elif _text(response):
            self.notes.append("Responses with neither an item id nor a stimulus were left out.")

    def _item(self, row: FileRow) -> SourceItem:
        id, text = self._value(row, "item"), text_of_html(self._value(row, "question"))
        if _MEDIA.fullmatch(text):
            id, text = id or text, ""
        item = SourceItem(self._table.filename, checked_name(id), text)
        listed = _structure(self._cell(row, "options"))
        # A keyboard plugin's choices are keys, not options.
        if isinstance(listed, list) and "keyboard" not in self._value(row, "trial_type"):
            options = tuple(text_of_html(_text(option)) for option in listed)
            return replace(item, options=options) if 1 < len(options) <= len(LETTERS) else item
        return item

    def _answer(self, row: FileRow, respondent: str, item: SourceItem, response: str) -> Answer:
        trial = TrialRow(respondent, Kind.HUMAN, "jspsych", "", answer=response)
        plugin = self._value(row, "trial_type")
        answer = Answer(trial, item, f"{self._table.filename}, {row.place}")
        answer.from_zero = "button" in plugin or "likert" in plugin
        if answer.from_zero and response in map(str, range(len(item.options))):
            answer.chosen = (int(response),)
        return answer


FORMAT = FileFormat(
    "jspsych",
    "jsPsych data",
    detect=lambda file: file.shows("trial.?type", "trial.?index|time.?elapsed"),
    read=read_jspsych,
    has_confidence_scale=True,
)
