"""Matching, guards, verdicts and the shape of the result tables."""

import csv
import io
import math
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from analysis.metrics.matching.match import JACKKNIFE, POOLED
from analysis.report.document import StudyFacts
from analysis.report.page import Report
from analysis.results import analyse
from analysis.stats.interval import holm
from analysis.tables.columns import table_csv
from items.spec import Scoring
from studies.trial_table.table import TrialRow
from studies.trial_table.values import Kind, Origin, Status
from tests.analysis.made_up import battery, crossed, model, one, person


def compare(rows, metric="accuracy", b="people", **where):
    return one(analyse(rows).comparisons, a="model", b=b, metric=metric, **where)


@pytest.fixture(scope="module")
def demo():
    return analyse(battery(n_people=6, n_models=2))


def test_the_published_columns_come_first_even_without_rows():
    results = analyse([])
    assert table_csv(results.scores).startswith(
        b"cohort,kind,level,scope,metric,estimate,ci_low,ci_high,n_respondents,n_items,n_trials,note,"
    )
    assert table_csv(results.comparisons).startswith(
        b"a,b,level,scope,metric,difference,ci_low,ci_high,p,p_adjusted,verdict,n_items,method,note,"
    )


def test_csv_has_empty_cells_for_undefined_and_keeps_names_as_text():
    rows = [person("p", 1, "=1+1", correct=True), model(1, 'NA, "x"\r\n', correct=False)]
    text = table_csv(analyse(rows).comparisons).decode()
    line = list(csv.DictReader(io.StringIO(text, newline="")))[1]
    assert (line["a"], line["b"]) == ('NA, "x"\r\n', "'=1+1")
    assert (line["difference"], line["ci_low"], line["p"], line["simulated"]) == ("-1", "", "", "0")


def test_the_order_of_rows_changes_nothing():
    rows = crossed(models=("a", "b"))
    rows += [row.replace(confidence=0.33, correct=not row.correct) for row in rows[::5]]
    first = analyse(rows)
    random.Random(0).shuffle(rows)
    second = analyse(iter(rows))
    assert first.scores.equals(second.scores)
    assert first.comparisons.equals(second.comparisons)


def test_the_interval_equals_the_textbook_two_way_formula():
    rows = crossed()
    table = np.array([row.correct for row in rows], dtype=float).reshape(9, 40)
    people, gaps = table[:8], table[8] - table[:8].mean(axis=0)
    residuals = people - people.mean(axis=0) - people.mean(axis=1, keepdims=True) + people.mean()
    v_people, v_items = people.mean(axis=1).var(ddof=1) / 8, gaps.var(ddof=1) / 40
    v = max(v_people + v_items - (residuals**2).sum() / (8 * 7 * 40 * 39), v_people, v_items)
    df = v**2 / (v_people**2 / 7 + v_items**2 / 39)
    found = compare(rows)
    assert (found.ci_low, found.ci_high) == pytest.approx(
        stats.t.interval(0.95, df, gaps.mean(), v**0.5)
    )
    assert found.method == f"{JACKKNIFE} (40 items)"


def test_only_shared_items_are_compared():
    rows = crossed()
    extra = [model(f"m{i}", correct=True) for i in range(9)] + [person("p0", "h", correct=False)]
    assert repr(compare(rows + extra)) == repr(compare(rows))
    match = analyse(rows + extra).overview.overlaps[0]
    assert (match.shared_items, match.model_only_items, match.people_only_items) == (40, 9, 1)


def test_an_item_with_an_unread_confidence_leaves_both_sides():
    rows = crossed()
    rows[-1].confidence = None
    found = compare(rows, "brier")
    assert found.difference == compare([r for r in rows if r.item != "39"], "brier").difference
    assert "1 shared item." in found.note


def test_no_shared_items_is_undefined():
    found = compare([model(1, correct=True), person("p", 2, correct=True)])
    assert math.isnan(found.difference)
    assert (found.verdict, found.n_items) == ("", 0)
    assert "No shared items" in found.note


def test_models_only_functions_count_in_the_models_score_and_in_no_comparison(demo):
    assert one(demo.scores, cohort="model-0", metric="score", scope="self-image").n_items == 10
    assert "self-image" not in set(demo.comparisons.query("pairing == 'model-people'").scope)
    pair = demo.comparisons.query("a == 'model-0' and b == 'all-humans' and metric == 'score'")
    assert one(pair, scope="self-awareness").difference == pytest.approx(
        one(pair, scope="knowledge-boundary").difference
    )
    overall = one(pair)
    assert overall.difference == pytest.approx(pair.query("level == 'dimension'").difference.mean())
    assert "Left out on both sides: minimal-self" in overall.note
    assert overall.ci_low < overall.difference
    assert "1 - ECE reads low" in one(pair, scope="metacognition").note
    assert math.isnan(one(pair, scope="meta-evaluation").p)


def with_clues(model_right, n_items=4):
    clues = {"dimension": "c", "scoring": Scoring.CONDITIONS, "conditions_f1": 0.9}
    items = range(n_items)
    rows = [person(f"p{p}", f"c{i}", correct=True, **clues) for p in range(8) for i in items]
    return crossed() + rows + [model(f"c{i}", correct=i < model_right, **clues) for i in items]


def test_a_function_that_the_model_failed_outright_counts_as_nought():
    found = compare(with_clues(model_right=0), "score")
    others = compare(crossed(), "score").difference
    assert found.difference == pytest.approx((2 * others + (0 - 0.9)) / 3)


def test_the_function_that_prevents_an_interval_is_named():
    found = compare(with_clues(model_right=1, n_items=1), "score")
    assert math.isnan(found.p)
    assert "Too little data in: c." in found.note


def test_a_person_who_lacks_a_function_does_not_change_its_weight():
    rows = [row for row in crossed() if (row.respondent, row.dimension) != ("p0", "b")]
    found = compare(rows, "score")
    parts = [compare(rows, "score", scope=name).difference for name in "ab"]
    assert found.difference == pytest.approx(np.mean(parts))
    assert "too few scored items from 1 person" in found.note
    assert found.ci_low < found.difference


def test_four_people_get_a_difference_and_no_interval():
    found = compare(crossed(n_people=4))
    assert not math.isnan(found.difference)
    assert np.isnan([found.ci_low, found.ci_high, found.p, found.p_adjusted]).all()
    assert (found.verdict, found.note) == (
        "inconclusive",
        "No interval: it needs at least 5 people.",
    )
    assert compare(crossed(n_people=5)).p > 0


def test_a_person_with_one_answer_is_left_out_and_counted():
    found = compare([*crossed(), person("left", 0, correct=False)])
    assert found.ci_low == compare(crossed()).ci_low
    assert "fewer than 2 scored items: 1 person." in found.note


@pytest.mark.parametrize(
    ("errors", "note"), [(4, "fewer than 5 trials in the smaller class"), (5, "may be too narrow")]
)
def test_two_class_metrics_need_enough_errors(errors, note):
    rows = [
        r if r.kind == Kind.HUMAN else r.replace(correct=int(r.item) >= errors) for r in crossed()
    ]
    rows += [person("flawless", i, correct=True, keep=True) for i in range(40)]
    found = compare(rows, "withdraw_delta")
    assert math.isnan(found.p) == (errors < 5)
    assert note in found.note
    assert "fewer than 2 trials in one class: 1 person." in found.note


def test_results_that_do_not_vary_have_no_interval():
    found = compare([row.replace(confidence=0.1) for row in crossed()], "mean_confidence")
    assert math.isnan(found.p)
    assert "do not vary" in found.note


def test_a_model_at_ceiling_is_flagged_and_limits_stay_in_range():
    rows = [r if r.kind == Kind.HUMAN else r.replace(correct=True) for r in crossed()]
    assert "may be too narrow" in compare(rows).note
    rows[-1].correct = False
    assert one(analyse(rows).scores, cohort="model", metric="accuracy").ci_high == 1


def test_an_interval_on_one_passage_holds_for_that_passage_only():
    assert "share a passage" in compare(crossed(family="story")).note
    assert compare([row.replace(family=row.item) for row in crossed()]).note == ""


def test_ece_is_recomputed_on_each_persons_items_and_never_tested():
    rows = [model(i, correct=i == 0, confidence=0.5) for i in (0, 1)]  # ECE 0 on both, 0.5 on one
    rows += [person(f"p{i}", i, correct=True, confidence=0.9) for i in (0, 1)]
    found = compare(rows, "ece")
    assert (found.a_estimate, found.b_estimate) == pytest.approx((0.5, 0.1))
    assert np.isnan([found.p, found.ci_low]).all()
    assert found.method == "descriptive"


@pytest.mark.parametrize(
    ("each", "n_items", "method"), [(9, 28, POOLED), (9, 27, JACKKNIFE), (10, 40, JACKKNIFE)]
)
def test_trials_are_pooled_below_ten_items_and_a_third(each, n_items, method):
    rows = [
        row
        for row in crossed(n_items=n_items)
        if row.kind == Kind.MODEL or (int(row.item) + 5 * int(row.respondent[1])) % n_items < each
    ]
    assert compare(rows).method == f"{method} ({n_items} items)"


def test_holm_adjusts_the_primary_metric_and_counts_a_pool_of_one_cohort_once():
    rows = crossed(models=("model", "strong", "weak"))
    for row in rows:
        if row.cohort in ("strong", "weak"):
            row.correct = (int(row.item) > 1) == (row.cohort == "strong")
    comparisons = analyse(rows).comparisons
    for group in ("people", "all-humans"):
        family = comparisons[comparisons.primary & (comparisons.b == group)]
        assert list(family.p_adjusted) == holm(list(family.p))
        assert list(family.verdict) == ["inconclusive", "higher", "lower"]
    others = comparisons[~comparisons.primary & comparisons.p.notna()]
    others = others[(others.pairing == "model-people") & (others.metric != "error_consistency")]
    assert others.p_adjusted.isna().all()
    assert others.note.str.contains("Exploratory").all()


@pytest.mark.parametrize(("table", "column"), [("scores", "cohort"), ("comparisons", "b")])
def test_a_pool_of_one_group_has_the_lines_that_the_group_has_among_others(table, column):
    rows = crossed()
    others = [person(f"p{n}", 0, "others", correct=True, dimension="a") for n in range(2)]

    def lines(found, name):
        own = found[(found[column] == name) & (found.get("a") != "others")]
        return own.drop(columns=[column, "p_adjusted", "verdict"], errors="ignore")

    alone, beside = (getattr(analyse(each), table) for each in (rows, rows + others))
    pool, group = (
        each.reset_index(drop=True)
        for each in (lines(alone, "all-humans"), lines(beside, "people"))
    )
    assert len(pool) > 20
    pd.testing.assert_frame_equal(pool, group)


def test_every_row_with_a_simulated_cohort_says_so(demo):
    for frame in (demo.scores, demo.comparisons):
        assert frame.note.str.startswith("Simulated data.").all()
        assert frame.simulated.all()


@pytest.mark.parametrize("cohort", ["bots", "people"])
def test_simulated_people_never_touch_real_figures(cohort):
    real = crossed()
    bots = [r.replace(cohort=cohort, origin=Origin.SIMULATED) for r in crossed(seed=1, models=())]
    results = analyse(real + bots)
    for frame, alone in zip(
        (results.scores, results.comparisons),
        (analyse(real).scores, analyse(real).comparisons),
        strict=True,
    ):
        assert frame[~frame.simulated].reset_index(drop=True).equals(alone)
    assert compare(real + bots, b="all-simulated-humans").note == "Simulated data."


ANY_ROW = st.builds(
    TrialRow,
    respondent=st.sampled_from("abcdefg"),
    kind=st.sampled_from(Kind),
    cohort=st.sampled_from(["x", "all-humans"]),
    item=st.sampled_from("123456789"),
    repeat=st.integers(1, 2),
    function=st.sampled_from(["", "f"]),
    answer=st.sampled_from(["", "A"]),
    status=st.sampled_from([Status.GIVEN, Status.GIVEN, Status.UNPARSED]),
    correct=st.none() | st.booleans(),
    confidence=st.sampled_from([None, 0.0, 0.7, 1.0]),
    keep=st.none() | st.booleans(),
    answerable=st.sampled_from([None] * 6 + [False]),
    attribution=st.sampled_from(["", "data"]),
    rating=st.sampled_from([None, 3]),
    conditions_f1=st.sampled_from([None, 0.5]),
    scoring=st.sampled_from([Scoring.ACCURACY] * 20 + list(Scoring)),
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.lists(ANY_ROW, max_size=80))
def test_any_rows_give_tables_whose_gaps_have_reasons_and_a_report(rows):
    results = analyse(rows)
    for frame, column in ((results.scores, "estimate"), (results.comparisons, "difference")):
        assert (frame[frame.ci_low.isna()].note != "").all()
        assert not np.isinf(frame[column]).any()
        bounded = frame[frame.ci_low.notna()]
        assert (bounded.ci_low <= bounded[column] + 1e-12).all()
        assert (bounded[column] <= bounded.ci_high + 1e-12).all()
    assert "nan" not in Report(results, StudyFacts("T", "t")).html(str).split()


def test_several_processes_give_the_same_tables(monkeypatch):
    monkeypatch.setattr("threading.active_count", lambda: 1)
    alone, shared = (analyse(crossed(), processes=number).tables() for number in (1, 2))
    assert [*map(table_csv, alone.values())] == [*map(table_csv, shared.values())]
