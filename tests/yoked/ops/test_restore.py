"""A restore never destroys, and never brings back the erased."""

import gzip
import shutil
import signal
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.servers import free_port, wait_for
from tablefiles.errors import InputError
from tests.released.test_stored_data import FIRST, assert_same_trials, every_version, returning
from tests.support.sites import Site, query

OLD_BACKUP = FIRST / "backup.zip"
NAMES = "SELECT name FROM studies_respondent ORDER BY name"
LAB = [
    "CREATE TABLE analysis_results (figure integer)",
    "CREATE TABLE participants_2019 (name text)",
    "CREATE TABLE django_notes (text text)",
    "INSERT INTO analysis_results VALUES (7)",
    "INSERT INTO participants_2019 VALUES ('Ada')",
    "INSERT INTO django_notes VALUES ('kept')",
]
LABS_ROWS = "SELECT * FROM analysis_results, participants_2019, django_notes"
ERASE_ONE = """
from participants.privacy.erasure import erase
from studies.models import Respondent
erase(Respondent.objects.filter(enrolment__isnull=False).first())
"""


def members(backup):
    with zipfile.ZipFile(backup) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(backup, change, path):
    files = members(backup)
    change(files)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def tables(backup):
    return {name: rows for name, rows in members(backup).items() if name.endswith("jsonl")}


def refusal(site, *arguments):
    done = site.run(*arguments)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    return done.stderr


def first_version_site(folder, **variables):
    site = Site(folder, **variables)
    database = gzip.decompress((FIRST / "yoked.sqlite3.gz").read_bytes())
    (folder / "yoked.sqlite3").write_bytes(database)
    return site


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """The first version's site, with a backup by this version. Migrating takes seconds, so tests
    that are not about versions start from here."""
    site = first_version_site(tmp_path_factory.mktemp("upgraded"))
    site.yoked("prepare")
    site.yoked("backup", "--out", site.folder / "backup.zip")
    return site.folder


@pytest.fixture
def backup(upgraded, tmp_path):
    """With no ledger beside it."""
    return Path(shutil.copy(upgraded / "backup.zip", tmp_path))


@every_version
def test_its_sqlite_backup_moves_to_postgresql_and_an_erasure_outlasts_it(
    stored, postgres, tmp_path
):
    with Site(tmp_path / "site", postgres.new_database()) as site:
        assert "There is no ledger" in refusal(site, "restore", stored / "backup.zip")
        site.yoked("restore", stored / "backup.zip", "--no-ledger")
        assert_same_trials(site, stored)
        person = returning(site, stored)
        person.go_on()  # its id must follow on from those restored
        name, backup = person.name, tmp_path / "while-serving.zip"
        site.yoked("backup", "--out", backup)
        person.fetch(person.link + "erase/")
        person.fetch(person.path, person.filled_form())

        # This machine has none of the site's files, and learns everything from the database.
        elsewhere = Site(tmp_path / "elsewhere", site.env["DATABASE_URL"])
        assert "in use (connected from 127.0.0.1)" in refusal(
            elsewhere, "restore", backup, "--replace"
        )
        site.kill(person.web)
        assert "--replace" in refusal(site, "restore", backup)
        assert "Erased 1 participant again" in elsewhere.yoked("restore", backup, "--replace")
        names = {each for (each,) in query(site, NAMES)}
        assert len(names) == 7 and name not in names
        assert len(list(elsewhere.folder.glob("replaced-*.zip"))) == 1

    back = Site(tmp_path / "back")
    back.yoked("restore", backup, "--no-ledger")
    back.yoked("backup", "--out", tmp_path / "again.zip")
    assert tables(tmp_path / "again.zip") == tables(backup)


def test_in_a_new_data_folder_the_erased_stay_erased_or_nothing_is_restored(upgraded, tmp_path):
    backups, away = tmp_path / "backups", tmp_path / "away.zip"
    site = Site(shutil.copytree(upgraded, tmp_path / "site"), YOKED_BACKUP_DIR=str(backups))
    site.yoked("prepare")
    site.yoked("backup", "--out", away)
    shutil.copy(away, backups / "daily.zip")
    site.yoked("shell", "-c", ERASE_ONE)
    remaining = query(site, NAMES)
    assert len(remaining) == 7

    new = Site(tmp_path / "new")
    new.yoked("prepare")  # which begins a ledger, but not that site's
    assert "There is no ledger" in refusal(new, "restore", away)
    assert query(new, NAMES) == []
    assert "Erased 1 participant again" in new.yoked("restore", backups / "daily.zip")
    assert query(new, NAMES) == remaining
    # That site may have erased others since, so what was copied from it does not count.
    assert "There is no ledger" in refusal(new, "restore", away, "--replace")
    new.yoked("restore", away, "--replace", "--ledger", site.folder / "erased.txt")
    assert query(new, NAMES) == remaining


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_what_is_not_ours_stays_and_a_failure_changes_nothing(database, backup, request, tmp_path):
    def repeat_a_reply(files):
        lines = files["tables/studies_reply.jsonl"].splitlines(keepends=True)
        files["tables/studies_reply.jsonl"] = b"".join([*lines[:-1], lines[0]])

    url = request.getfixturevalue("postgres").new_database() if database == "postgresql" else ""
    site = Site(tmp_path / "site", url)
    for statement in LAB:
        query(site, statement)
    site.yoked("restore", backup, "--no-ledger")
    query(site, "CREATE VIEW analysis_titles AS SELECT title FROM studies_study")
    query(site, "UPDATE studies_study SET title = 'Changed since'")
    names, replacing = query(site, NAMES), ("--replace", "--no-ledger")

    faulty = rewritten(backup, repeat_a_reply, tmp_path / "faulty.zip")
    assert "Nothing was restored or changed" in refusal(site, "restore", faulty, *replacing)
    assert query(site, "SELECT * FROM analysis_titles") == [("Changed since",)]
    assert query(site, NAMES) == names and not list(site.folder.glob(".*"))

    site.yoked("restore", backup, *replacing)
    assert query(site, "SELECT * FROM analysis_titles") == [("Simulated answers, for tests",)]
    assert query(site, LABS_ROWS) == [(7, "Ada", "kept")]

    query(site, "ALTER TABLE studies_study ADD COLUMN grant_number text")
    assert "studies_study.grant_number" in refusal(site, "restore", backup, *replacing)


def test_a_user_with_one_schema_mends_a_lost_table_unless_another_refers_to_ours(
    postgres, backup, tmp_path
):
    owner = Site(tmp_path / "owner", postgres.new_database())
    query(owner, "CREATE TABLE auth_user AS SELECT 'theirs' AS username")
    query(owner, "CREATE ROLE modest LOGIN; CREATE SCHEMA yoked AUTHORIZATION modest")
    url = owner.env["DATABASE_URL"].replace("yoked@", "modest@")
    site = Site(tmp_path / "site", f"{url}?options=-csearch_path%3Dyoked")
    site.yoked("restore", backup, "--no-ledger")
    query(site, "CREATE TABLE payments (who bigint REFERENCES studies_respondent)")
    query(site, "INSERT INTO payments SELECT min(id) FROM studies_respondent")
    query(site, "DROP TABLE studies_grade")

    restore = ("restore", backup, "--replace", "--no-ledger")
    assert "on table payments depends on" in refusal(site, *restore)
    assert len(query(site, "SELECT * FROM payments JOIN studies_respondent ON id = who")) == 1
    query(site, "DROP TABLE payments")
    site.yoked(*restore)
    assert_same_trials(site, FIRST)
    assert query(owner, "SELECT * FROM public.auth_user") == [("theirs",)]


COUNT = """
from studies.changes.counts import changes_to_studies
from studies.models import Study
print(changes_to_studies(Study.objects.values_list("pk", flat=True))["studies_trial"])
"""


def test_changes_are_counted_after_a_restore_and_in_a_schema_that_was_renamed(
    postgres, backup, tmp_path
):
    owner = Site(tmp_path / "owner", postgres.new_database())
    query(owner, "CREATE ROLE mover LOGIN; CREATE SCHEMA former AUTHORIZATION mover")
    url = owner.env["DATABASE_URL"].replace("yoked@", "mover@") + "?options=-csearch_path%3D"
    site = Site(tmp_path / "site", f"{url}former")
    site.yoked("restore", backup, "--no-ledger")
    site.yoked("prepare")
    before = int(site.yoked("shell", "--no-imports", "-c", COUNT))

    query(owner, 'ALTER SCHEMA former RENAME TO "Later"')
    site.env["DATABASE_URL"] = f"{url}%22Later%22"
    query(site, "UPDATE studies_trial SET done = done")
    query(owner, 'UPDATE "Later".studies_trial SET done = done')
    assert int(site.yoked("shell", "--no-imports", "-c", COUNT)) >= before + 2


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        (
            "CREATE TABLE django_migrations (id int, app text, name text, applied timestamptz);"
            "INSERT INTO django_migrations VALUES (1, 'contenttypes', '0001_initial', now());"
            "CREATE TABLE auth_user AS SELECT 'theirs' AS username",
            "Another Django site keeps its tables here",
        ),
        (
            "CREATE TABLE studies_reply AS SELECT 'theirs' AS username",
            "Yoked did not make studies_reply",
        ),
    ],
    ids=["another site", "a name that we need"],
)
def test_anothers_tables_are_neither_replaced_nor_adopted(statements, message, postgres, tmp_path):
    site = Site(tmp_path, postgres.new_database())
    query(site, statements)
    listing = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1"
    before = query(site, listing)
    assert message in refusal(site, "restore", OLD_BACKUP, "--replace", "--no-ledger")
    assert message in refusal(site, "prepare")
    assert query(site, listing) == before
    assert query(site, f"SELECT * FROM {before[0][0]}") == [("theirs",)]


@pytest.mark.parametrize("at", [0, 40_000], ids=["its header", "its middle"])
def test_a_damaged_sqlite_file_is_set_aside(at, backup, tmp_path):
    site, file = first_version_site(tmp_path), tmp_path / "yoked.sqlite3"
    with file.open("r+b") as opened:
        opened.seek(at)
        opened.write(b"\xff" * 20_000)
    damaged = file.read_bytes()
    assert "is damaged. Add --replace" in refusal(site, "restore", backup, "--no-ledger")
    site.yoked("restore", backup, "--replace", "--no-ledger")
    assert len(query(site, NAMES)) == 8
    assert [copy.read_bytes() for copy in tmp_path.glob("replaced-*.sqlite3")] == [damaged]


def test_sqlite_is_not_restored_while_a_server_or_any_program_has_it(upgraded, tmp_path):
    restore = ("restore", OLD_BACKUP, "--replace", "--no-ledger")
    with Site(shutil.copytree(upgraded, tmp_path, dirs_exist_ok=True)) as site:
        site.start("serve", "--port", free_port())
        wait_for(lambda: "Serving" in site.log.read_text())
        assert "The site is in use" in refusal(site, *restore)
    with closing(sqlite3.connect(tmp_path / "yoked.sqlite3")) as other:
        other.execute(NAMES).fetchall()
        assert "Another program has" in refusal(site, *restore)


def test_nothing_starts_during_a_restore_and_a_killed_one_changes_nothing(upgraded, tmp_path):
    with Site(shutil.copytree(upgraded, tmp_path, dirs_exist_ok=True)) as site:
        before = query(site, NAMES)
        restoring = site.start("restore", OLD_BACKUP, "--replace", "--no-ledger")
        wait_for(lambda: list(tmp_path.glob(".yoked.sqlite3.*.partial-wal")))
        restoring.send_signal(signal.SIGSTOP)
        assert "A restore is under way" in refusal(site, "prepare")
    assert query(site, NAMES) == before
    assert list(tmp_path.glob("*.partial"))
    site.yoked("prepare")
    assert not list(tmp_path.glob("*.partial*"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda files: files.pop("manifest.json"), "damaged, or is not a backup"),
        (lambda files: files.update({"tables/studies_reply.jsonl": b"[]\n"}), "damaged"),
        (
            lambda files: files.update(
                {"manifest.json": files["manifest.json"].replace(b"0001_initial", b"0099_later")}
            ),
            "Upgrade before restoring",
        ),
    ],
)
def test_a_faulty_backup_is_refused_before_anything_is_touched(
    command, tmp_path, change, message, django_assert_num_queries
):
    faulty = rewritten(OLD_BACKUP, change, tmp_path / "backup.zip")
    with django_assert_num_queries(0), pytest.raises(InputError, match=message):
        command("restore", faulty, "--replace")
