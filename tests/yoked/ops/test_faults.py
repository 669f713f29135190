"""People answer while things break. What was acknowledged must be stored, and stored once."""

import resource
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import pytest

from benchmarks.clients import Failed, Participant
from benchmarks.servers import family_of, free_port, wait_for
from tests.support.sites import Site, query, small_study

ITEMS = 16
REPLIES = """
SELECT who.name, trial.position, reply.measure, reply.raw FROM studies_reply reply
JOIN studies_trial trial ON trial.id = reply.trial_id
JOIN studies_respondent who ON who.id = trial.respondent_id
"""
FULL_DISK = """
CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  RAISE 'No space left on device' USING ERRCODE = 'disk_full', DETAIL = 'Row: PRIVATE';
END $$;
CREATE TRIGGER full_disk BEFORE UPDATE ON studies_trial EXECUTE FUNCTION full_disk()
"""


class Crowd:
    """Answers up to `allowed` steps each, retrying as the page's script does."""

    def __init__(self, site, ports, link, number):
        self.site, self.allowed, self.failures, self.stop = site, 0, 0, Event()
        self.people = [Participant(ports, link, n, scripts=n % 3 > 0) for n in range(number)]

    def take_part(self, person):
        while not (self.stop.is_set() or person.finished or "is full" in person.page):
            try:
                if not person.page:
                    person.arrive()
                elif len(person.acknowledged) < self.allowed:
                    person.go_on()
                else:
                    time.sleep(0.02)
            except Failed:
                self.failures += 1
                time.sleep(0.1)
        person.close()

    @property
    def joined(self):
        return [person for person in self.people if person.name]

    def reach(self, steps):
        self.allowed = max(self.allowed, steps)
        wait_for(lambda: self.joined and all(len(p.acknowledged) >= steps for p in self.joined), 60)

    @contextmanager
    def fault(self, at, until):
        """Begins with steps under way, and lasts until some have failed."""

        def some_failed():
            self.allowed = until
            wait_for(lambda: self.failures > before + 5, 60)

        self.allowed = until - 1  # so that a step is left, however long the fault takes to begin
        wait_for(lambda: any(len(person.acknowledged) >= at for person in self.people), 60)
        before = self.failures
        yield some_failed
        self.reach(until)

    def check(self):
        acknowledged = [
            (person.name, *step, raw)
            for person in self.joined
            for step, raw in person.acknowledged.items()
        ]
        assert sorted(query(self.site, REPLIES)) == sorted(acknowledged)
        assert len(acknowledged) == len(self.joined) * ITEMS * 3
        assert all(person.finished for person in self.joined)
        counts = "SELECT count(*), count(DISTINCT trial_id) FROM studies_grade"
        assert query(self.site, counts) == [(len(self.joined) * ITEMS,) * 2]


@contextmanager
def answering(*arguments):
    crowd = Crowd(*arguments)
    with ThreadPoolExecutor(len(crowd.people)) as threads:
        running = [threads.submit(crowd.take_part, person) for person in crowd.people]
        try:
            yield crowd
            wait_for(lambda: all(each.done() for each in running), 60)
        finally:
            crowd.stop.set()
            for each in running:
                each.result()
    crowd.check()


def test_two_web_processes_on_postgresql_through_every_fault(postgres, broker, tmp_path):
    backups, ports = tmp_path / "backups", [free_port(), free_port()]
    variables = {"CELERY_BROKER_URL": broker.url, "YOKED_BACKUP_DIR": str(backups)}
    with Site(tmp_path / "site", postgres.new_database(), **variables) as site:
        link = small_study(site, ITEMS, places=6)
        with ThreadPoolExecutor() as threads:
            first, _ = threads.map(site.start_web, ports)
        site.start("worker"), site.start("beat")
        with answering(site, ports, link, 9) as crowd:
            crowd.reach(3)
            wait_for(lambda: all(each.name or "is full" in each.page for each in crowd.people))
            assert sum("is full" in each.page for each in crowd.people) == 3
            assert (len(crowd.joined), crowd.failures) == (6, 0)
            wait_for(lambda: list(backups.glob("daily-*.zip")))

            broker.kill()
            crowd.reach(9)
            assert crowd.failures == 0
            with crowd.fault(11, 20) as some_failed:
                site.kill(first)
                survivor, ports[1] = ports[1], ports[0]  # or by chance no step might fail
                some_failed()
                ports[1] = survivor
                crowd.reach(20)
                site.start_web(ports[0])
            with crowd.fault(22, 3 * ITEMS - 1) as some_failed:
                postgres.crash()
                some_failed()
                with pytest.raises(Failed, match="503"):
                    Participant(ports, link).fetch("/ready")
                postgres.start()

            query(site, FULL_DISK)  # after the last reply is inserted, before it is committed
            with crowd.fault(0, 3 * ITEMS) as some_failed:
                some_failed()
                with pytest.raises(Failed, match="503"):
                    Participant(ports, link).fetch("/ready")
                for person in crowd.joined:
                    again = Participant(ports, link)
                    again.cookies = dict(person.cookies)
                    again.arrive()
                    assert not (person.finished or again.finished)
                query(site, "DROP TRIGGER full_disk ON studies_trial")
        log = site.log.read_text()
        private = ["PRIVATE", link, *(each for p in crowd.joined for each in p.cookies.values())]
        assert "No space left on device" in log
        assert [each for each in private if len(each) > 2 and each in log] == []


def test_sqlite_through_a_kill_a_full_disk_and_a_backup(tmp_path):
    with Site(tmp_path / "site") as site:
        link, port = small_study(site, ITEMS), free_port()
        web = site.start_web(port)
        with answering(site, [port], link, 4) as crowd:
            with crowd.fault(3, 12) as some_failed:
                site.kill(web)
                some_failed()
                web = site.start_web(port)
            with crowd.fault(14, 24) as some_failed:
                worker, unlimited = family_of(web.pid)[-1], resource.RLIM_INFINITY
                resource.prlimit(worker, resource.RLIMIT_FSIZE, (0, unlimited))
                some_failed()
                with pytest.raises(Failed, match="503"):
                    Participant([port], link).fetch("/ready")
                resource.prlimit(worker, resource.RLIMIT_FSIZE, (unlimited, unlimited))
            failures, crowd.allowed = crowd.failures, 3 * ITEMS
            site.yoked("backup", "--out", tmp_path / "backup.zip")
        assert crowd.failures == failures
        copy = Site(tmp_path / "copy")
        copy.yoked("restore", tmp_path / "backup.zip", "--ledger", site.folder / "erased.txt")
        restored = set(query(copy, REPLIES))
        assert len(restored) >= 4 * 24 and restored <= set(query(site, REPLIES))
