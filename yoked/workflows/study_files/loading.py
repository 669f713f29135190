"""Make a draft study from a design: all of it, or nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from django import forms
from django.db import transaction

from analysis.database.plans import save_plan, saved_plan
from model_runs.models import Run
from model_runs.runs import save_run
from participants.consent.documents import publish_consent, template_text
from participants.recruitment.bonus_terms import BonusForm, set_bonus
from studies.design import add_cohort, create_study, save_block
from studies.models import Block, Cohort, Study
from studies.protocol.presets import preset
from studies.protocol.steps import Protocol
from studies.team import make_owner
from studies.trial_table.rows import Kind
from tablefiles.errors import InputError
from yoked.web.design.participation import CohortRulesForm, StudyRulesForm
from yoked.workflows.plans import PlanForm
from yoked.workflows.study_files.block_items import item_set_for
from yoked.workflows.study_files.schema import CohortDesign, Design, ModelDesign, WordingDesign

MAX_PLACES = 10_000_000
Form = TypeVar("Form", bound=forms.BaseForm)


@transaction.atomic
def load_design(design: Design, user: Any = None, folder: Path | None = None) -> Study:
    """`folder` is where item files may be read from; without it, none is."""
    study = create_study(design.slug, design.title)
    study.instructions = design.instructions
    study.seed = study.seed if design.seed is None else design.seed
    study.save()
    if user:
        make_owner(study, user)
    wordings = {name: _reworded(name, wording) for name, wording in design.wording.items()}
    for number, given in enumerate(design.blocks, 1):
        with _within(f"Block {number}"):
            rules = wordings.get(given.protocol) or preset(given.protocol)
            block = Block(study=study, models_only=given.models_only, temperature=given.temperature)
            block.item_set, keys_like = item_set_for(given, user, folder)
            save_block(block, rules, wordings, keys_like)
    with _within("Consent"):
        terms = design.consent.model_dump()
        publish_consent(study, terms.pop("text") or template_text(), **terms)
    with _within("Participants"):
        _checked(StudyRulesForm(design.participants.model_dump(), study)).store(study)
    for cohort in design.cohorts:
        with _within(f"Cohort “{cohort.name}”"):
            load_cohort(study, cohort)
    if design.bonus:
        with _within("Bonus"):
            set_bonus(study, **_checked(BonusForm(design.bonus.model_dump())).cleaned_data)
    if design.plan:
        with _within("Plan"):
            form = PlanForm(design.plan.model_dump(), instance=saved_plan(study))
            save_plan(_checked(form).instance, freeze=False)
    for model in design.models:
        with _within(f"Model “{model.model}”"):
            load_run(study, model)
    return Study.objects.get(pk=study.pk)


@transaction.atomic
def load_cohort(study: Study, given: CohortDesign) -> Cohort:
    cohort = add_cohort(study, given.name, Kind.HUMAN)
    set_up_cohort(cohort, given)
    return cohort


@transaction.atomic
def set_up_cohort(cohort: Cohort, given: CohortDesign) -> None:
    if given.places is not None and not 0 <= given.places <= MAX_PLACES:
        raise InputError(f"places: Give a number from 0 to {MAX_PLACES:,}.")
    form = _checked(CohortRulesForm(given.model_dump(), cohort))
    for name, field in form.fields.items():
        if field.disabled and form.cleaned_data[name] != getattr(given, name):
            raise InputError(f"{name}: This is fixed, because people have joined.")
    form.store(cohort)
    cohort.places = given.places
    cohort.save(update_fields=["places"])


def load_run(study: Study, given: ModelDesign) -> Run:
    """Nothing is sent until it is started, so its provider need not be set up yet."""
    settings = given.model_dump(exclude={"name"})
    return save_run(Run(study=study, **settings | {"provider": given.provider.lower()}), given.name)


def _reworded(name: str, wording: WordingDesign) -> Protocol:
    rules = preset(name)
    if len(wording.questions) != len(rules.steps) or not all(map(str.strip, wording.questions)):
        raise InputError(
            f"The wording of {name} needs {len(rules.steps)} question(s), one for each step: "
            f"{', '.join(step.kind for step in rules.steps)}."
        )
    steps = zip(rules.steps, wording.questions, strict=True)
    return Protocol(name, wording.instructions, tuple(replace(s, text=text) for s, text in steps))


def _checked(form: Form) -> Form:
    if not form.is_valid():
        raise InputError(" ".join(f"{name}: {each[0]}" for name, each in form.errors.items()))
    return form


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
