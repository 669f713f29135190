"""The first screen: people and models by dimension in one figure, and what that shows in words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import quantiles

from analysis.data.cohorts import AnalysedCohort
from analysis.data.scopes import FUNCTION
from analysis.metrics.matching.match import POOLED
from analysis.metrics.metric import Metric
from analysis.metrics.performance import ACCURACY, SCORE
from analysis.report import plots
from analysis.report.differences import cautions, sentences, verdicts
from analysis.report.differences.verdicts import CLEAR, Units, outcome
from analysis.report.document import Figure, Place, Section
from analysis.report.drawing import LegendEntry, span, stroke
from analysis.report.drawing.colours import BAND, QUIET
from analysis.report.strips import CROWDED, REFERENCE, Mark, Strip, strips
from analysis.report.view import View
from analysis.tables.columns import Record
from analysis.wording import capitalised
from tablefiles.wording import counted

MIDDLE_HALF = LegendEntry(stroke(BAND, 10), "middle half of people")
PEOPLES_INTERVAL = LegendEntry(stroke(BAND, 10), "people, 95% interval")
GAP_INTERVAL = LegendEntry(stroke(QUIET, 1.5), "95% interval of the gap")
OWN_INTERVAL = LegendEntry(stroke(QUIET, 1.5), "95% interval")
LEAST_SPAN = 0.1
VISIBLE = 0.002
"""A difference between two figures that a reader could see."""

Dots = Mapping[tuple[str, str, str], Sequence[float]]
"""Each person's figure, by level, scope and group."""


def section(view: View) -> Section | None:
    within = sentences.within(view.whole.scope)
    if found := differences(view):
        units = Units.of(view.metric, found)
        title = f"Where {_subject(view)} differ from {_object(view)}{within}?"
        answer, metric = sentences.against_people(view, units), view.metric
    elif scored := _scored_metric(view):
        metric, who = scored, "people" if view.people else "models"
        if view.people and view.models:
            who = "people and models"
        title = f"How well do these {who} do{within}?"
        units = Units.of(metric, view.own(metric, view.whole).values())
        answer = sentences.on_their_own(view, metric, units)
    else:
        why = list(cautions.without_comparison(view))
        return Section("overview", "Why is there no result?", [], cautions=why) if why else None
    said = cautions.on_differences(view, units) if found else cautions.without_comparison(view)
    # Beside many models, the groups have a figure of their own in their section.
    people = view.people if has_room_for_groups(view) else view.people[:1]
    drawn = figure(view, "overview", metric, units, people, view.models)
    return Section("overview", title, [], answer, drawn, [*filter(None, said)])


def has_room_for_groups(view: View) -> bool:
    return len(view.cohorts) <= CROWDED or not view.models


def differences(view: View) -> list[Record]:
    """Of each model from people, in each scope of the figure."""
    everyone = view.everyone
    return [r for p in view.places for r in view.versus(everyone, p).values()] if everyone else []


def _subject(view: View) -> str:
    return "does this model" if len(view.models) == 1 else "do these models"


def _object(view: View) -> str:
    return view.the_people if len(view.choice.groups) == 1 else f"these {view.the_people}"


def _scored_metric(view: View) -> Metric | None:
    """Accuracy stands in where nobody has the primary metric."""
    for metric in (view.metric, ACCURACY, SCORE)[: 1 if view.choice.metric else 3]:
        own = view.own(metric, view.whole)
        if any(not math.isnan(own[c.name]["estimate"]) for c in view.cohorts if c.name in own):
            return metric
    return None


def figure(
    view: View,
    name: str,
    metric: Metric,
    units: Units,
    people: Sequence[AnalysedCohort],
    models: Sequence[AnalysedCohort],
) -> Figure:
    """A strip for the whole and for each of its parts, all on one scale."""
    compared = bool(models) and metric is view.metric and bool(differences(view))
    dots = dots_of(view, metric)
    columns = [strip(view, metric, p, people, models, compared, dots, units) for p in view.places]
    columns = [each for each in columns if any(each.marks)]
    limits = limits_of(metric, columns)
    panels, on_phone = strips(
        labels(view, people, models),
        [replace(each, limits=limits, factor=units.factor) for each in columns],
        units.axis(metric),
        len(people),
    )
    who = " and ".join(side for side, own in (("people", people), ("models", models)) if own)
    level = f" by {view.parts[0].level}" if len(columns) > 1 else ""
    title = f"{metric.title} of {who}{sentences.within(view.whole.scope)}{level}"
    return Figure(
        name, title, caption(view, compared), panels, legend(view, columns, compared), on_phone
    )


def labels(
    view: View, people: Sequence[AnalysedCohort], models: Sequence[AnalysedCohort]
) -> list[str]:
    def of_people(group: AnalysedCohort) -> str:
        if group.counted:
            return f"{view.names[group.name]} (counts)"
        if group != view.everyone or len(view.choice.groups) == 1:
            return f"{view.names[group.name]} ({view.size(group):,})"
        if not view.groups:
            return counted(
                view.size(group), view.the_people.replace("people", "person"), view.the_people
            )
        return f"All {view.size(group):,} {view.the_people}"

    return [*map(of_people, people), *(view.names[model.name] for model in models)]


def dots_of(view: View, metric: Metric) -> Dots:
    by_function = any(place.level == FUNCTION for place in view.places)
    dots: dict[tuple[str, str, str], list[float]] = {}
    # The shared table has no functions, and comes last so that it stands wherever it has a line.
    tables = [view.results.respondents] if by_function else []
    for table in [*tables, view.results.shared("respondents", metric.name)] if view.people else ():
        lines = table[(table["metric"] == metric.name) & (table["kind"] == "human")]
        own: dict[tuple[str, str, str], list[float]] = {}
        columns = (lines[name].tolist() for name in ("level", "scope", "cohort", "estimate"))
        for level, scope, group, value in zip(*columns, strict=True):
            if not math.isnan(value):
                own.setdefault((level, scope, group), []).append(value)
        dots |= own
    return dots


def is_sparse(view: View) -> bool:
    """Each person answered so few items that their spread is mostly luck."""
    own = view.own(view.metric, view.whole).get(view.everyone.name if view.everyone else "")
    return bool(own and own["method"].startswith(POOLED))


def strip(
    view: View,
    metric: Metric,
    place: Place,
    people: Sequence[AnalysedCohort],
    models: Sequence[AnalysedCohort],
    compared: bool,
    dots: Dots,
    units: Units,
) -> Strip:
    """Its limits are yet to be set. A compared model's line is the interval of its difference, so
    it misses the people's line exactly when that interval misses zero."""
    own = view.own(metric, place)

    def of_members(cohort: AnalysedCohort) -> list[float]:
        names = cohort.made_of
        return [dot for name in names for dot in dots.get((place.level, place.scope, name), ())]

    def on_its_own(cohort: AnalysedCohort) -> Mark | None:
        record = own.get(cohort.name)
        if not record or math.isnan(record["estimate"]):
            return None
        # Where groups have rows of their own, their people's dots are there.
        each = [] if cohort.members and len(people) > 1 else of_members(cohort)
        kind = plots.GROUP if cohort.people else plots.MODEL
        return Mark(record["estimate"], record["ci_low"], record["ci_high"], kind, each)

    marks = [*map(on_its_own, people)]
    everyone = marks[0] if view.everyone in people and (compared or not models) else None
    band = everyone[:3] if everyone else (math.nan, math.nan, math.nan)
    if everyone and not is_sparse(view):
        each = of_members(people[0])
        low, _, high = quantiles(each, method="inclusive") if each[1:] else [math.nan] * 3
        band = everyone.value, low, high

    def against_people(record: Record) -> Mark:
        base, found = record["b_estimate"], outcome(record)
        return Mark(
            record["a_estimate"],
            base + record["ci_low"],
            base + record["ci_high"],
            found.entry,
            text=units.gap(record["difference"]) if found in CLEAR else "",
            reference=math.nan if abs(base - band[0]) < VISIBLE else base,
        )

    if compared and view.everyone:
        found = view.versus(view.everyone, place, metric)
        marks += [against_people(found[m.name]) if m.name in found else None for m in models]
    else:
        marks += map(on_its_own, models)
    return Strip(capitalised(place.title), marks, (0, 1), band)


def limits_of(metric: Metric, columns: Sequence[Strip]) -> tuple[float, float]:
    """A difference's interval can reach past what the metric can be. It is cut off there."""
    values = [x for each in columns for mark in each.marks if mark for x in mark.extent]
    values += [each.null for each in columns]
    values = [x for x in values if not math.isnan(x)]
    if values and max(values) - min(values) < LEAST_SPAN:
        middle = (max(values) + min(values)) / 2
        values += [middle - LEAST_SPAN / 2, middle + LEAST_SPAN / 2]
    return span([min(max(x, metric.lowest), metric.highest) for x in values])


def legend(view: View, columns: Sequence[Strip], compared: bool) -> list[LegendEntry]:
    marks = [mark for each in columns for mark in each.marks if mark]
    kinds = [mark.kind for mark in marks]
    band = PEOPLES_INTERVAL if is_sparse(view) else MIDDLE_HALF
    entries = [band] if any(not math.isnan(each.band[1]) for each in columns) else []
    if not entries and plots.GROUP in kinds:
        entries.append(plots.GROUP)
    if any(mark.dots for mark in marks):
        entries.append(plots.PERSON)
    entries += [e for e in (plots.MODEL, *(each.entry for each in verdicts.OUTCOMES)) if e in kinds]
    if any(not math.isnan(mark.low) for mark in marks):
        entries.append(GAP_INTERVAL if compared else OWN_INTERVAL)
    if any(not math.isnan(mark.reference) for mark in marks):
        entries.append(REFERENCE)
    return entries


def caption(view: View, compared: bool) -> str:
    said = []
    if view.people:
        said.append(
            "A diamond is the figure of a group of people, with its 95% interval where it has one, "
            "and each dot is a person."
        )
    if view.people and (compared or not view.models):
        band = "its 95% interval" if is_sparse(view) else "the middle half of the people"
        said.append(f"The line down each panel is people’s figure, and the band is {band}.")
    if compared:
        said.append(
            "A model is compared on the items that both sides answered, and a number is the model "
            "minus people. The model’s line is the 95% interval of that gap, over new people, new "
            "runs and new items from the same functions, so it misses people’s line where the "
            f"interval misses zero.{view.narrowed}"
        )
    else:
        said.append(
            "A line through a mark is the 95% interval of that cohort’s own figure, on the items "
            "that it answered. Overlap between two of them is no test."
        )
    return " ".join(said)
