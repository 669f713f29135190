"""Find the jobs that are due and hand them out, and do the periodic work."""

import atexit
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable

from django.db import connection
from django.db.models import Exists, OuterRef
from django.db.models.functions import Now

from studies.jobs.kinds import JobKind, Periodic, job_enqueued, job_kinds, periodic_work
from studies.jobs.models import Claim, Job
from studies.jobs.work import DATABASE_AWAY, remove_dead_claims, work_on

POLL_SECONDS = 1.0
RETRY_SECONDS = 5.0
logger = logging.getLogger(__name__)

shutting_down = threading.Event()
_working: dict[int, JobKind] = {}  # this process's jobs, by id
_working_changed = threading.Condition()


def start_polling(hand_out: Callable[[int], None] | None = None) -> None:
    """Until shutdown, work on due jobs in threads, or pass their ids to `hand_out`, which has
    some process call `take_up`."""
    atexit.register(shut_down)
    threading.Thread(target=_poll, args=[hand_out or take_up_in_thread], daemon=True).start()


def start_periodic_work() -> None:
    threading.Thread(target=repeat_periodic_work, args=[shutting_down], daemon=True).start()


def shut_down() -> None:
    """Ask this process's jobs to stop, and wait for those that have paid replies to store."""
    shutting_down.set()
    with _working_changed:
        _working_changed.wait_for(lambda: not any(k.finish_at_exit for k in _working.values()))


def due_jobs() -> list[int]:
    """The background jobs that this process could work on now, as many as it has room for."""
    remove_dead_claims()
    kinds = job_kinds()
    with _working_changed:
        mine = dict(_working)
    busy = Counter(kind.name for kind in mine.values())
    jobs = Job.objects.filter(state=Job.State.ACTIVE, background=True, due_at__lte=Now())
    jobs = jobs.filter(kind__in=list(kinds)).exclude(pk__in=list(mine)).order_by("due_at")
    due = []
    for job in jobs.annotate(claimed=Exists(Claim.objects.filter(job=OuterRef("pk")))):
        kind = kinds[job.kind]
        free = kind.shared or not job.claimed
        if free and busy[kind.name] < kind.at_once and kind.can_start(job):
            busy[kind.name] += 1
            due.append(job.pk)
    return due


def take_up(job_id: int) -> None:
    """Work on a job if this process can and is not doing so, which makes a repeat harmless."""
    try:
        job = Job.objects.filter(pk=job_id, background=True).first()
        if job and _make_room(job):
            try:
                work_on(job_id, shutting_down)
            finally:
                with _working_changed:
                    del _working[job_id]
                    _working_changed.notify_all()
    except DATABASE_AWAY as error:
        logger.warning("Job %s lost the database, and will go on: %s", job_id, type(error).__name__)
    finally:
        connection.close()


def take_up_in_thread(job_id: int) -> None:
    threading.Thread(target=take_up, args=[job_id], daemon=True).start()


def repeat_periodic_work(stop: threading.Event) -> None:
    next_call: dict[Periodic, float] = {}
    while not stop.is_set():
        for each in periodic_work():
            if time.monotonic() >= next_call.get(each, 0.0):
                answered = _attempt(each.function)
                wait = each.seconds if answered else RETRY_SECONDS
                next_call[each] = time.monotonic() + wait
        stop.wait(POLL_SECONDS)
    connection.close()


def _make_room(job: Job) -> bool:
    kind = job_kinds().get(job.kind)
    if kind is None or not kind.can_start(job):
        return False
    with _working_changed:
        full = list(_working.values()).count(kind) >= kind.at_once
        if full or job.pk in _working or shutting_down.is_set():
            return False
        _working[job.pk] = kind
        return True


def _poll(hand_out: Callable[[int], None]) -> None:
    def hand_out_due_jobs() -> None:
        for job_id in due_jobs():
            hand_out(job_id)

    while not shutting_down.is_set():
        job_enqueued.clear()
        _attempt(hand_out_due_jobs)
        job_enqueued.wait(POLL_SECONDS)


def _attempt(function: Callable[[], object]) -> bool:
    """Call a function that will be called again, and log its failure. False if the database was
    away."""
    try:
        function()
    except DATABASE_AWAY as error:
        logger.warning("%s lost the database: %s", function.__name__, type(error).__name__)
        connection.close()
        return False
    except Exception:
        logger.exception("%s failed", function.__name__)
    return True
