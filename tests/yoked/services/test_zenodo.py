import io
import zipfile
from functools import partial

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied

from participants.privacy.erasure import erase
from studies.jobs.models import Job
from studies.jobs.work import work_on
from studies.models import Respondent, Study
from tablefiles.errors import InputError
from tests.support import answering
from tests.support.builders import make_study
from tests.support.jobs import work_on_due_jobs
from tests.yoked.services.stand_ins import LOST, TOKEN, ZenodoApi, post_as
from yoked.web.base import study_url
from yoked.workflows.options import ReleaseForm
from yoked.workflows.services import zenodo as workflow

pytestmark = pytest.mark.usefixtures("no_pdfs")


@pytest.fixture
def zenodo(monkeypatch):
    service = ZenodoApi()
    monkeypatch.setenv("YOKED_ZENODO_URL", service.url)
    monkeypatch.setenv("YOKED_ZENODO_TOKEN", TOKEN)
    yield service
    service.stop()


@pytest.fixture
def study(db):
    study = make_study(protocol="answer-only")
    for name in ("Stays", "Goes"):
        answering.person(study, name, france="B")
    Respondent.objects.update(may_publish=True)
    return study


@pytest.fixture
def deposit(command, study):
    return partial(command, "deposit", "study", "--creator", "Byron, Ada")


def test_the_draft_has_one_zip_with_its_doi_inside_and_its_metadata(zenodo, deposit, capsys):
    zenodo.faults["PUT"] = [429]
    assert "10.5072/zenodo.1" in deposit()
    assert "cannot be erased" in capsys.readouterr().err
    release = zipfile.ZipFile(io.BytesIO(zenodo.files[1, "study-release.zip"]))
    assert b"https://doi.org/10.5072/zenodo.1" in release.read("study-release/croissant.json")
    metadata = zenodo.drafts[1]["metadata"]
    assert (metadata["creators"], metadata["license"]) == ([{"name": "Byron, Ada"}], "cc-by-4.0")
    assert "2 people" in metadata["description"] and len(zenodo.files) == 1

    zenodo.drafts[1]["submitted"] = True
    with pytest.raises(InputError, match="is published"):
        deposit()
    del zenodo.drafts[1]
    assert "10.5072/zenodo.2" in deposit()


def test_after_an_erasure_the_page_asks_for_an_update_of_the_same_draft(
    zenodo, study, admin_client
):
    def press(**typed):
        page = admin_client.post(study_url(study, "release"), {"deposit": "", **typed})
        work_on_due_jobs()
        return page.text or admin_client.get(page.url).text

    assert "Zenodo needs a creator" in press(licence="CC0-1.0") and not zenodo.requests
    assert "with the DOI 10.5072/zenodo.1" in press(creator="Byron, Ada")
    erasing = study_url(study, "person-erase", Respondent.objects.get(name="Goes").pk)
    assert "on Zenodo may hold" in admin_client.post(erasing, follow=True).text
    Study.objects.update(slug="renamed")
    assert "Since the upload" in admin_client.get(study_url(study, "exports")).text
    assert "went to Zenodo" in admin_client.get(study_url(study)).text
    assert "Since the upload" not in press(creator="Byron, Ada")
    assert "1 person" in zenodo.drafts[1]["metadata"]["description"]
    assert (zenodo.made, len(zenodo.files)) == (1, 1)


def a_while_later():
    workflow.look_for_outdated_drafts()
    Job.objects.update(due_at="2000-01-01T00:00Z")
    work_on_due_jobs()


@pytest.mark.parametrize("how", ["erased", "withdrew"])
def test_the_release_is_removed_from_a_draft_that_holds_somebody_who_left(
    zenodo, study, deposit, admin_client, how
):
    deposit()
    zenodo.files[1, "protocol.pdf"] = b"The researcher's own file."
    a_while_later()
    assert len(zenodo.files) == 2
    person = Respondent.objects.filter(name="Goes")
    erase(person.get()) if how == "erased" else person.update(may_publish=False)
    a_while_later()
    assert list(zenodo.files) == [(1, "protocol.pdf")]
    assert "Yoked removed the release" in admin_client.get(study_url(study, "exports")).text
    assert "went to Zenodo" in admin_client.get(study_url(study)).text
    deposit(), a_while_later()
    assert len(zenodo.files) == 2
    assert "Yoked removed" not in admin_client.get(study_url(study, "exports")).text


@pytest.mark.parametrize("fault", [401, 503, LOST])
def test_a_removal_that_fails_is_shown_and_tried_again(zenodo, study, deposit, admin_client, fault):
    deposit(), erase(Respondent.objects.get(name="Goes"))
    zenodo.faults["DELETE"] = [fault]
    a_while_later()
    assert "could not remove the file" in admin_client.get(study_url(study, "exports")).text
    a_while_later()
    assert not zenodo.files
    assert "Yoked removed the release" in admin_client.get(study_url(study, "exports")).text


def test_a_published_record_is_left_alone(zenodo, study, deposit, admin_client):
    deposit(), erase(Respondent.objects.get(name="Goes"))
    zenodo.drafts[1]["submitted"] = True
    a_while_later()
    assert "DELETE" not in dict(zenodo.requests)
    assert "ask Zenodo what can be done" in admin_client.get(study_url(study, "exports")).text


def test_an_update_that_fails_leaves_no_outdated_file(zenodo, deposit):
    deposit(), erase(Respondent.objects.get(name="Goes"))
    zenodo.faults["PUT"] = [400]
    with pytest.raises(InputError, match="refused"):
        deposit()
    assert not zenodo.files


@pytest.mark.parametrize("fault", ["lost", "damaged"])
def test_an_upload_that_fails_is_said_to_have(zenodo, study, deposit, admin_client, fault):
    zenodo.faults["PUT"], zenodo.damage = ([LOST], b"") if fault == "lost" else ([], b"x")
    with pytest.raises(InputError, match=r"did not (answer|reach Zenodo whole)"):
        deposit()
    assert "do not publish it" in admin_client.get(study_url(study, "exports")).text


def test_a_draft_whose_reply_was_lost_is_found_again(zenodo, deposit):
    zenodo.faults["POST"] = [LOST]
    with pytest.raises(InputError, match="did not answer"):
        deposit()
    assert "10.5072/zenodo.1" in deposit() and zenodo.made == 1


def test_two_uploads_of_one_study_take_turns(zenodo, study, admin_user):
    for creator in ("Ann", "Bo"):
        later = workflow.start_deposit(admin_user, study, ReleaseForm({"creator": creator})).job
    work_on(later.pk)
    assert "has to end first" in Job.objects.get(pk=later.pk).waiting and not zenodo.requests


def test_nothing_is_sent_for_somebody_who_left_the_team_meanwhile(zenodo, study):
    user = User.objects.create(username="ann", is_staff=True)
    study.memberships.create(user=user, role="editor")
    with pytest.raises(PermissionDenied):
        options = ReleaseForm({"creator": "Ann"})
        workflow.deposit(user, study, options, lambda *_: study.memberships.all().delete())
    assert not zenodo.files


def test_a_script_deposits_it(zenodo, study, admin_user):
    post = partial(post_as, admin_user, "deposit/")
    assert "no option “license”" in post({"creator": ["A"], "license": "CC0-1.0"}).json()["detail"]
    assert post([]).status_code == 400 and not zenodo.requests
    made = post({"creator": ["Byron, Ada"], "licence": "CC0-1.0"}).json()
    assert made["doi"] == "10.5072/zenodo.1" and "cannot be erased" in made["notes"][-1]
    assert zenodo.drafts[1]["metadata"]["license"] == "cc0-1.0"


def test_the_token_goes_to_no_other_host(zenodo, deposit):
    other = ZenodoApi()
    zenodo.bucket_host = other.url
    with pytest.raises(InputError, match="another host"):
        deposit()
    other.stop()
    assert not other.requests


def test_an_analyst_sends_nothing(zenodo, study, client):
    client.force_login(user := User.objects.create(username="ann", is_staff=True))
    study.memberships.create(user=user, role="analyst")
    assert "Zenodo" not in client.get(study_url(study, "exports")).text
    sent = {"deposit": "", "creator": "Ann"}
    assert client.post(study_url(study, "release"), sent).status_code == 403
