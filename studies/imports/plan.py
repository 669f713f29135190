"""Work out what importing some results would add to a study. It needs no site."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from items.spec import Grader, Role, Scoring, Variant
from studies.imports.matching import Catalogue, StudyItem
from studies.imports.placing import ADDED, Unmatched, is_lettered, option_letters, place_answers
from studies.imports.results import FileResults, ImportOptions, Unanswered
from studies.imports.table_wording import check_ids, fingerprints_by_id, matched_by_text
from studies.protocol.fields import ANSWER, ATTRIBUTION, Input, Response, measure_name
from studies.protocol.kinds import field_of, mark_reply
from studies.protocol.option_order import join_letters
from studies.trial_table.columns import column_named
from studies.trial_table.replies import GradeCells, Outcome, grade_columns, outcome_of
from studies.trial_table.table import TrialRow, TrialTable
from studies.trial_table.values import Kind, Origin, Status
from tablefiles.cells import CellError, some
from tablefiles.errors import InputError, option
from tablefiles.wording import agreeing, counted
from tablefiles.writing import csv_lines

Who = tuple[str, str]
"""A cohort, and the name of one of its respondents."""
Place = tuple[str, str, str, int]
"""A trial's cohort, respondent, item and repeat."""

_PLACE = ("cohort", "respondent", "item", "repeat")
_BESIDE_REPLIES = ("rt_ms", "position", "option_order", "maybe_late")
_IDENTIFYING = ("dimension", "function", "answerable", "out_of_reach")
LABELS = ("dimension", "function", "family")
"""Those that a stub takes from the first file that has them, since figures depend on them."""


@dataclass
class Person:
    """What is known of a respondent as a whole."""

    excluded: str = ""
    may_publish: bool | None = None
    reviewed: bool = False  # a researcher has excluded them here, or undone that


@dataclass(frozen=True)
class StudyState:
    """What a study holds. By default, nothing."""

    slug: str = ""
    items: Sequence[StudyItem] = ()
    cohorts: Mapping[str, tuple[Kind, Origin]] = field(default_factory=dict)
    collected: Collection[str] = ()  # the cohorts that are not imported
    people: Mapping[Who, Person] = field(default_factory=dict)
    parts: Iterable[TrialTable] = ()  # of its trial table
    step_columns: Collection[str] = ()  # its optional ones
    replaced_grades: Mapping[Place, Mapping[str, GradeCells]] = field(default_factory=dict)
    erased_among: Callable[[set[Who]], set[Who]] = lambda people: set()


@dataclass
class ImportPlan:
    slug: str
    notes: list[str]
    step_columns: list[str] = field(default_factory=list)  # the file's optional ones
    new: TrialTable = field(default_factory=lambda: TrialTable.of(()))
    known: TrialTable = field(default_factory=lambda: TrialTable.of(()))  # as the study holds them
    # What the study's keys give each of the new trials, by measure. Empty if they grade none.
    grades: list[dict[str, GradeCells]] = field(default_factory=list)
    key_ids: dict[str, int | None] = field(default_factory=dict)  # of those keys, by item
    people: dict[Who, Person] = field(default_factory=dict)  # those who are new
    stubs: list[tuple[TrialRow, str]] = field(default_factory=list)  # a row on each; fingerprint
    # Changes to the people and the stubs that are stored:
    refused: list[Who] = field(default_factory=list)
    permitted: list[Who] = field(default_factory=list)
    excluded: dict[Who, str] = field(default_factory=dict)
    out_of_reach: list[str] = field(default_factory=list)
    worded: dict[str, str] = field(default_factory=dict)  # a first fingerprint, by item
    labelled: dict[str, dict[str, str]] = field(default_factory=dict)  # first LABELS, by item
    unmatched: list[Unmatched] = field(default_factory=list)
    unanswered: list[Unanswered] = field(default_factory=list)
    number: int | None = None  # of the import, once the plan is applied

    @property
    def changes(self) -> list[str]:
        """What it does besides adding trials."""
        described = (
            (
                self.refused,
                "stored [respondent refuses|respondents refuse] publication, and [is|are] "
                "in no further release",
            ),
            (self.permitted, "stored [respondent allows|respondents allow] publication"),
            (self.excluded, "stored [respondent is|respondents are] excluded from analysis"),
            (self.out_of_reach, "stored [item is|items are] marked as out of reach"),
        )
        return [f"{agreeing(len(changed), what)}." for changed, what in described if changed]

    def summary(self) -> str:
        known = [f"{len(self.known):,} were there already."] if self.known else []
        added = f"Added {len(self.new):,} trials to study {self.slug}."
        return " ".join([added, *known, *self.changes])

    def unmatched_csv(self) -> Iterator[str]:
        return csv_lines([Unmatched._fields, *self.unmatched])

    def rows(self) -> TrialTable:
        """All of the file's trials, with the grades that the study would have for them."""
        return TrialTable.joined([self.graded(), self.known])

    def graded(self) -> TrialTable:
        """The new trials, with the grades that the study would have for them."""
        columns = {
            name: [
                own[measure][part] if measure in own else cell
                for own, cell in zip(self.grades, self.new.values(name), strict=True)
            ]
            for measure in set().union(*self.grades)
            for part, name in enumerate(grade_columns(measure))
            if name
        }
        return self.new.with_columns(**columns) if columns else self.new


def place_of(row: TrialRow) -> Place:
    return row.cohort, row.respondent, row.item, row.repeat


def plan_import(results: FileResults, options: ImportOptions, study: StudyState) -> ImportPlan:
    """Raises InputError if the results cannot go into the study."""
    table = TrialTable.of(results.rows)
    plan = ImportPlan(study.slug, list(results.notes), unanswered=results.unanswered)
    items = {item.label: item for item in study.items}
    stated = table.distinct("cohort", "respondent", "kind", "excluded", "may_publish")
    read = [*stated, *(answer.row for answer in results.answers), *results.people]
    people = {(row.cohort, row.respondent) for row in read if row.kind is Kind.HUMAN}
    if erased := study.erased_among(people):
        plan.notes.append(f"{len(erased):,} of the file's people were erased, and are left out.")
    fingerprints = {}
    if results.answers:
        placed = place_answers(Catalogue(study.items), results.answers, options)
        table, fingerprints = TrialTable.of(placed.rows), placed.fingerprints
        plan.notes += placed.notes
        plan.unmatched = [e for e in placed.unmatched if (e.cohort, e.respondent) not in erased]
    elif options.match == "text":
        table, fingerprints = matched_by_text(table, results.questions, Catalogue(study.items))
    plan.step_columns = [column.name for column in table.columns if column.optional]
    if erased:
        who = table.lines(("cohort", "respondent"))
        table = table.take([at for at, each in enumerate(who) if each not in erased])
    if any(item.stimulus and item.stimulus.options for item in study.items):
        deciding = ("item", "answer", "status", "correct", "score")
        letters = table.each(deciding, lambda row: _in_letters(row, items.get(row.item)))
        table = table.with_columns(answer=letters)
    digests = _plan_trials(plan, table, study)
    if not options.match:
        check_ids(plan.new, results.questions, items, digests)
    _check_cohorts(plan, table, study)
    _plan_people(plan, read, study)
    _plan_items(plan, table, items, fingerprints)
    _plan_wordings(plan, items, fingerprints or fingerprints_by_id(results.questions))
    _plan_grades(plan, items)
    if items and not results.answers:
        texts = {(each.cohort, each.item): each.text for each in results.questions}
        plan.unmatched = [
            Unmatched("", cohort, respondent, item, texts.get((cohort, item), ""), ADDED)
            for cohort, respondent, item in plan.new.lines(("cohort", "respondent", "item"))
            if item not in items
        ]
    return plan


def _in_letters(row: TrialRow, item: StudyItem | None) -> str:
    """A table made by hand may give the chosen option's text."""
    options = item.stimulus.options if item and item.stimulus else ()
    if not options or not row.answer or is_lettered(row.answer, len(options)):
        return str(row.answer)
    try:
        letters = option_letters(row.answer, options, "", several=True)
    except CellError as error:
        if row.correct is None and row.score is None and row.status is Status.GIVEN:
            raise InputError(
                f"Respondent “{row.respondent}” on item “{row.item}”: {error} "
                "An answer without a grade must be an option's letter or text."
            ) from None
        return str(row.answer)
    return join_letters(letters)


def _plan_trials(plan: ImportPlan, rows: TrialTable, study: StudyState) -> dict[str, set[str]]:
    """Returns the digests of wording that the stored trials have, by item."""
    import numpy as np

    firsts = rows.firsts(*_PLACE)
    again = firsts != np.arange(len(rows))
    for row, first in _unlike(rows.only(again), rows.take(firsts[again])):
        facts = (name for name in row.differences(first) if column_named(name).is_design_fact)
        if any(facts) or not _agrees(outcome_of(row), outcome_of(first), {}):
            raise InputError(
                f"The files have two different answers of {_named(row)}. Import them one at a "
                f"time, and give each its own name with {option('map', 'respondent==NAME')}."
            )
    incoming, parts = rows.only(~again), []
    cohorts = set(incoming.coded("cohort")[0])
    digests: dict[str, set[str]] = defaultdict(set)
    for part in study.parts:
        for item, wording in set(part.only(part.recorded("wording")).lines(("item", "wording"))):
            digests[item].add(wording)
        parts.append(part.only(part.where("cohort", cohorts.__contains__)))
    held = TrialTable.joined(parts)
    _check_counts(TrialTable.joined(t.selected(("cohort", "n_counted")) for t in (held, incoming)))
    plan.new = incoming
    if held:
        # Below the stored trials, a row that is known has one of those as the first of its place.
        firsts = TrialTable.joined([held, incoming]).firsts(*_PLACE)[len(held) :]
        known = (firsts < len(held)).nonzero()[0]
        known = known[np.argsort(firsts[known])]
        plan.new, plan.known = incoming.only(firsts >= len(held)), held.take(firsts[known])
        _check_known(plan, incoming.take(known), study)
    return digests


def _check_counts(rows: TrialTable) -> None:
    if not rows.stores("n_counted"):
        return
    counts = rows.recorded("n_counted")
    with_counts, with_trials = (set(rows.only(own).coded("cohort")[0]) for own in (counts, ~counts))
    if both := sorted(with_counts & with_trials):
        raise InputError(
            f"Cohort “{both[0]}” would hold both counts and single trials, which cannot be scored "
            f"together. Give the file's another name, as with {option('map', 'cohort==NAME')}."
        )


def _outcome_columns(table: TrialTable) -> list[str]:
    """Those from which its replies and grades follow."""
    of_steps = [name for name in table.arrow.column_names if column_named(name).field]
    return ["status", "unread", "scoring", *of_steps]


def _beside_replies(table: TrialTable) -> list[str]:
    return [*_BESIDE_REPLIES, *(each.name for each in table.columns if each.is_design_fact)]


def _unlike(rows: TrialTable, others: TrialTable) -> Iterator[tuple[TrialRow, TrialRow]]:
    """Of two tables' rows side by side, the pairs that do not say the very same."""
    both = TrialTable.joined([rows, others])
    groups = both.group_numbers(*_outcome_columns(both), *_beside_replies(both))
    differ = groups[: len(rows)] != groups[len(rows) :]
    return zip(rows.only(differ), others.only(differ), strict=True)


def _check_known(plan: ImportPlan, rows: TrialTable, study: StudyState) -> None:
    """`rows` are what the file has for the trials that the plan knows."""
    differing: Counter[str] = Counter()
    further = [name for name in plan.step_columns if name not in study.step_columns]
    beside = _beside_replies(rows)
    for row, stored in _unlike(rows, plan.known):
        place = place_of(stored)
        if unheld := [n for n in further if getattr(row, n) not in (None, "")]:
            row = row.replace(**dict.fromkeys(unheld))
            differing.update(unheld)
        if not _agrees(outcome_of(row), outcome_of(stored), study.replaced_grades.get(place, {})):
            raise InputError(
                f"Study {study.slug} already has other values for {_named(row)}. Stored answers "
                "are never overwritten: import into a new study, or give the new rows another "
                f"repeat number, or another respondent with {option('map', 'respondent==NAME')}."
            )
        for column in beside:
            if (stated := getattr(row, column)) and stated != getattr(stored, column):
                differing[column] += 1
    plan.notes += [
        f"{agreeing(count, 'stored [trial has|trials have]')} another {column} in the file. "
        "What is stored stays as it is."
        for column, count in differing.items()
    ]
    if any(name in differing for name in further):
        plan.notes.append(
            "To give stored trials a further column, undo their import and import the file again."
        )


def _named(row: TrialRow) -> str:
    return (
        f"respondent “{row.respondent}” of cohort “{row.cohort}” on item “{row.item}”, "
        f"repeat {row.repeat}"
    )


def _agrees(new: Outcome, stored: Outcome, replaced: Mapping[str, GradeCells]) -> bool:
    """A grade that was given here, after the import, does not make it another answer."""
    return new.responses == stored.responses and all(
        grade in (stored.grades.get(measure), replaced.get(measure))
        for measure, grade in new.grades.items()
    )


def _check_cohorts(plan: ImportPlan, rows: TrialTable, study: StudyState) -> None:
    cohorts, growing = dict(study.cohorts), set(plan.new.coded("cohort")[0])
    facts = ("cohort", "kind", "origin")
    for name, kind, origin in rows.distinct(*facts).lines(facts):
        if origin is Origin.PREVIEW:
            raise InputError(f"Cohort “{name}” holds previews, which are not results.")
        simulated = origin is Origin.SIMULATED
        own_kind, own_origin = cohorts.setdefault(name, (kind, origin))
        if name in growing and name in study.collected:
            problem = "whose answers are collected here"
        elif own_kind != kind:
            problem = f"of kind {own_kind}, not {kind}"
        elif simulated != (own_origin is Origin.SIMULATED):
            problem = "that is not simulated" if simulated else "that is simulated"
        else:
            continue
        raise InputError(
            f"Study {study.slug} has a cohort “{name}” {problem}. "
            f"Give the file's cohort another name, as with {option('map', 'cohort==NAME')}."
        )


def _plan_people(plan: ImportPlan, rows: Sequence[TrialRow], study: StudyState) -> None:
    """A refusal on any row holds. Whatever else a file says of a stored person is either taken,
    or named in a note."""
    stated: dict[Who, Person] = defaultdict(Person)
    for row in rows:
        person = stated[row.cohort, row.respondent]
        person.excluded = person.excluded or row.excluded
        if row.may_publish is not None and person.may_publish is not False:
            person.may_publish = row.may_publish
    adding = plan.new.groups("cohort", "respondent")
    plan.people = {who: stated[who] for who in adding if who not in study.people}
    untaken: dict[str, list[str]] = defaultdict(list)
    for who, person in stated.items():
        if (stored := study.people.get(who)) is None:
            continue
        if person.may_publish is False and stored.may_publish is not False:
            plan.refused.append(who)
        elif person.may_publish and stored.may_publish is False:
            untaken["[has|have] refused publication, which no file can reverse"].append(who[1])
        elif person.may_publish and stored.may_publish is None and who[0] in study.collected:
            untaken["took part here, so no file can allow their publication"].append(who[1])
        elif person.may_publish and stored.may_publish is None:
            plan.permitted.append(who)
        if stored.excluded and person.excluded != stored.excluded:
            untaken["[stays|stay] excluded, for a reason that the file does not give"].append(
                who[1]
            )
        elif person.excluded and not stored.excluded and stored.reviewed:
            kept_in = "[is|are] excluded in the file, but [stays|stay] in, as was decided here"
            untaken[kept_in].append(who[1])
        elif person.excluded and not stored.excluded:
            plan.excluded[who] = person.excluded
    plan.notes += [
        f"{agreeing(len(names), 'stored [respondent|respondents] ' + why)}: {some(names)}."
        for why, names in untaken.items()
    ]


def _plan_items(
    plan: ImportPlan,
    rows: TrialTable,
    items: Mapping[str, StudyItem],
    fingerprints: Mapping[str, str],
) -> None:
    """`fingerprints` comes with rows that have been matched by their wording already."""
    answered = _last_by_item(plan.new)
    unknown = [label for label in answered if label not in items]
    plan.stubs = [(answered[label], "") for label in unknown]
    if unknown and items and not fingerprints:
        plan.notes.append(
            f"{len(answered) - len(unknown):,} of the file's items match the study's by id. "
            f"{len(unknown):,} do not, and are added as new items: {some(unknown, 20)}."
        )
    differing = defaultdict(list)
    for label, row in _last_by_item(rows.only(rows.where("item", items.__contains__))).items():
        cells = items[label].cells
        # A stub from a file without the column takes it from the first file that has it.
        if row.out_of_reach and not items[label].stimulus and not cells["level"]:
            plan.out_of_reach.append(label)
            cells = {**cells, "out_of_reach": True, "level": Variant.TOO_HARD}
        first = {name: new for name in LABELS if (new := getattr(row, name)) and not cells[name]}
        if first and label in answered and not items[label].stimulus:
            plan.labelled[label], cells = first, {**cells, **first}
        for column in (*_IDENTIFYING, "family", "level", "subtype", "ideal", "role", "scoring"):
            new, old = getattr(row, column), cells[column]
            if new in (old, "", None) or new is Role.SCORED or new is Scoring.ACCURACY:  # defaults
                continue
            # An id that two sources use for different items would pair unrelated answers.
            if column in _IDENTIFYING and old != "" and label in answered:
                raise InputError(
                    f"Item “{label}” has {column} “{new}” in the file, but “{old}” in the study. "
                    "If they are different items, give them different ids."
                )
            differing[column].append(label)
    plan.notes += [
        f"{agreeing(len(labels), '[item keeps|items keep]')} the study's {column}, "
        f"not the file's: {some(labels)}."
        for column, labels in differing.items()
    ]


def _last_by_item(table: TrialTable) -> dict[str, TrialRow]:
    """In the order in which the items first come."""
    last = {item: at for at, item in enumerate(table.values("item"))}
    return dict(zip(last, table.take([*last.values()]), strict=True))


def _plan_wordings(
    plan: ImportPlan, items: Mapping[str, StudyItem], fingerprints: Mapping[str, str]
) -> None:
    """Keep enough of the stubs' wording to check later imports and other studies against it."""
    plan.stubs = [(row, fingerprints.get(row.item, "")) for row, _ in plan.stubs]
    for label in items.keys() & fingerprints.keys() & set(plan.new.coded("item")[0]):
        if fingerprints[label] and not str(items[label].fingerprint):
            plan.worded[label] = fingerprints[label]


@dataclass(slots=True)
class _Checked:
    """What the study's keys make of one trial."""

    grades: dict[str, GradeCells] = field(default_factory=dict)  # of what came without one
    graded: bool = False  # its answer is among those
    doubtful: str = ""  # the item's id, if its key would give the answer another grade


def _plan_grades(plan: ImportPlan, items: Mapping[str, StudyItem]) -> None:
    """Grade what came without a grade, and compare the other grades with the keys."""
    keyed = {label: item for label, item in items.items() if item.stimulus and item.key}
    if not keyed:
        return
    mark_once = cache(mark_reply)

    def check(row: TrialRow) -> _Checked:
        checked, item = _Checked(), keyed.get(row.item)
        if not (item and item.stimulus and item.key):
            return checked
        outcome = outcome_of(row)
        for measure, response in outcome.responses.items():
            asked = field_of(measure)
            if not (asked and asked.grading and is_recorded(response, item.stimulus.options)):
                continue
            if measure not in outcome.grades:
                attribution = getattr(row, measure_name(asked.step_id, ATTRIBUTION))
                mark = mark_once(item.key, response, attribution, item.stimulus.question)
                checked.grades[measure] = (mark.correct, mark.score) if mark else (None, None)
                checked.graded |= measure == ANSWER and mark is not None
                plan.key_ids[row.item] = item.key_id
            # A maths check can take seconds, which is too long for a mere warning.
            elif measure == ANSWER and item.key.answerable and item.key.grader != Grader.MATH:
                mark = mark_once(item.key, response, "", item.stimulus.question)
                if mark and row.correct not in (None, mark.correct):
                    checked.doubtful = item.id
        return checked

    deciding = [
        name
        for name in _outcome_columns(plan.new)
        if not (asked := column_named(name).field) or asked.grading or asked.name == ATTRIBUTION
    ]
    found = plan.new.each(["item", *deciding], check)
    plan.grades = [each.grades for each in found] if plan.key_ids else []
    graded = sum(each.graded for each in found)
    doubtful = [each.doubtful for each in found if each.doubtful]
    if graded:
        ungraded = "[answer|answers] had no grade and [was|were] graded by the study's keys."
        plan.notes.append(agreeing(graded, ungraded))
    if doubtful:
        plan.notes.append(
            f"Doubtful: the study's keys would grade {counted(len(doubtful), 'answer')} otherwise, "
            f"on {some(list(dict.fromkeys(doubtful)))}. The imported grades stand until you "
            f"{option('regrade_imported', plan.slug)}."
        )


def is_recorded(response: Response, options: Sequence[str]) -> bool:
    """Many files give a grade but not the answer, and an answer not recorded is not a wrong one."""
    if response.status is not Status.GIVEN:
        return True
    asked = field_of(response.measure)
    if options and asked and asked.input is Input.ITEM:
        return is_lettered(response.value, len(options))
    return bool(response.value)
