"""Make a draft study from a design, by the same workflows as the admin: all of it, or nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from django.db import transaction
from django.utils.text import slugify

from items.models import SLUG_LENGTH
from participants.consent.documents import template_text
from participants.recruitment.bonus_terms import BonusForm
from studies.models import Arm, Block, Study
from studies.protocol.presets import preset
from studies.protocol.steps import Protocol
from studies.setting_fields import SettingError
from studies.suitability import design_faults
from studies.team import Actor
from tablefiles.errors import InputError, word_options
from tablefiles.wording import counted
from yoked.workflows.design.arms import set_arm
from yoked.workflows.design.participation import add_cohort, set_consent, set_participant_rules
from yoked.workflows.design.plans import set_plan
from yoked.workflows.design.protocols import set_protocol
from yoked.workflows.design.studies import BLOCK, create_study, set_block
from yoked.workflows.runs import add_run
from yoked.workflows.services.recruitment import set_bonus
from yoked.workflows.study_files.block_items import item_set_for, numbered
from yoked.workflows.study_files.schema import Design, WordingDesign


@transaction.atomic
def load_design(
    user: Actor, design: Design, folder: Path | None = None, notes: list[str] | None = None
) -> Study:
    """`folder` is where item files may be read from; without it, none is. `notes` is told what
    was skipped or guessed in them."""
    study = create_study(user, design.slug, design.title, design.instructions, design.seed)
    wordings = {name: _reworded(name, wording) for name, wording in design.wording.items()}
    for protocol in design.protocols:
        with _within(f"Protocol “{protocol.name}”"):
            set_protocol(user, study, protocol.model_dump())
    for number, block in enumerate(design.blocks, 1):
        with _within(f"Block {number}"):
            items, keys_like = item_set_for(block, user, folder, [] if notes is None else notes)
            given = block.model_dump(include=set(BLOCK))
            set_block(user, Block(study=study), items, block.protocol, given, wordings, keys_like)
    for arm in design.arms:
        with _within(f"Arm “{arm.name}”"):
            set_arm(user, Arm(study=study), arm.model_dump(), wordings)
    if faults := design_faults(study):
        raise InputError(" ".join(faults))
    with _within("Consent"):
        text = design.consent.text or template_text()
        set_consent(user, study, design.consent.model_dump() | {"text": text})
    with _within("Participants"):
        set_participant_rules(user, study, design.participants.model_dump())
    for cohort in design.cohorts:
        with _within(f"Cohort “{cohort.name}”"):
            add_cohort(user, study, cohort.model_dump())
    if design.bonus:
        with _within("Bonus"):
            form = BonusForm(design.bonus.model_dump())
            if not form.is_valid():
                raise SettingError(**{name: str(each[0]) for name, each in form.errors.items()})
            set_bonus(user, study, **form.cleaned_data)
    if design.plan:
        with _within("Plan"):
            set_plan(user, study, design.plan.model_dump())
    for model in design.models:
        with _within(f"Model “{model.model}”"):
            add_run(user, study, model.model_dump(), any_provider=True)
    return Study.objects.get(pk=study.pk)


def free_slug(wish: str) -> str:
    stem = slugify(wish)[: SLUG_LENGTH - 8].strip("-") or "study"
    taken = set(Study.objects.filter(slug__startswith=stem).values_list("slug", flat=True))
    return next(name for name in numbered(stem) if name not in taken)


def _reworded(name: str, wording: WordingDesign) -> Protocol:
    rules = preset(name)
    if len(wording.questions) != len(rules.steps) or not all(map(str.strip, wording.questions)):
        raise InputError(
            f"The wording of {name} needs {counted(len(rules.steps), 'question')}, one for each "
            f"step: {', '.join(step.kind for step in rules.steps)}."
        )
    steps = zip(rules.steps, wording.questions, strict=True)
    return Protocol(name, wording.instructions, tuple(replace(s, text=text) for s, text in steps))


@contextmanager
def _within(section: str) -> Iterator[None]:
    """Say where in the file a fault is, and name a setting as the file does."""
    try:
        yield
    except SettingError as error:
        raise InputError(f"{section}: {word_options(error, lambda name, _: name)}") from error
    except InputError as error:
        raise InputError(f"{section}: {error}") from error
