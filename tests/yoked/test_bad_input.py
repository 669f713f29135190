"""Seeded damage to files and forms gets a refusal or a result, and never a crash."""

import io
import json
import random
import resource
import subprocess
import zipfile
from contextlib import suppress

import pandas as pd
import pytest

from benchmarks.servers import BIN
from items.files.reading import read_item_table, read_items
from participants.consent.documents import publish_consent
from participants.recruitment.prolific.submissions import read_export
from studies.imports.formats import read_results
from studies.imports.results import ImportOptions
from studies.models import Reply
from studies.protocol.presets import PRESETS
from tablefiles.errors import InputError
from tests.released.test_stored_data import FIRST
from tests.studies.imports import files
from tests.support.builders import choice_item, make_study, number_item, text_item
from tests.support.files import saved, workbook
from tests.support.person import Person
from tests.support.rules import set_rules
from tests.support.sites import Site
from yoked.workflows.study_files.schema import read_design

ROUNDS = 150
ODD = [
    "",
    "\0",
    "-1",
    "1e999",
    "NaN",
    "9" * 5000,
    "９",
    "²",
    "\ud800",
    "[",
    "{}",
    '"',
    "\r",
    "=",
    ":",
]
ODD += [
    "null",
    "true",
    "[[]]",
    "%s",
    "{0}",
    "<",
    "1:answer",
    "0" * 30,
    "none",
    "model",
    "A,B",
    "🙂",
]
ITEMS = [
    ["id", "question", "A", "B", "answer"],
    ["x", "One?", "p", "q", "A"],
    ["y", "2?", "", "", 2],
]
TRIALS = (FIRST / "trials.csv").read_bytes()
SAMPLES = [files.sample(1, "One?"), files.sample(2, "Two?", "I")]
SCREENS = files.screens({"stimulus": "One?", "response": "a", "correct": True})


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def results(data, name, folder):
    (folder / name).write_bytes(data)
    return read_results(folder / name, ImportOptions())


def items(data, name, folder):
    return read_items(read_item_table(data, name))


READERS = {
    "items.csv": (items, files.as_csv(ITEMS)),
    "items.xlsx": (items, saved(workbook(Sheet=ITEMS))),
    "items.jsonl": (items, '{"question": "Q?", "options": ["p", "q"], "answer": "A"}\n' * 2),
    "trials.csv": (results, TRIALS),
    "trials.parquet": (results, pd.read_csv(io.BytesIO(TRIALS)).to_parquet()),
    "log.json": (results, files.json_log(SAMPLES)),
    "log.eval": (results, files.zipped(files.members(SAMPLES))),
    "samples_a_2026-01-01T00.jsonl": (
        results,
        files.json_lines([files.generated(0, "Q?", "a", acc=1)]),
    ),
    "jspsych.csv": (results, files.jspsych_csv(SCREENS)),
    "jspsych.json": (results, json.dumps(SCREENS)),
    "qualtrics.csv": (results, files.qualtrics_csv({"Q1": "One?"}, ["a"])),
    "study.toml": (
        lambda data, name, _: read_design(data, name),
        (FIRST / "study.toml").read_bytes(),
    ),
    "prolific.csv": (
        lambda data, name, _: read_export(data, name),
        "Submission id,Participant id,Status,Completion code\n7c01,5f01,APPROVED,C1\n",
    ),
}


def damaged(data, rng):
    if data.startswith(b"PK") and rng.random() < 0.8:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        name = rng.choice(sorted(members))
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for each, content in members.items():
                archive.writestr(each, damaged(content, rng) if each == name else content)
        return packed.getvalue()
    with suppress(ValueError):
        if rng.random() < 0.7:
            return json.dumps(with_another_value(json.loads(data), rng)).encode()
    start = rng.randrange(len(data))
    end = rng.choice([start, start + 1, start + rng.randrange(40), len(data)])
    odd = rng.choice(ODD).encode(errors="surrogatepass")
    return data[:start] + rng.choice([odd, rng.randbytes(2), data[start:end] * 2]) + data[end:]


def with_another_value(value, rng):
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = with_another_value(value[key], rng)
        return value
    return rng.choice([None, True, -1, 1e308, 10**30, [], {}, [[1]], {"a": None}, *ODD])


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_is_read_or_refused(name, tmp_path):
    (read, sample), rng, refused = READERS[name], random.Random(name), 0
    assert read(as_bytes(sample), name, tmp_path)
    for _ in range(ROUNDS):
        try:
            read(damaged(as_bytes(sample), rng), name, tmp_path)
        except InputError as error:
            refused += 1
            assert len(str(error)) > 15
    assert refused


@pytest.mark.django_db
def test_no_form_of_a_participants_gives_a_server_error():
    shown = {"hint": "Seine", "conditions": ("Old.", "New.")}
    specs = [choice_item(name, protocol=name, **shown) for name in PRESETS]
    study, rng = make_study([*specs, number_item(), text_item()]), random.Random(1)
    publish_consent(study, "Agree?", records_events=True)
    set_rules(study, demographics="Age?\n- 1\n- 2\nTown?", break_every=3)
    person, sendable = Person(study), [each for each in ODD if each != "\ud800"]
    for _ in range(400):
        page = person.page
        fields = dict(rng.sample(list(page.choices.values()), len(page.choices)))
        fields |= {name: fields.get(name, "1") for name in ("answer", "confidence", "continuation")}
        names = [*fields, *page.hidden, "opt_out", "expired", "pasted", "code", "decline"]
        spoilt = {rng.choice(names): rng.choice(sendable) for _ in range(rng.randrange(3))}
        assert person.submit(**fields | spoilt).status < 500
        url = person.link + rng.choice(["code/", "guardian/", "you/", "consent.txt", "?language="])
        assert (
            person.client.post(url, page.hidden | {"code": rng.choice(sendable)}).status_code < 500
        )
        person.reload()
    assert Reply.objects.values("measure").distinct().count() >= 8


def zeros(archive, name):
    with archive.open(name, "w", force_zip64=True) as member:
        for _ in range(90):
            member.write(b"0" * 10**7)


def test_huge_deep_and_packed_files_are_refused_in_little_memory(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(3 * 10**9)
    (tmp_path / "deep.json").write_text('[{"question": ' + "[" * 10**6)
    (tmp_path / "deep.toml").write_text("a = " + "[" * 10**5)
    with zipfile.ZipFile(
        tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        zeros(archive, "xl/sharedStrings.xml")
    # Past a limit, and as rows in memory each would take more than is allowed here.
    header = "respondent,kind,cohort,item\n"
    (tmp_path / "long.csv").write_text(header + "a,b,c,d\n" * 5_000_001)
    (tmp_path / "wide.csv").write_text(header + "ab,cd,ef,gh\n" * 50_000 + "ab," * 20_000_000)
    with zipfile.ZipFile(tmp_path / "wide.zip", "w") as archive:
        archive.write(tmp_path / "wide.csv", "wide.csv")
    keys = ",".join(f'{{"{n}":1,"a":[{"1," * 1000}1]}}' for n in range(2001))
    (tmp_path / "wide.json").write_text(
        '{"tags": ["a"], "rows": [' + keys + ",{}" * 10_000_000 + "]}"
    )
    script = """
import sys
from yoked.cli import main
for line in sys.argv[1:]:
    try:
        main(line.split())
    except SystemExit:
        pass
"""
    attempts = {
        "import-items huge.csv --bank b": "larger than the limit",
        "import-results huge.csv --study s": "larger than the limit",
        "import-items deep.json --bank b": "nested",
        "import-results deep.json --study s": "nested",
        "import-results long.csv --study s": "limit of 5,000,000 rows",
        "import-items wide.csv --bank b": "limit of 2,000 columns",
        "import-results wide.zip --study s": "limit of 2,000 columns",
        "import-results wide.json --study s": "limit of 2,000 columns",
        "load-study deep.toml": "not valid TOML",
        "import-items bomb.xlsx --bank b": "over 100 times its size",
        "import-results bomb.xlsx --study s": "over 100 times its size",
    }
    done = subprocess.run(
        [BIN / "python", "-c", script, *attempts],
        cwd=tmp_path,
        env=Site(tmp_path / "site").env,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (500 * 10**6,) * 2),
    )
    errors = done.stderr.splitlines()
    assert len(errors) == len(attempts), done.stderr
    assert all(cause in error for cause, error in zip(attempts.values(), errors, strict=True)), (
        errors
    )
