"""A cap holds for every kind of model job, however many work on it, and the spend is told truly."""

import re
import threading
import time

import pytest
from django.db import connection
from rest_framework.test import APIClient

from benchmarks.servers import free_port, wait_for
from items.banks import store_items
from items.models import Bank
from model_runs.chat.limits import usage_of
from model_runs.judging.models import Appointment
from model_runs.models import Run, Share
from studies.jobs.work import work_in_foreground
from tablefiles.errors import InputError
from tests.model_runs.conftest import rows
from tests.model_runs.judging.conftest import lenient
from tests.model_runs.variants.variant_writer import build_variants
from tests.support.answering import model
from tests.support.builders import make_study, sums, text_item
from tests.support.chat_server import Raw, completion, error, sensible
from tests.support.jobs import work_on_due_jobs
from yoked.workflows.access.accounts import new_token
from yoked.workflows.runs import plan_run, start_run

PRICES = {"input_price": 0, "output_price": 20_000}  # so that each mock call costs 0.20
PRICE_OPTIONS = ("--input-price", 0, "--output-price", 20_000)
JUDGE = ("judge", "study", "--provider", "mock", "--model", "arbiter")


def capped_run(items=40, **settings):
    study = make_study(sums(items), "answer-only")
    run = plan_run(None, study, "mock", "m", **PRICES | {"concurrency": 32} | settings)
    start_run(None, run, background=True)
    return run


def judged_study(chat, answers):
    study, chat.script = make_study([text_item()], "answer-only"), lenient
    for number in range(answers):
        model(study, f"m{number}", ocean=f"Pacific no. {number}")
    return study


@pytest.mark.parametrize("max_tokens", [None, 10])
def test_three_workers_together_spend_the_cap_and_no_more(transactional_db, chat, max_tokens):
    def script(request):
        if max_tokens:
            wait_for(lambda: chat.most_at_once > 1, 60)
        time.sleep(0.02)
        return sensible(request)

    chat.script = script
    run = capped_run(max_cost=2, max_tokens=max_tokens)

    def worker():
        work_in_foreground(Run.objects.get().job)
        connection.close()

    workers = [threading.Thread(target=worker) for _ in range(3)]
    for each in workers:
        each.start()
    for each in workers:
        each.join()
    run.refresh_from_db()
    assert (len(chat.requests), usage_of(run)) == (10, "10 calls, 1,100 tokens, cost 2.00")
    assert "cap of 2.00 is reached: 2.00 is spent" in run.job.why_waiting()
    assert (chat.most_at_once > 1) == bool(max_tokens)


def talkative(tokens):
    """Says this much, or is cut off at the request's limit."""

    def script(request):
        body = request.body
        limit = body.get("max_tokens") or body.get("max_completion_tokens") or tokens
        reply = completion(sensible(request)) if tokens <= limit else completion("Hm", "length")
        reply.body["usage"] = {"prompt_tokens": 100, "completion_tokens": min(tokens, limit)}
        return reply

    return script


def finished(run):
    work_on_due_jobs()
    run.refresh_from_db()
    return run


def test_a_short_first_reply_does_not_let_long_ones_through_together(db, chat):
    chat.replies(sensible, *[talkative(900)] * 39)
    run = finished(capped_run(max_total_tokens=5000))
    assert (len(chat.requests), run.input_tokens + run.output_tokens) == (5, 4110)


def test_a_last_long_reply_is_cut_off_at_the_cap_and_is_no_answer(db, chat):
    chat.replies(sensible, talkative(5000), talkative(5000))
    run = finished(capped_run(2, max_cost=1))
    assert (run.cost, run.calls.filter(set_aside=False).count(), len(rows())) == (1, 1, 1)
    assert "cap of 1.00 is reached" in run.job.why_waiting()
    start_run(None, plan_run(None, run.study, "mock", "m", max_cost=1000), background=True)
    assert finished(run).state == "done" and [row.correct for row in rows()] == [True, True]


@pytest.mark.parametrize(("context", "status"), [(10**6, "given"), (20_000, "truncated")])
def test_a_reply_longer_than_is_reserved_is_asked_for_again(db, chat, context, status):
    def script(request):
        request.body["max_tokens"] = min(context, request.body["max_tokens"])
        return talkative(50_000)(request)

    chat.script = script
    finished(capped_run(1, max_total_tokens=10**6))
    assert ([row.status for row in rows()], len(chat.requests)) == ([status], 2)


@pytest.mark.parametrize(
    "refusal", ["max_tokens is too large: at most 4096.", "Unsupported parameter: max_tokens."]
)
def test_a_server_that_rejects_the_caps_limit_is_still_asked(db, chat, refusal):
    chat.script = lambda r: error(400, refusal) if "max_tokens" in r.body else sensible(r)
    assert finished(capped_run(2, max_total_tokens=10**6)).state == "done"


@pytest.mark.parametrize("fault", [Raw(0), error(504)])
def test_a_request_that_times_out_counts_against_the_cap(db, chat, fault):
    chat.replies(fault, error(500), fault)
    run = finished(capped_run(max_cost=1, max_tokens=10, concurrency=1))
    assert re.fullmatch(r"3 calls.*0.60, and 2 call.* no reply .*cost 0.40\)", usage_of(run))


def test_a_server_that_is_not_there_costs_nothing(db, chat, monkeypatch):
    monkeypatch.setenv("YOKED_PROVIDER_MOCK_URL", f"http://127.0.0.1:{free_port()}/v1")
    assert usage_of(finished(capped_run(1, max_cost=1))) == "0 calls, 0 tokens, cost 0.00"


def test_calls_lost_with_a_killed_worker_count_against_the_cap(db, chat):
    run = capped_run(max_cost=1)
    Share.objects.create(job=run.job, calls=3, most_tokens=330, most_cost=0.6)
    assert usage_of(finished(run)) == (
        "2 calls, 220 tokens, cost 0.40, and 3 calls that got no reply but may be charged for "
        "(at most 330 tokens, cost 0.60)"
    )


def test_start_keeps_a_cap_typed_on_the_runs_page(admin_client, chat):
    run = plan_run(None, make_study(sums(9), "answer-only"), "mock", "m")
    url = f"/admin/studies/study/{run.study_id}/models/{run.pk}/"
    assert "Save and start" in admin_client.get(url).text
    typed = {"repeats": 1, "concurrency": 8, "max_cost": 0.6, "action": "start"}
    assert "needs both the input price" in admin_client.post(url, typed).text
    assert Run.objects.get().state == "paused"
    admin_client.post(url, typed | PRICES)
    assert "Waiting for a worker" in admin_client.get(url).text
    work_on_due_jobs()
    assert len(chat.requests) == 3
    assert "cap of 0.60 is reached" in admin_client.get(url).text


def test_a_run_says_that_the_provider_is_limiting_it(db, run_model, chat, capsys, monkeypatch):
    monkeypatch.setattr("model_runs.chat.sending.TICK_SECONDS", 0.01)
    make_study(sums(1), "answer-only")
    chat.replies(error(429, retry_after_ms="1000"))
    run_model()
    assert "Provider mock has asked for a wait" in capsys.readouterr().err


class TestJudge:
    def test_the_command_stops_at_its_cap_and_keeps_it_until_raised(self, command, chat, capsys):
        judged_study(chat, 6)
        with pytest.raises(InputError, match="needs both the input price"):
            command(*JUDGE, "--max-cost", 1)
        for options in ((*PRICE_OPTIONS, "--max-cost", 0.5), ()):
            with pytest.raises(InputError, match=r"cap of 0.50 is reached: 0.40 is spent"):
                command(*JUDGE, *options)
        with pytest.raises(InputError, match="needs both the input price"):
            command(*JUDGE, "--model", "another")  # it is held to the same cap
        assert len(chat.requests) == 2
        command(*JUDGE, "--max-cost", 5)
        assert "Spent on this judge: 6 calls, 660 tokens, cost 1.20" in capsys.readouterr().err

    def test_the_page_takes_a_cap_and_a_raised_one(self, admin_client, chat):
        url = f"/admin/studies/study/{judged_study(chat, 6).pk}/judge/"
        form = {"provider": "mock", "model": "arbiter", "concurrency": 8, **PRICES}
        estimate = admin_client.post(url, form | {"max_cost": 0.4}).text
        assert "costing about 7.20" in estimate and 'name="max_cost" value="0.4"' in estimate
        admin_client.post(url, form | {"max_cost": 0.4, "action": "start"})
        assert not Appointment.objects.exists()  # another judge's estimate comes first
        seen = {"action": "start", "estimated": "arbiter at mock"}
        admin_client.post(url, form | {"max_cost": 0.4} | seen)
        work_on_due_jobs()
        assert "cap of 0.40 is reached" in admin_client.get(url).text
        admin_client.post(url, form | {"max_cost": 1, "action": "start"})
        work_on_due_jobs()
        assert len(chat.requests) == 5

    def test_the_api_takes_a_cap_and_refuses_a_misspelt_one(self, admin_user, chat):
        judged_study(chat, 6)
        api = APIClient(headers={"Authorization": f"Bearer {new_token(admin_user, 'test')}"})
        url, named = "/api/v1/studies/study/judge/", {"provider": "mock", "model": "arbiter"}
        assert api.get(url).status_code == 404
        assert "max_costs" in api.post(url, named | {"max_costs": 1}, "json").data["detail"]
        assert "no setting “cost”" in api.post(url, named | {"cost": 1}, "json").data["detail"]
        started = api.post(url, named | PRICES | {"max_cost": 0.4}, "json").data
        assert started["waiting"] == "Waiting for a worker to take it up."
        work_on_due_jobs()
        shown = api.get(url).data
        assert (shown["state"], shown["cost"]) == ("stopped", 0.4)
        assert shown["progress"] == {"done": 2, "total": 6}
        assert api.delete(url).status_code == 204 and not Appointment.objects.exists()


def test_one_cap_covers_writing_and_checking_at_each_models_price(command, chat, admin_client):
    store_items("plain", sums(2))
    options = ("plain", "varied", *PRICE_OPTIONS, "--checker-model", "cheap")
    with pytest.raises(InputError, match="--checker-input-price"):
        build_variants(command, chat, *options, "--max-cost", 1)
    options += ("--checker-input-price", 0, "--checker-output-price", 10_000)
    with pytest.raises(InputError, match=r"cap of 1.00 is reached: 1.00 is spent"):
        build_variants(command, chat, *options, "--max-cost", 1)
    assert len(chat.requests) == 4 + 2
    url = f"/admin/items/bank/{Bank.objects.get(slug='varied').pk}/variants/"
    assert re.search(r"(?s)6 calls.*cap of 1.00 is reached", admin_client.get(url).text)
    assert "holds 6 items" in build_variants(command, chat, *options, "--max-cost", 2)
    assert "took 8 calls, 880 tokens, cost 1.20" in admin_client.get(url).text
