"""Simulated respondents. They look at the keys, which no real respondent can, and their replies
then go through the same engine and storage as anyone's."""

from dataclasses import dataclass
from random import Random
from statistics import NormalDist

from items.spec import LETTERS, Key, Role
from studies.protocol.fields import ANSWER, Field, Input, Response, confidence_response
from studies.protocol.option_order import in_shown_letters
from studies.replies import Submission
from studies.trials import ShownTrial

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
        responses = [
            _respond(field, shown, key, margin > 0, _NORMAL.cdf(feeling), random)
            for field in prompt.fields
        ]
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
