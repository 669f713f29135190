"""Every admin and API route, as an outsider and as each role, with data there that could leak.

The routes come from the URL configuration, so a new one is walked without being listed here.
"""

import io
import re
import zipfile

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.test import Client
from django.urls import URLResolver, get_resolver

from items.models import Bank, ItemSet, SetEntry
from model_runs.models import Run
from participants.models import Enrolment
from participants.recruitment.models import Listing, Recruit
from studies.models import Respondent, Study
from tests.support.builders import make_study, text_item
from tests.support.person import Person
from yoked.workflows.access.accounts import new_token

pytestmark = pytest.mark.usefixtures("no_pdfs")
ROLES = ("outsider", "grader", "analyst", "editor", "owner")
UNWATCHED = {"sessions", "axes"}
_VARIABLE = re.compile(r"\(\?P<(\w+)>[^)]*\)|<(?:\w+:)?(\w+)>")


@pytest.fixture
def study(command, chat):
    study = make_study(
        [text_item("secret-item", "Secret question?")], "answer-only", "secret-study"
    )
    Person(study).begin().submit(answer="secret answer")
    command("run-model", study.slug, "--provider", "mock", "--model", "secret-model")
    study.cohorts.filter(name="people").update(name="secret-cohort")
    Listing.objects.create(
        cohort=study.cohorts.first(), recruiter="prolific", settings={"completed_code": "C0DE"}
    )
    Recruit.objects.create(
        enrolment=Enrolment.objects.get(), study=study, recruiter="prolific", person_id="IDENTITY"
    )
    Bank.objects.update(owner=User.objects.create(username="author", is_staff=True))
    return study


def member(study, role, **more):
    """Everyone owns a study of their own as well, from which to reach for the other."""
    user = User.objects.create(username="colleague", is_staff=True)
    Study.objects.create(slug="own", title="own").memberships.create(user=user, role="owner")
    if role != "outsider":
        study.memberships.create(user=user, role=role, **more)
    client = Client(headers={"Authorization": f"Bearer {new_token(user, 'test')}"})
    client.force_login(user)
    return client


def patterns(resolver=None, prefix=""):
    for each in (resolver or get_resolver()).url_patterns:
        text = prefix + str(each.pattern).lstrip("^").rstrip("$")
        yield from patterns(each, text) if isinstance(each, URLResolver) else [text]


def routes(study):
    person = Respondent.objects.get(cohort__name="secret-cohort")
    rows = [study, person, person.trials.get()]
    rows += [model.objects.get() for model in (Run, Bank, ItemSet, SetEntry)]
    ids = {row._meta.model_name: row.pk for row in rows}
    ids["people"] = person.pk
    for pattern in patterns():
        if pattern.startswith(("admin/", "api/v1/")) and not re.search("logout|/r/|app_l", pattern):
            parts = (part.removesuffix("s") for part in pattern.split("/")[::-1])
            pk = next((ids[part] for part in parts if part in ids), study.pk)
            values = {"study": study.slug, "bank": "secret-study-bank", "uuid": person.cohort.uuid}
            yield "/" + _VARIABLE.sub(lambda m: str(values.get(m[1] or m[2], pk)), pattern)  # noqa: B023


def with_queries(study):
    """Each route, and the queries that widen, filter, search or download it."""
    cohort, own = study.cohorts.first().pk, Study.objects.get(slug="own").pk
    asked = {"cohort": cohort, "ids": 1, "item": "secret-item", "csv": 1, "file": "results.zip"}
    for url in routes(study):
        yield url, {}
        if re.search(r"/study/\d+/", url):
            yield url, asked
            yield url, {"cohort": cohort, "ids": 1, "service": "prolific"}
            yield url.replace(f"/{study.pk}/", f"/{own}/"), {"cohort": cohort, "with": study.pk}
    yield "/admin/", {"q": "secret"}
    yield "/admin/items/bank/", {"q": "secret"}
    yield "/admin/power/", {"study": study.pk, "pilot": study.pk}


def seen(client, url, query):
    response = client.get(url, query)
    assert response.status_code < 500, url
    content = b"".join(response.streaming_content) if response.streaming else response.content
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        content = b"".join(map(archive.read, archive.namelist()))
    return content.decode(errors="replace")


def found_by(client, study):
    """For each kind of secret, the routes that showed it."""
    secrets = {
        "title": "secret-study",
        "item": "Secret question",
        "answer": "secret answer",
        "who": f"secret-model|secret-cohort|{Respondent.objects.first().name}",
        "link": str(study.cohorts.first().uuid),
        "code": "C0DE",
        "identity": "IDENTITY",
    }
    found = {}
    for url, query in with_queries(study):
        text = seen(client, url, query)
        for kind in (kind for kind, secret in secrets.items() if re.search(secret, text)):
            found.setdefault(kind, set()).add(url)
    return found


@pytest.mark.parametrize(
    ("role", "expected"),
    [
        ("outsider", ""),
        ("grader", "title item answer"),
        ("analyst", "title item answer who link"),
        ("editor", "title item answer who link code"),
        ("owner", "title item answer who link code"),
    ],
)
def test_what_each_role_can_see(study, role, expected):
    client = member(study, role)
    found = found_by(client, study)
    if role == "grader":
        queue = seen(client, f"/admin/studies/study/{study.pk}/grade/", {"queue": "sample"})
        assert "Secret question" in queue and "secret-model" not in queue
        assert set(found) <= set(expected.split()), found
    else:
        assert set(found) == set(expected.split()), found


def test_identities_need_their_own_permission_and_each_look_is_logged(study):
    client = member(study, "analyst", sees_identities=True)
    url = f"/admin/studies/study/{study.pk}/quality/"
    assert "IDENTITY" not in seen(client, url, {})
    assert "IDENTITY" in seen(client, url, {"ids": 1})
    assert study.audit_entries.get(action="identities").actor == "colleague"


def snapshot():
    models = (model for model in apps.get_models() if model._meta.app_label not in UNWATCHED)
    return {model: list(model._base_manager.order_by("pk").values_list()) for model in models}


@pytest.mark.parametrize("role", ROLES[:3])
def test_who_may_not_change_a_study_changes_nothing(study, role):
    client, before = member(study, role), snapshot()
    cohort, person = study.cohorts.first().pk, Respondent.objects.first().pk
    form = {"post": "yes", "reason": "x", "excluded": "x", "respondent": person, "title": "x"}
    form |= {"given_to": "models", "entry": SetEntry.objects.get().pk}
    for url in routes(study):
        if re.fullmatch(r"/admin/items/itemset/\d+/copy/", url) and role == "analyst":
            continue  # whoever may read items may make a set of their own from them
        if url == f"/admin/studies/study/{study.pk}/release/" and role == "analyst":
            continue  # a download, which whoever may read the data may have
        if url.endswith("/dismiss/"):
            continue  # it puts away only one's own task
        if url.startswith("/admin/studies/study/add/"):
            continue  # all staff may start a study of their own
        response = client.post(f"{url}?cohort={cohort}", form)
        refused = [response, client.put(url)] if url.startswith("/api/") else [response]
        assert all(each.status_code < 500 for each in refused), url
        if re.search(rf"/study/{study.pk}/(?!grad|history|change|delete)\w|s/secret-study/", url):
            assert {each.status_code for each in refused} == {404 if role == "outsider" else 403}, (
                url
            )
    after = snapshot()
    assert [model for model in before if before[model] != after[model]] == []


def test_nobody_who_is_not_signed_in_gets_further_than_the_login(study, client):
    for url in routes(study):
        response = client.get(url)
        if url != "/admin/login/":
            assert response.status_code == 401 or "/admin/login/" in response["Location"], url


@pytest.mark.parametrize("role", ["editor", "owner"])
def test_only_an_owner_changes_the_team_or_reads_the_log(study, role):
    client, page = member(study, role), f"/admin/studies/study/{study.pk}/"
    own = {"member": study.memberships.get().user_id, "role": role, "sees_identities": "on"}
    client.post(page + "team/", own)
    assert study.memberships.get().sees_identities == (role == "owner")
    log = client.get(page + "log/")
    assert (
        "colleague from owner to owner with identities" in log.text
        if role == "owner"
        else log.status_code == 403
    )


def test_ten_wrong_passwords_lock_that_account_alone_and_store_no_address(client, admin_user):
    User.objects.create_user("other", password="right", is_staff=True)

    def log_in(name, password):
        return client.post("/admin/login/", {"username": name, "password": password}).status_code

    assert [log_in("admin", "wrong") for _ in range(10)] == [200] * 9 + [429]
    assert log_in("admin", "password") == 429
    assert log_in("other", "right") == 302
    attempts = repr(list(apps.get_model("axes", "AccessAttempt").objects.values()))
    assert "127.0.0.1" not in attempts and "wrong" not in attempts
