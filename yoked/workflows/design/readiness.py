"""What to know before a study opens: gaps in its keys, its length, its cost, its power, and what
each side would be asked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from analysis.power.design import MAX_PEOPLE, MIN_ITEMS, MIN_PEOPLE, PowerDesign
from items.spec import KEYLESS, Grader, Role, Scoring, Variant
from model_runs.chat.limits import money
from model_runs.models import BATCH
from model_runs.providers import provider_names
from model_runs.status import estimate
from participants.models import cohort_rules, cohorts_with_link, study_rules
from participants.recruitment.bonus_terms import written
from participants.recruitment.models import BonusScheme
from studies.assignment.dealing import dealt
from studies.design import Slot, deliverable_slots
from studies.keys import study_keys
from studies.models import Cohort, Study
from studies.protocol.fields import ANSWER
from studies.suitability import overridden_protocols
from studies.team import Actor
from studies.trial_table.items import item_passages, table_items
from studies.trial_table.table import TrialTable
from studies.trial_table.values import Kind
from tablefiles.wording import counted
from yoked.workflows.design.checks import Check, obstacles, study_warnings
from yoked.workflows.design.plans import plan_warnings

if TYPE_CHECKING:  # pandas and SciPy are slow to import
    from analysis.power.precision import Basis


def assumed_for(study: Study, *, weighted: bool = True) -> "Basis":
    """For the score, or for plain accuracy, where every item weighs the same."""
    from analysis.data.clusters import clusters
    from analysis.power.precision import assumed

    items = table_items(study)
    scored = {
        item.label: item
        for item in items.values()
        if item.for_people
        and item.spec.role == Role.SCORED
        and item.scoring != Scoring.NONE
        and item.answerable is not False
    }
    passages, paths, rows = item_passages(items.values()), [], []
    for label, item in scored.items():
        spec = item.spec
        paths.append((spec.dimension, spec.function, item.scoring) if weighted else ())
        passage = passages.get(item.version_id, "")
        rows.append({"item": label, "family": spec.family, "passage": passage})
    related = clusters(TrialTable.of_cells(rows), list(scored))
    return assumed(paths, related.first.tolist() if related else ())


def pilot_of(study: Study, metric: str, model: str = "", group: str = "") -> "Basis":
    from analysis.database.sources import read_sources
    from analysis.power.pilot import from_pilot

    return from_pilot(read_sources(study).rows, metric, model, group)


CHARACTERS_PER_SECOND = 17  # about 200 words a minute
OPENING_SECONDS = 180
LONG_MINUTES = 60


@dataclass(frozen=True)
class Readiness:
    obstacles: list[Check]
    warnings: list[Check]
    expectations: list[tuple[str, str]]  # a subject and a sentence


def readiness(study: Study, user: Actor = None) -> Readiness:
    slots = deliverable_slots(study, Kind.HUMAN)
    cohorts = cohorts_with_link(study)
    warnings = [Check(text, "items") for text in _missing_keys(study)]
    warnings += study_warnings(study, user)
    warnings += [Check(text, "analysis-plan") for text in plan_warnings(study)]
    warnings += [
        Check(f"Provider “{name}” is not set up on this site, so its runs cannot start.", "models")
        for name in sorted({run.provider for run in study.runs.all()} - {BATCH, *provider_names()})
    ]
    expectations = [("Steps", line) for line in overridden_protocols(study)]
    if slots:
        minutes = expected_minutes(dealt(slots, study.seed), study_rules(study).forms or 1)
        paces = [cohort_rules(cohort) for cohort in cohorts]
        if minutes > LONG_MINUTES and not all(p.break_every or p.sitting_size for p in paces):
            warnings.append(Check("This is a long study. Offer each group breaks.", "groups"))
        basis = "a guess from the items' length, so time a pilot"
        expectations.append(("Duration", f"About {counted(minutes, 'minute')} a person: {basis}."))
        expectations.append(("Precision", _precision(study, cohorts)))
    expectations += [("Cost", line) for line in _costs(study, cohorts)]
    return Readiness(obstacles(study), warnings, expectations)


def expected_minutes(slots: Sequence[Slot], forms: int = 1) -> int:
    seconds = float(OPENING_SECONDS)
    for slot in slots:
        assert slot.protocol is not None
        item = slot.entry.version
        text = sum(map(len, [item.context, item.question, *item.options, *item.conditions]))
        steps = sum(step.definition.seconds for step in slot.protocol.rules.steps)
        share = 1 / forms if slot.entry.role == Role.SCORED else 1
        seconds += share * (text / CHARACTERS_PER_SECOND + steps)
    return round(seconds / 60)


def _missing_keys(study: Study) -> Iterator[str]:
    keyless = study_keys(study).filter(answerable=True, grader=Grader.NONE)
    versions = set(keyless.values_list("version", flat=True))
    slots = [
        slot
        for slot in (deliverable_slots(study, Kind.MODEL) if versions else ())
        if slot.entry.version_id in versions
        and slot.entry.scoring not in KEYLESS
        and slot.protocol
        and slot.protocol.rules.asks(ANSWER)
    ]
    ids = [slot.match[0] for slot in slots if slot.entry.level != Variant.TOO_HARD]
    if too_hard := len(slots) - len(ids):
        yield (
            f"There is no answer key for {counted(too_hard, 'too hard item')}. Such items stay out "
            "of accuracy, and an answer to one counts as wrong in the F1 scores and the RL-UA "
            "reward."
        )
    if ids:
        yield (
            f"There is no answer key for {counted(len(ids), 'item')}, whose answers are stored and "
            f"not scored: {', '.join(ids[:5])}{', …' if len(ids) > 5 else ''}."
        )


def share_per_person(study: Study) -> float:
    """How much of the scored items one person gets."""
    scored = [s for s in deliverable_slots(study, Kind.HUMAN) if s.entry.role == Role.SCORED]
    if not scored:
        return 1
    return len(dealt(scored, study.seed)) / len(scored) / (study_rules(study).forms or 1)


def _precision(study: Study, cohorts: Sequence[Cohort]) -> str:
    from analysis.power.precision import precision

    basis = assumed_for(study)
    sizes = [cohort.places for cohort in cohorts if cohort.places is not None]
    people, items = min(*sizes, MAX_PEOPLE) if sizes else PowerDesign.people, basis.items or 0
    if people < MIN_PEOPLE or items < MIN_ITEMS:
        return f"An interval needs {MIN_PEOPLE} people in a group and {MIN_ITEMS} scored items."
    share = max(share_per_person(study), 1 / items)
    runs = min((run.repeats for run in study.runs.all()), default=1)
    points = 100 * precision(PowerDesign(people, items, runs, share), basis.variances).difference
    design = f"With {people:,} people in a group and {items:,} scored items"
    if points >= 100:
        return f"{design}, no difference from a model is likely to be detected. Add items."
    arms = study.arms.count()
    pooled = (
        f" It is for the {arms:,} arms together; Power gives the figure for one."
        if arms > 1
        else ""
    )
    return (
        f"{design}, a model would have to differ by about {points:.0f} points in its score to be "
        "detected four times in five. This rests on assumptions, and is for one comparison."
        f"{pooled}"
    )


def _costs(study: Study, cohorts: Sequence[Cohort]) -> Iterator[str]:
    if bonus := BonusScheme.objects.filter(study=study).first():
        each = f"Bonuses: up to {written(bonus.maximum, bonus.currency)} a person"
        places = [cohort.places for cohort in cohorts if cohort.places is not None]
        total = written(bonus.maximum * sum(places), bonus.currency)
        yield f"{each}, {total} in all." if len(places) == len(cohorts) else f"{each}."
    expected = [estimate(run) for run in study.runs.all()]
    if calls := sum(each.calls for each in expected):
        tokens = sum(each.input_tokens + each.output_tokens for each in expected)
        costs = [each.cost for each in expected if each.cost is not None]
        priced = len(costs) == len(expected)
        cost = f", costing about {money(sum(costs))}" if priced else "; enter prices for a cost"
        yield f"Models: about {calls:,} calls and {tokens:,} tokens{cost}."
