"""The admin, the API, study files and commands refuse the same things, and log the same."""

import html
import subprocess
import sys
from dataclasses import replace

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.test import Client

from model_runs.models import Run
from participants.models import cohort_rules
from studies.models import Block, Study
from studies.team import NOT_IN_ROLE
from tablefiles.errors import InputError
from tests.support.builders import make_study, text_item
from tests.support.person import Person
from yoked.workflows import judge, runs
from yoked.workflows.access import accounts
from yoked.workflows.design import participation, plans, studies
from yoked.workflows.design.copying import copy_study
from yoked.workflows.design.outline import outline_of, set_outline
from yoked.workflows.study_files.loading import load_design
from yoked.workflows.study_files.schema import Design, checked

API = "/api/v1/studies/study/"
MODEL = {"provider": "mock", "model": "m"}


def flags(values):
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]


class FrontEnds:
    """Each method asks for one thing through one front end, and returns what it was told."""

    def __init__(self, study, role, command):
        self.study, self.command = study, command
        self.user = User.objects.create(username="ann", is_staff=True)
        study.memberships.create(user=self.user, role=role)
        token = accounts.new_token(self.user, "test")
        self.client = Client(headers={"Authorization": f"Bearer {token}"})
        self.client.force_login(self.user)
        self.page = f"/admin/studies/study/{study.pk}/"
        self.cohort = study.cohorts.get()

    def admin(self, url, data=None):
        return html.unescape(self.client.post(url, data, follow=True).text)

    def api(self, route, data=None, method="post"):
        return getattr(self.client, method)(API + route, data, "application/json").text

    def file(self, **sections):
        values = {"slug": "new", "blocks": [{"items": "study-bank"}], **sections}
        return self._told(lambda: load_design(self.user, checked(Design, values, "The file")))

    def cli(self, *arguments):
        return self._told(lambda: self.command(*arguments))

    def cohort_by_admin(self, values):
        url = f"{self.page}cohort/?cohort={self.cohort.pk}"
        return self.admin(url, {"name": "people", "language": "en", **values})

    def cohort_by_api(self, values):
        return self.api(f"cohorts/{self.cohort.uuid}/", {"name": "people", **values}, "put")

    def log(self):
        """The entries since it was last asked for."""
        entries = list(self.study.audit_entries.order_by("pk").values_list("action", "detail"))
        self.study.audit_entries.all().delete()
        return entries

    @staticmethod
    def _told(action):
        try:
            return str(action())
        except InputError as error:
            return str(error)


@pytest.fixture
def ask(command, chat, request):
    study = make_study([text_item()], "answer-only")
    return FrontEnds(study, getattr(request, "param", "owner"), command)


def assert_all_refused(ask, refusal, *answers):
    assert [refusal in answer for answer in answers] == [True] * len(answers)
    assert not ask.log() and Study.objects.count() == 1 and not Run.objects.exists()


@pytest.mark.parametrize(
    ("values", "refusal"),
    [
        ({"places": 10_000_001}, "less than or equal to 10000000"),
        ({"idle_minutes": 1}, "greater than or equal to 5"),
        ({"hours_between": 2}, "Also say how many questions a sitting has."),
        ({"screening": "Adult?\n- Yes\n- No"}, "Nobody could pass “Adult?”"),
    ],
)
def test_a_faulty_cohort_setting(ask, values, refusal):
    assert_all_refused(
        ask,
        refusal,
        ask.cohort_by_admin(values),
        ask.cohort_by_api(values),
        ask.file(cohorts=[{"name": "people", **values}]),
        ask.cli("create-study", "new", "--bank=study-bank", *flags(values)),
    )


@pytest.mark.parametrize(
    ("values", "refusal"),
    [
        ({"repeats": 101}, "less than or equal to 100"),
        ({"model": "a\tb"}, "printable characters"),
        ({"model": "all-humans"}, "the name that results give to pooled cohorts"),
    ],
)
def test_a_faulty_run(ask, values, refusal):
    values = {**MODEL, "repeats": 1, **values}
    assert_all_refused(
        ask,
        refusal,
        ask.admin(ask.page + "models/add/", values | {"typed": values["model"], "model": []}),
        ask.api("runs/", values),
        ask.file(models=[values]),
        ask.cli("run-model", "study", *flags(values)),
    )


@pytest.mark.parametrize(
    ("values", "refusal"),
    [
        ({"concurrency": 257}, "less than or equal to 256"),
        ({"max_cost": 1}, "needs both the input price and the output price"),
    ],
)
def test_a_faulty_limit(ask, values, refusal):
    values = {**MODEL, "concurrency": 8, **values}
    assert_all_refused(
        ask,
        refusal,
        ask.admin(ask.page + "judge/", values | {"action": "start"}),
        ask.api("judge/", values),
        ask.cli("judge", "study", *flags(values)),
        ask.api("runs/", values),
        ask.cli("build-variants", "study-bank", "--name=new", *flags(values)),
    )


@pytest.mark.parametrize(
    ("values", "refusal"),
    [
        ({"margin": 5.0}, "Give a proportion above 0 and under 1"),
        ({"primary_metric": "luck"}, "Choose one of: "),
        ({"assigned_scores": "luck = 1"}, "There is no function called “luck”."),
    ],
)
def test_a_faulty_plan(ask, values, refusal):
    assert_all_refused(
        ask,
        refusal,
        ask.admin(ask.page + "analysis-plan/", values),
        ask.file(plan=values),
        ask.cli("analysis-plan", "study", *flags(values)),
    )


def test_a_faulty_quiz_or_too_many_forms(ask):
    terms = {"text": "Agree?", "quiz": "Sure?"}
    by_admin = ask.admin(ask.page + "consent/", terms)
    assert_all_refused(ask, "needs at least two options", by_admin, ask.file(consent=terms))
    by_admin = ask.admin(ask.page + "items/", {"forms": 2})
    assert_all_refused(ask, "at most 1 form.", by_admin, ask.file(participants={"forms": 2}))


def test_a_setting_that_became_fixed_is_refused_and_not_dropped(ask):
    Person(ask.study).begin()
    answers = ask.cohort_by_admin({"minors": True}), ask.cohort_by_api({"minors": True})
    assert_all_refused(ask, "This is fixed, because people have joined.", *answers)
    assert not cohort_rules(ask.study.cohorts.get()).minors


def test_a_run_whose_only_reply_was_cut_off_is_kept_with_its_spend(ask):
    run = runs.add_run(None, ask.study, MODEL)
    Run.objects.update(call_count=1)
    assert not runs.cancel_run(None, run) and Run.objects.get().state == "cancelled"


def test_a_running_models_temperature_cannot_change(ask):
    run = runs.add_run(None, ask.study, MODEL)
    runs.start_run(None, run)
    told = ask.cli("run-model", "study", *flags(MODEL), "--temperature=1")
    assert "another temperature" in told and Run.objects.get().temperature is None


def test_a_cohorts_change_is_logged_alike(ask):
    for change, minutes in ((ask.cohort_by_admin, 10), (ask.cohort_by_api, 20)):
        for _ in range(2):
            change({"idle_minutes": minutes})
        assert ask.log() == [("design", "Changed the cohort “people”: idle_minutes.")]


def test_creating_and_opening_are_logged_alike(ask):
    ask.cli("create-study", "made", "--bank=study-bank", "--protocol=confidence-keep")
    ask.file(cohorts=[{"name": "participants"}])
    ask.client.post("/api/v1/studies/new/open/")
    guide = {"items": "study-bank", "title": "guided", "consent": "Yes?", "cohorts": "participants"}
    ask.admin("/admin/studies/study/add/", guide)
    ask.admin(f"/admin/studies/study/{Study.objects.get(slug='guided').pk}/open/")
    logs = [Study.objects.get(slug=slug).audit_entries for slug in ("made", "new", "guided")]
    first, *others = (list(log.values_list("action", "detail")) for log in logs)
    assert len(first) == 5 and others == [first, first]
    assert [log.first().actor for log in logs] == ["command line", "ann", "ann"]


def test_pausing_and_cancelling_are_refused_and_logged_alike(ask):
    ways = [
        lambda run, verb: ask.admin(f"{ask.page}models/{run.pk}/", {"action": verb}),
        lambda run, verb: ask.api(f"runs/{run.pk}/{verb}/"),
        lambda run, verb: ask.cli("runs", "study", f"--{verb}=m"),
    ]
    for way in ways:
        run = runs.add_run(None, ask.study, MODEL)
        assert "is paused, so nothing changed" in way(run, "pause")
        runs.start_run(None, run)
        ask.log()
        way(run, "pause"), way(run, "cancel")
        assert [detail for _, detail in ask.log()] == [
            "Paused the run of m.",
            "Cancelled the run of m.",
            "Removed the run of m, which had no reply.",
        ]
        assert not Run.objects.exists()


@pytest.mark.parametrize("ask", ["analyst"], indirect=True)
def test_an_analyst_is_told_the_same_everywhere(ask):
    assert_all_refused(
        ask,
        NOT_IN_ROLE,
        ask.cohort_by_admin({"idle_minutes": 10}),
        ask.cohort_by_api({"idle_minutes": 10}),
        ask.admin(ask.page + "steps/", {"instructions": "x"}),
        ask.admin(ask.page + "close/"),
        ask.api("close/"),
        ask.admin(ask.page + "judge/", MODEL),
        ask.api("judge/", MODEL),
        ask.api("runs/", MODEL),
    )


@pytest.mark.parametrize("ask", ["analyst"], indirect=True)
def test_each_workflow_checks_the_right_itself(ask):
    study, block = ask.study, ask.study.blocks.get()
    run = runs.add_run(None, study, MODEL)
    appointment = judge.plan_appointment(None, study, **MODEL)
    ask.log()
    for workflow, *arguments in [
        (studies.change_study, study, {"title": "x"}),
        (studies.set_block, Block(study=study), block.item_set, "confidence", {}),
        (set_outline, study, replace(outline_of(study), instructions="x")),
        (studies.return_to_draft, study),
        (participation.set_cohorts, study, []),
        (participation.ask_for_judge, study),
        (studies.open_study, study),
        (studies.close_study, study),
        (studies.delete_study, study),
        (copy_study, study),
        (participation.add_cohort, study, {"name": "x"}),
        (participation.change_cohort, ask.cohort, {"places": 1}),
        (participation.remove_cohort, ask.cohort),
        (participation.set_participant_rules, study, {}),
        (participation.set_consent, study, {"text": "x"}),
        (plans.set_plan, study, {}),
        (accounts.change_team, study, {ask.user: {"role": "owner"}}),
        (runs.add_run, study, MODEL),
        (runs.change_run, run, {"repeats": 2}),
        (runs.start_run, run),
        (runs.pause_run, run),
        (runs.cancel_run, run),
        (judge.plan_appointment, study, "mock", "m"),
        (judge.appoint, appointment),
        (judge.pause_judge, study),
        (judge.dismiss, study),
    ]:
        with pytest.raises(PermissionDenied, match=NOT_IN_ROLE):
            workflow(ask.user, *arguments)
    assert not ask.log()


# Run in a process of its own, since it adds a field to a model.
TOY_SETTING = """
import django
from django.core.validators import MaxValueValidator
from django.db import connection, models
from django.db.models.signals import class_prepared

toy = models.IntegerField("snack breaks", default=1, validators=[MaxValueValidator(9)])

def declare(sender, **_):
    if sender.__module__ == "participants.models" and sender.__name__ == "CohortRules":
        sender.add_to_class("snacks", toy)

class_prepared.connect(declare)
django.setup()

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client
from items.banks import store_items
from studies.design import find_study
from tests.support.builders import text_item
from yoked.workflows.access.accounts import new_token

settings.ALLOWED_HOSTS = ["testserver"]
with connection.schema_editor() as editor:
    for model in apps.get_models():
        if not model._meta.proxy:
            editor.create_model(model)
store_items("bank", [text_item()])
user = User.objects.create_superuser("root")
client = Client(headers={"Authorization": f"Bearer {new_token(user, 'test')}"})
client.force_login(user)

call_command("create_study", "study", "--bank=bank", "--snacks=2")
cohort = find_study("study").cohorts.get()
page = f"/admin/studies/study/{cohort.study_id}/cohort/?cohort={cohort.pk}"
route = f"/api/v1/studies/study/cohorts/{cohort.uuid}/"
named = {"name": cohort.name}
assert client.get(route).json()["settings"]["snacks"] == 2
assert "Snack breaks" in client.get(page).text
assert "or equal to 9" in client.post(page, named | {"language": "en", "snacks": 10}).text
client.post(page, named | {"language": "en", "snacks": 3})
assert client.get(route).json()["settings"]["snacks"] == 3
assert client.put(route, named | {"snacks": 10}, "application/json").status_code == 400
client.put(route, named | {"snacks": 4}, "application/json")
call_command("dump_study", "study", "--out=study.toml")
assert "snacks = 4" in open("study.toml", encoding="utf-8").read()
call_command("load_study", "study.toml", "--slug=again")
print(find_study("again").cohorts.get().rules.snacks)
"""


def test_a_cohort_setting_is_declared_once(tmp_path, request):
    variables = {
        "DJANGO_SETTINGS_MODULE": "yoked.settings",
        "YOKED_DATA_DIR": str(tmp_path),
        "PYTHONPATH": str(request.config.rootpath),
    }
    done = subprocess.run(
        [sys.executable, "-c", TOY_SETTING], env=variables, cwd=tmp_path, capture_output=True
    )
    assert done.stdout.split()[-1:] == [b"4"], done.stderr.decode()
