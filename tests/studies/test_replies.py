import pytest
from django.db import DatabaseError

from studies.assignment.trials import assign_trials
from studies.models import Grade, Reply, Trial
from studies.protocol.fields import ANSWER, CONFIDENCE, Response
from studies.replies import AnsweredDifferently, Submission, shown_trials, store_replies
from tests.support.builders import make_study, number_item


@pytest.fixture
def tab(db):
    """Load the one trial afresh, as each request does."""
    study = make_study([number_item()], "confidence")
    assign_trials(study.cohorts.get().respondents.create(name="someone"))
    return lambda: shown_trials(Trial.objects.all())[0]


def submit(shown, measure, value):
    store_replies([Submission(shown, measure, [Response(measure, value)])])


def test_the_same_reply_twice_is_stored_once_even_when_neither_saw_the_other(tab):
    first, second = tab(), tab()
    for shown in (first, second, tab()):
        submit(shown, ANSWER, "18")
    assert (Reply.objects.count(), Grade.objects.count()) == (1, 1)


def test_a_different_reply_loses(tab):
    first, second = tab(), tab()
    submit(first, ANSWER, "17")
    for shown in (second, tab()):
        with pytest.raises(AnsweredDifferently):
            submit(shown, ANSWER, "18")
    assert (Reply.objects.get().value, Grade.objects.get().correct) == ("17", False)


def test_confidence_cannot_come_before_the_answer(tab):
    with pytest.raises(ValueError, match="not the current step"):
        submit(tab(), CONFIDENCE, "0.5")


def test_the_last_step_completes_the_respondent(tab):
    submit(tab(), ANSWER, "18")
    assert tab().trial.respondent.completed_at is None
    submit(tab(), CONFIDENCE, "0.5")
    assert tab().trial.done
    assert tab().trial.respondent.completed_at


@pytest.mark.parametrize(
    "within", ["a transaction", pytest.param("none", marks=pytest.mark.django_db(transaction=True))]
)
def test_a_failed_write_stores_no_part_of_the_step(within, tab, monkeypatch):
    def refused_by_the_database(study_id, replies, **options):
        return [Grade(trial_id=replies[0].trial_id, measure=ANSWER, pending=None)]

    shown = tab()
    monkeypatch.setattr("studies.replies.grade_replies", refused_by_the_database)
    with pytest.raises(DatabaseError):
        submit(shown, ANSWER, "18")
    assert not Reply.objects.exists()
    assert shown.prompt().step.measure == ANSWER
