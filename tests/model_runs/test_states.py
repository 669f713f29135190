"""A run's state is true and explained, in the same words everywhere."""

import threading
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone
from rest_framework.test import APIClient

from benchmarks.servers import wait_for
from model_runs.models import Run
from model_runs.states import state_of
from studies.jobs.models import Claim, Job
from studies.jobs.work import work_on
from tests.support.builders import make_study, sums
from tests.support.chat_server import Gate, error, sensible
from tests.support.jobs import work_on_due_jobs
from yoked.workflows.access.accounts import new_token
from yoked.workflows.runs import change_run, pause_run, plan_run, start_run


@pytest.fixture
def run(transactional_db, chat, monkeypatch):
    monkeypatch.setattr("model_runs.chat.sending.TICK_SECONDS", 0.01)
    monkeypatch.setattr("studies.jobs.work.LOOK_SECONDS", 0)
    monkeypatch.setattr("studies.jobs.work.LEASE_SECONDS", 600)  # a late heartbeat is no worker
    return plan_run(None, make_study(sums(9), "answer-only"), "mock", "m", concurrency=2)


def state():
    return state_of(Run.objects.get())


def reaches(phase):
    seen = []
    wait_for(lambda: seen.append(state()) or seen[-1].name == phase)
    return seen[-1]


@contextmanager
def at_work(run):
    def work():
        work_on(run.job_id)
        connection.close()

    start_run(None, run)
    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    yield
    worker.join(60)


def test_from_not_started_to_finished(run):
    assert (state().label, state().live) == ("Not started", False)
    start_run(None, run)
    assert (state().label, state().live) == ("Starting", True)
    pause_run(None, run)
    assert state().label == "Paused"
    start_run(None, run)
    work_on_due_jobs()
    assert (state().label, state().done, state().total, state().live) == ("Finished", 9, 9, False)


@pytest.mark.parametrize(
    ("fault", "phase", "said"),
    [
        (error(429, "Slow down."), "rate_limited", "nothing to do. Provider mock is limiting"),
        (error(429, retry_after_ms="200"), "rate_limited", "Provider mock"),
        (error(503, "Overloaded."), "retrying", "trying again, and stops if this lasts"),
    ],
)
def test_trouble_at_the_provider_is_named_with_its_start(
    run, chat, monkeypatch, fault, phase, said
):
    monkeypatch.setattr("model_runs.chat.pacing.LONGEST_BACKOFF", 0.02)
    for tries in ("TRIES_BEFORE_ANY_SUCCESS", "TRIES"):  # a fault may arrive after a success
        monkeypatch.setattr(f"model_runs.chat.pacing.{tries}", AlwaysMore())
    chat.script, started = lambda request: fault, timezone.now() - timedelta(seconds=1)
    with at_work(run):
        first, tries = reaches(phase), len(chat.requests)
        assert said in first.explanation and first.needs_attention
        assert started < first.since <= timezone.now()
        wait_for(lambda: len(chat.requests) > tries + 2)
        assert state().name == phase  # it does not flicker with each try
        chat.script = sensible
    assert (state().label, state().since) == ("Finished", None)


class AlwaysMore(dict):
    def get(self, remedy, default):
        return 1000


def test_a_provider_that_hangs_is_told_from_one_that_works(run, chat, monkeypatch):
    chat.script = gate = Gate(free=3)
    with at_work(run):
        wait_for(lambda: len(gate.held) == 2)
        assert state().label == "Running"
        monkeypatch.setattr("model_runs.chat.pacing.SILENCE_SECONDS", 0)
        silent = reaches("silent")
        assert "given up after 600 seconds" in silent.explanation and silent.since
        gate.open.set()


def test_a_paused_run_is_live_until_its_last_reply_is_stored(run, chat):
    chat.script = gate = Gate(free=3)
    with at_work(run):
        wait_for(lambda: len(gate.held) == 2 and state().done == 3)
        pause_run(None, run)
        assert (state().label, state().done, state().live) == ("Pausing", 3, True)
        gate.open.set()
    assert (state().label, state().live) == ("Paused", False)
    assert state().done == len(chat.requests) >= 5


def test_a_run_without_a_worker_says_since_when_everywhere(run, command, admin_user):
    start_run(None, run)
    Job.objects.update(due_at="2020-01-01T09:00Z")
    Claim.objects.create(job=run.job, host="gone", pid=1, expires_at="2020-01-01T09:30Z")
    said = "No worker since 09:30 UTC on 2020-01-01. No worker is free to take it up. Check that"
    assert said in command("runs", "study")
    api = APIClient(headers={"Authorization": f"Bearer {new_token(admin_user, 'test')}"})
    status = api.get(f"/api/v1/studies/study/runs/{run.pk}/").data["status"]
    assert status == {
        "phase": "no_worker",
        "title": "No worker",
        "explanation": state().explanation,
        "since": "2020-01-01T09:30:00Z",
    }


def test_a_missing_provider_is_not_blamed_on_the_workers(run, monkeypatch):
    start_run(None, run)
    monkeypatch.delenv("YOKED_PROVIDER_MOCK_URL")
    assert state().label == "No provider" and "under Providers" in state().explanation


def test_a_cap_is_told_from_a_fault(run, chat):
    start_run(None, change_run(None, run, {"max_total_tokens": 700}))
    work_on_due_jobs()
    assert (state().label, state().tone) == ("At its cap", "warning")
    chat.script = lambda request: error(402)
    start_run(None, change_run(None, run, {"max_total_tokens": None}))
    work_on_due_jobs()
    assert state().label == "Stopped" and "credit is used up" in state().explanation
