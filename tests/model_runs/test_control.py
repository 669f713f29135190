"""Estimates, caps, pausing, cancelling, and resuming after a kill."""

import signal
import time
from collections import Counter
from datetime import timedelta

import pytest
from django.db import connection

from benchmarks.servers import wait_for
from model_runs.chat.limits import Allowance
from model_runs.models import Call, HeldTrial, Run, Share
from model_runs.providers import find_provider
from studies.jobs.models import Claim
from studies.jobs.work import LOOK_SECONDS, work_on
from studies.models import Cohort
from tablefiles.errors import InputError
from tests.model_runs.conftest import rows
from tests.support.builders import make_study, sums
from tests.support.chat_server import Gate
from tests.support.jobs import work_on_due_jobs
from yoked.workflows.runs import plan_run, start_run

RUN = ("run-model", "study", "--provider", "mock", "--model", "m")
PRICES = ("--input-price", 1000, "--output-price", 10_000)  # so that each mock call costs 0.20


def test_a_dry_run_estimates_calls_and_cost_and_leaves_nothing(db, run_model, chat):
    make_study(sums(10))
    out = run_model("--dry-run", "--repeats", 2, "--input-price", 0, "--output-price", 1000)
    assert "20 trials to go: about 60 calls" in out
    assert "6,400 output tokens, costing about 6.40" in out
    assert not chat.requests
    assert not Cohort.objects.filter(kind="model").exists()


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        (64, "840 output tokens (assuming that each answer reaches the limit of 64 tokens)"),
        (4000, "3,200 output tokens (assuming 300 tokens an answer;"),
    ],
)
def test_an_estimate_names_the_length_of_answer_that_it_used(db, run_model, limit, expected):
    make_study(sums(10))
    assert expected in run_model("--dry-run", "--max-tokens", limit)


@pytest.mark.parametrize(
    ("cap", "raised", "message"),
    [
        (("--max-cost", 1.35), ("--max-cost", 100), "cap of 1.35 is reached: 1.00 is spent"),
        (("--max-total-tokens", 780), ("--max-total-tokens", 10**6), "cap of 780 tokens"),
    ],
)
def test_a_cap_stops_the_run_whatever_the_concurrency(db, run_model, chat, cap, raised, message):
    make_study(sums(40), "answer-only")
    with pytest.raises(InputError, match=message):
        run_model("--concurrency", 32, *PRICES, *cap)
    assert len(chat.requests) == len(rows()) == 5
    assert "40 calls, 4,400 tokens, cost 8.00" in run_model(*raised)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--max-cost", 5), "needs both the input price"),
        (("--repeats", 0), "--repeats: .* greater than or equal to 1"),
        (("--concurrency", 9999), "--concurrency: .* less than or equal to 256"),
        (("--temperature", "nan"), "ordinary numbers"),
        (("--name", "all-humans"), "pooled cohorts"),
        (("--name", "people"), "has a group or a model called"),
    ],
)
def test_bad_settings_are_named_before_anything_is_stored(db, run_model, options, message):
    make_study()
    with pytest.raises(InputError, match=message):
        run_model(*options)
    assert not Run.objects.exists()


@pytest.mark.parametrize("slots", [4, 12])  # with more, some replies are stored but not yet read
def test_a_killed_run_resumes_at_once_and_repeats_only_the_calls_in_flight(spawn, chat, slots):
    make_study(sums(30))
    chat.script = gate = Gate(free=40)
    process = spawn(*RUN, "--concurrency", slots)
    wait_for(lambda: len(gate.held) == slots)
    process.kill()
    process.communicate()
    gate.open.set()
    assert Claim.objects.update(expires_at="2100-01-01T00:00Z")  # so that it cannot just expire

    out, errors = spawn(*RUN).communicate(timeout=50)
    assert "30 of 30 trials, 90 calls" in out, errors
    assert f"and {slots} calls that got no reply" in out
    sent = Counter(request.everything for request in chat.requests)
    assert {text for text, count in sent.items() if count > 1} == {
        request.everything for request in gate.held[:slots]
    }
    assert (len(chat.requests), Call.objects.count()) == (90 + slots, 90)
    assert all((row.correct, row.confidence, row.keep) == (True, 0.8, True) for row in rows())


@pytest.mark.parametrize("how", ["interrupt", "pause", "cancel"])
def test_stopping_stores_the_calls_under_way(spawn, command, chat, how):
    make_study(sums(400), "answer-only")
    chat.script = gate = Gate(free=5)
    process = spawn(*RUN, "--concurrency", 3)
    wait_for(lambda: len(gate.held) == 3)
    if how == "interrupt":
        process.send_signal(signal.SIGINT)
        assert any("Finishing the work" in line for line in process.stderr)
    else:
        command("runs", "study", f"--{how}", "m")
        # Two renewals this far apart show that the worker is due to look at its job again.
        for apart in (0, LOOK_SECONDS):
            later = Claim.objects.get().expires_at + timedelta(seconds=apart)
            wait_for(lambda later=later: Claim.objects.get().expires_at > later)
    gate.open.set()
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 1
    assert "8 of 400 trials" in errors
    assert len(chat.requests) == len(rows()) == 8
    if how == "cancel":
        with pytest.raises(InputError, match="was cancelled"):
            command(*RUN)
    else:
        assert "400 calls" in command(*RUN, "--concurrency", 32)


def test_two_commands_at_once_share_the_work_and_the_limit(spawn, chat):
    make_study(sums(60))
    gate = Gate(free=0)
    chat.script = lambda request: time.sleep(0.03) or gate(request)
    processes = [spawn(*RUN, "--concurrency", 4) for _ in range(2)]
    wait_for(lambda: Claim.objects.count() == 2)
    gate.open.set()
    for process in processes:
        out, errors = process.communicate(timeout=120)
        assert "60 of 60 trials" in out, errors
    assert len(chat.requests) == 180
    assert chat.most_at_once <= 4


class TestSharing:
    @pytest.fixture
    def workers(self, db, chat, monkeypatch):
        monkeypatch.setenv("YOKED_PROVIDER_MOCK_CONCURRENCY", "10")
        study = make_study(sums(3))
        runs = [plan_run(None, study, "mock", model, concurrency=8) for model in ("a", "b")]
        return [Allowance(claim_elsewhere(run), run, find_provider("mock")) for run in runs]

    def slots(self, worker, in_flight=0):
        worker.take_slots(8, in_flight, 0)
        return worker.slots

    def test_a_providers_limit_is_shared_by_all_its_runs(self, workers):
        first, second = workers
        Share.objects.filter(job=first.limits.job).update(slots=10)
        assert self.slots(second) == 0
        assert "YOKED_PROVIDER_MOCK_CONCURRENCY" in second.report(None)
        Share.objects.filter(job=first.limits.job).update(slots=8)
        assert self.slots(second) == 2
        assert self.slots(first, in_flight=7) == 5
        assert self.slots(second) == 3  # two of the first's requests are still under way
        self.slots(first, in_flight=5)
        assert self.slots(second) == 5

    def test_one_workers_retry_after_reaches_the_others(self, workers):
        workers[0].take_slots(8, 0, wait=500)
        assert 400 < workers[1].take_slots(8, 0, 0) <= 500

    def test_a_silent_worker_on_another_machine_loses_its_trials(self, db, chat):
        run = plan_run(None, make_study(sums(3), "answer-only"), "mock", "m")
        start_run(None, run, background=True)
        stalled = claim_elsewhere(run)
        HeldTrial.objects.bulk_create(HeldTrial(trial=t, claim=stalled) for t in run.trials)
        work_on(run.job_id), work_on_due_jobs()
        assert not chat.requests
        Claim.objects.update(expires_at="2000-01-01T00:00Z", in_grace=True)
        work_on_due_jobs()
        assert (len(rows()), Run.objects.get().state) == (3, "done")

    def test_a_reply_that_comes_after_a_lost_claim_is_counted_and_not_stored(
        self, transactional_db, run_model, chat
    ):
        def too_late(request):
            Claim.objects.all().delete()
            connection.close()
            return "ANSWER: 99"

        make_study(sums(1), "answer-only")
        chat.replies(too_late)
        assert "1 of 1 trials, 2 calls, 220 tokens\n" in run_model()
        assert ([row.correct for row in rows()], Call.objects.count()) == ([True], 1)


def claim_elsewhere(run):
    return Claim.objects.create(job=run.job, host="other", pid=1, expires_at="2100-01-01T00:00Z")
