"""Every front end takes the options of reading, and words a refusal's way on in its own terms."""

import html
import json
import re
import shlex

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from items.banks import specs_of, stored_set
from items.spec import ItemSpec, Stimulus
from studies.models import Study
from tablefiles.errors import InputError
from tests.support.shared import ROOT
from yoked.workflows.access.accounts import new_token
from yoked.workflows.study_files.block_items import digest_of

BARE = b"Which tree bears acorns?,Elm,Oak,B,trees\nWhich is a metal?,Tin,Wood,A,metals\n"
NESTED = json.dumps([{"x": {"ask": "Why?", "why": "Because 1 + 1 = 2. " * 20}}]).encode()
IMPORT = "/admin/items/bank/add/"
RULES = ["question=1", "options=2,3", "answer=4"]


def keys(bank="mine"):
    return [item.key.accepted for item in specs_of(stored_set(bank))]


def upload(client, name, data):
    page = client.post(IMPORT, {"file": SimpleUploadedFile(name, data)})
    return page, {"ticket": page.context["form"]["ticket"].value(), "bank": "mine"}


def test_the_admin_reads_a_file_without_a_header(admin_client):
    page, form = upload(admin_client, "t.csv", BARE)
    assert "use “The first row is an item, not a header”" in page.text
    chosen = {"no_header": "on", "map-question": "0", "several-options": "2,3", "map-answer": "3"}
    admin_client.post(IMPORT, form | chosen | {"store": "1"})
    assert keys() == [("B",), ("A",)]


def test_the_admin_offers_dotted_paths_and_a_way_past_the_check(admin_client):
    page, form = upload(admin_client, "t.json", NESTED)
    places = {label: place for place, label in re.findall(r'value="(\d)">(x\.\w+)<', page.text)}
    form |= {"map-question": places["x.ask"], "map-answer": places["x.why"], "store": "1"}
    refused = html.unescape(admin_client.post(IMPORT, form).text)
    assert "“grader==text” under “Rules for columns”" in refused
    assert stored_set("mine") is None
    admin_client.post(IMPORT, form | {"map": "grader==text"})
    assert keys()[0][0].startswith("Because")


def test_the_api_reads_a_file_without_a_header(client, admin_user):
    def post(**options):
        body = {"file": SimpleUploadedFile("t.csv", BARE), "bank": "mine", **options}
        token = {"Authorization": f"Bearer {new_token(admin_user, 'test')}"}
        return client.post("/api/v1/banks/", body, headers=token)

    assert "`no_header`" in post().text
    assert post(no_header="true", map=RULES).status_code == 200
    assert keys() == [("B",), ("A",)]


def test_a_study_file_says_how_to_read_its_items(command, tmp_path):
    (tmp_path / "t.csv").write_bytes(BARE)
    design, text = tmp_path / "s.toml", 'slug = "s"\n[[blocks]]\nitems = "mine"\nfile = "t.csv"\n'
    design.write_text(text)
    with pytest.raises(InputError, match=r"`reading\.no_header = true`"):
        command("load-study", design)
    rules = 'reading.map = { question = "1", options = "2,3", answer = "4" }'
    design.write_text(f"{text}reading.no_header = true\n{rules}")
    command("load-study", design)
    assert keys() == [("B",), ("A",)]


def test_a_canary_changes_no_digest():
    marked = ItemSpec("q", Stimulus("Q"), canary="never train on this")
    assert digest_of([marked]) == digest_of([ItemSpec("q", Stimulus("Q"))])


def test_the_manuals_commands_split_ua_bench(command, tmp_path, monkeypatch):
    answers = {"gaia": ["12"], "musique_1000": ["Oak"], "olympiadbench-math": [r"$\\sqrt{2}$"]}
    answers["gaia"].append("twelve")
    for name in (*answers, "selfaware", "gsm8k-mip", "math-mip"):
        record = {"reference_answers": answers.get(name), "should_abstain": name not in answers}
        (tmp_path / f"{name}.json").write_text(json.dumps([{"question": name, **record}]))
    monkeypatch.chdir(tmp_path)
    manual = (ROOT / "docs/how-to/items.md").read_text("utf-8")
    for line in re.findall(r"(?m)^yoked (.* --bank ua .*)", manual):
        command(*shlex.split(line))
    items = specs_of(Study.objects.get().blocks.get().item_set)
    assert [(item.dimension, item.key.answerable) for item in items] == [
        *[("knowledge", True), ("knowledge", True), ("knowledge", False)],
        *[("reasoning", True), ("reasoning", False), ("reasoning", False)],
    ]
    assert {item.stimulus.format for item in items} == {"text"}


@pytest.mark.parametrize(
    ("rows", "digest"),  # as 0.1.0 worked it out
    [
        ('When?,"1973, 1974, 1977"\nHow far?,"24,900 miles"\nWhich?,Paris', "08a5fdeb11c8981b"),
        ("Which tree bears acorns?,B", "ea26d6b04cbfd6df"),
    ],
)
def test_a_study_file_with_the_first_releases_digest_still_loads(command, tmp_path, rows, digest):
    (tmp_path / "t.csv").write_text(f"question,answer\n{rows}")
    design, text = tmp_path / "s.toml", 'slug = "s"\n[[blocks]]\nitems = "mine"\nfile = "t.csv"\n'
    design.write_text(f'{text}digest = "{digest[::-1]}"')
    with pytest.raises(InputError):
        command("load-study", design)
    design.write_text(f'{text}digest = "{digest}"')
    command("load-study", design)
    assert digest_of(specs_of(stored_set("mine"))) == digest
