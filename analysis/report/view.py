"""The results, indexed and ordered as every section of the report reads them."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, cached_property

import numpy as np
import pandas as pd

from analysis.data.cohorts import AnalysedCohort
from analysis.data.scopes import DIMENSION, FUNCTION, OVERALL
from analysis.metrics import METRICS, every_metric
from analysis.metrics.metric import Metric
from analysis.report.choice import NO_CHOICE, Choice, Offered
from analysis.report.document import Place, StudyFacts
from analysis.results import Results
from analysis.stats.arrays import ROUNDING
from analysis.tables.columns import Record
from analysis.wording import capitalised
from items.spec import Scoring
from tablefiles.wording import counted

MAX_SCOPES = {DIMENSION: 15, FUNCTION: 40}
"""Past these the page stops being readable. The CSV files hold every scope."""

EQUAL_COUNTS = "On each person’s own items, since ECE depends on the number of trials."

_OF_SCORES = ("metric", "level", "scope")
_SIMULATED = re.compile(r"\s*\(simulated\)$", re.IGNORECASE)


class Index(dict[tuple[str, ...], dict[str, Record]]):
    """Some lines of a table for each key, made when they are first asked for: a report shows few
    of them. A key without lines has an empty entry."""

    def __init__(self, lines: Callable[[tuple[str, ...]], dict[str, Record]]) -> None:
        self._lines = lines

    def __missing__(self, key: tuple[str, ...]) -> dict[str, Record]:
        return self.setdefault(key, self._lines(key))


def index(frame: pd.DataFrame, keys: Sequence[str], last: str) -> Index:
    """By the values of `keys`, and then by that of `last`."""
    columns = {str(name): column.to_numpy() for name, column in frame.items()}
    places = defaultdict(list)
    for place, key in enumerate(zip(*(columns[name] for name in keys), strict=True)):
        places[key].append(place)

    def lines(key: tuple[str, ...]) -> dict[str, Record]:
        at = np.array(places.get(key, ()), dtype=np.intp)
        rows = zip(*(column[at].tolist() for column in columns.values()), strict=True)
        return {line[last]: line for line in (dict(zip(columns, r, strict=True)) for r in rows)}

    return Index(lines)


def label(cohort: AnalysedCohort) -> str:
    marked = cohort.simulated and "simulated" not in cohort.name.lower()
    return f"{cohort.name} (simulated)" if marked else cohort.name


def row_style(cohort: AnalysedCohort) -> str:
    return "pool" if cohort.members else ""


class View:
    def __init__(self, results: Results, facts: StudyFacts, choice: Choice = NO_CHOICE) -> None:
        self.results, self.facts = results, facts
        self.overview = overview = results.overview
        self.plan = overview.inputs.plan
        self.scores = index(results.scores, _OF_SCORES, "cohort")
        self.comparisons = index(results.comparisons, ("metric", "level", "scope", "b"), "a")
        self.recorded = set(results.scores["metric"].unique())
        derived = every_metric().keys() - METRICS.keys()
        known = every_metric({overview.primary_metric, *self.recorded})
        self.metrics = {name: metric for name, metric in known.items() if name not in derived}
        self.choice = choice = choice.among(self.offered)
        self.metric = self.metrics[choice.metric or overview.primary_metric]
        self.by_name = {cohort.name: cohort for cohort in overview.cohorts}
        # A pool of one cohort would only repeat it, so that cohort stands in its place.
        people = [c for c in overview.cohorts if c.people and len(c.members) != 1]
        self.all_groups = sorted(people, key=lambda c: (c.simulated, not c.members))
        self.all_models = sorted((c for c in overview.cohorts if not c.people), key=self._rank)

        # Findings and figures are about these. The tables of scores hold everyone.
        focus = overview.focus
        groups = [g for g in focus.groups if g.name in choice.groups or not choice.groups]
        self.everyone = groups[0] if len(groups) == 1 else focus.pool
        self.groups = groups if len(groups) > 1 else []
        self.people = [self.everyone, *self.groups] if self.everyone else []
        models = [m for m in focus.models if m.name in choice.models or not choice.models]
        self.models = sorted((m for m in self.all_models if m in models), key=self._gap)
        self.cohorts = [*self.people, *self.models]
        self.all_simulated = all(cohort.simulated for cohort in self.cohorts)

    @cached_property
    def offered(self) -> Offered:
        """What a reader can choose among."""
        focus, strata = self.overview.focus, self.overview.strata
        defined = (
            name
            for name in self.metrics
            if any(not math.isnan(r["estimate"]) for r in self.scores[name, OVERALL, ""].values())
        )
        return Offered(
            [group.name for group in focus.groups],
            [model.name for model in focus.models],
            list(dict.fromkeys([self.overview.primary_metric, *defined])),
            [(stratum.dimension, stratum.function) for stratum in strata],
        )

    @cached_property
    def whole(self) -> Place:
        """The scope that the reader has gone into, or else all items."""
        for level, name in ((FUNCTION, self.choice.function), (DIMENSION, self.choice.dimension)):
            if name:
                return Place(level, name, capitalised(name))
        return Place(OVERALL, "", "Overall")

    @cached_property
    def parts(self) -> list[Place]:
        """What the whole divides into: dimensions, or else functions."""
        strata = [s for s in self.overview.strata if self.choice.holds(s.dimension, s.function)]
        for level in (DIMENSION, FUNCTION):
            if len(names := dict.fromkeys(getattr(stratum, level) for stratum in strata)) > 1:
                return [Place(level, name, capitalised(name)) for name in names if name]
        return []

    @property
    def is_primary(self) -> bool:
        """Whether the metric and the whole are those whose verdicts are adjusted."""
        return not (self.choice.metric or self.choice.narrows_items)

    @property
    def places(self) -> list[Place]:
        """The whole, and as many of its parts as a figure has room for."""
        whole = self.whole
        if whole.scope and self.parts:
            whole = whole._replace(title=f"All of {whole.scope}")
        return [whole, *self.parts[: MAX_SCOPES[DIMENSION]]]

    @cached_property
    def names(self) -> dict[str, str]:
        """Cohorts as figures and sentences call them. If all are simulated, that is said once."""
        if self.all_simulated:
            short = {c.name: _SIMULATED.sub("", c.name) or c.name for c in self.overview.cohorts}
            if len(set(short.values())) == len(short):
                return short
        return {cohort.name: label(cohort) for cohort in self.overview.cohorts}

    @property
    def the_people(self) -> str:
        """Those whom the models are compared with, in running text."""
        if self.everyone and len(self.choice.groups) == 1:
            return self.names[self.everyone.name]
        mixed = self.everyone and self.everyone.simulated and not self.all_simulated
        return "simulated people" if mixed else "people"

    def own(self, metric: Metric, place: Place) -> dict[str, Record]:
        """Each cohort's own figure, on the shared items where that has been worked out."""
        key = metric.name, place.level, place.scope
        return self.side_by_side[key] or self.scores[key]

    def versus(
        self, group: AnalysedCohort, place: Place, metric: Metric | None = None
    ) -> dict[str, Record]:
        """The models' differences from a group that are defined, by model."""
        found = self.comparisons[(metric or self.metric).name, place.level, place.scope, group.name]
        own = (found[model.name] for model in self.models if model.name in found)
        return {record["a"]: record for record in own if not math.isnan(record["difference"])}

    @cached_property
    def side_by_side(self) -> Index:
        """Scores on the items that people and models share."""

        @cache
        def of_metric(metric: str) -> Index:
            return index(self.results.shared("scores", metric), _OF_SCORES, "cohort")

        def lines(key: tuple[str, ...]) -> dict[str, Record]:
            return {name: self.beside_people(r) for name, r in of_metric(key[0])[key].items()}

        return Index(lines)

    def beside_people(self, record: Record) -> Record:
        """A model's figure on as many trials as each person has, if that number biases it.

        Where the model's score has other items too, it stays, and the matched one goes beside it.
        """
        if not self.everyone or self.by_name[record["cohort"]].people:
            return record
        metric, level, scope = record["metric"], record["level"], record["scope"]
        scored_by_ece = metric == "score" and any(
            stratum.scoring is Scoring.CALIBRATION and getattr(stratum, level, scope) == scope
            for stratum in self.overview.strata
        )
        if not (scored_by_ece or (metric in METRICS and METRICS[metric].by_count)):
            return record
        compared = self.comparisons[metric, level, scope, self.everyone.name].get(record["cohort"])
        matched = compared["a_estimate"] if compared else math.nan
        if not compared or not abs(matched - record["estimate"]) > ROUNDING:
            return record
        if scored_by_ece and compared["n_items"] < record["n_items"]:
            return record | {"aside": f"{matched:.3f} on people’s items"}
        note = f"{record['note']} {EQUAL_COUNTS}".strip()
        return record | {"estimate": matched, "ci_low": math.nan, "ci_high": math.nan, "note": note}

    @property
    def narrowed(self) -> str:
        """A sentence for a figure that leaves some of one side's items out."""
        if not self.overview.narrowed:
            return ""
        return " It uses only the items that people and models both answered."

    def scopes(self, level: str) -> list[str]:
        """One that holds every item would only repeat the overall figure."""
        names = dict.fromkeys(getattr(stratum, level) for stratum in self.overview.strata)
        return list(filter(None, names))[: MAX_SCOPES[level]] if len(names) > 1 else []

    def against(self, group: AnalysedCohort, level: str = OVERALL, scope: str = "") -> list[Record]:
        """The models' primary comparisons with a group."""
        found = self.comparisons[self.metric.name, level, scope, group.name]
        return [found[model.name] for model in self.models if model.name in found]

    def lines_by_cohort(self, table: pd.DataFrame) -> dict[AnalysedCohort, pd.DataFrame]:
        """Of the cohorts that the report is about, and that have any."""
        lines = dict(iter(table.groupby("cohort", sort=False)))
        return {cohort: lines[cohort.name] for cohort in self.cohorts if cohort.name in lines}

    def size(self, group: AnalysedCohort) -> int:
        names = group.made_of
        return sum(t.n_respondents for t in self.overview.participation if t.cohort.name in names)

    def sized(self, cohort: AnalysedCohort) -> str:
        if cohort.people and cohort.counted:
            return "people known only by counts"
        return counted(self.size(cohort), "person", "people") if cohort.people else ""

    def _gap(self, model: AnalysedCohort) -> float:
        """Furthest ahead of people first."""
        key = self.metric.name, *self.whole[:2], self.everyone.name if self.everyone else ""
        gap = self.comparisons[key].get(model.name, {}).get("difference", math.nan)
        return math.inf if math.isnan(gap) else -(self.metric.better or 1) * gap

    def _rank(self, model: AnalysedCohort) -> tuple[bool, float]:
        record = self.scores[self.metric.name, OVERALL, ""].get(model.name)
        estimate = record["estimate"] if record else math.nan
        best_first = -(self.metric.better or 1) * estimate
        return model.simulated, math.inf if math.isnan(estimate) else best_first
