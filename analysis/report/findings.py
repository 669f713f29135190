"""What the data show and do not show, in sentences, and what to know before reading them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from analysis.data.cohorts import GROUPS, MODELS, AnalysedCohort
from analysis.data.scopes import OVERALL
from analysis.metrics import METRICS
from analysis.report import comparisons
from analysis.report.cells import number, percent, sentences, with_interval
from analysis.report.confidence import by_cohort
from analysis.report.document import Bullets, Heading, Paragraph, Part, Section
from analysis.report.items import pair_of
from analysis.report.view import View, label
from analysis.stats.interval import ALPHA, Verdict
from analysis.tables.columns import Record, records
from analysis.tables.monitoring import PROFILES
from analysis.wording import counted, listed
from studies.trial_table.values import Status

MAX_NAMED = 6
MANY_UNPARSED = 0.05
_VERDICTS = {
    Verdict.HIGHER: "higher than people’s",
    Verdict.LOWER: "lower than people’s",
    Verdict.EQUIVALENT: "equivalent to people’s, within the margin",
    Verdict.WITHIN_MARGIN: "different from people’s, but within the margin",
    Verdict.INCONCLUSIVE: "inconclusive",
}


def section(view: View) -> Section | None:
    own = view.scores[view.metric.name, OVERALL, ""]
    if all(math.isnan(own[cohort.name]["estimate"]) for cohort in view.cohorts if own):
        return None
    compared = view.against(view.everyone) if view.everyone else []
    compared = [record for record in compared if not math.isnan(record["difference"])]
    parts = _against_people(view, compared) if compared else _alone(view)
    if others := [*_peers(view), *_other_metrics(view), *_monitoring(view), *_doubts(view)]:
        parts += [Heading("Exploratory"), Bullets(others)]
    return Section("findings", "Findings", parts)


def _name(view: View, name: str) -> str:
    return label(view.by_name[name])


def _against_people(view: View, compared: Sequence[Record]) -> list[Part]:
    assert view.everyone is not None
    metric, group = view.metric, view.everyone
    compared = sorted(compared, key=lambda r: -(metric.better or 1) * r["difference"])
    by_verdict = defaultdict(list)
    for record in compared:
        by_verdict[record["verdict"]].append(_name(view, record["a"]))
    counts = [
        f"{text} for {counted(len(by_verdict[verdict]), 'model')}"
        for verdict, text in _VERDICTS.items()
        if by_verdict[verdict]
    ]
    nouns = ("simulated person", "simulated people") if group.simulated else ("person", "people")
    people = counted(view.size(group), *nouns)
    lead = f"Against {people}, {_the(view)} is {_and(counts)}."
    named = compared if len(compared) <= MAX_NAMED else [compared[0], compared[-1]]
    lines = [
        f"{_name(view, r['a'])}: {number(r['a_estimate'])} against people’s "
        f"{number(r['b_estimate'])} on {counted(r['n_items'], 'shared item')}, a difference of "
        f"{with_interval(r, 'difference')}. {r['verdict'].capitalize()}."
        for r in named
    ]
    if len(named) < len(compared):
        lines = [f"First, {lines[0]}", f"Last, {lines[1]}"]
        if len([names for names in by_verdict.values() if names]) > 1:
            lines += [
                f"{v.capitalize()}: {listed(by_verdict[v])}." for v in _VERDICTS if by_verdict[v]
            ]
    return [Paragraph(lead, "finding"), Bullets(lines), Bullets(list(_cautions(view, compared)))]


def _the(view: View) -> str:
    phrase = view.metric.phrase
    return f"the {phrase}" if phrase.endswith("score") else phrase


def _and(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))


def _cautions(view: View, compared: Sequence[Record]) -> Iterator[str]:
    widths = [(r["ci_high"] - r["ci_low"]) / 2 for r in compared if not math.isnan(r["ci_low"])]
    if any(record["verdict"] == Verdict.INCONCLUSIVE for record in compared):
        caution = "Inconclusive does not mean equal, or human-level."
        if widths:
            caution += f" The intervals reach about {number(median(widths))} to each side."
        if not view.plan.margin:
            caution += " No margin was declared, so equivalence is not tested."
        yield caution
    if any(r["verdict"] == Verdict.INCONCLUSIVE and r["p"] < ALPHA for r in compared):
        yield (
            "An interval can miss zero and still be inconclusive: verdicts allow for the number of "
            "comparisons, and intervals do not."
        )
    if not widths:
        reasons = (s for r in compared for s in sentences(r["note"]) if s.startswith("No interval"))
        yield from dict.fromkeys(reasons)
    if len(compared) > 1 and view.metric.better:
        yield (
            f"{_name(view, compared[0]['a'])} is the best of {len(compared)} models, chosen on "
            "these same items, so its result is likely overstated."
        )
    if view.planned:
        yield "These comparisons were planned before the data came in. All else is exploratory."
    elif view.plan.frozen_at:
        yield "The analysis plan does not precede these data, so every result is exploratory."
    else:
        yield "No analysis plan was frozen, so every result is exploratory."
    verdicts = defaultdict(set)
    for record in records(view.results.sensitivity):
        if record["b"]:
            verdicts[record["a"], record["b"]].add(record["verdict"])
    if changed := [f"{a} against {b}" for (a, b), found in verdicts.items() if len(found) > 1]:
        yield f"The verdict depends on who is counted for {listed(changed)}. See “Who took part”."
    elif verdicts:
        yield "No verdict depends on whether excluded or unfinished people are counted."


def _alone(view: View) -> list[Part]:
    own = view.scores[view.metric.name, OVERALL, ""]
    cohorts = [cohort for cohort in view.cohorts if not math.isnan(own[cohort.name]["estimate"])]
    lines = [
        f"{label(c)}: {with_interval(own[c.name])} on {counted(own[c.name]['n_items'], 'item')}."
        for c in cohorts
    ]
    if len(cohorts) <= MAX_NAMED or view.people:
        return [Paragraph(f"{view.metric.title} of each cohort:", "finding"), Bullets(lines)]
    ends = sorted(own[cohort.name]["estimate"] for cohort in cohorts)
    lead = f"Over {len(cohorts)} models, {_the(view)} runs from {number(ends[0])} to "
    lines = [f"First, {lines[0]}", f"Last, {lines[-1]}"]
    lines.append("The first was chosen on these same items, so its result is likely overstated.")
    return [Paragraph(f"{lead}{number(ends[-1])}.", "finding"), Bullets(lines)]


def _peers(view: View) -> Iterator[str]:
    for noun, pairing in (("groups of people", GROUPS), ("models", MODELS)):
        tested = [r for r in comparisons.pairs(view, pairing) if not math.isnan(r["p"])]
        apart = [r for r in tested if r["p_adjusted"] < ALPHA]
        if tested:
            widest = max(apart or tested, key=lambda r: abs(r["difference"]))
            yield (
                f"{len(apart) or 'None'} of {counted(len(tested), 'pair')} of {noun} can be told "
                f"apart on {view.metric.phrase}. The {'widest such' if apart else 'widest'} gap is "
                f"{_name(view, widest['a'])} minus {_name(view, widest['b'])}: "
                f"{with_interval(widest, 'difference')}."
            )


def _other_metrics(view: View) -> Iterator[str]:
    for metric in (metric for metric in METRICS.values() if metric.reading):
        name = metric.name
        own = view.side_by_side[name, OVERALL, ""] if name in view.recorded else {}
        defined = [c for c in view.cohorts if own and not math.isnan(own[c.name]["estimate"])]
        models = sorted((c for c in defined if not c.people), key=lambda c: own[c.name]["estimate"])

        def said(cohort: AnalysedCohort, own: dict[str, Record] = own) -> str:
            return f"{with_interval(own[cohort.name])} for {label(cohort)}"

        figures = [said(cohort) for cohort in defined if cohort == view.everyone]
        if len(models) > 2:
            figures.append(f"among models, from {said(models[0])} to {said(models[-1])}")
        else:
            figures += map(said, models)
        if figures:
            yield f"{metric.title} ({metric.reading}): {'; '.join(figures)}."


def _monitoring(view: View) -> Iterator[str]:
    models = [own["profiles"] for cohort, own in by_cohort(view).items() if not cohort.people]
    counts = [f"{n} {name}" for name in PROFILES if (n := sum(own[name] for own in models))]
    if len(models) > 1 and counts:
        yield f"Monitoring profiles of the models: {_and(counts)}."
    shown = {population.name for population in view.overview.focus.populations}
    for r in records(view.results.correlations.dropna(subset="ci_low")):
        headline = r["y"] == view.metric.name and not r["scope"]
        if r["among"] in shown and (headline if r["outside"] else r["x"] == "direct_rate"):
            among = f"Across {r['n']} {r['among']}"
            yield f"{among}, {pair_of(r)} correlate at r = {with_interval(r, 'pearson')}."


def _doubts(view: View) -> Iterator[str]:
    if suspects := int((view.results.items["suspect_key"] != "").sum()):
        yield f"The answers cast doubt on the key of {counted(suspects, 'item')}. See “Items”."


def notices(view: View) -> list[str]:
    """What is missing or doubtful, to be read before any figure."""
    overview, found = view.overview, list(view.facts.warnings)
    if not overview.cohorts:
        return ["There are no answers to analyse yet. Invite people or run a model.", *found]
    if not view.people:
        found.append("No person has answered yet, so there is nothing to compare the models with.")
    elif not view.models:
        found.append("No model has answered yet, so there is nothing to compare people with.")
    elif not any(match.shared_items for match in overview.overlaps):
        found.append("People and models have no item in common, so they cannot be compared.")
    if view.metric.name not in view.recorded:
        found.append(f"No trial has {view.metric.needs}, so there is no {view.metric.phrase}.")
    if unshown := [label(c) for c in (*view.all_groups, *view.all_models) if c not in view.cohorts]:
        found.append(
            "Real and simulated respondents are never mixed. Findings and figures show simulated "
            "people only while the real ones are too few for an interval. In the tables only: "
            f"{listed(unshown)}."
        )
    if overview.inputs.include_excluded:
        found.append("This report counts the respondents who are marked as excluded.")
    if ungraded := sum(participation.ungraded for participation in overview.participation):
        found.append(
            f"Not graded, and so left out of graded figures: {counted(ungraded, 'trial')}. "
            "Abstentions and unreadable answers already count as not correct, so accuracy is "
            "provisional until the rest are graded."
        )
    rates = {
        t.cohort: t.statuses.get(Status.UNPARSED, 0) / t.n_trials for t in overview.participation
    }
    if many := [
        f"{label(c)} ({percent(rate)})" for c, rate in rates.items() if rate >= MANY_UNPARSED
    ]:
        found.append(
            f"Many answers could not be read, and count as not correct: {listed(many)}. "
            "These scores partly measure keeping to the format."
        )
    if kept := [
        f"{label(t.cohort)} ({t.kept_declines})" for t in overview.participation if t.kept_declines
    ]:
        found.append(
            "Some declined items are recorded as kept, so they count as wrong answers that were "
            f"kept and lower the withdraw delta over all items: {listed(kept)}."
        )
    if overview.disputed_items:
        found.append(
            "Rows disagree on the dimension, function or scoring rule of "
            f"{counted(overview.disputed_items, 'item')}; the most frequent label is used. "
            "Check that different items do not share a name."
        )
    return found
