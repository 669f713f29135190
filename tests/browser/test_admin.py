import csv
import io
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect

from studies.jobs.poller import due_jobs
from studies.models import Study
from tests.browser.conftest import PHONE
from tests.browser.test_participant import press
from tests.support.builders import make_study
from tests.support.chat_server import Raw
from tests.support.jobs import work_on_due_jobs
from yoked.web.base import study_url

ITEMS = (
    "My quiz\n\nNr;Frage;A;B;C;Right one\n"
    "1;Which is the capital of France?;Berlin;Paris;Rome;2\n"
    "2;Which city is on the Seine?;Paris;Oslo;Lima;1\n"
)
LOG_NEW_LABEL = """addEventListener("click", ({ target }) => {
    new MutationObserver(() => console.log(target.innerText)).observe(target, { childList: true });
}, { once: true })"""


def downloaded(page, role, name):
    with page.expect_download() as download:
        page.get_by_role(role, name=name).click()
    return Path(download.value.path())


def follow(page, name):
    page.get_by_role("main").get_by_role("link", name=name).first.click()


def side_bar(page, name):
    page.get_by_label("This study").get_by_role("link", name=name, exact=True).click()


def test_from_an_empty_site_to_a_release_without_a_terminal(admin_page, new_page, chat):
    page, chat.listing = admin_page, Raw(200, [{"id": "some-model"}])
    follow(page, "My spreadsheet")
    upload = {"name": "My quiz.csv", "mimeType": "text/csv", "buffer": ITEMS.encode("utf-16")}
    page.get_by_label("Your spreadsheet").set_input_files(upload)
    press(page, "Upload")
    expect(page.get_by_role("alert")).to_contain_text("no question column")
    page.get_by_label("Question", exact=True).select_option(label="Frage")
    page.get_by_label("Answer", exact=True).select_option(label="Right one")
    page.get_by_label("A number as the answer means").select_option("from-1")
    page.get_by_role("button", name="Update the preview").first.click()
    expect(page.get_by_text("2 items read.")).to_be_visible()
    press(page, "Import")

    expect(page.get_by_label("Title")).to_have_value("My quiz")
    page.get_by_label("Title").fill("Capitals")
    page.get_by_label("Groups of people").fill("class")
    press(page, "Create the study")
    expect(page.get_by_text("My quiz: 2 items")).to_be_visible()
    follow(page, "Steps")
    page.get_by_label("Steps for").select_option(label="Only the answer")
    expect(page.locator(".screens")).not_to_contain_text("Confidence")
    press(page, "Save")
    side_bar(page, "Overview")
    follow(page, "The consent text is the template")
    page.get_by_label("Consent text").fill("You may stop at any time.")
    press(page, "Save")
    side_bar(page, "Overview")
    follow(page, "Models")
    follow(page, "Add models")
    page.get_by_role("button", name="List its models").click()
    page.get_by_label("some-model").check()
    page.get_by_role("button", name="Add and see the estimate").click()
    side_bar(page, "Overview")
    expect(page.get_by_text("Models: about 2 calls")).to_be_visible()
    expect(page.locator(".checklist .check")).to_have_count(0)
    press(page, "Open the study")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate(LOG_NEW_LABEL)  # "Copied" lasts only until the panel refreshes itself
    with page.expect_console_message(lambda message: message.text == "Copied"):
        page.get_by_role("button", name="Copy", exact=True).click()

    person = new_page()
    person.goto(page.evaluate("navigator.clipboard.readText()"))
    person.get_by_label("I have read this").check()
    person.locator("[name=may_publish]").check()
    press(person)
    press(person, "Start")
    for _ in range(2):
        person.get_by_label("Paris").check()
        press(person)
    expect(person.get_by_role("heading", name="Thank you")).to_be_visible()
    page.bring_to_front()
    expect(page.get_by_text("1 finished")).to_be_visible()  # it refreshes itself

    assert not due_jobs()
    follow(page, "Manage the runs")
    page.get_by_role("button", name="Start some-model").click()
    expect(page.get_by_text("Starting")).to_be_visible()
    side_bar(page, "Overview")
    work_on_due_jobs()
    expect(page.get_by_text("2 of 2 trials")).to_be_visible()

    follow(page, "Open the results")
    work_on_due_jobs()
    expect(page.get_by_role("main")).to_contain_text("some-model")
    side_bar(page, "Export and publish")
    text = downloaded(page, "button", "Download the table").read_text("utf-8")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert sorted((row["cohort"], row["correct"]) for row in rows) == [
        *[("class", "1")] * 2,
        *[("some-model", "1")] * 2,
    ]
    expect(page.get_by_label("I state that the")).to_have_count(0)  # the person was asked
    press(page, "Make the release")
    work_on_due_jobs()
    with zipfile.ZipFile(downloaded(page, "link", "Download (")) as release:
        trials = release.read("capitals-release/data/description-trials_data.csv").decode()
    assert trials.count("R1,human,class") == trials.count("some-model,model") == 2


def test_the_api_docs_work_without_another_host(new_page):
    page, hosts = new_page(), set()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    page.goto("/api/docs/")
    expect(page.get_by_text("/api/v1/banks/").first).to_be_visible()
    assert hosts - {None} == {"localhost"}


def test_from_a_study_to_a_pupils_first_question(admin_page, new_page):
    page = admin_page
    page.goto(study_url(make_study(), "groups"))
    follow(page, "Rules")
    page.get_by_label("These people are minors").check()
    page.get_by_label("Only people with an invitation").check()
    press(page, "Save")
    side_bar(page, "Consent")
    page.get_by_label("Text for guardians").fill("Dear parent.")
    page.get_by_label("Text for minors").fill("Hello pupil.")
    press(page, "Save")
    side_bar(page, "Groups")
    with page.expect_popup() as preview:
        page.get_by_role("button", name="Try it").click()
    expect(preview.value.get_by_text("Hello pupil.")).to_be_visible()
    follow(page, "Invitations")
    page.get_by_label("How many").fill("2")
    press(page, "Make invitations")
    slips = downloaded(page, "link", "Download the list").read_text("utf-8-sig")
    slip, _ = csv.DictReader(io.StringIO(slips))

    guardian, pupil, requested = new_page(), new_page(), []
    for reader, link in ((guardian, slip["guardian_link"]), (pupil, slip["link"])):
        reader.on("request", lambda request: requested.append(request.url.partition("#")[0]))
        reader.goto(link)
        reader.get_by_label("I have read this").check()
        press(reader)
        assert "#" not in reader.url
    expect(guardian.get_by_text("Your consent is recorded")).to_be_visible()
    press(pupil, "Start")
    expect(pupil.get_by_text("capital of France")).to_be_visible()
    assert not [url for url in requested if slip["code"] in url or slip["guardian_code"] in url]


def test_nothing_typed_is_dropped_without_asking(admin_page):
    page, study, asked = admin_page, make_study(), []
    page.on("dialog", lambda box: box.accept() if box.type == "confirm" else refuse(box))

    def refuse(box):
        asked.append(box.type)
        box.dismiss()

    page.goto(study_url(study, "settings"))
    page.get_by_label("Title").click()
    page.get_by_label("Title").fill("Typed")
    for leave in (
        page.get_by_role("link", name="Overview"),
        page.get_by_role("button", name="Close the study"),
    ):
        with page.expect_event("dialog", lambda box: box.type == "beforeunload"):
            leave.click(no_wait_after=True)
        expect(page.get_by_label("Title")).to_have_value("Typed")
    assert Study.objects.get().state == "open"

    page.get_by_label("Short name").fill("not a short name")
    press(page, "Save")
    with page.expect_event("dialog"):  # a refused form is still unsaved
        page.get_by_role("link", name="Overview").click(no_wait_after=True)
    page.get_by_label("Short name").fill("typed")
    press(page, "Save")
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    assert (Study.objects.get().title, len(asked)) == ("Typed", 3)


def test_a_double_click_does_it_once(admin_page):
    page, held = admin_page, []
    page.goto(study_url(make_study(), "copy"))
    page.route("**/copy/", lambda route: held.append(route))
    with page.expect_request("**/copy/"):
        sent = page.evaluate("""() => {
            const button = document.querySelector("main form .primary"), sent = [];
            addEventListener("submit", (event) => sent.push(!event.defaultPrevented));
            button.click();
            button.click();
            return sent;
        }""")
    assert sent == [True, False]


def test_a_panel_that_refreshes_itself_loses_no_click(admin_page):
    page, study = admin_page, make_study()
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    page.goto(study_url(study))
    page.get_by_role("link", name="See everyone").hover()
    page.mouse.down()
    page.evaluate("refresh()")
    page.mouse.up()
    expect(page).to_have_url(study_url(study, "people"))


def test_the_side_bar_folds_on_a_phone_without_scripts(new_page, admin_page):
    state = admin_page.context.storage_state()
    page = new_page(storage_state=state, java_script_enabled=False, **PHONE)
    page.goto(study_url(make_study()))
    expect(page.get_by_role("link", name="Settings")).to_be_hidden()
    page.get_by_text("Menu: Overview").click()
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_text("Menu: Settings")).to_be_visible()
