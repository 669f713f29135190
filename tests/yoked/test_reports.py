"""Reports in the site and from the command line: kept, renewed, planned and across studies."""

import io
import zipfile

import pytest
from django.contrib.auth.models import User

from analysis.database import kept_results
from analysis.models import AnalysisPlan, StoredReport
from items.errors import InputError
from studies import audit
from studies.models import Respondent
from tests.analysis.made_up import one, result_table
from tests.builders import make_study, number_item, sums
from tests.person import Person
from tests.studies.answering import model, person
from yoked import site_reports

pytestmark = pytest.mark.django_db


def answers(right, items=6):
    return {f"sum-{n}": str(n + 1) if n < right else "99" for n in range(items)}


@pytest.fixture
def study():
    made = make_study(sums(6), "answer-only")
    for number in range(5):
        person(made, f"p{number}", **answers(1 + number % 3))
    model(made, "first", **answers(5))
    return made


@pytest.fixture
def made(monkeypatch, no_pdfs):
    """The reports that have been computed."""
    calls, make = [], site_reports.make

    def counted(entry, choices):
        calls.append(choices)
        make(entry, choices)

    for module in ("yoked.site_reports", "yoked.admin.reports"):
        monkeypatch.setattr(f"{module}.make", counted)
    return calls


def url(study, tool="report"):
    return f"/admin/studies/study/{study.pk}/{tool}/"


def table(client, study, name="scores.csv", **query):
    content = client.get(url(study), {"file": name, **query}).content
    return result_table(io.BytesIO(content))


def accuracy(client, study, cohort="people", **query):
    return one(table(client, study, **query), cohort=cohort, metric="accuracy")


def test_a_report_is_kept_until_its_data_changes(admin_client, admin_user, study, made):
    assert accuracy(admin_client, study).estimate == pytest.approx(9 / 30)
    assert "5 people · 1 model" in admin_client.get(url(study)).text
    assert len(made) == 1
    late = person(study, "late", **answers(6))
    assert accuracy(admin_client, study).estimate == pytest.approx(15 / 36)
    audit.set_exclusion(late, "a friend", admin_user)
    assert accuracy(admin_client, study).estimate == pytest.approx(9 / 30)
    assert accuracy(admin_client, study, excluded="on").estimate == pytest.approx(15 / 36)
    both = table(admin_client, study, "sensitivity.csv").query("b == 'people'")
    assert set(both.estimate.round(4)) == {round(5 / 6 - 9 / 30, 4), round(5 / 6 - 15 / 36, 4)}


def test_a_large_report_is_made_in_the_background(admin_client, study, made, monkeypatch):
    monkeypatch.setattr(site_reports, "MAX_TRIALS_AT_ONCE", 10)
    assert admin_client.get(url(study)).status_code == 202
    assert not made
    site_reports.make_wanted_reports()
    assert "5 people" in admin_client.get(url(study)).text
    person(study, "late", **answers(6))
    older = admin_client.get(url(study)).text
    assert "5 people" in older and "wait=on" in older
    assert admin_client.get(url(study), {"file": "scores.csv"}).status_code == 202
    site_reports.make_wanted_reports()
    assert "6 people" in admin_client.get(url(study)).text
    assert len(made) == 2


def test_a_failed_report_says_so_and_can_be_tried_again(admin_client, study, made, monkeypatch):
    monkeypatch.setattr(site_reports, "MAX_TRIALS_AT_ONCE", 10)
    admin_client.get(url(study))
    with monkeypatch.context() as broken:
        broken.setattr("yoked.reporting.analyse", lambda *_: 1 / 0)
        site_reports.make_wanted_reports()
    assert admin_client.get(url(study)).context["failed"]
    assert admin_client.get(url(study)).status_code == 202
    site_reports.make_wanted_reports()
    assert "5 people" in admin_client.get(url(study)).text


def test_erasure_drops_kept_reports_and_one_under_way(admin_client, study, made):
    leaver = Person(study).begin()
    leaver.submit(answer="1")
    assert "6 people" in admin_client.get(url(study)).text
    under_way = StoredReport.objects.get()
    leaver.open("erase/")
    leaver.submit(sure="yes")
    assert Respondent.objects.filter(cohort__name="people").count() == 5
    assert not kept_results.store(under_way, "late", {"report.html": b"6 people"})
    assert not StoredReport.objects.exists()
    assert "5 people" in admin_client.get(url(study)).text


def test_everything_downloads_as_one_file_and_is_logged(admin_client, study, made):
    content = admin_client.get(url(study), {"file": "results.zip"}).content
    names = set(zipfile.ZipFile(io.BytesIO(content)).namelist())
    assert {"report.html", "scores.csv", "figures/forest.pdf", "tables/scores.tex"} <= names
    assert study.audit_entries.get().action == audit.Action.EXPORT
    assert admin_client.get(url(study), {"file": "../secret"}).status_code == 404


class TestAcrossStudies:
    def test_items_match_on_wording_key_and_protocol(self, admin_client, study, made):
        items = [*sums(4), number_item("sum-4", "What is 2 + 3?", "5"), *sums(8)[5:]]
        other = make_study(items, "answer-only", "models")
        model(other, "second", **answers(3, items=8))
        found = table(admin_client, study, "comparisons.csv", **{"with": other.pk})
        match = one(found, a="cohort-second", b="people", metric="accuracy")
        assert (match.n_items, match.difference) == (5, pytest.approx(3 / 5 - 9 / 25))
        page = admin_client.get(url(study), {"with": other.pk}).text
        assert "1 not matched, since the wording, key or protocol differs" in page

    def test_another_protocol_is_no_match(self, admin_client, study, made):
        other = make_study(sums(6), "confidence", "models")
        model(other, "second", **answers(3))
        found = table(admin_client, study, "comparisons.csv", **{"with": other.pk})
        assert one(found, a="cohort-second", b="people", metric="accuracy").n_items == 0

    def test_only_studies_that_the_reader_may_read(self, client, study):
        other, user = make_study(slug="secret"), User.objects.create(username="a", is_staff=True)
        study.memberships.create(user=user, role="analyst")
        client.force_login(user)
        assert client.get(url(study), {"with": other.pk}).status_code == 404
        assert "secret" not in client.get(url(study, "report-options")).text


def test_outside_figures_are_correlated(admin_client, study, made):
    model(study, "second", **answers(3))
    model(study, "third", **answers(1))
    cohorts = study.cohorts.filter(kind="model").order_by("name")
    elo = {f"model-{c.pk}": value for c, value in zip(cohorts, (1300, 1200, 1100), strict=True)}
    admin_client.post(url(study, "report-options"), {"name": "Elo", **elo})
    found = one(table(admin_client, study, "correlations.csv"), x="Elo", y="accuracy")
    assert (found.n, found.pearson) == (3, pytest.approx(1))


class TestPlans:
    def test_one_frozen_first_marks_its_comparisons_as_planned(self, admin_client, made):
        study = make_study(sums(6), "answer-only")
        plan = {"primary_metric": "accuracy", "margin": 0.1, "min_items": 6, "freeze": "1"}
        admin_client.post(url(study, "analysis-plan"), plan)
        for number in range(5):
            person(study, f"p{number}", **answers(1 + number % 3))
        person(study, "brief", **answers(2, items=2))
        model(study, "first", **answers(5))
        found = table(admin_client, study, "comparisons.csv")
        assert set(found.query("planned == 1").metric) == {"accuracy"}
        assert one(found, b="people", metric="accuracy").b_estimate == pytest.approx(9 / 30)
        (line,) = table(admin_client, study, "excluded.csv").itertuples()
        assert line.reason == "By the plan: answered fewer than 6 scored items"

    def test_one_frozen_late_does_not(self, admin_client, command, study, made):
        command("analysis-plan", "study", "--margin", "0.1", "--freeze")
        assert not table(admin_client, study, "comparisons.csv").planned.any()
        assert "does not precede these data" in admin_client.get(url(study)).text

    def test_a_frozen_one_never_changes(self, admin_client, command, study):
        command("analysis-plan", "study", "--margin", "0.1", "--freeze")
        with pytest.raises(InputError, match="cannot be changed"):
            command("analysis-plan", "study", "--margin", "0.2")
        admin_client.post(url(study, "analysis-plan"), {"margin": 0.3})
        assert AnalysisPlan.objects.get().margin == 0.1

    @pytest.mark.parametrize(
        ("option", "value", "message"),
        [
            ("--margin", "5", "0.05 for 5 points"),
            ("--primary-metric", "ece", "Choose one of"),
            ("--assigned-scores", "flying=1", "no function called “flying”"),
        ],
    )
    def test_a_bad_value_is_named(self, command, study, option, value, message):
        with pytest.raises(InputError, match=message):
            command("analysis-plan", "study", option, value)
        assert not AnalysisPlan.objects.exists()
