"""Nobody is stranded: on a new device, at a closed study, or after changing their mind."""

import json
import re
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import connection
from django.urls import reverse

from participants.consent.documents import publish_consent
from participants.consent.invitations import invite
from participants.enrolment.opening import mark_closed
from participants.models import Enrolment, PrivateCode
from studies.models import AuditEntry, Reply, Respondent
from tests.participants.recruitment import people
from tests.participants.recruitment.people import CODES
from tests.support.builders import choice_item, make_study, sums
from tests.support.person import Page, Person
from tests.support.rules import set_rules

pytestmark = pytest.mark.django_db
PROLIFIC = f"?PROLIFIC_PID={people.pid(1)}&SESSION_ID={people.sid(1)}&STUDY_ID={'5b' * 12}"
CODE = r"(?:[2-9A-Z]{4}-){3}[2-9A-Z]{4}"


@pytest.fixture
def study():
    return make_study(sums(2), "answer-only")


def arriving(study, query):
    person = Person(study)
    person.open(query)
    return person


@pytest.mark.parametrize("answers", [1, 2], ids=["under-way", "finished"])
def test_a_prolific_participant_on_a_new_device_gets_a_code_that_downloads_and_erases(
    study, answers
):
    people.on_prolific(study.cohorts.get())
    first = arriving(study, PROLIFIC).begin()
    for _ in range(answers):
        first.submit(answer="7")
    (code,) = re.findall(CODE, arriving(study, PROLIFIC).page.text)
    later = Person(study)
    later.enter(code)
    assert len(json.loads(later.open("data.json").html)["questions"]) == answers
    assert first.reload().status == 200 and Enrolment.objects.count() == 1
    later.open("erase/")
    assert "Your data is erased" in later.submit(sure="yes").text


def test_a_recruit_sees_their_code_before_any_question_about_them(study):
    people.on_connect(set_rules(study, screening="Adult?\n+ Yes\n- No").cohorts.get())
    person = arriving(study, "?participantId=AB12")
    assert person.code in person.submit(agree="yes").text


def test_an_invited_person_sees_their_code_before_any_question_about_them(study):
    (slip,) = invite(set_rules(study, demographics="Your town?").cohorts.get(), 1)
    person = Person(study)
    person.enter(slip.code)
    text = person.submit(agree="yes").text
    assert "Your town?" in text and person.code in text


def test_a_cookie_that_only_resumes_still_does_and_their_own_link_gives_a_full_code(study):
    people.on_prolific(study.cohorts.get())
    person = arriving(study, PROLIFIC).begin()
    PrivateCode.objects.update(resumes_only=True)
    assert person.reload().step == "answer"
    assert "enter the private code" in person.open("data.json").text
    assert "Your private code" in person.open(PROLIFIC).text


def test_staff_give_a_new_code_to_someone_known_only_by_a_recruiters_id(
    study, admin_client, client
):
    cohort = study.cohorts.get()
    people.on_connect(cohort)
    arriving(study, "?participantId=AB12").begin().submit(answer="7")
    person = arriving(study, "?participantId=AB12")
    assert "give them this id: AB12" in person.page.text

    page = Page(admin_client.get(reverse("admin:study-recruitment", args=[study.pk])))
    address, _ = page.buttons["Replace a lost private code"]
    for wrong in ("AB13", "", "\0"):
        assert "Nobody has" in admin_client.post(address, {"person_id": wrong}, follow=True).text
    editor = User.objects.create(username="editor", is_staff=True)
    study.memberships.create(user=editor, role="editor")
    client.force_login(editor)
    assert client.post(address, {"person_id": "AB12"}).status_code == 403

    (code,) = re.findall(CODE, Page(admin_client.post(address, {"person_id": " ab12 "})).text)
    assert "Question 2 of 2" in person.submit(code=code).text
    assert AuditEntry.objects.filter(action="identities").get().respondent is not None


def test_a_closed_study_sends_each_recruit_back_with_a_code(study):
    people.on_prolific(study.cohorts.get())
    begun = arriving(study, PROLIFIC).begin()
    reading = arriving(study, PROLIFIC.replace(people.pid(1), people.pid(2)))
    mark_closed(study)
    late = arriving(study, PROLIFIC.replace(people.pid(1), people.pid(3))).page
    for page, outcome in [
        (begun.submit(answer="7"), "left"),
        (reading.submit(agree="yes"), "full"),
        (late, "full"),
    ]:
        assert "has closed" in page.text and CODES[outcome] in page.text
        assert page.links["Return to Prolific"].endswith(CODES[outcome])
    assert begun.code in begun.page.text and "private code" not in late.text


@pytest.fixture
def pupil(study):
    """At the end of their first sitting, with their slip and their guardian."""
    set_rules(study, minors=True, invitation_only=True, sitting_size=1)
    (slip,) = invite(study.cohorts.get(), 1)
    pupil = Person(study)
    pupil.slip, pupil.guardian = slip, Person(study)
    pupil.guardian.enter(slip.guardian_code)
    pupil.guardian.submit(agree="yes")
    pupil.enter(slip.code)
    assert "all for this sitting" in pupil.begin().submit(answer="7").text
    return pupil


def test_a_pupils_slip_works_at_the_second_sitting_until_it_is_replaced(study, pupil, admin_client):
    assert "by invitation" in pupil.press("Sign out of this browser").text
    pupil.submit(code=pupil.slip.code)
    assert "Question 2 of 2" in pupil.submit().text
    admin_client.post(
        reverse("admin:study-person-code", args=[study.pk, Respondent.objects.get().pk])
    )
    assert "by invitation" in pupil.reload().text
    assert "has been used" in pupil.submit(code=pupil.slip.code).text


@pytest.mark.parametrize("replaced", [False, True])
def test_a_slip_used_before_the_upgrade_works_unless_it_was_lost(
    study, pupil, admin_client, replaced
):
    if replaced:
        admin_client.post(
            reverse("admin:study-person-code", args=[study.pk, Respondent.objects.get().pk])
        )
    PrivateCode.objects.filter(resumes_only=True).delete()
    migration = import_module("participants.migrations.0002_invitations_resume")
    migration.let_used_invitations_resume(apps, SimpleNamespace(connection=connection))
    text = Person(study).enter(pupil.slip.code).text
    assert ("has been used" if replaced else "all for this sitting") in text


def test_a_guardian_who_declines_a_changed_text_is_told_what_is_kept(study, pupil):
    publish_consent(study, "It now takes longer.")
    guardian = pupil.guardian
    guardian.open("guardian/")
    text = guardian.press("I do not agree").text
    assert "Nothing about you was stored" not in text and "are kept unless you erase" in text
    assert "version 1 Agreed to on" in guardian.follow("Download a copy").text
    guardian.open("guardian/")
    guardian.press("I do not agree")
    guardian.press("Erase for good", erase="yes")
    assert not Reply.objects.exists()


def test_own_data_has_the_conditions_that_were_shown_and_those_that_were_ticked():
    item = choice_item(conditions=("It is old.", "It is large."), hint="Never shown")
    person = Person(make_study([item], "conditions-used")).begin()
    person.submit("Rome")
    person.submit("It is large.")
    text = person.open("data.json").html
    (question,) = json.loads(text)["questions"]
    assert question["conditions"] == ["It is old.", "It is large."]
    assert [each["chosen"] for each in question["replies"]] == [["Rome"], ["It is large."]]
    assert all(each["asked"] for each in question["replies"])
    assert "Never shown" not in text


def test_own_data_has_every_table_about_the_person_and_no_secret(study, pupil):
    people.gate.attach(Enrolment.objects.get(), people.from_prolific(1))
    text = pupil.open("data.json").html
    data = json.loads(text)
    records = {each["record"]: each for each in data["other_records"]}
    assert records["invitation"]["number"] == 1
    assert records["enrolment"]["minor"] and records["recruit"]["recruiter"] == "prolific"
    assert sorted(each["role"] for each in data["consents"]) == ["assent", "guardian"]
    assert not re.search("[0-9a-f]{64}|correct", text)
    assert people.pid(1) not in text and people.sid(1) not in text


@pytest.mark.parametrize(
    ("typed", "then", "stored"),
    [("0.8", "80", "0.8"), ("0,8", "0,8", "0.008"), ("1.0", "100", "1.0"), (".5", ".5", "0.005")],
)
def test_a_confidence_that_looks_like_a_probability_is_queried_once(typed, then, stored):
    person = Person(make_study()).begin()
    person.submit("Paris")
    assert "Did you mean" in person.submit(confidence=typed).text
    assert "Did you mean 70?" in person.submit(confidence="0.7").text
    person.submit(confidence=typed)
    assert Reply.objects.count() == 1
    assert person.submit(confidence=then).step == "keep"
    assert Reply.objects.get(measure="confidence").value == stored


@pytest.mark.parametrize("typed", ["0", "1", "0.0", "0.8%", "12.5"])
def test_any_other_confidence_is_taken_as_typed(typed):
    person = Person(make_study()).begin()
    person.submit("Paris")
    assert person.submit(confidence=typed).step == "keep"
