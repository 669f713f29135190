"""A real crowd study, in which each person saw about 6 items, serves as a pilot."""

import pytest

from analysis.power.design import PowerDesign
from analysis.power.pilot import from_pilot
from analysis.power.precision import precision
from studies.imports.trial_file import read_trial_file
from tests.support.shared import shared_data


def test_planning_brainbench_again_gives_nearly_its_own_interval():
    file = shared_data("brainbench/trials.csv")
    rows = read_trial_file(file.read_bytes(), file.name).rows
    basis = from_pilot(rows, "accuracy", "Mistral-7B-v0.1")
    planned = precision(PowerDesign(171, basis.items, share=basis.share), basis.variances)
    assert planned.half_width == pytest.approx(0.0578, rel=0.05)
