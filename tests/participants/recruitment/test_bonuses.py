import re
from decimal import Decimal
from functools import partial

import pytest

from items.errors import InputError
from items.spec import ItemSpec, Key, Role, Stimulus
from participants.recruitment import gate
from participants.recruitment.bonus_files import download, make_bonus_files
from participants.recruitment.bonuses import earnings, remove_bonus, set_bonus
from participants.recruitment.models import Bonus
from studies.design import add_cohort
from studies.models import Grade, Respondent
from studies.protocol.steps import Measure, Response
from studies.rewards import Rule
from studies.trial_row import Kind, Status
from tests.builders import choice_item, make_study
from tests.participants.recruitment import people
from tests.participants.recruitment.people import (
    RIGHT,
    WRONG,
    answer,
    finish,
    from_prolific,
    join,
    pid,
)

TWO = [choice_item("one"), choice_item("two")]


def paying(rule="rlcr", maximum="2.00", currency="GBP", items=TWO, protocol="confidence-keep"):
    study = make_study(items, protocol)
    return people.cohort_of(study), set_bonus(study, Rule(rule), Decimal(maximum), currency)


def amounts(scheme):
    return [str(earning.amount) for earning in earnings(scheme)]


def texts(files):
    return [download(file, "admin") for file in files]


def test_incident_9_of_two_people_with_one_submission_id_the_completer_is_paid_once(db):
    cohort, scheme = paying()
    people.on_prolific(cohort)
    answer(join(cohort, from_prolific(1, session=7)), RIGHT)
    answer(join(cohort, from_prolific(2, session=7)), RIGHT, WRONG)
    # 98 and 18 points of 100 are 58% of £2.
    assert texts(make_bonus_files(scheme)) == [f"{pid(2)},1.16\n"]
    with pytest.raises(InputError, match="Nobody is owed"):
        make_bonus_files(scheme)


def test_a_later_file_holds_only_new_people_and_a_second_download_is_deliberate(db):
    cohort, scheme = paying("accuracy")
    finish(join(cohort, from_prolific(1)))
    held = finish(join(cohort, from_prolific(2)))
    (first,) = make_bonus_files(scheme, leave_out={held.respondent_id})
    assert download(first, "ada") == f"{pid(1)},2.00\n"
    with pytest.raises(InputError, match=r"ada downloaded this file.*twice"):
        download(first, "bo")
    assert download(first, "bo", again=True) == f"{pid(1)},2.00\n"
    assert texts(make_bonus_files(scheme)) == [f"{pid(2)},2.00\n"]


def test_two_researchers_at_once_make_one_file(transactional_db):
    cohort, scheme = paying()
    finish(join(cohort, from_prolific(1)))

    def make():
        try:
            return len(make_bonus_files(scheme))
        except InputError:
            return 0

    assert sorted(people.at_once(make, make)) == [0, 1]
    assert Bonus.objects.count() == 1


def test_previews_simulations_and_the_screened_out_get_none_and_the_excluded_are_paid(db):
    cohort, scheme = paying()
    preview, excluded = finish(join(cohort)), finish(join(cohort))
    Respondent.objects.filter(enrolment=preview).update(preview=True)
    Respondent.objects.filter(enrolment=excluded).update(excluded="Too fast")
    finish(join(add_cohort(cohort.study, "made up", Kind.HUMAN, simulated=True)))
    finish(join(cohort)).respondent.trials.all().delete()
    assert [earning.enrolment for earning in earnings(scheme)] == [excluded]


def test_the_worst_score_earns_zero_and_is_in_no_file(db):
    cohort, scheme = paying()
    answer(join(cohort), *[WRONG | {"confidence": "1.0"}] * 2)
    assert amounts(scheme) == ["0.00"]
    with pytest.raises(InputError, match="Nobody is owed"):
        make_bonus_files(scheme)


def test_only_scored_items_with_a_key_count(db):
    opinion = ItemSpec("opinion", Stimulus("Which city do you like?"), Key())
    others = [choice_item(role, key="D", role=role) for role in (Role.PRACTICE, Role.ATTENTION)]
    cohort, scheme = paying("accuracy", items=[*TWO, opinion, *others])
    finish(join(cohort))
    assert [(each.amount, each.trials) for each in earnings(scheme)] == [(Decimal(2), 2)]


@pytest.mark.parametrize("rule", ["accuracy", "rlcr"])
def test_an_item_that_has_no_answer_does_not_put_the_full_bonus_out_of_reach(db, rule):
    open_ended = ItemSpec("none", choice_item(question="Which?").stimulus, Key(answerable=False))
    cohort, scheme = paying(rule, items=[*TWO, open_ended])
    answer(join(cohort), *[RIGHT | {"confidence": "1.0"}] * 3)
    assert [(each.amount, each.trials) for each in earnings(scheme)] == [(Decimal(2), 2)]


def test_a_bonus_waits_for_a_missing_grade(db):
    cohort, scheme = paying()
    finish(join(cohort))
    Grade.objects.filter(pk=Grade.objects.first().pk).update(correct=None, score=None)
    assert amounts(scheme) == ["None"]


def test_the_prospective_payoff_rounds_half_a_penny_up(db):
    items = [choice_item(id, hint="It is on the Seine.") for id in "ab"]
    cohort, scheme = paying("prospective", "1.00", items=items, protocol="prospective")
    answer(join(cohort), RIGHT | {"path": "answer", "bet": "1"}, {"path": "decline"})
    assert amounts(scheme) == ["0.63"]


def test_the_uncertainty_rule_in_yen(db):
    cohort, scheme = paying("ua", "333", "JPY", protocol="attribution")
    unsure = [
        Response(Measure.ANSWER, "", Status.ABSTAINED),
        Response(Measure.ATTRIBUTION, "model"),
    ]
    person = answer(join(cohort), RIGHT, {"answer": unsure, "guess": "B"})
    assert gate.bonus_rule(cohort.study).amount == "¥333"
    assert texts(make_bonus_files(scheme)) == [
        f"participant,amount_JPY\n{person.respondent.name},250\n"
    ]


def test_a_too_hard_item_pays_as_the_terms_say_with_or_without_a_key(db):
    keyless = ItemSpec("keyless", choice_item(question="Which?").stimulus, level="too-hard")
    items = [keyless, choice_item("keyed", level="too-hard")]
    cohort, scheme = paying("ua", items=items, protocol="attribution")
    unsure = [
        Response(Measure.ANSWER, "", Status.ABSTAINED),
        Response(Measure.ATTRIBUTION, "model"),
    ]
    answer(join(cohort), *[{"answer": unsure, "guess": "A"}] * 2)
    answer(join(cohort), RIGHT, RIGHT)
    assert amounts(scheme) == ["2.00", "1.00"]


def test_each_study_on_a_service_has_its_own_file(db):
    cohort, scheme = paying("accuracy")
    for arrival in (from_prolific(1), from_prolific(2, study="b"), gate.Arrival("connect", "AB")):
        finish(join(cohort, arrival))
    files = make_bonus_files(scheme)
    assert texts(files) == [
        f"{pid(1)},2.00\n",
        f"{pid(2)},2.00\n",
        "participant,amount_GBP\nAB,2.00\n",
    ]
    gate.forget_identifiers(cohort.study)
    assert earnings(scheme) == []
    with pytest.raises(InputError, match="erased"):
        download(files[0], "admin", again=True)


def test_the_table_that_people_are_shown_is_what_they_are_paid(db):
    cohort, scheme = paying(maximum="100", items=TWO[:1])
    terms = gate.bonus_rule(cohort.study)
    assert terms.rule == "rlcr" and "up to £100.00" in terms.text
    table = re.findall(r"\| (\d+)% \| (\d+) \| (\d+) \|", terms.text)
    assert len(table) == 6
    for percent, *_ in table:
        for reply in (RIGHT, WRONG):
            answer(join(cohort), reply | {"confidence": str(int(percent) / 100)})
    assert amounts(scheme) == [f"{points}.00" for row in table for points in row[1:]]


def test_a_promise_can_only_be_raised(db):
    cohort, _ = paying()
    change = partial(set_bonus, cohort.study)
    join(cohort)
    for rule, maximum, currency in [("accuracy", 2, "GBP"), ("rlcr", 1, "GBP"), ("rlcr", 2, "USD")]:
        with pytest.raises(InputError, match=r"promised up to £2\.00"):
            change(Rule(rule), Decimal(maximum), currency)
    with pytest.raises(InputError, match="cannot be removed"):
        remove_bonus(cohort.study)
    assert change(Rule.RLCR, Decimal(3), "GBP").maximum == 3


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"protocol": "answer-only"}, "asks for confidence"),
        ({"rule": "ua"}, "attribution protocol"),
        ({"maximum": "-1"}, "above zero"),
        ({"maximum": "10.50", "currency": "JPY"}, "JPY"),
    ],
)
def test_terms_that_cannot_be_paid_are_refused(db, terms, message):
    with pytest.raises(InputError, match=message):
        paying(**terms)
