"""Write a sheet as CSV, xlsx or Parquet, a piece at a time. Text stays text in each."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from analysis.exports.selection import Sheet
from items.batches import batches
from tablefiles.errors import InputError
from tablefiles.writing import csv_lines

BYTE_ORDER_MARK = "\N{ZERO WIDTH NO-BREAK SPACE}".encode()
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CELL = 1_048_576, 16_384, 32_767
CELLS_AT_ONCE = 500_000
_ELSEWHERE = "Export it as CSV or Parquet."


def csv_chunks(sheet: Sheet, mark: bytes = b"") -> Iterator[bytes]:
    header = [name for name, _ in sheet.columns]
    for batch in batches(csv_lines(chain([header], sheet.lines))):
        yield mark + "".join(batch).encode()
        mark = b""


def xlsx_chunks(sheet: Sheet) -> Iterator[bytes]:
    """A workbook can only be sent once it is whole, so it is built on disk."""
    from xlsxwriter import Workbook

    if len(sheet.columns) > EXCEL_COLUMNS:
        raise InputError(f"The table has more than Excel's {EXCEL_COLUMNS:,} columns. {_ELSEWHERE}")
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.xlsx")
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        with Workbook(path, options) as book:
            page = book.add_worksheet("trials")
            page.freeze_panes(1, 0)
            for column, (name, _) in enumerate(sheet.columns):
                page.write_string(0, column, name)
            for number, line in enumerate(sheet.lines, 1):
                if number >= EXCEL_ROWS:
                    raise InputError(f"Excel holds only {EXCEL_ROWS:,} rows. {_ELSEWHERE}")
                for column, value in enumerate(line):
                    if isinstance(value, int | float):
                        page.write_number(number, column, value + 0)
                    elif value:
                        page.write_string(number, column, _fitting(str(value), number))
        with path.open("rb") as file:
            yield from iter(partial(file.read, 2**20), b"")


def _fitting(text: str, number: int) -> str:
    if len(text.encode("utf-16-le")) > 2 * EXCEL_CELL:
        raise InputError(
            f"Row {number:,} has a text longer than Excel's {EXCEL_CELL:,} characters. {_ELSEWHERE}"
        )
    return text


class _Outbox(io.RawIOBase):
    """A file whose contents can be taken away while it is being written."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._parts.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


def parquet_chunks(sheet: Sheet) -> Iterator[bytes]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    # Flags are 1 or 0, as in the other formats, so that one script reads all three.
    types = {bool: pa.int8(), int: pa.int64(), float: pa.float64(), str: pa.string()}
    schema = pa.schema((name, types[kind]) for name, kind in sheet.columns)
    outbox = _Outbox()
    with ParquetWriter(outbox, schema, compression="zstd") as writer:
        for batch in batches(sheet.lines, max(1, CELLS_AT_ONCE // len(schema))):
            arrays = [
                [None if v is None or v == "" else int(v) if kind is bool else v for v in values]
                for (_, kind), values in zip(sheet.columns, zip(*batch, strict=True), strict=True)
            ]
            writer.write_batch(pa.record_batch(arrays, schema=schema))
            yield outbox.take()
    yield outbox.take()


@dataclass(frozen=True)
class Format:
    title: str
    suffix: str
    media_type: str
    write: Callable[[Sheet], Iterator[bytes]]


_CSV = "text/csv; charset=utf-8"
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
FORMATS = {
    "csv": Format("CSV", ".csv", _CSV, csv_chunks),
    "xlsx": Format("Excel workbook", ".xlsx", _XLSX, xlsx_chunks),
    # Without the mark, Excel garbles everything but ASCII.
    "csv-excel": Format("CSV for Excel", ".csv", _CSV, partial(csv_chunks, mark=BYTE_ORDER_MARK)),
    "parquet": Format("Parquet", ".parquet", "application/vnd.apache.parquet", parquet_chunks),
}
