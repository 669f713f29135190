"""The pages for a study's items, steps and arms, and their preview of both sides."""

import html
import re
from dataclasses import replace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from items.banks import store_items
from items.models import AnswerKey, Bank
from items.spec import OWN_TEXT, Role
from studies.design import own_protocols, slots_of
from studies.keys import study_keys
from studies.models import Block, Study
from studies.protocol.presets import PRESETS
from tests.support.builders import choice_item, make_study, number_item, sums, text_item
from tests.support.editing import Editing
from tests.support.person import Page, Person
from yoked.workflows.design.studies import open_study, return_to_draft, set_block
from yoked.workflows.runs import add_run
from yoked.workflows.study_files.dumping import design_of
from yoked.workflows.study_files.loading import load_design

pytestmark = pytest.mark.django_db


def draft(items=None, protocol="confidence-keep"):
    study = make_study(items, protocol)
    return_to_draft(None, study)
    return study


def opened(study):
    study = Study.objects.get(pk=study.pk)
    open_study(None, study)
    return study


def steps_of(page, card=0):
    """The name of a card's list of steps, and the prefix of each step."""
    name = f"{page.rows('protocols')[card]}-steps"
    return name, page.rows(name)


def add_step(page, kind, card=0, **values):
    name, _ = steps_of(page, card)
    page.type(name, adding=kind).add(name, **values)
    return page.rows(name)[-1]


def sent(response):
    return [message["content"] for message in response.context["chat"]["new"]]


def main_of(page_html):
    """What a participant's page shows, without the fields that tell one request from another."""
    main = re.search(r"<header>.*</main>", page_html, re.DOTALL)[0]
    return re.sub(r'<input type="hidden"[^>]*>| action="[^"]*"|\s+', "", html.unescape(main))


@pytest.mark.parametrize("protocol", PRESETS)
def test_the_preview_has_every_step_of_a_preset_for_both_sides(admin_client, protocol):
    own = {"options": (OWN_TEXT, "Rome")} if protocol == "self-recognition" else {}
    study = make_study([choice_item(hint="Seine", conditions=("Old.",), **own)], protocol)
    for at, step in enumerate(PRESETS[protocol].steps):
        page = Editing(admin_client, study, "design", f"?screen={at}")
        assert step.text in html.unescape(page.phone) and step.text in sent(page.response)[-1]
    assert not study.cohorts.get().respondents.exists()


def test_an_unsaved_edit_is_previewed_just_as_both_sides_then_get_it(admin_client, command, chat):
    study = draft(sums(1))
    page = Editing(admin_client, study, "steps").type(instructions="Take *care*.\r\nReally.")
    page.type(steps_of(page)[1][0], text="Your best answer?")
    with CaptureQueriesContext(connection) as queries:
        previews = [page.preview(screen=at) for at in ("instructions", 0, 1, 2)]
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
    assert page.save().saved

    person = Person(opened(study)).begin()
    assert "Your best answer?" in person.page.text
    assert main_of(person.page.html) == main_of(previews[1][0])
    command("run-model", "study", "--provider", "mock", "--model", "m")
    asked = [m["content"] for m in chat.requests[-1].body["messages"] if m["role"] != "assistant"]
    assert [content for _, response in previews for content in sent(response)] == asked
    assert asked[0].startswith("Take *care*.\nReally.\n\n")


def test_the_preview_steps_through_items_and_turns_to_what_is_edited(admin_client):
    study = draft([*sums(2), text_item(protocol="knowledge-boundary", models_only=True)])
    page = Editing(admin_client, study, "steps")
    assert "What is 1 + 1?" in page.preview(go=2)[0]
    assert "Question 2 of 2" in page.preview(item=2, screen=1)[0]
    assert "There are 2 questions." in page.preview(item=3, focus="opening")[0]
    key = page.fields["protocols"][1]
    phone, response = page.preview(focus=f"steps {key} 0")
    assert not phone and "People skip" in response.text and "Can you solve" in sent(response)[-1]
    for nonsense in ("", "-1", "9" * 30, "x"):
        assert (
            page.preview(item=nonsense, arm=nonsense, focus=f"block {nonsense}")[1].status_code
            == 200
        )


@pytest.mark.parametrize("protocol", PRESETS)
def test_saving_a_page_untouched_changes_nothing(admin_client, protocol):
    study = draft([choice_item(), text_item(protocol="attribution")], protocol)
    before = [slot.match for slot in slots_of(study)], list(study.audit_entries.all())
    for name in ("items", "steps", "arms"):
        assert Editing(admin_client, study, name).save().saved
    assert ([slot.match for slot in slots_of(study)], list(study.audit_entries.all())) == before


def test_a_reworded_preset_stays_one_and_later_blocks_follow_it(admin_client):
    study = draft(protocol="answer-only")
    page = Editing(admin_client, study, "steps")
    page.type(page.rows("protocols")[0], instructions="Our own words.").save()
    store_items("more", sums(2))
    assert Editing(admin_client, study, "items").add("blocks", items="more").save().saved
    found = [(each.protocol.name, each.protocol.rules.instructions) for each in study.blocks.all()]
    assert found == [("answer-only", "Our own words.")] * 2


def test_choosing_other_steps_keeps_the_wording_that_was_typed(admin_client):
    study = draft()
    page = Editing(admin_client, study, "steps")
    page.type(page.rows("protocols")[0], instructions="Typed.")
    other = re.search(r'value="(\w+)">Only the answer', page.response.text)[1]
    page.type(steps0=other).press("refresh")
    assert len(page.rows("protocols")) == 2 and page.save().saved
    assert study.blocks.get().protocol.rules == PRESETS["answer-only"]
    assert own_protocols(study)["confidence-keep-own"].instructions == "Typed."
    assert (
        "Changed from “Answer, confidence," in Editing(admin_client, study, "steps").response.text
    )


def test_a_design_with_advice_and_arms_is_built_without_code(admin_client, command, chat):
    study = draft([replace(choice_item(), columns={"advice": "C"})], "confidence")
    page = Editing(admin_client, study, "steps")
    add_step(page, "show", text="{adviser} chose: {advice}")
    second = add_step(page, "answer")
    add_step(page, "scale", id="trust", text="Trust it?", high=5, labels="1 = Not at all")
    assert page[f"{second}-id"] == "second"
    assert "{adviser} chose: (C) Rome" in page.preview(screen=2)[0]
    assert "Not at all" in page.preview(screen=4)[0] and page.save().saved
    assert page.type(page.rows("protocols")[0], name="advice").save().saved

    page = Editing(admin_client, study, "arms")
    assert "Your steps wait for {adviser}." in page.text
    page.add("arms", name="expert", values="adviser = An expert")
    page.add("arms", name="ai", values="adviser = A chatbot", instructions="Be wary.")
    phone, response = page.preview(focus="arm 2 values")
    assert "A chatbot chose: (C) Rome" in phone and "A chatbot chose" in sent(response)[-1]
    assert "Be wary." in page.preview(focus="arm 2 instructions")[0] and page.save().saved

    written = design_of(Study.objects.get()).values()
    assert [step["kind"] for step in written["protocols"][0]["steps"]][2:] == [
        "show",
        "answer",
        "scale",
    ]
    assert written["blocks"][0]["protocol"] == "advice"
    command("run-model", "study", "--provider", "mock", "--model", "m")
    asked = " ".join(request.body["messages"][-1]["content"] for request in chat.requests)
    assert "An expert chose" in asked and "A chatbot chose" in asked


def test_a_faulty_step_is_marked_where_it_stands_and_all_that_was_typed_is_kept(admin_client):
    study = draft()
    page = Editing(admin_client, study, "steps").type(instructions="Kept.")
    step = add_step(page, "show", text="Sorry.", when="luck = 0")
    phone, response = page.preview()
    assert not phone and "no earlier step gives" in response.text
    page.save()
    form = page.response.context["cards"][0].steps.rows[3].form
    assert "no earlier step gives" in form.non_field_errors()[0] and not page.saved
    assert page["instructions"] == "Kept." and not Study.objects.get().instructions
    page.type(step, when="correct = 0").press(f"up {step}")
    assert "Sorry." in page.preview(screen=2)[0] and page.save().saved
    kinds = [each.kind for each in study.blocks.get().protocol.rules.steps]
    assert kinds == ["answer", "confidence", "show", "keep"]


def test_protocols_and_arms_can_swap_names_but_not_share_one(admin_client):
    study = draft()
    page = Editing(admin_client, study, "steps")
    page.add("protocols", name="a", instructions="First.").add("protocols", name="a")
    assert "Another protocol of this study has this name" in page.save().text
    page.type(page.rows("protocols")[2], name="b", instructions="Second.").save()
    arms = Editing(admin_client, study, "arms").add("arms", name="x", protocol="a")
    assert "called “X” already" in arms.add("arms", name="X", protocol="b").save().text
    assert arms.type(arms.rows("arms")[1], name="y").save().saved

    first, second = arms.rows("arms")
    assert arms.type(first, name="y").type(second, name="x").save().saved
    page = Editing(admin_client, study, "steps")
    _, first, second = page.rows("protocols")
    assert page.type(first, name="b").type(second, name="a").save().saved
    found = [
        (arm.name, arm.protocol.name, arm.protocol.rules.instructions) for arm in study.arms.all()
    ]
    assert found == [("y", "b", "First."), ("x", "a", "Second.")]


def test_blocks_change_places_and_keep_the_studys_own_keys(admin_client):
    study = draft([text_item()])
    set_block(None, Block(study=study), store_items("more", sums(4)).item_set, "abstain", {})
    own = set(study_keys(study))
    store_items("study-bank", [text_item(key="Atlantic")])
    assert own != set(AnswerKey.objects.filter(current=True))
    page = Editing(admin_client, study, "items")
    last = page.rows("blocks")[1]
    page.type(last, items_per_person=9).press(f"up {last}")
    assert "can get at most 4" in page.save().text and page.rows("blocks")[0] == last
    page.type(last, items_per_person=2)
    assert "There are" not in (phone := page.preview(screen="instructions")[0])
    assert "This part has 2 questions." in phone and page.save().saved
    found = [
        (b.item_set.bank.slug, b.protocol.name, b.items_per_person) for b in study.blocks.all()
    ]
    assert found == [("more", "abstain", 2), ("study-bank", "confidence-keep", None)]
    assert set(study_keys(study)) == own


def test_a_block_keeps_its_version_of_a_bank_that_has_changed_since(admin_client):
    study = draft(sums(2))
    store_items("study-bank", sums(3))
    page = Editing(admin_client, study, "items")
    assert "Study bank (an earlier version)" in page.text
    assert page.type("blocks-0", temperature=1).save().saved and len(slots_of(study)) == 2
    assert page.type("blocks-0", items="study-bank").save().saved and len(slots_of(study)) == 3


def test_a_built_in_bank_is_previewed_with_the_steps_that_it_was_made_for(admin_client):
    page = Editing(admin_client, draft(), "items").type("blocks-0", items="awareness-hints")
    assert "How do you want to go on?" in page.preview()[0]


def test_an_uploaded_bank_comes_back_as_a_block_to_save(admin_client):
    study = draft()
    store_items("uploaded", sums(2))
    page = Editing(admin_client, study, "items", "?items=uploaded")
    assert "data-unsaved" in page.response.text and study.blocks.count() == 1
    assert page.save().saved and len(slots_of(study)) == 3


def test_another_users_bank_is_neither_previewed_nor_stored(client, django_user_model):
    study, (ann, bo) = (
        draft(),
        (django_user_model.objects.create(username=n, is_staff=True) for n in "ab"),
    )
    study.memberships.create(user=ann, role="editor")
    store_items("private", [text_item(question="Hidden?")])
    Bank.objects.filter(slug="private").update(owner=bo)
    client.force_login(ann)
    page = Editing(client, study, "items", "?items=private").type("blocks-0", items="private")
    assert "Hidden?" not in page.response.text + page.preview()[1].text
    assert not page.save().saved


def test_an_analyst_reads_each_page_and_is_offered_nothing_to_press(client, django_user_model):
    study, ann = draft(), django_user_model.objects.create(username="ann", is_staff=True)
    study.memberships.create(user=ann, role="analyst")
    client.force_login(ann)
    for name in ("design", "items", "steps", "arms", "groups", "consent", "analysis-plan"):
        page = Editing(client, study, name)
        assert (
            page.response.status_code == 200 and "Save" not in Page(page.response).text.split()[-9:]
        )
        assert set(page.fields) <= {"csrfmiddlewaretoken", "stamp"}
    assert "How confident" in Editing(client, study, "steps", "?do=preview&screen=1").phone


def test_a_study_file_loaded_with_carriage_returns_is_not_changed_by_a_save(admin_client):
    design = design_of(make_study()).model_copy(update={"slug": "own", "instructions": " A\r\nB\n"})
    design.wording["confidence-keep"].instructions = "Ours, {as is}.\r\n"
    study = load_design(None, design)
    before = study.blocks.get().protocol
    assert Editing(admin_client, study, "steps").save().saved
    assert study.blocks.get().protocol == before
    assert Study.objects.get(slug="own").instructions == " A\r\nB\n"


def test_sampling_factors_and_an_adviser_are_chosen_without_typing_a_name(admin_client, chat):
    items = [
        choice_item(f"{n}{tone}", f"{n} {tone}?", family=f"f{n}", columns={"tone": tone})
        for n in range(3)
        for tone in ("calm", "urgent")
    ]
    study = draft(items)
    add_run(None, study, {"provider": "mock", "model": "m"})
    page = Editing(admin_client, study, "items")
    assert 'name="blocks-0-factors" value="tone"' in page.response.text
    assert '<option value="m">' in page.response.text
    page.type("blocks-0", factors=["tone"], one_per_family=True, advice_from="m")
    assert "There are 3 questions." in page.preview(screen="instructions")[0] and page.save().saved
    block = study.blocks.get()
    assert (block.factors, block.one_per_family, block.advice_from) == (["tone"], True, "m")
    page = Editing(admin_client, study, "steps")
    assert "{tone}" in page.text and "no step shows {advice}" in page.text


def test_every_condition_on_offer_is_one_that_a_step_can_have(admin_client):
    page = Editing(admin_client, draft(), "steps")
    add_step(page, "choice", text="Why?", options="I knew\nI guessed")
    add_step(page, "scale", text="Hard?", high=2)
    step = add_step(page, "show", text="Noted.")
    offered = dict(page.press("refresh").response.context["cards"][0].conditions)
    assert offered["correct = 0"] == "The answer in step 1 was wrong" and len(offered) == 9
    for condition in offered:
        assert "Noted." in page.type(step, when=condition).preview(screen=5)[0], condition


def test_practice_items_and_checks_are_counted_apart(admin_client):
    roles = [Role.PRACTICE, Role.SCORED, Role.SCORED, Role.ATTENTION]
    study = make_study([number_item(f"q{n}", f"{n} + 1?", role=r) for n, r in enumerate(roles)])
    text = admin_client.get(f"/admin/studies/study/{study.pk}/design/").text
    assert "2 scored items, 1 practice item, 1 attention check" in text
    assert "Practice item · q0" in text
