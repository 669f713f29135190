"""A model run as a job. Any number of workers may work on one run, each holding its own trials."""

import json
from collections.abc import Collection, Iterable, Sequence

from django.utils import timezone

from model_runs.chat.completion import Exchange, Request, Retake, reply_limit
from model_runs.chat.sending import Questions, ask_model
from model_runs.chat.shortening import EarlierTurn
from model_runs.confidence_scale import settle_confidences
from model_runs.media_check import check_media_arrive
from model_runs.models import Call, HeldTrial, Run
from model_runs.providers import provider_names
from model_runs.status import progress_of
from model_runs.turns import ModelTrial, Turn, earlier_turn, model_trials, next_move, request_for
from studies.jobs.kinds import job
from studies.jobs.models import Job
from studies.jobs.work import Later, Work
from studies.models import Respondent, Trial
from studies.replies import AnsweredDifferently, Submission, mark_completed, store_replies
from studies.sql import insert_rows, insertion, unless_stored
from tablefiles.cells import storable
from tablefiles.errors import InputError
from tablefiles.limits import MAX_NAME_LENGTH
from tablefiles.wording import counted

REFUSED_AT_START = 20
_CALL = tuple(each.attname for each in Call._meta.fields if each.name not in ("id", "created_at"))


def _can_help(job: Job) -> bool:
    """With no trial left and nobody at work, the run still has to be closed."""
    run = Run.objects.filter(job=job).first()
    if run is None or run.provider not in provider_names():
        return run is None
    is_shared_out = not run.batch and run.trials.filter(done=False, held=None).exists()
    return is_shared_out or not job.claims.exists()


@job("model-run", at_once=32, shared=True, finish_at_exit=True, can_start=_can_help)
def run_model(work: Work) -> None:
    run = Run.objects.select_related("study").filter(job=work.job).first()
    if run is None:
        return
    try:
        check_media_arrive(work, run)
        if run.batch:
            from model_runs.batch.service import work_on_round  # it stores through this module

            work_on_round(work, run)
        else:
            ask_model(work, run, run.provider, _Trials(work, run))
    except AnsweredDifferently as error:
        raise Later(0) from error
    except Run.DoesNotExist:  # deleted meanwhile
        return
    except InputError:  # such as a cap: what was bought so far can be analysed
        settle_confidences(run)
        raise
    close_if_finished(run)
    if run.job.active:  # other workers hold the last trials, a round is over, or this is stopping
        raise Later(0)


def reopen(run: Run) -> None:
    """For a run that has been given more to do."""
    Respondent.objects.filter(pk=run.respondent_id).update(completed_at=None)
    run.job.move(Job.State.PAUSED, Job.State.DONE)


def close_if_finished(run: Run) -> None:
    """The run is done if no trial is left, and stopped if all that are left have failed."""
    left = run.trials.filter(done=False)
    is_finished = not left.exists()
    settle_confidences(run)
    if is_finished:
        # Two workers that finish together each saw the other's last trial as unfinished.
        mark_completed({run.respondent_id})
        run.job.move(Job.State.DONE, Job.State.ACTIVE, Job.State.PAUSED, Job.State.STOPPED)
        return
    failed = HeldTrial.objects.filter(trial__in=left, claim=None)
    if (example := failed.first()) and (count := failed.count()) == left.count():
        run.job.stop(f"{counted(count, 'trial')} got no reply. {example.problem}")


def store_calls(calls: Sequence[Call]) -> None:
    # A conflict is the same call again, after a commit whose outcome was unknown.
    rows = [[getattr(call, name) for name in _CALL] for call in calls]
    unless_stored(insertion(Call, _CALL, rows, created_at=timezone.now())).run()


def read_calls(calls: Sequence[tuple[ModelTrial, Call]]) -> list[Turn]:
    """Store the replies that these stored calls hold, and return the requests that follow."""
    for trial, call in calls:
        trial.add(call)
    return advance(trial for trial, _ in calls)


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
    keeps_retakes = reads_together = True

    def __init__(self, work: Work, run: Run) -> None:
        super().__init__()
        self.work, self.run = work, run
        self.held = HeldTrial.objects.filter(claim=work.claim)
        self.stored: dict[Turn, Call] = {}  # and not read yet
        self.refusals: int | None = None if run.call_count else 0  # None after any other reply

    def take(self, count: int) -> list[Turn] | None:
        with self.work.saving():
            Run.objects.select_for_update(no_key=True).values("pk").get(pk=self.run.pk)
            self.held.filter(trial__done=True).delete()
            free = self.run.trials.filter(done=False, held=None).order_by("position")
            trial_ids = list(free.values_list("pk", flat=True)[:count])
            rows = [(pk,) for pk in trial_ids]
            insert_rows(HeldTrial, ("trial",), rows, claim=self.work.claim.pk, problem="")
        if not trial_ids:
            return None
        return advance(model_trials(Trial.objects.filter(pk__in=trial_ids).order_by("position")))

    def request(self, question: Turn, refused: Collection[str]) -> Request:
        return request_for(self.run, question, refused)

    def retake(self, question: Turn) -> Retake | None:
        return question.retake

    def earlier_turn(self, question: Turn) -> EarlierTurn | None:
        return earlier_turn(self.run, question)

    def store(self, answered: list[tuple[Turn, Exchange]]) -> None:
        calls = {turn: new_call(self.run, turn, exchange) for turn, exchange in answered}
        store_calls(list(calls.values()))
        self.stored |= calls

    def read(self, answered: list[tuple[Turn, Exchange]]) -> list[Turn]:
        turns = read_calls([(turn.trial, self.stored.pop(turn)) for turn, _ in answered])
        if self.refusals is not None:
            self._stop_if_all_refused([exchange for _, exchange in answered])
        return turns

    def _stop_if_all_refused(self, exchanges: list[Exchange]) -> None:
        all_refused = all(exchange.completion.refused for exchange in exchanges)
        self.refusals = (self.refusals or 0) + len(exchanges) if all_refused else None
        if (self.refusals or 0) >= REFUSED_AT_START:
            raise InputError(
                f"The first {REFUSED_AT_START} requests were all refused, so a filter may be "
                "turning away the instructions or this key. Resume the run to go on even so. "
                f"The last refusal: “{storable(exchanges[-1].completion.text)[:300]}”."
            )

    def give_up(self, question: Turn, problem: str) -> None:
        self.held.filter(trial=question.trial.shown.trial).update(claim=None, problem=problem)

    def progress(self) -> tuple[int, int]:
        return progress_of(self.run)


def new_call(run: Run, turn: Turn, exchange: Exchange) -> Call:
    return Call(
        run=run,
        trial=turn.trial.shown.trial,
        step=str(turn.prompt.step.measure),
        attempt=turn.attempt,
        take=turn.take,
        set_aside=exchange.retake is not None,
        token_limit=reply_limit(exchange.request),
        next_limit=exchange.retake.limit if exchange.retake else None,
        cut_off_at=exchange.retake.reached if exchange.retake else None,
        request=json.dumps(exchange.request),
        response=storable(exchange.response),
        model_returned=storable(exchange.completion.model)[:MAX_NAME_LENGTH],
        input_tokens=exchange.input_tokens,
        output_tokens=exchange.output_tokens,
        latency_ms=exchange.latency_ms,
    )
