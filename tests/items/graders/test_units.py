import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from items.files.reading import read_item_table, read_items
from items.graders import check_key, grade, infer_grader
from items.spec import Format, Grader, Key, Stimulus
from model_runs.parsing import parse_number_answer
from studies.protocol.fields import ANSWER, Response
from studies.protocol.kinds import is_slow_to_mark, mark_reply
from tablefiles.errors import InputError
from tests.support.answering import exported, model, person
from tests.support.builders import make_study

VERDICTS = {
    # key: right, wrong, ungraded
    "5 m": (
        r"5m|5 metres|5 Meters.|500 cm|0.005 km|5|five metres|It is 5 m long|5 m in all|5\text{ m}",
        "5 km|5 kg|500|6 m|501 m|5 m²|not 5 m|5 m or 6 m|6 paces|5.01 m",
        "16.4 ft|5 paces|4 m 100 cm",
    ),
    "5 mW": ("0.005 W|5 milliwatts", "5 MW", "5 mw"),
    "9.8 m/s^2": ("9.8 m/s²|980 cm/s^2|9.8 m s^-2", "9.8 m/s", ""),
    "2 m²": ("2 m2|2 square metres|20,000 cm^2", "2 m", ""),
    "36 km/h": ("10 m/s|36 kilometres per hour", "36 mph", ""),
    "20 °C": ("68 °F|293.15 K|20 degrees Celsius|20°C", "20 °F|20 K", "20 C|20 degrees"),
    "90 min": ("1.5 hours|5400 s", "90 s", "1 h 30 min"),
    "1.5kg": ("1,500 g", "1.5 g", ""),
    "14 (plums)": ("14|14 plums|14 ripe plums", "15|15 plums", "14 pears"),
    "3 (meters)": ("300 cm|3", "3 km", ""),
}
CASES = [
    (key, answer, verdict)
    for key, groups in VERDICTS.items()
    for answers, verdict in zip(groups, (True, False, None), strict=True)
    for answer in filter(None, answers.split("|"))
]


def verdict_on(key, answer, question=""):
    mark = mark_reply(Key(infer_grader([key]), (key,)), Response(ANSWER, answer), "", question)
    return mark and mark.correct


@pytest.mark.parametrize(("key", "answer", "verdict"), CASES)
def test_a_key_with_a_unit(key, answer, verdict):
    assert verdict_on(key, answer) is verdict


def test_the_tolerance_is_in_the_keys_unit():
    key = Key(Grader.NUMBER, ("5 m",), tolerance=0.1)
    assert [grade(key, text).correct for text in ("510 cm", "511 cm")] == [True, False]


@pytest.mark.parametrize(
    ("question", "key", "answer", "verdict"),
    [
        ("She walks 2 km. How many metres are left?", "5", "5 km", None),
        ("How far is it, in m?", "5", "0.005 km", None),
        ("How many metres?", "5", "5 m", True),
        ("How many metres?", "5", "6 m", False),
        ("He works in a shop in week 2. For how long?", "5", "5 hours", True),
        ("How many miles per hour?", "5", "5 mph", True),
        ("How many cats?", "5", "5 kittens", True),
        ("What is the chance?", "0.5", "0.5%", None),
        ("What is the chance?", "0.5", "50%", True),
        ("What percentage is left?", "0.5", "0.5%", True),
    ],
)
def test_a_bare_key_for_people_and_models(question, key, answer, verdict):
    assert verdict_on(key, answer, question) is verdict
    assert verdict_on(key, parse_number_answer(f"ANSWER: {answer}", question), question) is verdict


@pytest.mark.parametrize(
    "key", ["3rd", "1990s", "4K", "9 am", "5pm", "2a", "3m^2", "2 pi", "50%", "30°", "7 Samurai"]
)
def test_what_only_looks_like_a_quantity_is_not_graded_as_one(key):
    assert infer_grader([key]) is not Grader.NUMBER


def test_an_item_whose_key_has_a_unit_takes_text():
    file = b"question,answer\nHow far?,5 m\nHow many?,7\n"
    items = read_items(read_item_table(file, "t.csv")).items
    assert {(item.stimulus.format, item.key.grader) for item in items} == {("text", "number")}
    with pytest.raises(InputError, match="takes only a number"):
        check_key(items[0].key, Stimulus("?", Format.NUMBER))


def test_a_key_with_a_unit_follows_the_files_decimal_mark():
    file = b"question;answer\nA?;2,5 km\nB?;1,250 km\nC?;1.250 m\n"
    items = read_items(read_item_table(file, "t.csv")).items
    assert [item.key.accepted[0] for item in items] == ["2.5 km", "1.250 km", "1250 m"]


@pytest.mark.django_db
def test_in_a_study_an_answer_in_another_unit_is_left_ungraded():
    file = b"id,question,answer\nfar,How many metres?,5\nlong,How long?,5 m\n"
    study = make_study(read_items(read_item_table(file, "t.csv")).items)
    person(study, "ann", far="5 km", long="500 cm")
    model(study, "bot", far="5 metres", long="5 km")
    assert exported(study, "far") == {"ann": None, "bot": True}
    assert exported(study, "long") == {"ann": True, "bot": False}


@given(st.text("15. m/s²^-°C(kµ·%e", max_size=10), st.text("15. m/s²^-°C(kµ·%e", max_size=10))
@settings(deadline=None, max_examples=200)
def test_no_text_makes_marking_fail(key, answer):
    mark = grade(Key(Grader.NUMBER, (f"5 {key}", "5 °C", "5 m")), f"5 {answer}")
    assert mark is None or mark.score in (0, 1)


def test_nobody_waits_for_pint_and_a_bare_number_does_not_load_it():
    slow = [
        is_slow_to_mark(Key(Grader.NUMBER, (key,)), Response(ANSWER, answer))
        for key, answer in [("5", "5"), ("5", "5 m"), ("5 m", "5")]
    ]
    assert slow == [False, True, True]
    code = (
        "import sys; from items.graders import grade, infer_grader; from items.spec import Key\n"
        "assert grade(Key(infer_grader(['5']), ('5',)), '5').correct and 'pint' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
