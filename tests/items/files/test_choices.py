import pytest

from items.files.choices import chosen_letters, read_choices
from tablefiles.errors import InputError

PETS = ["cat", "dog", "fish, small"]


def letters(answer, options=PETS, numeric=""):
    answers = answer if isinstance(answer, list) else [answer]
    return "".join(chosen_letters(answers, read_choices(options), numeric))


@pytest.mark.parametrize(
    "cell",
    [
        PETS,
        [*PETS, ""],
        '["cat", "dog", "fish, small"]',
        "['cat', 'dog', 'fish, small']",
        "['cat' 'dog'\n 'fish, small']",
        "cat | dog | fish, small",
        "cat\r\ndog\r\nfish, small",
        {"B": "dog", "A": "cat", "C": "fish, small"},
        "{'a': 'cat', 'b': 'dog', 'c': 'fish, small'}",
        {"text": PETS, "label": ["A", "B", "C"]},
        [{"label": label, "text": text} for label, text in zip("123", PETS, strict=True)],
        ["A. cat", "B. dog", "C. fish, small"],
        ["(a) cat", "(b) dog", "(c) fish, small"],
        ["1) cat", "2) dog", "3) fish, small"],
    ],
)
def test_shapes_of_options(cell):
    assert read_choices(cell).texts == tuple(PETS)


@pytest.mark.parametrize(
    "options",
    [["A. Lincoln", "G. Washington"], ["A. cat", "dog"], ["1.5", "2.5"], ["1:30", "2:30"]],
)
def test_prefixes_stay_unless_all_options_carry_them_in_sequence(options):
    assert read_choices(options).texts == tuple(options)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (["cat", "", "fish"], "option 2 is empty"),
        ("cat, dog", "only one option"),
        ([str(n) for n in range(27)], "limit is 26"),
        ('["cat", "dog"', "not a complete list"),
        ({"cat": "1", "dog": "0"}, "label of its own"),
        ({"text": PETS, "label": ["A", "B"]}, "label of its own"),
        (r'["\frac{1}{2}", "1"]', "backslash twice"),
        (r"['a\x00', 'b']", "NUL"),
        ([["cat"], "dog"], "single value"),
    ],
)
def test_faulty_options(cell, message):
    with pytest.raises(InputError, match=message):
        read_choices(cell)


@pytest.mark.parametrize("answer", ["B", "b", " (B) ", "B.", "Ｂ", "option_b", "DOG", "B. dog"])
def test_one_option_by_letter_or_text(answer):
    assert letters(answer) == "B"


@pytest.mark.parametrize(
    "answer", ["A,C", "c; a", "AC", "A and C", "['A', 'C']", "[A, C]", ["fish, small", "A"]]
)
def test_several_options(answer):
    assert letters(answer) == "AC"


@pytest.mark.parametrize("answer", ["D", "bird", "A,D", "B. cat", "CAB", "7"])
def test_an_answer_that_is_no_option(answer):
    with pytest.raises(InputError, match="not one of the options"):
        letters(answer)


def test_text_is_matched_whole_and_exactly_first():
    assert letters("AB", ["A", "B", "AB", "O"]) == "C"
    assert letters("CO", ["Co", "CO"]) == "B"
    assert letters("12.50", ["7", "12.5"]) == "B"
    with pytest.raises(InputError, match="text of options A and C"):
        letters("x1", ["x1", "y1", "x1"])


def test_a_letter_that_is_another_options_text_is_ambiguous():
    groups = ["O", "A", "B"]
    with pytest.raises(InputError, match="label of option A but also the text of option B"):
        letters("A", groups)
    assert letters("option A", groups) == letters("A", groups, "from-1") == "A"
    assert letters("A", groups, "text") == "B"


@pytest.mark.parametrize(("numeric", "letter"), [("from-0", "C"), ("from-1", "B"), ("text", "A")])
def test_a_number_means_what_the_user_says(numeric, letter):
    assert letters("2", ["2", "4", "8"], numeric) == letter


@pytest.mark.parametrize("answer", ["0", "1", "2.0", "3", "1,2"])
def test_a_possible_position_is_never_guessed(answer):
    with pytest.raises(InputError, match="could mean"):
        letters(answer)


def test_a_number_that_can_only_be_text():
    assert letters("8", ["2", "4", "8"]) == "C"
    with pytest.raises(InputError, match="not one of the options"):
        letters("8", ["2", "4", "8"], "from-1")


def test_the_files_own_labels_name_the_options():
    assert letters("2", {"text": PETS, "label": ["1", "2", "3"]}) == "B"
    assert letters("G", {"F": "cat", "G": "dog"}) == "B"
    with pytest.raises(InputError, match="not one of the options"):
        letters("B", {"F": "cat", "G": "dog"})


@pytest.mark.parametrize(
    ("option", "fixed"),
    [
        ("All of the above", True),
        ("None of the above answers is correct.", True),
        ("none of these", True),
        ("A and B", True),
        ("Both (a) and (c)", True),
        ("A, B, and C", True),
        ("Same as option B", True),
        ("Neither", True),
        ("以上都不对", True),
        ("A bird above the trees", False),
        ("A cat and a dog", False),
        ("Answer a letter", False),
        ("None", False),
    ],
)
def test_options_that_refer_to_others(option, fixed):
    assert read_choices(["cat", "dog", option]).refer_to_each_other is fixed
