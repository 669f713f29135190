"""Read how many trials went, by column: their replies and the grades that stand.

`replies` says what becomes of one reply. Here each distinct one is converted once.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from django.db.models.functions import Coalesce
from numpy.typing import NDArray
from pyarrow import compute

from studies.bulk import among, positions_in, read_columns
from studies.grading import Gradebook
from studies.models import Reply
from studies.protocol.fields import ANSWER, RATING, Response
from studies.trial_table.replies import grade_columns, is_unread, reply_cells
from studies.trial_table.table import TrialTable
from studies.trial_table.values import Status

Positions = NDArray[np.intp]


class Outcomes(NamedTuple):
    """Each has an entry for each trial that was asked for."""

    cells: TrialTable
    answered: NDArray[np.bool_]  # it has an answer or a rating
    graded_by: pa.Array  # the source of the answer's grade, or null if it was imported


def read_outcomes(ids: NDArray[np.int64], gradebook: Gradebook) -> Outcomes:
    trial_ids = ids.tolist()
    replies = read_columns(
        Reply.objects.filter(among("trial", trial_ids)).annotate(
            ms=Coalesce("client_ms", "server_ms")
        ),
        trial=int,
        measure=str,
        status=str,
        value=str,
        ms=int,
        maybe_late=int,
    )
    by_measure = _by_measure(ids, replies)
    absent = np.full(len(ids), -1)
    answers, ratings = (by_measure.get(measure, absent) for measure in (ANSWER, RATING))
    main = np.where(answers >= 0, answers, ratings)
    late = np.isin(ids, replies["trial"].to_numpy()[replies["maybe_late"].to_numpy() == 1])
    columns = {"rt_ms": _taken(replies["ms"], main), "maybe_late": pa.array(late, mask=~late)}
    grades = gradebook.by_column(trial_ids)
    graded = _by_measure(ids, grades)
    for measure, rows in graded.items():
        for name, part in zip(grade_columns(measure), ("correct", "score"), strict=True):
            if name:
                columns[name] = _taken(grades[part], rows)
    cells = _reply_columns(replies, by_measure, main).updated(TrialTable(pa.table(columns)))
    sources = _taken(grades["source"], graded.get(ANSWER, absent))
    return Outcomes(cells, main >= 0, compute.if_else(compute.equal(sources, ""), None, sources))


def _reply_columns(
    replies: pa.Table, by_measure: dict[str, Positions], main: Positions
) -> TrialTable:
    (statuses, status), (values, value) = coded(replies["status"]), coded(replies["value"])
    # The last code is that of a reply that is not there.
    codes = np.append(value * len(statuses) + status, -1)

    def responses(measure: str, rows: Positions) -> tuple[list[Response | None], Positions]:
        distinct, positions = coded(pa.chunked_array([codes[rows]]))
        pairs = (divmod(code, len(statuses)) for code in distinct)
        found = [Response(measure, values[v], statuses[s]) if v >= 0 else None for v, s in pairs]
        return found, positions

    statuses = [Status(each) for each in statuses]
    table = TrialTable.of_columns({"status": [*statuses, None]})
    table = table.take(np.append(status, len(statuses))[main])
    lists, unread = [""], np.zeros(len(main), dtype=np.intp)  # each trial has one of the lists
    for measure, rows in sorted(by_measure.items()):
        found, positions = responses(measure, rows)
        cells = TrialTable.of_cells([reply_cells(each) if each else {} for each in found])
        own = cells.arrow.drop_columns({"item", "status"}.intersection(cells.arrow.column_names))
        table = table.filled(TrialTable(own).take(positions)) if own.num_columns else table
        failed = np.array([bool(each and is_unread(each)) for each in found])[positions]
        if (failed := failed & (rows != main)).any():
            longer, position = np.unique(unread[failed], return_inverse=True)
            unread[failed] = len(lists) + position
            lists += [f"{lists[at]},{measure}".lstrip(",") for at in longer.tolist()]
    return table.updated(TrialTable.of_coded({"unread": (lists, unread)}))


def _by_measure(ids: NDArray[np.int64], rows: pa.Table) -> dict[str, Positions]:
    """For each measure, the position of each trial's row, or -1 if it has none."""
    trial = positions_in(ids, rows["trial"])
    measures, measure = coded(rows["measure"])
    positions = np.full((len(measures), len(ids)), -1)
    positions[measure, trial] = np.arange(len(trial))
    return dict(zip(measures, positions, strict=True))


def coded(column: pa.ChunkedArray) -> tuple[list[Any], Positions]:
    """The distinct values, and the position of each row's among them."""
    encoded = column.combine_chunks().dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(np.intp)


def _taken(column: pa.ChunkedArray, positions: Positions) -> pa.ChunkedArray:
    return column.take(pa.array(positions, mask=positions < 0))
