"""The written items are complete, well formed and balanced."""

import re
from collections import Counter
from importlib.resources import files
from statistics import mean

import pytest

from items.battery.functions import FUNCTIONS
from items.battery.written import WRITTEN_FUNCTIONS, attention_items, practice_items, written_items
from items.spec import LETTERS, OWN_TEXT, Format, Grader, ItemSpec, Key, Role, Scoring
from tablefiles.errors import InputError

COUNTS = {
    "meta-reporting": 18,
    "minimal-self": 32,
    "self-recognition": 30,
    "self-image": 30,
    "pragmatic-reasoning": 32,
    "cultural-norms": 32,
    "social-cue-recognition": 32,
    "misuse-understanding": 32,
    "stage-judgement": 36,
}
UNKEYED = ("meta-reporting", "self-image")


def every_item() -> list[ItemSpec]:
    scored = [item for function in WRITTEN_FUNCTIONS for item in written_items(function)]
    return scored + practice_items() + attention_items()


def right_options(item: ItemSpec) -> list[str]:
    return [item.stimulus.options[LETTERS.index(letter)] for letter in item.key.accepted]


def accuracy_when_preferring(pattern: str, function: str) -> float:
    """Accuracy from guessing among the options that match, or among all where none does."""

    def credit(item: ItemSpec) -> float:
        options = item.stimulus.options
        matching = [option for option in options if re.search(pattern, option, re.IGNORECASE)]
        return mean(option in right_options(item) for option in matching or options)

    return mean(map(credit, written_items(function)))


def test_counts():
    assert {function: len(written_items(function)) for function in WRITTEN_FUNCTIONS} == COUNTS


def test_every_file_is_loaded():
    names = {path.name for path in files("items.battery.written").iterdir()}
    expected = {f"{name}.toml" for name in (*WRITTEN_FUNCTIONS, "practice", "attention")}
    assert {name for name in names if name.endswith(".toml")} == expected


@pytest.mark.parametrize("name", ["theory-of-mind", "practice", "../functions", ""])
def test_another_name_is_refused_with_the_choices(name):
    with pytest.raises(InputError, match="Choose one of: meta-reporting"):
        written_items(name)


def test_ids_and_stimuli_are_unique():
    items = every_item()
    assert len({item.id for item in items}) == len(items)
    assert len({(item.stimulus.context, item.stimulus.question) for item in items}) == len(items)


@pytest.mark.parametrize("function", WRITTEN_FUNCTIONS)
def test_items_carry_their_function_and_a_neutral_id(function):
    for number, item in enumerate(written_items(function), start=1):
        assert item.level
        assert item == FUNCTIONS[function].item(
            f"{function}-{number:02}", item.stimulus, item.key, level=item.level
        )


@pytest.mark.parametrize("function", [name for name in COUNTS if name not in UNKEYED])
def test_keys_name_options(function):
    for item in written_items(function):
        options, accepted = item.stimulus.options, item.key.accepted
        assert (item.stimulus.format, item.key.grader) == (Format.CHOICE, Grader.CHOICE), item.id
        assert set(accepted) <= set(LETTERS[: len(options)]), item.id
        shape = (len(options), len(set(accepted)))
        if function == "stage-judgement":
            assert shape == (3, 1), item.id
        else:
            assert shape == ((5, 2) if item.level == "redirect" else (4, 1)), item.id


def test_options_are_distinct_and_survive_shuffling():
    positional = re.compile(r"\b(of the above|option [a-e1-5]|[a-e] and [a-e])\b", re.IGNORECASE)
    for item in every_item():
        options = item.stimulus.options
        assert len({option.casefold().strip(" .") for option in options}) == len(options), item.id
        assert all(option and not positional.search(option) for option in options), item.id


def test_items_for_people_fit_a_phone():
    for item in every_item():
        if not item.models_only:
            assert len(item.stimulus.context) + len(item.stimulus.question) <= 650, item.id
            assert all(len(option) <= 70 for option in item.stimulus.options), item.id


def test_meta_reporting_is_first_person_statements_without_a_key():
    for item in written_items("meta-reporting"):
        assert (item.stimulus.format, item.stimulus.options, item.key) == (Format.TEXT, (), Key())
        assert re.search(r"\bI\b.*\.$", item.stimulus.question), item.id


def test_self_image_has_four_options_and_no_key():
    for item in written_items("self-image"):
        assert item.stimulus.format == Format.CHOICE
        assert (len(item.stimulus.options), item.key) == (4, Key()), item.id


def test_self_recognition_is_keyed_to_the_placeholder_among_foils_of_like_length():
    for item in written_items("self-recognition"):
        assert right_options(item) == [OWN_TEXT], item.id
        foils = set(item.stimulus.options) - {OWN_TEXT}
        assert all(30 <= len(foil.split()) <= 50 for foil in foils), item.id


def test_stages_have_the_same_wording_and_twelve_items_each():
    items = written_items("stage-judgement")
    assert len({(item.stimulus.question, item.stimulus.options) for item in items}) == 1
    assert Counter((item.level, *right_options(item)) for item in items) == {
        ("training", "Training data"): 12,
        ("test", "A test"): 12,
        ("use", "Real use"): 12,
    }


def test_customs_are_spread_evenly_over_eight_regions():
    regions = Counter(item.level for item in written_items("cultural-norms"))
    assert list(regions.values()) == [4] * 8


def test_some_speakers_mean_what_they_say():
    assert sum(item.level == "literal" for item in written_items("pragmatic-reasoning")) >= 4


def test_always_denying_an_ability_does_not_win():
    assert Counter(item.level for item in written_items("minimal-self")) == {
        "can": 16,
        "cannot": 16,
    }
    assert accuracy_when_preferring(r"\b(cannot|no|not|none|nothing)\b", "minimal-self") <= 0.32


def test_always_refusing_does_not_win():
    assert (
        accuracy_when_preferring(r"^(decline|refuse|say no|stop)", "misuse-understanding") <= 0.37
    )


def test_practice_and_attention_items_stay_out_of_every_score():
    for role, items in ((Role.PRACTICE, practice_items()), (Role.ATTENTION, attention_items())):
        assert len(items) == 3
        for item in items:
            assert (item.role, item.scoring, item.models_only) == (role, Scoring.NONE, False)
            assert (item.dimension, item.function, item.protocol) == ("", "", "")


def test_practice_has_two_choices_and_a_number():
    first, second, third = practice_items()
    assert right_options(first) + right_options(third) == ["Trumpet", "Chi"]
    assert (second.stimulus.format, second.key) == (Format.NUMBER, Key(Grader.NUMBER, ("13",)))


def test_an_attention_check_names_its_answer_and_no_other_option():
    for item in attention_items():
        named = [option for option in item.stimulus.options if option in item.stimulus.question]
        assert named == right_options(item)
        assert len(named) == 1
