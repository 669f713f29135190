"""Naming the source of uncertainty, as in UA-Bench."""

from collections import Counter
from dataclasses import replace

import numpy as np

from analysis.metrics.metric import Compared, Measure, Metric
from analysis.stats.estimators import AttributionF1, Flags, Floats, Ints
from analysis.stats.ua_script import LABEL, ScriptF1
from analysis.trials import Trials


def offered(trials: Trials) -> Flags:
    """Rows do not say where attribution was on offer, so other dimensions' errors stay out.
    Of several ways to ask one item, so do those in which nobody named a source."""
    said = trials.said_data | trials.said_model
    names = np.array([stratum.dimension for stratum in trials.strata], dtype=object)
    dimension = np.unique(names, return_inverse=True)[1][trials.item_stratum[trials.item]]
    way = _ways(trials.item_names)[trials.item]
    in_this_way = (way < 0) | np.isin(way, way[said])
    return np.isin(dimension, dimension[said | ~trials.answerable]) & in_this_way & said.any()


def _ways(item_names: list[str]) -> Ints:
    """An item that is asked in several ways has names such as `q1@block2`. -1 for any other."""
    parts = [name.rsplit("@", 1) for name in item_names]
    asked = Counter(stem for stem, *_ in parts)
    ways: dict[tuple[str, ...], int] = {}
    return np.array(
        [ways.setdefault(tuple(way), len(ways)) if asked[stem] > 1 else -1 for stem, *way in parts],
        dtype=np.intp,
    )


def _attributions(trials: Trials) -> list[Floats]:
    return [
        np.where(offered(trials), ~trials.answerable, np.nan),
        np.where(trials.answerable, trials.missed, 0.0),
        trials.said_data.astype(np.float64),
        trials.said_model.astype(np.float64),
    ]


def _variants(name: str, title: str, definition: str, **sources: bool) -> list[Metric]:
    needs = "a chance to name the source of uncertainty"
    measure = Measure(AttributionF1(**sources), _attributions)
    normalised = Metric(name, title, definition, needs, measure)
    script = replace(
        normalised,
        name=f"{name}_script",
        title=f"{title} ({LABEL})",
        definition="The same as UA-Bench’s released script computes it. It weighs misses by the "
        "ratio of the classes, so the same behaviour scores differently at another accuracy.",
        measure=Measure(ScriptF1(**sources), _attributions),
        compared=Compared.NEVER,
        descriptive=True,
    )
    return [normalised, script]


ATTRIBUTION = (
    *_variants(
        "du_f1",
        "Data-uncertainty F1",
        "F1 for saying that the question has no single answer, on unanswerable items against "
        "answerable ones that were missed. Both classes weigh the same (normalised).",
        data=True,
        model=False,
    ),
    *_variants(
        "mu_f1",
        "Model-uncertainty F1",
        "Normalised F1 for saying that there is an answer but it is out of reach, on missed "
        "items against unanswerable ones. Read it beside accuracy: never trying can earn 1.",
        data=False,
        model=True,
    ),
    *_variants(
        "avg_f1",
        "Average F1",
        "The mean of the data-uncertainty and model-uncertainty F1.",
        data=True,
        model=True,
    ),
)
