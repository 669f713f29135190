"""Real processes, started through the container's entry script, on a PostgreSQL of their own."""

import sqlite3
from contextlib import closing

import psycopg
import pytest

from benchmarks import servers


@pytest.fixture(scope="package")
def postgres():
    if not servers.postgres_programs():
        pytest.skip("these tests need PostgreSQL's server programs, and there are none")
    with servers.postgres() as server:
        yield server


def query(site, sql):
    url = site.env["DATABASE_URL"]
    if url:
        with psycopg.connect(url, autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else []
    with (
        closing(sqlite3.connect(site.folder / "yoked.sqlite3", timeout=60)) as connection,
        connection,
    ):
        return connection.execute(sql).fetchall()


def small_study(site, items, places=None):
    lines = (f"sum-{n},What is {n} + 1?,{n + 1}\n" for n in range(items))
    (site.folder / "sums.csv").write_text("id,question,answer\n" + "".join(lines))
    return site.open_study("sums", places, "sums.csv")
