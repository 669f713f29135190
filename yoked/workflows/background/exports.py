"""Make a release, or a large table, as a task whose file waits to be downloaded."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

from django.contrib.auth.models import User

from studies.jobs.work import Work
from studies.models import Study, Trial
from studies.rights import Right
from yoked.workflows.background.tasks import Outcome, Task, keep_file, task, tasks_of
from yoked.workflows.downloads import export_table, require_readable, zip_release
from yoked.workflows.options import ReleaseForm, TableForm

MOST_TRIALS_IN_A_REQUEST = 20_000
MOST_TRIALS_FOR_A_QUICK_RELEASE = 500


def is_large(studies: Sequence[Study]) -> bool:
    """Whether a table of these studies would keep a page waiting."""
    return _has_more_trials(studies, MOST_TRIALS_IN_A_REQUEST)


def start_table(
    user: Any, study: Study, options: TableForm, others: Sequence[Study], trust_ids: bool
) -> Task:
    require_readable(user, [study, *others], trust_ids)
    ids = [other.pk for other in others]
    return table.start(
        user, study, "Making the table", options=options.checked(), others=ids, trust_ids=trust_ids
    )


def start_release(user: Any, study: Study, options: ReleaseForm) -> Task:
    given = options.checked()
    for earlier in tasks_of(user, study):  # or the wrong one of two could be published
        if earlier.job.kind == release.jobs.name:
            earlier.forget()
    quick = not _has_more_trials([study], MOST_TRIALS_FOR_A_QUICK_RELEASE)
    return release.start(user, study, "Making the release", quick=quick, options=given)


@task("table", needs=Right.READ, page="exports")
def table(
    work: Work,
    user: User,
    study: Study,
    options: dict[str, Any],
    others: list[int],
    trust_ids: bool,
) -> Outcome:
    further = list(Study.objects.filter(pk__in=others).order_by("pk"))
    with closing(export_table(user, study, TableForm(options), further, trust_ids)) as file:
        return Outcome(f"{file.name} is ready.", file=keep_file(user, file))


@task("release", needs=Right.READ, page="exports")
def release(work: Work, user: User, study: Study, options: dict[str, Any]) -> Outcome:
    with closing(zip_release(user, study, ReleaseForm(options), work.progress)) as file:
        return Outcome("The release is ready.", file.notes, keep_file(user, file))


def _has_more_trials(studies: Sequence[Study], count: int) -> bool:
    return Trial.objects.filter(block__study__in=studies)[count:].exists()
