"""Which trials an export holds, and its two shapes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from operator import attrgetter

from django.db.models import QuerySet

from items.spec import Role
from studies.models import Study, Trial
from studies.trial_table.columns import column_named
from studies.trial_table.rows import Kind
from studies.trial_table.stored import (
    Items,
    answered_trials,
    study_columns,
    table_items,
    trial_batches,
)
from studies.trial_table.table import TrialRow
from tablefiles.errors import InputError

WIDE_VALUES = ("correct", "score", "answer", "confidence", "keep", "bet", "rating", "rt_ms")
_ITEM_COLUMNS = ("item", "dimension", "function")
_ID = "entry__version__item__external_id"


@dataclass(frozen=True)
class Selection:
    everything: bool = False  # with practice, attention checks and excluded respondents
    matched: bool = False  # only items that people and models both answered
    wide: str = ""  # one line per item, with this value for each respondent

    def describe(self) -> str:
        shape = f"{self.wide} by item and respondent" if self.wide else "the trial table"
        more = {"matched items only": self.matched, "with exclusions": self.everything}
        return ", ".join([shape, *(words for words, applies in more.items() if applies)])


@dataclass(frozen=True)
class Sheet:
    columns: Sequence[tuple[str, type]]
    lines: Iterator[Sequence[object]]


def chosen_trials(study: Study, selection: Selection) -> QuerySet[Trial]:
    trials = answered_trials(study)
    if selection.everything:
        return trials
    return trials.filter(respondent__excluded="", entry__role=Role.SCORED)


def matched_items(study: Study, items: Items) -> set[str]:
    """Those answered by a person and by a model who count. Simulated respondents stand in for a
    side only where it has no real ones."""
    answered: dict[tuple[str, bool], set[str]] = {}
    places = chosen_trials(study, Selection()).values_list(
        "respondent__cohort__kind", "respondent__cohort__simulated", "block", "entry"
    )
    for kind, simulated, block, entry in places.order_by().distinct():
        if item := items.get((block, entry)):
            answered.setdefault((kind, simulated), set()).add(item.label)
    people, models = (answered.get((k, False)) or answered.get((k, True), set()) for k in Kind)
    return people & models


def sheet_of(study: Study, selection: Selection) -> Sheet:
    items = table_items(study)
    trials = chosen_trials(study, selection)
    wanted = matched_items(study, items) if selection.matched else None
    if wanted is not None and not wanted:
        raise InputError("No item has been answered by both a person and a model yet.")
    ordered = trials.order_by(_ID, "pk") if selection.wide else trials
    parts = trial_batches(study, items, ordered)
    if wanted is not None:
        parts = (part.only(part.where("item", wanted.__contains__)) for part in parts)
    if not selection.wide:
        types = {each.name: each.plain_type for each in study_columns(study)}
        return Sheet([*types.items()], chain.from_iterable(p.lines([*types]) for p in parts))
    headings = _headings(trials)
    columns = [(name, column_named(selection.wide).plain_type) for name in headings.values()]
    lines = _wide_lines(chain.from_iterable(parts), items, list(headings), selection.wide)
    return Sheet([*((name, str) for name in _ITEM_COLUMNS), *columns], lines)


def _headings(trials: QuerySet[Trial]) -> dict[tuple[str, str, int], str]:
    fields = ("cohort__name", "name", "cohort__simulated", "excluded")
    found = trials.order_by("respondent__cohort", "respondent", "repeat").values_list(
        *(f"respondent__{field}" for field in fields), "repeat"
    )
    headings: dict[tuple[str, str, int], str] = {}
    taken = set(_ITEM_COLUMNS)
    for cohort, name, simulated, excluded, repeat in found.distinct():
        heading = cohort if name == cohort else f"{cohort}/{name}"
        if repeat > 1:
            heading += f"#{repeat}"
        if excluded:
            heading += " (excluded)"
        if simulated and "simulated" not in heading.lower():
            heading += " (simulated)"
        while heading in taken:
            heading += "_"
        taken.add(heading)
        headings[cohort, name, repeat] = heading
    return headings


def _wide_lines(
    rows: Iterator[TrialRow], items: Items, order: Sequence[tuple[str, str, int]], value: str
) -> Iterator[Sequence[object]]:
    """Rows come sorted by the item's id. An id that is asked in two ways gets two lines."""
    ids = {item.label: item.slot.match[0] for item in items.values()}
    for _, together in groupby(rows, lambda row: ids[row.item]):
        for _, group in groupby(sorted(together, key=attrgetter("item")), attrgetter("item")):
            own = list(group)
            cells = {(row.cohort, row.respondent, row.repeat): getattr(row, value) for row in own}
            yield [*attrgetter(*_ITEM_COLUMNS)(own[0]), *map(cells.get, order)]
