"""A few metrics at each level and for each subtype, always within one function."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from analysis.data.scopes import Scope, scopes_by
from analysis.data.trials import Trials
from analysis.metrics import METRICS
from analysis.metrics.matching import measure
from analysis.metrics.matching.samples import MetricSamples
from analysis.metrics.metric import Measurement
from analysis.tables.columns import Record, columns, frame
from analysis.tables.recorder import Recorder
from analysis.tables.scores import samples_of

LEVELS = columns(
    (str, "cohort kind dimension function factor value metric"),
    (float, "estimate ci_low ci_high"),
    (int, "n_respondents n_items n_trials"),
    (str, "note"),
    (bool, "simulated"),
)
FACTORS = ("level", "subtype")
MEASURED = ("accuracy", "mean_confidence", "keep_rate")
MAX_VALUES = 30
"""More than these in one function name its items, and do not sort them."""
MIN_FOR_PEOPLE, MIN_FOR_A_MODEL = 15, 80
"""Items, or passages. On fewer, the coverage is outside 93 to 97%."""
TOO_FEW = (
    f"No interval: it needs {MIN_FOR_PEOPLE} unrelated items for people, and {MIN_FOR_A_MODEL} "
    "for a model."
)
NEARLY_ALWAYS = "No interval: models’ keep rates are often too near 1 for one to hold."
_RANKS = ("very easy", "easy", "standard", "medium", "hard", "very hard", "extreme")


def natural_order(value: str) -> tuple[int, list[float | str]]:
    """Numbers by size, then the usual words from easy to hard, then the rest."""
    word = re.sub(r"[\s_-]+", " ", value.casefold())
    if word in _RANKS:
        return 1, [_RANKS.index(word)]
    pieces = enumerate(re.split(r"([0-9]+(?:\.[0-9]+)?)", value))
    return 0 if value[:1].isdigit() else 2, [float(p) if n % 2 else p for n, p in pieces]


def levels(trials: Trials) -> pd.DataFrame:
    cells = [cell for factor in FACTORS for cell in _cells(trials, factor)]
    found = []
    recorder = Recorder(trials)
    for samples in filter(None, (samples_of(trials, METRICS[name]) for name in MEASURED if cells)):
        plain = MetricSamples(trials, replace(samples.metric, descriptive=True))  # far quicker
        for scope, place in cells:
            for cohort in trials.cohorts:
                small = refusal(samples.metric.name, place["size"], cohort.people)
                measured = measure(plain if small else samples, scope, [cohort])
                if not measured.n_trials:
                    continue
                if reason := refusal(samples.metric.name, _units(trials, measured), cohort.people):
                    measured = replace(measured, notes=())
                line = recorder.score(samples.metric, scope, cohort, measured)
                line |= _limits(measured) if not reason else dict.fromkeys(("ci_low", "ci_high"))
                note = line["note"]
                for copy in cohort.copies:
                    if copy.dimension not in ("", place["dimension"]):
                        note = note.replace(str(copy), "")
                found.append(line | place | {"note": " ".join(f"{note} {reason}".split())})
    return frame(found, LEVELS)


def item_labels(trials: Trials, column: str) -> list[str]:
    """Each item's label. Where its rows disagree, the last in the alphabet stands."""
    values, code = trials.table.coded(column)
    of_item = np.zeros(len(trials.item_names), dtype=np.intp)
    np.maximum.at(of_item, trials.item, code)
    return [values[each] or "" for each in of_item]


def _cells(trials: Trials, factor: str) -> Iterator[tuple[Scope, Record]]:
    """Each value of a function that has several. Items without a value are in none."""
    of_items = [
        (*trials.strata[stratum][:2], value)
        for stratum, value in zip(trials.item_stratum, item_labels(trials, factor), strict=True)
    ]
    sizes = Counter(cell for cell in of_items if cell[2])
    counts = Counter(cell[:2] for cell in sizes)
    kept = sorted(
        (cell for cell in sizes if 2 <= counts[cell[:2]] <= MAX_VALUES),
        key=lambda cell: (cell[:2], natural_order(cell[2]), cell[2]),
    )
    if not kept:
        return
    position = {cell: at for at, cell in enumerate(kept)}
    labels = np.array([position.get(cell, len(kept)) for cell in of_items], dtype=np.intp)
    scopes = scopes_by(trials, factor, [cell[2] for cell in kept], labels[trials.item])
    for scope, (dimension, function, value) in zip(scopes, kept, strict=True):
        place = {"dimension": dimension, "function": function, "factor": factor, "value": value}
        yield scope, {**place, "size": sizes[dimension, function, value]}


def _units(trials: Trials, measured: Measurement) -> int:
    items = measured.strata[0][0].items
    return len(items if trials.item_family is None else np.unique(trials.item_family[items]))


def refusal(metric: str, units: int, people: bool) -> str:
    """Why there is no interval; empty if there may be one."""
    if units < (MIN_FOR_PEOPLE if people else MIN_FOR_A_MODEL):
        return TOO_FEW
    return NEARLY_ALWAYS if metric == "keep_rate" and not people else ""


def logit_limits(value: float, half_width: float) -> tuple[float, float]:
    """An interval carried over to the logit scale, since easy levels lie near 1."""
    if not 0 < value < 1:
        return (math.nan, math.nan) if math.isnan(half_width) else (value, value)
    reach = half_width / (value - value**2)
    return float(expit(logit(value) - reach)), float(expit(logit(value) + reach))


def _limits(measured: Measurement) -> Record:
    """They span all that unsettled trials allow."""
    own = measured.estimate
    if math.isnan(own.se):
        return {"ci_low": math.nan, "ci_high": math.nan}
    limits = [
        logit_limits(each.value, own.half_width if math.isnan(each.se) else each.half_width)
        for each in (own, *(end.estimate for end in measured.ends))
    ]
    return {"ci_low": float(np.nanmin(limits)), "ci_high": float(np.nanmax(limits))}
