"""Create a study, give it blocks, open it, close it and delete it."""

from collections.abc import Mapping, Sequence

from django.core.exceptions import PermissionDenied
from django.db import transaction

from items.banks import check_slug
from items.models import ItemSet
from participants.enrolment import opening
from studies import design
from studies.keys import take_keys
from studies.models import Block, Respondent, Right, Study
from studies.protocol.presets import preset
from studies.protocol.steps import Protocol
from studies.setting_fields import (
    SettingError,
    Values,
    assign,
    checked_values,
    refuse_changes,
    settings_of,
)
from studies.team import Action, Actor, make_owner, record, require
from tablefiles.errors import InputError

STUDY = settings_of(Study)
BLOCK = settings_of(Block)


def begin_change(user: Actor, study: Study, right: Right = Right.CHANGE) -> Study:
    """Check the right and take the study's lock. Returns the study as it is stored now."""
    require(user, right, study)
    return design.lock_study(study)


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
    return {"instructions": "This is fixed, because the study has begun."} if study.frozen else {}


@transaction.atomic
def change_study(user: Actor, study: Study, given: Values) -> None:
    study, values = begin_change(user, study), checked_values(given, STUDY)
    refuse_changes(study, values, fixed_in_study(study))
    changed = assign(study, values)
    if "slug" in changed and Study.with_staging.filter(slug=study.slug).exists():
        raise SettingError(slug=f"A study called “{study.slug}” exists already.")
    study.save(update_fields=changed)
    record_changes(user, study, "the study", changed)


@transaction.atomic
def set_block(
    user: Actor,
    block: Block,
    item_set: ItemSet,
    protocol: str,
    given: Values,
    wordings: Mapping[str, Protocol] | None = None,
    keys_like: Study | None = None,
) -> Block:
    """Store a new or changed block. A protocol is worded as in `wordings`, or else as the study's
    other blocks word it, or else as its preset."""
    study = begin_change(user, block.study)
    require(user, Right.READ, item_set.bank)
    assign(block, checked_values(given, BLOCK))
    wordings = {**design.wordings_of(study), **(wordings or {})}
    verb = "Changed a block to" if block.pk else "Added a block of"
    opening.discard_previews(study)
    block.item_set = item_set
    design.save_block(block, wordings.get(protocol) or preset(protocol), wordings, keys_like)
    record(study, user, Action.DESIGN, f"{verb} {item_set}, {protocol}.")
    return block


@transaction.atomic
def remove_block(user: Actor, block: Block) -> None:
    study = begin_change(user, block.study)
    design.check_not_frozen(study)
    opening.discard_previews(study)
    block.delete()
    take_keys(study)
    record(study, user, Action.DESIGN, f"Removed the block of {block.item_set}.")


@transaction.atomic
def open_study(user: Actor, study: Study) -> None:
    """Let people take part, which fixes the blocks and the instructions."""
    was_open = begin_change(user, study).state == Study.State.OPEN
    if missing := opening.obstacles(study):
        raise InputError(f"Study {study.slug} cannot open yet. {' '.join(missing)}")
    study.state = Study.State.OPEN
    study.save(update_fields=["state"])
    if not was_open:
        record(study, user, Action.DESIGN, "Opened the study.")


@transaction.atomic
def close_study(user: Actor, study: Study) -> None:
    was_open = begin_change(user, study).state == Study.State.OPEN
    opening.mark_closed(study)
    if was_open:
        record(study, user, Action.DESIGN, "Closed the study.")


def has_respondents(study: Study) -> bool:
    return Respondent.objects.filter(cohort__study=study, preview=False).exists()


@transaction.atomic
def delete_study(user: Actor, study: Study) -> None:
    begin_change(user, study, Right.MANAGE)
    if has_respondents(study):
        raise InputError(f"Study {study.slug} has respondents, so it cannot be deleted.")
    opening.discard_previews(study)
    study.delete()
