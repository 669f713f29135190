"""Grading by hand: which answers wait, and recording a person's verdict."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from model_runs.judging.answers import FreeAnswer, free_items, free_keys, judge_of
from model_runs.judging.grades import settle
from model_runs.judging.models import ManualVerdict
from model_runs.judging.notes import SAMPLE_SIZE, place_of, shuffled
from studies.design import lock_study
from studies.models import Study
from tablefiles.errors import InputError

LOOK_AHEAD = 20


class Queue(StrEnum):
    SAMPLE = "sample"
    DISAGREEMENTS = "disagreements"
    UNGRADED = "ungraded"
    ALL = "all"


@dataclass(frozen=True)
class Card:
    answer: FreeAnswer
    left: int
    total: int


def members(queue: Queue, shuffle: list[FreeAnswer]) -> list[FreeAnswer]:
    """In the shuffle's order, whether or not they have a manual verdict yet."""
    match queue:
        case Queue.SAMPLE:
            return shuffle[:SAMPLE_SIZE]
        case Queue.DISAGREEMENTS:
            return [each for each in shuffle if {each.judge, each.rule} == {True, False}]
        case Queue.UNGRADED:
            return [each for each in shuffle if each.rule is None or each.unreadable]
        case Queue.ALL:
            return shuffle


def next_card(study: Study, queue: Queue, after: str, memory: dict[str, Any]) -> Card | None:
    """The first waiting answer past a place in the shuffle; at the end, the first one skipped.
    Ordering a large study takes seconds, so the next few places are kept in `memory`."""
    if after and memory.get("queue") == [study.pk, queue]:
        ahead = memory["ahead"]
        key_ids = free_keys(study).filter(pk__in=ahead.values()).values_list("pk", flat=True)
        near = shuffled(study, free_items(study, None, key_ids))
        waiting = [each for each in near if each.manual is None and place_of(study, each) in ahead]
        if onward := _past(study, waiting, after):
            return Card(onward[0], memory["others"] + len(waiting), memory["total"])

    answers = members(queue, shuffled(study, free_items(study, judge_of(study))))
    waiting = [answer for answer in answers if answer.manual is None]
    onward = (_past(study, waiting, after) or waiting)[:LOOK_AHEAD]
    memory.update(
        queue=[study.pk, queue],
        ahead={place_of(study, each): each.key_id for each in onward},
        others=len(waiting) - len(onward),
        total=len(answers),
    )
    return Card(onward[0], len(waiting), len(answers)) if onward else None


def _past(study: Study, answers: list[FreeAnswer], place: str) -> list[FreeAnswer]:
    return [answer for answer in answers if place_of(study, answer) > place]


def find_answer(study: Study, key_id: int, digest: str) -> FreeAnswer:
    key_ids = free_keys(study).filter(pk=key_id).values_list("pk", flat=True)
    for item in free_items(study, None, key_ids):
        for answer in item.answers:
            if answer.digest == digest:
                return answer
    raise InputError(
        "That answer is no longer in the queue, because its key has changed or it was erased. "
        "Nothing was recorded."
    )


def record_verdict(
    study: Study, key_id: int, digest: str, correct: bool | None, grader: User
) -> None:
    """For everyone who gave or will give this answer. None withdraws the verdict."""
    with transaction.atomic():
        lock_study(study)
        if find_answer(study, key_id, digest).manual == correct:
            return
        place = {"study": study, "key_id": key_id, "digest": digest}
        ManualVerdict.objects.filter(**place, current=True).update(current=False)
        ManualVerdict.objects.create(
            **place, correct=correct, grader=grader, grader_name=grader.get_username()
        )
    settle(study, [key_id])
