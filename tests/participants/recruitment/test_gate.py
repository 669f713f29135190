import time
from functools import partial

import jwt
import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from participants.models import Enrolment
from participants.recruitment import gate
from participants.recruitment.listings import remove_listing
from participants.recruitment.models import Recruit
from participants.recruitment.prolific import KEEP_KEYS_SECONDS, PAUSE_SECONDS
from participants.recruitment.recruiters import Arrival, BadArrival
from studies.design import create_cohort
from studies.models import Respondent
from studies.trial_table.stored import trial_table
from studies.trial_table.values import Kind
from tablefiles.errors import InputError
from tests.participants.recruitment import people
from tests.participants.recruitment.people import finish, from_prolific, join, pid, sid
from tests.participants.recruitment.stand_ins import Connect, Prolific
from tests.support.builders import choice_item, make_study

URL = "https://study.example.org/join/abc/"
IDS = {"PROLIFIC_PID": pid(1), "STUDY_ID": Prolific.STUDY, "SESSION_ID": sid(1)}


@pytest.fixture
def cohort(db):
    return people.cohort_of(make_study([choice_item("one"), choice_item("two")]))


@pytest.fixture
def signed(cohort, prolific):
    """The outcome of arriving with this token at a cohort that wants signed links."""
    people.on_prolific(cohort, workspace_id=prolific.WORKSPACE)
    return lambda token, **ids: outcome(cohort, IDS | ids | {"prolific_token": token})


def wait(monkeypatch, seconds):
    clock = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: clock() + seconds)


def outcome(cohort, query):
    try:
        return gate.arrival(cohort, query, URL)
    except BadArrival as error:
        return error.reason


def test_a_cohort_without_a_service_ignores_its_parameters(cohort):
    assert outcome(cohort, IDS) is None
    assert not gate.needs_arrival(cohort)
    assert gate.way_out(cohort, "completed", finish(join(cohort))) is None


def test_prolific_parameters(cohort):
    people.on_prolific(cohort)
    assert gate.needs_arrival(cohort)
    assert outcome(cohort, {"lang": "ja"}) is None
    assert outcome(cohort, IDS) == from_prolific(1)
    assert outcome(cohort, IDS | {"PROLIFIC_PID": f" {pid(1).upper()}"}) == from_prolific(1)
    assert outcome(cohort, {"PROLIFIC_PID": pid(1)}) == "missing"
    assert outcome(cohort, IDS | {"SESSION_ID": "{{%SESSION_ID%}}"}) == "missing"
    for id in ("a,100.00", "=1+1", "-1", "a\nb", "\0", "f" * 65, "５"):
        assert outcome(cohort, IDS | {"PROLIFIC_PID": id}) == "invalid"


def test_connect_needs_only_the_participant(cohort):
    people.on_connect(cohort)
    assert outcome(cohort, {"participantId": "AB12"}) == Arrival("connect", "AB12")
    assert outcome(cohort, {"assignmentId": "AB12"}) == "missing"


@pytest.mark.parametrize(
    "audience", ["study.example.org", "https://study.example.org", f"{URL}?STUDY_ID=1", [URL]]
)
def test_a_signed_link_may_name_our_domain_or_the_link(signed, prolific, audience):
    assert signed(prolific.token(IDS, audience)) == from_prolific(1)


def test_links_that_prolific_did_not_sign_for_this_study_are_refused(signed, prolific, caplog):
    token = partial(prolific.token, IDS)
    claims = jwt.decode(token(URL), options={"verify_signature": False})
    assert signed("") == "missing"
    assert signed(token(URL), PROLIFIC_PID=pid(2)) == "invalid"
    for bad in [
        "nonsense",
        token(URL, key="another"),
        token(URL, exp=int(time.time()) - 60),
        token(URL, exp=None),
        token(URL, iss="https://example.org"),
        token(URL, workspace="0" * 24),
        token(URL, prolific="text"),
        token("https://other.example.org/join/abc/"),
        token("https://study.example.org/join/another/"),
        token(7),
        jwt.encode(claims, None, "none", {"kid": prolific.kid}),
        jwt.encode(claims, "s" * 32, "HS256", {"kid": prolific.kid}),
    ]:
        assert signed(bad) == "invalid"
    assert "signed for another workspace" in caplog.text
    assert pid(1) not in caplog.text
    assert len(prolific.requests) == 1


def test_a_new_key_is_fetched_but_not_at_every_request(signed, prolific, monkeypatch):
    assert signed(prolific.token(IDS, URL)) == from_prolific(1)
    prolific.kid = "another"
    assert signed(prolific.token(IDS, URL)) == "invalid"
    wait(monkeypatch, PAUSE_SECONDS)
    assert signed(prolific.token(IDS, URL)) == from_prolific(1)
    assert len(prolific.requests) == 2


@pytest.mark.parametrize(
    "fault", [(503, ""), (302, ""), (None, ""), (200, "<html>"), (200, '{"keys": null}')]
)
def test_nobody_is_admitted_without_the_keys(signed, prolific, fault):
    prolific.faults = [fault]
    assert signed(prolific.token(IDS, URL)) == "unavailable"
    assert prolific.requests == [prolific.KEYS_PATH]
    assert signed(prolific.token(IDS, URL)) == from_prolific(1)


def test_keys_outlast_an_outage_for_a_day(signed, prolific, monkeypatch):
    signed(prolific.token(IDS, URL))
    prolific.faults = [(503, "")] * 2
    wait(monkeypatch, KEEP_KEYS_SECONDS - 60)
    assert signed(prolific.token(IDS, URL)) == from_prolific(1)
    wait(monkeypatch, 60)
    assert signed(prolific.token(IDS, URL)) == "unavailable"


def test_one_id_holds_one_place_in_a_study_and_gets_that_cohorts_code(cohort):
    second = create_cohort(cohort.study, "second", Kind.HUMAN)
    people.on_prolific(cohort)
    people.on_prolific(second, completed_code="OTHER")
    enrolment = finish(join(cohort, from_prolific(1)))
    assert gate.known_enrolment(second, from_prolific(1, session=2)) == enrolment
    assert gate.known_enrolment(people.cohort_of(make_study(slug="b")), from_prolific(1)) is None
    with pytest.raises(gate.AlreadyEnrolled):
        join(second, from_prolific(1))
    assert Respondent.objects.count() == 1
    assert gate.way_out(second, "completed", enrolment).code == "C1DONE"


def test_two_sona_sites_may_use_one_code_for_two_people(cohort):
    second = create_cohort(cohort.study, "second", Kind.HUMAN)
    for each, school in ((cohort, "north"), (second, "south")):
        people.on_sona(each, f"https://{school}.sona-systems.com/?experiment_id=1&credit_token=t")
    arrival = Arrival("sona", "1234")
    first = join(cohort, arrival)
    assert gate.known_enrolment(second, arrival) is None
    assert join(second, arrival) == gate.known_enrolment(second, arrival) != first


def test_of_two_racing_joins_one_wins(transactional_db):
    first = people.cohort_of(make_study())
    second = create_cohort(first.study, "second", Kind.HUMAN)

    def race(cohort):
        try:
            return bool(join(cohort, from_prolific(1)))
        except gate.AlreadyEnrolled:
            return False

    assert sorted(people.at_once(partial(race, first), partial(race, second))) == [False, True]
    assert Enrolment.objects.count() == 1


def test_each_outcome_has_its_own_prolific_code(cohort):
    people.on_prolific(cohort, full_code="")
    enrolment = finish(join(cohort, from_prolific(1)))
    for name in ("completed", "screened_out", "no_consent", "left"):
        code = people.CODES[name]
        url = f"https://app.prolific.com/submissions/complete?cc={code}"
        assert gate.way_out(cohort, name, enrolment) == gate.WayOut(code, url, "Prolific")
    assert gate.way_out(cohort, "full", None).code == ""


def test_connect_screens_out_through_its_partial_completion(cohort):
    people.on_connect(cohort)
    enrolment = finish(join(cohort, Arrival("connect", "AB12")))
    assert gate.way_out(cohort, "completed", enrolment).url == Connect.COMPLETE
    assert gate.way_out(cohort, "screened_out", enrolment).url == Connect.PARTIAL
    assert gate.way_out(cohort, "no_consent", None).url == "https://connect.cloudresearch.com/"


def test_incident_3_the_completion_code_needs_every_assigned_step(cohort):
    people.on_prolific(cohort)
    enrolment = people.answer(join(cohort, from_prolific(1)), people.RIGHT)
    assert gate.way_out(cohort, "completed", None) is None
    assert gate.way_out(cohort, "completed", enrolment) is None
    assert gate.way_out(cohort, "completed", finish(enrolment)).code == "C1DONE"


def test_those_who_do_not_finish_cannot_be_given_the_completion_code(cohort):
    with pytest.raises(InputError, match="paid as if they had"):
        people.on_prolific(cohort, no_consent_code="c1done")


def test_a_service_stays_once_people_have_come_from_it(cohort):
    people.on_connect(cohort)
    people.on_prolific(cohort)
    join(cohort, from_prolific(1))
    with pytest.raises(InputError, match="another service"):
        people.on_connect(cohort)
    with pytest.raises(InputError, match="so it stays"):
        remove_listing(cohort)


def test_ids_stay_out_of_the_data_and_can_be_forgotten(cohort):
    people.on_prolific(cohort)
    first, second = (finish(join(cohort, from_prolific(n))) for n in (1, 2))
    table = trial_table(cohort.study).csv()
    shown = f"{table} {first.recruit} {first.recruit!r} {from_prolific(1)!r}"
    assert pid(1) not in shown and sid(1) not in shown
    second.delete()
    assert gate.forget_identifiers(cohort.study) == 1
    assert not Recruit.objects.exists()
    assert trial_table(cohort.study).csv() == table


def test_listings_keep_their_settings_through_an_upgrade(transactional_db):
    first = people.cohort_of(make_study())
    second = create_cohort(first.study, "second", Kind.HUMAN)
    before = ("recruitment", "0001_initial")
    old = MigrationExecutor(connection).migrate([before]).apps.get_model("recruitment", "Listing")
    sona = {"experiment_id": "12", "credit_token": "t"}
    old.objects.create(
        cohort_id=first.pk, recruiter="prolific", completed_code="C1", left_code="C5"
    )
    old.objects.create(cohort_id=second.pk, recruiter="sona", sona_site="https://a.org", **sona)
    call_command("migrate", verbosity=0)
    assert gate.way_out(first, "left", None).code == "C5"
    assert first.listing.settings == {"completed_code": "C1", "left_code": "C5"}
    assert second.listing.settings == {"site": "https://a.org", **sona}
