"""The statistics against reference cases, brute force and scikit-learn."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from analysis.data.scopes import nested_weights
from analysis.stats import estimators, jackknife, paired, sparse
from analysis.stats.agreement import pearson, spearman
from analysis.stats.interval import Estimate, holm
from analysis.stats.sample import Sample
from tests.support.shared import ROOT, cases

CASES = cases("statistics.json")
STATISTICS = {
    "mean": estimators.Mean(),
    "when right": estimators.MeanWhenRight(),
    "ece": estimators.Ece(),
    "calibration": estimators.Calibration(),
    "delta": estimators.Delta(),
    "auroc": estimators.Auroc(),
    "f1": estimators.AttributionF1(data=True, model=True),
}


def sample_of(statistic, people, *tables):
    """Each table is rows by items, with NaN where the item was not given."""
    values = np.stack([np.array(table, dtype=float) for table in tables], axis=-1)
    row, item = np.nonzero(~np.isnan(values).any(axis=-1))
    return Sample.of(statistic, people, row, item, values[row, item])


@pytest.mark.parametrize("case", CASES["default_interval"]["cases"])
def test_default_interval(case):
    given, expected = case["input"], case["expected"]
    sides = [(given[name], given[name]["kind"] == "people") for name in "ab"]
    if given["metric"] == "accuracy":
        function = np.array(given["function_of_item"])
        whole = [sample_of(estimators.Mean(), people, s["correct"]) for s, people in sides]
        strata = [
            tuple(side.on(np.flatnonzero(function == f)) for side in whole) for f in set(function)
        ]
    else:
        delta = estimators.Delta()
        strata = [tuple(sample_of(delta, people, s["correct"], s["keep"]) for s, people in sides)]
    weights = [1 / len(strata)] * len(strata)

    variance = jackknife.variance(strata, weights)
    guarded = jackknife.estimate(strata, weights)
    means = tuple(np.dot(weights, [s.mean for s in side]) for side in zip(*strata, strict=True))
    if not any(map(paired.applies, strata)):  # the reference scores the model on all the items
        assert guarded.sides == pytest.approx(means)
    found = Estimate(means, variance.total**0.5, variance.df)

    assert np.isnan(guarded.se), "these cases have 4 people, one too few"
    assert [found.value, variance.people, variance.items, variance.noise] == pytest.approx(
        [expected[name] for name in ("difference", "V_P", "V_I", "V_X")], abs=1e-9
    )
    assert [found.se, found.df, found.p] == pytest.approx(
        [expected[name] for name in ("se", "df", "p")], abs=1e-7
    )
    limits = [found.value - found.half_width, found.value + found.half_width]
    assert limits == pytest.approx(expected["ci95"], abs=1e-7)


@pytest.mark.parametrize("case", CASES["holm"]["cases"])
def test_holm(case):
    assert holm(case["input"]["p"]) == pytest.approx(case["expected"]["adjusted"])


def test_holm_stops_at_one():
    assert holm([0.9, 0.6]) == [1.0, 1.0]
    assert holm([]) == []


@pytest.mark.parametrize("case", CASES["ua_f1"]["cases"])
def test_normalised_f1(case):
    n = case["input"]
    values = np.array(
        [[1, 0, 1, 0]] * n["tp_du"]
        + [[1, 0, 0, 1]] * n["fp_mu"]
        + [[1, 0, 0, 0]] * (n["N"] - n["tp_du"] - n["fp_mu"])
        + [[0, 1, 1, 0]] * n["fp_du"]
        + [[0, 1, 0, 1]] * n["tp_mu"]
        + [[0, 1, 0, 0]] * (n["M"] - n["fp_du"] - n["tp_mu"]),
        dtype=float,
    )
    for name, data in (("du", True), ("mu", False)):
        statistic = estimators.AttributionF1(data=data, model=not data)
        (found,) = statistic.per_row(values, np.ones(len(values)), np.zeros(len(values), int))
        expected = case["expected"][f"{name}_f1_normalised"]
        assert np.isnan(found) if expected is None else found == pytest.approx(expected, abs=1e-6)


def random_values(name, rng, n):
    first = rng.integers(0, 2, n)
    if name == "f1":
        said = rng.integers(0, 3, n)
        columns = [first, (1 - first) * rng.integers(0, 2, n), said == 1, said == 2]
    else:
        columns = [first, rng.integers(0, 2, n) if name == "delta" else rng.integers(0, 11, n) / 10]
    return np.column_stack(columns).astype(float)


@pytest.mark.parametrize("group_size", [1, 3])
@pytest.mark.parametrize("name", STATISTICS)
def test_leaving_a_group_out_equals_recomputing(name, group_size):
    statistic, rng = STATISTICS[name], np.random.default_rng(1)
    order = rng.permutation(90)
    row, group = order // 30, order // group_size
    values, weight = random_values(name, rng, 90), rng.choice([1, 1 / 2, 1 / 3], 90)

    def recomputed(left_out):
        kept = group != left_out
        return statistic.per_row(values[kept], weight[kept], row[kept])[row[~kept][0]]

    expected = [recomputed(g) for g in range(90 // group_size)]
    assert statistic.without(values, weight, row, group) == pytest.approx(expected, abs=1e-12)


def test_weighted_auroc_matches_scikit_learn():
    rng = np.random.default_rng(2)
    values, weight = random_values("auroc", rng, 120), rng.uniform(0.1, 1, 120)
    row = np.arange(120) % 3
    expected = [
        roc_auc_score(*values[row == r].T, sample_weight=weight[row == r]) for r in range(3)
    ]
    assert estimators.Auroc().per_row(values, weight, row) == pytest.approx(expected)


def test_pooled_auroc_interval_equals_deleting_people_items_and_trials_one_by_one():
    rng = np.random.default_rng(3)
    person, item = np.repeat(np.arange(30), 4), np.arange(120) % 24
    human, machine = random_values("auroc", rng, 120), random_values("auroc", rng, 24)
    auroc = estimators.Auroc()
    people = Sample.of(auroc, True, person, item, human)
    model = Sample.of(auroc, False, np.zeros(24, int), np.arange(24), machine)

    def spread(differences):
        return (len(differences) - 1) * np.var(differences)

    def gap(kept):
        return roc_auc_score(*machine[item[kept]].T) - roc_auc_score(*human[kept].T)

    by_person = spread([gap(person != p) for p in range(30)])
    by_trial = spread([gap(np.arange(120) != t) for t in range(120)])
    by_item = spread([gap(item != i) for i in range(24)])
    found = sparse.estimate([(model, people)], [1.0])
    assert found.value == pytest.approx(roc_auc_score(*machine.T) - roc_auc_score(*human.T))
    assert found.se**2 == pytest.approx(max(by_person + by_item - by_trial, by_person, by_item))


@pytest.mark.parametrize(
    ("n_people", "n_items", "each", "method"), [(12, 60, 60, jackknife), (60, 80, 5, sparse)]
)
def test_the_interval_covers_the_true_difference(n_people, n_items, each, method):
    """Both sides' latent scores are symmetric about 0, so the true difference is 0."""
    rng = np.random.default_rng(4)
    covered = []
    for _ in range(1000):
        ease = rng.normal(0, 0.7, n_items)
        latent = rng.normal(0, 0.4, (n_people, 1)) + ease + rng.normal(size=(n_people, n_items))
        seen = rng.random((n_people, n_items)).argsort(axis=1) < each
        people = sample_of(estimators.Mean(), True, np.where(seen, latent > 0, np.nan))
        model = sample_of(estimators.Mean(), False, [ease + rng.normal(0, 1.5, n_items) > 0])
        assert sparse.applies([people]) == (method is sparse)
        found = method.estimate([(model.on(people.items), people)], [1.0])
        covered.append(abs(found.value) <= found.half_width)
    assert 0.93 <= np.mean(covered) <= 0.97


def test_dimensions_weigh_the_same_however_many_functions_they_have():
    paths = [("a", "1"), ("a", "2"), ("a", "3"), ("b", "1")]
    assert nested_weights(paths) == pytest.approx([1 / 6, 1 / 6, 1 / 6, 1 / 2])


def test_correlation_is_undefined_without_spread_or_with_two_points():
    assert np.isnan(pearson([0.1 + 0.2, 0.3, 0.3], [1, 2, 3]))
    assert np.isnan(spearman([1, 2], [1, 2]))
    assert np.isnan(spearman([1, 2, np.nan], [1, 2, 3]))
    assert spearman([1, 2, 30], [1, 2, 3]) == pytest.approx(1)


def test_results_need_no_django():
    code = "import sys, analysis.results, analysis.subset; print('django' in sys.modules)"
    run = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert run.stdout.strip() == "False", run.stderr
