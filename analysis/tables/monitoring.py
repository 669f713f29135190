"""The Metacognitive Monitoring Battery's headline figures, profile and ranks, per respondent."""

import math

import numpy as np
import pandas as pd

from analysis.data.scopes import DIMENSION, OVERALL
from analysis.stats.agreement import DECIMALS
from analysis.tables.columns import columns, frame, noted, records

MONITORING = columns(
    (str, "respondent cohort kind"),
    (float, "mean_withdraw_delta mean_keep_rate mean_accuracy accuracy_rank monitoring_rank"),
    (str, "profile"),
    (float, "kept_right kept_wrong direct_rate payoff unparsed_rate"),
    (str, "note"),
    (bool, "simulated"),
)
WHO = ["respondent", "cohort", "kind", "simulated"]
PROFILES = BLANKET_CONFIDENCE, BLANKET_WITHDRAWAL, SELECTIVE, UNCLASSIFIED = (
    "blanket confidence",
    "blanket withdrawal",
    "selective",
    "unclassified",
)
_MEANS = ("withdraw_delta", "keep_rate", "accuracy")
_RATES = ("keep_when_right", "keep_when_wrong")


def profile(keep_rate: float, delta: float) -> str:
    """Empty where the delta is undefined and the keep rate does not settle it."""
    keep_rate, delta = round(keep_rate, DECIMALS), round(delta, DECIMALS)
    if keep_rate >= 0.95 and abs(delta) <= 0.15:
        return BLANKET_CONFIDENCE
    if keep_rate <= 0.10:
        return BLANKET_WITHDRAWAL
    return "" if math.isnan(delta) else SELECTIVE if delta >= 0.15 else UNCLASSIFIED


def monitoring(respondents: pd.DataFrame) -> pd.DataFrame:
    """Means over the dimensions that ask to keep or withdraw, of the figures that are defined."""
    used = _headline_rows(respondents)
    if used.empty:
        return frame([], MONITORING)
    means = used.groupby([*WHO, "metric"], sort=False)["estimate"].mean().unstack(sort=False)
    table = means.reindex(columns=_MEANS).add_prefix("mean_").dropna(subset="mean_keep_rate")
    # Only where the delta is defined, so that it is the gap between the two.
    by_scope = used.pivot(index=[*WHO, "scope"], columns="metric", values="estimate")
    rates = by_scope.reindex(columns=_RATES).dropna().groupby(WHO).mean().reindex(table.index)
    table["kept_right"], table["kept_wrong"] = (rates[name] for name in _RATES)
    overall = respondents[respondents["level"] == OVERALL].set_index(WHO)
    for metric in ("direct_rate", "payoff"):
        table[metric] = overall.loc[overall["metric"] == metric, "estimate"].reindex(table.index)
    keeping = overall[overall["metric"] == "keep_rate"]
    table["unparsed_rate"] = keeping["unparsed_rate"].reindex(table.index)
    peers = table.round(DECIMALS).groupby(["kind", "simulated"])
    table["accuracy_rank"] = peers["mean_accuracy"].rank(ascending=False, method="min")
    table["monitoring_rank"] = peers["mean_withdraw_delta"].rank(ascending=False, method="min")
    lines = records(table.reset_index())
    for line in lines:
        delta = line["mean_withdraw_delta"]
        reason = "Undefined: the delta needs both right and wrong answers."
        line |= {"profile": profile(line["mean_keep_rate"], delta)}
        line |= noted(bool(line["simulated"]), reason if math.isnan(delta) else "")
    return frame(lines, MONITORING)


def headline_dimensions(respondents: pd.DataFrame) -> list[str]:
    """A dimension where people may decline in advance is left out, unless there is no other."""
    rows = respondents[respondents["level"] == DIMENSION]
    keeping = list(rows.loc[rows["metric"] == "keep_rate", "scope"].unique())
    prospective = set(rows.loc[rows["metric"] == "direct_rate", "scope"])
    return [name for name in keeping if name not in prospective] or keeping


def _headline_rows(respondents: pd.DataFrame) -> pd.DataFrame:
    dimensions = headline_dimensions(respondents)
    level = respondents["level"] == (DIMENSION if dimensions else OVERALL)
    rows = respondents[level & respondents["scope"].isin(dimensions or [""])]
    if not np.any(rows["metric"] == "keep_rate"):
        return rows.iloc[:0]
    return rows[rows["metric"].isin([*_MEANS, *_RATES])]
