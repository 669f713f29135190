"""From the database to the trial table."""

import pytest
from django.db import connection

from items.banks import specs_of
from items.spec import ItemSpec, Stimulus
from studies.bulk import ids_in_order, read_columns
from studies.models import Reply, Trial
from studies.trial_table import stored
from studies.trial_table.items import table_items
from studies.trial_table.stored import trial_batches, trial_table
from studies.trial_table.table import TrialTable
from tests.analysis.made_up import model, person
from tests.support.builders import choice_item, make_study, number_item, store_rows

pytestmark = pytest.mark.django_db


def cells(rows):
    return [(r.respondent, r.item, r.answer, r.rt_ms, r.correct, r.unread, r.wording) for r in rows]


@pytest.mark.parametrize(
    "answers",
    [
        ["a\x1fb", "\x1f", ""],
        ["\x1f", "\x1f"],
        ["", "", "x"],
        ["ab", "a", "abc"],
        ["同じ", "同じ"],
        [""],
    ],
)
def test_any_answers_are_read_as_they_were_stored(answers):
    rows = [person("a", n, answer=text, rt_ms=n or None) for n, text in enumerate(answers)]
    assert cells(trial_table(store_rows("study", rows))) == cells(rows)


@pytest.mark.parametrize("count", [9, 50, 200, 261, 473])
def test_any_number_of_trials_is_stored_whole_and_in_order(count):
    rows = [person("a", n, answer=f"a{n}", rt_ms=n, correct=n % 3 == 0) for n in range(count)]
    assert cells(trial_table(store_rows("study", rows))) == cells(rows)


def test_an_import_binds_no_more_values_than_the_oldest_sqlite_takes():
    rows = [
        person(f"p{n % 2}", n, dimension=f"d{n}", function=f"f{n}", family=f"{n}", level=f"{n}")
        for n in range(200)
    ]
    bound = []

    def note(execute, sql, values, many, context):
        bound.extend(map(len, values) if many else ())
        return execute(sql, values, many, context)

    with connection.execute_wrapper(note):
        assert len(trial_table(store_rows("study", rows))) == 200
    assert max(bound, default=0) <= 999


def test_the_table_is_the_same_however_it_is_cut(monkeypatch):
    rows = [
        *(person("a", n, answer=f"a{n}", rt_ms=10**n, position=9 - n) for n in range(5)),
        *(model(n, correct=n % 2 == 0, unread="confidence,keep"[: n % 3 * 10]) for n in range(5)),
        person("b", 1, wording="0123456789ab"),
    ]
    study = store_rows("study", rows)
    whole = trial_table(study)
    assert cells(whole) == cells([*rows[4::-1], rows[-1], *rows[5:-1]])
    monkeypatch.setattr(stored, "TRIALS_AT_ONCE", 2)
    assert trial_table(study) == whole


def test_a_trial_that_goes_while_the_table_is_read_has_no_row(monkeypatch):
    study = store_rows("study", [person(name, n) for name in "abc" for n in range(2)])
    monkeypatch.setattr(stored, "TRIALS_AT_ONCE", 1)
    parts = trial_batches(study)
    first = next(parts)
    Trial.objects.filter(respondent__name="b").delete()
    assert TrialTable.joined([first, *parts]).values("respondent") == ["a", "a", "c", "c"]


def test_no_rows_give_no_ids_and_empty_columns():
    assert not len(ids_in_order(Trial.objects.filter(pk__in=[])))
    assert not len(ids_in_order(Trial.objects.all()))
    read = read_columns(Reply.objects.all(), trial=int, value=str)
    assert read.to_pydict() == {"trial": [], "value": []}


def test_a_tables_items_are_the_studys_own():
    labelled = ItemSpec(
        "own",
        Stimulus("Why?", context="Once.", conditions=("So.",), shuffle=False),
        family="f",
        models_only=True,
        columns=(("factor_cue", "x"), ("note", "y")),
    )
    study = make_study([choice_item(), number_item("sum", "What is 1 + 1?", "2"), labelled])
    items = table_items(study).values()
    assert [item.spec for item in items] == specs_of(study.blocks.get().item_set)
    assert [item.match for item in items] == [item.slot.match for item in items]


@pytest.mark.parametrize("count", [126, 127, 128, 129, 256])
def test_a_compact_table_holds_the_same_in_less_room(count):
    answers, times = [None, *map(str, range(count))], [None, *range(1, count + 1)]
    wide = TrialTable.of_columns({"answer": answers, "rt_ms": times, "family": [""] * (count + 1)})
    halves = TrialTable.joined([wide[:100], wide[100:]])
    for table in (wide.compact(), halves):
        assert table == wide and table.coded("answer")[0] == sorted(a or "" for a in answers)
        assert table.arrow.nbytes < wide.arrow.nbytes and not table.arrow["family"].nbytes
    other = TrialTable.of_columns({"answer": [f"x{n}" for n in range(100)], "rt_ms": [2**40] * 100})
    assert list(TrialTable.joined([wide.compact(), other])) == [*wide, *other]
