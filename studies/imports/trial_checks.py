"""What must hold across the cells and rows of a trial table."""

from collections import Counter
from typing import Any

from items.readers.cells import Row, shown
from items.readers.problems import Problems, case_notes, some, some_rows
from studies.trial_row import COLUMNS, Kind, Status, TrialRow

_OWNERS = {
    "kind": "cohort",
    "origin": "cohort",
    "dimension": "item",
    "function": "item",
    "scoring": "item",
    "role": "item",
    "answerable": "item",
    "out_of_reach": "item",
}


def share_values(values: dict[str, list[Any]], rows: list[Row], problems: Problems) -> None:
    """Give all rows of a cohort or an item its one value, and report those that state another."""
    for field, owner in _OWNERS.items():
        if field not in values:
            continue
        first: dict[str, tuple[object, Row]] = {}
        for row, name, value in zip(rows, values[owner], values[field], strict=True):
            if value is None:
                continue
            stated, stated_row = first.setdefault(name, (value, row))
            if value != stated:
                problems.add(
                    row,
                    field,
                    f"{owner} {shown(name)} has {_written(value)} here but {_written(stated)} in "
                    f"{stated_row.place}. Give all of its rows the same value.",
                )
        values[field] = [first[name][0] if name in first else None for name in values[owner]]


def check_outcomes(trials: list[TrialRow], rows: list[Row], problems: Problems) -> list[str]:
    """Report contradictions, and return notes on what is only doubtful."""
    unread_but_correct = []
    respondents: dict[tuple[str, str], tuple[TrialRow, Row]] = {}
    for trial, row in zip(trials, rows, strict=True):
        if trial.correct and trial.answerable is not False:
            if trial.status in (Status.ABSTAINED, Status.DECLINED):
                problems.add(
                    row,
                    "correct",
                    f"the status is {trial.status}, which cannot be correct on an answerable item. "
                    "Write 0, or set answerable to 0 if the item has no answer.",
                )
            elif trial.status is not Status.GIVEN:
                unread_but_correct.append(row)
        if trial.correct is not None and trial.score == (0 if trial.correct else 1):
            cause = f"it is {trial.score:g}, but correct is {trial.correct:d}. Mend one of them."
            problems.add(row, "score", cause)
        first, first_row = respondents.setdefault((trial.cohort, trial.respondent), (trial, row))
        if trial.excluded != first.excluded:
            problems.add(
                row,
                "excluded",
                f"it differs from {first_row.place}. A respondent is excluded as a whole: give "
                f"all rows of {shown(trial.respondent)} the same reason, or delete single trials.",
            )
    notes = _cohort_notes([trial for trial, _ in respondents.values()])
    notes += case_notes("dimensions", (trial.dimension for trial in trials))
    if unread_but_correct:
        notes.append(
            f"Marked correct although the status is not 'given': {some_rows(unread_but_correct)}."
        )
    if not any(_has_outcome(trial) for trial in trials):
        notes.append("No row has a value for correct, score or rating, so nothing can be scored.")
    return notes


def drop_duplicates(
    trials: list[TrialRow], rows: list[Row], problems: Problems, notes: list[str]
) -> list[TrialRow]:
    """Keep one of the rows that are identical, and report those that disagree."""
    kept: dict[tuple[str, str, str, int], tuple[TrialRow, Row]] = {}
    copies = []
    for trial, row in zip(trials, rows, strict=True):
        identity = (trial.cohort, trial.respondent, trial.item, trial.repeat)
        first, first_row = kept.setdefault(identity, (trial, row))
        if first is trial:
            continue
        if first == trial:
            copies.append(row)
            continue
        problems.add(
            row,
            next(name for name in COLUMNS if getattr(trial, name) != getattr(first, name)),
            f"it differs from {first_row.place}, which is also respondent "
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
    return [trial for trial, _ in kept.values()]


def _has_outcome(trial: TrialRow) -> bool:
    return any(value is not None for value in (trial.correct, trial.score, trial.rating))


def _cohort_notes(respondents: list[TrialRow]) -> list[str]:
    models = Counter(trial.cohort for trial in respondents if trial.kind is Kind.MODEL)
    notes = case_notes("cohorts", (trial.cohort for trial in respondents))
    if shared := [shown(cohort) for cohort, count in models.items() if count > 1]:
        notes.append(
            f"A model cohort has several respondents, which count as one model: {some(shared)}. "
            "Give different models a cohort each."
        )
    return notes


def _written(value: object) -> str:
    return str(int(value)) if isinstance(value, bool) else shown(str(value))
