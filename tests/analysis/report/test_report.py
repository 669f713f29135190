import io
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest

from analysis.data.inputs import AnalysisInputs, Plan
from analysis.report.document import BlockFacts, StepFacts, StudyFacts
from analysis.report.page import Report
from analysis.results import Results, analyse
from items.spec import Role
from studies.trial_table.values import Kind, Origin, Status
from tests.analysis.made_up import battery, crossed, model, one, person

FACTS = StudyFacts("A study", "study")


class Page(HTMLParser):
    def __init__(self, rows, facts=FACTS, inputs=None, embedded=False):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.report = Report(analyse(rows, inputs), facts)
        self.html = self.report.html(None if embedded else lambda name: f"#{name}")
        self.feed(self.html)
        self.text = " ".join(" ".join(self.texts).split())
        self.figures = dict(re.findall(r'<figure id="figure-(.*?)"(.*?)</figure>', self.html, re.S))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)

    def values(self, *names):
        return [value for name, value in self.attributes if name in names]


@pytest.fixture(scope="module")
def demo():
    return Page(battery(n_people=5, n_models=2), embedded=True)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no answers to analyse yet"),
        ([person("p", 1, role=Role.PRACTICE)], "1 practice or attention-check trial"),
        ([person("p", 1, excluded="too fast")], "1 respondent of people, 1 trial: too fast"),
        (crossed(models=()), "No model has answered yet"),
        (crossed(n_people=0), "No person has answered yet"),
        (crossed(n_people=1, n_items=1), "it needs at least 5 people"),
        ([person("p", 1, correct=True), model(2, correct=True)], "no item in common"),
        (
            [person("p", 1), model(1)],
            "figures: people (1 ungraded trial), model (1 ungraded trial)",
        ),
    ],
)
def test_the_report_says_what_is_missing(rows, message):
    assert message in Page(rows).text


def test_the_page_is_self_contained(demo):
    assert not demo.tags & {"script", "img", "iframe", "image"}
    assert "://" not in demo.html
    ids = demo.values("id")
    assert len(ids) == len(set(ids))
    outward = [url for url in demo.values("href", "xlink:href", "src") if url[:5] != "data:"]
    assert set(outward) <= {f"#{id}" for id in ids}


def test_simulated_cohorts_are_marked_in_the_banner_every_row_and_every_figure(demo):
    assert "Every answer in this report was made up" in demo.text
    assert len(demo.figures) == 11
    assert all("simulated" in figure.lower() for figure in demo.figures.values())
    unmarked = [
        name
        for name, content in demo.report.files.items()
        if name.endswith((".svg", ".tex")) and b"simulated data" not in content.lower()
    ]
    assert all(name.startswith(("tables/chance", "tables/protocol")) for name in unmarked)


def test_figures_and_tables_download(demo):
    files = demo.report.files
    for name in demo.figures:
        assert files[f"figures/{name}.pdf"].startswith(b"%PDF")
        assert b"/FontFile2" in files[f"figures/{name}.pdf"]
        assert ElementTree.fromstring(files[f"figures/{name}.svg"]).tag.endswith("svg")
    exact = one(
        analyse(battery(n_people=5, n_models=2)).comparisons,
        a="model-0",
        b="all-humans",
        metric="score",
    )
    table = pd.read_csv(io.BytesIO(files["tables/differences.csv"])).set_index("Model")
    assert table.loc["model-0", "Difference"] == pytest.approx(exact.difference)
    assert table.loc["model-0", "Difference ci_low"] == pytest.approx(exact.ci_low)
    assert f"{abs(exact.difference):.3f}" in files["tables/differences.tex"].decode()


def test_sections_without_data_are_left_out():
    bare = [row.replace(confidence=None, keep=None) for row in crossed()]
    assert {"confidence", "monitoring"} <= set(Page(crossed()).values("id"))
    assert not {"confidence", "monitoring", "attribution"} & set(Page(bare).values("id"))


def test_inconclusive_is_never_called_equal_unless_a_margin_shows_it():
    rows = crossed(n_people=12, n_items=200, origin=Origin.LIVE)
    assert "No clear difference does not mean equal, or human-level" in Page(rows).text
    plan = Plan(margin=0.3, frozen_at=datetime(2026, 1, 5, tzinfo=UTC))
    text = Page(rows, inputs=AnalysisInputs(plan)).text
    assert "model is equivalent to people, within the margin" in text
    assert "The analysis plan was frozen on 2026-01-05, before these answers" in text


def test_declines_recorded_as_kept_are_pointed_out():
    rows = crossed()
    rows[-1].status, rows[-1].keep = Status.DECLINED, True
    assert "recorded as kept: model (1). They have no answer to keep" in Page(rows).text


def test_the_difference_on_fixed_items_is_not_the_middle_of_a_widened_interval():
    rows = [r for r in crossed() if r.kind == Kind.HUMAN]
    rows += [model(i, correct=True, dimension="ab"[i % 2]) for i in range(20)]
    rows += [model(i, status=Status.TRUNCATED, dimension="ab"[i % 2]) for i in range(20, 40)]
    gap = 1 - sum(r.correct for r in rows[:320] if int(r.item) < 20) / 160
    text = Page(rows).text
    assert f"{gap:+.3f}" in text.partition("Difference on these items only")[2][:200]


def test_real_cohorts_are_not_marked_and_real_models_are_averaged_apart():
    rows = crossed(models=("one", "two"))
    assert "simulated" not in Page(rows).text.lower()
    mean = sum(row.correct for row in rows if row.kind == Kind.MODEL) / 80
    bot = [model(i, "bot", correct=False, origin=Origin.SIMULATED) for i in range(40)]
    page = Page(rows + bot)
    assert f"Mean of 2 models {mean:.3f}" in page.text
    assert "real people or models: bot." in page.text
    assert "8 people · 2 models · 1 simulated model" in page.text


def test_a_real_model_is_not_called_simulated_for_its_comparison_group():
    rows = crossed(models=(), origin=Origin.SIMULATED) + crossed(n_people=0, models=("real",))
    text = Page(rows).text
    assert "real against simulated" in text
    assert "real simulated" not in text


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "name", ["<script>x</script>", '"><img src=x>', r"$2 or $\nope{5}", "{{ facts }} & 模型"]
)
def test_users_text_stays_text(name):
    rows = [
        row.replace(cohort=name + "?" * (row.kind == Kind.HUMAN), unread=name)
        for row in crossed(n_items=8)
    ]
    for row in rows:
        row.dimension = row.function = row.dimension + name
    rows.append(person("p", 1, name, excluded=name))
    block = BlockFacts(name, name, 8, [StepFacts(name, name, name)])
    rows = [row.replace(origin=Origin.LIVE) for row in rows]
    page = Page(rows, StudyFacts(name, name, [block], [name], [name], [name], [name]))
    assert not page.tags & {"script", "img"}
    in_figure = HTMLParser()
    labels = []
    in_figure.handle_data = labels.append
    in_figure.feed(page.figures["forest"])
    assert name in labels
    files = page.report.files
    assert name in ElementTree.fromstring(files["figures/forest.svg"]).itertext()
    assert not re.search(r"(?<!\\)(\$2|\\nope|\}\} &)", files["tables/scores.tex"].decode())


def test_the_report_shows_tallies_figures_and_the_format_difference():
    rows = crossed(n_items=20, origin=Origin.LIVE)
    rows[-1].status, rows[-2].unread = Status.UNPARSED, "confidence,keep"
    step = StepFacts("How sure are you?", "Move the slider.", "End with Confidence: N")
    page = Page(rows, StudyFacts("T", "t", [BlockFacts("Main", "confidence", 1200, [step])]))
    comparison = analyse(rows).comparisons.iloc[0]
    interval = f"{comparison.ci_low:+.3f} to {comparison.ci_high:+.3f}".replace("-", "−")
    assert interval in page.text
    assert "model, 1 run 20 20 1 5.0% 2 confidence 1, keep 1" in page.text
    assert "Main: confidence, 1,200 items" in page.text
    assert "How sure are you? Move the slider. End with Confidence: N" in page.text
    assert "new people, new runs and new items" in page.text


def test_threads_render_the_same_page():
    results = analyse([row.replace(confidence=None, keep=None) for row in crossed()])
    with ThreadPoolExecutor(4) as threads:
        pages = set(threads.map(lambda _: Report(results, FACTS).html(), range(3)))
    assert pages == {Report(results, FACTS).html()}


@pytest.mark.parametrize("rows", [[], battery(n_people=2, n_models=1)], ids=["empty", "battery"])
def test_packed_results_give_the_same_tables_and_page(rows):
    results = analyse(rows, AnalysisInputs(Plan(margin=0.1), unfinished={("people", "p0")}))
    again = Results.unpacked(results.packed())
    for name in results.makers:
        pd.testing.assert_frame_equal(again.makers[name](), results.makers[name]())
    assert Report(again, FACTS).html(str) == Report(results, FACTS).html(str)


def test_answers_that_may_have_been_late_are_counted():
    rows = crossed(n_items=4)
    assert "time limit" not in Page(rows).text
    rows[0].maybe_late = True
    assert "Cohort people: 1 of 32 answers arrived after the time limit" in Page(rows).text
