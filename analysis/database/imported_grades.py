"""Mark the grades in dispute, with what only the database knows: what the keys make of them.

The marks go with the trials into a release, which may have to leave the answers themselves out.
"""

from collections.abc import Collection, Mapping
from functools import cache

import numpy as np

from analysis.data.disputes import CREDIT_DIGITS, VERDICTS, credit_of, disputed, graded_answers
from analysis.stats.arrays import Flags
from studies.imports.plan import is_recorded
from studies.protocol.fields import ANSWER, Response
from studies.protocol.kinds import mark_reply
from studies.trial_table.items import TableItem
from studies.trial_table.table import TrialTable
from studies.trial_table.values import Origin


def with_disputes(
    table: TrialTable, items: Mapping[str, TableItem], imported: Collection[str]
) -> TrialTable:
    """`imported` names cohorts. Someone who is excluded puts nobody else's grade in doubt."""
    counted = table.equals("excluded", "")
    found = np.zeros(len(table), dtype=bool) if counted.all() else disputed(table)
    found[counted] = disputed(table.only(counted))
    found |= _against_keys(table, items, imported, counted)
    return table.updated(TrialTable.of_coded({"disputed": ([None, True], found.view(np.int8))}))


def _against_keys(
    table: TrialTable, items: Mapping[str, TableItem], imported: Collection[str], counted: Flags
) -> Flags:
    """The imported grades that the key would change, on items where a known grader marks others.
    Cohorts that all keep their imported grades are compared as they were published."""

    @cache
    def by_key(name: str, answer: str) -> float | None:
        key, shown = items[name].key, items[name].spec.stimulus
        response = Response(ANSWER, answer)
        if not (key and is_recorded(response, shown.options)):
            return None
        mark = mark_reply(key, response, "", shown.question)
        return round(mark.score, CREDIT_DIGITS) if mark else None

    known: Flags = table.where("grader", bool) & counted
    if not known.any():
        return known
    item, real = table.coded("item")[1], ~table.equals("origin", Origin.SIMULATED)
    beside_known = np.isin(item, item[known & real]) | (~real & np.isin(item, item[known]))
    verdicts = table.only(table.where("grader", VERDICTS.__contains__))
    overruled = set(verdicts.lines(("item", "answer")))
    chosen = table.where("cohort", imported.__contains__) & graded_answers(table) & beside_known
    found, own = np.zeros(len(table), dtype=bool), table.only(chosen)
    found[chosen] = [
        answer not in overruled and by_key(*answer) not in (None, credit)
        for answer, credit in zip(own.lines(("item", "answer")), credit_of(own), strict=True)
    ]
    return found
