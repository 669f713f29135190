"""Read what each person's trials show about the care that they took."""

from typing import Any

import numpy as np

from items.spec import Grader, Role
from participants.quality.columns import RIGHT, UNGRADED, Mask, Numbers
from participants.quality.conduct import Conduct
from participants.quality.signs import reviewed_people, signs_in
from participants.quality.times import NO_ANSWER, longest_fast_runs
from participants.quality.trials import Trials, trials_of_people
from studies.keys import study_keys
from studies.models import Study


def conduct_in(study: Study, fast_seconds: float) -> list[Conduct]:
    """Of every person who was given trials, or who is excluded."""
    trials = trials_of_people(study, reviewed_people(study))
    signs = signs_in(study, trials)
    respondents = list(reviewed_people(study).prefetch_related("cohort"))
    # Whoever was erased while we read still has a number, and is dropped at the end.
    ids = np.union1d(trials["respondent"], np.array([each.pk for each in respondents], np.int64))
    person = np.searchsorted(ids, trials["respondent"])
    totals = _totals(study, trials, person, len(ids))
    answered = np.flatnonzero(trials["answer_ms"] != NO_ANSWER)
    in_turn = answered[np.argsort((person << 32 | trials["position"])[answered], kind="stable")]
    who, ms = person[in_turn], trials["answer_ms"][in_turn]
    runs = longest_fast_runs(who, ms, fast_seconds, len(ids)).tolist()
    timed = np.bincount(who[ms >= 0], minlength=len(ids)).tolist()
    people, by_id = [], {each.pk: each for each in respondents}
    for number, id in enumerate(ids.tolist()):
        if id in by_id and (totals["assigned"][number] or by_id[id].excluded):
            own = {name: column[number] for name, column in totals.items()}
            people.append(
                Conduct(by_id[id], signs[id], runs[number] if timed[number] else None, **own)
            )
    for step in trials.steps_in_order:
        for conduct in people:
            times = trials.step_times.get(conduct.respondent.pk, {}).get(step)
            if times and times.timed:
                conduct.step_counts[step] = times.timed
                conduct.step_seconds[step] = times.median_seconds
    return people


def _totals(study: Study, trials: Trials, person: Numbers, people: int) -> dict[str, list[Any]]:
    """For each person, by the name of the measure in `Conduct`."""

    def total(chosen: Mask, values: np.ndarray | None = None) -> list[Any]:
        weights = None if values is None else values[chosen]
        found: list[Any] = np.bincount(person[chosen], weights, people).tolist()
        return found

    chances = _chances(study)
    chance = trials.spread([chances.get(each.version, -1.0) for each in trials.entries]).astype(
        float
    )
    check = trials.spread([each.role == Role.ATTENTION for each in trials.entries])
    counted = check | trials.spread([each.role == Role.SCORED for each in trials.entries])
    graded, right = trials.grade != UNGRADED, trials.grade == RIGHT
    choice = graded & trials["given"] & ~check & (chance >= 0)
    return {
        "assigned": total(counted),
        "done": total(counted & trials["done"]),
        "checks": total(check & graded),
        "failed_checks": total(check & graded & ~right),
        "choices": total(choice),
        "right": total(choice & right),
        "by_chance": total(choice, chance),
        "chance_variance": total(choice, chance * (1 - chance)),
    }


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
