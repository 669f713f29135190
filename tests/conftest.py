import io
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import hypothesis
import pytest
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.models.signals import post_migrate
from django.dispatch import receiver
from hypothesis.internal.constants_ast import Constants

from benchmarks import servers
from studies.changes.counts import forget_deleted_owners
from studies.changes.triggers import has_triggers
from tests.support.chance import seeded_bytes, wait_out_midnight
from tests.support.chat_server import ChatServer

YOKED = str(Path(sys.executable).with_name("yoked"))
DATABASE_FIXTURES = {"db", "transactional_db", "live_server"}
# One process runs a whole file, or a whole group of these, whose tests share something that is slow
# to set up. The longest start first, so that none is left running alone at the end.
LONG_GROUPS = ("pytorch", "browser/", "yoked/ops/", "released/", "items/battery/", "published/")

# To search for new examples: --hypothesis-profile default
hypothesis.settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("repeatable")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")
    parser.addoption("--database-only", action="store_true", help="only tests that use a database")
    parser.addoption("--chance-seed", default="0", help="draw other study seeds, codes and tokens")


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since some tests mostly wait for other processes."""
    return min(os.cpu_count() or 1, 4) + 1


def pytest_collection_modifyitems(config, items):
    def uses_database(item):
        if group_of(item) == "pytorch":  # these are slow, and only read a bank
            return False
        return item.get_closest_marker("django_db") or DATABASE_FIXTURES & set(item.fixturenames)

    def is_wanted(item):
        if item.get_closest_marker("postgresql_only"):
            return connection.vendor == "postgresql"
        return uses_database(item) or not config.getoption("--database-only")

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)

    places = {name: place for place, name in enumerate(LONG_GROUPS)}
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
    items.sort(key=lambda item: (places.get(group_of(item), len(places)), group_of(item)))


def group_of(item):
    if "tiny" in item.fixturenames:
        return "pytorch"
    path = item.nodeid.removeprefix("tests/").partition("::")[0]
    return next((name for name in LONG_GROUPS if path.startswith(name)), path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skipped: {call.excinfo.value}"
    return report


@receiver(post_migrate)
def forget_counts_of_emptied_tables(app_config, **signal):
    """Django sends this after it has emptied the tables for the next test. On SQLite it deletes
    their rows in no fixed order, so the triggers may count some after the counts are emptied."""
    if app_config.label == "changes" and has_triggers():
        forget_deleted_owners()


@pytest.fixture(autouse=True)
def same_draws_in_every_run(request):
    """Study seeds, names, codes and tokens come from `secrets`, and decide orders and arms."""
    test = request.node.nodeid.removesuffix(f"@{group_of(request.node)}")  # which xdist adds
    seed = request.config.getoption("--chance-seed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("random._urandom", seeded_bytes(f"{seed}/{test}"))
        yield


@pytest.fixture(autouse=True, scope="session")
def same_examples_in_every_run():
    """Hypothesis would also draw on the constants of each module that earlier tests imported."""
    with pytest.MonkeyPatch.context() as patch:
        if hypothesis.settings().derandomize:
            patch.setattr(
                "hypothesis.internal.conjecture.providers._get_local_constants", Constants
            )
        yield


@pytest.fixture(autouse=True)
def within_one_day():
    """Many tests take today's date, and expect the product to find the same."""
    wait_out_midnight()


@pytest.fixture(autouse=True)
def nobody_is_erased():
    """The ledger's file outlasts the database, and would keep names out of later imports."""
    ledger = settings.ERASURE_LEDGER
    yield
    ledger.unlink(missing_ok=True)


@pytest.fixture
def chat(monkeypatch):
    """A chat server, set up as the provider "mock". Waits between retries are cut short."""
    server = ChatServer()
    monkeypatch.setenv("YOKED_PROVIDER_MOCK_URL", server.url)
    monkeypatch.setattr("model_runs.chat.pacing.FIRST_WAIT", 0.002)
    yield server
    server.stop()


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL of this process's own, which a test may crash."""
    if not servers.postgres_programs():
        pytest.skip("this test needs PostgreSQL's server programs, and there are none")
    with servers.postgres() as server:
        yield server


@pytest.fixture
def broker(tmp_path):
    if not shutil.which("redis-server"):
        pytest.skip("this test needs redis-server on the PATH")
    server = servers.Redis(tmp_path)
    yield server
    server.kill()


@pytest.fixture
def no_pdfs(monkeypatch):
    """Figures' files take much of a small report's time, and the report's own tests draw them."""
    monkeypatch.setattr("analysis.report.page.figure_file", lambda *_: b"%PDF")


@pytest.fixture
def command(db):
    """Run a command in this process and return its standard output."""

    def run(name, *arguments):
        out = io.StringIO()
        call_command(name.replace("-", "_"), *map(str, arguments), stdout=out)
        return out.getvalue()

    return run


@pytest.fixture
def spawn(transactional_db, tmp_path):
    """Start the real `yoked` command on the test database. What still runs is killed afterwards."""
    database, started = connection.settings_dict, []
    if connection.vendor == "sqlite":
        url = f"sqlite:///{database['NAME']}"
    else:
        login = f"{quote(database['USER'])}:{quote(database['PASSWORD'])}"
        url = f"postgres://{login}@{database['HOST']}:{database['PORT']}/{database['NAME']}"

    def start(*arguments, **variables):
        process = subprocess.Popen(
            [YOKED, *map(str, arguments)],
            env={**os.environ, "DATABASE_URL": url, **variables},
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        if process.poll() is None:
            process.kill()
            process.communicate()


@pytest.fixture(autouse=True, scope="session")
def interruptible():
    """A shell starts a background job with Ctrl-C ignored, and tests that send one would hang."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
