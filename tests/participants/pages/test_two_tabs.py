"""A seeded state machine. Several people and guardians take turns at two tabs of one browser,
and do whatever the pages offer. No act may change or reveal anyone but its page's person."""

import random
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import pytest

from participants.consent.documents import Permissions, current_consent
from participants.consent.invitations import invite, record_guardian_consent
from participants.consent.questions import Question
from participants.models import Enrolment, Invitation
from participants.privacy.erasure import erase
from studies.models import Respondent
from tests.participants.recruitment import people
from tests.support.builders import make_study, sums
from tests.support.person import Page, Person
from tests.support.rules import set_rules

FILLED = {"agree": "yes", "sure": "yes", "answer": "1", Question("Your town?").name: "Here"}
OF_AN_ENROLMENT = (
    *("respondent__name", "state", "briefed_at", "rested_after", "consents__pk"),
    *("answers__pk", "respondent__trials__replies__pk"),
)


@dataclass
class Tab:
    page: Page
    person: object  # an invitation's number or a recruiter's id; None for a newcomer at the link


class SharedBrowser:
    known_by = ""  # the lookup from an enrolment to what tells people apart
    moves = {
        "go_on": 6,
        "press_any_button": 5,
        "follow_a_link_to_own_data": 4,
        "go_back": 2,
        "type_a_private_code": 1,
        "staff_erase_someone": 0.5,
    }

    def __init__(self, study, rng):
        self.cohort, self.browser = study.cohorts.get(), Person(study)
        self.rng, self.done = rng, Counter()
        self.tabs = [[Tab(self.browser.page, None)] for _ in range(2)]  # each with its history
        self.holders = {}  # each private code that a page has shown, and whose it was

    def step(self):
        (move,) = self.rng.choices(list(self.moves), list(self.moves.values()))
        tab = self.rng.randrange(2)
        print(f"In tab {tab}: {move}")  # shown if the test fails
        getattr(self, move)(tab)

    def stored(self):
        """What is held about each person."""
        rows = defaultdict(set)
        for person, *row in Enrolment.objects.values_list(self.known_by, *OF_AN_ENROLMENT):
            rows[person].add(tuple(row))
        for person, consent in Invitation.objects.values_list("number", "guardian_consents__pk"):
            rows[person].add(consent)
        return rows

    def act(self, tab, person, do, *, may_show_anyone=False):
        """Do something as this person, and check that it concerned nobody else."""
        before = self.stored()
        page = do()
        after = self.stored()
        assert page.status < 500
        changed = {each for each in {*before, *after} if before.get(each) != after.get(each)}
        if person is None:  # a newcomer may become someone new, and nothing else
            assert not changed & {*before}, f"a newcomer's act changed {changed}"
            person = next(iter(changed), None)
        assert changed <= {person}, f"{person}'s act changed {changed}"
        self.done["changed" if changed else "refused" if page.status == 409 else "looked"] += 1

        name = re.search(r'(?:data-owner="|"participant": ")(P-\w+)', page.html)
        if name and 'id="code"' not in page.html:
            enrolled = Enrolment.objects.filter(respondent__name=name[1])
            shown = enrolled.values_list(self.known_by, flat=True).get()
            assert may_show_anyone or shown == person, f"{person} was shown {shown}'s page"
            person = shown
            for code in re.findall(r'class="secret"[^>]*>([^<]+)', page.html):
                assert self.holders.setdefault(code, name[1]) == name[1], "a code was given twice"
        if "<html" in page.html:
            self.tabs[tab].append(Tab(page, person))

    def press_any_button(self, tab):
        self.press(tab, self.rng.randrange(6))

    def go_on(self, tab):
        self.press(tab, 0)

    def perhaps_go_on(self, tab):
        while self.rng.random() < 0.6:
            self.go_on(tab)

    def press(self, tab, choice):
        shown = self.tabs[tab][-1]
        if not shown.page.buttons or 'id="code"' in shown.page.html:
            return
        label = list(shown.page.buttons)[choice % len(shown.page.buttons)]
        typed = FILLED | ({"erase": "yes"} if label == "Erase for good" else {})
        self.act(tab, shown.person, lambda: self.browser.press(label, shown.page, **typed))
        if label.startswith(("Sign out", "Erase", "I do not")) and self.is_anonymous(tab):
            self.tabs[tab][-1].person = None

    def is_anonymous(self, tab):
        page = self.tabs[tab][-1].page
        return 'data-owner=""' in page.html and "guardian" not in page.address

    def follow_a_link_to_own_data(self, tab):
        shown, own = self.tabs[tab][-1], r"/(you|leave|erase)/|data\.json"
        if labels := [label for label, to in shown.page.links.items() if re.search(own, to)]:
            label = self.rng.choice(labels)
            self.act(tab, shown.person, lambda: self.browser.follow(label, shown.page))

    def go_back(self, tab):
        """As a browser that kept the earlier page would."""
        if len(self.tabs[tab]) > 1:
            self.tabs[tab].pop()

    def type_a_private_code(self, tab):
        if self.holders:
            code, name = self.rng.choice(list(self.holders.items()))
            enrolled = Enrolment.objects.filter(respondent__name=name)
            person = enrolled.values_list(self.known_by, flat=True).first()
            self.act(tab, person, lambda: self.browser.enter(code))

    def staff_erase_someone(self, tab):
        if latest := Respondent.objects.order_by("pk").last():
            erase(latest)


class Classroom(SharedBrowser):
    """Three pupils with slips and guardians, and any number who come by the class link."""

    known_by = "invitation__number"
    moves = SharedBrowser.moves | {
        "a_pupil_types_their_code": 3,
        "a_guardian_types_their_code": 2,
        "someone_opens_the_class_link": 2,
    }

    def __init__(self, study, rng):
        super().__init__(set_rules(study, minors=True), rng)
        self.slips = invite(self.cohort, 3)
        for invitation in self.cohort.invitations.all()[:2]:
            record_guardian_consent(invitation, current_consent(study), Permissions())

    def any_slip(self):
        place = self.rng.randrange(3)
        if not self.cohort.invitations.filter(number=self.slips[place].number).exists():
            (self.slips[place],) = invite(self.cohort, 1)
        return self.slips[place]

    def a_pupil_types_their_code(self, tab):
        slip = self.any_slip()
        self.act(tab, slip.number, lambda: self.browser.enter(slip.code))
        self.perhaps_go_on(tab)

    def a_guardian_types_their_code(self, tab):
        slip = self.any_slip()
        self.act(tab, slip.number, lambda: self.browser.enter(slip.guardian_code))

    def someone_opens_the_class_link(self, tab):
        self.act(tab, None, self.browser.reload, may_show_anyone=True)
        self.perhaps_go_on(tab)


class Laboratory(SharedBrowser):
    """Three people from a recruiter whose links are not signed."""

    known_by = "recruit__person_id"
    moves = SharedBrowser.moves | {"someone_opens_a_link_with_an_id": 4, "go_back": 5}

    def __init__(self, study, rng):
        super().__init__(study, rng)
        people.on_connect(study.cohorts.get())

    def someone_opens_a_link_with_an_id(self, tab):
        person_id, held = (
            f"ID{self.rng.randrange(3)}",
            self.browser.client.cookies.get("yoked_place"),
        )
        held = held and held.value
        self.act(tab, person_id, lambda: self.browser.open(f"?participantId={person_id}"))
        page = self.tabs[tab][-1].page
        if 'data-owner="P-' in page.html and 'id="code"' not in page.html:
            assert self.browser.code == held, "an id alone opened a place"
        self.perhaps_go_on(tab)


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("room", "seed"), [(Classroom, 1), (Classroom, 2), (Classroom, 3), (Laboratory, 4)]
)
def test_no_act_lands_on_the_wrong_person(room, seed):
    study = set_rules(make_study(sums(3), "answer-only"), demographics="Your town?", sitting_size=2)
    machine = room(study, random.Random(seed))
    while machine.done.total() < 180:
        machine.step()
    assert machine.done["changed"] >= 15 and machine.done["refused"] >= 5, machine.done
