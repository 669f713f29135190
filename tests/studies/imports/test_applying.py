"""An import counts all at once or not at all, and can be undone."""

import threading
from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from participants.privacy.erasure import erase
from studies import team
from studies.imports import staging, store
from studies.imports.revising import undo_import
from studies.models import Block, Respondent, Study, Trial
from studies.trial_table.stored import trial_rows
from studies.trial_table.table import TrialRow
from studies.trial_table.values import Kind
from tablefiles.errors import InputError
from tests.support.builders import make_study, store_rows
from tests.support.jobs import work_on_due_jobs
from yoked.workflows.access.accounts import new_token

pytestmark = pytest.mark.django_db


def row(name, item, cohort="lab", **more):
    return TrialRow(name, Kind.HUMAN, cohort, item, **{"answer": "B", **more})


FIRST = [row("ada", "france"), row("ada", "old", correct=True, answerable=True)]
# More of a stored person, a new person, a new cohort, and stored, old and new items.
SECOND = [
    row("ada", "france", repeat=2),
    row("ada", "newitem", correct=False, answerable=True),
    row("newcomer", "france"),
    row("newcomer", "old", correct=True),
    row("cy", "newitem", "newcohort", correct=True),
]


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(store, "ROWS_AT_ONCE", 2)
    monkeypatch.setattr(staging, "ROWS_AT_ONCE", 2)


@pytest.fixture(params=["first import", "later import"])
def study(request):
    study = make_study()
    return store_rows(study.slug, FIRST) if request.param == "later import" else study


def everything():
    """Every row of studies and items, but for the audit log."""
    models = [m for name in ("studies", "items") for m in apps.get_app_config(name).get_models()]
    return {
        model.__name__: list(model._base_manager.order_by("pk").values_list())
        for model in models
        if model.__name__ not in ("AuditEntry", "Job")
    }


def fail(done):
    raise ZeroDivisionError


def test_a_dry_run_only_reads(study):
    with CaptureQueriesContext(connection) as queries:
        store_rows(study.slug, SECOND, dry_run=True)
    assert all("SELECT" in query["sql"][:120] for query in queries)
    assert not any("FOR " in query["sql"].rpartition("WHERE")[2] for query in queries)


def test_nothing_shows_until_all_is_written(study, admin_client, command):
    urls = [reverse(f"admin:study-{name}", args=[study.pk]) for name in ("overview", "people")]
    urls += [reverse("admin:index"), reverse("admin:banks")]

    def seen():
        pages = [admin_client.get(url).text for url in urls]
        assert not any(word in page for page in pages for word in ("newcohort", "newitem"))
        return (
            [page.count("href=") for page in pages],
            list(trial_rows(study)),
            Study.objects.get().frozen,
        )

    before, stored, looks = seen(), Trial.objects.count(), []

    def look(done):
        assert seen() == before
        looks.append(Trial.objects.count() - stored)

    store_rows(study.slug, SECOND, progress=look)
    assert looks == [2, 4, 5]
    assert len(list(trial_rows(study))) == stored + 5
    assert Study.with_staging.count() == study.blocks.filter(protocol=None).count() == 1


def test_a_failed_import_leaves_nothing(study):
    before = everything()
    with pytest.raises(ZeroDivisionError):
        store_rows(study.slug, SECOND, progress=fail)
    assert everything() == before


def test_what_a_killed_import_left_is_deleted_in_the_background(study, monkeypatch):
    before = everything()
    with monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
        killed.setattr(staging.Staging, "discard", lambda self: None)
        store_rows(study.slug, SECOND, progress=fail)
    for patience, is_gone in ((60, False), (0, True)):
        monkeypatch.setattr(staging, "ABANDONED_AFTER", timedelta(seconds=patience))
        staging.look_for_abandoned()
        work_on_due_jobs()
        assert (everything()["Trial"] == before["Trial"]) is is_gone
    assert everything() == before


def test_an_import_that_was_taken_for_dead_does_not_finish_in_part(study, monkeypatch):
    before = everything()
    monkeypatch.setattr(staging, "ABANDONED_AFTER", timedelta(0))
    with pytest.raises(InputError, match="changed nothing"):
        store_rows(study.slug, SECOND, progress=lambda done: staging.discard_abandoned())
    assert everything() == before


@pytest.mark.django_db(transaction=True)
def test_others_write_between_its_steps_and_a_second_import_takes_its_turn():
    def in_thread(function, *arguments):
        def run():
            try:
                function(*arguments)
            finally:
                connection.close()

        (thread := threading.Thread(target=run)).start()
        return thread

    rivals = []

    def meanwhile(done):
        writer = in_thread(lambda: Study.objects.update(title=f"At {done}"))
        writer.join(10)
        assert not writer.is_alive()
        rivals.append(in_thread(store_rows, "study", [*FIRST, *SECOND]))

    study = make_study()
    store_rows("study", SECOND, progress=meanwhile)
    for rival in rivals:
        rival.join()
    assert len(list(trial_rows(study))) == Trial.objects.count() == 7
    assert study.imports.count() == 2


def test_someone_erased_during_an_import_or_before_it_does_not_come_back():
    study = store_rows(make_study().slug, FIRST)

    def erase_ada(done):
        for ada in Respondent.objects.filter(cohort__study=study, name="ada"):
            erase(ada)

    store_rows(study.slug, SECOND, progress=erase_ada)
    store_rows(study.slug, FIRST)
    assert {each.name for each in Respondent.objects.all()} == {"newcomer", "cy"}
    for each in study.imports.all():
        undo_import(study, each.pk, None)
    assert not study.cohorts.filter(imported=True).exists()
    assert not Block.objects.filter(protocol=None).exists()


def test_undoing_restores_all_that_was_and_is_logged(study, command):
    before = everything()
    store_rows(study.slug, SECOND)
    whole, number = list(trial_rows(study)), study.imports.last().pk
    assert f"{number}  " in command("undo-import", study.slug)
    assert "removed its 5 trials" in command("undo-import", study.slug, number)
    assert everything() == before
    assert study.audit_entries.first().detail.startswith(f"Undid import {number}")
    with pytest.raises(InputError, match=f"has no import {number}"):
        command("undo-import", study.slug, number)
    assert list(trial_rows(store_rows(study.slug, SECOND))) == whole


@pytest.mark.parametrize(("role", "status", "left"), [("analyst", 403, 2), ("editor", 200, 0)])
def test_the_api_lists_imports_and_lets_editors_undo_them(client, role, status, left):
    study, other = store_rows("study", FIRST), store_rows("other", FIRST)
    user = User.objects.create(username="ann", is_staff=True)
    study.memberships.create(user=user, role=role)
    url, token = "/api/v1/studies/study/imports/", f"Bearer {new_token(user, 'test')}"
    client.defaults["HTTP_AUTHORIZATION"] = token
    [listed] = client.get(url).json()
    assert listed["summary"] == "2 trials. Cohorts: lab."
    assert client.delete(f"{url}{other.imports.get().pk}/").status_code in (403, 404)
    assert client.delete(f"{url}{listed['id']}/").status_code == status
    assert [len(list(trial_rows(each))) for each in (study, other)] == [left, 2]


def test_undoing_an_earlier_import_keeps_what_a_later_one_needs():
    study = store_rows(make_study().slug, FIRST)
    store_rows(study.slug, SECOND)
    undo_import(study, study.imports.first().pk, None)
    kept = {(each.respondent, each.item, each.repeat) for each in trial_rows(study)}
    assert kept == {(each.respondent, each.item, each.repeat) for each in SECOND}


def test_undoing_takes_back_exclusions_and_permissions_but_no_refusal():
    names = ("ada", "bo", "cy", "di")
    study = store_rows("study", [row(name, "a") for name in names])
    facts = [{"may_publish": False}, {"may_publish": True}, *[{"excluded": "Too fast"}] * 2]
    store_rows("study", [row(name, "a", **fact) for name, fact in zip(names, facts, strict=True)])
    team.set_exclusion(Respondent.objects.get(name="di"), "Cheated", None)
    assert "Refusals of publication still hold" in undo_import(study, study.imports.last().pk, None)
    assert [(each.may_publish, each.excluded) for each in trial_rows(study)] == [
        (False, ""),
        (None, ""),
        (None, ""),
        (None, "Cheated"),
    ]


def test_a_refusal_outlasts_the_import_that_brought_the_person():
    study = store_rows("study", [row("ada", "a")])
    store_rows("study", [row("ada", "a", may_publish=False)])
    undo_import(study, study.imports.first().pk, None)
    store_rows("study", [row("ada", "a")])
    assert [each.may_publish for each in trial_rows(study)] == [False]
