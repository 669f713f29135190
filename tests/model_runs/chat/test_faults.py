"""A failed request is retried, or stops the run with its cause. It is never stored as an answer."""

import json
import threading
import time
from email.utils import formatdate

import pytest
from django.core import serializers
from django.db import OperationalError

from model_runs import runner
from model_runs.chat.client import ChatClient
from model_runs.chat.faults import Remedy, classify, retry_after
from model_runs.models import Call, HeldTrial, Run
from model_runs.providers import Provider, find_provider
from studies.jobs.models import Job
from studies.models import Cohort, Reply
from tablefiles.errors import InputError
from tests.model_runs.conftest import rows
from tests.support.builders import make_study, sums
from tests.support.chat_server import ChatServer, Raw, completion, error, sensible

pytestmark = pytest.mark.django_db
KEY = "sk-test-0123456789abcdefghij"


@pytest.mark.parametrize(
    "fault",
    [
        error(500),
        error(429, "Slow down. See your plan and billing details."),
        Raw(0),
        Raw(200, "<html>Gateway</html>"),
        Raw(200, {"error": {"message": "Upstream failed", "code": 502}}),
        completion("", "error"),
    ],
)
def test_a_passing_fault_is_retried(run_model, chat, fault):
    make_study(sums(1), "answer-only")
    chat.replies(fault, fault)
    run_model()
    assert [row.correct for row in rows()] == [True]
    assert (len(chat.requests), Call.objects.count()) == (3, 1)


@pytest.mark.parametrize("fault", [error(503, "Overloaded."), error(400, "Context too long.")])
def test_a_trial_that_keeps_failing_is_missing_until_the_run_is_resumed(run_model, chat, fault):
    make_study(sums(4), "answer-only")
    chat.script = lambda request: fault if "2 + 1" in request.last else sensible(request)
    with pytest.raises(InputError, match=r"1 trial got no reply.*(Overloaded|too long).*3 of 4"):
        run_model()
    assert sorted(row.item for row in rows()) == ["sum-0", "sum-1", "sum-3"]
    chat.script, sent = sensible, len(chat.requests)
    run_model()
    assert (len(rows()), len(chat.requests) - sent, HeldTrial.objects.count()) == (4, 1, 0)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (error(401, "Incorrect API key."), "refused the key. Set YOKED_PROVIDER_MOCK_KEY"),
        (error(400, "API key not valid. Please pass a valid API key."), "refused the key"),
        (error(404, "No such model.", "model_not_found"), "does not know this model"),
        (error(400, "m is not a valid model ID"), "does not know this model"),
        (error(429, "You exceeded your quota.", "insufficient_quota"), "credit is used up"),
        (error(402, "Insufficient credits"), "credit is used up"),
        (error(400, "Your credit balance is too low."), "credit is used up"),
        (error(429, "Tomorrow.", retry_after="86400"), "wait of over 15 minutes"),
    ],
)
def test_a_lasting_fault_stops_the_run_at_once_and_leaves_no_empty_cohort(
    run_model, chat, fault, message
):
    make_study(sums(20), "answer-only")
    chat.script = lambda request: fault
    with pytest.raises(InputError, match=message):
        run_model()
    assert len(chat.requests) == 1
    assert not Cohort.objects.filter(kind="model").exists()


def test_credit_that_runs_out_keeps_what_was_bought(run_model, chat):
    make_study(sums(5), "answer-only")
    chat.replies(sensible, sensible, error(429, code="insufficient_quota"))
    with pytest.raises(InputError, match=r"2 of 5 trials.*same command resumes"):
        run_model()
    run_model()
    assert (len(rows()), len(chat.requests)) == (5, 6)


def test_a_server_that_is_down_is_named_without_trying_every_trial(run_model, chat):
    make_study(sums(200), "answer-only")
    chat.script = lambda request: Raw(0)
    with pytest.raises(InputError, match=r"gave no answer at http://127\.0\.0\.1"):
        run_model("--concurrency", 4)
    assert len(chat.requests) < 100
    assert not Reply.objects.exists()


def test_retry_after_holds_back_every_request(run_model, chat):
    make_study(sums(3), "answer-only")
    times = []

    def script(request):
        times.append(time.monotonic())
        return error(429, retry_after_ms="300") if len(times) == 1 else sensible(request)

    chat.script = script
    run_model()
    assert times[1] - times[0] >= 0.3


def test_retry_after_is_read_as_seconds_milliseconds_or_a_date():
    assert retry_after({"retry-after": "7"}) == 7
    assert retry_after({"retry-after": "7", "retry-after-ms": "250"}) == 0.25
    assert 3000 < retry_after({"retry-after": formatdate(time.time() + 3600, usegmt=True)}) <= 3600
    assert retry_after({"retry-after": "soon"}) is None
    assert retry_after({"retry-after": "nan"}) is None


def test_concurrency_falls_to_what_the_server_allows(run_model, chat):
    make_study(sums(150), "answer-only")
    allowed = threading.Semaphore(4)

    def script(request):
        if not allowed.acquire(blocking=False):
            return error(429)
        time.sleep(0.02)
        allowed.release()
        return sensible(request)

    chat.script = script
    run_model("--concurrency", 32)
    assert len(rows()) == 150
    assert len(chat.requests) < 150 * 1.6


def test_parameters_that_a_reasoning_model_refuses_are_dropped_and_recorded(run_model, chat):
    make_study(sums(2), "answer-only")

    def script(request):
        if "max_tokens" in request.body:
            text = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
            return error(400, text, "unsupported_parameter", "max_tokens")
        if "temperature" in request.body:
            return error(
                400, "Only the default (1) is supported.", "unsupported_value", "temperature"
            )
        if request.body["messages"][0]["role"] == "system":
            return error(400, "System role not supported")
        return sensible(request)

    chat.script = script
    out = run_model("--temperature", 0, "--max-tokens", 99)
    assert len(chat.requests) == 5
    for call in Call.objects.all():
        sent = json.loads(call.request)
        assert set(sent) == {"model", "messages", "max_completion_tokens"}
        assert sent["messages"][0]["content"].startswith("Answer each question")
    assert "not sent: max_tokens, system, temperature" in out


def test_a_value_out_of_range_is_not_mistaken_for_a_refused_parameter():
    body = json.dumps({"error": {"message": "max_tokens is too large: 99999."}})
    fault = classify(Provider("p", "", ""), 400, {}, body, {"max_tokens"})
    assert fault.remedy is Remedy.SKIP_TRIAL


def test_a_paid_reply_waits_for_a_database_that_is_away(run_model, chat, monkeypatch):
    make_study(sums(1), "answer-only")
    real, failures = runner.store_calls, [OperationalError("disk is full")]

    def flaky(*arguments):
        if failures:
            raise failures.pop()
        real(*arguments)

    monkeypatch.setattr(runner, "store_calls", flaky)
    run_model()
    assert (len(rows()), len(chat.requests)) == (1, 1)


class TestKeys:
    def test_no_credential_from_the_environment_reaches_a_keyless_server(
        self, run_model, chat, monkeypatch
    ):
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", "private-value")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: private-value")
        monkeypatch.setenv("YOKED_PROVIDER_OTHER_KEY", "private-value")
        make_study(sums(1), "answer-only")
        run_model()
        with ChatClient(find_provider("mock")) as client:  # as a run in batches reaches it
            client.api.chat.completions.create(**chat.requests[0].body)
        assert len(chat.requests) == 2
        for request in chat.requests:
            assert "private-value" not in str(request) and "authorization" not in request.headers

    def test_a_key_that_the_server_quotes_is_stored_and_shown_nowhere(
        self, run_model, chat, monkeypatch
    ):
        monkeypatch.setenv("YOKED_PROVIDER_MOCK_KEY", KEY)
        make_study(sums(2), "answer-only")
        chat.replies(f"You sent {KEY}.\nANSWER: 1", error(401, f"Bad: {KEY}, sk-test-****ghij"))
        with pytest.raises(InputError) as caught:
            run_model()
        assert chat.requests[0].headers["authorization"] == f"Bearer {KEY}"
        stored = [row for model in (Run, Job, Call, Reply) for row in model.objects.all()]
        shown = (
            serializers.serialize("json", stored) + str(caught.value) + repr(find_provider("mock"))
        )
        assert "ghij" not in shown

    def test_a_redirect_is_not_followed(self, run_model, chat, monkeypatch):
        monkeypatch.setenv("YOKED_PROVIDER_MOCK_KEY", KEY)
        make_study(sums(1), "answer-only")
        elsewhere = ChatServer()
        chat.script = lambda request: Raw(
            307, "", {"location": f"{elsewhere.url}/chat/completions"}
        )
        with pytest.raises(InputError, match="redirect"):
            run_model()
        elsewhere.stop()
        assert elsewhere.requests == []

    @pytest.mark.parametrize(
        "url",
        ["127.0.0.1:8080/v1", "http://me:secret@127.0.0.1/v1", "http://127.0.0.1/v1?key=secret"],
    )
    def test_an_address_that_is_not_plain_is_refused_without_being_quoted(self, monkeypatch, url):
        monkeypatch.setenv("YOKED_PROVIDER_ODD_URL", url)
        with pytest.raises(InputError, match="YOKED_PROVIDER_ODD_URL must look like") as caught:
            find_provider("odd")
        assert "secret" not in str(caught.value)

    def test_an_unknown_provider_names_the_variable_to_set(self, db, chat):
        with pytest.raises(InputError, match=r"set YOKED_PROVIDER_MY_LAB_URL.*are set: mock"):
            find_provider("my-lab")
