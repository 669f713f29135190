"""The report and the pages behind it, as a browser shows them."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from analysis.report.document import StudyFacts
from analysis.report.page import Report
from analysis.results import analyse
from tests.analysis.made_up import battery
from tests.browser.test_accessibility import RULES
from tests.support.answering import model, person
from tests.support.builders import make_study, number_item

SCREEN = {"width": 1280, "height": 800}
UNFOLD = "document.querySelectorAll('details:not(.menu, .account)').forEach(d => d.open = true)"


def check(page):
    """Wide and light, and then on a phone in the dark."""
    page.wait_for_load_state()
    for width, scheme, rules in ((1280, "light", RULES), (390, "dark", ["color-contrast"])):
        page.set_viewport_size(SCREEN | {"width": width})
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, page.title()
        found = Axe().run(page, options={"runOnly": rules, "resultTypes": ["violations"]})
        assert not found.violations_count, f"{page.title()}, {scheme}: {found.generate_report()}"
    page.set_viewport_size(SCREEN)


def test_the_file_answers_on_its_first_screen_and_prints_what_is_folded(browser):
    results = analyse(battery(n_people=5, n_models=4))
    page = browser.new_page(viewport=SCREEN)
    page.set_content(Report(results, StudyFacts("A study", "study")).html(str))
    for part in page.locator("#overview :is(figure, .answer)").all():
        expect(part).to_be_in_viewport(ratio=1)
    assert len(page.inner_text("body").split()) <= 1200
    check(page)
    method = page.locator(".paste")
    assert not method.evaluate("part => part.checkVisibility()")
    page.emulate_media(media="print")
    assert method.evaluate("part => part.checkVisibility()")
    page.close()


@pytest.mark.django_db(transaction=True)
def test_a_reader_chooses_and_goes_down_to_a_transcript(admin_page, command, chat):
    page = admin_page
    items = [
        number_item(f"q{n}", f"What is {n} + 1?", str(n + 1), dimension="ab"[n % 2])
        for n in range(8)
    ]
    study = make_study(items, "answer-only")
    for who in range(5):
        person(study, f"p{who}", **{f"q{n}": str(n + ((n + who) % 3 > 0)) for n in range(8)})
    model(study, "other", **{f"q{n}": str(n + 1) for n in range(8)})
    command("run-model", "study", "--provider", "mock", "--model", "asked")
    page.goto(f"/admin/studies/study/{study.pk}/report/")
    page.evaluate(UNFOLD)
    check(page)

    page.get_by_text("Models: all").click()
    page.get_by_role("button", name="None").click()
    page.get_by_role("checkbox", name="asked").check()
    page.get_by_role("button", name="Show these").click()
    expect(page.get_by_text("This shows 1 of 2 models")).to_be_visible()
    assert page.url.endswith("/report/?model=asked")
    page.get_by_role("navigation", name="Look inside").get_by_text("B", exact=True).click()
    page.get_by_role("link", name="q1").click()
    expect(page.get_by_role("heading", name="Answers to q1")).to_be_visible()
    check(page)
    page.get_by_role("link", name="asked", exact=True).click()
    expect(page.get_by_role("heading", name="Transcript: answer")).to_be_visible()
    check(page)
    for address in ("answers/", "answers/?status=unparsed", "report-options/"):
        page.goto(f"/admin/studies/study/{study.pk}/{address}")
        check(page)
