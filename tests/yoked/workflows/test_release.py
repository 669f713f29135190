"""A release: what it holds, what it must not hold, and that it can be recomputed."""

import hashlib
import json
import re

import pandas as pd
import pytest
from django.core.management import call_command
from django.urls import reverse
from django.utils import timezone
from rest_framework.test import APIClient

from items.models import Bank
from participants.consent.documents import publish_consent
from participants.models import Enrolment
from participants.recruitment.models import Recruit
from studies import team
from studies.models import Respondent
from studies.trial_table import columns
from tablefiles.errors import InputError
from tests.analysis.made_up import one, result_table
from tests.support import answering
from tests.support.builders import choice_item, make_study, number_item, text_item
from tests.support.jobs import download_from
from tests.support.person import Person
from tests.support.rules import set_rules
from yoked.workflows.access.accounts import new_token
from yoked.workflows.options import STATEMENT
from yoked.workflows.release.differences import differences
from yoked.workflows.release.people import common_answers
from yoked.workflows.release.recomputing import TRIALS, checksums, read_release

pytestmark = pytest.mark.usefixtures("db", "no_pdfs")
RESPONDENTS = "data/description-respondents_data.csv"


def take_part(study, age, typed, publish=True):
    person = Person(study)
    person.submit(agree="yes", **{"may_publish": "yes"} if publish else {})
    (box,) = re.findall(
        r'type="text"[^>]*name="(q\w+)"|name="(q\w+)"[^>]*type="text"', person.page.html
    )
    person.submit(age, **{"".join(box): "Secret Street"})
    person.submit()
    for _ in range(2):
        person.submit("Paris") if "France" in person.page.text else person.submit(answer=typed)
    return Respondent.objects.latest("pk")


@pytest.fixture
def study():
    study = make_study([choice_item(), text_item()], "answer-only")
    publish_consent(study, "You may stop.", asks_publish=True)
    set_rules(study, demographics="Age?\n- under 40\n- over 90\nWhere do you live?")
    for number in range(5):
        take_part(study, "under 40", "Pacific" if number else "I am Ann Secret")
    team.set_exclusion(take_part(study, "over 90", "Pacific"), "Ann's secret sister", None)
    take_part(study, "under 40", "Refuser", publish=False)
    answering.model(study, "bot", france="B", ocean="The Atlantic")
    Recruit.objects.create(enrolment=Enrolment.objects.first(), study=study, person_id="SECRETID")
    return study


@pytest.fixture
def release(command, tmp_path):
    def run(*options, name="release"):
        command("export", "study", "--format", "release", "--out", tmp_path / name, *options)
        return tmp_path / name

    return run


def everything(folder):
    return b"".join(read_release(folder).values()).decode(errors="replace")


def test_it_leaves_out_whatever_could_name_a_person(study, release):
    folder = release()
    text = everything(folder)
    private = [*Respondent.objects.filter(cohort__name="people").values_list("name", flat=True)]
    private += ["Secret", "secret", "SECRETID", "Refuser", str(study.seed)]
    assert [each for each in [*private, str(study.cohorts.first().uuid)] if each in text] == []
    assert not re.search(rf"{timezone.now():%Y-%m-%d}[T ]\d\d:", text)

    people = pd.read_csv(folder / RESPONDENTS).query("kind == 'human'")
    assert sorted(people.respondent) == [f"R{n}" for n in range(1, 7)]
    assert people.q1.isna().all()  # or the one who differs would stand out
    trials = pd.read_csv(folder / TRIALS).query("item == 'ocean'")
    assert list(trials.answer.dropna()) == []  # the bank is closed
    assert trials.query("kind == 'human'").correct.sum() == 5
    scores = result_table(folder / "results/scores.csv")
    found = one(scores, cohort="people", metric="accuracy")
    assert (found.n_respondents, found.estimate) == (5, 0.9)
    assert "leaves out 1 person who did not agree" in (folder / "results/report.html").read_text()


def test_free_text_and_items_are_there_only_if_allowed(study, release):
    assert not re.search("capital of France|Madrid|Pacific", everything(release()))
    Bank.objects.update(may_republish=True)
    text = everything(release("--free-text", name="more.zip"))
    assert all(each in text for each in ("capital of France", "Madrid", "I am Ann Secret"))
    assert "Refuser" not in text and "SECRETID" not in text


def test_someone_who_was_never_asked_is_left_out_once_others_were(study, release):
    Respondent.objects.filter(may_publish=False).update(may_publish=None)
    assert "Refuser" not in everything(release("--free-text"))


def test_rare_answers_are_blanked_from_the_last_back_and_never_alone():
    people = [("a", "young", "x")] * 6 + [("a", "old", letter) for letter in "tuvwxyz"]
    people += [("a", "middle", "x")] * 5 + [("a", "young", "y"), ("b", "young", "x")]
    shown = common_answers({(who[0], str(n)): who[1:] for n, who in enumerate(people)})
    assert [shown[who[0], str(n)] for n, who in enumerate(people)] == [
        *[["young", "x"]] * 6,
        *[["old", ""]] * 7,
        *[["", ""]] * 7,
    ]


def test_common_answers_are_published(study, release):
    Respondent.objects.exclude(excluded="").update(may_publish=False)
    assert list(pd.read_csv(release() / RESPONDENTS).q1.dropna()) == ["under 40"] * 5


def test_a_refusal_outlasts_an_export_and_an_import(study, command, tmp_path):
    command("export", "study", "--out", tmp_path / "trials.csv")
    command("import-results", tmp_path / "trials.csv", "--study", "again")
    command("export", "again", "--format", "release", "--free-text", "--out", tmp_path / "again")
    assert "Refuser" not in everything(tmp_path / "again")


def test_its_descriptions_fit_its_files(study, release):
    folder = release("--creator", "A Lab", "--url", "https://example.org/data")
    tables = {path.name: pd.read_csv(path) for path in (folder / "data").iterdir()}
    assert all(re.fullmatch(r"[a-z]+-[a-zA-Z0-9]+_data\.csv", name) for name in tables)
    columns = {column for table in tables.values() for column in table}
    described = json.loads((folder / "dataset_description.json").read_text())
    assert {each["name"] for each in described["variableMeasured"]} == columns
    assert set(pd.read_csv(folder / "documentation/codebook.csv").variable) == columns
    croissant = json.loads((folder / "croissant.json").read_text())
    assert {"license", "url", "creator", "datePublished", "conformsTo"} <= set(croissant)
    for file in croissant["distribution"]:
        content = (folder / file["contentUrl"]).read_bytes()
        assert hashlib.sha256(content).hexdigest() == file["sha256"]
    assert "| 1.1 | People | 6 in people |" in (folder / "documentation/checklist.md").read_text()
    assert (folder / "materials/consent-v2.md").read_text() == "You may stop.\n"
    assert "ANSWER:" in (folder / "materials/prompts.md").read_text()


def test_it_is_recomputed_from_its_own_files(study, release, command, django_assert_num_queries):
    command("analysis-plan", "study", "--margin", "0.2", "--min-items", "2", "--freeze")
    folder = release()
    with django_assert_num_queries(0):
        assert "tables are as released" in command("recompute", folder)

    files = read_release(folder)
    scores = folder / "results/scores.csv"
    scores.write_bytes(scores.read_bytes().replace(b",0.9,", b",0.95,"))
    with pytest.raises(InputError, match=r"results/scores\.csv has changed"):
        call_command("recompute", str(folder))
    files["results/scores.csv"] = scores.read_bytes()
    (folder / "SHA256SUMS").write_bytes(checksums(files))
    with pytest.raises(InputError, match=r"scores\.csv: row 2, estimate: 0\.95 then, 0\.9 now"):
        call_command("recompute", str(folder))


@pytest.mark.parametrize(
    ("later", "found"),
    [
        (b"metric,estimate,note,standing_note\nbrier,0.2,Few items. | ECE: Biased.,None.\n", ""),
        (b"metric,estimate,extra,note\nnew,1,1,\nbrier,0.2,7,Too few items.\n", ""),
        (b"metric,estimate,note\nbrier,0.3,Too few items.\n", "row 2, estimate: 0.2 then, 0.3 now"),
        (b"metric,estimate,note\nbrier,,No figure.\n", "row 2, estimate: 0.2 then, nothing now"),
    ],
)
def test_a_later_version_may_add_and_reword_but_not_change_a_figure(later, found):
    released = b"metric,estimate,note,standing_note\nbrier,0.2,Too few items.,No percentile.\n"
    moved = differences({"results/t.csv": released}, {"t.csv": later})["results/t.csv"]
    assert "".join(each.where for each in moved) == found


def test_it_overwrites_nothing_and_needs_an_answer(release, tmp_path):
    make_study()
    with pytest.raises(InputError, match="no answers that may be published"):
        release()
    assert not list(tmp_path.iterdir())
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="not an empty folder"):
        release(name=".")


def stated(*options):
    return ("--consent-covers-publication", *options)


def column(folder, name, query="kind != ''"):
    trials = pd.read_csv(folder / TRIALS, dtype=str).query(query)
    return sorted(trials[name].dropna())


def test_typed_digits_are_free_text_too(release):
    study = make_study([number_item(), choice_item()], "answer-only")
    for name, typed in enumerate(["07700900123", "14/03/1999", "18"]):
        answering.person(study, str(name), sum=typed, france="B")
    answering.model(study, "bot", sum="19")
    Bank.objects.update(may_republish=True)
    folder = release(*stated())
    assert not re.search("7700900123|14/03/1999", everything(folder))
    assert column(folder, "answer", "item == 'sum'") == ["18", "19"]
    chosen = answering.exported(study, "france", "answer")
    assert column(folder, "answer", "item == 'france'") == sorted(chosen.values())
    assert "14/03/1999" in everything(release(*stated("--free-text"), name="more"))


def test_imported_answers_stay_only_where_all_look_chosen(release, command, tmp_path):
    rows = ["a,pick,A", "b,pick,2", "a,typed,7", "b,typed,07700900123"]
    table = "respondent,item,answer,kind,cohort,correct\n" + ",human,lab,1\n".join([*rows, ""])
    (tmp_path / "t.csv").write_text(table)
    command("import-results", tmp_path / "t.csv", "--study", "study")
    assert column(release(*stated(), name="closed"), "answer") == []
    Bank.objects.update(may_republish=True)
    assert column(release(*stated()), "answer") == ["2", "A"]


@pytest.mark.parametrize("options", [(), ("--free-text",)])
def test_a_closed_bank_shows_neither_questions_nor_keys(release, command, tmp_path, options):
    make_study([choice_item(conditions=("one", "two"), needed=(2,)), text_item()], "answer-only")
    said = {"reasoning": "It asks for the capital of France", "doubts": "Not Madrid?"}
    said |= {"continuation": "Which ocean is the largest?", "conditions": "2"}
    rows = [
        {"respondent": f"{kind}{n}", "kind": kind, "cohort": f"{kind}s", "item": item, **said}
        | {"answer": answer, "guess": answer, "option_order": "BAC" if item == "france" else ""}
        for kind, count in (("human", 5), ("model", 1))
        for n in range(count)
        for item, answer in (("france", "B"), ("ocean", "Pacific"))
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "t.csv", index=False)
    command("import-results", tmp_path / "t.csv", "--study", "study")
    folder = release(*stated(*options))
    assert not re.search(r"capital of|Madrid|\bParis|Pacific|ocean is", everything(folder), re.I)
    assert [column(folder, name) for name in ("answer", "guess", "conditions")] == [[]] * 3
    assert column(folder, "correct") == ["1"] * 12 and not column(folder, "option_order")
    assert "would give the keys away" in (folder / "results/report.html").read_text()
    command("dump-study", "study", "--out", own := tmp_path / "own.toml")
    (digest,) = re.findall(r'digest = "(\w+)"', own.read_text())
    assert digest[:8] not in everything(folder)  # keys could be tried until it matches
    assert "tables are as released" in command("recompute", folder)


def test_consistency_is_scored_the_same_from_withheld_answers(release, command, tmp_path):
    rows = [f"bot,model,bot,q,{n},{text},consistency" for n, text in enumerate("XxYZ", 1)]
    table = "\n".join(["respondent,kind,cohort,item,repeat,answer,scoring", *rows])
    (tmp_path / "t.csv").write_text(table)
    command("import-results", tmp_path / "t.csv", "--study", "study")
    folder = release()
    assert column(folder, "answer") == ["withheld 1", "withheld 1", "withheld 2", "withheld 3"]
    scores = result_table(folder / "results/scores.csv")
    assert one(scores, cohort="bot", metric="score", level="overall").estimate == 0.375


def test_a_column_is_left_out_until_it_is_declared(study, release, command, monkeypatch):
    unvetted = columns.Column("rt_ms", int, "Declared without a word on what it holds")
    layout = [
        unvetted if each == columns.OWN_COLUMNS["rt_ms"] else each for each in columns._LAYOUT
    ]
    monkeypatch.setattr(columns, "_LAYOUT", layout)
    folder = release()
    assert "rt_ms" not in pd.read_csv(folder / TRIALS)
    assert "tables are as released" in command("recompute", folder)


def test_people_who_were_never_asked_need_the_researchers_statement(release, tmp_path):
    study = make_study([text_item()])
    answering.person(study, "unasked", ocean="Pacific")
    answering.model(study, "bot", ocean="Pacific")
    with pytest.raises(InputError, match=r"1 were never asked.*--consent-covers-publication"):
        release()
    assert not list(tmp_path.iterdir()) and not study.audit_entries.exists()

    for name, answer in (("agreed", True), ("refused", False)):
        answering.reply(answering.respondent(study, name, may_publish=answer), "ocean", "Red")
    without = release(name="without")
    assert column(without, "correct", "kind == 'human'") == ["0"]
    assert "1 person whom nobody asked" in (without / "results/report.html").read_text()
    assert STATEMENT not in everything(without) + study.audit_entries.first().detail

    folder = release(*stated())
    assert column(folder, "correct", "kind == 'human'") == ["0", "1"]
    assert STATEMENT in (folder / "README.md").read_text()
    assert STATEMENT in study.audit_entries.first().detail


def test_the_statement_is_made_in_the_admin_and_the_api_too(admin_client, admin_user):
    study = make_study()
    answering.person(study, "unasked", france="B")
    api = APIClient(headers={"Authorization": f"Bearer {new_token(admin_user, 'test')}"})
    page, endpoint = (
        reverse("admin:study-release", args=[study.pk]),
        "/api/v1/studies/study/release/",
    )
    assert admin_client.get(page, {"consent_covers_publication": "true"}).status_code == 302
    assert not study.audit_entries.exists()
    refusal = admin_client.post(page, follow=True).text
    assert "To state that, use “I state" in refusal and STATEMENT in refusal
    assert "consent_covers_publication=true" in api.get(endpoint).text
    statement = {"consent_covers_publication": "true"}
    made = admin_client.post(page, statement, follow=True)
    for response in (download_from(admin_client, made), api.get(endpoint, statement)):
        assert b"".join(response.streaming_content).startswith(b"PK")
    assert study.audit_entries.filter(actor="admin", detail__contains=STATEMENT).count() == 2
