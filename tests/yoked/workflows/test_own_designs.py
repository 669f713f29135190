"""Designs of one's own, from a study file to a release: people without scripts, and a model."""

import json
import re
from collections import Counter
from datetime import timedelta
from functools import partial

import pandas as pd
import pytest
from django.utils import timezone
from rest_framework.test import APIClient

from items.models import Bank
from model_runs.rereading import reread
from participants.enrolment.people import leave_study
from participants.enrolment.places import holders
from participants.enrolment.trials import planned_trials
from participants.models import Enrolment
from participants.pages.timing import time_out
from participants.privacy.erasure import erase
from participants.privacy.records import own_data
from participants.quality.measures import conduct_in
from participants.recruitment.bonus_files import earnings
from participants.recruitment.models import BonusScheme
from studies.design import find_study
from studies.models import Reply, Respondent
from studies.replies import current_trial
from studies.trial_table.stored import trial_table
from tests.participants.recruitment.people import at_once, join
from tests.support.answering import fix
from tests.support.builders import choice_item
from tests.support.person import Person
from tests.support.rules import set_rules
from yoked.workflows.design.participation import add_cohort
from yoked.workflows.design.studies import open_study
from yoked.workflows.study_files.dumping import design_of

pytestmark = pytest.mark.django_db

HEAD = 'slug = "s"\nseed = 1\n[[cohorts]]\nname = "people"\n'
FRANCE = """[[blocks.item]]
id = "france"
question = "What is the capital of France?"
options = ["Berlin", "Paris", "Rome", "Madrid"]
answer = "B"
advice = "C"
tip = "Think of the Seine."
type_B = "right"
type_C = "lure"
factor_Region = "west"
"""
BLOCK = '[[blocks]]\nitems = "study-bank"\nprotocol = "own"\n'


def own(*steps):
    return f'[[protocols]]\nname = "own"\ninstructions = "Go."\nsteps = [{", ".join(steps)}]\n'


ANSWER, SECOND = '{kind = "answer"}', '{kind = "answer", id = "second"}'
ADVISED = own(ANSWER, '{kind = "show", id = "advice", text = "It chose: {advice}"}', SECOND)
FEEDBACK = own(
    ANSWER,
    '{kind = "show", text = "Not quite. {tip}", when = "correct = 0"}',
    '{kind = "answer", id = "second", when = "correct = 0"}',
    '{kind = "choice", id = "how", text = "How?", options = ["Knew it", "Guessed, mostly"]}',
    '{kind = "text", id = "why", text = "Why?", when = "how != Knew it", optional = true}',
    '{kind = "scale", id = "ease", text = "Easy?", low = -50, high = 50, labels = {50 = "Very"}}',
    '{kind = "show", text = "Now you have it.", when = "second_correct = 1"}',
)


@pytest.fixture
def load(command, tmp_path):
    def run(text, *options):
        (tmp_path / "study.toml").write_text(HEAD + text)
        command("load-study", tmp_path / "study.toml", *options)
        return find_study("s")

    return run


@pytest.fixture
def run_model(command):
    return lambda name="m": command("run-model", "s", "--provider", "mock", "--model", name)


@pytest.fixture
def exported(command, tmp_path):
    """The trial table, once an import of it has given the same table."""

    def export():
        first, second = tmp_path / "first.csv", tmp_path / "second.csv"
        command("export", "s", "--out", first)
        assert "Added 0 trials" in command("import-results", first, "--study", "s")
        command("import-results", first, "--study", "again")
        command("export", "again", "--out", second)
        assert second.read_text() == first.read_text().replace(",live,", ",imported,")
        return pd.read_csv(first, keep_default_na=False, dtype=str)

    return export


def test_feedback_follows_the_grade_as_it_was_given(
    load, chat, run_model, exported, command, tmp_path, no_pdfs
):
    study = load(FEEDBACK + BLOCK + FRANCE, "--open")
    right, wrong = Person(study).begin(), Person(study).begin()
    assert "Seine" not in right.page.html + right.submit("Paris").html
    right.submit("Knew it")
    assert "from -50 to 50" in right.submit(outcome_ease="51").text
    assert "Thank you" in right.submit(outcome_ease="0").text
    assert "Not quite. Think of the Seine." in wrong.submit("Rome").text

    def script(request):
        said = {"How?": "2", "Why?": "A hunch.", "Easy?": "-7"}.get(request.last.split("\n")[0])
        return (
            said or f"ANSWER: {request.letter_of('Paris' if 'Seine' in request.last else 'Rome')}"
        )

    chat.script = script
    run_model()
    assert len(chat.requests) == 5 and "Now you" not in chat.requests[-1].everything
    assert chat.requests[-1].last.startswith(
        "Easy?\n50 Very\n\nReply with one whole number from -50"
    )
    wrong.submit("Paris")
    fix(choice_item(key="C"))
    assert reread(study.runs.get()).changed == 0
    wrong.submit("Guessed, mostly")
    wrong.submit(why_typed="")
    assert "Now you have it." in wrong.submit(outcome_ease="５０").text
    assert "Thank you" in wrong.submit().text
    download = json.dumps(own_data(Enrolment.objects.latest("pk")), default=str)
    assert "Not quite" in download and "checked" not in download

    table = exported()
    assert table[["second_answer", "how_picked", "why_typed", "outcome_ease"]].values.tolist() == [
        ["", "Knew it", "", "0"],
        ["B", "Guessed, mostly", "", "50"],
        ["B", "Guessed, mostly", "A hunch.", "-7"],
    ]
    assert set(table.unread) == {""} and list(table.correct) == ["0", "1", "1"]
    Respondent.objects.update(may_publish=True)
    Bank.objects.update(may_republish=True)
    command("export", "s", "--format", "release", "--out", tmp_path / "release")
    assert "tables are as released" in command("recompute", tmp_path / "release")
    prompts = (tmp_path / "release/materials/prompts.md").read_text()
    assert "Not quite. {tip}" in prompts and "Now you have it." in prompts
    command("load-study", tmp_path / "release/materials/study.toml", "--slug", "anew")
    assert design_of(find_study("anew")).protocols == design_of(study).protocols


def test_an_answer_given_in_time_replaces_a_time_out_and_its_feedback(load):
    study = load(FEEDBACK + BLOCK + FRANCE, "--open")
    set_rules(study, seconds_per_question=30)
    person = Person(study).begin()
    waiting = person.page
    time_out(current_trial(Respondent.objects.get().pk))
    assert "Not quite" in person.reload().text
    assert "Not quite" not in person.submit("Paris", page=waiting, elapsed="900").text
    assert person.page.step == "how_picked" and trial_table(study).values("correct") == [True]


def test_advice_is_shown_in_each_respondents_order_and_points_give_the_answer(
    load, chat, run_model, exported
):
    steps = ('{kind = "spread"}', '{kind = "show", text = "{advice}"}')
    study = load(own(*steps, '{kind = "spread", id = "second"}') + BLOCK + FRANCE, "--open")
    person = Person(study).begin()
    cities = re.findall("Berlin|Paris|Rome|Madrid", person.page.text)

    def spread(name, **points):
        boxes = {name: [points.get(city, "") for city in cities], **person.page.hidden}
        return person.client.post(person.link, boxes, follow=True).text

    assert "add up to 90" in spread("spread", Paris="70", Rome="20")
    spread("spread", Paris="70", Berlin="30")
    assert f"({'ABCD'[cities.index('Rome')]}) Rome" in person.reload().text
    assert "Paris (70%)" in person.page.text
    spread("second_spread", Paris="50", Rome="50")
    chat.script = lambda request: f"POINTS: {request.letter_of('Rome')}=100"
    run_model()
    assert chat.requests[1].last.startswith(f"({chat.requests[1].letter_of('Rome')}) Rome\n\nShare")

    human, model = exported().to_dict("records")
    assert [float(human[f"p_{letter}"]) for letter in "ABCD"] == [0.3, 0.7, 0, 0]
    assert (human["answer"], human["correct"], human["answer_type"]) == ("B", "1", "right")
    assert (human["second_answer"], human["second_correct"]) == ("B,C", "0") and human["rt_ms"]
    assert (model["answer"], model["answer_type"], float(model["second_p_C"])) == ("C", "lure", 1)
    assert (model["advice"], model["advice_correct"], model["factor_region"]) == ("C", "0", "west")


ARMS = """[[protocols]]
name = "blunt"
instructions = "Be quick, {who}."
steps = [{kind = "answer", text = "Well?"}, {kind = "keep"}]
[[arms]]
name = "kind"
values = {who = "friend"}
instructions = "Take your time."
[[arms]]
name = "blunt"
values = {who = "you"}
protocol = "blunt"
"""
ARMED = own('{kind = "answer", text = "Your answer, {who}?"}') + ARMS + BLOCK + FRANCE


def test_arms_fill_in_blocks_and_a_model_meets_each(
    load, chat, run_model, exported, command, tmp_path, admin_user
):
    study = load(ARMED, "--open")
    people = [Person(study) for _ in range(6)]
    pages = [person.submit(agree="yes").text for person in people]
    arms = list(Enrolment.objects.order_by("pk").values_list("arm", flat=True))
    assert all(set(arms[at : at + 2]) == {"kind", "blunt"} for at in (0, 2, 4))
    for person, page, arm in zip(people, pages, arms, strict=True):
        assert ("Go. Take your time." if arm == "kind" else "Be quick, you.") in page
        assert ("Your answer, friend?" if arm == "kind" else "Well?") in person.submit().text
    leave_study(Enrolment.objects.order_by("pk")[3])
    Person(study).begin()
    assert Enrolment.objects.latest("pk").arm == arms[3]
    for person in people[:2]:
        person.submit("Paris")

    command("run-model", "s", "--provider", "mock", "--model", "m", "--repeats", "2")
    table = exported()
    model = table[table.kind == "model"]
    assert model[["repeat", "factor_arm", "offered"]].values.tolist() == [
        [str(repeat), *each]
        for repeat, each in enumerate(2 * [["kind", "answer"], ["blunt", "answer,keep"]], 1)
    ]
    assert list(model.option_order[::2]) == list(model.option_order[1::2])
    assert set(table["item"]) == {"france"} and list(table.factor_arm[:2]) == arms[:2]

    api = APIClient()
    api.force_authenticate(admin_user)
    assert api.get("/api/v1/studies/s/trials/").data["results"][0]["factor_arm"] == arms[0]
    design = design_of(study)
    made = api.post("/api/v1/studies/", design.values() | {"slug": "t", "models": []}, "json")
    assert made.status_code == 201, made.data
    assert design_of(find_study("t")).arms == design.arms


def test_advice_from_a_model_waits_for_it_and_then_stays(load, chat, run_model):
    study = load(ADVISED + BLOCK + 'advice_from = "sage"\n' + FRANCE, "--open")
    assert "version" not in Person(study).page.hidden
    with pytest.raises(Exception, match="to come from a model called “sage”"):
        run_model("pupil")
    chat.script = lambda request: f"ANSWER: {request.letter_of('Madrid')}"
    run_model("sage")
    assert len(chat.requests) == 1
    person = Person(study).begin()
    Reply.objects.update(value="A")
    assert re.search(r"It chose: \([A-D]\) Madrid", person.submit("Paris").text)
    run_model("pupil")
    assert "Madrid" in chat.requests[-1].last
    rows = {row.cohort: (row.advice, row.advice_correct) for row in trial_table(study)}
    assert rows == {"people": ("D", False), "sage": ("", None), "pupil": ("D", False)}


def dealt_to(study, count):
    for _ in range(count):
        Person(study).submit(agree="yes")
    return [[s.entry for s in planned_trials(each)] for each in Enrolment.objects.order_by("pk")]


def stories(families, cells):
    return "".join(
        f'[[blocks.item]]\nid = "{f}{c}"\nquestion = "{f}{c}?"\nanswer = "x"\nfamily = "{f}"\n'
        f'cell = "{c}"\n'
        for f in families
        for c in cells
    )


def test_a_latin_square_fills_every_cell_evenly(load):
    settings = 'one_per_family = true\nfactors = ["cell"]\n'
    shares = dealt_to(load(own(ANSWER) + BLOCK + settings + stories("abcdef", "123"), "--open"), 3)
    for share in shares:
        assert sorted(entry.family for entry in share) == list("abcdef")
        assert Counter(entry.columns["cell"] for entry in share) == dict.fromkeys("123", 2)
    assert len({entry for share in shares for entry in share}) == 18


@pytest.mark.parametrize(("square", "size", "people"), [("false", 4, 3), ("true", 2, 6)])
def test_samples_cover_the_items_evenly(load, square, size, people):
    settings = f"one_per_family = {square}\nitems_per_person = {size}\n"
    study = load(own(ANSWER) + BLOCK + settings + stories("abc", "12"), "--open")
    shares = dealt_to(study, people)
    assert {len(set(share)) for share in shares} == {size}
    assert list(Counter(entry for share in shares for entry in share).values()) == [2] * 6


def after_answer(when):
    return own(ANSWER, f'{{kind = "keep", when = "{when}"}}') + BLOCK


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (own('{kind = "answer", text = "{tipp}"}') + BLOCK + FRANCE, "names {tipp}, which is"),
        (ARMED.replace('values = {who = "you"}', ""), "instructions of blunt .arm blunt. name"),
        (ARMED.replace("your time", "{time}"), "name {time}, which is not among this arm's"),
        (after_answer("answer = Paris") + FRANCE, "named by its letter, from A to D"),
        (after_answer("answer = E") + FRANCE, "named by its letter, from A to D"),
        (after_answer("correct") + FRANCE.partition("answer =")[0], "none of its items has a"),
        (own(ANSWER) + BLOCK + 'factors = ["cue"]\n' + FRANCE, "No item has a column “cue”"),
        (own(ANSWER) + BLOCK + "one_per_family = true\n" + FRANCE, "No two of the items"),
        (own(ANSWER) + BLOCK + "items_per_person = 2\n" + FRANCE, "at most 1"),
        (own('{kind = "spread"}') + BLOCK + stories("a", "1"), "no single choice"),
        (own('{kind = "answer", txt = "?"}') + BLOCK + FRANCE, "Did you mean text"),
        (own(ANSWER).replace('"own"', '"abstain"') + BLOCK + FRANCE, "is a built-in protocol"),
        (ARMED.replace('protocol = "blunt"', 'protocol = "self-report"'), "only one asks for an"),
    ],
    ids=lambda value: value[-20:] if len(value) < 60 else "",
)
def test_a_design_that_cannot_work_is_refused_whole(load, text, message):
    with pytest.raises(Exception, match=message):
        load(text)
    assert not Bank.objects.exists()


def test_a_grid_is_typed_read_and_graded_by_its_lines(command, tmp_path, chat, run_model):
    (tmp_path / "grids.csv").write_text('id,question,answer\ng,Flip it.,"1 2\n3 4"\n')
    command("import-items", tmp_path / "grids.csv", "--bank", "grids")
    command("create-study", "s", "--bank", "grids", "--protocol", "answer-only")
    for typed in ("1  2 \r\n3 4\r\n", "1 2 3 4", "1 2 3\r\n4"):
        person = Person(find_study("s"), "participants").begin()
        assert "<textarea" in person.page.html
        person.submit(answer=typed)
    chat.script = lambda request: "ANSWER: 1 2\n3 4"
    run_model()
    assert trial_table(find_study("s")).values("correct") == [True, False, False, True]


def test_an_items_own_columns_are_kept_and_read_back(command, tmp_path):
    (tmp_path / "a.csv").write_text("id,question,answer,Cue,label,Source\nq,Why?,so,near,7,Ana\n")
    command("import-items", tmp_path / "a.csv", "--bank", "a", "--factor", "cue")
    record = json.loads(written := command("export-items", "a"))
    assert (record["factor_Cue"], record["Source"]) == ("near", "Ana")
    assert record["other_columns"] == [["label", "7"]]
    (tmp_path / "b.jsonl").write_text(written)
    command("import-items", tmp_path / "b.jsonl", "--bank", "b")
    assert command("export-items", "b") == written


def test_a_file_with_no_slug_and_items_that_are_imported_already(command, tmp_path):
    (tmp_path / "mine.csv").write_text("question,A,B,answer,advice\nWhich?,<i>one</i>,two,B,A\n")
    command("import-items", tmp_path / "mine.csv", "--bank", "mine")
    (tmp_path / "My advice.toml").write_text(
        """[[protocols]]
name = "advice"
instructions = "Answer, read some advice, and answer again."
steps = [
  { kind = "answer" },
  { kind = "confidence" },
  { kind = "show", id = "advice", text = "{adviser} chose: {advice}" },
  { kind = "answer", id = "second" },
  { kind = "confidence", id = "second" },
  { kind = "scale", id = "trust", text = "Trust?", low = 1, high = 7, labels = { 1 = "<i>No" } },
]

[[arms]]
name = "expert"
values = { adviser = "An <i>expert" }

[[blocks]]
items = "mine"
protocol = "advice"
"""
    )
    command("load-study", tmp_path / "My advice.toml")
    study = find_study("my-advice")
    add_cohort(None, study, {"name": "people"})
    open_study(None, study)
    person = Person(study).begin()
    person.submit("two")
    pages = [person.submit(confidence="50"), person.submit("two")]
    pages.append(person.submit(second_confidence="60"))
    assert re.search(r"An <i>expert chose: \([AB]\) <i>one</i>", pages[0].text)
    assert "<i>No" in pages[2].text and not any("<i>" in page.html for page in pages)


def arms_held(study):
    return Counter(holders(study.cohorts.get()).values_list("arm", flat=True))


def test_arms_even_out_after_someone_comes_back_to_a_seat_that_was_given_away(load):
    study = load("idle_minutes = 30\n" + ARMED, "--open")
    away = Person(study).begin()
    Enrolment.objects.update(last_seen=timezone.now() - timedelta(hours=1))
    Person(study).begin()
    away.reload()
    assert list(arms_held(study).values()) == [2]
    for _ in range(4):
        Person(study).submit(agree="yes")
    assert arms_held(study) == {"kind": 3, "blunt": 3}


@pytest.mark.django_db(transaction=True)
def test_people_who_join_at_once_fill_the_arms_evenly(load):
    study = load(ARMED, "--open")
    at_once(*[partial(join, study.cohorts.get())] * 8)
    assert arms_held(study) == {"kind": 4, "blunt": 4}
    assert sorted(Enrolment.objects.values_list("seat", flat=True)) == [*range(8)]


WITH_BONUS = """[[arms]]
name = "sure"
protocol = "own"
[[arms]]
name = "plain"
[bonus]
rule = "rlcr"
maximum = 2.0
currency = "GBP"
[[blocks]]
items = "study-bank"
protocol = "answer-only"
"""
RATED = '{kind = "scale", text = "Fun?", low = 1, high = 2, labels = {2 = "Very"}}'
SLIDER = """{kind = "scale", id = "warm", text = "Warm?", low = 0, high = 100, \
labels = {10 = "Cool", 50 = "Mild", 100 = "Hot"}}"""


def test_a_bonus_the_review_and_an_erasure_follow_each_persons_arm(load):
    steps = (ANSWER, '{kind = "confidence"}', RATED, '{kind = "text", id = "why", text = "Why?"}')
    study = load(own(*steps) + WITH_BONUS + FRANCE + 'role = "attention"\n', "--open")
    for _ in range(2):
        person = Person(study)
        promised = "Your bonus" in person.submit(agree="yes").text
        assert promised == (Enrolment.objects.latest("pk").arm == "sure")
        person.submit()
        person.submit("Paris" if promised else "Rome", elapsed="10")
        if promised:
            person.submit(confidence="100")
            person.submit("Very", elapsed="10")
            person.submit(why_typed="My aunt lives there.")
    paid = {each.enrolment.arm: each.amount for each in earnings(BonusScheme.objects.get())}
    assert paid == {"sure": 2, "plain": 0}
    reviewed = {c.respondent.enrolment.arm: c for c in conduct_in(study, fast_seconds=1)}
    assert [(reviewed[arm].failed_checks, reviewed[arm].fast_run) for arm in paid] == [
        (int(arm == "plain"), 1) for arm in paid
    ]
    erase(reviewed["sure"].respondent)
    assert not Reply.objects.filter(value__contains="aunt").exists()
    Person(study).begin()
    assert arms_held(study) == {"sure": 1, "plain": 1}


def test_no_bonus_pays_for_a_confidence_that_only_some_are_asked(load):
    steps = own(ANSWER, '{kind = "confidence", when = "correct = 1"}')
    with pytest.raises(Exception, match="a protocol that asks for confidence"):
        load(steps + WITH_BONUS + FRANCE)


def test_later_steps_recall_the_second_answer_and_a_label_stands_at_its_point(load):
    person = Person(load(own(ANSWER, SECOND, RATED, SLIDER) + BLOCK + FRANCE, "--open")).begin()
    person.submit("Rome")
    assert re.search("Your answer [A-D] Paris Fun", person.submit("Paris").text)
    assert "Warm? 0 50 Mild 100 Hot 10 Cool" in " ".join(
        re.sub("<.*?>", " ", person.submit("Very").html).split()
    )
