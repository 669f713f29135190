import datetime
import io
import zipfile

import pytest

from items.files.reading import read_item_table, read_items
from tablefiles import limits
from tablefiles.errors import InputError
from tablefiles.table import ReadOptions
from tests.support.files import saved, workbook

HEADER = ["question", "answer"]


def read(book, **options):
    data = book if isinstance(book, bytes) else saved(book)
    return read_item_table(data, "t.xlsx", ReadOptions(**options))


def patched(book, old, new):
    """The workbook with its sheet's XML changed, as another program would have written it."""
    source, buffer = zipfile.ZipFile(io.BytesIO(saved(book))), io.BytesIO()
    assert old in source.read("xl/worksheets/sheet1.xml")
    with zipfile.ZipFile(buffer, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("value", "style", "text"),
    [
        (18.0, "General", "18"),
        (1200, "#,##0", "1200"),
        (1.234, "General", "1.234"),
        (1e-7, "General", "0.0000001"),
        (7, "000", "007"),
        (0.07, "0%", "7%"),
        (7, '0"%"', "7"),
        (True, "General", "TRUE"),
        ("a_x000D_b", "General", "a\rb"),
        (datetime.datetime(2024, 1, 2), "d-mmm", "2024-01-02"),
        (datetime.time(13, 30), "h:mm", "13:30:00"),
    ],
)
def test_cells_read_as_they_show(value, style, text):
    book = workbook(Items=[HEADER, ["Q", value]])
    book["Items"]["B2"].number_format = style
    assert read(book).rows[0].cells == ["Q", text]


def test_a_date_is_pointed_out_because_it_may_have_been_a_fraction():
    assert "B2" in read(workbook(Items=[HEADER, ["Q", datetime.date(2024, 1, 2)]])).notes[0]


def test_a_formula_gives_its_saved_result():
    book = workbook(Items=[HEADER, ["Q", "=0.1+0.2"]])
    data = patched(book, b"</f><v />", b"</f><v>0.30000000000000004</v>")
    assert read(data).rows[0].cells == ["Q", "0.3"]
    assert read(patched(book, b'<c r="B2">', b'<c r="B2" t="str">')).rows[0].cells == ["Q", ""]


@pytest.mark.parametrize("value", ["=1+1", "#DIV/0!"])
def test_a_formula_without_a_result_is_refused_only_where_it_is_used(value):
    with pytest.raises(InputError, match='row 2, column "answer": the formula has no usable'):
        read_items(read(workbook(Items=[HEADER, ["Q", value]])))
    table = read(workbook(Items=[[*HEADER, "check"], ["Q", 2, value]]))
    assert read_items(table).items[0].key.accepted == ("2",)


def test_a_passage_merged_down_belongs_to_each_question():
    book = workbook(Items=[[*HEADER, "context"], ["Q1", 1, "Story"], ["Q2", 2], ["Q3", 3]])
    book["Items"].merge_cells("C2:C3")
    assert [row.cells[2] for row in read(book).rows] == ["Story", "Story", ""]


def test_a_wrong_stated_size_cuts_nothing_off():
    book = workbook(Items=[HEADER, ["Q1", 1], ["Q2", 2]])
    assert len(read(patched(book, b'ref="A1:B3"', b'ref="A1:A1"')).rows) == 2


def test_the_only_sheet_with_a_table_is_found():
    book = workbook(About=[["question", "what is asked"]], Blank=[], Items=[HEADER, ["Q", 1]])
    table = read(book)
    assert table.rows[0].cells == ["Q", "1"]
    assert 'only "Items" was read' in table.notes[0]


def test_several_candidate_sheets_need_a_choice():
    book = workbook(Easy=[HEADER, ["Q1", 1]], Hard=[HEADER, ["Q2", 2]])
    with pytest.raises(InputError, match=r'"Easy", "Hard"\. Choose one with .option sheet'):
        read(book)
    with pytest.raises(InputError, match='no sheet "Medium"'):
        read(book, sheet="Medium")
    assert read(book, sheet="hard").rows[0].cells == ["Q2", "2"]


def test_the_unpacked_size_is_limited(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(workbook(Items=[HEADER, ["Q", 1]]))
