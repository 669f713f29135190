import pytest

from analysis.data.inputs import read_outside
from tablefiles.errors import InputError


def read(text):
    return read_outside(text.encode(), "elo.csv", ["Alpha", "beta"])


def test_words_and_unknown_models_are_passed_over_with_a_note():
    columns, notes = read("Model;Elo;Remarks\nalpha;1250,5;checked\nbeta;;\nother;900;\n")
    assert columns == {"Elo": {"Alpha": 1250.5}}
    assert "other" in notes[0] and "Remarks" in notes[1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("beta,1\nbeta,2", "listed twice"), ("beta,1\nalpha,high", "row 3"), ("x,1", "no number")],
)
def test_a_fault_is_named(rows, message):
    with pytest.raises(InputError, match=message):
        read(f"model,Elo\n{rows}\n")
