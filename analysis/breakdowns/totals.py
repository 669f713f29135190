"""Each function against the total, across respondents: does it measure what the others do?"""

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from analysis.data.participation import Population
from analysis.data.scopes import DIMENSION, FUNCTION, nested_weights
from analysis.data.trials import Stratum
from analysis.metrics.performance import SCORE
from analysis.stats.agreement import MIN_POINTS, pearson
from analysis.tables.columns import Record, columns, frame, noted
from analysis.tables.correlations import correlation
from analysis.wording import listed
from tablefiles.wording import counted

FUNCTION_TOTALS = columns(
    (str, "among level scope"),
    (int, "n"),
    (float, "pearson ci_low ci_high spearman uncorrected"),
    (str, "note"),
    (bool, "simulated"),
)
MIN_FOR_INTERVAL = 10
TOO_FEW = f"No interval: it needs {MIN_FOR_INTERVAL} respondents."


def function_totals(
    strata: Sequence[Stratum],
    respondents: pd.DataFrame,
    populations: Sequence[Population],
    retaken: Collection[tuple[str, str]] = (),
) -> pd.DataFrame:
    """`pearson` is with the score that the other functions give. Dimensions stand in where there
    are no functions. `retaken` names the sittings that would count a respondent twice."""
    level = FUNCTION if len({s.function for s in strata} - {""}) > 1 else DIMENSION
    paths = {getattr(s, level): (s.dimension, getattr(s, level)) for s in strata}
    rows = respondents[(respondents["metric"] == SCORE.name) & (respondents["level"] == level)]
    rows = rows[~pd.MultiIndex.from_frame(rows[["cohort", "respondent"]]).isin(list(retaken))]
    found = []
    for population in populations:
        own = rows[rows["cohort"].isin(population.names)]
        for line in _lines(own, paths):
            note = noted(population.simulated, *line["notes"])
            found.append({**line, "among": population.name, "level": level, **note})
    return frame(found, FUNCTION_TOTALS)


def _lines(rows: pd.DataFrame, paths: dict[str, tuple[str, str]]) -> Iterator[Record]:
    """Everyone's total must be made of the same parts: those that most respondents have."""
    every = rows.pivot(index=["cohort", "respondent"], columns="scope", values="estimate")
    names = [name for name in paths if name in every and every[name].notna().mean() > 0.5]
    table = every[names].dropna()
    if len(names) < 2 or len(table) < MIN_POINTS:
        return
    notes = []
    if rare := [name for name in every.columns if name not in names]:
        notes.append(f"Not in the total, since half or more lack it: {listed(rare)}.")
    if lacking := len(every) - len(table):
        notes.append(f"Left out, for lack of some part: {counted(lacking, 'respondent')}.")
    if unsettled := int(rows.loc[rows["scope"].isin(names), "n_unsettled"].sum()):
        notes.append(f"It could change with {counted(unsettled, 'unsettled trial')}.")
    scores = table.to_numpy()
    whole = scores @ nested_weights([paths[name] for name in names])
    for at, name in enumerate(names):
        weights = nested_weights([paths[other] for other in names if other != name])
        line = correlation(scores[:, at], np.delete(scores, at, axis=1) @ weights)
        if not line["reason"] and len(table) < MIN_FOR_INTERVAL:
            line |= {"ci_low": math.nan, "ci_high": math.nan, "reason": TOO_FEW}
        uncorrected = pearson(scores[:, at], whole)
        yield line | {"scope": name, "uncorrected": uncorrected, "notes": [line["reason"], *notes]}
