"""Put stored trials together with the facts of their items and respondents, by column.

What holds for an item or a respondent is worked out once, and a trial only points to it.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from django.db.models import TextField
from django.db.models.functions import Cast
from numpy.typing import NDArray
from pyarrow import compute

from studies.bulk import among, positions_in, read_columns
from studies.grading import Gradebook
from studies.models import Grade, Respondent, Study, Trial
from studies.protocol.engine import on_offer
from studies.trial_table.columns import DIGEST_LENGTH
from studies.trial_table.design_facts import DesignFacts
from studies.trial_table.items import ITEM_CELLS, Items, TableItem, item_passages
from studies.trial_table.outcomes import Positions, coded, read_outcomes
from studies.trial_table.table import TrialTable

_OF_TRIAL: dict[str, Any] = {"repeat": int, "position": int, "option_order": str}
_ENTRY_BITS = 36  # a block's id and an entry's make one number


class TrialReader:
    """Knows the items that it is given, and the respondents that the study has at this moment."""

    def __init__(self, study: Study, items: Items) -> None:
        found = Respondent.objects.filter(cohort__study=study, preview=False)
        respondents, listed = list(found.select_related("cohort")), list(items.values())
        self._respondent_ids = np.array([each.pk for each in respondents], dtype=np.int64)
        self._imported = np.array([each.cohort.imported for each in respondents], dtype=bool)
        self._respondents = TrialTable.of_cells([*map(_respondent_cells, respondents)]).compact()
        self._places = np.array([block << _ENTRY_BITS | entry for block, entry in items], np.int64)
        cells = {name: [*map(cell, listed)] for name, cell in ITEM_CELLS.items()}
        self._items = TrialTable.of_columns(cells).compact()
        self._asked = _as_asked(listed)
        self._gradebook, self._design = Gradebook(study), DesignFacts(study, listed)

    def read(self, ids: NDArray[np.int64]) -> TrialTable:
        """Those of these trials that are answered and whose item and respondent are known."""
        stored = Trial.objects.filter(among("pk", ids.tolist()))
        trials = read_columns(
            stored.annotate(stated=Cast("as_asked", TextField())),
            **{"id": int, "respondent": int, "block": int, "entry": int, "stated": str},
            **_OF_TRIAL,
            **self._design.of_trial,
        )
        places = trials["block"].to_numpy() << _ENTRY_BITS | trials["entry"].to_numpy()
        who = positions_in(self._respondent_ids, trials["respondent"])
        what = positions_in(self._places, places)
        order = positions_in(trials["id"].to_numpy(), ids)
        order = order[order >= 0]
        if not len(order := order[(who[order] >= 0) & (what[order] >= 0)]):
            return TrialTable.of(())
        trials, who, what = trials.take(order), who[order], what[order]
        outcomes, imported = read_outcomes(trials["id"].to_numpy(), self._gradebook), self._imported
        table = (
            outcomes.cells.with_columns(**{name: trials[name].chunk(0) for name in _OF_TRIAL})
            .updated(self._how_asked(what, imported[who], trials["stated"], outcomes.graded_by))
            .updated(self._respondents.take(who))
            .updated(self._items.take(what))
        )
        return self._design.added(table, trials, what, ~imported[who]).only(outcomes.answered)

    def _how_asked(
        self, what: Positions, imported: NDArray[np.bool_], stated: Any, graded_by: Any
    ) -> TrialTable:
        """As an imported trial's file stated it, or as the study asks the item. The passage is the
        item's where a file states none, and the grader is whoever gave the grade that stands."""
        table = self._asked.take(np.where(imported, what + len(self._places), what))
        of_key, table = table, table.with_columns(grader=pa.nulls(len(table), "large_string"))
        texts, text = coded(stated)
        if imported.any() and any(texts):
            cells = json.loads(f"[{','.join(each or 'null' for each in texts)}]")
            files = TrialTable.of_cells([*(each or {} for each in cells), {}])
            table = table.filled(files.take(np.where(imported, text, len(texts))))
        if graded_by.null_count == len(table):
            return table
        source = graded_by.combine_chunks().cast("large_string")
        by_rule = compute.equal(source, Grade.Source.RULE.value)
        grader = compute.if_else(by_rule, of_key.array("grader"), source)
        return table.filled(TrialTable.of_columns({"grader": grader}))


def _respondent_cells(respondent: Respondent) -> dict[str, Any]:
    cohort = respondent.cohort
    return {
        "respondent": respondent.name,
        "kind": cohort.kind,
        "cohort": cohort.name,
        "origin": cohort.origin,
        "excluded": respondent.excluded,
        "may_publish": respondent.may_publish,
    }


def _as_asked(items: Sequence[TableItem]) -> TrialTable:
    """A row for each item as it is asked here, and then one for each as it is when imported."""
    passage_of = item_passages(items)
    passages = [passage_of.get(item.version_id) for item in items]
    graders = [None if item.answerable is None else item.spec.key.grader for item in items]
    offered = [
        item.protocol and ",".join(on_offer(item.protocol.rules, item.spec.stimulus))
        for item in items
    ]
    wordings = [item.digest[:DIGEST_LENGTH] if item.protocol else None for item in items]
    unknown = [None] * len(items)
    return TrialTable.of_columns(
        {
            "offered": [*offered, *unknown],
            "wording": [*wordings, *unknown],
            "passage": passages * 2,
            "grader": graders * 2,
        }
    ).compact()
