"""Read and check a file that holds a trial table. It is the format assumed where no other fits."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, repeat
from typing import TYPE_CHECKING

from studies.imports import design_columns
from studies.imports.results import File, FileFormat, FileResults, ImportOptions, Question
from studies.protocol.fields import CONFIDENCE
from studies.trial_table.columns import (
    FACTOR,
    OUTCOME,
    column_named,
    table_columns,
)
from studies.trial_table.passages import ItemText, passages
from studies.trial_table.table import TrialTable
from studies.trial_table.values import Kind, Status
from tablefiles.cells import (
    NOT_RECORDED,
    SHOWN,
    Cell,
    CellError,
    FileRow,
    Problems,
    case_notes,
    read_code,
    read_text,
    shown,
    some,
    some_rows,
)
from tablefiles.errors import InputError, option
from tablefiles.mapping import (
    ColumnsMissing,
    Source,
    check_no_clash,
    columns_named,
    mentioned_names,
    stated_mapping,
    unused_note,
)
from tablefiles.numbers import NumberReader
from tablefiles.table import DETECT, Content, FileTable, ReadOptions
from tablefiles.writing import unescape_cell

if TYPE_CHECKING:
    from tablefiles.by_column import Coded

REQUIRED = ("respondent", "kind", "cohort", "item")
QUESTION, CONTEXT = "question", "context"
LABEL = 20  # bytes
Derive = Callable[[FileTable, Problems], "tuple[dict[str, Coded], list[Source]]"]
"""Works out some of the trial table's columns from the file's, and says which it used."""
_CELLS_THAT_SHOW_A_SCALE = 3  # different ones, of one respondent
_NUMBERING = re.compile(r"(q|question|item)?[ _-]?[0-9]+", re.IGNORECASE)


def read_trial_file(
    data: Content,
    filename: str,
    mapping: Mapping[str, str] | None = None,
    options: ReadOptions = DETECT,
    derive: Derive | None = None,
    confidence_scale: float | None = None,
) -> FileResults:
    """Every row of the file, or an InputError that lists what is wrong with it."""
    from tablefiles.by_column import read_by_column  # pyarrow is slow to import

    names = {each.name: (each.name, *each.synonyms) for each in table_columns()}
    of_design, others = design_columns.split_mapping(mapping or {})
    with_ids = design_columns.with_step_ids(others)
    stated = stated_mapping(others, [*names, *with_ids, QUESTION]) | of_design
    known = [*chain.from_iterable(names.values()), *mentioned_names(stated)]
    table = read_by_column(data, filename, known, options)
    question = stated.pop(QUESTION, None)
    steps = design_columns.steps_in(table, _sources(table, names, stated))
    sources = _sources(table, names | {name: (name,) for name in steps}, stated)
    sources |= design_columns.found_by_name(table, stated)
    problems, notes = Problems(filename), [*table.notes]
    columns = _read_columns(table, sources, stated, options, confidence_scale, problems, notes)
    used = [source for name, source in sources.items() if name in columns]
    if derive:
        derived, derived_from = derive(table, problems)
        columns, used = columns | derived, used + derived_from
    trials = TrialTable.of_coded(
        {n: c for n, c in columns.items() if set(c.values) != {None} or column_named(n).optional}
    )
    trials = design_columns.checked(trials, table.rows, problems)
    questions, worded_by = _questions(table, question, used, trials)
    trials, context = _with_passages(table, trials, questions, [*used, *worded_by])
    notes += unused_note(table, [*used, *worded_by, *context])
    notes += _check_outcomes(trials, table.rows, problems)
    trials = _without_duplicates(trials, table.rows, problems, notes)
    problems.raise_any()
    return FileResults(trials, notes=notes, questions=questions)


def _questions(
    table: FileTable, stated: str | None, used: Iterable[Source], trials: TrialTable
) -> tuple[list[Question], list[Source]]:
    """Each wording once, and the column that has them. A column that is merely called "question"
    is passed over if it feeds another field, or only numbers or names the questions."""
    free = set(table.columns).difference(*(source.columns for source in used))
    found = [name for name in columns_named(table.columns, [QUESTION]) if name in free]
    if not (column := next(iter(found), "") if stated is None else stated):
        return [], []
    source, problems = Source(table, QUESTION, column), Problems(table.filename)
    texts = _texts(table, source, problems)
    if stated:
        problems.raise_any()
    elif problems.count:
        return [], []
    cells = trials.values("cohort"), trials.values("item"), texts.cells(), _contexts(table)
    read = unescape_cell if table.delimiter else str
    questions = [
        Question(cohort, item, read(text), read(context))
        for cohort, item, text, context in dict.fromkeys(zip(*cells, strict=True))
        if text.strip() not in ("", "NA", item)
    ]
    if not stated and all(_NUMBERING.fullmatch(each.text.strip()) for each in questions):
        return [], []
    return questions, [source]


def _contexts(table: FileTable) -> list[str]:
    """Each row's passage, if it has one. A word or two is the name of a condition."""
    from tablefiles.by_column import column_of

    if not (names := columns_named(table.columns, [CONTEXT])):
        return [""] * len(table.rows)
    at = table.columns.index(names[0])
    cells = [row.cells[at] for row in table.rows] if table.is_json else column_of(table, at).cells()
    return [cell if isinstance(cell, str) and len(cell.encode()) > LABEL else "" for cell in cells]


def _with_passages(
    table: FileTable, trials: TrialTable, questions: Sequence[Question], used: Iterable[Source]
) -> tuple[TrialTable, list[Source]]:
    """A file that names no passages may hold them in `context`, or in its questions."""
    if trials.where("passage", bool).any():
        return trials, []
    free = set(table.columns).difference(*(source.columns for source in used))
    sources = [Source(table, CONTEXT, n) for n in columns_named(free, [CONTEXT])[:1]]
    if not (sources or questions):
        return trials, []
    items, contexts = trials.values("item"), {}
    for source in sources:
        texts = _texts(table, source, Problems(table.filename)).cells()
        # A word or two is the name of a condition.
        long = (pair for pair in zip(items, texts, strict=False) if len(pair[1].encode()) > LABEL)
        contexts = dict(long) if len(texts) == len(items) else {}
    asked = {question.item: question.text for question in questions}
    if not (contexts or asked):
        return trials, []
    kinds = {item: kind for item, *kind in trials.lines(("item", "function", "subtype"))}
    found = passages(
        {i: ItemText(contexts.get(i, ""), asked.get(i, ""), *kind) for i, kind in kinds.items()}
    )
    if found:
        trials = trials.with_columns(passage=[found.get(item) for item in items])
    return trials, sources if contexts else []


def _sources(
    table: FileTable, names_of: Mapping[str, Sequence[str]], stated: dict[str, str]
) -> dict[str, Source]:
    sources = {field: Source(table, field, value) for field, value in stated.items() if value}
    # With confidence_rating=confidence, that column is no longer read as a probability too.
    taken = {
        source.name
        for field, source in sources.items()
        if field not in REQUIRED and not field.startswith((FACTOR, OUTCOME))
    }
    for field, names in names_of.items():
        if field not in stated and (found := columns_named(table.columns, names)):
            check_no_clash(table, field, names)
            if field in REQUIRED or found[0] not in taken:
                sources[field] = Source(table, field, found[0])
    if "respondent" not in sources and columns_named(table.columns, ["n_correct"]):
        raise InputError(
            f"{table.filename} names no respondents. If it holds counts for each item, say so with "
            f"{option('format', 'counts')}. Otherwise use {option('map', 'respondent=COLUMN')}."
        )
    if missing := [field for field in REQUIRED if field not in sources]:
        raise ColumnsMissing(table, missing)
    return sources


def _read_columns(
    table: FileTable,
    sources: dict[str, Source],
    stated: Collection[str],
    options: ReadOptions,
    confidence_scale: float | None,
    problems: Problems,
    notes: list[str],
) -> "dict[str, Coded]":
    """Each column's values, None where not recorded. One that was found by an ambiguous name, and
    does not hold what ours does, is another column: it is left out."""
    faults, texts = {}, {}
    for name, source in sources.items():
        guessed = column_named(name).ambiguous and name not in stated
        faults[name] = Problems(table.filename) if guessed else problems
        texts[name] = _texts(table, source, faults[name])
    problems.raise_any()
    _empty_missing_names(texts)
    numeric = (own.values for name, own in texts.items() if column_named(name).is_number)
    numbers = NumberReader(chain.from_iterable(numeric), table.delimiter, options.decimal)
    values = {}
    for name in [name for name in texts if not faults[name].count]:
        read = column_named(name).reader(numbers)
        if confidence_scale and _is_confidence(name):
            _check_scale(table, texts, name, confidence_scale, numbers)
            read = partial(design_columns.confidence_out_of, confidence_scale, numbers)
        read = _keeping_errors(read, escaped=bool(table.delimiter))
        values[name] = texts[name]._replace(values=[*map(read, texts[name].values)])
        _report(name, sources[name].name, values[name], table.rows, faults[name])
        if faults[name] is not problems and faults[name].count and _is_confidence(name):
            # Or whoever follows the advice on the first confidence would lose a later step's.
            problems.advise(_way_out(name, sources[name].name))
    problems.raise_any()
    for name in [name for name in values if not faults[name].count]:
        if column_named(name).same_for:
            _share_value(name, values, table.rows, faults[name])
    values = {n: own for n, own in values.items() if faults[n] is problems or not faults[n].count}
    for name, why in design_columns.left_out(faults, values, stated).items():
        values.pop(name, None)
        notes += why
    if (paths := values.get("path")) and "decline" in paths.values:
        statuses = values["status"].cells() if "status" in values else [None] * len(table.rows)
        values["status"] = paths.of(
            status or (Status.DECLINED if path == "decline" else None)
            for status, path in zip(statuses, paths.cells(), strict=True)
        )
    return values


def _is_confidence(name: str) -> bool:
    field = column_named(name).field
    return field is not None and field.name == CONFIDENCE


def _check_scale(
    table: FileTable, texts: "Mapping[str, Coded]", name: str, scale: float, numbers: NumberReader
) -> None:
    """For each cohort and respondent, since one table may have one's percentages and another's
    fractions."""
    by_cohort, by_respondent = defaultdict(set), defaultdict(set)
    columns = (texts[each].cells() for each in ("cohort", "respondent", name))
    for cohort, respondent, cell in zip(*columns, strict=True):
        by_cohort[cohort].add(cell)
        by_respondent[cohort, respondent].add(cell)
    check = partial(design_columns.check_confidence_scale, scale, numbers)
    advice = "Cohorts with different scales need a file each." if len(by_cohort) > 1 else ""
    for cohort, own in by_cohort.items():
        check(own, f"{table.filename}, cohort {shown(cohort)}", advice)
    advice = "Respondents with different scales need a file each."
    for (cohort, respondent), own in by_respondent.items():
        if len(own) >= _CELLS_THAT_SHOW_A_SCALE:
            place = f"{table.filename}, cohort {shown(cohort)}, respondent {shown(respondent)}"
            check(own, place, advice, may_be_low=True)


def _empty_missing_names(texts: "dict[str, Coded]") -> None:
    """R writes NA in every empty cell. Where a number or a flag shows that, it is no name either,
    and no answer unless that was graded."""
    coded = [own for name, own in texts.items() if column_named(name).type in (int, float, bool)]
    words = {word for word in NOT_RECORDED if any(word in own.values for own in coded)}
    for name, own in texts.items():
        if name in REQUIRED or column_named(name).type is not str or words.isdisjoint(own.values):
            continue
        is_answer = name.endswith("answer") and "correct" in texts
        grades = texts["correct"].cells() if is_answer else repeat("")
        texts[name] = own.of(
            "" if cell in words and not read_code(grade) else cell
            for cell, grade in zip(own.cells(), grades, strict=False)
        )


def _report(
    field: str, column: str, values: "Coded", rows: Sequence[FileRow], problems: Problems
) -> None:
    required = field in REQUIRED
    wrong = [isinstance(each, CellError) or (required and each is None) for each in values.values]
    if not any(wrong):
        return
    faulty = values.where(wrong).nonzero()[0]
    for at in faulty[:SHOWN]:
        error = values.values[values.codes[at]]
        problems.add(rows[at], column, str(error or f"it is empty; every row needs its {field}."))
    problems.count += len(faulty[SHOWN:])
    if not required:
        problems.advise(_way_out(field, column))


def _way_out(field: str, column: str) -> str:
    if _is_confidence(field):
        return (
            "Confidence is a probability. If the column holds ratings on another scale, "
            f"read it with {option('map', f'{field}_rating={column}')}. "
            f"If it holds percentages, read it with {option('confidence_scale', '100')}."
        )
    if field.startswith(OUTCOME):
        return f"An outcome is a number. For a column of labels, use {option('factor', column)}."
    leave_out = option("map", f"{field}=")
    return f"If that column is not the trial table's {field}, leave it out with {leave_out}."


def _texts(table: FileTable, source: Source, problems: Problems) -> "Coded":
    from tablefiles.by_column import Coded, column_of

    if source.position is not None and not table.is_json:
        return column_of(table, source.position)
    texts = []
    for row in table.rows:
        try:
            cell = source.cell(row)
            texts.append(cell if isinstance(cell, str) else _joined(cell))
        except CellError as error:
            problems.add(row, source.name, str(error))
    return Coded.of(texts)


def _joined(cell: Cell) -> str:
    """JSON may list what the table separates with commas, such as the conditions ticked."""
    return ",".join(map(read_text, cell)) if isinstance(cell, list) else read_text(cell)


def _keeping_errors(read: Callable[[str], object], *, escaped: bool) -> Callable[[str], object]:
    def value_or_error(cell: str) -> object:
        try:
            return read(unescape_cell(cell) if escaped else cell)
        except CellError as error:
            return error.with_traceback(None)

    return value_or_error


def _share_value(
    field: str, values: "dict[str, Coded]", rows: Sequence[FileRow], problems: Problems
) -> None:
    """Give all rows of a cohort or an item its one value, and report those that state another."""
    import numpy as np

    owner = column_named(field).same_for
    if set(values[field].values) == {None}:
        return
    own, owners = values[field].merged(), values[owner].merged()
    stating = own.where(value is not None for value in own.values).nonzero()[0]
    first = np.full(len(owners.values), len(rows))
    np.minimum.at(first, owners.codes[stating], stating)
    shared = [own.values[own.codes[at]] if at < len(rows) else None for at in first.tolist()]
    for at in stating[own.codes[stating] != own.codes[first[owners.codes[stating]]]]:
        whose = owners.codes[at]
        problems.add(
            rows[at],
            field,
            f"{owner} {shown(owners.values[whose])} has {_written(own.values[own.codes[at]])} here "
            f"but {_written(shared[whose])} in {rows[first[whose]].place}. "
            "Give all of its rows the same value.",
        )
    values[field] = owners._replace(values=shared)


def _check_outcomes(trials: TrialTable, rows: Sequence[FileRow], problems: Problems) -> list[str]:
    """Report contradictions, and return notes on what is only doubtful."""
    correct, score = trials.numbers("correct"), trials.numbers("score")
    right = (correct == 1) & (trials.numbers("answerable") != 0)
    unread_but_correct = right & ~trials.equals("status", Status.GIVEN)
    for status in (Status.ABSTAINED, Status.DECLINED):
        gave_none = right & trials.equals("status", status)
        for at in gave_none.nonzero()[0]:
            problems.add(
                rows[at],
                "correct",
                f"the status is {status}, which cannot be correct on an answerable item. "
                "Write 0, or set answerable to 0 if the item has no answer.",
            )
        unread_but_correct &= ~gave_none
    for at in (score == 1 - correct).nonzero()[0]:
        cause = f"it is {score[at]:g}, but correct is {correct[at]:g}. Mend one of them."
        problems.add(rows[at], "score", cause)
    respondents = trials.groups("cohort", "kind", "respondent")
    reasons = trials.coded("excluded")[1]
    for (*_, name), own in respondents.items():
        for at in own[reasons[own] != reasons[own[0]]]:
            problems.add(
                rows[at],
                "excluded",
                f"it differs from {rows[own[0]].place}. A respondent is excluded as a whole: give "
                f"all rows of {shown(name)} the same reason, or delete single trials.",
            )
    notes = case_notes("cohorts", trials.coded("cohort")[0])
    models = Counter(cohort for cohort, kind, _ in respondents if kind is Kind.MODEL)
    if shared := [shown(cohort) for cohort, count in models.items() if count > 1]:
        notes.append(
            f"A model cohort has several respondents, which count as one model: {some(shared)}. "
            "Give different models a cohort each."
        )
    notes += case_notes("dimensions", trials.coded("dimension")[0])
    if doubtful := [rows[at] for at in unread_but_correct.nonzero()[0]]:
        notes.append(f"Marked correct although the status is not 'given': {some_rows(doubtful)}.")
    if not any(map(trials.stores, ("correct", "score", "rating", *trials.named(OUTCOME)))):
        notes.append(
            "No row has a correct, score or rating, so only a study's keys can score them."
        )
    return notes


def _without_duplicates(
    trials: TrialTable, rows: Sequence[FileRow], problems: Problems, notes: list[str]
) -> TrialTable:
    """Keep one of the rows that are identical, and report those that disagree."""
    import numpy as np

    firsts = trials.firsts("cohort", "respondent", "item", "repeat")
    kept = firsts == np.arange(len(trials))
    if kept.all():
        return trials
    copies, again = [], (~kept).nonzero()[0]
    earlier, later = trials.take(firsts[again]), trials.take(again)
    for first, at, original, trial in zip(firsts[again], again, earlier, later, strict=True):
        if not (differing := trial.differences(original)):
            copies.append(rows[at])
            continue
        problems.add(
            rows[at],
            differing[0],
            f"it differs from {rows[first].place}, which is also respondent "
            f"{shown(trial.respondent)} on item {shown(trial.item)}, repeat {trial.repeat}.",
        )
        problems.advise(
            "If an item was answered more than once, number the answers in a column named repeat. "
            "Otherwise delete the row that is wrong."
        )
    if copies:
        notes.append(
            f"Left out as exact duplicates of earlier rows: {some_rows(copies)}. "
            "If they are further answers, number them in a column named repeat."
        )
    return trials.only(kept)


def _written(value: object) -> str:
    return str(int(value)) if isinstance(value, bool) else shown(str(value))


def read_trial_files(
    files: Sequence[File], options: ImportOptions, derive: Derive | None = None
) -> FileResults:
    tables, notes, questions = [], [], []
    mapping = design_columns.full_mapping(options)
    for file in files:
        read = read_trial_file(
            file.open(), file.name, mapping, options.reading, derive, options.confidence_scale
        )
        tables.append(read.rows)
        questions += read.questions
        notes += [f"{file.name}: {note}" if files[1:] else note for note in read.notes]
    return FileResults(TrialTable.joined(tables), notes=notes, questions=questions)


def _is_trial_table(file: File) -> bool:
    header = r"\A(?=.*\bkind\b)(?=.*\bcohort\b)|\"cohort\"\s*:|>cohort<"
    return file.head.startswith("PAR1") or file.shows(header, r"\bkind\b", r"\bitem")


FORMAT = FileFormat(
    "trials",
    "a trial table",
    _is_trial_table,
    read_trial_files,
    priority=1,
    has_confidence_scale=True,
    has_design=True,
)
