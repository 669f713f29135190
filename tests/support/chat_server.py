"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import re
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def last(self):
        return self.body["messages"][-1]["content"]

    @property
    def everything(self):
        return "\n".join(message["content"] for message in self.body["messages"])

    def letter_of(self, option):
        return re.search(rf"^([A-Z])\. {re.escape(option)}$", self.everything, re.MULTILINE)[1]


@dataclass
class Raw:
    """A reply exactly as given. Status 0 drops the connection."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


def completion(content, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    body = {"model": "mock-2026", "choices": [choice | {"finish_reason": finish_reason}]}
    return Raw(200, body | {"usage": usage})


def error(status, message="", code=None, param=None, **headers):
    body = {"error": {"message": message, "code": code, "param": param}}
    return Raw(status, body, {name.replace("_", "-"): value for name, value in headers.items()})


def sensible(request):
    """Right on the items of builders.py, 80% sure, and keeps its answer."""
    if "How confident" in request.last:
        return "80"
    if "KEEP" in request.last:
        return "KEEP"
    if addition := re.search(r"What is (\d+) \+ (\d+)", request.everything):
        return f"ANSWER: {int(addition[1]) + int(addition[2])}"
    if "Paris" in request.everything:
        return f"ANSWER: {request.letter_of('Paris')}"
    return "ANSWER: Pacific"


def perceiving(script):
    """With the right answers to the test picture and the test sound."""

    def reply(request):
        if len(request.body["messages"]) > 1:
            return script(request)
        return "Seven." if "beeps" in request.last[-1]["text"] else "Green and yellow."

    return reply


class Gate:
    """A script that answers `free` requests, and then holds the rest until it is opened."""

    def __init__(self, free):
        self.tickets, self.open = threading.Semaphore(free), threading.Event()
        self.held = []

    def __call__(self, request):
        if not self.tickets.acquire(blocking=False):
            self.held.append(request)
            self.open.wait(120)
        return sensible(request)


class ChatServer(ThreadingHTTPServer):
    """`script` takes a Request and returns the reply's text, or a Raw. `listing` is its list of
    models. With a `key`, it refuses any other."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests = sensible, []
        self.key, self.listing = None, Raw(200, {"data": [{"id": "m"}, {"id": "arbiter"}]})
        self.lock, self.under_way, self.most_at_once = threading.Lock(), 0, 0
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def replies(self, *replies):
        """Give these replies in turn, and then be sensible."""
        queue = list(replies)

        def script(request):
            reply = queue.pop(0) if queue else sensible
            return reply(request) if callable(reply) else reply

        self.script = script

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # a killed client is expected
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.requests.append(Request(self.path, self._headers(), {}))
        found = self.path.partition("?")[0] == "/v1/models"
        self._send(self._refusal() or (self.server.listing if found else error(404, "Not found.")))

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = Request(self.path, self._headers(), body)
        with server.lock:
            server.requests.append(request)
            server.under_way += 1
            server.most_at_once = max(server.most_at_once, server.under_way)
        try:
            reply = self._refusal() or server.script(request)
        finally:
            with server.lock:
                server.under_way -= 1
        self._send(reply if isinstance(reply, Raw) else completion(reply))

    def _headers(self):
        return {name.lower(): value for name, value in self.headers.items()}

    def _refusal(self):
        given = self.headers.get("authorization", "").removeprefix("Bearer ")
        if self.server.key and given != self.server.key:
            return error(401, f"Incorrect API key provided: {given}.")

    def _send(self, reply):
        if not reply.status:
            self.close_connection = True
            return
        body = reply.body if isinstance(reply.body, str | bytes) else json.dumps(reply.body)
        data = body if isinstance(body, bytes) else body.encode()
        self.send_response(reply.status)
        for name, value in {"content-type": "application/json", **reply.headers}.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass
