"""A model run as a job. Any number of workers may work on one run, each holding its own trials."""

import json
from collections.abc import Collection, Iterable, Sequence

from model_runs.chat.completion import Exchange, Request
from model_runs.chat.sending import Questions, ask_model
from model_runs.models import Call, HeldTrial, Run
from model_runs.providers import provider_names
from model_runs.status import progress_of
from model_runs.turns import ModelTrial, Turn, model_trials, next_move, request_for
from studies.jobs.kinds import job
from studies.jobs.models import Job
from studies.jobs.work import Later, Work
from studies.models import Respondent, Trial
from studies.replies import AnsweredDifferently, Submission, mark_completed, store_replies
from tablefiles.cells import storable
from tablefiles.limits import MAX_NAME_LENGTH


def _can_help(job: Job) -> bool:
    """With no trial left and nobody at work, the run still has to be closed."""
    run = Run.objects.filter(job=job).first()
    if run is None or run.provider not in provider_names():
        return run is None
    return run.trials.filter(done=False, held=None).exists() or not job.claims.exists()


@job("model-run", at_once=32, shared=True, finish_at_exit=True, can_start=_can_help)
def run_model(work: Work) -> None:
    run = Run.objects.select_related("study").filter(job=work.job).first()
    if run is None:
        return
    try:
        ask_model(work, run, run.provider, _Trials(work, run))
    except AnsweredDifferently as error:
        raise Later(0) from error
    except Run.DoesNotExist:  # deleted meanwhile
        return
    close_if_finished(run)
    if run.job.active:  # other workers hold the last trials, or this one is stopping
        raise Later(0)


def reopen(run: Run) -> None:
    """For a run that has been given more to do."""
    Respondent.objects.filter(pk=run.respondent_id).update(completed_at=None)
    run.job.move(Job.State.PAUSED, Job.State.DONE)


def close_if_finished(run: Run) -> None:
    """The run is done if no trial is left, and stopped if all that are left have failed."""
    left = run.trials.filter(done=False)
    if not left.exists():
        # Two workers that finish together each saw the other's last trial as unfinished.
        mark_completed({run.respondent_id})
        run.job.move(Job.State.DONE, Job.State.ACTIVE, Job.State.PAUSED, Job.State.STOPPED)
        return
    failed = HeldTrial.objects.filter(trial__in=left, claim=None)
    if (example := failed.first()) and (count := failed.count()) == left.count():
        run.job.stop(f"{count:,} trial(s) got no reply and are missing. {example.problem}")


def store_calls(run: Run, answered: Sequence[tuple[Turn, Exchange]]) -> None:
    # A conflict is the same call again, after a commit whose outcome was unknown.
    calls = [_call(run, turn, exchange) for turn, exchange in answered]
    Call.objects.bulk_create(calls, ignore_conflicts=True)


def read_calls(run: Run, answered: Sequence[tuple[Turn, Exchange]]) -> list[Turn]:
    """Store the replies that these stored calls hold, and return the requests that follow."""
    for turn, exchange in answered:
        turn.trial.calls.append(_call(run, turn, exchange))
    return advance(turn.trial for turn, _ in answered)


def advance(trials: Iterable[ModelTrial]) -> list[Turn]:
    """Store every reply that stored calls hold. Returns the requests that the trials need next;
    a trial without one is done."""
    turns: list[Turn] = []
    moving = list(trials)
    while moving:
        moves = [(trial, next_move(trial)) for trial in moving]
        turns += [move for _, move in moves if isinstance(move, Turn)]
        store_replies([move for _, move in moves if isinstance(move, Submission)])
        moving = [trial for trial, move in moves if isinstance(move, Submission)]
    return turns


class _Trials(Questions[Turn]):
    def __init__(self, work: Work, run: Run) -> None:
        super().__init__()
        self.work, self.run = work, run
        self.held = HeldTrial.objects.filter(claim=work.claim)

    def take(self, count: int) -> list[Turn] | None:
        with self.work.saving():
            Run.objects.select_for_update(no_key=True).values("pk").get(pk=self.run.pk)
            self.held.filter(trial__done=True).delete()
            free = self.run.trials.filter(done=False, held=None).order_by("position")
            trial_ids = list(free.values_list("pk", flat=True)[:count])
            HeldTrial.objects.bulk_create(
                HeldTrial(trial_id=pk, claim=self.work.claim) for pk in trial_ids
            )
        if not trial_ids:
            return None
        return advance(model_trials(Trial.objects.filter(pk__in=trial_ids).order_by("position")))

    def request(self, question: Turn, refused: Collection[str]) -> Request:
        return request_for(self.run, question, refused)

    def store(self, answered: list[tuple[Turn, Exchange]]) -> None:
        store_calls(self.run, answered)

    def read(self, answered: list[tuple[Turn, Exchange]]) -> list[Turn]:
        return read_calls(self.run, answered)

    def give_up(self, question: Turn, problem: str) -> None:
        self.held.filter(trial=question.trial.shown.trial).update(claim=None, problem=problem)

    def progress(self) -> tuple[int, int]:
        return progress_of(self.run)


def _call(run: Run, turn: Turn, exchange: Exchange) -> Call:
    return Call(
        run=run,
        trial=turn.trial.shown.trial,
        step=turn.prompt.step.measure,
        attempt=turn.attempt,
        request=json.dumps(exchange.request),
        response=storable(exchange.response),
        model_returned=storable(exchange.completion.model)[:MAX_NAME_LENGTH],
        input_tokens=exchange.input_tokens,
        output_tokens=exchange.output_tokens,
        latency_ms=exchange.latency_ms,
    )
