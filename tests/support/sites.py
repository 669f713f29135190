"""Installations that run as real processes."""

import sqlite3
from contextlib import closing

import psycopg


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
