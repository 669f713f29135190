"""Send one chat request. Nothing is retried here."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Self

from model_runs.chat.attachments import as_sent
from model_runs.chat.completion import USUAL_PARAMETERS, Exchange, Request, reply_limit
from model_runs.chat.faults import Fault, Remedy, outcome_of_response
from model_runs.providers import Provider

if TYPE_CHECKING:  # openai takes a second to import, so only a run in batches does so
    import httpx2
    import openai

USUAL_TIMEOUT = 600
_TOKENS_A_SECOND = 30  # a request with a high limit gets the time to reach it at this pace
_HEADERS = {"accept": "application/json", "accept-encoding": "gzip", "user-agent": "Yoked"}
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
    """Safe to share between threads. Each request under way has an HTTP client to itself, since
    one with many connections looks through them all, twice, for every request."""

    def __init__(self, provider: Provider) -> None:
        import httpx2

        self.provider = provider
        self._query = {"api-version": provider.api_version} if provider.api_version else None
        self._url = httpx2.URL(f"{provider.url}/chat/completions", params=self._query)
        self._certificates = httpx2.create_ssl_context()
        self._opened: list[httpx2.Client] = []
        self._idle = [self._open()]  # the first takes longest, as it imports the rest

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for http in self._opened:
            http.close()

    @cached_property
    def api(self) -> "openai.OpenAI":
        """For the Batch API. On a chat request, this library's own work would double the cost."""
        import openai

        return openai.OpenAI(
            base_url=self.provider.url,
            api_key="set-per-request",
            max_retries=0,
            default_query=self._query,
            http_client=self._open(),
        )

    def seconds_for(self, request: Request) -> float:
        """How long the whole of this request may take."""
        by_length = (reply_limit(request) or 0) // _TOKENS_A_SECOND
        return self.provider.timeout or max(USUAL_TIMEOUT, by_length)

    def timed_out(self, request: Request) -> Fault:
        message = (
            f"Provider {self.provider.name} did not finish a reply within "
            f"{self.seconds_for(request):g} seconds. If the model is that slow, set "
            f"{self.provider.setting('timeout')} to more seconds."
        )
        return Fault(Remedy.RETRY, message, unanswered=True)

    def send(self, request: Request) -> Exchange | Fault:
        import httpx2

        body = _for_openrouter(request) if self.provider.is_openrouter else request
        timeout = httpx2.Timeout(self.seconds_for(request), connect=10).as_dict()
        post = httpx2.Request(
            "POST", self._url, headers=_HEADERS, json=as_sent(body), extensions={"timeout": timeout}
        )
        try:
            http = self._idle.pop()
        except IndexError:
            http = self._open()
        started = time.monotonic()
        try:
            response = http.send(post)
        except httpx2.ReadTimeout:
            return self.timed_out(request)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as error:
            return self._unreachable(error)
        finally:
            self._idle.append(http)
        latency_ms = round(1000 * (time.monotonic() - started))
        status, headers = response.status_code, response.headers
        outcome = outcome_of_response(
            self.provider, request, status, headers, response.text, latency_ms
        )
        if body is not request and isinstance(outcome, Exchange):
            return replace(outcome, request=body)
        return outcome

    def _open(self) -> "httpx2.Client":
        import httpx2

        http = httpx2.Client(
            verify=self._certificates,
            follow_redirects=False,
            event_hooks={"request": [self._prepare], "response": [_keep_deadline]},
        )
        self._opened.append(http)
        return http

    def _prepare(self, request: "httpx2.Request") -> None:
        request.extensions["deadline"] = time.monotonic() + request.extensions["timeout"]["read"]
        # openai adds credentials from OPENAI_* variables to a request for any host.
        for name in set(request.headers) - _ALLOWED_HEADERS:
            del request.headers[name]
        request.headers.update(self.provider.key_headers())

    def _unreachable(self, error: Exception) -> Fault:
        import httpx2

        # The last is for a host's name that cannot be looked up, such as one with two dots.
        never_sent = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, UnicodeError)
        return Fault(
            Remedy.RETRY,
            self.provider.unreachable(str(error) or "Connection error"),
            unanswered=not isinstance(error, never_sent),
        )


@cache
def _timed_stream() -> Any:
    """The library's timeout starts again with every byte, so it never ends a trickle."""
    import httpx2

    class TimedStream(httpx2.SyncByteStream):
        def __init__(self, stream: httpx2.SyncByteStream, deadline: float) -> None:
            self.stream, self.deadline = stream, deadline

        def __iter__(self) -> Iterator[bytes]:
            for chunk in self.stream:
                if time.monotonic() > self.deadline:
                    raise httpx2.ReadTimeout("timed out")
                yield chunk

        def close(self) -> None:
            self.stream.close()

    return TimedStream


def _keep_deadline(response: "httpx2.Response") -> None:
    response.stream = _timed_stream()(response.stream, response.request.extensions["deadline"])


def _for_openrouter(request: Request) -> Request:
    """By default it shortens a chat that does not fit, and lets its hosts ignore parameters."""
    plugins, routing = request.get("plugins", []), request.get("provider", {})
    added: Request = {}
    if isinstance(plugins, list):
        added["plugins"] = [*plugins, {"id": "context-compression", "enabled": False}]
    if isinstance(routing, dict) and set(request) - USUAL_PARAMETERS:
        added["provider"] = {"require_parameters": True, **routing}
    return request | added
