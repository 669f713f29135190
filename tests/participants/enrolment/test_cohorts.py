from datetime import timedelta
from functools import partial

import pytest
from django.db import OperationalError
from django.utils import timezone

from participants.consent.invitations import invite
from participants.consent.questions import check_questions
from participants.enrolment.places import holders
from participants.models import Consent, Enrolment, PrivateCode, QuestionAnswer
from studies.models import Reply, Respondent, Trial
from tablefiles.errors import InputError
from tests.participants.recruitment.people import at_once
from tests.support.builders import make_study, sums
from tests.support.person import Person
from tests.support.rules import set_rules

pytestmark = pytest.mark.django_db
SCREENING = "Do you read English daily?\n+ Yes\n- No"


def agree_at_once(people):
    pages = at_once(*(partial(person.submit, agree="yes") for person in people))
    assert {page.status for page in pages} == {200}
    return sum("How it works" in page.text for page in pages)


def go_idle():
    Enrolment.objects.update(last_seen=timezone.now() - timedelta(minutes=31))


@pytest.mark.django_db(transaction=True)
def test_thirty_simultaneous_joins_fill_twelve_places_and_balance_the_forms():
    study = set_rules(make_study(sums(6), places=12), forms=3)
    assert agree_at_once([Person(study) for _ in range(30)]) == 12
    assert sorted(Enrolment.objects.values_list("form", flat=True)) == sorted([1, 2, 3] * 4)


@pytest.mark.django_db(transaction=True)
def test_incident_10_an_idle_place_expires_and_two_who_race_for_it_admit_one():
    study = set_rules(make_study(places=1), idle_minutes=30)
    idler = Person(study)
    assert "more than 30 minutes" in idler.submit(agree="yes").text
    idler.submit()
    idler.submit("Paris")
    assert "All places are taken" in Person(study).page.text
    go_idle()
    assert agree_at_once([Person(study), Person(study)]) == 1
    assert "went to someone else" in idler.reload().text
    assert (holders(study.cohorts.get()).count(), Reply.objects.count()) == (1, 1)
    go_idle()
    assert idler.reload().step == "confidence"


@pytest.mark.django_db(transaction=True)
def test_a_double_click_on_consent_takes_one_place():
    person = Person(make_study())
    consent = person.page
    at_once(*[partial(person.submit, page=consent, agree="yes")] * 3)
    assert Respondent.objects.count() == 1


def test_whoever_loses_the_last_place_while_joining_leaves_nothing_behind(monkeypatch):
    study = make_study(places=1)
    first, second = Person(study), Person(study)
    first.submit(agree="yes")
    monkeypatch.setattr("participants.enrolment.people.is_full", lambda cohort: False)
    assert "All places are taken" in second.submit(agree="yes").text
    assert [each.objects.count() for each in (Respondent, PrivateCode, Consent)] == [1, 1, 1]


def test_a_name_that_is_taken_is_drawn_again(monkeypatch):
    study, names = make_study(), iter(["SAME", "SAME", "OTHER"])
    monkeypatch.setattr("participants.enrolment.people.random_characters", lambda _: next(names))
    for _ in range(2):
        Person(study).submit(agree="yes")
    assert {each.respondent.name for each in Enrolment.objects.all()} == {"P-SAME", "P-OTHER"}


@pytest.mark.django_db(transaction=True)
def test_a_failure_while_the_trials_are_stored_keeps_the_place_and_the_form(monkeypatch):
    def killed(*arguments, **options):
        raise OperationalError

    study = set_rules(make_study(sums(4), "answer-only", places=2), forms=2)
    first, second, third = (Person(study, raise_request_exception=False) for _ in range(3))
    assert "There are 2 questions" in first.submit(agree="yes").text
    with monkeypatch.context() as patch:
        patch.setattr("participants.enrolment.trials.store_first_trials", killed)
        assert first.submit().status == 500
    second.submit(agree="yes"), second.submit()
    assert "All places are taken" in third.submit(agree="yes").text
    instructions = first.reload()
    pages = at_once(*[partial(first.submit, page=instructions)] * 3)
    assert all("Question 1 of 2" in page.text for page in pages)
    assert sorted(Enrolment.objects.values_list("form", flat=True)) == [1, 2]
    assert Trial.objects.count() == Trial.objects.values("entry").distinct().count() == 4


def test_a_finisher_keeps_their_place_until_they_are_excluded():
    study = set_rules(make_study(protocol="answer-only", places=1), idle_minutes=30)
    Person(study).begin().submit("Paris")
    go_idle()
    assert "All places are taken" in Person(study).page.text
    Respondent.objects.update(excluded="Failed the checks")
    assert Person(study).begin().page.step == "answer"


def test_a_screen_out_sticks_and_frees_the_place():
    study = set_rules(make_study(places=1), screening=SCREENING)
    person = Person(study)
    person.submit(agree="yes")
    questions = person.submit()
    assert "answer every question" in questions.text
    assert "not a match" in person.submit("No").text
    assert "not a match" in person.submit("Yes", page=questions).text
    assert "not a match" in Person(study).enter(person.code).text
    assert not Trial.objects.exists()
    other = Person(study)
    other.submit(agree="yes")
    assert "How it works" in other.submit("Yes").text


def test_questions_about_the_person_are_asked_once_and_can_be_skipped():
    study = set_rules(make_study(), demographics="Age?\n- Under 30\n- 30 or over\n\nField?")
    person = Person(study)
    questions = person.submit(agree="yes")
    assert "How it works" in person.submit("Under 30").text
    person.submit("30 or over", page=questions)
    given = QuestionAnswer.objects.values_list("question", "answer")
    assert list(given) == [("Age?", "Under 30"), ("Field?", "")]


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("+ Yes\n- No", "Put its question"),
        ("Age?", "at least two options"),
        ("Age?\n- Old\n- Young", "Nobody could pass"),
        ("Age?\n+ Old\n- Old", "repeated option"),
        ("Age?\n+ Old\n- Young\nAge?\n+ Old\n- Young", "asked twice"),
    ],
)
def test_a_question_that_cannot_work_is_refused(source, problem):
    with pytest.raises(InputError, match=problem):
        check_questions(source, marked=True)


@pytest.mark.django_db(transaction=True)
def test_an_invitation_admits_one_person_even_if_two_use_it_at_once():
    study = set_rules(make_study(), invitation_only=True)
    (slip,) = invite(study.cohorts.get(), 1)
    first, second, third = (Person(study) for _ in range(3))
    assert "by invitation" in first.page.text
    first.enter(slip.code)
    second.enter(slip.code)
    assert agree_at_once([first, second]) == 1
    assert "How it works" in third.enter(slip.code).text
    assert Enrolment.objects.count() == 1
