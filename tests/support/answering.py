"""Respondents who give set answers, and the grades that they end up with."""

from items.banks import store_items
from studies.assignment.trials import assign_trials
from studies.models import Grade, Respondent
from studies.protocol.fields import ANSWER, Response
from studies.replies import Submission, shown_trials, store_replies
from studies.trial_table.stored import trial_rows
from studies.trial_table.values import Kind
from yoked.workflows.keys import apply_keys


def respondent(study, name, kind=Kind.HUMAN, *, simulated=False, **facts):
    label = "simulated" if simulated else "people" if kind is Kind.HUMAN else f"cohort-{name}"
    cohort, _ = study.cohorts.get_or_create(name=label, kind=kind, simulated=simulated)
    made = Respondent.objects.create(cohort=cohort, name=name, **facts)
    assign_trials(made)
    return made


def reply(who, item, *responses):
    """Reply to the item's current step. Text stands for an answer."""
    (shown,) = shown_trials(who.trials.filter(entry__version__item__external_id=item))
    given = [Response(ANSWER, each) if isinstance(each, str) else each for each in responses]
    store_replies([Submission(shown, shown.prompt().step.measure, given)])


def person(study, name, may_judge=True, **answers):
    return _answer(respondent(study, name, may_judge=may_judge), answers)


def model(study, name, **answers):
    return _answer(respondent(study, name, Kind.MODEL), answers)


def _answer(who, answers):
    for item, answer in answers.items():
        reply(who, item, answer)
    return who


def fix(*items):
    """Import these items' keys into the study's bank, as on the command line."""
    return apply_keys(None, store_items("study-bank", items).new_keys).regrading


def exported(study, item="ocean", column="correct"):
    return {row.respondent: getattr(row, column) for row in trial_rows(study) if row.item == item}


def history(name, item="ocean"):
    """Each grade that the answer has had, as (source, correct). Only the last is current."""
    grades = Grade.objects.filter(
        trial__respondent__name=name,
        trial__entry__version__item__external_id=item,
        measure=ANSWER,
    ).order_by("pk")
    assert [grade.current for grade in grades] == [False] * (len(grades) - 1) + [True]
    return [(grade.source, grade.correct) for grade in grades]
