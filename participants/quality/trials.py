"""What the review needs of each trial, from people's summaries or afresh from their replies.

A summary holds only what no threshold, key or verdict bears on. Those are applied here.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Q, QuerySet
from numpy.typing import NDArray

from items.batches import batches
from items.models import SetEntry
from participants.quality.columns import (
    PENDING,
    RIGHT,
    UNGRADED,
    WRONG,
    Numbers,
    TrialColumns,
    binary_rows,
)
from participants.quality.summaries import basis_of, practice_entries
from participants.quality.times import StepTimes, answer_times, step_times
from studies.bulk import among
from studies.changes.counts import changes_to_trials
from studies.changes.models import Summary
from studies.grading import Gradebook
from studies.models import Respondent, Study, Trial
from studies.protocol.fields import ANSWER

_RECORD = np.dtype(
    [(name, "<i8") for name in ("id", "entry", "answer_ms", "mark", "answer")]
    + [("position", "<i4"), ("done", "?"), ("given", "?")]
)


class FreshTrials(TrialColumns):
    """Each column is read when it is first asked for."""

    def __getitem__(self, name: str) -> NDArray[Any]:
        return answer_times(self) if name == "answer_ms" else getattr(self, name)

    @cached_property
    def step_times(self) -> Mapping[int, Mapping[str, StepTimes]]:
        return step_times(self)

    def summaries(self, respondents: Iterable[int]) -> dict[int, bytes]:
        """For each, a line of JSON with their steps' times, and then a record for each trial."""
        records = np.empty(len(self), _RECORD)
        for name in _RECORD.names or ():
            records[name] = self[name]
        return {
            id: f"{json.dumps(self.step_times.get(id, {}))}\n".encode()
            + records[self.respondent == id].tobytes()
            for id in respondents
        }


class _SummarisedTrials:
    def __init__(self, summaries: Mapping[int, bytes]) -> None:
        parts = [content.partition(b"\n") for content in summaries.values()]
        self._lines = dict(zip(summaries, (line for line, _, _ in parts), strict=True))
        self._sizes = np.array([len(own) // _RECORD.itemsize for _, _, own in parts], np.int64)
        self._records = np.frombuffer(b"".join(own for _, _, own in parts), _RECORD)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name == "respondent":
            return np.repeat(np.array([*self._lines], np.int64), self._sizes)
        return self._records[name]

    @property
    def step_times(self) -> Mapping[int, Mapping[str, StepTimes]]:
        return {
            id: {step: StepTimes(*times) for step, times in json.loads(line).items()}
            for id, line in self._lines.items()
        }


class Entry(NamedTuple):
    version: int
    role: str
    ideal: float


class Trials:
    """By column: `respondent`, and those of a record. Each respondent's trials are in the order of
    their ids, and practice is left out."""

    def __init__(
        self, parts: Sequence[FreshTrials | _SummarisedTrials], gradebook: Gradebook
    ) -> None:
        self._parts, self.gradebook = parts, gradebook
        self._columns: dict[str, NDArray[Any]] = {}
        entry_ids = np.unique(self["entry"])
        found = {
            id: Entry(*facts)
            for batch in batches(entry_ids.tolist())
            for id, *facts in SetEntry.objects.filter(pk__in=batch).values_list(
                "pk", *Entry._fields
            )
        }
        self.entries = [found[id] for id in entry_ids.tolist()]
        self._entry = np.searchsorted(entry_ids, self["entry"])

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._columns:
            self._columns[name] = np.concatenate([part[name] for part in self._parts])
        return self._columns[name]

    def spread(self, by_entry: list[Any]) -> NDArray[Any]:
        """For each trial, from a value for each of `entries`."""
        values: NDArray[Any] = np.array(by_entry) if by_entry else np.zeros(0, bool)
        return np.asarray(values[self._entry])

    @cached_property
    def step_times(self) -> dict[int, Mapping[str, StepTimes]]:
        """By respondent and step."""
        return {id: own for part in self._parts for id, own in part.step_times.items()}

    @property
    def steps_in_order(self) -> list[str]:
        """In which they were first stored."""
        every = (each for own in self.step_times.values() for each in own.items())
        return [*dict(sorted(every, key=lambda each: each[1].first_reply))]

    @cached_property
    def grade(self) -> Numbers:
        """Of each trial's answer, as it stands: UNGRADED, WRONG or RIGHT."""
        grade, key = self["mark"] & 3, self["mark"] >> 2
        unsettled = (grade == PENDING) | ~np.isin(key, [0, *self.gradebook.key_ids])
        unsettled |= np.isin(self["id"], self.gradebook.trials_with_verdicts)
        for batch in batches(np.flatnonzero(unsettled).tolist()):
            ids = self["id"][batch].tolist()
            standing = self.gradebook.of(Q(trial__in=ids, measure=ANSWER))
            found = (standing.get(id, {}).get(ANSWER, (None, None))[0] for id in ids)
            grade[batch] = [{None: UNGRADED, False: WRONG, True: RIGHT}[each] for each in found]
        return np.asarray(grade)


def trials_of_people(study: Study, people: QuerySet[Respondent]) -> Trials:
    gradebook, practice = Gradebook(study), practice_entries(study)
    changes = changes_to_trials(people)
    kept = Summary.objects.filter(respondent__in=people, basis=basis_of(practice))
    summaries = {
        id: content
        for id, count, content in binary_rows(kept.values_list("pk", "changes", "content"))
        if changes.get(id) == count
    }
    parts: list[FreshTrials | _SummarisedTrials] = [_SummarisedTrials(summaries)]
    if others := [id for id in people.values_list("pk", flat=True) if id not in summaries]:
        parts.append(FreshTrials(Trial.objects.filter(among("respondent", others)), practice))
    return Trials(parts, gradebook)
