"""Create a run, and move it between its states."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from model_runs.chat.limits import check_limits
from model_runs.models import HeldTrial, Run
from model_runs.runner import run_model
from studies.assignment import assign_trials
from studies.design import add_cohort, lock_study
from studies.jobs.models import Job
from studies.models import Respondent, Study
from studies.trial_table.rows import Kind
from tablefiles.errors import InputError, option

BATCH = "batch-file"
"""In place of a provider, for a run whose requests travel in files. No variable can name it."""

FIXED_SETTINGS = ("temperature", "max_tokens", "system_prompt", "structured")
"""These shape the replies, so they cannot change once a run has any."""


@transaction.atomic
def plan_run(study: Study, provider: str, model: str, name: str = "", **settings: Any) -> Run:
    """The study's run of this model, new or not, with its trials assigned. Settings that are
    None keep their stored value."""
    lock_study(study)
    given = {setting: value for setting, value in settings.items() if value is not None}
    runs = study.runs.filter(provider=provider, model=model.strip())
    run = (runs.filter(cohort__name=name.strip()) if name else runs).first()
    if run is None:
        run = Run(study=study, provider=provider, model=model.strip())
    else:
        _check_same_settings(run, given)
    for setting, value in given.items():
        setattr(run, setting, value)
    return save_run(run, name)


@transaction.atomic
def save_run(run: Run, name: str = "") -> Run:
    check_limits(run)
    lock_study(run.study)
    if not run.study.blocks.exclude(protocol=None).exists():
        raise InputError(f"Study {run.study.slug} has no items to put to a model. Add a block.")
    if run.pk:
        # A worker may be counting calls in this row at this very moment.
        run.save(
            update_fields=[f.name for f in Run._meta.fields if f.editable and not f.primary_key]
        )
    else:
        run.cohort = add_cohort(run.study, name or _cohort_name(run), Kind.MODEL)
        run.job = Job.objects.create(kind=run_model.name, key=run.cohort_id, study=run.study)
        run.save()
    respondent, _ = run.cohort.respondents.get_or_create(name=run.cohort.name)
    if assign_trials(respondent, run.repeats):
        reopen(run)
    return run


@transaction.atomic
def start_run(run: Run, *, background: bool) -> None:
    """Start or resume. Trials whose requests failed are tried again."""
    job = Job.objects.select_for_update(no_key=True).get(pk=run.job_id)
    if job.state == Job.State.CANCELLED:
        raise InputError(f"The run of {run} was cancelled. Start a new one under another name.")
    HeldTrial.objects.filter(claim=None, trial__respondent__cohort=run.cohort_id).delete()
    run.job = run_model.enqueue(job.key, background=background)


def reopen(run: Run) -> None:
    """For a run that has been given more to do."""
    Respondent.objects.filter(pk=run.respondent_id).update(completed_at=None)
    run.job.move(Job.State.PAUSED, Job.State.DONE)


@transaction.atomic
def discard_run(run: Run) -> bool:
    """Delete a run that has no reply and no worker, such as one with a mistyped model id."""
    if run.calls.exists() or run.job.claims.exists():
        return False
    run.cohort.respondents.all().delete()
    run.cohort.delete()
    Job.objects.filter(pk=run.job_id).delete()
    return True


def _check_same_settings(run: Run, given: Mapping[str, Any]) -> None:
    for setting in FIXED_SETTINGS:
        old = getattr(run, setting)
        if run.call_count and given.get(setting, old) != old:
            raise InputError(
                f"The run of {run} has replies given with another {setting.replace('_', ' ')}. "
                f"Leave that option out to resume it, or give a second run its own "
                f"{option('name')}."
            )
    if given.get("repeats", run.repeats) < run.repeats:
        raise InputError(f"The run of {run} has {run.repeats} repeats; they can only be raised.")


def _cohort_name(run: Run) -> str:
    taken = set(run.study.cohorts.values_list("name", flat=True))
    names = [run.model, f"{run.model} at {run.provider}"]
    names += [f"{run.model} ({number})" for number in range(2, len(taken) + 3)]
    return next(name for name in names if name not in taken)
