"""A report's job is made of parts, which outlast the process that made them."""

import pytest
from pandas.testing import assert_frame_equal

from analysis.metrics import METRICS
from analysis.metrics.metric import Formula, Metric
from analysis.models import KeptResults, KeptResultsPart
from analysis.results import Results, analyse
from analysis.stats.estimators import Mean
from studies.jobs.models import Claim, Job, in_seconds
from studies.jobs.work import work_on
from tests.support.answering import model, person
from tests.support.builders import make_study, sums
from tests.support.person import Person
from yoked.workflows import reports

pytestmark = pytest.mark.django_db


class Killed(BaseException):
    pass


def answers(right):
    return {f"sum-{n}": str(n + 1) if n < right else "99" for n in range(6)}


@pytest.fixture
def study(monkeypatch):
    monkeypatch.setattr(reports, "MAX_TRIALS_AT_ONCE", 10)
    made = make_study(sums(6), "answer-only")
    for number in range(5):
        person(made, f"p{number}", **answers(1 + number % 3))
    model(made, "first", **answers(5))
    return made


@pytest.fixture
def probes(monkeypatch):
    """Two more metrics. Making one is noted under "made", after any act listed under its name."""
    acts = {"early": [], "late": [], "made": []}

    def probe(name):
        def columns(trials):
            while acts[name]:
                acts[name].pop()()
            acts["made"].append(name)
            return [trials.correct]

        return Metric(name, name, "", "", Formula(Mean(), columns))

    for name in ("early", "late"):
        monkeypatch.setitem(METRICS, name, probe(name))
    return acts


def enqueued(study):
    assert reports.current_results(reports.ReportOptions(study)) is None
    return Job.objects.get(kind="report")


def killed_late(study, probes):
    def kill():
        raise Killed

    job = enqueued(study)
    probes["late"].append(kill)
    with pytest.raises(Killed):
        work_on(job.pk)
    assert KeptResultsPart.objects.exclude(tables=None).filter(name="early").exists()
    return job


def assert_as_in_one_process(study):
    kept = Results.unpacked(reports.current_results(reports.ReportOptions(study)).tables)
    sources, _ = reports.read_studies(study)
    alone = analyse(sources.rows, sources.inputs)
    for name in ("scores", "comparisons", "respondents"):
        assert_frame_equal(getattr(kept, name), getattr(alone, name), check_exact=True)
    assert not KeptResultsPart.objects.exists()


def test_the_next_process_makes_only_what_a_lost_one_left(study, probes):
    work_on(killed_late(study, probes).pk)
    assert probes["made"] == ["early", "late"]
    assert_as_in_one_process(study)


def test_parts_from_before_a_new_answer_are_not_used(study, probes):
    job = killed_late(study, probes)
    person(study, "newcomer", **answers(6))
    work_on(job.pk)
    assert_as_in_one_process(study)


def test_an_erasure_takes_the_parts(study, probes):
    leaver = Person(study).begin()
    leaver.submit(answer="1")
    job = killed_late(study, probes)
    leaver.open("erase/")
    leaver.submit(sure="yes")
    assert not KeptResultsPart.objects.exists()
    work_on(job.pk)
    assert_as_in_one_process(study)


def test_a_part_is_left_to_the_process_that_has_it_until_that_is_lost(study, probes, monkeypatch):
    job = enqueued(study)
    other = Claim.objects.create(job=job, host="elsewhere", pid=1, expires_at=in_seconds(600))
    probes["early"].append(
        lambda: KeptResultsPart.objects.filter(name="late").update(claim=other.pk)
    )

    def lose_the_other(seconds):
        assert probes["made"] == ["early"]
        assert KeptResults.objects.get().made_at is None
        other.delete()

    monkeypatch.setattr("analysis.database.sharing.sleep", lose_the_other)
    work_on(job.pk)
    assert other.pk is None
    assert_as_in_one_process(study)


def test_only_celery_workers_join_an_analysis_that_is_under_way(study, settings):
    job, can_start = enqueued(study), reports.analyse_in_background.can_start
    assert can_start(job)
    Claim.objects.create(job=job, host="elsewhere", pid=1, expires_at=in_seconds(600))
    assert not can_start(job)
    settings.CELERY_BROKER_URL = "redis://"
    assert can_start(job)
