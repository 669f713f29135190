"""The reference cases of tests/cases/statistics.json that test_stats.py does not hold."""

import math
from dataclasses import asdict
from typing import get_args

import numpy as np
import pytest

from analysis.stats import meta_d
from analysis.stats.agreement import error_consistency
from analysis.stats.calibration import decompose
from analysis.stats.estimators import Auroc, Delta, FreeReport, FreeReportFigure, ScriptF1
from analysis.stats.interval import tost
from analysis.stats.person_scores import crawford_howell, games_howell, welch_anova
from analysis.stats.ranking import Aurc, ExcessAurc, Gamma, risk_coverage
from tests.support.shared import cases

CASES = cases("statistics.json")


def of_one(statistic, *columns):
    values = np.column_stack(columns).astype(float)
    return statistic.per_row(values, np.ones(len(values)), np.zeros(len(values), int)).item()


def fitted(given):
    assert given["pad"] == pytest.approx(1 / len(given["nR_S1"]))
    fit = meta_d.fit([given["nR_S1"], given["nR_S2"]])
    return asdict(fit) | {"m_ratio": fit.m_ratio}


def script_f1(n):
    kinds = [[1, 0, 1, 0], [1, 0, 0, 1], [1, 0, 0, 0], [0, 1, 1, 0], [0, 1, 0, 1], [0, 1, 0, 0]]
    flawed = [n["tp_du"], n["fp_mu"], n["N"] - n["tp_du"] - n["fp_mu"]]
    missed = [n["fp_du"], n["tp_mu"], n["M"] - n["fp_du"] - n["tp_mu"]]
    values = np.repeat(kinds, flawed + missed, axis=0)
    return {
        "du_f1_script": of_one(ScriptF1(data=True, model=False), values),
        "mu_f1_script": of_one(ScriptF1(data=False, model=True), values),
    }


def standing(given):
    found = crawford_howell(given["case"], given["controls"])
    limits = [found.ci_low, found.ci_high]
    return asdict(found) | {"p_two_sided": found.p, "percentile_ci95": limits}


def ordering(given):
    columns = given["correct"], given["confidence"]
    aurc, excess = of_one(Aurc(), *columns), of_one(ExcessAurc(), *columns)
    return {
        "gamma": of_one(Gamma(), *columns),
        "auroc2": of_one(Auroc(), *columns),
        "risk": risk_coverage(*columns)[1].tolist(),
        "aurc": aurc,
        "excess_aurc": excess,
        "oracle_aurc": aurc - excess,
    }


def withdrawing(given):
    statistics = {figure: FreeReport(figure) for figure in get_args(FreeReportFigure)}
    statistics["withdraw_delta"] = Delta()
    return {
        name: of_one(statistic, given["correct"], given["keep"])
        for name, statistic in statistics.items()
    }


def anova(given):
    found = welch_anova(given)
    return asdict(found) | {"F": found.f}


SECTIONS = {
    "meta_d": fitted,
    "ua_f1": script_f1,
    "crawford_howell": standing,
    "error_consistency": lambda given: asdict(error_consistency(**given)),
    "murphy": lambda given: asdict(decompose(**given)),
    "gamma": ordering,
    "aurc": ordering,
    "koriat_goldsmith": withdrawing,
    "welch_games_howell": anova,
}
TESTED_APART = {"du_f1_normalised", "mu_f1_normalised", "pairs"}
WORKING = {"concordant", "discordant", "tied"}


@pytest.mark.parametrize(
    ("section", "case"), [(name, case) for name in SECTIONS for case in CASES[name]["cases"]]
)
def test_case(section, case):
    found = SECTIONS[section](case["input"])
    for name in case["expected"].keys() - TESTED_APART - WORKING:
        expected = case["expected"][name]
        expected = math.nan if expected is None else expected
        assert found[name] == pytest.approx(expected, abs=CASES[section]["abs_tol"], nan_ok=True)


@pytest.mark.parametrize("case", CASES["welch_games_howell"]["cases"])
def test_games_howell(case):
    for pair, expected in zip(games_howell(case["input"]), case["expected"]["pairs"], strict=True):
        found = {"pair": f"{pair.a}-{pair.b}", "t": pair.t, "df": pair.df, "p": pair.p}
        assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("case", CASES["default_interval"]["cases"])
def test_equivalence(case):
    expected = case["expected"]
    found = tost(expected["difference"], expected["se"], expected["df"], 0.2)
    assert found == pytest.approx(expected["tost_p_margin_0_2"], abs=1e-7)


def test_no_section_lacks_a_test():
    assert CASES.keys() == SECTIONS.keys() | {"_about", "default_interval", "holm"}
