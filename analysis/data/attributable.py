"""Which trials offered to name a source of uncertainty, where a table does not say so.

The design decides it, so that a respondent's figures do not depend on who else ran.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from analysis.stats.arrays import Flags, Ints
from studies.trial_table.table import TrialTable
from studies.trial_table.values import Status

_FOLLOW_UPS = ("confidence", "confidence_rating", "keep", "bet", "can_solve")


def attributable(rows: TrialTable, respondent: Ints, dimension: Ints, answerable: Flags) -> Flags:
    """For each row. `respondent` and `dimension` number those of each row."""
    unstated = rows.equals("offered", "")
    stated = rows.lists("offered", "answer:data") | rows.lists("offered", "answer:model")
    said = rows.where("attribution", bool)
    if not unstated.any() or not (said | ~answerable).any():
        return stated
    # Whoever abstains and never names a source was not asked for one.
    abstained = rows.equals("status", Status.ABSTAINED)
    asked = np.isin(respondent, respondent[said]) | ~np.isin(respondent, respondent[abstained])

    mixed = np.intersect1d(dimension[~answerable], dimension[answerable])
    place = respondent * (dimension.max() + 1) + dimension
    in_dimension = np.isin(dimension, dimension[~answerable]) | np.isin(place, place[said])
    names, item = rows.coded("item")
    way = _ways(names)[item]
    in_way = (way < 0) | np.isin(way, way[said]) | ~said.any()
    guess = (in_dimension | (not len(mixed))) & in_way
    guess &= _asked_alike(rows, item, guess & answerable, said, answerable)
    return np.where(unstated, guess & asked, stated)


def _asked_alike(
    rows: TrialTable, item: Ints, among: Flags, said: Flags, answerable: Flags
) -> Flags:
    """Items with other follow-ups than the unanswerable ones belong to another task."""
    steps = np.zeros_like(item)
    for name in _FOLLOW_UPS:
        steps = 2 * steps + np.isin(item, item[~np.isnan(rows.numbers(name))])
    given = rows.equals("status", Status.GIVEN)
    alike = np.isin(steps, steps[said | ~answerable])
    return alike if (alike & among & given).any() else np.ones_like(alike)


def _ways(item_names: Sequence[str]) -> Ints:
    """An item that is asked in several ways has names such as `q1@block2`. -1 for any other."""
    parts = [name.rsplit("@", 1) for name in item_names]
    asked = Counter(stem for stem, *_ in parts)
    ways: dict[tuple[str, ...], int] = {}
    return np.array(
        [ways.setdefault(tuple(way), len(ways)) if asked[stem] > 1 else -1 for stem, *way in parts],
        dtype=np.intp,
    )
