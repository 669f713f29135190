import pytest
from django.contrib.auth.models import User

from items.models import Bank
from studies import team
from studies.design import save_block
from studies.models import AuditEntry, Block, Respondent, Study
from studies.protocol.presets import preset
from studies.rights import Right
from studies.team import banks_for, may
from tablefiles.errors import InputError
from tests.support import answering
from tests.support.builders import choice_item, make_study
from tests.support.person import Person
from yoked.workflows.banks import store_items_as

pytestmark = pytest.mark.django_db


def staff(name="ann", **more):
    return User.objects.create(username=name, **{"is_staff": True} | more)


def rights(user, study):
    return {right.value for right in Right if may(user, right, study)}


@pytest.mark.parametrize(
    ("role", "identities", "expected"),
    [
        ("owner", False, "know read grade change manage"),
        ("editor", False, "know read grade change"),
        ("analyst", False, "know read"),
        ("analyst", True, "know read identities"),
        ("grader", True, "know grade"),
    ],
)
def test_a_role_gives_rights_in_its_own_study_only(role, identities, expected):
    study, other, user = make_study(), make_study(slug="other"), staff()
    study.memberships.create(user=user, role=role, sees_identities=identities)
    other.memberships.create(user=staff("bob"), role="owner", sees_identities=True)
    assert rights(user, study) == set(expected.split())
    assert rights(user, other) == set()


@pytest.mark.parametrize("lost", ["is_active", "is_staff"])
def test_someone_who_has_left_keeps_no_right(lost):
    study, user = make_study(), staff(is_superuser=True, **{lost: False})
    study.memberships.create(user=user, role="owner")
    assert rights(user, study) == set()
    assert not banks_for(user).exists()


def use(item_set, slug, user, role):
    study = Study.objects.create(slug=slug, title=slug)
    save_block(Block(study=study, item_set=item_set), preset("answer-only"))
    study.memberships.create(user=user, role=role)
    return study


def test_a_bank_is_its_owners_until_a_study_shares_it():
    ann, bob = staff(), staff("bob")
    item_set = store_items_as(ann, "private", [choice_item()]).item_set
    assert not banks_for(bob).exists()
    with pytest.raises(InputError, match="may not change"):
        store_items_as(bob, "private", [choice_item(key="A")])
    use(item_set, "bobs", bob, "analyst")
    assert [bank.slug for bank in banks_for(bob)] == ["private"]
    assert not banks_for(bob, Right.CHANGE).exists()


def test_a_bank_is_changed_by_its_owner_whoever_uses_it():
    ann, bob = staff(), staff("bob")
    item_set = store_items_as(ann, "items", [choice_item()]).item_set
    answering.person(use(item_set, "bobs", bob, "owner"), "first", france="B")
    assert not banks_for(bob, Right.CHANGE).exists()
    assert store_items_as(ann, "items", [choice_item(key="A")]).new_keys


@pytest.mark.parametrize("slug", ["awareness-153", "awareness-full-seed2-n300"])
def test_nobody_takes_a_name_of_the_battery(slug):
    with pytest.raises(InputError, match="built-in"):
        store_items_as(staff(), slug, [choice_item()])
    assert not Bank.objects.exists()


def test_exclusions_are_recorded_and_go_with_the_respondent():
    Person(make_study()).begin()
    person, user = Respondent.objects.get(), staff()
    for reason in ("Too fast", "Too fast", ""):
        team.set_exclusion(person, reason, user)
    assert list(AuditEntry.objects.values_list("actor", "detail")) == [
        ("ann", "Undid the exclusion for: Too fast"),
        ("ann", "Excluded: Too fast"),
    ]
    person.delete()
    assert not AuditEntry.objects.exists()


def test_a_changed_key_is_recorded_in_the_studies_that_use_it(command, tmp_path):
    study, _ = make_study(), make_study(slug="other")
    Person(study).begin().submit("Paris")
    file = tmp_path / "items.csv"
    row = "france,What is the capital of France?,Berlin,Paris,Rome,Madrid,A"
    file.write_text(f"id,question,A,B,C,D,answer\n{row}\n")
    command("import-items", file, "--bank", "study-bank")
    entry = AuditEntry.objects.get()
    assert (entry.study, entry.actor, entry.action) == (study, "command line", "regrade")
    assert entry.detail.endswith("1 stored answer regraded; 1 changed grade.")
