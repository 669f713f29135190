"""Other programs' own sample files give the figures that they state."""

import csv
import json
import zipfile
from statistics import fmean

import pytest

from studies.models import Study
from studies.trial_table.stored import trial_rows
from tablefiles.errors import InputError
from tests.support.shared import shared_data


def imported(command, name):
    for _ in range(2):
        command("import-results", shared_data(f"formats/{name}"), "--study", "study")
    return list(trial_rows(Study.objects.get()))


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("inspect_log_formats.json", ["No"]),
        ("inspect_log_formats.eval", ["No"]),
        ("inspect_log_streaming.eval", ["No", "Yes.", "No.", "No"]),
        ("inspect_mmlu-summary-choices.eval", ["C"]),
    ],
)
def test_an_inspect_log_is_analysed_to_the_accuracy_that_it_states(
    command, tmp_path, name, answers
):
    path = shared_data(f"formats/{name}")
    source = zipfile.Path(path, "header.json") if path.suffix == ".eval" else path
    header = json.loads(source.read_bytes())
    assert [row.answer for row in imported(command, name)] == answers
    command("analyze", "study", "--out", tmp_path)
    scores = csv.DictReader((tmp_path / "scores.csv").read_text("utf-8-sig").splitlines())
    (ours,) = (row for row in scores if (row["level"], row["metric"]) == ("overall", "accuracy"))
    assert ours["cohort"] == header["eval"]["model"]
    assert float(ours["estimate"]) == header["results"]["scores"][0]["metrics"]["accuracy"]["value"]


def test_the_harness_samples_keep_their_replies_and_grades(command):
    (path,) = shared_data("formats").glob("samples_*.jsonl")
    logged = [json.loads(line) for line in path.read_bytes().splitlines()]
    rows = imported(command, path.name)
    assert [row.answer for row in rows] == [each["filtered_resps"][0].strip() for each in logged]
    assert fmean(row.correct for row in rows) == fmean(each["exact_match"] for each in logged)
    assert len({row.item for row in rows}) == 10


def test_the_jspsych_sample_has_three_responses(command):
    rows = imported(command, "jspsych_image-keyboard-response.csv")
    assert [(row.item[-5], row.answer, row.rt_ms) for row in rows] == [
        ("1", "y", 943),
        ("2", "y", 462),
        ("4", "y", 579),
    ]


def test_the_qualtrics_sample_has_no_responses(command):
    with pytest.raises(InputError, match="Qualtrics export with headers but no responses"):
        imported(command, "qualtrics_sample_HEADERS_ONLY.csv")
    assert not Study.objects.exists()
