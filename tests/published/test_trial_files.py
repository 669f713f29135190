"""Published trial tables give their authors' figures, and survive an export."""

import json
from statistics import fmean

import pytest

from studies.imports.trial_file import read_trial_file
from studies.trial_table.values import Kind
from tests.support.shared import shared_data


def read(name):
    file = read_trial_file(shared_data(f"{name}/trials.csv").read_bytes(), "trials.csv")
    assert file.notes == []
    return file.rows


def test_brainbench():
    rows = read("brainbench")
    people = [row for row in rows if row.kind is Kind.HUMAN]
    assert len({row.respondent for row in people}) == 171
    assert (sum(row.correct for row in people), len(people)) == (641, 1011)
    assert round(fmean(row.correct for row in rows if row.kind is Kind.MODEL), 4) == 0.8143
    assert {row.confidence for row in rows} == {None}


def test_rlcr():
    rows = read("rlcr")
    published = json.loads(shared_data("rlcr/published.json").read_text(encoding="utf-8"))
    for system, figures in published.items():
        own = [row for row in rows if row.cohort == system]
        assert fmean(row.correct for row in own) == pytest.approx(figures["accuracy"])
        brier = fmean((row.confidence - row.correct) ** 2 for row in own)
        assert brier == pytest.approx(figures["brier_score"])


@pytest.mark.parametrize("name", ["brainbench", "rlcr"])
def test_round_trip(name):
    rows = read(name)
    assert read_trial_file(rows.csv().encode(), "export.csv").rows == rows
