"""Read one study, or several with their items matched, as rows and the inputs for them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import comb

from analysis.data.inputs import AnalysisInputs, ItemFacts
from analysis.database.plans import plan_of
from analysis.models import OutsideColumn
from items.models import Bank
from items.spec import Format, Key
from studies.keys import keys_of_study
from studies.models import Respondent, Study
from studies.trial_table.stored import TableItem, table_items, trial_table
from studies.trial_table.table import TrialTable
from studies.trial_table.values import Kind

EXCERPT = 110
_PLACE = ("dimension", "function", "scoring")


@dataclass
class Sources:
    rows: TrialTable
    inputs: AnalysisInputs
    items: dict[Study, list[TableItem]]
    notes: list[str]  # on how other studies' items were matched


@dataclass
class _Catalogue:
    """Each item under one name, whichever study asked it."""

    items: dict[str, TableItem] = field(default_factory=dict)
    keys: dict[str, Key] = field(default_factory=dict)
    by_id: dict[str, list[str]] = field(default_factory=dict)
    by_id_alone: set[str] = field(default_factory=set)

    def add(self, study: Study, items: Iterable[TableItem]) -> tuple[dict[str, str], Counter[str]]:
        """The name for each of the study's labels, and how many were matched in each way."""
        keys = keys_of_study(study)
        earlier = {id: list(names) for id, names in self.by_id.items()}
        names: dict[str, str] = {}
        ways: Counter[str] = Counter()
        for item in items:
            id = item.slot.match[0]
            key = keys[item.slot.entry.version_id] if item.slot.protocol else Key()
            name, way = self._match(item, key, earlier.get(id, []))
            if not name:
                name = item.label
                while name in self.items:
                    name += f"@{study.slug}"
                self.items[name], self.keys[name] = item, key
                self.by_id.setdefault(id, []).append(name)
            names[item.label] = name
            ways[way] += 1
        return names, ways

    def _match(self, item: TableItem, key: Key, candidates: Sequence[str]) -> tuple[str, str]:
        for name in candidates:
            same = self.items[name].slot.match == item.slot.match and self.keys[name] == key
            if same and item.slot.protocol:
                return name, "matched on wording, key and protocol"
        if len(candidates) == 1 and not (
            item.slot.protocol and self.items[candidates[0]].slot.protocol
        ):
            self.by_id_alone.add(candidates[0])
            return candidates[0], "matched by id alone, since imported results have no wording"
        if candidates:
            return "", "not matched, since the wording, key or protocol differs under the same id"
        return "", "only in that study"


def read_sources(
    study: Study,
    others: Sequence[Study] = (),
    include_excluded: bool = False,
    outside: Mapping[str, Mapping[str, float]] | None = None,
) -> Sources:
    """The first study's plan, and its labels for a matched item, hold for all."""
    catalogue, tables, notes, items = _Catalogue(), [], [], {}
    taken: set[str] = set()
    unfinished: set[tuple[str, str]] = set()
    columns: dict[str, dict[str, float]] = {}
    for source in (study, *others):
        by_entry = table_items(source)
        items[source] = list({item.label: item for item in by_entry.values()}.values())
        names, ways = catalogue.add(source, items[source])
        own = trial_table(source, by_entry)
        cohorts = _cohort_names(source, taken)
        if source != study:
            own = _renamed(own, cohorts, names, catalogue.items)
            counts = "; ".join(f"{number:,} {way}" for way, number in ways.items())
            notes.append(f"Study {source.slug} is included. Its items: {counts or 'none'}.")
            if source.instructions != study.instructions:
                notes.append(f"Study {source.slug} gave other opening instructions.")
        tables.append(own)
        unfinished |= {(cohorts[cohort], name) for cohort, name in _unfinished(source)}
        for column in OutsideColumn.objects.filter(study=source):
            values = {cohorts[name]: x for name, x in column.values.items() if name in cohorts}
            columns.setdefault(column.name, {}).update(values)
    open_banks = set(Bank.objects.filter(may_republish=True).values_list("pk", flat=True))
    facts = {
        name: _facts(item, catalogue.keys[name], open_banks)
        for name, item in catalogue.items.items()
        if item.slot.protocol
    }
    inputs = AnalysisInputs(
        plan=plan_of(study, others),
        items=facts,
        unfinished=unfinished,
        by_id_alone=catalogue.by_id_alone,
        outside={**columns, **(outside or {})},
        include_excluded=include_excluded,
    )
    return Sources(TrialTable.joined(tables), inputs, items, notes)


def _cohort_names(study: Study, taken: set[str]) -> dict[str, str]:
    """Cohorts of two studies stay apart, even under one name."""
    own = list(study.cohorts.values_list("name", flat=True))
    names = {}
    for given in own:
        name = given
        while name in taken or (name != given and name in own):
            name += f" [{study.slug}]"
        names[given] = name
        taken.add(name)
    return names


def _renamed(
    table: TrialTable,
    cohorts: Mapping[str, str],
    names: Mapping[str, str],
    items: Mapping[str, TableItem],
) -> TrialTable:
    cells = []
    for cohort, label, *place in table.lines(("cohort", "item", *_PLACE)):
        first = items[names[label]]
        if first.slot.entry.dimension or first.slot.entry.function:
            place = [first.slot.entry.dimension, first.slot.entry.function, first.scoring]
        cells.append(
            dict(zip(_PLACE, place, strict=True), cohort=cohorts[cohort], item=names[label])
        )
    return table.updated(TrialTable.of_cells(cells))


def _unfinished(study: Study) -> Iterable[tuple[str, str]]:
    return Respondent.objects.filter(
        cohort__study=study,
        cohort__kind=Kind.HUMAN,
        cohort__imported=False,
        cohort__simulated=False,
        preview=False,
        completed_at=None,
    ).values_list("cohort__name", "name")


def _facts(item: TableItem, key: Key, open_banks: set[int]) -> ItemFacts:
    version = item.slot.entry.version
    single, count = version.format == Format.CHOICE, len(version.options)
    chance = 0.0
    if count:
        chance = len(key.accepted) / count if single else 1 / (2**count - 1)
    text = " ".join(version.question.split()) if version.item.bank_id in open_banks else ""
    return ItemFacts(
        options=tuple(version.options) if single else (),
        chance=chance,
        chance_conditions_f1=_chance_f1(len(key.needed), len(version.conditions)),
        excerpt=text if len(text) <= EXCERPT else f"{text[: EXCERPT - 1]}…",
    )


def _chance_f1(needed: int, conditions: int) -> float:
    idle = conditions - needed
    expected: float = sum(
        comb(needed, hits) * comb(idle, false) * 2 * hits / (needed + hits + false)
        for hits in range(1, needed + 1)
        for false in range(idle + 1)
    )
    return expected / (1 << conditions)
