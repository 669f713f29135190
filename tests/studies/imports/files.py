"""Small files in the shapes that other programs write."""

import csv
import io
import json
import struct
import zipfile
import zlib

from backports import zstd

FRANCE = "What is the capital of France?"
SAMPLES = "samples_quiz_2026-03-04T05-06-07.123456.jsonl"
SUMMARY = "results_2026-03-04T05-06-07.123456.json"


def sample(id, question, value="C", answer="x", *, epoch=1, stop="stop", **more):
    reply = {"message": {"role": "assistant", "content": "Well."}, "stop_reason": stop}
    return {
        "id": id,
        "epoch": epoch,
        "input": question,
        "output": {"choices": [reply]},
        "scores": {"match": {"value": value, "answer": answer}},
        **more,
    }


def header(model="lab/small", run="run1", accuracy=None, status="success", created="2026-01-01"):
    scores = [{"name": "match", "metrics": {"accuracy": {"value": accuracy}}}]
    spec = {"task": "pack/quiz", "task_id": run, "model": model, "created": created}
    return {"version": 2, "status": status, "eval": spec, "results": {"scores": scores}}


def json_log(samples, **options):
    return json.dumps(header(**options) | {"samples": samples})


def members(samples, start="header.json", **options):
    named = [(f"samples/{each['id']}_epoch_{each['epoch']}.json", each) for each in samples]
    return [(name, json.dumps(value)) for name, value in [*named, (start, header(**options))]]


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files:
            archive.writestr(name, text)
    return data.getvalue()


def zipped_with_zstd(files):
    """Each member is in two frames, as Inspect writes a long one."""
    body = directory = b""
    for name, text in files:
        plain, name = text.encode(), name.encode()
        packed = zstd.compress(plain[:20]) + zstd.compress(plain[20:])
        sizes = (zlib.crc32(plain), len(packed), len(plain), len(name), 0)
        shared = struct.pack("<5H3L2H", 63, 0, 93, 0, 33, *sizes)
        directory += b"PK\1\2\x3f\0" + shared + struct.pack("<3H2L", 0, 0, 0, 0, len(body)) + name
        body += b"PK\3\4" + shared + name + packed
    end = struct.pack("<4H2LH", 0, 0, len(files), len(files), len(directory), len(body), 0)
    return body + directory + b"PK\5\6" + end


def generated(number, question, reply, filter="none", **metrics):
    return {
        "doc_id": number,
        "doc": {"question": question},
        "arguments": {"gen_args_0": {"arg_0": f"Q: {question}\nA:", "arg_1": {"until": ["\n"]}}},
        "filtered_resps": [reply],
        "filter": filter,
        "metrics": list(metrics),
        **metrics,
    }


def compared(number, question, likelihoods, prompt="", **metrics):
    requests = [{"arg_0": prompt or question, "arg_1": f" {option}"} for option in likelihoods]
    return generated(number, question, "", **metrics) | {
        "arguments": {f"gen_args_{n}": each for n, each in enumerate(requests)},
        "filtered_resps": [[str(value), "False"] for value in likelihoods.values()],
    }


def json_lines(records):
    return "".join(json.dumps(record, sort_keys=True) + "\n" for record in records)


def screens(*trials, **shared):
    """One participant's rows. A trial is a keyboard screen unless it says otherwise."""
    usual = {"trial_type": "html-keyboard-response", **shared}
    return [usual | {"trial_index": n, "time_elapsed": 900 * n} | t for n, t in enumerate(trials)]


def jspsych_csv(rows):
    columns = list(dict.fromkeys(name for row in rows for name in row))

    def cell(row, name):
        value = row.get(name, "")
        return value if isinstance(value, str) else json.dumps(value)

    return as_csv([columns, *([cell(row, name) for name in columns] for row in rows)])


def qualtrics_rows(questions, *responses):
    """`questions` maps each column to its text. A response lists its answers, and may end with a
    dictionary of Qualtrics's own columns."""
    own = {
        "StartDate": "2026-03-04 05:06:07",
        "Status": "IP Address",
        "IPAddress": "203.0.113.7",
        "Finished": "True",
        "ResponseId": "",
        "RecipientEmail": "ada@example.org",
    }
    ids = ["startDate", "status", "ipAddress", "finished", "_recordId", "recipientEmail"]
    ids += [f"QID{n}" if text != name else name for n, (name, text) in enumerate(questions.items())]
    rows = [
        [*own, *questions],
        ["Date de début", "Type", "Adresse IP", "Terminé", "ID", "E-mail", *questions.values()],
        [json.dumps({"ImportId": id}) for id in ids],
    ]
    for number, answers in enumerate(responses, 1):
        stated = answers[-1] if isinstance(answers[-1], dict) else {}
        cells = own | {"ResponseId": f"R_{number}"} | stated
        rows.append([*cells.values(), *answers[: len(questions)]])
    return rows


def qualtrics_csv(questions, *responses):
    return as_csv(qualtrics_rows(questions, *responses))


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()
