"""Safe defaults behind a proxy, health checks, logs, and the doctor."""

import logging
import re
from http.client import HTTPConnection
from pathlib import Path

import pytest
import yaml
from django.db import IntegrityError

from benchmarks.servers import Site, free_port
from tests.builders import link_of, make_study
from tests.production.conftest import small_study
from yoked.ops.backups import daily
from yoked.ops.doctor import VARIABLES
from yoked.ops.logs import DiscreetFormatter

ROOT = Path(__file__).parents[2]
PROXIED = {"Host": "study.example.org", "X-Forwarded-Proto": "https"}


def test_behind_a_proxy(tmp_path):
    def get(path, headers):
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("GET", path, headers=headers)
        return connection.getresponse()

    with Site(tmp_path, YOKED_PUBLIC_URL="https://study.example.org") as site:
        assert "no issues" in site.yoked("check", "--deploy", "--fail-level", "WARNING")
        link, port = small_study(site, 1), free_port()
        site.start_web(port)
        page = get(link, PROXIED)
        assert page.status == 200 and "max-age" in page.getheader("Strict-Transport-Security")
        assert all("Secure" in cookie for cookie in page.headers.get_all("Set-Cookie"))
        plain = get(link, {"Host": "study.example.org"})
        assert plain.getheader("Location") == f"https://study.example.org{link}"
        assert get(link, PROXIED | {"Host": "other.example.org"}).status == 400
        assert [get(path, {"Host": "web"}).status for path in ("/alive", "/ready")] == [200, 200]


def test_the_doctor_names_each_fault_and_no_secret(tmp_path):
    closed = f"127.0.0.1:{free_port()}"
    (tmp_path / "daily-2020-01-01.zip").touch()
    site = Site(
        tmp_path,
        f"postgres://yoked:SECRET@{closed}/yoked",
        CELERY_BROKER_URL=f"redis://:SECRET@{closed}/0",
        YOKED_PUBLIC_URL=f"http://{closed}",
        YOKED_DEBUG="1",
        YOKED_PROVIDER_A_KEY="SECRET",
        YOKED_PROVIDER_B_URL="localhost",
        YOKED_PUBLC_URL="x",
        YOKED_BACKUP_DIR=str(tmp_path),
    )
    done = site.run("doctor")
    for finding in (
        "problem  Settings: YOKED_DEBUG is on",
        "problem  Settings: YOKED_PROVIDER_A_KEY is set, and YOKED_PROVIDER_A_URL is not",
        "warning  Settings: YOKED_PUBLC_URL is not one of",
        "problem  Database: It cannot be used",
        "problem  Redis: CELERY_BROKER_URL does not answer",
        "problem  Providers: YOKED_PROVIDER_B_URL must look like",
        f"problem  Public address: http://{closed} does not answer",
        "problem  Backups: The latest is of 2020-01-01",
    ):
        assert finding in done.stdout
    assert done.returncode == 1 and not re.search("SECRET|Traceback", done.stdout + done.stderr)


def test_the_doctor_passes_a_new_installation_and_changes_nothing(tmp_path):
    printed = Site(tmp_path).yoked("doctor")
    assert "migration(s) will run at the next start" in printed and "problem" not in printed


def test_the_doctor_knows_every_documented_variable():
    documented = set(re.findall(r"`YOKED_([A-Z_]+)`", (ROOT / "docs/commands.md").read_text()))
    assert documented and documented <= set(VARIABLES.split())


def test_only_the_proxy_is_published_and_nothing_of_ours_runs_as_root():
    services = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["caddy"]
    assert "redis" not in services["web"]["depends_on"]
    assert re.findall(r"^USER (\w+)", (ROOT / "docker/Dockerfile").read_text(), re.M) == ["10001"]


def test_logs_hold_no_value_link_or_code():
    try:
        raise IntegrityError("duplicate key\nDETAIL:  Key (person_id)=(5f00aa\nbb) already exists.")
    except IntegrityError as error:
        message = (
            "At /join/0b9f7c52-9d53-4b57-9a3c-5d3f6f0a1e22/?PROLIFIC_PID=5f00aa with "
            "ABCD-EFGH-JKMN-PQRS from ip=203.0.113.9 on redis://:hunter2@redis/0"
        )
        record = logging.LogRecord("x", 40, "", 0, message, (), (IntegrityError, error, None))
    text = DiscreetFormatter().format(record)
    assert "IntegrityError: duplicate key" in text and "/join/" in text
    assert not re.search("5f00aa|bb|0b9f|ABCD|203|hunter2", text.partition("ERROR")[2])


@pytest.mark.django_db
def test_only_staff_may_send_a_large_form(client, admin_client):
    body = {"answer": "x" * 1_100_000}
    for url in (link_of(make_study()), "/admin/login/"):
        assert client.post(url, body).status_code == 413
    assert admin_client.post("/admin/items/bank/add/", body).status_code == 200
    too_much = admin_client.post("/admin/items/bank/add/", CONTENT_LENGTH=str(2 * 10**9))
    assert (too_much.status_code, too_much.text) == (
        413,
        "That is larger than the limit of 1,001 MB.\n",
    )


def test_one_backup_a_day_and_the_last_fourteen_stay(tmp_path, monkeypatch):
    taken = []
    monkeypatch.setattr(daily, "take_backup", lambda path: taken.append(path.touch()))
    for name in ["mine.zip", *(f"daily-2020-01-{day:02}.zip" for day in range(1, 21))]:
        (tmp_path / name).touch()
    daily.back_up_if_due(tmp_path), daily.back_up_if_due(tmp_path)
    assert (len(taken), len(daily.daily_backups(tmp_path))) == (1, 14)
    assert (tmp_path / "mine.zip").exists() and not (tmp_path / "daily-2020-01-07.zip").exists()
