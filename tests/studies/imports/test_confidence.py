"""Confidence as jsPsych and Qualtrics record it, and the sample files of each lab format."""

import json
from pathlib import Path
from statistics import fmean

import pytest

from tablefiles.errors import InputError
from tests.studies.imports.files import as_csv, jspsych_csv, qualtrics_csv, qualtrics_rows, screens
from tests.support.builders import make_study, number_item

CASES = Path(__file__).with_name("cases")
PERCENT = ("--confidence-scale", 100)
BUTTON, SLIDER, LIKERT = "html-button-response", "html-slider-response", "survey-likert"
SURE = "How confident are you?"


@pytest.mark.parametrize(
    "case",
    [json.loads(line) for line in (CASES / "cases.jsonl").read_text().splitlines()],
    ids=lambda case: case["file"],
)
def test_sample_files(load, case):
    rows = load(CASES / case["file"], *case["flags"]).rows
    columns = {"accuracy": "correct", "mean_confidence": "confidence"}
    columns["mean_rating"] = "confidence_rating"
    found = {"trials": len(rows), "respondents": len({row.respondent for row in rows})}
    for name in columns.keys() & case["right"].keys():
        found[name] = fmean(getattr(row, columns[name]) for row in rows)
    assert found == pytest.approx(case["right"])


def session(plugin, first, second, **screen):
    """Two answers, each followed by a screen of this plugin with one of the two responses."""
    rows = []
    for picture, response in (("a.png", first), ("b.png", second)):
        rows.append({"stimulus": picture, "response": "f", "rt": 400, "correct": True})
        rows.append({"trial_type": plugin, "response": response, "rt": 300, **screen})
    return screens(*rows)


def confidences(loaded):
    assert [row.item for row in loaded.rows] == ["a.png", "b.png"]
    return loaded.values("confidence", "confidence_rating")


HIGH_LOW, RATED = [(1.0, None), (0.5, None)], [(None, 3), (None, 1)]
SAVED = [{"prompt": SURE, "labels": ["50%", "75%", "100%"]}]
SESSIONS = {
    "percent": (session(BUTTON, 2, 0, stimulus=SURE, choices=["50%", "75%", "100%"]), (), HIGH_LOW),
    "falling": (session(BUTTON, 0, 1, stimulus=SURE, choices=[100, 50]), PERCENT, HIGH_LOW),
    "numbered": (session(BUTTON, 2, 0, stimulus=SURE, choices=["1 Low", "2", "3 High"]), (), RATED),
    "words": (session(BUTTON, 0, 2, choices=["Sure", "Maybe", "Guess"]), PERCENT, RATED),
    "stated": (session(BUTTON, 1, 0, stimulus=SURE), ("--confidence-labels", "50%,100%"), HIGH_LOW),
    "own column": (session(BUTTON, 1, 0, stimulus=SURE, confidence=0.5), (), [(0.5, None)] * 2),
    "likert": (session(LIKERT, {"Q0": 2}, {"Q0": 0}, questions=SAVED), (), HIGH_LOW),
    "named": (session(LIKERT, {"conf": 2}, {"conf": 0}), ("--confidence-labels", "a,b,c"), RATED),
    "typed": (
        session("survey-text", {"confidence": "100"}, {"confidence": "50"}),
        PERCENT,
        HIGH_LOW,
    ),
    "japanese": (
        session(SLIDER, 100, 50, stimulus="どのくらい自信がありますか"),
        PERCENT,
        HIGH_LOW,
    ),
    "blank slider": (session(SLIDER, 100, 50, stimulus=""), PERCENT, HIGH_LOW),
    "graded too": (session(SLIDER, 100, 50, stimulus=SURE, correct=True), PERCENT, HIGH_LOW),
    "key codes": (
        [
            row | {"key_press": row.pop("response")}
            for row in session("html-keyboard-response", 51, 49, stimulus=SURE)
        ],
        (),
        RATED,
    ),
}


@pytest.mark.parametrize("write", [jspsych_csv, json.dumps])
@pytest.mark.parametrize(("rows", "options", "expected"), SESSIONS.values(), ids=SESSIONS)
def test_a_confidence_screen_is_read_as_it_was_shown(load, write, rows, options, expected):
    assert confidences(load(write(rows), *options, name="data")) == expected


@pytest.mark.parametrize(
    "rows",
    [
        session(BUTTON, 5, 1, stimulus=SURE),
        session(BUTTON, 1, 0, stimulus=SURE, choices=["Left", "Right"]),
        session(LIKERT, {"confidence": 4}, {"confidence": 0}),
    ],
    ids=["no labels", "no order", "likert"],
)
def test_a_buttons_position_is_never_a_confidence(load, rows):
    with pytest.raises(InputError, match=r"only the position of a button.*--confidence-labels"):
        load(jspsych_csv(rows), *PERCENT)
    assert confidences(load(jspsych_csv(rows), "--map", "confidence=")) == [(None, None)] * 2


def test_a_scale_of_unknown_meaning_is_asked_about(load):
    text = jspsych_csv(session(SLIDER, 3, 1, stimulus="Kuinka varma olet?"))
    with pytest.raises(InputError, match="nothing says whether it asks for confidence"):
        load(text)
    assert confidences(load(text, "--confidence-question", "varma")) == RATED
    assert confidences(load(text, "--map", "confidence=", study="b")) == [(None, None)] * 2


def test_an_item_that_is_merely_repeated_stays_an_item(load):
    rows = [{"trial_type": SLIDER, "stimulus": f"{name}.png", "response": 7} for name in "abcacb"]
    assert len(load(jspsych_csv(screens(*rows))).rows) == 6


def test_a_keep_button_is_read_by_its_label(load):
    rows = session(BUTTON, 0, 1, task="keep", choices=["Keep", "Withdraw"])
    assert load(jspsych_csv(rows)).values("keep") == [(True,), (False,)]


def test_confidence_on_a_surveys_page_joins_the_question_that_it_is_named_after(load):
    response = {"tree": "oak", "metal": "tin", "tree_confidence": "90%", "metal_conf": "60%"}
    loaded = load(json.dumps(screens({"trial_type": "survey", "response": response})), name="d")
    assert loaded.values("item", "confidence") == [("tree", 0.9), ("metal", 0.6)]


def test_an_item_of_the_study_about_confidence_stays_an_item(load):
    question = "How sure are you of your own height in cm?"
    make_study([number_item(), number_item("height", question=question)])
    loaded = load(qualtrics_csv({"Q1": "What is 9 + 9?", "Q2": question}, ["18", "3"]))
    assert loaded.values("item", "confidence_rating") == [("sum", None), ("height", None)]


def survey(*scale, first=SURE):
    return qualtrics_csv(
        {"Q1": "Tree?", "Q2": first, "Q3": "Metal?", "Q4": first},
        ["oak", scale[0], "tin", scale[1]],
    )


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (survey("100% (certain)", "50% (a guess)"), (), HIGH_LOW),
        (survey("Very sure (3)", "1 = Guess"), (), RATED),
        (survey("Sure", "Guess"), ("--confidence-labels", "Guess, Maybe, Sure"), RATED),
        (survey("Sure", "Guess"), ("--confidence-labels", "Sure=100%,Guess=50%"), HIGH_LOW),
        (survey("3", "1"), ("--confidence-labels", "50%,75%,100%"), HIGH_LOW),
        (survey("100", "50", first="Wie sicher sind Sie?"), PERCENT, HIGH_LOW),
        (survey("100", "50", first="Kuinka varma olet?"), PERCENT, HIGH_LOW),
    ],
    ids=range(7),
)
def test_a_surveys_confidence_is_read_from_labels_or_codes(load, text, options, expected):
    assert load(text, *options).values("confidence", "confidence_rating") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (survey("6", "2"), "points of a scale and not numbers out of 100"),
        (survey("0.9", "0.5"), "no confidence is above 1"),
        (survey("Sure", "50-60%"), "names no single number"),
        (
            qualtrics_csv({"Q1": "Tree?", "Q2": SURE, "Q3": "How sure?"}, ["oak", "50", "60"]),
            "not clear which answers",
        ),
    ],
    ids=range(4),
)
def test_a_surveys_confidence_that_is_unclear_is_refused(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text, *PERCENT)


def test_a_matrix_of_confidence_is_paired_by_its_rows(load):
    questions = {"Q1_1": "True? - Owls fly", "Q1_2": "True? - Eels walk"}
    questions |= {"Q2_1": f"{SURE} - Eels walk", "Q2_2": f"{SURE} - Owls fly"}
    questions["Q3"] = "Overall, how confident are you in your answers?"
    loaded = load(qualtrics_csv(questions, ["yes", "no", "60", "90", "10"]), *PERCENT)
    assert loaded.values("item", "confidence") == [("Q1_1", 0.9), ("Q1_2", 0.6)]


def test_confidence_named_after_a_repeated_tag_joins_the_question_before_it(load):
    rows = qualtrics_rows({"a": "Tree?", "b": "Metal?", "c": "Slide"}, ["oak", "tin", "70"])
    rows[0][-3:] = ["Q1", "Q1", "Q1_conf"]
    assert load(as_csv(rows), *PERCENT).values("answer", "confidence") == [
        ("oak", None),
        ("tin", 0.7),
    ]


def test_feedback_with_one_button_is_neither_an_item_nor_a_scale(load):
    text = jspsych_csv(session(BUTTON, 0, 0, stimulus="Correct!"))
    assert confidences(load(text)) == [(None, None)] * 2


def test_positions_that_pandas_saved_with_a_decimal_are_still_positions(load):
    rows = session(BUTTON, 1.0, 0.0, stimulus=SURE, choices=' ["50%", "100%"] ')
    assert confidences(load(jspsych_csv(rows))) == HIGH_LOW


TREE, METAL, WHY = "Which tree bears acorns?", "Which metal is liquid?", "Please explain why."


@pytest.mark.parametrize(
    ("questions", "cells"),
    [
        (
            {"Q1": TREE, "Q2": WHY, "Q3": SURE, "Q4": METAL, "Q5": WHY, "Q6": SURE},
            "Oak so 90 Tin hm 50",
        ),
        ({"tree": TREE, "metal": METAL, "conf_metal": SURE, "conf_tree": SURE}, "Oak Tin 50 90"),
        ({"Q1": TREE, "Q2": METAL, "Q2c_1": SURE, "Q1c_1": SURE}, "Oak Tin 50 90"),
        ({"Q1": TREE, "Q2": METAL, "Q3": f"{SURE} (Q2)", "Q4": f"{SURE} (Q1)"}, "Oak Tin 50 90"),
        (
            {"Q1": TREE, "Q2": METAL, "Q3": f"{SURE} {METAL}", "Q4": f"{SURE} {TREE}"},
            "Oak Tin 50 90",
        ),
        ({"Q2": TREE, "Q3": f"Q1. {SURE}", "Q1": METAL, "Q4": f"Q2. {SURE}"}, "Oak 90 Tin 50"),
    ],
)
def test_a_surveys_confidence_goes_to_the_question_that_it_is_about(load, questions, cells):
    loaded = load(qualtrics_csv(questions, cells.split()), *PERCENT)
    rated = {row.answer: row.confidence for row in loaded.rows if row.confidence is not None}
    assert rated == {"Oak": 0.9, "Tin": 0.5}


def test_confidence_that_may_come_before_each_question_is_not_given_to_the_one_before(load):
    survey = qualtrics_csv(
        {"Q1": SURE, "Q2": TREE, "Q3": SURE, "Q4": METAL}, ["90", "a", "50", "b"]
    )
    with pytest.raises(InputError, match="not clear which answers"):
        load(survey, *PERCENT)


@pytest.mark.parametrize("word", ["NA", "NaN", "nan", "<NA>", "#N/A"])
def test_a_trial_table_has_missing_values_as_r_and_pandas_write_them(load, word):
    header = "respondent,kind,cohort,item,answer,correct,confidence,rt_ms,status,excluded"
    loaded = load(f"{header}\np,human,h,a,x,1,0.9,5,given,\np,human,h,b,y{f',{word}' * 5}")
    columns = ("correct", "confidence", "rt_ms", "status", "excluded")
    assert loaded.values(*columns)[1] == (None, None, None, "given", "")


def test_where_r_wrote_na_for_a_number_it_is_no_name_and_no_ungraded_answer(load):
    header = "respondent,kind,cohort,item,answer,correct,function"
    loaded = load(f"{header}\nNA,human,h,a,NA,TRUE,NA\nNA,human,h,b,NA,NA,recall")
    assert loaded.values("respondent", "answer", "function") == [
        ("NA", "NA", ""),
        ("NA", "", "recall"),
    ]


TABLE = "respondent,kind,cohort,item,correct,confidence,second_answer,second_confidence\n"


def test_a_trial_table_may_have_its_confidence_in_percent(load):
    rows = "a,human,c,q1,1,80,x,95\na,human,c,q2,0,1,x,NA\na,human,c,q3,0,55%,x,20\n"
    assert load(TABLE + rows, *PERCENT).values("confidence", "second_confidence") == [
        (0.8, 0.95),
        (0.01, None),
        (0.55, 0.2),
    ]


def test_a_refusal_advises_on_the_confidence_of_every_step(load):
    table = f"{TABLE}a,human,c,q1,1,4,x,5\n"
    with pytest.raises(InputError, match="second_confidence_rating=second_confidence"):
        load(table)
    maps = [f"--map={name}_rating={name}" for name in ("confidence", "second_confidence")]
    assert load(table, *maps).values("confidence_rating", "second_confidence_rating") == [(4, 5)]


def test_one_respondents_fractions_are_not_read_as_percentages(load):
    sure = "".join(f"large,model,m,q{n},1,{n}0,,\n" for n in (7, 8, 9))
    fractions = "".join(f"small,model,m,q{n},1,0.{n},,\n" for n in (7, 8, 9))
    with pytest.raises(InputError, match=r"respondent .small.: no confidence is above 1"):
        load(TABLE + sure + fractions, *PERCENT)
    unsure = "".join(f"small,model,m,q{n},1,{n},,\n" for n in (7, 8, 9))
    once = "tiny,model,m,q7,0,0.5,,\n"
    read = load(TABLE + sure + unsure + once, *PERCENT).values("confidence")
    assert sorted(read) == [(each,) for each in (0.005, 0.07, 0.08, 0.09, 0.7, 0.8, 0.9)]


def test_counts_may_have_their_confidence_in_percent(load):
    counts = "cohort,kind,item,n,n_correct,confidence\npeople,human,q1,8,6,72\n"
    with pytest.raises(InputError, match=r"confidence.scale"):
        load(counts)
    assert load(counts, *PERCENT).values("score", "confidence") == [(0.75, 0.72)]


@pytest.mark.parametrize(
    ("other", "refusal"),
    [("0.8", "cohort .m.: no confidence is above 1"), ("4", "points of a scale"), ("101", "100")],
)
def test_a_cohort_on_another_scale_is_not_read_as_percentages(load, other, refusal):
    with pytest.raises(InputError, match=refusal):
        load(f"{TABLE}a,human,c,q1,1,80,,\nm,model,m,q1,1,{other},,\n", *PERCENT)
