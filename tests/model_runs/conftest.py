import pytest

from studies.design import find_study
from studies.trial_table.stored import trial_rows


@pytest.fixture
def run_model(command, chat):
    """Run the model "m" on the study "study", one request at a time unless told otherwise."""

    def run(*options):
        provider = ("--provider", "mock", "--model", "m")
        return command("run-model", "study", *provider, "--concurrency", 1, *options)

    return run


def rows():
    return list(trial_rows(find_study("study")))


def only_row():
    (row,) = rows()
    return row
