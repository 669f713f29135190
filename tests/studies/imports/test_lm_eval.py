import json

import pytest

from tablefiles.errors import InputError
from tests.studies.imports.files import FRANCE, SAMPLES, SUMMARY, compared, generated, json_lines
from tests.support.builders import make_study


def test_the_results_file_names_the_model_and_its_figure_is_checked(load, tmp_path):
    summary = {"model_name": "lab/small", "results": {"quiz": {"exact_match,none": 0.5}}}
    (tmp_path / SUMMARY).write_text(json.dumps(summary))
    samples = [generated(0, "One?", " 1", exact_match=1), generated(1, "Two?", "3", exact_match=0)]
    loaded = load(json_lines(samples), name=SAMPLES)
    assert loaded.values("cohort", "dimension", "answer", "correct") == [
        ("lab/small", "quiz", "1", True),
        ("lab/small", "quiz", "3", False),
    ]
    assert "states 0.5000 for exact_match, and its samples give the same" in loaded.notes
    assert "2 were there already" in load(tmp_path).summary


def test_an_item_in_two_tasks_of_a_run_is_repeated(load, tmp_path):
    for task, grade in (("quiz", 1), ("test", 0)):
        samples = json_lines([generated(0, "One?", "1", acc=grade)])
        (tmp_path / SAMPLES.replace("quiz", task)).write_text(samples)
    assert "count as repeats" in load(tmp_path).notes
    assert load(tmp_path).values("repeat", "correct") == [(1, True), (2, False)]


def test_a_model_that_nothing_names_can_be_named(load):
    samples = json_lines([generated(0, "One?", "1", exact_match=1)])
    assert "--map cohort==NAME" in load(samples, "--dry-run", name=SAMPLES).notes
    assert load(samples, "--map", "cohort==mine", name=SAMPLES).values("cohort") == [("mine",)]


def test_a_document_counts_once_however_many_filters_log_it(load):
    strict = generated(0, "One?", "[invalid]", "strict", exact_match=0)
    samples = json_lines([strict, generated(0, "One?", "1", "flexible", exact_match=1)])
    loaded = load(samples, name=SAMPLES)
    assert loaded.values("status", "correct") == [("unparsed", False)]
    assert "For another (flexible), use --map filter=NAME" in loaded.notes
    other = load(samples, "--map", "filter=flexible", name=SAMPLES, study="other")
    assert other.values("answer", "correct") == [("1", True)]


@pytest.mark.parametrize(("metric", "expected"), [("acc", ("C", False)), ("acc_norm", ("B", True))])
def test_the_choice_is_the_likeliest_option_by_the_metric_that_is_read(load, metric, expected):
    make_study()
    likelihoods = {"Paris": -10.0, "Rome": -9.0, "Madrid": -30.0, "Berlin": -100.0}
    samples = json_lines([compared(0, FRANCE, likelihoods, acc=0, acc_norm=1)])
    loaded = load(samples, "--map", f"score={metric}", name=SAMPLES)
    assert loaded.values("item", "answer", "correct") == [("france", *expected)]


def test_options_are_in_the_order_of_their_numbers_not_of_the_files_keys(load):
    likelihoods = {f"option {n}": -abs(n - 10) for n in range(12)}
    samples = json_lines([compared(0, "Pick", likelihoods, acc=1)])
    assert load(samples, name=SAMPLES).values("answer") == [("K",)]


def test_letters_are_those_of_the_last_list_in_a_prompt_with_examples(load):
    make_study()
    example = "Is ice cold?\nA. Yes\nB. No\nAnswer: A\n\n"
    prompt = f"{example}{FRANCE}\nA. Paris\nB. Rome\nC. Madrid\nD. Berlin\nAnswer:"
    samples = [compared(0, FRANCE, {"A": -1, "B": -2, "C": -3, "D": -4}, prompt, acc=1)]
    loaded = load(json_lines(samples), name=SAMPLES)
    assert loaded.values("item", "answer", "option_order") == [("france", "B", "BCDA")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json_lines([generated(0, "One?", "1", bleu=[["1"], "1"])]), "no metric that scores"),
        (json_lines([generated(0, "One?", "1", acc=1)] * 2)[:-9], "line 2 is not valid JSON"),
        ('{"doc_id": 0, "doc": {}}', "not as lm-evaluation-harness writes it"),
    ],
    ids=range(3),
)
def test_faulty_samples_are_refused_with_the_cause(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text, name=SAMPLES)
