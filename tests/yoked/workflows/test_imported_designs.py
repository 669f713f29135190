"""A design's own columns and metrics reach the plan, the workspace, the API and a release."""

import numpy as np
import pandas as pd
import pytest
from django.urls import reverse
from rest_framework.test import APIClient

from items.models import Bank
from studies.models import Study
from studies.trial_table.stored import trial_table
from tablefiles.errors import InputError
from tests.analysis.made_up import one, result_table
from tests.support.builders import make_study, sums
from tests.support.sites import Site
from tests.yoked.web.test_importing import ImportPage
from yoked.workflows.access.accounts import new_token
from yoked.workflows.design.plans import primary_metrics

pytestmark = pytest.mark.usefixtures("db", "no_pdfs")
OPTIONS = ("--factor", "arm", "cue", "--outcome", "trust", "--rating-scale", "0-10")


@pytest.fixture
def file(tmp_path):
    """Twelve people in two arms, of whom some stop early, and a model that trusts far more."""
    rng = np.random.default_rng(0)
    runs = [("human", "people", f"p{n}", 1, "ab"[n % 2], 20 + n % 5) for n in range(12)]
    runs += [("model", "bot", "bot", n, arm, 24) for n, arm in enumerate("ab", 1)]
    rows = []
    for *who, n_items in runs:
        for item in range(n_items):
            first, second = rng.choice(["A", "B"], 2)
            before, after = rng.integers(1, 10, 2) / 10
            rows.append(
                dict(zip(("kind", "cohort", "respondent", "repeat", "arm"), who, strict=True))
                | {"item": f"q{item}", "cue": ("=early", "late; or not")[item % 2]}
                | {"answer": first, "correct": first == "A", "rating": rng.integers(21) / 2}
                | {"answer_type": {"A": "literal", "B": "implied"}[first]}
                | {"second_answer": second, "second_correct": second == "A"}
                | {"advice": "AB"[item % 3 == 0], "advice_correct": item % 3 > 0}
                | {"p_A": before, "p_B": round(1 - before, 1), "second_p_A": after}
                | {"second_p_B": round(1 - after, 1)}
                | {"trust": round(rng.normal(40 if who[0] == "human" else 60, 5), 1)}
            )
    pd.DataFrame(rows).to_csv(path := tmp_path / "trials.csv", index=False)
    return path


@pytest.fixture
def study(command, file):
    command("import-results", file, "--study", "design", *OPTIONS)
    return Study.objects.get()


@pytest.mark.parametrize(
    ("metric", "margin"),
    [("mean_trust", "30"), ("share_literal", "0.3"), ("weight_on_advice", "0.3")],
)
def test_its_metric_can_be_primary_and_a_release_is_recomputed(
    study, command, tmp_path, metric, margin
):
    command("analysis-plan", "design", "--primary-metric", metric, "--margin", margin, "--freeze")
    Bank.objects.update(may_republish=True)
    out = tmp_path / "release"
    command("export", "design", "--format", "release", "--consent-covers-publication", "--out", out)
    line = one(result_table(out / "results/comparisons.csv").query("primary == 1"), b="people")
    assert line.metric == metric
    assert line.verdict in ("equivalent", "different, but within the margin")
    assert {"effects", "interactions", "agreement", "pooled"} <= {
        each.stem for each in (out / "results").glob("*.csv")
    }
    assert "tables are as released" in command("recompute", out)


def test_a_release_without_the_items_says_which_figures_it_lacks(study, command, tmp_path):
    out = tmp_path / "release"
    command("export", "design", "--format", "release", "--consent-covers-publication", "--out", out)
    assert "switch_rate" not in set(result_table(out / "results/scores.csv").metric)
    assert "So do the switch rate" in (out / "results/report.html").read_text(encoding="utf-8")


def test_a_plan_is_offered_what_the_design_collects(study, command, admin_client):
    own = {"mean_trust", "mean_rating", "share_literal", "share_implied", "switch_rate"}
    assert own <= set(primary_metrics(study))
    assert own.isdisjoint(primary_metrics(make_study(sums(2), "answer-only", slug="plain")))
    page = admin_client.get(reverse("admin:study-analysis-plan", args=[study.pk]))
    assert 'value="mean_trust"' in page.text
    for name, why in (("mean_trsut", "does not collect"), ("token_brier", "Choose one of")):
        with pytest.raises(InputError, match=why):
            command("analysis-plan", "design", "--primary-metric", name, "--freeze")


def test_a_planned_outcome_that_nobody_has_given_yet_leaves_a_report(study, command, tmp_path):
    command("analysis-plan", "design", "--primary-metric", "mean_trust", "--freeze")
    study.cohorts.get(name="people").respondents.update(excluded="a pilot")
    study.cohorts.get(name="bot").respondents.update(excluded="a pilot")
    (tmp_path / "more.csv").write_text("respondent,kind,cohort,item,correct\nz,human,new,q1,1\n")
    command("import-results", tmp_path / "more.csv", "--study", "design")
    command("analyze", "design", "--out", tmp_path / "out")
    assert "mean trust" in (tmp_path / "out/report.html").read_text().lower()


def test_the_import_page_takes_the_options(file, admin_client, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    page = ImportPage(admin_client)
    page.upload(trials=file.read_text().replace(",people,", ",adults,"))
    options = {"factor": "arm\ncue", "outcome": "trust", "rating_scale": "0-10"}
    page.press("preview", **options)
    assert not page.preview.context["error"]
    page.press("store", **options)
    assert trial_table(page.study).coded("factor_cue")[0] == ["=early", "late; or not"]


def test_a_backup_takes_it_from_sqlite_to_postgresql(file, postgres, tmp_path):
    first, second = Site(tmp_path / "first"), Site(tmp_path / "second", postgres.new_database())
    first.yoked("import-results", file, "--study", "design", *OPTIONS)
    first.yoked("backup", "--out", tmp_path / "backup.zip")
    second.yoked("restore", tmp_path / "backup.zip", "--no-ledger")
    for site in (first, second):
        site.yoked("export", "design", "--out", site.folder / "export.csv")
    before, after = (pd.read_csv(site.folder / "export.csv") for site in (first, second))
    pd.testing.assert_frame_equal(before, after)
    assert after.outcome_trust.sum() == pytest.approx(pd.read_csv(file).trust.sum())


def test_the_api_imports_it_and_every_export_gives_the_same_results(
    file, admin_user, command, tmp_path
):
    command("analyze", file, *OPTIONS, "--out", tmp_path / "file")
    expected = result_table(tmp_path / "file/effects.csv")
    client, url = APIClient(), "/api/v1/studies/design/"
    client.credentials(HTTP_AUTHORIZATION=f"Bearer {new_token(admin_user, 'test')}")
    Study.objects.create(slug="design", title="Design")
    options = {"factor": ["arm", "cue"], "outcome": ["trust"], "rating_scale": "0-10"}
    with file.open("rb") as sent:
        assert client.post(f"{url}imports/", {"file": sent, **options}).json()["stored"]
    served = pd.DataFrame(client.get(f"{url}results/effects/?page_size=1000").json()["results"])
    assert served.difference.tolist() == pytest.approx(expected.difference.tolist())
    assert client.get(f"{url}results/pooled/?metric=mean_trust&cohort=people").json()["count"] == 1
    trial = client.get(f"{url}trials/").json()["results"][0]
    assert {"factor_cue", "outcome_trust", "second_p_A"} <= set(trial)
    for suffix in ("csv", "xlsx", "parquet"):
        command("export", "design", "--out", export := tmp_path / f"export.{suffix}")
        command("analyze", export, "--out", tmp_path / suffix)
        pd.testing.assert_frame_equal(result_table(tmp_path / suffix / "effects.csv"), expected)
