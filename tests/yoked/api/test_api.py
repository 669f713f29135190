"""The REST API, as a script would use it."""

import io
import zipfile

import pandas as pd
import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from rest_framework.test import APIClient

from studies.design import find_study
from studies.models import AuditEntry
from tests.support import answering
from tests.support.builders import make_study, sums
from tests.support.jobs import work_on_due_jobs
from tests.support.person import Person
from yoked.models import Token
from yoked.workflows import reports
from yoked.workflows.access.accounts import new_token

pytestmark = pytest.mark.usefixtures("db", "no_pdfs")
STUDY = "/api/v1/studies/study/"


@pytest.fixture
def user():
    return User.objects.create(username="ann", is_staff=True)


@pytest.fixture
def api(user):
    client = APIClient(headers={"Authorization": f"Bearer {new_token(user, 'test')}"})
    client.default_format = "json"
    return client


@pytest.fixture
def study(user):
    study = make_study(sums(4), "answer-only")
    study.memberships.create(user=user, role="editor")
    for name in "abc":
        answering.person(study, name, **{"sum-0": "1", "sum-1": "9", "sum-2": "3"})
    answering.model(study, "bot", **{"sum-0": "1", "sum-1": "2"})
    return study


def upload(api, url, text, **fields):
    return api.post(
        url, {"file": SimpleUploadedFile("t.csv", text.encode()), **fields}, "multipart"
    )


def test_a_whole_study_by_script(transactional_db, api, chat):
    items = "q,A,B,answer\nCapital of France?,Rome,Paris,B\n"
    assert "no question column" in upload(api, "/api/v1/banks/", "zz\n1\n", bank="q").data["detail"]
    made = upload(api, "/api/v1/banks/", items, bank="quiz", map=["question=q"])
    assert made.data["summary"] == "Bank quiz holds 1 items (1 new)."
    assert api.get("/api/v1/banks/quiz/items/").data["results"][0]["item"]["answer"] == "B"

    design = {"slug": "study", "blocks": [{"items": "quiz", "protocol": "answer-only"}]}
    assert api.post("/api/v1/studies/", design).data["state"] == "draft"
    assert api.get(STUDY + "checks/").data["obstacles"] == ["Add a group of people."]
    assert api.post(STUDY + "open/").status_code == 400
    cohort = api.post(STUDY + "cohorts/", {"name": "people"}).data
    changed = api.put(f"{STUDY}cohorts/{cohort['uuid']}/", {"name": "people", "places": 5})
    assert changed.data["settings"]["places"] == 5
    assert api.post(STUDY + "open/").data["state"] == "open"
    assert cohort["link"].endswith(Person(find_study("study")).begin().link)

    unknown = api.post(STUDY + "runs/", {"provider": "other", "model": "m"})
    assert "Provider “other” is not set up" in unknown.data["detail"]
    run = api.post(STUDY + "runs/", {"provider": "mock", "model": "m", "repeats": 2}).data
    assert api.post(f"{STUDY}runs/{run['id']}/start/").data["state"] == "active"
    work_on_due_jobs()
    assert api.get(f"{STUDY}runs/{run['id']}/").data["progress"] == {"total": 2, "done": 2}
    again = api.get(STUDY + "design/").json() | {"slug": "again"}
    assert api.post("/api/v1/studies/", again).status_code == 201


def test_pages_of_trials_add_up_to_the_export(api, study):
    rows, url = [], STUDY + "trials/?page_size=4"
    while url:
        page = api.get(url).json()
        rows, url = rows + page["results"], page["next"]
    file = io.BytesIO(b"".join(api.get(STUDY + "export/?format=parquet").streaming_content))
    exported = pd.read_parquet(file).astype(object)
    assert len(rows) == 11
    assert rows == exported.where(exported.notna(), None).to_dict("records")
    found = api.get(STUDY + "trials/?kind=human&item=sum-1").data["results"]
    assert [(row["respondent"], row["correct"]) for row in found] == [(n, 0) for n in "abc"]
    for query in (
        "kind=robot",
        "page_size=0",
        "page_size=10001",
        "item=%00",
        "cohort=",
        "cohorts=a",
        "cursor=cD14",
    ):
        assert api.get(f"{STUDY}trials/?{query}").status_code == 400
    assert "ends in a slash" in api.get(STUDY + "trials").json()["detail"]
    assert study.audit_entries.filter(action="export", actor="ann").count() == 2


def test_results_follow_an_exclusion(api, study):
    query = STUDY + "results/scores/?metric=accuracy&cohort=people"
    (score,) = api.get(query).data["results"]
    assert (score["estimate"], score["ci_low"]) == (pytest.approx(2 / 3), None)
    assert api.get(STUDY + "respondents/?finished=no").data["count"] == 4
    assert api.get(STUDY + "respondents/?finished=yes").data["count"] == 0
    (first,) = api.get(STUDY + "respondents/?name=a").data["results"]
    api.put(f"{STUDY}respondents/{first['id']}/exclusion/", {"reason": "a friend"})
    assert api.get(query).data["results"][0]["n_respondents"] == 2
    assert api.get(query + "&include_excluded=true").data["results"][0]["n_respondents"] == 3
    (gap,) = api.get(STUDY + "results/comparisons/?metric=accuracy&b=people").data["results"]
    assert (gap["difference"], gap["n_items"]) == (0.5, 2)
    assert AuditEntry.objects.get(action="exclusion").detail == "Excluded: a friend"


def test_large_results_come_later(api, study, monkeypatch):
    monkeypatch.setattr(reports, "MAX_TRIALS_AT_ONCE", 1)
    assert api.get(STUDY + "results/").status_code == 202
    work_on_due_jobs()
    assert (
        "report.html" in zipfile.ZipFile(io.BytesIO(api.get(STUDY + "results/").content)).namelist()
    )
    answering.person(study, "late", **{"sum-0": "1"})
    assert api.get(STUDY + "results/scores/").status_code == 202
    assert api.get(STUDY + "results/scores/?stale=true").status_code == 200


def test_an_import_can_be_tried_first(api, study):
    text = "respondent,kind,cohort,item,correct\nm,model,m,sum-0,1\n"
    assert upload(api, STUDY + "imports/", text, dry_run=True).data["stored"] is False
    assert "Added 1 trials" in upload(api, STUDY + "imports/", text).data["summary"]
    assert "Added 0 trials" in upload(api, STUDY + "imports/", text).data["summary"]
    assert "robot" in upload(api, STUDY + "imports/", text.replace("model", "robot")).data["detail"]


def test_a_token_is_shown_once_and_ends_with_its_revocation_or_its_holder(client, user):
    client.force_login(user)
    secret = client.post("/admin/tokens/", {"name": "laptop"}, follow=True).context["secret"]
    assert "token of that name" in client.post("/admin/tokens/", {"name": "laptop"}).text
    assert secret not in client.get("/admin/tokens/").text + repr(Token.objects.values_list()[0])
    script = APIClient(headers={"Authorization": f"Bearer {secret}"})
    assert script.get("/api/v1/studies/").status_code == 200
    assert client.get("/api/v1/studies/").status_code == 401
    User.objects.update(is_active=False)
    assert script.get("/api/v1/studies/").status_code == 401
    User.objects.update(is_active=True)
    client.post("/admin/tokens/", {"revoke": Token.objects.get().pk})
    assert script.get("/api/v1/studies/").status_code == 401


def test_the_schema_is_valid_and_complete(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")
    assert "/api/v1/studies/{study}/results/scores/" in (tmp_path / "schema.yml").read_text()
