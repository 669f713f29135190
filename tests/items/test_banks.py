from dataclasses import replace

import pytest
from django.db import connection

from items.banks import freeze, specs_of, store_items
from items.builtin import build_form, find_set
from items.models import AnswerKey, ItemSet, ItemVersion
from items.spec import Format, Grader, Key
from tablefiles.errors import InputError
from tests.support.builders import choice_item, number_item, sums

pytestmark = pytest.mark.django_db


def test_storing_the_same_items_again_changes_nothing():
    first = store_items("bank", sums(3))
    freeze(first.item_set)
    again = store_items("bank", sums(3))
    assert (again.item_set, again.summary()) == (
        first.item_set,
        "Bank bank holds 3 items (3 unchanged).",
    )
    assert (ItemVersion.objects.count(), AnswerKey.objects.count()) == (3, 3)


def test_other_items_stay_unless_they_are_to_be_dropped():
    store_items("bank", [choice_item()])
    assert specs_of(store_items("bank", [number_item()]).item_set) == [choice_item(), number_item()]
    change = store_items("bank", [number_item()], drop_others=True)
    assert (specs_of(change.item_set), change.removed) == ([number_item()], 1)
    assert ItemSet.objects.count() == 1


def test_new_wording_leaves_a_set_in_use_as_it_was():
    used = store_items("bank", [choice_item()]).item_set
    freeze(used)
    reworded = choice_item(question="Which city is France's capital?")
    assert store_items("bank", [reworded]).reworded == 1
    assert specs_of(find_set("bank-v1")) == [choice_item()]
    assert specs_of(find_set("bank")) == specs_of(find_set("bank-v2")) == [reworded]


def test_a_new_key_is_a_revision_of_the_same_version():
    used = store_items("bank", [choice_item(key="A")]).item_set
    freeze(used)
    change = store_items("bank", [choice_item(key="B")], source="fixed.csv")
    assert (change.item_set, len(change.new_keys)) == (used, 1)
    revisions = ItemVersion.objects.get().keys.order_by("revision")
    assert list(revisions.values_list("accepted", "current", "reason")) == [
        (["A"], False, ""),
        (["B"], True, "Imported from fixed.csv"),
    ]


def test_a_fixed_key_that_makes_a_file_all_numbers_keeps_its_versions():
    fixed = number_item()
    typo = replace(
        fixed, stimulus=replace(fixed.stimulus, format=Format.TEXT), key=Key(Grader.TEXT, ("l8",))
    )
    store_items("bank", [typo])
    assert store_items("bank", [fixed]).reworded == 0
    assert ItemVersion.objects.get().keys.get(current=True).key == fixed.key


def test_queries_do_not_grow_with_each_item(django_assert_max_num_queries):
    with django_assert_max_num_queries(200):
        assert store_items("bank", sums(2000)).added == 2000


@pytest.mark.parametrize("slug", ["my bank", "", "a/b", "x" * 81, "bank\n"])
def test_a_name_that_is_no_slug_is_refused(slug):
    with pytest.raises(InputError, match="cannot be the name of a bank"):
        store_items(slug, sums(1))


def test_a_new_seed_or_size_is_a_bank_of_its_own():
    forms = [find_set("awareness-hints"), build_form("awareness-hints", seed=3, size=5)]
    assert [(form.bank.slug, form.entries.count()) for form in forms] == [
        ("awareness-hints", 60),
        ("awareness-hints-seed3-n5", 5),
    ]
    with pytest.raises(InputError, match="size of awareness-153 is fixed"):
        build_form("awareness-153", size=10)


def test_a_large_bank_is_stored_whole_and_postgresql_knows_its_size(db):
    assert store_items("large", sums(1000)).item_set.entries.count() == 1000
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT reltuples FROM pg_class WHERE relname = 'items_setentry'")
            assert cursor.fetchone() == (1000,)
