"""Compute a release's results from its own files, and check a copy against them."""

import csv
import hashlib
import io
import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from analysis.data.inputs import AnalysisInputs, ItemFacts, Plan
from analysis.report.document import StudyFacts
from analysis.report.page import Report
from analysis.results import Results
from studies.imports.trial_file import read_trial_file
from tablefiles.archives import Archive
from tablefiles.errors import InputError
from tablefiles.table import ReadOptions, read_file
from yoked.workflows.reports import analysed

TRIALS = "data/description-trials_data.csv"
INPUTS = "analysis/inputs.json"
CHECKSUMS = "SHA256SUMS"
RESULTS = "results/"
NOTES = ("note", "standing_note")


@dataclass(frozen=True)
class Inputs:
    """All that the analysis takes besides the trials."""

    plan: Plan
    items: dict[str, ItemFacts]
    unfinished: list[tuple[str, str]]
    outside: dict[str, dict[str, float]]
    facts: StudyFacts
    format: Literal[1] = 1


INPUTS_FILE = TypeAdapter(Inputs)


def computed(files: Mapping[str, bytes]) -> tuple[dict[str, bytes], Results]:
    try:
        given = INPUTS_FILE.validate_json(files[INPUTS])
    except ValidationError as error:
        raise InputError(f"{INPUTS} is damaged, or from a later version of Yoked.") from error
    rows = read_trial_file(files[TRIALS], TRIALS, None, ReadOptions("utf-8", ",", ".")).rows
    inputs = AnalysisInputs(given.plan, given.items, set(given.unfinished), outside=given.outside)
    results = analysed(rows, inputs)
    return Report(results, given.facts).files, results


def checksums(files: Mapping[str, bytes]) -> bytes:
    lines = (f"{hashlib.sha256(files[name]).hexdigest()}  {name}\n" for name in sorted(files))
    return "".join(lines).encode()


def read_release(path: Path) -> dict[str, bytes]:
    """The files of a folder or a zip, if each has the checksum that it was released with."""
    read: Callable[[str], bytes]
    if path.is_dir():
        below = {p.relative_to(path).as_posix(): p for p in path.rglob("*") if p.is_file()}
        names, read = list(below), lambda name: read_file(below[name])
    else:
        archive = Archive(read_file(path), path.name)
        names, read = list(archive.members), archive.read
    lists = [name for name in names if name.rpartition("/")[2] == CHECKSUMS]
    if not lists:
        raise InputError(f"{path} is not a release: it has no {CHECKSUMS}.")
    root, files = min(lists, key=len).removesuffix(CHECKSUMS), {}
    for line in filter(None, read(root + CHECKSUMS).decode(errors="replace").splitlines()):
        digest, _, name = line.partition("  ")
        if root + name not in names:
            raise InputError(f"The release lacks {name or 'a file that its checksums list'}.")
        files[name] = read(root + name)
        if hashlib.sha256(files[name]).hexdigest() != digest:
            raise InputError(f"{name} has changed since it was released.")
    if missing := {TRIALS, INPUTS} - files.keys():
        raise InputError(f"The release lacks {min(missing)}.")
    return files


def differences(released: Mapping[str, bytes], again: Mapping[str, bytes]) -> dict[str, str]:
    """For each released table, where it first differs, or "".
    A later version may add columns, add rows for metrics of its own, and reword the notes."""
    tables = [name for name in released if name.startswith(RESULTS) and name.endswith(".csv")]
    found = {name: again.get(name.removeprefix(RESULTS)) for name in tables}
    known = {row.get("metric") for name in tables for row in _rows(released[name])}
    return {
        name: _first_difference(released[name], new, known)
        if new
        else "it is not computed any more"
        for name, new in found.items()
    }


def _rows(table: bytes) -> Iterator[dict[str, str]]:
    return csv.DictReader(io.StringIO(table.decode(), newline=""))


def _first_difference(old: bytes, new: bytes, metrics: Collection[str | None]) -> str:
    comparable = (row for row in _rows(new) if "metric" not in row or row["metric"] in metrics)
    for number, (before, after) in enumerate(zip_longest(_rows(old), comparable), 2):
        if before is None or after is None:
            return f"the number of rows differs from row {number} on"
        for column, value in before.items():
            if column not in NOTES and not _same(value, after.get(column, "")):
                then, now = value or "nothing", after.get(column) or "nothing"
                return f"row {number}, {column}: {then} then, {now} now"
    return ""


def _same(first: str, second: str) -> bool:
    """Machines differ in the last digits."""
    try:
        return first == second or math.isclose(float(first), float(second), abs_tol=1e-7)
    except ValueError:
        return False
