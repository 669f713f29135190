"""The counts of changes, which no writer here does anything for."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from participants.privacy.erasure import erase
from studies.changes import counts
from studies.changes.counts import changes_to_studies, changes_to_trials, count_new_rows
from studies.changes.models import ChangeCount
from studies.changes.subjects import EVERYONE, TRIALS_OF_RESPONDENT
from studies.changes.triggers import drop_triggers, install_triggers
from studies.imports.revising import undo_import
from studies.models import Grade, Reply, Respondent, Trial
from studies.trial_table.table import TrialRow
from studies.trial_table.values import Kind
from tests.support.answering import person
from tests.support.builders import make_study, store_rows, sums

pytestmark = pytest.mark.django_db
REPLIES = Reply._meta.db_table


@pytest.fixture
def study():
    study = make_study(sums(2), "answer-only")
    for name in "ab":
        person(study, name, **{"sum-0": "1", "sum-1": "2"})
    count_new_rows()
    return study


def of_people():
    found = changes_to_trials(Respondent.objects.all())
    return {each.name: found.get(each.pk) for each in Respondent.objects.all()}


def add_reply(name):
    trial = Trial.objects.filter(respondent__name=name).first()
    Reply.objects.create(trial=trial, measure="confidence", value="50")


def elsewhere(function):
    def run():
        try:
            return function()
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads:
        return threads.submit(run).result()


@pytest.mark.parametrize(
    "write",
    [
        lambda: Reply.objects.filter(trial__respondent__name="a").update(value="3"),
        lambda: Grade.objects.filter(trial__respondent__name="a").delete(),
        lambda: Trial.objects.filter(respondent__name="a").delete(),
        lambda: add_reply("a"),
        lambda: Reply.objects.bulk_create(
            Reply.objects.filter(trial__respondent__name="a"),
            update_conflicts=True,
            unique_fields=["id"],
            update_fields=["value"],
        ),
    ],
)
def test_a_write_counts_for_its_own_respondent(study, write):
    before = of_people()
    write()
    assert of_people()["a"] != before["a"]
    count_new_rows()
    assert of_people()["a"] > before["a"]
    assert of_people()["b"] == before["b"]


def test_a_row_that_is_moved_counts_for_both_sides(study):
    before, first = of_people(), Trial.objects.filter(respondent__name="a").first()
    moved = {"respondent": Respondent.objects.get(name="b"), "repeat": 2}
    Trial.objects.filter(pk=first.pk).update(**moved)
    assert all(of_people()[name] > before[name] for name in "ab")


def test_a_write_that_changes_no_row_or_is_undone_counts_nothing(study):
    before = changes_to_studies([study.pk])
    Trial.objects.filter(pk=-1).update(done=False)
    with transaction.atomic():
        Reply.objects.update(value="3")
        transaction.set_rollback(True)
    assert changes_to_studies([study.pk]) == before and REPLIES in before


def test_merging_keeps_the_counts_and_leaves_a_row_for_each(study):
    rows = ChangeCount.objects.count()
    for value in "345":
        Reply.objects.update(value=value)
    before = changes_to_studies([study.pk]), of_people()
    count_new_rows()
    assert (changes_to_studies([study.pk]), of_people()) == before
    assert ChangeCount.objects.count() == rows


def counted_respondents():
    rows = ChangeCount.objects.filter(subject=TRIALS_OF_RESPONDENT).exclude(owner=EVERYONE)
    return set(rows.values_list("owner", flat=True))


def test_an_erasure_leaves_no_count_of_the_person(study):
    a, b = Respondent.objects.order_by("name")
    before = changes_to_studies([study.pk]), of_people()
    assert counted_respondents() == {a.pk, b.pk}
    erase(a)
    assert counted_respondents() == {b.pk} and of_people() == {"b": before[1]["b"]}
    assert changes_to_studies([study.pk])[REPLIES] > before[0][REPLIES]


def test_an_import_that_is_undone_leaves_no_counts_behind(study):
    def import_and_undo():
        store_rows(study.slug, [TrialRow("c", Kind.HUMAN, "lab", "new", answer="1", correct=True)])
        count_new_rows()
        undo_import(study, study.imports.get().pk, None)
        count_new_rows()
        before = changes_to_studies([study.pk]), of_people()
        counts.forget_deleted_owners()
        assert (changes_to_studies([study.pk]), of_people()) == before
        return ChangeCount.objects.count()

    assert import_and_undo() == import_and_undo()


def test_without_triggers_nothing_is_known_and_afterwards_all_has_changed(study):
    before, people = changes_to_studies([study.pk]), of_people()
    drop_triggers()
    assert (changes_to_studies([study.pk]), of_people()) == ({}, {"a": None, "b": None})
    install_triggers()
    assert changes_to_studies([study.pk])[REPLIES] > before[REPLIES]
    assert all(of_people()[name] > people[name] for name in "ab")


@pytest.mark.postgresql_only
@pytest.mark.django_db(transaction=True)
def test_a_row_that_is_committed_after_a_later_one_is_not_missed(study, monkeypatch):
    monkeypatch.setattr(counts, "PATIENCE_SECONDS", 0.05)
    with transaction.atomic():
        add_reply("a")
        elsewhere(lambda: add_reply("b"))
        elsewhere(count_new_rows)
        seen = elsewhere(of_people)
    assert of_people()["a"] != seen["a"]
    count_new_rows()
    assert of_people()["a"] > seen["a"]


@pytest.mark.postgresql_only
@pytest.mark.django_db(transaction=True)
def test_no_writer_waits_for_another(study):
    def write(name):
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL lock_timeout = '5s'")
        Reply.objects.filter(trial__respondent__name=name).update(value="3")

    before = changes_to_studies([study.pk])[REPLIES]
    with transaction.atomic():
        write("a")
        elsewhere(transaction.atomic(lambda: write("b")))
    assert changes_to_studies([study.pk])[REPLIES] == before + 2


@pytest.mark.postgresql_only
def test_emptying_a_table_counts(study):
    before = of_people()
    connection.check_constraints()
    with connection.cursor() as cursor:
        cursor.execute(f"TRUNCATE {REPLIES}")
    assert of_people()["a"] > before["a"]
