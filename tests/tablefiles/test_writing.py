from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablefiles.errors import InputError
from tablefiles.writing import csv_text, escape_cell, unescape_cell, write_bytes, write_folder


@pytest.mark.parametrize("text", ["=1+1", "+cmd", "-x", "@SUM(A1)", "\t=1", "'=1"])
def test_would_be_formulas_get_an_apostrophe(text):
    assert escape_cell(text) == "'" + text


@pytest.mark.parametrize("text", ["-12", "+1.5e3", "it's", "'quoted'", "a=b", ""])
def test_numbers_and_plain_text_are_left_alone(text):
    assert escape_cell(text) == text


@given(st.text(alphabet="'=+-@\t\r1.a"))
def test_escaping_is_reversible(text):
    assert unescape_cell(escape_cell(text)) == text


def test_csv_writes_each_kind_of_value_one_way():
    moment = datetime(2025, 1, 31, 9, 30, 5, 123, UTC)
    row = [None, float("nan"), True, -0.5, 'a "b",\nc', "=1", moment]
    assert csv_text([row]) == ',,1,-0.5,"a ""b"",\nc",\'=1,2025-01-31T09:30:05+00:00\r\n'


def test_a_write_that_fails_leaves_what_was_there(tmp_path):
    def chunks():
        yield b"new"
        raise OSError(28, "No space left on device")

    (tmp_path / "t.csv").write_bytes(b"old")
    with pytest.raises(InputError, match="No space left"):
        write_bytes(tmp_path / "t.csv", chunks())
    with pytest.raises(InputError, match="part of that path is a file"):
        write_folder(tmp_path / "release", {"a": b"1", "a/b": b"2"})
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("t.csv", b"old")]
