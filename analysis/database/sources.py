"""Read one study, or several with their items matched, as rows and the inputs for them.

Several studies give the same rows and inputs whichever of them is named first.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import comb
from operator import attrgetter

from analysis.data.cohorts import screened
from analysis.data.inputs import AnalysisInputs, ItemFacts, Outside, Plan, rules_of
from analysis.database.catalogue import Catalogue, Way
from analysis.database.imported_grades import with_disputes
from analysis.database.plans import plan_of
from analysis.database.returners import returners
from analysis.models import OutsideColumn
from items.media import without_files
from items.models import Bank
from items.spec import Format
from studies.models import Respondent, Study
from studies.signals import flagged_in
from studies.trial_table.items import Items, TableItem, distinct_items, table_items
from studies.trial_table.stored import trial_table
from studies.trial_table.table import TrialTable
from studies.trial_table.values import Kind, Origin
from tablefiles.wording import counted

EXCERPT = 110
UNCHECKED = (
    "Not compared across studies: {} whose id is the same, but whose imported results have no "
    "wording to check. If equal ids are the same item, say so: tick “Equal ids are the same item” "
    "under Compare and correlate, or give the option trust-ids (trust_ids in the API)."
)


@dataclass
class Sources:
    rows: TrialTable  # with the plans' exclusions and the disputed grades marked
    inputs: AnalysisInputs
    notes: list[str] = field(default_factory=list)  # on how several studies were put together
    warnings: list[str] = field(default_factory=list)


def read_sources(
    study: Study,
    others: Sequence[Study] = (),
    include_excluded: bool = False,
    outside: Outside | None = None,
    trust_ids: bool = False,
    same_people: bool = False,
    items_read: Mapping[Study, Items] | None = None,
) -> Sources:
    """Each study's exclusion rules apply to its own people. With `trust_ids`, the researcher
    states that equal ids are the same item where there is no wording to compare, and with
    `same_people`, that equal names are the same person. A caller that needs the studies' items
    too passes `items_read`."""
    studies = sorted([study, *others], key=attrgetter("slug"))
    items, tables, plans = {}, {}, {}
    for source in studies:
        by_entry = items_read[source] if items_read else table_items(source)
        items[source] = distinct_items(by_entry)
        plans[source] = plan_of(source, [each for each in studies if each != source])
        tables[source] = screened(trial_table(source, by_entry), plans[source])
    cohorts, named = _cohort_names(tables), {item.label: item for item in items[study]}
    if catalogue := Catalogue(items, tables, trust_ids) if others else None:
        named = {name: first.item for name, first in catalogue.first.items()}
    by_slug = {source.slug: source for source in studies if others}
    twice = returners(
        {slug: tables[source] for slug, source in by_slug.items()},
        {slug: cohorts[source] for slug, source in by_slug.items()},
        same_people,
    )
    unfinished: set[tuple[str, str]] = set()
    flagged: set[tuple[str, str]] = set()
    imported: set[str] = set()
    columns: dict[str, dict[str, float | str]] = {}
    for source, names in cohorts.items():
        if catalogue:
            renamed = [names[name] for name in tables[source].values("cohort")]
            tables[source] = catalogue.renamed(source, tables[source]).with_columns(cohort=renamed)
        unfinished |= {(names.get(cohort, ""), name) for cohort, name in _unfinished(source)}
        flagged |= {(names[cohort], name) for cohort, name in flagged_in(source) if cohort in names}
        of_imports = source.cohorts.filter(imported=True).values_list("name", flat=True)
        imported |= {names[name] for name in of_imports if name in names}
        stored = dict(OutsideColumn.objects.filter(study=source).values_list("name", "values"))
        for column, given in {**stored, **(outside or {})}.items():
            values = {names[name]: x for name, x in given.items() if name in names}
            columns.setdefault(column, {}).update(values)
    rows = TrialTable.joined(tables.values())
    if others or imported:
        rows = with_disputes(rows, named, imported)
    open_banks = set(Bank.objects.filter(may_republish=True).values_list("pk", flat=True))
    inputs = AnalysisInputs(
        plan=_leading_plan(plans, tables) if others else plans[study],
        items={name: _facts(item, open_banks) for name, item in named.items() if item.key},
        unfinished={(cohort, name) for cohort, name in unfinished if cohort},
        by_id_alone=catalogue.matched(Way.ID) if catalogue else set(),
        outside=columns,
        returners=twice,
        include_excluded=include_excluded,
        flagged=flagged,
    )
    sources = Sources(rows, inputs)
    if catalogue:
        sources.notes = list(_notes(plans, catalogue))
        if unchecked := max(catalogue.ways(source).get(Way.UNCHECKED, 0) for source in studies):
            sources.warnings = [UNCHECKED.format(counted(unchecked, "item"))]
    if same_people:
        sources.notes.append("On the researcher's word, equal names are the same person.")
    return sources


def _leading_plan(plans: Mapping[Study, Plan], tables: Mapping[Study, TrialTable]) -> Plan:
    """The one that sets the primary metric and the margin: a frozen plan before a draft, then that
    of a study with people, then the earlier. Its exclusion rules have been applied already."""

    def rank(study: Study) -> tuple[object, ...]:
        plan, table = plans[study], tables[study]
        people = table.equals("kind", Kind.HUMAN) & ~table.equals("origin", Origin.SIMULATED)
        empty = plan == Plan(study=plan.study)
        return plan.frozen_at is None, empty, not people.any(), plan.frozen_at or 0

    plan = plans[min(plans, key=rank)]
    return replace(plan, max_failed_checks=None, min_median_seconds=None, min_items=None)


def _notes(plans: Mapping[Study, Plan], catalogue: Catalogue) -> Iterator[str]:
    for study, plan in plans.items():
        counts = "; ".join(f"{number:,} {way}" for way, number in catalogue.ways(study).items())
        yield f"Study {study.slug} is included. Its items: {counts or 'none'}."
        if rules := "; ".join(rules_of(plan).values()):
            yield f"The plan of study {study.slug} excludes its own people only: {rules}."
    if len({study.instructions for study in plans}) > 1:
        yield "The studies' opening instructions differ."


def _cohort_names(tables: Mapping[Study, TrialTable]) -> dict[Study, dict[str, str]]:
    """Of the cohorts that have trials. Those of two studies stay apart, even under one name."""
    given = {study: table.coded("cohort")[0] for study, table in tables.items()}
    uses = Counter(name for own in given.values() for name in own)
    names: dict[Study, dict[str, str]] = {study: {} for study in tables}
    for study, own in given.items():
        for cohort in own:
            name = cohort
            while uses[name] > (name == cohort):
                name += f" [{study.slug}]"
            names[study][cohort] = name
    return names


def _unfinished(study: Study) -> Iterable[tuple[str, str]]:
    return Respondent.objects.filter(
        cohort__study=study,
        cohort__kind=Kind.HUMAN,
        cohort__imported=False,
        cohort__simulated=False,
        preview=False,
        completed_at=None,
    ).values_list("cohort__name", "name")


def _facts(item: TableItem, open_banks: set[int]) -> ItemFacts:
    shown, key = item.spec.stimulus, item.spec.key
    single, count = shown.format == Format.CHOICE, len(shown.options)
    chance = 0.0
    if count:
        chance = len(key.accepted) / count if single else 1 / (2**count - 1)
    text = " ".join(without_files(shown.question).split()) if item.bank_id in open_banks else ""
    return ItemFacts(
        options=shown.options if single else (),
        chance=chance,
        chance_conditions_f1=_chance_f1(len(key.needed), len(shown.conditions)),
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
