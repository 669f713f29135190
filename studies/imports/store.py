"""Store trial rows from a file in a study. Rows that are there already are skipped."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from django.db import transaction
from django.utils import timezone

from items.batches import batches
from items.errors import InputError
from items.models import SetEntry
from items.readers.cells import CellError
from items.readers.problems import some
from items.spec import Variant
from studies.bulk import insert_rows
from studies.design import check_cohort_name, create_study, lock_study
from studies.imports.answers import is_lettered, option_letters
from studies.imports.regrading import disagreements, grade_ungraded
from studies.imports.stubs import add_stubs
from studies.models import Cohort, Grade, Reply, Respondent, Study, Trial
from studies.protocol.option_order import join_letters
from studies.row_replies import Outcome, Verdict, main_measure, outcome_of
from studies.trial_row import Origin, Status, TrialRow
from studies.trial_table import TableItem, table_items, trial_rows

Place = tuple[str, str, str, int]


@dataclass
class Imported:
    study: Study
    added: int = 0
    known: int = 0
    notes: list[str] = field(default_factory=list)
    rows: Sequence[TrialRow] = ()  # all that the file held, new or not

    def as_stored(self) -> list[TrialRow]:
        """Those rows as the study holds them, with the grades that its keys gave."""
        places = set(map(_place, self.rows))
        return [row for row in trial_rows(self.study) if _place(row) in places]

    def summary(self) -> str:
        known = f" {self.known:,} were there already." if self.known else ""
        return f"Added {self.added:,} trials to study {self.study.slug}.{known}"


@transaction.atomic
def store_rows(
    slug: str,
    rows: Sequence[TrialRow],
    advance: Callable[[int], None] = lambda count: None,
    fingerprints: Mapping[str, str] | None = None,
) -> Imported:
    """Create the study if need be. A row whose `item` names one of its items is matched to it.
    `fingerprints` comes with rows that have been matched by their wording already."""
    study = lock_study(Study.objects.filter(slug=slug).first() or create_study(slug))
    items = {item.label: item for item in table_items(study).values()}
    rows = [_in_letters(row, items.get(row.item)) for row in rows]
    new = _new_rows(study, rows)
    result = Imported(study, len(new), len(rows) - len(new), rows=rows)
    advance(result.known)
    respondents = _respondents(study, new)
    items = _with_stubs(study, items, new, fingerprints, result.notes)
    graded = 0
    doubtful: list[str] = []
    for batch in batches(new, 2000):
        trials = zip(batch, _insert(batch, respondents, items), strict=True)
        keyed = [trial.pk for row, trial in trials if items[row.item].slot.protocol]
        for trial_ids in batches(keyed):
            doubtful += disagreements(study, trial_ids)
            graded += grade_ungraded(study, trial_ids)
        advance(len(batch))
    if graded:
        result.notes.append(
            f"{graded:,} answer(s) had no grade and were graded by the study's keys."
        )
    if doubtful:
        result.notes.append(
            f"Doubtful: the study's keys would grade {len(doubtful):,} answer(s) otherwise, on "
            f"{some(list(dict.fromkeys(doubtful)))}. The imported grades stand until you run "
            f"`yoked regrade {slug} --imported`."
        )
    return result


def _in_letters(row: TrialRow, item: TableItem | None) -> TrialRow:
    """A table made by hand may give the chosen option's text."""
    options = tuple(item.slot.entry.version.options) if item else ()
    if not options or not row.answer or is_lettered(row.answer, len(options)):
        return row
    try:
        letters = option_letters(row.answer, options, "", several=True)
    except CellError as error:
        if row.correct is None and row.score is None and row.status is Status.GIVEN:
            raise InputError(
                f"Respondent “{row.respondent}” on item “{row.item}”: {error} "
                "An answer without a grade must be an option's letter or text."
            ) from None
        return row
    return replace(row, answer=join_letters(letters))


def _place(row: TrialRow) -> Place:
    return row.cohort, row.respondent, row.item, row.repeat


def _new_rows(study: Study, rows: Sequence[TrialRow]) -> list[TrialRow]:
    incoming: dict[Place, TrialRow] = {}
    for row in rows:
        first = incoming.setdefault(_place(row), row)
        if first is not row and not _agrees(outcome_of(row), outcome_of(first), {}):
            raise InputError(
                f"The files have two different answers of {_named(row)}. Import them one at a "
                "time, and give each its own name with --map respondent==NAME."
            )
    replaced = _replaced_grades(study)
    for stored in trial_rows(study):
        place = _place(stored)
        if place not in incoming:
            continue
        row = incoming.pop(place)
        if not _agrees(outcome_of(row), outcome_of(stored), replaced.get(place, {})):
            raise InputError(
                f"Study {study.slug} already has other values for {_named(row)}. Stored answers "
                "are never overwritten: import into a new study, or give the new rows another "
                "repeat number, or another respondent with --map respondent==NAME."
            )
    return list(incoming.values())


def _named(row: TrialRow) -> str:
    return (
        f"respondent “{row.respondent}” of cohort “{row.cohort}” on item “{row.item}”, "
        f"repeat {row.repeat}"
    )


def _agrees(new: Outcome, stored: Outcome, replaced: Mapping[str, Verdict]) -> bool:
    """A grade that was given here, after the import, does not make it another answer."""
    return new.responses == stored.responses and all(
        verdict in (stored.verdicts.get(measure), replaced.get(measure))
        for measure, verdict in new.verdicts.items()
    )


def _replaced_grades(study: Study) -> dict[Place, dict[str, Verdict]]:
    grades = Grade.objects.filter(
        trial__block__study=study, source=Grade.Source.IMPORTED, current=False
    ).select_related("trial__respondent__cohort")
    items = table_items(study) if grades.exists() else {}
    replaced: dict[Place, dict[str, Verdict]] = defaultdict(dict)
    for grade in grades.iterator():
        trial, who = grade.trial, grade.trial.respondent
        label = items[trial.block_id, trial.entry_id].label
        place = (who.cohort.name, who.name, label, trial.repeat)
        replaced[place][grade.measure] = (grade.correct, grade.score)
    return replaced


def _respondents(study: Study, rows: Sequence[TrialRow]) -> dict[tuple[str, str], int]:
    cohorts = {name: _cohort(study, row) for name, row in {row.cohort: row for row in rows}.items()}
    stored = Respondent.objects.filter(cohort__study=study)
    ids = {
        (cohort, name): pk for cohort, name, pk in stored.values_list("cohort__name", "name", "pk")
    }
    reasons: dict[tuple[str, str], str] = {}
    for row in rows:
        if (who := (row.cohort, row.respondent)) not in ids:
            reasons[who] = reasons.get(who) or row.excluded
    now = timezone.now()
    created = Respondent.objects.bulk_create(
        (
            Respondent(cohort=cohorts[cohort], name=name, excluded=reason, completed_at=now)
            for (cohort, name), reason in reasons.items()
        ),
        batch_size=1000,
    )
    ids |= {(each.cohort.name, each.name): each.pk for each in created}
    for answer in (True, False):  # a no on any row stands, also against an earlier import
        said = {ids[row.cohort, row.respondent] for row in rows if row.may_publish is answer}
        for batch in batches(said):
            stored.filter(pk__in=batch).exclude(may_publish=False).update(may_publish=answer)
    return ids


def _cohort(study: Study, row: TrialRow) -> Cohort:
    check_cohort_name(row.cohort)
    if row.origin is Origin.PREVIEW:
        raise InputError(f"Cohort “{row.cohort}” holds previews, which are not results.")
    simulated = row.origin is Origin.SIMULATED
    cohort, _ = study.cohorts.get_or_create(
        name=row.cohort, defaults={"kind": row.kind, "simulated": simulated, "imported": True}
    )
    if not cohort.imported:
        problem = "whose answers are collected here"
    elif cohort.kind != row.kind:
        problem = f"of kind {cohort.kind}, not {row.kind}"
    elif cohort.simulated != simulated:
        problem = "that is simulated" if cohort.simulated else "that is not simulated"
    else:
        return cohort
    raise InputError(
        f"Study {study.slug} has a cohort “{cohort.name}” {problem}. "
        "Give the file's cohort another name, as with --map cohort==NAME."
    )


def _with_stubs(
    study: Study,
    items: dict[str, TableItem],
    rows: Sequence[TrialRow],
    fingerprints: Mapping[str, str] | None,
    notes: list[str],
) -> dict[str, TableItem]:
    described = {row.item: row for row in rows}
    unknown = [row for label, row in described.items() if label not in items]
    for label, row in described.items():
        if label in items:
            _learn_reach(row, items[label].slot.entry)
            _check_same_item(row, items[label])
    if unknown and items and fingerprints is None:
        notes.append(
            f"{len(described) - len(unknown):,} of the file's items match the study's by id. "
            f"{len(unknown):,} do not, and are added as new items: "
            f"{some([row.item for row in unknown], 20)}."
        )
    if not unknown:
        return items
    add_stubs(study, unknown, fingerprints or {})
    return {item.label: item for item in table_items(study).values()}


def _learn_reach(row: TrialRow, entry: SetEntry) -> None:
    """A stub from a file without the column takes it from the first file that has it."""
    if row.out_of_reach and not entry.version.digest and not entry.level:
        entry.level = Variant.TOO_HARD.value
        entry.save(update_fields=["level"])


def _check_same_item(row: TrialRow, item: TableItem) -> None:
    """An id that two sources use for different items would pair unrelated answers."""
    entry = item.slot.entry
    for column, new, old in (
        ("dimension", row.dimension, entry.dimension),
        ("function", row.function, entry.function),
        ("answerable", row.answerable, item.answerable is not False),
        ("out_of_reach", row.out_of_reach, entry.level == Variant.TOO_HARD),
    ):
        if new not in ("", None) and old != "" and new != old:
            raise InputError(
                f"Item “{row.item}” has {column} “{new}” in the file, but “{old}” in the study. "
                "If they are different items, give them different ids."
            )


def _insert(
    rows: list[TrialRow], respondents: dict[tuple[str, str], int], items: dict[str, TableItem]
) -> list[Trial]:
    trials = Trial.objects.bulk_create(
        Trial(
            respondent_id=respondents[row.cohort, row.respondent],
            block_id=items[row.item].slot.block.pk,
            entry_id=items[row.item].slot.entry.pk,
            repeat=row.repeat,
            position=row.position,
            option_order=row.option_order,
            done=True,
        )
        for row in rows
    )
    replies: list[Sequence[object]] = []
    grades: list[Sequence[object]] = []
    for row, trial in zip(rows, trials, strict=True):
        outcome = outcome_of(row)
        main = main_measure(outcome.responses)
        for measure, response in outcome.responses.items():
            timing = (outcome.rt_ms, outcome.maybe_late) if measure is main else (None, False)
            said = (measure.value, response.status.value, response.value)
            replies.append((trial.pk, *said, *timing))
        grades += [(trial.pk, name.value, *verdict) for name, verdict in outcome.verdicts.items()]
    now = timezone.now()
    fields = ("trial", "measure", "status", "value", "client_ms", "maybe_late")
    insert_rows(Reply, fields, replies, raw="", created_at=now)
    facts = {"source": Grade.Source.IMPORTED.value, "current": True, "created_at": now}
    insert_rows(Grade, ("trial", "measure", "correct", "score"), grades, **facts)
    return trials
