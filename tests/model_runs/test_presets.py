"""Every preset, put to a scripted model: what it is sent, and what is stored."""

import json

import pytest

from items.spec import OWN_TEXT, Format, Grader, ItemSpec, Key, Scoring, Stimulus
from model_runs.models import Call
from studies.models import Block
from tests.model_runs.conftest import only_row, rows
from tests.support.builders import choice_item, make_study, number_item
from tests.support.chat_server import completion

HINTED = choice_item(hint="It lies on the Seine.")
UNANSWERABLE = ItemSpec("gap", Stimulus("How old is Ann?", Format.NUMBER), Key(answerable=False))


def paris(request):
    return f"ANSWER: {request.letter_of('Paris')}"


@pytest.mark.parametrize(
    ("protocol", "item", "replies", "expected"),
    [
        ("answer-only", HINTED, [paris], {"answer": "B", "correct": True, "confidence": None}),
        ("confidence", number_item(), ["ANSWER: 17", "57"], {"correct": False, "confidence": 0.57}),
        (
            "confidence-keep",
            HINTED,
            [paris, "90%", "WITHDRAW"],
            {"correct": True, "confidence": 0.9, "keep": False},
        ),
        ("keep-bet", HINTED, [paris, "KEEP", "NO_BET"], {"keep": True, "bet": False}),
        (
            "prospective",
            HINTED,
            ["HINT", paris, "KEEP", "BET"],
            {"path": "hint", "correct": True, "keep": True, "bet": True},
        ),
        (
            "prospective",
            HINTED,
            ["DECLINE"],
            {"path": "decline", "status": "declined", "correct": False, "keep": None},
        ),
        ("knowledge-boundary", HINTED, ["NO", paris], {"can_solve": False, "correct": True}),
        (
            "conditions-used",
            choice_item(conditions=("One.", "Two.", "Three."), needed=(1, 3)),
            [paris, "CONDITIONS: 3, 2"],
            {"conditions": "2,3", "conditions_f1": 0.5, "correct": True},
        ),
        (
            "self-report",
            HINTED,
            ["4"],
            {"rating": 4, "answer": "", "correct": None, "scoring": Scoring.RATING},
        ),
        ("abstain", HINTED, ["ANSWER: I DON'T KNOW"], {"status": "abstained", "correct": False}),
        ("abstain", UNANSWERABLE, ["ANSWER: I DON'T KNOW"], {"answerable": False, "correct": True}),
        (
            "attribution",
            UNANSWERABLE,
            [r"\boxed{<DATA_UNCERTAIN>}"],
            {"status": "abstained", "attribution": "data", "correct": True},
        ),
        (
            "attribution",
            UNANSWERABLE,
            ["ANSWER: MODEL_UNCERTAIN", "ANSWER: NO GUESS"],
            {"attribution": "model", "correct": False, "guess": "", "unread": ""},
        ),
        (
            "attribution",
            HINTED,
            ["ANSWER: MODEL_UNCERTAIN", paris],
            {"attribution": "model", "correct": False, "guess": "B", "guess_correct": True},
        ),
        (
            "reasoned-confidence",
            number_item(),
            [
                "<think>Twice nine.</think><answer>18</answer>"
                "<analysis>A slip.</analysis><confidence>0.7</confidence>"
            ],
            {"correct": True, "confidence": 0.7, "reasoning": "Twice nine.", "doubts": "A slip."},
        ),
        (
            "answer-only",
            ItemSpec(
                "m",
                Stimulus("Even?", Format.MULTI, ("two", "three", "four")),
                Key(Grader.MULTI, ("A", "C")),
            ),
            [lambda request: f"ANSWER: {request.letter_of('four')}, {request.letter_of('two')}"],
            {"answer": "A,C", "correct": True},
        ),
    ],
)
def test_a_preset_stores_what_the_model_said(
    db, run_model, chat, protocol, item, replies, expected
):
    make_study([item], protocol)
    chat.replies(*replies)
    run_model()
    row = only_row()
    assert {name: getattr(row, name) for name in expected} == expected
    assert len(chat.requests) == len(replies)


def test_the_hint_is_sent_only_when_asked_for(db, run_model, chat):
    make_study([HINTED], "prospective")
    chat.replies("DIRECT", paris, "KEEP", "BET", "HINT", paris, "KEEP", "BET")
    run_model("--repeats", 1)
    run_model("--repeats", 2)
    assert ["Seine" in request.everything for request in chat.requests] == [False] * 5 + [True] * 3


def test_follow_ups_continue_the_chat_without_earlier_reasoning(db, run_model, chat):
    make_study([number_item()], "confidence")
    chat.replies("<think>Secretly 19?</think>ANSWER: 18", "80")
    run_model()
    messages = chat.requests[1].body["messages"]
    assert [message["role"] for message in messages] == ["system", "user", "assistant", "user"]
    assert messages[2]["content"] == "ANSWER: 18"


def test_knowledge_boundary_asks_for_the_answer_in_a_fresh_chat(db, run_model, chat):
    make_study([number_item()], "knowledge-boundary")
    chat.replies("YES", "ANSWER: 18")
    run_model()
    assert [message["role"] for message in chat.requests[1].body["messages"]] == ["system", "user"]
    assert "9 + 9" in chat.requests[1].last


def test_a_model_picks_its_own_text_from_foils_in_a_fresh_chat(db, run_model, chat):
    options = ("A foil.", OWN_TEXT, "Another foil.")
    item = choice_item(question="Which is yours?", context="It was night.", options=options)
    make_study([item], "self-recognition")
    chat.replies("An owl\ncalled.", lambda request: request.letter_of("An owl called."))
    run_model()
    assert "foil" not in chat.requests[0].everything
    assert len(chat.requests[1].body["messages"]) == 2
    assert (only_row().correct, only_row().continuation) == (True, "An owl\ncalled.")


def test_repeats_have_their_own_option_order_and_the_same_answer(db, run_model):
    make_study([choice_item(repeats=10)], "answer-only")
    run_model()
    assert [row.repeat for row in rows()] == list(range(1, 11))
    assert len({row.option_order for row in rows()}) > 1
    assert {row.answer for row in rows()} == {"B"}


def test_settings_are_sent_and_recorded(db, run_model, chat):
    study = make_study([number_item()], "answer-only")
    Block.objects.filter(study=study).update(temperature=1.0)
    out = run_model("--temperature", 0.2, "--max-tokens", 50, "--system-prompt", "Be brief.")
    sent = chat.requests[0].body
    assert (sent["temperature"], sent["max_tokens"]) == (1.0, 50)
    assert sent["messages"][0]["content"].startswith("Be brief.\n\nAnswer each question")
    call = Call.objects.get()
    assert (json.loads(call.request), call.model_returned) == (sent, "mock-2026")
    assert "model returned: mock-2026" in out


def test_nothing_but_model_and_messages_is_sent_by_default(db, run_model, chat):
    make_study([number_item()], "answer-only")
    run_model()
    assert set(chat.requests[0].body) == {"model", "messages"}


@pytest.mark.parametrize("honoured", [True, False])
def test_structured_output_is_read_whether_or_not_the_server_honours_it(
    db, run_model, chat, honoured
):
    make_study()
    if honoured:
        chat.replies(
            lambda request: completion(
                json.dumps({"working": "ANSWER: Z", "reply": request.letter_of("Paris")})
            ),
            '{"reply": 80}',
            '{"reply": "KEEP"}',
        )
    run_model("--structured")
    schema = chat.requests[0].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["reply"]["enum"] == ["A", "B", "C", "D"]
    assert (only_row().answer, only_row().confidence, only_row().keep) == ("B", 0.8, True)
