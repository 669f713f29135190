import pytest
from django.apps import apps

from participants.consent.documents import publish_consent
from participants.consent.invitations import invite
from participants.models import Consent, Enrolment, GuardianConsent
from studies.models import Reply, Respondent, Trial
from tests.support.builders import make_study, sums
from tests.support.person import Person
from tests.support.rules import set_rules

pytestmark = pytest.mark.django_db
PUBLISH = "The answers may be published, under a random code and without a name."


def row_counts():
    return {model: model.objects.count() for model in apps.get_models()}


def test_looking_and_declining_store_nothing():
    study = make_study()
    before = row_counts()
    person = Person(study)
    assert "please tick the box" in person.submit().text
    assert "Nothing about you was stored" in person.submit(decline="yes").text
    assert row_counts() == before


def test_each_person_keeps_the_version_that_they_agreed_to():
    study = make_study()
    early = Person(study).begin()
    publish_consent(study, "You may stop whenever you like.", material=False)
    late = Person(study).begin()
    assert [each.document.version for each in Consent.objects.order_by("pk")] == [1, 2]
    assert early.reload().step == "answer"
    copy = early.open("consent.txt").text
    assert "version 1 Agreed to on 20" in copy
    assert "at any time" in copy
    assert "whenever you like" in late.open("consent.txt").text


def test_nobody_agrees_to_a_text_that_they_were_not_shown():
    study = make_study()
    person = Person(study)
    publish_consent(study, "We now sell your answers.")
    assert "changed while you were reading" in person.submit(agree="yes").text
    assert not Consent.objects.exists()


def test_a_material_change_asks_again_and_loses_no_answer():
    study = make_study(sums(2), "answer-only")
    person = Person(study).begin()
    publish_consent(study, "It now takes longer.")
    publish_consent(study, "It now takes longer!", material=False)
    again = person.submit(answer="1")
    assert "The consent text has changed" in again.text
    assert Reply.objects.count() == 1
    assert "You need give no reason" in person.submit(decline="yes").text
    assert "Question 2 of 2" in person.submit(page=again, agree="yes").text


def test_the_comprehension_check_must_be_passed():
    study = make_study()
    publish_consent(study, "You may stop.", quiz="May you stop?\n- Never\n+ At any time")
    person = Person(study)
    for labels in ([], ["Never"]):
        assert "is not right" in person.submit(*labels, agree="yes").text
    assert not Enrolment.objects.exists()
    assert "How it works" in person.submit("At any time", agree="yes").text


def test_permissions_are_separate_unticked_and_not_needed():
    study = make_study()
    Person(study).submit(agree="yes", may_publish="yes")
    publish_consent(study, "You may stop.", asks_publish=True, asks_judge=True)
    person = Person(study)
    assert "checked" not in person.page.html
    person.submit(agree="yes")
    Person(study).submit(PUBLISH, agree="yes")
    given = Respondent.objects.order_by("pk").values_list("may_publish", "may_judge")
    assert list(given) == [(None, None), (False, False), (True, False)]


@pytest.fixture
def school():
    study = set_rules(make_study(), minors=True, invitation_only=True)
    texts = {"guardian_text": "Dear parent.", "assent_text": "Hello pupil."}
    publish_consent(study, "For adults.", asks_publish=True, **texts)
    (slip,) = invite(study.cohorts.get(), 1)
    child, guardian = Person(study), Person(study)
    assert "Hello pupil." in child.enter(slip.code).text
    assert "Dear parent." in guardian.enter(slip.guardian_code).text
    return study, child, guardian


def test_a_minor_who_assents_sees_no_item_until_their_guardian_agrees(school):
    _, child, guardian = school
    assert "must agree too" in child.submit(PUBLISH, agree="yes").text
    assert "You have not agreed" in guardian.submit(decline="yes").text
    assert "must agree too" in child.reload().text
    assert not Trial.objects.exists()
    assert "Enter your code" in child.open("guardian/").text

    guardian.open("guardian/")
    assert "Your consent is recorded" in guardian.submit(agree="yes").text
    assert "Dear parent." in guardian.open("guardian/?copy").text
    child.reload()
    assert "capital of France" in child.submit().text
    assert Consent.objects.get().role == "assent"
    assert Respondent.objects.get().may_publish is False


def test_a_guardians_consent_does_not_stand_in_for_assent(school):
    _, child, guardian = school
    guardian.submit(PUBLISH, agree="yes")
    assert "Hello pupil." in child.open("invited/").text
    assert not Respondent.objects.exists()
    assert "How it works" in child.submit(PUBLISH, agree="yes").text
    assert Respondent.objects.get().may_publish is True


def test_a_material_change_asks_the_guardian_again(school):
    study, child, guardian = school
    guardian.submit(agree="yes")
    child.begin()
    publish_consent(study, "For adults.", guardian_text="Dear parent, it takes longer.")
    child.reload()
    assert "must agree too" in child.submit(agree="yes").text
    assert "it takes longer" in guardian.open("guardian/").text
    guardian.submit(agree="yes")
    assert child.reload().step == "answer"


def test_a_guardian_can_erase_but_not_read_the_childs_data(school):
    _, child, guardian = school
    guardian.submit(agree="yes")
    child.begin().submit("Paris")
    assert "Enter your code" in guardian.open("data.json").text
    guardian.open("guardian/")
    assert "data is erased" in guardian.submit(erase="yes").text
    assert not (Respondent.objects.exists() or GuardianConsent.objects.exists())
    assert "by invitation" in child.reload().text
