"""A message names an option once, and each front end words it."""

import ast
import re
from pathlib import Path

from tablefiles.errors import option
from yoked.api.base import for_api
from yoked.management.terminal import for_terminal
from yoked.web.base import for_page
from yoked.web.data.importing import ResultsForm

ROOT = Path(__file__).parents[2]
PACKAGES = ("tablefiles", "items", "studies", "participants", "model_runs", "analysis", "yoked")
COMMAND_LINE = ("yoked/management/", "yoked/cli.py")
FLAG = re.compile(r"(?<![-!\w(])--[a-z]")


def test_each_front_end_words_an_option_in_its_own_way():
    message = f"Use {option('confidence_scale', '100')} or {option('map', 'id=')}."
    assert for_terminal(message) == "Use --confidence-scale 100 or --map id=."
    assert for_api(message) == "Use `confidence_scale=100` or `map=id=`."
    assert for_page(message, ResultsForm) == (
        "Use “Confidence is out of” set to “100” or the line “id=” under Columns."
    )


def test_a_users_text_that_looks_like_a_flag_stays_as_it_is():
    message = 'The column "--map" is empty.'
    assert for_page(message, ResultsForm) == for_api(message) == message


def test_only_the_command_line_spells_a_flag():
    spelt = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for package in PACKAGES
        for path in (ROOT / package).rglob("*.py")
        if not path.relative_to(ROOT).as_posix().startswith(COMMAND_LINE)
        and "--" in (source := path.read_text(encoding="utf-8"))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Constant) and FLAG.search(str(node.value))
    ]
    assert spelt == []
