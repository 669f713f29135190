"""Providers that an administrator stores, and their keys, which nothing holds in clear."""

import io
import json
import zipfile

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import connection
from rest_framework.test import APIClient

from benchmarks.servers import Site
from model_runs.models import Run, StoredProvider
from model_runs.providers import find_provider, provider_names
from model_runs.states import state_of
from studies.setting_fields import SettingError
from studies.vault.models import Secret
from tablefiles.errors import InputError
from tests.model_runs.judging.conftest import lenient
from tests.support.answering import exported, model
from tests.support.builders import make_study, sums, text_item
from tests.support.chat_server import ChatServer, Raw, sensible
from tests.support.jobs import work_on_due_jobs
from yoked.ops.backups.archive import take_backup
from yoked.ops.doctor import diagnose
from yoked.workflows.access.accounts import new_token
from yoked.workflows.runs import plan_run, start_run
from yoked.workflows.services.providers import (
    add_provider,
    change_provider,
    provider_summaries,
    remove_provider,
    try_provider,
)

KEY = "sk-stored-0123456789abcdef"


@pytest.fixture
def lab(db, chat, monkeypatch):
    """The chat server as the stored provider "lab". It insists on its key."""
    monkeypatch.delenv("YOKED_PROVIDER_MOCK_URL")
    chat.key = KEY
    add_provider(None, {"name": "Lab", "url": f" {chat.url}/chat/completions"}, f" {KEY}\n")
    return chat


def test_a_run_the_judge_the_api_and_doctor_all_see_it(transactional_db, lab, command, admin_user):
    study = make_study([text_item()], "answer-only")
    assert "1 of 1 trials" in command("run-model", "study", "--provider", "lab", "--model", "m")
    model(study, "wordy", ocean="the big Pacific one")
    lab.script = lenient
    command("judge", "study", "--provider", "lab", "--model", "arbiter")
    assert exported(study) == {"m": True, "wordy": True}
    assert command("providers", "--test", "lab") == "arbiter\nm\n"
    staff = User.objects.create(username="staff", is_staff=True)
    api = APIClient(headers={"Authorization": f"Bearer {new_token(staff, 'test')}"})
    assert api.get("/api/v1/providers/").json() == [{"name": "lab", "models": ["arbiter", "m"]}]
    assert [each.text for each in diagnose() if each.subject == "Providers"] == [
        "lab is set up. Nothing was sent to it."
    ]


def test_the_command_stores_one_with_a_piped_key(command, chat, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{KEY}\n"))
    out = command("providers", "--set", "my-lab", "--url", chat.url, "--ask-key")
    assert f"my_lab: {chat.url}, with a key, stored" in out and "from the environment" in out
    command("providers", "--set", "my-lab", "--timeout", 5)
    assert (find_provider("my_lab").key, find_provider("my_lab").timeout) == (KEY, 5)
    command("providers", "--remove", "my-lab")
    assert provider_names() == ["mock"] and not Secret.objects.exists()


def test_a_key_goes_to_no_other_address(lab):
    elsewhere = ChatServer()
    StoredProvider.objects.update(url=elsewhere.url)
    assert find_provider("lab").key == ""
    Secret.objects.update(address=elsewhere.url)
    with pytest.raises(InputError, match="cannot be read"):
        find_provider("lab")
    StoredProvider.objects.update(url=lab.url), Secret.objects.update(address=lab.url)
    change_provider(None, "lab", {"url": f"{lab.url}/"})
    assert find_provider("lab").key == KEY
    change_provider(None, "lab", {"url": elsewhere.url})
    try_provider(None, "lab")
    elsewhere.stop()
    assert "authorization" not in elsewhere.requests[0].headers and not Secret.objects.exists()


def test_a_backup_holds_neither_the_key_nor_the_secret(transactional_db, lab, settings, tmp_path):
    lab.key = "another"
    assert "refused the key. Check its key under Providers" in try_provider(None, "lab").problem
    take_backup(backup := tmp_path / "yoked.zip")
    with zipfile.ZipFile(backup) as archive:
        held = b"".join(map(archive.read, archive.namelist())).decode()
    assert Secret.objects.get().encrypted in held
    assert KEY not in held and settings.SECRET_KEY not in held

    site = Site(tmp_path / "site")
    said = site.run("restore", backup).stderr
    assert "The key of the provider lab cannot be read" in said and "enter it again" in said


def test_under_another_secret_the_key_is_asked_for_again(transactional_db, lab, settings):
    run = plan_run(None, make_study(sums(1), "answer-only"), "lab", "m")
    settings.SECRET_KEY = "another"
    assert state_of(run).label == "No provider" and "enter it again" in state_of(run).explanation
    assert "enter it again" in provider_summaries()[0].problem
    assert [each.level for each in diagnose() if each.subject == "Providers"] == ["problem"]
    change_provider(None, "lab", {}, KEY)
    start_run(None, run)
    work_on_due_jobs()
    assert Run.objects.get().state == "done"


@pytest.mark.parametrize("change", ["new key", "removal"])
def test_work_under_way_follows_a_change(transactional_db, lab, monkeypatch, change):
    def first(request):
        if change == "removal":
            remove_provider(None, "lab")
        else:
            change_provider(None, "lab", {}, "sk-the-next-key")
        connection.close()
        return sensible(request)

    monkeypatch.setattr("model_runs.chat.sending.TICK_SECONDS", 0)
    lab.key = None
    lab.replies(first)
    start_run(None, plan_run(None, make_study(sums(9), "answer-only"), "lab", "m", concurrency=1))
    work_on_due_jobs()
    state = state_of(Run.objects.get())
    assert state.done == len(lab.requests)
    if change == "removal":
        assert state.done < 9 and "“lab” is not set up" in state.explanation
    else:
        assert state.done == 9
        assert lab.requests[-1].headers["authorization"] == "Bearer sk-the-next-key"


@pytest.mark.parametrize(
    ("given", "key", "setting"),
    [
        ({"name": "mock"}, "", "name"),
        ({"name": "batch-file"}, "", "name"),
        ({"name": "a/b"}, "", "name"),
        ({"name": "a" * 101}, "", "name"),
        ({"url": "api.example.org/v1"}, "", "url"),
        ({"url": "http://127.0.0.1/v1?key=private"}, "", "url"),
        ({"url": "http://me:private@127.0.0.1/v1"}, "", "url"),
        ({"timeout": 0}, "", "timeout"),
        ({}, "Bearer private", "key"),
        ({}, "private’", "key"),
        ({}, "private" * 1000, "key"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_faulty_setting_is_named_and_not_quoted(db, chat, given, key, setting):
    with pytest.raises(SettingError) as caught:
        add_provider(None, {"name": "lab", "url": chat.url} | given, key)
    assert list(caught.value.faults) == [setting] and "private" not in str(caught.value)
    assert not (StoredProvider.objects.exists() or Secret.objects.exists())


def test_only_an_administrator_may_and_not_for_the_environments(lab, monkeypatch):
    staff = User.objects.create(username="staff", is_staff=True)
    for attempt in (
        lambda: add_provider(staff, {"name": "mine", "url": lab.url}),
        lambda: change_provider(staff, "lab", {"url": lab.url}),
        lambda: remove_provider(staff, "lab"),
        lambda: try_provider(staff, "lab"),
    ):
        with pytest.raises(PermissionDenied):
            attempt()
    monkeypatch.setenv("YOKED_PROVIDER_LAB_URL", lab.url)
    assert find_provider("lab").key == ""  # the stored key is not lent to the environment's address
    with pytest.raises(InputError, match="environment"):
        change_provider(None, "lab", {"url": lab.url})


@pytest.mark.parametrize(
    ("listing", "expected"),
    [
        (Raw(200, [{"id": "b"}, {"id": "A"}, {"id": "b"}]), ["A", "b"]),
        (Raw(200, {"data": [{"id": 1}, {"id": "a\0"}, "x", {"id": KEY}]}), ["[key]"]),
        (Raw(200, {"data": None}), []),
        (Raw(200, "<html>Welcome</html>"), "not with a list of models"),
        (Raw(404), "usually ends in /v1"),
        (Raw(500, json.dumps({"error": f"{KEY} broke"})), "500: [key] broke"),
        (Raw(307, "", {"location": "/v1/models"}), "redirect"),
        (Raw(0), "gave no answer"),
    ],
)
def test_whatever_comes_back_from_a_test_is_explained(lab, listing, expected):
    lab.listing = listing
    test = try_provider(None, "lab")
    if isinstance(expected, list):
        assert (test.model_ids, test.problem) == (expected, "")
    else:
        assert expected in test.problem
    assert len(lab.requests) == 1


def test_a_failed_test_keeps_the_list_unless_the_address_changes(lab):
    try_provider(None, "lab")
    lab.listing = Raw(503)
    assert try_provider(None, "lab").model_ids == ["arbiter", "m"]
    change_provider(None, "lab", {"url": f"{lab.url}/other"})
    assert provider_summaries()[0].models == []
