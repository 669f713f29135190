"""Gather a release's files, and write them as a folder or a zip."""

import os
import shutil
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from io import BytesIO
from operator import attrgetter
from pathlib import Path
from typing import IO

from django.template.loader import render_to_string
from django.utils import timezone

from analysis.data.inputs import ItemFacts
from analysis.database.sources import Sources, read_sources
from analysis.wording import counted, listed
from items.errors import InputError
from items.spec import Format
from studies.models import Study
from studies.trial_row import COLUMNS, Kind, Origin, Status, TrialRow
from yoked.output_files import write_bytes
from yoked.release import metadata, people
from yoked.release.checklist import checklist
from yoked.release.codebook import DataTable, Variable, codebook, variables
from yoked.release.materials import item_table, material_files
from yoked.release.options import ReleaseOptions
from yoked.release.recomputing import (
    CHECKSUMS,
    INPUTS,
    INPUTS_FILE,
    RESULTS,
    Inputs,
    checksums,
    computed,
)
from yoked.reporting import study_facts


@dataclass(frozen=True)
class Release:
    files: dict[str, bytes]
    notes: list[str]  # to read before publishing


def build_release(study: Study, options: ReleaseOptions) -> Release:
    """Its results come from its own files, so they leave out whoever it leaves out."""
    sources = read_sources(study)
    admitted, items = people.admit(study, sources.rows), sources.items[study]
    names = admitted.pseudonyms
    typed = {
        i.label for i in items if i.slot.protocol and i.slot.entry.version.format == Format.TEXT
    }
    rows = people.published_rows(sources.rows, names, typed, options.free_text)
    if not rows:
        raise InputError(f"Study {study.slug} has no answers that may be published yet.")
    blanked = any(r.kind is Kind.HUMAN and r.status is Status.GIVEN and not r.answer for r in rows)
    inputs = _inputs(study, sources, admitted, blanked and not options.free_text)
    item_data, closed = item_table(study, items)
    trials = [*map(attrgetter(*COLUMNS), rows)]
    tables = [
        DataTable(
            "trials", "One row per respondent, item and repeat.", variables(*COLUMNS), trials
        ),
        _respondent_table(study, rows, names, inputs, options.free_text),
        item_data,
    ]
    files = {table.path: table.content() for table in tables}
    files[INPUTS] = INPUTS_FILE.dump_json(inputs, indent=1)
    result_files, results = computed(files)
    files |= {RESULTS + name: content for name, content in result_files.items()}
    files |= material_files(study, items)

    about = _about(study, rows, options)
    context = {"about": about, "tables": tables, "admitted": admitted, "closed": listed(closed)}
    context |= {"alike": people.FEWEST_ALIKE, "version": version("yoked")}
    files |= {
        "README.md": render_to_string("yoked/release_readme.md", context).encode(),
        "CHANGES.md": f"# Changes\n\n1.0.0, {about.day}: first release.\n".encode(),
        "documentation/codebook.csv": codebook(tables),
        "documentation/checklist.md": checklist(study, about, rows, results, admitted).encode(),
        "dataset_description.json": metadata.psych_ds(about, tables),
        "croissant.json": metadata.croissant(about, tables, files),
    }
    return Release({**files, CHECKSUMS: checksums(files)}, _notes(admitted, closed, options))


def _inputs(study: Study, sources: Sources, admitted: people.Admitted, blanked: bool) -> Inputs:
    given, facts, names = sources.inputs, study_facts(study, sources), admitted.pseudonyms
    if admitted.withheld:
        who = counted(admitted.withheld, "person", "people")
        warning = f"This leaves out {who} who did not agree to publication."
        facts = replace(facts, warnings=[*facts.warnings, warning])
    if blanked:
        warning = "What people typed in words is left out, so keys are not checked against it."
        facts = replace(facts, warnings=[*facts.warnings, warning])
    return Inputs(
        plan=given.plan,
        items=_without_options(given.items),
        unfinished=sorted((who[0], names[who]) for who in given.unfinished if who in names),
        outside={name: dict(values) for name, values in given.outside.items()},
        facts=facts,
    )


def _without_options(items: Mapping[str, ItemFacts]) -> dict[str, ItemFacts]:
    """Analysis needs only to tell options apart and sort them, and their text may be licensed."""
    texts = sorted({option for facts in items.values() for option in facts.options})
    ranks = {text: f"{rank:0{len(str(len(texts)))}}" for rank, text in enumerate(texts)}
    return {
        name: replace(facts, options=tuple(ranks[option] for option in facts.options))
        for name, facts in items.items()
    }


def _respondent_table(
    study: Study,
    rows: Sequence[TrialRow],
    names: Mapping[people.Who, str],
    inputs: Inputs,
    free_text: bool,
) -> DataTable:
    questions, answers = people.demographics(study, names, free_text)
    said = {(who[0], names[who]): own for who, own in answers.items()}
    unfinished = set(inputs.unfinished)
    lines = [
        [
            *(row.respondent, row.kind, row.cohort, row.origin, row.excluded),
            who not in unfinished if (row.kind, row.origin) == (Kind.HUMAN, Origin.LIVE) else None,
            *said.get(who, [""] * len(questions)),
        ]
        for who, row in {(row.cohort, row.respondent): row for row in rows}.items()
    ]
    columns = variables("respondent", "kind", "cohort", "origin", "excluded", "finished")
    columns += [
        Variable(f"q{number}", f"{question} (Empty if skipped, or withheld as rare.)")
        for number, question in enumerate(questions, 1)
    ]
    return DataTable("respondents", "One row per person or model.", columns, lines)


def _about(study: Study, rows: Sequence[TrialRow], options: ReleaseOptions) -> metadata.About:
    kinds = [kind for *_, kind in {(row.cohort, row.respondent, row.kind) for row in rows}]
    simulated = listed(dict.fromkeys(r.cohort for r in rows if r.origin is Origin.SIMULATED))
    description = (
        f"Answers of {counted(kinds.count(Kind.HUMAN), 'person', 'people')} and "
        f"{counted(kinds.count(Kind.MODEL), 'language model')} to "
        f"{counted(len({row.item for row in rows}), 'item')}, trial by trial."
    )
    if simulated:
        description += f" Simulated data: a program made up the answers of {simulated}."
    title = " ".join(study.title.split()) + " (simulated data)" * bool(simulated)
    return metadata.About(study.slug, title, description, timezone.localdate(), options)


def _notes(admitted: people.Admitted, closed: Sequence[str], options: ReleaseOptions) -> list[str]:
    withheld, unasked = admitted.withheld, admitted.unasked
    notes = {
        f"Left out, because they did not agree to publication: {withheld:,}.": withheld,
        f"{unasked:,} in it were not asked separately. Check their consent.": unasked,
        f"Item text is left out for banks not marked as publishable: {listed(closed)}.": closed,
        "It holds what people typed. Read that before you publish it.": options.free_text,
        "It names no creator. Give --creator, so that it can be cited.": not options.creators,
    }
    return [note for note, applies in notes.items() if applies]


def write_zip(release: Release, file: IO[bytes], folder: str) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in release.files.items():
            archive.writestr(f"{folder}/{name}", content)


def save_release(release: Release, path: Path) -> None:
    """Whole or not at all. A folder that exists must be empty."""
    if path.suffix.lower() == ".zip":
        write_zip(release, packed := BytesIO(), path.stem)
        write_bytes(path, [packed.getvalue()])
        return
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        for name, content in release.files.items():
            write_bytes(partial / name, [content])
        target.mkdir(exist_ok=True)
        for part in partial.iterdir():
            shutil.move(part, target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)
