"""Grade replies against the current keys, and again when a key changes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from items.batches import batches
from items.models import AnswerKey
from studies.marking import mark_reply
from studies.models import Grade, Reply, Study
from studies.prepared import Prepared
from studies.protocol.steps import Measure

GRADED = (Measure.ANSWER, Measure.GUESS, Measure.CONDITIONS)
_KEY_OF = Prepared(lambda version: AnswerKey.objects.filter(current=True, version=version))

rules_applied = Signal()
"""Sent with `study` once its grades follow the current keys. Receivers apply the verdicts that
beat a rule."""


@dataclass(frozen=True)
class Regrading:
    regraded: int = 0
    changed: int = 0

    def summary(self) -> str:
        return f"{self.regraded:,} stored answer(s) regraded; {self.changed:,} changed grade."


def grade_replies(replies: Sequence[Reply]) -> list[Grade]:
    """Unsaved grades. One without a mark still names its key, so that a later key finds it."""
    attributions = {
        reply.trial_id: reply.value for reply in replies if reply.measure == Measure.ATTRIBUTION
    }
    grades = []
    for batch in batches(reply for reply in replies if reply.measure in GRADED):
        versions = {reply.trial.entry.version_id for reply in batch}
        keys = {row.version_id: row for row in _current_keys(versions)}
        for reply in batch:
            row = keys[reply.trial.entry.version_id]
            mark = mark_reply(row.key, reply.response, attributions.get(reply.trial_id, ""))
            grades.append(
                Grade(
                    trial=reply.trial,
                    measure=reply.measure,
                    key=row,
                    source=Grade.Source.RULE,
                    correct=mark.correct if mark else None,
                    score=mark.score if mark else None,
                )
            )
    return grades


def _current_keys(versions: set[int]) -> Iterable[AnswerKey]:
    if len(versions) == 1:
        return _KEY_OF(*versions)
    return AnswerKey.objects.filter(current=True, version__in=versions)


def regrade(study: Study | None = None) -> Regrading:
    """Grade again whatever was graded against a key that is no longer current. The old grades are
    kept, and imported grades stand. A judge's or a person's verdict lapses with its key.

    Exports call this too: an answer that arrives while its key is being fixed gets the old key.
    """
    stale = Grade.objects.filter(current=True, key__current=False)
    if study:
        stale = stale.filter(trial__block__study=study)
    regraded = changed = 0
    for trial_ids in batches(set(stale.values_list("trial", flat=True))):
        replies = Reply.objects.filter(trial__in=trial_ids).select_related("trial__entry")
        for old, new in _replace(stale.filter(trial__in=trial_ids), grade_replies(list(replies))):
            regraded += old.measure == Measure.ANSWER
            changed += old.measure == Measure.ANSWER and old.score != new.score
    if study:
        rules_applied.send(Study, study=study)
    return Regrading(regraded, changed)


@transaction.atomic
def _replace(stale: QuerySet[Grade], grades: list[Grade]) -> list[tuple[Grade, Grade]]:
    # Under the lock, a grade that another process has just replaced is no longer selected.
    old = {(row.trial_id, row.measure): row for row in stale.select_for_update(of=["self"])}
    pairs = [(old[place], new) for new in grades if (place := (new.trial_id, new.measure)) in old]
    Grade.objects.filter(pk__in=[row.pk for row, _ in pairs]).update(current=False)
    Grade.objects.bulk_create(new for _, new in pairs)
    return pairs
