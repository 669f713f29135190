"""Samples that are worked out together get the terms that each has by the plain definitions."""

import numpy as np
import pytest

from analysis.stats import estimators, ranking
from analysis.stats.calibration import brier_part, ece_floor
from analysis.stats.paired import Gaps
from analysis.stats.sample import Sample, work_out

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
