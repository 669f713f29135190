"""Write an import's trials and stubs by column."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from django.db.models import Model, QuerySet

from items.models import AnswerKey, Item, ItemSet, ItemVersion, SetEntry
from items.spec import Grader, Variant
from studies.bulk import among, ids_in_order, insert_columns
from studies.models import Grade, Reply, ResultImport
from studies.trial_table.columns import AS_ASKED, column_named
from studies.trial_table.replies import (
    GradeCells,
    grade_columns,
    main_measure,
    outcome_of,
    reply_text,
)
from studies.trial_table.table import TrialRow, TrialTable

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray


class Rows(NamedTuple):
    """Replies or grades of one measure. `trial` holds their trials' positions, in order."""

    model: type[Model]
    columns: "pa.Table"
    same: dict[str, object]

    def of_trials(self, start: int, stop: int) -> "Rows":
        """Those of this stretch of the trials, with positions that count from its start."""
        trial = self.columns["trial"].to_numpy()
        first, end = trial.searchsorted([start, stop])
        own = self.columns[first:end].set_column(0, "trial", [trial[first:end] - start])
        return self._replace(columns=own)


def trial_columns(
    trials: TrialTable, respondents: Mapping[Any, Any], places: Mapping[str, tuple[int, int]]
) -> "pa.Table":
    """`respondents` are by cohort and name. `places` has each item's block and entry."""
    import numpy as np
    import pyarrow as pa

    labels, item = trials.coded("item")
    block, entry = np.array([places[label] for label in labels])[item].T
    facts = (column for column in trials.columns if column.is_design_fact)
    asked, naming = [column.name for column in (*AS_ASKED, *facts)], ("cohort", "respondent")
    who = trials.selected(naming).each(naming, lambda r: respondents[r.cohort, r.respondent].pk)
    stated = trials.selected(asked).each(asked, lambda row: _as_asked(row, asked))
    return pa.table(
        {"respondent": who, "block": block, "entry": entry}
        | {name: trials.array(name) for name in ("repeat", "position", "option_order")}
        | {"as_asked": pa.array(stated, pa.string())}
    )


def _as_asked(row: TrialRow, names: Sequence[str]) -> str | None:
    stated = {name: cell for name in names if (cell := getattr(row, name)) not in (None, "")}
    return json.dumps(stated) if stated else None


def outcome_rows(trials: TrialTable) -> list[Rows]:
    """Trials that have the same cells filled, and the same statuses, have the same replies and
    grades but for their values. So `outcome_of` is asked about one trial of each such shape."""
    import numpy as np
    import pyarrow as pa

    _, firsts, shape = np.unique(_shapes(trials), return_index=True, return_inverse=True)
    outcomes = [outcome_of(row) for row in trials.take(firsts)]
    times, late = trials.array("rt_ms"), trials.numbers("maybe_late") == 1
    found = []
    for measure in dict.fromkeys(name for each in outcomes for name in each.responses):
        responses = [each.responses.get(measure) for each in outcomes]
        at = np.array([each is not None for each in responses])[shape].nonzero()[0]
        main = np.array([main_measure(each.responses) == measure for each in outcomes])[shape[at]]
        values, value = trials.coded(measure)
        columns = {
            "trial": at,
            "status": pa.array([each and each.status.value for each in responses]).take(shape[at]),
            "value": pa.array([*map(reply_text, values)]).take(value[at]),
            "client_ms": times.take(pa.array(at, mask=~main)),
            "maybe_late": late[at] & main,
        }
        found.append(Rows(Reply, pa.table(columns), {"measure": measure}))
    for measure in dict.fromkeys(name for each in outcomes for name in each.grades):
        at = np.array([measure in each.grades for each in outcomes])[shape].nonzero()[0]
        parts = zip(("correct", "score"), grade_columns(measure), strict=True)
        columns = {"trial": at} | {
            part: trials.array(name).take(at) for part, name in parts if name
        }
        same: dict[str, object] = {"measure": measure, "source": Grade.Source.IMPORTED.value}
        found.append(Rows(Grade, pa.table(columns), same))
    return found


def _shapes(trials: TrialTable) -> "NDArray[np.intp]":
    import numpy as np

    of_steps = [name for name in trials.arrow.column_names if column_named(name).field]
    statuses = [name for name in of_steps if name.endswith("_status")]
    shape = trials.group_numbers("status", "unread", "scoring", *statuses)
    for name in of_steps:
        shape = 2 * shape + trials.recorded(name)
        shape = (np.cumsum(np.bincount(shape) > 0) - 1)[shape]
    return shape


def rule_grades(
    trials: TrialTable, grades: Sequence[Mapping[str, GradeCells]], keys: Mapping[str, int | None]
) -> list[Rows]:
    """From the grades that the study's keys give each trial, and the id of each item's key."""
    import pyarrow as pa

    by_measure = defaultdict(list)
    for at, (item, own) in enumerate(zip(trials.values("item"), grades, strict=True)):
        for measure, (correct, score) in own.items():
            by_measure[measure].append((at, correct, score, keys[item]))
    return [
        Rows(
            Grade,
            pa.table([*map(list, zip(*own, strict=True))], ["trial", "correct", "score", "key"]),
            {"measure": measure, "source": Grade.Source.RULE.value},
        )
        for measure, own in by_measure.items()
    ]


def insert_trials(record: ResultImport, trials: "pa.Table", outcomes: Sequence[Rows]) -> None:
    import pyarrow as pa

    ids = pa.array(_inserted(record.trials.all(), trials, done=True, added_by=record.pk))
    for model, columns, same in outcomes:
        insert_columns(model, columns.set_column(0, "trial", ids.take(columns["trial"])), **same)


def insert_stubs(stubs: ItemSet, new: Sequence[tuple[TrialRow, str]], position: int) -> list[int]:
    """Add stand-ins for items known only from results, each given by a row and a fingerprint,
    from this position on. Returns the ids of their entries."""
    import pyarrow as pa

    rows = [row for row, _ in new]
    names = pa.table({"external_id": [row.item for row in rows]})
    items = _inserted(Item.objects.filter(bank=stubs.bank_id), names, bank=stubs.bank_id)
    worded = pa.table({"item": items, "fingerprint": [fingerprint for _, fingerprint in new]})
    versions = _inserted(ItemVersion.objects.filter(among("item", items)), worded)
    keys = pa.table({"version": versions, "answerable": [row.answerable for row in rows]})
    insert_columns(AnswerKey, keys.drop_null(), revision=1, grader=Grader.NONE.value)
    labels = ("dimension", "function", "family", "subtype", "role", "scoring")
    entries: dict[str, Sequence[object]] = {
        "version": versions,
        "position": range(position, position + len(rows)),
        "level": [Variant.TOO_HARD.value if row.out_of_reach else row.level for row in rows],
        "ideal": [row.ideal or 0.0 for row in rows],
        **{name: [str(getattr(row, name)) for row in rows] for name in labels},
    }
    return _inserted(SetEntry.objects.filter(item_set=stubs), pa.table(entries), item_set=stubs.pk)


def _inserted(own: QuerySet[Any], columns: "pa.Table", **same: object) -> list[int]:
    """Insert rows that will be among `own`, to which nobody else adds, and return their ids."""
    insert_columns(own.model, columns, **same)
    ids: list[int] = ids_in_order(own.order_by("-pk")[: columns.num_rows])[::-1].tolist()
    return ids
