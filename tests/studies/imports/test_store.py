import pytest

from items.errors import InputError
from items.models import Bank
from studies.imports import store
from studies.models import Grade, Study, Trial
from tests.builders import choice_item, make_study, number_item
from tests.studies.imports.files import json_log, sample, zipped


def table(*lines, columns="answer,correct"):
    rows = [f"ada,human,lab,{line}" for line in lines]
    return "\n".join([f"respondent,kind,cohort,item,{columns}", *rows])


def test_a_longer_file_adds_only_its_new_rows(load):
    load(table("a,x,1"))
    loaded = load(table("a,x,1", "b,y,0"))
    assert loaded.summary == "Added 1 trials to study study. 1 were there already."
    assert loaded.values("item", "correct") == [("a", True), ("b", False)]
    assert "1 do not, and are added as new items: b" in loaded.notes


@pytest.mark.parametrize("changed", ["a,y,1", "a,x,0"])
def test_a_stored_answer_is_never_overwritten(load, changed):
    load(table("a,x,1"))
    with pytest.raises(InputError, match="never overwritten"):
        load(table("b,y,0", changed))
    assert Trial.objects.count() == 1


def test_a_dry_run_reports_and_leaves_nothing(load):
    assert "Dry run" in load(json_log([sample(1, "One?")]), "--dry-run").summary
    assert not Study.objects.exists()
    assert not Bank.objects.exists()


def test_a_failure_while_storing_leaves_nothing(load, monkeypatch):
    def insert_and_fail(*arguments, insert=store._insert):
        insert(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(store, "_insert", insert_and_fail)
    with pytest.raises(KeyboardInterrupt):
        load(table("a,x,1"))
    assert not Study.objects.exists()
    assert not Bank.objects.exists()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("cohort==people", "whose answers are collected here"),
        ("kind==model", "of kind human, not model"),
        ("origin==simulated", "that is not simulated"),
        ("origin==preview", "previews"),
        ("dimension==other", "has dimension “other” in the file, but “facts”"),
    ],
)
def test_rows_that_would_mix_with_unlike_ones_are_refused(load, option, message):
    make_study([choice_item(dimension="facts"), number_item()])
    load(table("sum,18,1"))
    with pytest.raises(InputError, match=message):
        load(table("france,B,1"), "--map", option)


def test_ungraded_answers_are_graded_but_an_unrecorded_one_is_not_wrong(load):
    make_study([choice_item(), number_item()])
    loaded = load(table("france,Paris,", "sum,,"))
    assert loaded.values("answer", "correct") == [("B", True), ("", None)]
    with pytest.raises(InputError, match="must be an option's letter or text"):
        load(table("france,Lyon,"), "--map", "respondent==bo")


def test_imported_grades_stand_until_they_are_regraded(load, command):
    make_study([choice_item(), number_item()])
    text = table("france,,0", "sum,eighteen,0", "other,x,1")
    assert "would grade 1 answer(s) otherwise, on sum" in load(text).notes
    assert "0 stored answer(s)" in command("regrade", "study")
    summary = command("regrade", "study", "--imported")
    assert "1 imported answer(s) regraded by the study's keys; 1 changed grade. 2 keep" in summary
    again = load(text)
    assert "3 were there already" in again.summary
    assert again.values("correct") == [(False,), (True,), (True,)]
    assert Grade.objects.get(current=False).source == "imported"
    assert command("regrade", "study", "--imported").startswith("0 imported")


def test_regrading_imports_needs_some(command):
    make_study()
    with pytest.raises(InputError, match="no imported results"):
        command("regrade", "study", "--imported")


def test_a_folder_of_several_formats_is_imported_one_format_at_a_time(load):
    folder = zipped([("a.csv", table("a,x,1")), ("b.json", json_log([sample("b", "Two?")]))])
    with pytest.raises(InputError, match="several formats: inspect, trials"):
        load(folder, name="all.zip")
    loaded = load(folder, "--format", "inspect", name="all.zip")
    assert loaded.values("item") == [("b",)]
    assert "not read: a.csv" in loaded.notes


def test_two_files_that_disagree_are_refused(load):
    with pytest.raises(InputError, match="two different answers"):
        load(zipped([("a.csv", table("a,x,1")), ("b.csv", table("a,y,0"))]), name="all.zip")


def test_out_of_reach_is_kept_also_for_an_item_first_imported_without_it(load):
    load(table("a,x,1"))
    lines = ("a,2,x,0,1", "b,1,x,0,1", "c,1,x,0,0")
    loaded = load(table(*lines, columns="repeat,answer,correct,out_of_reach"))
    assert set(loaded.values("item", "out_of_reach")) == {("a", True), ("b", True), ("c", None)}
    with pytest.raises(InputError, match="has out_of_reach"):
        load(table("b,2,x,0,0", columns="repeat,answer,correct,out_of_reach"))
