"""Read a study's design back. Recruiters' codes, the team and all results stay behind."""

from collections.abc import Callable
from typing import Any

from analysis.models import AnalysisPlan
from items.models import Bank
from model_runs.models import Run
from participants.consent.documents import current_consent, own_terms
from participants.models import cohort_rules, study_rules
from participants.recruitment.models import BonusScheme
from studies.design import wordings_of
from studies.models import Cohort, Study
from tablefiles.errors import InputError
from yoked.workflows.plans import PlanForm
from yoked.workflows.study_files import schema
from yoked.workflows.study_files.block_items import described


def design_of(study: Study, written_out: Callable[[Bank], bool] = lambda _: True) -> schema.Design:
    """Items of a bank that is not `written_out` are only named."""
    blocks = []
    for block in study.blocks.select_related("item_set__bank", "protocol"):
        if block.protocol is None:
            continue
        items = described(block.item_set, study, written_out=written_out(block.item_set.bank))
        blocks.append(_section(schema.BlockDesign, block, protocol=block.protocol.name, **items))
    if not blocks:
        raise InputError(f"Study {study.slug} has no block of items of its own to describe.")
    consent = current_consent(study)
    bonus = BonusScheme.objects.filter(study=study).first()
    return schema.Design(
        slug=study.slug,
        title=study.title,
        instructions=study.instructions,
        seed=study.seed,
        consent=schema.ConsentDesign(**own_terms(consent) if consent else {}),
        participants=_section(schema.ParticipantsDesign, study_rules(study)),
        plan=_plan(study),
        bonus=_section(schema.BonusDesign, bonus, maximum=float(bonus.maximum)) if bonus else None,
        cohorts=[cohort_design(each) for each in study.cohorts.all() if each.has_link],
        models=[model_design(run) for run in study.runs.select_related("cohort")],
        wording={
            name: schema.WordingDesign(
                instructions=rules.instructions, questions=[step.text for step in rules.steps]
            )
            for name, rules in wordings_of(study).items()
        },
        blocks=blocks,
    )


def copy_of(study: Study, slug: str, title: str) -> schema.Design:
    """The same items, cohorts and consent, with no model run to fix its blocks."""
    design = design_of(study, lambda _: False)
    design.participants.keep_until = None
    return design.model_copy(update={"slug": slug, "title": title, "seed": None, "models": []})


def cohort_design(cohort: Cohort) -> schema.CohortDesign:
    rules = cohort_rules(cohort)
    given = {"name": cohort.name, "places": cohort.places, "language": str(rules.language)}
    return _section(schema.CohortDesign, rules, **given)


def model_design(run: Run) -> schema.ModelDesign:
    name = run.cohort.name
    return _section(schema.ModelDesign, run, name="" if name == run.model else name)


def _plan(study: Study) -> schema.PlanDesign | None:
    plan = AnalysisPlan.objects.filter(study=study).first()
    if plan is None:
        return None
    assigned = PlanForm(instance=plan).initial["assigned_scores"]
    return _section(schema.PlanDesign, plan, assigned_scores=assigned)


def _section(section: type[schema.S], row: object, **given: Any) -> schema.S:
    stored = {name: getattr(row, name) for name in section.model_fields if hasattr(row, name)}
    return section(**stored | given)
