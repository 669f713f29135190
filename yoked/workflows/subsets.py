"""Build a human-sized subset of an item set from the model runs that used its items."""

from collections.abc import Iterable

from django.db.models import QuerySet

from analysis.subset import Candidate, choose_subset, item_scores
from items.banks import derive_set, entries_of
from items.models import ItemSet, SetEntry
from items.spec import Role
from studies.models import Study
from studies.trial_table.rows import Kind, Origin
from studies.trial_table.stored import table_items, trial_rows
from tablefiles.errors import InputError


def build_subset(
    parent: ItemSet, slug: str, size: int, studies: Iterable[Study], seed: int = 0
) -> ItemSet:
    """Models-only items are left out; practice items and attention checks are carried over."""
    entries = {entry.version.item.external_id: entry for entry in entries_of(parent)}
    for_people = {id: entry for id, entry in entries.items() if not entry.models_only}
    candidates = [
        Candidate(id, entry.dimension, entry.function)
        for id, entry in for_people.items()
        if entry.role == Role.SCORED
    ]
    if not candidates:
        raise InputError(f"{parent} has no scored item that people may answer.")
    real, simulated = _model_scores(for_people, studies)
    subset = choose_subset(candidates, real or simulated, size, seed)
    method = subset.summary()
    if simulated and not real:
        method = f"The models that guided this choice are simulated.\n{method}"
    unscored = [id for id, entry in for_people.items() if entry.role != Role.SCORED]
    return derive_set(parent, slug, [*subset.item_ids, *unscored], method)


def studies_using(parent: ItemSet) -> QuerySet[Study]:
    return Study.objects.filter(blocks__item_set__bank=parent.bank_id).distinct()


def _model_scores(
    entries: dict[str, SetEntry], studies: Iterable[Study]
) -> tuple[dict[str, dict[str, float]], dict[str, dict[str, float]]]:
    """Real and simulated models' scores by item id. A model in several studies counts once."""
    real: dict[str, dict[str, float]] = {}
    simulated: dict[str, dict[str, float]] = {}
    for study in studies:
        ids = {}
        for item in table_items(study).values():
            id, digest, _ = item.slot.match
            # Other wording is another item. An imported stub has only its id to go by.
            if id in entries and digest in ("", entries[id].version.digest):
                ids[item.label] = id
        rows = [row for row in trial_rows(study) if row.kind is Kind.MODEL and row.item in ids]
        made_up = {row.cohort for row in rows if row.origin is Origin.SIMULATED}
        for model, scores in item_scores(rows).items():
            known = (simulated if model in made_up else real).setdefault(model, {})
            for label, score in scores.items():
                known.setdefault(ids[label], score)
    return real, simulated
