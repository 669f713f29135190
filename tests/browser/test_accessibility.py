"""Every page of participants and of the workspace, checked with axe-core, 320 px wide."""

from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import reverse
from django.utils import timezone
from jinja2 import Environment

import participants
from items.banks import store_items
from items.spec import OWN_TEXT, Role
from participants.consent.documents import publish_consent, template_text
from participants.consent.invitations import invite
from participants.models import Enrolment
from participants.pages import step_form
from participants.recruitment.models import BonusScheme
from studies.models import Study
from studies.protocol.presets import PRESETS
from tests.browser.test_participant import begin, press
from tests.model_runs.variants.variant_writer import build_variants
from tests.participants.recruitment import people
from tests.support.builders import choice_item, link_of, make_study, number_item, sums, text_item
from tests.support.person import Person
from tests.support.rules import set_rules
from tests.support.workspace import walk
from yoked.web.base import study_url
from yoked.web.navigation import SITE_PAGES, STUDY_PAGES
from yoked.workflows.design.copying import copy_study

NARROW = {"viewport": {"width": 320, "height": 640}}
RULES = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]
CLASS_AND_NAME = "all => all.map(each => each.className + each.querySelector('[name]').name)"
RUN_AXE = """async options => (await axe.run(options)).violations.map(
    ({id, nodes}) => `${id}: ${nodes[0].html.slice(0, 200)} ${nodes[0].failureSummary}`)"""
WIDE_TABLE = "| " + " | ".join(["Population"] * 6) + " |\n" + "|---" * 6 + "|\n" + "| 1 " * 6 + "|"


def faults(page):
    """With everything unfolded, in light and in dark. Axe is loaded once for both."""
    page.wait_for_load_state()
    page.locator("details:not(.account)").evaluate_all("all => all.map(each => each.open = true)")
    found = []
    if (width := page.evaluate("document.documentElement.scrollWidth")) > 320:
        found.append(f"{page.url} is {width} px wide")
    page.evaluate(Axe().axe_script)
    for scheme, rules in (("light", RULES), ("dark", ["color-contrast", "link-in-text-block"])):
        page.emulate_media(color_scheme=scheme)
        options = {"runOnly": rules, "resultTypes": ["violations"], "iframes": False}
        found += [f"{page.url}, {scheme}: {fault}" for fault in page.evaluate(RUN_AXE, options)]
    return found


def check(page):
    assert faults(page) == []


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
def rendered(monkeypatch):
    names, load = set(), Environment.get_template

    def note(environment, name, *others, **named):
        names.add(name)
        return load(environment, name, *others, **named)

    monkeypatch.setattr(Environment, "get_template", note)
    step_form._blank.cache_clear()
    return names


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

    templates = Path(participants.__file__).parent.glob("jinja2/participants/*.html")
    assert {f"participants/{path.name}" for path in templates} <= rendered


LONG = "Rechtsschutzversicherungsgesellschaften " * 2


def test_every_page_of_the_workspace(admin_page, admin_client, admin_user, command, chat, no_pdfs):
    """Pages are found by their links and in the registry, so a new one needs no line here."""
    study = make_study([text_item(), *sums(2)], "answer-only", places=5)
    Study.objects.update(title=LONG)
    for answer in ("Rome", "1"):
        person = Person(study).begin()
        for _ in range(3):
            person.submit(answer=answer)
    study.cohorts.update(name=LONG.strip())
    command("run-model", "study", "--provider", "mock", "--model", "m" * 60)
    store_items("plain", sums(1))
    build_variants(command, chat)
    draft = copy_study(admin_user, study)

    met = [(url, response) for url, _, response in walk(admin_client, study_url(study))]
    linked = {response.resolver_match.url_name for _, response in met}
    for name, each in (SITE_PAGES | STUDY_PAGES).items():
        if name not in linked and not each.acts and "<" not in each.route:
            url = reverse(f"admin:{name}", args=[study.pk] if name in STUDY_PAGES else [])
            url += f"?cohort={study.cohorts.first().pk}"
            met.append((url, admin_client.get(url, follow=True)))
    shown = {}
    for url, response in met:
        if response.status_code == 200 and b"<main" in getattr(response, "content", b""):
            shown.setdefault(response.resolver_match.url_name, url)
    registered = [*SITE_PAGES.values(), *STUDY_PAGES.values()]
    assert {each.name for each in registered if each.label} <= shown.keys()
    urls = [*shown.values(), "/admin/nothing/", "/admin/studies/study/add/?items=study-bank"]
    urls += [study_url(draft, name) for name in ("overview", "design", "items", "steps", "arms")]

    admin_page.set_viewport_size(NARROW["viewport"])
    found = []
    for url in urls:
        admin_page.goto(url)
        found += faults(admin_page)
    admin_page.context.clear_cookies()
    admin_page.goto("/admin/")
    found += faults(admin_page)
    assert not found, "\n".join(found)
