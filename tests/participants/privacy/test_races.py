"""An erasure that meets another writer, at each point where the two can meet."""

import itertools
import re
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import pytest
from django.contrib.auth.models import User
from django.db import connection

from model_runs.judging.answers import free_items
from model_runs.judging.manual import record_verdict
from model_runs.judging.models import JudgeCall
from participants.models import Erasure
from participants.privacy.erasure import erase
from studies import team
from studies.models import Grade, Reply, Respondent
from tablefiles.errors import InputError
from tests.model_runs.judging.conftest import lenient
from tests.support import answering
from tests.support.builders import make_study, text_item
from tests.support.person import Person

pytestmark = pytest.mark.django_db(transaction=True)
HEADER = "respondent,kind,cohort,item,repeat,answer\n"


@pytest.fixture(autouse=True)
def no_scrubbing(monkeypatch):
    monkeypatch.setattr("participants.privacy.scrubbing.SMALL_BYTES", -1)


def meet(first, second, after):
    """Halt `first` after that many of its writes and locks, let `second` go as far as it can, and
    then let both finish. False if `first` has fewer."""
    halted, go_on, seen, facts = threading.Event(), threading.Event(), itertools.count(1), {}

    def halt(execute, sql, *arguments):
        result = execute(sql, *arguments)
        takes_rows = sql.startswith(("INSERT", "UPDATE", "DELETE")) or " FOR " in sql
        of_the_job = re.search(r'"\w+_(job|claim|providergate|share|appointment)"', sql)
        writes_at_once = sql.startswith("WITH")  # a step's rows, in a transaction of their own
        held = takes_rows and not of_the_job and connection.in_atomic_block
        if (held or writes_at_once) and next(seen) == after:
            facts["reached"] = True
            halted.set()
            go_on.wait(60)
        return result

    def run(action, wrapper=lambda execute, *arguments: execute(*arguments)):
        try:
            with connection.execute_wrapper(wrapper):
                action()
        finally:
            halted.set()
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        earlier = pool.submit(run, first, halt)
        halted.wait(60)
        later = pool.submit(run, second)
        while wait([later], 0.005).not_done and not someone_waits():
            pass
        go_on.set()
        earlier.result(), later.result()
    return "reached" in facts


def someone_waits():
    if connection.vendor == "sqlite":
        return True  # for its one write lock
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT FROM pg_stat_activity "
            "WHERE datname = current_database() AND wait_event_type = 'Lock'"
        )
        return cursor.rowcount > 0


def joined(study, number):
    browser = Person(study).begin()
    browser.submit(answer=f"Sea {number}")
    return browser, Respondent.objects.latest("pk")


def key_fix(study, number, **_):
    _, person = joined(study, number)
    return person, lambda: answering.fix(text_item(key=f"Sea {number}"))


def last_answer(study, number, **_):
    browser, person = joined(study, number)

    def answer():
        assert browser.submit(confidence="50").status < 500

    return person, answer


def give_verdict(study, answer, grader):
    with suppress(InputError):  # the grader is told that nobody has given this answer any more
        record_verdict(study, answer.key_id, answer.digest, True, grader)


def verdict(study, number, **_):
    _, person = joined(study, number)
    grader = User.objects.create(username=f"grader-{number}")
    (item,) = free_items(study, None)
    (answer,) = (each for each in item.answers if each.text == f"Sea {number}")
    return person, lambda: give_verdict(study, answer, grader)


def judge(study, number, command, **_):
    _, person = joined(study, number)
    Respondent.objects.update(may_judge=True)
    return person, lambda: command("judge", "study", "--provider", "mock", "--model", "arbiter")


def exclusion(study, number, **_):
    _, person = joined(study, number)
    return person, lambda: team.set_exclusion(person, "Too quick", None)


def further_import(study, number, command, folder):
    file = folder / "trials.csv"
    file.write_text(f"{HEADER}s{number},human,lab,ocean,1,Sea\n")
    command("import-results", file, "--study", "study")
    file.write_text(f"{HEADER}s{number},human,lab,ocean,2,Sea\n")
    person = Respondent.objects.get(name=f"s{number}")
    return person, lambda: command("import-results", file, "--study", "study")


@pytest.mark.parametrize("erasure_first", [False, True])
@pytest.mark.parametrize(
    "writer", [key_fix, last_answer, verdict, judge, exclusion, further_import]
)
def test_both_finish_and_the_person_is_gone(writer, erasure_first, command, tmp_path, chat):
    chat.script = lenient
    study = make_study([text_item()], "confidence")
    answering.person(study, "kept", ocean="Pacific")
    # An erasure's first statements take its locks; the later ones only delete under them.
    points = (1, 2, 3, 4, 5, 12) if erasure_first else range(1, 100)
    for rounds, point in enumerate(points, 1):
        person, write = writer(study, point, command=command, folder=tmp_path)
        pair = [write, lambda person=person: erase(person)]
        met = meet(*(pair[::-1] if erasure_first else pair), after=point)
        assert list(Respondent.objects.values_list("name", flat=True)) == ["kept"]
        assert (Erasure.objects.count(), Reply.objects.count()) == (rounds, 1)
        assert Grade.objects.filter(current=True).count() == 1
        assert not JudgeCall.objects.filter(request__contains="Sea ").exists()
        if not met:
            break
    assert rounds > 1
