"""Ranking, consistency, calibration and the tests on scores, against libraries and brute force."""

import math

import numpy as np
import pytest
from scipy.stats import binom, studentized_range, ttest_ind
from sklearn.metrics import brier_score_loss, cohen_kappa_score
from statsmodels.stats.oneway import anova_oneway
from statsmodels.stats.weightstats import ttost_ind

from analysis.stats.agreement import ErrorConsistency, error_consistency, with_runs
from analysis.stats.calibration import decompose, ece_noise_floor
from analysis.stats.estimators import Ece, FreeReport, Mean
from analysis.stats.interval import tost, verdict
from analysis.stats.person_scores import crawford_howell, games_howell, range_p, welch_anova
from analysis.stats.ranking import Aurc, ExcessAurc, Gamma, risk_coverage
from analysis.stats.sample import Sample


@pytest.mark.parametrize("levels", [2, 7, 10_000])
@pytest.mark.parametrize("items_in_group", [1, 4])
@pytest.mark.parametrize("statistic", [Gamma(), Aurc(), ExcessAurc()], ids=type)
def test_leaving_items_out_equals_recomputing(statistic, items_in_group, levels):
    rng = np.random.default_rng(levels)
    cell = rng.permutation(np.repeat(np.arange(60), rng.integers(1, 4, 60)))
    weight, row, group = 1 / np.bincount(cell)[cell], cell // 20, cell // items_in_group
    values = np.column_stack([rng.integers(0, n, len(cell)) for n in (2, levels)]).astype(float)
    expected = [
        statistic.per_row(values[kept], weight[kept], row[kept])[row[~kept][0]]
        for kept in (group != g for g in range(group.max() + 1))
    ]
    assert statistic.without(values, weight, row, group) == pytest.approx(expected, abs=1e-9)


def test_a_large_run_with_continuous_confidence_matches_sorting():
    rng = np.random.default_rng(0)
    n = 14_381
    confidence = rng.random(n)
    right = rng.random(n) < confidence
    values, row = np.column_stack([right, confidence]), np.zeros(n, int)
    found = Aurc().without(values, np.ones(n), row, np.arange(n))
    for trial in (0, confidence.argmax(), confidence.argmin()):
        kept = np.delete(values, trial, 0)
        risk = (1 - kept[np.argsort(-kept[:, 1]), 0]).cumsum() / np.arange(1, n)
        assert found[trial] == pytest.approx(risk.mean(), abs=1e-12)
        assert risk_coverage(*kept.T)[1] == pytest.approx(risk)


def test_gamma_matches_counting_pairs():
    rng = np.random.default_rng(1)
    right, confidence, weight = rng.random(80) < 0.6, rng.integers(0, 5, 80), rng.random(80)
    order = np.sign(confidence[right, None] - confidence[~right])
    pairs = np.outer(weight[right], weight[~right])
    found = Gamma().per_row(np.column_stack([right, confidence]) * 1.0, weight, np.zeros(80, int))
    assert found.item() == pytest.approx((order * pairs).sum() / (abs(order) * pairs).sum())


def test_a_figure_that_hangs_on_one_trial_is_not_firm():
    values = np.array([[1, 0], [1, 0], [0, 0], [0, 0], [1, 1]], dtype=float)
    for statistic in (Gamma(), FreeReport("free_accuracy")):
        sample = Sample.of(statistic, True, np.zeros(5, int), np.arange(5), values)
        assert (sample.mean, sample.firm.any()) == (1, False)


def test_consistency_with_a_model_is_the_mean_kappa_over_its_runs_on_shared_items():
    rng = np.random.default_rng(2)
    people, runs = rng.integers(0, 2, (3, 30)), rng.integers(0, 2, (2, 30))
    seen = np.arange(30) >= np.array([[2], [5]])

    def sample(table, given):
        return Sample.of(Mean(), True, *np.nonzero(given), table[given][:, None] * 1.0)

    sides = sample(people, people >= 0), sample(runs, seen)
    pairs = [[(own[s], run[s]) for run, s in zip(runs, seen, strict=True)] for own in people]
    kappas = [[cohen_kappa_score(*pair) for pair in own] for own in pairs]
    highest = [[error_consistency(*pair).kappa_max for pair in own] for own in pairs]
    assert with_runs(*sides).scores == pytest.approx(np.mean(kappas, axis=1))
    bound = with_runs(*sides).under(ErrorConsistency(maximum=True))
    assert bound.scores == pytest.approx(np.mean(highest, axis=1))
    assert "always right" in error_consistency([1, 1], [1, 1]).note
    assert "no shared" in error_consistency([], []).note


def test_the_weighted_decomposition_adds_up_to_scikit_learns_brier_score():
    rng = np.random.default_rng(3)
    right, confidence, weight = rng.integers(0, 2, 200), rng.random(200), rng.random(200)
    parts = decompose(right, confidence, weight)
    assert parts.reliability - parts.resolution + parts.uncertainty + parts.within_bin == (
        pytest.approx(brier_score_loss(right, confidence, sample_weight=weight))
    )
    assert decompose([], []) is None


@pytest.mark.parametrize("n", [1, 7, 60, 5000])
@pytest.mark.parametrize("confidence", [0.004, 0.3, 0.5, 0.97, 0.999])
def test_the_noise_floor_of_one_confidence_is_a_binomials_mean_deviation(confidence, n):
    right = np.arange(n + 1)
    exact = binom.pmf(right, n, confidence) @ np.abs(right / n - confidence)
    assert ece_noise_floor([confidence] * n) == pytest.approx(exact, abs=1e-11)


def test_the_noise_floor_matches_drawing_every_trial():
    rng = np.random.default_rng(4)
    confidence = np.append(rng.random(150), [0, 0.7, 1])
    row, tiled = np.repeat(np.arange(2000), 153), np.tile(confidence, 2000)
    values = np.column_stack([rng.random(len(row)) < tiled, tiled])
    drawn = Ece().per_row(values, np.ones(len(row)), row).mean()
    assert ece_noise_floor(confidence) == pytest.approx(drawn, abs=0.003)
    assert ece_noise_floor(confidence) == ece_noise_floor(confidence[::-1])
    assert ece_noise_floor([0, 1, 1]) == 0
    assert math.isnan(ece_noise_floor([]))


def test_welch_and_tost_match_statsmodels():
    rng = np.random.default_rng(5)
    groups = {name: rng.normal(0.6, n / 100, n) for name, n in zip("abc", (6, 9, 14), strict=True)}
    found, expected = welch_anova(groups), anova_oneway(list(groups.values()))
    assert [found.f, found.p] == pytest.approx([expected.statistic, expected.pvalue])
    a, b = groups["a"], groups["b"]
    (pair,) = games_howell({"a": [*a, math.nan], "b": b})
    assert pair.p == pytest.approx(ttest_ind(a, b, equal_var=False).pvalue)
    expected_p = ttost_ind(a, b, -0.1, 0.1, usevar="unequal")[0]
    assert tost(pair.difference, pair.se, pair.df, 0.1) == pytest.approx(expected_p)


def test_groups_that_cannot_be_tested_say_why():
    assert "2 groups" in welch_anova({"a": [1, 2]}).note
    assert "b has fewer" in welch_anova({"a": [1, 2], "b": [1]}).note
    assert "everyone in b" in welch_anova({"a": [1, 2], "b": [1, 1]}).note
    pairs = games_howell({"a": [1, 1], "b": [2, 2], "c": []})
    assert all(math.isnan(pair.p) and pair.note for pair in pairs)


@pytest.mark.parametrize(
    ("difference", "p", "p_equivalence", "expected"),
    [
        (0.1, 0.01, 0.9, "higher"),
        (-0.1, 0.01, math.nan, "lower"),
        (0.0, 0.9, 0.01, "equivalent"),
        (0.01, 0.01, 0.01, "different, but within the margin"),
        (0.0, 0.9, tost(0.0, 0.01, 20, None), "inconclusive"),
        (0.3, math.nan, tost(0.3, math.nan, math.nan, 0.5), "inconclusive"),
        (math.nan, math.nan, math.nan, None),
    ],
)
def test_verdicts(difference, p, p_equivalence, expected):
    assert verdict(difference, p, p_equivalence) == expected


def test_scores_near_ceiling_are_compared_as_logits():
    right = np.array([90, 93, 95, 96, 98, 100])
    logits = np.log((right + 0.5) / (100.5 - right))
    found = crawford_howell(0.9, right / 100, n_items=100)
    assert found.transformed
    assert found.p == pytest.approx(ttest_ind(logits[:1], logits).pvalue)
    assert not crawford_howell(0.5, right / 200, n_items=200).transformed


@pytest.mark.parametrize("n", [5, 40, 2000])
@pytest.mark.parametrize("z", [-500, -8, -3, 0, 3, 8, 500])
def test_a_percentile_has_limits_however_far_out(z, n):
    people = np.linspace(-1.7, 1.7, n)
    found = crawford_howell(z, people)
    assert 0 <= found.ci_low <= found.ci_high <= 100
    assert (found.ci_low > 50, found.ci_high < 50) == (z > 0, z < 0)


def test_a_percentile_needs_people_who_differ():
    assert "5 people" in crawford_howell(0.5, [0.4, 0.5, 0.6, 0.7, math.nan]).note
    assert "same score" in crawford_howell(0.5, [0.3] * 6).note
    assert "undefined" in crawford_howell(math.nan, range(6)).note


@pytest.mark.parametrize("k", [2, 3, 12])
@pytest.mark.parametrize("df", [1, 4.5, 22, 900])
def test_the_studentized_range(k, df):
    for q in (0.3, 3.5, 9):
        assert range_p(q, k, df) == pytest.approx(studentized_range.sf(q, k, df), abs=1e-10)
