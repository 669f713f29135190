"""Simulated participants over real HTTP, who note which replies the server acknowledged."""

import random
import re
from collections.abc import Mapping, Sequence
from html import unescape
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlencode, urlsplit

_INPUT = re.compile(r"<(?:input|textarea)\b[^>]*>")
_ATTRIBUTE = re.compile(r'\b(name|type|value)="([^"]*)"')


class Failed(Exception):
    """No page came back, or an error did."""


class Browser:
    """Each request goes to one of the ports, drawn at random."""

    def __init__(self, ports: Sequence[int], seed: int = 0, keep_alive: bool = True) -> None:
        self.ports, self.random, self.keep_alive = ports, random.Random(seed), keep_alive
        self.cookies: dict[str, str] = {}
        self.path = self.page = ""
        self._connections: dict[int, HTTPConnection] = {}

    def fetch(self, path: str, form: Mapping[str, str] | None = None, **headers: str) -> str:
        """Follows redirects."""
        port = self.random.choice(self.ports)
        if port not in self._connections:
            self._connections[port] = HTTPConnection("127.0.0.1", port, timeout=90)
        connection = self._connections[port]
        sent = {"Cookie": "; ".join(map("=".join, self.cookies.items())), **headers}
        sent |= {"Content-Type": "application/x-www-form-urlencoded"} if form else {}
        try:
            connection.request("POST" if form else "GET", path, form and urlencode(form), sent)
            response = connection.getresponse()
            text = response.read().decode()
        except (OSError, HTTPException) as error:
            self.close()
            raise Failed(type(error).__name__) from error
        for cookie in response.headers.get_all("Set-Cookie", []):
            name, _, value = cookie.partition(";")[0].partition("=")
            self.cookies[name] = value
        if target := response.getheader("Location"):
            return self.fetch(urlsplit(target)._replace(scheme="", netloc="").geturl(), **headers)
        if not self.keep_alive:
            self.close()
        if response.status >= 400:
            raise Failed(f"status {response.status}")
        self.path, self.page = path, text
        return text

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()


class Participant(Browser):
    """With `scripts`, it sends steps as the page's script does, and otherwise as a plain form."""

    def __init__(
        self, ports: Sequence[int], link: str, seed: int = 0, scripts: bool = True, **more: bool
    ) -> None:
        super().__init__(ports, seed, **more)
        self.link, self.scripts = link, scripts
        self.acknowledged: dict[tuple[int, str], str] = {}
        self._unsent: dict[str, str] = {}

    @property
    def name(self) -> str:
        return self.page.partition('data-owner="')[2].partition('"')[0]

    @property
    def finished(self) -> bool:
        return "completion code" in self.page.lower() and 'name="step"' not in self.page

    def arrive(self) -> None:
        self.fetch(self.link)

    def go_on(self) -> tuple[int, str] | None:
        """Send the page's form, and give the step if it was one. After a failure, the next call
        sends the same again, as the page's script does."""
        form = self._unsent = self._unsent or self.filled_form()
        self.fetch(self.link, form, **{"X-Next-Page": "1"} if self.scripts else {})
        self._unsent = {}
        if "step" not in form:
            return None
        if "?" in self.path or f'name="step" value="{form["step"]}"' in self.page:
            raise AssertionError(f"Step {form['step']} was not taken: {self.path}")
        position, _, measure = form["step"].partition(":")
        self.acknowledged[int(position), measure] = form[measure]
        return int(position), measure

    def filled_form(self) -> dict[str, str]:
        form = self.page.partition("<form")[2].partition("</form>")[0]
        choices: dict[str, list[str]] = {}
        for tag in _INPUT.findall(form):
            given = dict(_ATTRIBUTE.findall(tag))
            if given.get("name") not in (None, "opt_out"):
                typed = given.get("type", "text") == "text"
                value = str(self.random.randrange(101)) if typed else given.get("value", "")
                choices.setdefault(given["name"], []).append(unescape(value))
        return {name: self.random.choice(values) for name, values in choices.items()}
