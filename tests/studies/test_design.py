from collections import Counter
from itertools import groupby

import pytest

from items.banks import store_items
from items.builtin import find_set
from items.spec import ItemSpec, Key, Role, Stimulus
from studies import design
from studies.assignment.trials import assign_trials
from studies.models import Block, Study
from studies.protocol.presets import preset
from studies.suitability import design_warnings
from studies.trial_table.items import table_items
from studies.trial_table.values import Kind
from tablefiles.errors import InputError
from tests.support.builders import choice_item, make_study, number_item

pytestmark = pytest.mark.django_db


def draft(*blocks):
    study = Study.objects.create(slug="draft", title="draft")
    for item_set, protocol in blocks:
        design.save_block(Block(study=study, item_set=item_set), preset(protocol))
    return study


def assigned(study, name, kind=Kind.HUMAN):
    respondent = design.create_cohort(study, name, kind).respondents.create(name=name)
    assign_trials(respondent)
    return list(respondent.trials.order_by("position"))


def test_the_human_subset_comes_in_parts_each_with_the_protocol_that_its_items_need():
    trials = assigned(draft((find_set("awareness-153"), "keep-bet")), "people")
    assert [trial.entry.role for trial in trials[:3]] == [Role.PRACTICE] * 3
    scored = [trial.protocol.name for trial in trials if trial.entry.role == Role.SCORED]
    assert Counter(scored) == {
        "keep-bet": 85,
        "confidence": 15,  # meta-evaluation is scored by calibration
        "conditions-used": 20,
        "self-report": 18,
        "knowledge-boundary": 15,
    }
    assert len(list(groupby(scored))) == 5


def test_orders_differ_between_respondents_and_follow_from_the_seed():
    study = make_study([choice_item(f"q{n}", f"Question {n}?") for n in range(12)])

    def orders(name):
        return [(trial.entry_id, trial.option_order) for trial in assigned(study, name)]

    first, second = orders("a"), orders("b")
    assert [entry for entry, _ in first] != [entry for entry, _ in second]
    assert dict(first) != dict(second)
    study.cohorts.get(name="a").respondents.all().delete()
    study.cohorts.get(name="a").delete()
    assert orders("a") == first


def test_people_never_get_models_only_items():
    study = make_study([choice_item(), number_item(models_only=True)])
    assert [str(trial.entry) for trial in assigned(study, "some")] == ["france"]
    assert len(assigned(study, "model", Kind.MODEL)) == 2


def test_an_item_in_two_blocks_is_matched_only_if_it_is_asked_in_the_same_way():
    whole = store_items("whole", [choice_item(), number_item()]).item_set
    part = store_items("part", [choice_item()]).item_set
    study = draft((whole, "confidence"), (part, "confidence"))
    assert sorted(item.label for item in table_items(study).values()) == ["france", "france", "sum"]
    assert len(design.deliverable_slots(study, Kind.MODEL)) == 2

    design.save_block(Block(study=study, item_set=part), preset("abstain"))
    labels = {item.label for item in table_items(study).values()}
    assert labels == {"france@block1", "france@block3", "sum"}


def test_a_study_that_has_begun_takes_no_new_block():
    study = make_study()
    with pytest.raises(InputError, match="has begun"):
        design.save_block(Block(study=study, item_set=find_set("study-bank")), preset("abstain"))


def test_a_protocol_that_does_not_suit_the_items_is_warned_of():
    gap = ItemSpec("gap", Stimulus("How old is Ann?"), Key(answerable=False))
    assert design_warnings(make_study([gap, choice_item(hint="Seine")], "prospective")) == [
        "1 item has no hint, so prospective cannot offer one.",
        "1 item is unanswerable, but prospective offers no way to say so.",
    ]
