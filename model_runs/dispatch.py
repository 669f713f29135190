"""Find background runs that need hands. The database is the queue, so no lost message matters."""

import logging
import threading
from collections.abc import Callable

from django.db import DatabaseError, close_old_connections, connection

from items.errors import InputError
from model_runs.leases import remove_dead_workers
from model_runs.models import Run
from model_runs.providers import provider_names
from model_runs.runs import settle, stop_run
from studies.jobs.poller import shutting_down

POLL_SECONDS = 2.0
logger = logging.getLogger(__name__)

_working: set[int] = set()
_working_lock = threading.Lock()


def work_once(run_id: int) -> None:
    """Work on a run unless this process already is, which makes a repeated task harmless."""
    from model_runs.runner import work  # openai is slow to import, and a web server may not need it

    with _working_lock:
        if run_id in _working or shutting_down.is_set():
            return
        _working.add(run_id)
    try:
        work(run_id, shutting_down)
    except Run.DoesNotExist:
        pass
    except InputError as error:
        stop_run(Run.objects.get(pk=run_id), str(error))
    except DatabaseError:
        logger.exception("Run %s lost the database and will be taken up again", run_id)
    except Exception as error:
        logger.exception("Run %s failed", run_id)
        stop_run(Run.objects.get(pk=run_id), f"Yoked failed ({type(error).__name__}); see its log.")
    finally:
        _working.discard(run_id)
        connection.close()


def work_in_thread(run_id: int) -> None:
    # Not a daemon: at exit it stores the calls under way before the process ends.
    threading.Thread(target=work_once, args=[run_id], daemon=False).start()


def watch(start: Callable[[int], None]) -> None:
    """Until shutdown, call `start` for each run that this process could help with."""
    threading.Thread(target=_watch, args=[start], daemon=True).start()


def runs_in_need() -> list[int]:
    remove_dead_workers()
    runs = Run.objects.filter(
        state=Run.State.ACTIVE, background=True, provider__in=provider_names()
    ).exclude(pk__in=set(_working))
    needy = []
    for run in runs:
        if run.trials.filter(done=False, claim=None).exists():
            needy.append(run.pk)
        else:
            settle(run)  # in case its last worker died between the last trial and this
    return needy


def _watch(start: Callable[[int], None]) -> None:
    while not shutting_down.is_set():
        try:
            close_old_connections()
            for run_id in runs_in_need():
                start(run_id)
        except Exception as error:  # the database or the broker is away; it may come back
            logger.warning("Could not hand out model runs: %s", type(error).__name__)
        shutting_down.wait(POLL_SECONDS)
