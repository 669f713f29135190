"""Confidence, naming the source of uncertainty, and keeping or withdrawing answers."""

import math
from collections import Counter
from statistics import fmean

from analysis.data.cohorts import AnalysedCohort
from analysis.data.scopes import DIMENSION, OVERALL
from analysis.metrics.performance import ACCURACY
from analysis.report import cells, plots
from analysis.report.breakdowns.tasks import task_profiles
from analysis.report.document import Figure, Fold, Paragraph, Part, Row, Section, Table
from analysis.report.scores import metric_table, score_table
from analysis.report.view import View, label, row_style
from analysis.tables import curves
from analysis.tables.columns import Record, records
from analysis.tables.monitoring import (
    MIN_ANSWERS,
    MIN_ERRORS,
    MONITORED,
    NO_PROFILE,
    PROFILES,
    headline_dimensions,
    monitoring,
)
from analysis.wording import joined, listed


def parts(view: View) -> list[Part]:
    """What is folded beneath the question of whether they know when they are wrong."""
    calibration = metric_table(view, "calibration", "Does confidence match accuracy?")
    ordering = metric_table(view, "ordering", "Does confidence sort right from wrong?")
    if not calibration.rows and view.results.risks.empty:
        return []
    return [
        _calibration(view),
        calibration,
        Fold(
            "The Brier score in parts",
            [metric_table(view, "brier-parts", "Murphy’s decomposition")],
        ),
        Fold("The RLCR reward", [metric_table(view, "rlcr-reward", "Reward")]),
        _risks(view),
        ordering,
        Fold("The parts of the M-ratio", [metric_table(view, "meta-d", "d′")]),
    ]


def _calibration(view: View) -> Figure:
    panels = [
        plots.calibration_curve(label(cohort), bins, cohort.people)
        for cohort, bins in view.lines_by_cohort(view.results.calibration).items()
    ]
    return Figure(
        "calibration",
        "Calibration",
        "Accuracy in each of 10 bins of confidence. Below the diagonal is overconfidence. A "
        "group’s curve pools its people’s trials, which hides each person’s own miscalibration; "
        f"the table’s ECE is per person.{view.narrowed}",
        panels,
        [plots.PERFECT, plots.BIN, plots.THIN_BIN],
    )


def _risks(view: View) -> Figure:
    lines = view.lines_by_cohort(view.results.risks)
    found = {cohort: own["risk"].to_numpy() for cohort, own in lines.items()}
    top = math.ceil(10 * max([0.05, *(own.max() for own in found.values())])) / 10
    everyone = found.get(view.everyone) if view.everyone else None
    panels = [
        plots.risk_curve(label(c), own, None if c == view.everyone else everyone, top, c.people)
        for c, own in found.items()
    ]
    return Figure(
        "risk-coverage",
        "Risk against coverage",
        "The error rate among the most confident share of the answers. A curve that rises to the "
        "right means that confidence picks out right answers; a flat one, that it does not. A "
        "group’s curve is the mean of its people’s, or pools them where each answered under 10 "
        f"items.{view.narrowed}",
        panels,
        [plots.PEOPLE] if everyone is not None and len(panels) > 1 else [],
    )


def attribution(view: View) -> Section | None:
    if view.results.attribution.empty:
        return None
    panels = [
        plots.attribution_matrix(
            label(cohort), own[[*curves.REPLIES]].to_numpy(), own["n_trials"].tolist()
        )
        for cohort, own in view.lines_by_cohort(view.results.attribution).items()
    ]
    parts: list[Part] = [
        Figure(
            "attribution",
            "Attribution matrix",
            "How each kind of item was met, as shares of a row. “Data” says that the question has "
            "no single answer; “model”, that it has one but it is out of reach. “Other” is any "
            f"other abstention, or a reply that could not be read.{view.narrowed}",
            panels,
        ),
        metric_table(view, "attribution", "Normalised F1", last=[ACCURACY]),
        Fold("The RL-UA reward", [metric_table(view, "ua-reward", "Reward")]),
        Fold(
            "As UA-Bench’s released script computes them",
            [
                Paragraph(
                    "The script weighs misses by the ratio of the two classes, so the same "
                    "behaviour scores differently at another accuracy."
                ),
                metric_table(view, "attribution-script", "F1"),
            ],
        ),
    ]
    return Section("attribution", "Can they name the source of their uncertainty?", parts)


MIN_RANKED = 3
_MEANS = ["mean_withdraw_delta", "mean_keep_rate", "mean_accuracy", "kept_right", "kept_wrong"]


def _by_cohort(view: View) -> dict[AnalysedCohort, Record]:
    """Means over each cohort's members, and how many of them have each profile."""
    lines, found = records(monitoring(view.results.shared("respondents", *MONITORED))), {}
    for cohort in view.cohorts:
        if own := [line for line in lines if line["cohort"] in cohort.made_of]:
            means = {name: _mean(own, name) for name in (*_MEANS, "unparsed_rate")}
            reasons = [s for line in own for s in cells.sentences(line["note"]) if NO_PROFILE in s]
            profiles = Counter(line["profile"] for line in own if line["profile"])
            found[cohort] = {**means, "profiles": profiles, "reasons": reasons}
    return found


def _mean(lines: list[Record], column: str) -> float:
    defined = [line[column] for line in lines if not math.isnan(line[column])]
    return fmean(defined) if defined else math.nan


def monitoring_section(view: View) -> Section | None:
    cohorts = _by_cohort(view)
    ranks = _ranks(view, cohorts)
    tables = [
        metric_table(view, "keeping", "Over all items pooled, with intervals"),
        metric_table(view, "choices", "Choices made before answering"),
    ]
    if not ranks.panels and not any(table.rows for table in tables):
        return None
    parts: list[Part] = [
        _keep_rates(view, cohorts),
        ranks,
        _profiles(view, cohorts),
        tables[0],
        Fold("Profiles by dimension", task_profiles(view)),
        Fold("Withdraw delta by dimension", _deltas(view)),
        Fold(
            "What withdrawing gains and costs",
            [metric_table(view, "free-report", "Quantity and accuracy")],
        ),
        tables[1],
    ]
    title = "Which answers do they keep?" if cohorts else "Do the more accurate monitor better?"
    return Section("monitoring", title, parts, _profile_counts(cohorts))


def _profile_counts(cohorts: dict[AnalysedCohort, Record]) -> list[str]:
    models = [own["profiles"] for cohort, own in cohorts.items() if not cohort.people]
    counts = [f"{n} {name}" for name in PROFILES if (n := sum(own[name] for own in models))]
    return (
        [f"Monitoring profiles of the models: {joined(counts)}."] if models[1:] and counts else []
    )


def _basis(view: View) -> str:
    names = headline_dimensions(view.results.shared("respondents", *MONITORED))
    if len(names) < 2:
        return view.narrowed
    return f" Figures are means over {listed(names)}, where they are defined.{view.narrowed}"


def _keep_rates(view: View, cohorts: dict[AnalysedCohort, Record]) -> Figure:
    defined = {c: own for c, own in cohorts.items() if not math.isnan(own["kept_wrong"])}
    order = sorted(
        defined, key=lambda c: (0, 0) if c.people else (1, -defined[c]["mean_withdraw_delta"])
    )
    rates = [(label(c), defined[c]["kept_right"], defined[c]["kept_wrong"]) for c in order]
    return Figure(
        "keep-rates",
        "Answers kept when right and when wrong",
        "The gap between the two marks is the withdraw delta: the longer, the better withdrawing "
        f"tracks errors. A rate on a handful of errors is rough.{_basis(view)}",
        [plots.keep_rates("", rates)] if rates else [],
        [plots.WHEN_WRONG, plots.WHEN_RIGHT],
    )


def _ranks(view: View, cohorts: dict[AnalysedCohort, Record]) -> Figure:
    if cohorts:
        second, basis = "Withdraw delta", _basis(view)
        figures = {c: (r["mean_accuracy"], r["mean_withdraw_delta"]) for c, r in cohorts.items()}
    else:
        second, basis = "Type-2 AUROC", view.narrowed
        accuracy, auroc = (view.side_by_side[name, OVERALL, ""] for name in ("accuracy", "auroc2"))
        figures = {
            c: (accuracy[c.name]["estimate"], auroc[c.name]["estimate"])
            for c in view.cohorts
            if c.name in auroc
        }
    # Where there are groups, their pool would count the same people again.
    ranked = [
        (label(c), *pair)
        for c, pair in figures.items()
        if not c.members and math.isfinite(sum(pair))
    ]
    return Figure(
        "ranks",
        "Accuracy rank against monitoring rank",
        "Each line runs from a cohort’s place by accuracy to its place by monitoring, best at the "
        "top. Lines that move a quarter of the way or more are coloured. Neighbouring places "
        f"are rarely distinguishable.{basis}",
        [plots.ranks("", ranked, second)] if len(ranked) >= MIN_RANKED else [],
    )


def _profiles(view: View, cohorts: dict[AnalysedCohort, Record]) -> Table:
    headings = ["Cohort", "Withdraw delta", "Keep rate", "Accuracy", "Profile", "Unparsed"]
    table = Table("profiles", "Monitoring profiles", headings)
    for cohort, own in cohorts.items():
        counts = own["profiles"]
        names = [f"{counts[p]} {p}" if cohort.people else p for p in PROFILES if counts[p]]
        if reasons := own["reasons"]:
            names.append(f"{len(reasons)} without one" if cohort.people else reasons[0])
        line = [cells.plain(own[name]) for name in _MEANS[:3]]
        line += [cells.words(", ".join(names)), cells.share(own["unparsed_rate"])]
        table.rows.append(Row(cohort.name, cohort.simulated, line, row_style(cohort)))
    table.remarks.append(
        "Blanket confidence is a keep rate of at least 0.95 with a delta within 0.15 of zero; "
        "blanket withdrawal, a keep rate of at most 0.10; selective, a delta of at least 0.15. "
        f"A profile needs {MIN_ERRORS} errors; blanket withdrawal needs {MIN_ANSWERS} answers. "
        f"These are descriptions, not tests.{_basis(view)}"
    )
    return table


def _deltas(view: View) -> list[Table]:
    names = [
        name
        for name in view.scopes(DIMENSION)
        if any(r["n_trials"] for r in view.scores["withdraw_delta", DIMENSION, name].values())
    ]
    return [
        score_table(
            view,
            "withdraw-delta-by-dimension",
            "Withdraw delta by dimension",
            {name: view.scores["withdraw_delta", DIMENSION, name] for name in part},
        )
        for part in cells.in_parts(names)
    ]
