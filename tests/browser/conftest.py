import os
import shutil
import threading
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

# Playwright runs an event loop in the test's thread, which Django would take for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
# After a request that took a busy machine 5 s, a panel waits 50 s before it refreshes itself again.
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)

# A click on a link returns before the next page's scripts have run. Playwright waits to click,
# fill, tick or select whatever is marked as disabled, and the page itself ignores the mark.
DISABLED_UNTIL_LOADED = """if (window === top) {
    const mark = () => document.readyState === "complete"
        ? document.documentElement?.removeAttribute("aria-disabled")
        : document.documentElement?.setAttribute("aria-disabled", "true");
    new MutationObserver(mark).observe(document, { childList: true });
    addEventListener("load", mark);
}"""


class Door:
    """Stands before the site, so that no request meets the tables while they are being emptied.
    A page may poll until it is closed, and a request outlives the page that sent it."""

    def __init__(self, site):
        self.site, self.is_open, self.inside = site, False, 0
        self.changed = threading.Condition()

    def __call__(self, environ, start_response):
        with self.changed:
            is_admitted = self.is_open
            self.inside += is_admitted
        if not is_admitted:
            start_response("503 Service Unavailable", [])
            return
        try:
            with closing(self.site(environ, start_response)) as response:
                yield from response
        finally:
            with self.changed:
                self.inside -= 1
                self.changed.notify_all()

    def close(self):
        with self.changed:
            self.is_open = False
            assert self.changed.wait_for(lambda: not self.inside, PATIENCE_MS / 1000)


@pytest.fixture(scope="package")
def door(live_server):
    server = live_server.thread.httpd
    door = Door(server.get_app())
    server.set_app(door)
    yield door
    server.set_app(door.site)


@pytest.fixture(scope="package")
def browser(django_db_setup):
    # The first has no toolbar or tabs to draw, and takes under half the time.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip("browser tests need Chromium, and there is none on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def new_page(browser, live_server, door):
    """Open a page in a browser profile of its own. An error in a script fails the test."""
    contexts, errors = [], []

    def open_page(**options):
        context = browser.new_context(base_url=live_server.url, **options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(DISABLED_UNTIL_LOADED)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        return page

    door.is_open = True
    yield open_page
    for context in contexts:
        context.close()
    door.close()
    assert not errors


@pytest.fixture
def admin_page(new_page, admin_user):
    page = new_page()
    page.goto("/admin/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill("password")
    page.get_by_role("button", name="Log in").click()
    return page
