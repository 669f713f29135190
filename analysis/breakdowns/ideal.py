"""The ideal observer beside each cohort, on the items that have noisy evidence.

It picks the likelier option, and gives that option's probability as its confidence. It is worked
out from the items alone, so it is in no pool, ranking or test.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from analysis.breakdowns.levels import MAX_VALUES, item_labels, natural_order
from analysis.data.inputs import ItemFacts
from analysis.data.trials import Trials
from analysis.stats.arrays import ROUNDING, Flags, Floats, Ints, ratio, total
from analysis.tables.columns import Record, columns, frame, noted
from analysis.wording import listed
from tablefiles.wording import counted

IDEAL = columns(
    (str, "cohort kind factor value"),
    (int, "n_items n_trials"),
    (float, "probability accuracy ideal_accuracy chose_likelier"),
    (float, "mean_confidence ideal_confidence brier ideal_brier"),
    (str, "note"),
    (bool, "simulated"),
)
OBSERVER, REFERENCE = "ideal observer", "reference"
OVERALL, STRENGTH, LEVEL = "overall", "strength", "level"
BANDS = ("0.5 to 0.6", "0.6 to 0.7", "0.7 to 0.8", "0.8 to 0.9", "0.9 to 1")


def ideal_observer(trials: Trials, facts: Mapping[str, ItemFacts]) -> pd.DataFrame:
    """A cohort's `ideal_` figures are the observer's on that cohort's own trials."""
    of_key = np.full(len(trials.item_names), np.nan)
    np.fmax.at(of_key, trials.item, trials.column("ideal"))
    noisy = ~np.isnan(of_key)
    if not noisy.any():
        return frame([], IDEAL)
    used, note = _determined(trials, facts, of_key)
    reference = {"cohort": OBSERVER, "kind": REFERENCE, **noted(False, note)}
    if not used.any():
        return frame([reference | {"factor": OVERALL, "n_items": 0, "n_trials": 0}], IDEAL)
    sure, right = np.maximum(of_key, 1 - of_key), (np.sign(of_key - 0.5) + 1) / 2
    brier = right * (1 - sure) ** 2 + (1 - right) * sure**2

    items = np.flatnonzero(used)
    own_figures = {"accuracy": right, "mean_confidence": sure, "brier": brier, "probability": sure}
    sides = [
        (reference, items, np.zeros_like(items), {n: x[items] for n, x in own_figures.items()})
    ]
    for cohort, own in trials.cohorts.items():
        own = own[used[trials.item[own]] & ~np.isnan(trials.correct[own])]
        item, correct, confidence = trials.item[own], trials.correct[own], trials.confidence[own]
        rated, chose = ~np.isnan(confidence), trials.given[own] & (right[item] != 0.5)
        figures = {
            "probability": sure[item],
            "accuracy": correct,
            "ideal_accuracy": right[item],
            "chose_likelier": np.where(chose, correct == right[item], np.nan),
            "mean_confidence": confidence,
            "ideal_confidence": np.where(rated, sure[item], np.nan),
            "brier": (confidence - correct) ** 2,
            "ideal_brier": np.where(rated, brier[item], np.nan),
        }
        who = {"cohort": cohort.name, "kind": cohort.kind.value, **noted(cohort.simulated, note)}
        sides.append((who, item, trials.row[own], figures))

    found = [
        who | line | {"factor": factor}
        for factor, values, of_item in _factors(trials, used, sure)
        for who, item, row, figures in sides
        for line in _means(values, of_item, item, row, figures)
    ]
    return frame(found, IDEAL)


def _determined(
    trials: Trials, facts: Mapping[str, ItemFacts], of_key: Floats
) -> tuple[Flags, str]:
    """The items to use, and what is left out. A key of 0.5 or less tells the observer's choice only
    among two options. To drop just those items would leave the ones that it gets right."""
    orders, order = trials.table.coded("option_order")
    n_options = np.zeros(len(of_key), dtype=np.intp)
    np.maximum.at(n_options, trials.item, np.array([len(each or "") for each in orders])[order])
    for at, name in enumerate(trials.item_names):
        if name in facts:
            n_options[at] = len(facts[name].options)
    noisy, unknown = ~np.isnan(of_key), (of_key <= 0.5) & (n_options != 2)
    strata = np.unique(trials.item_stratum[unknown])
    dropped = noisy & np.isin(trials.item_stratum, strata)
    if not dropped.any():
        return noisy, ""
    return noisy & ~dropped, (
        f"Left out: {counted(int(dropped.sum()), 'item')} with noisy evidence in "
        f"{listed(trials.strata[s].label for s in strata)}. For {unknown.sum():,} of them the "
        "key’s probability is 0.5 or less and the item is not known to have just two options, "
        "so nothing tells what the ideal observer would choose."
    )


def _factors(trials: Trials, used: Flags, sure: Floats) -> Iterator[tuple[str, list[str], Ints]]:
    """Each way to sort the items: its name, its values, and each item's place in them or -1."""
    yield OVERALL, [""], np.zeros(len(used), dtype=np.intp)
    band = np.floor(10 * np.nan_to_num(sure) - 5 + ROUNDING).clip(0, len(BANDS) - 1)
    yield STRENGTH, list(BANDS), band.astype(np.intp)
    labels = item_labels(trials, LEVEL)
    values = sorted(sorted({labels[at] for at in np.flatnonzero(used)} - {""}), key=natural_order)
    if 2 <= len(values) <= MAX_VALUES:
        place = {value: at for at, value in enumerate(values)}
        yield LEVEL, values, np.array([place.get(label, -1) for label in labels], dtype=np.intp)


def _means(
    values: list[str], of_item: Ints, item: Ints, row: Ints, figures: Mapping[str, Floats]
) -> Iterator[Record]:
    """For each value, the mean over people or runs of their own means."""
    placed = of_item[item] >= 0
    value, size = of_item[item][placed], len(values)
    cells, cell = np.unique(row[placed] * size + value, return_inverse=True)

    def mean(x: Floats, group: Ints, groups: int) -> Floats:
        return ratio(
            total(np.nan_to_num(x), group, groups), total(~np.isnan(x) * 1.0, group, groups)
        )

    means = {
        name: mean(mean(x[placed], cell, len(cells)), cells % size, size)
        for name, x in figures.items()
    }
    n_trials = np.bincount(value, minlength=size)
    n_items = np.bincount(of_item[np.unique(item[placed])], minlength=size)
    for at in np.flatnonzero(n_trials):
        counts = {"value": values[at], "n_items": n_items[at], "n_trials": n_trials[at]}
        yield counts | {name: own[at] for name, own in means.items()}
