"""A form acts on the person whom its page showed, or on nobody."""

import re
from pathlib import Path

import pytest

import participants
from participants.consent.invitations import invite
from participants.consent.questions import Question
from participants.enrolment.people import replace_codes
from participants.models import Enrolment, GuardianConsent, Invitation, QuestionAnswer
from participants.pages.routes import urlpatterns
from participants.pages.visit import start_preview
from participants.privacy.erasure import erase
from participants.recruitment.models import Recruit
from studies.models import Reply, Respondent
from tests.participants.recruitment import people
from tests.support.builders import make_study, text_item
from tests.support.person import Person
from tests.support.rules import set_rules

pytestmark = pytest.mark.django_db
STALE, SIGN_OUT = "That page was out of date", "Sign out of this browser"


@pytest.fixture
def study():
    return make_study([text_item()])


@pytest.fixture
def slips(study):
    return invite(set_rules(study, minors=True, invitation_only=True).cohorts.get(), 2)


def consented():
    return list(GuardianConsent.objects.values_list("invitation__number", flat=True))


def test_every_form_names_its_subject_and_no_address_takes_one_that_does_not(study):
    templates = list(Path(participants.__file__).parent.glob("jinja2/participants/**/*.html"))
    assert templates
    for template in templates:
        text = template.read_text("utf-8")
        assert text.count("<form") == text.count("{{ visit.hidden_fields }}"), template.name
    person = Person(study).begin()
    unnamed = person.page.hidden | {"subject": "", "sure": "yes", "answer": "x"}
    pages = {str(each.pattern) for each in urlpatterns[1].url_patterns}
    pages -= {"code/", "returning/", "media/<name>"}
    assert {
        person.client.post(person.link + each, unnamed).status_code for each in {"", *pages}
    } == {409}
    assert Respondent.objects.exists() and not Reply.objects.exists()


def test_a_guardian_with_two_childrens_links_open_never_acts_on_the_other_child(study, slips):
    browser = Person(study)
    first, second = (browser.enter(slip.guardian_code) for slip in slips)
    assert "Invitation 1" in first.text and "Invitation 2" in second.text
    assert STALE in browser.submit(page=first, agree="yes").text
    assert consented() == []
    browser.submit(page=second, agree="yes")
    agreed = browser.page
    browser.enter(slips[0].guardian_code)
    assert STALE in browser.press("Erase for good", agreed, erase="yes").text
    assert STALE in browser.follow("Download a copy", agreed).text
    assert (Invitation.objects.count(), consented()) == (2, [2])
    browser.submit(page=first, agree="yes")
    assert sorted(consented()) == [1, 2]


@pytest.mark.parametrize("declines", [True, False], ids=["declines", "walks-away"])
def test_the_class_link_never_takes_up_the_last_pupils_invitation(study, slips, declines):
    set_rules(study, invitation_only=False)
    browser = Person(study)
    left_open = browser.enter(slips[0].code)
    if declines:
        browser.press("I do not agree")
        assert STALE in browser.submit(page=left_open, agree="yes").text
        assert "Enter your code" in browser.open("invited/").text
    browser.reload()
    assert "Your number 3" in browser.submit(agree="yes").text
    browser.enter(slips[0].code)
    assert "Your number 1" in browser.submit(agree="yes").text


def test_one_pupils_consent_form_does_not_enrol_the_next(study, slips):
    browser = Person(study)
    first, _ = (browser.enter(slip.code) for slip in slips)
    assert STALE in browser.submit(page=first, agree="yes").text
    assert not Enrolment.objects.exists()


def test_a_form_left_open_is_not_stored_as_the_next_persons_and_waits_for_its_own(study):
    set_rules(study, demographics="Your town?")
    browser, town = Person(study), {Question("Your town?").name: "First's town"}
    left_open, code = browser.submit(agree="yes"), browser.code
    browser.open("you/")
    browser.press(SIGN_OUT)
    browser.submit(agree="yes")
    assert STALE in browser.submit(page=left_open, **town).text
    assert not (QuestionAnswer.objects.exists() or browser.page.links)
    browser.enter(code)
    browser.submit(page=left_open, **town)
    assert QuestionAnswer.objects.get().enrolment == Enrolment.objects.earliest("pk")


@pytest.mark.parametrize("link", ["Download your data", "Erase your data", "Leave the study"])
def test_a_link_left_open_does_not_lead_to_the_next_persons_data(study, link):
    other, browser = Person(study).begin(), Person(study).begin()
    left_open = browser.open("you/")
    assert browser.follow(link).status == 200
    browser.enter(other.code)
    assert STALE in browser.follow(link, left_open).text
    left_open.links[link] = left_open.links[link].partition("?")[0]
    assert STALE in browser.follow(link, left_open).text


def test_a_consent_page_in_a_second_tab_does_not_lead_into_the_first_persons_place(study):
    browser = Person(study)
    other_tab = browser.page
    browser.begin()
    assert STALE in browser.submit(page=other_tab, agree="yes").text


def test_consent_sent_again_after_a_lost_response_goes_on(study):
    browser = Person(study)
    browser.client.post(browser.link, browser.page.hidden | {"agree": "yes"})
    assert "How it works" in browser.submit(agree="yes").text
    assert Respondent.objects.count() == 1


@pytest.mark.parametrize("end", [lambda each: erase(each.respondent), replace_codes])
def test_a_code_that_was_someones_is_never_given_to_the_next_person(study, end):
    browser = Person(study)
    consent = browser.page
    old = browser.begin().code
    end(Enrolment.objects.get())
    assert STALE in browser.submit(page=consent, agree="yes").text
    browser.reload()
    assert browser.begin().code != old
    assert "do not know that code" in Person(study).enter(old).text


@pytest.mark.parametrize("who", ["the guardian", "the pupil", "the next pupil"])
def test_the_guardians_page_closes(study, slips, who):
    browser = Person(study)
    browser.enter(slips[0].code)
    waiting = browser.submit(agree="yes")
    assert SIGN_OUT in browser.enter(slips[0].guardian_code).buttons
    guardians = browser.submit(agree="yes")
    if who == "the next pupil":
        browser.enter(slips[1].code)
    else:
        browser.press(SIGN_OUT, guardians if who == "the guardian" else waiting)
    assert "Enter your code" in browser.open("guardian/").text
    assert STALE in browser.press("Erase for good", guardians, erase="yes").text
    assert Respondent.objects.exists()


def test_a_pupils_pages_say_whose_they_are(study, slips):
    browser = Person(study)
    assert "Invitation 2 Not yours?" in browser.enter(slips[1].code).text
    assert "Invitation 2 Not yours?" in browser.submit(agree="yes").text


def prolific(person, session):
    return f"?PROLIFIC_PID={people.pid(person)}&SESSION_ID={session}&STUDY_ID={'5b' * 12}"


@pytest.mark.parametrize(
    ("own", "typed"),
    [
        (prolific(1, people.sid(1)), prolific(1, people.sid(2))),
        (prolific(1, "1234"), prolific(1, "1234")),
        (prolific(1, people.pid(1)), prolific(1, people.pid(1))),
        ("?participantId=AB12", "?participantId=ab12"),
    ],
    ids=["another-session", "a-short-session", "the-id-twice", "no-session"],
)
def test_someone_elses_id_opens_nothing_and_takes_no_place(study, own, typed):
    (people.on_prolific if "PROLIFIC" in own else people.on_connect)(study.cohorts.get())
    owner, other = Person(study), Person(study)
    owner.open(own)
    owner.begin().submit(answer="Their answer")
    assert "You have a place already" in other.open(typed).text
    for address in ("returning/", "", "you/", "data.json", "erase/"):
        assert not re.search(r"Their answer|P-\w{8}", other.open(address).html)
    other.reload()
    assert "You have a place already" in other.submit(agree="yes").text
    assert Recruit.objects.count() == Respondent.objects.count() == 1
    assert owner.open(own).step == "confidence"


def test_one_recruits_consent_form_does_not_enrol_the_next(study):
    people.on_connect(study.cohorts.get())
    browser = Person(study)
    first, _ = (browser.open(f"?participantId={name}") for name in "AB")
    assert STALE in browser.submit(page=first, agree="yes").text
    assert not Recruit.objects.exists()


def test_a_consent_page_left_open_does_not_sign_in_as_someone_who_joined_elsewhere(study):
    people.on_prolific(study.cohorts.get())
    shared, phone, link = Person(study), Person(study), prolific(1, people.sid(1))
    shared.open(link)
    phone.open(link)
    phone.begin().submit(answer="Their answer")
    assert "someone else has used your id" in shared.submit(agree="yes").text
    assert "Their answer" not in shared.open("data.json").html
    assert shared.open(link).step == "confidence"


def test_a_step_from_before_the_upgrade_is_stored_for_its_own_person_only(study):
    other, browser = Person(study).begin(), Person(study).begin()
    page, code = browser.page, browser.code
    del page.hidden["subject"]
    erasing = browser.client.post(browser.link + "erase/", page.hidden | {"sure": "yes"})
    assert erasing.status_code == 409
    browser.enter(other.code)
    assert STALE in browser.submit(page=page, answer="Mine").text
    browser.enter(code)
    assert browser.submit(page=page, answer="Mine").step == "confidence"
    assert Reply.objects.get().trial.respondent == Respondent.objects.latest("pk")


def test_a_preview_in_which_nothing_counts_opens_no_real_guardians_page(study, slips, rf):
    staff, started = Person(study), start_preview(rf.get("/"), study.cohorts.get())
    staff.client.cookies.update(started.cookies)
    staff.link = started.url
    for code in (slips[0].guardian_code, slips[0].code):
        assert "A preview takes only" in staff.enter(code).text


def test_someone_asked_for_their_code_is_not_led_into_the_last_persons_place(study):
    people.on_connect(study.cohorts.get())
    lab, home = Person(study), Person(study)
    for browser, name in ((lab, "A"), (home, "B")):
        browser.open(f"?participantId={name}")
        browser.begin()
    assert "You have a place already" in lab.open("?participantId=B").text
    assert not lab.reload().step
    assert lab.enter(home.code).step == "answer"
