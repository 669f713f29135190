import json
import re

import pytest

from model_runs.models import Call
from tablefiles.errors import InputError
from tests.model_runs.conftest import rows
from tests.support.builders import choice_item, make_study, sums
from tests.support.chat_server import Raw, Request, completion, error, sensible


@pytest.fixture
def batch(command, tmp_path):
    def run(*options, model="m"):
        return command("run-batch", "study", "--model", model, *options)

    return run


def answer_batch(requests, output, script=sensible):
    """What the Batch service does with a file: it answers each line, in any order."""
    lines = []
    for line in map(json.loads, requests.read_text().splitlines()):
        assert (line["method"], line["url"]) == ("POST", "/v1/chat/completions")
        assert len(line["custom_id"]) <= 64
        reply = script(Request(line["url"], {}, line["body"]))
        reply = reply if isinstance(reply, Raw) else completion(reply)
        response = {"status_code": reply.status, "body": reply.body} if reply.status else None
        expired = None if reply.status else {"code": "batch_expired", "message": "Too late."}
        lines.append({"custom_id": line["custom_id"], "response": response, "error": expired})
    output.write_text("".join(json.dumps(line) + "\n" for line in reversed(lines)))
    return len(lines)


def test_a_protocol_of_three_turns_takes_three_rounds(batch, tmp_path):
    make_study([*sums(3), choice_item()])
    requests, output = tmp_path / "requests.jsonl", tmp_path / "output.jsonl"
    out = batch("--out", requests)
    for _ in range(3):
        assert "Wrote" in out
        assert answer_batch(requests, output) == 4
        out = batch("--read", output, "--out", requests)
    assert "m is done" in out
    assert [(row.correct, row.confidence, row.keep, row.rt_ms) for row in rows()] == [
        (True, 0.8, True, None)
    ] * 4
    assert "4 lines were for steps that have their reply" in batch("--read", output)
    assert Call.objects.count() == 12


def test_failed_and_expired_requests_are_missing_and_asked_again(batch, tmp_path):
    make_study(sums(4), "answer-only")
    requests, output = tmp_path / "requests.jsonl", tmp_path / "output.jsonl"
    refusal = error(400, "Not supported.", "unsupported_value", "temperature")
    replies = {"0 + 1": Raw(0), "1 + 1": refusal, "2 + 1": "No idea, sorry. It depends."}
    batch("--out", requests, "--temperature", 0)
    answer_batch(
        requests,
        output,
        lambda request: next((v for k, v in replies.items() if k in request.last), "ANSWER: 4"),
    )
    assert "batch_expired" in batch("--read", output, "--out", requests)
    assert [row.item for row in rows()] == ["sum-3"]
    assert "temperature" not in requests.read_text()
    assert answer_batch(requests, output) == 3
    batch("--read", output)
    assert [row.correct for row in rows()] == [True] * 4


def test_the_wrong_file_is_named_and_nothing_is_stored(batch, tmp_path):
    make_study(sums(2), "answer-only")
    requests, output = tmp_path / "requests.jsonl", tmp_path / "output.jsonl"
    batch("--out", requests)
    answer_batch(requests, output)
    with pytest.raises(InputError, match="line 1 is a request"):
        batch("--read", requests)
    with pytest.raises(InputError, match="belongs to another run"):
        batch("--read", output, model="other")
    with pytest.raises(InputError, match="would overwrite"):
        batch("--read", output, "--out", output)
    output.write_text(output.read_text() + '{"custom_id": "cut of')
    with pytest.raises(InputError, match="line 3 is not a line of a Batch output"):
        batch("--read", output)
    assert not Call.objects.exists()


@pytest.mark.parametrize("written_by", ["this version", "0.1.0"])
def test_an_error_file_read_twice_keeps_the_limit_on_replies(batch, tmp_path, written_by):
    make_study(sums(2), "answer-only")
    requests, errors = tmp_path / "requests.jsonl", tmp_path / "errors.jsonl"
    refusal = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    batch("--out", requests, "--max-tokens", 99)
    if written_by == "0.1.0":
        requests.write_text(re.sub(r'\.[01]+"', '"', requests.read_text()))
    answer_batch(requests, errors, lambda request: error(400, refusal, param="max_tokens"))
    for _ in range(2):
        batch("--read", errors, "--out", requests)
        assert requests.read_text().count('"max_completion_tokens": 99') == 2


def test_a_call_is_stored_as_it_was_sent_whatever_was_refused_since(batch, tmp_path):
    make_study(sums(1), "answer-only")
    requests, output, errors = (tmp_path / name for name in ("requests", "output", "errors"))
    batch("--out", requests, "--temperature", 0)
    answer_batch(requests, output)
    answer_batch(requests, errors, lambda request: error(400, "Unsupported: temperature"))
    batch("--read", errors, output)
    assert json.loads(Call.objects.get().request)["temperature"] == 0


def test_a_round_holds_only_what_fits_under_the_cap(batch, tmp_path, capsys):
    make_study(sums(9), "answer-only")
    requests, output = tmp_path / "requests.jsonl", tmp_path / "output.jsonl"
    cap = ("--input-price", 0, "--output-price", 20_000, "--max-cost", 1)
    with pytest.raises(InputError, match="needs --max-tokens"):
        batch("--out", requests, *cap)
    batch("--out", requests, *cap, "--max-tokens", 10)
    assert "The cap has room for only 5 of the" in capsys.readouterr().err
    assert answer_batch(requests, output) == 5
    with pytest.raises(InputError, match=r"cap of 1\.00 is reached"):
        batch("--read", output, "--out", requests)
    assert len(rows()) == 5
