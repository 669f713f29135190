"""What is counted, and for whom. Both follow from the models, so a new table is counted at once."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from django.apps import apps
from django.db import connection
from django.db.models import AutoField, Model

from items.models import Bank
from studies.changes.models import ChangeCount
from studies.models import Grade, Reply, Respondent, Study, Trial

EVERYONE = 0
TRIALS_OF_RESPONDENT = "trials of a respondent"
"""The subject that counts the changes to a respondent's trials, replies and grades together."""

_APPS = ("items", "studies", "participants", "recruitment", "model_runs", "judging", "analysis")
_WORK_UNDER_WAY = (
    "analysis.KeptResults",
    "model_runs.HeldTrial",
    "model_runs.ProviderGate",
    "model_runs.Share",
)


@dataclass(frozen=True)
class Subject:
    """The rows of a table, whose changes are counted under a name for whoever owns them."""

    name: str
    model: type[Model]
    owner: type[Model] | None
    path: tuple[Any, ...]  # the foreign keys that lead to the owner

    @property
    def table(self) -> str:
        return self.model._meta.db_table

    @property
    def column(self) -> str:
        """The one of its table that the owner depends on."""
        return str(self.path[0].column) if self.path else "id"

    def owners(self, row: str, source: str = "", condition: str = "TRUE") -> str:
        """SQL for the owner of each row of `source`, in which a row is called `row`. A row whose
        parent is gone has none, but the parent's deletion is a change itself."""
        value, sources, conditions = f'{row}."{self.column}"', [source] if source else [], []
        for number, (key, onward) in enumerate(zip(self.path, self.path[1:], strict=False)):
            sources.append(f'"{key.related_model._meta.db_table}" parent{number}')
            conditions.append(f"parent{number}.id = {value}")
            value = f'parent{number}."{onward.column}"'
        # CROSS JOIN makes SQLite start from the rows, which are few.
        tables = f"FROM {' CROSS JOIN '.join(sources)}" if sources else ""
        where = " AND ".join([condition, *conditions])
        return f"{value if self.owner else EVERYONE} AS owner {tables} WHERE {where}"


@cache
def subjects_by_table() -> dict[str, list[Subject]]:
    """A table's first subject has its name. It is counted for the study that a row is in; else for
    its bank; else for everyone."""
    found = {}
    for model in apps.get_models(include_auto_created=True):
        meta = model._meta
        if meta.app_label not in _APPS or meta.proxy or meta.label.startswith(_WORK_UNDER_WAY):
            continue
        if isinstance(meta.pk, AutoField):
            own = (_subject(meta.db_table, model, owner) for owner in (Study, Bank))
            found[meta.db_table] = [
                next(filter(None, own), Subject(meta.db_table, model, None, ()))
            ]
    for model in (Trial, Reply, Grade):
        of_respondent = _subject(TRIALS_OF_RESPONDENT, model, Respondent)
        assert of_respondent
        found[model._meta.db_table].append(of_respondent)
    return found


def _subject(name: str, model: type[Model], owner: type[Model]) -> Subject | None:
    """By the shortest chain of required foreign keys from the model to the owner, if any."""
    queue: list[tuple[Any, tuple[Any, ...]]] = [(model, ())]
    visited = {model}
    for reached, path in queue:
        if reached is owner:
            return Subject(name, model, owner, path)
        for field in reached._meta.concrete_fields:
            if field.is_relation and not field.null and field.related_model not in visited:
                visited.add(field.related_model)
                queue.append((field.related_model, (*path, field)))
    return None


COUNTS = ChangeCount._meta.db_table
ADD_TO_MERGED = (
    f"ON CONFLICT (subject, owner, merged) DO UPDATE SET times = {COUNTS}.times + excluded.times"
)


def counting(subject: str, owners: str) -> str:
    """SQL that counts one change for each of `owners`, which is the rest of a SELECT."""
    start = f"INSERT INTO {COUNTS} (subject, times, merged, owner) SELECT"
    if connection.vendor == "postgresql":
        return f"{start} DISTINCT '{subject}', 1, NULL::boolean, {owners}"
    return f"{start} '{subject}', 1, TRUE, {owners} {ADD_TO_MERGED}"


def counting_for(subject: str, owner: str = str(EVERYONE)) -> str:
    return counting(subject, f"{owner} WHERE TRUE")
