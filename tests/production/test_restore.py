"""A restore never destroys, and never brings back the erased."""

import zipfile

import pytest

from benchmarks.servers import Site
from items.errors import InputError
from tests.production.conftest import query
from tests.production.test_stored_data import FIRST, assert_same_trials, every_version, returning


def tables(backup):
    with zipfile.ZipFile(backup) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name.endswith("jsonl")}


@every_version
def test_its_sqlite_backup_moves_to_postgresql_and_an_erasure_outlasts_it(
    stored, postgres, tmp_path
):
    with Site(tmp_path / "site", postgres.new_database()) as site:
        site.yoked("restore", stored / "backup.zip")
        assert_same_trials(site, stored)
        person = returning(site, stored)
        person.go_on()  # its id must follow on from those restored
        name, backup = person.name, tmp_path / "while-serving.zip"
        site.yoked("backup", "--out", backup)
        person.fetch(person.link + "erase/")
        person.fetch(person.path, person.filled_form())
        site.kill(person.web)

        assert "--replace" in site.run("restore", backup).stderr
        assert "Erased 1 participant(s) again" in site.yoked("restore", backup, "--replace")
        names = {each for (each,) in query(site, "SELECT name FROM studies_respondent")}
        assert len(names) == 7 and name not in names
        assert len(list(site.folder.glob("replaced-*.zip"))) == 1

    back = Site(tmp_path / "back")
    assert "There is no ledger" in back.run("restore", backup).stderr
    back.yoked("backup", "--out", tmp_path / "again.zip")
    assert tables(tmp_path / "again.zip") == tables(backup)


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
    with zipfile.ZipFile(FIRST / "backup.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    change(files)
    with zipfile.ZipFile(tmp_path / "backup.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    with django_assert_num_queries(0), pytest.raises(InputError, match=message):
        command("restore", tmp_path / "backup.zip", "--replace")
