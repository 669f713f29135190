"""Fix keys, regrade, and grade by hand.

A fix reaches the bank if the user may change it, and the studies that they may change. Other
studies keep their keys until their own team adopts the bank's.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from items.batches import batches
from items.graders import check_key
from items.keys import add_study_keys, set_keys
from items.models import AnswerKey, ItemVersion
from items.spec import Key
from model_runs.judging.manual import record_verdict
from model_runs.rereading import reread
from studies.design import lock_study
from studies.grading import Regrading, apply_current_rules, regrade, regrade_soon, trials_behind
from studies.imports.revising import regrade_imported
from studies.jobs.work import Work
from studies.keys import differing_keys, use_keys
from studies.models import Study, StudyKey
from studies.protocol.fields import ANSWER
from studies.rights import Right
from studies.team import Action, Actor, may, record, require
from tablefiles.errors import InputError
from tablefiles.wording import counted
from yoked.workflows.background.tasks import Outcome, Task, task

MOST_REGRADED_AT_ONCE = 1000
"""In a request. The background regrades a study that has more answers to a changed key."""


@dataclass
class KeyFix:
    """What a fix came to."""

    regrading: Regrading = field(default_factory=Regrading)
    others: int = 0  # studies that the user may not change, and that keep another key

    def summary(self) -> str:
        if not self.others:
            return self.regrading.summary()
        return (
            f"{self.regrading.summary()} Studies that you may not change ({self.others:,}) keep "
            "their own key. Their teams are shown that the bank's differs, and can adopt it."
        )


def changeable_studies(user: Actor) -> QuerySet[Study]:
    return Study.objects.for_user(user, Right.CHANGE) if user else Study.objects.all()


def key_to_fix(user: Actor, version: ItemVersion) -> Key:
    """The bank's key, or for another's bank that of the user's newest study with the item."""
    row = None
    if not may(user, Right.CHANGE, version.item.bank):
        own = version.keys.filter(uses__study__in=changeable_studies(user))
        row = own.order_by("uses__study_id").last()
    row = row or version.keys.filter(current=True).first()
    return row.key if row else Key()


def check_key_fix(user: Actor, version: ItemVersion, key: Key) -> None:
    check_key(key, version.stimulus)
    studies = changeable_studies(user).filter(keys__version=version)
    if not (may(user, Right.CHANGE, version.item.bank) or studies.exists()):
        raise InputError("You may change neither this item's bank nor any study that uses it.")


def fix_key(user: Actor, version: ItemVersion, key: Key, reason: str = "") -> KeyFix:
    check_key_fix(user, version, key)
    if not may(user, Right.CHANGE, version.item.bank):
        return apply_keys(user, add_study_keys({version.pk: key}, reason))
    return apply_keys(user, set_keys({version.pk: key}, reason))


def apply_keys(user: Actor, key_ids: Collection[int]) -> KeyFix:
    """Give new revisions to every study that has their items and that the user may change."""
    using: set[int] = set()
    left_behind: set[int] = set()
    for batch in batches(key_ids):
        uses = StudyKey.objects.filter(version__keys__in=batch).exclude(key__in=batch)
        for study_id, of_bank in uses.values_list("study", "version__keys__current").distinct():
            using.add(study_id)
            if of_bank:
                left_behind.add(study_id)
    fix = KeyFix()
    for study in changeable_studies(user).filter(pk__in=using).order_by("pk"):
        fix.regrading += _change_keys(study, key_ids, user)
        left_behind.discard(study.pk)
    return replace(fix, others=len(left_behind))


def adopt_keys(user: Actor, study: Study, key_ids: Collection[int] | None = None) -> Regrading:
    """Grade by the bank's keys: all that differ, or those of them that the user was shown."""
    require(user, Right.CHANGE, study)
    if key_ids is not None and not key_ids:
        raise InputError("Choose the items whose key you want to adopt.")
    offered = {bank.pk for _, bank in differing_keys(study)}
    if key_ids is not None and not offered.issuperset(key_ids):
        raise InputError("A key has changed since you saw it, so nothing was adopted. Look again.")
    return _change_keys(study, offered if key_ids is None else key_ids, user)


def _change_keys(study: Study, key_ids: Collection[int], user: Actor) -> Regrading:
    with transaction.atomic():
        lock_study(study)
        if not (changed := use_keys(study, _not_superseded(key_ids))):
            return Regrading()
        detail = f"The key of {counted(changed, 'item')} changed."
        entry = record(study, user, Action.REGRADE, detail)
    result = regrade(study) if user is None else _regrade_in_request(study)
    entry.detail = f"{detail} {result.summary()}"
    entry.save(update_fields=["detail"])
    return result


def _not_superseded(key_ids: Collection[int]) -> list[int]:
    """Of two fixes to a bank's key at once, the later must be the one that studies keep."""
    live = AnswerKey.objects.exclude(of_bank=True, current=False)
    return [
        pk
        for batch in batches(key_ids)
        for pk in live.filter(pk__in=batch).values_list("pk", flat=True)
    ]


def _regrade_in_request(study: Study) -> Regrading:
    waiting = trials_behind(study, measure=ANSWER).count()
    large = waiting > MOST_REGRADED_AT_ONCE
    result = Regrading(left=waiting) if large else regrade(study, defer=True)
    regrade_soon(study)  # also for an answer that was being stored by the old key
    return result


def start_regrading(user: Actor, study: Study, *, replies: bool = False) -> Task:
    """Checking every typed answer again can take minutes, which no request should."""
    return by_current_rules.start(user, study, "Grading the answers again", replies=replies)


@task("regrade", needs=Right.CHANGE, page="keys")
def by_current_rules(work: Work, user: User, study: Study, replies: bool) -> Outcome:
    runs, notes = list(study.runs.select_related("cohort")) if replies else [], []
    for number, run in enumerate(runs):
        work.progress(number, len(runs) + 2)
        notes.append(f"{run.cohort}: {reread(run).summary()}")
    work.progress(len(runs), len(runs) + 2)
    result = apply_current_rules(study)
    work.progress(len(runs) + 1, len(runs) + 2)
    summary = (result + regrade(study)).summary()
    record(study, user, Action.REGRADE, " ".join(["By the installed rules.", *notes, summary]))
    return Outcome(summary, notes)


def regrade_study(
    user: Actor, study: Study, *, imported: bool = False, replies: bool = False
) -> str:
    """Grade by the study's keys and the installed rules, with `replies` after reading the models'
    replies again. Or replace the grades that came with imports."""
    require(user, Right.CHANGE, study)
    if imported:
        summary = regrade_imported(study)
    elif user is None:
        summary = (apply_current_rules(study) + regrade(study)).summary()
    else:
        summary = (
            f"{regrade(study).summary()} Typed answers are being checked by the installed rules, "
            "and the audit log will have the result."
        )
        start_regrading(user, study, replies=replies)
    record(study, user, Action.REGRADE, summary)
    return summary


def grade_by_hand(user: User, study: Study, key_id: int, digest: str, correct: bool | None) -> None:
    """None withdraws the verdict. Each verdict is kept with its grader's name, as its own log."""
    require(user, Right.GRADE, study)
    record_verdict(study, key_id, digest, correct, user)
