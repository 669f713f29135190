"""Meta-d': its guards, its counts, and recovery of a known observer."""

import math

import numpy as np
import pytest

from analysis.stats import meta_d


def fit_trials(stimulus, response, confidence):
    values = np.column_stack([stimulus, response, confidence]).astype(float)
    return meta_d.fit(meta_d.count_trials(values, np.ones(len(values))))


def observer(n, seed=0, d_prime=1.5, noise=0.0):
    """Without noise, confidence uses all the evidence that the choice did: M-ratio is 1."""
    rng = np.random.default_rng(seed)
    stimulus = rng.integers(0, 2, n)
    evidence = rng.normal(d_prime * (stimulus - 0.5)) - 0.2
    return stimulus, evidence > 0, np.abs(evidence) + noise * rng.normal(size=n)


def test_an_ideal_observer_has_a_ratio_of_one_and_a_noisy_one_less():
    ideal = fit_trials(*observer(50_000))
    assert [ideal.d_prime, ideal.criterion, ideal.m_ratio] == pytest.approx([1.5, 0.2, 1], abs=0.04)
    assert ideal.note == ""
    assert 0.2 < fit_trials(*observer(50_000, noise=1)).m_ratio < 0.7


def test_reversed_confidence_keeps_its_negative_estimate_and_few_trials_warn():
    stimulus, response, confidence = observer(300)
    fit = fit_trials(stimulus, response, -confidence)
    assert fit.meta_d < -0.5
    assert "Under 400" in fit.note


@pytest.mark.parametrize(
    ("counts", "reason"),
    [
        ([[20, 15, 9, 5], [5, 10, 15, 20]], "100 trials"),
        ([[60, 40, 20, 10], [0, 0, 0, 0]], "both classes"),
        ([[60, 0, 0, 20], [20, 0, 0, 60]], "varies"),
        ([[60, 20], [20, 60]], "varies"),
        ([[60, 40, 4, 1], [1, 3, 40, 60]], "10 errors"),
        ([[30, 25, 25, 20], [20, 25, 25, 30]], "at least 0.5"),
        ([[10, 20, 40, 60], [60, 40, 20, 10]], "at least 0.5"),
        ([[9e6, 0, 3e6, 0], [0, 3e6, 0, 9e6]], "did not settle"),
    ],
)
def test_guards(counts, reason):
    fit = meta_d.fit(counts)
    assert math.isnan(fit.m_ratio)
    assert reason in fit.note


def test_no_trials_are_undefined_and_a_misshapen_table_is_refused():
    assert "100 trials" in fit_trials([], [], []).note
    with pytest.raises(ValueError, match="two lines"):
        meta_d.fit([[1, 2, 3], [1, 2, 3]])


def test_counts_run_from_sure_of_the_first_class_to_sure_of_the_second():
    values = np.array([[0, 0, 9], [0, 0, 9], [0, 1, 2], [1, 0, 2], [1, 1, 9]], dtype=float)
    assert meta_d.count_trials(values, np.ones(5)).tolist() == [[2, 0, 1, 0], [0, 1, 0, 1]]


@pytest.mark.parametrize(
    ("confidence", "sizes"),
    [
        (np.arange(100), [25, 25, 25, 25]),
        (np.append(np.arange(10), [99] * 90), [10, 90]),
        (np.arange(60) % 6, [10] * 6),
    ],
)
def test_levels_are_quartiles_that_keep_ties_together_or_the_ratings_given(confidence, sizes):
    levels = meta_d.confidence_levels(confidence, np.ones(len(confidence)))
    assert np.bincount(levels).tolist() == sizes


def test_leaving_a_trial_out_equals_refitting_and_an_undefined_row_has_no_support():
    stimulus, response, confidence = observer(190)
    values = np.column_stack([stimulus, response, np.digitize(confidence, [0.5, 1.2])]) * 1.0
    row, weight, statistic = (np.arange(190) < 40).astype(int), np.ones(190), meta_d.MRatio()
    found = statistic.without(values, weight, row, np.arange(190))
    expected = [fit_trials(*np.delete(values[40:], t, 0).T).m_ratio for t in range(150)]
    assert np.isnan(found[:40]).all()
    assert found[40:] == pytest.approx(expected)
    errors = (stimulus != response)[40:].sum()
    assert statistic.support(values, weight, row).tolist() == [errors, 0]
