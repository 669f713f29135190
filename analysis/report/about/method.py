"""The analysis plan, a methods paragraph to paste, and what each metric means."""

from collections import defaultdict
from collections.abc import Iterator

from analysis.data.scopes import OVERALL
from analysis.metrics import every_metric
from analysis.metrics.matching.match import JACKKNIFE, POOLED
from analysis.metrics.measures import MEAN_RATING
from analysis.metrics.metric import RULE_DEFINITIONS
from analysis.metrics.performance import ACCURACY, SCORE
from analysis.report.designs import effects
from analysis.report.document import Bullets, Fold, Heading, Paragraph, Part, Section, Terms
from analysis.report.plan import has_plan, precedence, settings
from analysis.report.view import View, label
from analysis.wording import listed
from tablefiles.wording import counted

_INTERVALS = {
    JACKKNIFE: "a two-way jackknife over people and items with Satterthwaite’s degrees of freedom",
    POOLED: "a variance clustered by person and by item on people’s pooled trials, where the "
    "median person answered fewer than 10 items and under a third of them, or one passage",
}
_TERMS = {
    JACKKNIFE: (
        "Two-way jackknife",
        "Each person and each run is scored apart, and people weigh the same. The variance "
        "combines the spread between people with that from leaving out one item, family or "
        "passage at a time. The model is scored on each person’s own items. It "
        "needs at least 5 people and 2 items from each; a metric that contrasts right and wrong "
        "trials needs 5 in the smaller class.",
    ),
    POOLED: (
        "Pooled trials",
        "Each of the people’s trials is paired with the model’s result on the same "
        "item, so the model’s figure in a comparison can differ from its own score. Figures that "
        "rank pooled confidence compare ratings across people, who may use the scale differently.",
    ),
}


def section(view: View) -> Section | None:
    if not view.recorded:
        return None
    parts: list[Part] = [
        Heading("A paragraph to paste"),
        Paragraph(" ".join(_paragraph(view)), "paste"),
    ]
    if has_plan(view):
        parts += [Heading("Analysis plan"), Bullets(list(settings(view)))]
    if view.facts.grading:
        parts += [Heading("Grading"), Bullets(view.facts.grading)]
    methods = {
        *view.results.scores["method"].unique(),
        *view.results.comparisons["method"].unique(),
    }
    used = {method.partition(" (")[0] for method in methods}
    terms = [(title, "", text) for name, (title, text) in _TERMS.items() if name in used]
    terms += [
        (metric.title, name, metric.definition + (_rules(view) if metric is SCORE else ""))
        for name, metric in every_metric(view.recorded).items()
        if name in view.recorded
    ]
    parts.append(Fold("What each method and metric means", [Terms(terms)]))
    return Section("method", "How was this analysed?", parts)


def _rules(view: View) -> str:
    labels = defaultdict(list)
    for stratum in view.overview.strata:
        labels[stratum.scoring].append(stratum.label)
    return "".join(f" {listed(own)}: {RULE_DEFINITIONS[rule]}." for rule, own in labels.items())


def _paragraph(view: View) -> Iterator[str]:
    overview, metric, plan = view.overview, view.metric, view.plan
    if overview.focus.simulated:
        yield "These data are simulated, in whole or in part."
    sides = []
    if view.everyone:
        sized = (f"{view.size(group) or 'counts of'} {label(group)}" for group in view.groups)
        groups = ", ".join(sized)
        sides.append(
            f"{view.sized(view.everyone)} ({groups})" if groups else view.sized(view.everyone)
        )
    if view.models:
        runs = sorted({t.n_runs for t in overview.participation if t.cohort in view.models})
        each = counted(runs[-1], "run")
        if len(runs) > 1:
            each = f"{runs[0]} to {each}"
        if len(view.models) > 1:
            each += " each"
        sides.append(f"{counted(len(view.models), 'model')} ({each})")
    version = f"Yoked {view.facts.version}".strip()
    yield (
        f"We used {version} to analyse the answers of {' and '.join(sides)} "
        f"to {counted(overview.n_items, 'item')}."
    )
    exclusions = [e for e in overview.ignored.exclusions if e.simulated <= overview.focus.simulated]
    if excluded := sum(each.n_respondents for each in exclusions):
        reasons = listed(each.reason for each in exclusions)
        yield f"We excluded {counted(excluded, 'further respondent')} ({reasons})."
    yield f"The primary metric was {metric.phrase}. {metric.definition}"
    if metric not in (ACCURACY, MEAN_RATING):  # the first's definition says so
        yield "Abstentions and unreadable answers counted as not correct."
    compared = view.against(view.everyone) if view.everyone else []
    primary = compared or view.scores[metric.name, OVERALL, ""].values()
    if methods := [
        text for m, text in _INTERVALS.items() if any(r["method"].startswith(m) for r in primary)
    ]:
        yield (
            "The 95% intervals are for the expected figure over new people, new runs and new items "
            f"from the same functions, and come from {', or '.join(methods)}."
        )
        units = (r["method"].partition(" (")[2].rstrip(")") for r in primary)
        found = " or ".join(dict.fromkeys(filter(None, units)))
        yield f"The units sampled, each left out as a whole, were {found}."
    if any("Once settled" in r["note"] for r in primary):
        yield (
            "Cut-off, filtered and ungraded trials were left out of the estimates. Intervals span "
            "their worst and best outcomes, and no verdict was given that they could overturn."
        )
    family = view.results.comparisons.query("primary and p_adjusted.notna()", engine="python")
    if len(family):
        yield (
            "Each model was compared with people on the items that both had answered. The "
            "two-sided p-values of all model-by-group comparisons were adjusted together by Holm’s "
            "method and tested at 5%; intervals were not adjusted."
        )
        if plan.margin:
            yield (
                f"Equivalence was tested against a margin of ±{plan.margin:g} by two one-sided "
                "tests, adjusted in the same way."
            )
        yield "A difference that was not significant was not taken to show equivalence."
    if not view.results.effects.empty:
        yield effects.METHOD
    if view.everyone and view.everyone.counted:
        yield "People’s sampling was counted only as noise within items."
    yield precedence(view)
