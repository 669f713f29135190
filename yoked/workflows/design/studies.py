"""Create a study, give it blocks, open it, close it and delete it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from items.banks import check_slug
from items.models import ItemSet
from model_runs.models import HeldTrial
from participants.enrolment import opening
from participants.enrolment.places import lock_cohort
from studies import design
from studies.assignment.trials import assign_trials
from studies.jobs.models import Job
from studies.models import Block, Respondent, Study, Trial
from studies.protocol.presets import preset
from studies.protocol.steps import Protocol
from studies.rights import Right
from studies.setting_fields import (
    SettingError,
    Values,
    assign,
    checked_values,
    refuse_changes,
    settings_of,
)
from studies.sql import short_transaction
from studies.suitability import check_block
from studies.team import Action, Actor, make_owner, record, require
from studies.trial_table.values import Kind
from tablefiles.errors import InputError
from yoked.workflows.design.checks import obstacles, why_fixed

STUDY = settings_of(Study)
BLOCK = settings_of(Block)


class RowError(InputError):
    """A refusal of one of several things that were given together. `row` counts from 0."""

    def __init__(self, among: str, row: int, error: InputError) -> None:
        super().__init__(f"Number {row + 1} of the {among}: {error}")
        self.among, self.row, self.error = among, row, error


@contextmanager
def fault_in_row(among: str, row: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise RowError(among, row, error) from error


def begin_change(user: Actor, study: Study, right: Right = Right.CHANGE) -> Study:
    """Check the right and take the study's lock. Returns the study as it is stored now."""
    require(user, right, study)
    return design.lock_study(study)


@contextmanager
def redesign(user: Actor, study: Study) -> Iterator[Study]:
    """Around a change of what respondents are asked, which is refused once answers depend on that.
    Previews are thrown away, and models that have not started get their trials anew. That takes
    long, so do not call this inside a transaction if the study may have models."""
    with _models_set_aside(user, study), transaction.atomic():
        study = _begin_redesign(user, study)
        opening.discard_previews(study)
        with _models_set_aside(user, study):  # any that were named in the meantime
            yield study
            if study.runs.exists() and not study.blocks.exists():
                raise InputError("Keep at least one block, since the study has models to ask.")


def _begin_redesign(user: Actor, study: Study) -> Study:
    study = begin_change(user, study)
    _hold_runs(study)
    if fixed := why_fixed(study):
        raise InputError(fixed.text)
    return study


@contextmanager
def _models_set_aside(user: Actor, study: Study) -> Iterator[None]:
    """Take each model's trials away, and afterwards assign them by the design as it then is. Each
    model has transactions of its own, and one that a kill leaves without trials gets them when it
    is started. Inside another redesign no model has trials, so this does nothing."""
    models = Respondent.objects.filter(cohort__run__study=study)
    aside = []
    try:
        for pk in [each.pk for each in models if each.trials.exists()]:
            with short_transaction():
                _begin_redesign(user, study)
                HeldTrial.objects.filter(trial__respondent=pk).delete()
                # Nothing else refers to an unasked trial, and Django would load each to find that.
                unasked: Any = Trial.objects.filter(respondent=pk)
                unasked._raw_delete(unasked.db)
            aside.append(pk)
        yield
    finally:
        read_from, slots = None, []
        for pk in aside:
            with short_transaction():
                design.lock_study(study)
                blocks = [*study.blocks.values(), *study.blocks.values("pk", "item_protocols")]
                if blocks != read_from:
                    read_from, slots = blocks, design.deliverable_slots(study, Kind.MODEL)
                if model := models.filter(pk=pk).first():
                    assign_trials(model, model.cohort.run.repeats, slots)


def _hold_runs(study: Study) -> None:
    """So that no run starts between the check that none has and the change."""
    jobs = Job.objects.filter(pk__in=study.runs.values("job")).order_by("pk")
    list(jobs.select_for_update(no_key=True).values("pk"))


def record_changes(user: Actor, study: Study, subject: str, changed: Sequence[str]) -> None:
    if changed:
        record(study, user, Action.DESIGN, f"Changed {subject}: {', '.join(changed)}.")


@transaction.atomic
def create_study(
    user: Actor, slug: str, title: str = "", instructions: str = "", seed: int | None = None
) -> Study:
    """An empty draft, which the user owns."""
    if user and not (user.is_active and getattr(user, "is_staff", False)):
        raise PermissionDenied("Only staff may create a study.")
    check_slug(slug, "a study")
    study, created = Study.objects.get_or_create(slug=slug)
    if not created:
        raise InputError(f"A study called “{slug}” exists already. Choose another name.")
    assign(study, checked_values({"title": title or slug, "instructions": instructions}, STUDY))
    if seed is not None:
        study.seed = seed
    study.save()
    if user:
        make_owner(study, user)
    record(study, user, Action.DESIGN, "Created the study.")
    return study


def fixed_in_study(study: Study) -> dict[str, str]:
    fixed = why_fixed(study)
    return {"instructions": fixed.text} if fixed else {}


@transaction.atomic
def change_study(user: Actor, study: Study, given: Values) -> None:
    study, values = begin_change(user, study), checked_values(given, STUDY)
    if "instructions" in values:
        _hold_runs(study)
        refuse_changes(study, values, fixed_in_study(study))
    changed = assign(study, values)
    if "slug" in changed and Study.with_staging.filter(slug=study.slug).exists():
        raise SettingError(slug=f"A study called “{study.slug}” exists already.")
    study.save(update_fields=changed)
    record_changes(user, study, "the study", changed)


def set_block(
    user: Actor,
    block: Block,
    item_set: ItemSet,
    protocol: str,
    given: Values,
    wordings: Mapping[str, Protocol] | None = None,
    keys_like: Study | None = None,
) -> Block:
    """Store a new or changed block. Its protocol is one of the study's own, or a preset. That is
    worded as in `wordings`, or else as the study's other blocks word it."""
    with redesign(user, block.study) as study:
        require(user, Right.READ, item_set.bank)
        assign(block, checked_values(given, BLOCK))
        wordings = design.protocols_of(study, wordings)
        verb = "Changed a block to" if block.pk else "Added a block of"
        block.item_set = item_set
        check_block(design.save_block(block, preset(protocol, wordings), wordings, keys_like))
        record(study, user, Action.DESIGN, f"{verb} {item_set}, {protocol}.")
    return block


@transaction.atomic
def open_study(user: Actor, study: Study) -> None:
    """Let people take part, which fixes the blocks and the instructions."""
    stored = begin_change(user, study)
    if missing := obstacles(study):
        raise InputError(f"Study {study.slug} cannot open yet. {' '.join(map(str, missing))}")
    study.state = Study.State.OPEN
    study.opened_at = timezone.now() if stored.state == Study.State.DRAFT else stored.opened_at
    study.save(update_fields=["state", "opened_at"])
    if stored.state != Study.State.OPEN:
        record(study, user, Action.DESIGN, "Opened the study.")


@transaction.atomic
def return_to_draft(user: Actor, study: Study) -> None:
    """Undo the opening of a study that nobody has joined."""
    if begin_change(user, study).state == Study.State.DRAFT:
        return
    for cohort in study.cohorts.filter(kind=Kind.HUMAN):
        lock_cohort(cohort)  # so that nobody joins between the check and the change
        if cohort.respondents.filter(preview=False).exists():
            raise InputError("Somebody has joined, so the study cannot be a draft again.")
    study.state = Study.State.DRAFT
    study.save(update_fields=["state"])
    record(study, user, Action.DESIGN, "Made the study a draft again.")


@transaction.atomic
def close_study(user: Actor, study: Study) -> None:
    was_open = begin_change(user, study).state == Study.State.OPEN
    opening.mark_closed(study)
    if was_open:
        record(study, user, Action.DESIGN, "Closed the study.")


def why_kept(study: Study) -> str:
    """Why the study cannot be deleted, if it cannot."""
    if study.begun or study.runs.filter(call_count__gt=0).exists():
        return "The study holds people or answers, so it cannot be deleted."
    if study.runs.filter(Q(job__state=Job.State.ACTIVE) | Q(job__claims__isnull=False)).exists():
        return "A model's run has started. To delete the study, pause that run first."
    return ""


@transaction.atomic
def delete_study(user: Actor, study: Study) -> None:
    begin_change(user, study, Right.MANAGE)
    _hold_runs(study)
    if reason := why_kept(study):
        raise InputError(reason)
    opening.discard_previews(study)
    # Only the models that were named: anyone who joins at this moment still stops the deletion.
    Respondent.objects.filter(cohort__run__study=study).delete()
    study.delete()
