"""The way in: the link, and the page after consent, however the person gets there."""

from uuid import uuid4

import pytest

from tests.support.builders import make_study
from tests.support.person import Page, Person
from tests.support.rules import set_rules

pytestmark = pytest.mark.django_db
SCREENING = "Do you read English daily?\n+ Yes\n- No"
COHORTS = {
    "plain": {},
    "minors": {"minors": True},
    "screening": {"screening": SCREENING},
    "minors-with-screening": {"minors": True, "screening": SCREENING},
    "demographics": {"demographics": "How old are you?", "idle_minutes": 30},
    "forms": {"forms": 2, "language": "ja"},
    "any-language": {"language": "any"},
}


@pytest.mark.parametrize("rules", COHORTS.values(), ids=COHORTS)
def test_the_script_gets_the_page_that_a_reload_shows(rules):
    person = Person(set_rules(make_study(), **rules), headers={"Accept-Language": "ko"})
    fields = person.page.hidden | {"agree": "yes"}
    response = person.client.post(person.link, fields, headers={"X-Next-Page": "1"})
    at_once, reloaded = Page(response), Page(person.client.get(response["Content-Location"]))
    assert person.code in at_once.text
    assert (at_once.text, at_once.links) == (reloaded.text, reloaded.links)
    assert at_once.hidden.get("subject") == reloaded.hidden.get("subject")


def test_a_double_click_on_consent_still_shows_the_private_code():
    person = Person(set_rules(make_study(), screening=SCREENING))
    person.client.post(person.link, person.page.hidden | {"agree": "yes"})
    assert person.code in person.submit(agree="yes").text


def test_a_damaged_link_needs_no_session_and_logs_no_staff_out(admin_client):
    link = Person(make_study()).link
    assert admin_client.get(link[:-1], follow=True).status_code == 200
    for damaged in (link[:-5], f"{link}nothing/", f"/join/{uuid4()}/"):
        assert admin_client.get(damaged).status_code == 404
    assert admin_client.get("/admin/", follow=True).wsgi_request.user.is_staff
