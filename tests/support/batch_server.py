"""A strict stand-in for OpenAI's Files and Batch APIs, beside the chat API, on loopback."""

import json
import re
import time
from copy import deepcopy
from email.parser import BytesParser
from email.policy import HTTP
from urllib.parse import parse_qsl, urlsplit

from tests.support.chat_server import ChatServer, Raw, Request, _Handler, completion, error

PAGE = 2  # whatever is asked for, so that a reader must turn the pages


class BatchServer(ChatServer):
    """A batch stays in progress until `finish`. `faults` maps a route, such as "POST batches", to
    what its next requests get: a Raw, or "lost" for one that takes effect and gets no answer."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _BatchHandler
        self.files, self.batches, self.faults, self.bought = {}, [], {}, []
        self.most_queued, self.tells_usage = 50_000, False

    def finish(self, status="completed", answered=None):
        """End the batch that is open. Requests past the first `answered` are left undone."""
        with self.lock:
            self._finish(status, answered)

    def _finish(self, status, answered):
        (batch,) = self.open_batches()
        outputs, errors = [], []
        for number, line in enumerate(self.lines_of(batch)):
            row = {"id": f"r{number}", "custom_id": line["custom_id"], "error": None}
            if answered is not None and number >= answered:
                undone = {"code": f"batch_{status}", "message": "It was not executed."}
                errors.append(row | {"response": None, "error": undone})
                continue
            request = Request(line["url"], {}, line["body"])
            reply = self.script(request)
            reply = reply if isinstance(reply, Raw) else completion(reply)
            row["response"] = {"status_code": reply.status, "body": reply.body}
            (outputs if reply.status == 200 else errors).append(row)
            self.bought += [request] * (reply.status == 200)
        for name, rows in (("output_file_id", outputs), ("error_file_id", errors)):
            text = "".join(json.dumps(row) + "\n" for row in reversed(rows))
            batch[name] = self.keep(text) if rows else None
        batch["status"] = status
        batch["request_counts"] |= {"completed": len(outputs), "failed": len(errors)}
        if self.tells_usage:
            used = [row["response"]["body"]["usage"] for row in outputs]
            batch["usage"] = {
                "input_tokens": sum(each["prompt_tokens"] for each in used),
                "output_tokens": sum(each["completion_tokens"] for each in used),
            }

    def delete_output(self):
        """As the provider does after 30 days."""
        for name in ("output_file_id", "error_file_id"):
            self.files[self.batches[-1][name]] = None

    def open_batches(self):
        return [each for each in self.batches if each["status"] in ("in_progress", "cancelling")]

    def lines_of(self, batch):
        return [json.loads(line) for line in self.files[batch["input_file_id"]].splitlines()]

    def keep(self, text):
        self.files[file_id := f"file-{len(self.files)}"] = text
        return file_id

    def add_batch(self, file_id, status="in_progress"):
        batch = {"id": f"batch_{len(self.batches)}", "object": "batch", "status": status}
        self.batches.append(batch | {"input_file_id": file_id, "created_at": int(time.time())})
        return self.batches[-1]

    def upload(self, headers, body):
        head = f"Content-Type: {headers['content-type']}\r\n\r\n".encode()
        parts = BytesParser(policy=HTTP).parsebytes(head + body).iter_parts()
        fields = {part.get_param("name", header="content-disposition"): part for part in parts}
        assert fields["purpose"].get_content() == "batch"
        assert fields["file"].get_filename().endswith(".jsonl")
        return Raw(200, {"id": self.keep(fields["file"].get_payload(decode=True).decode())})

    def create(self, body):
        assert (body["endpoint"], body["completion_window"]) == ("/v1/chat/completions", "24h")
        if body["input_file_id"] not in self.files:
            return error(400, "Cannot find file.", param="file_id")
        batch = self.add_batch(body["input_file_id"])
        lines = self.lines_of(batch)
        assert len({line["custom_id"] for line in lines}) == len(lines) > 0
        assert {(line["method"], line["url"]) for line in lines} == {("POST", body["endpoint"])}
        batch["request_counts"] = {"total": len(lines), "completed": 0, "failed": 0}
        shown = batch | {"status": "validating"}
        if len(lines) > self.most_queued:
            fault = {"code": "token_limit_exceeded", "message": "Enqueued token limit reached."}
            batch |= {"status": "failed", "errors": {"data": [fault]}}
        return Raw(200, shown)

    def page(self, after=None, limit="20"):
        assert 1 <= int(limit) <= 100
        newest = self.batches[::-1]
        start = [each["id"] for each in newest].index(after) + 1 if after else 0
        return Raw(200, {"data": newest[start:][:PAGE], "has_more": len(newest) > start + PAGE})

    def answer(self, method, route, query, headers, body):
        if (method, route) == ("POST", "files"):
            return self.upload(headers, body)
        if route == "batches":
            return self.create(json.loads(body)) if method == "POST" else self.page(**query)
        if (found := re.fullmatch(r"files/(.+)/content", route)) and self.files.get(found[1]):
            return Raw(200, self.files[found[1]], {"content-type": "application/octet-stream"})
        for batch in self.batches:
            if (method, route) == ("GET", f"batches/{batch['id']}"):
                return Raw(200, batch)
            if (method, route) == ("POST", f"batches/{batch['id']}/cancel"):
                if batch["status"] != "in_progress":
                    return error(409, f"Cannot cancel a batch with status {batch['status']}.")
                batch["status"] = "cancelling"
                return Raw(200, batch)
        return error(404, "No such object.")


class _BatchHandler(_Handler):
    def do_GET(self):
        self._serve()

    def do_POST(self):
        if self.path.endswith("/chat/completions"):
            super().do_POST()
        else:
            self._serve()

    def _serve(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        address = urlsplit(self.path)
        route = address.path.removeprefix("/v1/")
        faults = self.server.faults.get(f"{self.command} {route.partition('/')[0]}")
        fault = self._refusal() or (faults.pop(0) if faults else None)
        if isinstance(fault, Raw):
            return self._send(fault)
        query = dict(parse_qsl(address.query))
        with self.server.lock:  # a test may finish a batch from another thread
            reply = deepcopy(self.server.answer(self.command, route, query, self._headers(), body))
        return self._send(Raw(0) if fault == "lost" else reply)
