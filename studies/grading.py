"""Grade replies by their study's keys, and keep the stored grades in line with keys and verdicts.

A stored grade can be behind: its check is slow and still pending, or its key or a verdict has
changed since. `regrade` catches up. Readers never wait for it and never write: they ask a
`Gradebook`, which works out in memory what `regrade` would store.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, Any

from django.db import transaction
from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, Value, When
from django.db.models.functions import NullIf
from django.dispatch import Signal
from django.utils import timezone

from items.batches import batches
from items.models import AnswerKey, ItemVersion
from items.spec import Grader
from studies.bulk import NO_UNITS, UNITS, among, in_units, read_columns
from studies.design import lock_study
from studies.jobs.kinds import job, periodic
from studies.jobs.work import Work
from studies.models import Grade, Reply, Study, StudyKey, replies_to
from studies.protocol.fields import ANSWER, ATTRIBUTION, measure_name
from studies.protocol.kinds import FIELDS, field_of, is_slow_to_mark, mark_reply, turns_on_question
from studies.sql import Prepared, Write, insertion
from studies.trial_table.replies import GradeCells
from tablefiles.wording import counted

if TYPE_CHECKING:
    import pyarrow as pa

TRIALS_AT_ONCE = 500
SWEEP_SECONDS = 60
_NEWEST_REPLIES = 10_000
_COLUMNS = ("trial", "measure", "key", "source", "correct", "score", "pending")
_STANDING = ("trial", "measure", "correct", "score", "source")
_KEY_OF = Prepared(
    lambda study, version: AnswerKey.objects.filter(uses__study=study, uses__version=version)
)

Replacement = tuple[int | None, Grade | None]
"""The id of a current grade, and the unsaved grade that takes its place. Either may be missing."""

rules_applied = Signal()
"""Sent with `study` once its stored grades follow its keys. Receivers store the verdicts that beat
a rule."""

verdicts_wanted = Signal()
"""Sent with `study` by a reader. Receivers write nothing, and return the grades that they would
store on `rules_applied`."""


@dataclass(frozen=True)
class Regrading:
    """Counted in answers."""

    regraded: int = 0
    changed: int = 0
    left: int = 0  # to the background

    def __add__(self, other: "Regrading") -> "Regrading":
        return Regrading(
            self.regraded + other.regraded, self.changed + other.changed, self.left + other.left
        )

    def summary(self) -> str:
        done = (
            f"{counted(self.regraded, 'stored answer')} regraded; {self.changed:,} changed grade."
        )
        if not self.left:
            return done
        rest = (
            f"Regrading of {counted(self.left, 'stored answer')} goes on in the background. "
            "Reports and exports use the new key already."
        )
        return f"{done} {rest}" if self.regraded else rest


def grade_replies(study_id: int, replies: Sequence[Reply], *, defer: bool = False) -> list[Grade]:
    """Unsaved grades. With `defer`, one whose check could be slow is left pending."""
    versions = {reply.trial.entry.version_id for reply in replies if _is_graded(reply)}
    keys: list[AnswerKey] = []
    for batch in batches(versions):
        keys += (
            _KEY_OF(study_id, batch[0])
            if len(batch) == 1
            else AnswerKey.objects.filter(uses__study=study_id, uses__version__in=batch)
        )
    return _grade_by(keys, replies, defer=defer)


def _grade_by(keys: Iterable[AnswerKey], replies: Sequence[Reply], *, defer: bool) -> list[Grade]:
    """A grade without a mark still names its key, so that a later key finds it."""
    by_version = {row.version_id: (row.pk, row.key) for row in keys}
    values = {(reply.trial_id, reply.measure): reply.value for reply in replies}
    mark_once, question_of = cache(mark_reply), cache(_question_of)
    grades = []
    for reply in replies:
        field = field_of(reply.measure)
        if not (field and field.grading):
            continue
        version_id, response = reply.trial.entry.version_id, reply.response
        key_id, key = by_version[version_id]
        grade = Grade(
            trial_id=reply.trial_id, measure=reply.measure, key_id=key_id, source=Grade.Source.RULE
        )
        attribution = values.get((reply.trial_id, measure_name(field.step_id, ATTRIBUTION)), "")
        if defer and is_slow_to_mark(key, response):
            grade.pending = True
        else:
            question = question_of(version_id) if turns_on_question(key, response) else ""
            if mark := mark_once(key, response, attribution, question):
                grade.correct, grade.score = mark.correct, mark.score
        grades.append(grade)
    return grades


def _question_of(version_id: int) -> str:
    return ItemVersion.objects.get(pk=version_id).question


def _is_graded(reply: Reply) -> bool:
    field = field_of(reply.measure)
    return field is not None and field.grading is not None


def replies_to_grade(trial_ids: Sequence[int]) -> QuerySet[Reply]:
    """Those that have a grade, and the attributions that a grade may depend on."""
    graded = [name for name, field in FIELDS.items() if field.grading]
    return Reply.objects.filter(replies_to([*graded, ATTRIBUTION]), trial__in=trial_ids)


def grade_insertion(grades: Iterable[Grade]) -> Write:
    """For replies that have no current grade."""
    rows = [
        (g.trial_id, str(g.measure), g.key_id, str(g.source), g.correct, g.score, g.pending)
        for g in grades
    ]
    return insertion(Grade, _COLUMNS, rows, current=True, created_at=timezone.now())


def replace_grades(study: Study, replacements: Iterable[Replacement]) -> list[Replacement]:
    """The one way to change a stored grade, which stays in its trial's history. Returns the
    replacements that were made: a grade that was replaced or erased meanwhile is left alone.

    Each batch is one short transaction under the study's lock, so grade before calling this."""
    made: list[Replacement] = []
    for batch in batches(replacements):
        with transaction.atomic():
            lock_study(study)
            old = Grade.objects.filter(pk__in=[pk for pk, _ in batch if pk], current=True)
            standing = set(old.values_list("pk", flat=True))
            old.filter(pending=True).delete()  # it never was a grade
            old.update(current=False)
            batch = [(pk, new) for pk, new in batch if pk is None or pk in standing]
            grade_insertion(new for _, new in batch if new).run()
        made += batch
    return made


def replace_outdated(
    study: Study,
    outdated: QuerySet[Grade],
    trial_ids: Sequence[int],
    grade: Callable[[Sequence[int]], list[Grade]],
) -> Regrading:
    """Replace these trials' outdated grades by those that `grade` gives them."""
    # Before the replies: if one is read anew in between, its grade is no longer current.
    stored = outdated.filter(trial__in=trial_ids)
    old = {
        (trial, measure): (pk, correct if score is None else score)
        for trial, measure, pk, correct, score in stored.values_list(
            "trial", "measure", "pk", "correct", "score"
        )
    }
    pairs = [(old[place][0], new) for new in grade(trial_ids) if (place := _place(new)) in old]
    answers = [new for _, new in replace_grades(study, pairs) if new and new.measure == ANSWER]
    marked = [new for new in answers if not new.pending]
    changed = sum(new.score != old[_place(new)][1] for new in marked)
    return Regrading(len(marked), changed, len(answers) - len(marked))


def grades_behind(study: Study) -> QuerySet[Grade]:
    """Those that are pending, or were given by another key. Imported grades have none."""
    by_own_key = Exists(StudyKey.objects.filter(study=study, key=OuterRef("key")))
    grades = Grade.objects.filter(trial__block__study=study, current=True, key__isnull=False)
    return grades.filter(Q(pending=True) | ~by_own_key)


def trials_behind(study: Study, **of_grades: object) -> QuerySet[Grade, int]:
    """The ids of those with a grade that is behind. Asked in two parts, each has an index."""
    revisions = AnswerKey.objects.filter(version__in=study.keys.values("version"))
    others = revisions.filter(~Exists(study.keys.filter(key=OuterRef("pk"))))
    grades = Grade.objects.filter(trial__block__study=study, current=True, **of_grades)
    trials = grades.values_list("trial", flat=True)
    return trials.filter(pending=True).union(trials.filter(key__in=others))


def regrade(
    study: Study, *, defer: bool = False, stopping: Callable[[], bool] = lambda: False
) -> Regrading:
    """Store the grades that stand. A judge's or a person's verdict lapses with its key.
    With `defer`, a check that could be slow is left pending."""

    def grade(trial_ids: Sequence[int]) -> list[Grade]:
        return grade_replies(study.pk, _replies_of(trial_ids), defer=defer)

    total, behind = Regrading(), grades_behind(study)
    for trial_ids in batches(sorted(trials_behind(study)), TRIALS_AT_ONCE):
        if stopping():
            return total
        total += replace_outdated(study, behind, trial_ids, grade)
    rules_applied.send(Study, study=study)
    return total


def apply_current_rules(study: Study) -> Regrading:
    """Replace the grades of typed answers that an earlier version's rules gave otherwise."""
    ruled = Grade.objects.filter(
        trial__block__study=study,
        current=True,
        pending=False,
        source=Grade.Source.RULE,
        key__grader__in=(Grader.NUMBER, Grader.MATH, Grader.TEXT, Grader.SET_F1),
    )
    changed = 0
    for trial_ids in batches(sorted(set(ruled.values_list("trial", flat=True))), TRIALS_AT_ONCE):
        old = {_place(grade): grade for grade in ruled.filter(trial__in=trial_ids)}
        differing = [
            (was.pk, new)
            for new in grade_replies(study.pk, _replies_of(trial_ids))
            if (was := old.get(_place(new))) and was.key_id == new.key_id and was.score != new.score
        ]
        changed += len(replace_grades(study, differing))
    return Regrading(changed, changed)


@job("grading", at_once=4)  # so that one study's slow checks hold up no other's
def regrade_in_background(work: Work) -> None:
    assert work.job.study is not None
    regrade(work.job.study, stopping=lambda: work.stopping)


def regrade_soon(study: Study) -> None:
    """Outside the caller's transaction, which must never wait for the job's row."""
    transaction.on_commit(lambda: regrade_in_background.enqueue(study.pk, study=study), robust=True)


@periodic(seconds=SWEEP_SECONDS)
def regrade_lately_answered() -> None:
    """A new answer may have met a key's fix, or have a verdict already. And a process may have died
    between storing a pending grade and asking for it."""
    since = timezone.now() - timedelta(seconds=1.5 * SWEEP_SECONDS)
    newest = Reply.objects.order_by("-pk").values("pk")[:_NEWEST_REPLIES]
    answered = Reply.objects.filter(pk__in=newest, created_at__gte=since)
    study_ids = {
        study_id
        for rows in (answered, Grade.objects.filter(pending=True))
        for study_id in rows.values_list("trial__block__study", flat=True).distinct()
    }
    for study in Study.objects.filter(pk__in=study_ids):
        regrade_soon(study)


class Gradebook:
    """The grades that stand in a study, by the keys and verdicts that it has at this moment."""

    def __init__(self, study: Study) -> None:
        self.key_ids = set(study.keys.values_list("key", flat=True))
        received: list[tuple[object, Any]] = [*verdicts_wanted.send(Study, study=study)]
        self._verdicts = {_place(grade): grade for _, grades in received for grade in grades}

    @property
    def trials_with_verdicts(self) -> list[int]:
        """Those in which a verdict stands that is not stored yet."""
        return [trial for trial, _ in self._verdicts]

    def of(self, trials: Q) -> dict[int, dict[str, GradeCells]]:
        """By trial and measure. `trials` chooses among the study's, as in `Q(trial__in=ids)`."""
        return self.with_sources(trials)[0]

    def with_sources(self, trials: Q) -> tuple[dict[int, dict[str, GradeCells]], dict[int, str]]:
        """Also, by trial, the `Grade.Source` of the answer's grade, unless it was imported."""
        found: dict[int, dict[str, GradeCells]] = defaultdict(dict)
        behind: dict[int, list[str]] = defaultdict(list)
        sources = {}
        stored = Grade.objects.filter(trials, current=True).values_list(
            "trial", "measure", "correct", "score", "source", "key", "pending"
        )
        for trial, measure, correct, score, source, key_id, pending in stored:
            imported = source == Grade.Source.IMPORTED
            if verdict := self._verdicts.get((trial, measure)):
                found[trial][measure], source = (verdict.correct, verdict.score), verdict.source
            elif pending or (key_id and key_id not in self.key_ids):
                behind[trial].append(measure)
                source = Grade.Source.RULE
            else:
                found[trial][measure] = (correct, score)
            if measure == ANSWER and not imported:
                sources[trial] = str(source)
        for trial_ids in batches(behind):
            for grade in self._work_out(_replies_of(trial_ids)):
                if grade.measure in behind[grade.trial_id]:
                    found[grade.trial_id][grade.measure] = (grade.correct, grade.score)
        return found, sources

    def count_answers(self, trials: Q, *by: str) -> Counter[tuple[Any, ...]]:
        """How many of these trials' answers have each grade. A key holds the values of the grade's
        fields `by`, and then whether it is correct."""
        by_former_key = Q(key__isnull=False) & ~among("key", [*self.key_ids])
        unsettled = Q(pending=True) | by_former_key
        if self._verdicts:
            unsettled |= among("trial", [*set(self.trials_with_verdicts)])
        stored = Grade.objects.filter(trials, current=True, measure=ANSWER)
        groups = stored.values_list(Case(When(unsettled, "trial")), *by, "correct")
        counts: Counter[tuple[Any, ...]] = Counter()
        alone = {}
        for trial, *key, number in groups.annotate(number=Count("*")):
            if trial is None:
                counts[tuple(key)] += number
            else:
                alone[trial] = key[:-1]
        for batch in batches(alone):
            for trial, grades in self.of(Q(trial__in=batch, measure=ANSWER)).items():
                counts[*alone[trial], grades.get(ANSWER, (None, None))[0]] += 1
        return counts

    def by_column(self, trial_ids: Sequence[int]) -> "pa.Table":
        """A row for each grade of these trials, with its trial, measure, correct, score and source.
        Only an answer's source is certain, and that of an imported grade is empty."""
        import pyarrow as pa
        from pyarrow import compute

        stored = Grade.objects.filter(among("trial", trial_ids), current=True).annotate(
            units=in_units("score"),
            named=NullIf("source", Value(Grade.Source.IMPORTED.value)),
        )
        read = read_columns(
            stored, trial=int, measure=str, correct=int, units=int, named=str, key=int, pending=int
        )
        former = pa.array({*read["key"].unique().to_pylist()} - self.key_ids - {None}, pa.int64())
        unsettled = set(self.trials_with_verdicts).intersection(trial_ids)
        for flags in (
            read["pending"].cast("bool"),
            compute.is_in(read["key"], former),
            compute.equal(read["units"], NO_UNITS),
        ):
            unsettled.update(read["trial"].filter(flags).to_pylist())
        score = compute.divide(read["units"].cast("float64", safe=False), float(UNITS))
        columns = [read["trial"], read["measure"], read["correct"].cast("bool"), score]
        grades = pa.table([*columns, read["named"]], _STANDING)
        if not unsettled:
            return grades
        found, sources = self.with_sources(among("trial", [*unsettled]))
        worked_out = [
            dict(zip(_STANDING, (trial, measure, *grade, sources.get(trial, "")), strict=True))
            for trial, own in found.items()
            for measure, grade in own.items()
        ]
        settled = grades.filter(compute.invert(compute.is_in(read["trial"], pa.array(unsettled))))
        return pa.concat_tables([settled, pa.Table.from_pylist(worked_out, grades.schema)])

    def _work_out(self, replies: list[Reply]) -> list[Grade]:
        versions = {reply.trial.entry.version_id for reply in replies}
        revisions = AnswerKey.objects.filter(version__in=versions)
        keys = {row.version_id: row for row in revisions if row.pk in self.key_ids}
        keyed = [reply for reply in replies if reply.trial.entry.version_id in keys]
        return _grade_by(keys.values(), keyed, defer=False)


def _replies_of(trial_ids: Sequence[int]) -> list[Reply]:
    replies = replies_to_grade(trial_ids)
    needed = ("measure", "status", "value", "trial__entry__version")
    return list(replies.select_related("trial__entry").only(*needed))


def _place(grade: Grade) -> tuple[int, str]:
    return grade.trial_id, str(grade.measure)
