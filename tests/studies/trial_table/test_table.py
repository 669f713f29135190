"""The trial table by column, and what it says of how each trial was asked."""

import pickle

import numpy as np
import pandas as pd
import pytest

from analysis.results import analyse
from items.models import Bank
from studies.imports import formats
from studies.imports.results import FileFormat, FileResults
from studies.imports.trial_file import read_trial_file
from studies.models import Grade, Respondent
from studies.protocol.steps import Protocol, Step
from studies.trial_table.stored import trial_table
from studies.trial_table.table import TrialRow, TrialTable
from studies.trial_table.values import Kind, Status
from tablefiles import limits
from tablefiles.errors import InputError
from tests.analysis.made_up import model, one, person, result_table
from tests.support import answering
from tests.support.builders import choice_item, make_study, number_item, store_rows

RELEASED = """respondent kind cohort item repeat dimension function answer status correct score
confidence confidence_rating keep bet can_solve answerable path attribution rt_ms rating conditions
conditions_f1 guess guess_correct reasoning doubts continuation unread scoring role family position
option_order origin excluded may_publish out_of_reach"""
NEW = ("level", "subtype", "offered", "wording", "passage", "grader")
ROWS = [
    person("b", 1, correct=True, second_answer="x"),
    model(1, status=Status.UNPARSED),
    person("a", 2, correct=False),
    person("b", 2),
]


def read(header, *lines, mapping=None):
    rows = (f"p{n},human,people,q1,{line}" for n, line in enumerate(lines))
    text = "\n".join([f"respondent,kind,cohort,item,{header}", *rows])
    return read_trial_file(text.encode(), "t.csv", mapping)


def test_columns_keep_their_places_and_a_steps_come_last():
    names = [column.name for column in TrialTable.of(ROWS).columns]
    assert names[:38] == RELEASED.split()
    assert names[-4:] == ["second_answer", "second_status", "second_correct", "second_score"]


def test_any_column_can_be_read_by_name():
    table = TrialTable.of(ROWS)
    assert table == ROWS and table[-1] == ROWS[-1] and table[1:3] == ROWS[1:3]
    assert np.array_equal(table.numbers("correct"), [1, np.nan, 0, np.nan], equal_nan=True)
    assert table.values("second_answer") == ["x", "", "", ""]
    assert table.values("third_confidence") == [None] * 4
    assert table.values("status")[0] is Status.GIVEN
    groups = {key: list(own) for key, own in table.groups("kind", "respondent").items()}
    assert groups == {("human", "a"): [2], ("human", "b"): [0, 3], ("model", "model"): [1]}
    assert pickle.loads(pickle.dumps([table, ROWS])) == [ROWS, ROWS]
    assert TrialTable.of([]).groups("item") == {}
    with pytest.raises(KeyError, match="corect"):
        TrialTable.of([person("a", 1, corect=True)])


@pytest.fixture
def asked(db):
    items = [
        choice_item(context="A passage.", level="2", subtype="capitals"),
        choice_item("spain", "And of Spain?", "D", context="A passage."),
        number_item(),
    ]
    study = make_study(items, "abstain")
    answering.person(study, "kim", france="B", spain="D", sum="18")
    return study


def test_the_table_says_how_each_trial_was_asked_and_a_round_trip_keeps_that(asked):
    Grade.objects.filter(trial__entry__version__item__external_id="spain").update(source="manual")
    table = trial_table(asked)
    france, spain, sum_ = sorted(table, key=lambda row: row.item)
    assert (france.level, france.subtype, spain.level) == ("2", "capitals", "")
    assert france.offered == "answer,answer:dont-know"
    assert (france.grader, spain.grader, sum_.grader) == ("choice", "manual", "number")
    assert france.passage == spain.passage != sum_.passage == ""
    assert len({row.wording for row in table}) == 3
    again = store_rows("again", read_trial_file(table.csv().encode(), "t.csv").rows)
    assert [*trial_table(again).lines(NEW)] == [*table.lines(NEW)]


def test_a_file_that_does_not_say_gets_only_what_the_study_knows(asked):
    rows = [person("a", "sum", "old", correct=True), person("b", "sum", "old", answer="18")]
    table = trial_table(store_rows("study", rows))
    assert [*table.only(table.equals("cohort", "old")).lines(NEW)] == [
        ("", "", "", "", "", ""),
        ("", "", "", "", "", "number"),
    ]


@pytest.mark.parametrize("may_republish", [True, False])
def test_a_closed_banks_release_holds_no_clue(asked, command, tmp_path, no_pdfs, may_republish):
    Respondent.objects.update(may_publish=True)
    Bank.objects.update(may_republish=may_republish)
    command("export", "study", "--format", "release", "--out", tmp_path / "out")
    file = tmp_path / "out/data/description-trials_data.csv"
    found = pd.read_csv(file, dtype=str, keep_default_na=False).sort_values("item")
    assert any(found.option_order) == may_republish
    own = sorted(trial_table(asked).lines(("item", "wording", "passage")))
    closed = [("france", "", "withheld 1"), ("spain", "", "withheld 1"), ("sum", "", "")]
    assert [*zip(found.item, found.wording, found.passage, strict=True)] == (
        own if may_republish else closed
    )


@pytest.mark.parametrize(
    ("header", "lines"),
    [
        ("level", ["school", "university"]),
        ("wording", ["Once upon a time"]),
        ("grader", ["Dr Kim"]),
        ("offered", ["£5"]),
        ("gold_answer", ["B"]),
        ("gold_correct,gold_score", ["1,1"]),
    ],
)
def test_a_column_that_only_shares_a_name_is_left_out(header, lines):
    results = read(header, *lines)
    assert results.rows[0] == TrialRow("p0", Kind.HUMAN, "people", "q1")
    assert results.notes[0].startswith("Columns not used") and header[-5:] in results.notes[0]


@pytest.mark.parametrize("spell", [str.upper, lambda header: header.replace("_", " ").title()])
@pytest.mark.parametrize(
    ("header", "line", "read_as"),
    [
        ("second_answer,second_confidence", "B,0.7", {"second_confidence": 0.7}),
        ("offered,second_confidence", "confidence,0.7", {"second_confidence": 0.7}),
        ("second_answer,second_p_A,second_p_B", "B,0.3,0.7", {"second_answer": "B"}),
    ],
)
def test_a_steps_columns_are_read_however_they_are_spelt(spell, header, line, read_as):
    results, clean = read(spell(header), line), read(header, line)
    assert (list(results.rows), results.notes) == (list(clean.rows), clean.notes)
    assert vars(results.rows[0]).items() >= read_as.items()


@pytest.mark.parametrize("header", ["later_answer,later_correct", "Later Answer,Later Correct"])
def test_a_column_that_is_read_as_the_answer_makes_no_step(header):
    results = read(header, "B,1", mapping={"answer": header.partition(",")[0]})
    assert results.rows[0] == TrialRow("p0", Kind.HUMAN, "people", "q1", answer="B")
    assert results.notes[0].startswith("Columns not used") and header[-7:] in results.notes[0]


def test_two_spellings_of_a_steps_column_are_refused():
    with pytest.raises(InputError, match="could each be the second_answer"):
        read("second_answer,Second Answer,second_confidence", "A,B,0.7")


def test_a_column_that_is_named_is_read_or_refused():
    for name in ("second_answer", "Second answer"):
        (row,) = read("later", "B", mapping={name: "later"}).rows
        assert row.second_answer == "B"
    with pytest.raises(InputError, match="is not one of: choice"):
        read("grader", "Dr Kim", mapping={"grader": "grader"})


def test_a_steps_answers_are_graded_on_import_and_never_overwritten(asked):
    first = person("a", "sum", "old", answer="17")
    store_rows("study", [first])
    both = first.replace(second_answer="18")
    store_rows("study", [both])
    assert trial_table(store_rows("study", [both.replace(respondent="b")]))[-2:].values(
        "second_correct"
    ) == [None, True]
    with pytest.raises(InputError, match="already has other values"):
        store_rows("study", [both.replace(respondent="b", second_answer="19")])


def test_a_protocol_needs_an_answer_or_a_rating_without_an_id():
    with pytest.raises(InputError, match="needs an answer or a rating without an id"):
        Protocol("mine", "", (Step("answer", "?", id="first"), Step("answer", "?", id="second")))


def test_only_trials_that_offered_attribution_count_towards_its_metrics():
    offered = "answer,answer:data,answer:model"
    unsure = {"status": Status.ABSTAINED, "offered": offered}
    rows = [model(n, attribution="model", **unsure) for n in range(4)]
    rows += [model(n, attribution="data", answerable=False, **unsure) for n in range(4, 8)]
    rows += [model(n, correct=False, offered="answer,confidence") for n in range(8, 14)]
    assert one(analyse(rows).scores, metric="mu_f1").estimate == 1
    unsaid = [row.replace(offered="") for row in rows]
    assert one(analyse(unsaid).scores, metric="mu_f1").estimate < 1


def test_a_file_format_is_one_definition(command, monkeypatch, tmp_path, no_pdfs):
    def read_tallies(files, options):
        lines = (line.split() for file in files for line in file.read().decode().splitlines()[1:])
        return FileResults(
            [
                TrialRow(name, Kind.HUMAN, "class", f"q{number}", correct=mark == "+")
                for name, marks in lines
                for number, mark in enumerate(marks)
            ]
        )

    toy = FileFormat("tally", "a tally sheet", lambda file: file.shows(r"\ATALLY"), read_tallies)
    monkeypatch.setitem(formats.known_formats(), toy.name, toy)
    (tmp_path / "marks.txt").write_text("TALLY\nann ++-+\nbo +--+\n")
    for added in (8, 0):
        said = command("import-results", tmp_path / "marks.txt", "--study", "study")
        assert f"Added {added} trials" in said
    command("export", "study", "--out", tmp_path / "trials.csv")
    assert "bo,human,class,q3,1,,,,given,1," in (tmp_path / "trials.csv").read_text()
    command("analyze", "study", "--out", tmp_path / "out")
    scores = result_table(tmp_path / "out/scores.csv")
    assert one(scores, cohort="class", metric="accuracy").estimate == 5 / 8


def test_an_export_with_the_most_rows_is_within_the_limit_of_cells():
    header = TrialTable.of([person("p", 1)]).csv().partition("\n")[0]
    assert limits.MAX_ROWS * len(header.split(",")) <= limits.MAX_CELLS
