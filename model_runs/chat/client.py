"""Send one chat request, and sort a failure by what should happen next. Nothing is retried here."""

import json
import math
import re
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, Self

from model_runs.chat.completion import Exchange, read_completion
from model_runs.providers import Provider

if TYPE_CHECKING:  # openai takes a second to import, so only a client that is made does so
    import httpx2
    import openai

_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|credit|balance|funds)|credit balance|billing", re.I
)
_BAD_KEY = re.compile(
    r"api[_ ]key.{0,20}(invalid|not valid)|(invalid|incorrect).{0,12}api.key", re.I
)
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|not a valid) model|model.{0,120}(not found|not exist)", re.I
)
_FILTERED = re.compile(r"content[_ ](filter|policy|management)|invalid_prompt", re.I)
_UNSUPPORTED = re.compile(
    r"unsupported|not (be )?(support|permitted|allowed|available)|unknown|unrecognized|unexpected"
    r"|unavailable|deprecated|only the default",
    re.I,
)
PARAMETERS = {
    # A refusal of max_tokens names the newer parameter too, as the one to use.
    "max_completion_tokens": r"(?s)^(?!.*max_tokens).*max_completion_tokens",
    "max_tokens": "max_tokens",
    "temperature": "temperature",
    "response_format": "response_format|json_schema",
    "system": r"system.{0,3}(role|message|prompt)|'system'|developer instruction",
}


class Remedy(Enum):
    RETRY = auto()
    SLOW_DOWN = auto()
    DROP_PARAMETER = auto()
    RECORD_REFUSAL = auto()  # the provider's filter turned this prompt away
    SKIP_TRIAL = auto()
    STOP = auto()


@dataclass(frozen=True)
class Fault:
    remedy: Remedy
    message: str
    wait: float | None = None  # seconds, if the server named a time
    parameter: str = ""
    unanswered: bool = False  # the model may have worked on it, and the provider may charge for it


def classify(
    provider: Provider, status: int, headers: Mapping[str, str], body: str, sent: Collection[str]
) -> Fault:
    """`sent` names the request's parameters, with "system" if it had a system message."""
    body = provider.scrub(body)[:4000]
    said = f"It answered {status}: {_explanation(body)}"
    name = f"Provider {provider.name}"
    rejected = status in (400, 422)
    # Ordinary rate limits also mention quota and billing, so only the code counts under 429.
    no_credit = "insufficient_quota" in body or (status in (400, 403) and _NO_CREDIT.search(body))
    if status == 402 or no_credit:
        return Fault(Remedy.STOP, f"{name} says that the credit is used up. {said}")
    if status in (400, 403) and _FILTERED.search(body):
        return Fault(Remedy.RECORD_REFUSAL, _explanation(body))
    if status in (401, 403) or (rejected and _BAD_KEY.search(body)):
        advice = f"{'Check' if provider.key else 'Set'} {provider.variable}_KEY."
        return Fault(Remedy.STOP, f"{name} refused the key. {advice} {said}")
    if rejected and _UNSUPPORTED.search(body):
        for parameter, pattern in PARAMETERS.items():
            if parameter in sent and re.search(pattern, body, re.I):
                return Fault(Remedy.DROP_PARAMETER, f"{name} refused {parameter}.", None, parameter)
    if status in (404, 405) or (rejected and _UNKNOWN_MODEL.search(body)):
        advice = f"Check the model's id and {provider.variable}_URL."
        return Fault(Remedy.STOP, f"{name} does not know this model or address. {advice} {said}")
    if 300 <= status < 400:
        advice = f"Set {provider.variable}_URL to the final address."
        return Fault(
            Remedy.STOP, f"{name} answered with a redirect, which is not followed. {advice}"
        )
    if status == 429:
        return Fault(Remedy.SLOW_DOWN, f"{name} is limiting requests. {said}", retry_after(headers))
    if status in (408, 409) or status >= 500:
        timed_out = status in (408, 504, 524)
        return Fault(Remedy.RETRY, f"{name} failed. {said}", retry_after(headers), "", timed_out)
    if status < 300:
        return Fault(Remedy.RETRY, f"{name} sent something that is not a chat completion. {said}")
    return Fault(Remedy.SKIP_TRIAL, f"{name} refused the request. {said}")


def retry_after(headers: Mapping[str, str]) -> float | None:
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            seconds = float(headers.get(header, "")) * unit
        except ValueError:
            continue
        if not math.isnan(seconds):
            return max(0.0, seconds)
    try:
        date = parsedate_to_datetime(headers.get("retry-after", ""))
    except ValueError:
        return None
    return max(0.0, date.timestamp() - time.time())


def _explanation(body: str) -> str:
    """The message inside an error body, on one line."""
    try:
        error = json.loads(body)
    except (ValueError, RecursionError):
        error = body
    while isinstance(error, dict | list) and error:
        if isinstance(error, list):
            error = error[0]
        elif inner := error.get("error") or error.get("message") or error.get("detail"):
            error = inner
        else:
            break
    printable = "".join(each if each.isprintable() else " " for each in str(error))
    return " ".join(printable.split())[:300] or "(no text)"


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
        import httpx2
        import openai

        self.provider = provider
        self._client = openai.OpenAI(
            base_url=provider.url,
            api_key="set-per-request",
            max_retries=0,
            timeout=httpx2.Timeout(600, connect=10),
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
        import httpx2
        import openai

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

    def _set_headers(self, request: "httpx2.Request") -> None:
        """The library adds credentials from OPENAI_* variables to a request for any host."""
        for name in set(request.headers) - _ALLOWED_HEADERS:
            del request.headers[name]
        if self.provider.key:
            request.headers["authorization"] = f"Bearer {self.provider.key}"

    def _unreachable(self, error: "openai.APIConnectionError") -> Fault:
        import httpx2

        never_sent = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
        provider = self.provider
        cause = provider.scrub(str(error.__cause__ or "") or error.message).rstrip(".")
        return Fault(
            Remedy.RETRY,
            f"Provider {provider.name} gave no answer at {provider.url}: {cause}. "
            f"Check that the server is running, and {provider.variable}_URL.",
            unanswered=not isinstance(error.__cause__, never_sent),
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
