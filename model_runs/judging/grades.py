"""Make each free answer's grade the one that stands: manual, else judge, else rule. Delete
the verdicts on texts that were erased."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, Max

from items.batches import batches
from model_runs.judging.answers import (
    ITEMS_AT_ONCE,
    FreeItem,
    StoredGrades,
    appointment_of,
    digest_of,
    free_items,
    judge_of,
    texts_given,
)
from model_runs.judging.models import Appointment, Judge, JudgeCall, ManualVerdict
from studies.grading import replace_grades
from studies.models import Grade, Respondent, Study


class _Change(NamedTuple):
    old_id: int
    behind: bool  # the old grade is
    new: Grade


def unstored_verdicts(study: Study, **signal: object) -> list[Grade]:
    """The grades that stand and are not stored yet. Reads the answers only if any can be."""
    appointment = appointment_of(study)
    if appointment and appointment.settled == _state(study, appointment.judge):
        return []
    return [each.new for each in _changes(study, appointment.judge if appointment else None)]


def apply_verdicts(study: Study, **signal: object) -> None:
    """Store them, and note that readers need not look until something else happens."""
    appointment = appointment_of(study)
    if appointment is None:
        _store(study, _changes(study, None))
        return
    # Taken first, so that whatever happens during the reading makes the next call read again.
    state = _state(study, appointment.judge)
    if state == appointment.settled:
        return
    changes = _changes(study, appointment.judge)
    if _store(study, changes):
        state = _state(study, appointment.judge)
        changes = _changes(study, appointment.judge)
    if not changes:
        Appointment.objects.filter(pk=appointment.pk).update(settled=state)


def settle(study: Study, key_ids: Iterable[int]) -> None:
    """Store the grades that these items need."""
    _store(study, _changes(study, judge_of(study), key_ids))


def forget_erased(study: Study, **signal: object) -> None:
    """Now, so that it is part of the erasure; and after it, for a call stored meanwhile."""
    forget_verdicts(study)
    transaction.on_commit(partial(forget_verdicts, study))


def forget_verdicts(study: Study, key_ids: set[int] | None = None) -> None:
    """A call holds the answer's text, so a verdict stays only while a reply has that text too."""
    for table in (JudgeCall, ManualVerdict):
        rows = table.objects.filter(study=study)
        chosen = set(rows.values_list("key", flat=True)) if key_ids is None else key_ids
        for keys in batches(chosen, ITEMS_AT_ONCE):
            verdicts = list(rows.filter(key__in=keys).values_list("pk", "key", "digest"))
            given = texts_given(study, keys) if verdicts else set()
            for batch in batches(pk for pk, key, digest in verdicts if (key, digest) not in given):
                rows.filter(pk__in=batch).delete()


def _store(study: Study, changes: list[_Change]) -> bool:
    """A grade that is behind waits for the rule's, which reports compare the verdicts with."""
    return bool(replace_grades(study, ((old, new) for old, behind, new in changes if not behind)))


def _state(study: Study, judge: Judge) -> str:
    """A digest of all that decides which grades stand. Rows of these tables are added or erased
    but not rewritten, so their count and their last id show any change."""
    tables = (
        Grade.objects.filter(trial__block__study=study),
        study.keys.all(),
        judge.calls.filter(study=study).exclude(reading=""),
        ManualVerdict.objects.filter(study=study),
    )
    excluded = Respondent.objects.filter(cohort__study=study).exclude(excluded="")
    sizes = [rows.aggregate(Count("pk"), Max("pk")) for rows in tables]
    return digest_of(repr((judge.pk, sizes, sorted(excluded.values_list("pk", flat=True)))))


def _changes(
    study: Study, judge: Judge | None, key_ids: Iterable[int] | None = None
) -> list[_Change]:
    if key_ids is None and judge is None:
        key_ids = _keys_with_verdicts(study)
    items = free_items(study, judge, key_ids, with_grades=True)
    return [change for item in items for change in _changes_of(item)]


def _keys_with_verdicts(study: Study) -> set[int]:
    """Without a judge, only these items can need a change."""
    manual = ManualVerdict.objects.filter(study=study, key__uses__study=study)
    judged = Grade.objects.filter(
        trial__block__study=study, current=True, source=Grade.Source.JUDGE, key__uses__study=study
    )
    return {*manual.values_list("key", flat=True), *judged.values_list("key", flat=True).distinct()}


def _changes_of(item: FreeItem) -> Iterator[_Change]:
    judged = item.obstacle is None
    for answer in item.answers:
        if answer.manual is not None:
            source, verdict = Grade.Source.MANUAL, answer.manual
        elif judged and answer.judge is not None:
            source, verdict = Grade.Source.JUDGE, answer.judge
        else:
            for old in answer.grades:
                if old.source != Grade.Source.RULE and not old.behind:
                    yield from _replacing(old, item, Grade.Source.RULE, answer.rule)
            continue
        for old in answer.grades:
            if old.behind or (old.source, old.correct) != (source, verdict):
                yield from _replacing(old, item, source, verdict)


def _replacing(
    old: StoredGrades, item: FreeItem, source: Grade.Source, correct: bool | None
) -> Iterator[_Change]:
    for pk, trial_id in old.ids:
        new = Grade(
            trial_id=trial_id,
            measure=old.measure,
            key_id=item.key_id,
            source=source,
            correct=correct,
            score=None if correct is None else float(correct),
        )
        yield _Change(pk, old.behind, new)
