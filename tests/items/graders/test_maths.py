import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from items.graders import grade, maths
from items.spec import Grader, Key
from tests.items.graders.test_marks import RIGHT, WRONG, pairs
from tests.support.shared import ROOT


def mark(key, answer):
    return grade(Key(Grader.MATH, (key,)), answer)


def run_python(code, cwd):
    command = [sys.executable, "-P", "-c", code]
    env = {**os.environ, "PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize(
    ("key", "answer"),
    pairs(r"""
    \frac{\sqrt{2}}{2} -> 1/sqrt(2) | 2\sqrt{3} -> √12 | \frac{\pi}{2} -> pi/2 | 2\pi -> 2*π
    x^2+2x+1 -> (x+1)**2 | 1024 -> 2^10 | 2x^{n+1} -> 2*x^(1+n) | x+1 -> 1+X | 2x -> y = x+x
    \frac{1}{3} -> 0.333333 | \frac{1}{2} -> $\boxed{0.5}$. | \{1,2\} -> 2, 1 | 50% -> 0.5
    50% -> 50 | 3\sqrt{2} -> \sqrt{18}\text{ cm} | \frac{1}{2} -> 1/2 litre | 90^\circ -> 90
    \sin(2x) -> 2sin(x)cos(x) | x \le 2 -> 2 >= x | (1,\infty) -> (1, ∞) | \frac{3}{2} -> 1½
    \frac{3}{2} -> 1,5 | 1+i -> i+1 | 10^{3} -> 1,000 | 10^{3} -> 1e3 | 0 -> \sin(\pi)
    6 -> 2(3) | 6 -> (2)(3) | 6 -> 2√9 | 3 -> \log_2(8) | \frac{5}{2} -> 2\frac{1}{2} | x -> 2x - x
    y = 2x + 1 -> y - 1 = 2x | 1 -> sin(x)^2 + cos(x)^2 | e^{2} -> exp(2) | \frac{1}{2} -> 2^-1
    """),
)
def test_equivalent_expressions_are_right(key, answer):
    assert mark(key, answer) == RIGHT


@pytest.mark.parametrize(
    ("key", "answer"),
    pairs(r"""
    3x^2 -> 3x^3 | x+1 -> y+1 | \frac{1}{3} -> 0.33 | \sqrt{4} -> 1 or 2 | \sqrt{4} -> not 2
    \sqrt{4} -> 2 million | \sqrt{4} -> 2\text{ million} | \sqrt{4} -> 2h | (1,2) -> (2,1)
    R-r -> r-R | 10^{-9} -> 0.00000002 | 10^{-30} -> 10^{-31} | x -> no idea | x -> x+ | x -> x)
    \sqrt{4} -> \boxed{1} \boxed{2} | \sqrt{4} -> $1$ or $2$ | \sqrt{9} -> 1 2 | \sqrt{4} -> 2 & 3
    5 -> 2(3) | 5 -> 2\sqrt{9} | x^2 -> 2x | x > 2 -> x >= 2 | [1,2] -> (1,2)
    """),
)
def test_other_expressions_are_wrong(key, answer):
    assert mark(key, answer) == WRONG


def test_a_key_that_cannot_be_read_leaves_the_answer_ungraded():
    assert mark(r"\frac{1}{", "2") is None


def test_equal_strings_need_no_process(monkeypatch):
    monkeypatch.delattr(maths, "compare")
    assert mark("3x^2 + 1", "$3x²+1$") == RIGHT


def test_answers_are_never_run_as_python(tmp_path):
    trace = tmp_path / "ran"
    code = f"open({str(trace)!r}, 'w')"
    for answer in (code, rf"\text{{{code}}}", rf"\{{\text{{{code}}}, 1\}}", f"1+{code}"):
        assert mark("x", answer) != RIGHT
    assert not trace.exists()


def test_sympy_cannot_evaluate_text_in_the_worker(tmp_path):
    code = """
from items.graders.maths_worker import forbid_evaluation
forbid_evaluation()
import sympy
print(sympy.Number("12"))
for read in (sympy.sympify, sympy.Number, sympy.parse_expr):
    try:
        print(read("len('abc')"))
    except ValueError:
        print("refused")
"""
    assert run_python(code, tmp_path) == ["12", "refused", "refused", "refused"]


def test_running_out_of_time_is_ungraded_and_threads_carry_on(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(maths, "TIME_LIMIT_S", 0.3)
        assert mark("x+1", "9^{9^{9^{9}}}+x") is None
    monkeypatch.setattr(maths, "_places", threading.BoundedSemaphore(2))
    with ThreadPoolExecutor(8) as pool:
        marks = list(pool.map(lambda n: mark("2x", f"x+{n % 2}x"), range(16)))
    assert marks == [WRONG, RIGHT] * 8


def test_the_worker_ends_when_its_input_closes_and_is_replaced():
    assert mark("2x", "x+x") == RIGHT
    child = maths._idle[-1]
    child.stdin.close()
    assert child.wait(60) == 0
    assert mark("2x", "x+x") == RIGHT


def test_a_failure_to_start_is_ungraded(monkeypatch, tmp_path):
    monkeypatch.setattr(maths, "_idle", [])
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    assert mark("2x", "x+x") is None


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_daemon_grades_among_a_users_own_modules(tmp_path):
    for name in ("analysis", "items", "sympy", "json"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")
    code = """
import multiprocessing, sys
from items.graders import grade
from items.spec import Grader, Key
def check(answer):
    print(grade(Key(Grader.MATH, ("2x",)), answer).correct, flush=True)
check("x+x")
worker = multiprocessing.get_context("fork").Process(target=check, args=["3x"], daemon=True)
worker.start()
worker.join()
check("x*2")
print({"sympy", "math_verify"} & set(sys.modules))
"""
    assert run_python(code, tmp_path) == ["True", "False", "True", "set()"]
