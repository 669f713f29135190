"""What slows at a million simulated replies: a step, and the workspace's pages.

python -m benchmarks.growth
"""

import secrets
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psycopg

from benchmarks.clients import Browser, Participant
from benchmarks.servers import Site, free_port, postgres

REPLIES = 1_000_000
STUDY = "/admin/studies/study/1/"
PAGES = {
    "home": "/admin/",
    **{name: f"{STUDY}{name}/" for name in ("overview", "design", "people", "groups", "answers")},
    **{name: f"{STUDY}{name}/" for name in ("quality", "grading", "exports", "report")},
    "trials": f"{STUDY}answers/?cohort=1",
    "a trial": f"{STUDY}trials/1/",
}
AS_A_WORKER = """
from yoked.workflows import reports
options = reports.ReportOptions(Study.objects.get())
reports.page_of(options, reports.results_now(options))
"""


def seconds(work: Callable[[], object], times: int = 1) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return median(once() for _ in range(times))


def copy_first_person(database: str) -> int:
    """In SQL, until there are enough replies. Gives the number of people."""
    with psycopg.connect(database, autocommit=True) as db:
        each = db.execute("SELECT count(*) FROM studies_reply").fetchall()[0][0]
        people = -(-REPLIES // each)

        def copy(table: str, where: str, **changed: str) -> None:
            described = db.execute(f"SELECT * FROM {table} LIMIT 0").description or []
            names = [column.name for column in described]
            changed = {"id": "id + 1000 * n", **changed}
            values = ", ".join(changed.get(name, f'"{name}"') for name in names)
            db.execute(
                f"INSERT INTO {table} SELECT {values} "
                f"FROM generate_series(1, {people}) n, {table} WHERE {where} ORDER BY 1"
            )
            db.execute(f"SELECT setval('{table}_id_seq', (SELECT max(id) FROM {table}))")

        theirs = {"respondent_id": "respondent_id + 1000 * n"}
        copy("studies_respondent", "id = 1", name="'simulated-' || n")
        copy("participants_enrolment", "respondent_id = 1", **theirs)
        copy("studies_trial", "respondent_id = 1", **theirs)
        for table in ("studies_reply", "studies_grade"):
            copy(table, "trial_id < 1000", trial_id="trial_id + 1000 * n")
        db.execute("VACUUM ANALYZE")
        size = db.execute("SELECT pg_database_size(current_database())").fetchall()[0][0]
    print(f"{people:,} people, {people * each:,} replies, {size / 1e6:,.0f} MB")
    return int(people)


def finished(port: int, link: str) -> float:
    """The median seconds of a step, for someone who goes through the whole study."""
    person, times = Participant([port], link), []
    person.arrive()
    while not person.finished:
        times.append(seconds(person.go_on))
    return median(times)


def time_page(admin: Browser, name: str, path: str) -> None:
    first, later = (seconds(partial(admin.fetch, path), times) for times in (1, 3))
    assert admin.path == path
    print(f"  {name:13} {first:6.2f} s at first, then {later:6.2f} s", flush=True)


def pages(folder: Path) -> None:
    with postgres() as server:
        database, port = server.new_database(), free_port()
        # With a broker named, reports are left to a worker, as in production. None is started.
        with Site(folder, database, CELERY_BROKER_URL="memory://") as site:
            link, _ = site.open_study(), site.start_web(port)
            empty = finished(port, link)
            copy_first_person(database)
            site.yoked("prepare")  # makes the summaries that a worker would have made by now
            full = finished(port, link)
            print(f"A step: {1000 * empty:.1f} ms with no replies, {1000 * full:.1f} ms now")
            admin = Browser([port])
            admin.fetch("/admin/login/")
            password = site.env["DJANGO_SUPERUSER_PASSWORD"] = secrets.token_hex()
            site.yoked("createsuperuser", "--noinput", "--username=admin", "--email=")
            login = {"username": "admin", "password": password, "next": "/admin/"}
            admin.fetch(admin.path, login | {"csrfmiddlewaretoken": admin.cookies["csrftoken"]})
            for name, path in PAGES.items():
                time_page(admin, name, path)
            taken = seconds(partial(site.yoked, "shell", "-c", AS_A_WORKER))
            print(f"Analysing and storing the report: {taken:.1f} s")
            time_page(admin, "stored report", PAGES["report"])
            assert "file=scores.csv" in admin.page


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        pages(Path(scratch))
