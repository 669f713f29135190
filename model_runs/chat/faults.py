"""Sort a failed request by what should happen next."""

import json
import math
import re
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto

from model_runs.providers import Provider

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


def classify(
    provider: Provider, status: int, headers: Mapping[str, str], body: str, sent: Collection[str]
) -> Fault:
    """`sent` names the request's parameters, with "system" if it had a system message."""
    body = provider.scrub(body)[:4000]
    said = f"It answered {status}: {_explanation(body)}"
    name = f"Provider {provider.name}"
    rejected = status in (400, 422)
    if status == 402 or (status in (400, 403) and _NO_CREDIT.search(body)) or _out_of_quota(body):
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
        return Fault(Remedy.RETRY, f"{name} failed. {said}", retry_after(headers))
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


def _out_of_quota(body: str) -> bool:
    """Ordinary rate limits also mention quota and billing, so only the code counts under 429."""
    return "insufficient_quota" in body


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
