"""Models' figures against an outside figure, such as their size, within each model family."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.data.cohorts import AnalysedCohort
from analysis.data.inputs import AnalysisInputs
from analysis.data.provenance import copies_in
from analysis.data.scopes import DIMENSION, OVERALL
from analysis.data.trials import Trials
from analysis.metrics import METRICS
from analysis.stats.agreement import DECIMALS
from analysis.stats.arrays import Floats
from analysis.tables.columns import Record, columns, frame, records

SCALING = columns(
    (str, "x model_family level scope metric cohort"),
    (float, "x_value estimate ci_low ci_high"),
    (str, "trend trend_note note"),
    (bool, "simulated"),
)
OTHER_ITEMS = "No trend: these models did not answer the same items."
TOO_FEW = "No trend: it needs two models with a figure, and different values."


def scaling(
    trials: Trials, scores: pd.DataFrame, primary: str, inputs: AnalysisInputs
) -> pd.DataFrame:
    """Each model's own line of `scores`, in order within its family, with the family's trend."""
    of_model = inputs.model_families
    families: defaultdict[tuple[bool, str], list[AnalysedCohort]] = defaultdict(list)
    for cohort in trials.cohorts:
        if not cohort.people and not cohort.duplicate and cohort.name in of_model:
            families[cohort.simulated, of_model[cohort.name]].append(cohort)
    shown = [primary, *(name for name, metric in METRICS.items() if metric.correlated)]
    rows = scores[
        scores["metric"].isin(["accuracy", *shown]) & scores["level"].isin([OVERALL, DIMENSION])
    ]
    found: list[Record] = []
    for x, values in inputs.outside_figures.items():
        for (simulated, family), models in sorted(families.items()):
            members = {model.name: model for model in models if model.name in values}
            own = rows[rows["cohort"].isin(members) & (rows["n_trials"] > 0)]
            own = own.assign(x=x, model_family=family, x_value=own["cohort"].map(values))
            for (_, level, scope), group in own.groupby(["metric", "level", "scope"], sort=False):
                lines = records(group.sort_values("x_value", kind="stable"))
                present = [members[line["cohort"]] for line in lines]
                same = _same_items(trials, present, str(scope))
                copies = (c for model in present for c in copies_in(model, str(level), str(scope)))
                way = trend(*group[["x_value", "estimate"]].to_numpy().T) if same else ""
                reason = "" if way else TOO_FEW if same else OTHER_ITEMS
                notes = filter(None, [reason, *dict.fromkeys(map(str, copies))])
                said = {"trend": way, "trend_note": " ".join(notes)}
                found += [line | said | {"simulated": simulated} for line in lines]
    return frame(found, SCALING)


def _same_items(trials: Trials, models: Sequence[AnalysedCohort], dimension: str) -> bool:
    inside = np.array([not dimension or s.dimension == dimension for s in trials.strata])
    answered = np.array([trials.answered[model] for model in models])
    return bool((answered == answered[0])[:, inside[trials.item_stratum]].all())


def trend(x: Floats, y: Floats) -> str:
    """Which way `y` goes from every point to every one with a larger `x`. It is not a test."""
    x, y = x[~np.isnan(y)], y[~np.isnan(y)].round(DECIMALS)
    steps = set(np.sign(y - y[:, None])[x > x[:, None]].tolist())
    if not steps:
        return ""
    ways = steps - {0}
    return "mixed" if len(ways) == 2 else "rises" if 1 in ways else "falls" if ways else "flat"
