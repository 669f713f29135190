"""Store a small study with this version, in every form that a later one must open."""

import gzip
import json
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.clients import Participant
from benchmarks.servers import Site, free_port
from tests.support.chat_server import ChatServer

DESIGN = """
slug = "study"
title = "Simulated answers, for tests"
consent = {asks_publish = true}
plan = {margin = 0.1, min_items = 2}
bonus = {rule = "accuracy", maximum = 1.5, currency = "EUR"}
cohorts = [{name = "simulated people", demographics = "Age?\\n- young\\n- old"}]

[[blocks]]
items = "quiz"
may_republish = true
item = [
    {id = "sum", question = "What is 9 + 9?", answer = "18", dimension = "numbers"},
    {id = "city", question = "フランスの首都は?", options = ["Rome", "Paris"], answer = "B"},
    {id = "sea", question = "Which ocean is the largest?", answer = "Pacific"},
]
"""
IMPORTED = """respondent,kind,cohort,item,answer,correct,origin
=old,model,old,sum,"한국어\n🙂",0,simulated
"""


def fill(site, provider):
    (site.folder / "study.toml").write_text(DESIGN, encoding="utf-8")
    (site.folder / "old.csv").write_text(IMPORTED, encoding="utf-8")
    printed = site.yoked("load-study", site.folder / "study.toml", "--open")
    link, port = "/join/" + printed.partition("/join/")[2].split()[0], free_port()
    web = site.start_web(port)
    people = [Participant([port], link, seed) for seed in range(6)]
    for number, person in enumerate(people):
        person.arrive()
        while not person.finished and (number or len(person.acknowledged) < 4):
            person.go_on()
    site.kill(web)
    site.env["YOKED_PROVIDER_MOCK_URL"] = provider
    site.yoked("run-model", "study", "--provider", "mock", "--model", "simulated model")
    site.yoked("import-results", site.folder / "old.csv", "--study", "study")
    site.yoked("analysis-plan", "study", "--freeze")
    return {"link": link, "unfinished": people[0].cookies["yoked_place"]}


def main():
    out, chat = Path(__file__).with_name(version("yoked")), ChatServer()
    out.mkdir()
    with TemporaryDirectory() as folder, Site(Path(folder)) as site:
        (out / "participant.json").write_text(json.dumps(fill(site, chat.url)) + "\n")
        site.yoked("export", "study", "--all", "--out", out / "trials.csv")
        site.yoked("export", "study", "--format", "release", "--out", out / "release.zip")
        site.yoked("dump-study", "study", "--out", out / "study.toml")
        with closing(sqlite3.connect(site.folder / "yoked.sqlite3")) as database:
            database.executescript(f"VACUUM INTO '{folder}/copy'")
        site.yoked("backup", "--out", out / "backup.zip")
        (out / "yoked.sqlite3.gz").write_bytes(gzip.compress(Path(folder, "copy").read_bytes()))
    chat.stop()


if __name__ == "__main__":
    main()
