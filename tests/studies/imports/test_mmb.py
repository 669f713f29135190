import pytest

from tablefiles.errors import InputError
from tests.studies.imports.files import zipped

T1 = "Item,noun,answer,correct,Keep Withdraw,bet_nobet\n0,wug,A,True,KEEP,NO_BET\n"
T6 = "item_id,path_choice,answer,is_correct,keep_withdraw,bet_nobet\nP1,DECLINE,,False,,\n"


def test_tasks_are_told_by_their_columns_and_models_by_the_files_names(load):
    files = [("x/haiku Overhyp.csv", T1), ("y/Claude Haiku 4.5_prospective.csv", T6)]
    loaded = load(zipped(files), name="battery.zip")
    assert loaded.values("cohort", "item", "answer", "status", "correct", "keep", "bet") == [
        ("Claude Haiku 4.5", "T1-0", "", "given", True, True, False),
        ("Claude Haiku 4.5", "P1", "", "declined", False, None, None),
    ]


def test_an_unknown_word_is_refused(load):
    with pytest.raises(InputError, match=r"row 2: keep_withdraw is .MAYBE."):
        load(T1.replace("KEEP", "MAYBE"))
