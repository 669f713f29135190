import io

import pytest
from openpyxl import Workbook

from studies.models import Study
from tablefiles.errors import InputError
from tests.studies.imports.files import FRANCE, as_csv, qualtrics_csv, qualtrics_rows, zipped
from tests.support.builders import choice_item, make_study, number_item

QUESTIONS = {"Q1": FRANCE, "Q1_conf_1": "How sure are you? - 1", "Q2": "What is 9 + 9?"}
ROWS = qualtrics_rows(QUESTIONS, ["Paris", "90", "18"], ["Rome", "40", ""])


def workbook(rows):
    book, data = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(data)
    return data.getvalue()


@pytest.mark.parametrize(
    "export",
    [
        as_csv(ROWS),
        as_csv(ROWS, "\t").encode("utf-16"),
        workbook([*ROWS[:2], *ROWS[3:]]),
        zipped([("Survey.csv", as_csv(ROWS))]),
        as_csv([[name.replace("_conf_1", " Confidence") for name in ROWS[0]], *ROWS[3:]]),
    ],
    ids=["csv", "tsv", "xlsx", "zip", "one header"],
)
def test_each_kind_of_export_gives_the_same_trials(load, export):
    make_study([choice_item("Q1"), number_item("Q2")])
    loaded = load(export, "--confidence-scale", 100, name="export")
    assert loaded.values("respondent", "item", "answer", "correct", "confidence") == [
        ("R_1", "Q1", "B", True, 0.9),
        ("R_1", "Q2", "18", True, None),
        ("R_2", "Q1", "C", False, 0.4),
    ]
    assert 'Identifying columns dropped: "IPAddress", "RecipientEmail"' in loaded.notes


def test_a_later_export_adds_only_the_new_responses(load):
    load(as_csv(ROWS[:-1]))
    assert load(as_csv(ROWS)).summary == "Added 1 trials to study study. 2 were there already."


def test_questions_that_are_no_items_are_listed_and_left_out(load):
    make_study()
    questions = {"Q1": "How old are you?", "Q2": FRANCE, "Q3": "Your Prolific ID", "arm": "arm"}
    loaded = load(qualtrics_csv(questions, ["31", "Paris", "abc", "x"]), "--map", "cohort=arm")
    assert loaded.values("cohort", "item") == [("x", "france")]
    assert 'may identify people: Q3 "Your Prolific ID"' in loaded.notes
    assert 'have no grades: Q1 "How old are you?"' in loaded.notes


def test_a_question_is_dropped_for_everyone_if_one_answer_identifies(load):
    questions = {"Q1": "Pick a colour", "Q2": "Anything else?"}
    loaded = load(qualtrics_csv(questions, ["red", "No"], ["blue", "I am bo@example.org"]))
    assert loaded.values("answer") == [("red",), ("blue",)]


def test_previews_are_left_out_spam_is_excluded_and_unanswered_is_missing(load):
    responses = (["a", {"Status": "Survey Preview"}], ["b", {"Status": "8"}], ["-99"], ["d"])
    loaded = load(qualtrics_csv({"Q1": "Pick"}, *responses))
    assert [(row.answer, bool(row.excluded)) for row in loaded.rows] == [("b", True), ("d", False)]


def test_numeric_codes_are_read_only_when_the_researcher_says_how(load):
    make_study()
    text = qualtrics_csv({"Q1": FRANCE}, ["2"])
    with pytest.raises(InputError, match=r"could mean option C \(from-0\) or option B"):
        load(text)
    loaded = load(text, "--numeric-answers", "from-1")
    assert loaded.values("answer", "correct") == [("B", True)]
    assert "check that it was the same" in loaded.notes


def test_i_dont_know_is_an_abstention(load):
    make_study()
    loaded = load(qualtrics_csv({"Q1": FRANCE}, ["I don't know"]))
    assert loaded.values("status", "correct") == [("abstained", False)]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (as_csv(ROWS[:3]), (), "headers but no responses"),
        (as_csv(ROWS), ("--confidence-scale", 7), "row 4, column .Q1., confidence"),
        (as_csv(ROWS), ("--map", "keep=Q2"), "no question has a column like"),
        (as_csv(ROWS), ("--map", "respondent=IPAddress"), "the same respondent as row 4"),
    ],
    ids=range(4),
)
def test_a_faulty_export_is_refused_with_its_cause(load, text, options, message):
    with pytest.raises(InputError, match=message):
        load(text, *options)
    assert not Study.objects.exists()
