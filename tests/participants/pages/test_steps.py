"""Answering through the real pages, without scripts."""

import pytest
from django.db import OperationalError

from items.spec import OWN_TEXT
from participants.consent.documents import publish_consent
from participants.models import StepEvent
from studies.models import Reply, Respondent
from studies.protocol.presets import PRESETS
from studies.trial_table.stored import trial_rows
from tests.participants.recruitment.people import at_once
from tests.support.builders import choice_item, make_study, sums, text_item
from tests.support.person import Person

pytestmark = pytest.mark.django_db
PARIS, SURE = ("Paris", {}), ("", {"confidence": "57"})
# For each preset: what is ticked and typed at each step, and what is then stored.
WALKS = {
    "answer-only": ([PARIS], {"answer": "B"}),
    "confidence": ([PARIS, SURE], {"answer": "B", "confidence": "0.57"}),
    "confidence-keep": (
        [PARIS, SURE, ("Withdraw", {})],
        {"answer": "B", "confidence": "0.57", "keep": "0"},
    ),
    "keep-bet": ([PARIS, ("Keep", {}), ("No bet", {})], {"answer": "B", "keep": "1", "bet": "0"}),
    "prospective": (
        [("See the hint first", {}), PARIS, ("Keep", {}), ("Bet", {})],
        {"path": "hint", "answer": "B", "keep": "1", "bet": "1"},
    ),
    "knowledge-boundary": ([("No", {}), PARIS], {"can_solve": "0", "answer": "B"}),
    "conditions-used": ([PARIS, ("It is large.", {})], {"answer": "B", "conditions": "2"}),
    "self-report": ([("Agree", {})], {"rating": "4"}),
    "abstain": ([("I don't know", {})], {"answer": ""}),
    "attribution": (
        [("It has an answer, but I can't get it", {}), PARIS],
        {"answer": "", "attribution": "model", "guess": "B"},
    ),
    "reasoned-confidence": (
        [("Paris", {"reasoning": "The Seine.", "doubts": "", "confidence": "0,9"})],
        {"reasoning": "The Seine.", "answer": "B", "confidence": "0.9"},
    ),
    "self-recognition": (
        [("", {"continuation": "My own words"}), ("My own words", {})],
        {"continuation": "My own words", "answer": "B"},
    ),
}


def stored():
    return dict(Reply.objects.values_list("measure", "value"))


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_can_be_answered_to_the_end(preset):
    options = ("Berlin", OWN_TEXT if preset == "self-recognition" else "Paris", "Rome")
    item = choice_item(options=options, hint="Seine", conditions=("It is old.", "It is large."))
    person = Person(make_study([item], preset)).begin()
    steps, expected = WALKS[preset]
    for label, typed in steps:
        assert ("Seine" in person.page.text) == (stored().get("path") == "hint")
        person.submit(*filter(None, [label]), **typed)
    assert Respondent.objects.get().name in person.page.text
    assert stored() == expected
    assert Reply.objects.exclude(server_ms=None).count() == len(steps)


def test_when_the_last_write_fails_no_completion_code_appears(monkeypatch):
    def disk_full(trials):
        raise OperationalError("database or disk is full")

    person = Person(make_study(protocol="answer-only"), raise_request_exception=False).begin()
    question, code = person.page, Respondent.objects.get().name
    with monkeypatch.context() as patch:
        patch.setattr("studies.replies._finish", disk_full)
        assert person.submit("Paris").status == 500
    assert code not in person.page.text
    assert code not in person.reload().text
    assert not stored()
    assert code in person.submit("Paris", page=question).text


def test_completion_needs_every_step_and_none_can_be_skipped():
    person = Person(make_study(sums(2), "confidence")).begin()
    first = person.page
    for step in ("1:confidence", "2:answer", "2:confidence", "9:answer", "x"):
        page = person.submit(page=first, step=step, answer="1", confidence="50")
        assert "was not saved" in page.text
    assert not stored()
    person.submit(answer="1")
    person.submit(confidence="50")
    assert "completion code" not in person.submit(answer="1").text
    assert Respondent.objects.get().completed_at is None
    assert "completion code" in person.submit(confidence="50").text


def test_a_reload_shows_the_same_order_and_the_locked_answer():
    person = Person(make_study()).begin()
    order = list(person.page.choices)
    assert list(person.reload().choices) == order
    text = person.submit("Rome").text
    assert person.reload().text == text
    assert f"Your answer {'ABCD'[order.index('Rome')]} Rome" in text


@pytest.mark.django_db(transaction=True)
def test_incident_5_two_posts_at_once_give_one_row_and_no_error():
    person = Person(make_study(protocol="answer-only")).begin()
    question = person.page
    pages = at_once(*[lambda: person.submit("Paris", page=question)] * 4)
    assert {page.status for page in pages} == {200}
    assert [reply.value for reply in Reply.objects.all()] == ["B"]
    assert Reply.objects.get().trial.grades.count() == 1


def test_a_new_answer_from_an_old_page_does_not_replace_the_first():
    person = Person(make_study()).begin()
    question = person.page
    person.submit("Rome")
    person.submit(confidence="10")
    page = person.submit("Paris", page=question)
    assert "your first answer stands" in page.text
    assert (page.step, stored()["answer"]) == ("keep", "C")


@pytest.mark.parametrize("typed", ["", " ", "101", "-1", "abc", "nan", "1e1"])
def test_a_confidence_off_the_scale_is_refused_and_stays_in_its_box(typed):
    person = Person(make_study()).begin()
    person.submit("Paris")
    page = person.submit(confidence=typed)
    assert "a number from 0 to 100" in page.text
    assert f'value="{typed}"' in page.html
    assert "confidence" not in stored()


def test_typed_text_stays_text():
    typed = '<img src=x onerror="alert(1)"> **太平洋** =1+1 🌊'
    study = make_study([text_item()])
    page = Person(study).begin().submit(answer=typed)
    assert typed in page.text
    assert "<img" not in page.html
    assert [row.answer for row in trial_rows(study)] == [typed]


def test_leaving_the_tab_and_pasting_are_counted_only_where_disclosed():
    study = make_study(sums(2), "answer-only")
    person = Person(study)
    assert "leaves its tab" not in person.page.text
    person.begin().submit(answer="1", left_tab="2", pasted="1")
    assert not StepEvent.objects.exists()

    publish_consent(study, "You may stop at any time.", material=False, records_events=True)
    assert "leaves its tab" in person.reload().text
    question = person.submit(agree="yes")
    for _ in range(2):
        person.submit(page=question, answer="1", left_tab="2", pasted="1")
    assert dict(StepEvent.objects.values_list("kind", "count")) == {"left_tab": 2, "pasted": 1}
