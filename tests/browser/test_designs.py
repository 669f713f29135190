"""The examples of designs, and items with images, for people in a browser and a scripted model."""

import base64
import json
import re
import zipfile

import pandas as pd
import pytest
from playwright.sync_api import expect

from items.models import ItemVersion
from studies.design import find_study
from studies.trial_table.stored import trial_table
from tests.browser.conftest import PHONE
from tests.browser.test_participant import press
from tests.items.files.test_media import FILES, TABLE, sound, zipped
from tests.support.builders import link_of
from tests.support.chat_server import perceiving
from tests.support.shared import shared_data

pytestmark = pytest.mark.usefixtures("no_pdfs")


def begin(new_page, slug, scripts=True):
    page = new_page(java_script_enabled=scripts, **PHONE)
    page.goto(link_of(find_study(slug), "adults"))
    page.get_by_label("I have read this").check()
    press(page)
    press(page, "Start")
    return page


@pytest.fixture
def analysed(command, chat, tmp_path):
    def run(slug, script):
        chat.script = script
        command("run-model", slug, "--provider", "mock", "--model", "m")
        command("analyze", slug, "--out", tmp_path / slug)
        scores = pd.read_csv(tmp_path / slug / "scores.csv").query("level == 'overall'")
        return scores.set_index(["cohort", "metric"]).estimate

    return run


def test_false_belief(command, new_page, analysed):
    command("load-study", "false-belief", "--open")
    page = begin(new_page, "false-belief")
    for _ in range(8):
        story = page.locator(".item").inner_text()
        place = re.search(r"to the (\w+), and" if "watches" in story else r"in the (\w+)\.", story)
        page.get_by_role("radio", name=place[1]).check()
        press(page)
        page.get_by_role("textbox").fill("90")
        press(page)

    def where_it_is(request):
        if "How confident" in request.last:
            return "70"
        place = re.search(r"moves the .*? to the (\w+)", request.last)[1]
        return "ANSWER: " + re.search(rf"(?m)^([AB])\. .* {place}$", request.last)[1]

    scores = analysed("false-belief", where_it_is)
    assert (scores["adults", "accuracy"], scores["m", "accuracy"]) == (1, 0.5)
    rows = trial_table(find_study("false-belief"))
    assert {row.answer_type for row in rows if row.cohort == "m"} == {"end"}
    cells = sorted((row.factor_belief, row.factor_cue) for row in rows if row.cohort == "adults")
    assert cells[::2] == cells[1::2] and len(set(cells)) == 4


def test_ratings(command, new_page, analysed):
    command("load-study", "word-senses", "--open")
    page = begin(new_page, "word-senses")
    for _ in range(12):
        expect(page.get_by_text(re.compile("two meanings of “[a-z]+”"))).to_be_visible()
        page.keyboard.press("0")
        press(page)
    analysed("word-senses", lambda request: "4")
    rows = trial_table(find_study("word-senses"))
    assert set(rows.lines(["cohort", "rating", "rating_scale"])) == {
        ("adults", 0, "0 to 4"),
        ("m", 4, "0 to 4"),
    }
    assert rows.values("factor_sense")[:12].count("same") == 6 and len(rows) == 12 + 16


@pytest.mark.parametrize("scripts", [True, False], ids=["with-scripts", "without-scripts"])
def test_advice(command, new_page, analysed, scripts):
    command("load-study", "advice", "--open")
    page = begin(new_page, "advice", scripts)
    for _ in range(2):
        page.get_by_role("textbox").first.fill("60")
        if scripts:
            expect(page.locator(".total")).to_have_text("Points left: 40")
        page.get_by_role("textbox").last.fill("40")
        press(page)
        advised = re.search(r"chose: \((.)\)", page.locator("main > .note").inner_text())[1]
        page.get_by_role("textbox").nth("ABCD".index(advised)).fill("100")
        press(page)
        page.get_by_role("radio", name="Fully").check()
        press(page)

    def follows_the_teacher(request):
        if "trust" in request.last:
            return "2"
        advice = re.search(r"teacher chose: \*\*\((.)\)", request.last)
        return f"POINTS: {advice[1]}=100" if advice else "POINTS: A=25, B=25, C=25, D=25"

    if scripts:
        assert analysed("advice", follows_the_teacher)["m", "accuracy"] == 0
    rows = trial_table(find_study("advice"))
    people = [row for row in rows if row.cohort == "adults"]
    assert [(row.second_answer == row.advice, row.outcome_trust) for row in people] == [
        (True, 7)
    ] * 2
    right = [row.factor_arm for row in rows if row.cohort == "m" and row.second_correct]
    assert right == (["teacher"] * 7 if scripts else [])


SLIDER = """slug = "colours"
cohorts = [{ name = "adults", seconds_per_question = 60 }]
blocks = [{ items = "colours", protocol = "vivid", file = "items.zip" }]
[[protocols]]
name = "vivid"
steps = [{ kind = "answer" }, { kind = "scale", text = "How vivid?", low = 0, high = 100, labels = { 0 = "Dull", 100 = "Glaring" } }]
"""  # noqa: E501


def test_a_page_waits_for_its_image_and_a_slider_has_no_start(command, new_page, tmp_path):
    (tmp_path / "items.zip").write_bytes(zipped(TABLE, **FILES))
    (tmp_path / "study.toml").write_text(SLIDER)
    command("load-study", tmp_path / "study.toml", "--open")
    page = begin(new_page, "colours")
    expect(page.locator("form[data-step]")).not_to_have_attribute("inert", "")
    assert page.locator("img").evaluate("image => image.naturalWidth") == 40
    page.get_by_role("textbox").fill("red")
    press(page)
    expect(page.get_by_role("textbox")).to_have_value("")
    page.get_by_role("slider").click()
    expect(page.get_by_role("textbox")).to_have_value("50")
    page.route("**/media/*", lambda route: route.abort())
    press(page)
    expect(page.locator("form[data-step]")).to_have_attribute("inert", "")
    page.unroute("**/media/*")
    expect(page.locator("form[data-step]")).not_to_have_attribute("inert", "")
    assert trial_table(find_study("colours")).values("rating") == [50]


def test_the_published_edge_images(command, new_page, analysed, tmp_path):
    """Their files' names are their keys."""
    with zipfile.ZipFile(shared_data("designs/edges_images.zip")) as archive:
        archive.extractall(tmp_path)
    keys = {path: re.sub("[0-9]", "", path.stem) for path in tmp_path.glob("edges/*.png")}
    options = sorted(set(keys.values()))
    items = (
        {
            "question": "What is it?",
            "options": options,
            "answer": key,
            "image": f"edges/{path.name}",
        }
        for path, key in keys.items()
    )
    (tmp_path / "items.jsonl").write_text("\n".join(map(json.dumps, items)))
    (tmp_path / "study.toml").write_text(
        'slug = "e"\ncohorts = [{ name = "adults" }]\n[[blocks]]\nitems = "edges"\n'
        'file = "items.jsonl"\nprotocol = "answer-only"\nitems_per_person = 3\n'
    )
    command("load-study", tmp_path / "study.toml", "--open")
    by_bytes = {path.read_bytes(): key for path, key in keys.items()}
    page = begin(new_page, "e")
    for _ in range(3):
        source = page.locator("img").evaluate("image => image.src")
        assert not re.search("|".join(options), page.locator(".item").inner_html())
        page.get_by_role("radio", name=by_bytes[page.request.get(source).body()]).check()
        press(page)

    def sees(request):
        image, text = request.body["messages"][1]["content"]
        key = by_bytes[base64.b64decode(image["image_url"]["url"].partition(",")[2])]
        return "ANSWER: " + re.search(rf"(?m)^([A-Z])\. {key}$", text["text"])[1]

    scores = analysed("e", perceiving(sees))
    assert (scores["adults", "accuracy"], scores["m", "accuracy"]) == (1, 1)
    assert len(trial_table(find_study("e"))) == 3 + 160


def test_a_brief_picture_is_seen_once(command, new_page, analysed, tmp_path):
    command("load-study", "outlines", "--open")
    keys = {v.stimulus.media[0]: v.item.external_id for v in ItemVersion.objects.all()}
    without_scripts = begin(new_page, "outlines", scripts=False)
    expect(without_scripts.get_by_text("needs JavaScript")).to_be_visible()
    expect(without_scripts.locator("img, form[data-step]").filter(visible=True)).to_have_count(0)

    page = begin(new_page, "outlines")
    form, picture = page.locator("form[data-step]"), page.locator("img")
    for reloads in (False, True):
        expect(page.get_by_role("button", name="Show the picture")).to_be_focused()
        expect(picture).to_be_hidden()
        expect(form).to_have_attribute("inert", "")
        name = keys[picture.get_attribute("src").removeprefix("media/")].split("-")[0]
        picture.evaluate(
            """image => new MutationObserver(() => (window.seen ??= []).push(
                getComputedStyle(image).visibility)).observe(image, {attributes: true})"""
        )
        page.keyboard.press("Enter")
        expect(page.get_by_text("The picture has been shown.")).to_be_visible()
        assert page.evaluate("seen.splice(0)") == ["visible"]
        expect(picture).to_have_count(0)
        if reloads:
            page.reload()
            expect(picture).to_have_count(0)
        page.get_by_role("radio", name=name).check()
        press(page)
        if reloads:  # as on another device
            page.evaluate("localStorage.clear()")
            page.reload()
        page.get_by_text("See the question again").click()
        expect(picture).to_have_count(0)
        page.get_by_role("textbox").fill("80")
        press(page)

    scores = analysed("outlines", perceiving(lambda r: "50" if "sure" in r.last else "ANSWER: A"))
    assert scores["adults", "accuracy"] == 1
    report = (tmp_path / "outlines/report.html").read_text()
    assert "saw the images of 27 items once, for 0.5 s; a model has no such limit" in report


def test_a_sound_is_played_only_as_often_as_its_item_allows(command, new_page, tmp_path):
    table = "question,answer,audio,max_plays\nWhat is it?,nothing,a.wav,2\n"
    (tmp_path / "items.zip").write_bytes(zipped(table, a_wav=sound()))
    (tmp_path / "study.toml").write_text(SLIDER)
    command("load-study", tmp_path / "study.toml", "--open")
    page = begin(new_page, "colours")
    play, left = page.get_by_role("button", name="Play the sound"), page.locator(".player output")
    expect(page.locator("form[data-step]")).to_have_attribute("inert", "")
    play.click()
    expect(page.locator("form[data-step]")).not_to_have_attribute("inert", "")
    assert page.locator("audio").evaluate("sound => sound.ended")
    page.reload()
    expect(left).to_have_text("1")
    play.click()
    expect(left).to_have_text("0")
    page.get_by_role("textbox").fill("nothing")
    press(page)
    page.get_by_text("See the question again").click()
    expect(play).to_be_disabled()
    assert trial_table(find_study("colours")).values("correct") == [True]
