"""Where a person is in their trials."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from django.utils.translation import gettext

from items.spec import Role
from participants.models import Enrolment
from studies.models import Respondent


@dataclass(frozen=True)
class Part:
    """A run of trials with one protocol, and so with one page of instructions."""

    first: int
    size: int
    practice: int


@dataclass(frozen=True)
class Progress:
    parts: list[Part]
    position: int

    @cached_property
    def part(self) -> Part:
        return self.parts[self.part_number - 1]

    @cached_property
    def part_number(self) -> int:
        return sum(part.first <= self.position for part in self.parts)

    @cached_property
    def practising(self) -> bool:
        return self.position < self.part.first + self.part.practice

    @cached_property
    def total(self) -> int:
        """Questions in all, without practice."""
        return sum(part.size - part.practice for part in self.parts)

    @cached_property
    def done(self) -> int:
        earlier = sum(part.size - part.practice for part in self.parts[: self.part_number - 1])
        return earlier + max(0, self.position - self.part.first - self.part.practice)

    @cached_property
    def label(self) -> str:
        if self.practising:
            place = {"number": self.position - self.part.first + 1, "total": self.part.practice}
            return gettext("Practice %(number)s of %(total)s") % place
        place = {"number": self.done + 1, "total": self.total}
        return gettext("Question %(number)s of %(total)s") % place

    @cached_property
    def part_questions(self) -> int:
        return self.part.size - self.part.practice


def progress_at(enrolment: Enrolment, position: int) -> Progress:
    return Progress([Part(*part) for part in enrolment.parts], position)


def parts_of(respondent: Respondent) -> list[tuple[int, int, int]]:
    """As an enrolment keeps them. A person's trials never change once they are assigned."""
    trials = respondent.trials.order_by("position").values_list("block", "protocol", "entry__role")
    parts, first = [], 1
    for _, group in groupby(trials, key=lambda trial: trial[:2]):
        roles = [role for _, _, role in group]
        parts.append((first, len(roles), roles.count(Role.PRACTICE)))
        first += len(roles)
    return parts
