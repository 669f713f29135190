"""A run that goes through the Batch API by itself, against a strict stand-in."""

import threading
import time
import zlib
from datetime import timedelta

import pytest

from benchmarks.servers import wait_for
from model_runs.batch import service
from model_runs.chat.limits import spent_by, usage_of
from model_runs.models import Call, Round, Run
from model_runs.states import state_of
from model_runs.status import outcomes_of
from studies.design import find_study
from studies.jobs.models import Claim, Job
from studies.jobs.work import work_on
from studies.models import Block, Grade, Reply
from studies.trial_table.stored import trial_table
from tablefiles.errors import InputError
from tests.model_runs.conftest import rows
from tests.model_runs.test_logprobs import token
from tests.support.batch_server import BatchServer
from tests.support.builders import choice_item, make_study, sums
from tests.support.chat_server import Raw, completion, error, perceiving, sensible
from tests.support.jobs import work_on_due_jobs
from yoked.workflows.runs import add_models, cancel_run, change_run, pause_run, plan_run, start_run

DIME = {"input_price": 0, "output_price": 10_000}  # for a reply of 10 tokens
DIME_A_CALL = DIME | {"max_tokens": 10}


@pytest.fixture
def api(db, monkeypatch):
    server = BatchServer()
    server.key = "sk-batch-0123456789"
    monkeypatch.setenv("YOKED_PROVIDER_MOCK_URL", server.url)
    monkeypatch.setenv("YOKED_PROVIDER_MOCK_KEY", server.key)
    yield server
    server.stop()


def look():
    """What a worker does when the time for its next look has come."""
    Job.objects.update(due_at="2000-01-01T00:00Z")
    work_on_due_jobs()
    return state_of(Run.objects.get())


def start(count=5, protocol="answer-only", **settings):
    run = plan_run(None, make_study(sums(count), protocol), "mock", "m", batch=True, **settings)
    start_run(None, run)
    return run


def to_the_end(api):
    for _ in range(20):
        if not (state := look()).live:
            return state
        if api.open_batches():
            api.finish()
    raise AssertionError(state)


def sizes(api):
    return [len(api.lines_of(batch)) for batch in api.batches]


def first_round(run):
    run.direct_tokens = [0, 0]
    return list(service.request_lines(run, []))


def test_round_follows_round_and_each_reply_is_bought_once(api):
    start(protocol="confidence-keep")
    waiting = look()
    assert (waiting.label, look().label) == ("In a batch", "In a batch") and waiting.since
    assert "0 of 5 requests in round 1" in waiting.explanation
    assert to_the_end(api).label == "Finished"
    assert (len(api.requests), sizes(api), Call.objects.count()) == (1, [5, 5, 4], 15)
    assert [(row.correct, row.confidence, row.keep) for row in rows()] == [(True, 0.8, True)] * 5


def test_the_command_waits_for_it(transactional_db, api, command, monkeypatch):
    monkeypatch.setattr(service, "POLL_SECONDS", 0)
    make_study(sums(3), "answer-only")
    threading.Thread(target=lambda: (wait_for(api.open_batches), api.finish()), daemon=True).start()
    out = command("run-model", "study", "--provider", "mock", "--model", "m", "--batch")
    assert "3 of 3 trials, 3 calls" in out and "through the Batch API" in out


def test_refused_parameters_cost_no_round(api):
    def reasoning_model(request):
        for name in ("temperature", "max_tokens"):
            if name in request.body:
                return error(400, f"Unsupported parameter: '{name}'.", param=name)
        return sensible(request)

    api.script = reasoning_model
    start(max_tokens=99)
    Block.objects.update(temperature=0)
    assert (to_the_end(api).label, sizes(api)) == ("Finished", [4])
    assert {request.body["max_completion_tokens"] for request in api.bought} == {99}


@pytest.mark.parametrize("fault", ["lost", Raw(500), error(429, "Slow down.")])
def test_a_doubtful_submission_is_never_made_twice(api, monkeypatch, fault):
    api.faults["POST batches"] = [fault]
    start()
    assert look().label == "Retrying"
    for _ in range(5):  # somebody else's, which push ours off the first page
        api.add_batch(api.keep(""), "completed")
    look()
    assert len(api.open_batches()) == (fault != Raw(500))  # which may yet take effect
    monkeypatch.setattr(service, "DOUBT", timedelta(0))
    assert to_the_end(api).label == "Finished"
    assert (len(api.batches), len(api.bought)) == (6, 4)


@pytest.mark.parametrize("dies_in", ["_create", "read_output"])
def test_a_process_that_dies_loses_and_repeats_nothing(api, monkeypatch, dies_in):
    owner = service._Rounds if dies_in == "_create" else service
    real = getattr(owner, dies_in)

    def dying(*arguments):
        done = real(*arguments)
        if dies_in == "_create" or Call.objects.count() > 2:
            raise KeyboardInterrupt
        return done

    start()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(service, "_LINES_AT_ONCE", 1)
        patch.setattr(owner, dies_in, dying)
        to_the_end(api)
    assert to_the_end(api).label == "Finished"
    assert (sizes(api), Run.objects.get().call_count, len(rows())) == ([4], 5, 5)


def test_a_second_worker_leaves_it_to_the_first(api):
    run = start()
    Claim.objects.create(job=run.job, host="other", pid=1, expires_at="2100-01-01T00:00Z")
    work_on(run.job_id)
    assert not (api.requests or api.files)


@pytest.mark.parametrize("route", ["POST files", "GET batches", "GET files"])
def test_passing_faults_are_waited_out(api, route):
    api.faults[route] = [Raw(503), error(429), Raw(0), "lost"]
    start()
    assert (to_the_end(api).label, sizes(api), api.faults[route]) == ("Finished", [4], [])


def test_what_expired_or_failed_goes_into_the_next_round(api):
    start(7)
    look(), api.finish("expired", answered=0)
    look(), api.finish("expired", answered=2)
    look(), api.replies(Raw(500)), api.finish()
    assert (to_the_end(api).label, sizes(api), len(api.bought)) == ("Finished", [6, 6, 4, 1], 6)


def test_a_round_that_is_too_large_for_the_queue_is_halved(api):
    api.most_queued = 2
    start()
    assert (to_the_end(api).label, sizes(api)) == ("Finished", [4, 2, 2])


def test_a_request_that_always_fails_stops_the_run_and_is_named(api):
    start()
    look()
    doomed = api.lines_of(api.batches[0])[0]["body"]
    api.script = lambda r: (
        error(400, f"Too long for {api.key}.") if r.body == doomed else sensible(r)
    )
    state = to_the_end(api)
    assert (state.label, state.done, sizes(api)) == ("Stopped", 4, [4, 1])
    assert "Too long for [key]." in state.explanation


@pytest.mark.parametrize(
    ("route", "said"), [("GET batches", "has no Batch API"), ("", "does not know this model")]
)
def test_a_wrong_provider_or_model_is_found_before_anything_is_bought(api, route, said):
    api.faults[route], api.script = [Raw(404)], lambda request: error(404, "model_not_found")
    start()
    assert said in look().explanation and not api.files


def test_it_keeps_to_its_cap(api):
    with pytest.raises(InputError, match="max_tokens"):
        plan_run(None, make_study(slug="other"), "mock", "m", batch=True, max_cost=1, **DIME)
    run = start(20, max_cost=1, **DIME_A_CALL)
    assert "room for only 8 of the 19 requests" in look().explanation
    assert to_the_end(api).label == "At its cap"
    paid = 0.2 * len(api.requests) + 0.1 * len(api.bought)
    assert paid == pytest.approx(1) == spent_by(Run.objects.get()).cost
    start_run(None, change_run(None, run, {"max_cost": 5}))
    assert "cap" not in look().explanation
    assert (to_the_end(api).done, len(api.bought)) == (20, 19)


@pytest.mark.parametrize(("cap", "sent"), [(0.19, 0), (0.2, 1)])
def test_a_direct_request_is_reserved_and_shown_at_twice_the_price(api, cap, sent):
    start(max_cost=cap, **DIME_A_CALL)
    assert (to_the_end(api).label, len(api.requests), api.batches) == ("At its cap", sent, [])
    assert Run.objects.get().cost == pytest.approx(0.2 * sent)


@pytest.mark.parametrize(("cap", "sent"), [(0.19, 0), (0.39, 1), (0.4, 2)])
def test_so_is_the_check_that_images_arrive(api, command, cap, sent):
    command("load-study", "outlines", "--slug", "study")
    api.script, limits = perceiving(lambda request: "A"), {"max_cost": cap, **DIME_A_CALL}
    start_run(None, plan_run(None, find_study("study"), "mock", "m", batch=True, **limits))
    assert (to_the_end(api).label, len(api.requests), api.batches) == ("At its cap", sent, [])
    assert Run.objects.get().cost == pytest.approx(0.2 * sent)


@pytest.mark.parametrize("tells_usage", [True, False])
@pytest.mark.parametrize("read_before", [0, 1])
def test_replies_that_were_deleted_unread_are_asked_again_and_paid_twice(
    api, tells_usage, read_before
):
    api.tells_usage, run = tells_usage, start(max_cost=5, **DIME_A_CALL)
    look(), pause_run(None, run), api.finish()
    output = api.files[api.batches[0]["output_file_id"]].splitlines()
    service.read_output(Run.objects.get(), "\n".join(output[:read_before]), "the start")
    api.delete_output(), start_run(None, run)
    lost = 4 - read_before
    assert f"{lost} replies were deleted at the provider" in look().explanation
    assert (to_the_end(api).label, sizes(api), len(rows())) == ("Finished", [4, lost], 5)
    run = Run.objects.get()
    assert spent_by(run).cost == pytest.approx(0.2 + 0.1 * len(api.bought))
    assert ("may be charged for" in usage_of(run)) != tells_usage
    assert f"deleted at the provider before collection: {lost}" in "".join(outcomes_of(run))


def test_a_provider_that_never_gives_its_files_is_not_paid_for_ever(api):
    start()
    for _ in range(2):
        look(), api.finish(), api.delete_output()
    assert (look().label, sizes(api)) == ("Stopped", [4, 4])
    assert "no longer has the files" in look().explanation


def test_the_output_of_a_batch_that_has_just_ended_is_waited_for(api):
    start()
    look(), api.finish()
    api.batches[0]["completed_at"], api.faults["GET files"] = int(time.time()), [Raw(404)]
    assert (to_the_end(api).label, sizes(api)) == ("Finished", [4])


def test_a_pause_leaves_the_batch_to_be_collected(api):
    run = start()
    look(), pause_run(None, run), api.finish()
    assert look().label == "Paused" and "still at the provider" in look().explanation
    start_run(None, run)
    assert (to_the_end(api).label, sizes(api)) == ("Finished", [4])


def test_cancelling_cancels_the_batch_and_keeps_what_was_paid_for(api):
    run = start()
    look(), pause_run(None, run), cancel_run(None, run)
    assert look().label == "Cancelling" and api.batches[0]["status"] == "cancelling"
    api.finish("cancelled", answered=2)
    assert (look().label, len(rows()), sizes(api)) == ("Cancelled", 3, [4])
    assert not Round.objects.get().is_out


def test_a_batch_that_is_cancelled_at_the_provider_is_not_sent_again_unasked(api):
    start()
    look(), api.finish("cancelled", answered=1)
    assert (look().label, look().done, sizes(api)) == ("Stopped", 2, [4])


def test_openais_batches_are_priced_at_half_and_capped_for_a_whole_round(db, monkeypatch):
    monkeypatch.setenv("YOKED_PROVIDER_HOSTED_URL", "https://api.openai.com/v1")  # nothing is sent
    study, named = make_study(sums(50), "answer-only"), [("hosted", "gpt-4o")]
    with pytest.raises(InputError, match="max_tokens"):
        add_models(None, study, named, {"batch": True})
    (run,) = add_models(None, study, named, {"batch": True, "max_tokens": 4000})
    assert (run.input_price, run.output_price) == (1.25, 5)
    assert len(first_round(run)) == 50 and run.max_cost < 2


def test_the_default_cap_has_room_for_a_whole_round_of_images(db, command, monkeypatch):
    monkeypatch.setenv("YOKED_PROVIDER_HOSTED_URL", "https://api.openai.com/v1")  # nothing is sent
    command("load-study", "outlines", "--slug", "study")
    given = {"batch": True, "max_tokens": 500}
    (run,) = add_models(None, find_study("study"), [("hosted", "gpt-4o")], given)
    assert len(first_round(run)) == run.trials.count()


def test_the_command_cancels_a_batch_without_a_server(transactional_db, api, command, monkeypatch):
    monkeypatch.setattr(service, "POLL_SECONDS", 0.1)
    run = start()
    look(), pause_run(None, run)

    def provider():
        wait_for(lambda: api.batches[0]["status"] == "cancelling")
        api.finish("cancelled", answered=2)

    threading.Thread(target=provider, daemon=True).start()
    assert "m: cancelled, 3 of 5 trials" in command("runs", "study", "--cancel", "m")


def test_refused_logprobs_cost_no_round_when_few_items_have_options(api):
    refusal = error(400, "Unsupported parameter: 'logprobs'.", param="logprobs")
    api.script = lambda request: refusal if "logprobs" in request.body else sensible(request)
    study = make_study([*sums(60), choice_item()], "answer-only")
    start_run(None, plan_run(None, study, "mock", "m", batch=True, logprobs=True))
    assert "refused logprobs" in look().explanation
    assert not (api.batches or Call.objects.exists())


def test_logprobs_are_stored_in_the_items_own_order(api):
    def script(request):
        paris, rome = map(request.letter_of, ("Paris", "Rome"))
        reply = completion(f"ANSWER: {paris}")
        tokens = [token("ANSWER:"), token(f" {paris}", (f" {paris}", 0.6), (f" {rome}", 0.2))]
        reply.body["choices"][0]["logprobs"] = request.body["logprobs"] and {"content": tokens}
        return reply

    api.script, study = script, make_study(protocol="answer-only")
    start_run(None, plan_run(None, study, "mock", "m", batch=True, logprobs=True, repeats=4))
    assert (to_the_end(api).label, sizes(api)) == ("Finished", [3])
    assert [(row.p_B, row.p_C) for row in trial_table(study)] == [(0.75, 0.25)] * 4


RETRY = """slug = "study"
arms = [{ name = "a", values = { who = "Ann" } }, { name = "b", values = { who = "Bo" } }]
[[protocols]]
name = "retry"
steps = [
  { kind = "answer" },
  { kind = "show", text = "{who} says no.", when = "correct = 0" },
  { kind = "answer", id = "second", when = "correct = 0" },
  { kind = "confidence" },
  { kind = "show", text = "Thank you." },
]
[[blocks]]
items = "riddles"
protocol = "retry"
item = [{ question = "One?", answer = "1" }, { question = "Two?", answer = "2" }]
"""


def by_the_whole_chat(request):
    """A reply that tells its trial and step from the others."""
    number = zlib.crc32(repr(request.body["messages"]).encode()) % 90 + 10
    if "How confident" in str(request.last):
        return str(number)
    if len(request.body["messages"]) > 2:
        return f"ANSWER: {number}"
    return "ANSWER: 1" if isinstance(request.last, str) else f"ANSWER: {'ABCD'[number % 4]}"


@pytest.mark.parametrize("design", ["arms and conditions", "images"])
def test_batches_send_and_store_what_a_direct_run_does(api, command, tmp_path, design):
    (tmp_path / "study.toml").write_text(RETRY)
    source = "outlines" if design == "images" else tmp_path / "study.toml"
    command("load-study", source, "--slug", "study")
    api.script, study = perceiving(by_the_whole_chat), find_study("study")
    start_run(None, run := plan_run(None, study, "mock", "m", batch=True))
    assert to_the_end(api).label == "Finished"
    in_batches = [request.body for request in [*api.requests, *api.bought]]
    stored = [(row.item, row.repeat, row.answer, row.confidence) for row in trial_table(study)]
    calls = set(run.calls.values_list("trial", "step", "attempt", "request", "response"))

    for model in (Grade, Reply, Call):  # the same trials again, asked directly
        model.objects.all().delete()
    run.trials.update(done=False)
    Run.objects.update(batch=False), api.requests.clear(), start_run(None, run)
    assert look().label == "Finished"
    assert sorted(map(repr, in_batches)) == sorted(repr(each.body) for each in api.requests)
    assert set(run.calls.values_list("trial", "step", "attempt", "request", "response")) == calls
    assert [(r.item, r.repeat, r.answer, r.confidence) for r in trial_table(study)] == stored
