"""A task is a job that belongs to one user in one study. It keeps its outcome until they have
seen it, or for a day, so they can leave the page that started it.

Define a kind with `@task` in a module that `job_modules` names, and begin one with `start`.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from pydantic import TypeAdapter

from studies.jobs.kinds import JobKind, job, periodic
from studies.jobs.models import Job, in_seconds
from studies.jobs.work import Work, work_on
from studies.models import Study
from studies.rights import Right
from studies.team import require
from tablefiles.errors import InputError
from yoked.workflows.downloads import PrivacySnapshot, WholeFile
from yoked.workflows.uploads import KEEP_SECONDS, find_upload, keep_upload

_MARK = "task"
DROPPED = (
    "Its file is deleted: it was over a day old, or since it was made somebody's data was erased "
    "or they withdrew their permission to publish. Make it again."
)


@dataclass
class KeptFile:
    """It is kept like an upload, so the next erasure on the site deletes it."""

    ticket: str
    media_type: str
    size: int
    snapshot: PrivacySnapshot


@dataclass
class Outcome:
    """Backups hold it, so it must name no participant. Whatever might goes into a file."""

    summary: str
    notes: list[str] = field(default_factory=list)
    file: KeptFile | None = None  # to download
    to_review: bool = False  # the task's own page has more to show, at `?task=ID`


_OUTCOME = TypeAdapter(Outcome)
TaskFunction = Callable[..., Outcome | str]


@dataclass(frozen=True)
class Task:
    job: Job

    @property
    def title(self) -> str:
        return str(self.job.arguments["title"])

    @property
    def page(self) -> str:
        """The name of the study's page that it belongs to."""
        return str(self.job.arguments["page"])

    @property
    def given(self) -> dict[str, Any]:
        return dict(self.job.arguments["given"])

    @cached_property
    def outcome(self) -> Outcome | None:
        stored = self.job.arguments.get("outcome")
        return _OUTCOME.validate_python(stored) if stored and not self.job.active else None

    @cached_property
    def problem(self) -> str:
        if self.outcome and self.outcome.file and self._stored_file() is None:
            return DROPPED
        return self.job.problem

    def open_file(self, user: Any) -> WholeFile:
        """For a user who can still read every study that went into it."""
        kept = self.outcome.file if self.outcome else None
        if kept is None or (stored := self._stored_file()) is None:
            raise InputError(DROPPED)
        for study in Study.objects.filter(pk__in=kept.snapshot.studies):
            require(user, Right.READ, study)
        path, name = stored
        try:
            return WholeFile(name, kept.media_type, path.open("rb"), kept.size, kept.snapshot)
        except FileNotFoundError as error:
            raise InputError(DROPPED) from error

    def forget(self) -> None:
        """With its file. A task that is under way stays."""
        if Job.objects.filter(pk=self.job.pk).exclude(state=Job.State.ACTIVE).delete()[0]:
            self.delete_file()

    def delete_file(self) -> None:
        if self.outcome and self.outcome.file:
            with suppress(InputError):
                self._find(self.outcome.file)[0].unlink(missing_ok=True)

    def _stored_file(self) -> tuple[Path, str] | None:
        kept = self.outcome.file if self.outcome else None
        with suppress(InputError):
            if kept and kept.snapshot.still_holds():
                return self._find(kept)
        return None

    def _find(self, kept: KeptFile) -> tuple[Path, str]:
        return find_upload(kept.ticket, self.job.arguments["user"])


@dataclass(frozen=True)
class TaskKind:
    jobs: JobKind
    needs: Right
    page: str

    def start(
        self, user: Any, study: Study, title: str, *, quick: bool = False, **given: Any
    ) -> Task:
        """`given` is JSON for the task's function. Asking again for what is under way starts
        nothing more. A `quick` task has ended when this returns, unless it has to wait."""
        require(user, self.needs, study)
        asked = hashlib.sha256(json.dumps(given, sort_keys=True).encode()).hexdigest()[:16]
        key = f"{_prefix(user)}{study.pk}/{asked}"
        if earlier := self.jobs.find(key):
            if earlier.active:
                return Task(earlier)
            Task(earlier).forget()
        about = {"user": user.pk, "title": title, "page": self.page, "given": given}
        started = self.jobs.enqueue(key, study=study, background=not quick, **about)
        if quick:
            work_on(started.pk)
            # If it was put off, or the database was away, servers take it from here.
            Job.objects.filter(pk=started.pk).update(background=True)
            started.refresh_from_db()
        return Task(started)


def task(
    name: str, *, needs: Right, page: str, at_once: int = 1
) -> Callable[[TaskFunction], TaskKind]:
    """Make `function(work, user, study, **given)` a kind of task. It returns an Outcome or a
    summary, may call `work.progress`, and as any job must do only what is still lacking."""

    def define(function: TaskFunction) -> TaskKind:
        def do(work: Work) -> None:
            study, arguments = work.job.study, work.arguments
            assert study is not None
            if (user := User.objects.filter(pk=arguments["user"]).first()) is None:
                raise InputError("The account that asked for this is deleted.")
            try:
                require(user, needs, study)  # their role may have changed while it waited
                made = function(work, user, study, **arguments["given"])
            except PermissionDenied as refusal:
                raise InputError(str(refusal)) from refusal
            outcome = _OUTCOME.dump_python(Outcome(made) if isinstance(made, str) else made)
            with work.saving():
                row = Job.objects.filter(pk=work.job.pk)
                row.update(arguments={**arguments, "outcome": outcome})

        return TaskKind(job(name, at_once=at_once)(do), needs, page)

    return define


def keep_file(user: User, file: WholeFile) -> KeptFile:
    """For an outcome. The new snapshot also covers whoever joined while the file was built."""
    snapshot = PrivacySnapshot.of(file.snapshot.studies)
    return KeptFile(keep_upload(file, file.name, user.pk), file.media_type, file.size, snapshot)


def tasks_of(user: Any, study: Study) -> list[Task]:
    """Those that are under way, or whose outcome the user has not put away."""
    return [Task(each) for each in _jobs_of(user).filter(study=study).order_by("pk")]


def find_task(user: Any, study: Study, job_id: int) -> Task | None:
    found = _jobs_of(user).filter(pk=job_id, study=study).first()
    return Task(found) if found else None


def is_task(job: Job) -> bool:
    return job.key.startswith(f"{_MARK}/")


@periodic(seconds=60)
def clear_away_tasks() -> None:
    """Forget outcomes after a day, and delete each file that may no longer be handed over."""
    ended = Job.objects.filter(key__startswith=f"{_MARK}/").exclude(state=Job.State.ACTIVE)
    for old in ended.filter(due_at__lt=in_seconds(-KEEP_SECONDS)):
        Task(old).forget()
    for each in map(Task, ended):
        if each.problem == DROPPED:
            each.delete_file()


def _jobs_of(user: Any) -> QuerySet[Job]:
    return Job.objects.filter(key__startswith=_prefix(user))


def _prefix(user: Any) -> str:
    return f"{_MARK}/{user.pk}/"
