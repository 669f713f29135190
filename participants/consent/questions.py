"""A researcher's own questions, as typed in the admin: a question, then its options."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from tablefiles.cells import storable
from tablefiles.errors import InputError

MAX_TYPED = 200
_OPTION = re.compile(r"([-+＋－−–*•])\s*(.*)")


@dataclass
class Question:
    text: str
    options: list[str] = field(default_factory=list)
    accepted: list[str] = field(default_factory=list)
    answer: str = ""

    @property
    def name(self) -> str:
        """From the wording, so that an answer never lands on a question that replaced its own."""
        wording = "\n".join([self.text, *self.options])
        return "q" + hashlib.sha256(wording.encode()).hexdigest()[:12]

    @property
    def passed(self) -> bool:
        return self.answer in self.accepted


def read_questions(source: str, answers: Mapping[str, object] | None = None) -> list[Question]:
    """The questions, each with its answer from a submitted form if there is a valid one."""
    questions: list[Question] = []
    for line in filter(None, map(str.strip, source.splitlines())):
        option = _OPTION.fullmatch(line)
        if option is None:
            questions.append(Question(line))
        elif not questions:
            raise InputError(f"“{line}” is an option. Put its question on the line above it.")
        else:
            questions[-1].options.append(option[2])
            if option[1] in "+＋":
                questions[-1].accepted.append(option[2])
    for question in questions:
        given = storable(str((answers or {}).get(question.name, ""))).strip()
        if not question.options:
            question.answer = given[:MAX_TYPED]
        elif given in question.options:
            question.answer = given
    return questions


def check_questions(source: str, *, marked: bool) -> None:
    """`marked` questions decide something, so each needs options, and one that passes."""
    questions = read_questions(source)
    for number, question in enumerate(questions):
        text, options = question.text, question.options
        if any(text == earlier.text for earlier in questions[:number]):
            raise InputError(f"“{text}” is asked twice. Remove one.")
        if "" in options or len(set(options)) < len(options):
            raise InputError(f"“{text}” has an empty or repeated option. Remove it.")
        if len(options) == 1 or (marked and not options):
            raise InputError(
                f"“{text}” needs at least two options below it, each on a line that starts "
                f"with {'+ or -' if marked else '-'}."
            )
        if marked and not question.accepted:
            raise InputError(f"Nobody could pass “{text}”. Start the option that passes with +.")
