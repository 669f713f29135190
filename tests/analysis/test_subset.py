from collections import Counter

import numpy as np
import pytest
from scipy import stats

from analysis.subset import Candidate, choose_subset, item_scores
from items.spec import Scoring
from studies.trial_table.values import Status
from tablefiles.errors import InputError
from tests.analysis.made_up import model, person


def bank(**sizes):
    return [Candidate(f"{name}-{i}", "d", name) for name, n in sizes.items() for i in range(n)]


def answers(candidates, n_models, spread=0.6):
    rng = np.random.default_rng(0)
    ease = rng.normal(size=len(candidates))
    ids = [candidate.id for candidate in candidates]
    return {
        f"m{m}": dict(zip(ids, 1.0 * (ease + skill > rng.normal(size=len(ids))), strict=True))
        for m, skill in enumerate(rng.normal(0, spread, n_models))
    }


def per_function(subset):
    return Counter(id.split("-")[0] for id in set(subset.item_ids))


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        (64, {"a": 30, "b": 20, "c": 10, "d": 4}),
        (34, {"a": 10, "b": 10, "c": 10, "d": 4}),
        (8, {"a": 2, "b": 2, "c": 2, "d": 2}),
        (524, {"a": 300, "b": 200, "c": 20, "d": 4}),
    ],
)
def test_functions_get_ten_items_if_possible_and_the_rest_in_proportion(size, expected):
    candidates = bank(a=300, b=200, c=20, d=4)
    subset = choose_subset(candidates, answers(candidates, 2), size)
    assert len(subset.item_ids) == size
    assert per_function(subset) == expected


def test_without_scores_functions_are_sampled_evenly():
    subset = choose_subset(bank(a=300, b=40, c=5), {"other": {"elsewhere": 1.0}}, 65)
    assert per_function(subset) == {"a": 30, "b": 30, "c": 5}
    assert (subset.pearson, subset.held_out_pearson, subset.n_models) == (None, None, 0)
    assert "No model has scores" in subset.summary()


def test_every_level_of_difficulty_is_drawn():
    scores = {"m": {f"a-{i}": i / 100 for i in range(100)}}
    subset = choose_subset(bank(a=100), scores, 10)
    assert [int(id[2:]) // 10 for id in subset.item_ids] == list(range(10))
    assert "at least 3 models" in subset.summary()


def test_the_correlations_are_those_of_the_chosen_items():
    candidates = bank(a=150, b=50)
    scores = answers(candidates, 8)
    subset = choose_subset(candidates, scores, 30)

    def composites(ids):
        return [
            np.mean([np.mean([own[i] for i in ids if i[0] == name]) for name in "ab"]).round(12)
            for own in scores.values()
        ]

    full, part = composites([c.id for c in candidates]), composites(subset.item_ids)
    assert subset.pearson == pytest.approx(stats.pearsonr(full, part).statistic)
    assert subset.spearman == pytest.approx(stats.spearmanr(full, part).statistic)
    assert subset.held_out_pearson > 0.7
    assert f"r = {subset.held_out_pearson:.3f}" in subset.summary()


def test_held_out_models_expose_a_correlation_that_is_only_selection():
    candidates = bank(a=1000)
    subset = choose_subset(candidates, answers(candidates, 12, spread=0), 10)
    assert subset.pearson > 0.7
    assert subset.held_out_pearson < 0.5


def test_three_models_are_too_few_to_hold_one_out():
    candidates = bank(a=50)
    subset = choose_subset(candidates, answers(candidates, 3), 10)
    assert subset.pearson > 0.9
    assert subset.held_out_pearson is subset.held_out_spearman is None
    assert "at least 4 models" in subset.summary()


def test_models_that_do_not_differ_have_no_correlation():
    candidates = bank(a=20)
    subset = choose_subset(candidates, {m: {c.id: 1.0 for c in candidates} for m in "wxyz"}, 10)
    assert subset.pearson is None
    assert "do not differ" in subset.summary()


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_partial_models_and_unscored_functions():
    scores = answers(bank(a=60), 4) | {"brief": {"a-1": 1.0}}
    subset = choose_subset(bank(a=60, b=60), scores, 20)
    assert per_function(subset) == {"a": 10, "b": 10}
    assert subset.n_models == 4
    assert subset.held_out_pearson is not None
    assert "lack of model scores: b." in subset.summary()
    assert "under half of the items: brief." in subset.summary()


def test_the_seed_decides_and_the_order_of_the_input_does_not():
    candidates = bank(a=40, b=40)
    scores = answers(candidates, 3)
    first = choose_subset(candidates, scores, 20)
    again = choose_subset(candidates[::-1], dict(reversed(scores.items())), 20)
    assert again.item_ids == first.item_ids[::-1]
    assert choose_subset(candidates, scores, 20, seed=1).item_ids != first.item_ids


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((bank(a=3), {}, 4), "4 cannot be drawn from 3 items"),
        ((bank(a=3), {}, 0), "at least 1 item"),
        ((bank(a=3), {}, 1, -1), "seed"),
        ((bank(a=1) * 2, {}, 1), "more than once: a-0"),
        ((bank(a=3), {"m": {"a-0": 80}}, 1), "outside 0 to 1"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        choose_subset(*arguments)


def test_item_scores_follow_each_items_rule():
    rows = [
        model("sum", correct=True),
        model("sum", repeat=2, status=Status.UNPARSED),
        model("ungraded"),
        model("solved", scoring=Scoring.CONDITIONS, correct=True, conditions_f1=0.8),
        model("failed", scoring=Scoring.CONDITIONS, correct=False, conditions_f1=0.8),
        model("sure", scoring=Scoring.CALIBRATION, correct=True, confidence=0.3),
        model("rated", scoring=Scoring.RATING, rating=2),
        model("known", scoring=Scoring.BOUNDARY, correct=False, can_solve=False),
        *(model("taste", scoring=Scoring.CONSISTENCY, repeat=n, answer="AB"[n]) for n in (0, 1)),
        person("p", "sum", correct=True),
    ]
    assert item_scores(rows) == {
        "model": {"sum": 0.5, "solved": 0.8, "sure": 1, "rated": 0.25, "known": 1, "taste": 0.5}
    }
    assert item_scores([]) == {}
