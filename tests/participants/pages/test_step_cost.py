"""What one step asks of the database and the network."""

import re
from contextlib import closing

import pytest
from django.db import connection, connections
from django.test.utils import CaptureQueriesContext

from participants.enrolment.opening import mark_closed
from studies.models import Cohort, Reply, Trial
from studies.sql import Prepared
from tests.support.builders import make_study, sums
from tests.support.person import Page, Person
from tests.support.rules import set_rules

pytestmark = pytest.mark.django_db
STEPS = ({"answer": "1"}, {"confidence": "50"}, {"keep": "1"})


def scripted(person, fields):
    """As the page's script sends it."""
    data = person.page.hidden | fields
    response = person.client.post(person.link, data, follow=True, headers={"X-Next-Page": "1"})
    person.page = Page(response)
    return response


def queries_of_an_item(person):
    counts = []
    for fields in STEPS:
        with CaptureQueriesContext(connection) as queries:
            assert scripted(person, fields).status_code == 200
        counts.append(sum("SAVEPOINT" not in str(each["sql"]) for each in queries))
    return counts


@pytest.mark.django_db(transaction=True)
def test_the_number_of_queries_depends_on_neither_the_items_nor_the_replies():
    small = queries_of_an_item(Person(make_study(sums(2), slug="small")).begin())
    study = make_study(sums(40))
    for _ in range(3):
        person = Person(study).begin()
        found = [queries_of_an_item(person) for _ in range(5)]
    # On PostgreSQL a step's writes are one statement. SQLite's count includes BEGIN and COMMIT.
    assert small == found[-1] == ([4, 3, 4] if connection.vendor == "postgresql" else [7, 3, 8])


def test_the_script_gets_the_page_that_a_reload_would():
    person = Person(set_rules(make_study(sums(3)), break_every=1)).begin()
    for fields in [*STEPS, {}, *STEPS, {}, *STEPS]:
        old = person.page
        if not fields:
            person.submit()
            continue
        for _ in range(2):  # the second time, as a retry after a lost response
            person.page = old
            text = Page(scripted(person, fields)).text
            assert text == person.reload().text
    assert "Thank you" in text


@pytest.mark.parametrize("rules", [{}, {"language": "any"}, {"screening": "Adult?\n+ Yes\n- No"}])
def test_the_script_joins_in_one_request_and_gets_the_page_that_a_reload_would(rules):
    person = Person(set_rules(make_study(), **rules))
    response = scripted(person, {"agree": "yes"})
    assert response.redirect_chain == [] and "Your private code" in person.page.text
    assert response.cookies["yoked_newcomer"].value == ""
    assert person.page.text == Page(person.client.get(response["Content-Location"])).text


def test_whoever_finishes_as_the_study_closes_gets_their_code():
    study = make_study(sums(1), "answer-only")
    person = Person(study).begin()
    mark_closed(study)
    scripted(person, {"answer": "1"})
    assert "Your completion code" in person.page.text


def test_a_prepared_query_gives_what_the_orm_gives():
    def values(row):
        return {field.attname: getattr(row, field.attname) for field in row._meta.fields}

    study = make_study(sums(2))
    Person(study).begin()
    trials = Trial.objects.select_related("entry__version", "respondent").order_by("pk")
    prepared = Prepared(lambda study: trials.filter(block__study=study, done=False))
    for _ in range(8):  # PostgreSQL keeps the plan from the sixth time on
        assert [
            [*map(values, (each, each.entry.version, each.respondent))]
            for each in prepared(study.pk)
        ] == [[*map(values, (each, each.entry.version, each.respondent))] for each in trials]
    cohort = study.cohorts.get()
    by_id = Prepared(lambda id: Cohort.objects.select_related("rules").filter(uuid=id))
    assert values(by_id.first(cohort.uuid)) == values(cohort)
    assert not hasattr(by_id.first(cohort.uuid), "rules") and prepared(0) == []


@pytest.mark.postgresql_only  # SQLite has no connection to lose
@pytest.mark.django_db(transaction=True)
def test_a_step_is_stored_although_the_kept_connection_was_lost():
    person = Person(make_study(sums(2))).begin()
    with closing(connections.create_connection("default")) as other:
        own = connection.connection.info.backend_pid
        other.cursor().execute("SELECT pg_terminate_backend(%s, 5000)", [own])
    connection.health_check_done = False  # as at the start of a served request
    assert scripted(person, STEPS[0]).status_code == 200 and Reply.objects.count() == 1


def test_the_first_page_and_its_assets_are_under_40_kb(client):
    page = Person(make_study()).page.html
    assets = [client.get(url) for url in re.findall(r'(?:src|href)="(/static/[^"]+)"', page)]
    assert len(assets) == 6
    assert (
        len(page.encode()) + sum(len(b"".join(each.streaming_content)) for each in assets) < 40_000
    )
