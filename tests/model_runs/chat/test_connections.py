"""How a chat request reaches its provider, and its reply comes back."""

import gzip
import json
import socket

import pytest

from model_runs.chat.client import ChatClient
from model_runs.chat.completion import Exchange
from model_runs.providers import Provider
from tests.support.chat_server import ChatServer, Raw, completion

REQUEST = {"model": "m", "messages": [{"role": "user", "content": "日本の首都は?"}]}


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


def ask(url, times=1):
    with ChatClient(Provider("mock", url, "")) as client:
        return [client.send(REQUEST) for _ in range(times)]


def test_a_proxy_in_the_environment_is_used_unless_the_host_is_exempt(chat, monkeypatch, request):
    proxy = ChatServer()
    request.addfinalizer(proxy.stop)
    monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
    ask(chat.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    ask(chat.url)
    assert [each.path for each in proxy.requests] == [f"{chat.url}/chat/completions"]
    assert [each.body for each in chat.requests] == [REQUEST]


def test_a_compressed_reply_is_read(chat):
    body = json.dumps(completion("東京").body, ensure_ascii=False).encode()
    chat.replies(Raw(200, gzip.compress(body), {"content-encoding": "gzip"}))
    assert [each.completion.text for each in ask(chat.url)] == ["東京"]


def test_a_connection_that_the_server_closes_costs_no_request(chat):
    chat.script = lambda request: Raw(200, completion("A").body, {"connection": "close"})
    assert [type(each) for each in ask(chat.url, 3)] == [Exchange] * 3
    assert len(chat.requests) == 3


def test_a_request_to_a_mistyped_host_is_not_counted_as_paid(monkeypatch):
    # Python encodes a name before it looks it up, and this one fails there.
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_, **__: host.encode("idna"))
    (fault,) = ask("http://models..invalid/v1")
    assert "gave no answer at http://models..invalid/v1" in fault.message
    assert not fault.unanswered
