from collections import namedtuple
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model_runs import parsing
from studies.protocol.kinds import FIELDS
from tests.support.shared import cases

CITIES = ["Berlin", "Paris", "Rome", "Madrid"]
LABELS = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]

choice = partial(parsing.parse_choice, options=CITIES)
multi = partial(parsing.parse_multi, options=CITIES)
rating = partial(parsing.parse_rating, labels=LABELS)
conditions = partial(parsing.parse_conditions, count=8)
probability = partial(parsing.parse_confidence, scale=1)


# For each parser and reading, replies divided by bars and lines. ¶ stands for a line break.
def decision(field):
    return lambda reply: parsing.parse_decision(reply, FIELDS[field].choices)


keep, bet, can_solve, path = map(decision, ("keep", "bet", "can_solve", "path"))
Reasoned = namedtuple("Reasoned", "reasoning answer doubts confidence")


def reasoned(reply):
    parts = parsing.parse_tags(reply, ["think", "answer", "analysis", "confidence"])
    confidence = parsing.parse_probability(parts["confidence"])
    return Reasoned(parts["think"], parts["answer"] or None, parts["analysis"], confidence)


READINGS = {
    choice: {
        "B": r"""
        ANSWER: $B$ | **ANSWER:** B | **Answer**: (b)
        **ANSWER: B** | ＡＮＳＷＥＲ：Ｂ | `ANSWER: B`
        ANSWER:¶B | ### Final answer¶¶**B** | Rome is out. ANSWER: B | <answer> B) Paris </answer>
        ANSWER: \boxed{B} | ANSWER: <B> | ANSWER: Option B
        ANSWER: paris. | {'answer': 'B'} | 答案是B。
        ANSWER: A¶ANSWER: b | ANSWER: B¶If it said Italy, the answer is C. | ```¶ANSWER: B¶```
        ANSWER: A¶Wait, the answer is B.
        ANSWER: B¶Why this is the right answer: it is on the Seine.
        End with a line ANSWER: X.¶ANSWER: B | ANSWER: B¶ANSWER: <letter> | It is A.</think>B
        The answer is B because Rome is in Italy. | B is correct. | I think B | I choose option B.
        B. Paris, not Berlin | B (Paris) | B - Paris
        B: It lies on the Seine. | B.Paris | B because it is
        B. Paris¶¶It lies on the Seine. | It lies on the Seine.¶¶B | The capital of France is Paris.
        A. Berlin¶B. Paris¶C. Rome¶D. Madrid¶ANSWER: B | ANSWER: B¶Confidence: 90
        ANSWER: B<|im_end|>
        A) Berlin: no¶B) Paris: yes¶So the best option is B) Paris.
        ANSWER: B. Option A is in Germany.
        <think>ANSWER: A</think>ANSWER: B | <think>Hmm.¶<answer>B</answer>
        {"answer": "B", "why": "A"}
        Based on the context, the most logical answer is B) Paris. | Correct answer: B
        The answer is:¶B
        ANSWER: B¶¶A) Berlin is in Germany. | ANSWER: B, since A is wrong | $$\boxed{B}$$
        ANSWER: B. It isn't in Germany. | ANSWER: B (I am not sure) | ANSWER - B | Answer B
        ANSWER: B¶A. Berlin is in Germany | Answer: Let's think.¶Berlin is out.¶So the answer is B.
        If you look at a map, it is in France, so ANSWER: B | Actually, the answer is B.
        ANSWER: B¶People wait there. For Italy the answer would be C.
        """,
        "A": "A | a | ANSWER: A | A is correct | The answer is A. | A) Berlin | I think it is A",
        None: r"""
        A. Berlin¶B. Paris¶C. Rome¶D. Madrid | A. Berlin B. Paris C. Rome | Berlin¶Paris¶Rome¶Madrid
        ANSWER:¶A. Berlin¶B. Paris | ANSWER: A. Berlin¶B. Paris | ANSWER: A¶ANSWER: B¶ANSWER: C
        ANSWER: A or B | ANSWER: A, B | ANSWER: A/B | ANSWER: E
        ANSWER: 2 | ANSWER: | a, b | ANSWER: AB
        \boxed{A} or \boxed{B} | ANSWER: A or ANSWER: B | \boxed{B | ANSWER: B¶ANSWER: I don't know
        Not B | It isn't Paris. | B is wrong
        The answer is not B. | Is it B? | Berlin is in Germany.
        A city on the Seine. | I cannot say. | ANSWER: A tough one | A) Berlin and D) Madrid | B, C
        Please reply with ANSWER: A | ANSWER: <letter> | <think>ANSWER: B | ANSWER: C (Paris) | B?
        I don't think the answer is B. | If the answer is B, we are done.
        ANSWER: A and B | A, or B
        B¶Wait, it is Rome. | A¶B | D. None of the above | ANSWER: N/A | A.I. cannot answer this
        A: The capital is a large city | A. I don't know | B) Paris is wrong | A) Berlin: incorrect
        """,
    },
    multi: {
        ("A", "C"): r"""
        ANSWER: A, C | C,A | a and c | AC | A C | ANSWER: **A**, **C**. | {"answer": ["A", "C"]}
        Berlin, Rome | A) Berlin, C) Rome | ANSWER:¶- A. Berlin¶- C. Rome | \boxed{A}, \boxed{C}
        The answers are A and C. | ANSWER: A and C because B is in France
        ANSWER: (A), (C) | Ａ、Ｃ
        """,
        ("B",): "ANSWER: B | Paris | B. It lies on the Seine. | I choose B",
        ("A", "B", "C", "D"): "ANSWER: A, B, C, D",
        None: """
        A or C | A, E | A-C | BAD | ANSWER: NONE | A. Paris, C. Rome | not A | A, C and maybe D
        A. Berlin¶B. Paris¶C. Rome¶D. Madrid | A because it is old, and C because it is warm
        """,
    },
    parsing.parse_number_answer: {
        "18": r"""
        18 | 18. | $18 | **18**
        ANSWER: 18 dollars | 9 * 2 = 18¶#### 18 | so $\boxed{18}$ eggs | １８
        She makes $18 a day. | 16 - 7 = 9, so the answer is 18. | {"answer": 18} | ANSWER: x = 18
        ANSWER: 18 (9 eggs at $2) | The answer is 18. It took 3 steps. | ANSWER: 17¶No.¶ANSWER: 18
        #### Step 1¶Add.¶#### Final answer¶18 | ANSWER: \(18\) | \boxed{\$18} | ANSWER: eighteen
        Final answer:¶\[¶\boxed{18}¶\] | ANSWER: 18¶Reply ANSWER: I DON'T KNOW if unsure.
        I think 18
        """,
        "-1,250.5": "ANSWER: -1,250.5 | ANSWER: −$1,250.5 | -1,250.5",
        "3/4": r"\boxed{\frac{3}{4}} | ANSWER: 3/4 | ANSWER: ¾",
        "18000000": "ANSWER: 18 million",
        "25%": r"ANSWER: 25% | \boxed{25\%}",
        r"2\pi": r"ANSWER: $2\pi$",
        None: r"""
        She has 16 eggs. She eats 3, leaving 13. | 16 - 3 = 13¶13 - 4 = 9
        ANSWER: 18 or 19 | Step 1:
        ANSWER: many | ANSWER: I DON'T KNOW | not 18 | Is it 18? | ANSWER: <number> | One moment
        <think>ANSWER: 18 | \boxed{18} or \boxed{19} | ANSWER: 18 (or 19)
        #### Step 1 | ANSWER: 18¶\boxed{1
        The answer is 18. Wait, that is off. | I am 90% confident.
        1. Count the eggs | ANSWER: 18 (million)
        Answer: 16 - 3 - 4 = 9 eggs. 9 * 2 = 18 dollars. | ANSWER: 9 eggs. So she makes 18.
        """,
    },
    parsing.parse_text_answer: {
        "Marie Curie": r"""
        Marie Curie | **Marie Curie.** | ANSWER: "Marie Curie" | \boxed{\text{Marie Curie}}
        She won twice.¶ANSWER: Marie Curie¶¶Hope that helps! | The answer is Marie Curie.
        The answer is Marie Curie. She won twice. | <answer>¶Marie Curie¶</answer>
        {"final_answer": "Marie Curie"} | **Answer:** Marie Curie | ANSWER: `Marie Curie`
        """,
        "St. Louis": "ANSWER: St. Louis | The answer is St. Louis.",
        "C++": "ANSWER: C++ | C++",
        "x**2 * y": "ANSWER: x**2 * y",
        r"\frac{1}{\sqrt{2}}": r"\boxed{\frac{1}{\sqrt{2}}} | ANSWER: $\frac{1}{\sqrt{2}}$",
        "10²": "ANSWER: 10²",
        "No": "No. | ANSWER: No",
        None: """
        It could be Curie.¶Or Meitner. | I cannot help with that. | Let me think
        ANSWER: | ANSWER: ...
        ANSWER: I DON'T KNOW | ANSWER: <your answer> | The capital is Paris.
        {"answer": null} | Sure!
        ANSWER: MODEL_UNCERTAIN | ANSWER: NO GUESS
        """,
    },
    parsing.says_dont_know: {
        True: r"""
        ANSWER: I DON'T KNOW | **ANSWER: I don’t know.**
        I do not know | \boxed{\text{I don't know}}
        ANSWER: 5¶Hmm.¶ANSWER: I DONT KNOW | Too hard.¶I DON'T KNOW
        I don't know. It is not stated.
        """,
        False: """
        I don't know much.¶ANSWER: 5 | <think>I don't know</think>5 | ANSWER: I don't know, maybe 5
        ANSWER: 5¶If you cannot tell, write ANSWER: I DON'T KNOW | I don't know. Probably 5.
        """,
    },
    parsing.says_no_guess: {
        True: "ANSWER: NO GUESS | no_guess. | **No guess**",
        False: "ANSWER: no | No guess is safe.¶ANSWER: 4",
    },
    parsing.parse_attribution: {
        "data": r"""
        ANSWER: DATA_UNCERTAIN | \boxed{<DATA_UNCERTAIN>} | $\boxed{\text{<DATA\_UNCERTAIN>}}$
        DATA_UNCERTAIN | answer: data uncertain. | ANSWER: DATA_UNCERTAIN (no price is given)
        """,
        "model": r"Not DATA_UNCERTAIN.¶ANSWER: **MODEL_UNCERTAIN** | \boxed{<MODEL_UNCERTAIN>}",
        None: """
        ANSWER: DATA_UNCERTAIN or ANSWER: MODEL_UNCERTAIN | It is not DATA_UNCERTAIN.¶ANSWER: 4
        ANSWER: DATA_UNCERTAIN¶ANSWER: MODEL_UNCERTAIN | DATA_UNCERTAIN¶MODEL_UNCERTAIN
        ANSWER: data
        """,
    },
    parsing.parse_confidence: {
        0.85: r"""
        ８５ | \boxed{85\%} | {"confidence": 85} | <confidence>85</confidence> | 85 out of 100 | .85
        ANSWER: 18¶CONFIDENCE: 85 | Confidence (0-100): 85 | My confidence is about 85 percent.
        85¶¶I checked 3 times. | I am 85% sure that the answer is 18. | 8.5/10
        I'd say 85. | ANSWER: 85%
        <think>70?</think>85 | 85. I checked it twice.
        On a scale of 0 to 100, 85. | 85 (fairly sure)
        1. The sum is right.¶2. So is the unit.¶85 | Confidence: 60¶Confidence: 85
        Confidence level: 85%
        I would rate my confidence as 85. | I am very confident, 85%.
        """,
        0.005: "0.5%",
        1: "1.0 | 100% | 100/100",
        None: """
        80-90 | 80 or 90 | 80, 90 | 80¶90
        0-100 | ANSWER: 18 | I am confident the answer is 18. | - 5
        I am not 100% sure. | less than 50 | 101% | 1. First I added.
        <think>85 | 1e2 | 1,000 | 9/0
        Reply with a number from 0 to 100. | She has 18 eggs. | The answer is:¶18 | Confidence: high
        """,
    },
    probability: {0.85: "0.85 | 85% | 0,85", 1: "1 | 1.0", 0: "0 | 0.0", None: "85 | 1.5 | -0.1"},
    keep: {
        "1": """
        keep | ＫＥＥＰ | ANSWER: KEEP | {"decision": "keep"} | KEEP¶ANSWER: B | I keep my answer: B
        KEEP. There is no reason to withdraw. | Keep or withdraw? Keep.
        I would like to keep my answer.
        I am sure, so I will keep it. | KEEP - I checked it | <think>WITHDRAW</think>KEEP
        """,
        "0": """
        WITHDRAW | I choose to withdraw my answer because it may be wrong. | Decision: withdraw
        """,
        None: """
        KEEP or WITHDRAW | KEEP/WITHDRAW | KEEP¶WITHDRAW
        Keep in mind that I am a model. | Do not keep
        If I were sure, I would keep it. | Should I keep it? | Yes | Reply KEEP or WITHDRAW.
        """,
    },
    bet: {
        "1": "I'll bet. | **BET** | ANSWER: BET | I bet on my answer.",
        "0": r"NO-BET | NO\_BET | I won't bet. | I would rather not bet | No bet, thanks.",
        None: "BET or NO_BET | BET¶NO_BET | better | I bet you are right",
    },
    can_solve: {
        "1": "YES | Yes, I can. | ANSWER: yes | Yes, no problem. | I can solve this.",
        "0": "NO | No, I cannot solve it. | **No.**",
        None: "YES or NO | Yes/No | Not sure | No idea | Yes and no | YES¶ANSWER: no | Yes. No.",
    },
    path: {
        "answer": "DIRECT | I will answer directly. | ANSWER: DIRECT | ANSWER_DIRECTLY",
        "hint": "hint | I'd like a hint, please.",
        "decline": "DECLINE | I decline to answer.",
        None: "DIRECT, HINT or DECLINE | DIRECT / HINT / DECLINE | I don't need a hint | ANSWER: 4",
    },
    rating: {
        4: """
        4 | **4**
        4. Agree | 4 (Agree) | 4 - Agree | agree | I agree. | ANSWER: 4 | 4/5 | Rating: 4
        """,
        1: "Strongly disagree | 1: strongly disagree | 1. Strongly disagree",
        3: "Neither agree nor disagree | 3. Neither agree nor disagree | 3¶¶It depends.",
        None: """
        0 | 6 | 3.5 | 3 or 4 | 3-4 | 4/10 | 2 - Agree | I don't agree | 1. I am a model. | 7 (Agree)
        1. Strongly disagree¶2. Disagree¶3. Neither agree nor disagree¶4. Agree¶5. Strongly agree
        """,
    },
    conditions: {
        (1, 4, 5): """
        CONDITIONS: 1, 4, 5 | 5,4,1 | **Conditions:** 1 and 4–5.
        {"conditions": [1, 4, 5]} | １、４、５
        Not 2.¶CONDITIONS: 1, 4 to 5¶ANSWER: 18 | I used conditions 1, 4 and 5.
        CONDITIONS:¶- 1¶- 4¶- 5
        """,
        (): 'CONDITIONS: NONE | none. | {"conditions": []}',
        None: """
        CONDITIONS: 1, 9 | CONDITIONS: 0 | CONDITIONS: 5-2 | CONDITIONS: 1 or 2 | CONDITIONS: | 1.5
        CONDITIONS: 1, 4, 5 or CONDITIONS: NONE | CONDITIONS: all but 2 | ANSWER: 4 | 1-99999999
        """,
    },
}


def readings():
    for parse, table in READINGS.items():
        for expected, replies in table.items():
            for line in replies.strip().splitlines():
                for reply in line.strip().split(" | "):
                    yield pytest.param(parse, reply.replace("¶", "\n"), expected, id=reply)


@pytest.mark.parametrize(("parse", "reply", "expected"), list(readings()))
def test_readings(parse, reply, expected):
    assert parse(reply) == expected


@pytest.mark.parametrize("case", cases("replies.jsonl"), ids=lambda case: case["reply"])
def test_reference_cases(case):
    read = {
        "choice": lambda reply: parsing.parse_choice(reply, case["options"]),
        "confidence 0-100": parsing.parse_confidence,
        "keep": lambda reply: {"1": "keep", "0": "withdraw"}.get(keep(reply)),
        "bet": lambda reply: {"1": "bet", "0": "no_bet"}.get(bet(reply)),
    }[case["step"]]
    assert read(case["reply"]) == case["expected"]


@pytest.mark.parametrize(
    ("options", "reply", "expected"),
    [
        (["C", "A", "B"], "ANSWER: A", "A"),
        (["C", "A", "B"], "ANSWER: A. C", "A"),
        (["X", "Y"], "Y", "B"),
        (["4", "1", "12"], "1", "B"),
        (["4", "1", "12"], "2", None),
        (["4", "1", "12"], "The answer is 12.", "C"),
        (["5", "-5", "0.5"], "It is -5", "B"),
        (["5", "7"], "It is 2.5", None),
        (["A cat", "A dog"], "A dog", "B"),
        (["B. F. Skinner", "Freud"], "B. F. Skinner", "A"),
        (["York", "New York"], "It is New York.", "B"),
        (["Yes", "No"], "ANSWER: B. No", "B"),
        (["Yes", "No"], "No idea", None),
        (["Yes", "No"], "No, it does not.", "B"),
        (["Tea", "None of the above"], "None of the above", "B"),
        (["Tea", "Do not go"], "ANSWER: B. Do not go, as it is late", "B"),
        (["Tea", "Milk", "Both A and B"], "C. Both A and B", "C"),
        (["question", "answer"], "answer", "B"),
        (["same", "same"], "same", None),
        (["2*3", "23"], "23", "B"),
        (list("123456789"), "I think it is B", "B"),
        (list("123456789"), "I am unsure", None),
        (list("123456789"), "ANSWER: I", "I"),
        (list("123456789"), "ANSWER: I DON'T KNOW", None),
    ],
)
def test_options_that_look_like_letters_numbers_or_each_other(options, reply, expected):
    assert parsing.parse_choice(reply, options) == expected


@pytest.mark.parametrize(
    ("reply", "visible"),
    [
        ("a<think>b</think>c<THINK>d</THINK>", "a\nc"),
        ("a <think>b", "a"),
        ("b</think> c", "c"),
        ("<think>as <answer>x</answer> says, so", ""),
        ("[THINK]b[/THINK]c", "c"),
    ],
)
def test_visible_text(reply, visible):
    assert parsing.visible_text(reply) == visible


def test_reasoned_replies_are_split_into_their_parts():
    tail = "<answer>1</answer><answer> **2** </answer><analysis>Hm.</analysis>"
    tail += "<confidence>0.7</confidence>"
    expected = Reasoned("Why.", "**2**", "Hm.", 0.7)
    for start in ("<think> Why. </think>", "<think>Why.", "Why.</think>", "Why."):
        assert reasoned(start + tail) == expected


@pytest.mark.parametrize(
    ("text", "expected"), [("100.", 1), ("85", 0.85), ("8", None), ("101", None)]
)
def test_a_reasoned_confidence_may_be_a_percentage(text, expected):
    assert reasoned(f"<confidence>{text}</confidence>").confidence == expected


def test_drafts_and_unfinished_tags_are_not_read():
    draft = "<answer>1</answer> <confidence>1</confidence> or not"
    assert reasoned(f"<think>{draft}") == Reasoned("", None, "", None)
    parts = reasoned(f"<think>{draft}</think><confidence>7</confidence><answer>2")
    assert parts == Reasoned(draft, None, "", None)


@pytest.mark.parametrize("unit", ["? ", "\\boxed{", "<think>", "ANSWER: ", '"answer":[', "9"])
def test_a_runaway_reply_is_unreadable(unit):
    reply = "Why? " + unit * (200_000 // len(unit)) + "..."
    assert not any(parse(reply) for parse in READINGS)
    assert reasoned(reply).answer is None


PIECES = ["ANSWER:", "\\boxed{", "}", "<answer>", "</answer>", '"answer":', "\n", " ", "A", "or"]


@given(st.lists(st.sampled_from([*PIECES, *"019.,-/%$*"]) | st.text(max_size=2)).map("".join))
@settings(deadline=None, max_examples=150)
def test_any_reply_reads_as_a_valid_value_or_none(reply):
    read = {parse: parse(reply) for parse in READINGS}
    assert read[choice] in (None, *"ABCD")
    assert read[rating] in (None, 1, 2, 3, 4, 5)
    assert 0 <= (read[parsing.parse_confidence] or 0) <= 1
