"""Jobs in real processes: through an upgrade, and through a restart of PostgreSQL."""

import gzip
import subprocess
from collections import Counter

from benchmarks.servers import BIN, free_port, wait_for
from tests.model_runs.judging.conftest import lenient
from tests.released.test_stored_data import FIRST
from tests.support.chat_server import Gate, sensible
from tests.support.sites import Site, query, small_study

ACTIVE = "SELECT 1 FROM jobs_job WHERE state = 'active' AND kind IN ('model-run', 'judge')"


def run_model(model):
    return ("run-model", "study", "--provider", "mock", "--model", model)


def test_runs_and_a_judge_of_the_first_version_go_on_without_paying_twice(chat, tmp_path):
    """Each run needs 12 calls. When they were killed or stopped, the active one had 7, the paused
    one 5 and the stopped one 9, and the judge had 2 of its 4."""
    stored = gzip.decompress((FIRST / "jobs.sqlite3.gz").read_bytes())
    (tmp_path / "yoked.sqlite3").write_bytes(stored)
    chat.script = lambda request: (lenient if "VERDICT" in request.last else sensible)(request)
    with Site(tmp_path, YOKED_PROVIDER_MOCK_URL=chat.url) as site:
        site.start_web(free_port())
        wait_for(lambda: not query(site, ACTIVE))
        listed = site.yoked("runs", "study")
        assert "paused: paused" in listed and "Too long" in listed
        assert "active: done, 4 of 4 trials, 12 calls" in listed
        assert "12 calls" in site.yoked(*run_model("paused"))
        assert "12 calls" in site.yoked(*run_model("stopped"))
        assert query(site, "SELECT call_count FROM judging_appointment") == [(4,)]
    asked = Counter(request.body["model"] for request in chat.requests)
    assert asked == {"active": 5, "paused": 7, "stopped": 3, "arbiter": 2}


def test_a_command_and_a_worker_outlast_postgresql_within_the_cap(postgres, broker, chat, tmp_path):
    variables = {"CELERY_BROKER_URL": broker.url, "YOKED_PROVIDER_MOCK_URL": chat.url}
    options = "--input-price 0 --output-price 20000 --max-cost 6 --max-tokens 10 --concurrency 4"
    chat.script = gate = Gate(free=4)
    with Site(tmp_path / "site", postgres.new_database(), **variables) as site:
        small_study(site, 40)
        site.start("worker")
        command = subprocess.Popen(
            [BIN / "yoked", *run_model("m"), *options.split()],
            env=site.env,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        site.processes.append(command)
        wait_for(lambda: len(query(site, "SELECT 1 FROM model_runs_share")) == 2 and gate.held)
        postgres.crash()
        try:
            gate.open.set()
            assert any("The database does not answer" in line for line in command.stderr)
        finally:
            postgres.start()
        errors = command.communicate(timeout=120)[1]
        assert "cap of 6.00 is reached" in errors and "30 calls, 3,300 tokens, cost 6.00." in errors
        assert query(site, "SELECT count(*) FROM model_runs_call") == [(30,)]
    assert len({request.everything for request in chat.requests}) == len(chat.requests) == 30
