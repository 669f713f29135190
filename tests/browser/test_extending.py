"""A kind of step, a metric and a step's id each need one definition, and reach everything."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from rest_framework.test import APIClient

from analysis.metrics import METRICS
from analysis.metrics.metric import Formula, Metric
from analysis.stats.estimators import Mean
from items.models import Bank
from studies.design import find_study
from studies.models import Respondent
from studies.protocol import kinds
from studies.protocol.fields import ANSWER, Choice, Field, Input, OptOut
from studies.protocol.presets import PRESETS
from studies.protocol.steps import Protocol, Step, When
from studies.trial_table.stored import trial_table
from tests.analysis.made_up import one, result_table
from tests.browser.conftest import PHONE
from tests.browser.test_participant import begin, press
from tests.support.answering import fix
from tests.support.builders import make_study, number_item, sums

pytestmark = pytest.mark.usefixtures("no_pdfs")

ASK = Step("answer", "What is your answer?")
SURPRISE = kinds.StepKind(
    "surprised",
    (
        Field(
            "surprised",
            Input.DECISION,
            "1 if the question came as a surprise",
            choices=(
                Choice("1", "Astonished", word="ASTONISHED", phrases="astonished"),
                Choice("0", "Unmoved", word="UNMOVED", phrases="unmoved"),
            ),
        ),
    ),
)
SURPRISE_RATE = Metric(
    "surprise_rate",
    "Surprises met",
    "The share of questions that came as a surprise.",
    "a word on surprise",
    Formula(Mean(), lambda trials: [trials.column("surprised")]),
)


@pytest.fixture
def study_of(monkeypatch, db):
    def make(items, *steps):
        monkeypatch.setitem(PRESETS, "own", Protocol("own", "Do your best.", steps))
        return make_study(items, "own")

    return make


@pytest.fixture
def toy_kind():
    kinds.add_kind(SURPRISE)
    yield
    del kinds.KINDS["surprised"], kinds.FIELDS["surprised"]


@pytest.fixture
def exported(command, tmp_path):
    """Export the study, check that importing that gives the same table, and return the file."""

    def export(slug="again"):
        first, second = tmp_path / "first.csv", tmp_path / "second.csv"
        command("export", "study", "--out", first)
        assert "Added 0 trials" in command("import-results", first, "--study", "study")
        command("import-results", first, "--study", slug)
        command("export", slug, "--out", second)
        assert second.read_text() == first.read_text().replace(",live,", ",imported,")
        assert trial_table(find_study(slug)).csv().encode() == second.read_bytes()
        return pd.read_csv(first).sort_values(["kind", "item"]).replace({np.nan: None})

    return export


@pytest.fixture
def released(command, tmp_path):
    def release(name="release"):
        Respondent.objects.update(may_publish=True)
        command("export", "study", "--format", "release", "--out", tmp_path / name)
        assert "tables are as released" in command("recompute", tmp_path / name)
        return tmp_path / name

    return release


def type_in(page, text):
    page.get_by_role("textbox").fill(text)
    press(page)


def test_a_kind_of_step_and_a_metric_are_one_definition_each(
    toy_kind, study_of, new_page, chat, command, exported, released, admin_client, monkeypatch
):
    monkeypatch.setitem(METRICS, SURPRISE_RATE.name, SURPRISE_RATE)
    study = study_of(sums(4), ASK, Step("surprised", "Did that surprise you?"))
    page = new_page(**PHONE)
    begin(page, study)
    for _ in range(4):
        first_sum = "0 + 1" in page.locator(".item").inner_text()
        type_in(page, "1")
        expect(page.get_by_text("Did that surprise you?")).to_be_visible()
        page.get_by_role("radio", name="Unmoved" if first_sum else "Astonished").check()
        press(page)

    def script(request):
        if "ASTONISHED" not in request.last:
            return "ANSWER: 2"
        return "Astonished!" if "3 + 1" in request.everything else "UNMOVED"

    chat.script = script
    command("run-model", "study", "--provider", "mock", "--model", "m")

    assert list(exported().surprised) == [0, 1, 1, 1, 0, 0, 0, 1]
    folder = released()
    codebook = pd.read_csv(folder / "documentation/codebook.csv").set_index("variable")
    assert list(codebook.loc["surprised"][1:]) == ["1 or 0", SURPRISE.fields[0].meaning]
    scores = result_table(folder / "results/scores.csv")
    assert one(scores, cohort="people", metric="surprise_rate").estimate == 0.75
    assert one(scores, cohort="m", metric="surprise_rate").estimate == 0.25
    report = admin_client.get(f"/admin/studies/study/{study.pk}/report/").text
    assert ">Surprises met</th>" in report and "−0.500" in report
    assert "Did that surprise you?" in report


def test_an_answer_can_be_asked_for_twice(
    study_of, new_page, chat, command, exported, released, admin_user
):
    again = Step("answer", "Think again.", opt_outs=(OptOut.DATA, OptOut.MODEL), id="second")
    sure = Step("confidence", "How confident now?", When(f"second_{ANSWER}"), id="second")
    study = study_of([number_item(), number_item("two", "What is 1 + 1?", "2")], ASK, again, sure)
    page = new_page(**PHONE)
    begin(page, study)
    for _ in range(2):
        type_in(page, "17")
        expect(page.locator(".locked")).to_contain_text("17")
        type_in(page, "18")
        expect(page.locator(".locked")).to_contain_text("18")
        type_in(page, "60")

    def script(request):
        if "How confident" in request.last:
            return "90"
        if "Think again" not in request.last:
            return "ANSWER: 18"
        return "ANSWER: 17" if "9 + 9" in request.everything else "ANSWER: MODEL_UNCERTAIN"

    chat.script = script
    command("run-model", "study", "--provider", "mock", "--model", "m")

    table = exported()
    assert table.filter(regex="^second_").to_dict("list") == {
        "second_answer": [18, 18, 17, None],
        "second_status": ["given", "given", "given", "abstained"],
        "second_correct": [1, 0, 0, 0],
        "second_score": [1, 0, 0, 0],
        "second_attribution": [None, None, None, "model"],
        "second_confidence": [0.6, 0.6, 0.9, None],
    }
    assert (list(table.answer), list(table.correct)) == ([17, 17, 18, 18], [0, 0, 1, 0])
    assert set(table.confidence) == set(table.attribution) == {None}
    assert set(table.offered) == {
        "answer,second_answer,second_answer:data,second_answer:model,second_confidence"
    }

    fix(number_item(key="17"))
    table = exported("fixed")
    assert (list(table.correct), list(table.second_correct)) == ([1, 0, 0, 0], [0, 0, 1, 0])
    api = APIClient()
    api.force_authenticate(admin_user)
    served = api.get("/api/v1/studies/study/trials/", {"item": "sum"}).data["results"]
    assert [(row["second_answer"], row["second_correct"]) for row in served] == [
        ("18", 0),
        ("17", 1),
    ]

    trials = "data/description-trials_data.csv"
    closed = pd.read_csv(released() / trials)
    assert closed.second_answer.isna().all() and closed.second_correct.sum() == 1
    Bank.objects.update(may_republish=True)
    assert list(pd.read_csv(released("open") / trials).second_answer.dropna()) == [17]
