"""Read anyone's item file, and note what a researcher should know about its items."""

import contextlib
import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from items.files.choices import NUMERIC_ADVICE, UNSTATED, AnswerOptions, NumericAnswerError
from items.files.columns import FIELDS, KNOWN_COLUMNS, NAMES, guess_mapping
from items.files.rows import (
    Conventions,
    FieldError,
    ItemDraft,
    finish,
    read_draft,
    written_amounts,
)
from items.graders import parse_number
from items.spec import LETTERS, Format, Grader, ItemSpec
from tablefiles.cells import (
    Cell,
    CellError,
    FileRow,
    Problems,
    case_notes,
    loose,
    shown,
    some,
    some_rows,
)
from tablefiles.errors import InputError, option
from tablefiles.json_rows import read_answers
from tablefiles.mapping import (
    Source,
    check_no_clash,
    columns_named,
    list_columns,
    mentioned_names,
    stated_mapping,
    unused_note,
)
from tablefiles.numbers import NumberReader
from tablefiles.table import DETECT, Content, FileTable, ReadOptions, read_table


@dataclass
class ItemFile:
    """A file's items, the column that each field came from, and notes for the researcher."""

    items: list[ItemSpec]
    mapping: dict[str, str]
    notes: list[str]


def read_item_table(
    data: Content,
    filename: str,
    options: ReadOptions = DETECT,
    mapping: Mapping[str, str] | None = None,
) -> FileTable:
    return read_table(data, filename, [*KNOWN_COLUMNS, *mentioned_names(mapping)], options)


def read_items(
    table: FileTable, mapping: Mapping[str, str] | None = None, options: AnswerOptions = UNSTATED
) -> ItemFile:
    """Every item of the table, or an InputError that lists what is wrong with it.

    `mapping` overrides the guess field by field; "" means that the field is not used.
    """
    used = _mapping(table, stated_mapping(mapping, FIELDS))
    sources = {field: _source(table, field, value) for field, value in used.items()}
    problems = Problems(table.filename)
    records = [_record(row, sources, problems) for row in table.rows]
    problems.raise_any()

    conventions = _conventions(table, records, options)
    drafts = []
    for row, record in zip(table.rows, records, strict=True):
        try:
            drafts.append((row, read_draft(record, conventions)))
        except FieldError as error:
            _report(error, row, sources, problems)
    _check_ids(drafts, sources, problems)
    choice, free = _usual_formats([draft for _, draft in drafts])
    items = []
    for row, draft in drafts:
        try:
            items.append(finish(draft, choice if draft.spec.stimulus.options else free))
        except FieldError as error:
            _report(error, row, sources, problems)
    problems.raise_any()

    notes = [*table.notes, *unused_note(table, sources.values())]
    if conventions.numbers.used == {","} and conventions.numbers_in_answers:
        notes.append("Commas in numbers were read as decimal marks, so 2,5 is 2.5.")
    return ItemFile(_with_ids(items), used, notes + item_notes(items, table.rows, records))


def _source(table: FileTable, field: str, value: str) -> Source:
    return Source(table, field, value, several=field in ("options", "answer", "conditions"))


def _mapping(table: FileTable, stated: dict[str, str]) -> dict[str, str]:
    # Taken at its word, answerable=should_abstain would turn every item into its opposite.
    if loose(stated.get("answerable", "")) in map(loose, NAMES["should_abstain"]):
        stated["should_abstain"] = stated.pop("answerable")
    taken = [
        column
        for field, value in stated.items()
        if value and field in ("question", "options", "answer", "context", "hint", "conditions")
        for column in _source(table, field, value).columns
    ]
    open_fields = [field for field in FIELDS if field not in stated]
    for field in open_fields:
        if not set(columns_named(table.columns, NAMES[field])) & set(taken):
            check_no_clash(table, field, NAMES[field])
    merged = guess_mapping(table, open_fields, taken) | stated
    if not merged.get("question"):
        raise InputError(
            f"{table.filename} has no question column. {list_columns(table)} "
            f"Name one with {option('map', 'question=COLUMN')}."
        )
    return {field: merged[field] for field in FIELDS if merged.get(field)}


def _record(row: FileRow, sources: dict[str, Source], problems: Problems) -> dict[str, Cell]:
    record = {}
    for field, source in sources.items():
        try:
            record[field] = source.cell(row)
        except CellError as error:
            problems.add(row, source.name, str(error))
    return record


def _conventions(
    table: FileTable, records: list[dict[str, Cell]], options: AnswerOptions
) -> Conventions:
    evidence: list[Cell] = [record.get("tolerance", "") for record in records]
    for record in records:
        # A cell that cannot be read is reported with its row later.
        with contextlib.suppress(CellError):
            if not any(record.get("options", "")):
                evidence += written_amounts(read_answers(record.get("answer", "")))
    return Conventions(
        NumberReader(evidence, table.delimiter, options.decimal),
        numbers_in_answers=not table.is_json or bool(options.decimal),
        numeric_answers=options.numeric_answers,
    )


def _report(
    error: FieldError, row: FileRow, sources: dict[str, Source], problems: Problems
) -> None:
    field = error.field
    problems.add(row, sources[field].name if field in sources else "", str(error))
    if isinstance(error.cause, NumericAnswerError):
        problems.advise(NUMERIC_ADVICE)
    elif field not in ("question", "options", "answer"):
        optional = [field] if field else ["format", "grader", "needed"]
        for name in filter(sources.__contains__, optional):
            problems.advise(
                f"If the column {shown(sources[name].name)} means something else in this file, "
                f"leave it out with {option('map', f'{name}=')}."
            )


def _check_ids(
    drafts: list[tuple[FileRow, ItemDraft]], sources: dict[str, Source], problems: Problems
) -> None:
    first: dict[str, FileRow] = {}
    for row, draft in drafts:
        if draft.spec.id and first.setdefault(draft.spec.id, row) is not row:
            cause = f"{shown(draft.spec.id)} is also the id in {first[draft.spec.id].place}."
            problems.add(row, sources["id"].name, cause)
            problems.advise(
                f"Give each item an id of its own, or have ids made from the text with "
                f"{option('map', 'id=')}."
            )


def _usual_formats(drafts: list[ItemDraft]) -> tuple[Format, Format]:
    """The formats with and without options. Chosen per item, a format would hint at the key."""
    choices = [draft for draft in drafts if draft.spec.stimulus.options]
    free = [
        draft.spec.key
        for draft in drafts
        if not draft.spec.stimulus.options and draft.spec.key.answerable
    ]
    # A field for a number takes no unit, so a key such as 5 m needs one for text.
    numeric = {key.grader for key in free} == {Grader.NUMBER} and all(
        parse_number(text) is not None for key in free for text in key.accepted
    )
    return (
        Format.MULTI if any(draft.needs_several for draft in choices) else Format.CHOICE,
        Format.NUMBER if numeric else Format.TEXT,
    )


def _with_ids(items: list[ItemSpec]) -> list[ItemSpec]:
    """Name items after their text, so that reordering a file or mending a key renames none."""
    taken = {item.id for item in items}
    alike = defaultdict(list)
    for position, item in enumerate(items):
        if not item.id:
            text = item.stimulus
            content = json.dumps([text.context, text.conditions, text.question, text.options])
            alike[hashlib.sha256(content.encode()).hexdigest()[:10]].append(position)
    named = list(items)
    for digest, positions in alike.items():
        name, count = f"item-{digest}", 1
        for position in sorted(positions, key=lambda position: repr(items[position])):
            while name in taken:
                count += 1
                name = f"item-{digest}-{count}"
            taken.add(name)
            named[position] = replace(items[position], id=name)
    return named


def item_notes(
    items: list[ItemSpec], rows: list[FileRow], records: list[dict[str, Cell]]
) -> list[str]:
    found: dict[str, list[FileRow]] = defaultdict(list)
    first: dict[object, FileRow] = {}
    repeats = []
    formats = {item.stimulus.format for item in items}
    for item, row, record in zip(items, rows, records, strict=True):
        text = item.stimulus
        parts = (text.context, *text.conditions, text.question, *sorted(text.options))
        earlier = first.setdefault(tuple(" ".join(part.split()) for part in parts), row)
        if earlier is not row:
            repeats.append(f"row {row.number} repeats row {earlier.number}")
        for remark in _remarks(item, record, formats):
            found[remark].append(row)
    notes = [f"{remark}: {some_rows(where)}." for remark, where in found.items()]
    notes += case_notes("dimensions", (item.dimension for item in items))
    notes += case_notes("functions", (item.function for item in items))
    if repeats:
        notes.append(f"Repeated questions were kept: {some(repeats)}.")
    if _letters_without_options(items):
        notes.append(
            "Every answer is a single letter, but no options were found. "
            f"If the file has them, name their columns with "
            f"{option('map', 'options=FIRST,SECOND,...')}"
        )
    return notes


def _remarks(item: ItemSpec, record: dict[str, Cell], formats: set[Format]) -> list[str]:
    text, key = item.stimulus, item.key
    inferred = not record.get("format")
    remarks = {
        "No answer is given, so replies are recorded but not graded": (
            key.grader is Grader.NONE and key.answerable
        ),
        "Options refer to each other, so they are not shuffled": (
            not text.shuffle and not record.get("shuffle")
        ),
        "Two options are the same": len(set(text.options)) < len(text.options),
        "Several options are right, so every choice item allows several ticks": (
            inferred and text.format is Format.MULTI and len(key.accepted) > 1
        ),
        "An unanswerable item has no options, which sets it apart from the choice items": (
            not key.answerable
            and not text.options
            and bool(formats & {Format.CHOICE, Format.MULTI})
        ),
    }
    return [remark for remark, applies in remarks.items() if applies]


def _letters_without_options(items: list[ItemSpec]) -> bool:
    answers = {answer for item in items for answer in item.key.accepted}
    has_options = any(item.stimulus.options for item in items)
    return bool(answers) and answers <= set(LETTERS[:10]) and not has_options
