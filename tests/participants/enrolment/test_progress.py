from datetime import timedelta

import pytest
from django.utils import timezone

from participants.consent.documents import NOT_ASKED, current_consent, publish_consent
from participants.consent.invitations import record_guardian_consent
from participants.enrolment.people import leave_study
from participants.enrolment.places import holders
from participants.enrolment.progress import Standing, progress_of_people
from participants.models import Enrolment, Invitation
from participants.privacy.erasure import erase
from studies.models import Respondent, Study
from tests.support.builders import make_study
from tests.support.person import Person
from tests.support.rules import set_rules
from yoked.web.base import study_url
from yoked.workflows.access.accounts import new_token
from yoked.workflows.people import exclude

pytestmark = pytest.mark.django_db


def progress(study):
    (group,) = progress_of_people(study)
    assert group.holding == holders(study.cohorts.get()).count()
    return group


def newest():
    return Enrolment.objects.latest("pk")


def finish(study):
    Person(study).begin().submit("Paris")
    return newest().respondent


def last_seen(minutes):
    ago = timezone.now() - timedelta(minutes=minutes)
    Enrolment.objects.filter(pk=newest().pk).update(last_seen=ago)


def test_an_excluded_person_takes_no_place(command, client, admin_user):
    study = make_study(protocol="answer-only", places=3)
    first, *_ = (finish(study) for _ in range(3))
    exclude(None, first, "Too fast")
    finish(study)
    assert progress(study).headline == "3 of 3 finished"
    assert command("people", "study") == "people: 3 of 3 finished; 1 excluded.\n"
    headers = {"Authorization": f"Bearer {new_token(admin_user, 'test')}"}
    (cohort,) = client.get("/api/v1/studies/study/cohorts/", headers=headers).json()["results"]
    assert cohort["progress"] == progress(study).figures()
    assert [cohort["progress"][name] for name in ("joined", "holding", "excluded")] == [4, 3, 1]

    exclude(None, Respondent.objects.get(pk=first.pk), "")
    assert (progress(study).headline, progress(study).target) == (
        "4 finished, 1 more than planned",
        4,
    )


def test_each_person_has_one_standing():
    study = set_rules(make_study(protocol="answer-only"), idle_minutes=30)
    finish(study)
    erase(finish(study))
    for minutes in (0, 11, 31):
        Person(study).begin()
        last_seen(minutes)
    Person(study).begin()
    leave_study(newest())
    group = progress(study)
    assert group.counts == dict.fromkeys(["finished", "answering", "away", "lost_place", "left"], 1)
    assert (group.joined, group.holding, group.erased) == (5, 3, 1)

    Study.objects.update(state=Study.State.CLOSED)
    assert progress(study).answering == 0


def test_a_pupil_who_waits_for_a_guardian_is_not_answering():
    study = set_rules(make_study(), minors=True)
    Person(study).submit(agree="yes")
    assert progress(study).others == [(Standing.AWAITING_GUARDIAN, 1)]
    record_guardian_consent(Invitation.objects.get(), current_consent(study), NOT_ASKED)
    assert progress(study).others == [(Standing.ANSWERING, 1)]
    publish_consent(study, "New terms, to which guardians must agree again.")
    assert progress(study).others == [(Standing.AWAITING_GUARDIAN, 1)]


def test_imported_counts_are_not_one_person(command, tmp_path, admin_client):
    (path := tmp_path / "norms.csv").write_text("cohort,kind,item,n,n_correct\nall,human,q,80,60\n")
    command("import-results", path, "--study", "norms")
    (group,) = progress_of_people(study := Study.objects.get())
    assert (group.headline, group.joined) == ("Counts for each item", 0)
    assert "Nobody has joined" not in admin_client.get(study_url(study, "people")).text
    assert "Download the table" in admin_client.get(study_url(study, "exports")).text
