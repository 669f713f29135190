"""A researcher finds a bank's variants and overrules the check."""

from playwright.sync_api import expect

from items.banks import store_items
from tests.model_runs.variants.test_variants import doubting, items
from tests.model_runs.variants.variant_writer import build_variants
from tests.support.builders import sums


def test_reviewing_variants(admin_page, command, chat):
    page = admin_page
    store_items("plain", sums(3))
    build_variants(command, chat, script=doubting)
    page.goto("/admin/items/bank/")
    page.get_by_role("link", name="Varied", exact=True).click()
    page.get_by_role("link", name="Variants (6 to review)").click()
    page.get_by_role("radiogroup", name="sum-0~too-hard").get_by_label("Rejected").check()
    page.get_by_role("button", name="Save decisions").click()
    expect(page.get_by_text("1 decision saved")).to_be_visible()

    page.get_by_role("link", name="Dropped, not reviewed (2)").click()
    expect(page.get_by_text("x could be guessed.").first).to_be_visible()
    page.get_by_role("radiogroup", name="sum-1~missing").get_by_label("Accepted").check()
    page.get_by_role("button", name="Save decisions").click()
    expect(page.get_by_role("link", name="Reviewed (2)", exact=True)).to_be_visible()
    assert "sum-0~too-hard" not in items() and "sum-1~missing-condition" in items()

    page.get_by_role("link", name="Items", exact=True).click()
    page.get_by_role("link", name="sum-1~missing-condition").click()
    page.get_by_role("link", name="See it beside its original").click()
    expect(page.get_by_text("accepted by admin")).to_be_visible()
