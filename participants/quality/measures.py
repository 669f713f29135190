"""Read what each person's trials show about the care that they took."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from django.db.models import Count, Q, QuerySet, Sum

from items.spec import Grader, Role
from participants.models import Consent, StepEvent
from studies.grading import Gradebook
from studies.keys import study_keys
from studies.models import Reply, Respondent, Study, Trial
from studies.protocol.fields import ANSWER, RATING
from studies.trial_table.values import Kind, Status

# The question is read during whichever of these comes first, so their times are added.


@dataclass
class Conduct:
    """One person's measures. Practice is left out of all of them."""

    respondent: Respondent
    done: int = 0
    assigned: int = 0
    step_ms: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    answer_ms: list[int | None] = field(default_factory=list)  # in the order answered
    checks: list[bool] = field(default_factory=list)  # attention checks, passed or not
    choices: list[tuple[bool, float]] = field(default_factory=list)  # right?, a guess's chance
    events: Counter[str] = field(default_factory=Counter)  # empty if they were not counted


def reviewed_people(study: Study) -> QuerySet[Respondent]:
    return Respondent.objects.filter(cohort__study=study, cohort__kind=Kind.HUMAN, preview=False)


def conduct_in(study: Study) -> list[Conduct]:
    """Of every person who was given trials, or who is excluded."""
    counted = Q(trials__entry__role__in=[Role.SCORED, Role.ATTENTION])
    respondents = reviewed_people(study).annotate(
        assigned=Count("trials", filter=counted),
        done=Count("trials", filter=counted & Q(trials__done=True)),
    )
    people = {
        each.pk: Conduct(each, each.done, each.assigned)
        for each in respondents.select_related("cohort", "enrolment__recruit").order_by("pk")
        if each.assigned or each.excluded
    }
    real = Q(trial__respondent__in=reviewed_people(study)) & ~Q(trial__entry__role=Role.PRACTICE)
    answered = _add_times(people, real)
    _add_grades(people, real, answered, study)
    _add_events(people, real, study)
    return list(people.values())


def _add_events(people: dict[int, Conduct], real: Q, study: Study) -> None:
    told = Consent.objects.filter(document__study=study, document__records_events=True)
    for id in people.keys() & told.values_list("enrolment__respondent", flat=True):
        people[id].events = Counter(dict.fromkeys(StepEvent.Kind.values, 0))
    events = StepEvent.objects.filter(real).values_list("trial__respondent", "kind")
    for id, kind, count in events.annotate(total=Sum("count")):
        if id in people:
            people[id].events[kind] = count


def _add_times(people: dict[int, Conduct], real: Q) -> set[int]:
    """Returns the trials in which an answer was given."""
    replies = Reply.objects.filter(real).order_by("trial__position", "trial", "pk")
    spent: Counter[int] = Counter()
    answered = set()
    for id, trial, measure, status, client_ms, server_ms in replies.values_list(
        "trial__respondent", "trial", "measure", "status", "client_ms", "server_ms"
    ).iterator():
        if id not in people:  # they joined while we were reading
            continue
        ms = server_ms if client_ms is None else client_ms
        if ms is not None and status != Status.TIMED_OUT:
            people[id].step_ms[measure].append(ms)
            spent[trial] += ms  # it is read at the answer, so later steps add nothing
        if measure in (ANSWER, RATING):
            timed = trial in spent and (ms is not None or status == Status.DECLINED)
            people[id].answer_ms.append(
                spent[trial] if timed and status != Status.TIMED_OUT else None
            )
        if measure == ANSWER and status == Status.GIVEN:
            answered.add(trial)
    return answered


def _add_grades(people: dict[int, Conduct], real: Q, answered: set[int], study: Study) -> None:
    chances = _chances(study)
    grades = Gradebook(study).of(real & Q(measure=ANSWER))
    trials = Trial.objects.filter(respondent__in=reviewed_people(study)).order_by("pk")
    for id, trial, role, version in trials.values_list(
        "respondent", "pk", "entry__role", "entry__version"
    ).iterator():
        correct, _ = grades.get(trial, {}).get(ANSWER, (None, None))
        if id not in people or correct is None:
            continue
        if role == Role.ATTENTION:
            people[id].checks.append(bool(correct))
        elif trial in answered and version in chances:
            people[id].choices.append((bool(correct), chances[version]))


def _chances(study: Study) -> dict[int, float]:
    """How often a blind guess is right, for each version of a single-choice item."""
    keys = study_keys(study).filter(answerable=True, grader=Grader.CHOICE)
    return {
        version: len(accepted) / len(options)
        for version, accepted, options in keys.values_list(
            "version", "accepted", "version__options"
        )
        if len(accepted) < len(options)
    }
