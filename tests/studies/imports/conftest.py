from dataclasses import dataclass

import pytest

from studies.models import Study
from studies.trial_table.stored import trial_rows


@dataclass
class Loaded:
    summary: str
    notes: str
    rows: list

    def values(self, *columns):
        return [tuple(getattr(row, column) for column in columns) for row in self.rows]


@pytest.fixture
def load(command, capsys, tmp_path):
    """Import a path, or these contents under a name, and return all that the study then holds."""

    def run(source, *options, name="results.csv", study="study"):
        if isinstance(source, str | bytes):
            (tmp_path / name).write_bytes(source.encode() if isinstance(source, str) else source)
            source = tmp_path / name
        capsys.readouterr()
        summary = command("import-results", source, "--study", study, *options)
        found = Study.objects.filter(slug=study).first()
        notes = " ".join(capsys.readouterr().err.split())
        return Loaded(summary.strip(), notes, list(trial_rows(found)) if found else [])

    return run
