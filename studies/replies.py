"""A trial as its respondent sees it, and the one way to store a reply, whoever gave it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from django.db import IntegrityError, connection
from django.db.models import FilteredRelation, QuerySet
from django.utils import timezone

from items.spec import Stimulus
from studies.assignment.advice import advice_on, as_shown
from studies.grading import grade_insertion, grade_replies, regrade_soon
from studies.models import Reply, Trial
from studies.protocol.conditions import checked_measure
from studies.protocol.engine import (
    NO_PARTICULARS,
    Particulars,
    Prompt,
    next_step,
    prompts_so_far,
    with_consequences,
)
from studies.protocol.fields import ANSWER, Response, measure_name
from studies.protocol.option_order import arrange, in_own_letters, in_shown_letters
from studies.protocol.placeholders import ADVICE
from studies.protocol.steps import Protocol
from studies.sql import ONE_STATEMENT, Prepared, Write, insertion, write_together
from studies.trial_table.values import Status
from tablefiles.cells import storable

_RELATED = ("block", "entry__version", "protocol")
_DEFINITION = "protocol__definition"  # each process reads it once
_SELDOM_NEEDED = (_DEFINITION, "as_asked", "entry__columns", "block__factors", "stored__created_at")


def _with_replies(**chosen: object) -> QuerySet[Trial]:
    trials = Trial.objects.filter(**chosen).annotate(stored=FilteredRelation("replies"))
    related: tuple[str, ...] = (*_RELATED, "stored")
    return trials.select_related(*related).defer(*_SELDOM_NEEDED)


_AT_POSITION = Prepared(
    lambda respondent, position: _with_replies(respondent=respondent, position=position)
)
_FIRST_UNDONE = Prepared(
    lambda respondent: _with_replies(
        pk=Trial.objects.filter(respondent=respondent, done=False)
        .order_by("position")
        .values("pk")[:1]
    )
)


@dataclass
class ShownTrial:
    trial: Trial
    protocol: Protocol
    stimulus: Stimulus
    stored: dict[str, Reply]
    particulars: Particulars = NO_PARTICULARS
    _worked_out: "_SoFar | None" = field(default=None, init=False, repr=False, compare=False)

    @property
    def replies(self) -> Mapping[str, Response]:
        return self._so_far().replies

    def prompt(self) -> Prompt | None:
        return self._so_far().prompt

    def prompts_so_far(self) -> list[Prompt]:
        return list(prompts_so_far(self.protocol, self.stimulus, self.replies, self.particulars))

    def prompt_of(self, step: str) -> Prompt | None:
        """That of the current step or an earlier one, by its measure."""
        if (current := self.prompt()) and current.step.measure == step:
            return current
        return next((each for each in self.prompts_so_far() if each.step.measure == step), None)

    def _so_far(self) -> "_SoFar":
        rows = list(self.stored.values())
        if self._worked_out is None or self._worked_out.rows != rows:
            order = self.trial.option_order
            shown = (in_shown_letters(reply.response, order) for reply in rows)
            replies = {response.measure: response for response in shown}
            prompt = next_step(self.protocol, self.stimulus, replies, self.particulars)
            self._worked_out = _SoFar(rows, replies, prompt)
        return self._worked_out


class _SoFar(NamedTuple):
    """What follows from a trial's stored rows. A step asks for it several times."""

    rows: list[Reply]
    replies: Mapping[str, Response]
    prompt: Prompt | None


def shown_trials(trials: QuerySet[Trial]) -> list[ShownTrial]:
    loaded = {each.pk: each for each in trials.select_related(*_RELATED).defer(_DEFINITION)}
    stored: dict[int, list[Reply]] = defaultdict(list)
    for reply in Reply.objects.filter(trial__in=list(loaded)):
        reply.trial = loaded[reply.trial_id]
        stored[reply.trial_id].append(reply)
    return [_shown(trial, stored[pk]) for pk, trial in loaded.items()]


def trial_at(respondent_id: int, position: int) -> ShownTrial | None:
    trial: Any = _AT_POSITION.first(respondent_id, position)
    return _shown(trial, trial.stored) if trial else None


def current_trial(respondent_id: int) -> ShownTrial | None:
    trial: Any = _FIRST_UNDONE.first(respondent_id)
    return _shown(trial, trial.stored) if trial else None


def _shown(trial: Trial, replies: Iterable[Reply]) -> ShownTrial:
    assert trial.protocol is not None, "an imported stub is never delivered"
    stimulus = arrange(trial.entry.version.stimulus, trial.option_order)
    stored = {reply.measure: reply for reply in replies}
    rules, order = trial.protocol.rules, trial.option_order
    values = trial.entry.values if rules.names else {}
    if ADVICE in rules.names:
        values[ADVICE] = as_shown(advice_on(trial.block, trial.entry), stimulus, order)
    return ShownTrial(trial, rules, stimulus, stored, Particulars(values, order))


_DONE = "UPDATE studies_trial SET done = TRUE WHERE id IN (%s)"
_REPLY = ("trial", "measure", "status", "value", "raw", "server_ms", "client_ms", "maybe_late")


class AnsweredDifferently(Exception):
    """The step has a stored reply, and it is not this one. The stored reply stands."""


@dataclass(frozen=True)
class Submission:
    """A respondent's reply to one step, with letters as they were shown."""

    shown: ShownTrial
    step: str  # its measure
    responses: Sequence[Response]
    raw: str = ""
    server_ms: int | None = None
    client_ms: int | None = None
    maybe_late: bool = False


def store_replies(submissions: Sequence[Submission], *, defer: bool = False) -> None:
    """Store and grade one step of each trial, all or nothing. A repeat of a stored reply is
    accepted and changes nothing; a different one raises AnsweredDifferently.

    The trials are of one study. With `defer`, a slow check is left to the background."""
    try:
        _insert([submission for submission in submissions if _is_new(submission)], defer)
    except IntegrityError:
        # A double click or a second tab got there first. Its rows are committed by now.
        for submission in submissions:
            replies = Reply.objects.filter(trial=submission.shown.trial)
            submission.shown.stored = {reply.measure: reply for reply in replies}
        _insert([submission for submission in submissions if _is_new(submission)], defer)


def _is_new(submission: Submission) -> bool:
    shown = submission.shown
    if submission.step in shown.stored:
        for reply in _given_rows(submission):
            stored = shown.stored.get(reply.measure)
            if stored is None or stored.response != reply.response:
                raise AnsweredDifferently
        return False
    prompt = shown.prompt()
    if prompt is None or prompt.step.measure != submission.step:
        raise ValueError(f"{submission.step} is not the current step of {shown.trial}")
    return True


def reply_rows(submission: Submission) -> list[Reply]:
    """Unsaved, with letters in the item's own order, and with any grade that a step turns on."""
    rows, checked = _given_rows(submission), submission.shown.protocol.checked
    if not (checked and any(row.measure in checked for row in rows)):
        return rows
    trial = submission.shown.trial
    for grade in grade_replies(trial.block.study_id, rows):
        if grade.measure in checked and grade.correct is not None:
            measure, right = checked_measure(checked[grade.measure]), str(int(grade.correct))
            rows.append(Reply(trial=trial, measure=measure, status=Status.GIVEN, value=right))
    return rows


def _given_rows(submission: Submission) -> list[Reply]:
    trial, protocol = submission.shown.trial, submission.shown.protocol
    step = next(each for each in protocol.steps if each.measure == submission.step)
    timed = measure_name(step.id, ANSWER) if protocol.answers_by_points(step) else step.measure
    rows = []
    for response in with_consequences(protocol, step, submission.responses):
        own = in_own_letters(response, trial.option_order)
        row = Reply(trial=trial, measure=own.measure, status=own.status, value=storable(own.value))
        if own.measure == step.measure:
            row.raw = storable(submission.raw)
        if own.measure == timed:
            row.server_ms, row.client_ms = submission.server_ms, submission.client_ms
            row.maybe_late = submission.maybe_late
        rows.append(row)
    return rows


def _insert(submissions: list[Submission], defer: bool) -> None:
    if not submissions:
        return
    rows = [reply_rows(submission) for submission in submissions]
    after = [
        replace(each.shown, stored=each.shown.stored | {row.measure: row for row in new})
        for each, new in zip(submissions, rows, strict=True)
    ]
    replies = [row for new in rows for row in new]
    block = submissions[0].shown.trial.block
    grades = grade_replies(block.study_id, replies, defer=defer)  # before any lock is held
    finished = [shown.trial for shown in after if shown.prompt() is None]
    values = [*map(_reply_values, replies)]
    new_replies = insertion(Reply, _REPLY, values, created_at=timezone.now())
    write_together([new_replies, grade_insertion(grades), *_finish(finished)])
    if any(grade.pending for grade in grades):
        regrade_soon(block.study)
    for submission, shown in zip(submissions, after, strict=True):
        submission.shown.stored, submission.shown._worked_out = shown.stored, shown._worked_out


def _reply_values(row: Reply) -> tuple[object, ...]:
    named = (row.trial_id, str(row.measure), str(row.status))
    return (*named, row.value, row.raw, row.server_ms, row.client_ms, row.maybe_late)


def _finish(trials: list[Trial]) -> list[Write]:
    if not trials:
        return []
    done = [Write(_DONE, [(trial.pk,) for trial in trials], "%s")]
    ids: dict[int, list[int]] = defaultdict(list)
    for trial in trials:
        ids[trial.respondent_id].append(trial.pk)
    # More than a few are never one statement, so there each sees those that were finished before.
    return done + [_completion(each, own[-ONE_STATEMENT:]) for each, own in ids.items()]


def mark_completed(respondent_ids: set[int]) -> None:
    """Stamp those of these respondents who have no trial left."""
    for respondent_id in respondent_ids:
        _completion(respondent_id).run()


def _completion(respondent_id: int, finishing: Sequence[int] = ()) -> Write:
    """Stamps the respondent if no trial is left but those that the same write finishes."""
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    others = f" AND id NOT IN ({', '.join(['%s'] * len(finishing))})" if finishing else ""
    return Write(
        "UPDATE studies_respondent SET completed_at = %s WHERE id = %s AND completed_at IS NULL "
        "AND NOT EXISTS (SELECT 1 FROM studies_trial "
        f"WHERE respondent_id = %s AND NOT done{others})",
        [(now, respondent_id, respondent_id, *finishing)],
    )
