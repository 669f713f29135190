"""Turn a person's measures into reasons for a researcher to look. A flag changes nothing."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import NormalDist, median

from participants.models import StepEvent
from participants.quality.measures import Conduct, conduct_in
from studies.models import Study
from tablefiles.writing import csv_text

FEWEST_CHOICES = 10
FEWEST_TIMES = 5  # of one step by one person, and of people to compare them with
Z_ABOVE_CHANCE = NormalDist().inv_cdf(0.95)


@dataclass(frozen=True)
class Thresholds:
    fast_seconds: float = 2.0
    fast_run: int = 5
    pace_percent: int = 33
    failed_checks: int = 1
    left_tab: int = 3
    pasted: int = 1


@dataclass(frozen=True)
class Review:
    conduct: Conduct
    step_seconds: dict[str, float]  # the median of each step
    fast_run: int
    z: float | None
    flags: dict[str, str]  # by name, the sentence that explains it

    @property
    def failed_checks(self) -> int:
        return self.conduct.checks.count(False)

    @property
    def right(self) -> int:
        return sum(right for right, _ in self.conduct.choices)

    @property
    def by_chance(self) -> float:
        return sum(chance for _, chance in self.conduct.choices)


def longest_fast_run(times_ms: Sequence[int | None], seconds: float) -> int:
    """An answer without a time ends a run."""
    runs = groupby(times_ms, key=lambda ms: ms is not None and ms < seconds * 1000)
    return max((len(list(run)) for fast, run in runs if fast), default=0)


def z_against_chance(choices: Sequence[tuple[bool, float]]) -> float | None:
    """Items may differ in their number of options, so each brings its own chance."""
    if len(choices) < FEWEST_CHOICES:
        return None
    surplus = sum(right - chance for right, chance in choices)
    return surplus / math.sqrt(sum(chance * (1 - chance) for _, chance in choices))


def review_study(study: Study, thresholds: Thresholds) -> list[Review]:
    """The most flagged first."""
    people = conduct_in(study)
    medians: dict[tuple[int, str], list[float]] = defaultdict(list)
    for conduct in people:
        for step, times in conduct.step_ms.items():
            # Excluded people stay in, or each exclusion would raise the bar for the rest.
            if len(times) >= FEWEST_TIMES:
                medians[conduct.respondent.cohort_id, step].append(median(times) / 1000)
    usual = {key: median(each) for key, each in medians.items() if len(each) >= FEWEST_TIMES}
    reviews = [_review(conduct, usual, thresholds) for conduct in people]
    return sorted(reviews, key=lambda review: -len(review.flags))


def _review(conduct: Conduct, usual: dict[tuple[int, str], float], limit: Thresholds) -> Review:
    review = Review(
        conduct,
        {step: median(times) / 1000 for step, times in conduct.step_ms.items()},
        longest_fast_run(conduct.answer_ms, limit.fast_seconds),
        z_against_chance(conduct.choices),
        {},
    )
    flags = review.flags
    if review.failed_checks >= limit.failed_checks:
        flags["attention"] = (
            f"Failed {review.failed_checks} of {len(conduct.checks)} attention checks"
        )
    if review.fast_run >= limit.fast_run:
        flags["fast_run"] = f"{review.fast_run} answers in a row under {limit.fast_seconds:g} s"
    hurried = [
        f"{step.replace('_', ' ')} {seconds:.1f} s against {typical:.1f} s"
        for step, seconds in review.step_seconds.items()
        if len(conduct.step_ms[step]) >= FEWEST_TIMES
        and (typical := usual.get((conduct.respondent.cohort_id, step)))
        and seconds < typical * limit.pace_percent / 100
    ]
    if hurried:
        flags["pace"] = f"Much faster than their cohort: {', '.join(hurried)}"
    if review.z is not None and review.z < Z_ABOVE_CHANCE:
        flags["chance"] = (
            f"Not clearly above chance: {review.right} of {len(conduct.choices)} right, "
            f"where guessing gives {review.by_chance:.1f}"
        )
    if (count := conduct.events[StepEvent.Kind.LEFT_TAB]) >= limit.left_tab:
        flags["left_tab"] = f"Left the tab {_times(count)}"
    if (count := conduct.events[StepEvent.Kind.PASTED]) >= limit.pasted:
        flags["pasted"] = f"Pasted {_times(count)}"
    return review


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


_COLUMNS = [
    "respondent",
    "cohort",
    "origin",
    "trials_done",
    "trials_assigned",
    "flags",
    "excluded",
    "checks_failed",
    "checks_answered",
    "longest_fast_run",
    "choices_right",
    "choices_answered",
    "choices_right_by_chance",
    "z_against_chance",
    *StepEvent.Kind.values,
]


def flag_csv(reviews: Sequence[Review]) -> str:
    steps = sorted({step for review in reviews for step in review.step_seconds})
    rows: list[Sequence[object]] = [[*_COLUMNS, *(f"median_{step}_seconds" for step in steps)]]
    for review in reviews:
        conduct, person = review.conduct, review.conduct.respondent
        timed = any(ms is not None for ms in conduct.answer_ms)
        rows.append(
            [
                person.name,
                person.cohort.name,
                person.cohort.origin,
                conduct.done,
                conduct.assigned,
                " ".join(review.flags),
                person.excluded,
                review.failed_checks,
                len(conduct.checks),
                review.fast_run if timed else None,
                review.right,
                len(conduct.choices),
                round(review.by_chance, 3),
                None if review.z is None else round(review.z, 3),
                *(conduct.events.get(kind) for kind in StepEvent.Kind.values),
                *(review.step_seconds.get(step) for step in steps),
            ]
        )
    return csv_text(rows)
