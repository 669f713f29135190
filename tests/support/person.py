"""A participant without JavaScript, who submits the real forms."""

from html.parser import HTMLParser
from urllib.parse import urljoin

from django.test import Client

from participants.pages.visit import CODE_COOKIE
from tests.support.builders import link_of


class Page(HTMLParser):
    """A page's visible text, the hidden fields of its main form, and by label: its choices, its
    links, and its buttons, each with the address and the fields that it sends."""

    def __init__(self, response):
        super().__init__()
        self.status, self.html = response.status_code, response.content.decode()
        self.action, self.hidden, self.choices, self._words = "", {}, {}, []
        self._choice, self._label, self._forms, self._in_marker = None, [], 0, False
        self.links, self.buttons, self._form, self._control = {}, {}, None, None
        self.address = getattr(response, "request", {}).get("PATH_INFO", "")
        self.feed(self.html)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self._forms += tag == "form"
        if tag == "form":
            self._form = (attrs.get("action", ""), {})
        elif tag == "input" and attrs.get("type") == "hidden" and self._form:
            self._form[1][attrs["name"]] = attrs.get("value") or ""
        elif tag in ("a", "button") and attrs.get("type") != "button":
            self._control = (attrs, len(self._words))
        if tag == "form" and self._forms == 1:
            self.action = attrs.get("action", "")
        self._in_marker = attrs.get("class") == "marker"
        if tag == "input" and attrs.get("type") == "hidden" and self._forms == 1:
            self.hidden[attrs["name"]] = attrs.get("value") or ""
        elif tag == "input" and attrs.get("type") in ("radio", "checkbox") and "name" in attrs:
            self._choice, self._label = (attrs["name"], attrs.get("value", "on")), []

    def handle_endtag(self, tag):
        self._in_marker = False
        if tag in ("a", "button") and self._control:
            (attrs, start), self._control = self._control, None
            label = " ".join("".join(self._words[start:]).split())
            if tag == "a":
                self.links[label] = attrs.get("href", "")
            elif self._form:
                own = {attrs["name"]: attrs.get("value", "")} if "name" in attrs else {}
                self.buttons[label] = (self._form[0], self._form[1] | own)
        if tag == "label" and self._choice:
            self.choices[" ".join("".join(self._label).split())] = self._choice
            self._choice = None

    def handle_data(self, data):
        self._words.append(data)
        if not self._in_marker:
            self._label.append(data)

    @property
    def step(self):
        return self.hidden.get("step", "").partition(":")[2]


class Person:
    def __init__(self, study, cohort="people", **headers):
        self.client = Client(enforce_csrf_checks=True, **headers)
        self.link = link_of(study, cohort)
        self.reload()

    @property
    def code(self):
        """Their private code."""
        return self.client.cookies[CODE_COOKIE].value

    def reload(self):
        return self.open("")

    def open(self, address):
        """Go to a page under the cohort's link."""
        self.page = Page(self.client.get(self.link + address, follow=True))
        return self.page

    def submit(self, *labels, page=None, **typed):
        """Tick the choices with these labels, type into these fields and send the form."""
        page = page or self.page
        data = {name: [value] for name, value in (page.hidden | typed).items()}
        for label in labels:
            name, value = page.choices[label]
            data.setdefault(name, []).append(value)
        self.page = page = Page(self.client.post(page.action or self.link, data, follow=True))
        return page

    def press(self, label, page=None, **typed):
        """Send the form that has this button."""
        action, fields = (page or self.page).buttons[label]
        self.page = Page(self.client.post(action, fields | typed, follow=True))
        return self.page

    def follow(self, label, page=None):
        page = page or self.page
        address = urljoin(page.address, page.links[label])
        referrer = {"Referer": f"http://testserver{page.address}"}
        self.page = Page(self.client.get(address, follow=True, headers=referrer))
        return self.page

    def enter(self, code):
        self.open("code/")
        return self.submit(code=code)

    def begin(self):
        """Agree, and go past the instructions."""
        self.submit(agree="yes")
        self.submit()
        return self
