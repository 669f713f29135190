"""A study's free answers, item by item, with every verdict that each distinct text has."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from typing import NamedTuple

from django.db.models import Case, Count, F, QuerySet, When
from django.db.models.lookups import Exact

from items.batches import batches
from items.models import AnswerKey, ItemVersion, Media, SetEntry
from items.spec import Grader, Key, Role
from model_runs.judging.models import Appointment, Judge, JudgeCall, ManualVerdict
from model_runs.models import ATTEMPTS
from studies.bulk import Joined
from studies.keys import study_keys
from studies.models import Grade, Reply, Study, replies_to
from studies.protocol.fields import ANSWER, Response
from studies.protocol.kinds import FIELDS, mark_reply, turns_on_question
from studies.trial_table.values import Kind, Status

FREE_ANSWERS = replies_to(
    name for name, asked in FIELDS.items() if asked.is_answer and asked.grading
)
ITEMS_AT_ONCE = 300
_FREE_GRADERS = (Grader.TEXT, Grader.NUMBER, Grader.MATH)  # a set earns partial credit instead
_VERDICTS: dict[str, bool] = {JudgeCall.Reading.CORRECT: True, JudgeCall.Reading.INCORRECT: False}


class Obstacle(Enum):
    """Why an item stays with the rule."""

    IMPORTED = "with imported grades, which stand"
    UNSEEN = "with an image or a sound, which the judge is not given"
    WITHHELD = "with an answer from a person who has not permitted a model judge"
    UNREADABLE = "with an answer on which the judge twice gave no readable verdict"
    WAITING = "with an answer that the judge has not seen yet"


class StoredGrades(NamedTuple):
    """The current grades of some replies, which are alike."""

    measure: str
    source: str
    correct: bool | None
    behind: bool  # pending, or given by a key that the study no longer uses
    joined_ids: str
    joined_trials: str

    @property
    def ids(self) -> Iterator[tuple[int, int]]:
        """Of each grade and its trial."""
        columns = (map(int, each.split(",")) for each in (self.joined_ids, self.joined_trials))
        return zip(*columns, strict=True)


@dataclass(slots=True)
class FreeAnswer:
    """One text, whoever gave it. None is "no verdict"."""

    key_id: int
    key: Key
    text: str
    digest: str
    counted: int = 0  # how often it was given by respondents who are not excluded
    sendable: bool = False
    ruled: bool = False  # whether `ruling` is known
    ruling: bool | None = None
    judge: bool | None = None
    manual: bool | None = None
    failures: int = 0  # unreadable verdicts
    grades: list[StoredGrades] = field(default_factory=list)  # only if they were asked for

    @property
    def rule(self) -> bool | None:
        """The rule's stored grade. While there is none, it is worked out."""
        if not self.ruled:
            response, question = Response(ANSWER, self.text), ""
            if turns_on_question(self.key, response):
                question = ItemVersion.objects.get(keys=self.key_id).question
            mark = mark_reply(self.key, response, question=question)
            self.ruled, self.ruling = True, mark.correct if mark else None
        return self.ruling

    @property
    def unreadable(self) -> bool:
        return self.judge is None and self.failures >= ATTEMPTS


@dataclass
class FreeItem:
    key_id: int
    answers: list[FreeAnswer]
    imported: bool
    has_media: bool = False

    @property
    def counted(self) -> list[FreeAnswer]:
        return [answer for answer in self.answers if answer.counted]

    @property
    def obstacle(self) -> Obstacle | None:
        """The judge grades an item for everyone or for no one."""
        unjudged = [answer for answer in self.counted if answer.judge is None]
        if self.imported:
            return Obstacle.IMPORTED
        if self.has_media:
            return Obstacle.UNSEEN
        if any(not answer.sendable for answer in unjudged):
            return Obstacle.WITHHELD
        if any(answer.unreadable for answer in unjudged):
            return Obstacle.UNREADABLE
        return Obstacle.WAITING if unjudged else None

    @property
    def to_judge(self) -> list[FreeAnswer]:
        """Nothing is bought for an item that has to stay with the rule."""
        if self.obstacle is not Obstacle.WAITING:
            return []
        return [answer for answer in self.counted if answer.judge is None]


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def appointment_of(study: Study) -> Appointment | None:
    return Appointment.objects.filter(study=study).select_related("judge", "study").first()


def judge_of(study: Study) -> Judge | None:
    return Judge.objects.filter(appointments__study=study).first()


def free_keys(study: Study) -> QuerySet[AnswerKey]:
    """The study's keys of the scored items whose answer is typed, and is right or wrong."""
    scored = SetEntry.objects.filter(item_set__in=study.blocks.values("item_set"), role=Role.SCORED)
    # A CASE keeps PostgreSQL from making this one join, which can take minutes on stale statistics.
    is_scored = Case(When(version__in=scored.values("version"), then=True), default=False)
    typed = study_keys(study).filter(answerable=True, grader__in=_FREE_GRADERS)
    return typed.filter(is_scored)


def free_items(
    study: Study,
    judge: Judge | None,
    key_ids: Iterable[int] | None = None,
    *,
    with_grades: bool = False,
) -> Iterator[FreeItem]:
    """The items that have answers, of all free keys or of these."""
    if key_ids is None:
        key_ids = free_keys(study).order_by("pk").values_list("pk", flat=True)
    cohorts = list(study.cohorts.filter(imported=True).values_list("pk", flat=True))
    any_media = cache(Media.objects.filter(bank__sets__blocks__study=study).exists)
    for batch in batches(key_ids, ITEMS_AT_ONCE):
        unseen = _keys_with_media(batch) if any_media() else set()
        texts = _answers(study, batch, with_grades)
        imported = _imported_keys(cohorts, batch) if cohorts else set()
        _add_verdicts(
            {(each.key_id, each.digest): each for of in texts.values() for each in of.values()},
            study,
            judge,
        )
        for key_id, answers in texts.items():
            yield FreeItem(key_id, list(answers.values()), key_id in imported, key_id in unseen)


def texts_given(study: Study, key_ids: Collection[int]) -> set[tuple[int, str]]:
    """The study's stored answers to these keys' items, by key and digest."""
    replies = Reply.objects.filter(
        FREE_ANSWERS, trial__entry__version__keys__in=key_ids
    ).values_list("trial__entry__version__keys", "value", "trial__block__study")
    return {
        (key_id, digest_of(text))
        for key_id, text, study_id in replies.distinct()
        if study_id == study.pk
    }


def _given(versions: Collection[int], **conditions: object) -> QuerySet[Reply]:
    """The answers that were given to these items where they are scored, each joined to its grades.
    With the entries' ids in the query, the database leaves other trials out before it joins."""
    scored = SetEntry.objects.filter(version__in=versions, role=Role.SCORED)
    return Reply.objects.filter(
        FREE_ANSWERS,
        trial__entry__in=list(scored.values_list("pk", flat=True)),
        status=Status.GIVEN,
        trial__respondent__preview=False,
        trial__grades__measure=F("measure"),
        **conditions,
    )


def _answers(
    study: Study, key_ids: list[int], with_grades: bool
) -> dict[int, dict[str, FreeAnswer]]:
    keys = {row.version_id: (row.pk, row.key) for row in AnswerKey.objects.filter(pk__in=key_ids)}
    version_of = dict(AnswerKey.objects.filter(version__in=keys).values_list("pk", "version"))
    groups = _given(keys, trial__grades__key__in=version_of).values_list(
        *(f"trial__grades__{name}" for name in ("key", "correct", "pending", "current", "source")),
        *(f"trial__respondent__{name}" for name in ("cohort", "may_judge")),
        Exact(F("trial__respondent__excluded"), ""),
        "value",
        "measure",
    )
    listed = {"ids": "trial__grades", "trials": "trial"} if with_grades else {}
    rows = groups.annotate(
        times=Count("*"), **{name: Joined(field, separator=",") for name, field in listed.items()}
    )
    no_people = {each.pk: each.kind == Kind.MODEL or each.simulated for each in study.cohorts.all()}
    found: dict[int, dict[str, FreeAnswer]] = {}
    # The study is tested here: in the query, SQLite would walk all its trials for every batch.
    for graded_by, correct, pending, current, source, cohort, *rest in rows:
        if cohort not in no_people:
            continue
        may_judge, counts, text, measure, times, *ids = rest
        key_id, key = keys[version_of[graded_by]]
        behind, answers = pending or graded_by != key_id, found.setdefault(key_id, {})
        if (answer := answers.get(text)) is None:
            answer = answers[text] = FreeAnswer(key_id, key, text, digest_of(text))
        if answer.ruling is None and source == Grade.Source.RULE and not behind:
            answer.ruled, answer.ruling = True, correct
        if current and with_grades:
            answer.grades.append(StoredGrades(measure, source, correct, behind, *ids))
        if current and counts:
            answer.counted += times
            answer.sendable |= bool(no_people[cohort] or may_judge)
    return found


def _keys_with_media(key_ids: list[int]) -> set[int]:
    keys = AnswerKey.objects.filter(pk__in=key_ids).select_related("version")
    return {key.pk for key in keys if key.version.stimulus.media}


def _imported_keys(cohort_ids: list[int], key_ids: list[int]) -> set[int]:
    key_of = dict(AnswerKey.objects.filter(pk__in=key_ids).values_list("version", "pk"))
    counted = _given(key_of, trial__respondent__excluded="")
    rows = counted.values_list("trial__entry__version", "trial__respondent__cohort")
    return {key_of[version] for version, cohort_id in rows.distinct() if cohort_id in cohort_ids}


def _add_verdicts(
    answers: dict[tuple[int, str], FreeAnswer], study: Study, judge: Judge | None
) -> None:
    key_ids = {key_id for key_id, _ in answers}
    manual = ManualVerdict.objects.filter(study=study, current=True, key__in=key_ids)
    for key_id, digest, correct in manual.values_list("key", "digest", "correct"):
        if answer := answers.get((key_id, digest)):
            answer.manual = correct
    if judge is None:
        return
    calls = judge.calls.filter(study=study, key__in=key_ids)
    for key_id, digest, reading in calls.values_list("key", "digest", "reading"):
        if answer := answers.get((key_id, digest)):
            answer.judge = _VERDICTS.get(reading, answer.judge)
            answer.failures += reading == JudgeCall.Reading.UNREADABLE
