import re

import pytest

from studies.models import ResultImport, Study
from tablefiles.errors import InputError
from tests.studies.imports.files import FRANCE, json_log, members, sample, zipped, zipped_with_zstd
from tests.support.builders import make_study
from yoked.web.base import study_url
from yoked.workflows.reports import read_studies
from yoked.workflows.result_imports import undo_import

TWO = [sample("a", "One?", "C", "1"), sample("b", "Two?", "I", "3")]


@pytest.mark.parametrize(
    "log",
    [
        json_log(TWO, accuracy=0.5),
        zipped(members(TWO, accuracy=0.5)),
        zipped_with_zstd(members(TWO, accuracy=0.5)),
    ],
    ids=["json", "deflate", "zstd"],
)
def test_each_form_of_a_log_is_detected_and_gives_the_same_trials_once(load, log):
    loaded = load(log, name="log")
    assert loaded.values("cohort", "kind", "item", "dimension", "answer", "correct") == [
        ("lab/small", "model", "a", "quiz", "1", True),
        ("lab/small", "model", "b", "quiz", "3", False),
    ]
    assert "states 0.5000 for match, and its samples give the same" in loaded.notes
    assert load(json_log(TWO)).summary == "Added 0 trials to study study. 2 were there already."


def test_a_figure_that_the_samples_do_not_give_is_pointed_out(load):
    notes = load(json_log(TWO, accuracy=1)).notes
    assert "states 1.0000 for match, but the mean of its scored samples is 0.5000" in notes


def test_the_answer_c_is_not_the_grade_c(load):
    make_study()
    wrong = sample(1, FRANCE, "I", "C", choices=["Madrid", "Paris", "Berlin", "Rome"])
    loaded = load(json_log([wrong]))
    assert loaded.values("item", "answer", "correct", "option_order") == [
        ("france", "A", False, "DBAC")
    ]
    assert "Doubtful" not in loaded.notes


def test_the_order_shown_is_unknown_where_the_solver_shuffled(load):
    scores = {"match": {"value": "C", "answer": "B", "explanation": "Choices were shuffled ..."}}
    options = ["cat", "dog"]
    samples = [
        sample(1, "One?", scores=scores, choices=options),
        sample(2, "Two?", "I", "", choices=options),
    ]
    assert load(json_log(samples)).values("answer", "option_order") == [("B", ""), ("", "")]


def test_a_choice_item_that_was_asked_without_its_options_needs_the_researchers_word(load):
    make_study()
    log = json_log([sample(1, FRANCE, "C", "Paris")])
    with pytest.raises(InputError, match=r"none in the log: france.*in its own words"):
        load(log)
    assert "none in the log: france" in load(log, "--match", "text").notes


def test_letters_show_that_the_model_saw_options_which_the_log_does_not_list(load):
    make_study()
    assert "none in the log: france" in load(json_log([sample(1, FRANCE, "C", "B")])).notes


def test_the_items_of_a_log_keep_their_passages(load):
    story = "Keeper {0} kept bees on the hill above the mill. In spring she moved them {0} miles."
    log = json_log([sample(n + 1, f"{story.format(n // 3)} Why {n}?") for n in range(12)])
    assert len(set(load(log).values("passage"))) == 4


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"value": "P"}, ("given", False, 0.5)),
        ({"value": True}, ("given", True, 1)),
        ({"value": 0.25}, ("given", False, 0.25)),
        ({"value": "N"}, ("unparsed", False, 0)),
        ({"value": "I", "answer": ""}, ("unparsed", False, 0)),
        ({"value": "I", "stop": "max_tokens"}, ("truncated", False, 0)),
        ({"value": "I", "stop": "content_filter"}, ("refused", False, 0)),
    ],
)
def test_outcomes_stay_apart(load, given, expected):
    loaded = load(json_log([sample(1, "One?", **given)]))
    assert loaded.values("status", "correct", "score") == [expected]
    assert ("partial credit" in loaded.notes) == (0 < expected[2] < 1)


def test_an_error_or_a_missing_score_is_no_wrong_answer(load):
    failed = sample("c", "Three?", "I", error={"message": "timed out"})
    loaded = load(json_log([*TWO, failed, sample("d", "Four?", float("nan"))]))
    assert loaded.values("item") == [("a",), ("b",)]
    assert "counts as missing, not as wrong: c." in loaded.notes
    assert "counts as missing, not as wrong: d." in loaded.notes


def test_epochs_are_repeats_and_a_second_run_is_another_respondent(load):
    load(json_log([sample(1, "One?"), sample(1, "One?", "I", epoch=2)]))
    loaded = load(json_log([sample(1, "One?")], run="run2"))
    assert loaded.values("respondent", "repeat", "correct") == [
        ("lab/small run run1", 1, True),
        ("lab/small run run1", 2, False),
        ("lab/small run run2", 1, True),
    ]
    assert len(set(loaded.values("item"))) == 1


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_an_interrupted_log_is_read_and_the_later_of_two_members_wins(load):
    files = members([*TWO, sample("b", "Two?", "C", "2")], "_journal/start.json", status="started")
    loaded = load(zipped(files), name="log.eval")
    assert loaded.values("answer", "correct") == [("1", True), ("2", True)]
    assert "did not finish" in loaded.notes


def test_a_retry_completes_its_run(load, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    (folder / "z.json").write_text(json_log(TWO[:1], status="error"))
    (folder / "a.json").write_text(json_log(TWO, created="2026-01-02"))
    assert load(folder).values("item", "repeat") == [("a", 1), ("b", 1)]


def test_attachments_and_parts_are_resolved_and_reasoning_is_no_answer(load):
    make_study()
    parts = [{"type": "reasoning", "reasoning": "Rome?"}, {"type": "text", "text": "Paris"}]
    asked = [{"role": "system", "content": "Be brief."}, {"content": "attachment://1"}]
    output = {"choices": [{"message": {"content": parts}}]}
    log = json_log([sample(7, asked, answer=None, output=output, attachments={"1": FRANCE})])
    assert load(log, "--match", "text").values("item", "answer") == [("france", "B")]


def test_one_of_several_scorers_is_named_or_chosen(load):
    log = json_log([sample(1, "One?", scores={"a": {"value": "C"}, "b": {"value": {"x": 0}}})])
    first = load(log)
    assert first.values("correct") == [(True,)]
    assert "For another (b.x), use --map score=NAME" in first.notes
    assert load(log, "--map", "score=b.x", study="other").values("correct") == [(False,)]


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (zipped(members(TWO))[:-30], "cut short"),
        (zipped_with_zstd(members(TWO)).replace(b'{"id"', b'{"ID"'), "damaged"),
        (zipped(members(TWO)[:-1]), "no header"),
        (json_log(TWO)[:-30], "not valid JSON"),
        (json_log([sample(1, "One?", scores=None)]), "inspect score"),
        (json_log([sample(1, "One?", 7)]), "number from 0 to 1"),
        (json_log([{"id": 1}]), "not as Inspect writes it"),
        ("", "not valid JSON"),
    ],
    ids=range(8),
)
def test_a_faulty_log_is_refused_with_its_cause(load, log, message):
    with pytest.raises(InputError, match=message):
        load(log, name="log.eval")
    assert not Study.objects.exists()


def test_a_filtered_sample_is_refused_and_a_retry_adds_one_that_failed(load):
    filtered = sample("c", "Three?", "I", "", stop="content_filter")
    filtered["output"]["error"] = "Output blocked by content filtering policy"
    load(json_log([filtered, sample("d", "Four?", error={"message": "timed out"})]))
    loaded = load(json_log([filtered, sample("d", "Four?")], created="2026-01-02"))
    assert loaded.values("item", "status") == [("c", "refused"), ("d", "given")]


def test_samples_with_no_result_are_counted_until_a_retry_brings_it(load, tmp_path, admin_client):
    def told():
        study = Study.objects.get()
        warnings = " ".join(read_studies(study)[1].warnings)
        page = admin_client.get(study_url(study, "models")).text
        return re.findall(r"lab/small have no result for (\d+) |and (\d+) with no", warnings + page)

    failed = [sample(id, f"{id}?", error={"message": "timed out"}) for id in "cd"]
    load(json_log([*TWO, *failed, sample("e", "e?", float("nan"))]))
    assert told() == [("3", ""), ("", "3")]
    retry = [*TWO, *(sample(id, f"{id}?") for id in "cde")]
    load(json_log(retry, created="2026-01-02"))
    assert told() == []
    undo_import(None, Study.objects.get(), ResultImport.objects.last().pk)
    assert told() == [("3", ""), ("", "3")]

    (folder := tmp_path / "logs").mkdir()
    (folder / "a.json").write_text(json_log([*TWO, *failed], run="run2"))
    (folder / "b.json").write_text(json_log(retry[:3], run="run2", created="2026-01-02"))
    load(folder)
    assert told() == [("4", ""), ("", "4")]
