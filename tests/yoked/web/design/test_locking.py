"""A design is fixed only once answers depend on it, and then its pages say why and what to do."""

from itertools import groupby

import pytest
from django.contrib.auth.models import User
from django.db import connection, transaction

from items.banks import derive_set, store_items
from items.models import ItemSet
from model_runs.models import HeldTrial
from studies.models import Block, Study, Trial
from tablefiles.errors import InputError
from tests.support.builders import make_study, sums
from tests.support.editing import Editing
from tests.support.person import Person
from yoked.workflows.access.accounts import new_token
from yoked.workflows.banks import build_subset
from yoked.workflows.design.checks import subset_warnings
from yoked.workflows.design.readiness import readiness
from yoked.workflows.design.studies import (
    change_study,
    create_study,
    open_study,
    return_to_draft,
    set_block,
)
from yoked.workflows.design.subsets import source_studies
from yoked.workflows.options import SubsetForm
from yoked.workflows.runs import add_run, pause_run, plan_run, start_run

MODEL = {"provider": "mock", "model": "m"}
RUN = ("run-model", "study", "--provider", "mock", "--model", "m")


@pytest.fixture
def study(db, chat):
    study = make_study(sums(2), "answer-only")
    return_to_draft(None, study)
    return study


def test_a_named_model_leaves_the_design_free_and_is_asked_the_new_one(
    admin_client, command, chat, study
):
    run = add_run(None, study, MODEL | {"repeats": 2})
    store_items("other", sums(5)[2:])
    assert Editing(admin_client, study, "items").type("blocks-0", items="other").save().saved
    page = Editing(admin_client, study, "steps").type(instructions="New opening.")
    assert page.type(f"{page.rows('protocols')[0]}-steps-0", text="Well?").save().saved
    assert run.trials.count() == 6
    command(*RUN)
    chats = [request.body["messages"] for request in chat.requests]
    assert len(chats) == 6 and not any("What is 0 + 1?" in user["content"] for _, user in chats)
    assert all("New opening." in s["content"] and "Well?" in u["content"] for s, u in chats)


def test_a_run_whose_requests_all_failed_leaves_it_free(admin_client, study):
    run = add_run(None, study, MODEL)
    HeldTrial.objects.create(trial=run.trials.first(), problem="No such model.")
    assert Editing(admin_client, study, "items").type("blocks-0", temperature=1).save().saved
    assert run.trials.filter(held=None).count() == 2


def test_the_last_block_of_a_study_with_a_model_stays(admin_client, study):
    add_run(None, study, MODEL)
    page = Editing(admin_client, study, "items").press("remove blocks-0").save()
    assert "Keep at least one block" in page.text and Trial.objects.count() == 2


def test_answers_fix_it_and_an_edit_from_before_is_refused_but_kept(admin_client, command, study):
    page = Editing(admin_client, study, "steps").type(instructions="Too late.")
    command(*RUN)
    assert "There are answers from m, so the items" in page.save().text
    assert page["instructions"] == "Too late." and not Study.objects.get().instructions
    page = Editing(admin_client, study, "steps")
    assert f"/{study.pk}/copy/" in page.response.text and "instructions" not in page.fields
    assert page.save(unaided=False).saved and not Study.objects.get().participant_rules.unaided
    assert Editing(admin_client, study, "items").save(forms=2).saved


def test_a_run_that_may_be_answering_fixes_it_for_as_long(study):
    run = add_run(None, study, MODEL)
    start_run(None, run, background=False)
    with pytest.raises(InputError, match="pause the run"):
        change_study(None, study, {"instructions": "New."})
    pause_run(None, run)
    change_study(None, study, {"instructions": "New."})
    plan_run(None, study, "batch-file", "b")
    with pytest.raises(InputError, match="may be out in a file"):
        change_study(None, study, {"instructions": "Newer."})


def test_the_api_makes_an_open_study_a_draft_again(admin_user, client, study):
    open_study(None, study)
    headers = {"Authorization": f"Bearer {new_token(admin_user, 'test')}"}
    assert client.post("/api/v1/studies/study/draft/", headers=headers).json()["state"] == "draft"


def test_an_open_study_is_a_draft_again_in_one_click_until_somebody_joins(admin_client, study):
    again = f"/admin/studies/study/{study.pk}/draft/"
    open_study(None, study)
    Person(study)  # reads the design, as a visitor who does not agree would
    assert "Make it a draft again" in Editing(admin_client, study, "steps").text
    admin_client.post(again)
    assert Editing(admin_client, study, "items").type("blocks-0", items_per_person=1).save().saved
    open_study(None, study := Study.objects.get())
    assert "Question 1 of 1" in Person(study).begin().page.text
    assert "Somebody has joined" in admin_client.post(again, follow=True).text
    assert "People have joined, so" in Editing(admin_client, study, "arms").text


@pytest.fixture
def source(command, chat):
    make_study(sums(12), "confidence", slug="source")
    Study.objects.update(instructions="Go on.")
    command("run-model", "source", "--provider", "mock", "--model", "m")
    return Study.objects.get()


def study_of(subset):
    study = create_study(None, "people")
    set_block(None, Block(study=study), subset, "keep-bet", {})
    return study


def test_a_subsets_study_is_led_to_its_runs_and_takes_their_steps_in_one_click(
    admin_client, source
):
    options = SubsetForm({"slug": "short", "size": 4})
    study = study_of(build_subset(None, ItemSet.objects.get(), [source], options))
    page = Editing(admin_client, study, "items")
    assert "chosen from the model runs of source" in page.text
    assert f"?with={source.pk}" in page.response.text
    (check,) = (each for each in readiness(study).warnings if each.mend == "same-steps")
    assert "The steps of 4 items differ" in check.text and check.page == "steps"
    admin_client.post(f"/admin/studies/study/{study.pk}/{check.mend}/?{check.query}")
    study.refresh_from_db()
    assert study.blocks.get().protocol == source.blocks.get().protocol
    assert study.instructions == "Go on." and not list(subset_warnings(study, None))
    change_study(None, study, {"instructions": "Other."})
    study.refresh_from_db()
    assert "opening instructions differ" in next(subset_warnings(study, None)).text


def test_a_subset_without_a_record_is_led_to_its_parents_runs_if_one_may_read_them(client, source):
    study = study_of(derive_set(ItemSet.objects.get(), "old", ["sum-1", "sum-2"], ""))
    assert source_studies(None, study) == [source]
    ann = User.objects.create(username="ann", is_staff=True)
    study.memberships.create(user=ann, role="owner")
    client.force_login(ann)
    assert not source_studies(ann, study)
    url = f"/admin/studies/study/{study.pk}/same-steps/?source={source.pk}"
    assert client.post(url).status_code == 404


def test_no_transaction_holds_the_trials_of_two_models(transactional_db, admin_client, study):
    for name in ("one", "two"):
        add_run(None, study, MODEL | {"name": name})
    page, counts = Editing(admin_client, study, "items").type("blocks-0", temperature=1), [4]

    def count_on_commit(execute, sql, *more):
        if not sql.startswith("SELECT"):
            transaction.on_commit(lambda: counts.append(Trial.objects.count()))
        return execute(sql, *more)

    with connection.execute_wrapper(count_on_commit):
        assert page.save().saved
    assert [count for count, _ in groupby(counts)] == [4, 2, 0, 2, 4]


def test_a_model_that_a_kill_left_without_trials_gets_them_at_its_start(study):
    run = add_run(None, study, MODEL | {"repeats": 2})
    run.trials.delete()
    start_run(None, run, background=False)
    assert run.trials.count() == 4


def test_a_number_past_its_limit_is_refused_before_the_preview_uses_it(admin_client, study):
    page = Editing(admin_client, study, "items").type(forms=10**12)
    assert page.preview()[1].status_code == 200
    assert not page.save().saved and "less than or equal to 1000" in page.text
