"""A study owns its keys: nobody changes the grades of a study that they may not change."""

import csv
import io
import threading
import zipfile

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from rest_framework.test import APIClient

from analysis.database.sources import read_sources
from items.banks import derive_set, store_items
from items.models import AnswerKey, Bank, ItemVersion, SetEntry
from items.spec import Grader, Key
from model_runs.judging.answers import digest_of, free_keys
from model_runs.judging.manual import record_verdict
from studies.design import find_study, save_block
from studies.grading import grades_behind, regrade, regrade_lately_answered
from studies.keys import differing_keys, keys_of_study, use_keys
from studies.models import Block, Grade, Study, Trial
from studies.protocol.presets import preset
from tablefiles.errors import InputError
from tests.support.answering import exported, history, model, person
from tests.support.builders import text_item
from tests.support.jobs import work_on_due_jobs
from yoked.workflows import keys as key_workflows
from yoked.workflows.access.accounts import new_token
from yoked.workflows.banks import store_items_as
from yoked.workflows.keys import adopt_keys, fix_key

pytestmark = pytest.mark.django_db
FILE = "id,question,answer\nocean,Which ocean is the largest?,{}\n"


def staff(name):
    return User.objects.create(username=name, is_staff=True)


def study_of(user, slug, role="owner"):
    study = Study.objects.create(slug=slug, title=slug)
    save_block(Block(study=study, item_set=Bank.objects.get().current_set), preset("answer-only"))
    study.memberships.create(user=user, role=role)
    return study


@pytest.fixture
def ann():
    """She owns a bank whose key says Atlantic."""
    user = staff("ann")
    store_items_as(user, "seas", [text_item(key="Atlantic")])
    return user


@pytest.fixture
def bob():
    return staff("bob")


@pytest.fixture
def anns(ann):
    study = study_of(ann, "anns")
    model(study, "a", ocean="Pacific")
    return study


@pytest.fixture
def bobs(ann, bob):
    study = study_of(bob, "bobs")
    model(study, "b", ocean="Pacific")
    return study


def client_of(user):
    client = Client()
    client.force_login(user)
    return client


def on_the_items_page(user, accepted, entry=None, **more):
    key = {"grader": "text", "accepted": accepted, "tolerance": 0, "answerable": "on", **more}
    url = f"/admin/items/setentry/{(entry or SetEntry.objects.get()).pk}/change/"
    return client_of(user).post(url, key, follow=True).text


def by_api(user, accepted, text=FILE):
    api = APIClient(headers={"Authorization": f"Bearer {new_token(user, accepted)}"})
    file = SimpleUploadedFile("seas.csv", text.format(accepted).encode())
    return str(api.post("/api/v1/banks/", {"file": file, "bank": "seas"}, "multipart").data)


def by_upload(user, accepted):
    client, url = client_of(user), "/admin/items/bank/add/"
    page = client.post(
        url, {"file": SimpleUploadedFile("seas.csv", FILE.format(accepted).encode())}
    )
    form = {"ticket": page.context["form"]["ticket"].value(), "bank": "seas", "store": ""}
    return client.post(url, form, follow=True).text


WAYS = pytest.mark.parametrize("fix", [on_the_items_page, by_api, by_upload])


def banks_key():
    return AnswerKey.objects.get(current=True).accepted


@WAYS
def test_a_draft_on_anothers_bank_changes_only_its_own_key(anns, bob, fix):
    anns.memberships.create(user=bob, role="analyst")
    draft = study_of(bob, "draft")
    fix(bob, "Pacific")
    assert exported(anns) == {"a": False} and banks_key() == ["Atlantic"]
    assert not differing_keys(anns) and not anns.audit_entries.exists()
    model(draft, "d", ocean="Pacific")
    assert exported(draft) == {"d": True}
    assert draft.audit_entries.get().actor == "bob"


@WAYS
def test_the_owner_fixes_the_bank_and_their_studies_and_others_keep_their_key(anns, bobs, ann, fix):
    said = fix(ann, "Pacific")
    assert "1 changed grade" in said and "Studies that you may not change (1) keep" in said
    assert (exported(anns), exported(bobs), banks_key()) == ({"a": True}, {"b": False}, ["Pacific"])
    model(bobs, "later", ocean="Atlantic")
    assert exported(bobs) == {"b": False, "later": True}
    assert [key.accepted for key in keys_of_study(study_of(ann, "new")).values()] == [("Pacific",)]


def test_a_file_cannot_reword_anothers_bank(bobs, bob):
    assert "changes the items too" in by_api(bob, "Pacific", FILE.replace("largest", "deepest"))
    assert ItemVersion.objects.count() == AnswerKey.objects.count() == 1


def test_only_an_administrator_gives_a_bank_another_owner(ann, bob, admin_client):
    url = f"/admin/items/bank/{Bank.objects.get().pk}/change/"
    for client, owner in ((client_of(ann), ann), (admin_client, bob)):
        assert client.post(url, {"owner": bob.pk}).status_code == 302
        assert Bank.objects.get().owner == owner


def test_a_reader_fixes_nothing(anns, bob):
    anns.memberships.create(user=bob, role="analyst")
    assert "Not allowed" in on_the_items_page(bob, "Pacific")
    assert "may not change" in by_api(bob, "Pacific")
    with pytest.raises(InputError, match="neither"):
        fix_key(bob, ItemVersion.objects.get(), Key(Grader.TEXT, ("Pacific",)))
    assert AnswerKey.objects.count() == 1


def test_a_copy_of_anothers_bank_can_be_edited_and_the_banks_own_set_cannot(ann, bob, bobs):
    copy = derive_set(Bank.objects.get().current_set, "copy", ["ocean"], "").entries.get()
    own = store_items("seas", [text_item("new")]).item_set.entries.first()
    for entry in (copy, own):
        on_the_items_page(bob, "Atlantic", entry, role="practice")
    assert list(SetEntry.objects.filter(role="practice")) == [copy]


def test_another_team_is_shown_the_difference_and_its_editors_can_adopt_it(ann, bob, bobs):
    on_the_items_page(ann, "Pacific", reason="A slip")
    url, analyst = f"/admin/studies/study/{bobs.pk}/", staff("cy")
    bobs.memberships.create(user=analyst, role="analyst")
    assert "key differs" in client_of(bob).get(f"{url}overview/").text
    page = client_of(analyst).get(f"{url}keys/").text
    assert "Atlantic (text)" in page and "Pacific (text)" in page and "A slip" in page
    seen = {"key": AnswerKey.objects.get(current=True).pk}
    assert client_of(analyst).post(f"{url}keys/", seen).status_code == 403

    on_the_items_page(ann, "Pacific\nSouth Sea")
    assert "nothing was adopted" in client_of(bob).post(f"{url}keys/", seen, follow=True).text
    seen = {"key": AnswerKey.objects.get(current=True).pk}
    assert "1 changed grade" in client_of(bob).post(f"{url}keys/", seen, follow=True).text
    assert exported(bobs) == {"b": True}
    assert "key differs" not in client_of(bob).get(f"{url}overview/").text


def test_the_api_and_the_command_line_adopt_too(ann, bob, bobs, command):
    api = APIClient(headers={"Authorization": f"Bearer {new_token(bob, 'test')}"})
    on_the_items_page(ann, "Pacific")
    (row,) = api.get("/api/v1/studies/bobs/keys/").data
    assert (row["item"], row["study"]["accepted"]) == ("ocean", ["Atlantic"])
    adopted = api.post("/api/v1/studies/bobs/keys/", {"adopt": [row["bank"]["id"]]}, "json")
    assert "1 changed grade" in adopted.data["summary"] and exported(bobs) == {"b": True}
    on_the_items_page(ann, "Indian")
    assert "0 stored" in command("regrade", "bobs")
    assert "1 changed grade" in command("regrade", "bobs", "--adopt-keys")
    assert exported(bobs) == {"b": False}


def test_the_items_page_hides_the_keys_of_studies_that_one_may_not_read(ann, bob, bobs):
    on_the_items_page(bob, "Southern", reason="Our secret")
    url = f"/admin/items/setentry/{SetEntry.objects.get().pk}/change/"
    assert "Our secret" in client_of(bob).get(url).text
    assert "Southern" not in client_of(ann).get(url).text


def test_verdicts_last_until_their_own_study_changes_its_key(ann, bob, bobs):
    record_verdict(bobs, free_keys(bobs).get().pk, digest_of("Pacific"), True, bob)
    on_the_items_page(ann, "Indian")
    assert exported(bobs) == {"b": True}
    adopt_keys(bob, bobs)
    assert exported(bobs) == {"b": False}


def test_files_copies_releases_and_other_studies_get_the_studys_own_key(
    ann, bob, anns, bobs, command, tmp_path, no_pdfs
):
    Bank.objects.update(may_republish=True)
    on_the_items_page(ann, "Pacific")
    client_of(bob).post(f"/admin/studies/study/{bobs.pk}/copy/", {"title": "Copy"})
    copy = Block.objects.last().study
    assert copy != bobs and keys_of_study(copy) == keys_of_study(bobs) != keys_of_study(anns)

    file = tmp_path / "study.toml"
    command("dump-study", "bobs", "--out", file)
    file.write_text(file.read_text().replace('slug = "bobs"', 'slug = "loaded"'))
    command("load-study", file)
    assert [*keys_of_study(find_study("loaded")).values()] == [*keys_of_study(bobs).values()]

    command("export", "bobs", "--format", "release", "--out", tmp_path / "release.zip")
    with zipfile.ZipFile(tmp_path / "release.zip") as release:
        name = next(name for name in release.namelist() if name.endswith("items_data.csv"))
        (item,) = csv.DictReader(io.StringIO(release.read(name).decode("utf-8-sig")))
    assert item["key"] == '["Atlantic"]'
    assert "1 not matched" in read_sources(anns, [bobs]).notes[0]


def test_a_large_fix_is_regraded_in_the_background_and_counts_at_once(
    ann, anns, monkeypatch, django_capture_on_commit_callbacks
):
    monkeypatch.setattr(key_workflows, "MOST_REGRADED_AT_ONCE", 0)
    with django_capture_on_commit_callbacks(execute=True):
        assert "goes on in the background" in on_the_items_page(ann, "Pacific")
    assert (exported(anns), history("a")) == ({"a": True}, [("rule", False)])
    work_on_due_jobs()
    assert history("a") == [("rule", False), ("rule", True)]


def test_reading_gives_the_grades_that_stand_and_writes_nothing(
    ann, anns, admin_client, django_capture_on_commit_callbacks
):
    use_keys(anns, store_items("seas", [text_item()]).new_keys)  # and then the process died
    url = f"/admin/studies/study/{anns.pk}/"
    with CaptureQueriesContext(connection) as queries:
        assert exported(anns) == {"a": True}
        assert "1 of 1" in admin_client.get(f"{url}answers/").text
        own = admin_client.get(f"{url}answers/?respondent={Trial.objects.get().respondent_id}")
        assert ">right<" in own.text
        trial = admin_client.get(f"{url}trials/{Trial.objects.get().pk}/")
        assert "What counts now: answer right" in trial.text
        for page in ("answers/?item=ocean", "grading/", "judge/", "quality/"):
            assert admin_client.get(url + page).status_code == 200
    assert not [q for q in queries if str(q["sql"]).startswith(("INSERT", "UPDATE", "DELETE"))]
    with django_capture_on_commit_callbacks(execute=True):
        regrade_lately_answered()
    work_on_due_jobs()
    assert history("a") == [("rule", False), ("rule", True)]


def test_answers_fixes_and_regrades_at_once_leave_each_answer_one_right_grade(transactional_db):
    ann = staff("ann")
    store_items_as(ann, "seas", [text_item()])
    study, version, errors = study_of(ann, "study"), ItemVersion.objects.get(), []
    person(study, "first", ocean="Pacific")

    def repeat(act):
        try:
            for number in range(8):
                act(number)
        except Exception as error:
            errors.append(error)
        finally:
            connection.close()

    acts = [
        lambda n: person(study, f"p{n}", ocean="Pacific"),
        lambda n: fix_key(ann, version, Key(Grader.TEXT, ("Pacific", f"sea {n}"))),
        lambda n: fix_key(None, version, Key(Grader.TEXT, (f"sea {n}",))),
        lambda n: regrade(study),
    ]
    threads = [threading.Thread(target=repeat, args=[act]) for act in acts]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not errors and not differing_keys(study)
    right = "Pacific" in banks_key()
    assert list(exported(study).values()) == [right] * 9
    regrade(study)
    assert not grades_behind(study).exists()
    assert list(Grade.objects.filter(current=True).values_list("correct", flat=True)) == [right] * 9
