"""The columns of result tables, and their rows as data frames, records and CSV."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any

from tablefiles.cells import Number
from tablefiles.writing import csv_lines, csv_text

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


def table_csv(frame: "pd.DataFrame") -> str:
    """Undefined is an empty cell. Write it with `newline=""`: lines already end in CR LF."""
    rows = zip(*(_written(column) for _, column in frame.items()), strict=True)
    return csv_text([frame.columns]) + "\r\n".join([*map(",".join, rows), ""])


def _written(column: "pd.Series[Any]") -> list[str]:
    """As cells of CSV. Most values recur, and each is written once."""
    import numpy as np

    codes, distinct = column.factorize()
    values: list[Any] = distinct.tolist()
    if column.dtype.kind in "fib":
        cells = [*map(number_text, values)]
    else:
        lines = csv_lines((_cell(value), None) for value in values)
        cells = [line.removesuffix(",\r\n") for line in lines]
    return np.array([*cells, ""], dtype=object)[codes].tolist()  # type: ignore[no-any-return]


def _cell(value: str | float | None) -> str | None:
    if isinstance(value, str):
        return value
    return None if value is None or math.isnan(value) else Number(number_text(value))


def number_text(value: float) -> str:
    return f"{value + 0.0:.12g}"  # adding 0.0 turns True into 1, and -0.0 into 0
