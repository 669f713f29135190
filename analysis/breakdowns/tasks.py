"""Each respondent's monitoring profile within each dimension, which the MMB calls a task."""

import pandas as pd

from analysis.data.scopes import DIMENSION
from analysis.tables.columns import columns, frame
from analysis.tables.monitoring import monitoring_lines

TASK_PROFILES = columns(
    (str, "respondent cohort kind scope"),
    (float, "withdraw_delta keep_rate accuracy"),
    (int, "n_errors"),
    (str, "profile note"),
    (bool, "simulated"),
)


def task_profiles(respondents: pd.DataFrame) -> pd.DataFrame:
    """Empty unless two dimensions ask to keep or withdraw: one would repeat `monitoring`."""
    rows = respondents[respondents["level"] == DIMENSION]
    tasks = rows.loc[rows["metric"] == "keep_rate", "scope"].unique()
    if len(tasks) < 2:
        return frame([], TASK_PROFILES)
    wrong = rows[rows["metric"] == "keep_when_wrong"]
    errors = wrong.set_index(["cohort", "respondent", "scope"])["n_items"].to_dict()
    found = []
    for task, own in rows[rows["scope"].isin(tasks)].groupby("scope", sort=False):
        for line in monitoring_lines(own):
            key = line["cohort"], line["respondent"], str(task)
            line |= {name.removeprefix("mean_"): value for name, value in line.items()}
            found.append({**line, "scope": task, "n_errors": errors.get(key, 0)})
    return frame(found, TASK_PROFILES)
