"""A Parquet table as rows, read column by column."""

from decimal import Decimal
from functools import lru_cache
from typing import IO, Any

from tablefiles import limits
from tablefiles.cells import Cell, FileRow, Number, trim
from tablefiles.errors import InputError

_HELD_BYTES = 100 * limits.MEGABYTE
_LONG_CELL = 10_000


def read_parquet(
    stream: IO[bytes], size: int, filename: str
) -> tuple[list[str], list[FileRow], bool]:
    """The columns, the rows that are not empty, and whether cells may be lists or objects."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(stream)
        meta, names = file.metadata, file.schema_arrow.names
        limits.check_shape(meta.num_rows, meta.num_columns, filename)
        groups = [meta.row_group(n) for n in range(meta.num_row_groups)]
        chunks = [group.column(n) for group in groups for n in range(group.num_columns)]
        limits.check_unpacked(sum(each.total_uncompressed_size for each in chunks), size, filename)
        limits.check_cells(sum(each.num_values for each in chunks), filename)
        if len(set(names)) < len(names):
            raise InputError(f"{filename} has two columns with one name. Rename or delete one.")
        nested = [pa.types.is_nested(kind) for kind in file.schema_arrow.types]
        columns: list[list[Cell]] = []
        unpacked = 0
        for name, is_nested in zip(names, nested, strict=True):
            convert = _nested_cell if is_nested else lru_cache(100_000)(_cell)
            columns.append([])
            for batch in file.iter_batches(_batch_size(name, chunks), columns=[name]):
                values = batch.column(name)
                if pa.types.is_dictionary(values.type):
                    values = values.dictionary_decode()
                # One long text, stored once, can stand in every row.
                unpacked += values.nbytes
                packed = size if values.nbytes > _LONG_CELL * len(values) else unpacked
                limits.check_unpacked(unpacked, packed, filename)
                columns[-1] += map(convert, values.to_pylist())
        lines = enumerate(zip(*columns, strict=True), 1)
        rows = [FileRow(number, list(cells)) for number, cells in lines if any(cells)]
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{filename} is a damaged Parquet file. Save it again.") from error
    return [trim(name) for name in names], rows, any(nested)


def _batch_size(name: str, chunks: list[Any]) -> int:
    """As many rows as can be held even if each is as long as the column's largest stored part."""
    own = (each for each in chunks if f"{each.path_in_schema}.".startswith(f"{name}."))
    largest: int = max((each.total_uncompressed_size for each in own), default=0)
    return min(max(_HELD_BYTES // (largest + 1), 16), 50_000)


def _nested_cell(value: Any) -> Cell:
    if isinstance(value, dict):
        return {key: _nested_cell(part) for key, part in value.items()}
    return list(map(_nested_cell, value)) if isinstance(value, list | tuple) else _cell(value)


def _cell(value: Any) -> Cell:
    if value is None or value != value:  # NaN is pandas' empty cell
        return ""
    if isinstance(value, bool):
        return Number(int(value))
    if isinstance(value, int | float | Decimal):
        return Number(value)
    return value.decode() if isinstance(value, bytes) else str(value)
