"""What a human baseline should report, filled in as far as the data says."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median

from analysis.data.cohorts import rules_of
from analysis.results import Results
from analysis.wording import counted, listed
from items.spec import Role
from participants.consent.questions import read_questions
from participants.models import CohortRules, Enrolment, study_rules
from participants.privacy.records import enrolled
from participants.recruitment.bonus_terms import bonus_terms
from participants.recruitment.models import Listing
from studies.models import Study
from studies.trial_table.table import TrialRow
from studies.trial_table.values import Kind, Origin
from yoked.workflows.release.codebook import About
from yoked.workflows.release.people import FEWEST_ALIKE, Admitted

OPEN = "**To fill in.**"
Line = tuple[str, str, str]


def checklist(
    study: Study, about: About, rows: Sequence[TrialRow], results: Results, admitted: Admitted
) -> str:
    scored = [row for row in rows if row.role is Role.SCORED]
    rules = list(CohortRules.objects.filter(cohort__study=study).select_related("cohort"))
    lines = [
        *_design(study, about, scored, results),
        *_recruitment(study, rules),
        *_conduct(study, rules, rows, results),
        *_analysis(rows, results),
        *_sharing(scored, results, admitted),
    ]
    table = (" | ".join(" ".join(cell.replace("|", "\\|").split()) for cell in n) for n in lines)
    heading = (
        "# Human-baseline checklist\n\n"
        "The numbers follow Wei et al. 2025 (arXiv 2506.13776). Counts are of the people in "
        "this release, unless a line says otherwise."
    )
    if any(row.origin is Origin.SIMULATED for row in rows):
        heading += " The data are simulated, in whole or in part."
    body = "".join(f"| {line} |\n" for line in table)
    return f"{heading}\n\n| No. | What | This study |\n|---|---|---|\n{body}"


def _spread(counts: Iterable[float]) -> str:
    values = sorted(counts)
    if not values or values[0] == values[-1]:
        return f"{values[0]:,.0f}" if values else "none"
    return f"median {median(values):,.0f}, from {values[0]:,.0f} to {values[-1]:,.0f}"


def _design(study: Study, about: About, rows: Sequence[TrialRow], results: Results) -> list[Line]:
    people = [row for row in rows if row.kind is Kind.HUMAN]
    models = [row for row in rows if row.kind is Kind.MODEL]
    each = Counter((row.cohort, row.respondent) for row in people)
    cohorts = Counter(cohort for cohort, _ in each)
    methods = study.blocks.filter(models_only=False).values_list("item_set__method", flat=True)
    plan = results.overview.inputs.plan
    frozen = f"An analysis plan was frozen on {plan.frozen_at:%Y-%m-%d}. " if plan.frozen_at else ""
    return [
        ("0.1-0.3", "Title, link, year", about.citation),
        ("0.4-0.5", "Venue, kind of evaluation", OPEN),
        ("0.6-0.7", "Modality, language", f"Text. Language: {OPEN}"),
        ("0.8", "Scored items in all", f"{len({row.item for row in rows}):,}"),
        ("0.9", "Items given to models", f"{len({row.item for row in models}):,}"),
        ("0.10", "Runs per item", _spread(Counter((r.cohort, r.item) for r in models).values())),
        ("1.1", "People", "; ".join(f"{n:,} in {name}" for name, n in cohorts.items()) or "none"),
        (
            "1.2",
            "Items given to people, and how they were drawn",
            " ".join([f"{len({row.item for row in people}):,}.", *methods]),
        ),
        ("1.3", "People's responses per item", _spread(Counter(r.item for r in people).values())),
        ("1.4", "Items per person", _spread(each.values())),
        ("1.5-1.7", "Fairness to both sides, piloting or review, matched effort", OPEN),
        ("1.8-1.9", "Power analysis, ethics review", OPEN),
        ("1.10", "Preregistration", f"{frozen}Public registration: {OPEN}"),
    ]


def _recruitment(study: Study, rules: Sequence[CohortRules]) -> list[Line]:
    services = [
        f"{each.cohort}: {each.service.label}."
        for each in Listing.objects.filter(cohort__study=study).select_related("cohort")
    ]
    asked = [question.text for own in rules for question in read_questions(own.screening)]
    out = enrolled(study).filter(state=Enrolment.State.SCREENED_OUT).count()
    screening = f"Asked: {listed(dict.fromkeys(asked))}" if asked else "None asked in Yoked."
    bonus = bonus_terms(study)
    pay = f"A bonus of up to {bonus.amount}; see materials/bonus.md. " if bonus else ""
    feedback = "with" if study_rules(study).practice_feedback else "without"
    has_practice = study.blocks.filter(item_set__entries__role=Role.PRACTICE).exists()
    practice = f"Practice items {feedback} feedback. " if has_practice else ""
    return [
        ("2.1", "Target population", OPEN),
        ("2.2", "Sampling", " ".join([*services, OPEN])),
        ("2.3", "Screening", f"{screening} Screened out, of all who came: {out:,}."),
        ("2.4-2.5", "Authors, or people who had seen the items, taking part", OPEN),
        ("2.6", "Training", f"{practice}Other: {OPEN}"),
        ("2.7", "Pay", f"{pay}Rate: {OPEN}"),
    ]


def _conduct(
    study: Study, rules: Sequence[CohortRules], rows: Sequence[TrialRow], results: Results
) -> list[Line]:
    imported = any(row.origin is Origin.IMPORTED for row in rows)
    own = study.blocks.exclude(protocol=None).exists()

    def here(text: str) -> str:
        """What holds for answers that Yoked collected says nothing of imported ones."""
        sentences = [text] if own else []
        if imported:
            sentences.append(f"For imported results: {OPEN}")
        return " ".join(sentences)

    sittings = [f"{r.cohort}: {r.sitting_size:,} a sitting." for r in rules if r.sitting_size]
    checks = len({row.item for row in rows if row.role is Role.ATTENTION})
    criteria = listed(rules_of(results.overview.inputs.plan).values()) or "none in the plan"
    excluded = counted(len(results.excluded), "respondent")
    watched = study.consent_documents.filter(records_events=True).exists()
    watching = " Leaving the tab and pasting were counted." if watched else ""
    reasons = study.blocks.filter(protocol__name="reasoned-confidence").exists()
    return [
        (
            "3.1",
            "Items per sitting, order",
            here(
                f"{' '.join(sittings) or 'No sitting size was set.'} Items were shuffled within "
                "each part for each respondent."
            ),
        ),
        (
            "3.2",
            "Quality checks",
            f"{counted(checks, 'attention check')}. Rules: {criteria}. Excluded: {excluded}.",
        ),
        ("3.3", "Interface", here("People used a browser, and models a chat API.")),
        (
            "3.4",
            "Instructions",
            here("The same, but for a line on format; see materials/prompts.md and the report."),
        ),
        ("3.5", "Tools", here("Models had none.") + f"{watching} People's: {OPEN}"),
        ("3.6", "Explanations collected", here("Yes." if reasons else "No.")),
    ]


def _analysis(rows: Sequence[TrialRow], results: Results) -> list[Line]:
    primary = results.comparisons[results.comparisons["primary"]].dropna(subset="p")
    methods = listed(dict.fromkeys(primary["method"]))
    verdicts = results.sensitivity.query("b != ''").groupby(["a", "b"])["verdict"].nunique()
    survive = (
        f"{int((verdicts > 1).sum())} of {len(verdicts)} verdicts change; see sensitivity.csv."
    )
    imported = any(row.origin is Origin.IMPORTED for row in rows)
    imported_grades = f" How imported grades were given: {OPEN}" if imported else ""
    return [
        (
            "4.1",
            "Significance test",
            "Two-sided t, with Holm." if methods else "None was possible.",
        ),
        ("4.2", "Uncertainty", f"95% intervals: {methods}." if methods else "See scores.csv."),
        (
            "4.3-4.5",
            "Same metric, rubric and scoring",
            f"Both sides are scored on {results.overview.primary_metric} by the same code. "
            f"Runs are scored apart and averaged, with no majority vote.{imported_grades}",
        ),
        ("4.6", "Other exclusion rules", survive if len(verdicts) else "No other was tried."),
    ]


def _sharing(rows: Sequence[TrialRow], results: Results, admitted: Admitted) -> list[Line]:
    minutes: dict[str, float] = defaultdict(float)
    for row in rows:
        if row.kind is Kind.HUMAN and row.rt_ms is not None:
            minutes[row.respondent] += row.rt_ms / 60_000
    return [
        (
            "5.1",
            "Demographics, time taken, people who did not finish",
            f"Demographics are in the respondents' table where {FEWEST_ALIKE} people share them. "
            f"Minutes spent on answers: {_spread(minutes.values()) if minutes else 'not recorded'}."
            f" Did not finish: {len(results.overview.inputs.unfinished):,}. "
            f"AI tools allowed: {OPEN}",
        ),
        (
            "5.2",
            "Data",
            "Per person and trial. Left out for lack of permission: "
            f"{admitted.withheld + admitted.unasked_withheld:,}.",
        ),
        ("5.3-5.4", "Materials, analysis code", "In materials/; `yoked recompute`."),
    ]
