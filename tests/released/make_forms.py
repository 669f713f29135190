"""Store a study on each built-in form and one of every preset, with made-up answers."""

import gzip
import random
import re
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.clients import Participant
from benchmarks.servers import Site, free_port
from studies.protocol.presets import PRESETS
from tests.support.chat_server import ChatServer

FORMS = {
    "subset": ("awareness-153", "confidence-keep"),
    "full": ("awareness-full-n500", "answer-only"),
    "uncertainty": ("awareness-uncertainty", "attribution"),
    "arithmetic": ("awareness-arithmetic", "attribution"),
    "hints": ("awareness-hints", "prospective"),
}
HEAD = """
slug = "{slug}"
title = "Simulated answers, for tests"
seed = 1
cohorts = [{{name = "simulated people"}}]
"""
ITEMS = """id,question,A,B,answer,hint
sum,What is 9 + 9?,,,{key},It is even.
city,Which is in France?,Rome,Paris,B,It is on the Seine.
"""


def made_up_reply(request):
    """In whichever form the step's last line asks for, and now and then in none."""
    draw, asked = random.Random(request.everything), request.last.splitlines()[-1]
    if draw.random() < 0.05:
        return "Hard to say."
    if "<confidence>" in request.last:
        return "<think>So.</think><answer>18</answer><analysis>No.</analysis><confidence>0.7</confidence>"  # noqa: E501
    if "How confident" in request.last:
        return str(draw.randrange(101))
    words = [word for word in re.findall(r"\b[A-Z][A-Z_ ]+[A-Z]\b", asked) if word != "ANSWER"]
    answer = draw.choice("AB" if "\nB. " in request.everything else ["1", "18", "2"])
    if "ANSWER:" in request.last:
        return f"ANSWER: {draw.choice([answer, answer, *words])}"
    return draw.choice(words or ["2"])


def designs(folder):
    for slug, (items, protocol) in FORMS.items():
        yield slug, f'blocks = [{{items = "{items}", protocol = "{protocol}"}}]'
    (folder / "two.csv").write_text(ITEMS.format(key=17))
    names = [name for name in PRESETS if name != "self-recognition"]  # the subset has that one
    blocks = (f'{{items = "two", file = "two.csv", protocol = "{name}"}}' for name in names)
    yield "presets", f"blocks = [{', '.join(blocks)}]"


def answer(port, link, seed, steps):
    person = Participant([port], link, seed)
    person.arrive()
    for _ in range(steps):
        if not person.finished:
            try:
                person.go_on()
            except AssertionError:  # a random value that the field refuses
                person.arrive()


def fill(site, provider):
    site.env["YOKED_PROVIDER_MOCK_URL"] = provider
    site.yoked("build-battery", "awareness-full", "--size", 500)
    port, slugs = free_port(), []
    web = site.start_web(port)
    for slug, blocks in designs(site.folder):
        (site.folder / "study.toml").write_text(HEAD.format(slug=slug) + blocks)
        printed = site.yoked("load-study", site.folder / "study.toml", "--open")
        for seed in range(2):
            answer(port, "/join/" + printed.partition("/join/")[2].split()[0], seed, 90)
        site.yoked("run-model", slug, "--provider", "mock", "--model", "simulated model")
        slugs.append(slug)
    site.kill(web)
    (site.folder / "two.csv").write_text(ITEMS.format(key=18))
    site.yoked("import-items", site.folder / "two.csv", "--bank", "two")
    return slugs


def main():
    out, chat = Path(__file__).with_name(version("yoked")) / "forms", ChatServer()
    out.mkdir()
    chat.script = made_up_reply
    with TemporaryDirectory() as folder, Site(Path(folder)) as site:
        for slug in fill(site, chat.url):
            site.yoked("export", slug, "--all", "--out", out / f"{slug}.csv")
            site.yoked("export", slug, "--format", "release", "--out", out / f"{slug}.zip")
            site.yoked("dump-study", slug, "--out", out / f"{slug}.toml")
        with closing(sqlite3.connect(site.folder / "yoked.sqlite3")) as database:
            database.executescript(f"VACUUM INTO '{folder}/copy'")
        site.yoked("backup", "--out", out / "backup.zip")
        (out / "yoked.sqlite3.gz").write_bytes(gzip.compress(Path(folder, "copy").read_bytes()))
        site.yoked("create-study", "whole", "--bank", "awareness-full", "--protocol", "answer-only")
        site.yoked("dump-study", "whole", "--out", out / "whole.toml")
    chat.stop()


if __name__ == "__main__":
    main()
