"""Safe defaults behind a proxy, health checks, logs, and the doctor."""

import logging
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from http.client import HTTPConnection
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest
import yaml
from django.db import IntegrityError, OperationalError, connection, connections
from django.utils import timezone

from benchmarks.clients import Participant
from benchmarks.servers import free_port, wait_for
from participants.privacy.ledger import note_in_ledger, read_ledger
from tablefiles.writing import partial_beside
from tests.support.builders import link_of, make_study
from tests.support.jobs import work_on_due_jobs
from tests.support.sites import Site, small_study
from yoked.ops import housekeeping
from yoked.ops.backups.archive import read_manifest
from yoked.ops.doctor import VARIABLES
from yoked.ops.logs import DiscreetFormatter

ROOT = Path(__file__).parents[3]
PROXIED = {"Host": "study.example.org", "X-Forwarded-Proto": "https"}
NEW_TOKEN = """
from django.contrib.auth.models import User
from yoked.workflows.access.accounts import new_token
print(new_token(User.objects.create(username="script", is_staff=True), "test"))
"""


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
    assert "migrations will run at the next start" in printed and "problem" not in printed


def test_the_doctor_knows_every_documented_variable():
    manual = (ROOT / "docs/reference/commands.md").read_text()
    documented = set(re.findall(r"`YOKED_([A-Z_]+)`", manual))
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
    text = re.sub(r'File ".*", line \d+', "", text)  # the checkout's path may hold any letters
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


def status_before_the_body(port, path, headers):
    """Only the headers are sent, so a server that waits for the body gives no answer."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as http:
        http.putrequest("POST", path)
        for name, value in {"Content-Length": str(100 * 2**20), **headers}.items():
            http.putheader(name, value)
        http.endheaders()
        return http.getresponse().status


@pytest.mark.parametrize("server", ["built-in", "gunicorn"])
def test_a_strangers_large_request_is_refused_by_its_headers(server, tmp_path):
    def post(path, body, headers):
        with closing(HTTPConnection("127.0.0.1", port)) as http:
            http.request("POST", path, body, headers)
            response = http.getresponse()
            return response.status, response.read().decode()

    with Site(tmp_path) as site:
        port = free_port()
        if server == "gunicorn":
            site.start_web(port)
        else:
            site.start("serve", "--port", port)
            wait_for(lambda: "Serving" in site.log.read_text())
        for path, headers in (
            ("/admin/login/", {}),
            ("/admin/login/", {"Cookie": f"sessionid={'a' * 32}"}),
            ("/api/v1/banks/", {}),
            ("/api/v1/banks/", {"Authorization": "Bearer yoked_unknown"}),
        ):
            assert status_before_the_body(port, path, headers) == 413
        token = site.yoked("shell", "--no-imports", "-c", NEW_TOKEN).strip()
        of_staff = {"Authorization": f"Bearer {token}"}
        if server == "gunicorn":  # it closes without reading a body that the view leaves unread
            assert status_before_the_body(port, "/api/none/", of_staff) == 404
        else:
            assert post("/api/none/", b"x" * 2**21, of_staff)[0] == 404
            assert status_before_the_body(port, "/", {"Expect": "100-continue"}) == 413
            for body in (b"x" * 2**24, iter([b"x" * 2**20] * 16)):  # the second goes in chunks
                status, text = post("/admin/login/", body, {})
                assert status == 413 and "limit of 1 MB" in text


@pytest.mark.django_db(transaction=True)
def test_a_site_that_cannot_write_is_not_ready(client):
    on_sqlite = connection.vendor == "sqlite"
    setting = "PRAGMA query_only" if on_sqlite else "SET default_transaction_read_only"
    assert client.get("/ready").status_code == 200
    connection.cursor().execute(f"{setting} = true")
    try:
        assert [client.get(path).status_code for path in ("/alive", "/ready")] == [200, 503]
    finally:
        connection.cursor().execute(f"{setting} = false")
    assert client.get("/ready").status_code == 200


@pytest.mark.django_db(transaction=True)
def test_a_site_whose_answers_wait_behind_a_lock_is_not_ready(client, monkeypatch):
    monkeypatch.setattr("yoked.ops.middleware.WRITE_PATIENCE_MS", 50)
    lock = "BEGIN IMMEDIATE" if connection.vendor == "sqlite" else "BEGIN; LOCK studies_reply"
    with closing(connections.create_connection("default")) as other:
        other.cursor().execute(lock)
        assert client.get("/ready").status_code == 503


@pytest.mark.django_db
def test_a_site_that_has_just_met_a_full_disk_is_not_ready(client, monkeypatch):
    def full_disk(*arguments, **options):
        raise OperationalError from psycopg.errors.DiskFull()

    monkeypatch.setattr("yoked.ops.middleware._disk_failed_at", float("-inf"))  # for later tests
    monkeypatch.setattr("participants.pages.visit.find_visit", full_disk)
    with pytest.raises(OperationalError):
        client.post(f"/join/{uuid4()}/")
    assert client.get("/ready").status_code == 503
    monkeypatch.setattr("yoked.ops.middleware.UNREADY_SECONDS", 0)
    assert client.get("/ready").status_code == 200


def test_of_several_first_starts_only_those_with_one_data_folder_run(postgres, tmp_path):
    url, ports = postgres.new_database(), [free_port(), free_port()]
    first, second = Site(tmp_path / "first", url), Site(tmp_path / "second", url)
    with ThreadPoolExecutor() as threads:
        done = list(threads.map(lambda site: site.run("prepare"), (first, second)))
    assert sorted(each.returncode for each in done) == [0, 1]
    assert "Traceback" not in done[0].stderr + done[1].stderr
    site, other = (second, first) if done[0].returncode else (first, second)
    assert "problem  Database: This site has another secret" in other.run("doctor").stdout
    other.yoked("prepare", "--new-secret")
    assert "This site has another secret" in site.run("serve", "--port", ports[0]).stderr

    with other:
        other.start_web(ports[0])
        Participant(ports[:1], "").fetch("/ready")
        assert "problem" not in other.yoked("doctor")
        other.yoked("prepare")
        copy = Site(shutil.copytree(other.folder, tmp_path / "copy"), url)
        with pytest.raises(RuntimeError, match="already running with another data folder"):
            copy.start_web(ports[1])
        assert "problem  Database: This site is already running" in copy.run("doctor").stdout
        assert (
            "There is no study" in copy.run("dump-study", "none", "--out", "x").stderr
        )  # it may read
    copy.yoked("prepare")  # the site has moved


@pytest.fixture
def backups(settings, tmp_path, transactional_db):
    settings.DATA_DIR, settings.BACKUP_DIR = tmp_path / "data", tmp_path / "backups"
    settings.DATA_DIR.mkdir(), settings.BACKUP_DIR.mkdir()
    return settings.BACKUP_DIR


def days_ago(days):
    return timezone.localdate() - timedelta(days=days)


def test_one_backup_a_day_and_the_ledger_beside_it(backups):
    make_study()
    housekeeping.ask_for_housekeeping(), work_on_due_jobs()
    (today,) = housekeeping.daily_backups()
    taken = today.stat().st_ino
    housekeeping.ask_for_housekeeping(), work_on_due_jobs()
    assert [each.stat().st_ino for each in backups.glob("*.zip")] == [taken]
    assert read_manifest(today).site in read_ledger(backups / "erased.txt").marks


def test_an_erasure_reaches_the_backups_once_their_disk_is_back(backups, settings):
    settings.ERASURE_LEDGER = settings.DATA_DIR / "erased.txt"
    backups.rmdir(), backups.touch()
    note_in_ledger(["a" * 64])
    backups.unlink(), settings.ERASURE_LEDGER.unlink()
    housekeeping.ask_for_housekeeping()
    assert read_ledger(backups / "erased.txt").entries == {"a" * 64}
    assert read_ledger(settings.ERASURE_LEDGER).entries == {"a" * 64}


def test_the_sites_own_backups_go_after_fourteen_days_even_with_no_worker(backups, settings):
    make_study()
    data, elsewhere = settings.DATA_DIR, backups.parent
    staying = [
        backups / "mine.zip",
        backups / f"daily-{days_ago(13)}.zip",
        data / f"replaced-{days_ago(13):%Y%m%d}-120000.zip",
        elsewhere / ".another-programs.zip.1.partial",
    ]
    going = [
        backups / f"daily-{days_ago(14)}.zip",
        data / f"replaced-{days_ago(14):%Y%m%d}-120000.zip",
        data / f"replaced-{days_ago(99):%Y%m%d}-120000.sqlite3",
        backups / ".daily-2020-01-01.zip.77.partial",
    ]
    for file in (*staying, *going):
        file.touch()
        os.utime(file, (0, 0))
    with partial_beside(backups / "under-way.zip") as under_way:
        under_way.touch()
        housekeeping.ask_for_housekeeping()
        assert [file for file in (*staying, *going) if file.exists()] == staying
        assert under_way.exists()


STALLED_EXPORT = """
import sys, time
from analysis.exports import xlsx_chunks
from analysis.exports import Sheet
from pathlib import Path
from tablefiles.writing import write_bytes
from yoked.ops.data_dir import use_own_temporary_folder

def lines():
    yield from [["near my flat"]] * 1000
    print("stalled", flush=True)
    time.sleep(60)

use_own_temporary_folder(Path(sys.argv[1]))
write_bytes(Path(sys.argv[2]), xlsx_chunks(Sheet([("answer", str)], lines())))
"""


def test_a_killed_export_leaves_nobodys_data_behind(settings, tmp_path):
    settings.DATA_DIR, out = tmp_path, tmp_path / "elsewhere" / "trials.xlsx"
    program = f"import django; django.setup(){STALLED_EXPORT}"
    variables = {"DJANGO_SETTINGS_MODULE": "yoked.settings", **os.environ}
    command = [sys.executable, "-c", program, tmp_path, out]
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE) as export:
        export.stdout.readline()
        housekeeping.clear_up_after_ended_processes()
        held = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]
        assert b"near my flat" in b"".join(held) and list(out.parent.iterdir())
        export.kill()
    housekeeping.clear_up_after_ended_processes()
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]


def test_the_last_backup_goes_only_when_there_is_a_new_one(backups):
    housekeeping.ask_for_housekeeping(), work_on_due_jobs()
    last = backups / f"daily-{days_ago(30)}.zip"
    last.touch()
    housekeeping.ask_for_housekeeping(), work_on_due_jobs()
    assert housekeeping.daily_backups() == [last]  # an empty site may be about to restore it
    make_study()
    housekeeping.ask_for_housekeeping()
    assert housekeeping.daily_backups() == [backups / f"daily-{days_ago(0)}.zip"]
