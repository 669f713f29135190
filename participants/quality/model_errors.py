"""Put a study's stored answers to the test of shared errors."""

from collections.abc import Collection

import numpy as np

from items.models import SetEntry
from items.spec import Role
from participants.quality.columns import RIGHT, UNGRADED, Numbers
from participants.quality.shared_errors import (
    FEWEST_ERRORS,
    FEWEST_PEOPLE,
    Answers,
    shared_errors,
)
from participants.quality.signs import ModelErrors
from participants.quality.summaries import practice_entries
from participants.quality.trials import FreshTrials, Trials
from studies.bulk import among
from studies.models import Cohort, Study, Trial
from studies.trial_table.values import Kind

NO_MODEL = "no model has answered their items"
FEW_PEOPLE = f"it needs {FEWEST_PEOPLE} people with graded answers"
FEW_ERRORS = (
    f"it needs {FEWEST_ERRORS} wrong answers of one model, on items that they and enough others "
    "answered, that most people do not give"
)


def model_errors(
    study: Study, trials: Trials, people: Collection[int]
) -> dict[int, ModelErrors | str]:
    """For each of these people, the result or why there is none. `trials` hold their peers' too."""
    if len(np.unique(trials["respondent"])) < FEWEST_PEOPLE:
        return dict.fromkeys(people, FEW_PEOPLE)
    # Where the ideal observer may miss the key, an error is no sign of anything.
    versions = sorted(
        {e.version for e in trials.entries if e.role == Role.SCORED and not 0 < e.ideal <= 0.5}
    )
    entries = SetEntry.objects.filter(among("version", versions)).values_list("pk", flat=True)
    of_models = Trial.objects.filter(
        among("entry", list(entries)),
        respondent__cohort__study=study,
        respondent__cohort__kind=Kind.MODEL,
        respondent__preview=False,
    )
    models = Trials([FreshTrials(of_models, practice_entries(study))], trials.gradebook)
    model_ids, by_models = _graded(models, versions)
    if not len(model_ids):
        return dict.fromkeys(people, NO_MODEL)
    if (~by_models.right).sum() < FEWEST_ERRORS:
        return dict.fromkeys(people, FEW_ERRORS)
    ids, by_people = _graded(trials, versions)
    if len(ids) < FEWEST_PEOPLE:
        return dict.fromkeys(people, FEW_PEOPLE)
    names = dict(
        Cohort.objects.filter(study=study, kind=Kind.MODEL).values_list("respondents", "name")
    )
    tested = {
        int(ids[person]): ModelErrors(
            names[int(model_ids[each.model])], *each[1:], follows=each.follows
        )
        for person, each in shared_errors(by_people, by_models).items()
    }
    return {id: tested.get(id, FEW_ERRORS) for id in people}


def _graded(trials: Trials, versions: list[int]) -> tuple[Numbers, Answers]:
    """The respondents' ids, and the first graded answer of each to each of these versions."""
    numbers = {version: number for number, version in enumerate(versions)}
    item = trials.spread([numbers.get(each.version, -1) for each in trials.entries]).astype(
        np.int64
    )
    answer = trials["answer"]
    usable = np.flatnonzero((item >= 0) & (answer >= 0) & (trials.grade != UNGRADED))
    ids, who = np.unique(trials["respondent"][usable], return_inverse=True)
    _, first = np.unique(who * len(versions) + item[usable], return_index=True)
    kept = usable[first]
    return ids, Answers(who[first], item[kept], answer[kept], trials.grade[kept] == RIGHT)
