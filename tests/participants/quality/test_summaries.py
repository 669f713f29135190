"""A summary gives the review that the replies give, whatever has happened since it was made."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.utils import timezone

from items.models import ItemVersion, SetEntry
from items.spec import Grader, Key, Role
from participants.models import Enrolment
from participants.privacy.erasure import erase
from participants.quality.flags import Thresholds, flag_csv, review_study
from participants.quality.summaries import look_for_changed_trials, summarise_people
from studies.changes.models import Summary
from studies.jobs.models import Job
from studies.models import Grade, Reply, Respondent, Trial
from tests.participants.quality.test_flags import RIGHT, WRONG, cohort_with
from tests.participants.quality.test_signs import made_up_rows, store_rows
from tests.participants.recruitment.people import answer, join
from tests.support.jobs import work_on_due_jobs
from yoked.workflows import keys

pytestmark = pytest.mark.django_db


@pytest.fixture
def study():
    cohort = cohort_with(10)
    answer(join(cohort), *[RIGHT] * 4, *[WRONG] * 6, ms=9000)
    answer(join(cohort), *[RIGHT | {"ms": 800}] * 5, *[RIGHT] * 5, ms=9000)
    answer(join(cohort), *[WRONG] * 3, ms=2500)
    join(cohort)
    Enrolment.objects.update(last_seen=timezone.now() - timedelta(hours=1))
    return cohort.study


def review(study, **thresholds):
    return flag_csv(review_study(study, Thresholds(**thresholds)))


def reads_replies(study):
    def note(execute, sql, *arguments):
        statements.append(sql)
        return execute(sql, *arguments)

    statements = []
    with connection.execute_wrapper(note):
        review(study)
    return any('"studies_reply"."client_ms"' in sql for sql in statements)


def test_with_summaries_the_review_is_the_same_and_reads_no_reply(study):
    afresh = review(study), review(study, fast_seconds=3, fast_run=2)
    assert reads_replies(study) and not Summary.objects.exists()
    summarise_people()
    assert (review(study), review(study, fast_seconds=3, fast_run=2)) == afresh
    assert not reads_replies(study)


def test_errors_are_compared_with_a_models_from_summaries_too():
    study = store_rows("made-up", made_up_rows(24))
    afresh = review(study)
    summarise_people()
    assert review(study) == afresh and ",model_errors," in afresh.splitlines()[1]
    Summary.objects.filter(respondent__name__in=["p0", "p7"]).delete()
    assert review(study) == afresh


def fix_key(monkeypatch, at_once):
    monkeypatch.setattr(keys, "MOST_REGRADED_AT_ONCE", at_once)
    user = User.objects.create_superuser("root")
    keys.fix_key(user, ItemVersion.objects.first(), Key(Grader.CHOICE, ("A",)))


def answer_again():
    trial = Trial.objects.filter(done=False).first()
    Reply.objects.create(trial=trial, measure="answer", status="given", value="B", client_ms=5)


@pytest.mark.parametrize(
    "change",
    [
        lambda _: Reply.objects.update(client_ms=100),
        lambda _: Grade.objects.filter(correct=False).delete(),
        lambda _: Trial.objects.update(done=True),
        lambda _: answer_again(),
        lambda _: SetEntry.objects.filter(position__lt=4).update(role=Role.PRACTICE),
        lambda _: SetEntry.objects.filter(position__lt=4).update(role=Role.ATTENTION),
        lambda _: erase(Respondent.objects.first()),
        lambda monkeypatch: fix_key(monkeypatch, at_once=0),
        lambda monkeypatch: fix_key(monkeypatch, at_once=100),
    ],
)
def test_the_review_follows_any_change(study, change, monkeypatch):
    summarise_people()
    before = review(study)
    change(monkeypatch)
    at_once = review(study)
    summarise_people()
    assert not reads_replies(study)
    renewed = review(study)
    Summary.objects.all().delete()
    assert before != at_once == renewed == review(study)


def test_an_erasure_takes_the_summary(study):
    summarise_people()
    erase(Respondent.objects.first())
    assert Summary.objects.count() == 3


def test_the_background_summarises_all_but_those_who_are_still_answering(study):
    Enrolment.objects.update(last_seen=timezone.now())
    look_for_changed_trials()
    work_on_due_jobs()
    finished = Respondent.objects.exclude(completed_at=None)
    assert {each.respondent for each in Summary.objects.all()} == set(finished)
    assert len(finished) == 2


def test_a_job_that_another_process_has_only_half_enqueued_is_no_obstacle(study):
    Job.objects.get_or_create(kind="summaries", key="")
    look_for_changed_trials()
    work_on_due_jobs()
    assert Summary.objects.count() == 4
