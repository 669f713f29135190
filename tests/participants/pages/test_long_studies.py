from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from items.spec import Role
from participants.enrolment.places import holders
from participants.models import Enrolment
from studies.assignment.trials import assign_trials
from studies.design import create_cohort
from studies.models import Reply, Respondent
from studies.protocol.presets import PRESETS
from studies.trial_table.stored import trial_rows
from studies.trial_table.values import Kind
from tests.support.builders import choice_item, make_study, number_item, sums
from tests.support.person import Person
from tests.support.rules import set_rules

pytestmark = pytest.mark.django_db


def run_out(seconds=6):
    Enrolment.objects.update(deadline=timezone.now() - timedelta(seconds=seconds))


def test_breaks_and_sittings_fall_between_questions():
    study = make_study(sums(5), "answer-only", places=1)
    set_rules(study, break_every=2, sitting_size=3, hours_between=20, idle_minutes=30)
    person = Person(study).begin()
    person.submit(answer="1")
    assert "You have done 2 of 5" in person.submit(answer="1").text
    rest = person.reload()
    assert "Time for a break" in rest.text
    person.submit()
    assert "all for this sitting" in person.submit(answer="1").text
    assert "again from" in person.submit(page=rest, rested_after="3").text
    assert Enrolment.objects.get().last_seen > timezone.now() + timedelta(hours=19)
    assert holders(study.cohorts.get()).count() == 1

    Reply.objects.update(created_at=timezone.now() - timedelta(hours=21))
    tomorrow = Person(study)
    tomorrow.enter(person.code)
    assert "Question 4 of 5" in tomorrow.submit().text


def test_each_protocol_is_a_part_with_its_own_instructions():
    study = make_study([choice_item(), number_item(protocol="abstain")], "answer-only")
    person = Person(study).begin()
    page = person.submit("Paris")
    assert "Part 2 of 2" in page.text
    assert "say so rather than guess" in page.text


@pytest.mark.parametrize("feedback", [True, False])
def test_only_practice_gets_feedback_and_only_if_wanted(feedback):
    study = make_study([choice_item(role=Role.PRACTICE), *sums(2)], "confidence")
    person = Person(set_rules(study, practice_feedback=feedback)).begin()
    letter = person.page.choices["Paris"][1]
    assert "The right answer" not in person.submit("Rome").text
    assert (f"The right answer {letter} Paris" in person.submit(confidence="50").text) == feedback
    if feedback:
        person.submit()
    person.submit(answer="7")
    assert "Question 2 of 2" in person.submit(confidence="50").text


def test_the_server_holds_the_deadline_and_a_late_answer_does_not_count():
    study = set_rules(make_study(sums(2), "confidence"), seconds_per_question=30)
    person = Person(study).begin()
    deadline = Enrolment.objects.get().deadline
    person.reload()
    assert Enrolment.objects.get().deadline == deadline
    run_out()
    assert "Time ran out" in person.submit(answer="41", elapsed="40000").text
    assert list(Reply.objects.values_list("status", "value", "raw")) == [("timed_out", "", "41")]
    assert Enrolment.objects.get().clock_position == 1

    person.submit()
    run_out(seconds=2)  # within the grace for the network
    person.submit(answer="1")
    run_out(seconds=600)
    assert "Thank you" in person.submit(confidence="50").text
    assert sorted(row.status for row in trial_rows(study)) == ["given", "timed_out"]


@pytest.mark.parametrize("preset", PRESETS)
def test_time_can_run_out_at_the_first_step_of_any_preset(preset):
    study = set_rules(make_study(sums(2), preset), seconds_per_question=30)
    person = Person(study).begin()
    run_out()
    assert "Time ran out" in person.reload().text
    assert "Question 2 of 2" in person.submit().text
    assert [row.status for row in trial_rows(study) if row.status] == ["timed_out"]


def test_rotating_forms_cover_the_set_once_and_each_is_balanced():
    items = [
        number_item(f"{function}{n}", f"{function} {n}?", function=function, family=family)
        for function in "ab"
        for n in range(6)
        for family in [f"passage-{n // 2}" if function == "b" else ""]
    ]
    study = set_rules(make_study([*items, choice_item(role=Role.ATTENTION)]), forms=3)
    for _ in range(3):
        Person(study).begin()
    seen = Counter()
    for person in Respondent.objects.all():
        entries = [trial.entry for trial in person.trials.all()]
        assert Counter(entry.function for entry in entries) == {"a": 2, "b": 2, "": 1}
        assert len({entry.family for entry in entries if entry.function == "b"}) == 1
        seen.update(entry.version.item.external_id for entry in entries)
    assert seen == {item.id: 1 for item in items} | {"france": 3}


def test_trials_assigned_in_batches_are_numbered_without_gaps(monkeypatch):
    monkeypatch.setattr("items.batches.batches.__defaults__", (2,))
    model = create_cohort(make_study(sums(5)), "m", Kind.MODEL).respondents.create(name="m")
    assert [assign_trials(model, repeats) for repeats in (2, 2, 3)] == [10, 0, 5]
    trials = model.trials.order_by("position").values_list("position", "repeat")
    assert list(trials) == [(n + 1, n // 5 + 1) for n in range(15)]
