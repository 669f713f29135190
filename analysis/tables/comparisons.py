"""The table of comparisons: each difference, Holm's adjustment and the verdict."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, product

import pandas as pd

from analysis.data.cohorts import (
    MODEL_PEOPLE,
    MODELS,
    AnalysedCohort,
    pairing,
    pairs_of,
)
from analysis.data.inputs import Plan
from analysis.data.provenance import are_copies, plan_came_first
from analysis.data.scopes import CELL, FUNCTION, OVERALL, Scope
from analysis.data.unsettled import Cause, in_words, remedies
from analysis.metrics.matching import measure_all
from analysis.metrics.matching.samples import MetricSamples
from analysis.metrics.metric import Compared, Measurement, Metric, Wanted
from analysis.stats.interval import ALPHA, holm, p_ranges, verdict
from analysis.tables.columns import COMPARISONS, Record, frame
from analysis.tables.recorder import Recorder
from analysis.tables.scores import is_scored_in
from analysis.tables.standing import standing

NO_STANDING = "No percentile: counts do not say how any one person answered."


class ComparisonTable:
    def __init__(
        self, recorder: Recorder, scopes: Sequence[Scope], primary: Metric, plan: Plan
    ) -> None:
        self._recorder = recorder
        self._plan = plan
        self._primary = primary
        pairs = pairs_of(recorder.trials.cohorts)
        self._overlapping: defaultdict[tuple[Scope, str], list[Wanted]] = defaultdict(list)
        for scope, (a, b) in product(scopes, pairs):
            if scope.level == OVERALL or recorder.counts(scope, b, a).trials:
                self._overlapping[scope, pairing(a, b)].append((scope, (a, b)))

    def table(self, samples: MetricSamples) -> pd.DataFrame:
        """A derived metric is a figure of the pair, not a difference, so it gets no verdict."""
        metric = samples.metric
        main = metric is self._primary or metric.always_in_full
        wanted = [
            each
            for (scope, kind), own in self._overlapping.items()
            if metric.compared
            and is_scored_in(metric, scope)
            and _wanted(metric, main, scope, kind)
            for each in own
        ]

        def line(asked: Wanted, measurement: Measurement) -> Record:
            scope, (a, b) = asked
            record = self._recorder.comparison(metric, scope, a, b, measurement)
            if scope.level == OVERALL and main:
                record |= standing(measurement, metric)
                if any(cohort.people and cohort.counted for cohort in (a, b)):
                    record["standing_note"] = NO_STANDING
            return record

        found = measure_all(samples, wanted, line)
        add_verdicts(found, self._recorder.trials.cohorts, self._primary, self._plan)
        return frame([*found, *self._derived(samples)], COMPARISONS)

    def _derived(self, samples: MetricSamples) -> Iterator[Record]:
        for derived in samples.metric.adds:
            if derived.of_pairs:
                every = [*chain.from_iterable(self._overlapping.values())]
                for (scope, (a, b)), found in derived.of_pairs(samples, every):
                    yield self._recorder.comparison(derived.metric, scope, a, b, found)


def _wanted(metric: Metric, main: bool, scope: Scope, kind: str) -> bool:
    """Pairs of like with like grow with the square of their number, and models' sets are large."""
    wide = metric.compared is Compared.IN_EVERY_SCOPE
    if kind == MODELS:
        return scope.level not in (FUNCTION, CELL) if main else wide and scope.level == OVERALL
    return scope.level == OVERALL or main or (wide and kind == MODEL_PEOPLE)


EXPLORATORY_NOTE = "Exploratory: not adjusted for multiple comparisons."
SECONDARY_NOTE = "Exploratory: adjusted among pairs of this kind."
LATE_MARGIN_NOTE = "The margin is not known to have been frozen before the data came in."
WITHHELD = "No verdict:"
BEST_NOTE = "The best of {} models, chosen on these same items: its result is likely overstated."


def add_verdicts(
    comparisons: Sequence[Record], cohorts: Iterable[AnalysedCohort], metric: Metric, plan: Plan
) -> None:
    """Fill in the verdict of each difference. `metric` is the primary one."""
    by_name = {cohort.name: cohort for cohort in cohorts}
    # Simulated respondents are a family apart, so they never change a verdict on real ones.
    families: defaultdict[tuple[str, bool], list[Record]] = defaultdict(list)
    for record in comparisons:
        pair = by_name[record["a"]], by_name[record["b"]]
        if pair[0].copies and are_copies(*pair, record["level"], record["scope"]):
            record.update(dict.fromkeys(("p", "se", "df", "ci_low", "ci_high"), math.nan))
            record["possible"] = []
        main = record["level"] == OVERALL and record["metric"] == metric.name
        record["primary"] = main and record["pairing"] == MODEL_PEOPLE
        record["planned"] = (
            record["primary"] and plan_came_first(plan, *pair) and not record["simulated"]
        )
        record["margin"] = plan.margin if main else None
        # A verdict rests on the highest p that unsettled trials allow. The lowest shows whether
        # they could give another.
        difference, equivalence = p_ranges(record["possible"], record["margin"])
        record["lowest_p"], record["p"] = difference
        record["lowest_p_equivalence"], record["p_equivalence"] = equivalence
        record["p_adjusted"] = math.nan
        if main and not math.isnan(record["p"]):
            families[record["pairing"], record["simulated"]].append(record)
    for family in families.values():
        _adjust(family, by_name)
    for record in comparisons:
        pair = by_name[record["a"]], by_name[record["b"]]
        _conclude(record)
        if pair[0].copies and are_copies(*pair, record["level"], record["scope"]):
            record["verdict"] = ""
        if record["p_equivalence"] < ALPHA and not plan_came_first(plan, *pair):
            _add_note(record, LATE_MARGIN_NOTE)
    if metric.better:
        _flag_best([record for record in comparisons if record["primary"]], by_name, metric)


def _adjust(family: Sequence[Record], cohorts: dict[str, AnalysedCohort]) -> None:
    # A pool of one cohort repeats that cohort's test, so the two count once.
    keys = [(r["a"], cohorts[r["b"]].made_of) for r in family]
    for column in ("p", "lowest_p", "p_equivalence", "lowest_p_equivalence"):
        tests = {key: record[column] for key, record in zip(keys, family, strict=True)}
        if any(map(math.isnan, tests.values())):  # there is no margin
            continue
        adjusted = dict(zip(tests, holm(list(tests.values())), strict=True))
        for key, record in zip(keys, family, strict=True):
            record["p_adjusted" if column == "p" else column] = adjusted[key]


def _conclude(record: Record) -> None:
    adjusted = not math.isnan(record["p_adjusted"])
    p = record["p_adjusted" if adjusted else "p"]
    found = verdict(record["difference"], p, record["p_equivalence"])
    record["verdict"] = str(found or "")
    if (counts := record["unsettled"]) and (
        found is None
        or found
        != verdict(record["difference"], record["lowest_p"], record["lowest_p_equivalence"])
    ):
        record["verdict"] = ""
        _add_note(record, withheld_note(counts))
    if not record["primary"] and not math.isnan(p):
        _add_note(record, SECONDARY_NOTE if adjusted else EXPLORATORY_NOTE)


def withheld_note(counts: Mapping[Cause, int]) -> str:
    return f"{WITHHELD} it depends on {in_words(counts)}. {remedies(counts)}"


def _flag_best(
    primary: Sequence[Record], cohorts: dict[str, AnalysedCohort], metric: Metric
) -> None:
    fields: defaultdict[tuple[str, bool], list[Record]] = defaultdict(list)
    for record in primary:
        if not math.isnan(record["difference"]) and not cohorts[record["a"]].duplicate:
            fields[record["b"], cohorts[record["a"]].simulated].append(record)
    for field in (field for field in fields.values() if len(field) > 1):
        if any(WITHHELD in record["note"] for record in field):  # the order is open too
            continue
        best = max(metric.better * record["difference"] for record in field)
        for record in field:
            if math.isclose(metric.better * record["difference"], best, abs_tol=1e-12):
                _add_note(record, BEST_NOTE.format(len(field)))


def _add_note(record: Record, note: str) -> None:
    record["note"] = f"{record['note']} {note}".strip()
