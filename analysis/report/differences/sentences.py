"""The sentences of the first screen. There are at most five, however many models there are.

The first is about the whole. Up to four models then get a sentence each; more share one for the
dimensions in which they are above people, one for those in which they are below, and one for
groups.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean

from analysis.data.cohorts import AnalysedCohort
from analysis.metrics.metric import Metric
from analysis.report.differences.verdicts import (
    CLEAR,
    OUTCOMES,
    PERHAPS_ABOVE,
    PERHAPS_BELOW,
    UNCLEAR,
    UNDECIDED,
    UNTESTED,
    Outcome,
    Units,
    outcome,
)
from analysis.report.document import MAX_SENTENCES, stressed
from analysis.report.view import View
from analysis.stats.arrays import ROUNDING
from analysis.tables.columns import Record
from analysis.wording import capitalised, joined
from tablefiles.wording import counted

MAX_MODELS, MAX_PLACES = 3, 4
"""The most that one list names."""
LONG_NAMES = 60  # letters, in one list

Found = Mapping[str, Mapping[str, Record]]
"""Differences by the name of a scope or a group, and then by model."""


def items_of(scope: str) -> str:
    """A dimension or a function within a sentence, as its panel is headed. Its name may be a
    noun or an adjective, and either can stand before "items"."""
    return f"{capitalised(scope)} items"


def within(scope: str) -> str:
    return f" on {items_of(scope)}" if scope else ""


def the_metric(metric: Metric, view: View | None = None) -> str:
    """Within a sentence. With a view, it says in which scope."""
    scope = view.whole.scope if view else ""
    phrase = f"overall {metric.phrase}" if view and view.parts and not scope else metric.phrase
    phrase = f"the {phrase}" if phrase.endswith(("score", "rate", "delta")) else phrase
    phrase += f" for {items_of(scope)}" if scope else ""
    return f"{phrase} (lower is better)" if metric.better < 0 else phrase


def named(view: View, names: Sequence[str], noun: str = "other model") -> str:
    """Fewer are named where names are long."""
    own = [view.names[name] for name in names]
    most = MAX_MODELS if sum(map(len, own[:MAX_MODELS])) <= LONG_NAMES else 2
    return joined([*map(stressed, own)], most, noun)


def are(names: Sequence[object]) -> str:
    return "is" if len(names) == 1 else "are"


def with_outcome(records: Mapping[str, Record], wanted: Outcome) -> list[Record]:
    """The widest gap first."""
    found = (record for record in records.values() if outcome(record) is wanted)
    return sorted(found, key=lambda record: -abs(record["difference"]))


def clauses(parts: Sequence[str]) -> str:
    if len(parts) < 3:
        return ", and ".join(parts)
    return f"{'; '.join(parts[:-1])}; and {parts[-1]}"


def _start(view: View, text: str) -> str:
    return f"In these simulated data, {text}" if view.all_simulated else capitalised(text)


def against_people(view: View, units: Units) -> list[str]:
    assert view.everyone is not None
    by_part = {part.scope: view.versus(view.everyone, part) for part in view.parts}
    by_group = {view.names[group.name]: view.versus(group, view.whole) for group in view.groups}
    by_part, by_group = ({k: v for k, v in each.items() if v} for each in (by_part, by_group))
    every = (r for found in (by_part, by_group) for own in found.values() for r in own.values())
    if all(outcome(record) in UNDECIDED for record in every):  # the cautions say why
        return [_whole(view, units)]
    rest = _each_model if len(view.models) < MAX_SENTENCES else _many_models
    return [_whole(view, units), *rest(view, units, by_part, by_group)]


def _whole(view: View, units: Units) -> str:
    """Of many models, only those that clearly differ are named."""
    assert view.everyone is not None
    found, said = view.versus(view.everyone, view.whole), list[str]()
    many = len(view.models) >= MAX_SENTENCES
    by_outcome = {each: with_outcome(found, each) for each in OUTCOMES}
    if many:
        by_outcome[PERHAPS_ABOVE] += by_outcome.pop(PERHAPS_BELOW)
    for each, records in ((each, own) for each, own in by_outcome.items() if own):
        who, size = named(view, [r["a"] for r in records]), _size(units, each, records)
        predicate = each.predicate
        if len(records) == len(view.models) > MAX_MODELS:
            who = f"all {len(records)} models"
            size += f", most of all {named(view, [records[0]['a']])}" if each in CLEAR else ""
        elif many and each not in CLEAR:
            who, size = counted(len(records), "model"), ""
        elif each is UNCLEAR and len(found) > 1:
            size = ""
        if each is UNTESTED:
            predicate, size = f"{distance(units, records)} {{}}, but that could not be tested", ""
        elif many and each is PERHAPS_ABOVE:
            predicate = f"apart from {{}} by a gap that {each.words}"
        predicate = predicate.format("them" if said else view.the_people)
        said.append(f"{who} {are(records)} {predicate}" + (f" ({size})" if size else ""))
    if apart := [model.name for model in view.models if model.name not in found]:
        them = "them" if said else view.the_people
        said.append(f"{named(view, apart)} cannot be compared with {them}")
    simulated = " in these simulated data" if view.all_simulated else ""
    return f"On {the_metric(view.metric, view)}{simulated}, {clauses(said)}."


def distance(units: Units, records: Sequence[Record]) -> str:
    """Before the name of the other side, as "3 points above"."""
    if len(records) > 1:
        return f"{_size(units, UNTESTED, records)} from"
    if abs(gap := records[0]["difference"]) < ROUNDING:
        return "level with"
    return f"{units.points(units.gap(abs(gap), signed=False))} {'above' if gap > 0 else 'below'}"


def _size(units: Units, shared: Outcome, records: Sequence[Record]) -> str:
    """Of the gaps of models that share an outcome, the widest first."""
    gaps = [record["difference"] for record in records]
    if len(records) == 1:
        return units.difference(records[0])
    if len(records) == 2:
        return units.points(joined([*map(units.gap, gaps)]))
    if shared in CLEAR:
        ends = (units.gap(abs(gaps[end]), signed=False) for end in (-1, 0))
        return f"by {units.points(' to '.join(dict.fromkeys(ends)))}"
    return units.points(" to ".join(dict.fromkeys(units.gap(end(gaps)) for end in (min, max))))


def _nowhere(records: Iterable[Record], other: str) -> str:
    """The predicate for differences of which none is clear, as from "people in any dimension"."""
    undecided = [outcome(record) in UNDECIDED for record in records]
    if all(undecided):
        return f"without a verdict against {other}"
    return f"not clearly different from {other}" + (" that has a verdict" if any(undecided) else "")


def _in_parts(view: View, units: Units, own: Mapping[str, Record]) -> list[str]:
    """One model's clear differences, as predicates. `own` has them by scope."""
    said: list[str] = []
    for each in CLEAR:
        if records := with_outcome(own, each):
            noun = f"other {records[0]['level']}"
            places = [f"{items_of(r['scope'])} ({units.gap(r['difference'])})" for r in records]
            predicate = each.predicate.format("them" if said else view.the_people)
            said.append(f"{predicate} on {joined(places, MAX_PLACES, noun)}")
    return said


def _among_groups(view: View, own: Mapping[str, Record]) -> str:
    """`own` has one model's differences by group."""
    said = []
    for each in CLEAR:
        groups = [view.names[record["b"]] for record in with_outcome(own, each)]
        if len(groups) == len(view.groups) > 0:
            said.append(each.predicate.format("both groups" if len(groups) == 2 else "every group"))
        elif groups:
            said.append(each.predicate.format(joined(groups, MAX_MODELS, "other group")))
    return " and ".join(said)


def _each_model(view: View, units: Units, by_part: Found, by_group: Found) -> Iterator[str]:
    """Models of which the same can be said share a sentence."""
    alike: dict[str, list[str]] = {}
    level = view.parts[0].level if view.parts else ""
    for name in (model.name for model in view.models):
        parts, groups = (
            {k: v[name] for k, v in f.items() if name in v} for f in (by_part, by_group)
        )
        clear, among = _in_parts(view, units, parts), _among_groups(view, groups)
        overall = among + (within(view.whole.scope) or " overall")
        if clear:
            said = clauses([*clear, overall] if among else clear)
        elif parts:
            said = _nowhere(parts.values(), f"{view.the_people} in any {level}")
            said += f", but {overall}" if among else ""
        elif groups:
            said = among or _nowhere(groups.values(), "any group")
        else:
            continue
        alike.setdefault(said, []).append(name)
    for said, names in alike.items():
        every = joined([stressed(view.names[name]) for name in names])
        yield f"{every} {are(names)} {said}."


def _tally(found: Found, wanted: Outcome, noun: str) -> tuple[str, Record | None]:
    """Each scope or group with how many models have this outcome there, and the widest gap."""
    hits = {name: own for name, records in found.items() if (own := with_outcome(records, wanted))}
    order = sorted(hits, key=lambda name: -len(hits[name]))
    counts = [
        f"{name} ({len(hits[name])} of {len(found[name])}{'' if place else ' models'})"
        for place, name in enumerate(order)
    ]
    widest = max(
        (own[0] for own in hits.values()), key=lambda r: abs(r["difference"]), default=None
    )
    return joined(counts, MAX_PLACES, f"other {noun}"), widest


def _many_models(view: View, units: Units, by_part: Found, by_group: Found) -> Iterator[str]:
    level, clear = view.parts[0].level if view.parts else "", False
    for each in CLEAR:
        places, widest = _tally({items_of(k): v for k, v in by_part.items()}, each, level)
        if widest:
            clear = True
            side, gap = each.predicate.format(view.the_people), units.gap(widest["difference"])
            yield (
                f"Models are {side} on {places}, most of all {named(view, [widest['a']])}"
                f"{within(widest['scope'])} ({units.points(gap)})."
            )
    if by_part and not clear:
        records = [record for own in by_part.values() for record in own.values()]
        said = _nowhere(records, f"{view.the_people} in any {level}")
        yield f"The models are {said}."
    tallies = {each: _tally(by_group, each, "group")[0] for each in CLEAR}
    if among := [each.predicate.format(groups) for each, groups in tallies.items() if groups]:
        yield f"Group by group, models are {clauses(among)}."
    elif by_group:
        records = [record for own in by_group.values() for record in own.values()]
        yield f"The models are {_nowhere(records, 'any group')}."


def on_their_own(view: View, metric: Metric, units: Units) -> list[str]:
    """Where no model can be compared with people, each side's own figures."""
    own = view.own(metric, view.whole)

    def ranked(cohorts: Sequence[AnalysedCohort]) -> list[Record]:
        found = (own[cohort.name] for cohort in cohorts if cohort.name in own)
        defined = (record for record in found if not math.isnan(record["estimate"]))
        return sorted(defined, key=lambda record: record["estimate"])

    def of(record: Record) -> str:
        people = view.everyone and record["cohort"] == view.everyone.name
        name = view.the_people if people else stressed(view.names[record["cohort"]])
        return f"{units.estimate(record)} for {name}"

    said: list[str] = []
    sides = (view.people[:1], "group"), (view.groups, "group"), (view.models, "model")
    for cohorts, noun in sides:
        if not (records := ranked(cohorts)):
            continue
        figures = f"is {of(records[0])}"
        ends = {units.figure(records[end]["estimate"]) for end in (0, -1)}
        if len(records) > 1 and len(ends) == 1:
            figures = f"is {ends.pop()} for each of {counted(len(records), noun)}"
        elif len(records) > 1:
            among = f"among {counted(len(records), noun)}"
            figures = f"runs, {among}, from {of(records[0])} to {of(records[-1])}"
        subject = the_metric(metric, view)
        said.append(
            f"{capitalised(subject)} {figures}." if said else _start(view, f"{subject} {figures}.")
        )
        if cohorts is not view.groups:
            said += _highest_and_lowest(view, metric, units, [r["cohort"] for r in records])
    return said


def _highest_and_lowest(view: View, metric: Metric, units: Units, names: list[str]) -> list[str]:
    means = {}
    for part in view.parts:
        own = view.own(metric, part)
        mean = fmean(own[name]["estimate"] if name in own else math.nan for name in names)
        if not math.isnan(mean):
            means[part.scope] = mean
    if len({units.figure(mean) for mean in means.values()}) < 2:
        return []
    order = sorted(means, key=means.__getitem__)
    low, high = (units.figure(means[order[end]]) + within(order[end]) for end in (0, -1))
    whose = "the models’ mean" if len(names) > 1 else "it"
    return [f"By {view.parts[0].level}, {whose} runs from {low} to {high}."]
