"""Reports in the site and from the command line: kept, renewed, planned and across studies."""

import html
import io
import re
import zipfile

import numpy as np
import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from rest_framework.test import APIClient

from analysis.database.revision import is_current, recording
from analysis.metrics import METRICS
from analysis.metrics.metric import Formula, Metric
from analysis.models import AnalysisPlan, KeptResults
from analysis.results import Results
from analysis.stats.estimators import Mean
from studies import team
from studies.changes.counts import count_new_rows
from studies.jobs.models import Job
from studies.models import Reply, Respondent, Trial
from tablefiles.errors import InputError
from tests.analysis.made_up import one, result_table
from tests.support.answering import model, person
from tests.support.builders import make_study, number_item, sums
from tests.support.jobs import work_on_due_jobs
from tests.support.person import Person
from yoked.workflows import reports
from yoked.workflows.reports import read_studies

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
def large(monkeypatch):
    monkeypatch.setattr(reports, "MAX_TRIALS_AT_ONCE", 10)


@pytest.fixture
def while_analysing(monkeypatch):
    """Acts put in this list happen in the middle of an analysis, after its data has been read."""
    acts = []

    def columns(trials):
        while acts:
            acts.pop()()
        return [trials.correct]

    monkeypatch.setitem(
        METRICS, "probe", Metric("probe", "Probe", "", "", Formula(Mean(), columns))
    )
    return acts


def made_at():
    return KeptResults.objects.get(options="").made_at


def url(study, tool="report"):
    return f"/admin/studies/study/{study.pk}/{tool}/"


def link_to(text, page):
    return html.unescape(re.search(f'href="([^"]*)">{re.escape(text)}<', page)[1])


def table(client, study, name="scores.csv", **query):
    content = client.get(url(study), {"file": name, **query}).content
    return result_table(io.BytesIO(content))


def accuracy(client, study, cohort="people", **query):
    return one(table(client, study, **query), cohort=cohort, metric="accuracy")


def test_a_report_is_kept_until_its_data_changes(admin_client, admin_user, study):
    assert accuracy(admin_client, study).estimate == pytest.approx(9 / 30)
    first = made_at()
    assert "5 people · 1 model" in admin_client.get(url(study)).text
    assert made_at() == first
    late = person(study, "late", **answers(6))
    assert accuracy(admin_client, study).estimate == pytest.approx(15 / 36)
    team.set_exclusion(late, "a friend", admin_user)
    assert accuracy(admin_client, study).estimate == pytest.approx(9 / 30)
    assert accuracy(admin_client, study, excluded="on").estimate == pytest.approx(15 / 36)
    both = table(admin_client, study, "sensitivity.csv").query("b == 'people'")
    assert set(both.estimate.round(4)) == {round(5 / 6 - 9 / 30, 4), round(5 / 6 - 15 / 36, 4)}


def test_a_large_report_is_made_in_the_background(admin_client, study, large):
    assert admin_client.get(url(study)).status_code == 202
    assert not KeptResults.objects.exists()
    work_on_due_jobs()
    first = admin_client.get(url(study)).text
    assert "5 people" in first and "Out of date" not in first
    person(study, "late", **answers(6))
    older = admin_client.get(url(study)).text
    assert "5 people" in older and "Out of date" in older
    assert admin_client.get(link_to("wait for it", older)).status_code == 202
    assert admin_client.get(url(study), {"file": "scores.csv"}).status_code == 202
    scores = admin_client.get(url(study) + link_to("Scores (CSV)", older)).content
    assert one(result_table(io.BytesIO(scores)), cohort="people", metric="accuracy").n_trials == 30
    work_on_due_jobs()
    newer = made_at()
    assert "6 people" in admin_client.get(url(study)).text
    work_on_due_jobs()
    assert made_at() == newer


def test_new_results_count_before_their_job_has_ended(admin_client, study, large):
    admin_client.get(url(study))
    work_on_due_jobs()
    Job.objects.filter(kind="report").update(state=Job.State.ACTIVE)
    assert "Out of date" not in admin_client.get(url(study)).text


def test_waiting_ends_although_answers_keep_coming(admin_client, study, large, while_analysing):
    again = admin_client.get(url(study)).context["then"]
    while_analysing.append(lambda: person(study, "late", **answers(6)))
    work_on_due_jobs()
    page = admin_client.get(again).text
    assert "5 people" in page and "Out of date" in page


def test_a_failed_report_says_so_and_can_be_tried_again(
    admin_client, study, large, while_analysing
):
    admin_client.get(url(study))
    while_analysing.append(lambda: 1 / 0)
    work_on_due_jobs()
    assert "The analysis failed" in admin_client.get(url(study)).text
    assert admin_client.get(url(study)).status_code == 202
    work_on_due_jobs()
    assert "5 people" in admin_client.get(url(study)).text


class TestErasure:
    @pytest.fixture
    def erase(self, study):
        leaver = Person(study).begin()
        leaver.submit(answer="1")

        def erase():
            leaver.open("erase/")
            leaver.submit(sure="yes")
            assert Respondent.objects.filter(cohort__name="people").count() == 5

        return erase

    def test_it_drops_kept_results_and_their_links(self, admin_client, study, erase):
        other = make_study(sums(6), "answer-only", "other")
        admin_client.get(url(other), {"with": study.pk})
        page = admin_client.get(url(study)).text
        assert "6 people" in page
        erase()
        assert not KeptResults.objects.exists()
        scores = admin_client.get(url(study) + link_to("Scores (CSV)", page)).content
        assert (
            one(result_table(io.BytesIO(scores)), cohort="people", metric="accuracy").n_trials == 30
        )
        assert "5 people" in admin_client.get(url(study)).text

    def test_an_analysis_under_way_is_not_delivered(
        self, admin_client, study, erase, while_analysing
    ):
        while_analysing.append(erase)
        assert "5 people" in admin_client.get(url(study)).text

    def test_a_job_under_way_keeps_nothing_of_them(
        self, admin_client, study, erase, large, while_analysing
    ):
        admin_client.get(url(study))
        while_analysing.append(erase)
        work_on_due_jobs()
        kept = Results.unpacked(KeptResults.objects.get().tables)
        assert len(set(kept.respondents.query("kind == 'human'").respondent)) == 5

    def test_a_file_being_rendered_is_not_delivered(self, study, erase):
        kept = reports.current_results(reports.ReportOptions(study))
        assert reports.rendered(kept, lambda report: b"file") == b"file"
        assert reports.rendered(kept, lambda report: erase() or b"file") is None


class TestRevision:
    """No writer here tells the results that anything has changed."""

    @pytest.mark.parametrize(
        "write",
        [
            "UPDATE studies_reply SET value = '98' WHERE value = '99'",
            "UPDATE studies_grade SET score = 0.5 WHERE id = (SELECT MIN(id) FROM studies_grade)",
            "DELETE FROM studies_grade WHERE id = (SELECT MIN(id) FROM studies_grade)",
            "UPDATE studies_trial SET repeat = 2",
            "UPDATE studies_cohort SET name = 'renamed' WHERE kind = 'model'",
            "UPDATE studies_study SET title = 'Another title'",
            "UPDATE items_setentry SET family = 'passage'",
            "UPDATE items_bank SET may_republish = NOT may_republish",
        ],
    )
    def test_it_moves_with_any_write_to_what_was_read(self, study, write):
        with recording([study.pk]) as revision:
            read_studies(study)
        assert is_current(revision, [study.pk])
        with connection.cursor() as cursor:
            cursor.execute(write)
        assert not is_current(revision, [study.pk])

    @pytest.mark.parametrize("counted", [False, True])
    def test_it_moves_with_a_new_row(self, study, counted):
        with recording([study.pk]) as revision:
            read_studies(study)
        Reply.objects.create(trial=Trial.objects.first(), measure="confidence", value="50")
        if counted:
            count_new_rows()
        assert not is_current(revision, [study.pk])

    def test_checking_it_reads_no_trial_that_was_counted(self, study):
        with recording([study.pk]) as revision:
            read_studies(study)
        with CaptureQueriesContext(connection) as queries:
            assert is_current(revision, [study.pk])
        (of_trials,) = [each["sql"] for each in queries if 'FROM "studies_trial"' in each["sql"]]
        assert 'max(id), 0) FROM "studies_trial"' in of_trials

    def test_what_rests_on_a_table_that_is_not_counted_is_never_current(self, study):
        with recording([study.pk]) as revision:
            Job.objects.count()
        assert not is_current(revision, [study.pk])

    def test_a_table_counts_as_soon_as_it_is_read(self, study, admin_user):
        with recording([study.pk]) as without:
            read_studies(study)
        with recording([study.pk]) as with_team:
            read_studies(study)
            study.memberships.count()
        study.memberships.create(user=admin_user)
        assert is_current(without, [study.pk])
        assert not is_current(with_team, [study.pk])

    def test_other_studies_and_the_audit_log_do_not_move_it(self, study):
        with recording([study.pk]) as revision:
            read_studies(study)
        person(make_study(sums(6), "answer-only", "other"), "p", **answers(2))
        team.record(study, None, team.Action.EXPORT, "A file")
        Reply.objects.filter(trial__block__study__slug="other").update(value="0")
        assert is_current(revision, [study.pk])
        count_new_rows()
        assert is_current(revision, [study.pk])


def test_a_metric_is_one_definition(
    admin_client, admin_user, command, study, monkeypatch, tmp_path
):
    toy = Metric(
        "error_rate",
        "Errors made",
        "The share of first tries that were wrong.",
        "a grade",
        Formula(Mean(), lambda t: [np.where(t.column("repeat") == 1, 1 - t.correct, np.nan)]),
    )
    monkeypatch.setitem(METRICS, toy.name, toy)

    command("analyze", "study", "--out", tmp_path / "out")
    Respondent.objects.update(may_publish=True)
    command("export", "study", "--format", "release", "--out", tmp_path / "release")
    for folder in (tmp_path / "out", tmp_path / "release" / "results"):
        score = one(result_table(folder / "scores.csv"), cohort="people", metric=toy.name)
        assert score.ci_low < score.estimate == pytest.approx(21 / 30)
        gap = one(result_table(folder / "comparisons.csv"), b="people", metric=toy.name)
        assert gap.difference == pytest.approx(1 / 6 - 21 / 30)
    page = admin_client.get(url(study)).text
    assert page.count(f">{toy.title}</th>") == 2 and toy.definition in page
    assert "0.700" in page and "−0.533" in page
    api = APIClient()
    api.force_authenticate(admin_user)
    scores = api.get(
        "/api/v1/studies/study/results/scores/", {"metric": toy.name, "cohort": "people"}
    )
    (line,) = scores.data["results"]
    assert line["estimate"] == pytest.approx(21 / 30)
    command("analysis-plan", "study", "--primary-metric", toy.name)
    assert "The primary metric was errors made." in admin_client.get(url(study)).text


def test_everything_downloads_as_one_file_and_is_logged(admin_client, study):
    content = admin_client.get(url(study), {"file": "results.zip"}).content
    names = set(zipfile.ZipFile(io.BytesIO(content)).namelist())
    assert {"report.html", "scores.csv", "figures/forest.pdf", "tables/scores.tex"} <= names
    assert study.audit_entries.get().action == team.Action.EXPORT
    assert admin_client.get(url(study), {"file": "../secret"}).status_code == 404


class TestAcrossStudies:
    def test_items_match_on_wording_key_and_protocol(self, admin_client, study):
        items = [*sums(4), number_item("sum-4", "What is 2 + 3?", "5"), *sums(8)[5:]]
        other = make_study(items, "answer-only", "models")
        model(other, "second", **answers(3, items=8))
        found = table(admin_client, study, "comparisons.csv", **{"with": other.pk})
        match = one(found, a="cohort-second", b="people", metric="accuracy")
        assert (match.n_items, match.difference) == (5, pytest.approx(3 / 5 - 9 / 25))
        page = admin_client.get(url(study), {"with": other.pk}).text
        assert "1 not matched, since the wording, key or protocol differs" in page

    def test_another_protocol_is_no_match(self, admin_client, study):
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


def test_outside_figures_are_correlated(admin_client, study):
    model(study, "second", **answers(3))
    model(study, "third", **answers(1))
    cohorts = study.cohorts.filter(kind="model").order_by("name")
    elo = {f"model-{c.pk}": value for c, value in zip(cohorts, (1300, 1200, 1100), strict=True)}
    admin_client.post(url(study, "report-options"), {"name": "Elo", **elo})
    found = one(table(admin_client, study, "correlations.csv"), x="Elo", y="accuracy")
    assert (found.n, found.pearson) == (3, pytest.approx(1))


class TestPlans:
    def test_one_frozen_first_marks_its_comparisons_as_planned(self, admin_client):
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

    def test_one_frozen_late_does_not(self, admin_client, command, study):
        command("analysis-plan", "study", "--margin", "0.1", "--freeze")
        assert not table(admin_client, study, "comparisons.csv").planned.any()
        assert "had answered already, so every result here is" in admin_client.get(url(study)).text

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
