import pytest

from studies.models import Trial
from tablefiles.errors import InputError
from tests.studies.imports.files import FRANCE, json_log, sample
from tests.support.builders import choice_item, make_study, number_item, sums


def numbered(*questions, **options):
    """Inspect numbers samples in the order in which it meets them. Only "One?" is answered well."""
    samples = [sample(n, q, "C" if q == "One?" else "I") for n, q in enumerate(questions, 1)]
    return json_log(samples, **options)


def test_two_shuffled_logs_map_to_the_same_items(load):
    load(numbered("One?", "Two?", "Three?"))
    loaded = load(numbered("Three?", "One?", "Two?", model="lab/large"))
    small, large = (
        {row.item: row.correct for row in loaded.rows if row.cohort == cohort}
        for cohort in ("lab/small", "lab/large")
    )
    assert small == large
    assert len(small) == 3
    assert "3 of 3 items match" in loaded.notes


def test_shuffled_options_give_the_same_letters(load):
    load(json_log([sample(1, "Pick", answer="A", choices=["cat", "dog"])]))
    loaded = load(json_log([sample(9, "Pick", answer="B", choices=["dog", "cat"])], run="run2"))
    assert loaded.values("answer", "option_order") == [("A", "AB"), ("A", "BA")]


def test_text_beats_an_id_that_belongs_to_another_item(load):
    make_study([number_item("1", "One?", "1"), number_item("2", "Two?", "2")])
    assert sorted(load(numbered("Two?", "One?")).values("item", "correct")) == [
        ("1", True),
        ("2", False),
    ]


@pytest.mark.parametrize(
    "clash",
    [
        sample("france", "What is the capital of Spain?"),
        sample("france", FRANCE, choices=["Lyon", "Paris"]),
        sample(1, "What is 8 + 8?"),
    ],
    ids=["text", "options", "number"],
)
def test_an_id_whose_text_differs_is_refused(load, clash):
    make_study([choice_item(), number_item("1")])
    with pytest.raises(InputError, match="other text or other options"):
        load(json_log([clash, sample("new", "New?")]))
    assert not Trial.objects.exists()


def test_an_id_of_an_earlier_import_is_guarded_too(load):
    load(json_log([sample("a", "One?")]))
    with pytest.raises(InputError, match="other text"):
        load(json_log([sample("a", "Two?")], run="run2"))


def test_the_researcher_can_say_whether_ids_or_texts_count(load):
    log = json_log([sample("sum", "Add nine to nine.", answer="18")])
    make_study([number_item()], slug="ids")
    assert load(log, "--match", "id", study="ids").values("item") == [("sum",)]
    make_study([number_item()], slug="texts")
    assert load(log, "--match", "text", study="texts").rows[0].item.startswith("quiz-")


def test_a_question_inside_a_longer_prompt_is_matched_by_its_id(load):
    make_study([number_item()])
    loaded = load(json_log([sample("sum", "Think first.\n\nWhat is  9 + 9?\nAnswer:")]))
    assert "0 by their text and 1 by their id" in loaded.notes


def test_what_did_not_match_is_listed_and_kept(load):
    make_study(sums(2))
    loaded = load(numbered("What is 1 + 1?", "What is 1 - 1?"))
    assert "1 of 2 items match" in loaded.notes
    assert 'added as new items, which hold no text: 2 "What is 1 - 1?"' in loaded.notes
    assert [row.item[:5] for row in loaded.rows] == ["sum-1", "quiz-"]


def test_one_question_about_different_stories_stays_several_items(load):
    stories = [sample(n, "Who lied?", metadata={"story": n}) for n in (1, 2)]
    first = load(json_log(stories)).values("item")
    swapped = [each | {"id": 3 - each["id"]} for each in stories]
    both = load(json_log(swapped, run="run2")).values("item")
    assert first[0] != first[1]
    assert both[2:] == first[::-1]


def test_a_log_matches_the_items_of_its_own_export(load, command, tmp_path):
    load(numbered("One?", "Two?"), study="first")
    command("export", "first", "--out", tmp_path / "trials.csv")
    load(tmp_path / "trials.csv")
    assert "2 were there already" in load(numbered("One?", "Two?")).summary
