"""The request to work unaided, and the signs that someone did not."""

import csv
import io
import json
import random
import tomllib

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.urls import reverse

from analysis.database.sources import read_sources
from items.models import SetEntry
from items.spec import Role
from participants.consent.documents import current_consent, publish_consent
from participants.models import Enrolment, StepEvent, study_rules
from participants.privacy.records import people_csv
from participants.quality.flags import Thresholds, review_study
from studies.design import find_study
from studies.models import Trial
from studies.trial_table.table import TrialRow
from studies.trial_table.values import Kind
from tests.participants.pages.test_step_cost import queries_of_an_item
from tests.participants.recruitment.people import answer, cohort_of, join
from tests.support.builders import choice_item, make_study, store_rows, sums
from tests.support.person import Person
from tests.support.rules import set_rules

pytestmark = pytest.mark.django_db
COUNTS = {"left_tab": "1", "copied_and_left": "1", "not_typed": "1", "driven": "1"}


def watched(items, protocol="answer-only", **terms):
    study = make_study(items, protocol)
    publish_consent(study, "Agree?", **{"records_events": True, "records_signs": True} | terms)
    return study


def reviews(study):
    return sorted(review_study(study, Thresholds()), key=lambda each: each.conduct.respondent.pk)


def test_people_are_asked_to_work_unaided_and_the_last_question_is_beside_their_code():
    study = make_study(sums(1), "answer-only")
    person = Person(study)
    assert "without a chatbot or a search engine" in person.submit(agree="yes").text
    person.submit()
    text = person.submit(answer="1").text
    assert text.index("Your completion code") < text.index("Did you use a chatbot")
    assert Enrolment.objects.get().respondent.completed_at and not reviews(study)[0].flags

    for label, flags in (("I did not", []), ("I did", ["said_so"])):
        text = person.press(label).text
        assert "Your completion code" in text and "Thank you for telling us" in text
        assert list(reviews(study)[0].flags) == flags
    (row,) = csv.DictReader(io.StringIO(people_csv(study)))
    assert (row["used_chatbot_or_search"], row["flagged"], row["excluded"]) == ("1", "1", "")
    own = json.loads(person.open("data.json").html)["other_records"]
    assert own[0]["used_chatbot_or_search"] is True
    person.open("erase/")
    person.submit(sure="yes")
    assert not Enrolment.objects.exists() and reviews(study) == []


def test_a_study_that_allows_tools_asks_nothing():
    person = Person(set_rules(make_study(sums(1), "answer-only"), unaided=False))
    pages = [person.submit(agree="yes"), person.submit(), person.submit(answer="1")]
    assert not any("chatbot" in page.text for page in pages)
    person.submit(page=pages[1], used_chatbot_or_search="yes")
    person.client.post(person.link, {"used_chatbot_or_search": "yes"})
    assert Enrolment.objects.get().used_chatbot_or_search is None


def test_nobody_is_measured_for_more_than_their_consent_text_said():
    study = watched(sums(3), records_signs=False)
    person = Person(study)
    assert "leaves its tab" in person.page.text and "chatbot" not in person.page.text
    open_tab = person.begin().submit(answer="1", **COUNTS)
    publish_consent(study, "Agree?", material=False, records_signs=True)
    assert "chatbot" in person.submit(page=open_tab, answer="1", **COUNTS).text
    assert list(StepEvent.objects.values_list("kind", flat=True)) == ["left_tab"]
    signs = reviews(study)[0].conduct.signs
    assert "driven" not in signs.events and "consent text" in signs.untested

    question = person.submit(agree="yes")
    for _ in range(2):
        person.submit(page=question, answer="1", **COUNTS)
    assert (
        reviews(study)[0].flags.items()
        >= {
            "copied_and_left": "Copied a question and left for 10 s or more, once",
            "not_typed": "Gave text that was neither typed nor spoken, once",
            "driven": "Their browser said that a program controlled it",
        }.items()
    )


def test_counts_outlast_a_refused_entry_and_add_up_over_steps():
    study = watched(sums(1), "confidence-keep")
    person = Person(study).begin()
    person.submit(answer="many", left_tab="2")
    person.submit(answer="1")
    person.submit(confidence="50", left_tab="1")
    assert reviews(study)[0].flags == {"left_tab": "Left the tab 3 times"}


def test_counting_adds_no_query_to_a_step():
    plain = queries_of_an_item(Person(make_study(sums(2), slug="plain")).begin())
    assert queries_of_an_item(Person(watched(sums(2), "confidence-keep")).begin()) == plain


@pytest.mark.parametrize(
    ("stated", "events", "unaided"),
    [
        ("", 5, True),
        ("consent = {records_events = false}", 0, True),
        ("consent = {records_signs = false}\nparticipants = {unaided = false}", 2, False),
    ],
)
def test_a_study_file_keeps_what_it_states(command, tmp_path, stated, events, unaided):
    make_study()
    file = tmp_path / "new.toml"
    file.write_text(f'slug = "new"\nblocks = [{{items = "study-bank"}}]\n{stated}')
    command("load-study", file)
    study = find_study("new")
    assert len(current_consent(study).disclosed_events) == events
    assert study_rules(study).unaided is unaided
    command("dump-study", "new", "--out", tmp_path / "again.toml")
    again = tomllib.loads((tmp_path / "again.toml").read_text())
    for section, values in tomllib.loads(stated).items():
        assert again[section].items() >= values.items()


def test_create_study_can_allow_tools(command):
    make_study()
    command("create-study", "tools", "--bank", "study-bank", "--allow-tools")
    study = find_study("tools")
    assert not (study_rules(study).unaided or current_consent(study).records_signs)


def test_studies_that_existed_go_on_as_they_were():
    study, ruled = watched(sums(1)), set_rules(make_study(slug="ruled"), practice_feedback=True)
    loader = MigrationExecutor(connection).loader
    name = ("participants", "0005_earlier_studies_unchanged")
    loader.get_migration(*name).operations[0].code(loader.project_state(name).apps, None)
    assert not study_rules(find_study(ruled.slug)).unaided
    person = Person(study)
    pages = [person.page, person.submit(agree="yes"), person.submit(), person.submit(answer="1")]
    assert "leaves its tab" in pages[0].text and not any("chatbot" in each.text for each in pages)


def made_up_rows(people):
    """The model is wrong on the first 15 of 30 items, and person 0 copies it."""
    rng = random.Random(0)
    for item in range(30):
        models = "C" if item < 15 else "B"
        given = {f"p{n}": rng.choice("ABBBBBBCD") for n in range(people)} | {"p0": models}
        for name, letter in (given | {"bot": models}).items():
            kind, cohort = (Kind.MODEL, "bot") if name == "bot" else (Kind.HUMAN, "people")
            yield TrialRow(name, kind, cohort, f"i{item}", answer=letter, correct=letter == "B")


def test_a_person_who_gives_a_models_errors_is_flagged(command, admin_client):
    study = store_rows("made-up", made_up_rows(24))
    first, *others = csv.DictReader(io.StringIO(command("quality", "made-up")))
    assert (first["respondent"], first["flags"], first["closest_model"]) == (
        "p0",
        "model_errors",
        "bot",
    )
    assert (first["model_errors"], first["model_errors_shared"]) == ("15", "15")
    assert all(row["model_errors"] and not row["flags"] for row in others)
    url = reverse("admin:study-quality", args=[study.pk])
    assert "Gave 15 of 15 wrong answers of bot" in admin_client.get(url).text

    Trial.objects.filter(entry__version__item__external_id__in=[f"i{n}" for n in range(6)]).delete()
    assert "it needs 10 wrong answers of one model" in admin_client.get(url).text


def test_too_few_people_are_said_to_be_too_few(command):
    store_rows("made-up", made_up_rows(19))
    rows = list(csv.DictReader(io.StringIO(command("quality", "made-up"))))
    assert {(row["flags"], row["model_errors_note"]) for row in rows} == {
        ("", "Not tested: it needs 20 people with graded answers.")
    }


@pytest.mark.parametrize("facts", [{"ideal": 0.5}, {"role": Role.ATTENTION}])
def test_a_study_with_no_item_to_compare_errors_on_is_reviewed_and_analysed(command, facts):
    study = store_rows("made-up", made_up_rows(24))
    SetEntry.objects.update(**facts)
    rows = list(csv.DictReader(io.StringIO(command("quality", "made-up"))))
    assert len(rows) == 24 and all(row["model_errors_note"] for row in rows)
    assert read_sources(study).inputs.flagged == set()


def test_trials_among_another_studys_are_read_alone():
    items = [choice_item(f"item-{n}") for n in range(10)]
    own = cohort_of(make_study(items[:1], "answer-only"))
    other = cohort_of(make_study(items, "answer-only", slug="other"))
    for cohort, ms in ((other, 1), (own, 3000), (other, 1), (own, 5000), (other, 1)):
        answer(join(cohort), *[{"answer": "B"}] * 10, ms=ms)

    def measures(cohort):
        return [(r.conduct.right, r.conduct.step_seconds["answer"]) for r in reviews(cohort.study)]

    assert measures(own) == [(1, 3.0), (1, 5.0)] and measures(other) == [(10, 0.001)] * 3
