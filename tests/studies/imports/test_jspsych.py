import json

import pytest

from tablefiles.errors import InputError
from tests.studies.imports.files import FRANCE, jspsych_csv, screens
from tests.support.builders import CITIES, choice_item, make_study, number_item

BUTTONS = {
    "trial_type": "html-button-response",
    "stimulus": "<p>What is the capital of <b>France</b>?</p>",
}
CROSS = {"stimulus": "+", "response": None, "rt": None}
PROLIFIC_ID = "5f0c1d2e3a4b5c6d7e8f9a0b"


def pressed(stimulus, key, **more):
    return {"stimulus": stimulus, "response": key, "rt": 512.6, **more}


@pytest.mark.parametrize("write", [jspsych_csv, json.dumps])
def test_answers_are_read_and_other_screens_are_not(load, write):
    rows = screens(
        {"trial_type": "instructions", "rt": 4000},
        pressed("warm.png", "f", task="practice", correct=True),
        CROSS,
        pressed("cat.png", "f", correct=True),
        pressed("dog.png", None, correct=False, rt=None),
        pressed("cat.png", "j", correct=False),
        subject="s1",
    )
    loaded = load(write(rows), name="data")
    assert loaded.values("respondent", "item", "repeat", "status", "correct", "rt_ms") == [
        ("s1", "cat.png", 1, "given", True, 513),
        ("s1", "dog.png", 1, "timed_out", False, None),
        ("s1", "cat.png", 2, "given", False, 513),
    ]
    assert "3 were there already" in load(write(rows), name="again").summary


def test_a_button_is_the_option_that_it_showed_and_is_graded_by_the_key(load):
    make_study()
    rows = screens(BUTTONS | {"choices": CITIES[::-1], "response": 2, "rt": 900})
    loaded = load(jspsych_csv(rows))
    assert loaded.values("item", "answer", "correct", "option_order") == [
        ("france", "B", True, "DCBA")
    ]


def test_a_buttons_number_is_not_guessed_at_without_its_options(load):
    make_study()
    text = jspsych_csv(screens(BUTTONS | {"response": 1, "rt": 900}))
    with pytest.raises(InputError, match="--numeric-answers"):
        load(text)
    assert load(text, "--numeric-answers", "from-0").values("answer") == [("B",)]


@pytest.mark.parametrize(
    ("options", "expected"), [((), (None, 80)), (("--confidence-scale", 100), (0.8, None))]
)
def test_confidence_joins_its_answer_and_is_a_probability_only_if_told(load, options, expected):
    slider = pressed("How confident are you?", 80, trial_type="html-slider-response")
    text = jspsych_csv(screens(pressed("cat.png", "f"), CROSS, slider))
    assert load(text, *options).values("confidence", "confidence_rating") == [expected]


def test_confidence_after_an_item_that_timed_out_joins_no_earlier_answer(load):
    make_study([choice_item(), number_item()])
    rows = screens(
        pressed(FRANCE, "Paris"),
        pressed("What is 9 + 9?", None, rt=None),
        pressed("How sure are you?", 3),
    )
    loaded = load(jspsych_csv(rows))
    assert loaded.values("item", "status", "correct") == [
        ("france", "given", True),
        ("sum", "timed_out", False),
    ]
    assert loaded.rows[0].confidence_rating is None


def test_identities_are_dropped_and_a_recruiters_id_becomes_a_pseudonym(load):
    form = {"trial_type": "survey-text", "response": {"email": "ada@example.org", "colour": "red"}}
    rows = screens(pressed("cat.png", "f"), form, PROLIFIC_PID=PROLIFIC_ID, ip="203.0.113.7")
    loaded = load(jspsych_csv(rows))
    assert loaded.values("item", "answer") == [("cat.png", "f"), ("colour", "red")]
    for secret in (PROLIFIC_ID, "203.0", "ada@"):
        assert secret not in repr(loaded)
    assert 'Identifying columns dropped: "PROLIFIC_PID", "ip"' in loaded.notes
    assert "2 were there already" in load(jspsych_csv(rows)).summary


def test_a_folder_has_one_file_for_each_person(load, tmp_path):
    for name, key in (("p1", "f"), ("p2", "j"), ("p2 copy", "j")):
        (tmp_path / f"{name}.csv").write_text(jspsych_csv(screens(pressed("cat.png", key))))
    (tmp_path / "notes.docx").write_text("Pilot")
    loaded = load(tmp_path)
    assert loaded.values("respondent", "answer") == [("p1", "f"), ("p2", "j")]
    assert "p2 copy.csv is a copy" in loaded.notes
    assert "not read: notes.docx" in loaded.notes


def test_several_people_in_one_file_need_a_column_that_tells_them_apart(load):
    text = jspsych_csv([row for who in "ab" for row in screens(pressed("a.png", "f"), who=who)])
    with pytest.raises(InputError, match="holds several participants"):
        load(text)
    assert load(text, "--map", "respondent=who").values("respondent") == [("a",), ("b",)]


@pytest.mark.parametrize("word", ["NA", "NaN"])
def test_a_word_for_an_empty_cell_is_no_answer(load, word):
    typed = pressed("sodium.png", word)
    assert load(jspsych_csv(screens(typed)), study="typed").values("answer") == [(word,)]
    rows = screens(pressed("+", word, rt=word), pressed("cat.png", "f"))
    assert load(jspsych_csv(rows)).values("answer", "position") == [("f", 1)]


def test_a_file_without_responses_says_so(load):
    with pytest.raises(InputError, match="no row has both an item and a response"):
        load(jspsych_csv(screens(CROSS)))
