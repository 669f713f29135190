"""Test data that lives outside the repository, and the case files inside it."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CASES = ROOT / "tests" / "cases"


def shared_data(relative):
    """A path under ../shared/data. Other people's data is read in place, never committed."""
    path = ROOT.parent / "shared" / "data" / relative
    if not path.exists():
        pytest.skip(f"published data is absent: ../shared/data/{relative}")
    return path


def cases(name):
    text = (CASES / name).read_text(encoding="utf-8")
    if name.endswith(".jsonl"):
        return [json.loads(line) for line in text.splitlines()]
    return json.loads(text)
