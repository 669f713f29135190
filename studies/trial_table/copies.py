"""Find cohorts that hold the same data, as when one file was saved under two names.

Different respondents can give the same answers too, above all right ones. So data count as a copy
only where they vary too much for that: by their entropy, in bits.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from studies.trial_table.table import TrialTable
from studies.trial_table.values import Kind, Origin

BITS_IN_ALL = 20
BITS_IN_A_DIMENSION = 64  # cohorts that differ elsewhere have many chances to agree in one
_SUMMED = ("correct", "confidence", "keep", "rt_ms")
_GRADES = ("correct", "score")


@dataclass(frozen=True)
class Copy:
    cohorts: tuple[str, ...]  # one that was collected here comes first
    dimension: str = ""  # empty if all of their trials are the same
    functions: tuple[str, ...] = ()  # of that dimension

    def __str__(self) -> str:
        names = f"{', '.join(self.cohorts[:-1])} and {self.cohorts[-1]}"
        where = f" in {self.dimension}" if self.dimension else ""
        return f"{names} have identical data{where}, as if from the same file."


def copies_in_table(table: TrialTable) -> list[Copy]:
    return copies_among({name: table.take(own) for (name,), own in table.groups("cohort").items()})


def copies_among(cohorts: Mapping[str, TrialTable]) -> list[Copy]:
    origins = {name: rows[:1].values("origin")[0] for name, rows in cohorts.items()}
    real = [name for name in cohorts if origins[name] is not Origin.SIMULATED]
    real.sort(key=lambda name: origins[name] is Origin.IMPORTED)
    if len(real) < 2 or origins[real[-1]] is not Origin.IMPORTED:
        return []
    found = [Copy(names) for names in _identical({n: cohorts[n] for n in real}, BITS_IN_ALL)]
    repeats = {name for copy in found for name in copy.cohorts[1:]}
    dimensions: defaultdict[str, dict[str, TrialTable]] = defaultdict(dict)
    for name in (name for name in real if name not in repeats):
        for (dimension,), own in cohorts[name].groups("dimension").items():
            if dimension:
                dimensions[dimension][name] = cohorts[name].take(own)
    for dimension, parts in sorted(dimensions.items()):
        found += [
            Copy(names, dimension, tuple(parts[names[0]].coded("function")[0]))
            for names in _identical(parts, BITS_IN_A_DIMENSION)
        ]
    return found


def _identical(parts: Mapping[str, TrialTable], bits: int) -> Iterator[tuple[str, ...]]:
    """Respondents' names and the order of the rows do not count."""
    import numpy as np

    alike: defaultdict[Hashable, list[str]] = defaultdict(list)
    for name, rows in parts.items():  # totals tell nearly all cohorts apart, and quickly
        totals = (round(float(np.nansum(rows.numbers(each))), 4) for each in _SUMMED)
        alike[rows[:1].values("kind")[0], len(rows), *totals].append(name)
    for names in (names for names in alike.values() if len(names) > 1):
        of_steps = {each.name for name in names for each in parts[name].columns if each.field}
        replies = sorted({"answer", "status", "rt_ms", *_GRADES, *of_steps})
        same: defaultdict[Hashable, list[str]] = defaultdict(list)
        for name in names:
            lines = Counter(parts[name].lines(("item", "repeat", *replies)))
            same[frozenset(lines.items())].append(name)
        for first, *others in same.values():
            # Two cohorts that were collected here are two, whatever they said.
            copies = [name for name in others if parts[name][0].origin is Origin.IMPORTED]
            if copies and _bits(parts[first], replies) >= bits:
                yield first, *copies


def _bits(rows: TrialTable, replies: Sequence[str]) -> float:
    """A right answer is no surprise, nor is the grade of an answer that never changes. In a group,
    only the differences between its people count, since the items bring about the rest."""
    group = rows[0].kind is Kind.HUMAN and len(rows.coded("respondent")[0]) > 1
    answers, correct = rows.values("answer"), rows.values("correct")
    items = rows.values("item") if group else [""] * len(rows)
    others = [*rows.lines([name for name in replies if name not in ("answer", *_GRADES)])]
    graded = zip(answers, correct, rows.values("score"), strict=True)
    wrong = [("" if right else answer, right, score) for answer, right, score in graded]
    said = [answer or outcome for answer, outcome in zip(answers, wrong, strict=True)]
    return min(
        _entropy(zip(items, each, others, strict=True)) - _entropy(items) for each in (wrong, said)
    )


def _entropy(values: Iterable[Hashable]) -> float:
    counts = Counter(values)
    total = counts.total()
    return sum(n * math.log2(total / n) for n in counts.values())
