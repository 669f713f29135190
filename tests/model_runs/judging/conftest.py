import json
import re

import pytest

from tests.support.builders import make_study, text_item


def answer_in(request):
    return json.loads(request.last.split("\n")[0])["answer"]


def lenient(request):
    """Accepts any answer that names the Pacific or the Nile."""
    code = re.findall(r"VERDICT (\w+):", request.last)[-1]
    right = re.search("pacific|nile", answer_in(request), re.IGNORECASE)
    return f"I compared them.\nVERDICT {code}: {'CORRECT' if right else 'INCORRECT'}"


@pytest.fixture
def study(db):
    river = text_item("river", "Which river flows through Cairo?", "Nile")
    return make_study([text_item(), river], "confidence")


@pytest.fixture
def judge(command, chat):
    """Run the command with a lenient judge."""
    chat.script = lenient

    def run(*more, model="arbiter", study="study"):
        return command("judge", study, "--provider", "mock", "--model", model, *more)

    return run
