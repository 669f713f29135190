"""Define a kind of job with `@job`, or work that recurs with `@periodic`.

An app names the modules that hold such definitions in its config's `job_modules`.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from django.apps import apps
from django.db import transaction
from django.db.models import F
from django.db.models.functions import Now

from studies.jobs.models import Job
from studies.models import Study

if TYPE_CHECKING:
    from studies.jobs.work import Work

Function = TypeVar("Function", bound=Callable[[], object])

job_enqueued = threading.Event()
"""Wakes this process's poller, so that it need not wait for its next look."""


@dataclass
class JobKind:
    """The function of a job must do what is still lacking, since it is called again after any
    interruption. The job is done when it returns, is stopped with the message of an `InputError`,
    and is put off by `Later`."""

    name: str  # is stored with each job, so it cannot change without a migration
    function: Callable[["Work"], None]
    at_once: int = 1  # how many jobs of this kind one process works on at a time
    shared: bool = False  # processes may work on one job together; the function shares it out
    finish_at_exit: bool = False  # a process that is shutting down waits for the function
    can_start: Callable[[Job], bool] = lambda job: True  # whether this process could help now

    def find(self, key: object = "") -> Job | None:
        return Job.objects.filter(kind=self.name, key=str(key)).first()

    def enqueue(
        self,
        key: object = "",
        *,
        study: Study | None = None,
        background: bool = True,
        **arguments: Any,
    ) -> Job:
        """Start or resume the job with this key, as part of the caller's transaction. If it is
        under way, it runs once more afterwards, so that it cannot miss the caller's change.

        The job is deleted with its `study`. Without `background`, servers leave it to the caller.
        """
        job, _ = Job.objects.get_or_create(kind=self.name, key=str(key), defaults={"study": study})
        Job.objects.filter(pk=job.pk).update(
            state=Job.State.ACTIVE,
            background=background,
            arguments=arguments,
            due_at=Now(),
            times_enqueued=F("times_enqueued") + 1,
            lost_claims=0,
            waiting="",
            problem="",
        )
        transaction.on_commit(job_enqueued.set)
        job.refresh_from_db()
        return job


@dataclass(frozen=True)
class Periodic:
    function: Callable[[], object]
    seconds: float


_kinds: dict[str, JobKind] = {}
_periodic: list[Periodic] = []


def job(name: str, **options: Any) -> Callable[[Callable[["Work"], None]], JobKind]:
    """Make a function a kind of job. The options are those of `JobKind`."""

    def define(function: Callable[["Work"], None]) -> JobKind:
        _kinds[name] = JobKind(name, function, **options)
        return _kinds[name]

    return define


def periodic(*, seconds: float) -> Callable[[Function], Function]:
    """Have every server and worker call a function on starting, and then this often. It must be
    quick, and safe when two processes call it at once. For anything long, it enqueues a job."""

    def define(function: Function) -> Function:
        _periodic.append(Periodic(function, seconds))
        return function

    return define


def job_kinds() -> dict[str, JobKind]:
    _import_definitions()
    return _kinds


def periodic_work() -> list[Periodic]:
    _import_definitions()
    return _periodic


def _import_definitions() -> None:
    for config in apps.get_app_configs():
        for module in getattr(config, "job_modules", ()):
            import_module(module)
