"""The Metacognitive Monitoring Battery's headline figures, profile and ranks, per respondent."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from analysis.data.scopes import DIMENSION, OVERALL
from analysis.stats.agreement import DECIMALS
from analysis.tables.columns import Record, columns, frame, noted
from tablefiles.wording import counted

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
MIN_ERRORS = 20
"""On this many errors, one more kept or withdrawn moves a delta by a third of a profile's 0.15."""
MIN_ANSWERS = 20
NO_PROFILE = "No profile:"
_MEANS = ("withdraw_delta", "keep_rate", "accuracy")
_RATES = ("keep_when_right", "keep_when_wrong")
_OVERALL = ("direct_rate", "payoff")
MONITORED = (*_MEANS, *_RATES, *_OVERALL)
"""The metrics that a profile is made from."""


def profile(keep_rate: float, delta: float) -> str:
    """Empty where the delta is undefined and the keep rate does not settle it."""
    keep_rate, delta = round(keep_rate, DECIMALS), round(delta, DECIMALS)
    if keep_rate >= 0.95 and abs(delta) <= 0.15:
        return BLANKET_CONFIDENCE
    if keep_rate <= 0.10:
        return BLANKET_WITHDRAWAL
    return "" if math.isnan(delta) else SELECTIVE if delta >= 0.15 else UNCLASSIFIED


class _Figure(NamedTuple):
    """Of one respondent, on one metric in one scope."""

    estimate: float = math.nan
    n_items: int = 0
    n_unsettled: int = 0
    unparsed_rate: float = math.nan


_Scopes = dict[str, defaultdict[str, _Figure]]
"""A respondent's figures, by scope and metric."""


def monitoring(respondents: pd.DataFrame) -> pd.DataFrame:
    """Means over the dimensions that ask to keep or withdraw, of the figures that are defined."""
    return frame(monitoring_lines(respondents), MONITORING)


def monitoring_lines(respondents: pd.DataFrame) -> list[Record]:
    respondents = respondents[respondents["metric"].isin(MONITORED)]
    overall = _by_respondent(respondents[respondents["level"] == OVERALL])
    lines = []
    for who, scopes in _by_respondent(_headline_rows(respondents)).items():
        means = {f"mean_{m}": _mean(own[m].estimate for own in scopes.values()) for m in _MEANS}
        if math.isnan(means["mean_keep_rate"]):
            continue
        line: Record = dict(zip(WHO, who, strict=True)) | means | _evidence(scopes)
        # Only where the delta is defined, so that it is the gap between the two.
        rates = [[own[name].estimate for name in _RATES] for own in scopes.values()]
        rates = [both for both in rates if not math.isnan(sum(both))]
        line["kept_right"], line["kept_wrong"] = (_mean(r[at] for r in rates) for at in (0, 1))
        whole = overall.get(who, {}).get("", defaultdict(_Figure))
        line |= {name: whole[name].estimate for name in _OVERALL}
        line["unparsed_rate"] = whole["keep_rate"].unparsed_rate
        line["profile"], reason = _supported_profile(line)
        undefined = "Undefined: the delta needs both right and wrong answers."
        no_delta = math.isnan(line["mean_withdraw_delta"])
        lines.append(line | noted(bool(line["simulated"]), undefined if no_delta else "", reason))
    _add_ranks(lines, "accuracy_rank", "mean_accuracy")
    _add_ranks(lines, "monitoring_rank", "mean_withdraw_delta")
    return lines


def _by_respondent(rows: pd.DataFrame) -> dict[tuple[Any, ...], _Scopes]:
    found: dict[tuple[Any, ...], _Scopes] = {}
    who, places, figures = (
        zip(*(rows[name].to_numpy().tolist() for name in names), strict=True)
        for names in (WHO, ("scope", "metric"), _Figure._fields)
    )
    for own, (scope, metric), figure in zip(who, places, figures, strict=True):
        scopes = found.setdefault(own, {})
        scopes.setdefault(scope, defaultdict(_Figure))[metric] = _Figure(*figure)
    return found


def _mean(values: Iterable[float]) -> float:
    defined = [value for value in values if not math.isnan(value)]
    return fmean(defined) if defined else math.nan


def _add_ranks(lines: Sequence[Record], rank: str, figure: str) -> None:
    """Among the respondents of one kind and origin, from the highest. Ties share the best rank."""
    peers = defaultdict(list)
    for line in lines:
        if not math.isnan(line[figure]):
            peers[line["kind"], line["simulated"]].append(line)
    for own in peers.values():
        values = -np.round([line[figure] for line in own], DECIMALS)
        for line, ahead in zip(own, np.sort(values).searchsorted(values).tolist(), strict=True):
            line[rank] = ahead + 1


def _evidence(scopes: _Scopes) -> Record:
    """A respondent's answers and errors, and how far unsettled trials could move the two means."""
    found = dict.fromkeys(("answers", "errors", "unsettled"), 0)
    keep_swings, delta_swings = [], []
    for own in scopes.values():
        keep, delta, right, wrong = (own[name] for name in ("keep_rate", "withdraw_delta", *_RATES))
        found["answers"] += keep.n_items
        found["errors"] += wrong.n_items
        found["unsettled"] += max(each.n_unsettled for each in (keep, delta, right, wrong))
        if size := keep.n_unsettled + keep.n_items:
            keep_swings.append(keep.n_unsettled / size)
        if size := delta.n_unsettled + min(right.n_items, wrong.n_items):
            delta_swings.append(delta.n_unsettled / size)
    swings = {"keep_swing": fmean(keep_swings or [0]), "delta_swing": fmean(delta_swings or [0])}
    return {**found, **swings}


def _supported_profile(line: Record) -> tuple[str, str]:
    """The profile, or why there is none. Blanket withdrawal shows in the keep rate alone."""
    keep_rate, delta = line["mean_keep_rate"], line["mean_withdraw_delta"]
    found = profile(keep_rate, delta)
    noun, needed = ("answer", MIN_ANSWERS) if found == BLANKET_WITHDRAWAL else ("error", MIN_ERRORS)
    if (held := int(line[f"{noun}s"])) < needed:
        return "", f"{NO_PROFILE} it needs {counted(needed, noun)}, and has {held}."
    possible = {
        profile(keep_rate + up * line["keep_swing"], delta + out * line["delta_swing"])
        for up in (-1, 1)
        for out in (-1, 1)
    }
    if possible != {found}:
        trials = counted(int(line["unsettled"]), "trial")
        return "", f"{NO_PROFILE} it depends on {trials} cut off, filtered, ungraded or unread."
    return found, ""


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
