"""A refusal holds through a restore and for imported copies, as does an erasure of identifiers."""

from contextlib import contextmanager

import pandas as pd
import pytest
from django.db import transaction
from django.utils import timezone

from participants.consent.documents import Permissions, publish_consent, record_consent
from participants.consent.invitations import invite, record_guardian_consent
from participants.models import Enrolment, Invitation, PrivateCode
from participants.privacy.erasure import erase_due_identifiers, replay_erasures
from studies.models import Respondent
from tests.support.builders import make_study, text_item
from tests.support.person import Person
from tests.support.rules import set_rules

pytestmark = pytest.mark.django_db
YES, NO = Permissions(True, True), Permissions(False, False)


@pytest.fixture
def study():
    study = make_study([text_item()])
    publish_consent(study, "You may stop.", asks_publish=True, asks_judge=True)
    return study


@pytest.fixture
def willing(study):
    person = Person(study)
    person.submit(agree="yes", may_publish="yes", may_judge="yes")
    person.submit()
    person.submit(answer="Pacific")
    return person


@contextmanager
def lost_in_a_restore():
    """Afterwards the database is as it was before, and only the ledger's file knows more."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
    replay_erasures()
    erase_due_identifiers()


def asked_again(study, permissions):
    document = publish_consent(study, f"Version {study.consent_documents.count() + 1}.")
    record_consent(Enrolment.objects.get(), document, permissions)


def permissions(slug="study"):
    return Respondent.objects.values_list("may_publish", "may_judge").get(cohort__study__slug=slug)


def test_a_withdrawn_permission_stays_so_until_the_person_gives_it_again(study, willing):
    with lost_in_a_restore():
        asked_again(study, Permissions(False, True))
    assert permissions() == (False, True)
    with lost_in_a_restore():
        asked_again(study, NO)
    assert permissions() == (False, False)

    asked_again(study, YES)
    replay_erasures()
    assert permissions() == (True, True)
    with lost_in_a_restore():
        asked_again(study, NO)
    assert permissions() == (False, False)


def test_a_text_that_does_not_ask_brings_no_earlier_yes_back(study, willing):
    with lost_in_a_restore():
        asked_again(study, NO)
    document = publish_consent(study, "Shorter.", asks_publish=False, asks_judge=False)
    record_consent(Enrolment.objects.get(), document, Permissions())
    assert permissions() == (False, False)


def test_a_childs_yes_does_not_end_their_guardians_refusal(study):
    set_rules(study, minors=True, invitation_only=True)
    child = Person(study)
    child.enter(invite(study.cohorts.get(), 1)[0].code)
    child.submit(agree="yes", may_publish="yes", may_judge="yes")
    invitation = Invitation.objects.get()
    record_guardian_consent(invitation, study.consent_documents.latest("version"), YES)
    assert permissions() == (True, True)
    with lost_in_a_restore():
        record_guardian_consent(invitation, publish_consent(study, "Changed."), NO)
    asked_again(study, YES)
    assert permissions() == (False, False)
    record_guardian_consent(invitation, study.consent_documents.latest("version"), YES)
    replay_erasures()
    assert permissions() == (True, True)


def test_a_refusal_reaches_imported_copies_and_old_exports(study, willing, command, tmp_path):
    command("export", "study", "--out", tmp_path / "old.csv")
    command("import-results", tmp_path / "old.csv", "--study", "copy")
    assert permissions("copy") == (True, None)
    asked_again(study, NO)
    assert permissions("copy")[0] is False
    command("import-results", tmp_path / "old.csv", "--study", "later")
    assert permissions("later")[0] is False


def test_an_imported_refusal_holds_but_changes_no_other_study(study, willing, command, tmp_path):
    command("export", "study", "--out", file := tmp_path / "old.csv")
    command("import-results", file, "--study", "copy")
    with lost_in_a_restore():
        pd.read_csv(file).assign(may_publish=0).to_csv(file, index=False)
        command("import-results", file, "--study", "copy")
    assert (permissions("copy")[0], permissions()[0]) == (False, True)


def test_identifiers_stay_erased_though_their_date_was_set_after_the_backup(study, willing):
    with lost_in_a_restore():
        set_rules(study, keep_until=timezone.localdate())
        erase_due_identifiers()
    assert not PrivateCode.objects.exists()
