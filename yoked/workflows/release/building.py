"""Gather a release's files, and write them as a folder or a zip."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from django.template.loader import render_to_string
from django.utils import timezone

from analysis.corrections import CORRECTIONS
from analysis.data.cohorts import BY_PLAN
from analysis.data.inputs import AnalysisInputs, ItemFacts, rules_of
from analysis.database.sources import read_sources
from analysis.report.document import StudyFacts
from analysis.wording import listed
from items.builtin import title_of
from studies.models import Study
from studies.trial_table.items import distinct_items, table_items
from studies.trial_table.table import TrialTable
from studies.trial_table.values import Kind, Origin, Status
from tablefiles import writing
from tablefiles.errors import InputError, option
from tablefiles.wording import counted
from yoked.workflows.options import STATEMENT, ReleaseOptions
from yoked.workflows.release import people
from yoked.workflows.release.checklist import checklist
from yoked.workflows.release.codebook import (
    About,
    DataTable,
    Variable,
    codebook,
    croissant,
    psych_ds,
    variables,
)
from yoked.workflows.release.collection import collected_for
from yoked.workflows.release.differences import RESULTS
from yoked.workflows.release.materials import item_table, material_files
from yoked.workflows.release.recomputing import (
    CHECKSUMS,
    INPUTS,
    INPUTS_FILE,
    Inputs,
    checksums,
    computed,
)
from yoked.workflows.release.trials import published_columns, published_trials
from yoked.workflows.study_facts import study_facts

STEPS = (
    "Reading the answers.",
    "Writing the tables.",
    "Computing the results from those tables, which takes longest.",
    "Adding the materials and the checklist.",
)
_WHO = ("cohort", "respondent")


@dataclass(frozen=True)
class Release:
    files: dict[str, bytes]
    notes: list[str]  # to read before publishing


def build_release(
    study: Study, options: ReleaseOptions, step: Callable[[str], None] = lambda doing: None
) -> Release:
    """Its results come from its own files, so they leave out whoever it leaves out."""
    step(STEPS[0])
    permitted = people.people_of(study)  # first: whoever joins from now on is in the next release
    read = {study: table_items(study)}
    sources = read_sources(study, items_read=read)
    admitted = people.admit(permitted, sources.rows, options)
    names = admitted.pseudonyms
    rows = people.admitted_rows(sources.rows, names)
    if not rows:
        raise InputError(f"Study {study.slug} has no answers that may be published yet.")
    answered = set(rows.coded("item")[0])
    items = [item for item in distinct_items(read[study]) if item.label in answered]
    collected = collected_for(study, rows, items, names)
    item_data, open_items, closed = item_table(study, items, collected)
    plan_reasons = [BY_PLAN + rule for rule in rules_of(sources.inputs.plan).values()]
    rows = published_trials(rows, open_items, options.free_text, plan_reasons)
    known = {name: each for name, each in sources.inputs.items.items() if name in answered}
    facts = _publishable(known, open_items, collected.worded)
    how_run = study_facts(study, sources, read)
    inputs = _inputs(sources.inputs, how_run, names, facts, _warnings(admitted, rows, open_items))
    columns = [column.name for column in published_columns(rows)]
    about_trials = "One row per respondent, item and repeat."
    tables = [
        DataTable("trials", about_trials, variables(*columns), rows),
        _respondent_table(study, rows, names, inputs, options.free_text),
        item_data,
    ]
    step(STEPS[1])
    files = {table.path: table.content() for table in tables}
    files[INPUTS] = INPUTS_FILE.dump_json(inputs, indent=1)
    step(STEPS[2])
    result_files, results = computed(files)
    files |= {RESULTS + name: content for name, content in result_files.items()}
    step(STEPS[3])
    materials = material_files(study, items, collected)
    files |= materials

    about = _about(study, rows, options)
    context = {"about": about, "tables": tables, "admitted": admitted, "closed": listed(closed)}
    context |= {"alike": people.FEWEST_ALIKE, "version": version("yoked"), "statement": STATEMENT}
    context |= {"collected": collected, "materials": [Path(name).name for name in materials]}
    context["unworded"] = len(open_items.keys() - collected.worded)
    context["has_people"] = bool(names)
    answers = checklist(study, about, rows, results, admitted, collected)
    files |= {
        "README.md": render_to_string("yoked/release_readme.md", context).encode(),
        "CHANGES.md": f"# Changes\n\n1.0.0, {about.day}: first release.\n".encode(),
        "documentation/codebook.csv": codebook(tables),
        "documentation/checklist.md": answers.encode(),
        "dataset_description.json": psych_ds(about, tables),
        "croissant.json": croissant(about, tables, files),
    }
    return Release({**files, CHECKSUMS: checksums(files)}, _notes(admitted, closed, options))


def _warnings(
    admitted: people.Admitted, rows: TrialTable, open_items: Collection[str]
) -> list[str]:
    """Why the release's report can differ from the site's."""
    warnings = []
    if admitted.withheld:
        who = counted(admitted.withheld, "person", "people")
        warnings.append(f"This leaves out {who} who did not agree to publication.")
    if admitted.unasked_withheld:
        who = counted(admitted.unasked_withheld, "person", "people")
        warnings.append(f"This leaves out {who} whom nobody asked about publication.")
    is_open = rows.where("item", open_items.__contains__)
    if not is_open.all():
        warnings.append(
            "Answers to items that may not be republished are left out, since they would give "
            "the keys away. Their grades count, but the M-ratio and the check of keys, which need "
            "the answers, pass over those items."
        )
        if rows.named("second_") or rows.named("p_"):
            warnings.append(
                "So do the switch rate, the figures on taking advice and those that use the "
                "options’ probabilities."
            )
    people_gave = rows.equals("kind", Kind.HUMAN) & rows.equals("status", Status.GIVEN)
    if (people_gave & is_open & ~rows.recorded("answer") & ~rows.recorded("rating")).any():
        warnings.append("What people typed is left out, so keys are not checked against it.")
    return warnings


def _inputs(
    given: AnalysisInputs,
    facts: StudyFacts,
    names: Mapping[people.Who, str],
    items: dict[str, ItemFacts],
    warnings: Sequence[str],
) -> Inputs:
    return Inputs(
        plan=given.plan,
        items=items,
        unfinished=sorted((who[0], names[who]) for who in given.unfinished if who in names),
        outside={name: dict(values) for name, values in given.outside.items()},
        facts=replace(facts, warnings=[*facts.warnings, *warnings]),
        corrections=tuple(each.name for each in CORRECTIONS),
        flagged=tuple(sorted((who[0], names[who]) for who in given.flagged if who in names)),
    )


def _publishable(
    items: Mapping[str, ItemFacts], open_items: Collection[str], worded: Collection[str]
) -> dict[str, ItemFacts]:
    """Of an item that may not be republished, only the number of its options is told. One that
    nobody is known to have read has codes for them, which are alike and ordered as they are."""
    unread = [facts for name, facts in items.items() if name in open_items and name not in worded]
    texts = sorted({option for facts in unread for option in facts.options})
    codes = {text: f"option {number:07}" for number, text in enumerate(texts)}

    def told(name: str, facts: ItemFacts) -> ItemFacts:
        if name not in open_items:
            return replace(facts, options=("",) * len(facts.options))
        if name not in worded:
            return replace(facts, options=tuple(codes[each] for each in facts.options), excerpt="")
        return facts

    return {name: told(name, facts) for name, facts in items.items()}


def _respondent_table(
    study: Study,
    rows: TrialTable,
    names: Mapping[people.Who, str],
    inputs: Inputs,
    free_text: bool,
) -> DataTable:
    questions, answers = people.demographics(study, names, free_text)
    said = {(who[0], names[who]): own for who, own in answers.items()}
    unfinished, flagged = set(inputs.unfinished), set(inputs.flagged)
    lines = [
        [
            *(row.respondent, row.kind, row.cohort, row.origin, row.excluded),
            who not in unfinished if (row.kind, row.origin) == (Kind.HUMAN, Origin.LIVE) else None,
            who in flagged if row.kind is Kind.HUMAN else None,
            *said.get(who, [""] * len(questions)),
        ]
        for who, row in {(r.cohort, r.respondent): r for r in rows.distinct(*_WHO)}.items()
    ]
    columns = variables("respondent", "kind", "cohort", "origin", "excluded", "finished", "flagged")
    columns += [
        Variable(f"q{number}", f"{question} (Empty if skipped, or withheld as rare.)")
        for number, question in enumerate(questions, 1)
    ]
    return DataTable("respondents", "One row per person or model.", columns, lines)


def _about(study: Study, rows: TrialTable, options: ReleaseOptions) -> About:
    kinds = [kind for *_, kind in rows.groups(*_WHO, "kind")]
    simulated = listed(r.cohort for r in rows.distinct("cohort") if r.origin is Origin.SIMULATED)
    description = (
        f"Answers of {counted(kinds.count(Kind.HUMAN), 'person', 'people')} and "
        f"{counted(kinds.count(Kind.MODEL), 'language model')} to "
        f"{counted(len(rows.coded('item')[0]), 'item')}, trial by trial."
    )
    if simulated:
        description += f" Simulated data: a program made up the answers of {simulated}."
    title = " ".join(study.title.split()) + (" (simulated data)" if simulated else "")
    return About(study.slug, title, description, timezone.localdate(), options)


def _notes(admitted: people.Admitted, closed: Sequence[str], options: ReleaseOptions) -> list[str]:
    withheld, unasked = admitted.withheld, admitted.unasked_withheld
    banks = listed(map(title_of, closed))
    notes = {
        f"Left out, because they did not agree to publication: {withheld:,}.": withheld,
        f"Left out, because they were never asked about publication: {unasked:,}. If their "
        f"consent covers it, state so with {option('consent_covers_publication')}.": unasked,
        "Item text is left out, with the answers and reasoning that would give it or the keys "
        f"away, until “A release may hold these items” is set for: {banks}.": closed,
        "It holds what people typed. Read that before you publish it.": options.free_text,
        f"It names no creator to cite. Give {option('creator')}.": not options.creators,
    }
    return [note for note, applies in notes.items() if applies]


def zipped(release: Release, folder: str) -> bytes:
    return writing.zipped({f"{folder}/{name}": data for name, data in release.files.items()})


def save_release(release: Release, path: Path) -> None:
    """Whole or not at all. A folder that exists must be empty."""
    if path.suffix.lower() == ".zip":
        writing.write_bytes(path, [zipped(release, path.stem)])
    else:
        writing.write_folder(path, release.files)
