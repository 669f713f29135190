from playwright.sync_api import expect

from studies.trial_table.stored import trial_rows
from tests.studies.imports.files import FRANCE, qualtrics_csv
from tests.support.builders import choice_item, make_study, number_item
from yoked.web.base import study_url


def test_a_researcher_imports_a_survey(admin_page, tmp_path):
    page, study = admin_page, make_study([choice_item(), number_item()])
    questions = {"Q1": FRANCE, "Q1_conf": "Sure?", "Q2": "What is 9 + 9?", "Q3": "Your age"}
    export = qualtrics_csv(questions, ["Paris", "90", "18", "31"], ["Rome", "40", "18", "45"])
    (tmp_path / "survey.csv").write_text(export, encoding="utf-8")

    page.goto(study_url(study, "import-results"))
    page.get_by_label("Files").set_input_files([tmp_path / "survey.csv"] * 101)
    assert "Zip their folder" in page.get_by_label("Files").evaluate("it => it.validationMessage")
    page.get_by_label("Files").set_input_files(tmp_path / "survey.csv")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("cell", name="90 (rating)")).to_be_visible()
    page.get_by_role("button", name="Percentages, from 0 to 100").click()
    expect(page.get_by_role("cell", name="0.90")).to_be_visible()
    page.get_by_label("Confidence is out of").fill("200")
    page.get_by_label("Confidence is out of").press("Enter")
    expect(page.get_by_role("cell", name="0.45")).to_be_visible()
    page.get_by_label("Confidence is out of").fill("100")
    page.get_by_label("Confidence is out of").press("Enter")
    expect(page.get_by_role("cell", name="0.90")).to_be_visible()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("Added 4 trials")).to_be_visible()
    assert [row.confidence for row in trial_rows(study)] == [0.9, None, 0.4, None]

    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Undo import").click()
    expect(page.get_by_text("removed its 4 trials")).to_be_visible()
    assert not list(trial_rows(study))


def test_a_researcher_chooses_how_a_polish_file_reads(admin_page, tmp_path):
    page, study = admin_page, make_study()
    questions = {"Q1": FRANCE, "Q2": "Która rzeka płynie przez Łódź?"}
    (tmp_path / "survey.csv").write_bytes(
        qualtrics_csv(questions, ["Paris", "Ner"]).encode("cp1250")
    )
    page.goto(study_url(study, "import-results"))
    page.get_by_label("Files").set_input_files(tmp_path / "survey.csv")
    page.get_by_role("button", name="Preview").click()
    page.get_by_label("Name of the cohort").fill("typed")
    page.get_by_role("button", name="Polish").click()
    expect(page.get_by_role("cell", name="typed")).to_be_visible()
    page.get_by_label("Name of the cohort").press("Enter")
    expect(page.get_by_label("Encoding")).to_have_value("windows-1250")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the 1 row").click()
    assert questions["Q2"] in download.value.path().read_text(encoding="utf-8-sig")
