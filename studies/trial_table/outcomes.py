"""Read how many trials went, by column: their replies and the grades that stand.

`replies` says what becomes of one reply. Here each distinct one is converted once.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from django.db.models import Case, Value, When
from django.db.models.functions import Coalesce, Concat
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

# Each column of each reply costs time to read, and nearly all replies are given and on time.
_WITH_STATUS = ("measure", Value(" "), "status")
_HEADING = Case(
    When(status=Status.GIVEN.value, maybe_late=False, then="measure"),
    When(maybe_late=False, then=Concat(*_WITH_STATUS)),
    default=Concat(*_WITH_STATUS, Value(" late")),
)


class _Heading(NamedTuple):
    measure: str
    status: str = Status.GIVEN
    late: str = ""


class Outcomes(NamedTuple):
    """Each has an entry for each trial that was asked for."""

    cells: TrialTable
    answered: NDArray[np.bool_]  # it has an answer or a rating
    graded_by: pa.Array  # the source of the answer's grade, or null if it was imported


def read_outcomes(ids: NDArray[np.int64], gradebook: Gradebook) -> Outcomes:
    trial_ids = ids.tolist()
    stored = Reply.objects.filter(among("trial", trial_ids))
    stored = stored.annotate(heading=_HEADING, ms=Coalesce("client_ms", "server_ms"))
    replies = read_columns(stored, trial=int, heading=str, value=str, ms=int)
    texts, heading = coded(replies["heading"])
    headings = [_Heading(*text.split(" ")) for text in texts]
    trial = positions_in(ids, replies["trial"])
    by_measure = _by_measure(len(ids), trial, [each.measure for each in headings], heading)
    absent = np.full(len(ids), -1)
    answers, ratings = (by_measure.get(measure, absent) for measure in (ANSWER, RATING))
    main = np.where(answers >= 0, answers, ratings)
    late = np.zeros(len(ids), dtype=bool)
    late[trial[np.array([bool(each.late) for each in headings], dtype=bool)[heading]]] = True
    columns = {"rt_ms": _taken(replies["ms"], main), "maybe_late": pa.array(late, mask=~late)}
    grades = gradebook.by_column(trial_ids)
    graded = _by_measure(len(ids), positions_in(ids, grades["trial"]), *coded(grades["measure"]))
    for measure, rows in graded.items():
        for name, part in zip(grade_columns(measure), ("correct", "score"), strict=True):
            if name:
                columns[name] = _taken(grades[part], rows)
    statuses = [Status(each.status) for each in headings]
    cells = _reply_columns(replies["value"], statuses, heading, by_measure, main)
    cells = cells.updated(TrialTable(pa.table(columns)))
    sources = _taken(grades["source"], graded.get(ANSWER, absent))
    return Outcomes(cells, main >= 0, compute.if_else(compute.equal(sources, ""), None, sources))


def _reply_columns(
    texts: pa.ChunkedArray,
    statuses: list[Status],
    status: Positions,
    by_measure: dict[str, Positions],
    main: Positions,
) -> TrialTable:
    """Each reply has its text, and the position of its status among `statuses`."""
    values, value = coded(texts)
    # The last code is that of a reply that is not there.
    codes = np.append(value * len(statuses) + status, -1)

    def responses(measure: str, rows: Positions) -> tuple[list[Response | None], Positions]:
        distinct, positions = coded(pa.chunked_array([codes[rows]]))
        pairs = (divmod(code, len(statuses)) for code in distinct)
        found = [Response(measure, values[v], statuses[s]) if v >= 0 else None for v, s in pairs]
        return found, positions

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


def _by_measure(
    trials: int, trial: Positions, measures: list[str], measure: Positions
) -> dict[str, Positions]:
    """For each measure, the position of each trial's row, or -1 if it has none. Each row has the
    position of its trial, and that of its measure among `measures`, where one may come twice."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(measures))}
    positions = np.full((len(numbers), trials), -1)
    number = np.array([numbers[name] for name in measures], dtype=np.intp)[measure]
    positions[number, trial] = np.arange(len(trial))
    return dict(zip(numbers, positions, strict=True))


def coded(column: pa.ChunkedArray) -> tuple[list[Any], Positions]:
    """The distinct values, and the position of each row's among them."""
    encoded = column.combine_chunks().dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(np.intp)


def _taken(column: pa.ChunkedArray, positions: Positions) -> pa.ChunkedArray:
    return column.take(pa.array(positions, mask=positions < 0))
