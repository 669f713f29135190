"""What a report says of how a study was run: its steps, conditions and unfinished runs.

The code of model runs is slow to import, and a study of imported results does without it.
"""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING

from django.db.models import Count, Exists, OuterRef

from analysis.database.collected import collected_cohorts, collected_trials
from analysis.report.document import BlockFacts, StepFacts, StudyFacts
from analysis.wording import listed
from items.models import ItemVersion
from items.spec import Role, Stimulus
from model_runs.judging.notes import report_notes
from participants.models import CohortRules, Enrolment, StudyRules
from participants.recruitment.models import BonusScheme
from studies.design import arms_of, protocol_in_arm
from studies.imports.store import unanswered_trials
from studies.models import Arm, Block, Protocol, Study
from studies.protocol.engine import Prompt, fields_of
from studies.protocol.fields import Input
from studies.protocol.steps import Protocol as Rules
from studies.trial_table.items import Items, distinct_items
from studies.trial_table.values import Kind
from tablefiles.wording import counted

if TYPE_CHECKING:  # pandas, SciPy and Matplotlib are slow to import
    from analysis.database.sources import Sources


_HUMAN_FORMATS = {
    **dict.fromkeys((Input.OPTION, Input.DECISION, Input.SCALE, Input.PICK), "Chooses one option"),
    Input.RANGE: "Chooses a point on the scale; none is preset",
    Input.POINTS: "Types points for each option",
    Input.LINES: "Types one or more lines",
    **dict.fromkeys((Input.OPTIONS, Input.CONDITIONS), "Ticks all that apply"),
    Input.NUMBER: "Types a number",
    Input.TEXT: "Types a line of text",
    Input.ESSAY: "Types free text",
    Input.CONFIDENCE: "Taps or types a number; none is preset",
}


def study_facts(study: Study, sources: "Sources", items: Mapping[Study, Items]) -> StudyFacts:
    """`items` has all the studies of the report, in the order in which they were named."""

    def gathered(notes: Mapping[Study, list[str]]) -> list[str]:
        return [
            f"Study {source.slug}: {note}" if len(notes) > 1 else note
            for source, own in notes.items()
            for note in own
        ]

    return StudyFacts(
        study.title,
        " + ".join(source.slug for source in items),
        blocks=[block for each in items for block in _blocks(each, items[each])],
        warnings=sources.warnings + gathered({each: _unfinished_runs(each) for each in items}),
        conditions=gathered({source: _conditions(source) for source in items}),
        grading=gathered({source: report_notes(source) for source in items}),
        sources=sources.notes,
        version=version("yoked"),
        translated=any(map(_translated, items)),
    )


def _blocks(study: Study, items: Items) -> list[BlockFacts]:
    """Those that someone answered here."""
    scored = [item for item in distinct_items(items) if item.spec.role is Role.SCORED]
    parts: dict[tuple[Block, Arm | None, Protocol], list[Stimulus]] = {}
    for arm in arms_of(study):
        for item in scored:
            if protocol := protocol_in_arm(item.block, item.protocol, arm):
                parts.setdefault((item.block, arm, protocol), []).append(item.spec.stimulus)
    facts = []
    for (block, arm, protocol), shown in parts.items():
        own = {"protocol__name": protocol.name, "arm": arm.name if arm else ""}
        trials = collected_trials(study).filter(block=block, **own)
        if kinds := [k for k in Kind if trials.filter(respondent__cohort__kind=k).exists()]:
            steps = _steps(arm.worded(protocol.rules) if arm else protocol.rules, shown)
            name = f"{protocol.name} (arm {arm})" if arm else protocol.name
            facts.append(BlockFacts(block.item_set.slug, name, len(shown), steps, kinds))
    return facts


def _steps(rules: Rules, shown: Sequence[Stimulus]) -> list[StepFacts]:
    """One for each wording and format that respondents met."""
    from model_runs.prompts import format_line

    examples = {(each.format, bool(each.hint)): each for each in shown}
    facts = []
    for step in rules.steps:
        if step.only_shows:
            facts.append(StepFacts(step.text, "Reads it", "Gets it with the next step, if any"))
            continue
        for stimulus in examples.values():
            prompt = Prompt(step, stimulus, fields_of(step, stimulus))
            wording = " ".join(field.text for field in prompt.fields)
            human = "; ".join(_HUMAN_FORMATS[field.input] for field in prompt.fields)
            chat = " (In a fresh chat.)" if step.fresh_chat else ""
            facts.append(StepFacts(wording, human, format_line(prompt) + chat))
    return list(dict.fromkeys(facts))


def _unfinished_runs(study: Study) -> list[str]:
    here = []
    for run in study.runs.select_related("cohort"):
        from model_runs.status import progress_of

        if (progress := progress_of(run)).done < progress.total:
            done = f"{progress.done:,} of {progress.total:,} trials done"
            here.append(f"The run of {run.cohort} is unfinished, with {done}.")
    return here + [
        f"The imported logs of {cohort} have no result for {counted(trials, 'trial')}, as when a "
        "request failed. Such trials count as missing, not as wrong."
        for cohort, trials in unanswered_trials(study).items()
    ]


def _translated(study: Study) -> list[tuple[str, str, int]]:
    """How many people of each cohort had their pages in each language other than English."""
    answered = collected_trials(study).filter(respondent=OuterRef("respondent"))
    people = Enrolment.objects.filter(Exists(answered), respondent__cohort__study=study)
    by_language = people.exclude(language="en").values_list("respondent__cohort__name", "language")
    return sorted(by_language.annotate(Count("pk")))


def _dealing(study: Study, people: str) -> list[str]:
    notes = []
    if arms := listed(map(str, study.arms.all())):
        notes.append(
            f"People were put into the arms {arms} in shuffled blocks. A model answered in each."
        )
    for block in study.blocks.select_related("item_set"):
        shares = ["one version of each family"] if block.one_per_family else []
        if block.items_per_person:
            shares.append(f"a sample of {counted(block.items_per_person, 'item')}")
        if shares:
            notes.append(
                f"Of {block}, each person of {people} got {listed(shares)}; models got all."
            )
        if block.advice_from:
            notes.append(f"The advice on {block} was the answer that {block.advice_from} gave.")
    return notes


def _viewing_limits(study: Study) -> list[str]:
    versions = ItemVersion.objects.filter(entries__item_set__blocks__study=study)
    notes = []
    for field, limit in (
        ("view_seconds", "saw the images of {items} once, for {amount} s"),
        ("max_plays", "could play the sounds of {items} {amount} time{s}"),
    ):
        amounts = dict(versions.exclude(**{field: 0}).values_list("pk", field))
        if amounts:
            low, high = min(amounts.values()), max(amounts.values())
            amount = f"{low:g}" if low == high else f"{low:g} to {high:g}"
            items, s = counted(len(amounts), "item"), "" if high == 1 else "s"
            told = limit.format(items=items, amount=amount, s=s)
            notes.append(f"People in Yoked {told}; a model has no such limit.")
    return notes


def _conditions(study: Study) -> list[str]:
    """Of the cohorts that answered here. A provider may clamp or ignore what a run requested."""
    notes, cohorts, trials = [], collected_cohorts(study), collected_trials(study)
    people = listed(str(cohort) for cohort in cohorts if cohort.kind == Kind.HUMAN)
    if people:
        rules = StudyRules.objects.filter(study=study).first() or StudyRules()
        if rules.unaided and any(cohort.has_link for cohort in cohorts):
            notes.append("People in Yoked were asked to use no chatbot or search.")
        if rules.forms:
            notes.append(f"Each person of {people} got one of {rules.forms} forms.")
        notes += _dealing(study, people) + _viewing_limits(study)
        if rules.practice_feedback and trials.filter(entry__role=Role.PRACTICE).exists():
            notes.append(
                f"After each practice item, {people} saw the right answer; Yoked shows it to no "
                "model."
            )
    for own in CohortRules.objects.filter(cohort__in=cohorts).select_related("cohort"):
        if seconds := own.seconds_per_question:
            notes.append(
                f"Cohort {own.cohort} had {seconds:,} s per question; Yoked sets a model no such "
                "limit."
            )
    for cohort, language, n in _translated(study):
        notes.append(
            f"In {cohort}, {counted(n, 'person', 'people')} read Yoked's own instructions and "
            f"questions in a model's translation ({language}). Items are never translated."
        )
    if people and BonusScheme.objects.filter(study=study, promised__gt=0).exists():
        notes.append("People in Yoked were offered a bonus for their answers; models get none.")
    for run in study.runs.filter(cohort__in=cohorts).select_related("cohort"):
        from model_runs.status import conditions_of

        if facts := conditions_of(run):
            notes.append(f"Run {run.cohort}: {'; '.join(facts)}.")
    for block in study.blocks.exclude(temperature=None):
        if trials.filter(block=block, respondent__cohort__kind=Kind.MODEL).exists():
            notes.append(f"Temperature requested for block {block}: {block.temperature:g}.")
    return notes
