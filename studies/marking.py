"""Check one response against a key. Studies and training both do it here."""

from items.graders import Mark, conditions_f1, grade
from items.graders.maths import needs_checker
from items.spec import Grader, Key
from studies.protocol.steps import Measure, Response
from studies.trial_row import Status

_RIGHT, _WRONG = Mark(True, 1.0), Mark(False, 0.0)


def mark_reply(key: Key, response: Response, attribution: str = "") -> Mark | None:
    """None where there is nothing to check against, or the check could not be made."""
    given = response.status is Status.GIVEN
    if response.measure is Measure.CONDITIONS:
        if not key.needed:
            return None
        named = [int(number) for number in response.value.split(",") if number]
        score = conditions_f1(key.needed, named)
        return Mark(score == 1, score)
    if response.measure is Measure.GUESS and not given:
        return None
    if not key.answerable:
        # "It has an answer, but I can't get it" is false of an item that has none.
        return _RIGHT if response.status is Status.ABSTAINED and attribution != "model" else _WRONG
    if key.grader is Grader.NONE:
        return None
    return grade(key, response.value) if given else _WRONG


def is_slow_to_mark(key: Key, response: Response) -> bool:
    """Whether marking it could take seconds, so that nobody should be kept waiting for it."""
    typed = response.status is Status.GIVEN and response.measure is not Measure.CONDITIONS
    checked = typed and key.answerable and key.grader is Grader.MATH
    return checked and needs_checker(key.accepted, response.value)
