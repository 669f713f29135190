"""Every participant's page, checked with axe-core on a screen 320 px wide."""

from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.test.signals import template_rendered
from django.utils import timezone

import participants
from items.spec import OWN_TEXT, Role
from participants.consent.documents import publish_consent, template_text
from participants.consent.invitations import invite
from participants.models import Enrolment
from participants.recruitment.models import BonusScheme
from studies.protocol.presets import PRESETS
from tests.browser.test_participant import begin, press
from tests.participants.recruitment import people
from tests.support.builders import choice_item, link_of, make_study, number_item, sums
from tests.support.rules import set_rules

NARROW = {"viewport": {"width": 320, "height": 640}}
RULES = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]
CLASS_AND_NAME = "all => all.map(each => each.className + each.querySelector('[name]').name)"
WIDE_TABLE = "| " + " | ".join(["Population"] * 6) + " |\n" + "|---" * 6 + "|\n" + "| 1 " * 6 + "|"


def check(page):
    page.wait_for_load_state()
    for details in page.locator("details:not([open]) > summary").all()[::-1]:
        details.click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 320, page.title()
    for scheme, rules in (("light", RULES), ("dark", ["color-contrast", "link-in-text-block"])):
        page.emulate_media(color_scheme=scheme)
        found = Axe().run(page, options={"runOnly": rules, "resultTypes": ["violations"]})
        assert not found.violations_count, f"{page.title()}, {scheme}: {found.generate_report()}"


def fill_in(page):
    for field in page.locator("form[data-keep] fieldset").all():
        if (box := field.locator("input[type=text], textarea")).count():
            box.fill("1")
        else:
            field.locator("input").first.check()


def test_every_kind_of_step(new_page):
    shown = {"hint": "Seine", "conditions": ("It is old.", "It is $x^2$."), "context": WIDE_TABLE}
    special = {"self-recognition": {"options": (OWN_TEXT, "Rome")}}
    items = [choice_item(name, protocol=name, **shown, **special.get(name, {})) for name in PRESETS]
    page, seen = new_page(**NARROW), set()
    begin(page, make_study([*items, number_item(protocol="attribution")]))
    while not page.locator(".code").count():
        fields = page.locator("fieldset, .opt-outs")
        kind = tuple(fields.evaluate_all(CLASS_AND_NAME))
        if kind not in seen:
            seen.add(kind)
            check(page)
        fill_in(page)
        press(page, "Continue" if kind else "Start")
    assert len(seen) >= 12


@pytest.fixture
def rendered():
    names = set()

    def note(template, **signal):
        names.add(template.name)

    template_rendered.connect(note)
    yield names
    template_rendered.disconnect(note)


def test_every_other_page(new_page, rendered):
    study = make_study([number_item(role=Role.PRACTICE), *sums(2)], "answer-only")
    rules = {"screening": "Pupil?\n+ Yes\n- No", "demographics": "Age?\n- 15\n- 16\nTown?"}
    rules |= {"practice_feedback": True, "sitting_size": 1, "seconds_per_question": 600}
    set_rules(study, minors=True, language="any", **rules)
    terms = {"quiz": "May you stop?\n+ I may\n- Never", "asks_publish": True, "asks_judge": True}
    publish_consent(study, template_text(), **terms)
    BonusScheme.objects.create(study=study, rule="accuracy", maximum=2, currency="GBP")
    (slip,) = invite(study.cohorts.get(), 1)
    page, link = new_page(**NARROW), link_of(study)

    def visit(address):
        page.goto(link + address)
        check(page)

    def go_on(button="Continue"):
        press(page, button)
        check(page)

    for address in ("?language=ja", "?language=ko", "nothing/", "?language=en"):
        visit(address)
    page.goto(link + "code/")
    page.get_by_role("textbox").fill("wrong")
    go_on()
    page.get_by_role("textbox").fill(slip.code)
    press(page)
    page.get_by_label("I have read this").check()
    page.get_by_label("Never").check()
    go_on()
    page.get_by_label("I may").check()
    go_on()

    page.goto(f"{link}code/#{slip.guardian_code}")
    page.get_by_label("I am this child's").check()
    check(page)
    go_on()
    visit("")
    for _ in ("screening", "demographics"):
        fill_in(page)
        go_on()
    press(page, "Start")
    for typed in ("not a number", "7"):
        page.get_by_role("textbox").fill(typed)
        go_on()
    press(page)
    Enrolment.objects.update(deadline=timezone.now().replace(year=2000))
    visit("")
    go_on()
    for address in ("you/", "leave/", "erase/", ""):
        visit(address)
    press(page)
    fill_in(page)
    go_on()
    people.on_prolific(study.cohorts.get())
    visit("")

    templates = Path(participants.__file__).parent.glob("templates/participants/*.html")
    assert {f"participants/{path.name}" for path in templates} <= rendered
