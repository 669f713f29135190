"""The primary results again, with other choices of who counts."""

import numpy as np
import pandas as pd

from analysis.data.cohorts import MODEL_PEOPLE, pairing, pairs_of, restored, split_rows
from analysis.data.inputs import AnalysisInputs
from analysis.data.scopes import overall
from analysis.data.trials import tabulate
from analysis.metrics.matching import measure
from analysis.metrics.matching.samples import MetricSamples
from analysis.metrics.metric import Metric
from analysis.tables.columns import SENSITIVITY, Record, frame
from analysis.tables.comparisons import add_verdicts
from analysis.tables.recorder import Recorder
from studies.trial_table.table import TrialTable
from studies.trial_table.values import Kind

WITHOUT_EXCLUDED = "without excluded respondents"
WITH_EXCLUDED = "with excluded respondents"
COMPLETERS = "only people who finished"
UNFLAGGED = "without flagged people"


def sensitivity(rows: TrialTable, metric: Metric, inputs: AnalysisInputs) -> pd.DataFrame:
    """Empty if nobody was excluded or flagged, and everyone finished. A line with no `b` is `a`'s
    own score."""
    changing = set(rows.only(rows.where("excluded", bool)).values("cohort"))
    if not (changing or inputs.unfinished or inputs.flagged):
        return frame([], SENSITIVITY)
    # The other trials of a model enter none of these figures.
    asked = set(rows.only(rows.equals("kind", Kind.HUMAN)).values("item"))
    rows = rows.only(
        rows.where("item", asked.__contains__) | rows.where("cohort", changing.__contains__)
    )
    variants = {WITHOUT_EXCLUDED: rows}
    if changing:
        variants[WITH_EXCLUDED] = restored(rows)
    for variant, leaving in ((COMPLETERS, inputs.unfinished), (UNFLAGGED, inputs.flagged)):
        if leaving:
            kept = [who not in leaving for who in rows.lines(("cohort", "respondent"))]
            if not (staying := np.array(kept, dtype=bool) | rows.where("excluded", bool)).all():
                variants[variant] = rows.only(staying)
    found = [
        {**record, "variant": variant}
        for variant, chosen in variants.items()
        if len(variants) > 1
        for record in _primary(chosen, changing, metric, inputs)
    ]
    return frame(found, SENSITIVITY)


def count_flagged(rows: TrialTable, inputs: AnalysisInputs) -> int:
    if not inputs.flagged:
        return 0
    counted = rows.only(rows.equals("excluded", ""))
    return len(inputs.flagged.intersection(counted.groups("cohort", "respondent")))


def _primary(
    rows: TrialTable, changing: set[str], metric: Metric, inputs: AnalysisInputs
) -> list[Record]:
    trials = tabulate(split_rows(rows)[0], inputs.items)
    samples, whole = MetricSamples(trials, metric), overall(trials)
    recorder = Recorder(trials, inputs.by_id_alone)
    own = [
        {**recorder.score(metric, whole, c, measure(samples, whole, [c])), "a": c.name}
        for c in trials.cohorts
        if c.people or c.name in changing
    ]
    compared = []
    for a, b in pairs_of(trials.cohorts):
        if pairing(a, b) == MODEL_PEOPLE:
            measurement = measure(samples, whole, [a, b])
            record = recorder.comparison(metric, whole, a, b, measurement)
            record |= {"estimate": record["difference"], "n_respondents": measurement.n_respondents}
            compared.append(record | {"unparsed_rate": record["a_unparsed_rate"]})
    add_verdicts(compared, trials.cohorts, metric, inputs.plan)
    return own + compared
