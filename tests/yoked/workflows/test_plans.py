"""What is said of an analysis plan is true, and none is frozen that the design cannot meet."""

import html
import re

import pytest
from django.urls import reverse
from django.utils import timezone
from rest_framework.test import APIClient

from analysis.database.feasibility import uncollected
from analysis.models import AnalysisPlan
from items.models import AnswerKey
from studies.models import Study
from tablefiles.errors import InputError
from tests.analysis.made_up import one, result_table
from tests.support import answering
from tests.support.builders import choice_item, make_study, number_item, sums
from tests.support.rules import set_rules
from yoked.workflows.access.accounts import new_token
from yoked.workflows.design.plans import DRAFT, primary_metrics

pytestmark = pytest.mark.usefixtures("db", "no_pdfs")


@pytest.fixture
def study():
    return make_study(sums(10), "answer-only")


def answers(right):
    keys = {item.id: item.key.accepted[0] for item in sums(10)}
    return {id: key if n < right else "-1" for n, (id, key) in enumerate(keys.items())}


def take_part(study, people=5, models=1):
    for number in range(people):
        answering.person(study, f"p{number}", **answers(3 + number))
    for number in range(models):
        answering.model(study, f"bot{number}", **answers(8))


@pytest.fixture
def imported(command, tmp_path):
    def run(kind, cohort):
        names = [f"{cohort}{n}" for n in range(5)] if kind == "human" else [cohort]
        rows = [
            f"{name},{kind},{cohort},sum-{item},{int(item <= 2 + n)}"
            for n, name in enumerate(names)
            for item in range(10)
        ]
        (tmp_path / "t.csv").write_text("\n".join(["respondent,kind,cohort,item,correct", *rows]))
        command("import-results", tmp_path / "t.csv", "--study", "study")

    return run


@pytest.fixture
def report(command, tmp_path):
    def run(*options):
        command("analyze", "study", "--out", tmp_path / "out", *options)
        page = (tmp_path / "out/report.html").read_text()
        comparisons = result_table(tmp_path / "out/comparisons.csv")
        return html.unescape(re.sub("<[^>]*>", " ", page)), comparisons

    return run


def test_imported_people_are_not_known_to_come_after_the_plan(study, command, imported, report):
    command("analysis-plan", "study", "--freeze")
    imported("human", "old")
    take_part(study, people=0)
    text, comparisons = report()
    assert "the results of old were imported and may be older, so every result" in text
    assert not comparisons.planned.any() and "were planned" not in text

    take_part(study, models=0)
    text, comparisons = report()
    assert set(comparisons.query("planned == 1").b) == {"people"}
    assert "before people answered, so the comparisons with them were planned" in text


def test_models_that_came_first_are_mentioned(study, command, imported, report):
    take_part(study, people=0)
    command("analysis-plan", "study", "--freeze")
    imported("model", "older")
    take_part(study, models=0)
    text, comparisons = report()
    assert one(comparisons, a="older", b="people", metric="accuracy").planned
    assert "1 model had answered by then. The results of older were imported" in text
    assert "before these answers" not in text


def test_a_frozen_plan_with_no_model_yet(study, command, report):
    command("analysis-plan", "study", "--freeze")
    take_part(study, models=0)
    text, _ = report()
    assert "no comparison of a real model with real people can be made yet" in text
    assert "No analysis plan" not in text


def test_a_combined_report_says_whose_plan_it_applies(study, command, report):
    command("create-study", "models", "--bank", "study-bank", "--protocol", "answer-only")
    command("analysis-plan", "study", "--margin", "0.2", "--freeze")
    take_part(study, models=0)
    take_part(Study.objects.get(slug="models"), people=0)
    assert "The analysis plan of study study was frozen" in report("--with", "models")[0]


@pytest.mark.parametrize(
    ("rules", "options", "message"),
    [
        ({}, ("--primary-metric", "brier"), "Brier score needs .* does not collect"),
        ({}, ("--min-items", "500"), "Nobody can answer 500 scored items, since people get 10"),
        ({"forms": 2}, ("--min-items", "6"), "everyone on form 1, which has 5"),
        ({"seconds_per_question": 20}, ("--min-median-seconds", "2000"), "20 s per question"),
    ],
)
def test_what_the_design_cannot_meet_is_not_frozen(study, command, rules, options, message):
    set_rules(study, **rules)
    with pytest.raises(InputError, match=message):
        command("analysis-plan", "study", *options, "--freeze")
    assert not AnalysisPlan.objects.exists()


def test_imported_results_tell_what_was_collected(command, imported):
    imported("model", "bot")
    with pytest.raises(InputError, match="does not collect"):
        command("analysis-plan", "study", "--primary-metric", "keep_rate", "--freeze")
    command("analysis-plan", "study", "--primary-metric", "accuracy", "--freeze")


def test_every_metric_that_a_plan_may_test_is_found_where_it_is_collected():
    items = [choice_item(options=("yes", "no")), number_item(), *sums(1)]
    hinted = [choice_item(hint="Think of the Seine.")]
    studies = [
        make_study(items, "confidence-keep", slug="a"),
        make_study(hinted, "prospective", slug="b"),
        attributing := make_study(items, "attribution", slug="c"),
    ]
    missing = {name for name in primary_metrics(attributing) if uncollected(studies, name)}
    assert missing == {"du_f1", "mu_f1", "avg_f1"}
    AnswerKey.objects.filter(version__item__external_id="sum", uses__study=attributing).update(
        answerable=False
    )
    assert not any(uncollected(studies, name) for name in missing)


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ({"primary_metric": "brier", "margin": 0.9}, "which this design does not collect"),
        ({"min_items": 500}, "Nobody can answer 500 scored items"),
    ],
)
def test_such_a_plan_frozen_earlier_leaves_the_findings(
    study, report, command, tmp_path, setting, reason
):
    AnalysisPlan.objects.create(study=study, frozen_at=timezone.now(), **setting)
    take_part(study)
    text, comparisons = report()
    assert "On accuracy," in text and reason in text
    assert "cannot be applied as it was written" in text and not comparisons.planned.any()
    release = ("--format", "release", "--consent-covers-publication", "--out", tmp_path / "r")
    command("export", "study", *release)
    assert reason in (tmp_path / "r/results/report.html").read_text()


def test_findings_say_so_when_a_rule_excludes_everyone(study, command, report):
    command("analysis-plan", "study", "--min-items", "10", "--freeze")
    for number in range(5):
        answering.person(study, f"p{number}", **dict([*answers(number).items()][:4]))
    take_part(study, people=0)
    text, _ = report()
    assert "Respondents were excluded: By the plan: answered fewer than 10" in text
    assert (
        "If they are counted, cohort-bot0 minus all-humans" in text
        and "answered yet, so" not in text
    )


def test_the_api_and_the_admin_freeze_by_the_same_rule(study, admin_client, admin_user):
    api, address = APIClient(), "/api/v1/studies/study/plan/"
    api.credentials(HTTP_AUTHORIZATION=f"Bearer {new_token(admin_user, 'test')}")
    refused = api.put(address, {"min_items": 500, "freeze": True}, format="json")
    assert refused.status_code == 400 and "Nobody can answer 500" in refused.text
    page = reverse("admin:study-analysis-plan", args=[study.pk])
    assert "Nobody can answer 500" in admin_client.post(page, {"min_items": 500, "freeze": 1}).text

    assert api.put(address, {"margin": 0.1}, format="json").data["warnings"] == [DRAFT]
    assert api.put(address, {"margin": 0.2, "freeze": True}, format="json").data["frozen_at"]
    entry = study.audit_entries.first()
    assert entry.actor == "admin" and re.match("Froze.*Equivalence margin: 0.2", entry.detail)
    assert api.get(address).data["settings"]["margin"] == 0.2

    copied = admin_client.post(page.replace("analysis-plan", "copy"), {"title": "New"}, follow=True)
    assert DRAFT in copied.text
    design = api.get("/api/v1/studies/study/design/").data | {"slug": "again"}
    assert api.post("/api/v1/studies/", design, format="json").data["warnings"] == [DRAFT]


def test_a_loaded_plan_says_that_it_is_a_draft(study, command, tmp_path, capsys):
    command("analysis-plan", "study", "--margin", "0.1", "--freeze")
    command("dump-study", "study", "--out", tmp_path / "s.toml")
    capsys.readouterr()
    command("load-study", tmp_path / "s.toml", "--slug", "again")
    assert DRAFT in capsys.readouterr().err
