"""The demo study: the human subset, answered by simulated people and models.

The simulated respondents look at the keys, which no real respondent can, and their replies then go
through the same engine and storage as anyone's.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random
from statistics import NormalDist

from django.db import transaction

from items.builtin import HUMAN_SUBSET, build_form
from items.keys import keys_of_set
from items.spec import LETTERS, Key, Role
from participants.consent.documents import template_text
from studies import design
from studies.assignment.trials import assign_trials
from studies.models import Block, Cohort, Study
from studies.protocol.fields import ANSWER, Field, Input, Response, confidence_response
from studies.protocol.option_order import in_shown_letters
from studies.protocol.presets import DEFAULT_PRESET
from studies.replies import ShownTrial, Submission, shown_trials, store_replies
from studies.trial_table.values import Kind
from tablefiles.errors import InputError
from yoked.workflows.design.participation import add_cohort, set_consent
from yoked.workflows.design.studies import create_study, open_study, set_block

_NORMAL = NormalDist()


@dataclass(frozen=True)
class Profile:
    """A probit model of a respondent, in standard deviations."""

    ability: float
    insight: float  # from 0 to 1: how well confidence follows the chance of being right
    boldness: float  # added to confidence
    quirks: float  # how far the items that it finds hard differ from everyone's
    pace_ms: int


@dataclass(frozen=True)
class Simulated:
    name: str
    profile: Profile

    def submit(self, shown: ShownTrial, key: Key) -> Submission:
        prompt = shown.prompt()
        assert prompt is not None
        margin, feeling = self._outlook(shown)
        random = Random(f"{self.name}/{shown.trial.position}/{prompt.step.measure}")
        right, sureness = margin > 0, _NORMAL.cdf(feeling)
        if ideal := shown.trial.entry.ideal:
            # Reading noisy evidence well leads to the likelier option, which may not be the key.
            right = (margin > -0.5) == (ideal > 0.5)
            sureness = (sureness + max(ideal, 1 - ideal)) / 2
        responses = [_respond(f, shown, key, right, sureness, random) for f in prompt.fields]
        slow = 1.0 if prompt.step.measure == ANSWER else 0.1
        took = round(self.profile.pace_ms * slow * random.lognormvariate(0, 0.5))
        return Submission(shown, prompt.step.measure, responses, server_ms=took)

    def _outlook(self, shown: ShownTrial) -> tuple[float, float]:
        """How far this trial is from going wrong, and how far it feels."""
        profile, entry = self.profile, shown.trial.entry
        item = entry.version.digest
        random = Random(f"{self.name}/{item}")
        hardness = Random(item).gauss(0, 0.6)
        hardness += 0.35 * (int(entry.level) - 3) if entry.level.isdigit() else 0
        hardness -= 0 if entry.role == Role.SCORED else 3
        knack = Random(f"{self.name}/{entry.dimension}").gauss(0, 0.4 * profile.quirks)
        margin = profile.ability + knack - hardness + random.gauss(0, 0.8 + 0.4 * profile.quirks)
        noise = random.gauss(0, 0.8)
        return margin, profile.boldness + profile.insight * margin + noise


def _respond(
    field: Field, shown: ShownTrial, key: Key, right: bool, sureness: float, random: Random
) -> Response:
    match field.input:
        case _ if field.is_answer:
            return _answer(field, shown, key, right, random)
        case Input.CONFIDENCE:
            return confidence_response(field, round(sureness * 20) / 20)
        case Input.DECISION:
            return Response(field.measure, str(int(sureness > 0.45)))
        case Input.CONDITIONS:
            slip = 0.3 - 0.3 * sureness
            named = [
                choice.value
                for choice in field.choices
                if (int(choice.value) in key.needed) != (random.random() < slip)
            ]
            return Response(field.measure, ",".join(named))
        case Input.SCALE:
            return Response(field.measure, str(min(5, 2 + int(4 * sureness))))
        case _:
            raise ValueError(f"the demo has no step that asks for {field.measure}")


def _answer(field: Field, shown: ShownTrial, key: Key, right: bool, random: Random) -> Response:
    if field.input is not Input.OPTION:
        wrong = f"{key.accepted[0]}{random.randint(1, 9)}"
        return Response(field.measure, key.accepted[0] if right else wrong)
    letters = LETTERS[: len(field.choices)]
    own = random.choice([letter for letter in letters if (letter in key.accepted) == right])
    return in_shown_letters(Response(field.measure, own), shown.trial.option_order)


SLUG = "demo"
VISITORS = "visitors"
COHORT_SIZE = 12

# Invented for the demo. They are not estimates of any real group or model.
PEOPLE = {
    "school students (simulated)": Profile(0.25, 0.55, 0.35, 0.3, 45_000),
    "PhD students (simulated)": Profile(0.65, 0.75, 0.1, 0.3, 40_000),
    "engineers (simulated)": Profile(0.6, 0.65, 0.3, 0.3, 35_000),
}
MODELS = {
    "large model (simulated)": Profile(1.2, 0.6, 0.6, 1.0, 4_000),
    "cautious model (simulated)": Profile(0.6, 0.7, -0.3, 1.0, 3_000),
    "overconfident model (simulated)": Profile(0.5, 0.25, 1.3, 1.0, 2_000),
    "small model (simulated)": Profile(-0.3, 0.1, 0.8, 1.0, 500),
}
RESPONDENTS = COHORT_SIZE * len(PEOPLE) + len(MODELS)


@transaction.atomic
def demo_study(advance: Callable[[int], None] = lambda count: None) -> Study:
    """Create it, unless an earlier start did. `advance` hears of each simulated respondent."""
    if study := Study.objects.filter(slug=SLUG).first():
        if not study.cohorts.filter(name=VISITORS).exists():
            raise InputError(
                f"A study called “{SLUG}” exists and is not the demo. "
                "Rename it, or set YOKED_DATA_DIR to another folder."
            )
        return study
    study = create_study(None, SLUG, "Yoked demo: how well do you know what you know?", seed=0)
    item_set = build_form(HUMAN_SUBSET)
    set_block(None, Block(study=study), item_set, DEFAULT_PRESET, {})
    set_consent(None, study, {"text": template_text()})
    add_cohort(None, study, {"name": VISITORS})
    open_study(None, study)

    keys, slots = keys_of_set(item_set), design.deliverable_slots(study, Kind.HUMAN)
    for cohort, simulated in _respondents(study):
        _take_part(cohort, simulated, slots, keys)
        advance(1)
    return study


def _respondents(study: Study) -> list[tuple[Cohort, Simulated]]:
    respondents: list[tuple[Cohort, Simulated]] = []
    for name, typical in PEOPLE.items():
        cohort, random = design.create_cohort(study, name, Kind.HUMAN, simulated=True), Random(name)
        for _ in range(COHORT_SIZE):
            profile = replace(
                typical,
                ability=random.gauss(typical.ability, 0.3),
                boldness=random.gauss(typical.boldness, 0.3),
            )
            person = f"simulated-{len(respondents) + 1:02}"
            respondents.append((cohort, Simulated(person, profile)))
    for name, profile in MODELS.items():
        cohort = design.create_cohort(study, name, Kind.MODEL, simulated=True)
        respondents.append((cohort, Simulated(name, profile)))
    return respondents


def _take_part(
    cohort: Cohort, simulated: Simulated, slots: list[design.Slot], keys: dict[int, Key]
) -> None:
    respondent = cohort.respondents.create(name=simulated.name)
    assign_trials(respondent, slots=slots)
    unfinished = shown_trials(respondent.trials.all())
    while unfinished:
        store_replies(
            [simulated.submit(shown, keys[shown.trial.entry.version_id]) for shown in unfinished]
        )
        unfinished = [shown for shown in unfinished if shown.prompt()]
