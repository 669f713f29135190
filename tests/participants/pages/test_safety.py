import pytest
from django.apps import apps
from django.core import serializers

from participants.consent.invitations import invite
from participants.pages.visit import CODE_COOKIE
from studies.design import create_cohort
from studies.models import Reply, Respondent
from studies.trial_table.values import Kind
from tests.support.builders import link_of, make_study, text_item
from tests.support.person import Person
from tests.support.rules import set_rules

pytestmark = pytest.mark.django_db


def test_no_code_and_no_address_is_stored_or_put_in_a_link():
    study = set_rules(make_study(), minors=True)
    (slip,) = invite(study.cohorts.get(), 1)
    guardian, child = Person(study), Person(study, REMOTE_ADDR="203.0.113.77")
    guardian.enter(slip.guardian_code)
    guardian.submit(agree="yes")
    child.enter(slip.code)
    child.begin().submit("Paris")
    rows = (row for model in apps.get_models() for row in model.objects.all())
    everything = serializers.serialize("json", rows)
    assert Respondent.objects.get().name in everything
    for secret in (child.code, slip.code, slip.guardian_code, "203.0.113.77"):
        assert secret not in everything + child.page.html
    cookie = child.client.cookies[CODE_COOKIE]
    assert (cookie["httponly"], cookie["path"]) == (True, link_of(study))


def test_pages_are_not_cached_and_allow_nothing_inline_or_from_elsewhere(client):
    headers = client.get(link_of(make_study())).headers
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert {word for rule in policy.split(";") for word in rule.split()[1:]} == {"'none'", "'self'"}
    assert headers["Referrer-Policy"] == "same-origin"
    assert "no-store" in headers["Cache-Control"]


def test_one_persons_page_and_code_work_for_nobody_else():
    study = make_study([text_item()])
    create_cohort(study, "others", Kind.HUMAN)
    first, second = Person(study).begin(), Person(study).begin()
    assert "was not saved" in second.submit(answer="x", shown=first.page.hidden["shown"]).text
    assert not Reply.objects.exists()
    assert "do not know that code" in Person(study, "others").enter(first.code).text
    first.submit(answer="x")
    name = Respondent.objects.earliest("pk").name
    assert "do not know that code" in second.enter(name).text


def test_an_invitations_code_resumes_but_neither_downloads_nor_erases():
    study = make_study([text_item()])
    (slip,) = invite(study.cohorts.get(), 1)
    first, second = Person(study), Person(study)
    first.enter(slip.code)
    first.begin()
    assert second.enter(slip.code).step == "answer"
    for address in ("data.json", "erase/"):
        assert "enter the private code" in second.open(address).text
    assert second.code not in second.page.html
    second.enter(first.code)
    second.enter(slip.code)
    assert '"consents"' in second.open("data.json").text


@pytest.fixture
def limited(settings, monkeypatch):
    settings.JOIN_LIMIT = 3
    monkeypatch.setattr("participants.enrolment.places.WINDOW_SECONDS", 10**10)
    return make_study()


def join(study, **headers):
    return Person(study, **headers).submit(agree="yes").status


def test_the_join_limit_spares_other_addresses_the_invited_and_those_inside(limited):
    inside = Person(limited).begin()
    assert [join(limited) for _ in range(3)] == [200, 200, 429]
    assert Respondent.objects.count() == 3
    assert join(limited, HTTP_X_FORWARDED_FOR="198.51.100.9") == 429
    assert join(limited, REMOTE_ADDR="198.51.100.9") == 200
    assert inside.submit("Paris").step == "confidence"
    invited = Person(limited)
    invited.enter(invite(limited.cohorts.get(), 1)[0].code)
    assert invited.submit(agree="yes").status == 200


def test_behind_a_proxy_the_address_that_it_added_counts(limited, settings):
    settings.PROXIES = 1
    statuses = [join(limited, HTTP_X_FORWARDED_FOR=f"10.0.0.{n}, 192.0.2.1") for n in range(4)]
    assert statuses == [200, 200, 200, 429]
    assert join(limited, HTTP_X_FORWARDED_FOR="192.0.2.2") == 200


def test_a_class_behind_one_address_gets_in():
    study = make_study()
    assert {join(study) for _ in range(40)} == {200}
