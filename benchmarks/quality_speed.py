"""Review quality at a million simulated replies, against another checkout in the same run.

    python -m benchmarks.quality_speed OTHER_CHECKOUT

Each checkout, with its own .venv, serves the page from its own copy of one PostgreSQL database.
The times are processor time, the database's included. The two must give the same measures.
The database is the other checkout's, and `prepare` upgrades it as each start of a server does.
"""

import argparse
import csv
import io
import json
import subprocess
import time
from pathlib import Path
from statistics import median
from subprocess import PIPE
from tempfile import TemporaryDirectory

import psycopg

from benchmarks.growth import copy_first_person, finished
from benchmarks.servers import (
    STUDY,
    Postgres,
    Site,
    cpu_seconds,
    free_port,
    listening,
    postgres,
    wait_for,
)

ROUNDS = 3
REVIEW = """
import json, sys, time
from django.contrib.auth.models import User
from django.test import Client
client = Client(headers={"Host": "localhost"})
client.force_login(User.objects.get_or_create(username="a", is_staff=True, is_superuser=True)[0])
print(client.get("/admin/").status_code, flush=True)  # loads the views, and reads no reply
for query in sys.stdin:
    start = time.process_time()
    page = client.get("/admin/studies/study/1/quality/" + query.strip())
    assert page.status_code == 200
    print(json.dumps([time.process_time() - start, page.content.decode()]), flush=True)
"""
# Every fiftieth person races, and people differ in pace and in how often they are right.
VARY = """
UPDATE studies_reply SET client_ms =
  300 + abs(hashint8(id)) % (CASE WHEN trial_id / 1000 % 50 = 0 THEN 2000 ELSE 20000 END);
UPDATE studies_grade SET correct = abs(hashint8(id)) % 100 < 25 + trial_id / 1000 % 70
  WHERE correct IS NOT NULL;
UPDATE studies_reply SET value = chr(65 + abs(hashint8(id)) % 4) WHERE measure = 'answer';
INSERT INTO studies_cohort (study_id, uuid, name, kind, simulated, imported)
  VALUES (1, gen_random_uuid(), 'simulated model', 'model', true, false);
UPDATE studies_respondent SET cohort_id = 2 WHERE id = 40001;
"""
DISCLOSE = """
UPDATE participants_consentdocument SET records_events = true, records_signs = true;
INSERT INTO participants_consent (enrolment_id, document_id, role, language, given_at)
  SELECT id, 1, 'self', 'en', now() FROM participants_enrolment WHERE id > 1;
ANALYZE participants_consent;
"""


class Checkout:
    def __init__(self, root: Path, folder: Path, database: str) -> None:
        self.root, self.env = root, Site(folder, database).env

    def start(self, *arguments: object) -> "subprocess.Popen[str]":
        command = [str(each) for each in (self.root / ".venv/bin/python", "manage.py", *arguments)]
        return subprocess.Popen(
            command, stdin=PIPE, stdout=PIPE, cwd=self.root, env=self.env, text=True
        )

    def start_reviewing(self) -> None:
        began = time.monotonic()
        self.start("prepare").communicate()
        print(f"`prepare` took {time.monotonic() - began:.1f} s in {self.root}")
        self.process = self.start("shell", "-v0", "-c", REVIEW)
        self._line()

    def measures(self) -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(self._open("?csv")[1])))

    def review(self, server: Postgres) -> tuple[float, float]:
        """Yoked's seconds, and the database's."""
        before = cpu_seconds(server.pid)
        return self._open("")[0], cpu_seconds(server.pid) - before

    def _open(self, query: str) -> tuple[float, str]:
        print(query, file=self.process.stdin, flush=True)
        seconds, page = json.loads(self._line())
        return seconds, page

    def _line(self) -> str:
        assert self.process.stdout
        return self.process.stdout.readline()


def fill(other: Checkout, folder: Path, database: str) -> None:
    """By the other checkout, which may be the older."""
    design = folder / "study.toml"
    design.write_text(STUDY.format(items="awareness-153", file="", more=""))
    printed, _ = other.start("load_study", design, "--open").communicate()
    web = other.start("serve", "--port", port := free_port())
    try:
        wait_for(lambda: listening(port))
        finished(port, "/join/" + printed.partition("/join/")[2].split()[0])
    finally:
        web.terminate()
        web.wait()
    copy_first_person(database)
    with psycopg.connect(database, autocommit=True) as db:
        db.execute(VARY)
        db.execute("VACUUM FULL studies_reply, studies_grade")
        db.execute("VACUUM ANALYZE")


def compare(other: Checkout, this: Checkout, server: Postgres) -> None:
    ratios = []
    for _ in range(ROUNDS):
        slow, fast = other.review(server), this.review(server)
        ratios.append(sum(slow) / sum(fast))
        print("  Yoked + database: {:.2f} + {:.2f} s, now {:.2f} + {:.2f} s".format(*slow, *fast))
    print(f"  {median(ratios):.1f} times as fast, and {ratios[0]:.1f} in the first round")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    root = parser.parse_args().other.resolve()
    with TemporaryDirectory() as scratch, postgres() as server:
        folder, database = Path(scratch), server.new_database()
        other = Checkout(root, folder, database)
        fill(other, folder, database)
        with psycopg.connect(server.url(), autocommit=True) as db:
            db.execute(f"CREATE DATABASE copy TEMPLATE {database.rpartition('/')[2]}")
        this = Checkout(Path(__file__).parents[1], folder, server.url("copy"))
        other.start_reviewing()
        this.start_reviewing()
        compare(other, this, server)
        then, now = other.measures(), this.measures()
        if [{name: row[name] for name in then[0]} for row in now] != then:
            raise SystemExit("The two checkouts give different measures.")
        print(f"The same measures for {len(now):,} people")
        print("When this checkout also tests everyone's errors against a model's")
        with psycopg.connect(server.url("copy"), autocommit=True) as db:
            db.execute(DISCLOSE)
        compare(other, this, server)
        for checkout in (other, this):
            checkout.process.communicate()


if __name__ == "__main__":
    main()
