"""JATOS's exports, the Confidence Database, and the rows that match no item."""

import csv
import json

import pyarrow as pa
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from pyarrow.parquet import write_table

from studies.models import Study
from studies.trial_table.stored import trial_rows
from tablefiles.errors import InputError
from tests.studies.imports.files import (
    FRANCE,
    SAMPLES,
    SUMMARY,
    generated,
    json_lines,
    jspsych_csv,
    qualtrics_csv,
    screens,
    zipped,
)
from tests.support.builders import make_study
from yoked.workflows.access.accounts import new_token


def run(*keys, **shared):
    pictures = zip(("a.png", "b.png"), keys, strict=False)
    return screens(*({"stimulus": name, "response": key} for name, key in pictures), **shared)


def test_a_jatos_archive_has_a_folder_for_each_person(load):
    intro = json.dumps(screens({"trial_type": "instructions"}, subject="ann"))
    files = [
        ("metadata.json", '{"data": []}'),
        ("study_result_7/comp-result_11/data.txt", intro),
        ("study_result_7/comp-result_12/data.txt", json.dumps(run("f"))),
        ("study_result_7/comp-result_12/files/copy.csv", jspsych_csv(run("f"))),
        ("study_result_8/comp-result_13/data.txt", jspsych_csv(run("j"))),
        ("study_result_9/comp-result_14/data.txt", ""),
    ]
    loaded = load(zipped(files), name="results.jrzip")
    assert loaded.values("respondent", "answer") == [("ann", "f"), ("study_result_8", "j")]


def test_jatos_lines_without_ids_are_people_only_if_they_share_their_items(load):
    text = "\n".join(json.dumps(run(key, key)) for key in "fj")
    assert {row.respondent for row in load(text, name="r.txt").rows} == {"r line 1", "r line 2"}
    other = screens(*({"stimulus": name, "response": "f"} for name in ("c.png", "d.png")))
    with pytest.raises(InputError, match="not clear who is who"):
        load(json.dumps(run("f", "j")) + json.dumps(other), name="r.txt", study="b")


def test_joined_files_may_order_their_columns_differently(load):
    second = [dict(reversed(row.items())) for row in run("j", subject="b")]
    loaded = load(jspsych_csv(run("f", subject="a")) + jspsych_csv(second))
    assert loaded.values("respondent", "answer") == [("a", "f"), ("b", "j")]


def test_instructions_that_take_a_key_are_no_items_even_without_grades(load):
    rows = screens({"stimulus": "Press any key to begin.", "response": " x"}, *run("f"))
    rows[1]["trial_index"] = 1
    assert load(jspsych_csv(rows)).values("item") == [("a.png",)]


def test_the_confidence_databases_conventions(load):
    text = (
        "Subj_idx,Stimulus,Response,Confidence,RT_decConf,Task,Training\n"
        "1,1,1,4,0.5,A,1\n1,1,2.0,NaN,0.81,A,0\n1,2,NaN,NaN,NaN,A,0\n1,2,2,3,NaN,B,0\n1,1,1,2,1.2,A,0\n"
    )
    loaded = load(text, name="data_Lab_2020.csv")
    assert {row.cohort for row in loaded.rows} == {"Lab_2020"}
    columns = ("position", "item", "repeat", "correct", "confidence_rating", "rt_ms")
    assert sorted(loaded.values(*columns)) == [
        (1, "Lab_2020 A 1", 1, False, None, 810),
        (2, "Lab_2020 B 2", 1, True, 3, None),
        (3, "Lab_2020 A 1", 2, True, 2, 1200),
    ]


@pytest.mark.parametrize(
    "pairs",
    [[(0, 1), (1, 2)], [(angle, angle + 0.5) for angle in range(20)]],
    ids=["codes", "angles"],
)
def test_responses_that_are_not_the_stimulis_categories_need_grades(load, pairs):
    header, lines = "Subj_idx,Stimulus,Response,Confidence", [f"1,{a},{b},2" for a, b in pairs]
    with pytest.raises(InputError, match="nothing says which are right"):
        load("\n".join([header, *lines]))
    graded = load("\n".join([f"{header},Accuracy", *(f"{line},1" for line in lines)]))
    assert graded.values("correct") == [(True,)] * len(pairs)


@pytest.mark.parametrize("whole_folder", [True, False])
def test_lm_evals_summary_may_have_any_name(load, tmp_path, whole_folder):
    (tmp_path / SAMPLES).write_text(json_lines([generated(0, "Why?", "So.", exact_match=1)]))
    (tmp_path / SUMMARY.replace("results", "my_run")).write_text('{"model_name": "lab/small"}')
    loaded = load(tmp_path if whole_folder else tmp_path / SAMPLES)
    assert loaded.values("cohort") == [("lab/small",)]


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        (
            qualtrics_csv(
                {"Q0": FRANCE} | {f"x{n}": f"Aside {n}" for n in range(30)}, ["Paris"] * 31
            ),
            "left out",
        ),
        (
            "respondent,kind,cohort,item,correct\n"
            + "".join(f"a,human,c,x{n},1\n" for n in range(30)),
            "added as a new item",
        ),
    ],
    ids=["survey", "trial table"],
)
def test_every_unmatched_row_is_listed(load, tmp_path, text, outcome):
    make_study()
    assert "30 rows match no item" in load(text, "--dry-run").notes
    load(text, "--unmatched", tmp_path / "rest.csv")
    listed = csv.DictReader((tmp_path / "rest.csv").read_text().splitlines())
    assert [(row["item"], row["outcome"]) for row in listed] == [
        (f"x{n}", outcome) for n in range(30)
    ]


def test_a_confidence_in_single_precision_keeps_its_decimal_value(load, tmp_path):
    columns = {"respondent": ["a"], "kind": ["human"], "cohort": ["c"], "item": ["q"]}
    write_table(pa.table(columns | {"confidence": pa.array([0.9], pa.float32())}), tmp_path / "t")
    assert load(tmp_path / "t").values("confidence") == [(0.9,)]


def test_lines_may_end_in_a_carriage_return_alone(load):
    lines = json_lines([generated(n, f"Why {n}?", "So.", exact_match=1) for n in range(2)])
    assert len(load(lines.replace("\n", "\r"), name=SAMPLES).rows) == 2


def test_the_api_takes_the_scales_labels_and_lists_unmatched_rows(client, admin_user):
    make_study()
    questions = {"Q1": FRANCE, "Q2": "How sure are you?", "Q3": "Your age"}
    upload = SimpleUploadedFile("s.csv", qualtrics_csv(questions, ["Paris", "Sure", "31"]).encode())
    reply = client.post(
        "/api/v1/studies/study/imports/",
        {"file": upload, "confidence_labels": "Guess,Sure"},
        headers={"Authorization": f"Bearer {new_token(admin_user, 'test')}"},
    ).json()
    assert [(row["respondent"], row["question"]) for row in reply["unmatched"]] == [
        ("R_1", "Your age")
    ]
    assert [row.confidence_rating for row in trial_rows(Study.objects.get())] == [2]
