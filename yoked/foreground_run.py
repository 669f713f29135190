"""Work on a run from the terminal, with progress, until it ends."""

import time

from django.conf import settings

from items.errors import InputError
from model_runs.budget import estimate
from model_runs.models import Run
from model_runs.runs import discard_run, pause_run, start_run
from model_runs.status import outcomes_of, progress_of, usage_of
from yoked.terminal import meter, say, stop_on_signal

_PROGRESS_SECONDS = 1.0


def run_to_end(run: Run) -> str:
    """Returns the summary of a finished run. One that ends otherwise raises InputError."""
    from model_runs.runner import work  # openai is slow to import

    # With a broker, Celery workers join in. This process works too, so the run never waits for one.
    start_run(run, background=bool(settings.CELERY_BROKER_URL))
    progress = progress_of(run)
    if progress.done < progress.total:
        say(estimate(run).summary())
    with stop_on_signal() as stop, meter(str(run.cohort), progress.total) as bar:
        next_look = 0.0

        def show(latest: Run) -> None:
            nonlocal next_look
            if time.monotonic() >= next_look:
                next_look = time.monotonic() + _PROGRESS_SECONDS
                bar.show(progress_of(latest).done, usage_of(latest))

        while True:
            work(run.pk, stop, show)
            run.refresh_from_db()
            if run.state != Run.State.ACTIVE or stop.wait(0.5):  # others hold the last trials
                break
    pause_run(run)
    return _summary(run)


def _summary(run: Run) -> str:
    progress = progress_of(run)
    headline = f"{run.cohort}: {progress.done:,} of {progress.total:,} trials, {usage_of(run)}"
    if run.state == Run.State.DONE:
        return "\n  ".join([headline, *outcomes_of(run)])
    cause = run.problem or f"The run is {run.state}."
    if run.state == Run.State.STOPPED and discard_run(run):
        raise InputError(cause)
    resume = "" if run.state == Run.State.CANCELLED else " The same command resumes it."
    raise InputError(f"{cause} Stored so far for {headline}.{resume}")
