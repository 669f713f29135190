import json

import pytest

from items.markup import render_block, render_inline
from tests.items.test_markup import seen
from tests.support.shared import shared_data


@pytest.mark.parametrize("name", ["gsm8k", "emobench", "tombench"])
def test_published_items_lose_no_character(name):
    for line in shared_data(f"item-files/{name}.jsonl").read_text(encoding="utf-8").splitlines():
        for value in json.loads(line).values():
            for text in map(str, value if isinstance(value, list) else [value]):
                assert (
                    seen(render_block(text)) == seen(render_inline(text)) == " ".join(text.split())
                )
