"""Import results into a study: plan against what the study holds, and apply the plan."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from items.banks import check_slug, free_name
from items.batches import batches
from items.models import SLUG_LENGTH, AnswerKey, Bank, Item, ItemSet, ItemVersion, SetEntry
from items.planner import note_growth
from items.spec import Stimulus, Variant
from studies import team
from studies.bulk import writing_much
from studies.design import check_cohort_name, lock_study
from studies.grading import regrade_soon
from studies.imports.formats import read_results
from studies.imports.matching import StudyItem
from studies.imports.plan import ImportPlan, Person, Place, StudyState, Who, plan_import
from studies.imports.results import FileResults, ImportOptions
from studies.imports.staging import Staging, staging_for
from studies.imports.wording import Fingerprint, digest
from studies.imports.writing import (
    Rows,
    insert_stubs,
    insert_trials,
    outcome_rows,
    rule_grades,
    trial_columns,
)
from studies.keys import study_keys, take_keys
from studies.models import Block, Cohort, Grade, Reply, Respondent, ResultImport, Study, Trial
from studies.signals import erased_among, people_imported
from studies.trial_table.items import ITEM_CELLS, Items, TableItem, distinct_items, table_items
from studies.trial_table.replies import GradeCells
from studies.trial_table.stored import study_columns, trial_batches
from studies.trial_table.values import Kind, Origin
from tablefiles.cells import some

if TYPE_CHECKING:
    import pyarrow as pa

Progress = Callable[[int], None]
ROWS_AT_ONCE = 4_000  # in one transaction, for which a participant on SQLite may have to wait
_STEPS_PREPARED_AT_ONCE = 12


class _StudyChanged(Exception):
    """The plan was made for a state of the study that is gone."""


def read_for_site(slug: str, path: Path, options: ImportOptions, filename: str = "") -> FileResults:
    """Read results for a study, giving people this site's pseudonyms."""

    @cache
    def own_items() -> set[str]:
        study = Study.objects.filter(slug=slug).first()
        items = [_study_item(item, None) for item in table_items(study).values()] if study else []
        return {name for item in items if item.stimulus for name in (digest(item.id), *item.texts)}

    stated = replace(
        options,
        secret=settings.SECRET_KEY,
        is_study_item=cache(lambda text: digest(text) in own_items()),
    )
    return read_results(path, stated, filename)


def import_results(
    slug: str,
    results: FileResults,
    options: ImportOptions,
    user: Any = None,
    *,
    dry_run: bool = False,
    progress: Progress = lambda done: None,
) -> ImportPlan:
    """Store all of the results or none, in a study that is created if need be.
    With `dry_run`, only plan. `user` is None on the command line."""
    check_slug(slug, "a study")
    while True:
        outline = _outline(slug)
        plan = plan_import(results, options, _state_of(slug))
        for cohort in plan.new.coded("cohort")[0]:
            check_cohort_name(cohort)
        if dry_run or not (plan.new or plan.changes):
            return plan
        with suppress(_StudyChanged), staging_for(slug) as staging:
            _Application(plan, outline, staging, user).apply(progress)
            return plan


def unanswered_trials(study: Study) -> Counter[str]:
    """By cohort, the trials that its imported logs have no result for. The log of a retry holds
    the whole of its run, so the last import of a run counts."""
    records = study.imports.values_list("unanswered", flat=True)
    by_run = {(cohort, run): trials for record in records for cohort, run, trials in record}
    totals: Counter[str] = Counter()
    for (cohort, _), trials in by_run.items():
        totals[cohort] += trials
    return +totals


def _outline(slug: str) -> list[object]:
    """Changes with anything that would make a plan wrong. A changed key does not: grades name
    their key, and follow the study's."""
    blocks = Block.objects.filter(study__slug=slug).values_list("pk", "item_set", "protocol")
    imports = ResultImport.objects.filter(study__slug=slug).values_list("pk")
    people = Respondent.objects.filter(cohort__study__slug=slug, cohort__imported=True)
    return [list(blocks), list(imports), people.count()]


def _state_of(slug: str) -> StudyState:
    erased = partial(erased_among, slug)
    study = Study.objects.filter(slug=slug).first()
    if study is None:
        return StudyState(slug, erased_among=erased)
    cohorts, items = list(study.cohorts.all()), table_items(study)
    keys = {key.version_id: key for key in study_keys(study)}
    # Where several blocks ask an item, the one that people answer is the one to compare with.
    ordered = sorted(distinct_items(items), key=lambda item: not item.for_people)
    reviews = study.audit_entries.filter(action=team.Action.EXCLUSION)
    reviewed = set(reviews.values_list("respondent", flat=True))
    return StudyState(
        slug,
        items=[_study_item(item, keys.get(item.version_id)) for item in ordered],
        cohorts={each.name: (Kind(each.kind), each.origin) for each in cohorts},
        collected={each.name for each in cohorts if not each.imported},
        people={
            who: Person(each.excluded, each.may_publish, each.pk in reviewed)
            for who, each in _respondents(study).items()
        },
        parts=trial_batches(study, items),
        step_columns=[each.name for each in study_columns(study) if each.optional],
        replaced_grades=_replaced_grades(study, items),
        erased_among=erased,
    )


def _respondents(study: Study) -> dict[Who, Respondent]:
    stored = Respondent.objects.filter(cohort__study=study, preview=False).select_related("cohort")
    return {(each.cohort.name, each.name): each for each in stored}


def _study_item(item: TableItem, key: AnswerKey | None) -> StudyItem:
    cells = {name: cell(item) for name, cell in ITEM_CELLS.items()}
    # Where the table's cell is empty, the item counts as answerable and as within reach.
    cells["answerable"] = item.answerable is not False
    cells["out_of_reach"] = bool(cells["out_of_reach"])
    return StudyItem(
        item.label,
        item.spec.id,
        fingerprint_of_item(item),
        stimulus=item.spec.stimulus if item.digest else None,
        key=key.key if key else None,
        key_id=key.pk if key else None,
        scoring=item.scoring,
        cells=cells,
    )


def fingerprint_of(version: ItemVersion) -> Fingerprint:
    return _of_wording(version) if version.digest else Fingerprint.read(version.fingerprint)


def fingerprint_of_item(item: TableItem) -> Fingerprint:
    return _of_wording(item.spec.stimulus) if item.digest else Fingerprint.read(item.fingerprint)


def _of_wording(shown: ItemVersion | Stimulus) -> Fingerprint:
    text = " ".join((shown.context, *shown.conditions, shown.question))
    return Fingerprint.of(text, shown.options)


def _replaced_grades(study: Study, items: Items) -> dict[Place, dict[str, GradeCells]]:
    grades = Grade.objects.filter(
        trial__respondent__cohort__study=study, source=Grade.Source.IMPORTED, current=False
    )
    replaced: dict[Place, dict[str, GradeCells]] = defaultdict(dict)
    for grade in grades.select_related("trial__respondent__cohort").iterator():
        trial, who = grade.trial, grade.trial.respondent
        if item := items.get((trial.block_id, trial.entry_id)):
            place = (who.cohort.name, who.name, item.label, trial.repeat)
            replaced[place][grade.measure] = (grade.correct, grade.score)
    return replaced


class _Application:
    """Writes a plan's rows into the hidden study, and then hands them to the real one."""

    def __init__(
        self, plan: ImportPlan, outline: list[object], staging: Staging, user: Any
    ) -> None:
        self.plan, self.outline, self.staging, self.user = plan, outline, staging, user
        self.staged: dict[Who, Respondent] = {}
        self._check_current()
        study = Study.objects.filter(slug=plan.slug).first()
        items = table_items(study).values() if study else ()
        self.places = {item.label: (item.block.pk, item.entry_id) for item in items}
        self.stub_block = Block.objects.filter(study__slug=plan.slug, protocol=None).first()

    def _check_current(self) -> None:
        plan = self.plan
        people = {who for who, each in self.staged.items() if each.cohort.kind == Kind.HUMAN}
        cohorts = {cohort for cohort, _ in self.staged}
        collected = Cohort.objects.filter(study__slug=plan.slug, imported=False)
        if (
            _outline(plan.slug) != self.outline
            or not cohorts.isdisjoint(collected.values_list("name", flat=True))
            or erased_among(plan.slug, people)
        ):
            raise _StudyChanged

    def apply(self, progress: Progress) -> None:
        with self.staging.step():
            record = ResultImport.objects.create(study=self.staging.study)
        self._stage_stubs()
        self._stage_respondents()
        total = len(self.plan.new)
        with writing_much():
            done = len(self.plan.known)
            for trials, outcomes in self._rows_to_insert():
                with self.staging.step():
                    insert_trials(record, trials, outcomes)
                progress(done := done + len(trials))
        note_growth(total, Cohort, Respondent, Trial, Reply, Grade)
        with self.staging.step():
            self._hand_over(record)

    def _stage_stubs(self) -> None:
        if not self.plan.stubs:
            return
        with self.staging.step():
            staged = self.staging.add_stub_block()
        block = self.stub_block or staged
        last = block.item_set.entries.last()
        position = last.position + 1 if last else 1
        for stubs in batches(self.plan.stubs, ROWS_AT_ONCE):
            with self.staging.step():
                entries = insert_stubs(staged.item_set, stubs, position)
            for (row, _), entry in zip(stubs, entries, strict=True):
                self.places[row.item] = block.pk, entry
            position += len(stubs)
        note_growth(len(self.plan.stubs), Item, ItemVersion, AnswerKey, SetEntry)

    def _stage_respondents(self) -> None:
        """Someone who is stored already gets a stand-in, whose trials they take over."""
        cohorts, now = {}, timezone.now()
        people = self.plan.new.distinct("cohort", "respondent")
        for name, row in {row.cohort: row for row in people}.items():
            with self.staging.step():
                cohorts[name] = self.staging.study.cohorts.create(
                    name=name,
                    kind=row.kind,
                    simulated=row.origin is Origin.SIMULATED,
                    imported=True,
                )
        for cohort, name in people.lines(("cohort", "respondent")):
            person = self.plan.people.get((cohort, name), Person())
            self.staged[cohort, name] = Respondent(
                cohort=cohorts[cohort],
                name=name,
                preview=True,
                excluded=person.excluded,
                may_publish=person.may_publish,
                completed_at=now,
            )
        for batch in batches(self.staged.values()):
            with self.staging.step():
                Respondent.objects.bulk_create(batch)

    def _rows_to_insert(self) -> Iterator[tuple["pa.Table", list[Rows]]]:
        """The trials of each transaction, with their replies and grades."""
        size = _STEPS_PREPARED_AT_ONCE * ROWS_AT_ONCE
        for first in range(0, len(self.plan.new), size):
            rows = self.plan.new[part := slice(first, first + size)]
            trials, outcomes = trial_columns(rows, self.staged, self.places), outcome_rows(rows)
            if self.plan.grades:
                outcomes += rule_grades(rows, self.plan.grades[part], self.plan.key_ids)
            for start in range(0, len(rows), ROWS_AT_ONCE):
                stop = start + ROWS_AT_ONCE
                yield trials[start:stop], [each.of_trials(start, stop) for each in outcomes]

    def _hand_over(self, record: ResultImport) -> None:
        """Touches a row for each respondent and stub, but no trial of a new respondent."""
        plan = self.plan
        study = lock_study(
            Study.objects.get_or_create(slug=plan.slug, defaults={"title": plan.slug})[0]
        )
        self._check_current()
        stored = _respondents(study)
        for who in self.staged.keys() & stored.keys():
            self.staged[who].trials.update(respondent=stored[who])
            self.staged[who].delete()
        for cohort in self.staging.study.cohorts.all():
            facts = {"kind": cohort.kind, "simulated": cohort.simulated, "imported": True}
            own, _ = study.cohorts.get_or_create(name=cohort.name, defaults=facts)
            cohort.respondents.update(cohort=own, preview=False)
        if plan.stubs:
            self._hand_over_stubs(study)
        record.changes = self._change_facts(study, stored)
        people_imported.send(None, study=study, refused=record.changes.get("refused", ()))
        cohorts = list(dict.fromkeys(cohort for cohort, _ in self.staged))
        named = [f"Cohorts: {some(cohorts)}."] if cohorts else []
        record.study, record.step_columns = study, plan.step_columns if plan.new else []
        record.summary = " ".join([f"{len(plan.new):,} trials.", *named, *plan.changes])
        detail = f"Import {record.pk}: {plan.summary()}"
        record.actor = team.record(study, self.user, team.Action.IMPORT, detail).actor
        record.unanswered = plan.unanswered
        record.save()
        plan.number = record.pk
        regrade_soon(study)  # a key may have changed meanwhile, or a verdict may apply

    def _hand_over_stubs(self, study: Study) -> None:
        staged = self.staging.study.blocks.get()
        stubs = staged.item_set
        if self.stub_block:
            stubs.bank.items.update(bank=self.stub_block.item_set.bank)
            stubs.entries.update(item_set=self.stub_block.item_set)
        else:
            slug = free_name(f"{study.slug[: SLUG_LENGTH - 20]}-results-")
            source = f"Results imported into study {study.slug}."
            Bank.objects.filter(sets=stubs).update(slug=slug, source=source, current_set=stubs)
            ItemSet.objects.filter(pk=stubs.pk).update(slug=slug)
            self.staging.study.blocks.update(study=study)
        take_keys(study)

    def _change_facts(self, study: Study, stored: dict[Who, Respondent]) -> dict[str, list[int]]:
        """Returns the ids of the rows that were changed, by fact."""
        plan = self.plan
        changed: dict[str, list[int]] = defaultdict(list)

        def change(fact: str, who: Who, detail: str, only: Q, **values: object) -> None:
            person = stored.get(who)
            if person and Respondent.objects.filter(only, pk=person.pk).update(**values):
                changed[fact].append(person.pk)
                team.record(study, self.user, team.Action.IMPORT, detail, person)

        for who in plan.refused:
            change("refused", who, "Refuses publication.", Q(), may_publish=False)
        for who in plan.permitted:
            change("permitted", who, "Allows publication.", Q(may_publish=None), may_publish=True)
        for who, reason in plan.excluded.items():
            change("excluded", who, f"Excluded: {reason}", Q(excluded=""), excluded=reason)
        changed["out_of_reach"] = [self.places[label][1] for label in plan.out_of_reach]
        for ids in batches(changed["out_of_reach"]):
            SetEntry.objects.filter(pk__in=ids).update(level=Variant.TOO_HARD.value)
        changed["worded"] = [self.places[label][1] for label in plan.worded]
        for entry, fingerprint in zip(changed["worded"], plan.worded.values(), strict=True):
            ItemVersion.objects.filter(entries=entry).update(fingerprint=fingerprint)
        for label, cells in plan.labelled.items():
            SetEntry.objects.filter(pk=self.places[label][1]).update(**cells)
            for name in cells:
                changed[name].append(self.places[label][1])
        return changed
