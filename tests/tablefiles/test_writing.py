import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablefiles.writing import escape_cell, unescape_cell


@pytest.mark.parametrize("text", ["=1+1", "+cmd", "-x", "@SUM(A1)", "\t=1", "'=1"])
def test_would_be_formulas_get_an_apostrophe(text):
    assert escape_cell(text) == "'" + text


@pytest.mark.parametrize("text", ["-12", "+1.5e3", "it's", "'quoted'", "a=b", ""])
def test_numbers_and_plain_text_are_left_alone(text):
    assert escape_cell(text) == text


@given(st.text(alphabet="'=+-@\t\r1.a"))
def test_escaping_is_reversible(text):
    assert unescape_cell(escape_cell(text)) == text
