"""Make a new draft with another study's design, models, judge and team."""

from django.db import transaction
from django.db.models import QuerySet

from model_runs.judging.answers import appointment_of
from model_runs.judging.asking import ask_judge
from model_runs.judging.models import Appointment
from model_runs.models import BATCH, LIMITS, Run
from studies.jobs.models import Job
from studies.models import Membership, Study
from studies.rights import Right
from studies.setting_fields import values_of
from studies.sql import short_transaction
from studies.team import Action, Actor, record, require
from tablefiles.errors import InputError
from yoked.workflows.access.accounts import MEMBER, change_team, working_accounts
from yoked.workflows.runs import add_run, run_settings
from yoked.workflows.study_files.dumping import design_of
from yoked.workflows.study_files.loading import free_slug, load_design


def has_design(study: Study) -> bool:
    """A study of imported results alone has nothing to put to anyone."""
    return study.blocks.exclude(protocol=None).exists()


def title_for(study: Study) -> str:
    return f"{study.title[:190]} (copy)"


def runs_to_copy(study: Study) -> QuerySet[Run]:
    """Not those that were cancelled, nor those through files, which would fix the copy's design."""
    runs = study.runs.exclude(provider=BATCH).exclude(job__state=Job.State.CANCELLED)
    return runs.select_related("cohort")


def team_to_copy(user: Actor, study: Study) -> QuerySet[Membership]:
    members = study.memberships.filter(user__in=working_accounts()).select_related("user")
    return members.exclude(user=user.pk) if user else members


def copy_study(
    user: Actor,
    study: Study,
    title: str = "",
    *,
    models: bool = True,
    judge: bool = True,
    team: bool = True,
) -> Study:
    """The user owns the copy. Its models and its judge wait to be started."""
    require(user, Right.CHANGE, study)
    design = design_of(study, written_out=lambda bank: False)
    design.slug, design.title = free_slug(f"{study.slug}-copy"), title or title_for(study)
    design.seed, design.models, design.participants.keep_until = None, [], None
    with transaction.atomic():
        copy = load_design(user, design)
        if judge and (original := appointment_of(study)):
            key = f"{copy.pk}/{original.judge_id}"
            job = Job.objects.create(kind=ask_judge.name, key=key, study=copy)
            limits = values_of(original, LIMITS)
            Appointment.objects.create(study=copy, judge=original.judge, job=job, **limits)
            record(copy, user, Action.MODEL, f"Added the judge {original.judge}.")
        if team and (members := team_to_copy(user, study)):
            change_team(user, copy, {each.user: values_of(each, MEMBER) for each in members})
    try:
        for run in runs_to_copy(study) if models else ():
            with short_transaction():  # each model gets all its trials
                add_run(user, copy, run_settings(run), any_provider=True)
    except InputError as error:
        raise InputError(f"The copy {copy.slug} is made, but lacks some models. {error}") from error
    return copy
