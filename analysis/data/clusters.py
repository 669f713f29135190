"""Which items are sampled together: those of one family, and those on one passage."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from analysis.stats.arrays import Flags, Ints
from studies.trial_table.table import TrialTable
from tablefiles.wording import counted


@dataclass(frozen=True)
class Clusters:
    first: Ints  # by item: the first item of its cluster
    declared: Flags  # by first item: whether its cluster has a family, and not only a passage

    def in_words(self, items: Ints, alone: int) -> str:
        """The units that these items make, with `alone` further items."""
        units = self.first.take(items)
        units.sort()
        again = units[1:][units[1:] == units[:-1]]
        shared = np.concatenate([again[:1], again[1:][again[1:] != again[:-1]]])
        families = int(np.count_nonzero(self.declared.take(shared)))
        counts = {
            ("family", "families"): families,
            ("passage", ""): len(shared) - families,
            ("item", ""): alone + len(units) - len(again) - len(shared),
        }
        return ", ".join(counted(number, *noun) for noun, number in counts.items() if number)


def clusters(rows: TrialTable, item_names: list[str]) -> Clusters | None:
    """Families and passages that overlap are one cluster. None if no two items are related."""
    index = {name: place for place, name in enumerate(item_names)}
    members: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for column in ("family", "passage"):
        for item, label in rows.only(rows.where(column, bool)).groups("item", column):
            members[column, label].append(index[item])
    first, declared = list(range(len(index))), np.zeros(len(index), dtype=bool)

    def root(item: int) -> int:
        while first[item] != item:
            first[item] = first[first[item]]
            item = first[item]
        return item

    for (column, _), items in members.items():
        # What stands before every item is an instruction.
        if len(items) < 2 or (column == "passage" and len(items) == len(index)):
            continue
        declared[items] |= column == "family"
        lowest, *others = sorted({root(item) for item in items})
        for other in others:
            first[other] = lowest
    roots = np.array([root(item) for item in range(len(first))], dtype=np.intp)
    declared[roots[declared]] = True
    return Clusters(roots, declared) if len(np.unique(roots)) < len(roots) else None
