"""`yoked.open_site` and `yoked.connect`: one suite for both, and then what is each one's own."""

import asyncio
import io
import json
import os
import signal
from urllib.parse import quote

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection
from pandas.testing import assert_frame_equal

import yoked
from model_runs.models import Run
from studies.models import Membership
from tests.support import answering
from tests.support.builders import make_study, sums
from tests.support.chat_server import Gate, Raw, error
from tests.support.jobs import work_on_due_jobs
from yoked.python import local, local_answers, remote
from yoked.workflows.access.accounts import new_token

SECRET = "not-a-real-token"


@pytest.fixture
def study(transactional_db):
    made = make_study(sums(4), "answer-only", slug="pilot")
    answering.person(made, "ann", **{"sum-0": "1", "sum-1": "9", "sum-2": "3"})
    answering.person(made, "bob", **{"sum-0": "1", "sum-1": "2", "sum-2": "3"})
    answering.model(made, "bot", **{"sum-0": "1", "sum-1": "2"})
    return made


@pytest.fixture
def folder(transactional_db, monkeypatch):
    """A data folder whose processes use the test database."""
    database = connection.settings_dict
    url = f"sqlite:///{database['NAME']}"
    if connection.vendor != "sqlite":
        login = f"{quote(database['USER'])}:{quote(database['PASSWORD'])}"
        url = f"postgres://{login}@{database['HOST']}:{database['PORT']}/{database['NAME']}"
    monkeypatch.setenv("DATABASE_URL", url)
    return settings.DATA_DIR


@pytest.fixture
def workers(monkeypatch):
    """The site does its waiting jobs whenever the client waits."""
    monkeypatch.setattr(remote, "_wait", lambda seconds: work_on_due_jobs() or seconds)


@pytest.fixture(params=["in a folder", "over REST"])
def site(request, study, monkeypatch):
    """In a folder, calls are answered in this process, since starting one takes a second."""
    if request.param == "in a folder":
        monkeypatch.setattr(
            local, "ask", lambda _, *call: local_answers.answer(*json.loads(json.dumps(call)))
        )
        return yoked.open_site(request.getfixturevalue("folder"))
    request.getfixturevalue("workers")
    token = new_token(User.objects.create_superuser("bea"), "test")
    return yoked.connect(request.getfixturevalue("live_server").url + "/admin/", token + "\n")


def test_studies_are_listed_and_found(site, monkeypatch):
    monkeypatch.setattr(remote, "PAGE_SIZE", 1)
    make_study(sums(2), slug="another")
    assert site.studies().slug.tolist() == ["another", "pilot"]
    with pytest.raises(yoked.InputError, match=r"no study “\.\./x”\. Studies: another, pilot\."):
        site.study("../x")


def test_trials_are_those_of_the_export(site, study, command, tmp_path):
    study.cohorts.get(name="people").respondents.filter(name="bob").update(excluded="Late")
    pilot = site.study("pilot")
    command("export", "pilot", "--out", tmp_path / "trials.csv")
    same = ["respondent", "item", "answer", "correct", "confidence", "rt_ms", "dimension"]
    assert_frame_equal(pilot.trials()[same], yoked.read_trials(tmp_path / "trials.csv")[same])
    assert [len(pilot.trials(**how)) for how in ({}, {"all": True}, {"matched": True})] == [5, 8, 4]


def test_a_study_without_answers_has_empty_tables(site):
    make_study(sums(2), slug="new")
    new = site.study("new")
    assert new.trials().empty and "correct" in new.trials()
    assert new.results().scores.empty and new.runs().empty
    with pytest.raises(yoked.InputError, match="no figure"):
        new.results().plot()


def test_results_are_those_of_analyze_however_large(
    site, study, command, tmp_path, monkeypatch, no_pdfs
):
    monkeypatch.setattr("yoked.workflows.reports.MAX_TRIALS_AT_ONCE", 1)
    command("analyze", "pilot", "--out", tmp_path / "command")
    site.study("pilot").results().write(tmp_path / "python")
    ours, theirs = (
        {path.name: path.read_bytes() for path in (tmp_path / name).rglob("*.*")}
        for name in ("python", "command")
    )
    assert ours == theirs and "report.html" in ours
    assert study.audit_entries.filter(detail="The result tables, for Python.").count() == 1


def test_results_follow_new_answers_and_take_in_other_studies(site, study):
    pilot = site.study("pilot")
    assert "cohort-new" not in set(pilot.results().scores.cohort)
    answering.model(study, "new", **{"sum-0": "1"})
    answering.model(make_study(sums(4), "answer-only", slug="later"), "far", **{"sum-0": "1"})
    assert {"cohort-new", "cohort-far"} < set(pilot.results(others="later").scores.cohort)
    assert "cohort-far" in set(pilot.trials(others=["later"]).cohort)
    with pytest.raises(yoked.InputError, match=r"^`trust_ids` needs .* with `others`"):
        pilot.results(trust_ids=True)


def test_a_run_is_waited_for_and_the_same_call_resumes_it(site, chat):
    pilot = site.study("pilot")
    run = pilot.run_model("mock", "small", params={"seed": 1}, name="first")
    assert (run["name"], run.state, run.done, run.total) == ("first", "done", 4, 4)
    assert pilot.run_model("mock", "small", params={"seed": 1}, repeats=run.total // 2).done == 8
    assert len(chat.requests) == 8 and pilot.runs().name.tolist() == ["first"]
    assert pilot.trials().query("cohort == 'first'").correct.tolist() == [1] * 8


@pytest.mark.parametrize(
    ("provider", "given", "message"),
    [
        ("absent", {}, "YOKED_PROVIDER_ABSENT_URL"),
        ("mock", {"repeats": 0}, "^`repeats`: "),
        ("mock", {"max_costs": 5}, "max_costs"),
        ("mock", {"params": {"stop": {"a"}}}, "^`params` takes"),
    ],
)
def test_a_bad_setting_is_refused(provider, given, message, site, chat):
    with pytest.raises(yoked.InputError, match=message):
        site.study("pilot").run_model(provider, "small", **given)
    assert not chat.requests and not Run.objects.exists()


def test_a_run_that_stops_says_why_and_keeps_what_it_has(site, chat):
    pilot, missing = site.study("pilot"), error(404, "No such model.", "model_not_found")
    chat.replies(missing)
    with pytest.raises(yoked.InputError, match="No such model"):
        pilot.run_model("mock", "smal", concurrency=1)
    assert pilot.runs().empty
    chat.replies("ANSWER: 1", missing)
    with pytest.raises(yoked.InputError, match=r"1 of 4 trials\. The same call resumes it"):
        pilot.run_model("mock", "small", concurrency=1)
    assert pilot.run_model("mock", "small").done == 4


# In a folder


def test_a_site_in_a_folder_works_beside_an_event_loop(study, folder):
    async def cell():
        pilot = yoked.open_site(folder).study("pilot")
        with pytest.raises(yoked.InputError, match=r"^`trust_ids` needs"):
            pilot.trials(trust_ids=True)
        return pilot.results()

    assert {"people", "cohort-bot"} <= set(asyncio.run(cell()).scores.cohort)


def test_an_interrupt_pauses_a_run_in_a_folder(study, folder, chat, monkeypatch):
    gate = Gate(free=1)

    def interrupt_at_the_second(request):
        if len(chat.requests) == 2:
            os.kill(os.getpid(), signal.SIGINT)
            while Run.objects.get().state == "active":
                gate.open.wait(0.05)
            connection.close()
            gate.open.set()
        return gate(request)

    chat.script = interrupt_at_the_second
    with pytest.raises(KeyboardInterrupt):
        yoked.open_site(folder).study("pilot").run_model("mock", "small", concurrency=1)
    assert (Run.objects.get().state, Run.objects.get().call_count) == ("paused", 2)


def test_a_folder_without_a_site_is_refused_and_left_alone(tmp_path, monkeypatch):
    monkeypatch.delenv("DATABASE_URL", raising=False)
    for path in (tmp_path, tmp_path / "typo"):
        with pytest.raises(yoked.InputError, match="holds no site"):
            yoked.open_site(path)
    assert not list(tmp_path.iterdir())


# Over REST


def test_a_token_has_its_holders_rights(study, live_server, chat):
    reader = User.objects.create_user("rea", is_staff=True)
    token = new_token(reader, "test")
    site = yoked.connect(live_server.url, token)
    with pytest.raises(yoked.InputError, match="Studies: none yet"):
        site.study("pilot")
    Membership.objects.create(study=study, user=reader, role="analyst")
    pilot = site.study("pilot")
    assert len(pilot.trials()) == 8 and token not in f"{site!r} {pilot!r} {vars(pilot._transport)}"
    with pytest.raises(PermissionError):
        pilot.run_model("mock", "small")
    with pytest.raises(PermissionError, match="unknown, or has been revoked"):
        yoked.connect(live_server.url, SECRET)


def test_an_interrupt_pauses_a_run_over_rest(study, live_server, chat, monkeypatch):
    monkeypatch.setattr(remote, "_wait", lambda _: signal.raise_signal(signal.SIGINT))
    site = yoked.connect(live_server.url, new_token(User.objects.create_superuser("bea"), "test"))
    with pytest.raises(KeyboardInterrupt):
        site.study("pilot").run_model("mock", "small")
    assert Run.objects.get().state == "paused"


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Raw(302, "", {"Location": "/elsewhere/"}), "redirects to /elsewhere/"),
        (Raw(200, "<html>Welcome</html>"), "does not answer as a Yoked site"),
        (Raw(502, "Bad gateway"), "status 502"),
        (Raw(403, {"detail": f"{SECRET} is blocked"}), r"\[token\] is blocked"),
        (Raw(0), "does not answer"),
    ],
)
def test_another_server_gets_one_request_and_the_token_is_in_no_error(
    reply, message, chat, monkeypatch
):
    def do_get(handler):
        handler.rfile, own = io.BytesIO(b"{}"), handler.rfile
        handler.headers["Content-Length"] = "2"
        handler.do_POST()
        handler.rfile = own

    monkeypatch.setattr(chat.RequestHandlerClass, "do_GET", do_get, raising=False)
    chat.replies(reply)
    with pytest.raises(OSError, match=message) as refusal:
        yoked.connect(chat.url, SECRET)
    assert SECRET not in str(refusal.value) and len(chat.requests) == 1


@pytest.mark.parametrize(
    ("url", "token"),
    [
        (SECRET, "http://127.0.0.1"),
        ("http://127.0.0.1", f"{SECRET}\nx"),
        ("http://127.0.0.1", None),
    ],
)
def test_a_bad_address_or_token_is_refused_unquoted(url, token):
    with pytest.raises(yoked.InputError) as refusal:
        yoked.connect(url, token)
    assert SECRET not in str(refusal.value)
