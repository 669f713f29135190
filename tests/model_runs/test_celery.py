"""Real workers and a real Redis, with each of them failing in turn."""

import time

from celery import Celery

from benchmarks.servers import wait_for
from model_runs.models import Call, Run, Share
from studies.models import Reply
from tests.model_runs.conftest import rows
from tests.support.builders import make_study, sums
from tests.support.chat_server import sensible
from yoked.workflows.runs import plan_run, start_run

LIMIT = 6


def test_each_trial_is_stored_once_through_a_kill_a_restart_and_a_repeated_task(
    spawn, chat, broker
):
    study = make_study(sums(120))
    pace = {"seconds": 1.0}
    chat.script = lambda request: time.sleep(pace["seconds"]) or sensible(request)
    variables = {"CELERY_BROKER_URL": broker.url, "YOKED_PROVIDER_MOCK_CONCURRENCY": str(LIMIT)}

    def at_work():
        return set(
            Share.objects.filter(slots__gt=0)
            .exclude(claim=None)
            .values_list("claim__pid", flat=True)
        )

    run = plan_run(None, study, "mock", "m", concurrency=50)
    start_run(None, run, background=True)
    first, second = spawn("worker", **variables), spawn("worker", **variables)
    wait_for(lambda: at_work() == {first.pid, second.pid})

    with Celery(broker=broker.url, set_as_current=False) as sender:
        for _ in range(4):
            sender.send_task("yoked.take_up", [run.job_id], queue="yoked")
    stored = Call.objects.count()
    wait_for(lambda: Call.objects.count() > stored + LIMIT)
    assert chat.most_at_once <= LIMIT

    first.kill()
    broker.kill()
    wait_for(lambda: at_work() == {second.pid})
    broker.start()  # empty: every queued task is gone
    pace["seconds"] = 0.01
    wait_for(lambda: Run.objects.get().state == "done")

    assert len(rows()) == 120
    assert Reply.objects.count() == Call.objects.count() == 360
    assert 360 <= len(chat.requests) <= 360 + LIMIT

    # The surviving worker has found the new Redis, and takes up a run that starts after it.
    later = plan_run(None, study, "mock", "another")
    start_run(None, later, background=True)
    wait_for(lambda: Run.objects.get(pk=later.pk).state == "done")
    second.terminate()
    second.communicate(timeout=60)
    assert second.returncode == 0
