"""Planning: the reference designs, what a target needs, and variances from a pilot."""

from dataclasses import astuple, replace
from itertools import product

import numpy as np
import pytest
from scipy.stats import ttest_ind

from analysis.power.advice import advise
from analysis.power.design import ASSUMED, Goal, PowerDesign, Variances
from analysis.power.pilot import from_pilot
from analysis.power.precision import assumed, effect_between, items_needed, people_needed, precision
from analysis.results import analyse
from analysis.stats import jackknife
from analysis.stats.estimators import Mean
from analysis.stats.sample import Sample
from studies.trial_table.values import Origin
from tablefiles.errors import InputError
from tests.analysis.made_up import crossed, model, one, person

KNOWN = Variances(person=0.002, item=0.004, run=0.003, noise=0.005)


def additive(rng, design, variances, gap=0.0):
    """The runs' and the people's scores, by item, with exactly these variances."""
    of_person, item, run, noise = np.sqrt(astuple(variances))
    k = design.items
    runs = gap + rng.normal(0, item, k) + rng.normal(0, run, (design.runs, k))
    people = rng.normal(0, of_person, (design.people, 1)) + rng.normal(0, noise, (design.people, k))
    return runs + 0.5, people + 0.5


def pilot(design, variances=KNOWN):
    rng = np.random.default_rng(0)
    runs, people = additive(rng, design, variances)
    each = round(design.items_each)
    rows = [model(i, repeat=r + 1, score=score) for (r, i), score in np.ndenumerate(runs)]
    for p, scores in enumerate(people):
        rows += [person(f"p{p}", i, score=scores[i]) for i in rng.permutation(design.items)[:each]]
    return rows


def target_text(points, design=None, basis=None, goal=Goal.DIFFERENCE):
    return " ".join(advise(design or PowerDesign(), basis or assumed(), goal, points / 100).target)


@pytest.mark.parametrize(
    ("people", "items", "runs", "expected"),
    [
        (12, 153, 1, (8.9, 12.6, 13.1)),
        (100, 153, 1, (7.3, 10.4, 10.9)),
        (12, 153, 5, (7.5, 10.7, 11.1)),
        (36, 600, 1, (4.6, 6.5, 6.8)),
        (60, 1200, 1, (3.3, 4.7, 5.0)),
    ],
)
def test_the_reference_designs(people, items, runs, expected):
    found = precision(PowerDesign(people, items, runs), ASSUMED)
    assert tuple(round(100 * found.of(goal), 1) for goal in Goal) == (*expected[1:], expected[0])


def test_the_detectable_difference_is_detected_as_often_as_planned():
    design, rng = PowerDesign(people=12, items=60, runs=2), np.random.default_rng(0)
    gap = precision(design, ASSUMED).difference

    def p_value():
        sides = tuple(
            Sample(Mean(), people, *np.indices(side.shape).reshape(2, -1), side.reshape(-1, 1))
            for people, side in zip((False, True), additive(rng, design, ASSUMED, gap), strict=True)
        )
        return jackknife.estimate([sides], [1.0]).p

    assert np.mean([p_value() < 0.05 for _ in range(1000)]) == pytest.approx(0.8, abs=0.035)


def test_an_arm_has_its_share_of_the_people():
    advice = advise(PowerDesign(people=38, arms=3, comparisons=6), assumed(), Goal.DIFFERENCE, 0.11)
    assert ("Within one arm", "12", "153", "1", "8.9", "12.6", "13.1") in advice.table
    assert "35 people in each, or 105 in the group" in advice.target[-1]
    assert "not adjusted" in advice.findings[-2] and "among 21 effects" in advice.findings[-1]
    few = advise(PowerDesign(people=14, arms=3), assumed(), Goal.DIFFERENCE)
    assert "too few people for an interval, which takes 15" in few.findings[-1]


def test_effects_are_planned_for_the_family_that_the_report_adjusts():
    rng, arms = np.random.default_rng(0), "abc"
    rows = [
        row
        for (repeat, arm), item in product(enumerate(arms, 1), range(12))
        for row in (
            model(item, repeat=repeat, score=rng.random(), factor_arm=arm),
            *(person(f"{arm}{n}", item, score=rng.random(), factor_arm=arm) for n in range(5)),
        )
    ]
    effects = analyse(rows).effects.query(
        "metric == 'score' and versus == '' and cohort != 'all-humans'"
    )
    assert effects["p"].count() == PowerDesign(people=15, arms=3).effects == 6


def test_the_effect_between_two_arms_is_detected_as_often_as_planned():
    design, rng = PowerDesign(people=36, items=20, arms=3), np.random.default_rng(0)
    arm, effect = design.in_one_arm(), effect_between(design, ASSUMED)

    def p_value():
        first, second = (additive(rng, arm, ASSUMED)[1].mean(axis=1) for _ in range(2))
        return ttest_ind(first + effect, second).pvalue

    assert np.mean([6 * p_value() < 0.05 for _ in range(1000)]) == pytest.approx(0.8, abs=0.035)


def test_a_family_raises_what_is_detectable_and_leaves_the_interval():
    alone, family = (precision(PowerDesign(comparisons=n), ASSUMED) for n in (1, 54))
    assert family.half_width == alone.half_width
    assert family.difference == pytest.approx(0.191, abs=0.001)


@pytest.mark.parametrize("goal", Goal)
def test_the_numbers_needed_are_the_fewest_that_suffice(goal):
    design = PowerDesign(items=800, share=0.5)
    for name, needed, target in (("people", people_needed, 0.06), ("items", items_needed, 0.09)):
        start = design if name == "people" else PowerDesign(items=40)
        fewest = needed(start, ASSUMED, goal, target)
        short, enough = (
            precision(replace(start, **{name: n}), ASSUMED).of(goal) for n in (fewest - 1, fewest)
        )
        assert enough <= target < short


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        (15, "The plan is enough to detect a difference of 15 points: that takes 7 people."),
        (11, "you need 35 people"),
        (8, "the limit is 10.1 points. You need more items or more runs."),
        (5, "Only more items will help."),
        (0.05, "If you meant 5 points"),
        (0.05, "No study of a practical size"),
    ],
)
def test_a_target_says_what_it_takes(points, expected):
    assert expected in target_text(points)


@pytest.mark.parametrize("goal", Goal)
def test_every_design_offered_reaches_the_target(goal):
    table = advise(PowerDesign(), assumed(), goal, 0.05).table
    offered = [line[1:4] for line in table if line[0] == "Reaches the target"]
    assert len(offered) >= 2
    for counts in offered:
        design = PowerDesign(*(int(count.replace(",", "")) for count in counts))
        assert precision(design, ASSUMED).of(goal) <= 0.05


def test_unequal_weights_make_items_count_for_less():
    basis = assumed([("a", "small")] * 10 + [("b", "large")] * 90)
    assert "100 items count as 36" in basis.notes[1]
    assert basis.variances.item == pytest.approx(ASSUMED.item * 100 / 36)
    assert basis.variances.person == ASSUMED.person


@pytest.mark.parametrize(
    "design",
    [PowerDesign(300, 200, 3), PowerDesign(200, 200, 3, 0.25), PowerDesign(1000, 200, 3, 0.03)],
)
def test_a_pilot_recovers_known_variances(design):
    basis = from_pilot(pilot(design), "score")
    assert astuple(basis.variances) == pytest.approx(astuple(KNOWN), rel=0.25)
    assert (basis.items, basis.share) == (200, pytest.approx(design.share))


@pytest.mark.parametrize("metric", ["accuracy", "brier", "auroc2", "withdraw_delta"])
def test_planning_the_pilot_again_gives_its_own_interval(metric):
    rows = crossed(n_people=12, n_items=80)
    found = one(analyse(rows).comparisons, a="model", b="people", metric=metric)
    planned = precision(PowerDesign(12, 80), from_pilot(rows, metric).variances)
    assert planned.half_width == pytest.approx((found.ci_high - found.ci_low) / 2, rel=0.05)


def test_a_pilot_with_one_run_makes_no_claim_about_more_runs():
    design = PowerDesign(10, 30)
    basis = from_pilot(pilot(design), "score")
    assert basis.variances.run == 0
    assert "cannot show whether more runs" in target_text(2, design, basis)


def test_a_pilot_leaves_out_what_the_analysis_leaves_out():
    rows = crossed()
    others = [
        *(person("cheat", i, correct=True, excluded="too fast") for i in range(40)),
        *(person("bot", i, correct=False, origin=Origin.SIMULATED) for i in range(40)),
        *(model(i, "toy", correct=i < 5, origin=Origin.SIMULATED) for i in range(40)),
    ]
    assert from_pilot(rows + others, "accuracy") == from_pilot(rows, "accuracy")


def test_a_simulated_pilot_says_so():
    notes = from_pilot(crossed(origin=Origin.SIMULATED), "accuracy").notes
    assert any("simulated data" in note for note in notes)


@pytest.mark.parametrize(
    ("rows", "arguments", "message"),
    [
        ([], ["score"], "needs answers from a group of people"),
        (crossed(models=()), ["score"], "needs answers from a model"),
        (crossed(n_people=4), ["score"], "at least 5 people"),
        (crossed(), ["bet_delta"], "No shared items"),
        (crossed(), ["score", "modl"], "called “modl”. It has: model"),
        (crossed(), ["score", "", "nobody"], "called “nobody”"),
    ],
)
def test_a_pilot_that_cannot_serve_says_why(rows, arguments, message):
    with pytest.raises(InputError, match=message):
        from_pilot(rows, *arguments)
