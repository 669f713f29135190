"""People sent by each service's stand-in, through the real pages and back again."""

import html
import re
from decimal import Decimal
from urllib.parse import urlsplit

import pytest
from django.db import OperationalError
from django.test import Client
from django.urls import reverse

from participants.models import CohortRules, Enrolment
from participants.recruitment.bonus_files import download, make_bonus_files
from participants.recruitment.bonus_terms import set_bonus
from participants.recruitment.models import Recruit
from participants.recruitment.prolific.submissions import read_export, reconcile
from studies.design import create_cohort
from studies.models import Reply, Respondent
from studies.rewards import Rule
from studies.trial_table.values import Kind
from tests.participants.recruitment import people
from tests.participants.recruitment.people import CODES, grant_due_credits, pid
from tests.participants.recruitment.stand_ins import Connect
from tests.support.builders import choice_item, make_study
from tests.support.person import Person
from yoked.workflows.links import participant_link

PROLIFIC_EXIT = "https://app.prolific.com/submissions/complete?cc="
SCREENING = "Do you read English daily?\n+ Yes\n- No"


class Recruited(Person):
    """Someone who opens a service's link in a fresh browser, and gives their code if asked."""

    def __init__(self, url, code=""):
        self.client, self.link = Client(enforce_csrf_checks=True), urlsplit(url).path
        self.open(f"?{urlsplit(url).query}")
        if code and "You have a place already" in self.page.text:
            self.submit(code=code)

    @property
    def way_back(self):
        found = re.search(r'href="([^"]+)"[^>]*>Return to', self.page.html)
        return found and html.unescape(found[1])

    def finish(self, *answers):
        for answer in answers or ("Paris", "Paris"):
            assert self.way_back is None and CODES["completed"] not in self.page.html
            self.submit(answer)
        return self


@pytest.fixture
def cohort(db):
    return people.cohort_of(make_study([choice_item("a"), choice_item("b")], "answer-only"))


@pytest.fixture(params=["prolific", "sona", "connect"])
def service(request, cohort):
    """A function from a number to that person's link, and the way back after each outcome."""
    if request.param == "connect":
        url = url_of(people.on_connect(cohort))
        backs = dict.fromkeys(CODES, "https://connect.cloudresearch.com/")
        backs |= {"completed": Connect.COMPLETE, "screened_out": Connect.PARTIAL}
        return lambda number: Connect.send(url, f"{number:032X}"), backs
    stand_in = request.getfixturevalue(request.param)
    if request.param == "sona":
        url = url_of(people.on_sona(cohort, stand_in.completion_url))
        backs = dict.fromkeys(CODES, f"{stand_in.url}/")
        return lambda number: stand_in.send(url, str(80550 + number)), backs
    url = url_of(people.on_prolific(cohort, workspace_id=stand_in.WORKSPACE))
    backs = {outcome: PROLIFIC_EXIT + code for outcome, code in CODES.items()}
    return lambda number: stand_in.send(url, pid(number), signed=True), backs


def url_of(listing):
    return participant_link(listing.cohort, "http://testserver") + listing.service.placeholders


def one_place(cohort):
    cohort.places = 1
    cohort.save()


def test_incident_7_the_same_id_resumes_in_a_fresh_browser_and_holds_one_place(cohort, service):
    link, backs = service
    one_place(cohort)
    first = Recruited(link(1)).begin()
    first.submit("Paris")
    again = Recruited(link(1), first.code)
    assert "Question 2 of 2" in again.page.text
    assert again.finish("Rome").way_back == backs["completed"]
    assert Recruited(link(1), first.code).way_back == backs["completed"]
    assert (Enrolment.objects.count(), Reply.objects.count()) == (1, 2)


def test_declining_stores_nothing(service):
    link, backs = service
    person = Recruited(link(1))
    person.submit(decline="yes")
    assert person.way_back == backs["no_consent"]
    assert not (Recruit.objects.exists() or Respondent.objects.exists())


def test_incident_8_a_screen_out_sticks_to_the_id(cohort, service):
    link, backs = service
    CohortRules.objects.create(cohort=cohort, screening=SCREENING)
    person = Recruited(link(1))
    person.submit(agree="yes")
    person.submit("No")
    again = Recruited(link(1), person.code)
    assert "not a match" in again.page.text
    assert person.way_back == again.way_back == backs["screened_out"]


def test_a_full_cohort_sends_back_both_the_late_and_the_slow(cohort, service):
    link, backs = service
    one_place(cohort)
    slow = Recruited(link(2))
    Recruited(link(1)).begin()
    slow.submit(agree="yes")
    assert slow.way_back == Recruited(link(3)).way_back == backs["full"]
    assert Recruit.objects.count() == 1


def test_someone_who_leaves_is_not_sent_back_as_finished(service):
    link, backs = service
    person = Recruited(link(1)).begin()
    person.open("leave/")
    person.submit()
    assert person.way_back == Recruited(link(1), person.code).way_back == backs["left"]


def test_nobody_joins_without_the_services_ids(cohort, service):
    for url in (participant_link(cohort), url_of(cohort.listing)):
        person = Recruited(url)
        assert "use the link from your recruitment site" in person.page.text
    assert not Enrolment.objects.exists()


def test_two_people_at_one_computer_stay_apart(service):
    link, backs = service
    person = Recruited(link(1)).begin().finish()
    person.open(f"?{urlsplit(link(2)).query}")
    assert person.begin().finish("Rome", "Rome").way_back == backs["completed"]
    assert [each.enrolment.respondent.trials.count() for each in Recruit.objects.all()] == [2, 2]


def test_from_prolific_to_approval_and_bonus(cohort, prolific):
    url = url_of(people.on_prolific(cohort, workspace_id=prolific.WORKSPACE))
    scheme = set_bonus(cohort.study, Rule.ACCURACY, Decimal("1.50"), "GBP")
    for number, answers in enumerate([("Paris", "Paris"), ("Paris", "Rome")]):
        person = Recruited(prolific.send(url, pid(number), signed=True))
        assert "a bonus of up to £1.50" in person.submit(agree="yes").text
        person.submit()
        assert f"Your code for Prolific {CODES['completed']}" in person.finish(*answers).page.text
        prolific.receive(pid(number), person.way_back)
    Recruited(prolific.send(url, pid(2), signed=True)).begin().submit("Paris")
    prolific.receive(pid(2), PROLIFIC_EXIT + CODES["completed"])  # a code that a friend passed on

    result = reconcile(cohort.study, read_export(prolific.export(), "export.csv"))
    assert result.to_approve == [pid(0), pid(1)]
    assert [(each.problem.name, each.person_id) for each in result.mismatches] == [("GAPS", pid(2))]
    (file,) = make_bonus_files(scheme)
    assert download(file, "admin") == f"{pid(0)},1.50\n{pid(1)},0.75\n"


def test_a_link_that_prolific_did_not_sign_reaches_nobodys_place(cohort, prolific):
    url = url_of(people.on_prolific(cohort, workspace_id=prolific.WORKSPACE))
    Recruited(prolific.send(url, pid(1), signed=True)).begin().finish()
    unsigned = Recruited(prolific.send(url, pid(1)))
    assert unsigned.page.status == 400 and unsigned.way_back is None


def test_the_link_of_a_second_cohort_leads_back_to_the_first(cohort, prolific):
    other = create_cohort(cohort.study, "second", Kind.HUMAN)
    Recruited(prolific.send(url_of(people.on_prolific(cohort)), pid(1))).begin().finish()
    url = url_of(people.on_prolific(other, completed_code="C6OTHER"))
    assert Recruited(prolific.send(url, pid(1))).way_back == PROLIFIC_EXIT + CODES["completed"]
    assert Enrolment.objects.count() == 1


def test_no_code_or_credit_until_the_last_answer_is_stored(cohort, sona, monkeypatch):
    url = url_of(people.on_sona(cohort, sona.completion_url))
    person = Recruited(sona.send(url, "80551")).begin()
    person.submit("Paris")

    def disk_is_full(*arguments, **options):
        raise OperationalError("database or disk is full")

    with monkeypatch.context() as patch, pytest.raises(OperationalError):
        patch.setattr("studies.replies.grade_replies", disk_is_full)
        person.submit("Paris")
    grant_due_credits()
    assert "Question 2 of 2" in person.reload().text and sona.credited == []
    person.finish("Paris")
    grant_due_credits()
    assert sona.credited == ["80551"]


def test_incident_5_the_last_answer_sent_twice_at_once_gives_one_credit(transactional_db, sona):
    cohort = people.cohort_of(make_study(protocol="answer-only"))
    link = sona.send(url_of(people.on_sona(cohort, sona.completion_url)), "80551")
    first = Recruited(link).begin()
    tabs = [first, Recruited(link, first.code)]

    def send(tab):
        page = tab.submit("Paris")
        grant_due_credits()
        return page

    pages = people.at_once(*(lambda tab=tab: send(tab) for tab in tabs))
    assert all(page.status == 200 and "You have finished" in page.text for page in pages)
    assert (Reply.objects.count(), sona.credited, len(sona.requests)) == (1, ["80551"], 1)
    assert not any(sona.TOKEN in page.html for page in pages)


def test_a_returned_submission_that_blocks_a_place_is_listed(cohort, prolific):
    Recruited(prolific.send(url_of(people.on_prolific(cohort)), pid(1))).begin()
    prolific.submissions[pid(1)]["status"] = "RETURNED"
    submissions = read_export(prolific.export(), "export.csv")
    assert reconcile(cohort.study, submissions).mismatches == []
    one_place(cohort)
    (mismatch,) = reconcile(cohort.study, submissions).mismatches
    assert mismatch.problem.name == "GAVE_UP"


def test_an_exclusion_opens_the_place_and_undoing_it_warns_of_the_surplus(
    cohort, prolific, admin_client
):
    url = url_of(people.on_prolific(cohort))
    one_place(cohort)
    Recruited(prolific.send(url, pid(1))).begin().finish()
    first = {"respondent": Respondent.objects.get().pk}
    quality = reverse("admin:study-quality", args=[cohort.study_id])
    assert "All places are taken" in Recruited(prolific.send(url, pid(2))).page.text

    admin_client.post(quality, first | {"reason": "Guessed"})
    Recruited(prolific.send(url, pid(2))).begin().finish()
    excluded = Recruited(prolific.send(url, pid(1)))
    assert excluded.way_back == PROLIFIC_EXIT + CODES["completed"]
    assert "Guessed" not in excluded.page.html
    undone = admin_client.post(quality, first | {"undo": ""}, follow=True)
    assert "now has 2 people for 1 place" in undone.text
