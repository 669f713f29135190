"""No file is handed over with a person who was erased, or refused, while it was being built."""

import io
import zipfile

import pytest
from django.urls import reverse
from rest_framework.test import APIClient

from items.models import Bank
from participants.privacy.erasure import erase
from studies.models import Respondent
from tablefiles.errors import InputError
from tests.support import answering
from tests.support.builders import make_study, text_item
from tests.support.jobs import download_from
from yoked.workflows import downloads
from yoked.workflows.access.accounts import new_token

pytestmark = pytest.mark.usefixtures("db", "no_pdfs")


@pytest.fixture
def study():
    study = make_study([text_item()], "answer-only")
    for name in ("Stays", "Goes"):
        answering.person(study, name, ocean=f"{name} typed this")
    Respondent.objects.update(may_publish=True)
    Bank.objects.update(may_republish=True)
    return study


def erased():
    erase(Respondent.objects.get(name="Goes"))


def refuses():
    Respondent.objects.filter(name="Goes").update(may_publish=False)


@pytest.fixture
def meanwhile(monkeypatch):
    """Have something happen when the first build is all but finished."""

    def arrange(event):
        check, events = downloads.PrivacySnapshot.still_holds, [event]

        def late(self):
            while events:
                events.pop()()
            return check(self)

        monkeypatch.setattr(downloads.PrivacySnapshot, "still_holds", late)

    return arrange


@pytest.fixture(params=["admin", "api", "command"])
def fetch(request, study, admin_client, admin_user, command, tmp_path):
    def get(format):
        tool = "release" if format == "release" else "export"
        if request.param == "command":
            out = tmp_path / ("out.zip" if format == "release" else "out")
            more = ["--free-text"] if format == "release" else []
            command("export", "study", "--format", format, "--out", out, *more)
            return text_of(out.read_bytes())
        query = {"free_text": "true"} if format == "release" else {"format": format}
        if request.param == "admin":
            url = reverse(f"admin:study-{tool}", args=[study.pk])
            if format == "release":
                response = download_from(admin_client, admin_client.post(url, query, follow=True))
            else:
                response = admin_client.get(url, query)
        else:
            api = APIClient(headers={"Authorization": f"Bearer {new_token(admin_user, 'test')}"})
            response = api.get(f"/api/v1/studies/study/{tool}/", query)
        content = b"".join(response.streaming_content)
        assert len(content) == int(response["Content-Length"])
        return text_of(content)

    return get


def text_of(content):
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            content = b"".join(map(archive.read, archive.namelist()))
    return content.decode(errors="replace")


@pytest.mark.parametrize(
    ("format", "event"),
    [("csv", erased), ("xlsx", erased), ("release", erased), ("release", refuses)],
)
def test_it_is_built_again_without_them(fetch, meanwhile, format, event):
    meanwhile(event)
    text = fetch(format)
    assert "Stays typed" in text and "Goes" not in text


def test_so_is_an_analysis(study, meanwhile, command, tmp_path):
    meanwhile(erased)
    command("analyze", "study", "--out", tmp_path / "results")
    text = "".join(path.read_text() for path in (tmp_path / "results").glob("*.csv"))
    assert "Stays" in text and "Goes" not in text


def test_a_download_that_has_begun_is_broken_off(study, admin_client):
    response = admin_client.get(reverse("admin:study-export", args=[study.pk]))
    erased()
    with pytest.raises(InputError, match="was not delivered"):
        b"".join(response.streaming_content)


def test_a_build_that_trips_over_the_erasure_is_tried_again_but_not_for_ever(study):
    def trips_once():
        if Respondent.objects.count() == 2:
            erased()
            raise KeyError("Goes")
        return "whole"

    assert downloads.without_erased([study], trips_once) == "whole"
    with pytest.raises(InputError, match="ask for it again"):
        downloads.without_erased([study], lambda: erase(answering.person(study, "Next")))
    with pytest.raises(ZeroDivisionError):
        downloads.without_erased([study], lambda: 1 / 0)


def test_a_newcomer_who_refuses_does_not_hold_it_up(study):
    joins = iter(["First", "Second"])
    built = downloads.without_erased(
        [study], lambda: answering.respondent(study, next(joins), may_publish=False)
    )
    assert built.name == "First"
