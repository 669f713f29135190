"""Keep a summary of each person who has finished or gone away, so that the review need not read
their replies. One that is missing or out of date only makes the review slower."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from functools import cache
from pathlib import Path

from django.db.models import Q
from django.utils import timezone

from items.batches import batches
from items.models import SetEntry
from items.spec import Role
from studies.bulk import among
from studies.changes.counts import all_changes_to_trials, changes_to_trials, count_new_rows
from studies.changes.models import Summary
from studies.jobs.kinds import job, periodic
from studies.jobs.work import Later, Work
from studies.models import Respondent, Study, Trial
from studies.sql import short_transaction
from studies.trial_table.values import Kind

GONE_AFTER = timedelta(minutes=5)
PEOPLE_AT_ONCE = 100


def practice_entries(study: Study | int) -> list[int]:
    entries = SetEntry.objects.filter(item_set__blocks__study=study, role=Role.PRACTICE)
    return sorted(entries.values_list("pk", flat=True))


def basis_of(practice: Sequence[int]) -> str:
    """Besides a person's own rows, a summary rests on which items are practice, and on the code."""
    return hashlib.sha256(f"{_code_digest()}{practice}".encode()).hexdigest()


@cache
def _code_digest() -> str:
    paths = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def summarise_people(stopping: Callable[[], bool] = lambda: False) -> None:
    """In every study, those whose summary is missing or out of date."""
    count_new_rows()
    people = Respondent.objects.filter(cohort__kind=Kind.HUMAN, preview=False)
    changes = changes_to_trials(people)  # before their trials are read
    of_study = defaultdict(list)
    away = people.exclude(_present()).order_by("pk")
    for study, *own in away.values_list(
        "cohort__study", "pk", "summary__changes", "summary__basis"
    ):
        of_study[study].append(own)
    for study, rows in of_study.items():
        basis = basis_of(practice := practice_entries(study))
        due = [id for id, *kept in rows if id in changes and kept != [changes[id], basis]]
        for batch in batches(due, PEOPLE_AT_ONCE):
            if stopping():
                return
            _summarise(study, {id: changes[id] for id in batch}, practice)


def _present() -> Q:
    return Q(enrolment__last_seen__gt=timezone.now() - GONE_AFTER, completed_at=None)


def _summarise(study: int, changes: Mapping[int, int], practice: Sequence[int]) -> None:
    from participants.quality.trials import FreshTrials  # it loads NumPy

    trials = FreshTrials(Trial.objects.filter(among("respondent", [*changes])), practice)
    contents, basis = trials.summaries(changes), basis_of(practice)
    with short_transaction():
        # Whoever deletes respondents holds the study's lock, so none of these is on the way out.
        list(Study.objects.filter(pk=study).select_for_update(no_key=True).values("pk"))
        still = Respondent.objects.filter(pk__in=changes, cohort__study=study, preview=False)
        Summary.objects.bulk_create(
            (
                Summary(respondent_id=id, changes=changes[id], basis=basis, content=contents[id])
                for id in still.values_list("pk", flat=True)
            ),
            update_conflicts=True,
            unique_fields=["respondent"],
            update_fields=["changes", "basis", "content"],
        )


@job("summaries")
def summarise_in_background(work: Work) -> None:
    summarise_people(lambda: work.stopping)
    if Respondent.objects.filter(_present(), preview=False).exists():
        raise Later(GONE_AFTER.total_seconds(), "People are still taking part.")


@periodic(seconds=60)
def look_for_changed_trials() -> None:
    state, last = f"{_code_digest()} {all_changes_to_trials()}", summarise_in_background.find()
    if last is None or last.arguments.get("state") != state:
        summarise_in_background.enqueue(state=state)
