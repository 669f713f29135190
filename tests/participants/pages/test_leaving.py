import json
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
from django.core import serializers
from django.db import connection
from django.utils import timezone

from participants.consent.invitations import invite
from participants.consent.questions import Question
from participants.models import Erasure, Invitation, QuestionAnswer
from participants.privacy.erasure import erase_due_identifiers, replay_erasures
from participants.recruitment.models import Recruit
from studies.models import Reply, Respondent
from studies.signals import respondent_erased
from studies.trial_table.stored import trial_rows
from tablefiles.errors import InputError
from tests.participants.recruitment import people
from tests.support.builders import make_study, text_item
from tests.support.person import Person
from tests.support.rules import set_rules

pytestmark = pytest.mark.django_db


@pytest.fixture
def ledger(settings):
    return settings.ERASURE_LEDGER


def answered(study, text):
    person = Person(study).begin()
    person.submit(answer=text)
    return person


def erase(person):
    person.open("erase/")
    return person.submit(sure="yes")


def test_a_private_code_resumes_on_another_device_however_it_is_typed():
    study = make_study([text_item()])
    code = answered(study, "Pacific").code
    other = Person(study)
    assert "do not know that code" in other.enter("2222-2222-2222-2222").text
    assert other.enter(f" {code.lower().replace('-', ' ')} ").step == "confidence"
    assert Respondent.objects.count() == 1


def test_a_download_holds_their_own_answers_and_no_key():
    study = make_study([text_item()])
    answered(study, "Somebody else's")
    text = answered(study, "大西洋").open("data.json").html
    data = json.loads(text)
    assert data["questions"][0]["replies"][0]["value"] == "大西洋"
    assert data["consents"][0]["text"] == "You may stop at any time."
    assert "Somebody" not in text
    assert "Pacific" not in text


def test_someone_who_leaves_keeps_their_answers_and_frees_their_place():
    study = make_study([text_item()], places=1)
    person = answered(study, "Pacific")
    question = person.page
    person.open("leave/")
    assert "You have left" in person.submit().text
    assert "You have left" in person.submit(page=question, confidence="50").text
    assert Reply.objects.count() == 1
    assert "Before you begin" in Person(study).page.text


@pytest.mark.django_db(transaction=True)
def test_erasure_reaches_exports_and_the_database_file_and_leaves_a_count(ledger):
    study, told = make_study([text_item()]), []
    answered(study, "Kept-answer")
    person = answered(study, "Erased-answer")
    name, code = Respondent.objects.latest("pk").name, person.code

    def listen(study, **signal):
        told.append(study)

    respondent_erased.connect(listen)
    person.open("erase/")
    person.submit()
    assert Respondent.objects.count() == 2
    assert "Your data is erased" in erase(person).text
    assert told == [study]
    assert [row.answer for row in trial_rows(study)] == ["Kept-answer"]
    assert Erasure.objects.filter(cohort__study=study).count() == 1
    assert "do not know that code" in person.enter(code).text
    assert name not in ledger.read_text()
    if connection.vendor == "sqlite":
        file = Path(connection.settings_dict["NAME"])
        held = read_elsewhere(file.parent.glob(f"{file.name}*"))
        assert b"Kept-answer" in held
        assert b"erased-answer" not in held.lower()
        assert name.encode() not in held


def read_elsewhere(files):
    """In another process: closing a file here would drop this one's SQLite locks on it."""
    return subprocess.run(["cat", *files], capture_output=True, check=True).stdout


def test_someone_whom_a_backup_brings_back_is_erased_again(command, tmp_path):
    study = make_study([text_item()])
    answered(study, "Kept")
    person = answered(study, "Erased")
    respondent = Respondent.objects.latest("pk")
    backup = serializers.serialize("json", [respondent, respondent.enrolment])
    erase(person)
    for row in serializers.deserialize("json", backup):
        row.save()
    assert "Erased 1 participant" in command("replay-erasures")
    assert Respondent.objects.get().name != respondent.name
    (tmp_path / "other.txt").write_text("not a ledger")
    for name, problem in (("other.txt", "not a ledger"), ("missing.txt", "Cannot read")):
        with pytest.raises(InputError, match=problem):
            replay_erasures(tmp_path / name)


def test_a_page_left_open_at_a_shared_computer_cannot_erase_the_next_person():
    study = make_study([text_item()])
    browser = answered(study, "First")
    left_open = browser.open("erase/")
    browser.open("you/")
    browser.submit()
    browser.begin().submit(answer="Second")
    browser.submit(page=left_open, sure="yes")
    assert Reply.objects.count() == 2


def test_the_retention_date_erases_identifiers_and_keeps_answers():
    today = timezone.localdate()
    study = make_study([text_item()])
    set_rules(study, demographics="Your town?", keep_until=today + timedelta(days=1))
    cohort, person = study.cohorts.get(), Person(study)
    person.enter(invite(cohort, 2)[0].code)
    person.submit(agree="yes")
    person.submit(**{Question("Your town?").name: "Tiny village"})
    person.submit()
    person.submit(answer="Pacific")
    people.join(cohort, people.from_prolific(1))
    assert erase_due_identifiers() == 0

    set_rules(study, keep_until=today)
    assert [erase_due_identifiers(), erase_due_identifiers()] == [1, 0]
    assert not (Recruit.objects.exists() or QuestionAnswer.objects.exists())
    assert list(Invitation.objects.values_list("number", "digest")) == [(0, "")]
    assert "has closed" in person.reload().text
    assert "Enter your code" in person.open("data.json").text
    assert Reply.objects.get().value == "Pacific"
