"""Send one chat request. Retries are left to the caller, which paces them."""

import json
import time
from collections.abc import Mapping
from typing import Any, Self

import httpx2
import openai

from model_runs.chat.completion import Exchange, read_completion
from model_runs.chat.faults import Fault, Remedy, classify
from model_runs.providers import Provider

TIMEOUT = httpx2.Timeout(600, connect=10)
_ALLOWED_HEADERS = {
    "accept",
    "accept-encoding",
    "connection",
    "content-length",
    "content-type",
    "host",
    "user-agent",
}


class ChatClient:
    """Safe to share between threads."""

    def __init__(self, provider: Provider) -> None:
        self.provider = provider
        self._client = openai.OpenAI(
            base_url=provider.url,
            api_key="set-per-request",
            max_retries=0,
            timeout=TIMEOUT,
            http_client=httpx2.Client(
                follow_redirects=False,
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
                event_hooks={"request": [self._set_headers]},
            ),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._client.close()

    def send(self, request: dict[str, Any]) -> Exchange | Fault:
        started = time.monotonic()
        try:
            response = self._client.post("/chat/completions", body=request, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            return self._unreachable(error)
        latency_ms = round(1000 * (time.monotonic() - started))
        status, headers = response.status_code, response.headers
        return outcome_of_response(
            self.provider, request, status, headers, response.text, latency_ms
        )

    def _set_headers(self, request: httpx2.Request) -> None:
        """The library adds credentials from OPENAI_* variables to a request for any host."""
        for name in set(request.headers) - _ALLOWED_HEADERS:
            del request.headers[name]
        if self.provider.key:
            request.headers["authorization"] = f"Bearer {self.provider.key}"

    def _unreachable(self, error: openai.APIConnectionError) -> Fault:
        provider = self.provider
        cause = provider.scrub(str(error.__cause__ or "") or error.message).rstrip(".")
        return Fault(
            Remedy.RETRY,
            f"Provider {provider.name} gave no answer at {provider.url}: {cause}. "
            f"Check that the server is running, and {provider.variable}_URL.",
        )


def outcome_of_response(
    provider: Provider,
    request: dict[str, Any],
    status: int,
    headers: Mapping[str, str],
    body: str,
    latency_ms: int | None = None,
) -> Exchange | Fault:
    body = provider.scrub(body)
    if 200 <= status < 300 and (completion := read_completion(body)):
        return Exchange(request, body, completion, latency_ms)
    sent = {*request, *(message["role"] for message in request["messages"])}
    fault = classify(provider, status, headers, body, sent)
    if fault.remedy is Remedy.RECORD_REFUSAL:
        return outcome_of_response(provider, request, 200, {}, _refusal(fault.message), latency_ms)
    return fault


def _refusal(message: str) -> str:
    """A prompt that a provider's filter turned away, in the shape of a refused completion."""
    choice = {"message": {"content": None, "refusal": message}, "finish_reason": "content_filter"}
    return json.dumps({"choices": [choice], "usage": {"prompt_tokens": 0, "completion_tokens": 0}})
