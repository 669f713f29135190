"""A reply that a token limit cut off is asked for again, and a run's limit can be raised."""

import json

import pytest
from rest_framework.test import APIClient

from items.banks import store_items
from model_runs.judging.models import JudgeCall
from model_runs.models import Call, ReplacedReading, Run
from studies.jobs.models import Claim, in_seconds
from studies.models import Grade
from tablefiles.errors import InputError
from tests.model_runs.chat.stand_ins import limit_of, needing, openrouter_error
from tests.model_runs.chat.test_caps import JUDGE, judged_study
from tests.model_runs.conftest import only_row, rows
from tests.model_runs.judging.conftest import lenient
from tests.model_runs.test_batch_files import answer_batch
from tests.model_runs.variants.variant_writer import build_variants, diligent
from tests.support.builders import make_study, sums
from tests.support.chat_server import completion, error, sensible
from tests.support.jobs import work_on_due_jobs
from yoked.workflows.access.accounts import new_token

pytestmark = pytest.mark.django_db
HARD_LIMIT = ("--max-tokens", 100)


def limits(chat):
    return [limit_of(request) for request in chat.requests]


def test_a_cut_off_reply_is_asked_again_and_every_take_counts(finish, chat):
    make_study(sums(1), "confidence")
    chat.script = needing(5000, when="What is")
    out = finish()
    assert (only_row().correct, only_row().confidence) == (True, 0.8)
    assert limits(chat) == [None, 4096, 16_384, None]
    calls = Call.objects.order_by("pk")
    assert [call.token_limit for call in calls] == limits(chat)
    assert [json.loads(call.request) for call in calls] == [each.body for each in chat.requests]
    assert Run.objects.get().output_tokens == 1024 + 4096 + 5000 + 10
    assert "cut off and asked again: 1 trial, with up to 16,384 tokens" in out


def test_an_endless_reply_stops_at_the_ceiling(finish, chat):
    make_study(sums(1))
    chat.script = needing(10**6)
    assert "raise the token limit above 64,000" in finish()
    finish()
    assert (only_row().status, limits(chat)) == ("truncated", [None, 4096, 16_384, 64_000])


@pytest.mark.parametrize(("needed", "status"), [(7000, "given"), (9000, "truncated")])
def test_a_raised_limit_that_the_server_rejects_is_lowered(finish, chat, needed, status):
    make_study(sums(1), "answer-only")
    chat.script = needing(needed, most=8192)
    finish()
    assert only_row().status == status
    assert limits(chat)[:4] == [None, 4096, 16_384, 8192]
    assert Run.objects.get().output_tokens == 1024 + 4096 + min(needed, 8192)


@pytest.mark.parametrize(
    "cut_off",
    [
        error(
            400,
            "Could not finish the message because max_tokens or model output limit was reached.",
        ),
        openrouter_error(200, 400, "Stopped.", error_type="max_tokens_exceeded"),
    ],
)
def test_an_error_about_the_output_limit_is_a_cut_off_reply(finish, chat, cut_off):
    make_study(sums(1), "answer-only")
    chat.script = lambda request: cut_off if limit_of(request) < 1000 else sensible(request)
    finish(*HARD_LIMIT)
    assert (only_row().status, Run.objects.get().output_tokens) == ("truncated", 100)
    finish("--max-tokens", 2000)
    assert (only_row().correct, limits(chat)) == (True, [100, 2000])


def test_asking_again_keeps_to_the_cap(run_model, chat):
    make_study(sums(1), "answer-only")
    chat.script = needing(10**6)
    with pytest.raises(InputError, match="cap of 40,000 tokens is reached"):
        run_model("--max-total-tokens", 40_000)
    run = Run.objects.get()
    assert limits(chat) == [16_000] and run.input_tokens + run.output_tokens <= 40_000
    assert rows() == []


def test_raising_the_limit_asks_only_the_cut_off_trials_again(finish, chat):
    study = make_study(sums(4), "confidence")
    chat.script = needing(500, when="2 + 1")
    finish(*HARD_LIMIT)
    assert sorted(row.status for row in rows()) == ["given"] * 3 + ["truncated"]
    sent = len(chat.requests)
    for _ in range(2):
        finish("--max-tokens", 1000)
    assert [(row.correct, row.confidence) for row in rows()] == [(True, 0.8)] * 4
    assert len(chat.requests) == sent + 2 == Call.objects.count() == Run.objects.get().call_count
    assert Grade.objects.filter(current=True).count() == 4
    assert [each.status for each in ReplacedReading.objects.all()] == ["truncated"]
    assert study.runs.get().cohort.respondents.get().completed_at


def test_a_cut_off_follow_up_is_asked_again_with_the_steps_after_it(run_model, chat, command):
    make_study(sums(1))
    chat.script = needing(500, when="How confident")
    run_model(*HARD_LIMIT)
    assert (only_row().correct, only_row().confidence) == (True, None)
    sent = len(chat.requests)
    run_model("--max-tokens", 1000)
    assert (only_row().correct, only_row().confidence, only_row().keep) == (True, 0.8, True)
    assert len(chat.requests) == sent + 2 and Grade.objects.count() == 1
    assert "0 differently" in command("reread", "study")


def test_a_second_attempt_that_was_cut_off_is_asked_again(run_model, chat):
    make_study(sums(1), "answer-only")
    chat.replies("Maybe 1 or 2.", completion("Hm", "length"))
    run_model(*HARD_LIMIT)
    assert only_row().status == "truncated"
    run_model("--max-tokens", 1000)
    assert (only_row().correct, len(chat.requests)) == (True, 3)


def test_a_round_written_before_the_limit_was_raised_is_stored_as_sent(command, tmp_path):
    make_study(sums(1), "answer-only")
    requests, output = tmp_path / "requests", tmp_path / "output"
    command("run-batch", "study", "--model", "m", "--out", requests, *HARD_LIMIT)
    answer_batch(requests, output, needing(500))
    command("run-batch", "study", "--model", "m", "--read", output, "--max-tokens", 900)
    assert (Call.objects.get().token_limit, Call.objects.get().next_limit) == (100, 900)


def test_the_limit_is_not_lowered_under_a_reply_or_changed_under_a_worker(run_model, chat):
    make_study(sums(1), "answer-only")
    chat.script = needing(500)
    run_model()
    with pytest.raises(InputError, match="has a reply of 500 tokens"):
        run_model(*HARD_LIMIT)
    Claim.objects.create(job=Run.objects.get().job, host="far", pid=1, expires_at=in_seconds(60))
    with pytest.raises(InputError, match="being worked on"):
        run_model("--max-tokens", 100_000)


@pytest.mark.parametrize("front_end", ["admin", "api"])
def test_the_admin_and_the_api_raise_the_limit(
    run_model, chat, admin_client, admin_user, front_end
):
    make_study(sums(2), "answer-only")
    chat.script = needing(500, when="1 + 1")
    run_model(*HARD_LIMIT)
    api = APIClient(headers={"Authorization": f"Bearer {new_token(admin_user, 'test')}"})
    study, pk = "/api/v1/studies/study/", Run.objects.get().pk
    before = api.get(f"{study}results/scores/")
    if front_end == "api":
        url = f"{study}runs/{pk}/"
        assert api.patch(url, {"temperature": 1}, "json").status_code == 400
        assert "max_tokens" in api.patch(url, {"max_tokesn": 1}, "json").data["detail"]
        assert api.patch(url, {"max_tokens": 900}, "json").data["progress"]["done"] == 1
        api.post(f"{url}start/")
    else:
        url = f"/admin/studies/study/{Run.objects.get().study_id}/models/{pk}/"
        typed = {"repeats": 1, "concurrency": 8, "max_tokens": 900}
        assert "Resume the run to ask 1 trial." in admin_client.post(url, typed, follow=True).text
        admin_client.post(url, typed | {"action": "start"})
    work_on_due_jobs()
    assert [row.correct for row in rows()] == [True, True]
    after = api.get(f"{study}results/scores/")
    assert after.status_code == 200 and after.content != before.content


def test_a_judge_that_is_cut_off_is_asked_again(command, chat):
    judged_study(chat, 1)
    chat.script = needing(2000, script=lenient)
    command(*JUDGE)
    assert limits(chat) == [None, 4096]
    assert [call.reading for call in JudgeCall.objects.all()] == ["correct"]


def test_a_variant_writer_that_is_cut_off_is_asked_again(command, chat):
    store_items("plain", sums(1))
    assert "holds 3 items" in build_variants(command, chat, script=needing(2000, script=diligent))
