"""The job mechanism, with a toy kind of job."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from studies.jobs import kinds
from studies.jobs.models import Claim, Job
from studies.jobs.poller import due_jobs, repeat_periodic_work
from studies.jobs.work import Later, remove_dead_claims, work_in_foreground, work_on
from studies.models import Study
from tablefiles.errors import InputError
from tests.support.jobs import work_on_due_jobs

pytestmark = pytest.mark.django_db


@pytest.fixture
def define(monkeypatch):
    monkeypatch.setattr(kinds, "_kinds", dict(kinds.job_kinds()))
    monkeypatch.setattr("studies.jobs.work.LOOK_SECONDS", 0)
    return lambda function, **options: kinds.job("toy", **options)(function)


def ago(seconds):
    return timezone.now() - timedelta(seconds=seconds)


def claim_elsewhere(job, seconds_left=5):
    return Claim.objects.create(job=job, host="other", pid=1, expires_at=ago(-seconds_left))


def test_a_job_is_done_once_with_its_arguments_and_progress(define):
    seen = []
    toy = define(lambda work: seen.append((work.key, work.arguments)) or work.progress(3, 3))
    toy.enqueue(7, colour="red"), toy.enqueue(7, colour="blue")
    work_on_due_jobs()
    assert seen == [("7", {"colour": "blue"})]
    job = toy.find(7)
    assert (job.state, job.done, job.total, job.claims.count()) == ("done", 3, 3, 0)


def test_a_job_enqueued_while_under_way_runs_once_more(define):
    calls = []

    def function(work):
        calls.append(work.key)
        if len(calls) == 1:
            toy.enqueue()

    toy = define(function)
    toy.enqueue()
    work_on_due_jobs()
    assert (len(calls), toy.find().state) == (2, "done")


@pytest.mark.parametrize(
    ("error", "state", "why"),
    [
        (InputError("The key is wrong."), "stopped", "The key is wrong."),
        (KeyError("private"), "stopped", "Yoked failed (KeyError); see its log."),
        (Later(60, "SONA is away."), "active", "SONA is away."),
    ],
)
def test_a_job_says_why_it_does_not_go_on(define, error, state, why):
    def function(work):
        raise error

    toy = define(function)
    toy.enqueue()
    work_on_due_jobs()
    assert (toy.find().state, toy.find().why_waiting(), due_jobs()) == (state, why, [])
    assert toy.enqueue().pk in due_jobs()


def test_a_job_that_nobody_takes_says_so(define, settings):
    job = define(print).enqueue()
    assert job.why_waiting() == "Waiting for a worker to take it up."
    job.due_at = ago(60)
    assert "yoked serve" in job.why_waiting()
    settings.CELERY_BROKER_URL = "redis://"
    assert "yoked worker" in job.why_waiting()
    claim_elsewhere(job)
    assert job.why_waiting() == ""


def test_a_paused_job_stops_early_and_resumes(define):
    steps = []

    def function(work):
        while len(steps) < 4 and not work.stopping:
            steps.append(1)
            if len(steps) == 2:
                toy.find().pause()

    toy = define(function)
    toy.enqueue()
    work_on_due_jobs()
    assert (len(steps), toy.find().state) == (2, "paused")
    toy.enqueue()
    work_on_due_jobs()
    assert (len(steps), toy.find().state) == (4, "done")


def test_an_expired_claim_has_one_grace_and_then_frees_its_job(define):
    job = define(print).enqueue()
    claim_elsewhere(job)
    assert due_jobs() == [] and not work_on(job.pk)
    Claim.objects.update(expires_at=ago(1))
    assert due_jobs() == []
    assert Claim.objects.get().expires_at < ago(-5)
    Claim.objects.update(expires_at=ago(1))
    assert due_jobs() == [job.pk]


def test_a_job_that_keeps_killing_its_process_is_stopped(define):
    def function(work):
        work.progress(0, 3), work.progress(1, 3)
        raise KeyboardInterrupt

    toy = define(function)
    job = toy.enqueue()
    for _ in range(5):
        with pytest.raises(KeyboardInterrupt):
            work_on(job.pk)
        claim_elsewhere(job)
        Claim.objects.update(expires_at=ago(1), in_grace=True)
        remove_dead_claims()
    assert "lost 5 times in a row" in toy.find().why_waiting()


def test_what_is_saved_after_a_lost_claim_is_rolled_back(define):
    def function(work):
        with work.saving():
            Study.objects.create(slug="kept", title="Kept")
        Claim.objects.all().delete()
        with work.saving():
            Study.objects.create(slug="late", title="Late")

    toy = define(function)
    work_on(toy.enqueue().pk)
    assert [study.slug for study in Study.objects.all()] == ["kept"]
    assert toy.find().active


def test_servers_leave_a_foreground_job_and_one_that_they_cannot_start(define):
    toy = define(print, can_start=lambda job: job.key != "elsewhere", at_once=2)
    toy.enqueue("mine", background=False), toy.enqueue("elsewhere")
    jobs = [toy.enqueue(key).pk for key in "abc"]
    assert due_jobs() == jobs[:2]


@pytest.mark.django_db(transaction=True)
def test_a_command_waits_for_the_database_and_says_so(define):
    faults, told = [OperationalError()], []

    def function(work):
        if faults:
            raise faults.pop()
        work.progress(1, 1)

    job = define(function).enqueue(background=False)
    work_in_foreground(job, observer=lambda *report: told.append(report))
    assert "The database does not answer" in told[0][2]
    assert (told[-1], job.state) == ((1, 1, ""), "done")


@pytest.mark.django_db(transaction=True)
def test_one_of_many_gets_the_claim_and_its_heartbeat_keeps_it(define, monkeypatch):
    monkeypatch.setattr("studies.jobs.work.HEARTBEAT_SECONDS", 0.01)
    refused = threading.Semaphore(0)

    def function(work):
        assert all(refused.acquire(timeout=30) for _ in range(5))
        Claim.objects.update(expires_at=ago(1), in_grace=True)
        assert any(Claim.objects.filter(in_grace=False).exists() for _ in range(100_000))

    def attempt(job_id):
        try:
            return work_on(job_id) or refused.release()
        finally:
            connection.close()

    job = define(function).enqueue()
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(attempt, [job.pk] * 6)).count(True) == 1
    assert Job.objects.get().state == "done"


@pytest.mark.django_db(transaction=True)
def test_periodic_work_goes_on_after_a_failure_and_asks_for_the_backup(
    monkeypatch, settings, tmp_path
):
    Study.objects.create(slug="study", title="Study")  # an empty site is not backed up
    settings.BACKUP_DIR, stop = tmp_path, threading.Event()
    monkeypatch.setattr(kinds, "_periodic", list(kinds.periodic_work()))
    kinds.periodic(seconds=1)(lambda: 1 / 0)
    kinds.periodic(seconds=1)(stop.set)
    repeat_periodic_work(stop)
    work_on_due_jobs()
    assert len(list(tmp_path.glob("daily-*.zip"))) == 1
