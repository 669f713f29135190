"""An outside service that Yoked calls with the site's token. The token goes to no other host."""

import json
import os
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin, urlsplit

from django.views.decorators.debug import sensitive_variables

from studies.vault.secrets import has_secret, read_secret
from tablefiles.errors import InputError

TIMEOUT_SECONDS = 30.0
WAITS = (1.0, 4.0, 15.0)  # after each "too many requests" that does not say how long
LONGEST_WAIT = 30.0
_THIS_MACHINE = ("127.0.0.1", "localhost", "::1")


class Refusal(InputError):
    """The service did nothing. `status` is its HTTP status, or 0 if it was not reached."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Unanswered(InputError):
    """The service may have done it or not. With `may_go_on`, it may even be doing it still."""

    def __init__(self, message: str, *, may_go_on: bool = False) -> None:
        super().__init__(message)
        self.may_go_on = may_go_on


@dataclass(frozen=True)
class Service:
    label: str
    usual_url: str
    scheme: str  # the word before the token

    def variable(self, part: str) -> str:
        return f"YOKED_{self.label.upper()}_{part}"

    @property
    def url(self) -> str:
        """Only whoever runs the site can change it, as for a sandbox."""
        given = os.environ.get(self.variable("URL"), "").strip()
        return f"{given.rstrip('/')}/" if given else self.usual_url

    @property
    def secret_name(self) -> str:
        return f"token for {self.label}"

    @property
    def token_in_environment(self) -> bool:
        return bool(os.environ.get(self.variable("TOKEN"), "").strip())

    @property
    def has_token(self) -> bool:
        return self.token_in_environment or has_secret(self.secret_name, self.url)

    def require_token(self) -> None:
        if not self.has_token:
            raise Refusal(
                f"This site has no token for {self.label}. An administrator can add one under "
                f"Providers, or set {self.variable('TOKEN')}."
            )

    @sensitive_variables()
    def call(self, method: str, path: str, **request: Any) -> Any:
        """Return the reply's JSON. `path` may be an address that the service itself gave."""
        import httpx2

        address, token = self._own_address(path), self._token()
        headers = {"Authorization": f"{self.scheme} {token}", "User-Agent": "Yoked"}
        if "content" in request:
            headers["Content-Type"] = "application/octet-stream"
        for wait in (*WAITS, None):
            try:  # a redirect is not followed, since it could lead to any host
                reply = httpx2.request(
                    method, address, headers=headers, timeout=TIMEOUT_SECONDS, **request
                )
            except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.InvalidURL):
                raise Refusal(f"{self.label} cannot be reached. Try again later.") from None
            except httpx2.HTTPError:
                raise Unanswered(f"{self.label} did not answer in time.", may_go_on=True) from None
            if reply.status_code != 429 or wait is None:
                break
            asked = reply.headers.get("Retry-After", "")
            time.sleep(min(float(asked), LONGEST_WAIT) if asked.isdecimal() else wait)
        if (method, reply.status_code) == ("DELETE", 204):
            return None
        return self._read(reply.status_code, reply.text.replace(token, "…"))

    def _own_address(self, path: str) -> str:
        try:
            ours, asked = urlsplit(self.url), urlsplit(address := urljoin(self.url, path))
        except ValueError:
            raise Refusal(f"An address for {self.label} cannot be read.") from None
        if ours.scheme != "https" and not (
            ours.scheme == "http" and ours.hostname in _THIS_MACHINE
        ):
            raise Refusal(f"{self.variable('URL')} must begin with https://.")
        if (asked.scheme, asked.netloc) != (ours.scheme, ours.netloc):
            raise Refusal(f"{self.label} named another host, which does not get its token.")
        return address

    @sensitive_variables()
    def _token(self) -> str:
        self.require_token()
        token = os.environ.get(self.variable("TOKEN"), "").strip()
        if not (token.isascii() and token.isprintable()):
            raise Refusal(f"{self.variable('TOKEN')} holds a character that no token has.")
        return token or read_secret(self.secret_name, self.url)

    def _read(self, status: int, text: str) -> Any:
        try:
            body = json.loads(text)
        except ValueError:
            body = None
        if 200 <= status < 300 and isinstance(body, dict | list):
            return body
        if status < 300 or status >= 500:
            problem = f"{self.label} gave no usable reply (HTTP status {status})."
            raise Unanswered(problem, may_go_on=status in (502, 504))
        if status == 401:
            problem = "does not accept this site's token. An administrator can replace it."
        elif status == 429:
            problem = "asks for a pause. Try again in a few minutes."
        else:
            problem = f"refused (HTTP status {status}). {_words(body)[:400]}"
        raise Refusal(f"{self.label} {problem}".strip(), status)


def _words(body: object) -> str:
    """The text in a refusal, whose shape differs from one to the next."""
    if isinstance(body, dict):
        said = {name: _words(part) for name, part in body.items()}
        plain = ("error", "errors", "detail", "title", "message", "messages", "field")
        return " ".join(t if name in plain else f"{name}: {t}" for name, t in said.items() if t)
    if isinstance(body, list):
        return " ".join(filter(None, map(_words, body)))
    text = " ".join(body.split()) if isinstance(body, str) else ""
    return text if text.isprintable() else ""


PROLIFIC = Service("Prolific", "https://api.prolific.com/api/v1/", "Token")
ZENODO = Service("Zenodo", "https://zenodo.org/", "Bearer")
