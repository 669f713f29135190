"""The Providers pages, a study's Models pages, and the next step in grading."""

import html
import re
from datetime import date

import pytest
from django.contrib.auth.models import User
from django.test import Client

from model_runs.judging.models import Appointment
from model_runs.models import Run, StoredProvider
from model_runs.providers import find_provider
from model_runs.status import estimate
from tests.model_runs.judging.conftest import lenient
from tests.support.answering import model, respondent
from tests.support.builders import make_study, sums, text_item
from tests.support.jobs import work_on_due_jobs
from yoked.workflows import judge
from yoked.workflows.runs import plan_run, start_run
from yoked.workflows.services.providers import add_provider, try_provider

KEY = "sk-stored-0123456789abcdef"
HTMX = {"HX-Request": "true"}
PRICED = {"input_price": 1000, "output_price": 10_000}  # so that each mock call costs 0.20


def words(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", response.text)).split())


def member(study, role):
    user = User.objects.create(username=role, is_staff=True)
    study.memberships.create(user=user, role=role)
    client = Client()
    client.force_login(user)
    return client


@pytest.fixture
def study(db, chat):
    return make_study(sums(9), "answer-only")


@pytest.fixture
def url(study):
    return f"/admin/studies/study/{study.pk}/models/"


@pytest.fixture
def hosted(monkeypatch):
    """An address whose prices are known. Nothing is sent to it."""
    monkeypatch.setenv("YOKED_PROVIDER_HOSTED_URL", "https://api.openai.com/v1")


class TestProviders:
    def test_adding_one_tests_it_and_leads_back_to_the_study(self, admin_client, chat, study, url):
        chat.key = KEY
        typed = {"name": "My lab", "url": chat.url, "key": KEY}
        page = admin_client.post(f"/admin/providers/add/?study={study.pk}", typed, follow=True)
        assert page.wsgi_request.path == f"{url}add/"
        assert "my_lab answers, and lists 2 models" in page.text
        assert 'value="my_lab arbiter"' in page.text

    def test_a_known_service_is_shown_by_its_title(
        self, admin_client, chat, study, url, monkeypatch
    ):
        monkeypatch.setenv("YOKED_PROVIDER_LLAMA_CPP_URL", chat.url)
        admin_client.post(f"{url}add/", {"provider": "llama_cpp", "typed": "m", "repeats": 1})
        assert "at llama.cpp" in admin_client.get(url).text
        assert '"llama_cpp">llama.cpp</option>' in admin_client.get(f"{url}add/").text
        assert "commands</dt><dd>llama_cpp" in admin_client.get("/admin/providers/").text

    def test_no_page_holds_the_key(self, admin_client, chat):
        chat.key = "another"
        refused = admin_client.post(
            "/admin/providers/add/", {"name": "lab", "url": "x", "key": KEY}
        )
        assert "must look like" in refused.text
        typed = {"name": "lab", "url": chat.url, "key": KEY}
        failed = admin_client.post("/admin/providers/add/", typed, follow=True)
        assert "refused the key" in failed.text
        editing = admin_client.get("/admin/providers/edit/lab/")
        assert "to keep the stored key" in editing.text
        assert not any(KEY in page.text for page in (refused, failed, editing))

    def test_nor_does_an_error_page_or_the_log(
        self, admin_client, chat, settings, monkeypatch, caplog
    ):
        settings.DEBUG, admin_client.raise_request_exception = True, False
        monkeypatch.setattr("model_runs.chat.listing._ids", lambda body: 1 / 0)
        page = admin_client.post(
            "/admin/providers/add/", {"name": "a", "url": chat.url, "key": KEY}
        )
        assert page.status_code == 500 and "ZeroDivisionError" in page.text
        assert KEY not in page.text + caplog.text

    @pytest.mark.parametrize(
        ("typed", "path", "key"),
        [
            ({}, "", KEY),
            ({"key": "new"}, "", "new"),
            ({"no_key": "on"}, "", ""),
            ({}, "/other", ""),
        ],
    )
    def test_what_saving_does_to_the_key(self, admin_client, chat, typed, path, key):
        add_provider(None, {"name": "lab", "url": chat.url}, KEY)
        admin_client.post("/admin/providers/edit/lab/", {"url": chat.url + path, **typed})
        assert find_provider("lab").key == key

    def test_the_environments_can_be_tested_and_not_changed(self, admin_client, chat):
        page = admin_client.post("/admin/providers/test/mock/", follow=True)
        assert "read-only here" in page.text and "Test passed" in page.text
        assert admin_client.get("/admin/providers/edit/mock/").status_code == 404
        assert (
            "Change it there"
            in admin_client.post("/admin/providers/remove/mock/", follow=True).text
        )

    def test_other_staff_see_only_names(self, study, url, chat):
        add_provider(None, {"name": "lab", "url": chat.url}, KEY)
        owner = member(study, "owner")
        for route in ("", "add/", "edit/lab/", "test/lab/", "remove/lab/"):
            assert owner.post(f"/admin/providers/{route}").status_code == 403
        page = owner.get(f"{url}add/").text
        assert ">lab<" in page and chat.url not in page and "/admin/providers/" not in page
        assert StoredProvider.objects.exists()


class TestAdding:
    def test_ticked_and_typed_models_are_added_once(self, admin_client, url, chat):
        try_provider(None, "mock")
        form = {"model": ["mock m"], "provider": "mock", "typed": "a b\r\n\r\n c ", "repeats": 2}
        assert "Added 3 models" in admin_client.post(f"{url}add/", form, follow=True).text
        assert "Left out 3 models" in admin_client.post(f"{url}add/", form, follow=True).text
        assert [(run.model, run.repeats) for run in Run.objects.all()] == [
            ("m", 2),
            ("a b", 2),
            ("c", 2),
        ]
        admin_client.post(f"{url}add/", form | {"typed": "", "temperature": 0})
        assert Run.objects.count() == 4 and len(chat.requests) == 1

    @pytest.mark.parametrize(
        ("fault", "said"),
        [
            ({"model": [], "typed": ""}, "Choose at least one"),
            ({"typed": "x" * 999}, "at most"),
            ({"typed": "\n".join("abcdefgh" * 9)}, "at most 50"),
            ({"model": ["mock m", "gone m"]}, "is not set up"),
            ({"temperature": 9}, "less than or equal to 2"),
        ],
    )
    def test_a_refusal_adds_none_and_keeps_what_was_typed(self, admin_client, url, fault, said):
        try_provider(None, "mock")
        form = {"model": ["mock m"], "provider": "mock", "typed": "other", "repeats": 7} | fault
        page = admin_client.post(f"{url}add/", form).text
        assert said in page and 'value="7"' in page and not Run.objects.exists()
        assert ('value="mock m" checked' in page) == bool(form["model"])

    def test_a_known_price_brings_a_cost_and_a_cap_above_it(self, admin_client, url, hosted):
        form = {"model": ["hosted gpt-4o", "mock gpt-4o"], "repeats": 100}
        page = words(admin_client.post(f"{url}add/", form, follow=True))
        priced, local = Run.objects.all()
        cost = estimate(priced).cost
        assert 1.5 * cost < priced.max_cost < 2 * cost and local.max_cost is None
        assert f"About ${cost:.2f} cap ${priced.max_cost:.2f}" in page
        assert "About 900 calls no price known" in page and f"lists for {date.today()}" in page

    def test_with_no_provider_each_role_is_told_its_way_on(
        self, admin_client, study, url, monkeypatch
    ):
        monkeypatch.delenv("YOKED_PROVIDER_MOCK_URL")
        assert f"add/?service=openai&amp;study={study.pk}" in admin_client.get(f"{url}add/").text
        assert "Ask an administrator" in member(study, "editor").get(f"{url}add/").text


class TestWatching:
    def test_all_are_started_paused_and_watched_in_place(self, admin_client, study, url, chat):
        ids = [plan_run(None, study, "mock", name).pk for name in "ab"]
        page = admin_client.get(url)
        assert "Start all 2" in page.text and "models/?starts" not in page.text
        part = admin_client.post(url, {"action": "start", "run": ids}, headers=HTMX)
        assert (
            "Pause all 2" in part.text and "data-refresh" in part.text and "<html" not in part.text
        )
        admin_client.post(url, {"action": "pause", "run": ids[0]}, headers=HTMX)
        work_on_due_jobs()
        part = admin_client.get(url, headers=HTMX)
        assert "Paused 0 of 9 trials" in words(part) and "Finished 9 of 9 trials" in words(part)
        assert "data-refresh" not in part.text and len(chat.requests) == 9

    def test_a_cap_is_raised_with_one_press(self, admin_client, study, url):
        run = plan_run(None, study, "mock", "m", max_cost=0.6, **PRICED)
        assert "likely to stop it" in admin_client.get(url).text
        start_run(None, run)
        work_on_due_jobs()
        page = admin_client.get(url).text
        assert "It has reached its cap of 0.60" in page
        cap = re.search(r'"raise_to": "([\d.]+)"', page)[1]
        admin_client.post(url, {"action": "start", "run": run.pk, "raise_to": cap})
        work_on_due_jobs()
        assert (Run.objects.get().state, Run.objects.get().max_cost) == ("done", float(cap))

    def test_a_trouble_that_runs_share_is_explained_once(
        self, admin_client, study, url, monkeypatch
    ):
        for name in "abc":
            plan_run(None, study, "mock", name)
        monkeypatch.delenv("YOKED_PROVIDER_MOCK_URL")
        page = words(admin_client.get(url))
        assert "No provider: 3 models." in page and page.count("is not set up") == 1

    def test_an_analyst_sees_the_state_and_no_button(self, study, url):
        waiting, active = (plan_run(None, study, "mock", name) for name in "ab")
        start_run(None, active)
        analyst = member(study, "analyst")
        for page in (url, f"{url}{waiting.pk}/", f"{url}{active.pk}/"):
            main = analyst.get(page).text.partition("<main")[2].partition("</main>")[0]
            assert "0 of 9" in main and "<button" not in main and "models/add" not in main

    def test_another_studys_run_is_out_of_reach(self, study, url):
        other = plan_run(None, make_study(slug="other"), "mock", "m")
        owner = member(study, "owner")
        owner.post(url, {"action": "start", "run": other.pk})
        assert owner.post(f"{url}{other.pk}/", {"action": "cancel"}).status_code == 404
        assert Run.objects.get().state == "paused"

    def test_models_without_a_run_are_listed_as_what_they_are(self, admin_client, study, url):
        respondent(study, "made-up", "model", simulated=True)
        assert "Simulated" in words(admin_client.get(url)).partition("not run here")[2]


class TestGrading:
    @pytest.fixture
    def study(self, db, chat):
        chat.script = lenient
        return make_study([text_item()], "answer-only")

    def test_the_next_step_follows_the_work(self, admin_client, study):
        def step(client=admin_client):
            page = client.get(f"/admin/studies/study/{study.pk}/grading/").text
            return re.search(r"<h2>(.*?)</h2>", page.partition("<main")[2])[1]

        assert step() == "No typed answers have been collected yet"
        model(study, "a", ocean="the big Pacific one")
        assert step() == "Check 1 answer of the random sample"
        judge.appoint(None, judge.plan_appointment(None, study, "mock", "arbiter"))
        assert step() == "The judge: starting"
        work_on_due_jobs()
        model(study, "b", ocean="Atlantic")
        assert step() == "The judge has not seen 1 answer"
        assert step(member(study, "grader")) == "Check 2 answers of the random sample"

    def test_a_new_judge_gets_its_own_prices_and_a_cap(self, admin_client, study, hosted):
        model(study, "a", ocean="the big Pacific one")
        url = f"/admin/studies/study/{study.pk}/judge/"
        for name, prices in (("gpt-4o-mini", (0.15, 0.6)), ("gpt-4o", (2.5, 10))):
            form = admin_client.get(url).context["form"]
            typed = {each.name: each.value() or "" for each in form}
            typed |= {"provider": "hosted", "model": name}
            typed["max_cost"] = admin_client.post(url, typed).context["form"]["max_cost"].value()
            admin_client.post(url, typed | {"action": "start", "estimated": f"{name} at hosted"})
            chosen = Appointment.objects.get()
            assert (chosen.input_price, chosen.output_price) == prices and chosen.max_cost == 0.01
