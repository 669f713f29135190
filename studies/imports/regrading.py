"""Grade imported answers by the study's own keys."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from items.batches import batches
from items.errors import InputError
from items.spec import Grader
from studies.grading import GRADED, grade_replies, insert_grades, regrade, replace_grades
from studies.imports.answers import is_lettered
from studies.keys import study_keys
from studies.marking import mark_reply
from studies.models import Grade, Reply, Study
from studies.protocol.steps import Measure
from studies.trial_row import Status


@dataclass
class Regraded:
    regraded: int = 0
    changed: int = 0
    left: int = 0

    def summary(self) -> str:
        left = (
            f" {self.left:,} keep their imported grade: the study has no key for the item, "
            "or the file did not record the answer."
        )
        return (
            f"{self.regraded:,} imported answer(s) regraded by the study's keys; "
            f"{self.changed:,} changed grade.{left if self.left else ''}"
        )


def grade_ungraded(study: Study, trial_ids: Sequence[int]) -> int:
    """Grade those replies that came without a grade. Returns how many answers got a mark."""
    graded = set(Grade.objects.filter(trial__in=trial_ids).values_list("trial", "measure"))
    replies = [each for each in _gradable(trial_ids) if (each.trial_id, each.measure) not in graded]
    grades = grade_replies(study.pk, replies)
    insert_grades(grades)
    return sum(each.measure == Measure.ANSWER and each.correct is not None for each in grades)


def disagreements(study: Study, trial_ids: Sequence[int]) -> Iterator[str]:
    """The item of each answer whose imported grade is not the one that the study's key gives."""
    stated = dict(
        Grade.objects.filter(
            trial__in=trial_ids, measure=Measure.ANSWER, source=Grade.Source.IMPORTED
        ).values_list("trial", "correct")
    )
    replies = _gradable([trial for trial, correct in stated.items() if correct is not None])
    current = study_keys(study).filter(
        answerable=True, version__in={each.trial.entry.version_id for each in replies}
    )
    # A maths check can take seconds, which is too long for a mere warning.
    keys = {row.version_id: row.key for row in current.exclude(grader=Grader.MATH)}
    for reply in replies:
        version = reply.trial.entry.version
        if reply.measure == Measure.ANSWER and version.pk in keys:
            mark = mark_reply(keys[version.pk], reply.response)
            if mark and mark.correct != stated[reply.trial_id]:
                yield version.item.external_id


def regrade_imported(study: Study) -> Regraded:
    """Put the keys' grades in place of imported ones, which stay in each trial's history."""
    if not study.cohorts.filter(imported=True).exists():
        raise InputError(f"Study {study.slug} has no imported results.")
    standing = Grade.objects.filter(
        trial__block__study=study, current=True, source=Grade.Source.IMPORTED
    )
    result = Regraded()
    for trial_ids in batches(set(standing.values_list("trial", flat=True))):
        old = {(row.trial_id, row.measure): row for row in standing.filter(trial__in=trial_ids)}
        pairs = [
            (old[new.trial_id, new.measure].pk, new)
            for new in grade_replies(study.pk, _gradable(trial_ids))
            if new.correct is not None and (new.trial_id, new.measure) in old
        ]
        for _, new in replace_grades(study, pairs):
            if new and new.measure == Measure.ANSWER:
                result.regraded += 1
                result.changed += _credit(old[new.trial_id, new.measure]) != _credit(new)
    regrade(study)  # with the imported grades gone, a verdict may stand
    result.left = standing.filter(measure=Measure.ANSWER).count()
    return result


def _credit(grade: Grade) -> float | None:
    return grade.correct if grade.score is None else grade.score


def _gradable(trial_ids: Sequence[int]) -> list[Reply]:
    """Many files give a grade but not the answer, and an answer not recorded is not a wrong one."""
    replies = Reply.objects.filter(
        trial__in=trial_ids, measure__in=(*GRADED, Measure.ATTRIBUTION)
    ).exclude(trial__entry__version__digest="")
    return [
        reply
        for reply in replies.select_related("trial__entry__version__item")
        if _is_recorded(reply)
    ]


def _is_recorded(reply: Reply) -> bool:
    if reply.status != Status.GIVEN:
        return True
    options = reply.trial.entry.version.options
    if options and reply.measure in (Measure.ANSWER, Measure.GUESS):
        return is_lettered(reply.value, len(options))
    return bool(reply.value)
