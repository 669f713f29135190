"""The job that asks a study's judge for the verdicts that the study lacks."""

import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from items.batches import batches
from items.models import AnswerKey
from model_runs.chat.completion import Exchange, Request, chat_request, read_completion
from model_runs.chat.sending import Questions, ask_model
from model_runs.judging.answers import (
    ITEMS_AT_ONCE,
    FreeAnswer,
    FreeItem,
    free_items,
    free_keys,
    texts_given,
)
from model_runs.judging.grades import forget_verdicts
from model_runs.judging.models import Appointment, JudgeCall
from model_runs.judging.prompt import Case, messages_for, read_verdict
from model_runs.models import ATTEMPTS
from model_runs.providers import provider_names
from studies.grading import regrade
from studies.jobs.kinds import job
from studies.jobs.models import Job
from studies.jobs.work import Work
from tablefiles.cells import storable
from tablefiles.limits import MAX_NAME_LENGTH

_ITEMS_AHEAD = 10  # few, so that a fixed key, an erasure or an exclusion is soon noticed
_READINGS = {
    True: JudgeCall.Reading.CORRECT,
    False: JudgeCall.Reading.INCORRECT,
    None: JudgeCall.Reading.UNREADABLE,
}


@dataclass(frozen=True)
class _Question:
    answer: FreeAnswer
    case: Case
    attempt: int


def _has_provider(job: Job) -> bool:
    appointments = Appointment.objects.filter(job=job)
    return not appointments.exclude(judge__provider__in=provider_names()).exists()


@job("judge", at_once=4, finish_at_exit=True, can_start=_has_provider)
def ask_judge(work: Work) -> None:
    appointment = Appointment.objects.select_related("judge", "study").filter(job=work.job).first()
    if appointment is None:
        return
    study, judge = appointment.study, appointment.judge
    forget_verdicts(study)  # a process that was killed did not see who was erased meanwhile
    regrade(study)
    try:
        with suppress(Appointment.DoesNotExist):  # dismissed or replaced meanwhile
            ask_model(work, appointment, judge.provider, _Verdicts(appointment))
    finally:
        regrade(study)


def cases_to_judge(items: Iterable[FreeItem]) -> Iterator[tuple[FreeAnswer, Case]]:
    for batch in batches((item for item in items if item.to_judge), ITEMS_AT_ONCE):
        keys = AnswerKey.objects.select_related("version").in_bulk([each.key_id for each in batch])
        for item in batch:
            row = keys[item.key_id]
            stimulus, key = row.version.stimulus, row.key
            yield from ((answer, Case(stimulus, key, answer.text)) for answer in item.to_judge)


class _Verdicts(Questions[_Question]):
    def __init__(self, appointment: Appointment) -> None:
        super().__init__()
        self.study, self.judge = appointment.study, appointment.judge
        self.calls = self.judge.calls.filter(study=self.study)
        waiting = {item.key_id: len(item.to_judge) for item in free_items(self.study, self.judge)}
        self.total, self.done = sum(waiting.values()), 0
        self.key_batches = batches((pk for pk, count in waiting.items() if count), _ITEMS_AHEAD)

    def take(self, count: int) -> list[_Question] | None:
        if not (batch := next(self.key_batches, None)):
            return None
        key_ids = list(free_keys(self.study).filter(pk__in=batch).values_list("pk", flat=True))
        unread = self.calls.filter(key__in=key_ids, reading="")
        responses = {(call.key_id, call.digest): call.response for call in unread}
        questions = []
        for answer, case in cases_to_judge(free_items(self.study, self.judge, key_ids)):
            question = _Question(answer, case, answer.failures + 1)
            response = responses.get((answer.key_id, answer.digest))
            questions += self._read(question, response) if response else [question]
        return questions

    def request(self, question: _Question, refused: Collection[str]) -> Request:
        messages = messages_for(question.case, question.attempt)
        return chat_request(self.judge.model, messages, refused, temperature=0)

    def store(self, answered: list[tuple[_Question, Exchange]]) -> None:
        # An erased text that was stored even briefly would stay in the database's files.
        given = texts_given(self.study, {question.answer.key_id for question, _ in answered})
        calls = [
            JudgeCall(
                study=self.study,
                judge=self.judge,
                key_id=question.answer.key_id,
                digest=question.answer.digest,
                attempt=question.attempt,
                request=json.dumps(exchange.request),
                response=storable(exchange.response),
                model_returned=storable(exchange.completion.model)[:MAX_NAME_LENGTH],
                input_tokens=exchange.completion.input_tokens,
                output_tokens=exchange.completion.output_tokens,
            )
            for question, exchange in answered
            if (question.answer.key_id, question.answer.digest) in given
        ]
        # A conflict is the same call again, after a commit whose outcome was unknown.
        JudgeCall.objects.bulk_create(calls, ignore_conflicts=True)

    def read(self, answered: list[tuple[_Question, Exchange]]) -> list[_Question]:
        # Its author may have been erased while the call was under way.
        forget_verdicts(self.study, {question.answer.key_id for question, _ in answered})
        return [
            again
            for question, exchange in answered
            for again in self._read(question, exchange.response)
        ]

    def progress(self) -> tuple[int, int]:
        return self.done, max(self.done, self.total)

    def _read(self, question: _Question, response: str) -> list[_Question]:
        """Record the verdict. An unreadable one is asked for once more."""
        completion = read_completion(response)
        verdict = read_verdict(question.case, completion) if completion else None
        kept = self.calls.filter(
            key=question.answer.key_id, digest=question.answer.digest, attempt=question.attempt
        ).update(reading=_READINGS[verdict])
        self.check_readable(verdict is not None, str(self.judge))
        if kept and verdict is None and question.attempt < ATTEMPTS:
            return [replace(question, attempt=question.attempt + 1)]
        self.done += 1
        return []
