"""An administrator goes from no provider to finished runs, with only a browser."""

from playwright.sync_api import expect

from model_runs.models import Run
from model_runs.providers import find_provider
from tests.support.builders import make_study, sums
from tests.support.chat_server import Raw
from tests.support.jobs import work_on_due_jobs

KEY = "sk-stored-0123456789abcdef"


def test_from_no_provider_to_finished_runs(admin_page, chat, monkeypatch):
    monkeypatch.delenv("YOKED_PROVIDER_MOCK_URL")
    page, study = admin_page, make_study(sums(3), "answer-only")
    chat.key, chat.listing = KEY, Raw(200, [{"id": f"model-{n}"} for n in range(20, 40)])
    page.goto(f"/admin/studies/study/{study.pk}/models/")
    page.get_by_role("link", name="Add models").click()
    page.get_by_role("link", name="Another provider").click()
    page.get_by_label("Name").fill("lab")
    page.get_by_label("Address").fill("no address")
    page.get_by_label("API key").fill(KEY)
    page.get_by_role("button", name="Save and test").click()
    expect(page.get_by_text("It must look like")).to_be_visible()
    page.get_by_label("Address").fill(chat.url)
    page.get_by_role("button", name="Save and test").click()
    expect(page.get_by_text("lab answers, and lists 20 models")).to_be_visible()
    assert find_provider("lab").key == KEY  # it outlasted the refusal

    page.get_by_label("model-21").check()
    page.get_by_label("Find a model").fill("37")
    expect(page.get_by_role("checkbox", name="model-")).to_have_count(2)
    page.get_by_label("model-37").check()
    expect(page.get_by_text("2 chosen")).to_be_visible()
    page.get_by_role("button", name="Add and see the estimate").click()

    page.get_by_role("link", name="model-21").click()
    page.get_by_label("Repeats").fill("2")
    with page.expect_navigation():
        page.get_by_label("Repeats").press("Enter")
    assert Run.objects.first().state == "paused"  # Enter saves, and does not spend
    page.get_by_label("Token cap").fill("90000")
    page.get_by_label("Temperature").fill("0.5")
    page.get_by_role("button", name="Start", exact=True).click()
    page.get_by_label("Requests at once").fill("3")
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("button", name="Resume", exact=True).click()
    expect(page.get_by_text("Starting")).to_be_visible()
    run = Run.objects.first()
    assert (run.repeats, run.max_total_tokens, run.concurrency) == (2, 90000, 3)
    assert run.temperature == 0.5  # though the page had it as fixed, and so did not send it

    page.goto(f"/admin/studies/study/{study.pk}/models/")
    page.get_by_role("button", name="Start model-37").click()
    expect(page.get_by_role("button", name="Pause all 2")).to_be_visible()
    work_on_due_jobs()
    expect(page.get_by_text("9 of 9", exact=True)).to_be_visible()
    expect(page.locator(".badge", has_text="Finished")).to_have_count(2)
