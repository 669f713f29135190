"""Samples that are worked out together get the terms that each has by the plain definitions."""

import numpy as np
import pytest

from analysis.stats import estimators, ranking
from analysis.stats.calibration import brier_part, ece_floor
from analysis.stats.meta_d import MRatio
from analysis.stats.paired import Gaps
from analysis.stats.sample import Sample, work_out
from analysis.stats.sample.tally import Tally, tallied

STATISTICS = [
    estimators.Mean(),
    estimators.Ece(),
    estimators.Calibration(),
    estimators.Auroc(),
    ranking.Gamma(),
    ranking.ExcessAurc(),
    brier_part("within_bin"),
    ece_floor(),
]
FAMILIES = np.arange(60) // 3 * 3


def drawn(seed, statistic, people, family, rows=None, answered=None):
    """Some have gaps, several runs or repeats of an item. Their ids overlap."""
    rng = np.random.default_rng(seed)
    rows = rows or (rng.integers(2, 9) if people else 1 + (seed % 4 == 3 and family is not None))
    items = rng.choice(60, rng.integers(12, 40), replace=False)
    row, item = (each.ravel() for each in np.meshgrid(np.arange(rows), items))
    copies = rng.random(len(row)) < (answered or rng.choice([1, 0.8]))
    copies = copies * rng.integers(1, 3 if family is not None else 2, len(row))
    row, item = row.repeat(copies), item.repeat(copies)
    values = np.column_stack([rng.random(len(row)) < 0.6, rng.random(len(row)).round(1)])
    return Sample.of(statistic, people, row, item, values, family=family)


def score(sample, chosen):
    own = sample.values[chosen], sample.weight[chosen], 0 * sample.row[chosen]
    return sample.statistic.per_row(*own)[0]


def assert_same_terms(together, alone):
    work_out(together, jackknife=True)
    for one, other in zip(together, alone, strict=True):
        for name in ("scores", "effects", "noise", "mean", "n_units", "n_stranded", "median_items"):
            expected = pytest.approx(getattr(other, name), abs=1e-11, nan_ok=True)
            assert getattr(one, name) == expected


@pytest.mark.parametrize("family", [None, FAMILIES], ids=["items", "families"])
@pytest.mark.parametrize("people", [True, False])
@pytest.mark.parametrize("statistic", STATISTICS[:6], ids=lambda each: type(each).__name__)
def test_a_samples_terms_do_not_depend_on_the_others(statistic, people, family):
    seeds = range(25 if people else 110)  # long enough for the shortcuts on long arrays
    assert_same_terms(*([drawn(s, statistic, people, family) for s in seeds] for _ in "ab"))


@pytest.mark.parametrize("statistic", STATISTICS[:6], ids=lambda each: type(each).__name__)
def test_nor_do_those_of_a_model_on_each_persons_items(statistic):
    def gaps(seed):
        people = drawn(seed, statistic, True, FAMILIES, rows=6, answered=0.7)
        model = drawn(seed, statistic, False, FAMILIES, rows=1 + seed % 2, answered=1)
        return Gaps(model.on_items_of(people), people.on_items_of(model))

    assert_same_terms(*([gaps(seed) for seed in range(8)] for _ in "ab"))


@pytest.mark.parametrize("statistic", STATISTICS, ids=lambda each: type(each).__name__)
def test_they_are_those_of_scoring_each_row_again_without_each_unit(statistic):
    samples = [drawn(seed, statistic, True, FAMILIES, rows=3, answered=1) for seed in range(3)]
    work_out(samples, jackknife=True)
    for sample in samples:
        rows, unit = [sample.row == row for row in sample.rows], FAMILIES[sample.item]
        assert sample.scores == pytest.approx([score(sample, own) for own in rows])
        u = np.array([[score(sample, own & (unit != u)) for u in sample.units] for own in rows])
        u -= u.mean(axis=1, keepdims=True)
        assert sample.effects == pytest.approx(u.mean(axis=0), abs=1e-11)
        assert sample.noise == pytest.approx(((u - u.mean(axis=0)) ** 2).sum(), abs=1e-11)


def one_run(seed, statistic, columns=2):
    """Some are always right, or have a single error, so that a figure is undefined without it."""
    rng = np.random.default_rng(seed)
    n = rng.integers(150, 900)
    right = rng.random(n) < [0.7, 0.3, 1, 1][seed % 4]
    right[0] &= seed % 4 != 3
    confidence = (0.7 * rng.random(n) + 0.3 * right).round(1 + seed % 2 * (n > 500))
    values = np.column_stack([right, confidence])
    if columns == 3:
        truth = rng.random(n) < 0.5
        values = np.column_stack([truth, truth == right, confidence.round(1)])
    return Sample(statistic, False, np.full(n, 3), np.arange(n) * 2, values)


TERMS = """
rows trials_per_row items_per_row scores firm n_rows n_scored n_firm n_items n_units effective_units
constant fewest_items mean_items median_items median_support mean squared_deviations effects
squared_effects noise n_stranded row item
"""


@pytest.mark.parametrize(
    "statistic",
    [*STATISTICS[:6], ranking.Aurc(), estimators.Delta(), estimators.Boundary(), MRatio()],
    ids=lambda each: type(each).__name__,
)
def test_counting_each_kind_of_trial_gives_the_terms_of_the_trials_themselves(statistic):
    plain = [one_run(seed, statistic, 2 + isinstance(statistic, MRatio)) for seed in range(8)]
    counted = [tallied(run) for run in plain]
    assert all(isinstance(run, Tally) for run in counted)
    for step in (2, 40):  # the second leaves too few trials to count
        plain += [run.take(np.arange(1, len(run), step)) for run in plain[:8]]
        counted += [run.take(np.arange(1, len(run), step)) for run in counted[:8]]
    for runs in (plain, counted):  # as when another model lacks a few items, and then more
        runs += [run.where(run.item % 22 > 0) for run in runs[:8]]
        runs += [run.where(run.item % 14 > 0).under(statistic) for run in runs[-8:]]
    work_out(counted, jackknife=True)
    for one, other in zip(counted, plain, strict=True):
        assert np.array_equal(one.values, other.values)
        for name in TERMS.split():
            expected = pytest.approx(getattr(other, name), abs=1e-9, nan_ok=True)
            assert getattr(one, name) == expected, name


@pytest.mark.parametrize("statistic", STATISTICS[6:], ids=["within_bin", "ece_floor"])
def test_it_gives_the_same_descriptive_figures_too(statistic):
    runs = [one_run(seed, statistic) for seed in range(8)]
    assert [tallied(run).mean for run in runs] == pytest.approx([r.mean for r in runs], abs=1e-11)


def test_runs_with_repeats_or_families_and_people_are_not_counted_so():
    run = one_run(0, estimators.Mean())
    row, item, values = run.row, run.item, run.values
    for sample in (
        Sample(run.statistic, True, row, item, values),
        Sample(run.statistic, False, row, item // 4, values),
        Sample(run.statistic, False, np.arange(len(row)) // 100, item, values),
        Sample(run.statistic, False, row, item, values, family=np.arange(2000) // 6 * 6),
    ):
        assert tallied(sample) is sample
