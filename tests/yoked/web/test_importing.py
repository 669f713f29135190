import os
import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from items.models import AnswerKey
from studies.imports.staging import staging_for
from studies.jobs.models import Job
from studies.models import Study
from studies.team import NOT_IN_ROLE
from studies.trial_table.stored import trial_rows
from tests.studies.imports.files import (
    FRANCE,
    json_log,
    jspsych_csv,
    qualtrics_csv,
    sample,
    screens,
)
from tests.support.builders import make_study
from tests.support.jobs import work_on_due_jobs
from yoked.workflows import result_imports
from yoked.workflows.uploads import delete_old_uploads


class ImportPage:
    def __init__(self, client):
        self.client, self.study = client, make_study()
        self.url = reverse("admin:study-import-results", args=[self.study.pk])

    def upload(self, **files):
        uploads = [SimpleUploadedFile(f"{name}.csv", text.encode()) for name, text in files.items()]
        self.preview = self.client.post(self.url, {"files": uploads}, follow=True)
        return self.preview.text

    def press(self, button, **fields):
        context = self.preview.context
        hidden = {"ticket": context["form"]["ticket"].value(), "shown": context.get("shown", "")}
        response = self.client.post(self.url, {button: "", **hidden, **fields}, follow=True)
        if "shown" in response.context:
            self.preview = response
        return response.text

    def post(self, **fields):
        return self.client.post(self.url, fields, follow=True)

    def stored(self):
        return [(row.cohort, row.answer, row.correct) for row in trial_rows(self.study)]


@pytest.fixture
def uploads(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    return tmp_path / "uploads"


@pytest.fixture
def page(admin_client, uploads):
    return ImportPage(admin_client)


def test_several_files_are_previewed_as_text_then_stored_and_deleted(page, uploads):
    def person(answer):
        odd = {"item": "<b>odd", "response": "<img src=x>", "correct": False}
        return jspsych_csv(screens({"stimulus": FRANCE, "response": answer}, odd))

    preview = page.upload(p1=person("Paris"), p2=person("Rome"))
    assert "4 new trials" in preview
    assert ">25.0%</td>" in preview
    assert "<img src=x" not in preview
    assert "<b>odd" not in preview
    assert not page.stored()
    assert "Added 4 trials" in page.press("store")
    assert page.stored()[::2] == [("jspsych", "B", True), ("jspsych", "C", False)]
    assert not list(uploads.iterdir())
    assert "imported already" in page.press("store")


def test_only_what_was_previewed_is_stored(page):
    page.upload(survey=qualtrics_csv({"Q1": FRANCE}, ["Paris"]))
    assert "You changed the options" in page.press("store", cohort="students")
    assert not page.stored()
    page.press("store", cohort="students")
    assert page.stored() == [("students", "B", True)]


def test_advice_is_in_the_pages_own_words(page):
    assert "“A number as the answer means”" in page.upload(s=qualtrics_csv({"Q": FRANCE}, ["2"]))
    page.upload(table="respondent,cohort,item,answer\nada,lab,france,B")
    error = page.preview.context["error"]
    assert "the line “kind==VALUE” under Columns." in error
    assert "--" not in error
    assert "1 new trial." in page.press("preview", map="kind == human\r\n\r\n")


def test_a_plain_table_is_matched_from_menus(page):
    text = page.upload(table="Participant,Task,answer,confidence\nada,france,B,80")
    assert "Say what the columns hold" in text and "has no column for" not in text
    lines = ["kind==human", "cohort==participants", "item=Task"]
    assert all(f'<option value="{line}">' in text for line in lines)
    page.press("preview", column=["", *lines[1:]])
    assert [question for question, _ in page.preview.context["menus"]] == [
        "Are these people's answers or models'?"
    ]
    page.press("preview", column=lines[0], map=page.preview.context["form"]["map"].value())
    assert "Percentages, from 0 to 100" in page.preview.text
    chosen = page.preview.context["form"]["map"].value()
    assert "Percentages, from" not in page.press("percent", map=chosen)
    page.press(
        "store",
        map=chosen,
        confidence_scale=page.preview.context["form"]["confidence_scale"].value(),
    )
    (row,) = trial_rows(page.study)
    assert (row.cohort, row.item, row.confidence) == ("participants", "france", 0.8)


def test_confidence_that_is_no_probability_is_taken_as_ratings_at_a_press(page):
    text = page.upload(table="respondent,kind,cohort,item,answer,Confidence\na,human,c,france,B,4")
    (line,) = re.findall(r'name="column" value="(.*)">Ratings on another scale', text)
    assert "points of a scale" in page.press("percent")
    assert "4 (rating)" in page.press("column", column=line)


def test_imported_answers_are_regraded_from_the_page(page):
    assert "none in the log" in page.upload(log=json_log([sample(1, FRANCE, "I", "Paris")]))
    assert "until you press “Regrade imported answers”" in page.press("preview", match="text")
    page.press("store", match="text")
    assert "1 changed grade" in page.client.post(page.url, {"regrade": ""}, follow=True).text
    assert page.stored() == [("lab/small", "B", True)]


def test_an_upload_that_is_discarded_or_abandoned_is_deleted(page, uploads):
    page.upload(empty="")
    page.press("discard")
    assert not list(uploads.iterdir())
    page.upload(first="a")
    for path in uploads.iterdir():
        os.utime(path, (0, 0))
    page.upload(second="b")
    delete_old_uploads()
    assert {"a", "b"} & {path.read_text() for path in uploads.iterdir()} == {"b"}


def test_a_refusal_alone_can_be_imported_and_an_import_undone(page):
    table = "respondent,kind,cohort,item,answer,may_publish\nada,human,lab,france,B,"
    page.upload(first=table)
    page.press("store")
    preview = page.upload(second=table + "0")
    assert "refuses publication" in preview
    assert 'name="store"' in preview
    first = page.study.imports.get()
    assert f"Undo import {first.pk}" in page.client.get(page.url).text
    assert (
        "removed its 1 trials" in page.client.post(page.url, {"undo": first.pk}, follow=True).text
    )
    assert not page.stored()
    assert page.study.audit_entries.first().actor == "admin"
    assert "has no import" in page.client.post(page.url, {"undo": first.pk}, follow=True).text


TABLE = "respondent,kind,cohort,item,answer\nAda Byron,human,lab,france,B\n"


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(result_imports, "MAX_BYTES_AT_ONCE", 0)
    monkeypatch.setattr(result_imports, "MAX_TRIALS_AT_ONCE", 0)


def once_done(page, waiting):
    """Watch a task as its page does, and return the page that shows its outcome."""
    assert "Waiting for a worker" in waiting.text
    # As a whole word, since a ticket's signature may hold any three letters.
    assert not re.search(r"\bAda\b|Byron", str(list(Job.objects.values())))
    work_on_due_jobs()
    watched = page.client.get(re.findall(r'data-refresh="([^"]+)"', waiting.text)[-1])
    assert "HX-Redirect" in watched or "HX-Refresh" in watched
    return page.client.get(watched.get("HX-Redirect", page.url))


def start_import(page):
    page.upload(**{"Ada Byron": TABLE})
    preview = once_done(page, page.preview)
    assert "1 new trial." in preview.text
    given = {"ticket": preview.context["form"]["ticket"].value(), "shown": preview.context["shown"]}
    return page.post(store="", **given)


def test_a_large_upload_is_previewed_imported_regraded_and_undone_by_jobs(page, large, uploads):
    started = start_import(page)
    assert not page.stored()
    assert "Added 1 trials" in once_done(page, started).text
    assert page.stored() == [("lab", "B", True)]
    assert not list(uploads.iterdir())
    regraded = once_done(page, page.post(regrade=""))
    assert "0 changed grade" in regraded.text
    started = page.post(undo=page.study.imports.get().pk)
    assert page.stored()
    assert "removed its 1 trials" in once_done(page, started).text
    assert not page.stored()
    assert {entry.actor for entry in page.study.audit_entries.all()} == {"admin"}
    assert "data-refresh" not in page.client.get(page.url).text


def test_maths_is_never_checked_in_the_request(page):
    AnswerKey.objects.update(grader="math")
    page.upload(table=TABLE)
    assert "Checking the upload…" in page.preview.text


def test_an_import_says_that_it_waits_for_another(page, large):
    start_import(page)
    with staging_for(page.study.slug):
        work_on_due_jobs()
        assert "Another import into this study" in page.client.get(page.url).text
    assert not page.stored()


def test_a_job_is_refused_if_its_user_has_lost_the_right_meanwhile(page, large):
    start_import(page)
    User.objects.update(is_superuser=False)
    work_on_due_jobs()
    assert Job.objects.get(kind="result import").problem == NOT_IN_ROLE
    assert not page.stored()


def test_an_undoing_that_is_resumed_after_it_took_effect_ends_well(page, monkeypatch):
    page.upload(table=TABLE)
    page.press("store")
    monkeypatch.setattr(result_imports, "MAX_TRIALS_AT_ONCE", 0)
    number = page.study.imports.get().pk
    started = page.post(undo=number)
    result_imports.undo_import(None, page.study, number)
    assert f"Import {number} is undone" in once_done(page, started).text


def test_a_killed_import_goes_on_without_waiting_for_its_rows_to_be_abandoned(page, large):
    started = start_import(page)
    with staging_for(page.study.slug) as left_behind:
        killed_at = timezone.now() - timedelta(seconds=10)
        Study.with_staging.filter(pk=left_behind.study.pk).update(staged_at=killed_at)
        Job.objects.filter(kind="result import").update(total=1)
        assert "Added 1 trials" in once_done(page, started).text


def test_the_preview_offers_every_unmatched_row_until_the_upload_is_gone(admin_client):
    page = ImportPage(admin_client)
    questions = {"Q0": FRANCE} | {f"x{n}": f"=Aside {n}" for n in range(30)}
    assert "Download the 30 rows" in page.upload(survey=qualtrics_csv(questions, ["Paris"] * 31))
    link = {"unmatched": page.preview.context["form"]["ticket"].value()}
    assert admin_client.get(page.url, link).text.count(",'=Aside") == 30
    page.press("discard")
    assert admin_client.get(page.url, link).status_code == 302


def test_a_preview_survives_a_reload_and_leaving_the_page(page):
    page.upload(table=TABLE)
    address = page.preview.redirect_chain[-1][0]
    assert "1 new trial." in page.client.get(address).text
    assert address in page.client.get(reverse("admin:study-people", args=[page.study.pk])).text
    page.press("store")
    assert not Job.objects.filter(kind="result import").exists()
