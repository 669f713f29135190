"""Bring a study's results together with the facts of how they were collected."""

import os
from collections.abc import Mapping, Sequence
from importlib.metadata import version

from pydantic import TypeAdapter

from analysis.data.inputs import AnalysisInputs
from analysis.database.sources import Sources, read_sources
from analysis.report.document import BlockFacts, StepFacts, StudyFacts
from analysis.report.page import Report
from analysis.results import Results, analyse
from items.spec import Role
from model_runs.judging.notes import report_notes
from model_runs.prompts import format_line
from model_runs.status import conditions_of, progress_of
from participants.models import CohortRules, StudyRules
from studies.design import Slot
from studies.models import Block, Protocol, Study
from studies.protocol.engine import Prompt, fields_of
from studies.protocol.fields import Input
from studies.trial_row import TrialRow
from studies.trial_table import TableItem

TRIALS_FOR_ONE_PROCESS = 20_000
MAX_PROCESSES = 4
_HUMAN_FORMATS = {
    **dict.fromkeys((Input.OPTION, Input.DECISION, Input.SCALE), "Chooses one option"),
    **dict.fromkeys((Input.OPTIONS, Input.CONDITIONS), "Ticks all that apply"),
    Input.NUMBER: "Types a number",
    Input.TEXT: "Types a line of text",
    Input.ESSAY: "Types free text",
    Input.CONFIDENCE: "Taps or types a number; none is preset",
}


def read_studies(
    study: Study,
    others: Sequence[Study] = (),
    include_excluded: bool = False,
    outside: Mapping[str, Mapping[str, float]] | None = None,
) -> tuple[Sources, StudyFacts]:
    """All that a report takes from the database."""
    sources = read_sources(study, others, include_excluded, outside)
    return sources, study_facts(study, sources)


def analysed(rows: Sequence[TrialRow], inputs: AnalysisInputs) -> Results:
    large = len(rows) > TRIALS_FOR_ONE_PROCESS
    return analyse(rows, inputs, min(os.cpu_count() or 1, MAX_PROCESSES) if large else 1)


def unpacked_report(tables: bytes, facts: object) -> Report:
    return Report(Results.unpacked(tables), TypeAdapter(StudyFacts).validate_python(facts))


def study_facts(study: Study, sources: Sources) -> StudyFacts:
    def gathered(notes: Mapping[Study, list[str]]) -> list[str]:
        return [
            f"Study {source.slug}: {note}" if len(notes) > 1 else note
            for source, own in notes.items()
            for note in own
        ]

    return StudyFacts(
        study.title,
        " + ".join(source.slug for source in sources.items),
        blocks=[block for items in sources.items.values() for block in _blocks(items)],
        warnings=gathered({source: _unfinished_runs(source) for source in sources.items}),
        conditions=gathered({source: _conditions(source) for source in sources.items}),
        grading=gathered({source: report_notes(source) for source in sources.items}),
        sources=sources.notes,
        version=version("yoked"),
    )


def _blocks(items: Sequence[TableItem]) -> list[BlockFacts]:
    parts: dict[tuple[Block, Protocol], list[Slot]] = {}
    for slot in (item.slot for item in items):
        if slot.protocol and slot.entry.role == Role.SCORED:
            parts.setdefault((slot.block, slot.protocol), []).append(slot)
    return [
        BlockFacts(block.item_set.slug, protocol.name, len(slots), _steps(protocol, slots))
        for (block, protocol), slots in parts.items()
    ]


def _steps(protocol: Protocol, slots: list[Slot]) -> list[StepFacts]:
    """One for each wording and format that respondents met."""
    versions = (slot.entry.version for slot in slots)
    examples = {(each.format, bool(each.hint)): each for each in versions}
    facts = []
    for step in protocol.rules.steps:
        for stimulus in (example.stimulus for example in examples.values()):
            prompt = Prompt(step, stimulus, fields_of(step, stimulus))
            wording = " ".join(field.text for field in prompt.fields)
            human = "; ".join(_HUMAN_FORMATS[field.input] for field in prompt.fields)
            chat = " (In a fresh chat.)" if step.fresh_chat else ""
            facts.append(StepFacts(wording, human, format_line(prompt) + chat))
    return list(dict.fromkeys(facts))


def _unfinished_runs(study: Study) -> list[str]:
    return [
        f"The run of {run.cohort} is unfinished, with {progress.done:,} of {progress.total:,} "
        "trials done."
        for run in study.runs.select_related("cohort")
        if (progress := progress_of(run)).done < progress.total
    ]


def _conditions(study: Study) -> list[str]:
    notes = []
    if rules := StudyRules.objects.filter(study=study).first():
        if rules.forms:
            notes.append(f"Each person got one of {rules.forms} forms; models got every item.")
        if rules.practice_feedback:
            notes.append("People saw the right answer after each practice item; models did not.")
    for own in CohortRules.objects.filter(cohort__study=study).select_related("cohort"):
        if seconds := own.seconds_per_question:
            notes.append(
                f"Cohort {own.cohort} had {seconds:,} s per question; models had no limit."
            )
    for run in study.runs.select_related("cohort"):
        if facts := conditions_of(run):
            notes.append(f"Run {run.cohort}: {'; '.join(facts)}.")
    for block in study.blocks.exclude(temperature=None):
        notes.append(f"Models answer block {block} at temperature {block.temperature:g}.")
    return notes
