"""Each metric and scoring rule on examples small enough to work out on paper."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from analysis.data.cohorts import split_rows
from analysis.data.inputs import Plan
from analysis.data.scopes import scopes_by
from analysis.data.trials import tabulate
from analysis.metrics import METRICS
from analysis.results import analyse
from analysis.tables.recorder import Recorder
from analysis.tables.scores import ScoreTables, samples_of
from items.spec import Role, Scoring
from studies.trial_table.values import Origin, Status
from tests.analysis.made_up import crossed, model, one, person


def score(rows, metric="score", cohort="model", **where):
    return one(analyse(rows).scores, cohort=cohort, metric=metric, **where)


def answers(**columns):
    """One model's trials, from a list of values for each field."""
    lines = zip(*columns.values(), strict=True)
    return [model(i, **dict(zip(columns, line, strict=True))) for i, line in enumerate(lines)]


@pytest.mark.parametrize(
    "status", sorted({*Status} - {Status.GIVEN, Status.TRUNCATED, Status.REFUSED})
)
@pytest.mark.parametrize("correct", [None, False, True])
def test_a_finished_reply_without_an_answer_is_not_correct(status, correct):
    rows = [model(1, correct=True), model(2, status=status, correct=correct)]
    assert score(rows, "accuracy").estimate == score(rows).estimate == 0.5


def test_accuracy_leaves_out_what_has_no_grade_or_no_right_answer():
    rows = [
        model(1, correct=True, keep=False),
        model(2, correct=False),
        model("ungraded"),
        model("flawed", answerable=False, correct=True, confidence=0.9),
        model("statement", scoring=Scoring.RATING, status=Status.UNPARSED),
    ]
    results = analyse(rows)
    found = one(results.scores, metric="accuracy")
    assert (found.estimate, found.n_items, found.n_trials) == (0.5, 2, 2)
    assert "1 ungraded trial." in found.note
    assert results.overview.participation[0].ungraded == 1
    assert not {"brier", "mean_confidence"} & set(results.scores.metric)


def test_partial_credit_counts_in_the_score_only():
    rows = answers(correct=[False, True, None, None], score=[0.5, None, 1.0, 0.25])
    assert score(rows, "accuracy").estimate == 0.5
    assert score(rows).estimate == 2.75 / 4
    assert analyse(rows).overview.primary_metric == "score"


@pytest.mark.parametrize(
    ("rule", "columns", "expected"),
    [
        (Scoring.CONDITIONS, {"correct": [True, True, False], "conditions_f1": [1, 0.5, 0]}, 0.75),
        # The bins from 0.9 and from 0.3 are off by 0.9 and 0.3 in all.
        (Scoring.CALIBRATION, {"correct": [True, False, False], "confidence": [0.9, 1, 0.3]}, 0.6),
        (Scoring.RATING, {"rating": [1, 5, 4, None]}, 1.75 / 3),
        (
            Scoring.BOUNDARY,
            {"correct": [True, False, False, True], "can_solve": [True, False, True, None]},
            2 / 3,
        ),
    ],
)
def test_scoring_rules(rule, columns, expected):
    rows = answers(**columns)
    for row in rows:
        row.scoring = rule
    assert score(rows).estimate == pytest.approx(expected)


def test_repeats_of_consistency_items_are_one_value_and_not_further_runs():
    taste = {"scoring": Scoring.CONSISTENCY, "function": "taste"}
    rows = [model("x", repeat=n, answer=a, **taste) for n, a in enumerate("AAAB", 1)]
    rows += [model("x", repeat=5, status=Status.UNPARSED, **taste)]
    rows += [model("y", repeat=n, answer=a, **taste) for n, a in enumerate(["Tea", "tea "], 1)]
    rows += [model("once", answer="A", **taste)]
    rows += [model(i, function="sums", correct=i == 0) for i in range(4)]
    assert score(rows, scope="taste").estimate == (10 / 16 + 1) / 2
    assert score(rows).estimate == (13 / 16 + 1 / 4) / 2
    assert analyse(rows).overview.participation[0].n_runs == 1


def test_functions_are_averaged_within_dimensions_and_then_dimensions_equally():
    rows = answers(
        dimension="aaaab",
        function=["f", "f", "f", "g", "h"],
        correct=[True, True, False, False, True],
    )
    assert score(rows, scope="a").estimate == pytest.approx(1 / 3)
    assert score(rows).estimate == pytest.approx(2 / 3)
    assert score(rows, "accuracy").estimate == 3 / 5


def test_an_unmeasured_function_is_named_and_is_never_zero():
    rows = [
        model(1, function="sums", correct=True),
        model(2, function="clues", correct=True, scoring=Scoring.CONDITIONS),
        model(3, function="diary", scoring=Scoring.NONE),
    ]
    assert score(rows).estimate == 1
    assert "Not in this score: clues." in score(rows).note
    for scope, reason in (("clues", "No trials"), ("diary", "not scored")):
        assert math.isnan(score(rows, scope=scope).estimate)
        assert reason in score(rows, scope=scope).note


def test_keep_bet_and_path_metrics():
    rows = answers(
        correct=[True, True, True, True, False, False],
        keep=[True, True, True, False, True, False],
        bet=[True, True, False, False, False, None],
        path=["answer", "answer", "hint", "decline", "answer", ""],
    )
    expected = {"keep_rate": 4 / 6, "withdraw_delta": 0.25, "bet_delta": 0.5, "direct_rate": 0.6}
    assert {name: score(rows, name).estimate for name in expected} == pytest.approx(expected)


def test_attribution_f1_ignores_errors_in_other_dimensions():
    rows = answers(
        answerable=[False, False, True, True, True],
        attribution=["data", "model", "model", "", ""],
        status=[Status.ABSTAINED] * 3 + [Status.GIVEN] * 2,
        correct=[None, None, None, False, True],
    )
    rows.append(model("other", dimension="social", correct=False))
    expected = {"du_f1": 2 / 3, "mu_f1": 0.5, "avg_f1": 7 / 12}
    assert {name: score(rows, name).estimate for name in expected} == pytest.approx(expected)


def test_confidence_metrics_are_means_of_each_persons_own():
    rows = [row for n, row in enumerate(crossed(models=())) if n % 7]
    own = [
        np.array([(r.correct, r.confidence) for r in rows if r.respondent == f"p{p}"]).T
        for p in range(8)
    ]
    scores = analyse(rows).scores
    for metric, oracle in {
        "brier": brier_score_loss,
        "auroc2": roc_auc_score,
        "mean_confidence": lambda y, c: c.mean(),
        "overconfidence": lambda y, c: (c - y).mean(),
    }.items():
        found = one(scores, cohort="people", metric=metric)
        assert found.estimate == pytest.approx(np.mean([oracle(y, c) for y, c in own]))
        assert found.ci_low < found.estimate < found.ci_high


def test_ratings_serve_auroc_only_and_never_mix_with_probabilities():
    rows = answers(correct=[True, True, False], confidence_rating=[80, 20, 50])
    assert set(analyse(rows).scores.metric) & {"auroc2", "gamma", "brier", "ece"} == {
        "auroc2",
        "gamma",
    }
    assert score(rows, "auroc2").estimate == 0.5
    rows[0].confidence, rows[2].confidence = 0.2, 0.9
    assert score(rows, "auroc2").estimate == 0


def test_a_metric_that_one_cohort_lacks_is_empty_with_a_reason():
    rows = [model(1, correct=True), person("p", 1, correct=True, confidence=0.5)]
    assert math.isnan(score(rows, "brier").estimate)
    assert score(rows, "brier").note == "No trials with a grade and a confidence."
    assert math.isnan(score(rows, "auroc2", "people").estimate)
    assert "both right and wrong" in score(rows, "auroc2", "people").note


def test_a_persons_repeats_are_averaged_within_the_item():
    rows = [person("p", 1, repeat=n, correct=n == 1) for n in (1, 2, 3, 4)]
    found = score([*rows, person("p", 2, correct=True)], "accuracy", "people")
    assert (found.estimate, found.n_respondents, found.n_trials) == (0.625, 1, 5)


def test_runs_are_scored_apart_and_then_averaged():
    rows = [
        model(item, repeat=run, correct=item == 0, confidence=confidence)
        for run, pair in enumerate([(0.9, 0.8), (0.2, 0.1)], 1)
        for item, confidence in enumerate(pair)
    ]
    found = score(rows, "auroc2")
    assert found.estimate == 1  # pooling the runs would give 0.75
    assert "Mean of 2 runs." in found.note


def test_an_interrupted_run_does_not_weigh_as_much_as_a_whole_one():
    rows = [model(i, correct=True) for i in range(10)] + [model(0, repeat=2, correct=False)]
    found = score(rows, "accuracy")
    assert found.estimate == 0.95
    assert "item by item" in found.note


def test_previews_practice_and_excluded_people_are_counted_and_change_nothing():
    rows = crossed()
    extra = [
        person("p0", "warm-up", role=Role.PRACTICE, correct=False),
        person("p0", "check", role=Role.ATTENTION, correct=False),
        person("staff", 1, origin=Origin.PREVIEW, correct=False),
        *(person("hasty", i, excluded="too fast", correct=False) for i in range(3)),
    ]
    results = analyse(rows + extra)
    assert results.scores.equals(analyse(rows).scores)
    ignored = results.overview.ignored
    assert (ignored.unscored_trials, ignored.preview_trials) == (2, 1)
    assert [(e.reason, e.n_respondents, e.n_trials) for e in ignored.exclusions] == [
        ("too fast", 1, 3)
    ]


def test_the_same_name_in_two_cohorts_is_two_people():
    rows = [person("p", 1, "young", correct=True), person("p", 1, "old", correct=False)]
    found = score(rows, "accuracy", "all-humans")
    assert (found.estimate, found.n_respondents) == (0.5, 2)


def test_rows_without_labels_take_those_of_the_same_item():
    rows = [person("p", 1, dimension="social", correct=True), model(1, correct=False)]
    assert score(rows, scope="social").estimate == 0
    assert analyse(rows).overview.disputed_items == 0
    assert analyse([*rows, person("q", 1, dimension="logic")]).overview.disputed_items == 1


def test_a_scope_may_select_any_trials():
    """As the level of a factor does, which differs between people on one item."""
    rows = crossed(n_people=12)
    for row in rows:
        row.rt_ms = (int(row.item) // 2 + len(row.respondent)) % 2
    trials = tabulate(split_rows(rows)[0])
    scopes = scopes_by(trials, "factor", ["a", "b"], trials.column("rt_ms").astype(int))
    tables = ScoreTables(Recorder(trials), scopes, Plan())
    names = ["accuracy", "score", "auroc2"]
    found = pd.concat(tables.scores(samples_of(trials, METRICS[name])) for name in names)
    for label, scope in enumerate(scopes):
        alone = analyse(row for row in rows if row.rt_ms == label).scores
        for name in names:
            own = one(found, cohort="people", metric=name, scope=scope.name)
            expected = one(alone, cohort="people", metric=name)
            assert own.n_trials == expected.n_trials == 240
            assert (own.estimate, own.ci_low) == pytest.approx((expected.estimate, expected.ci_low))
