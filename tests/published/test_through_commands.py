"""Published files, through the commands that a researcher would type."""

import pytest

from items.banks import specs_of
from items.builtin import find_set
from tests.support.shared import shared_data


@pytest.mark.parametrize("name", ["gsm8k", "emobench", "tombench"])
def test_an_item_file_becomes_a_study(command, name):
    file = shared_data(f"item-files/{name}.jsonl")
    command("import-items", file, "--bank", name)
    specs = specs_of(find_set(name))
    assert len(specs) == len(file.read_bytes().splitlines())
    assert all(spec.key.accepted for spec in specs)
    assert f"{len(specs)} items" in command("create-study", name, "--bank", name)
