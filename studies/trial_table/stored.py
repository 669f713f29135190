"""Read a study's stored trials as a trial table, for export and for analysis."""

from collections.abc import Collection, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from django.db.models import Exists, OuterRef, Q, QuerySet

from studies.bulk import ids_in_order
from studies.models import Reply, Respondent, Study, Trial
from studies.protocol.fields import ANSWER, RATING
from studies.trial_table.columns import Column, table_columns
from studies.trial_table.design_facts import design_columns
from studies.trial_table.items import Items, table_items
from studies.trial_table.table import TrialRow, TrialTable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

TRIALS_AT_ONCE = 25_000
_ORDER = ("respondent__cohort", "respondent", "position", "pk")


def assigned_trials(study: Study) -> QuerySet[Trial]:
    """In the table's order, whether they have been reached or not."""
    return Trial.objects.filter(block__study=study, respondent__preview=False).order_by(*_ORDER)


def answered_trials(study: Study) -> QuerySet[Trial]:
    """Those that have a row, in the table's order."""
    main = Reply.objects.filter(trial=OuterRef("pk"), measure__in=[ANSWER, RATING])
    return assigned_trials(study).filter(Exists(main))


def of_items(trials: QuerySet[Trial], items: Items, labels: Collection[str]) -> QuerySet[Trial]:
    places = Q(pk__in=[])
    for (block, entry), item in items.items():
        if item.label in labels:
            places |= Q(block=block, entry=entry)
    return trials.filter(places)


def study_columns(study: Study) -> list[Column]:
    """The columns of its trial table, which are known before any trial is read."""
    names = [*chain.from_iterable(study.imports.values_list("step_columns", flat=True))]
    return table_columns([*names, *design_columns(study)])


def trial_table(study: Study, items: Items | None = None) -> TrialTable:
    optional = [each.name for each in study_columns(study) if each.optional]
    heading = TrialTable.of_cells([], optional)
    return TrialTable.joined(chain([heading], trial_batches(study, items)))


def trial_rows(
    study: Study, items: Items | None = None, only: QuerySet[Trial] | None = None
) -> Iterator[TrialRow]:
    return chain.from_iterable(trial_batches(study, items, only))


def trial_batches(
    study: Study, items: Items | None = None, only: QuerySet[Trial] | None = None
) -> Iterator[TrialTable]:
    """Every trial that has an answer or a rating, a part of the table at a time. Previews and
    trials not reached have no row. With `items`, read earlier, nor have the trials of any item that
    was added since. `only` chooses among the trials, and orders them."""
    from studies.trial_table.reader import TrialReader  # it needs pyarrow

    # In this order, so that every trial's respondent and item is known while a study is live.
    ids = _trial_ids(study) if only is None else ids_in_order(only)
    reader = TrialReader(study, table_items(study) if items is None else items)
    for start in range(0, len(ids), TRIALS_AT_ONCE):
        if part := reader.read(ids[start : start + TRIALS_AT_ONCE]):
            yield part


def _trial_ids(study: Study) -> "NDArray[np.int64]":
    """Those of `assigned_trials`. Asked for by respondent, they are in order in an index."""
    having = Respondent.objects.filter(cohort__study=study, preview=False, trials__isnull=False)
    return ids_in_order(having.order_by("cohort", "pk", "trials__position", "trials"), "trials")
