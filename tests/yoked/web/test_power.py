"""`yoked power` and the planning page."""

import pytest
from django.urls import reverse

from analysis.metrics import plannable_metrics
from studies.models import Study
from tablefiles.errors import InputError
from tests.analysis.made_up import crossed
from tests.support.builders import make_study, sums
from yoked.workflows.runs import add_run


@pytest.fixture
def pilot(command, tmp_path):
    lines = ["respondent,kind,cohort,item,correct,confidence"] + [
        f"{r.respondent},{r.kind},{r.cohort},{r.item},{r.correct:d},{r.confidence}"
        for r in crossed(n_items=20, models=("first", "<b>second</b>"))
    ]
    (tmp_path / "pilot.csv").write_text("\n".join(lines))
    command("import-results", tmp_path / "pilot.csv", "--study", "pilot")
    return Study.objects.get(slug="pilot")


def said(command, *arguments):
    return " ".join(command("power", *arguments).split())


def page_of(client, study=None, **query):
    url = reverse("admin:study-power", args=[study.pk]) if study else reverse("admin:power")
    response = client.get(url, query)
    assert response.status_code == 200
    return response.content.decode()


def test_the_command_plans_from_labelled_assumptions(command):
    out = said(command, "--people", 100, "--target", 5)
    assert "As planned 100 153 1 7.3 10.4 10.9" in out
    assert "Only more items will help" in out
    assert "assumptions, not on data" in out


def test_the_command_takes_a_studys_items(command):
    make_study(sums(30))
    assert "12 people, 30 items" in said(command, "--study", "study")


def test_the_command_and_the_page_plan_alike_from_a_pilot(command, admin_client, pilot):
    out = command("power", "--pilot", "pilot", "--metric", "brier", "--model", "first")
    page = page_of(admin_client, pilot, metric="brier", model="first")
    for text in (" ".join(out.split()), page):
        assert "first against all-humans (8 people) on 20 shared items" in text
    assert next(line for line in out.splitlines() if line.startswith("Variances used")) in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--people", 4), "people must be from 5"),
        (("--items", 0), "items must be from 2"),
        (("--runs", -1), "runs must be from 1"),
        (("--power", 0.8), "such as 80"),
        (("--share", 0.5), "such as 50 for half"),
        (("--share", "nan"), "percentage above 0"),
        (("--target", 0), "above 0 and up to 100"),
        (("--target", "inf"), "above 0 and up to 100"),
        (("--metric", "brier"), "add --pilot"),
        (("--pilot", "nothing"), "nothing"),
    ],
)
def test_a_mistake_is_named(command, arguments, message):
    with pytest.raises(InputError, match=message):
        command("power", *arguments)


def test_the_page_needs_a_login_and_no_study(client, admin_client):
    assert client.get(reverse("admin:power")).status_code == 302
    assert reverse("admin:power") in admin_client.get(reverse("admin:index")).content.decode()
    assert "±8.9 points" in page_of(admin_client)
    assert "Only more items will help" in page_of(admin_client, target=5)


@pytest.mark.parametrize(
    "query", [{"people": "many"}, {"people": ""}, {"power": 0.8}, {"target": -1}, {"goal": "win"}]
)
def test_a_mistake_on_the_page_gives_an_error_and_no_figures(admin_client, query):
    page = page_of(admin_client, **query)
    assert "errorlist" in page
    assert "As planned" not in page


def test_a_study_without_answers_falls_back_on_the_assumptions(admin_client):
    study = make_study(sums(30))
    page = page_of(admin_client, study)
    assert "Using general assumptions" in page
    assert "12 people, 30 items" in page
    assert "As planned" not in page_of(admin_client, study, metric="brier")


def test_every_measure_gives_a_plan_or_a_reason(admin_client, pilot):
    pages = {metric: page_of(admin_client, pilot, metric=metric) for metric in plannable_metrics()}
    planned = {metric for metric, page in pages.items() if "As planned" in page}
    assert planned == {"score", "accuracy", "brier", "overconfidence", "auroc2"}
    assert all("No shared items" in pages[metric] for metric in pages.keys() - planned)
    assert "<b>second" not in pages["score"]


def test_the_page_starts_from_the_studys_own_places_share_and_models(admin_client, chat):
    study = make_study(sums(30), places=40)
    study.blocks.update(items_per_person=15)
    for model in ("a", "b"):
        add_run(None, study, {"provider": "mock", "model": model, "repeats": 3})
    page = page_of(admin_client, study)
    assert "40 people, 30 items (about 15 per person) and 3 runs" in page
    assert "Each of the 2 comparisons" in page


def test_the_command_and_the_page_take_a_studys_arms(command, admin_client):
    study = make_study(sums(30), places=40)
    for name in "abcd":
        study.arms.create(name=name)
    for text in (said(command, "--study", "study", "--people", 40), page_of(admin_client, study)):
        assert "all 4 arms together. One arm has only 10 people" in text
