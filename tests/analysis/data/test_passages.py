"""Items that share a passage are one cluster, however the passage is given."""

import csv
import io
from collections import defaultdict

import pytest

from analysis.results import analyse
from items.builtin import find_set
from studies import design
from studies.imports.trial_file import read_trial_file
from studies.models import Block, Study
from studies.protocol.presets import preset
from studies.trial_table.items import item_passages, table_items
from studies.trial_table.passages import ItemText, passages
from studies.trial_table.stored import trial_table
from tests.analysis.made_up import crossed, one
from tests.support import answering
from tests.support.builders import choice_item, make_study, store_rows
from yoked.workflows.design.readiness import assumed_for

STOCK = "Read the passage carefully, and then choose the best of the options that follow it.\n"
GERMAN = "Lesen Sie den folgenden Text aufmerksam und beantworten Sie die Frage.\n"
JAPANESE = "次の文章をよく読んで、あとの問いに答えよ。\n"


def monogatari(n):
    return f"養蜂家の{n}さんは丘の上で蜂を飼っていました。春になると巣箱を{n}キロ先へ運びました。"


def story(n):
    return f"Keeper {n} kept bees on the hill above the mill. In spring she moved them {n} miles."


def question(item):
    return f"What happened on day {item}?"


def compared(**columns):
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(["respondent", "kind", "cohort", "item", "correct", *columns])
    for r in crossed(n_items=48):
        own = (cell(int(r.item)) for cell in columns.values())
        writer.writerow([r.respondent, r.kind, r.cohort, r.item, int(r.correct), *own])
    rows = read_trial_file(file.getvalue().encode(), "trials.csv").rows
    return one(analyse(rows).comparisons, a="model", b="people", metric="accuracy")


@pytest.mark.parametrize(
    "columns",
    [
        {"passage": lambda i: f"p{i // 6}"},
        {"passage": lambda i: story(i // 6)},
        {"context": lambda i: story(i // 6)},
        {"question": lambda i: f"{story(i // 6)} {question(i)}"},
        {"question": lambda i: f"{STOCK}{story(i // 6)}\n\n{question(i)}"},
        {"context": lambda i: STOCK, "question": lambda i: f"{story(i // 6)} {question(i)}"},
        {"question": lambda i: f"{question(i)}\n\n{story(i // 6)}"},
        {"question": lambda i: f"Item {i}. {story(i // 6)} {question(i)}"},
        {"context": lambda i: f"{story(i // 6)} Then day {i} came."},
        {"context": lambda i: f"State police {i // 6} raised the question of the bridge today."},
        {"question": lambda i: f"{GERMAN if i < 24 else ''}{story(i // 6)} {question(i)}"},
        {
            "context": lambda i: GERMAN if i < 24 else "",
            "question": lambda i: f"{story(i // 6)} {question(i)}",
        },
        {"question": lambda i: f"{JAPANESE}{monogatari(i // 6)}{i}日目に何がありましたか。"},
        {"question": lambda i: f"{i}日目に何がありましたか。\n{monogatari(i // 6)}"},
    ],
)
def test_a_passage_gives_the_interval_of_a_family(columns):
    found, declared = compared(**columns), compared(family=lambda i: i // 6)
    assert (found.se, found.df) == (declared.se, declared.df)
    assert found.method.endswith("(8 passages)") and declared.method.endswith("(8 families)")


@pytest.mark.parametrize(
    "columns",
    [
        {"question": lambda i: f"{STOCK}{question(i)}"},
        {"question": lambda i: f"{story(0)} {question(i)}"},
        {"question": lambda i: f"The following are questions about topic {i % 4}. {STOCK}Why {i}?"},
        {"context": lambda i: STOCK if i < 20 else ""},
        {"context": lambda i: ("neutral", "biased")[i % 2]},
        {"passage": lambda i: STOCK},
        {"context": lambda i: JAPANESE if i < 20 else ""},
        {
            "question": lambda i: (
                f"{question(i)} Results are rounded to {i % 4} places, with no unit."
            )
        },
    ],
)
def test_a_stock_line_is_no_passage(columns):
    assert compared(**columns).method.endswith("(48 items)")


def test_families_and_passages_that_overlap_merge():
    found = compared(passage=lambda i: i // 6, family=lambda i: "f" if i in (5, 6, 12) else "")
    assert found.method.endswith("(1 family, 5 passages)")


def test_the_opening_of_a_whole_function_is_no_passage():
    items = {i: ItemText("", f"{story(i // 6)} {question(i)}", f"f{i // 6}") for i in range(24)}
    assert passages(items) == {}


@pytest.mark.parametrize("in_context", [True, False])
def test_a_live_study_finds_its_passages_and_plans_for_them(db, in_context):
    items = [
        choice_item(f"q{i}", question(i), context=story(i // 3))
        if in_context
        else choice_item(f"q{i}", f"{STOCK}{story(i // 3)} {question(i)}")
        for i in range(12)
    ]
    study = make_study(items, "abstain")
    answering.person(study, "kim", **{item.id: "B" for item in items})
    found = one(analyse(trial_table(study)).scores, cohort="all-humans", metric="accuracy")
    assert found.method.endswith("(4 passages)")
    assert "the worth of 9 independent items" in assumed_for(study).notes[-1]  # 12 / (1 + 2 * 0.2)


def test_imported_answers_take_the_passages_of_the_studys_items(db):
    make_study([choice_item(str(i), question(i), context=story(i // 6)) for i in range(48)])
    rows = [r.replace(cohort=f"imported {r.cohort}") for r in crossed(n_items=48, dimension="")]
    found = analyse(trial_table(store_rows("study", rows))).comparisons
    assert one(found, b="all-humans", metric="accuracy").method.endswith("(8 passages)")


@pytest.mark.parametrize("form", ["awareness2-153", "monitoring-120", "awareness-uncertainty"])
def test_the_stock_sentences_of_the_battery_are_no_passages(db, form):
    study = Study.objects.create(slug="study", title="Study")
    design.save_block(Block(study=study, item_set=find_set(form)), preset("answer-only"))
    items, families = table_items(study), defaultdict(set)
    found = item_passages(items.values())
    for entry in (item.slot.entry for item in items.values()):
        families[found.get(entry.version_id, entry.pk)].add(entry.family or entry.pk)
    assert max(map(len, families.values())) == 1
