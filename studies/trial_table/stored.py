"""Read a study's stored trials as trial rows, for export and for analysis."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from items.batches import batches
from items.spec import Grader, Role, Scoring, Variant
from studies.design import Match, Slot, slots_of
from studies.grading import Gradebook
from studies.keys import study_keys
from studies.models import Reply, Respondent, Study, Trial
from studies.protocol.fields import ANSWER, RATING, Response
from studies.trial_table.replies import Outcome, fill_row, main_measure
from studies.trial_table.rows import Kind, Status
from studies.trial_table.table import TrialRow

_ORDER = ("respondent__cohort", "respondent", "position", "pk")


@dataclass(frozen=True)
class TableItem:
    """An item as the trial table names and describes it."""

    label: str
    slot: Slot
    scoring: Scoring
    answerable: bool | None


def answered_trials(study: Study) -> QuerySet[Trial]:
    """Those that have a row, in the table's order."""
    main = Reply.objects.filter(trial=OuterRef("pk"), measure__in=[ANSWER, RATING])
    trials = Trial.objects.filter(Exists(main), block__study=study, respondent__preview=False)
    return trials.order_by(*_ORDER)


def of_items(
    trials: QuerySet[Trial], items: dict[tuple[int, int], TableItem], labels: Collection[str]
) -> QuerySet[Trial]:
    places = Q(pk__in=[])
    for (block, entry), item in items.items():
        if item.label in labels:
            places |= Q(block=block, entry=entry)
    return trials.filter(places)


def trial_rows(
    study: Study,
    items: dict[tuple[int, int], TableItem] | None = None,
    only: QuerySet[Trial] | None = None,
) -> Iterator[TrialRow]:
    """Every trial that has an answer or a rating. Previews and trials not reached have no row.
    With `items`, read earlier, so have the trials of any item that was added since.
    `only` chooses among the trials, and orders them."""
    # In this order, so that every trial's respondent and item is known while a study is live.
    trials = Trial.objects.filter(block__study=study)
    last = trials.order_by("-pk").values_list("pk", flat=True).first() or 0
    items = table_items(study) if items is None else items
    places = {place: _item_columns(item) for place, item in items.items()}
    respondents = Respondent.objects.filter(cohort__study=study, preview=False)
    by_id = {each.pk: _respondent_columns(each) for each in respondents.select_related("cohort")}
    ordered = (
        (trials.order_by(*_ORDER) if only is None else only)
        .filter(pk__lte=last, respondent__lte=max(by_id, default=0))
        .values_list("pk", "respondent", "block", "entry", "repeat", "position", "option_order")
    )
    gradebook = Gradebook(study)
    for batch in batches(ordered.iterator()):
        outcomes = _outcomes([trial[0] for trial in batch], gradebook)
        for pk, respondent_id, block_id, entry_id, repeat, position, order in batch:
            who, what = by_id.get(respondent_id), places.get((block_id, entry_id))
            if pk not in outcomes or who is None or what is None:
                continue
            row = TrialRow(**who, **what)
            row.repeat, row.position, row.option_order = repeat, position, order
            fill_row(row, outcomes[pk])
            yield row


def table_items(study: Study) -> dict[tuple[int, int], TableItem]:
    """By block and entry. The label is the item's id; only if that id is asked in two ways, which
    must not be matched, is the block's number added."""
    slots = slots_of(study)
    first: dict[Match, Slot] = {}
    for slot in slots:
        first.setdefault(slot.match, slot)
    ways = Counter(id for id, digest, _ in first if digest)
    numbers = {pk: n for n, pk in enumerate(study.blocks.values_list("pk", flat=True), 1)}
    own = study_keys(study).values_list("version", "grader", "answerable")
    keys = {pk: rest for pk, *rest in own}

    items = {}
    for match, slot in first.items():
        id, digest, _ = match
        grader, answerable = keys.get(slot.entry.version_id, (None, None))
        label = f"{id}@block{numbers[slot.block.pk]}" if digest and ways[id] > 1 else id
        keyless = grader == Grader.NONE and bool(answerable)
        scoring = _scoring(slot, keyless)
        items[match] = TableItem(
            label, slot, scoring, None if answerable is None else bool(answerable)
        )
    return {(slot.block.pk, slot.entry.pk): items[slot.match] for slot in slots}


def _scoring(slot: Slot, keyless: bool) -> Scoring:
    scoring = Scoring(slot.entry.scoring)
    if slot.protocol is None:
        return scoring
    if not slot.protocol.rules.asks(ANSWER):
        return Scoring.RATING
    return Scoring.NONE if keyless and scoring is Scoring.ACCURACY else scoring


def _respondent_columns(respondent: Respondent) -> dict[str, Any]:
    cohort = respondent.cohort
    return {
        "respondent": respondent.name,
        "kind": Kind(cohort.kind),
        "cohort": cohort.name,
        "origin": cohort.origin,
        "excluded": respondent.excluded,
        "may_publish": respondent.may_publish,
    }


def _item_columns(item: TableItem) -> dict[str, Any]:
    entry = item.slot.entry
    return {
        "item": item.label,
        "dimension": entry.dimension,
        "function": entry.function,
        "answerable": item.answerable,
        "scoring": item.scoring,
        "role": Role(entry.role),
        "family": entry.family,
        "out_of_reach": True if entry.level == Variant.TOO_HARD else None,
    }


def _outcomes(trial_ids: list[int], gradebook: Gradebook) -> dict[int, Outcome]:
    # A range is much quicker than a list, but may hold trials that were not asked for.
    first, last = min(trial_ids), max(trial_ids)
    whole = last - first + 1 == len(trial_ids)
    chosen = Q(trial__gte=first, trial__lte=last) if whole else Q(trial__in=trial_ids)

    responses: dict[int, dict[str, Response]] = defaultdict(dict)
    times: dict[tuple[int, str], int | None] = {}
    known: dict[tuple[str, str, str], Response] = {}
    marked = set()
    for trial, name, status, value, client_ms, server_ms, maybe_late in Reply.objects.filter(
        chosen
    ).values_list("trial", "measure", "status", "value", "client_ms", "server_ms", "maybe_late"):
        response = known.get((name, status, value))
        if response is None:
            response = known[name, status, value] = Response(name, value, Status(status))
        responses[trial][response.measure] = response
        times[trial, name] = server_ms if client_ms is None else client_ms
        if maybe_late:
            marked.add(trial)

    verdicts = gradebook.of(chosen)
    return {
        trial: Outcome(found, verdicts[trial], times[trial, main], trial in marked)
        for trial, found in responses.items()
        if (main := main_measure(found))
    }
