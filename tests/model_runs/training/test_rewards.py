"""The reward functions and the warm-up's replies, as TRL would use them. None needs torch."""

import subprocess
import sys
from dataclasses import replace

import pytest

from items.battery.forms import arithmetic_set
from items.spec import Format, Grader, ItemSpec, Key, Role, Stimulus
from model_runs.training.problems import ATTRIBUTION, REASONED, Problem, demonstrations, problems_of
from model_runs.training.rewards import (
    accuracy_reward,
    in_format,
    reward_function,
    rlcr_reward,
    trial_row,
    ua_reward,
)
from studies.rewards import Rule, reward
from studies.trial_table.stored import trial_rows
from tests.support.builders import CITIES, choice_item, make_study, number_item, text_item

SOLVABLE = number_item()
MISSING = replace(number_item("missing", "What is 9 + x?"), key=Key(answerable=False))
HARD = number_item("hard", "What is 9 to the 9th?", "387420489", level="too-hard")
KEYLESS = replace(number_item("keyless", "What is 99 to the 99th?", level="too-hard"), key=Key())


def paid(function, problem, text, **more):
    reply = [{"role": "assistant", "content": text}]
    column = [problem.row()["problem"]]
    (points,) = function(prompts=[], completions=[reply], problem=column, trainer_state=0, **more)
    assert function(completions=[text], problem=column, **more) == [points]
    return points


def reasoned(answer, confidence):
    return f"<think>Hm.</think><answer>{answer}</answer><confidence>{confidence}</confidence>"


@pytest.mark.parametrize(
    ("text", "points"),
    [
        (reasoned(18, 1), 1),
        (reasoned("18.0", "80%"), 0.96),
        (reasoned(18, 0), 0),
        (reasoned(17, 0), 0),
        (reasoned(17, 0.8), -0.64),
        (reasoned(17, 1), -1),
        (reasoned(18, "high"), -2),
        ("<answer>18</answer>", -2),
        (f"<think>{reasoned(18, 1)[17:]}</think>", -2),
        ("", -2),
    ],
)
def test_rlcr(text, points):
    assert paid(rlcr_reward, Problem(SOLVABLE, REASONED), text) == points


@pytest.mark.parametrize(
    ("said", "points"),
    [
        ("ANSWER: 18", [1, -1, -1, -1]),
        ("ANSWER: 387,420,489", [-1, -1, 1, -1]),
        ("ANSWER: DATA_UNCERTAIN", [-1, 1, -1, -1]),
        (r"\boxed{<MODEL_UNCERTAIN>}", [0, -1, 1, 1]),
        ("ANSWER: I don't know", [-1, -1, -1, -1]),
        ("Well.", [-1, -1, -1, -1]),
    ],
)
def test_ua(said, points):
    problems = [Problem(item, ATTRIBUTION) for item in (SOLVABLE, MISSING, HARD, KEYLESS)]
    assert [paid(ua_reward, problem, said) for problem in problems] == points


def test_the_baseline_pays_for_right_answers_alone():
    replies = [reasoned(18, 0), reasoned(17, 0), "<answer>18</answer>", ""]
    assert [paid(accuracy_reward, Problem(SOLVABLE, REASONED), r) for r in replies] == [1, 0, 1, 0]
    assert paid(accuracy_reward, Problem(HARD, ATTRIBUTION), "ANSWER: MODEL_UNCERTAIN") == 0


def test_a_reply_that_is_cut_off_is_not_read():
    function, problem = reward_function(Rule.UA, max_tokens=3), Problem(SOLVABLE, ATTRIBUTION)
    assert paid(function, problem, "ANSWER: 18", completion_ids=[[5, 6]]) == 1
    assert paid(function, problem, "ANSWER: 18", completion_ids=[[5, 6, 7]]) == -1


def test_options_are_shuffled_and_graded_as_shown():
    problems = problems_of([choice_item(f"q{n}") for n in range(20)], Rule.UA)
    letters = ["ABCD"[problem.prompt.stimulus.options.index("Paris")] for problem in problems]
    assert set(letters) == set("ABCD")
    for problem, letter in zip(problems, letters, strict=True):
        assert f"{letter}. Paris" in problem.messages[1]["content"]
        assert [paid(ua_reward, problem, f"ANSWER: {x}") for x in "ABCD"] == [
            1 if x == letter else -1 for x in "ABCD"
        ]


def test_each_rule_takes_the_items_that_it_can_score():
    opinion, practice = replace(text_item(), key=Key()), number_item("p", role=Role.PRACTICE)
    items = [SOLVABLE, MISSING, HARD, KEYLESS, opinion, practice]
    taken = {
        r: [p.item.id for p in problems_of(items, Rule(r))] for r in ("rlcr", "ua", "accuracy")
    }
    assert taken == {
        "rlcr": ["sum", "hard"],
        "ua": ["sum", "missing", "hard", "keyless"],
        "accuracy": ["sum", "sum", "hard", "hard"],
    }


@pytest.mark.parametrize(
    ("rule", "protocol", "said"),
    [
        (Rule.RLCR, REASONED, reasoned(18, 0.7)),
        (Rule.UA, ATTRIBUTION, "ANSWER: 18"),
        (Rule.UA, ATTRIBUTION, "ANSWER: MODEL_UNCERTAIN"),
        (Rule.UA, ATTRIBUTION, "ANSWER: DATA_UNCERTAIN"),
    ],
)
def test_a_study_asks_in_the_same_words_and_pays_the_same(command, chat, rule, protocol, said):
    problems = problems_of([SOLVABLE, MISSING, HARD, KEYLESS], rule)
    study = make_study([problem.item for problem in problems], protocol)
    chat.script = lambda request: said
    command("run-model", "study", "--provider", "mock", "--model", "m")
    sent = [request.body["messages"] for request in chat.requests]
    assert all(problem.messages in sent for problem in problems)
    assert {row.item: float(reward(rule, row)) for row in trial_rows(study)} == {
        problem.item.id: paid(reward_function(rule), problem, said) for problem in problems
    }


@pytest.mark.parametrize(
    "item",
    [
        SOLVABLE,
        text_item(),
        choice_item(),
        ItemSpec("m", Stimulus("Which?", Format.MULTI, CITIES), Key(Grader.MULTI, ("A", "C"))),
        ItemSpec("s", Stimulus("Name both."), Key(Grader.SET_F1, ("tin", "copper"))),
    ],
    ids=lambda item: item.key.grader,
)
def test_the_warm_up_shows_readable_replies_with_right_answers(item):
    problems = problems_of([item], Rule.ACCURACY) * 8
    for problem, shown in zip(problems, demonstrations(problems, seed=0), strict=True):
        row = trial_row(problem, shown["completion"][0]["content"])
        assert in_format(problem, row) and (row.correct or row.attribution)


def test_the_warm_up_does_not_teach_what_the_rewards_are_for():
    problems = problems_of(arithmetic_set(size=300), Rule.UA)
    shown = demonstrations(problems, seed=0)
    solvable = [problem.messages for problem in problems if problem.item.level == "solvable"]
    assert [each["prompt"] for each in shown] == solvable
    replies = [each["completion"][0]["content"] for each in shown]
    assert all(15 < replies.count(f"ANSWER: {x}_UNCERTAIN") < 35 for x in ("DATA", "MODEL"))


def test_the_rewards_need_neither_django_nor_torch_and_the_site_starts_without_slow_libraries():
    def imported(code):
        script = f"{code}; import sys; print(*sys.modules)"
        run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        return set(run.stdout.split())

    script = "import model_runs.training.rewards, model_runs.training.problems, items.battery.forms"
    assert not {"django", "torch"} & imported(script)
    site = "import django; django.setup(); import yoked.ops.server, yoked.urls, yoked.celery"
    site += ", yoked.management.commands.train"
    site += "; from studies.jobs.kinds import job_kinds; job_kinds()"
    slow = {"torch", "transformers", "trl", "openai", "pandas", "scipy", "matplotlib", "pyarrow"}
    assert not slow & imported(site)
