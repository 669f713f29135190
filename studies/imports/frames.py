"""Read a pandas DataFrame as the file that it would be saved as, and give trials as a DataFrame."""

import io
import re
from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from studies.imports.formats import known_formats, read_files
from studies.imports.results import File, FileResults, ImportOptions
from studies.trial_table.columns import FACTOR
from tablefiles.cells import loose, shown, storable
from tablefiles.errors import InputError

NAME = "The DataFrame"
_QUOTED_OR_ROWS = re.compile(r'"[^"\n]*"|\b(?:row (\d+)|rows (\d+(?:, \d+)*))\b')
_EXACT = 2**53  # above it, a float is not the whole number that it prints as


def read_frame(frame: pd.DataFrame, options: ImportOptions) -> FileResults:
    """Errors and notes name a row by its label in the index."""
    content = _as_arrow_file(frame, options.factors)
    header = ",".join(map(str, (*frame.columns, *frame.index.names))).encode(errors="replace")
    has_counts = known_formats()["counts"].detect(File(NAME, lambda: io.BytesIO(header)))
    format = known_formats()[options.format or ("counts" if has_counts else "trials")]
    file = File(NAME, lambda: io.BytesIO(content))
    try:
        results = read_files(format, [file], options)
    except InputError as error:
        message = _with_labels(str(error), frame.index)
        if "has no column for" in message and None in frame.index.names:
            message += " An index counts as a column once `rename_axis` has given it a name."
        raise InputError(message) from None
    results.notes = [_with_labels(note, frame.index) for note in results.notes]
    return results


def frame_of(table: pa.Table) -> pd.DataFrame:
    """NaN is "not recorded". A flag is 1.0 or 0.0, so that its type does not depend on its gaps."""
    schema = [(field.name, _plain_type(field.type)) for field in table.schema]
    frame: pd.DataFrame = table.cast(pa.schema(schema)).to_pandas()
    for name in table.column_names:
        if types.is_string_dtype(frame[name].dtype):
            frame[name] = frame[name].mask(frame[name] == "")
    return frame


def _plain_type(stored: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(stored):
        return stored.value_type
    return pa.float64() if stored in (pa.bool_(), pa.int8()) else stored


def _as_arrow_file(frame: pd.DataFrame, factors: Collection[str]) -> bytes:
    if frame.columns.nlevels > 1:
        raise InputError(f"{NAME} has several levels of column names. Give each column one name.")
    if frame.empty:
        raise InputError(f"{NAME} has no rows of data.")
    columns: dict[str, Any] = {}
    for label, column in frame.items():
        if columns.setdefault(str(label), column) is not column:
            raise InputError(f"{NAME} has two columns called {shown(str(label))}. Drop one.")
    taken = set(map(loose, columns))
    for level, label in enumerate(frame.index.names):
        if label is not None and loose(str(label)) not in taken:
            columns[str(label)] = pd.Series(frame.index.get_level_values(level))
    for name, column in columns.items():  # a level keeps its spelling, as in a saved file
        is_factor = name.startswith(FACTOR) or loose(name) in map(loose, factors)
        if is_factor and types.infer_dtype(column) == "boolean":
            columns[name] = column.astype("string")
    table = pa.table({storable(name): _plain(column) for name, column in columns.items()})
    file = io.BytesIO()
    with pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table, max_chunksize=50_000)
    return file.getvalue()


def _plain(column: "pd.Series[Any]") -> pa.Array:
    """As text, flags or numbers. One gap turns whole numbers into floats, but the id 7 is "7"."""
    if isinstance(column.dtype, pd.CategoricalDtype | pd.SparseDtype):
        # A narrow float stays one: widened, 0.7 would fall into the bin below.
        dense = np.asarray(column)
        column = pd.Series(dense) if dense.dtype == np.float32 else column.astype(object)
    if types.is_timedelta64_dtype(column):
        column = column.dt.total_seconds() * 1000
    if column.dtype == object and all(isinstance(x, float) for x in column.dropna()):
        column = column.astype("Float64")
    if types.is_float_dtype(column):
        numbers = column.to_numpy(float, na_value=np.nan)
        missing = np.isnan(numbers)
        if (missing | (numbers == np.floor(numbers)) & (abs(numbers) < _EXACT)).all():
            return pa.array(np.nan_to_num(numbers).astype(np.int64), mask=missing)
    if column.dtype.kind in "biuf" or isinstance(column.dtype, pd.StringDtype):
        return pa.array(column, from_pandas=True)
    cells = column.astype(object).where(column.notna(), None).tolist()
    return pa.array([None if cell is None else _text(cell) for cell in cells], pa.large_string())


def _text(cell: object) -> str:
    """A cell of a column that mixes types."""
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    if isinstance(cell, list | tuple):
        return ",".join(map(_text, cell))
    if isinstance(cell, bool | np.bool_):
        return str(int(cell))
    if isinstance(cell, Real) and abs(number := float(cell)) < _EXACT and number.is_integer():
        return str(int(number))
    return storable(str(cell))


def _with_labels(message: str, index: "pd.Index[Any]") -> str:
    """A file's rows count from 1, which in a DataFrame would point at another row."""

    def relabelled(found: re.Match[str]) -> str:
        places = [int(number) - 1 for number in re.findall(r"\d+", found[1] or found[2] or "")]
        if not places or not all(0 <= place < len(index) for place in places):
            return found[0]
        if index.is_unique:
            labels = [repr(label) for label in index[places].tolist()]
        else:
            labels = [f"iloc[{place}]" for place in places]
        return f"{'row' if found[1] else 'rows'} {', '.join(labels)}"

    return _QUOTED_OR_ROWS.sub(relabelled, message)
