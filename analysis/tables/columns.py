"""The columns of result tables, and their rows as data frames, records and CSV."""

import io
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any

from tablefiles.writing import csv_of_columns, csv_text

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

Columns = Mapping[str, type]


def columns(*runs: tuple[type, str]) -> Columns:
    """Each run gives a type and the names, between spaces, of the next columns of that type."""
    return {name: kind for kind, names in runs for name in names.split()}


SCORES = columns(
    (str, "cohort kind level scope metric"),
    (float, "estimate ci_low ci_high"),
    (int, "n_respondents n_items n_trials"),
    (str, "note method"),
    (bool, "simulated"),
    (float, "unparsed_rate unread_rate"),
)
SENSITIVITY = columns(
    (str, "variant a b metric"),
    (float, "estimate ci_low ci_high p_adjusted"),
    (str, "verdict"),
    (int, "n_respondents n_items"),
    (float, "unparsed_rate"),
    (str, "note"),
    (bool, "simulated"),
)
COMPARISONS = columns(
    (str, "a b level scope metric"),
    (float, "difference ci_low ci_high p p_adjusted"),
    (str, "verdict"),
    (int, "n_items"),
    (str, "method note"),
    (float, "a_estimate b_estimate se df"),
    (bool, "primary simulated planned"),
    (str, "pairing"),
    (float, "margin p_equivalence a_unparsed_rate b_unparsed_rate effect_size"),
    (str, "effect_measure"),
    (float, "percentile percentile_low percentile_high fixed_ci_low fixed_ci_high"),
    (str, "standing_note"),
)


Record = dict[str, Any]

SIMULATED_NOTE = "Simulated data."
_ROWS_AT_ONCE = 50_000  # of a CSV file, since Arrow joins at most 2 GB of text
_BLANKS: dict[type, object] = {str: "", bool: False}


def frame(records: Iterable[Record], layout: Columns) -> "pd.DataFrame":
    """A number that a record lacks is undefined, and a text is empty."""
    import numpy as np  # slow to import, and the API's schema needs only the columns
    import pandas as pd

    lines = list(records)

    def column(name: str, kind: type) -> Any:
        blank = _BLANKS.get(kind, math.nan)
        values: list[Any] = [*map(dict.get, lines, repeat(name), repeat(blank))]
        return texts(values) if kind is str else np.array(values, dtype=kind)

    return pd.DataFrame({name: column(name, kind) for name, kind in layout.items()}, copy=False)


def texts(values: "Sequence[str] | NDArray[Any]") -> "pd.api.extensions.ExtensionArray":
    """A column of text."""
    import pandas as pd

    return pd.array(values, dtype="str")


def records(table: "pd.DataFrame") -> list[Record]:
    names = list(table.columns)
    return [dict(zip(names, row, strict=True)) for row in zip(*_values(table), strict=True)]


def _values(table: "pd.DataFrame") -> list[list[Any]]:
    """By column, which is far quicker than by row."""
    return [column.to_numpy().tolist() for _, column in table.items()]


def noted(simulated: bool, *notes: str) -> Record:
    """The two columns that every table has."""
    sentences = (SIMULATED_NOTE, *notes) if simulated else notes
    return {"note": " ".join(filter(None, sentences)), "simulated": simulated}


def table_csv(frame: "pd.DataFrame") -> bytes:
    """Undefined is an empty cell."""
    import pyarrow as pa

    table, file = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1), io.BytesIO()
    file.write(csv_text([frame.columns]).encode())
    for start in range(0, len(table), _ROWS_AT_ONCE):
        rows = table.slice(start, _ROWS_AT_ONCE)
        file.write(csv_of_columns((each.combine_chunks() for each in rows.columns), number_text))
    return file.getvalue()


def number_text(value: float) -> str:
    return f"{value + 0.0:.12g}"  # adding 0.0 turns True into 1, and -0.0 into 0
